/* What the workloads may repeat, at their full sizes, to fit each budget. */
#include <math.h>

#include "codegen/codegen.h"
#include "passes/program/mixed.h"
#include "tests/compiler/library.h"

SUITE(workloads);

typedef struct {
    int mebibytes;
    double extra;
} Goal;

static Model *load_workload(const char *name, const char *flags)
{
    return load_file(source_path(spell("workloads/%s.gdl", name)), flags);
}

/* With `workspace`, a budget is on top of the parameters, gradients, optimizer and states. */
static void check_goals(const Model *model, bool workspace, const Goal *goals)
{
    BuildOptions options = within(BUDGET_NONE);
    options.forward = false;
    const Build *build = workspace ? build_model(model, &options) : NULL;
    const int64_t fixed = workspace ? build->bytes.total - build->bytes.workspace : 0;
    for (const Goal *goal = goals; goal < goals + 2 && goal->mebibytes; goal++) {
        if (isinf(goal->extra) && !testing_everything()) /* it takes the longest search */
            continue;
        options = within(fixed + ((int64_t)goal->mebibytes << 20));
        build = build_model(model, &options);
        cr_expect_null(build_fault(build));
        cr_expect_leq(build->bytes.total, options.budget);
        cr_expect_leq((double)build->arena_bytes, 1.03 * (double)build->peak_live_bytes);
        cr_expect_leq(build->recomputed_flops / build->flops, goal->extra, "in %d MiB it repeats %.1f%%",
                      goal->mebibytes, 100 * build->recomputed_flops / build->flops);
    }
}

#define GOALS(test, name, flags, workspace, ...)                                          \
    Test(workloads, test)                                                                 \
    {                                                                                     \
        skip_under_sanitizers();                                                          \
        check_goals(load_workload(name, flags), workspace, (const Goal[2]){__VA_ARGS__}); \
    }
#define WORKLOAD(name, workspace, ...) GOALS(name, #name, "", workspace, __VA_ARGS__)

WORKLOAD(likelihood, false, {8, 0})
WORKLOAD(pointnet, false, {1152, 1.2}, {64, 2.5})
WORKLOAD(video, false, {640, 0.24}, {192, 0.35})
WORKLOAD(convlstm, false, {640, 0.36}, {256, 0.6})
WORKLOAD(mdlstm, false, {64, 0}, {16, 0.35})
WORKLOAD(resnet, true, {256, 0.12}, {192, 0.3})
WORKLOAD(gpt2, true, {512, 0.03}, {256, 0.22})
WORKLOAD(lora, true, {288, 0.45}, {112, INFINITY})
WORKLOAD(contrastive, true, {112, 0.6})
WORKLOAD(slide, true, {1024, 15})
WORKLOAD(context, true, {512, 0.2}, {256, 0.35})
GOALS(gpt2_of_48_layers, "gpt2", "-D DEPTH=48", true, {512, 0.35})
GOALS(gpt2_of_120_layers, "gpt2", "-D DEPTH=120", true, {1024, 0.35}, {256, INFINITY})
GOALS(lora_on_8192_tokens, "lora", "-D T=8192", true, {912, 0.62}, {320, INFINITY})
GOALS(slide_with_no_norms, "slide", "-D NORM=false", true, {512, 1})
GOALS(mdlstm_on_one_large_grid, "mdlstm", "-D B=1 -D H=1024 -D W=1024", true, {128, 1})

static const Build *on_a_gpu(const Model *model)
{
    skip_under_sanitizers();
    BuildOptions options = within(BUDGET_NONE);
    options.forward = false;
    options.target.cuda = true;
    options.target.bf16 = model->mixed;
    return build_model(model, &options);
}

/* One layer's scores are 2 GiB in bf16. */
Test(workloads, the_scores_of_context_never_reach_a_gpus_memory)
{
    Model *model = load_workload("context", "");
    mix_precision(model, TYPE_F32);
    const Build *build = on_a_gpu(model);
    cr_expect_lt(build->bytes.total, 1 << 30);
    cr_expect_lt(build->traffic, 8e9);
    cr_expect_lt(build->launches, 250);
}

Test(workloads, likelihood_stays_in_shared_memory_on_a_gpu)
{
    const Build *build = on_a_gpu(load_workload("likelihood", ""));
    cr_expect_lt(build->traffic, 256 << 20);
    cr_expect(strstr(plan_text(arena, run_plan(build, GRADC_RUN_TRAINING)), "on-chip parallel"));
}

/* A launch for each step of each diagonal would make 4,590. */
Test(workloads, mdlstm_takes_few_launches_on_a_gpu)
{
    cr_expect_lt(on_a_gpu(load_workload("mdlstm", ""))->launches, 100);
}

/* The whole budget, and the most time that it may cost, as a multiple of the fastest plan's. */
static void check_disk_goal(const char *name, const char *flags, int mebibytes, int disk_gibibytes, double slowdown)
{
    skip_under_sanitizers();
    const Model *model = load_workload(name, flags);
    BuildOptions options = within((int64_t)mebibytes << 20);
    options.forward = false;
    options.target.offload_budget = (int64_t)disk_gibibytes << 30;
    const Build *build = build_model(model, &options);
    cr_expect_null(build_fault(build));
    cr_expect_leq(build->bytes.total, options.budget);
    cr_expect_leq(build->offloaded_bytes, options.target.offload_budget);
    cr_expect_leq(build->seconds / build->fastest_seconds, slowdown, "it takes %.2f times as long",
                  build->seconds / build->fastest_seconds);
}

Test(workloads, lora_with_its_weights_on_the_disk)
{
    check_disk_goal("lora", "", 128, 1, 1.4);
}

Test(workloads, slide_with_its_phases_on_the_disk)
{
    check_disk_goal("slide", "", 512, 24, 3.6);
}

static double source_bytes(const char *name, const char *flags)
{
    return (double)strlen(source_of(
        build_model(load_workload(name, flags), &(BuildOptions){true, true, true, 1, BUDGET_NONE, .survey = false}),
        1));
}

/* Only the table of the parameters' names and places grows. */
Test(workloads, ten_times_the_depth_adds_little_to_the_code)
{
    const double shallow = source_bytes("gpt2", "-D T=16 -D DEPTH=6"),
                 deep = source_bytes("gpt2", "-D T=16 -D DEPTH=60");
    cr_expect_lt(deep, 1.1 * shallow, "%g bytes, and then %g", shallow, deep);
}
