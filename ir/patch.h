/* A change to a part of a tensor, as `cache[at] := k` makes. It needs no op of its own: the changed tensor is a choice,
 * at each element, between the old one and a gather from the new values. */
#ifndef IR_PATCH_H
#define IR_PATCH_H

#include "ir/copy.h"

/* The positions that a patch takes on one axis: those that `index` lists, or else a slice. */
typedef struct {
    Node *index; /* i64, with one axis, and checked. Of equal positions, the last counts */
    Size start;
    int64_t step;
} Positions;

typedef struct {
    Node *before;
    Node *values; /* with the same axes, each as long as its positions are many */
    Positions at[MODEL_RANK];
} Patch;

/* With the copies of its values and indices. `before` stays as it is. */
Patch copy_patch(Copier *c, const Patch *patch);

/* The changed tensor, as ir_view with these arguments would give it, at a cost that follows the view's size alone.
 * `old` is that view of the tensor before. The map has a slope in `picked`. */
Node *ir_patched_view(Builder *b, const Patch *patch, Node *old, const Size *map, Node *index);
Node *ir_patched(Builder *b, const Patch *patch);

/* The same tensor, for a patch of which all is read and that gradients pass through: the new values are scattered, so
 * no index is searched. At most one index may have several elements, and `last` marks those that no later one equals.
 */
Node *ir_scattered(Builder *b, const Patch *patch, Node *last);

/* The elements that the patch replaces, as a view of `before`. */
Node *ir_patch_target(Builder *b, const Patch *patch);

#endif
