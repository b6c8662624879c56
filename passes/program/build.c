/* Composes a model's programs, and plans them all in one arena. */
#include "passes/program/build.h"

#include <math.h>

#include "ir/inspect.h"
#include "ir/plan/check.h"
#include "passes/planner/search.h"
#include "passes/program/compose.h"
#include "passes/target/traffic.h"

/* With no search: nothing in it is worth computing twice. */
static void plan_plainly(const Build *build, Program *program, const AxisOrder *output)
{
    Builder b = {.arena = build->model->arena, .sizes = build->model->sizes};
    LowerOptions options = {build->orders.items, output, .threads = build->threads, .target = build->target};
    program->lowered = simplify(&b, expand(&b, widen_scatters(&b, drop_gradient_marks(&b, program->graph))));
    program->plan = lower(b.arena, b.sizes, program->lowered, &options);
    allocate(b.arena, program->plan);
}

/* On a GPU, a run's outputs wait in the arena until the call is over. So what follows the run gets a space before it.
 */
static void set_endings_apart(Build *build)
{
    int64_t bytes = 0;
    VEC_EACH (Program *, program, build->programs)
        bytes = gradc_max(bytes, (*program)->plain ? (*program)->plan->root->arena_bytes : 0);
    VEC_EACH (Program *, program, build->programs)
        if ((*program)->plain)
            (*program)->plan->base = -bytes;
    build->arena_start += bytes;
}

/* A piece goes to the arena, past what its program needs there. */
static void plan_initial(Build *build, Storage *storage, const AxisOrder *order)
{
    const Variable *variable = &storage->variable;
    if (storage->borrowed && variable->role != ROLE_STATE)
        return;
    if (!variable->initial || (!order->offloaded && node_is_const(variable->initial->results.items[0].value, 0)))
        return;
    const bool cut = (variable->encoding || order->offloaded) && shape_bound(variable->shape);
    const Graph *graph = cut ? initial_in_pieces(build->model, variable) : variable->initial;
    storage->initial = add_program(build, (Program){"initialize", graph, .plain = true});
    plan_plainly(build, storage->initial, cut ? NULL : order);
    if (!cut)
        return;
    Block *root = storage->initial->plan->root;
    storage->piece = initial_piece(variable);
    storage->piece_offset = root->arena_bytes;
    root->arena_bytes += storage->piece * type_bytes(variable->type);
}

static void plan_small_programs(Build *build)
{
    VEC_EACH (Program *, program, build->programs)
        if ((*program)->plain)
            plan_plainly(build, *program, NULL);
    if (machine_of(&build->target)->device && !build->target.device_pointers)
        set_endings_apart(build);
    for (int v = 0; v < build->model->variables.count + build->slots; v++)
        plan_initial(build, &build->storage.items[v], &build->orders.items[v]);
}

enum { SMALL_BUILD = 1 << 20, USUAL_THREADS = 16 };

/* All the bytes of a build with that arena. A large one has room in its pool for the usual threads, whether or not it
 * has them, so that allowing them never raises its least budget. */
static int64_t total_bytes(const Build *build, int64_t arena, int threads)
{
    const int64_t bytes = build->arena_start + arena;
    threads = bytes > SMALL_BUILD && threads < USUAL_THREADS ? USUAL_THREADS : threads;
    return bytes + machine_of(&build->target)->control_bytes(build->scalars, threads);
}

static int64_t arena_within(const Build *build, int64_t budget, int threads)
{
    const int64_t large = SMALL_BUILD + 1, room = budget - (total_bytes(build, large, threads) - large);
    const int64_t small = SMALL_BUILD - build->arena_start;
    return room > small ? room : gradc_min(small, budget - total_bytes(build, 0, threads));
}

static void count_bytes(Build *build)
{
    VEC_EACH (Program *, program, build->programs) {
        const Plan *plan = (*program)->plan && !(*program)->plan->base ? (*program)->plan : NULL;
        build->arena_bytes = gradc_max(build->arena_bytes, plan ? plan->root->arena_bytes : 0);
        build->peak_live_bytes = gradc_max(build->peak_live_bytes, plan ? plan->root->peak_bytes : 0);
        build->offloaded_bytes =
            gradc_max(build->offloaded_bytes, build->offloaded_parameters + (plan ? plan->offloaded_bytes : 0));
    }
    ByteCounts *counts = &build->bytes;
    counts->total = total_bytes(build, build->arena_bytes, build->pool_threads);
    counts->workspace = counts->total - counts->parameters - counts->gradients - counts->optimizer - counts->states;
}

