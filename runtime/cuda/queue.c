#include "runtime/cuda/queue.h"

#include <stdio.h>

static gradc_status gradc_cuda_status(cudaError_t error)
{
    int driver = 0;
    switch (error) {
    case cudaErrorMemoryAllocation: return GRADC_NO_MEMORY;
    case cudaErrorStubLibrary: return GRADC_NO_DRIVER;
    case cudaErrorInsufficientDriver:
        return cudaDriverGetVersion(&driver) == cudaSuccess && driver ? GRADC_OLD_DRIVER : GRADC_NO_DRIVER;
    case cudaErrorCallRequiresNewerDriver:
    case cudaErrorUnsupportedPtxVersion: return GRADC_OLD_DRIVER;
    case cudaErrorNoDevice:
    case cudaErrorInvalidDevice:
    case cudaErrorDevicesUnavailable: return GRADC_NO_DEVICE;
    case cudaErrorNoKernelImageForDevice: return GRADC_UNSUPPORTED;
    default: return GRADC_DEVICE_ERROR;
    }
}

static void gradc_queue_fail(gradc_queue *queue, gradc_status status, const char *what, const char *why)
{
    if (queue->status)
        return;
    queue->status = status;
    snprintf(queue->message, sizeof queue->message, "%s failed: %s", what, why);
}

GRADC_FN bool gradc_cuda_ok(gradc_queue *queue, cudaError_t error, const char *what)
{
    if (error != cudaSuccess) {
        gradc_queue_fail(queue, gradc_cuda_status(error), what, cudaGetErrorString(error));
        (void)cudaGetLastError(); /* or the caller's own next check would find it */
    }
    return !queue->status;
}

GRADC_FN bool gradc_blas_ok(gradc_queue *queue, cublasStatus_t status, const char *what)
{
    if (status != CUBLAS_STATUS_SUCCESS)
        gradc_queue_fail(queue, status == CUBLAS_STATUS_ALLOC_FAILED ? GRADC_NO_MEMORY : GRADC_DEVICE_ERROR, what,
                         cublasGetStatusString(status));
    return !queue->status;
}

GRADC_FN void gradc_catch_up(gradc_queue *queue)
{
    GRADC_CUDA_DO(queue, cudaStreamSynchronize, queue->stream);
}

/* Where launches cannot be cooperative, one block does all the work, with the same results. */
static int gradc_resident_blocks(gradc_queue *queue)
{
    int device = 0, cooperative = 0, processors = 0;
    if (!queue->resident_blocks && GRADC_CUDA(queue, cudaGetDevice, &device) &&
        GRADC_CUDA(queue, cudaDeviceGetAttribute, &cooperative, cudaDevAttrCooperativeLaunch, device) &&
        GRADC_CUDA(queue, cudaDeviceGetAttribute, &processors, cudaDevAttrMultiProcessorCount, device))
        queue->resident_blocks = cooperative ? processors * GRADC_RESIDENT_BLOCKS : 1;
    return queue->resident_blocks;
}

GRADC_FN bool gradc_may_launch(gradc_queue *queue, int64_t blocks, dim3 *grid)
{
    blocks = blocks == GRADC_WHOLE_GRID ? gradc_resident_blocks(queue) : blocks;
    if (blocks > INT32_MAX)
        gradc_queue_fail(queue, GRADC_BAD_SIZE, "a launch", "it has more blocks than a grid holds");
    if (queue->status || blocks <= 0)
        return false;
    grid->x = (unsigned)blocks;
    grid->y = grid->z = 1;
    queue->launches++;
    return true;
}

#ifndef __cplusplus
GRADC_FN void gradc_launch(gradc_queue *queue, const char *name, int64_t blocks, int threads, void **arguments)
{
    dim3 grid;
    gradc_function kernel;
    if (!gradc_may_launch(queue, blocks, &grid))
        return;
    int error = queue->driver.ModuleGetFunction(&kernel, queue->module, name);
    if (!error && blocks == GRADC_WHOLE_GRID && grid.x > 1)
        error = queue->driver.LaunchCooperativeKernel(kernel, grid.x, 1, 1, (unsigned)threads, 1, 1, 0, queue->stream,
                                                      arguments);
    else if (!error)
        error = queue->driver.LaunchKernel(kernel, grid.x, 1, 1, (unsigned)threads, 1, 1, 0, queue->stream, arguments,
                                           NULL);
    gradc_cuda_ok(queue, (cudaError_t)error, name);
}
#endif
