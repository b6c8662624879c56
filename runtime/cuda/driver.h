/* The few functions of CUDA's driver that the runtime API lacks, or lacked in CUDA 12.0. They are looked up through it,
 * so a program links and starts where there is no driver. Their results have the numbers of cudaError_t. */
#ifndef GRADC_CUDA_DRIVER_H
#define GRADC_CUDA_DRIVER_H

#include "runtime/base.h"

#include <cuda_runtime.h>

#if CUDART_VERSION < 12000
#error "this model needs the CUDA toolkit 12.0 or later"
#endif

typedef struct CUctx_st *gradc_context;
typedef struct CUmod_st *gradc_module;
typedef struct CUfunc_st *gradc_function;

typedef struct {
    int (*DeviceGet)(int *device, int number);
    int (*DevicePrimaryCtxRetain)(gradc_context *context, int device);
    int (*DevicePrimaryCtxRelease)(int device);
    int (*CtxPushCurrent)(gradc_context context);
    int (*CtxPopCurrent)(gradc_context *context);
    int (*ModuleLoadData)(gradc_module *module, const void *image);
    int (*ModuleUnload)(gradc_module module);
    int (*ModuleGetFunction)(gradc_function *function, gradc_module module, const char *name);
    int (*LaunchKernel)(gradc_function function, unsigned blocks_x, unsigned blocks_y, unsigned blocks_z,
                        unsigned threads_x, unsigned threads_y, unsigned threads_z, unsigned shared_bytes,
                        cudaStream_t stream, void **arguments, void **extra);
    int (*LaunchCooperativeKernel)(gradc_function function, unsigned blocks_x, unsigned blocks_y, unsigned blocks_z,
                                   unsigned threads_x, unsigned threads_y, unsigned threads_z, unsigned shared_bytes,
                                   cudaStream_t stream, void **arguments);
    bool found;
} gradc_driver;

/* Fills the table, unless that is done. */
GRADC_FN cudaError_t gradc_find_driver(gradc_driver *driver);

#endif