/* A run's program while it is being planned. */
typedef struct {
    int run;
    Problem problem;
    bool leads; /* it gets a whole search. Any other is searched only until it fits */
    Findings found;
} Planning;
typedef VEC(Planning) Plannings;

const double *offloaded_widths(const Build *build)
{
    double *widths = build->offloaded_parameters ? NEW_ARRAY(build->model->arena, double, build->orders.count) : NULL;
    for (int v = 0; widths && v < build->orders.count; v++) {
        const Variable *variable = &build->storage.items[v].variable;
        if (build->orders.items[v].offloaded)
            widths[v] = (double)encoded_bytes(variable->type, variable->encoding, GRADC_GROUP) / GRADC_GROUP;
    }
    return widths;
}

static Plannings list_plannings(const Build *build)
{
    const Model *model = build->model;
    LowerOptions lower = {
        build->orders.items,    NULL, true, model->has_loss ? model->outputs.count - 1 : -1, .threads = build->threads,
        .target = build->target};
    lower.target.offload_budget -= build->offloaded_parameters;
    Plannings all = {0};
    for (int run = 0; run < build->runs.count; run++) {
        const Program *program = build->runs.items[run].program;
        if (program)
            VEC_PUSH(model->arena, all,
                     (Planning){run,
                                {model->sizes, program->graph, program->derivatives, lower, offloaded_widths(build)},
                                .leads = program->derivatives != NULL});
    }
    VEC_LAST(all).leads |= !build->grad && !build->step;
    return all;
}

static int64_t least_arena(Plannings all, int64_t floor, bool fair)
{
    VEC_EACH (Planning, p, all)
        floor = gradc_max(floor, fair ? p->found.least_fair : p->found.least);
    return floor;
}

/* Those that do not fit raise the least arena. */
static void plan_lesser_runs(Plannings all, int64_t room)
{
    VEC_EACH (Planning, p, all) {
        if (p->leads)
            continue;
        Findings *found = &p->found;
        *found = search_plans(&p->problem, room - (room < INT64_MAX ? room / 32 : 0));
        if (!frontier_within(&found->frontier, room))
            found->least = found->least_fair = option_bytes(frontier_smallest(&found->frontier));
    }
}

static Alternative alternative_of(const Frontier *frontier, const Trial *trial, int64_t bytes)
{
    return (Alternative){bytes, trial_cost(frontier, trial), recomputed_flops(frontier, trial)};
}

static void list_alternatives(Build *build, Frontier *frontier, int64_t least)
{
    int64_t last = INT64_MAX;
    for (Option *option = frontier->options.items; last > least; option++) {
        if (option != &VEC_LAST(frontier->options) && option->peak > last - last / 8)
            continue;
        last = option == &VEC_LAST(frontier->options) ? least : gradc_max(option_bytes(option), least);
        const int64_t bytes = total_bytes(build, last, last == least ? 1 : build->threads);
        VEC_PUSH(build->model->arena, build->alternatives,
                 alternative_of(frontier, &frontier_within(frontier, last)->trial, bytes));
    }
}

static void describe_largest_run(Build *build, const Planning *p, const Trial *trial, const Observer *observer)
{
    const Frontier *frontier = &p->found.frontier;
    build->largest_run = p->run;
    build->fetched = transferred_bytes(trial->plan->root, true);
    build->sent = transferred_bytes(trial->plan->root, false);
    build->traffic = traffic_bytes(trial->plan->root);
    build->launches = count_launches(trial->plan->root);
    build->flops = frontier->flops;
    build->recomputed_flops = recomputed_flops(frontier, trial);
    build->seconds = trial_cost(frontier, trial);
    build->fastest_seconds = frontier->options.items->cost;
    if (observer->see)
        observe_trial(&p->problem, trial, observer);
}

