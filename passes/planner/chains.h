/* Finds chains: products of a short sum, whose large results only go, element by element, into other products or into
 * reductions. Each becomes a loop over tiles of rows that a GPU runs as one kernel: see ir/plan/chain.h. */
#ifndef PASSES_PLANNER_CHAINS_H
#define PASSES_PLANNER_CHAINS_H

#include "ir/builder.h"

/* Returns the graph itself if it has none. */
const Graph *join_chains(Builder *b, const Graph *graph);

#endif
