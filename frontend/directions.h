/* The graphs behind the entry points `hvp` and `jvp`. */
#ifndef FRONTEND_DIRECTIONS_H
#define FRONTEND_DIRECTIONS_H

#include "frontend/frontend.h"

/* Adds an input for the direction of each parameter and `grad input`, and the graphs that the options ask for. False if
 * it reported an error. */
bool add_directions(Model *model, const FrontendOptions *options, Diagnostics *diagnostics);

#endif
