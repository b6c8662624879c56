/* Random values, and the initial values of variables. */
#include "tests/frontend/kit.h"

SUITE(random);

typedef struct {
    double mean, deviation, least, most;
} Summary;

static Summary summarize(const Scalar *values, int64_t count)
{
    Summary s = {0, 0, INFINITY, -INFINITY};
    for (int64_t i = 0; i < count; i++) {
        s.mean += values[i].f / (double)count;
        s.least = fmin(s.least, values[i].f);
        s.most = fmax(s.most, values[i].f);
    }
    for (int64_t i = 0; i < count; i++)
        s.deviation += pow(values[i].f - s.mean, 2) / (double)count;
    s.deviation = sqrt(s.deviation);
    return s;
}

static Summary initially(const Model *model, int variable)
{
    return summarize(initial_value(model, variable, 1), shape_bound(model->variables.items[variable].shape));
}

static Scalar *output_y(const Model *model, const Trace *trace)
{
    Arguments arguments = sample_arguments(model, NULL);
    return result_named(model, trace, &arguments, "y");
}

Test(random, distributions)
{
    const Model *model = load("param u: float[10000] = uniform(2, 5)\nparam n: float[10000] = normal(1, 3)");
    Summary uniform = initially(model, 0), normal = initially(model, 1);
    cr_expect(uniform.least > 2 && uniform.least < 2.01 && uniform.most < 5 && uniform.most > 4.99);
    cr_expect(fabs(uniform.mean - 3.5) < 0.04 && fabs(uniform.deviation - 3 / sqrt(12)) < 0.02);
    cr_expect(fabs(normal.mean - 1) < 0.12 && fabs(normal.deviation - 3) < 0.1 && normal.most > 10);
}

Test(random, modules_start_within_one_over_the_root_of_their_fan)
{
    static const struct {
        const char *module;
        double fan;
    } cases[] = {
        {"Linear(9, 200)", 9},
        {"Conv1d(8, 200, 3, groups = 2)", 12},
        {"Conv2d(2, 200, [3, 2])", 12},
        {"Conv3d(1, 200, 2)", 8},
        {"ConvTranspose2d(2, 200, [1, 2])", 400},
        {"LSTMCell(2, 50)", 50},
        {"GRUCell(2, 70)", 70},
        {"LSTM(2, 50, 2)", 50},
        {"ConvTranspose1d(4, 200, 3, groups = 2)", 300},
    };
    for (int i = 0; i < LENGTH(cases); i++) {
        const Model *model = load(arena_printf(arena, "layer m = %s", cases[i].module));
        for (int k = 0; k < model->variables.count; k++) {
            Summary s = initially(model, k);
            double reach = fmax(s.most, -s.least) * sqrt(cases[i].fan);
            cr_expect(reach < 1 && reach > 0.95 && s.least < 0 && s.most > 0, "%s: %s", cases[i].module,
                      model->variables.items[k].name);
        }
    }
    cr_expect(fabs(initially(load("layer m = Embedding(100, 50)"), 0).deviation - 1) < 0.05);
    const Scalar *padded = initial_value(load("layer m = Embedding(3, 1, padding_idx = -2)"), 0, 1);
    cr_expect(padded[0].f != 0 && padded[1].f == 0 && padded[2].f != 0);
}

Test(random, norms_start_as_the_identity)
{
    const Model *model = load("layer m = [BatchNorm(2), GroupNorm(1, 2), LayerNorm(2), RMSNorm(2)]");
    const double expected[] = {1, 0, 0, 1, 1, 0, 1, 0, 1};
    cr_assert_eq(model->variables.count, LENGTH(expected));
    for (int k = 0; k < LENGTH(expected); k++)
        cr_expect_eq(initial_value(model, k, 0)[1].f, expected[k], "%s", model->variables.items[k].name);
}

