/* The trials that no other beats in both memory and time. */
#ifndef PASSES_PLANNER_FRONTIER_H
#define PASSES_PLANNER_FRONTIER_H

#include "passes/planner/trial.h"

typedef struct {
    Trial trial;
    int64_t peak;
    double cost;
    bool allocated;
    Eviction untried; /* the first that the search has not made of it */
} Option;

typedef struct {
    Arena *arena;
    VEC(Option) options; /* from the largest and cheapest */
    double flops;        /* with nothing computed again */
} Frontier;

double recomputed_flops(const Frontier *f, const Trial *trial);

/* Its estimated time. The roofline credits recomputation with cache hits and idle cores that a real machine may lack,
 * so that counts for up to an eighth more on a CPU. */
double trial_cost(const Frontier *f, const Trial *trial);

/* Whether some option is no larger, and no costlier than that. */
bool frontier_beats(const Frontier *f, int64_t peak, double cost);

Option option_of(const Frontier *f, const Trial *trial);

/* Takes over the trial's arena if it keeps the trial, and returns whether it did. */
bool frontier_offer(Frontier *f, const Trial *trial);
bool frontier_insert(Frontier *f, Option option);

/* On the CPU, drops each option that recomputes more than the next smaller one, unless it is far faster. */
void frontier_thin(Frontier *f);

/* The space that the option's buffers pack into. */
int64_t option_bytes(Option *option);

/* Drops the options whose peaks are over that. */
void frontier_trim(Frontier *f, int64_t most);

/* From now on, each option whose peak is at most that counts by its space. */
void frontier_pack(Frontier *f, int64_t most);

/* The cheapest option whose space is within `bytes`, or NULL. */
Option *frontier_within(Frontier *f, int64_t bytes);
Option *frontier_smallest(Frontier *f);

/* Frees every option but that one, whose arena goes to `owner`. */
void frontier_free(Frontier *f, const Option *kept, Arena *owner);

#endif
