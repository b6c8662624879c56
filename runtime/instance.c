#include "runtime/instance.h"
#include "runtime/layout.h"
#include "runtime/refusals.h"

#include <string.h>

GRADC_FN gradc_status gradc_fail(gradc_model *model, gradc_status status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    gradc_format_list(model->error, sizeof model->error, format, arguments);
    va_end(arguments);
    return status;
}

GRADC_FN gradc_status gradc_begin(gradc_model *model)
{
    if (!model)
        return GRADC_NULL_INPUT;
    if (model->spoiled)
        return gradc_fail(model, GRADC_MODEL_SPOILED, "an earlier load failed midway: load the model again");
    if (model->spec->borrows && !model->lent.values)
        return gradc_fail(model, GRADC_NULL_INPUT, "this build runs on the caller's tensors: call lend first");
    return GRADC_OK;
}

GRADC_FN gradc_call gradc_call_on(const int64_t *sizes, const void *const *inputs, void *const *outputs)
{
    gradc_call call = GRADC_ZEROS;
    call.sizes = sizes;
    call.inputs = inputs;
    call.outputs = outputs;
    return call;
}

GRADC_FN size_t gradc_port_elements(const gradc_spec *spec, int port, const int64_t *sizes)
{
    int64_t shape[GRADC_MAX_RANK] = {0};
    spec->shape(port, sizes, shape);
    return gradc_elements(gradc_port_at(spec, port)->rank, shape);
}

GRADC_FN size_t gradc_find_tensor(const gradc_spec *spec, const char *name, size_t hint)
{
    for (size_t n = 0, t = hint; n < spec->tensor_count; n++, t++) {
        if (t >= spec->tensor_count)
            t = 0;
        if (strcmp(spec->tensors[t].name, name) == 0)
            return t;
    }
    return spec->tensor_count;
}

GRADC_FN bool gradc_trains(const gradc_spec *spec, size_t t)
{
    const gradc_run *run = spec->runs;
    for (unsigned written = spec->places[t].written; written; written >>= 1, run++)
        if ((written & 1) && run->training)
            return true;
    return spec->tensors[t].role == GRADC_PARAMETER;
}

static gradc_status gradc_zero_tensor(gradc_model *model, size_t t, char *at)
{
    return model->backend->zero(model, at, gradc_tensor_bytes(&model->spec->tensors[t]));
}

GRADC_FN gradc_status gradc_settle_gradients(gradc_model *model, unsigned runs)
{
    const gradc_spec *spec = model->spec;
    if (model->computed == ~0u || (model->computed & runs))
        return GRADC_OK;
    for (size_t t = 0; t < spec->tensor_count; t++)
        if (spec->tensors[t].role == GRADC_PARAMETER && !(spec->places[t].reached & model->computed))
            GRADC_TRY(gradc_zero_tensor(model, t, model->memory + spec->places[t].gradient));
    model->computed = ~0u;
    return GRADC_OK;
}

GRADC_FN gradc_status gradc_execute(gradc_model *model, const gradc_sequence *sequence)
{
    int fault = 0;
    memset(model->scalars, 0, GRADC_VERDICTS * sizeof(double));
    GRADC_TRY(model->backend->execute(model, sequence, &fault));
    if (fault)
        return gradc_fail(model, model->spec->faults[fault - 1].status, "%s", model->spec->faults[fault - 1].message);
    const int verdict = gradc_verdict(model->scalars);
    return verdict == GRADC_OK ? GRADC_OK : gradc_explain_verdict(model, (gradc_status)verdict, sequence);
}

GRADC_FN void gradc_prepare_step(gradc_model *model, int optimizer)
{
    model->scalars[GRADC_LR] = model->lr[optimizer];
    model->scalars[GRADC_STEP_NUMBER] = (double)model->counters.steps[optimizer] + 1;
}

GRADC_FN gradc_status gradc_update(gradc_model *model, int optimizer, gradc_program *commit, const int64_t *sizes)
{
    const gradc_optimizer *own = &model->spec->optimizers[optimizer];
    const gradc_sequence sequence = {
        GRADC_RUN_NONE, {own->measure, own->update, commit}, gradc_call_on(sizes, NULL, NULL)};
    gradc_prepare_step(model, optimizer);
    GRADC_TRY(gradc_execute(model, &sequence));
    model->counters.steps[optimizer]++;
    return GRADC_OK;
}

static gradc_status gradc_draw_initial(gradc_model *model, size_t t, int64_t piece, void *to)
{
    const int64_t sizes[] = {(int64_t)t, piece};
    gradc_sequence sequence = {GRADC_RUN_NONE, {model->spec->places[t].initialize}, gradc_call_on(sizes, NULL, &to)};
    sequence.call.draw = GRADC_DRAW(GRADC_DRAW_INITIAL, 0);
    return gradc_execute(model, &sequence);
}

GRADC_FN gradc_status gradc_initialize(gradc_model *model, size_t t)
{
    const gradc_tensor_info *tensor = &model->spec->tensors[t];
    const gradc_tensor_place *place = &model->spec->places[t];
    if (!place->initialize)
        return gradc_zero_tensor(model, t, gradc_value_at(model, t));
    if (!place->piece)
        return gradc_draw_initial(model, t, 1, gradc_value_at(model, t));
    const gradc_layout layout = gradc_layout_of(tensor, place, gradc_value_at(model, t));
    const size_t count = gradc_elements(tensor->rank, tensor->shape);
    char *piece = model->memory + place->piece_offset;
    for (size_t first = 0; first < count; first += place->piece) {
        GRADC_TRY(gradc_draw_initial(model, t, (int64_t)(first / place->piece) + 1, piece));
        GRADC_TRY(gradc_layout_write(model, &layout, first, count - first < place->piece ? count - first : place->piece,
                                     piece));
    }
    return GRADC_OK;
}

GRADC_FN gradc_status gradc_restart_average(gradc_model *model, size_t t)
{
    const gradc_tensor_place *place = &model->spec->places[t];
    if (place->trained == place->value)
        return GRADC_OK;
    return model->backend->copy(model, model->memory + place->trained, model->memory + place->value,
                                gradc_tensor_bytes(&model->spec->tensors[t]));
}

GRADC_FN gradc_status gradc_restart_optimizers(gradc_model *model)
{
    const gradc_spec *spec = model->spec;
    for (size_t slot = 0; slot < spec->slot_count; slot++)
        GRADC_TRY(gradc_initialize(model, spec->tensor_count + slot));
    for (size_t t = 0; t < spec->tensor_count; t++)
        GRADC_TRY(gradc_restart_average(model, t));
    memset(model->counters.steps, 0, sizeof model->counters.steps);
    return GRADC_OK;
}

GRADC_FN void gradc_default_settings(gradc_model *model)
{
    const gradc_spec *spec = model->spec;
    for (int k = 0; k < spec->optimizer_count; k++)
        model->lr[k] = spec->optimizers[k].lr;
    for (size_t t = 0; t < spec->tensor_count; t++) {
        if (spec->places[t].updated) {
            model->scalars[spec->places[t].settings + GRADC_LR_SCALE] = 1;
            model->scalars[spec->places[t].settings + GRADC_WEIGHT_DECAY] = -1;
        }
    }
}
