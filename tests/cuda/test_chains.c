/* Chains of products that run as one kernel, against the interpreter. */
#include "ir/plan/chain.h"
#include "passes/program/mixed.h"
#include "tests/cuda/kit.h"

CUDA_SUITE(chains);

typedef struct {
    int chains, on_tensor_cores, trimmed;
    int64_t largest; /* buffer */
} Census;

static void take_census(const Block *block, Census *census)
{
    VEC_EACH (Buffer *, buffer, block->buffers)
        if ((*buffer)->node && (*buffer)->first >= 0)
            census->largest = gradc_max(census->largest, buffer_elements(*buffer));
    VEC_EACH (Step, step, block->steps) {
        if (runs_as_chain(step->body)) {
            const Chain chain = describe_chain(arena, step->body);
            census->chains++;
            census->on_tensor_cores += chain.tensor_cores;
            census->trimmed += size_mentions(chain.columns, step->body->index);
        }
        if (step->body)
            take_census(step->body, census);
    }
}

static Census check_within(const Model *model, double tolerance)
{
    BuildOptions options = on_gpu(BUDGET_NONE, 0);
    options.target.bf16 = model->mixed;
    Build *build = build_verified(model, options);
    force_choices(build,
                  (Choices){.tape.price = CARRIED_PRICE, .chains = true, .threads = 1, .scratch_limit = 1 << 20});
    Census census = {0};
    take_census(run_plan(build, GRADC_RUN_TRAINING)->root, &census);
    Oracle oracle = oracle_for(model);
    oracle.tolerance = tolerance ? tolerance : oracle.tolerance;
    const Library library = emulate(build);
    cr_expect(check_instance(&library, &oracle, GRADC_ISA_BEST, 1, 1).length);
    return census;
}

static Census check(const char *text)
{
    return check_within(load_text(text), 0);
}

static const char *with_heads(int heads, int length, int depth, const char *loss)
{
    const char *shape = spell("float[%d, %d, %d] = normal(0, 1)", heads, length, depth);
    return spell("param q: %s\nparam k: %s\nparam v: %s\nloss = sum(sin(%s))\n", shape, shape, shape, loss);
}

/* The maximum; the sum and the result; the queries' gradient; and those of the keys and the values. */
Test(chains, attention_takes_four_kernels_that_skip_what_its_mask_removes)
{
    const Census census = check(with_heads(2, 200, 8, "attention(q, k, v, causal = true)"));
    cr_expect_eq(census.chains, 4);
    cr_expect_eq(census.trimmed, 4);
    cr_expect_lt(census.largest, 200 * 200);
}

Test(chains, sizes_may_be_odd_and_given_at_run_time)
{
    const Census census =
        check("dim B <= 2\ndim T <= 70\ndim S <= 45\ninput x: float[B, 3, T, 5]\ninput y: float[B, 3, S, 5]\n"
              "input allowed: bool[B, 1, 1, S]\nlayer q = Linear(5, 7)\nlayer k = Linear(5, 7, bias = false)\n"
              "layer v = Linear(5, 19)\n"
              "loss = sum(sin(attention(q(x), k(y), v(y), mask = allowed, dropout = 0.25)))\n");
    cr_expect_geq(census.chains, 4);
    cr_expect_lt(census.largest, 2 * 3 * 70 * 45);
}

Test(chains, several_heads_may_share_their_keys)
{
    const Census census =
        check("param q: float[2, 3, 40, 4] = normal(0, 1)\nparam k: float[2, 1, 50, 4] = normal(0, 1)\n"
              "param v: float[2, 1, 50, 4] = normal(0, 1)\nloss = sum(sin(softmax(q @ k.T, -1) @ v))\n");
    cr_expect_geq(census.chains, 4);
    cr_expect_lt(census.largest, 2 * 3 * 40 * 50);
}

