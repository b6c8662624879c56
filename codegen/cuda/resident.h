/* Prints what a GPU runs as one kernel: a resident loop, or a product and its epilogue. */
#ifndef CODEGEN_CUDA_RESIDENT_H
#define CODEGEN_CUDA_RESIDENT_H

#include "codegen/unit.h"

/* As emit_kernel. A loop's scratch is among the buffers, unless that is on the chip or empty. */
const char *emit_resident(Unit *unit, const Plan *plan, const Step *step, Parameters *parameters);

#endif
