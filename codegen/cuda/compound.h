/* A kernel that runs several steps of a plan: its parameters, the names of its sizes and buffers, and its launcher. */
#ifndef CODEGEN_CUDA_COMPOUND_H
#define CODEGEN_CUDA_COMPOUND_H

#include "codegen/unit.h"

typedef struct {
    Unit *unit;
    Arena *arena;
    const Step *step; /* a loop, or a product with an epilogue */
    Size add;         /* the plan's */
    Parameters *parameters;
    Emitter body, pointers; /* into its own space */
    Buffers own;
    SizeList indices; /* of the open loops */
} Compound;

Compound compound_new(Unit *unit, const Plan *plan, const Step *step, Parameters *parameters);

const char *compound_size(Compound *r, Size size);
const char *compound_int(Compound *r, Size size); /* the same in 32 bits */
const char *compound_pointer(Compound *r, Buffer *buffer);
const char *compound_place(Compound *r, Buffer *buffer, Size offset);

/* A call of the kernel's function, whose arguments start with `first`. */
const char *compound_call(Compound *r, const Step *step, const char *first);

void emit_step_heading(Compound *r, const Step *step);

/* The names of constants, and an expression. */
typedef struct {
    const char *threads, *resident, *blocks;
} Launch;

/* Prints the kernel, which has these lines, and its launcher, unless equal ones exist. Returns the launcher's name. */
const char *emit_compound(Compound *r, const Emitter *lines, Launch launch);

#endif
