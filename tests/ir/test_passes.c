/* On whole models: the gradient is the loss's slope, and neither a tape policy nor any pass changes a result. */
#include "codegen/fields.h"
#include "ir/inspect.h"
#include "passes/autodiff/reach.h"
#include "passes/planner/trial.h"
#include "passes/program/build.h"
#include "tests/ir/differences.h"
#include "tests/kit/cases.h"
#include "tests/kit/generator.h"

SUITE(passes);

static const double TOLERANCE = 1e-9;

typedef struct {
    const Model *model;
    Arguments sample;
    Results expected;
    double largest_gradient;
    const char *title;
    Map seen; /* the text of each graph that has been run */
    bool saw_gradients;
} Reference;

static void compare(const char *what, Type type, const Scalar *got, const Scalar *expected, int64_t count, double least)
{
    cr_assert_eq(!got, !expected, "%s is %s", what, got ? "extra" : "missing");
    if (got)
        expect_near(what, type, got, expected, count, TOLERANCE * fmax(least, largest_magnitude(expected, count)));
}

static bool has_gradients(const Model *model, const Graph *graph)
{
    VEC_EACH (Result, result, graph->results)
        if (result->kind == RESULT_GRADIENT || (result->kind == RESULT_OUTPUT && result->index >= model->outputs.count))
            return true;
    return false;
}

/* Only generated code knows where their rows lie, so tests/compiler and tests/random run those. */
static bool reads_stacks(const Model *model, const Graph *graph)
{
    EACH_NODE (node, graph)
        if (node->op == OP_ARG && node->attr.arg.kind == ARG_VARIABLE && node->attr.arg.index >= model->variables.count)
            return true;
    return false;
}

/* Likewise for a state of which a run gives only the fragments. */
static bool is_patched(const Model *model, int state)
{
    VEC_EACH (Result, result, model->training.graph->results)
        if (result->kind == RESULT_STATE && result->index == state)
            return trace_patch(&model->training, result->value);
    return false;
}

static void check_graph(void *context, const char *pass, const Graph *graph)
{
    Reference *r = context;
    const Model *model = r->model;
    const char *fault = graph_fault(arena, graph), *text = graph_text(arena, graph);
    cr_assert_null(fault, "%s, after %s: %s", r->title, pass, fault);
    bool backward = has_gradients(model, graph);
    r->saw_gradients |= backward;
    void **seen = map_slot(arena, &r->seen, text, strlen(text));
    if (*seen || reads_stacks(model, graph))
        return;
    *seen = r;

    Results got = results_of(model, graph, &r->sample);
    Ports ports = output_fields(model);
    for (int k = 0; k < (backward ? ports.count : model->outputs.count); k++)
        compare(spell("%s, after %s: %s", r->title, pass, ports.items[k].name), ports.items[k].type, got.outputs[k],
                r->expected.outputs[k], interpret_elements(ports.items[k].shape, r->sample.dims), 0);
    for (int v = 0; v < model->variables.count; v++) {
        const Variable *variable = &model->variables.items[v];
        const char *what = spell("%s, after %s: %s", r->title, pass, variable->name);
        int64_t count = shape_bound(variable->shape);
        if (got.states[v] || !is_patched(model, v))
            compare(what, variable->type, got.states[v], r->expected.states[v], count, 0);
        if (backward)
            compare(what, variable->type, got.gradients[v], r->expected.gradients[v], count, r->largest_gradient);
    }
}

static void check_pipeline(Reference *r, int64_t budget, const char *title)
{
    r->title = title;
    r->saw_gradients = false;
    BuildOptions options = {.grad = true, .threads = 4, .budget = budget, .observer = {check_graph, r}};
    const char *fault = build_fault(build_model(r->model, &options));
    cr_expect_null(fault, "%s: %s", title, fault);
    cr_expect(r->saw_gradients);
}

/* A model that cuts or replaces a gradient does not mean it to be the slope. */
static bool means_its_slope(const char *text)
{
    return !strstr(text, "detach") && !strstr(text, "padding_idx") && !strstr(text, "grad fn") && !strstr(text, ":=");
}

static const Graph *with_all_lifted(const Model *model, int group)
{
    Builder b = builder_for(model);
    const Derivatives derivatives = find_derivatives(model, model->training.graph, NULL);
    const Problem problem = {model->sizes, model->training.graph, .derivatives = &derivatives};
    Pipeline pipeline = {&b, &problem, &(Choices){.lift = LIFT_ALL, .group = group}, .observer = NULL};
    return run_stage(&pipeline, STAGE_JOINT, problem.graph);
}

static void check_model(const Model *model)
{
    Reference r = {model, make_sample(model, AT_ODD_SIZES), .title = "a tape policy"};
    r.expected = results_of(model, gradient_graph(model, tape_policies[0]), &r.sample);
    for (int v = 0; v < model->variables.count; v++)
        if (r.expected.gradients[v])
            r.largest_gradient =
                fmax(r.largest_gradient,
                     largest_magnitude(r.expected.gradients[v], shape_bound(model->variables.items[v].shape)));
    if (means_its_slope(model->files.items[0]->text))
        check_a_direction(model, &r.sample, &r.expected, "a random direction");
    for (int k = 1; k < POLICIES; k++)
        check_graph(&r, spell("differentiate under policy %d", k), gradient_graph(model, tape_policies[k]));
    for (int group = 0; group <= 2; group += 2)
        check_graph(&r, "lifting all", with_all_lifted(model, group));
    check_pipeline(&r, BUDGET_NONE, "with no budget");
    check_pipeline(&r, BUDGET_MIN, "with the least budget");
}

