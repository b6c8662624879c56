/* The time of a chain: see ir/plan/chain.h. */
#ifndef PASSES_TARGET_CUDA_CHAIN_H
#define PASSES_TARGET_CUDA_CHAIN_H

#include "ir/plan/chain.h"
#include "passes/target/cost.h"

double chain_seconds(const Block *body, const Turn *turn);

#endif
