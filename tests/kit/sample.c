#include "tests/kit/sample.h"
#include "tests/kit/stored.h"

#include <inttypes.h>

#include "passes/autodiff/reach.h"
#include "runtime/program.h"

const char *const size_choice_names[] = {"at the bounds", "at odd sizes", "at the least sizes"};

static int64_t dim_value(const Symbol *symbol, const void *dims)
{
    return ((const int64_t *)dims)[symbol->number];
}

int64_t value_at(Size size, const int64_t *dims)
{
    return size_evaluate(size, dim_value, dims);
}

static bool accepts(const Trace *trace, const int64_t *dims)
{
    VEC_EACH (Requirement, requirement, trace->requirements) {
        int64_t value = value_at(requirement->size, dims);
        if (requirement->zero ? value != 0 : value < 0)
            return false;
    }
    return true;
}

static int64_t *choose_sizes(const Model *model, SizeChoice choice)
{
    int64_t *dims = NEW_ARRAY(arena, int64_t, model->dims.count + 1);
    VEC_EACH (Dim, dim, model->dims)
        if (dim->run_time)
            dims[size_symbol(dim->size)->number] = dim->size->high;
    for (int64_t *size = dims; *size && choice != AT_BOUNDS; size++) {
        int64_t bound = *size;
        *size = choice == AT_ONE ? 1 : (bound * 3 / 5) | 1;
        while (*size < bound && !(accepts(&model->evaluation, dims) && accepts(&model->training, dims)))
            ++*size;
    }
    return dims;
}

/* For each node, the least end of the index checks that it feeds. */
static int64_t *index_ends(const Graph *graph, const int64_t *dims)
{
    int64_t *ends = NEW_ARRAY(arena, int64_t, graph->nodes.count);
    EACH_NODE (node, graph)
        ends[node->id] = INT64_MAX;
    EACH_NODE_BACKWARD (node, graph) {
        if (node->op == OP_CHECK && !node->attr.size->indexed)
            ends[node->id] = gradc_min(ends[node->id], value_at(node->attr.size, dims));
        const int64_t *inside = node->op == OP_LOOP ? index_ends(node->attr.body, dims) : NULL;
        for (int k = 0; k < node->count; k++) {
            const Node *in = node->in[k], *arg = inside ? operand_arg(node->attr.body, k) : NULL;
            if (!type_is_float(in->type) && !(node->op == OP_CHECK && node->attr.refusal))
                ends[in->id] = gradc_min(ends[in->id], arg ? inside[arg->id] : ends[node->id]);
        }
    }
    return ends;
}

static int64_t integer_end(const Model *model, int input, const int64_t *dims)
{
    const Graph *graph = model->evaluation.graph;
    Type type = model->inputs.items[input].type;
    const int64_t *ends = index_ends(graph, dims), most = type == TYPE_BOOL ? 2 : type == TYPE_U8 ? 256 : INT32_MAX;
    EACH_NODE (node, graph)
        if (node->op == OP_ARG && node->attr.arg.kind == ARG_INPUT && node->attr.arg.index == input &&
            ends[node->id] < most)
            return ends[node->id];
    return most == INT32_MAX ? 8 : most;
}

static Scalar rounded(Type type, double value)
{
    return (Scalar){.f = type == TYPE_F32 ? (float)value : value};
}

static Scalar *sample_input(const Model *model, int input, const int64_t *dims)
{
    const Port *port = &model->inputs.items[input];
    int64_t count = interpret_elements(port->shape, dims), end = integer_end(model, input, dims);
    Scalar *values = NEW_ARRAY(arena, Scalar, count);
    for (int64_t i = 0; i < count; i++)
        values[i] = type_is_float(port->type) ? rounded(port->type, random_normal()) : (Scalar){.i = random_below(end)};
    return values;
}

Scalar *initial_value(const Model *model, int variable)
{
    const int64_t position = variable;
    Arguments arguments = {.dims = &position, .seed = SAMPLE_SEED, .draw = GRADC_DRAW(GRADC_DRAW_INITIAL, 0)};
    return interpret(arena, model->variables.items[variable].initial, &arguments)[0];
}

