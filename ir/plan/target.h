/* What a build runs on. */
#ifndef IR_PLAN_TARGET_H
#define IR_PLAN_TARGET_H

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    bool cuda;
    bool tf32;              /* CUDA only */
    bool device_pointers;   /* CUDA only: no input or output is staged */
    int64_t offload_budget; /* of the machine's tier: a GPU's host, or a CPU's disk */
    bool borrows;           /* variables and gradients are the caller's, but for those that are encoded or offloaded */
    bool bf16;              /* the model has mixed precision */
} Target;

static inline bool uses_tensor_cores(const Target *target)
{
    return target->tf32 || target->bf16;
}

#endif
