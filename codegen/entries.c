#include "codegen/entries.h"

#include <string.h>

#include "codegen/fields.h"

typedef enum {
    ALWAYS,
    WITH_FORWARD,
    WITH_GRAD,
    WITH_HVP,
    WITH_JVP,
    WITH_GRADIENTS,
    WITH_STEP,
    WITH_PLAIN_STEP,
    WITH_BORROWING,
    FOR_EACH_OPTIMIZER,
    WITH_FILES
} Condition;

/* In the texts, @ is the model's name, # the model as the runtime's type, $ an optimizer's prefix and % its number. */
typedef struct {
    Condition condition;
    const char *comment; /* starts a group in the header */
    const char *head, *body;
} Entry;

#define CALL "(@_model *model, const @_inputs *in, const @_outputs *out)"

static const Entry entries[] = {
    {ALWAYS, "create is the only allocation. `options` may be NULL.",
     "gradc_status @_create(@_model **model, const gradc_options *options)",
     "gradc_model *made = NULL;\n    gradc_status status = gradc_model_create(model ? &made : NULL, &spec, options);\n"
     "    if (model)\n        *model = (@_model *)made;\n    return status;"},
    {ALWAYS, NULL, "void @_destroy(@_model *model)", "gradc_model_destroy(#);"},
    {ALWAYS, "Why the last call failed.", "const char *@_error(const @_model *model)",
     "return gradc_model_error((const gradc_model *)model);"},
    {ALWAYS, "Why create gave this status.", "const char *@_create_error(gradc_status status)",
     "return spec.backend()->create_error(status);"},
    {WITH_BORROWING, "The caller's tensors, in the order of `tensors`. Each later call reads both arrays.",
     "gradc_status @_lend(@_model *model, void *const *values, void *const *gradients)",
     "return gradc_model_lend(#, values, gradients);"},
    {WITH_BORROWING, "From now on every entry point draws the random values that have this number.",
     "void @_set_draw(@_model *model, uint64_t draw)", "gradc_model_set_draw(#, draw);"},
    {WITH_FORWARD,
     "Runs the model with `training` false. Inputs that only the loss needs may be NULL if it is not wanted.",
     "gradc_status @_forward" CALL, "return run_entry(#, GRADC_FORWARD, in, out);"},
    {WITH_GRAD, "grad replaces the gradients, and accumulate adds to them.", "gradc_status @_grad" CALL,
     "return run_entry(#, GRADC_GRAD, in, out);"},
    {WITH_GRAD, NULL, "gradc_status @_accumulate" CALL, "return run_entry(#, GRADC_ACCUMULATE, in, out);"},
    {WITH_HVP, "As grad, but each gradient is the Hessian's product with the directions, and no state changes.",
     "gradc_status @_hvp" CALL, "return run_entry(#, GRADC_HVP, in, out);"},
    {WITH_JVP, "As forward, but each float output is its derivative along the directions, and no state changes.",
     "gradc_status @_jvp" CALL, "return run_entry(#, GRADC_JVP, in, out);"},
    {WITH_PLAIN_STEP, "Runs the optimizer on the gradients as they are.", "gradc_status @_update(@_model *model)",
     "return gradc_model_update(#, %);"},
    {FOR_EACH_OPTIMIZER, "Computes the gradients of the optimizer's loss, and updates its parameters.",
     "gradc_status @_$step" CALL, "return run_entry(#, GRADC_STEP + %, in, out);"},
    {FOR_EACH_OPTIMIZER, NULL, "void @_$set_lr(@_model *model, double lr)", "gradc_model_set_lr(#, %, lr);"},
    {WITH_STEP, "Settings for the parameters whose full names match.",
     "gradc_status @_set_lr_scale(@_model *model, const char *glob, double scale)",
     "return gradc_model_set_lr_scale(#, glob, scale);"},
    {WITH_STEP, NULL, "gradc_status @_set_weight_decay(@_model *model, const char *glob, double decay)",
     "return gradc_model_set_weight_decay(#, glob, decay);"},
    {WITH_STEP, "This rank's weight when options.all_reduce averages the gradients. It starts at 1.",
     "void @_set_samples(@_model *model, double samples)", "gradc_model_set_samples(#, samples);"},
    {ALWAYS, "Parameters and states by full name, copied in their declared type and row-major shape.",
     "gradc_status @_get(@_model *model, const char *name, void *to, size_t bytes)",
     "return gradc_model_get(#, name, to, bytes);"},
    {ALWAYS, NULL, "gradc_status @_set(@_model *model, const char *name, const void *from, size_t bytes)",
     "return gradc_model_set(#, name, from, bytes);"},
    {WITH_GRADIENTS, NULL, "gradc_status @_get_grad(@_model *model, const char *name, void *to, size_t bytes)",
     "return gradc_model_get_grad(#, name, to, bytes);"},
    {WITH_GRADIENTS, NULL, "gradc_status @_set_grad(@_model *model, const char *name, const void *from, size_t bytes)",
     "return gradc_model_set_grad(#, name, from, bytes);"},
    {WITH_GRADIENTS, NULL, "void @_zero_grad(@_model *model)", "gradc_model_zero_grad(#);"},
    {ALWAYS, NULL, "const gradc_tensor_info *@_tensors(size_t *count)",
     "if (count)\n        *count = spec.tensor_count;\n    return spec.tensors;"},
    {ALWAYS, "Gives a state its initial value again. NULL means every state.",
     "gradc_status @_reset_state(@_model *model, const char *name)", "return gradc_model_reset_state(#, name);"},
    {WITH_FILES,
     "Checkpoints, in safetensors. save_weights leaves out the optimizer, and save_trained also what is frozen.",
     "gradc_status @_save(@_model *model, const char *path)", "return gradc_model_save(#, path);"},
    {WITH_FILES, NULL, "gradc_status @_save_weights(@_model *model, const char *path)",
     "return gradc_model_save_weights(#, path);"},
    {WITH_FILES, NULL, "gradc_status @_save_trained(@_model *model, const char *path)",
     "return gradc_model_save_trained(#, path);"},
    {WITH_FILES, NULL, "gradc_status @_save_with(@_model *model, const char *path, const gradc_save_options *options)",
     "return gradc_model_save_with(#, path, options, NULL);"},
    {WITH_FILES, "load_into fills one layer, from a file whose names leave out the layer's own.",
     "gradc_status @_load(@_model *model, const char *path)", "return gradc_model_load(#, path);"},
    {WITH_FILES, NULL, "gradc_status @_load_into(@_model *model, const char *layer, const char *path)",
     "return gradc_model_load_into(#, layer, path);"},
    {WITH_FILES, NULL, "gradc_status @_load_with(@_model *model, const char *path, const gradc_load_options *options)",
     "return gradc_model_load_with(#, path, options);"},
};

