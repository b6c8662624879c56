/* The methods and the time of a loop that runs as one kernel, and of a product that is one with its epilogue. */
#ifndef PASSES_TARGET_CUDA_RESIDENT_H
#define PASSES_TARGET_CUDA_RESIDENT_H

#include "ir/plan/resident.h"
#include "passes/target/cost.h"
#include "passes/target/cuda/machine.h"

enum { GPU_RESIDENT_BLOCKS = GPU_PROCESSORS * GRADC_RESIDENT_BLOCKS };

Method choose_resident_method(const gradc_product *shape, MethodRequest request, Residence residence);

bool fuse_cuda_product(const Block *block, Step *product, bool kept);

/* Of a product that has an epilogue, in a launch of its own. */
double fused_product_seconds(const Step *product, const Turn *turn);

double resident_loop_seconds(const Block *body, const Turn *turn);

#endif
