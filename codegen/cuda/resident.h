/* Prints a loop that a GPU runs as one kernel. */
#ifndef CODEGEN_CUDA_RESIDENT_H
#define CODEGEN_CUDA_RESIDENT_H

#include "codegen/unit.h"

/* As emit_kernel. The loop's scratch is among the buffers, unless that is on the chip or empty. */
const char *emit_resident_loop(Unit *unit, const Plan *plan, const Step *loop, Parameters *parameters);

#endif
