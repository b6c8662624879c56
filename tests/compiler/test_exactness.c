/* What the language promises of ties, NaN, empty axes, long sums and random values, in generated code. */
#include "passes/program/mixed.h"
#include "tests/compiler/oracle.h"
#include "tests/compiler/patching.h"

SUITE(exactness);

static Library compile_text(const char *text, BuildOptions options)
{
    return link_build(build_verified(load_text(text), options), runnable_isas(), WITH_CC);
}

/* Each `param NAME` has an `output NAME_expected`, in the same order. */
static void expect_stated_gradients(const char *text)
{
    Library library = compile_text(text, within(BUDGET_NONE));
    const Model *model = library.build->model;
    cr_assert_eq(model->outputs.count, model->variables.count + 1);
    for (gradc_isa isa = 0; next_isa(&library, &isa);) {
        Instance instance = instance_open(&library, isa, 3);
        const Scalar **outputs = call(&instance, GRADC_GRAD, &(Arguments){0}, ALL_OUTPUTS);
        for (int v = 0; v < model->variables.count; v++) {
            const Variable *variable = &model->variables.items[v];
            cr_assert(shape_equal(variable->shape, model->outputs.items[v].shape), "%s", variable->name);
            expect_near(spell("%s: the gradient of %s", instance.title, variable->name), TYPE_F32,
                        get_gradient(&instance, v), outputs[v], shape_bound(variable->shape), 1e-6);
        }
        instance_close(&instance);
    }
}

Test(exactness, ties_and_kinks)
{
    expect_stated_gradients("param row: float[2, 5003] = arange(5003) >= 21\n"
                            "output row_expected = ones([2, 1]) * (arange(5003) == 21)\n"
                            "param column: float[101, 19] = arange(101)[:, none] < 37\n"
                            "output column_expected = ones([19]) * (arange(101)[:, none] == 37)\n"
                            "param whole: float[3, 2] = tensor([[0, 1], [1, 1], [0, 1]])\n"
                            "output whole_expected = tensor([[0, 1], [0, 0], [0, 0]])\n"
                            "param pooled: float[1, 1, 2, 4] = tensor([[1, 1, 0, 2], [1, 1, 2, 2]])\n"
                            "output pooled_expected = tensor([[[[1, 0, 0, 1], [0, 0, 0, 0]]]])\n"
                            "param left: float[3] = tensor([1, 2, 3])\n"
                            "output left_expected = tensor([5.5, 10, 1])\n"
                            "param right: float[3] = tensor([1, 5, 0])\n"
                            "output right_expected = tensor([5.5, 1, 10])\n"
                            "param zero: float[4]\n"
                            "output zero_expected = zeros([4])\n"
                            "loss = sum(max(row, 1)) + sum(min(column, 0)) + max(whole) + sum(max_pool(pooled, 2))\n"
                            "loss += sum(maximum(left, right) + 10 * minimum(left, right)) + relu(zero[0]) + "
                            "abs(zero[1]) + norm(zero[2:])\n");
}

Test(exactness, what_is_masked_out_does_no_harm)
{
    expect_stated_gradients("fn finite(x) { return where(x == -inf, 0, inf) }\n"
                            "grad fn finite(x, dy) { return dy }\n"
                            "param p: float[3] = tensor([0, 1, -1])\n"
                            "output p_expected = tensor([0, 2.5, 0])\n"
                            "param nothing: float[19] = -inf\n"
                            "output nothing_expected = zeros([19])\n"
                            "param values: float[1, 2, 2] = tensor([[1, 2], [3, 4]])\n"
                            "output values_expected = tensor([[[0, 0], [1, 1]]])\n"
                            "param logits: float[2, 3] = 1\n"
                            "output logits_expected = zeros([2, 3])\n"
                            "loss = sum(where(p > 0, p * log(p) + sqrt(p) - 1 / p, 0)) + finite(logsumexp(nothing))\n"
                            "loss += sum(attention(values, values, values, mask = tensor([[0, 0], [0, 1]], bool)))\n"
                            "loss += cross_entropy(logits, full([2], -100, i64))\n");
}

