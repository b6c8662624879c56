/* The moves from one set of choices to the next, each aimed at something that fills a plan's peak. */
#ifndef PASSES_PLANNER_MOVES_H
#define PASSES_PLANNER_MOVES_H

#include "passes/planner/trial.h"

#define HIGHEST_PRICE 1e-4

/* What a peak is made of. Parts overlap. */
typedef enum {
    PEAK_ALL,
    PEAK_TAPES,
    PEAK_PACKED,
    PEAK_SCRATCH,
    PEAK_STAGED,
    PEAK_PIECES,  /* of offloaded parameters */
    PEAK_LANES,   /* that of which each lane has a copy */
    PEAK_STORED,  /* the values that wait for the backward pass */
    PEAK_LARGEST, /* its largest value */
    PEAK_PARTS,
} PeakPart;

typedef struct {
    double share[PEAK_PARTS];
    int64_t bytes, largest_bytes;
    int64_t tape_turns;       /* of the longest tape that matters */
    int64_t largest_anywhere; /* the bytes of the plan's largest value, at the peak or not */
    bool has_reach;           /* the program may have a use for halos */
    bool has_phases;          /* something in it needs a whole batch */
    bool has_chains;          /* the target runs them, and something in it may start one */
    const Target *target;
    const double *prices; /* rising, each of which makes the program's tapes clearly shorter; then INFINITY */
} Breakdown;

Breakdown breakdown_of(const Problem *problem, const Trial *trial, const double *prices);

typedef struct {
    /* Changes the choices by one step. False if it has none left or is not called for: they are then of no use. */
    bool (*apply)(Choices *c, const Breakdown *peak);
    int tries; /* the most steps that are tried in a row */
    PeakPart aim;
    double gain; /* the share of that which it may save; negative if it spends bytes to save time */
} Move;

enum { MOST_MOVES = 32 };

/* Each list ends in a NULL. Seeds start from the plain design, and every step of
 * theirs is tried. Leaps are made all at once. */
extern const Move planner_moves[], planner_seeds[], planner_leaps[];

#endif
