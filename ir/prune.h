/* Copies of a graph that leave something out. */
#ifndef IR_PRUNE_H
#define IR_PRUNE_H

#include "ir/copy.h"

/* Drops what no result needs, within loops too. */
Graph *simplify(Builder *b, const Graph *graph);

/* Drops DETACH and CUSTOM, which mean something only to differentiation. */
Graph *drop_gradient_marks(Builder *b, const Graph *graph);
Node *without_gradient_marks(Copier *c, Node *node);

#endif
