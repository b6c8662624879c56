/* Makes nodes. Each function simplifies as it goes and shares equal nodes, so it may return any equal value.
 * Callers check shapes and types first. An operand may belong to an enclosing graph: it is passed in as needed. */
#ifndef IR_BUILDER_H
#define IR_BUILDER_H

#include "ir/graph.h"

/* Start one as `Builder b = {.arena = arena, .sizes = sizes}`. */
typedef struct {
    Arena *arena;
    Sizes *sizes;
    Graph *graph; /* where nodes go */
    /* What new nodes get: */
    const Origin *origin;
    int copy;
    bool adjoint;

    Type mixed; /* see Model */
} Builder;

/* Starts a graph that is nested in no other. */
Graph *ir_start(Builder *b);
void ir_result(Builder *b, ResultKind kind, int index, Node *value);

/* A node like this one, of which only op, type, shape, attr, count and in are read. */
Node *ir_make(Builder *b, const Node *like);

/* How much of its attributes the op reads. */
size_t attribute_bytes(const Node *node);

/* The value as the current graph sees it. */
Node *ir_use(Builder *b, Node *x);

/* For an argument of an open body, the value that ir_use passed in; NULL for any other, such as a carried value. */
Node *ir_captured(const Node *arg);

/* Leaves. */
Node *ir_arg(Builder *b, ArgKind kind, int index, Type type, Shape shape);
Node *ir_const(Builder *b, Type type, Shape shape, Scalar value);
Node *ir_number(Builder *b, Type type, double value); /* a scalar */
Node *ir_zeros(Builder *b, Type type, Shape shape);
Node *ir_table(Builder *b, Type type, Shape shape, const Scalar *values); /* keeps the pointer */
Node *ir_index(Builder *b, Shape shape, Size element);                    /* i64, a polynomial in the axis symbols */
Node *ir_size(Builder *b, Size size);                                     /* an i64 scalar: a size or a loop's index */
/* Uniform within (0, 1). `stream` tells apart the turns of the loops around one site. */
Node *ir_random(Builder *b, Type type, Shape shape, int site, Size stream);

/* Elementwise. Operands have one type, and broadcast as in NumPy. Comparisons give bool; AND, OR and NOT take it.
 * An op with no integer form in the table takes only floats. DIV on integers rounds toward minus infinity. */
Node *ir_unary(Builder *b, Op op, Node *x);
Node *ir_binary(Builder *b, Op op, Node *x, Node *y);
Node *ir_select(Builder *b, Node *condition, Node *x, Node *y);
Node *ir_cast(Builder *b, Node *x, Type type);
Node *ir_detach(Builder *b, Node *x, DetachReason reason);
/* Takes an operand of the right type for each of the callee's parameters that is not fixed. */
Node *ir_call(Builder *b, const Callee *callee, Node **operands, int count);
/* An integer tensor as i64; the call fails, naming the current origin, unless it lies within 0 .. end-1. */
Node *ir_check(Builder *b, Node *index, Size end);
/* True throughout; a call that needs it fails with GRADC_BAD_MATRIX and that text, unless `holds` is. */
Node *ir_require(Builder *b, Node *holds, const char *refusal);

/* result[p] = x[map(p)], where `map` has an entry for each axis of x, a polynomial in b->sizes->axes that stays on it.
 * So a slice, a flip, a diagonal, a window (stride * axes[2] + axes[3]) and a repeat (axes[2] // 2) are all views.
 * If `index` is given, it is i64 and broadcasts to `shape`, and b->sizes->picked in the map stands for index[p]. */
Node *ir_view(Builder *b, Node *x, Shape shape, const Size *map, Node *index);
/* The adjoint: zeros of `shape`, then result[map(p)] += x[p]. `index` broadcasts to the shape of x. */
Node *ir_embed(Builder *b, Node *x, Shape shape, const Size *map, Node *index);
Node *ir_reshape(Builder *b, Node *x, Shape shape);

Node *ir_broadcast(Builder *b, Node *x, Shape shape); /* also renames an axis whose size is known to be equal */
Node *ir_permute(Builder *b, Node *x, const int *order);
Node *ir_slice(Builder *b, Node *x, int axis, Size start, Size count, int64_t step);
Node *ir_at(Builder *b, Node *x, Size position); /* x[position] */
Node *ir_squeeze(Builder *b, Node *x, Axes axes);
Node *ir_unsqueeze(Builder *b, Node *x, int axis);
Node *ir_pad(Builder *b, Node *x, int axis, Size start, Size size); /* x at `start` along an axis of zeros */
Node *ir_concat(Builder *b, Node **parts, int count, int axis);
/* Each checks its integer index. `take` puts the index's axes in place of `axis`; the others are PyTorch's. */
Node *ir_take(Builder *b, Node *x, int axis, Node *index);
Node *ir_gather(Builder *b, Node *x, int axis, Node *index);
Node *ir_scatter_add(Builder *b, Node *x, int axis, Node *index, Node *source); /* source is shaped as index */

/* Reduced axes stay, with size 1. SUM takes floats or i64. MEAN and STD, the root of the mean squared deviation,
 * take floats, and take two passes so that an offset costs no digits. MAX and MIN send their gradient to the first of
 * equals. ARGMAX gives, as i64, the row-major position among the reduced axes. CUMSUM takes one axis, of floats or i64,
 * and keeps its size. */
Node *ir_reduce(Builder *b, Op op, Node *x, Axes axes);

/* How many elements a reduction over these axes of x takes in, as a scalar of its type. */
Node *ir_count(Builder *b, const Node *x, Axes axes);

/* An einsum of two, with labels from 0 to 63. Unlike in a node, a label may repeat within an operand or be in just one;
 * and an axis of size 1 broadcasts against its label's others. */
Node *ir_contract(Builder *b, Node *x, Node *y, const Labels *labels, int rank);

/* CONV takes (x, weight), CONV_INPUT (dy, weight) and CONV_WEIGHT (x, dy), all floats in PyTorch's axis order.
 * A transposed convolution is CONV_INPUT. */
Node *ir_conv(Builder *b, Op op, Node *x, Node *y, Convolution conv, Shape shape);

#endif
