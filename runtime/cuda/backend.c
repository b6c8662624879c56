#include "runtime/cuda/backend.h"
#include "runtime/cuda/graphs.h"
#include "runtime/cuda/run.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The host's records and arrays, widest first, in one allocation. */
static gradc_model *gradc_gpu_record(const gradc_spec *spec)
{
    const size_t outputs = (size_t)spec->output_count, lent = spec->borrows ? 2 * spec->tensor_count : 0;
    const size_t key_length =
        GRADC_MOST_PROGRAMS + 1 + (size_t)spec->size_count + (size_t)spec->input_count + outputs + lent;
    const size_t keys = (GRADC_GRAPHS + 1) * key_length;
    gradc_model *model = (gradc_model *)calloc(1, sizeof(gradc_model) + sizeof(gradc_gpu) + keys * sizeof(int64_t) +
                                                      outputs * sizeof(void *));
    if (!model)
        return NULL;
    gradc_gpu *gpu = (gradc_gpu *)(model + 1);
    gpu->key_length = key_length;
    gpu->keys = (int64_t *)(gpu + 1);
    gpu->outputs = (void **)(gpu->keys + keys);
    model->spec = spec;
    model->backend = gradc_gpu_backend();
    model->allocation = model;
    model->gpu = gpu;
    return model;
}

#ifndef __cplusplus
/* An image that suits the GPU may still be too new for the driver, so each is tried in turn. */
static void gradc_load_kernels(gradc_gpu *gpu, const gradc_image *image)
{
    gradc_queue *queue = &gpu->queue;
    int major = 0, minor = 0;
    if (!GRADC_CUDA(queue, cudaDeviceGetAttribute, &major, cudaDevAttrComputeCapabilityMajor, gpu->device) ||
        !GRADC_CUDA(queue, cudaDeviceGetAttribute, &minor, cudaDevAttrComputeCapabilityMinor, gpu->device) ||
        !gradc_cuda_ok(queue, gradc_find_driver(&queue->driver), "finding the driver's functions"))
        return;
    gradc_module module = NULL;
    cudaError_t error = cudaErrorNoKernelImageForDevice;
    for (; image->code && error != cudaSuccess && error != cudaErrorMemoryAllocation; image++)
        if (image->architecture <= 10 * major + minor && (image->ptx || image->architecture / 10 == major))
            error = (cudaError_t)queue->driver.ModuleLoadData(&module, image->code);
    char what[64];
    snprintf(what, sizeof what, "loading the kernels for sm_%d%d", major, minor);
    if (gradc_cuda_ok(queue, error, what))
        queue->module = module;
}
#endif

static void gradc_open_streams(gradc_gpu *gpu)
{
    gradc_queue *queue = &gpu->queue;
    GRADC_CUDA_DO(queue, cudaStreamCreateWithFlags, &gpu->capturing, cudaStreamNonBlocking);
    GRADC_CUDA_DO(queue, cudaStreamCreateWithFlags, &gpu->copying, cudaStreamNonBlocking);
    GRADC_CUDA_DO(queue, cudaEventCreateWithFlags, &gpu->reached, cudaEventDisableTiming);
    for (int k = 0; k < GRADC_TICKETS; k++)
        GRADC_CUDA_DO(queue, cudaEventCreateWithFlags, &gpu->copied[k], cudaEventDisableTiming);
    (void)GRADC_BLAS(queue, cublasCreate, &queue->blas);
}

/* The device's block holds the tensors, the frame and the scalars; the pinned one those two, and offloaded values. */
static void gradc_take_memory(gradc_model *model, void *block)
{
    const gradc_spec *spec = model->spec;
    gradc_gpu *gpu = model->gpu;
    gradc_queue *queue = &gpu->queue;
    const size_t control = GRADC_GPU_CONTROL_BYTES(spec->scalar_count);
    void *pinned = NULL;
    if (!block && GRADC_CUDA(queue, cudaMalloc, &gpu->allocation, spec->bytes))
        block = gpu->allocation;
    if (!GRADC_CUDA(queue, cudaMallocHost, &pinned, control + (size_t)spec->tier_bytes))
        return;
    gpu->pinned = (gradc_frame *)memset(pinned, 0, control);
    model->scalars = (double *)(gpu->pinned + 1);
    gpu->host = gradc_align_up((char *)(model->scalars + spec->scalar_count), GRADC_GPU_ALIGN);
    model->memory = gradc_align_up((char *)block, GRADC_GPU_ALIGN);
    gpu->frame = (gradc_frame *)(model->memory + spec->tensor_bytes);
    GRADC_CUDA_DO(queue, cudaMemsetAsync, block, 0, spec->bytes, queue->stream);
}

