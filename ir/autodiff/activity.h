/* Which values have a gradient. */
#ifndef IR_AUTODIFF_ACTIVITY_H
#define IR_AUTODIFF_ACTIVITY_H

#include "ir/model.h"

/* Whether a node of the model's outermost graph is a parameter or a `grad input`. */
bool is_trained(const Model *model, const Node *node);

/* Given the arguments that are marked in `varied`, marks each value that has a derivative by them. */
void mark_varied(Arena *arena, const Graph *graph, bool *varied);

/* The same marks for a loop's body, in any turn, given those of the graph that holds the loop. */
bool *varied_in_body(Arena *arena, const Node *loop, const bool *varied);

/* Given the results' values that are marked in `useful`, marks each value that a gradient can flow back to. */
void mark_useful(Arena *arena, const Graph *graph, bool *useful);

/* The same marks for a loop's body, given those of the graph that holds the loop. */
bool *useful_in_body(Arena *arena, const Node *loop, const bool *useful);

/* What mark_useful does at one loop. */
void mark_useful_operands(Arena *arena, const Node *loop, bool *useful);

/* Whether a gradient passes from the node to operand k. Not for loops. */
bool passes_gradient(const Node *node, int k);

#endif