/* Initial ones and zeros would hide a missing factor or term. */
static Scalar *sample_variable(const Model *model, int v)
{
    const Variable *variable = &model->variables.items[v];
    int64_t count = shape_bound(variable->shape);
    Scalar *values = arena_copy(arena, initial_value(model, v), (size_t)count * sizeof(Scalar));
    for (int64_t i = 0; type_is_float(variable->type) && i < count; i++)
        values[i] = rounded(variable->type, values[i].f + 0.2 * (random_uniform() - 0.5));
    round_as_stored(variable->encoding, values, count);
    return values;
}

Arguments make_sample(const Model *model, SizeChoice choice)
{
    enum { MOST_MEANS = 32 };
    const int64_t *dims = choose_sizes(model, choice);
    const Scalar **inputs = NEW_ARRAY(arena, const Scalar *, model->inputs.count);
    const Scalar **variables = NEW_ARRAY(arena, const Scalar *, model->variables.count);
    for (int k = 0; k < model->inputs.count; k++)
        inputs[k] = sample_input(model, k, dims);
    for (int v = 0; v < model->variables.count; v++)
        variables[v] = sample_variable(model, v);
    Scalar *scalars = NEW_ARRAY(arena, Scalar, GRADC_MEAN_AT(MOST_MEANS));
    for (int k = 0; k < MOST_MEANS; k++)
        scalars[GRADC_MEAN_AT(k) + GRADC_MEAN_WEIGHT].f = 1;
    return (Arguments){dims, inputs, variables, SAMPLE_SEED, GRADC_DRAW(GRADC_DRAW_TRAINING, choice), scalars};
}

Graph *gradient_graph(const Model *model, TapePolicy policy)
{
    Builder b = builder_for(model);
    const Derivatives derivatives = find_derivatives(model, model->training.graph, NULL);
    const Graph *graph = simplify(&b, model->training.graph);
    if (model->mixed) /* it matters whether a gradient is rounded before or after the turns are summed */
        graph = simplify(&b, hoist_invariants(&b, tidy_products(&b, graph)));
    return differentiate(&b, graph, &derivatives, policy, &cpu_machine);
}

Results results_of(const Model *model, const Graph *graph, const Arguments *arguments)
{
    /* The interpreter keeps every intermediate value, so it gets an arena of its own. */
    Arena *scratch = arena_new();
    Scalar **values = interpret(scratch, graph, arguments);
    cr_assert(values, "an index was out of range");
    Results results = {NEW_ARRAY(arena, const Scalar *, model->outputs.count + model->inputs.count),
                       NEW_ARRAY(arena, const Scalar *, model->variables.count),
                       NEW_ARRAY(arena, const Scalar *, model->variables.count)};
    const Scalar **lists[] = {
        [RESULT_OUTPUT] = results.outputs, [RESULT_STATE] = results.states, [RESULT_GRADIENT] = results.gradients};
    VEC_EACH (Result, result, graph->results) {
        size_t count = (size_t)interpret_elements(result->value->shape, arguments->dims);
        const bool is_fragment = result->kind == RESULT_STATE && result->index >= model->variables.count;
        if (result->kind < LENGTH(lists) && !is_fragment)
            lists[result->kind][result->index] = arena_copy(arena, *values, count * sizeof(Scalar));
        values++;
    }
    arena_free(scratch);
    return results;
}

double largest_magnitude(const Scalar *values, int64_t count)
{
    double largest = 0;
    for (int64_t i = 0; i < count; i++)
        largest = isfinite(values[i].f) ? fmax(largest, fabs(values[i].f)) : largest;
    return largest;
}

bool expect_near(const char *what, Type type, const Scalar *got, const Scalar *expected, int64_t count,
                 double tolerance)
{
    for (int64_t i = 0; i < count; i++) {
        Scalar x = got[i], y = expected[i];
        if (!type_is_float(type) && x.i != y.i) {
            cr_expect_fail("%s: element %" PRId64 " is %" PRId64 ", not %" PRId64, what, i, x.i, y.i);
            return false;
        }
        if (type_is_float(type) && !(x.f == y.f || fabs(x.f - y.f) <= tolerance || (isnan(x.f) && isnan(y.f)))) {
            cr_expect_fail("%s: element %" PRId64 " of %" PRId64 " is %.12g, not within %.2g of %.12g", what, i, count,
                           x.f, tolerance, y.f);
            return false;
        }
    }
    return true;
}
