/* A model's life: its initial values and its settings. */
#include "runtime/instance.h"
#include "runtime/pattern.h"

#include <math.h>

static gradc_status gradc_start(gradc_model *model, const gradc_options *options)
{
    const gradc_spec *spec = model->spec;
    model->counters.seed = options->seed;
    model->all_reduce = options->all_reduce;
    model->all_reduce_context = options->all_reduce_context;
    model->samples = 1;
    model->rank = options->rank;
    gradc_model_zero_grad(model);
    gradc_default_settings(model);
    for (int k = 0; k < spec->mean_count; k++)
        model->scalars[GRADC_MEAN_AT(k) + GRADC_MEAN_WEIGHT] = 1;
    /* What starts at zero is left untouched, and so costs nothing until it is used. */
    for (size_t t = 0; t < spec->tensor_count + spec->slot_count; t++)
        if (spec->places[t].initialize && !spec->places[t].borrowed)
            GRADC_TRY(gradc_initialize(model, t));
    for (size_t t = 0; t < spec->tensor_count; t++)
        GRADC_TRY(gradc_restart_average(model, t));
    return GRADC_OK;
}

GRADC_FN gradc_status gradc_model_create(gradc_model **model, const gradc_spec *spec, const gradc_options *options)
{
    static const gradc_options defaults = GRADC_ZEROS;
    if (!model)
        return GRADC_NULL_INPUT;
    *model = NULL;
    if (!options)
        options = &defaults;
    if (options->threads < 0 || options->rank < 0)
        return GRADC_BAD_VALUE;
    if (options->memory && options->memory_bytes < spec->bytes)
        return GRADC_NO_MEMORY;

    gradc_model *made = NULL;
    gradc_status status = spec->backend()->open(&made, spec, options);
    if (status == GRADC_OK)
        status = gradc_start(made, options);
    if (status == GRADC_OK)
        *model = made;
    else
        gradc_model_destroy(made);
    return status;
}

GRADC_FN void gradc_model_destroy(gradc_model *model)
{
    if (model)
        model->backend->close(model);
}

GRADC_FN const char *gradc_model_error(const gradc_model *model)
{
    return model ? model->error : "the model is NULL. If create failed, create_error gives the reason for its status";
}

GRADC_FN const char *gradc_create_error(gradc_status status)
{
    switch (status) {
    case GRADC_OK: return "";
    case GRADC_NULL_INPUT: return "the pointer for the model is NULL";
    case GRADC_BAD_INDEX: return "an initial value has an index out of range";
    case GRADC_BAD_MATRIX: return "an initial value needs a matrix that is singular, or not positive definite";
    case GRADC_BAD_VALUE:
        return "options.threads or options.rank is negative, or options.memory is not on the model's GPU";
#ifdef GRADC_FREESTANDING
    case GRADC_NO_MEMORY: return "there is no heap, so options.memory must be a block of the model's BYTES";
#else
    case GRADC_NO_MEMORY:
        return "out of memory, or options.memory_bytes is too small: a build with a smaller --budget takes less";
#endif
    case GRADC_UNSUPPORTED:
        return "the build has no code that this processor or GPU runs: see --isa, options.isa, --gpu-arch and nvcc's "
               "-arch";
    case GRADC_NO_DRIVER: return "no NVIDIA driver is installed: install one, or build the model for the CPU";
    case GRADC_OLD_DRIVER:
        return "the NVIDIA driver is older than the CUDA toolkit that made this build: update the driver, or build "
               "with a toolkit no newer than the CUDA version that nvidia-smi shows. If only the minor versions "
               "differ, it is enough to name this GPU in --gpu-arch, or in nvcc's -arch";
    case GRADC_NO_DEVICE:
        return "there is no such CUDA device, or it cannot be used: see nvidia-smi, CUDA_VISIBLE_DEVICES and "
               "options.device";
    default: return "a call of the CUDA runtime or of cuBLAS failed";
    }
}

GRADC_FN gradc_counters *gradc_model_counters(gradc_model *model)
{
    return &model->counters;
}

GRADC_FN gradc_status gradc_model_reset_state(gradc_model *model, const char *name)
{
    GRADC_TRY(gradc_begin(model));
    const gradc_spec *spec = model->spec;
    bool found = false;
    for (size_t t = 0; t < spec->tensor_count; t++) {
        if (spec->tensors[t].role == GRADC_STATE && (!name || gradc_glob_matches(name, spec->tensors[t].name))) {
            GRADC_TRY(gradc_initialize(model, t));
            found = true;
        }
    }
    return found || !name ? GRADC_OK : gradc_fail(model, GRADC_UNKNOWN_NAME, "no state is named '%s'", name);
}

/* It has no status to return, so the next update refuses a bad rate. */
GRADC_FN void gradc_model_set_lr(gradc_model *model, int optimizer, double lr)
{
    if (model)
        model->lr[optimizer] = lr;
}

/* As with the rate, the next update refuses a bad count. */
GRADC_FN void gradc_model_set_samples(gradc_model *model, double samples)
{
    if (model)
        model->samples = samples;
}

/* A frozen parameter counts as a match, so that one host program serves builds with and without --freeze. */
static gradc_status gradc_set_matching(gradc_model *model, const char *glob, bool decay, double value)
{
    GRADC_TRY(gradc_begin(model));
    if (!glob)
        return gradc_fail(model, GRADC_NULL_INPUT, "the pattern is NULL");
    if (!isfinite(value) || value < 0)
        return gradc_fail(model, GRADC_BAD_VALUE, "the %s for '%s' must be finite and not negative",
                          decay ? "weight decay" : "learning rate scale", glob);
    const gradc_spec *spec = model->spec;
    bool found = false;
    for (size_t t = 0; t < spec->tensor_count; t++) {
        if (spec->tensors[t].role != GRADC_STATE && gradc_glob_matches(glob, spec->tensors[t].name)) {
            if (spec->places[t].updated)
                model->scalars[spec->places[t].settings + (decay ? GRADC_WEIGHT_DECAY : GRADC_LR_SCALE)] = value;
            found = true;
        }
    }
    return found ? GRADC_OK : gradc_fail(model, GRADC_UNKNOWN_NAME, "no parameter matches '%s'", glob);
}

GRADC_FN gradc_status gradc_model_set_lr_scale(gradc_model *model, const char *glob, double scale)
{
    return gradc_set_matching(model, glob, false, scale);
}

GRADC_FN gradc_status gradc_model_set_weight_decay(gradc_model *model, const char *glob, double decay)
{
    return gradc_set_matching(model, glob, true, decay);
}
