/* Derivatives as graphs like any other, which can be differentiated again. */
#ifndef IR_AUTODIFF_FUNCTIONS_H
#define IR_AUTODIFF_FUNCTIONS_H

#include "ir/autodiff/sweep.h"

/* A graph as a function from its first ARG_GIVENs to its first results, all floats. */
typedef struct {
    const Graph *graph;
    Node *const *inputs; /* only their types and shapes count */
    int input_count, output_count;
} Function;

/* Each gives the graph with further ARG_GIVENs and further results. A pullback takes a gradient for each output, and
 * gives one for each input. A pushforward takes a tangent for each input, and gives one for each output. */
Graph *pullback(const Builder *like, Function f, Differentiation *shared);
Graph *pushforward(const Builder *like, Function f, Differentiation *shared);

/* Makes all of a joint graph a forward pass again. */
Graph *as_forward(Graph *graph);

#endif