/* What an entry's texts are spelled for. */
typedef struct {
    const char *model, *optimizer;
    int number;
} Names;

static bool is_present(const Entry *entry, const Build *build)
{
    const bool present[WITH_FILES] = {
        [ALWAYS] = true,
        [WITH_FORWARD] = build->forward,
        [WITH_GRAD] = build->grad,
        [WITH_HVP] = run_plan(build, GRADC_RUN_HVP) != NULL,
        [WITH_JVP] = run_plan(build, GRADC_RUN_JVP) != NULL,
        [WITH_GRADIENTS] = (build->grad || build->step) && !build->target.borrows,
        [WITH_STEP] = build->step,
        [WITH_PLAIN_STEP] = plain_updater(build) >= 0,
        [WITH_BORROWING] = build->target.borrows,
    };
    return present[entry->condition];
}

static const char *spelled(Arena *arena, const char *pattern, Names names)
{
    Text text = {.arena = arena};
    for (const char *at = pattern; *at; at++) {
        if (*at == '@' || *at == '#')
            text_add(&text, *at == '@' ? names.model : "(gradc_model *)model");
        else if (*at == '$')
            text_printf(&text, "%s%s", names.optimizer, *names.optimizer ? "_" : "");
        else if (*at == '%')
            text_printf(&text, "%d", names.number);
        else
            text_append(&text, at, 1);
    }
    return text_string(&text);
}