Test(random, an_initial_value_depends_on_its_position_and_the_seed_alone)
{
    const Model *alone = load("param a: float[2] = uniform(0, 1)\nparam b: float[2] = uniform(0, 1)");
    const Model *late = load("y = randn([3])\nparam z: float\nparam b: float[2] = uniform(0, 1)");
    cr_expect_neq(initial_value(alone, 0, 1)[0].f, initial_value(alone, 1, 1)[0].f);
    cr_expect_neq(initial_value(alone, 1, 2)[0].f, initial_value(alone, 1, 1)[0].f);
    cr_expect_eq(initial_value(late, 1, 1)[0].f, initial_value(alone, 1, 1)[0].f);
}

Test(random, an_initial_value_may_use_earlier_constants_and_loops)
{
    const Model *model =
        load("ramp = for t in 0..3 { yield silu(arange(2) * 100) + t }\nother = ramp[:, 1]\n"
             "fn sums(x) { total = 0; y = for t in 0..3 { total += other[t]; yield total }; return y }\n"
             "param w: i32[2, 3] = sums(0) + 0.75");
    const Scalar *w = initial_value(model, 0, 0);
    cr_expect(w[3].i == 100 && w[4].i == 201 && w[5].i == 303);
}

Test(random, every_site_and_turn_draws_its_own_values)
{
    const Model *model = load("dim T <= 3\nfn draw() { return rand([2]) }\n"
                              "turns = for t in 0..T { row = for s in 0..T { yield draw() + draw() * 0 }; yield row }\n"
                              "cells = recur i in 0..2, j in 0..T from zeros([2]) { yield draw() }\n"
                              "output y = concat([draw(), draw(), flatten(turns), flatten(cells)])");
    const Scalar *y = output_y(model, &model->evaluation);
    for (int i = 0; i < 2 + 2 + 18 + 12; i++)
        for (int j = 0; j < i; j++)
            cr_expect_neq(y[i].f, y[j].f, "elements %d and %d", j, i);
}

Test(random, a_rehearsal_takes_up_no_site)
{
    const Model *model = load("total = 0\nfor t in 0..3 { total += rand([]) }\noutput y = rand([])");
    cr_expect_eq(find_node(model->evaluation.graph, OP_RANDOM, 0)->in[2]->attr.value.i, 1);
}

Test(random, dropout_keeps_the_mean)
{
    const Model *model = load("output y = dropout(ones([10000]), 0.25)\nloss = sum(dropout(y, 1))");
    Summary dropped = summarize(output_y(model, &model->training), 10000);
    cr_expect(dropped.least == 0 && fabs(dropped.most - 4. / 3) < 1e-12 && fabs(dropped.mean - 1) < 0.025);
    cr_expect_eq(summarize(output_y(model, &model->evaluation), 10000).least, 1);
    cr_expect_eq(result_named(model, &model->training, &(Arguments){0}, "loss")->f, 0);
}

/* With the identity for its values, attention gives its weights, which are a quarter each. */
Test(random, attention_drops_its_weights)
{
    const Model *model =
        load("output y = attention(zeros([2500, 1]), zeros([4, 1]), eye(4), dropout = 0.5)\nloss = sum(y)");
    Summary dropped = summarize(output_y(model, &model->training), 10000);
    cr_expect(dropped.least == 0 && dropped.most == 0.5 && fabs(dropped.mean - 0.25) < 0.01);
    cr_expect_eq(summarize(output_y(model, &model->evaluation), 10000).least, 0.25);
}

Test(random, recurrent_layers_drop_only_between_them)
{
    for (int layers = 1; layers <= 2; layers++) {
        const Model *model = load(arena_printf(arena,
                                               "input x: float[3, 2]\nlayer m = LSTM(2, 8, %d, dropout = 0.5)\n"
                                               "output y = sum(m(x)[0])\nloss = y",
                                               layers));
        cr_expect_eq(output_y(model, &model->training)->f == output_y(model, &model->evaluation)->f, layers == 1);
    }
}
