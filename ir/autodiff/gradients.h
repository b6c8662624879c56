/* The gradient of each op that has no body. */
#ifndef IR_AUTODIFF_GRADIENTS_H
#define IR_AUTODIFF_GRADIENTS_H

#include "ir/copy.h"

/* The gradient by operand k of `y`, given the gradient `dy` by y itself. */
Node *operand_gradient(Builder *b, Node *y, Node *dy, int k);

/* Where a MAX or MIN found its value, in the narrowest type that holds it. */
Node *winning_position(Builder *b, const Node *y);

/* A rewrite for computing values again on demand: a maximum brings its position along, while its operand is at hand. */
Node *copy_with_position(Copier *c, Node *node);

#endif
