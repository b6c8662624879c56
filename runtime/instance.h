/* The record behind a gradc_model, and what the files that implement model.h share. */
#ifndef GRADC_INSTANCE_H
#define GRADC_INSTANCE_H

#include "runtime/message.h"
#include "runtime/model.h"

/* Returns from the enclosing function unless the call succeeds. */
#define GRADC_TRY(call)                    \
    do {                                   \
        gradc_status gradc_tried = (call); \
        if (gradc_tried != GRADC_OK)       \
            return gradc_tried;            \
    } while (0)

struct gradc_model {
    const gradc_spec *spec;
    const gradc_backend *backend;
    void *allocation; /* NULL when the block is the caller's */
    char *memory;
    gradc_pool *pool;
    const void *kernels;
    bool multiplies_bf16;
    gradc_gpu *gpu;
    double *scalars; /* the host's: after a call, its verdict and its means are here */
    gradc_counters counters;
    gradc_lent lent;
    uint64_t draw; /* if not 0, that of every run */
    double lr[GRADC_MOST_OPTIMIZERS];

    /* For training on several ranks: see gradc_options. */
    int (*all_reduce)(void *context, void *values, size_t count, gradc_type type);
    void *all_reduce_context;
    double samples;
    int rank;

    /* After a load that failed midway, the first `spoiled_length` characters here name the layer that it was filling
     * (none of them: the whole model). Otherwise NULL. */
    const char *spoiled;
    size_t spoiled_length;
    uint32_t spared; /* a hash of the set of tensors that it was to keep; 0 for none */

    bool loaded; /* some load has succeeded, so a file of what trains has a base to go on */
    bool gradients_spoiled;
    /* A bit for each run whose gradients are in memory, or all bits. Any other counts as zero, whatever it holds. */
    unsigned computed;
    char error[456];
};

/* Records why a call failed, and returns `status`. */
GRADC_FN GRADC_PRINTF(3, 4) gradc_status gradc_fail(gradc_model *model, gradc_status status, const char *format, ...);

/* How every call starts: refuses a NULL or spoiled model, and one that lacks the caller's tensors. */
GRADC_FN gradc_status gradc_begin(gradc_model *model);

GRADC_INLINE char *gradc_value_at(const gradc_model *model, size_t t)
{
    const gradc_tensor_place *place = &model->spec->places[t];
    return place->borrowed ? (char *)model->lent.values[t] : model->memory + place->value;
}

GRADC_FN gradc_call gradc_call_on(const int64_t *sizes, const void *const *inputs, void *const *outputs);

/* Ports count the inputs, and then the outputs. */
GRADC_INLINE const gradc_port *gradc_port_at(const gradc_spec *spec, int port)
{
    return port < spec->input_count ? &spec->inputs[port] : &spec->outputs[port - spec->input_count];
}

GRADC_FN size_t gradc_port_elements(const gradc_spec *spec, int port, const int64_t *sizes);

GRADC_INLINE char *gradc_align_up(char *at, uintptr_t alignment)
{
    return at + (alignment - (uintptr_t)at % alignment) % alignment;
}

/* A tensor's position, or tensor_count. The search starts at `hint`, since names tend to come in order. */
GRADC_FN size_t gradc_find_tensor(const gradc_spec *spec, const char *name, size_t hint);

/* Whether it is a parameter that is not frozen, or a state that training changes. */
GRADC_FN bool gradc_trains(const gradc_spec *spec, size_t t);

/* Makes the memory of every gradient hold what it counts as, unless those of one of these runs do. */
GRADC_FN gradc_status gradc_settle_gradients(gradc_model *model, unsigned runs);

/* Programs only ever add to the caller's gradients, so unless they are to be kept this zeroes them. */
GRADC_FN gradc_status gradc_ready_lent_gradients(gradc_model *model, bool keep);

/* Runs the programs, and turns a bad index or verdict into a status and a message. */
GRADC_FN gradc_status gradc_execute(gradc_model *model, const gradc_sequence *sequence);

/* Sets the scalars that the optimizer's next update reads. */
GRADC_FN void gradc_prepare_step(gradc_model *model, int optimizer);

/* Runs the optimizer on the gradients, and then `commit` at the sizes of its run; or else does neither. */
GRADC_FN gradc_status gradc_update(gradc_model *model, int optimizer, gradc_program *commit, const int64_t *sizes);

/* Gives a tensor or a slot its initial value. */
GRADC_FN gradc_status gradc_initialize(gradc_model *model, size_t t);

/* Where a parameter is an average, makes the weights behind it equal to it. */
GRADC_FN gradc_status gradc_restart_average(gradc_model *model, size_t t);

GRADC_FN gradc_status gradc_restart_optimizers(gradc_model *model);

/* The learning rate and weight decay that the model's source gives. */
GRADC_FN void gradc_default_settings(gradc_model *model);

#endif