Test(chains, a_kernel_between_two_sets_of_points_is_one_too)
{
    const Census census = check("param a: float[90, 3] = normal(0, 1)\nparam b: float[75, 3] = normal(0, 1)\n"
                                "loss = sum(exp(2 * a @ b.T - sum(a * a, 1, true) - sum(b * b, 1)))\n");
    cr_expect_geq(census.chains, 2);
    cr_expect_lt(census.largest, 90 * 75);
}

Test(chains, a_cross_entropy_over_all_pairs_is_one_both_ways)
{
    const Census census =
        check("param a: float[70, 6] = normal(0, 1)\nparam b: float[70, 6] = normal(0, 1)\ns = a @ b.T\n"
              "loss = cross_entropy(s, arange(70) * 3 % 70) + cross_entropy(s.T, arange(70))\n");
    cr_expect_eq(census.chains, 6);
    cr_expect_lt(census.largest, 70 * 70);
}

Test(chains, a_product_decodes_a_weight_that_is_stored_as_bf16)
{
    write_file("m.gdl", "param q: float[40, 8] = normal(0, 1)\nfrozen param k: float[50, 8] = normal(0, 1)\n"
                        "loss = sum(sin(tanh(q @ k.T) @ k))\n");
    Model *model = load_file("m.gdl", "");
    model->variables.items[1].encoding = GRADC_AS_BF16;
    cr_expect_eq(check_within(model, 0).chains, 2);
}

Test(chains, a_mask_may_have_parts_that_vary_along_one_axis)
{
    const char *loss = "attention(q, k, v, mask = abs(arange(70) - arange(70)[:, none]) < 9 or arange(70) == 0)";
    cr_expect_eq(check(with_heads(2, 70, 4, loss)).chains, 4);
}

/* The mask spares the picked logits' sum some columns, but not the maximum beside it. */
Test(chains, ends_that_share_a_loop_go_through_the_same_columns)
{
    const char *loss =
        "cross_entropy(where(abs(arange(130) - arange(130)[:, none]) < 9, q[0] @ k[0].T, 0), arange(130))";
    cr_expect_eq(check(with_heads(1, 130, 4, loss)).chains, 4);
}

Test(chains, values_that_something_needs_whole_are_left_alone)
{
    cr_expect_eq(check(with_heads(1, 40, 4, "cumsum(q @ k.T, -1) @ v")).chains, 0);
}

Test(chains, a_rolled_layer_has_its_own)
{
    const Census census = check("input x: float[2, 48, 4]\nlayer layers = [Linear(4, 4) for _ in range(4)]\nh = x\n"
                                "for f in layers { h += attention(f(h), h, h) }\nloss = sum(sin(h))\n");
    cr_expect_geq(census.chains, 4);
    cr_expect_lt(census.largest, 2 * 48 * 48);
}

static Census check_mixed(const char *text, double tolerance)
{
    Model *model = load_text(text);
    mix_precision(model, TYPE_F32);
    return check_within(model, tolerance);
}

/* Sums of small integers are exact in any order, so no rounding can tip. */
Test(chains, the_tensor_cores_give_exact_sums)
{
    const Census census = check_mixed(
        spell("fn whole(x) { return x + detach(round(x) - x) }\n"
              "param q: float[70, 24] = normal(0, 1)\nparam k: float[83, 24] = normal(0, 1)\n"
              "param v: float[83, 21] = normal(0, 1)\n"
              "loss = sum(relu(whole(q) @ whole(k).T) @ whole(v) * (arange(21) %% 5 - arange(70)[:, none] %% 3))\n"),
        1e-6);
    cr_expect_eq(census.on_tensor_cores, 3);
}

/* Another order of a sum now and then tips a rounding, by 2^-8 of one term. */
Test(chains, attention_runs_on_the_tensor_cores)
{
    const Census census = check_mixed(with_heads(1, 80, 16, "attention(q, k, v, causal = true)"), 4e-3);
    cr_expect_eq(census.on_tensor_cores, 4);
}
