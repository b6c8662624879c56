/* The gradient of a loop: what its files share. */
#ifndef IR_AUTODIFF_REVERSE_H
#define IR_AUTODIFF_REVERSE_H

#include "ir/autodiff/sweep.h"

/* A carried value that is kept for only some turns. */
typedef struct {
    Node *arg, *next; /* in the joint body */
    int result;       /* of the taped loop: the slots */
} Snapshot;

typedef struct {
    Sweep *outer;
    Node *loop;
    Node **results; /* the loop's RESULT nodes */
    /* One turn, forward and backward. ARG_GIVEN k is the gradient by result k's value, and a RESULT_GRADIENT is that by
     * an operand. The loop's own results come first. */
    Graph *joint;
    int count;   /* of the loop's own results */
    Node **args; /* by operand, in `joint` */
    bool *kept;  /* by id in `joint` */
    int *tapes;  /* by id: the result of the taped loop that holds the value */
    VEC(Snapshot) snapshots;
    Node *taped;
} Reversal;

bool is_carried_arg(const Reversal *r, const Node *node); /* of `joint` */
Node *taped_result(const Reversal *r, int result);

bool wants_snapshots(const Reversal *r);
/* Moves the carried values from `kept` to `snapshots`, if the policy asks for that. */
void choose_snapshots(Reversal *r);
/* In the open forward loop. */
void take_snapshots(const Reversal *r, Copier *c);
/* In the open backward loop: gives the copier the carried values as that turn found them. */
void restore_snapshots(const Reversal *r, Copier *c, Size turn);

#endif
