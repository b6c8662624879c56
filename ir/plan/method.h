/* How the runtime is to do one product or convolution, and what that costs. */
#ifndef IR_PLAN_METHOD_H
#define IR_PLAN_METHOD_H

#include "runtime/cpu/methods.h"
#include "runtime/cuda/methods.h"

typedef enum { METHOD_CPU_PRODUCT, METHOD_CPU_CONV, METHOD_CUDA_PRODUCT, METHOD_CUDA_CONV, METHOD_RESIDENT } MethodKind;

/* Of a product in a resident loop: a block's results, its terms at a time, and each thread's share of the results. */
typedef struct {
    int m, n, k, own_m, own_n;
} ResidentTile;

/* A method holds for the shape that it was chosen for, and for that shape with any of its sizes made smaller,
 * with whatever strides follow. It is the same for every instruction set. */
typedef struct {
    int64_t scratch_bytes; /* for all threads together */
    int64_t packed_bytes;  /* 0 unless packing was asked for and pays; a packed operand's sizes never vary */
    double seconds;        /* on one core of the nominal machine, or on the nominal GPU */
    int launches;          /* on a GPU, where `seconds` is the work without them */
    MethodKind kind;
    union {
        gradc_product_method cpu_product;
        gradc_conv_method cpu_conv;
        gradc_cuda_product_method cuda_product;
        gradc_cuda_conv_method cuda_conv;
        ResidentTile resident;
    };
} Method;

#endif
