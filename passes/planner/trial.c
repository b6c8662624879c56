#include "passes/planner/trial.h"

#include "passes/target/cost.h"

static Trial lower_trial(const Problem *problem, const Graph *graph, Choices choices)
{
    Builder b = {.arena = arena_new(), .sizes = problem->sizes};
    Graph *own = simplify(&b, graph);
    LowerOptions options = problem->lower;
    options.threads = choices.threads;
    options.pack = choices.pack;
    options.resident = choices.resident;
    options.scratch_limit = choices.scratch_limit;
    options.stream = choices.stream;
    options.piece = choices.piece;
    options.offload = choices.last_offload ? choices.last_offload : choices.offload;
    Plan *plan = lower(b.arena, b.sizes, own, &options);
    double seconds = plan->root->machine->block_seconds(plan->root);
    return (Trial){choices, b.arena, own, plan, seconds, graph_flops(own), graph_size(own)};
}

Trial first_trial(const Problem *problem, const Graph *tiled, Choices choices)
{
    Builder b = {.arena = arena_new(), .sizes = problem->sizes};
    Trial trial = lower_trial(
        problem, run_stage(&(Pipeline){&b, problem, &choices, .observer = NULL}, STAGE_FINAL, tiled), choices);
    arena_free(b.arena);
    return trial;
}

Trial next_trial(const Problem *problem, const Trial *trial, const Victims *victims)
{
    Builder b = {.arena = arena_new(), .sizes = problem->sizes};
    Choices choices = trial->choices;
    choices.eviction[choices.evictions++] = (unsigned char)victims->eviction;
    Trial next = lower_trial(problem, evict(&b, victims, 1 + choices.evictions), choices);
    arena_free(b.arena);
    return next;
}

Trial offloading_trial(const Problem *problem, const Trial *trial, int64_t bytes)
{
    Choices choices = trial->choices;
    choices.last_offload = bytes;
    return lower_trial(problem, trial->graph, choices);
}

static const Graph *run_stages(Pipeline pipeline)
{
    const Graph *graph = pipeline.problem->graph;
    for (Stage stage = STAGE_JOINT; stage <= STAGE_FINAL; stage++)
        graph = run_stage(&pipeline, stage, graph);
    return graph;
}

void observe_trial(const Problem *problem, const Trial *trial, const Observer *observer)
{
    Builder b = {.arena = arena_new(), .sizes = problem->sizes};
    run_stages((Pipeline){&b, problem, &trial->choices, .observer = observer});
    observer->see(observer->context, "rematerialize", trial->graph);
    arena_free(b.arena);
}

Trial replay_trial(const Problem *problem, Choices choices)
{
    Builder b = {.arena = arena_new(), .sizes = problem->sizes};
    const Graph *graph = run_stages((Pipeline){&b, problem, &choices, .observer = NULL});
    Choices first = choices;
    first.evictions = 0;
    first.last_offload = 0;
    Trial trial = lower_trial(problem, graph, first);
    for (int k = 0; k < choices.evictions; k++) {
        const Victims victims = choose_victims(b.arena, trial.graph, trial.plan, choices.eviction[k]);
        if (!victims.top) /* the plan may differ a little from the one that the search made */
            break;
        arena_adopt(b.arena, trial.arena);
        trial = next_trial(problem, &trial, &victims);
    }
    arena_free(b.arena);
    return trial;
}