static void check_case(Case c)
{
    check_model(load_file(c.path, spell("%s --precision f64", c.flags)));
}

/* Sanitizers make the interpreter several times as slow, so they get every sixth model. */
#define PASSES_TEST(name)             \
    Test(passes, name)                \
    {                                 \
        if (__COUNTER__ % 6)          \
            skip_under_sanitizers();  \
        check_case(find_case(#name)); \
    }

SMALL_MODELS(PASSES_TEST)
FIXTURE_MODELS(PASSES_TEST)

static void check_text(const char *text)
{
    check_model(load_text(text));
}

Test(passes, random_models)
{
    for_each_random_model(11, sanitized() && !testing_everything() ? 14 : 30, check_text);
}

Test(passes, convolutions_of_all_turns_run_as_one)
{
    const Model *model = load_text("precision f64\n"
                                   "dim T <= 7\n"
                                   "input x: float[T, 2, 3, 6]\n"
                                   "param each: float[7, 4, 4, 2] = normal(0, 1)\n"
                                   "layer stem = [Conv1d(3, 4, 3), BatchNorm(4), tanh]\n"
                                   "layer cell = Conv1d(4, 4, 3, padding = 1)\n"
                                   "h = zeros([2, 4, 4])\n"
                                   "total = 0\n"
                                   "ys = for t in 1..T {\n"
                                   "  f = dropout(stem(x[t]), 0.25) * t\n"
                                   "  h = tanh(cell(h) + f)\n"
                                   "  total += sum(conv(f, each[t]) ** 2)\n"
                                   "  yield f\n"
                                   "}\n"
                                   "loss = total + sum(h * h) + sum(ys * ys)\n");
    expect_in(graph_text(arena, with_all_lifted(model, 0)), "f64[2 * T - 2, 4, 4]");
    expect_in(graph_text(arena, with_all_lifted(model, 2)), "2 * group");
    check_model(model);
}

/* A cell's product has 12 labels, or 11 and is a plain loop, and each `recur` adds one. */
Test(passes, products_with_the_most_labels_run_in_grids)
{
    const Model *model = load_text(
        "precision f64\n"
        "param u: float[2, 2, 2, 2, 2, 2, 2, 2] = normal(0, 0.2)\n"
        "param v: float[2, 2, 2, 2, 2, 2, 2, 2] = normal(0, 0.2)\n"
        "fn labelled(s) { return einsum(\"abcdefgh,abcdijkl->ijefghkl\", u * s, v) }\n"
        "fn flat(s) { return reshape(reshape(u * s, [16, 16]).T @ reshape(v, [16, 16]), [16, 4, 4]) }\n"
        "fn labelled_loop(s) { return einsum(\"abcdefgh,abcdeijk->fghijk\", u * s, v) }\n"
        "fn flat_loop(s) { return reshape(u * s, [32, 8]).T @ reshape(v, [32, 8]) }\n"
        "fn weighed(y) { y = flatten(y); return mean(sin(y + arange(y.shape[0])) * y) }\n"
        "fn grids(f, g) {\n"
        "  h = recur i in 0..2, j in 0..2 from 0.5 { yield 1 + weighed(f(h[i - 1, j] + j)) }\n"
        "  outer = recur i in 0..2, j in 0..2 from 0.5 {\n"
        "    inner = recur k in 0..2, l in 0..2 from 1 { yield 1 + weighed(g(outer[i - 1, j] + inner[k, l - 1])) }\n"
        "    yield sum(inner)\n"
        "  }\n"
        "  return sum(h) + sum(outer)\n"
        "}\n"
        "fn reordered(s) { return transpose(flat(s), 0, 1) }\n"
        "output by_matrices = grids(reordered, flat_loop)\n"
        "loss = grids(labelled, labelled_loop)\n");
    Arguments sample = make_sample(model, AT_BOUNDS);
    const Graph *graph = gradient_graph(model, tape_policies[0]);
    cr_assert_null(graph_fault(arena, graph));
    Results results = results_of(model, graph, &sample);
    cr_expect_float_eq(results.outputs[1]->f, results.outputs[0]->f, 1e-12);
    check_a_direction(model, &sample, &results, "a random direction");
}

Test(passes, simplify_drops_dead_work_inside_loops)
{
    const Model *model = load_text("input x: float[3]\n"
                                   "a, b = x, x\n"
                                   "for t in 0..5 { a = sin(a); b = cos(b + a) }\n"
                                   "output y = a\n");
    Builder b = builder_for(model);
    const char *before = graph_text(arena, model->evaluation.graph);
    const char *after = graph_text(arena, simplify(&b, model->evaluation.graph));
    expect_in(before, "cos");
    expect_in(after, "sin");
    cr_expect_null(strstr(after, "cos"), "%s", after);
    cr_expect_str_eq(graph_text(arena, model->evaluation.graph), before, "the pass changed its argument");
}
