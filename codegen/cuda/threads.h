/* Prints one kernel's body for a GPU. */
#ifndef CODEGEN_CUDA_THREADS_H
#define CODEGEN_CUDA_THREADS_H

#include "codegen/nest.h"
#include "ir/plan/grid.h"

typedef struct {
    Nest n;
    Grid grid;
    const char *index; /* the type of positions: int wherever they fit, since a GPU divides those far faster */
    const char *index_max;
} Threads;

/* threads.c */

const char *block_number(const Threads *t); /* among those that the kernel needs */

/* Declares the indices of those loops from a number that counts their turns, where a turn of the innermost loop takes
 * `lanes` elements. */
void emit_indices(Threads *t, Axes loops, const char *number, int lanes);

/* The number of such turns. */
Size count_turns(const Threads *t, Axes loops, int lanes);

/* Declares `turns`: those of the serial loops, or none if `unit` is past the last. */
void emit_turn_count(Threads *t, Size units, int lanes);

/* Each of these prints a body, and returns the number of blocks. */
const char *emit_teams(Threads *t);
const char *emit_scan(Threads *t);
const char *emit_scatter(Threads *t);

/* kernel.c */
KernelPrinter print_cuda_kernel;

#endif
