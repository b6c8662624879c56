/* Finds out, within a run, which line made its loss not finite. */
#ifndef PASSES_PROGRAM_CULPRITS_H
#define PASSES_PROGRAM_CULPRITS_H

#include "ir/builder.h"

/* A copy of the graph that also gives the scalar GRADC_CULPRIT. It adds to `culprits`, a value for each suspect. */
Graph *trace_culprit(Builder *b, const Graph *graph, int loss, Nodes *culprits);

#endif
