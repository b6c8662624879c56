/* Prints a chain as one kernel: see ir/plan/chain.h. */
#ifndef CODEGEN_CUDA_CHAIN_H
#define CODEGEN_CUDA_CHAIN_H

#include "codegen/unit.h"

/* As emit_kernel. */
const char *emit_chain(Unit *unit, const Plan *plan, const Step *loop, Parameters *parameters);

#endif