Test(exactness, nan_propagates_from_every_position)
{
    enum { ROWS = 35, COLUMNS = 19 };
    Library library = compile_text("input x: float[35, 19]\n"
                                   "output reduced = stack([max(x), min(x), norm(x), logsumexp(x)])\n"
                                   "output by_row = stack([max(x, 1), min(x, 1)])\n"
                                   "output by_column = stack([max(x, 0), min(x, 0)])\n"
                                   "output pooled = max_pool(x[none, none], [5, 19])\n"
                                   "output each = stack([maximum(x, 0), maximum(0, x), minimum(x, 0), minimum(0, x),\n"
                                   "                     relu(x), abs(x), clamp(x, -1, 1)])\n",
                                   within(BUDGET_NONE));
    const int expected[] = {4, 2, 2, 1, 7};
    const Model *model = library.build->model;
    Arguments sample = make_sample(model, AT_BOUNDS);
    Scalar *x = (Scalar *)sample.inputs[0];
    for (gradc_isa isa = 0; next_isa(&library, &isa);) {
        Instance instance = instance_open(&library, isa, 1);
        for (int at = 0; at < ROWS * COLUMNS; at += 4) {
            x[at].f = NAN;
            const Scalar **outputs = call(&instance, GRADC_FORWARD, &sample, ALL_OUTPUTS);
            x[at].f = random_normal();
            for (int k = 0; k < LENGTH(expected); k++) {
                int found = 0;
                for (int64_t i = shape_bound(model->outputs.items[k].shape); i-- > 0;)
                    found += isnan(outputs[k][i].f) != 0;
                cr_assert_eq(found, expected[k], "%s: %s has %d NaN for one at %d", instance.title,
                             model->outputs.items[k].name, found, at);
            }
        }
        instance_close(&instance);
    }
}

Test(exactness, empty_axes)
{
    Library library = compile_text("dim N <= 40\n"
                                   "grad input x: float[N - 1, 3]\n"
                                   "input rows: i64[N - 1]\n"
                                   "param w: float[3, 5] = normal(0, 1)\n"
                                   "param never: float[0, 5]\n"
                                   "layer mix = Conv1d(3, 2, 3, padding = 1)\n"
                                   "h = x @ w + w[rows]\n"
                                   "output zero = sum(h) + sum(h.T @ h) + sum(x[:, :0] @ never) + norm(h)\n"
                                   "output undefined = mean(h)\n"
                                   "output lowest = logsumexp(h, 0)\n"
                                   "output along = softmax(h, 0) + cumsum(h, 0)\n"
                                   "output batch = mix(x[:, :, none] * w)\n"
                                   "turns = for t in 0..N - 1 { yield sin(h[t]) }\n"
                                   "loss = zero / 100 + sum(along * turns) + sum(batch ** 2) + sum(w * w)\n"
                                   "optimizer adam()\n",
                                   within(BUDGET_NONE));
    Oracle oracle = oracle_for(library.build->model);
    const Example *empty = &oracle.examples.items[AT_ONE];
    const Scalar **outputs = empty->evaluation.outputs;
    cr_assert_eq(empty->sample.dims[0], 1);
    cr_expect(outputs[0]->f == 0 && isnan(outputs[1]->f) && outputs[2]->f == -INFINITY);
    check_against_oracle(&library, &oracle);
}

enum { LONG_COUNT = 3 << 20 };

/* Of `count` elements, `step` apart: `got` has the sum, the mean and the variance, `apart` apart. */
static void expect_moments(const char *title, const Scalar *x, int64_t count, int64_t step, const Scalar *got,
                           int apart)
{
    long double sum = 0, squares = 0;
    for (int64_t i = 0; i < count; i++)
        sum += x[i * step].f;
    for (int64_t i = 0; i < count; i++)
        squares += (x[i * step].f - sum / count) * (x[i * step].f - sum / count);
    const double expected[] = {(double)sum, (double)(sum / count), (double)(squares / (count - 1))};
    for (int k = 0; k < LENGTH(expected); k++)
        expect_near(spell("%s, moment %d", title, k), TYPE_F32, &got[k * apart], &(Scalar){expected[k]}, 1,
                    (k < 2 ? 5e-7 : 1e-5) * expected[k]);
}

