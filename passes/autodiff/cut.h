/* Chooses which forward values the backward pass is given, and which it computes again, by a minimum cut. */
#ifndef PASSES_AUTODIFF_CUT_H
#define PASSES_AUTODIFF_CUT_H

#include "ir/autodiff/sweep.h"
#include "passes/target/machine.h"

typedef struct {
    const Keeping *keeping;  /* by id */
    double price;            /* the seconds that one kept byte is worth */
    bool copied;             /* keeping a value means copying it, to a tape */
    bool heavy;              /* whether products and loops may be computed again */
    double bytes_per_second; /* of the memory that kept values lie in */
    const Machine *machine;
} CutRules;

/* For each node that is not an adjoint, whether it is kept. */
bool *choose_kept(Arena *arena, const Graph *graph, CutRules rules);

#endif
