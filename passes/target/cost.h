/* Estimates of a graph's work, and of its time on a machine. */
#ifndef PASSES_TARGET_COST_H
#define PASSES_TARGET_COST_H

#include "ir/graph.h"
#include "passes/target/machine.h"

/* Of products and convolutions, two to a multiply-add, at the bounds. A loop counts all its turns. */
double node_flops(const Node *node);
double graph_flops(const Graph *graph);

/* A product, a convolution or a loop: work that is never fused into its users, and is dear to repeat. */
bool node_is_bulky(const Node *node);

/* For computing the node, apart from storing it. */
double node_seconds(const Machine *machine, const Node *node);
double graph_seconds(const Machine *machine, const Graph *graph);

/* An index's value in the turn being costed. A Turn may also give a dim a value, to cost a call below its bound. */
typedef struct Turn {
    Size index;
    int64_t value;
    const struct Turn *outer;
} Turn;

/* With each symbol as `turn` says. Any other dim is at its bound, and any other index where the size is largest.
 * The count of a loop that follows a snapshot schedule is its mean. */
double size_in_turn(Size size, const Turn *turn);
double elements_in_turn(Shape shape, const Turn *turn);

/* The divisions that it takes to work out a loop's count, if that follows a snapshot schedule. */
double schedule_divisions(Size count);

double node_flops_in_turn(const Node *node, const Turn *turn);

/* The sum of `cost` over a loop's turns, from the last and at most `samples` of the others. */
typedef double TurnCost(const void *context, const Turn *turn);
double sum_over_turns(Size index, Size count, int samples, const Turn *outer, TurnCost *cost, const void *context);

/* How many turns to sample, if a loop whose turns differ may have `most`. Tiles differ evenly, or only in the last. */
int turns_to_sample(const Graph *body, int most);

#endif
