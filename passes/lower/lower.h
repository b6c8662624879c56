/* From a graph to a plan: layout, storage, fusion, liveness and packing. */
#ifndef PASSES_LOWER_LOWER_H
#define PASSES_LOWER_LOWER_H

#include "ir/plan/build.h"
#include "passes/target/machine.h"

typedef struct {
    const AxisOrder *variables;
    const AxisOrder *output; /* of output 0; NULL: row-major */
    bool for_callers;        /* its inputs and outputs are theirs, and they may pass NULL for any output but the loss */
    int loss;
    int threads;
    int64_t scratch_limit;
    bool pack;     /* whether weights that a loop reads are packed once, before it */
    bool resident; /* whether a GPU runs the loops that it can as one kernel each */

    Target target;
    int64_t stream;  /* inputs this large are read a slice at a time, where loops allow; 0 for none */
    int64_t offload; /* the most bytes of values that go to the machine's tier */
    int64_t piece;   /* the most bytes of offloaded parameters that a loop holds from turn to turn */
} LowerOptions;

/* An order for each of the model's variables. */
AxisOrder *choose_variable_orders(Arena *arena, const Model *model, const Target *target);

/* The plan has its live ranges and `peak_bytes`, but no offsets yet. */
Plan *lower(Arena *arena, Sizes *sizes, const Graph *graph, const LowerOptions *options);

/* Gives every buffer its offset, and every block its `arena_bytes`. */
void allocate(Arena *arena, Plan *plan);

#endif
