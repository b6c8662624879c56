/* The planner's moves, on kinds of model that it was not tuned on. */
#include <inttypes.h>

#include "support/layer_names.h"
#include "tests/compiler/oracle.h"

SUITE(generality);

/* With what every other budget would cost. */
static Build *survey_of(const Model *model, int threads)
{
    Build *build = build_model(model, &(BuildOptions){.grad = true, .threads = threads, BUDGET_MIN, .survey = true});
    cr_assert_null(build_fault(build));
    return build;
}

static void expect_cheaper_with_more_bytes(const Build *build)
{
    for (int k = 1; k < build->alternatives.count; k++) {
        const Alternative *plan = &build->alternatives.items[k];
        cr_expect(plan->bytes < plan[-1].bytes && plan->seconds >= plan[-1].seconds);
        cr_expect(k == 1 || plan->recomputed_flops >= plan[-1].recomputed_flops ||
                  plan->seconds >= 1.25 * plan[-1].seconds);
    }
}

static const Plan *plan_of(const Build *build, const Graph *joint)
{
    Builder b = builder_for(build->model);
    const LowerOptions options = {build->orders.items, .threads = 16, .scratch_limit = INT64_MAX};
    return lower(arena, b.sizes, simplify(&b, expand(&b, joint)), &options);
}

static Graph *plain_graph(const Model *model)
{
    Builder b = builder_for(model);
    return widen_scatters(&b, gradient_graph(model, (TapePolicy){0}));
}

static void check_model(const char *name)
{
    const Build *build = survey_of(load_file(source_path(spell("tests/planner/models/%s.gdl", name)), ""), 16);
    const int64_t plain = plan_of(build, plain_graph(build->model))->root->peak_bytes;
    cr_expect_leq(8 * build->arena_bytes, plain, "%g of the workspace", (double)build->arena_bytes / (double)plain);
    expect_cheaper_with_more_bytes(build);
}

Test(generality, encoder_decoder)
{
    skip_under_sanitizers();
    check_model("encoder_decoder");
}

Test(generality, graph_network)
{
    check_model("graph_network");
}

Test(generality, simulation)
{
    skip_under_sanitizers();
    check_model("simulation");
}

/* Its smallest plans have one thread, and repeat a trifle less than those on all. */
Test(generality, a_lone_threads_plan_crowds_no_faster_one_out)
{
    skip_under_sanitizers();
    const Build *build = survey_of(load_file(source_path("tests/planner/spellings/recommender.gdl"), ""), 16);
    const Alternative *ours = build->alternatives.items;
    while (ours < &VEC_LAST(build->alternatives) && ours->bytes > build->bytes.total + build->arena_bytes)
        ours++;
    cr_expect_leq(ours->seconds, 2 * build->alternatives.items->seconds);
}

/* ---- Two spellings, and checkpoints by hand ---- */

static const char *outer_layer(const Node *node)
{
    const Origin *origin = origin_in_model(node->origin);
    return origin && origin->layer ? layer_at_depth(arena, origin->layer, 1) : NULL;
}

/* The backward pass is given what passes from one of the model's outermost layers to anything else, and what is in no
 * layer. It computes the rest again, once. */
static Graph *with_layers_checkpointed(Builder *b, const Graph *joint)
{
    bool *kept = NEW_ARRAY(arena, bool, joint->nodes.count);
    EACH_NODE (node, joint) {
        kept[node->id] = node->op == OP_ARG || !outer_layer(node);
        for (int k = 0; !node->adjoint && k < node->count; k++)
            kept[node->in[k]->id] |= !outer_layer(node) || (outer_layer(node->in[k]) &&
                                                            strcmp(outer_layer(node), outer_layer(node->in[k])) != 0);
    }
    Graph *made = ir_start(b);
    Copier early = copier_new(b, joint), late = early, backward = early;
    late.copies = copier_new(b, joint).copies;
    backward.copies = copier_new(b, joint).copies;
    late.generation = 1;
    EACH_NODE (node, joint) {
        if (!node->adjoint)
            late.copies[node->id] = copy_of(&early, node) && kept[node->id] ? early.copies[node->id] : NULL;
        for (int k = 0; node->adjoint && k < node->count; k++)
            if (!node->in[k]->adjoint)
                backward.copies[node->in[k]->id] = copy_of(&late, node->in[k]);
        if (node->adjoint)
            copy_of(&backward, node);
    }
    VEC_EACH (Result, result, joint->results)
        ir_result(b, result->kind, result->index, copy_of(result->value->adjoint ? &backward : &early, result->value));
    return made;
}

