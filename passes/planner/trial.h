/* One way to run a graph: the planner's choices, and the plan that follows from them. */
#ifndef PASSES_PLANNER_TRIAL_H
#define PASSES_PLANNER_TRIAL_H

#include "passes/planner/evict.h"
#include "passes/planner/pipeline.h"

typedef struct {
    Choices choices;
    Arena *arena; /* holds the graph and the plan, and is the trial's own */
    Graph *graph;
    Plan *plan; /* not yet allocated */
    double seconds, flops;
    int64_t size; /* of the graph */
} Trial;

Trial first_trial(const Problem *problem, const Graph *tiled, Choices choices);

/* The same with one more eviction. */
Trial next_trial(const Problem *problem, const Trial *trial, const Victims *victims);

/* The same graph, with that many bytes offloaded. No eviction may follow. */
Trial offloading_trial(const Problem *problem, const Trial *trial, int64_t bytes);

/* Makes a trial again, up to its last eviction. */
Trial replay_trial(const Problem *problem, Choices choices);

/* Shows the graph after each pass, and last the trial's own. */
void observe_trial(const Problem *problem, const Trial *trial, const Observer *observer);

#endif
