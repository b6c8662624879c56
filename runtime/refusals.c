#include "runtime/refusals.h"
#include "runtime/layout.h"

#include <math.h>

/* With `infinities`, those count too. */
static bool gradc_holds_nan(gradc_type type, const void *data, size_t count, bool infinities)
{
    const float *singles = (const float *)data;
    const double *doubles = (const double *)data;
    bool found = false;
    for (size_t i = 0; type == GRADC_F32 && i < count; i++)
        found |= infinities ? !isfinite(singles[i]) : isnan(singles[i]) != 0;
    for (size_t i = 0; type == GRADC_F64 && i < count; i++)
        found |= infinities ? !isfinite(doubles[i]) : isnan(doubles[i]) != 0;
    return found;
}

/* The same, wherever the data lie. */
static bool gradc_finds_nan(gradc_model *model, gradc_type type, const void *data, size_t count, bool infinities)
{
    double chunk[GRADC_CHUNK_BYTES / sizeof(double)];
    const size_t element = gradc_type_bytes(type), most = sizeof chunk / element;
    for (size_t first = 0; gradc_is_float(type) && first < count; first += most) {
        size_t run = count - first < most ? count - first : most;
        if (model->backend->copy(model, chunk, (const char *)data + first * element, run * element) != GRADC_OK)
            return false;
        if (gradc_holds_nan(type, chunk, run, infinities))
            return true;
    }
    return false;
}

/* Names the cause, if the run traced it; or else an input that holds NaN, as the likely one. */
static gradc_status gradc_refuse_loss(gradc_model *model, int run, const gradc_call *call)
{
    const gradc_spec *spec = model->spec;
    const bool is_nan = gradc_finds_nan(model, spec->outputs[spec->loss].type, call->outputs[spec->loss], 1, false);
    const char *value = is_nan ? "NaN" : "infinite";
    const int culprit = spec->culprits && run != GRADC_RUN_HVP ? (int)model->scalars[GRADC_CULPRIT] : 0;
    if (culprit)
        return gradc_fail(model, GRADC_LOSS_NOT_FINITE, "the loss is not finite: it is %s, and that begins %s", value,
                          spec->culprits[culprit - 1]);
    for (int i = 0; i < spec->input_count; i++)
        if ((spec->inputs[i].used >> run & 1) && gradc_finds_nan(model, spec->inputs[i].type, call->inputs[i],
                                                                 gradc_port_elements(spec, i, call->sizes), false))
            return gradc_fail(model, GRADC_LOSS_NOT_FINITE,
                              "the loss is not finite: it is %s, and input '%s' holds NaN", value,
                              spec->inputs[i].name);
    return gradc_fail(model, GRADC_LOSS_NOT_FINITE, "the loss is not finite: it is %s%s", value,
                      spec->culprits ? "" : "; --trace-non-finite finds the line");
}

static bool gradc_is_spoilt(gradc_model *model, size_t t, size_t offset, bool whole, bool infinities)
{
    const gradc_tensor_info *tensor = &model->spec->tensors[t];
    const size_t count = whole ? gradc_elements(tensor->rank, tensor->shape) : 1;
    return gradc_finds_nan(model, tensor->type, model->memory + offset, count, infinities);
}

GRADC_FN gradc_status gradc_explain_verdict(gradc_model *model, gradc_status verdict, const gradc_sequence *sequence)
{
    const gradc_spec *spec = model->spec;
    if (verdict == GRADC_LOSS_NOT_FINITE)
        return gradc_refuse_loss(model, sequence->run, &sequence->call);
    for (size_t t = 0; t < spec->tensor_count; t++) {
        const gradc_tensor_place *place = &spec->places[t];
        if (verdict == GRADC_STATE_NAN && (place->written >> sequence->run & 1) &&
            gradc_is_spoilt(model, t, place->pending, !(place->patched >> sequence->run & 1), false))
            return gradc_fail(model, verdict, "the new value of state '%s' holds NaN", spec->tensors[t].name);
        if (verdict == GRADC_GRADIENT_NOT_FINITE && place->updated && (place->reached & model->computed) &&
            gradc_is_spoilt(model, t, place->gradient, true, true))
            return gradc_fail(model, verdict, "the gradient of '%s' is not finite", spec->tensors[t].name);
    }
    return gradc_fail(model, verdict,
                      verdict == GRADC_STATE_NAN ? "a state's new value holds NaN"
                                                 : "the norm of the gradients is not finite");
}
