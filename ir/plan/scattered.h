/* A stack of borrowed variables is scattered: plans address its rows as if they were evenly spaced, with a gap of a
 * whole row after each, but every row lies wherever the caller has it. A step that keeps to one row is handed a pointer
 * that puts that row in its place. Any other works on a copy of the stack, at the end of its scratch. */
#ifndef IR_PLAN_SCATTERED_H
#define IR_PLAN_SCATTERED_H

#include "ir/plan/plan.h"

typedef struct {
    Buffer *stack;
    Size row; /* NULL if the step needs the copy */
    bool writes;
} ScatteredUse;
typedef VEC(ScatteredUse) ScatteredUses;

/* One for each scattered stack that the step reaches. */
ScatteredUses scattered_uses(Arena *arena, const Step *step);

/* The bytes of the copies for these uses, from `first` on. */
int64_t copied_bytes(ScatteredUses uses, int first);

#endif