static void declare_entry(Emitter *e, const Entry *entry, Names names)
{
    if (entry->comment)
        emit_line(e, "\n/* %s */", entry->comment);
    emit_line(e, "%s;", spelled(e->text.arena, entry->head, names));
}

static void define_entry(Emitter *e, const Entry *entry, Names names)
{
    emit_function(e, "%s", spelled(e->text.arena, entry->head, names));
    emit_line(e, "%s", spelled(e->text.arena, entry->body, names));
    emit_close(e, "");
}

typedef void EntryPrinter(Emitter *e, const Entry *entry, Names names);

static void for_each_optimizer(Emitter *e, const Build *build, const char *name, const Entry *first, EntryPrinter *emit)
{
    for (int o = 0; o < build->updaters.count; o++)
        for (const Entry *entry = first; entry->condition == FOR_EACH_OPTIMIZER; entry++)
            emit(e, entry, (Names){name, build->updaters.items[o].optimizer->name, o});
}

/* Those that use files come last, for the C compiler to keep or drop. */
static void for_each_entry(Emitter *e, const Build *build, const char *name, EntryPrinter *emit)
{
    const Names names = {name, "", plain_updater(build)};
    const Entry *entry = entries;
    for (; entry->condition != WITH_FILES; entry++) {
        if (is_present(entry, build))
            emit(e, entry, names);
        else if (entry->condition == FOR_EACH_OPTIMIZER && entry[-1].condition != FOR_EACH_OPTIMIZER)
            for_each_optimizer(e, build, name, entry, emit);
    }
    emit_blank(e);
    emit_line(e, "#ifndef GRADC_FREESTANDING");
    for (; entry < entries + LENGTH(entries); entry++)
        emit(e, entry, names);
    emit_line(e, "#endif");
    emit_blank(e);
}

void declare_entries(Emitter *e, const Build *build, const char *name)
{
    for_each_entry(e, build, name, declare_entry);
}

void define_unpack(Emitter *e, const Build *build, const char *name)
{
    const Model *model = build->model;
    Arena *arena = model->arena;
    emit_function(e,
                  "static void unpack(const %s_inputs *in, const %s_outputs *out, int64_t *sizes, const void **inputs, "
                  "void **outputs)",
                  name, name);
    emit_line(e, "(void)sizes, (void)inputs, (void)outputs;");
    emit_open(e, "if (in)");
    VEC_EACH (Dim, dim, model->dims)
        if (dim->run_time)
            emit_line(e, "sizes[%d] = in->%s;", size_symbol(dim->size)->number, field_name(arena, dim->name));
    for (int k = 0; k < model->inputs.count; k++)
        emit_line(e, "inputs[%d] = in->%s;", k, field_name(arena, model->inputs.items[k].name));
    emit_close(e, "");
    emit_open(e, "if (out)");
    Ports outputs = output_fields(model);
    for (int k = 0; k < outputs.count; k++)
        emit_line(e, "outputs[%d] = out->%s;", k, field_name(arena, outputs.items[k].name));
    emit_close(e, "");
    emit_close(e, "");
}

void define_entries(Emitter *e, const Build *build, const char *name)
{
    const Model *model = build->model;
    emit_function(e,
                  "static gradc_status run_entry(gradc_model *model, gradc_entry entry, const %s_inputs *in, const "
                  "%s_outputs *out)",
                  name, name);
    emit_line(e, "int64_t sizes[%d] = {0};", model->dims.count + 1);
    emit_line(e, "const void *inputs[%d] = {0};", model->inputs.count + 1);
    emit_line(e, "void *outputs[%d] = {0};", output_fields(model).count + 1);
    emit_line(e, "unpack(in, out, sizes, inputs, outputs);");
    emit_line(e, "return gradc_model_call(model, entry, in ? sizes : NULL, in ? inputs : NULL, outputs);");
    emit_close(e, "");
    for_each_entry(e, build, name, define_entry);
}
