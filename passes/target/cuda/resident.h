/* The methods and the time of a loop that runs as one kernel. */
#ifndef PASSES_TARGET_CUDA_RESIDENT_H
#define PASSES_TARGET_CUDA_RESIDENT_H

#include "ir/plan/resident.h"
#include "passes/target/cost.h"
#include "passes/target/cuda/machine.h"

enum { GPU_RESIDENT_BLOCKS = GPU_PROCESSORS * GRADC_RESIDENT_BLOCKS };

Method choose_resident_method(const gradc_product *shape, MethodRequest request, Residence residence);

double resident_loop_seconds(const Block *body, const Turn *turn);

#endif
