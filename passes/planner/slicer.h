/* Builds one slice of a region's values. */
#ifndef PASSES_PLANNER_SLICER_H
#define PASSES_PLANNER_SLICER_H

#include "ir/copy.h"
#include "passes/planner/slicing.h"

/* A run of positions along an axis. */
typedef struct {
    Size whole, start, length;
} Slice;

/* The same share of an axis that is a multiple as long. */
Slice slice_of_axis(Slice slice, Size whole);

typedef struct {
    Copier copier; /* its copies are the slices */
    const Slicing *slicing;
    Slice slice;
    Node **whole;         /* by id, the copies of what is read from outside; NULL in a body, which has its own */
    const bool *computed; /* if given, the other values are read from `whole` even where a slice could follow them */
} Slicer;

Slicer *slicer_new(Builder *b, const Slicing *slicing, Slice slice);

/* Operand k, as the node's slice needs it. */
Node *sliced_operand(Slicer *s, const Node *node, int k);

/* One slice of an op along a link, from operands that are cut to it. Changes `like` and `in`. */
Node *remake_slice(Builder *b, Node *like, Node **in, Link link, Slice slice);

/* A slice of a derivable value, made from slices of what it is made of, so that the whole is never needed. */
Node *derive_slice(Builder *b, Node *x, int axis, Size start, Size length);

#endif
