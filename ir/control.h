/* Builds nodes that have bodies. Opening a body makes it the builder's graph; closing it goes back to the one outside.
 */
#ifndef IR_CONTROL_H
#define IR_CONTROL_H

#include "ir/builder.h"

/* Leaves the current body and makes nothing of it. */
void ir_abandon(Builder *b);

/* Returns the index, which runs from 0 to count - 1. */
Size ir_loop_open(Builder *b, const char *name, Size count);
/* The same with the index of a loop that is not open. */
Size ir_loop_open_with(Builder *b, Size index);
/* A result that starts as `initial`, from outside. Returns its value so far, to read and to pass to ir_loop_set. */
Node *ir_loop_start(Builder *b, Node *initial);
Node *ir_loop_start_zeros(Builder *b, Type type, Shape shape);
/* These return the result's number. A carried value is RESULT_CARRY. */
int ir_loop_set(Builder *b, ResultKind kind, Node *so_far, Node *value);
int ir_loop_fill(Builder *b, Node *value, Shape shape, const Size *map);
int ir_loop_stack(Builder *b, Node *value); /* in a loop that has its limit, the other turns' rows are zero */
/* The axis along which a value has a diagonal's cells; -1 if its shape is the same in every turn, and -2 if it
 * changes in some other way, or has too many axes, so that no tape can hold it. */
int cell_axis(const Graph *body, const Node *node);

/* The shape of a value's tape, and where in it this turn's value lies. A diagonal's tape is on its grid. */
Shape tape_layout(Sizes *sizes, const Graph *body, const Node *node, Size *map);

/* Gives it a limit that no turn changes, by OP_STOP or OP_START. */
int ir_loop_limit(Builder *b, Op op, Node *limit);
Node *ir_loop_close(Builder *b);
Node *ir_loop_result(Builder *b, Node *loop, int result);

/* A grid of cells, each made from earlier ones. `edges` has each name's value outside the grid. */
typedef struct Recurrence Recurrence;
Recurrence *ir_recur_open(Builder *b, Shape extent, Node **edges, int names);
Size ir_recur_index(const Recurrence *recurrence, int axis);
Node *ir_recur_read(Builder *b, Recurrence *recurrence, int name, const int64_t *back); /* back[axis] >= 0, not all 0 */
/* Takes each name's cell, and writes each name's whole grid. */
void ir_recur_close(Builder *b, Recurrence *recurrence, Node **cells, Node **grids);

/* Opens the loop that a grid of that extent becomes. */
Diagonal ir_diagonals_open(Builder *b, Shape extent);
/* How many turns later a cell is made for each row that it lies further down. */
Size ir_turns_a_row(Shape extent);

/* Replaces the gradient of `value`, a float. Opening gives the incoming gradient. Closing takes the gradient of each
 * argument, of its type and shape or NULL, and returns the value. No gradient flows through how `value` was made. */
Node *ir_rule_open(Builder *b, Node *value);
Node *ir_rule_value(const Builder *b); /* in the open rule: the value, whose own derivatives follow the rule too */
Node *ir_rule_close(Builder *b, Node **arguments, Node **gradients, int count);

#endif
