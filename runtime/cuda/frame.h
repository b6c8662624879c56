/* What the device knows of the call in progress. A graph freezes its kernels' arguments, so all that changes from one
 * call to the next lies here. */
#ifndef GRADC_CUDA_FRAME_H
#define GRADC_CUDA_FRAME_H

#include "runtime/exchange.h"

/* The scalars follow it. */
typedef struct {
    uint64_t seed, draw;
    union {
        float f32;
        double f64;
    } loss;
    int fault;                   /* as gradc_call's. The program goes on, with 0 for each bad index */
    unsigned long long arrivals; /* of blocks, at the barriers of resident loops */
} gradc_frame;

/* The runtime's own share of NAME_BYTES: slack to align any block, the frame and the scalars. */
#define GRADC_GPU_ALIGN 256
#define GRADC_GPU_CONTROL_BYTES(scalars) (GRADC_GPU_ALIGN + sizeof(gradc_frame) + sizeof(double) * (size_t)(scalars))

#endif
