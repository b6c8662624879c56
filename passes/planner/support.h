/* Finds where along an axis a value can differ from a constant, from the masks that compare positions. */
#ifndef PASSES_PLANNER_SUPPORT_H
#define PASSES_PLANNER_SUPPORT_H

#include "ir/graph.h"

/* The positions from `start` up to `end`. A start of NULL stands for none at all. */
typedef struct {
    Size start, end;
} Interval;

Interval interval_hull(Interval a, Interval b);

typedef struct {
    Arena *arena;
    Sizes *sizes;
    bool *masked; /* by id: a comparison of positions leads to it */
    Map found;
} Supports;

/* NULL if the graph has no mask. */
Supports *supports_of(Arena *arena, Sizes *sizes, const Graph *graph);

/* Outside this, each element is `value`, or a NaN that came of an infinity or NaN under the mask, as 0 * inf does.
 * It may reach past the ends of the axis. */
Interval support_of(Supports *s, const Node *node, int axis, double value);

#endif
