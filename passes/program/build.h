/* Runs the passes: from a model to its build. */
#ifndef PASSES_PROGRAM_BUILD_H
#define PASSES_PROGRAM_BUILD_H

#include "ir/plan/build.h"
#include "passes/planner/observer.h"

enum { BUDGET_NONE = -1, BUDGET_MIN = -2 };

typedef struct {
    bool forward, grad, step; /* the entry points that are wanted, if the model has them */
    int threads;
    int64_t budget;
    Target target;
    bool traces; /* see Build */
    bool survey; /* also find what other budgets would cost */
    Observer observer;
    const bool *offloaded; /* by variable: the frozen parameters that lie on the tier. NULL leaves that to be chosen */
} BuildOptions;

/* The fastest build within the budget. If there is none, it is the smallest, and its bytes exceed the budget. */
Build *build_model(const Model *model, const BuildOptions *options);

/* For all that a build's programs read, stacks included: the bytes that an element takes on the tier, or 0 if it is in
 * memory. NULL if all is. */
const double *offloaded_widths(const Build *build);

/* NULL if every program's first graph, last graph and plan are sound, or else the first fault found. */
const char *build_fault(const Build *build);

#endif
