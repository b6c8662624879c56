/* Parameters, states and gradients: copies by name, and the caller's own. */
#include "runtime/instance.h"
#include "runtime/layout.h"

/* Copies a tensor's value or gradient out to `to`, or else in from `from`. */
static gradc_status gradc_access(gradc_model *model, const char *name, bool gradient, void *to, const void *from,
                                 size_t bytes)
{
    GRADC_TRY(gradc_begin(model));
    const gradc_spec *spec = model->spec;
    if (!name)
        return gradc_fail(model, GRADC_NULL_INPUT, "the name is NULL");
    size_t t = gradc_find_tensor(spec, name, 0);
    if (t == spec->tensor_count)
        return gradc_fail(model, GRADC_UNKNOWN_NAME, "no parameter or state is named '%s'", name);

    const gradc_tensor_info *tensor = &spec->tensors[t];
    const gradc_tensor_place *place = &spec->places[t];
    char shape[GRADC_SHAPE_TEXT];
    if (gradient && tensor->role != GRADC_PARAMETER)
        return gradc_fail(model, GRADC_UNKNOWN_NAME, "'%s' is %s, so it has no gradient", name,
                          tensor->role == GRADC_STATE ? "a state" : "frozen");
    if (gradient && !spec->has_gradients)
        return gradc_fail(model, GRADC_UNSUPPORTED, "the build keeps no gradient for '%s'", name);
    if (bytes != gradc_tensor_bytes(tensor))
        return gradc_fail(model, GRADC_BAD_SIZE, "'%s' has shape %s and takes %zu bytes, not %zu", name,
                          gradc_shape_text(shape, tensor->rank, tensor->shape), gradc_tensor_bytes(tensor), bytes);
    if (bytes > 0 && !to && !from)
        return gradc_fail(model, GRADC_NULL_INPUT, "the buffer for '%s' is NULL", name);

    if (gradient)
        GRADC_TRY(gradc_settle_gradients(model, place->reached));
    char *data = gradient ? model->memory + place->gradient : gradc_value_at(model, t);
    if (place->borrowed && (data == to || data == from))
        return GRADC_OK;
    gradc_layout layout = gradc_layout_of(tensor, place, data);
    if (to)
        return gradc_layout_read(model, &layout, 0, bytes / layout.element, to);
    GRADC_TRY(gradc_layout_check(model, &layout, bytes / layout.element, from));
    GRADC_TRY(gradc_layout_write(model, &layout, 0, bytes / layout.element, from));
    GRADC_TRY(gradc_normalize_bools(model, &layout));
    return gradient ? GRADC_OK : gradc_restart_average(model, t);
}

GRADC_FN gradc_status gradc_model_get(gradc_model *model, const char *name, void *to, size_t bytes)
{
    return gradc_access(model, name, false, to, NULL, bytes);
}

GRADC_FN gradc_status gradc_model_set(gradc_model *model, const char *name, const void *from, size_t bytes)
{
    return gradc_access(model, name, false, NULL, from, bytes);
}

GRADC_FN gradc_status gradc_model_get_grad(gradc_model *model, const char *name, void *to, size_t bytes)
{
    return gradc_access(model, name, true, to, NULL, bytes);
}

GRADC_FN gradc_status gradc_model_set_grad(gradc_model *model, const char *name, const void *from, size_t bytes)
{
    return gradc_access(model, name, true, NULL, from, bytes);
}

GRADC_FN gradc_status gradc_ready_lent_gradients(gradc_model *model, bool keep)
{
    const gradc_spec *spec = model->spec;
    if (!model->lent.gradients)
        return gradc_fail(model, GRADC_NULL_INPUT, "lend was given no gradients");
    for (size_t t = 0; t < spec->tensor_count && !keep; t++)
        if (spec->tensors[t].role == GRADC_PARAMETER && model->lent.gradients[t])
            GRADC_TRY(model->backend->zero(model, model->lent.gradients[t], gradc_tensor_bytes(&spec->tensors[t])));
    model->computed = ~0u;
    return GRADC_OK;
}

/* A GPU's kernels load several elements at once. */
static gradc_status gradc_check_lent(gradc_model *model, size_t t, const void *at, const char *what)
{
    const gradc_tensor_info *tensor = &model->spec->tensors[t];
    const size_t alignment = model->backend->remote ? GRADC_ALIGN : gradc_type_bytes(tensor->type);
    if (!at && gradc_tensor_bytes(tensor))
        return gradc_fail(model, GRADC_NULL_INPUT, "the %s of '%s' is NULL", what, tensor->name);
    if ((uintptr_t)at % alignment)
        return gradc_fail(model, GRADC_BAD_VALUE, "the %s of '%s' is not aligned to %zu bytes", what, tensor->name,
                          alignment);
    return GRADC_OK;
}

GRADC_FN gradc_status gradc_model_lend(gradc_model *model, void *const *values, void *const *gradients)
{
    if (!model)
        return GRADC_NULL_INPUT;
    const gradc_spec *spec = model->spec;
    const gradc_lent nothing = GRADC_ZEROS, lent = {values, gradients};
    model->lent = nothing;
    if (!values)
        return gradc_fail(model, GRADC_NULL_INPUT, "the list of values is NULL");
    for (size_t t = 0; t < spec->tensor_count; t++) {
        if (spec->places[t].borrowed)
            GRADC_TRY(gradc_check_lent(model, t, values[t], "value"));
        if (gradients && spec->places[t].reached)
            GRADC_TRY(gradc_check_lent(model, t, gradients[t], "gradient"));
    }
    model->lent = lent;
    return GRADC_OK;
}
