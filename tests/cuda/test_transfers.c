/* Plans that stream inputs and offload values: that they do, and that no kind of pointer or of launch changes a bit. */
#include "tests/cuda/kit.h"

CUDA_SUITE(transfers);

typedef struct {
    int streamed, streamed_by_rows, sent_in_turns, fetched_in_turns, sent_whole, fetched_whole;
} Census;

static void count_transfers(const Block *block, Census *census)
{
    VEC_EACH (Step, step, block->steps) {
        if (step->kind == STEP_LOOP)
            count_transfers(step->body, census);
        if (step->kind != STEP_TRANSFER || step->transfer->kind == TRANSFER_STAGING)
            continue;
        const Transfer *transfer = step->transfer;
        const Buffer *from = transfer->from.buffer, *to = transfer->to.buffer;
        bool ahead = transfer->kind == TRANSFER_AHEAD;
        census->streamed += ahead && from->kind == BUFFER_INPUT;
        census->streamed_by_rows += ahead && from->kind == BUFFER_INPUT && transfer->rows->high > 1;
        census->fetched_in_turns += ahead && from->kind == BUFFER_OFFLOADED;
        census->sent_in_turns += block->outer && to->kind == BUFFER_OFFLOADED;
        census->sent_whole += !block->outer && to->kind == BUFFER_OFFLOADED;
        census->fetched_whole += from->kind == BUFFER_OFFLOADED && to->role && !strcmp(to->role, "fetched");
    }
}

static Census census_of(const Build *build)
{
    Census census = {0};
    count_transfers(run_plan(build, GRADC_RUN_TRAINING)->root, &census);
    return census;
}

/* Two rounds make each call a second time, and so as a graph, unless it copies from pageable memory as it goes. */
static void check_each_pointer(const Build *build)
{
    Oracle oracle = oracle_for(build->model);
    Arguments two = make_sample(build->model, AT_BOUNDS);
    two.dims = (const int64_t[]){2};
    add_example(&oracle, two, "at 2");

    Library library = emulate(build);
    Text first = check_instance(&library, &oracle, GRADC_ISA_BEST, 1, 2);
    const Memory *others[] = {&pinned_memory, &device_memory};
    for (int k = 0; first.length && k < LENGTH(others); k++) {
        int64_t graphs = counter(graph_launches);
        library.ports = others[k];
        cr_expect(same_bytes(first, check_instance(&library, &oracle, GRADC_ISA_BEST, 1, 2)),
                  "%s pointers give other bits", others[k]->name);
        cr_expect_geq(counter(graph_launches) - graphs, 4 * oracle.examples.count);
    }
}

Test(transfers, the_smallest_plan_streams_its_input_and_offloads_its_tape)
{
    const Build *build = build_verified(load_file("time_first.gdl", ""), on_gpu(BUDGET_MIN, 1 << 20));
    Census census = census_of(build);
    cr_assert(census.streamed && census.sent_in_turns && census.fetched_in_turns);
    cr_expect(0 < build->offloaded_bytes && build->offloaded_bytes <= 1 << 20);
    check_each_pointer(build);
}

Test(transfers, a_batch_first_input_is_streamed_by_rows)
{
    skip_under_sanitizers();
    const Build *build = build_verified(load_file("batch_first.gdl", ""), on_gpu(BUDGET_MIN, 0));
    cr_assert(census_of(build).streamed_by_rows);
    cr_expect_eq(build->offloaded_bytes, 0);
    check_each_pointer(build);
}

Test(transfers, idle_values_go_to_the_host_and_back)
{
    skip_under_sanitizers();
    Build *build = build_verified(load_file("idle_values.gdl", ""), on_gpu(BUDGET_NONE, 0));
    int64_t peak = run_plan(build, GRADC_RUN_TRAINING)->root->peak_bytes;
    force_transfers(build);
    Census census = census_of(build);
    cr_assert(census.sent_whole > 1 && census.fetched_whole == census.sent_whole);
    cr_expect_lt(run_plan(build, GRADC_RUN_TRAINING)->root->peak_bytes, peak);
    check_each_pointer(build);
}

/* Each crop adds to a gradient on the host, after it has fetched the halo that the last one sent. */
Test(transfers, a_frozen_weight_and_the_phases_of_crops_lie_on_the_host)
{
    skip_under_sanitizers();
    const Model *model = load_text("precision f64\n"
                                   "input x: float[1, 3, 250]\n"
                                   "frozen param mixer: float[40, 3] = normal(0, 1)\n"
                                   "layer first = [Conv1d(3, 3, 3, padding = 1, bias = false), BatchNorm(3), tanh]\n"
                                   "layer second = Conv1d(3, 3, 3, padding = 1)\n"
                                   "loss = mean(sin(mean(second(first(x)) * x, 2) @ mixer.T))\n"
                                   "optimizer sgd(lr = 0.1)\n");
    Build *build = build_verified(model, with_frozen_offloaded(model, on_gpu(BUDGET_NONE, 0)));
    force_choices(build, (Choices){.store_phases = true,
                                   .crop = 6000,
                                   .tape.price = CARRIED_PRICE,
                                   .threads = 1,
                                   .scratch_limit = 1 << 20,
                                   .offload = 3 << 15,
                                   .piece = 400});
    const Census census = census_of(build);
    cr_assert(build->offloaded_parameters && census.sent_in_turns >= 2 && census.fetched_in_turns >= 2);
    const Oracle oracle = oracle_for(model);
    const Library library = emulate(build);
    cr_expect(check_instance(&library, &oracle, GRADC_ISA_BEST, 1, 2).length);
}