static Planning *plan_leading_runs(Plannings all, bool searching)
{
    Planning *largest = NULL;
    VEC_EACH (Planning, p, all) {
        if (p->leads)
            p->found = search_plans(&p->problem, searching ? -1 : INT64_MAX);
        if (p->leads &&
            (!largest || p->found.frontier.options.items->peak > largest->found.frontier.options.items->peak))
            largest = p;
    }
    return largest;
}

/* Sets `least_bytes`, and returns the room that each run's plan must fit in. */
static int64_t settle_room(Build *build, Plannings all, const BuildOptions *options)
{
    const int64_t floor = build->arena_bytes, budget = options->budget;
    const int64_t leaders = least_arena(all, floor, budget < 0);
    const int64_t named = arena_within(build, budget, build->threads);
    /* A survey offers smaller budgets too, which the other runs must also be able to meet. */
    plan_lesser_runs(all, options->survey || budget == BUDGET_MIN ? leaders
                          : budget == BUDGET_NONE                 ? INT64_MAX
                                                                  : gradc_max(named, leaders));
    const int64_t least = least_arena(all, floor, budget < 0);
    if (budget == BUDGET_NONE)
        return INT64_MAX;
    build->least_bytes = total_bytes(build, least, 1);
    const int64_t allowed = gradc_max(budget, build->least_bytes);
    while (total_bytes(build, least, build->pool_threads) > allowed)
        build->pool_threads--;
    return arena_within(build, allowed, build->pool_threads);
}

static void plan_runs(Build *build, const BuildOptions *options)
{
    Arena *arena = build->model->arena;
    Plannings all = list_plannings(build);
    Planning *largest = plan_leading_runs(all, options->budget != BUDGET_NONE || options->survey);
    count_bytes(build);
    const int64_t floor = build->arena_bytes, room = settle_room(build, all, options);
    if (options->survey)
        list_alternatives(build, &largest->found.frontier, least_arena(all, floor, options->budget < 0));
    VEC_EACH (Planning, p, all) {
        Option usual, *option = frontier_within(&p->found.frontier, room);
        if (options->budget == BUDGET_NONE) {
            const Trial trial = replay_trial(&p->problem, p->found.usual);
            option = &usual;
            usual = option_of(&p->found.frontier, &trial);
            option_bytes(option);
            arena_adopt(arena, trial.arena);
        }
        build->runs.items[p->run].program->plan = option->trial.plan;
        build->runs.items[p->run].program->lowered = option->trial.graph;
        if (p == largest)
            describe_largest_run(build, p, &option->trial, &options->observer);
        frontier_free(&p->found.frontier, option, arena);
    }
    count_bytes(build);
    /* By luck, a plan with more threads may be a little smaller. That is not promised. */
    if (options->budget != BUDGET_NONE && build->bytes.total < build->least_bytes)
        build->arena_bytes = least_arena(all, floor, options->budget < 0);
    count_bytes(build);
}

Build *build_as_placed(const Model *model, const BuildOptions *options)
{
    Build *build = NEW(model->arena, Build);
    *build = (Build){model,
                     options->forward,
                     options->grad && model->binds_loss,
                     options->step && model->has_loss && model->optimizers.count,
                     machine_of(&options->target)->threads ? options->threads : 1,
                     .target = options->target};
    build->pool_threads = build->threads;
    build->traces = options->traces;
    build->arena_start = options->target.offload_budget ? machine_of(&build->target)->offload.control_bytes : 0;
    compose_runs(build);
    compose_endings(build, lay_out_storage(build, options->offloaded));
    VEC_EACH (Run, run, build->runs)
        if (run->program)
            roll_layers(build, run->program);
    plan_small_programs(build);
    plan_runs(build, options);
    return build;
}

const char *build_fault(const Build *build)
{
    Arena *arena = build->model->arena;
    const char *fault = NULL;
    VEC_EACH (Program *, program, build->programs) {
        const Plan *plan = (*program)->plan;
        fault = fault ? fault : graph_fault(arena, (*program)->graph);
        fault = fault ? fault : graph_fault(arena, (*program)->lowered);
        fault = fault ? fault : plan_fault(arena, plan, plan->base ? -plan->base : build->arena_bytes);
    }
    return fault;
}
