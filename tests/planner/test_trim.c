/* Tiles under a mask skip what it removes, however the mask is spelled, and give the results of the whole. */
#include <math.h>

#include "ir/inspect.h"
#include "passes/autodiff/reach.h"
#include "passes/planner/pipeline.h"
#include "passes/planner/trim.h"
#include "passes/program/build.h"
#include "passes/target/cost.h"
#include "tests/compiler/oracle.h"

SUITE(trim);

static const Choices short_tiles = {
    .over = 8 << 10, .keep_price = INFINITY, .lanes = 1, .threads = 1, .scratch_limit = INT64_MAX};

static const Model *masked_model(const char *mixed)
{
    return load_text(spell("precision f64\n"
                           "dim T <= 72\n"
                           "input x: float[2, T, 3]\n"
                           "layer first = Linear(3, 3)\n"
                           "layer second = Linear(3, 3)\n"
                           "q, k, v = first(x), second(x), sin(first(x))\n"
                           "s = q @ k.T\n"
                           "i, j = arange(T)[:, none], arange(T)\n"
                           "loss = sum(cos(%s))\n",
                           mixed));
}

static const Graph *tiled(Builder *b, const Model *model)
{
    const Derivatives derivatives = find_derivatives(model, model->training.graph, NULL);
    const Problem problem = {model->sizes, model->training.graph, .derivatives = &derivatives};
    Pipeline pipeline = {b, &problem, &short_tiles, .observer = NULL};
    return run_stage(&pipeline, STAGE_TILED, run_stage(&pipeline, STAGE_JOINT, problem.graph));
}

static void expect_same_gradients(const Model *model, const Graph *graph, Arguments sample, const char *title)
{
    const Results expected = results_of(model, gradient_graph(model, (TapePolicy){0}), &sample);
    const Results got = results_of(model, graph, &sample);
    expect_near(title, TYPE_F64, got.outputs[0], expected.outputs[0], 1, 1e-10);
    for (int v = 0; v < model->variables.count; v++)
        expect_near(title, TYPE_F64, got.gradients[v], expected.gradients[v],
                    shape_bound(model->variables.items[v].shape), 1e-9);
}

/* The share of the tiles' products that is left. */
static double trimmed_share(const char *mixed)
{
    const Model *model = masked_model(mixed);
    Builder b = builder_for(model);
    const Graph *whole = simplify(&b, tiled(&b, model)), *trimmed = simplify(&b, trim_masked(&b, whole));
    cr_assert_null(graph_fault(arena, trimmed), "%s: %s", mixed, graph_fault(arena, trimmed));
    expect_same_gradients(model, trimmed, make_sample(model, AT_BOUNDS), mixed);
    expect_same_gradients(model, trimmed, make_sample(model, AT_ODD_SIZES), mixed);
    return graph_flops(trimmed) / graph_flops(whole);
}

static void expect_shares(const char *const *spellings, double least, double most)
{
    for (; *spellings; spellings++) {
        const double share = trimmed_share(*spellings);
        cr_expect(least <= share && share <= most, "%s leaves %g", *spellings, share);
    }
}

Test(trim, a_triangle_takes_little_over_half)
{
    expect_shares((const char *[]){"attention(q, k, v, causal = true)", "attention(q, k, v, mask = j >= i)",
                                   "attention(q, k, v, mask = j < i)", "attention(q, k, v, mask = j <= i or j < 5)",
                                   "attention(q, k, v, causal = true, mask = x[:, none, :, 0] > 0, bias = cos(i - j))",
                                   "softmax(where(j > i, -inf, s) / 2) @ v",
                                   "softmax(where(tril(ones([T, T])) == 0, -inf, s)) @ v",
                                   "softmax(s + where(j <= i, 0, -inf)) @ v", "tril(s) @ v",
                                   "(tanh(s) * cast(j <= i, float)) @ v", NULL},
                  0.5, 0.75);
}

Test(trim, a_band_takes_its_width)
{
    expect_shares((const char *[]){"attention(q, k, v, mask = abs(i - j) < 4)",
                                   "attention(q, k, v, causal = true, mask = i - j < 8)",
                                   "attention(q, k, v, mask = 4 * j <= i - 9)", NULL},
                  0.05, 0.45);
}

Test(trim, terms_that_count_stay)
{
    expect_shares((const char *[]){"softmax(where(j <= i, s, -3)) @ v", "exp(tril(s) / 9) @ v",
                                   "attention(q, k, v, mask = j <= i or x[:, none, :, 0] > 0)",
                                   "attention(q, k, v, mask = j * j % 7 <= i)", NULL},
                  0.75, 1);
}

/* Returns the plan. */
static const char *check_code(const char *mixed, Choices choices)
{
    const Model *model = masked_model(mixed);
    const Oracle oracle = oracle_for(model);
    Build *build = build_verified(model, within(BUDGET_NONE));
    force_choices(build, choices);
    const Library library = link_build(build, best_isa(), WITH_CC);
    check_against_oracle(&library, &oracle);
    return plan_text(arena, run_plan(build, GRADC_RUN_TRAINING));
}

Test(trim, generated_code_agrees)
{
    check_code("attention(q, k, v, causal = true, mask = i - j < 20)", short_tiles);
}

Test(trim, threads_share_uneven_tiles_that_add_to_one_gradient)
{
    Choices choices = short_tiles;
    choices.lanes = choices.threads = 2;
    cr_expect(strstr(check_code("attention(q[0], k[0], v[0], causal = true)", choices), "parallel"));
}

/* ---- Long attention ---- */

typedef struct {
    int scores, others, maxima;
} Census;

static void take_census(const Block *block, Census *census)
{
    VEC_EACH (Step, step, block->steps) {
        if (step->body)
            take_census(step->body, census);
        if (step->kind == STEP_KERNEL)
            VEC_EACH (Store, store, step->kernel->stores)
                census->maxima += store->reduction == reduction_of(OP_MAX) && kernel_bound(step->kernel, ~0u) > 16384;
        if (step->kind != STEP_CALL || step->node->adjoint || node_is_copy(step->node))
            continue;
        const Shape shape = step->node->shape;
        const bool scores = shape.axis[shape.rank - 1]->high > 512;
        cr_expect(size_is(step->call->c.stride[shape.rank - 1 - scores], 1));
        ++*(scores ? &census->scores : &census->others);
    }
}

/* Scores have the tile's rows innermost, which must not spread to the layers after them. Their maxima are kept. */
static void check_long_attention(const char *bound)
{
    const Model *model = load_text(spell("precision f64\n"
                                         "dim T %s 640\n"
                                         "input x: float[T, 32]\n"
                                         "layer first = Linear(32, 32)\n"
                                         "layer last = Linear(32, 32)\n"
                                         "loss = sum(cos(last(attention(first(x), x, sin(x), causal = true))))\n",
                                         bound));
    const Oracle oracle = oracle_for(model);
    Build *build = build_verified(model, within(BUDGET_NONE));
    Choices choices = short_tiles;
    choices.over = 0;
    choices.masks = true;
    force_choices(build, choices);
    Census census = {0};
    take_census(run_plan(build, GRADC_RUN_TRAINING)->root, &census);
    cr_expect(census.scores && census.others);
    cr_expect_eq(census.maxima, 1);
    const Library library = link_build(build, best_isa(), WITH_CC);
    check_against_oracle(&library, &oracle);
}

Test(trim, long_attention_of_a_fixed_length)
{
    check_long_attention("=");
}

Test(trim, long_attention_of_any_length)
{
    check_long_attention("<=");
}
