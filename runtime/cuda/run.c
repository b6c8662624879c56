#include "runtime/cuda/run.h"
#include "runtime/cuda/graphs.h"
#include "runtime/cuda/transfer.h"
#include "runtime/tensor.h"

#include <string.h>

typedef struct {
    gradc_model *model;
    gradc_program *const *programs;
    int run;
    gradc_call call;
} gradc_gpu_job;

/* Another GPU's memory counts as plain host memory: copies reach it, and kernels do not. */
GRADC_FN enum cudaMemoryType gradc_memory_type(gradc_gpu *gpu, const void *pointer)
{
    struct cudaPointerAttributes about;
    if (!GRADC_CUDA(&gpu->queue, cudaPointerGetAttributes, &about, pointer))
        return cudaMemoryTypeUnregistered;
    return about.type == cudaMemoryTypeDevice && about.device != gpu->device ? cudaMemoryTypeUnregistered : about.type;
}

/* The whole frame and all scalars go to the device. Only those that programs write come back. */
static void gradc_gpu_work(const void *context)
{
    const gradc_gpu_job *job = (const gradc_gpu_job *)context;
    const gradc_spec *spec = job->model->spec;
    gradc_gpu *gpu = job->model->gpu;
    gradc_queue *queue = &gpu->queue;
    const size_t sent = sizeof(gradc_frame) + sizeof(double) * (size_t)spec->scalar_count;
    const size_t received = sizeof(gradc_frame) + sizeof(double) * (size_t)GRADC_MEAN_AT(spec->mean_count);
    (void)GRADC_BLAS(queue, cublasSetStream, queue->blas, queue->stream);
    GRADC_CUDA_DO(queue, cudaMemcpyAsync, gpu->frame, gpu->pinned, sent, cudaMemcpyHostToDevice, queue->stream);
    for (int k = 0; k < GRADC_MOST_PROGRAMS; k++) {
        if (job->programs[k])
            job->programs[k](&job->call);
        gradc_await_all(gpu);
    }
    GRADC_CUDA_DO(queue, cudaMemcpyAsync, gpu->pinned, gpu->frame, received, cudaMemcpyDeviceToHost, queue->stream);
}

/* Starts the key with what every call has, and returns the place for its pointers. */
static int64_t *gradc_start_key(const gradc_gpu_job *job)
{
    gradc_gpu *gpu = job->model->gpu;
    int64_t *key = gradc_graph_key(gpu);
    memset(key, 0, gpu->key_length * sizeof *key);
    for (int k = 0; k < GRADC_MOST_PROGRAMS; k++)
        memcpy(key++, &job->programs[k], sizeof job->programs[k]);
    *key++ = 2 * job->run + job->call.add;
    for (int d = 0; job->call.sizes && d < job->model->spec->size_count; d++)
        *key++ = job->call.sizes[d];
    const gradc_lent lent = job->call.lent;
    for (size_t t = 0; lent.values && t < job->model->spec->tensor_count; t++) {
        *key++ = (int64_t)(uintptr_t)lent.values[t];
        *key++ = lent.gradients ? (int64_t)(uintptr_t)lent.gradients[t] : 0;
    }
    return key;
}

/* The caller's pointer, if the run has something to read or write there. The loss goes by way of the frame. */
static void *gradc_port_data(const gradc_spec *spec, int run, const gradc_call *call, int port, size_t *bytes)
{
    const int output = port - spec->input_count;
    const gradc_port *about = gradc_port_at(spec, port);
    if (!(about->used >> run & 1) || (output >= 0 && output == spec->loss))
        return NULL;
    *bytes = gradc_port_elements(spec, port, call->sizes) * gradc_type_bytes(about->type);
    return !*bytes ? NULL : output >= 0 ? call->outputs[output] : (void *)call->inputs[port];
}

/* Adds the pointers that programs use to the key. A copy from pageable memory is not for a graph, as it blocks. */
static gradc_status gradc_check_pointers(const gradc_gpu_job *job, int64_t *key, bool *pageable)
{
    const gradc_spec *spec = job->model->spec;
    for (int port = 0; port < spec->input_count + spec->output_count; port++) {
        size_t bytes;
        const void *data =
            spec->gpu->staging[job->run][port] < 0 ? gradc_port_data(spec, job->run, &job->call, port, &bytes) : NULL;
        if (!data)
            continue;
        const enum cudaMemoryType type = gradc_memory_type(job->model->gpu, data);
        /* A graph fixes each copy's direction, and an address that is freed may come back as another kind. */
        key[port] = (int64_t)((uint64_t)(uintptr_t)data << 2 | (uint64_t)type);
        *pageable |= type == cudaMemoryTypeUnregistered;
        if (spec->gpu->device_pointers && type != cudaMemoryTypeDevice && type != cudaMemoryTypeManaged)
            return gradc_fail(job->model, GRADC_BAD_VALUE,
                              "'%s' is not on the model's GPU, as --device-pointers requires",
                              gradc_port_at(spec, port)->name);
    }
    return GRADC_OK;
}

