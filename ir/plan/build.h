/* Everything that the passes decide about a model: each program's plan, and where each tensor lives. */
#ifndef IR_PLAN_BUILD_H
#define IR_PLAN_BUILD_H

#include "ir/model.h"
#include "ir/plan/plan.h"
#include "ir/plan/target.h"
#include "runtime/program.h"

/* One pure graph, from inputs, variables and scalars to outputs, new variables and scalars. */
typedef struct {
    const char *name;
    const Graph *graph;
    const Derivatives *derivatives; /* that planning adds to it; or NULL */
    bool plain;                     /* it is planned with no search */
    const Graph *lowered;           /* what the plan was made from */
    Plan *plan;
} Program;

/* What a run leaves pending for a patch: its values, or the positions on one axis. Its shape may hold run-time sizes.
 */
typedef struct {
    Variable variable;
    int state, run;
} Fragment;

typedef struct {
    int state;
    const Patch *patch;              /* in the model's trace */
    int values, indices[MODEL_RANK]; /* fragments; -1 for none */
} PendingPatch;

/* See gradc_run. Each program may be NULL. */
typedef struct {
    const char *entry; /* the one that it is for: "forward", "critic_step" */
    bool training;
    int means;
    Program *program, *check, *commit;
    VEC(PendingPatch) patches; /* in the order in which they are written */
} Run;

/* How a variable is stored: the order of its axes, outermost first, and its encoding. */
typedef struct {
    int axis[MODEL_RANK];
    gradc_encoding encoding;
    int64_t pitch;  /* if not 0, the stride of axis 0, whose rows have other tensors between them */
    bool offloaded; /* it lies on the machine's tier, from whose start its offset counts */
    bool scattered; /* its rows are the caller's tensors */
} AxisOrder;

static inline AxisOrder row_major_order(void)
{
    AxisOrder order = {.pitch = 0};
    for (int k = 0; k < MODEL_RANK; k++)
        order.axis[k] = k;
    return order;
}

/* What ARG_VARIABLE can name: one of the model's variables; a state of an optimizer, or slot; a fragment; or a span of
 * memory that holds several of those, or their gradients or pending values. See gradc_tensor_place. */
typedef struct {
    Variable variable;
    int64_t value, gradient, pending;
    unsigned written, patched, reached, updated;
    int settings;
    int first_slot, slots;
    int trained;                 /* the one that training reads in its place: itself, unless it is an average */
    Program *initial;            /* NULL for zeros */
    bool borrowed;               /* it is the caller's: `value` and `gradient` are positions in the caller's lists */
    int row_step;                /* for a stack of such, from one row's position to the next */
    int64_t piece, piece_offset; /* if that gives so many elements at a time, and where in the arena */
} Storage;

/* See gradc_optimizer. */
typedef struct {
    const Optimizer *optimizer;
    int run, count_run;
    VEC(int) gradients; /* spans */
    Program *scale, *measure, *update;
} Updater;

typedef struct {
    int64_t parameters, gradients, optimizer, states, workspace, total;
} ByteCounts;

/* A plan that another budget would give. */
typedef struct {
    int64_t bytes;
    double seconds, recomputed_flops;
} Alternative;

typedef struct {
    const Model *model;
    bool forward, grad, step; /* the entry points; `step` stands for every optimizer's */
    int threads;
    int pool_threads; /* fewer, if the budget has no room for the others' places in the pool */
    Target target;

    VEC(Program *) programs;
    VEC(Run) runs; /* by GRADC_RUN_, and then the optimizers' own */
    VEC(Updater) updaters;
    int largest_run; /* the one that would take the most memory, which reports describe */

    bool traces;    /* each run that trains finds what made its loss not finite, */
    Nodes culprits; /* which is one of these arguments, or the line of one of these values */

    VEC(Fragment) fragments;
    VEC(Storage) storage; /* the model's variables, then the slots, then the fragments, then the spans */
    VEC(AxisOrder) orders;
    int slots, means, scalars;

    int64_t arena_start, arena_bytes, peak_live_bytes;
    ByteCounts bytes;
    int64_t offloaded_bytes;      /* on the machine's tier: the parameters that lie there, and then stored values */
    int64_t offloaded_parameters; /* the bytes of the first */
    double fetched, sent;         /* the bytes that the largest run copies into its memory, and out of it */
    double launches, traffic;     /* of its steps */
    double flops, recomputed_flops, seconds; /* of the largest run; the seconds are an estimate */
    double fastest_seconds;
    int64_t least_bytes;           /* under a budget, the smallest one that works */
    VEC(Alternative) alternatives; /* largest first, if a survey was asked for */
} Build;

static inline bool uses_disk(const Build *build)
{
    return build->offloaded_bytes && !build->target.cuda;
}

/* NULL if the build lacks that run. */
static inline Plan *run_plan(const Build *build, int run)
{
    return build->runs.items[run].program ? build->runs.items[run].program->plan : NULL;
}

/* The one without a name, which `step` and `update` run; or -1. */
static inline int plain_updater(const Build *build)
{
    int at = build->updaters.count - 1;
    while (at >= 0 && *build->updaters.items[at].optimizer->name)
        at--;
    return at;
}

#endif
