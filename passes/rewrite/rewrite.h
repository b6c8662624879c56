/* The passes from IR to IR. Each returns a new graph, and leaves the one that it was given as it was.
 * passes/planner/pipeline.c lists them. */
#ifndef PASSES_REWRITE_REWRITE_H
#define PASSES_REWRITE_REWRITE_H

#include "ir/model.h"
#include "ir/prune.h"

/* Reorders work around products: sums them before anything else is added, so that they share one buffer, and computes
 * only the part of one that is used. */
Graph *tidy_products(Builder *b, const Graph *graph);
Graph *narrow_products(Builder *b, const Graph *graph); /* just the latter */
Node *as_stencil(Copier *c, Node *node);                /* a part of it, for convolutions */

/* Moves what every turn of a loop would compute alike out of it. */
Graph *hoist_invariants(Builder *b, const Graph *graph);

typedef enum {
    LIFT_NOTHING,
    LIFT_THIN, /* products with few rows */
    LIFT_ALL,  /* convolutions too, and what follows them; and sums over a grid's diagonals */
} Lifting;

/* Turns the small products of a loop's turns into large ones: before it, where no carried value feeds them, and after
 * it, where they are only summed. Both cost memory. */
Graph *lift_products(Builder *b, const Graph *graph, Lifting lifting);
Graph *sink_products(Builder *b, const Graph *graph, Lifting lifting);

/* A product with fewer rows than this is bound by reading its other operand. */
enum { FEW_ROWS = 64 };

/* The elements of the axes that one side of a product shares with the other one, and with nothing else. */
int64_t shared_only(const Node *product, int side, int other);

/* Makes each loop that LIFT_ALL would take a convolution from into a loop over groups of that many turns. */
Graph *group_turns(Builder *b, const Graph *graph, int turns);
bool lifts_a_convolution(Arena *arena, const Graph *body);

/* Writes out short loops whose every turn must see a whole batch. Phases of tiles can then pass through their turns. */
Graph *unroll_phases(Builder *b, const Graph *graph);
bool has_phases(Arena *arena, const Graph *graph);
bool is_short_loop(const Node *node);

/* The most f32 terms that are added one by one. Even equal ones, whose roundings do not cancel, then keep five digits.
 */
enum { LONG_SUM = 512 };

/* Adds up in f64 whatever a scatter may send more terms than that. */
Graph *widen_scatters(Builder *b, const Graph *graph);

/* Spells MEAN, STD and a repeat's gradient as sums, a sum of a value that is zero at all but one position as a look-up,
 * and a small whole power as products. None can be tiled or differentiated as well afterwards. */
Graph *expand(Builder *b, const Graph *graph);
Node *sum_of_one_hot(Copier *c, Node *sum);
Node *power_by_squares(Copier *c, Node *node);

#endif
