/* A model's share of a GPU, and what generated code tells the runtime about its build. */
#ifndef GRADC_CUDA_GPU_H
#define GRADC_CUDA_GPU_H

#include "runtime/cuda/frame.h"
#include "runtime/cuda/queue.h"
#include "runtime/program.h"

/* Kernels that NVRTC compiled. Machine code runs on its own major architecture, and PTX on every later one too. */
typedef struct {
    int architecture; /* 90 for sm_90 */
    bool ptx;
    const void *code;
} gradc_image;

struct gradc_gpu_spec {
    /* For each run and each port, the offset at which it is staged; or -1 if programs use the caller's pointer. */
    const int64_t *const *staging;
    bool device_pointers;
    bool eager; /* no graphs, as the host waits in mid-program: to time a step, or to read a loop's limit */
    const gradc_image *images; /* in a C build: the best first, up to one with no code */
};

enum { GRADC_GRAPHS = 16, GRADC_TICKETS = 32 };

typedef struct {
    cudaGraphExec_t graph; /* NULL until a capture has succeeded */
    int64_t launches, plain_runs;
    uint64_t last_use; /* 0 if the entry is free */
} gradc_graph_entry;

struct gradc_gpu {
    gradc_queue queue;
    int device, handle;    /* by its number, and as the driver knows it */
    gradc_context context; /* the device's, once a call has come from a thread that is on another */
    bool entered, pushed;  /* in this call, the thread is on the device; and by a push of that context */
    cudaStream_t callers, capturing, copying;
    cudaEvent_t reached, copied[GRADC_TICKETS];
    uint32_t copying_tickets; /* a bit for each that has not been awaited */
    bool forked;              /* the copying stream has been made to wait for the queue's */

    void *allocation; /* NULL when the block is the caller's */
    gradc_frame *frame;

    gradc_frame *pinned; /* the host's copy, which the model's scalars follow */
    char *host;          /* pinned, for the values that the plan offloads */

    gradc_graph_entry graphs[GRADC_GRAPHS];
    uint64_t uses;
    size_t key_length;
    int64_t *keys;  /* one for each entry, and then that of the call in progress */
    void **outputs; /* the call's, with the loss in the frame */
};

#endif
