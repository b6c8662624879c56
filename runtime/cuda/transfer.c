/* Tickets share a few events. The copies run in order, so an event that has been recorded again only waits longer. */
#include "runtime/cuda/transfer.h"

static void gradc_fork_copying(gradc_gpu *gpu)
{
    gradc_queue *queue = &gpu->queue;
    GRADC_CUDA_DO(queue, cudaEventRecord, gpu->reached, queue->stream);
    gpu->forked |= GRADC_CUDA(queue, cudaStreamWaitEvent, gpu->copying, gpu->reached, 0);
}

static void gradc_copy_rows(gradc_gpu *gpu, char *to, size_t to_pitch, const char *from, size_t from_pitch,
                            size_t width, size_t rows)
{
    gradc_queue *queue = &gpu->queue;
    const size_t longest_pitch = INT32_MAX;
    if (rows > 1 && to_pitch <= longest_pitch && from_pitch <= longest_pitch && width <= from_pitch &&
        width <= to_pitch) {
        GRADC_CUDA_DO(queue, cudaMemcpy2DAsync, to, to_pitch, from, from_pitch, width, rows, cudaMemcpyDefault,
                      gpu->copying);
        return;
    }
    for (; rows > 0; rows--, to += to_pitch, from += from_pitch)
        GRADC_CUDA_DO(queue, cudaMemcpyAsync, to, from, width, cudaMemcpyDefault, gpu->copying);
}

GRADC_FN void gradc_transfer(gradc_gpu *gpu, int ticket, bool ahead, void *to, int64_t to_pitch, const void *from,
                             int64_t from_pitch, int64_t width, int64_t rows)
{
    if (width <= 0 || rows <= 0)
        return;
    if (!ahead)
        gradc_fork_copying(gpu);
    gradc_copy_rows(gpu, (char *)to, (size_t)to_pitch, (const char *)from, (size_t)from_pitch, (size_t)width,
                    (size_t)rows);
    GRADC_CUDA_DO(&gpu->queue, cudaEventRecord, gpu->copied[ticket % GRADC_TICKETS], gpu->copying);
    gpu->copying_tickets |= 1u << ticket % GRADC_TICKETS;
    gpu->queue.launches++;
}

GRADC_FN void gradc_await(gradc_gpu *gpu, int ticket)
{
    const uint32_t bit = 1u << ticket % GRADC_TICKETS;
    gradc_fork_copying(gpu);
    if (gpu->copying_tickets & bit)
        GRADC_CUDA_DO(&gpu->queue, cudaStreamWaitEvent, gpu->queue.stream, gpu->copied[ticket % GRADC_TICKETS], 0);
    gpu->copying_tickets &= ~bit;
}

GRADC_FN int64_t gradc_read_back(gradc_gpu *gpu, const int64_t *from)
{
    gradc_queue *queue = &gpu->queue;
    int64_t value = 0;
    GRADC_CUDA_DO(queue, cudaMemcpyAsync, &value, from, sizeof value, cudaMemcpyDeviceToHost, queue->stream);
    gradc_catch_up(queue);
    return value;
}

/* Even after a failure, since a capture cannot end before its streams are joined. */
GRADC_FN void gradc_await_all(gradc_gpu *gpu)
{
    gradc_queue *queue = &gpu->queue;
    if (gpu->forked) {
        gradc_cuda_ok(queue, cudaEventRecord(gpu->reached, gpu->copying), "cudaEventRecord");
        gradc_cuda_ok(queue, cudaStreamWaitEvent(queue->stream, gpu->reached, 0), "cudaStreamWaitEvent");
    }
    gpu->forked = false;
    gpu->copying_tickets = 0;
}
