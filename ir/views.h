/* What a view's map, or a reshape, does to axes. */
#ifndef IR_VIEWS_H
#define IR_VIEWS_H

#include "ir/builder.h"

void identity_map(Sizes *sizes, Size *map);

/* A position's number in row-major order, counting only these axes. */
Size row_major_position(Sizes *sizes, Shape shape, Axes axes);

/* An i64 value as a polynomial in its position, or NULL. Huge ones stay tensors, whose arithmetic wraps. */
Size as_position(Sizes *sizes, const Node *x);

int first_long_axis(Shape shape); /* or -1 */

/* The axis symbol that the entry is exactly, or -1. */
int entry_axis(Size entry);

/* The axes that any entry of the node's map reads. */
Axes map_axes(const Node *node);

/* The box of its operand that a VIEW reads within. It is whole along any axis that is neither sliced nor picked from.
 */
Shape view_box(const Node *view, Size *start);

/* The axes of an EMBED's operand along which no two elements land on one place. */
Axes owned_axes(const Node *embed);

/* How many terms an element of an EMBED gets: at most, if an index decides that, and otherwise on average. */
double colliding_terms(const Node *embed);

/* If a map from positions in `from` reaches each position of `to` exactly once, by permuting and flipping axes,
 * writes the map back. */
bool invert_map(const Size *map, Shape from, Shape to, Size *inverse, Sizes *sizes);

/* A run of axes on each side of a reshape that hold the same elements. */
typedef struct {
    int from, from_end, to, to_end;
} AxisGroup;

/* Axes of size 1 may lie in any group, or in none. Returns how many groups there are. */
int reshape_groups(Sizes *sizes, Shape from, Shape to, AxisGroup *groups);

/* A VIEW's map, or the same for a RESHAPE, whose merged axes come out as quotients and remainders. */
void view_map(Sizes *sizes, const Node *node, Size *map);

#endif
