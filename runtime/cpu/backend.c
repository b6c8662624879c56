#include "runtime/cpu/backend.h"
#include "runtime/cpu/float_mode.h"
#include "runtime/cpu/target.h"
#include "runtime/instance.h"

#include <stdlib.h>
#include <string.h>
#if defined(__linux__) && !defined(GRADC_FREESTANDING)
#include <sys/mman.h>
#endif

/* A block holds the record, the pool, the scalars and the tensors. All but the scalars start on a cache line. */
#define GRADC_RECORD_BYTES ((sizeof(gradc_model) + GRADC_ALIGN - 1) / GRADC_ALIGN * GRADC_ALIGN)
_Static_assert(GRADC_RECORD_BYTES + 2 * (GRADC_ALIGN - 1) <= GRADC_CONTROL_BYTES(0, 1), "the record must fit");

#ifdef GRADC_FREESTANDING

static char *gradc_allocate(size_t bytes)
{
    (void)bytes;
    return NULL;
}

static void gradc_release(void *block)
{
    (void)block;
}

#else

/* calloc leaves a large block's pages untouched. Only huge pages that lie wholly inside it are asked for. */
static char *gradc_allocate(size_t bytes)
{
    char *block = calloc(1, bytes);
#ifdef MADV_HUGEPAGE
    const size_t huge = 2u << 20;
    if (block && bytes >= 2 * huge) {
        char *first = gradc_align_up(block, huge);
        madvise(first, (bytes - (size_t)(first - block)) / huge * huge, MADV_HUGEPAGE);
    }
#endif
    return block;
}

static void gradc_release(void *block)
{
    free(block);
}

#endif

static gradc_model *gradc_furnish(char *block, const gradc_spec *spec, const gradc_options *options)
{
    char *record = gradc_align_up(block, GRADC_ALIGN), *pool = record + GRADC_RECORD_BYTES;
    char *scalars = pool + GRADC_POOL_BYTES(spec->threads);
    int threads = (int)gradc_min(options->threads ? options->threads : gradc_processors(), spec->threads);

    gradc_model *model = (void *)record;
    *model = (gradc_model){
        .spec = spec,
        .backend = gradc_cpu_backend(),
        .allocation = options->memory ? NULL : block,
        .memory = gradc_align_up(scalars + (size_t)spec->scalar_count * sizeof(double), GRADC_ALIGN),
        .pool = gradc_pool_start(pool, threads),
        .scalars = (void *)scalars,
    };
    return model;
}

static gradc_status gradc_cpu_open(gradc_model **model, const gradc_spec *spec, const gradc_options *options)
{
    const void *kernels = spec->kernels(options->isa);
    if (!kernels)
        return GRADC_UNSUPPORTED;
    char *block = options->memory ? options->memory : gradc_allocate(spec->bytes);
    if (!block)
        return GRADC_NO_MEMORY;
    *model = gradc_furnish(block, spec, options);
    (*model)->kernels = kernels;
    (*model)->multiplies_bf16 = gradc_processor_multiplies_bf16();
    if (options->memory) /* calloc's block is zero already */
        memset((*model)->scalars, 0, (size_t)((*model)->memory - (char *)(*model)->scalars) + spec->lasting_bytes);
    return GRADC_OK;
}

static void gradc_cpu_close(gradc_model *model)
{
    gradc_pool_stop(model->pool);
    gradc_release(model->allocation);
}

static gradc_status gradc_cpu_copy(gradc_model *model, void *to, const void *from, size_t bytes)
{
    (void)model;
    if (bytes)
        memcpy(to, from, bytes);
    return GRADC_OK;
}

static gradc_status gradc_cpu_zero(gradc_model *model, void *at, size_t bytes)
{
    (void)model;
    memset(at, 0, bytes);
    return GRADC_OK;
}

static gradc_status gradc_cpu_execute(gradc_model *model, const gradc_sequence *sequence, int *fault)
{
    GRADC_ATOMIC int found = 0;
    gradc_call call = sequence->call;
    call.memory = model->memory;
    call.lent = model->lent;
    call.pool = model->pool;
    call.kernels = model->kernels;
    call.multiplies_bf16 = model->multiplies_bf16;
    call.scalars = model->scalars;
    call.seed = model->counters.seed;
    call.fault = &found;

    const uint64_t mode = gradc_float_mode_enter();
    for (int k = 0; k < GRADC_MOST_PROGRAMS && !found && gradc_verdict(model->scalars) == GRADC_OK; k++)
        if (sequence->programs[k])
            sequence->programs[k](&call);
    gradc_float_mode_leave(mode);
    *fault = found;
    return GRADC_OK;
}

GRADC_FN const gradc_backend *gradc_cpu_backend(void)
{
    static const gradc_backend backend = {false,
                                          gradc_cpu_open,
                                          gradc_cpu_close,
                                          gradc_cpu_copy,
                                          gradc_cpu_zero,
                                          gradc_cpu_execute,
                                          gradc_create_error,
                                          NULL,
                                          NULL};
    return &backend;
}
