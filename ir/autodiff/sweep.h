/* One sweep over one graph, which adds derivatives to a copy of it: the inside of differentiation. */
#ifndef IR_AUTODIFF_SWEEP_H
#define IR_AUTODIFF_SWEEP_H

#include "ir/prune.h"

typedef enum {
    KEEP_IF_CHEAPER,
    KEEP_FOR_FREE,  /* it is there anyway */
    KEEP_IF_NEEDED, /* it cannot be computed again */
    KEEP_NEVER,     /* if it is a loop's result, the loop must be marked so too, or no cut may be finite */
} Keeping;

/* Given one turn of `loop`, forward and backward: whether the backward loop is given each forward value. */
typedef bool *TapeChoice(Arena *arena, const Node *loop, const Graph *joint, const Keeping *keeping,
                         const void *context);

/* What the sweeps of one derivative share. */
typedef struct {
    bool last;          /* nothing will be differentiated again, so gradient marks go */
    TapeChoice *choose; /* NULL keeps only what cannot be computed again */
    const void *context;
    int64_t snapshots;   /* if not 0, a long loop keeps its carried values for only this many turns */
    const Node *unknown; /* set to a call of C that the derivative must pass through */
} Differentiation;

typedef struct {
    Builder *b;
    Differentiation *shared;
    Graph *graph; /* a copy of the graph, to which the derivatives are added */
    int forward;  /* how many of its nodes are that copy */
    bool *varied, *useful;
    Node **derivatives; /* by id, the adjoint or the tangent; NULL where there is none so far */
    Node **extended;    /* by a loop's id: the same loop with its tapes or tangents as further results */
} Sweep;

/* Copies the graph, and makes that the builder's. The caller then marks the varied arguments and the useful results,
 * and seeds the derivatives of the one or the other. */
Sweep sweep_start(Builder *b, const Graph *graph, Differentiation *shared);
void sweep_add(Sweep *s, Node *x, Node *derivative);
Node *sweep_derivative(const Sweep *s, const Node *x); /* zeros if it has none */

/* After one of these two, the caller adds its results. */
void sweep_backward(Sweep *s);
void sweep_forward(Sweep *s);

/* The joint graph, with its loops extended. With `in_step`, each derivative comes right after its value. */
Graph *sweep_finish(Sweep *s, bool in_step);

/* For the files of this folder. */
void sweep_mark(Sweep *s);
Sweep sweep_start_turn(Builder *b, const Sweep *outer, const Node *loop, bool *active); /* `active` is by result */
Copier copier_for_turn(Builder *b, const Graph *body, const Graph *joint); /* opens a loop like that body's */
Node *rule_operand(const Sweep *s, Node *custom, const Node *arg);
void reverse_loop(Sweep *s, Node *loop);

#endif