static void expect_no_worse_than_checkpoints(const Build *build)
{
    Builder b = builder_for(build->model);
    const Plan *plan = plan_of(build, with_layers_checkpointed(&b, plain_graph(build->model)));
    const int64_t bytes = build->bytes.total - build->arena_bytes + plan->root->peak_bytes;
    const double seconds = plan->root->machine->block_seconds(plan->root);
    const Alternative *ours = build->alternatives.items;
    while (ours < &VEC_LAST(build->alternatives) && ours->bytes > bytes)
        ours++;
    cr_expect_leq(ours->bytes, bytes);
    /* Our estimate counts an eighth more for recomputing. */
    cr_expect_leq(ours->seconds, 1.125 * seconds, "in %" PRId64 " bytes, %g s against %g", bytes, ours->seconds,
                  seconds);
}

static void check_spellings(const char *name)
{
    skip_under_sanitizers();
    const char *path = source_path(spell("tests/planner/spellings/%s.gdl", name));
    const Build *builds[] = {survey_of(load_file(path, ""), 16), survey_of(load_file(path, "-D OTHER=true"), 16)};
    for (int k = 0; k < 2; k++) {
        cr_expect_leq(2 * builds[k]->bytes.total, 3 * builds[!k]->bytes.total, "%" PRId64 " bytes against %" PRId64,
                      builds[k]->bytes.total, builds[!k]->bytes.total);
        expect_cheaper_with_more_bytes(builds[k]);
        expect_no_worse_than_checkpoints(builds[k]);
    }
}