static gradc_status gradc_gpu_open(gradc_model **made, const gradc_spec *spec, const gradc_options *options)
{
    gradc_model *model = *made = gradc_gpu_record(spec);
    if (!model)
        return GRADC_NO_MEMORY;
    gradc_gpu *gpu = model->gpu;
    gpu->device = options->device;
    gpu->queue.stream = gpu->callers = (cudaStream_t)options->stream;
    gradc_gpu_enter(gpu);
    const bool usable = !options->memory || gradc_memory_type(gpu, options->memory) == cudaMemoryTypeDevice;
    if (usable) {
#ifndef __cplusplus
        gradc_load_kernels(gpu, spec->gpu->images);
#endif
        gradc_open_streams(gpu);
        gradc_take_memory(model, options->memory);
    }
    GRADC_TRY(gradc_gpu_leave(model));
    return usable ? GRADC_OK : GRADC_BAD_VALUE;
}

/* There is no one to tell of a failure here, and it must not stop the rest from being released. */
#define GRADC_RELEASE(function, handle) (void)((handle) && gradc_cuda_ok(&gpu->queue, function(handle), #function))

static void gradc_gpu_close(gradc_model *model)
{
    gradc_gpu *gpu = model->gpu;
    gradc_gpu_enter(gpu);
    gradc_forget_graphs(gpu);
    if (gpu->queue.blas)
        gradc_blas_ok(&gpu->queue, cublasDestroy(gpu->queue.blas), "cublasDestroy");
    for (int k = 0; k < GRADC_TICKETS; k++)
        GRADC_RELEASE(cudaEventDestroy, gpu->copied[k]);
    GRADC_RELEASE(cudaEventDestroy, gpu->reached);
    GRADC_RELEASE(cudaStreamDestroy, gpu->copying);
    GRADC_RELEASE(cudaStreamDestroy, gpu->capturing);
    GRADC_RELEASE(cudaFreeHost, gpu->pinned);
    GRADC_RELEASE(cudaFree, gpu->allocation);
    if (gpu->queue.module)
        gpu->queue.driver.ModuleUnload(gpu->queue.module);
    gradc_gpu_leave_for_good(gpu);
    free(model->allocation);
}

static gradc_status gradc_gpu_copy(gradc_model *model, void *to, const void *from, size_t bytes)
{
    gradc_queue *queue = &model->gpu->queue;
    gradc_gpu_enter(model->gpu);
    if (bytes)
        GRADC_CUDA_DO(queue, cudaMemcpyAsync, to, from, bytes, cudaMemcpyDefault, queue->stream);
    return gradc_gpu_leave(model);
}

static gradc_status gradc_gpu_zero(gradc_model *model, void *at, size_t bytes)
{
    gradc_queue *queue = &model->gpu->queue;
    gradc_gpu_enter(model->gpu);
    if (bytes)
        GRADC_CUDA_DO(queue, cudaMemsetAsync, at, 0, bytes, queue->stream);
    return gradc_gpu_leave(model);
}

static gradc_status gradc_gpu_fetch(gradc_model *model, void *to, int64_t offset, size_t bytes)
{
    return gradc_gpu_copy(model, to, model->gpu->host + offset, bytes);
}

static gradc_status gradc_gpu_send(gradc_model *model, int64_t offset, const void *from, size_t bytes)
{
    return gradc_gpu_copy(model, model->gpu->host + offset, from, bytes);
}

GRADC_FN const gradc_backend *gradc_gpu_backend(void)
{
    static const gradc_backend backend = {true,           gradc_gpu_open,    gradc_gpu_close,        gradc_gpu_copy,
                                          gradc_gpu_zero, gradc_gpu_execute, gradc_gpu_create_error, gradc_gpu_fetch,
                                          gradc_gpu_send};
    return &backend;
}