static void check_long_sums(BuildOptions options)
{
    Library library = compile_text("input x: float[3 * 2 ** 20]\n"
                                   "fn moments(x, axis) { return stack([sum(x, axis), mean(x, axis), var(x, axis)]) }\n"
                                   "output all = moments(x, 0)\n"
                                   "output rows = moments(reshape(x, [3, -1]), 1)\n"
                                   "output narrow = moments(reshape(x, [-1, 3]), 0)\n"
                                   "output wide = moments(reshape(x, [-1, 24]), 0)\n"
                                   "output running = cumsum(x, 0)[-1]\n",
                                   options);
    Scalar *x = NEW_ARRAY(arena, Scalar, LONG_COUNT);
    for (int i = 0; i < LONG_COUNT; i++)
        x[i].f = (float)(1000 + random_uniform());
    for (gradc_isa isa = 0; next_isa(&library, &isa);) {
        Instance instance = instance_open(&library, isa, 3);
        const Scalar **got = call(&instance, GRADC_FORWARD, &(Arguments){.inputs = (const Scalar *[]){x}}, ALL_OUTPUTS);
        expect_moments(spell("%s, all", instance.title), x, LONG_COUNT, 1, got[0], 1);
        expect_moments(spell("%s, a row", instance.title), x + LONG_COUNT / 3, LONG_COUNT / 3, 1, got[1] + 1, 3);
        expect_moments(spell("%s, a narrow column", instance.title), x + 2, LONG_COUNT / 3, 3, got[2] + 2, 3);
        expect_moments(spell("%s, a wide column", instance.title), x + 17, LONG_COUNT / 24, 24, got[3] + 17, 24);
        expect_near(spell("%s, cumsum", instance.title), TYPE_F32, got[4], got[0], 1, 1e-6 * got[0]->f);
        instance_close(&instance);
    }
}

Test(exactness, millions_of_values_far_from_zero)
{
    check_long_sums(within(BUDGET_NONE));
}

Test(exactness, millions_of_values_on_one_thread)
{
    check_long_sums((BuildOptions){.forward = true, .threads = 1, .budget = BUDGET_NONE});
}

Test(exactness, millions_of_values_in_the_least_memory)
{
    check_long_sums(within(BUDGET_MIN));
}

/* y is w times its masks and w is 1, so the gradient is y exactly when the backward pass draws the same masks. */
Test(exactness, random_values_are_the_same_in_every_pass_plan_and_instruction_set)
{
    enum { COUNT = 64 * 131 };
    const Scalar *first = NULL;
    const int64_t budgets[] = {BUDGET_NONE, BUDGET_MIN};
    for (int k = 0; k < LENGTH(budgets); k++) {
        Library library = compile_text("param w: float[64, 131] = 1\n"
                                       "h = dropout(w, 0.5)\n"
                                       "for t in 0..3 { h = dropout(h.T, 0.5).T }\n"
                                       "output y = h\n"
                                       "loss = sum(y)\n",
                                       within(budgets[k]));
        for (gradc_isa isa = 0; next_isa(&library, &isa);) {
            Instance instance = instance_open(&library, isa, 1 + 2 * k);
            const Scalar *y = call(&instance, GRADC_GRAD, &(Arguments){0}, ALL_OUTPUTS)[0];
            first = first ? first : y;
            expect_near(instance.title, TYPE_F32, y, first, COUNT, 0);
            expect_near(instance.title, TYPE_F32, get_gradient(&instance, 0), y, COUNT, 0);
            const Scalar **next = call(&instance, GRADC_GRAD, &(Arguments){.draw = GRADC_DRAW(0, 1)}, ALL_OUTPUTS);
            cr_expect(memcmp((const char *)next[0], (const char *)y, COUNT * sizeof *y), "the next call drew the same");
            cr_expect_float_eq(next[1]->f / COUNT, 1, 0.2, "the four masks are not independent");
            instance_close(&instance);
        }
    }
}

Test(exactness, only_a_call_that_succeeds_patches_a_state)
{
    const Library library = link_build(build_verified(patching_model(), within(BUDGET_NONE)), best_isa(), WITH_CC);
    check_patching(&library);
}