#define SPELLINGS(name)               \
    Test(generality, name)            \
    {                                 \
        if (__COUNTER__ % 2)          \
            skip_unless_everything(); \
        check_spellings(#name);       \
    }

SPELLINGS(alignment)
SPELLINGS(experts)
SPELLINGS(graph_attention)
SPELLINGS(hybrid)
SPELLINGS(pyramid)
SPELLINGS(radiance)
SPELLINGS(recommender)
SPELLINGS(recurrent)
SPELLINGS(two_samples)
SPELLINGS(vision_transformer)
SPELLINGS(volume)
SPELLINGS(wavenet)

/* ---- Small models that were hard ---- */

static int64_t least_workspace(const char *name, const char *flags, int threads)
{
    const Model *model = load_file(source_path(spell("tests/planner/models/%s.gdl", name)), flags);
    return survey_of(model, threads)->bytes.workspace;
}

Test(generality, a_product_of_gathered_rows_takes_as_little_on_any_threads)
{
    const int64_t least = least_workspace("product", "", 1);
    cr_expect_lt(least, 8 << 20);
    cr_expect_lt(least_workspace("product", "-D EINSUM=false", 16), 8 << 20);
    for (int threads = 2; threads <= 128; threads *= 4)
        cr_expect_eq(least_workspace("product", "", threads), least, "with %d threads", threads);
}

Test(generality, the_gradient_by_an_input_goes_straight_to_the_caller)
{
    cr_expect_lt(least_workspace("columns", "", 16), 1 << 20);
}

Test(generality, a_loop_of_any_length_takes_few_snapshots)
{
    cr_expect_lt(least_workspace("long_loop", "-D T=100000000", 16), 100000000 * INT64_C(256) / 8);
}

/* One activation takes 32 MiB, and the layers are rolled into a loop. */
Test(generality, phases_pass_through_alike_layers)
{
    const Model *model = load_text("input x: float[1_048_576, 8]\n"
                                   "layer blocks = [[Linear(8, 8), BatchNorm(8), tanh] for _ in range(5)]\n"
                                   "loss = mean(blocks(x) ** 2)\n");
    cr_expect_lt(survey_of(model, 16)->bytes.workspace, 1 << 20);
}

/* Its widest activation takes 24 MiB, and one image's 3. */
Test(generality, phases_pass_through_a_whole_network_with_skips)
{
    cr_expect_lt(least_workspace("encoder_decoder", "", 16), 12 << 20);
}

/* Ten labels, and an axis for each `recur`, leave the product's sum none to spare. */
Test(generality, tiles_a_sum_of_the_highest_rank)
{
    const Model *model = load_text("param x: float[2, 2, 2, 2, 2, 2, 2, 4096] = 1\n"
                                   "param y: float[2, 2, 2, 2, 2, 2, 2, 4096] = 1\n"
                                   "g = recur i in 0..2, j in 0..2 from 1 {\n"
                                   "  q = recur a in 0..2, b in 0..2 from g[i - 1, j] {\n"
                                   "    k = q[a - 1, b]\n"
                                   "    yield sum(sin(einsum(\"abcdefgz,hicdefgz->abhi\", sin(x * k), cos(y * k))))\n"
                                   "  }\n"
                                   "  yield sum(q)\n"
                                   "}\n"
                                   "loss = sum(g)\n");
    const Build *build = survey_of(model, 16);
    cr_expect_lt(build->arena_bytes, plan_of(build, plain_graph(model))->root->peak_bytes);
}

Test(generality, tiles_pass_through_a_loop_whose_condition_needs_no_batch)
{
    const Model *model = load_text("input x: float[600, 8]\nparam w: float[8, 8] = normal(0, 0.3)\nh, left = x, 3.5\n"
                                   "for t in 0..9 while left > 0 { h = tanh(h @ w); left -= 1 + 0.1 * sin(w[0, 0]) }\n"
                                   "loss = sum(h)\n");
    const Build *build = build_verified(model, within(BUDGET_MIN));
    const Library library = link_build(build, best_isa(), WITH_CC);
    const Oracle oracle = oracle_for(model);
    cr_expect_lt(build->arena_bytes, 600 * 8 * 4 / 2);
    check_against_oracle(&library, &oracle);
}

/* ---- Work that must not grow with what a turn leaves alone ---- */

static double traffic_of(const char *text)
{
    return build_verified(load_text(text), (BuildOptions){.grad = true, .threads = 1, BUDGET_NONE, .survey = false})
        ->traffic;
}

Test(generality, a_carried_table_is_not_copied_in_each_turn)
{
    const double table = 4e6;
    cr_expect_lt(traffic_of("input at: i64[500, 8]\nparam w: float[8]\ntable = zeros([1_000_000])\n"
                            "for t in 0..500 { table = scatter_add(table, 0, at[t], cos(w + table[at[t]])) }\n"
                            "loss = sum(table * table)\n"),
                 10 * table);
}

Test(generality, a_gather_from_each_row_passes_over_the_gradient_once)
{
    const double rows = 4.0 * 2000 * 500;
    cr_expect_lt(traffic_of("input at: i64[400]\nparam x: float[2000, 500]\nh = zeros([400])\n"
                            "for t in 0..2000 { h = tanh(h + x[t][at]) }\nloss = sum(h)\n"),
                 40 * rows);
}

Test(generality, a_stencil_needs_no_convolution)
{
    const Model *model = load_text("input x: float[1, 1, 64, 64]\nparam w: float[1, 1, 3, 3]\n"
                                   "loss = sum(tanh(conv(x, w, padding = 1)))\n");
    cr_expect_null(strstr(source_of(build_verified(model, within(BUDGET_NONE)), 1), "gradc_conv_method method"));
}

static const char *plan_for(const char *text, int threads)
{
    BuildOptions options = within(BUDGET_NONE);
    options.threads = threads;
    const Model *model = load_text(text);
    Build *build = build_verified(model, options);
    force_choices(build, (Choices){.lift = LIFT_THIN, .threads = threads, .scratch_limit = INT64_MAX});
    const Oracle oracle = oracle_for(model);
    const Library library = compile_build(build, best_isa(), "$CC -DGRADC_LINKED");
    check_against_oracle(&library, &oracle);
    return plan_text(arena, run_plan(build, GRADC_RUN_TRAINING));
}

Test(generality, bias_activation_and_statistics_run_as_epilogues)
{
    const char *plan =
        plan_for("dim B <= 4\ninput x: float[B, 4, 48, 48]\n"
                 "layer net = [Conv2d(4, 32, 3, padding = 1), BatchNorm(32), relu, Conv2d(32, 16, 1), relu]\n"
                 "loss = mean(net(x) ** 2)\n",
                 2);
    cr_expect(strstr(plan, "\nepilogue [9, serial "), "%s", plan);
    plan = plan_for("dim B <= 300\ninput x: float[B, 8]\nlayer net = [Linear(8, 200), relu, Linear(200, 3)]\n"
                    "loss = mean(net(x) ** 2)\n",
                    2);
    cr_expect(strstr(plan, "\nepilogue [B, 200]"), "%s", plan);
}

Test(generality, only_the_part_of_a_concatenation_that_needs_a_gradient_gets_one)
{
    const char *plan = plan_for("input x: float[1, 3, 6, 6]\nparam h: float[1, 5, 6, 6] = normal(0, 1)\n"
                                "layer mix = Conv2d(8, 4, 3)\nloss = sum(tanh(mix(concat([x, h], axis = 1))))\n",
                                1);
    cr_expect(strstr(plan, "conv_input f32[1, 5, 6, 6]"), "%s", plan);
}

Test(generality, an_upsampling_has_a_gradient_with_no_scatter)
{
    const char *plan = plan_for("param x: float[1, 4, 5, 7] = normal(0, 1)\n"
                                "loss = sum(sin(upsample(x, [2, 3]) * arange(21)))\n",
                                1);
    cr_expect(strstr(plan, "serial 2, 7, serial 3]"), "%s", plan);
}

Test(generality, whole_powers_by_position_are_products)
{
    const char *text = "param x: float[9, 1] = uniform(-1.2, 1.2)\ninput y: float[9, 1]\n"
                       "loss = sum((x * (y > 0)) ** arange(12))\n";
    plan_for(text, 1);
    const char *kernels =
        strstr(source_of(build_verified(load_text(text), within(BUDGET_NONE)), 1), "model's vector kernels ==");
    cr_expect_null(strstr(kernels, "pow"));
}

Test(generality, a_short_last_axis_is_not_the_innermost_loop)
{
    const char *plan = plan_for("param x: float[100, 3] = normal(0, 1)\nloss = sum(softmax(x, 1) * arange(3))\n", 1);
    cr_expect(strstr(plan, "kernel [serial 3, 100]"), "%s", plan);
}

/* A turn is one kernel, which reads h and a row of x, and writes h. */
Test(generality, launches_and_traffic_count_each_turn)
{
    const Build *build = build_verified(load_text("input x: float[50, 1000]\nh = zeros([1000])\n"
                                                  "for t in 0..50 { h = sin(h + x[t]) }\noutput y = h\n"),
                                        (BuildOptions){.forward = true, .threads = 1, BUDGET_NONE, .survey = false});
    cr_expect(50 <= build->launches && build->launches <= 53, "%g", build->launches);
    cr_expect_float_eq(build->traffic, 50 * 3 * 4000, 4 * 4000);
}

Test(generality, short_rows_that_every_turn_reads_are_copied_together_first)
{
    const Model *model = load_text("precision f64\ndim N <= 2100\ninput k: float[N, 4, 32]\nparam start: float[2, 32] "
                                   "= normal(0, 0.1)\nh = start\n"
                                   "for t in 0..8 { h = tanh(h @ k[:, 1].T) @ k[:, 2] / 2000 }\nloss = sum(h * h)\n");
    const Oracle oracle = oracle_for(model);
    Build *build = build_verified(model, within(BUDGET_NONE));
    force_choices(build, (Choices){.pack = true, .threads = 1, .scratch_limit = INT64_MAX});
    cr_expect(strstr(plan_text(arena, run_plan(build, GRADC_RUN_TRAINING)), "kernel [N, 32]"));
    const Library library = link_build(build, best_isa(), WITH_CC);
    check_against_oracle(&library, &oracle);
}

Test(generality, the_gradient_of_a_large_table_keeps_one_index_for_each_row)
{
    const Model *model = load_text("param x: float[10000, 100]\ninput i: i64[20000]\nloss = sum(sin(x[i]))\n");
    Build *build = build_verified(model, within(BUDGET_NONE));
    force_choices(build, (Choices){.threads = 1, .scratch_limit = INT64_MAX});
    VEC_EACH (Buffer *, buffer, run_plan(build, GRADC_RUN_TRAINING)->root->buffers)
        cr_expect((*buffer)->type != TYPE_I64 || (*buffer)->first < 0 || buffer_elements(*buffer) <= 20000);
}
