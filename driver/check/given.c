#include "driver/check/given.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "driver/check/sizes.h"
#include "trainer/data/convert.h"
#include "trainer/data/report.h"

typedef struct {
    const Model *model;
    Given *given;
    KnownAxes known;
    Diagnostics *diagnostics;
} Reading;

static bool names(const char *pair, const char *name)
{
    return !strncmp(pair, name, strlen(name)) && pair[strlen(name)] == '=';
}

static bool take_size(Reading *r, const char *pair)
{
    VEC_EACH (Dim, dim, r->model->dims) {
        if (!dim->run_time || !names(pair, dim->name))
            continue;
        char *end;
        int64_t size = strtoll(strchr(pair, '=') + 1, &end, 10);
        VEC_PUSH(r->model->arena, r->known, (KnownAxis){dim->size, size});
        if (*end || size < dim->size->low || size > dim->size->high)
            report_error(r->diagnostics, NULL, "--size %s: it must be from %" PRId64 " to %" PRId64, pair,
                         dim->size->low, dim->size->high);
        return !r->diagnostics->errors;
    }
    report_error(r->diagnostics, NULL, "--size %s: the model has no run-time size of that name", pair);
    return false;
}

static Scalar *row_major_values(Arena *arena, const gradc_array *array, Type type)
{
    Scalar *values = NEW_ARRAY(arena, Scalar, array->count);
    for (size_t position = 0; position < array->count; position++) {
        int64_t index[GRADC_ARRAY_RANK], at = 0;
        size_t offset = 0;
        gradc_array_index(array, position, index);
        for (int k = 0; k < array->rank; k++) {
            at = at * array->shape[k] + index[k];
            offset += (size_t)index[k] * array->stride[k];
        }
        gradc_convert(&values[at], type_is_float(type) ? GRADC_F64 : GRADC_I64, array, array->data + offset, 0, 1);
    }
    return values;
}

/* A table's columns are the elements of one row of the input, however many axes that has. */
static bool fold_table(const gradc_array *array, Shape wanted, int64_t *shape)
{
    for (int k = 1; k < wanted.rank; k++)
        shape[k] = wanted.axis[k]->high;
    return wanted.rank ? array->shape[1] == shape_bound(shape_remove(wanted, AXIS(0))) : array->count == 1;
}

static bool take_array(Reading *r, const Port *input, const gradc_array *array)
{
    Arena *arena = r->model->arena;
    int64_t *shape = arena_copy(arena, array->shape, sizeof array->shape);
    bool fits = array->rank == input->shape.rank || (array->table && fold_table(array, input->shape, shape));
    for (int k = 0; fits && k < input->shape.rank; k++) {
        Size axis = input->shape.axis[k];
        fits = shape[k] >= axis->low && shape[k] <= axis->high;
        VEC_PUSH(arena, r->known, (KnownAxis){axis, shape[k]});
    }
    if (fits)
        r->given->inputs[input - r->model->inputs.items] = row_major_values(arena, array, input->type);
    else
        report_error(r->diagnostics, input->origin, "'%s' has shape %s, which one call cannot take as this input",
                     array->source, gradc_phrase_numbers(array->rank, array->shape).text);
    return fits;
}

static bool take_file(Reading *r, const char *pair)
{
    VEC_EACH (Port, input, r->model->inputs) {
        if (!names(pair, input->name))
            continue;
        gradc_store store = {0};
        gradc_array array;
        gradc_type type = (gradc_type)input->type;
        bool taken = gradc_array_read(&store, strchr(pair, '=') + 1, input->name, type, &array) &&
                     gradc_check_conversion(&array, input->name, type) && take_array(r, input, &array);
        gradc_store_release(&store);
        return taken;
    }
    report_error(r->diagnostics, NULL, "--input %s: the model has no input of that name", pair);
    return false;
}

const Given *read_given(const Model *model, Strings files, Strings sizes, uint64_t seed, Diagnostics *diagnostics)
{
    Reading r = {.model = model, .given = NEW(model->arena, Given), .diagnostics = diagnostics};
    *r.given = (Given){.seed = seed, .inputs = NEW_ARRAY(model->arena, Scalar *, model->inputs.count)};
    VEC_EACH (const char *, pair, sizes)
        if (!take_size(&r, *pair))
            return NULL;
    VEC_EACH (const char *, pair, files)
        if (!take_file(&r, *pair))
            return NULL;
    if ((r.given->dims = choose_sizes(model, r.known)))
        return r.given;
    report_error(diagnostics, NULL, "found no run-time sizes that suit the model%s",
                 r.known.count ? " and agree with each --input and --size" : ": give them with --size NAME=N");
    return NULL;
}