/* The turns of all its kernels, at the bounds. */
static double kernel_turns(const Block *block)
{
    double turns = 0;
    VEC_EACH (Step, step, block->steps)
        turns += step->kind == STEP_KERNEL ? kernel_bound(step->kernel, ALL_AXES(step->kernel->rank))
                 : step->kind == STEP_LOOP ? (double)step->body->count->high * kernel_turns(step->body)
                                           : 0;
    return turns;
}

/* The work of a call that reads the first N of a cache's `length` positions, and the memory beside the cache. */
static double cached_turns(int length, bool mixed, int64_t *room)
{
    Model *model =
        load_text(spell("dim N <= 16\ninput x: float[3, 8]\ninput at: i64\n"
                        "module Cached() { state keys: float[2, %d, 4]; param w: float[8, 8]\n"
                        "  fn forward(x) { keys[:, at + arange(3)] := reshape(x @ w, [2, 3, 4])\n"
                        "    return reshape(attention(reshape(x, [2, 3, 4]), keys[:, :N], keys[:, :N]), [3, 8]) } }\n"
                        "layer layers = [Cached() for _ in range(5)]\nloss = sum(layers(x) * x)\n",
                        length));
    if (mixed)
        mix_precision(model, TYPE_F32);
    const Build *build = build_verified(model, (BuildOptions){.forward = true, .budget = BUDGET_NONE, .threads = 1});
    double turns = 0;
    VEC_EACH (Program *, program, build->programs)
        turns += strcmp((*program)->name, "initialize") ? kernel_turns((*program)->plan->root) : 0;
    *room = build->arena_start + build->arena_bytes - build->bytes.states;
    return turns;
}

/* The short cache is as long as N's bound, where a slice of it looks whole. */
Test(exactness, what_is_not_read_of_a_patched_state_takes_no_work_and_no_room)
{
    for (int mixed = 0; mixed < 2; mixed++) {
        int64_t short_room, long_room;
        const double few = cached_turns(16, mixed, &short_room), many = cached_turns(100000, mixed, &long_room);
        cr_expect(few > 0 && many == few, "%g turns become %g", few, many);
        cr_expect_eq(long_room, short_room);
    }
}

static void check_forced(const char *text, int64_t over, int64_t crop)
{
    const Model *model = load_text(text);
    const Oracle oracle = oracle_for(model);
    Build *build = build_verified(model, within(BUDGET_NONE));
    force_choices(
        build,
        (Choices){
            .crop = crop, .keep_price = INFINITY, .over = over, .lanes = 1, .threads = 1, .scratch_limit = INT64_MAX});
    const Library library = link_build(build, best_isa(), WITH_CC);
    check_against_oracle(&library, &oracle);
}

/* Were tiles to cut the axis along which turns place their rows, each turn outside a tile would place zeros in it. */
Test(exactness, tiles_leave_whole_the_axis_that_a_loop_fills)
{
    for (int over = 1; over <= 64; over *= 64)
        check_forced("precision f64\ngrad input v: float[4]\n"
                     "rows = recur i in 0..24 from zeros([4]) { yield tanh(v) }\nloss = sum(sin(rows))\n",
                     over, 0);
}

Test(exactness, bands_leave_whole_a_loop_that_reads_all_its_earlier_rows)
{
    check_forced("precision f64\ngrad input x: float[15, 4]\nloss = sum(sin(cholesky(x @ x.T + eye(15))))\n", 0, 600);
}

/* `shifted` is both stored by a phase, for the slice, and derived afresh in its tiles. */
Test(exactness, a_phase_does_not_wait_for_itself)
{
    check_forced("precision f64\ngrad input q: float[1, 2, 2, 48]\ninput x: float[2, 33, 1, 2]\n"
                 "input s: float[2, 33, 1, 1]\ninput w: float[2, 33]\nshifted = x + sin(s)\n"
                 "part = permute(shifted, [0, 3, 2, 1])[..., :2]\n"
                 "loss = sum(sin(concat([einsum(\"abcd,bz->azcd\", part, w), shifted], 2))) + sum(tanh(part @ q))\n",
                 300, 0);
}
