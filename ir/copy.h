/* Rebuilds a graph's nodes through a builder, which is how every pass makes its result. */
#ifndef IR_COPY_H
#define IR_COPY_H

#include "ir/control.h"

typedef VEC(Replacement) Replacements;
typedef struct Copier Copier;

/* Makes a node's copy, or returns NULL to leave that to copy_plain. */
typedef Node *Rewrite(Copier *c, Node *node);

struct Copier {
    Builder *b;
    const Graph *from;
    Node **copies; /* by id; set one to replace that node */
    Replacements sizes;
    Rewrite *rewrite; /* optional; it also applies within bodies */
    void *context;
    int generation; /* if not 0, copies are marked as this recomputation */
};

Copier copier_new(Builder *b, const Graph *from);

/* For a body of the graph that `outer` copies, with the same rewrite and sizes. */
Copier copier_within(const Copier *outer, const Graph *body);

void copier_replace(Copier *c, Size symbol, Size value);
Size copy_size(const Copier *c, Size size);
Shape copy_shape(const Copier *c, Shape shape);

/* The node's copy, made now, with whatever it needs, if there is none yet. */
Node *copy_of(Copier *c, Node *node);

/* The same op on the copies of its operands. A loop also sets the copies of its results. */
Node *copy_plain(Copier *c, Node *node);

/* The same op on these operands, with this shape and these attributes. Not for an op with a body. */
Node *remake(Builder *b, const Node *like, Node **in);

/* The same for an op with a body. The operands are of the builder's graph, or of one around it. The body is
 * made through `rewrite`, if that is given. */
Node *copy_onto(Builder *b, Node *like, Node **in, Rewrite *rewrite, void *context);

/* Whether two nodes with the same op have equal attributes. Bodies are compared node by node. */
bool attributes_equal(Arena *arena, const Node *a, const Node *b);

/* The node with its shape and attributes in the terms of the copy. */
Node copy_attributes(const Copier *c, const Node *node);

/* Makes the builder mark new nodes as it would mark the copy of this one. */
void copy_marks(const Copier *c, const Node *node);

/* Copies, in their order, the nodes that the results need. */
void copy_needed(Copier *c);
void copy_results(Copier *c);

/* A new graph, made through `rewrite` if that is given. */
Graph *copy_graph(Builder *b, const Graph *from, Rewrite *rewrite, void *context);

/* Opens the copy of a loop, and returns a copier for its body that has the operands and the index set. */
Copier copy_loop_open(Copier *c, const Node *loop);
/* Copies the body's results, closes the loop, and sets the copies of its results. */
Node *copy_loop_close(Copier *c, Copier *inner, const Node *loop);

/* The same two, with the operands and the results' values given. */
Copier copy_loop_with(Copier *c, const Node *loop, Node **operands);
Node *copy_loop_close_with(Copier *c, Copier *inner, const Node *loop, Node **values);

/* Copies every turn of a loop with a fixed count, and sets the copies of its results. No turn may overwrite. */
Node *unroll_loop(Copier *c, const Node *loop);

/* Replaces each loop's body by what `transform` makes of it as a graph on its own, which may be the body itself.
 * Returns the graph itself if no body changed. */
typedef Graph *BodyTransform(Builder *b, const Node *loop, void *context);
Graph *replace_bodies(Builder *b, const Graph *graph, BodyTransform *transform, void *context);

/* Gives the open loop that body's diagonal. */
void copy_diagonal(const Copier *c, const Graph *body);

/* The RESULT node of each of a loop's results; NULL for each that has none. */
Node **loop_results(Arena *arena, const Node *loop);

#endif
