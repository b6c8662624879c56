/* Finds the values of a graph that chains could stream, and the nodes in which those end. */
#ifndef PASSES_PLANNER_CHAIN_ENDS_H
#define PASSES_PLANNER_CHAIN_ENDS_H

#include "ir/builder.h"

/* A product or a reduction that takes in a chain's values. */
typedef struct {
    Node *node;
    int side;            /* the operand that has them */
    int order[MAX_RANK]; /* its axes: the batch's, the rows and the columns */
    Size width;          /* of each row's result */
    /* Ends in which these agree share a loop: */
    int level; /* the most ends that lie on one path to it */
    const Node *start;
    Size map[MAX_RANK]; /* the position in `start`, given the operand's in that order */
} End;

typedef struct {
    const Node **starts; /* by id: the first product that the value streams from, or NULL if it is no chain's */
    VEC(End) ends;
} Chains;

/* Spells each gather of one element a row, from what may stream, as a sum in which the others are 0. That can end a
 * chain, and `expand` undoes it if it does not. */
const Graph *gather_by_sums(Builder *b, const Graph *graph);

Chains find_chains(Builder *b, const Graph *graph);

/* Whether it has a product that could start one. */
bool may_have_chains(const Graph *graph);

bool can_share_loop(const End *a, const End *b);

/* The shape of the end's operand, in its order. */
Shape frame_of(const End *end);

bool passes_elements(const Node *node);

/* From a position in a view to the one in its operand. */
void pass_view(Sizes *sizes, const Node *view, const Size *at, Size *passed);

/* A product's sides are its operands and then its result. These give -1 if there is no such axis. */
int labelled_axis(const Node *product, int side, int label);
/* The only axis of that operand which the other side lacks, if it is short enough for a thread's registers. */
int short_axis(const Node *product, int side, int other);

Axes summed_axes(const Node *node, int side);

#endif
