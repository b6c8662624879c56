/* Plans that keep parameters and stored values on the disk: that they do, and that they give PyTorch's results. */
#include "tests/compiler/fixture.h"
#include "tests/compiler/oracle.h"
#include "tests/kit/cases.h"

SUITE(offloading);

typedef struct {
    int pieces_ahead, pieces_on_use, pieces_in_lanes; /* fetches of parameters */
    int values_ahead, values_to_add_to, sends, sums_zeroed;
} Census;

static void count_transfers(const Block *block, bool shared, Census *census)
{
    VEC_EACH (Step, step, block->steps) {
        if (step->kind == STEP_LOOP)
            count_transfers(step->body, shared || step->body->copies > 1, census);
        census->sums_zeroed += step->kind == STEP_AWAIT && !step->transfer->from.pitch->count;
        if (step->kind != STEP_TRANSFER || !block->outer || step->node->op == OP_LOOP)
            continue;
        const BufferKind from = step->transfer->from.buffer->kind;
        const bool ahead = step->transfer->kind == TRANSFER_AHEAD;
        census->pieces_ahead += from == BUFFER_VARIABLE && ahead;
        census->pieces_on_use += from == BUFFER_VARIABLE && !ahead;
        census->pieces_in_lanes += from == BUFFER_VARIABLE && shared;
        census->values_ahead += from == BUFFER_OFFLOADED && ahead;
        census->values_to_add_to += from == BUFFER_OFFLOADED && !ahead;
        census->sends += from == BUFFER_ARENA;
    }
}

/* Holds the build against the interpreter, and against PyTorch's results if there is a fixture. */
static Census check_choices(const Model *model, const char *fixture, Choices choices)
{
    Build *build = build_verified(model, with_frozen_offloaded(model, within(BUDGET_NONE)));
    choices.keep_price = INFINITY;
    choices.scratch_limit = INT64_MAX;
    force_choices(build, choices);
    const Library library = link_build(build, best_isa(), WITH_CLANG);
    const Oracle oracle = oracle_for(model);
    check_instance(&library, &oracle, GRADC_ISA_BEST, 3, 1);
    if (fixture)
        check_against_fixture(&library, fixture);
    Census census = {0};
    count_transfers(run_plan(build, GRADC_RUN_TRAINING)->root, false, &census);
    return census;
}

Test(offloading, rolled_layers_and_a_tied_table_are_read_in_pieces)
{
    const Case c = find_case("lora");
    const Census census =
        check_choices(load_file(c.path, spell("%s --precision f64", c.flags)), c.fixture,
                      (Choices){.over = 512, .lanes = 2, .threads = 2, .offload = 8192, .piece = 768});
    cr_expect(census.pieces_ahead && census.pieces_on_use && census.pieces_in_lanes && census.sends);
}

/* No row is whole groups, so pieces start and end within one. */
Test(offloading, encoded_weights_are_read_in_whole_groups)
{
    Model *model = load_text("dim B <= 3\n"
                             "input tokens: i64[B]\n"
                             "frozen param table: float[70, 21] = normal(0, 1)\n"
                             "frozen param mixers: float[5, 21, 21] = normal(0, 0.2)\n"
                             "param shift: float[21] = normal(0, 1)\n"
                             "h = table[tokens] + shift\n"
                             "for k in 0..5 { h = tanh(h @ mixers[k]) + mixers[k, 3] }\n"
                             "loss = mean((h @ table.T) ** 2)\n"
                             "optimizer sgd(lr = 0.1)\n");
    model->variables.items[0].encoding = GRADC_AS_INT4;
    model->variables.items[1].encoding = GRADC_AS_INT8;
    const Census census = check_choices(model, NULL, (Choices){.lanes = 1, .threads = 1, .piece = 300});
    cr_expect(census.pieces_ahead && census.pieces_on_use);
}

/* The skip gives the first convolution's gradient a term from each of two later phases. */
static Census check_phases(const char *length)
{
    const Model *model =
        load_text(spell("precision f64\n"
                        "dim T %s 250\n"
                        "input x: float[1, 3, T]\n"
                        "fn unit(cin) { return [Conv1d(cin, 3, 3, padding = 1, bias = false), BatchNorm(3), tanh] }\n"
                        "layer first = unit(3)\n"
                        "layer second = unit(3)\n"
                        "layer third = unit(6)\n"
                        "skip = first(x)\n"
                        "loss = mean(third(concat([skip, second(skip)], axis = 1)) * x)\n"
                        "optimizer sgd(lr = 0.1)\n",
                        length));
    const Census census = check_choices(model, NULL,
                                        (Choices){.store_phases = true,
                                                  .crop = 6000,
                                                  .tape.price = CARRIED_PRICE,
                                                  .lanes = 1,
                                                  .threads = 1,
                                                  .offload = 3 << 16});
    cr_expect(census.values_ahead && census.values_to_add_to >= 3 && census.sends > census.values_to_add_to);
    return census;
}

Test(offloading, crops_keep_each_phase_and_its_gradient_on_the_disk)
{
    cr_expect_gt(check_phases("<=").sums_zeroed, 0);
}

Test(offloading, at_fixed_sizes_no_zeros_are_written_first)
{
    cr_expect_eq(check_phases("=").sums_zeroed, 0);
}

/* The gradient of each shape of `rows` is a result of one backward loop, and their slices overlap. */
Test(offloading, a_sum_keeps_both_terms_that_one_loop_gives_it)
{
    const Model *model = load_text("precision f64\n"
                                   "input x: float[12, 20]\n"
                                   "param w: float[20] = normal(0, 1)\n"
                                   "h = w\n"
                                   "rows = for t in 0..12 {\n"
                                   "  h = tanh(h + x[t])\n"
                                   "  yield h\n"
                                   "}\n"
                                   "g = w\n"
                                   "halves = reshape(rows, [6, 40])\n"
                                   "for t in 0..6 { g = tanh(g * rows[2 * t] + halves[t, 10:30]) }\n"
                                   "loss = sum(g)\n"
                                   "optimizer sgd(lr = 0.1)\n");
    cr_expect(check_choices(model, NULL, (Choices){.lanes = 1, .threads = 1, .offload = 1 << 16}).sends);
}
