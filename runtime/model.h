/* A model instance. Each generated entry point is one call to a function here. */
#ifndef GRADC_MODEL_H
#define GRADC_MODEL_H

#include "runtime/backend.h"

/* GRADC_STEP + k is the step of the spec's optimizer k. */
enum { GRADC_FORWARD, GRADC_GRAD, GRADC_ACCUMULATE, GRADC_HVP, GRADC_JVP, GRADC_STEP };
typedef int gradc_entry;

/* What, beside the tensors, decides the course of training. Checkpoints hold it. */
typedef struct {
    uint64_t seed;
    uint64_t forward_calls, training_calls; /* those that succeeded */
    uint64_t steps[GRADC_MOST_OPTIMIZERS];  /* updates since each optimizer started */
} gradc_counters;

GRADC_FN gradc_status gradc_model_create(gradc_model **model, const gradc_spec *spec, const gradc_options *options);
GRADC_FN void gradc_model_destroy(gradc_model *model);
GRADC_FN const char *gradc_model_error(const gradc_model *model);
GRADC_FN const char *gradc_create_error(gradc_status status);
GRADC_FN gradc_counters *gradc_model_counters(gradc_model *model);

/* The arrays are in the order of the spec's. `outputs` is the caller's scratch: its loss entry may be changed.
 * NULL for `sizes` and `inputs` means that the caller passed no inputs at all. */
GRADC_FN gradc_status gradc_model_call(gradc_model *model, gradc_entry entry, const int64_t *sizes,
                                       const void *const *inputs, void **outputs);
GRADC_FN gradc_status gradc_model_update(gradc_model *model, int optimizer);
GRADC_FN void gradc_model_zero_grad(gradc_model *model);
GRADC_FN void gradc_model_set_lr(gradc_model *model, int optimizer, double lr);
GRADC_FN void gradc_model_set_samples(gradc_model *model, double samples);
GRADC_FN gradc_status gradc_model_set_lr_scale(gradc_model *model, const char *glob, double scale);
GRADC_FN gradc_status gradc_model_set_weight_decay(gradc_model *model, const char *glob, double decay);
GRADC_FN gradc_status gradc_model_reset_state(gradc_model *model, const char *name);

GRADC_FN gradc_status gradc_model_lend(gradc_model *model, void *const *values, void *const *gradients);
GRADC_FN void gradc_model_set_draw(gradc_model *model, uint64_t draw);

GRADC_FN gradc_status gradc_model_get(gradc_model *model, const char *name, void *to, size_t bytes);
GRADC_FN gradc_status gradc_model_set(gradc_model *model, const char *name, const void *from, size_t bytes);
GRADC_FN gradc_status gradc_model_get_grad(gradc_model *model, const char *name, void *to, size_t bytes);
GRADC_FN gradc_status gradc_model_set_grad(gradc_model *model, const char *name, const void *from, size_t bytes);

#ifndef GRADC_FREESTANDING
GRADC_FN gradc_status gradc_model_save(gradc_model *model, const char *path);
GRADC_FN gradc_status gradc_model_save_weights(gradc_model *model, const char *path);
GRADC_FN gradc_status gradc_model_save_trained(gradc_model *model, const char *path);
/* `metadata` is NULL, or keys and values in turn up to a NULL. None may need an escape in JSON. */
GRADC_FN gradc_status gradc_model_save_with(gradc_model *model, const char *path, const gradc_save_options *options,
                                            const char *const *metadata);
GRADC_FN gradc_status gradc_model_load(gradc_model *model, const char *path);
GRADC_FN gradc_status gradc_model_load_into(gradc_model *model, const char *layer, const char *path);
GRADC_FN gradc_status gradc_model_load_with(gradc_model *model, const char *path, const gradc_load_options *options);

/* Which tensors a file may lack, beside those of `keep`. */
typedef enum {
    GRADC_LACKS_NONE,
    GRADC_LACKS_UNTRAINED, /* those that do not train, if it says that it holds only what does */
    GRADC_LACKS_ANY
} gradc_leeway;

/* One of several files that fill a model together. The one that takes precedence is loaded first. */
typedef struct {
    const char *
        *sources; /* for each tensor, the path of the file that has filled it, or NULL. Later loads pass it by */
    bool is_base; /* another has been loaded, and has settled the optimizers and the counters */
    gradc_leeway leeway;
} gradc_part;

GRADC_FN gradc_status gradc_model_load_part(gradc_model *model, const char *path, const gradc_load_options *options,
                                            gradc_part part);
#endif

#endif
