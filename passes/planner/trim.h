/* Leaves out the terms of sums, extremes and products that a mask removes from a whole turn of a loop. */
#ifndef PASSES_PLANNER_TRIM_H
#define PASSES_PLANNER_TRIM_H

#include "ir/builder.h"

/* Returns the graph itself if there are none. */
const Graph *trim_masked(Builder *b, const Graph *graph);

/* Its first step. Returns the graph itself if no loop reads a part of a mask. */
const Graph *sink_masks(Builder *b, const Graph *graph);

#endif