/* Copies the staged inputs in, or the staged outputs out. */
static void gradc_stage(const gradc_gpu_job *job, bool inputs)
{
    const gradc_spec *spec = job->model->spec;
    gradc_queue *queue = &job->model->gpu->queue;
    const int end = spec->input_count + (inputs ? 0 : spec->output_count);
    for (int port = inputs ? 0 : spec->input_count; port < end; port++) {
        const int64_t offset = spec->gpu->staging[job->run][port];
        size_t bytes;
        void *data = offset < 0 ? NULL : gradc_port_data(spec, job->run, &job->call, port, &bytes);
        if (!data)
            continue;
        void *staged = job->model->memory + offset;
        GRADC_CUDA_DO(queue, cudaMemcpyAsync, inputs ? staged : data, inputs ? data : staged, bytes, cudaMemcpyDefault,
                      queue->stream);
    }
}

/* Returns the loss's place if that is on the host, where it is quicker to write it once the frame has arrived. */
static void *gradc_deliver_loss(gradc_gpu *gpu, void *loss, size_t bytes)
{
    struct cudaPointerAttributes about;
    if (!loss || !GRADC_CUDA(&gpu->queue, cudaPointerGetAttributes, &about, loss))
        return NULL;
    if (about.type != cudaMemoryTypeDevice && about.type != cudaMemoryTypeManaged)
        return loss;
    GRADC_CUDA_DO(&gpu->queue, cudaMemcpyAsync, loss, &gpu->frame->loss, bytes, cudaMemcpyDefault, gpu->queue.stream);
    return NULL;
}

static void gradc_launch_job(const gradc_gpu_job *job, bool eager)
{
    if (eager || job->model->spec->gpu->eager)
        gradc_gpu_work(job);
    else
        gradc_replay(job->model->gpu, gradc_gpu_work, job);
}

/* Launches a run of the model, with its inputs and outputs. `loss` becomes the place where the host is to write that.
 */
static gradc_status gradc_launch_run(gradc_gpu_job *job, void **loss)
{
    const gradc_spec *spec = job->model->spec;
    gradc_gpu *gpu = job->model->gpu;
    const bool gives_loss = spec->loss >= 0 && (spec->outputs[spec->loss].used >> job->run & 1);
    void *wanted = gives_loss ? job->call.outputs[spec->loss] : NULL;
    for (int k = 0; k < spec->output_count; k++)
        gpu->outputs[k] = k == spec->loss ? &gpu->frame->loss : job->call.outputs[k];
    job->call.outputs = gpu->outputs;

    int64_t *key = gradc_start_key(job);
    bool pageable = false;
    GRADC_TRY(gradc_check_pointers(job, key, &pageable));
    gradc_stage(job, true);
    gradc_launch_job(job, pageable);
    gradc_stage(job, false);
    *loss = wanted ? gradc_deliver_loss(gpu, wanted, gradc_type_bytes(spec->outputs[spec->loss].type)) : NULL;
    return GRADC_OK;
}

GRADC_FN gradc_status gradc_gpu_execute(gradc_model *model, const gradc_sequence *sequence, int *fault)
{
    gradc_gpu *gpu = model->gpu;
    const gradc_frame frame = {model->counters.seed, sequence->call.draw, {0}, 0, 0};
    gradc_gpu_job job = {model, sequence->programs, sequence->run, sequence->call};
    job.call.memory = model->memory;
    job.call.lent = model->lent;
    job.call.gpu = gpu;
    job.call.scalars = (double *)(gpu->frame + 1);
    *gpu->pinned = frame;

    gradc_gpu_enter(gpu);
    void *loss = NULL;
    gradc_status refusal = GRADC_OK;
    if (job.run != GRADC_RUN_NONE) {
        refusal = gradc_launch_run(&job, &loss);
    } else if (job.call.outputs) {
        gradc_launch_job(&job, true); /* an initial value is made once, at its own address */
    } else {
        gradc_start_key(&job);
        gradc_launch_job(&job, false);
    }
    const gradc_status status = gradc_gpu_leave(model);
    if (loss)
        memcpy(loss, &gpu->pinned->loss, gradc_type_bytes(model->spec->outputs[model->spec->loss].type));
    *fault = gpu->pinned->fault;
    return status != GRADC_OK ? status : refusal;
}
