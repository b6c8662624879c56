/* Loops that run as one kernel, against the interpreter. */
#include "ir/plan/resident.h"
#include "tests/cuda/kit.h"
#include "tests/kit/cases.h"
#include "tests/kit/generator.h"

CUDA_SUITE(resident);

typedef struct {
    int in_grid, on_chip, off_chip, products;
} Census;

static void take_census(const Block *block, Census *census)
{
    VEC_EACH (Step, step, block->steps) {
        census->products += step->call && block->residence;
        if (launches_resident(step))
            ++*(!step->body->blocks ? &census->in_grid : step->body->on_chip ? &census->on_chip : &census->off_chip);
        if (step->body)
            take_census(step->body, census);
    }
}

static const Choices in_grid = {.lift = LIFT_ALL, .resident = true, .threads = 1, .scratch_limit = 1 << 20};

static Choices in_blocks(int64_t tiles, int64_t over, int64_t own)
{
    Choices choices = in_grid;
    choices.lanes = 5;
    choices.tiles = tiles;
    choices.over = over;
    choices.own = own;
    choices.keep_price = INFINITY;
    return choices;
}

/* Runs it only if some loop is resident. */
static Census check(const Model *model, Choices choices)
{
    Census census = {0};
    if (!model->has_loss)
        return census;
    Build *build = build_verified(model, on_gpu(BUDGET_NONE, 0));
    force_choices(build, choices);
    take_census(run_plan(build, GRADC_RUN_TRAINING)->root, &census);
    if (census.in_grid + census.on_chip + census.off_chip) {
        const Oracle oracle = oracle_for(model);
        const Library library = emulate(build);
        cr_expect(check_instance(&library, &oracle, GRADC_ISA_BEST, 1, 1).length);
    }
    return census;
}

static const char GRID[] =
    "dim B <= 3\ninput x: float[4, 5, B, 7]\nlayer here = Linear(7, 9)\nlayer above = Linear(9, 9)\n"
    "layer left = Linear(9, 9)\n"
    "h = recur i in 0..4, j in 0..5 from zeros([B, 9]) {\n"
    "  yield tanh(here(x[i, j]) + above(h[i - 1, j]) + left(h[i, j - 1]))\n}\nloss = sum(h * h)\n";

Test(resident, a_grid_of_cells_runs_in_the_whole_grid)
{
    const Census census = check(load_text(GRID), in_grid);
    cr_expect_eq(census.in_grid, 2);
    cr_expect_eq(census.products, 5, "the three weights' gradients have not left the loop");
}

Test(resident, one_block_stands_in_where_launches_cannot_cooperate)
{
    cuda_emulator_set("uncooperative", 1);
    cr_expect_eq(check(load_text(GRID), in_grid).in_grid, 2);
}

Test(resident, blocks_share_ragged_products_of_many_tiles)
{
    const Model *model = load_text("input x: float[4, 70, 37]\nparam w: float[37, 37] = normal(0, 0.1)\nh = x[0]\n"
                                   "for t in 0..4 { h = tanh(h @ w.T) + x[t] }\nloss = sum(h * h)\n");
    cr_expect_geq(check(model, in_grid).products, 3);
}

static const Model *likelihood(const char *sizes)
{
    return load_file(source_path("workloads/likelihood.gdl"), sizes);
}

Test(resident, each_block_takes_tiles_in_shared_memory)
{
    const Census census = check(likelihood("-D N=11 -D S=70"), in_blocks(11, 0, 16000));
    cr_expect_eq(census.on_chip, 1);
    cr_expect_geq(census.products, 3);
}

Test(resident, a_tile_that_does_not_fit_has_its_own_space_in_the_arena)
{
    cr_expect_eq(check(likelihood("-D N=11 -D S=70"), in_blocks(11, 0, 0)).off_chip, 1);
}

Test(resident, a_small_product_takes_its_bias_and_activation_as_an_epilogue)
{
    const Model *model = load_text("dim B <= 50\ninput x: float[B, 19]\nlayer first = Linear(19, 45)\n"
                                   "layer second = Linear(45, 3)\noutput hidden = relu(first(x))\n"
                                   "loss = sum(tanh(second(hidden)))\n");
    Build *build = build_verified(model, on_gpu(BUDGET_NONE, 0));
    force_choices(build, (Choices){.threads = 1, .scratch_limit = 1 << 20});
    expect_in(plan_text(arena, run_plan(build, GRADC_RUN_TRAINING)), "epilogue [B, 45]");
    const Oracle oracle = oracle_for(model);
    const Library library = emulate(build);
    cr_expect(check_instance(&library, &oracle, GRADC_ISA_BEST, 1, 1).length);
}

static void check_every_way(const Model *model)
{
    check(model, in_grid);
    check(model, in_blocks(1 << 20, 0, 512));
    check(model, in_blocks(0, 2048, 0));
}

#define MODEL_TEST(name)                                                          \
    Test(resident, name)                                                          \
    {                                                                             \
        if (!testing_everything())                                                \
            cr_skip_test("it runs with TESTS=all");                               \
        const Case c = find_case(#name);                                          \
        check_every_way(load_file(c.path, spell("%s --precision f64", c.flags))); \
    }

SMALL_MODELS(MODEL_TEST)

static void check_random(const char *text)
{
    check_every_way(load_text(text));
}

Test(resident, random_ones)
{
    skip_under_sanitizers();
    for_each_random_model(1, testing_everything() ? 24 : 1, check_random);
}
