/* Where a program puts its work for the device. After the first failure, nothing more is launched. */
#ifndef GRADC_CUDA_QUEUE_H
#define GRADC_CUDA_QUEUE_H

#include "runtime/api.h"
#include "runtime/cuda/driver.h"
#include "runtime/cuda/resident.h"

#include <cublas_v2.h>

#define GRADC_QUEUE_MESSAGE 320

typedef struct {
    cudaStream_t stream; /* it may be capturing a graph */
    cublasHandle_t blas; /* set to that stream */
    gradc_module module; /* the kernels of a C build, which NVRTC compiled */
    int64_t launches;
    int resident_blocks; /* that can wait for each other; 0 until that is asked */
    gradc_status status;
    char message[GRADC_QUEUE_MESSAGE];
    gradc_driver driver;
} gradc_queue;

/* Each notes the result of the call that `what` names, and returns whether all has gone well so far. */
GRADC_FN bool gradc_cuda_ok(gradc_queue *queue, cudaError_t error, const char *what);
GRADC_FN bool gradc_blas_ok(gradc_queue *queue, cublasStatus_t status, const char *what);

/* Calls a function of the CUDA runtime, of cuBLAS or of the driver, unless something has failed. */
#define GRADC_CUDA(queue, function, ...) (!(queue)->status && gradc_cuda_ok(queue, function(__VA_ARGS__), #function))
#define GRADC_BLAS(queue, function, ...) (!(queue)->status && gradc_blas_ok(queue, function(__VA_ARGS__), #function))
#define GRADC_DRIVER(queue, function, ...) \
    (!(queue)->status && gradc_cuda_ok(queue, (cudaError_t)(queue)->driver.function(__VA_ARGS__), "cu" #function))

/* The same, where what follows does not depend on the result. */
#define GRADC_CUDA_DO(queue, function, ...) ((void)GRADC_CUDA(queue, function, __VA_ARGS__))

/* The host waits for the work so far, as a --profile build does around each step. */
GRADC_FN void gradc_catch_up(gradc_queue *queue);

/* For `blocks`: as many as stay resident together, and so can wait for each other. */
#define GRADC_WHOLE_GRID INT64_MIN

/* Whether a launch of this many blocks is to go ahead; if so, it sets the grid. */
GRADC_FN bool gradc_may_launch(gradc_queue *queue, int64_t blocks, dim3 *grid);

/* GRADC_LAUNCH takes a kernel by its name, and an array with the address of each argument. Grids and blocks have one
 * axis. With no blocks, it does nothing. */
#ifdef __cplusplus
template <class... Parameters>
static void gradc_launch(gradc_queue *queue, void (*kernel)(Parameters...), const char *name, int64_t blocks,
                         int threads, void **arguments)
{
    using Kernel = void(Parameters...); /* early toolkits of CUDA 12 cannot deduce it */
    dim3 grid;
    if (!gradc_may_launch(queue, blocks, &grid))
        return;
    gradc_cuda_ok(queue,
                  blocks == GRADC_WHOLE_GRID && grid.x > 1
                      ? cudaLaunchCooperativeKernel<Kernel>(kernel, grid, dim3(threads), arguments, 0, queue->stream)
                      : cudaLaunchKernel<Kernel>(kernel, grid, dim3(threads), arguments, 0, queue->stream),
                  name);
}
#define GRADC_LAUNCH(queue, kernel, blocks, threads, arguments) \
    gradc_launch(queue, kernel, #kernel, blocks, threads, arguments)
#else
GRADC_FN void gradc_launch(gradc_queue *queue, const char *name, int64_t blocks, int threads, void **arguments);
#define GRADC_LAUNCH(queue, kernel, blocks, threads, arguments) gradc_launch(queue, #kernel, blocks, threads, arguments)
#endif

#endif
