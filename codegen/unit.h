/* What is printed of a model: its plans, as C functions. */
#ifndef CODEGEN_UNIT_H
#define CODEGEN_UNIT_H

#include "codegen/labels.h"

/* The parts of the runtime that a float type's code needs. */
/* What a pointer to the buffer points to. */
static inline const char *c_element(const Buffer *buffer)
{
    return buffer->encoding ? "uint16_t" : c_type(buffer->type);
}

enum { NEEDS_VECTORS = 1, NEEDS_MATH = 2, NEEDS_RANDOM = 4, NEEDS_PRODUCT = 8, NEEDS_CONV = 16, NEEDS_ENCODINGS = 32 };

/* What a step's function takes, after the call. */
typedef struct {
    SizeList symbols;
    Buffers buffers;
} Parameters;

typedef struct Unit Unit;

/* A back end's way to print a kernel, into what become the unit's `functions` and `kernels`. Without a name it uses
 * none of the model's either, so that equal kernels have equal text. */
typedef Parameters KernelPrinter(Unit *unit, const Step *step, const char *name, Emitter *functions, Emitter *kernels);

struct Unit {
    Arena *arena;
    const Build *build;
    KernelPrinter *print_kernel;
    Emitter functions;    /* launchers and programs, and the CPU's tables: compiled once */
    Emitter kernels;      /* compiled for each instruction set, or for the GPU */
    Emitter scalars;      /* the CPU's kernels that have no vectors: compiled once */
    Strings vector_names; /* of the CPU's */
    Strings faults;       /* a gradc_fault for each check */
    unsigned needs[TYPE_COUNT];
    Map known; /* a function's name, by its text */
    int names;
    bool profile;
    bool resident, chains; /* it has such kernels, of several steps */
    Strings timers;        /* the rows of their table */
};

Unit unit_new(const Build *build, KernelPrinter *print_kernel, bool profile);

/* These print a function, unless one with the same text exists, and return its name. */
const char *emit_program(Unit *unit, const Program *program);
const char *emit_kernel(Unit *unit, const Step *step, Parameters *parameters);
const char *emit_call(Unit *unit, const Step *step, bool epilogue, Parameters *parameters);

/* The name of the function whose text is `key`. If there is none, it is given one, and `is_new` is set. */
const char *function_for(Unit *unit, const char *key, const char *hint, bool *is_new);
const char *table_name(Unit *unit, const Node *node);
const char *symbol_local(Arena *arena, const Symbol *symbol, int number);

/* The text's position in the list, to which it is added if it is new. */
int string_number(Arena *arena, Strings *list, const char *text);

/* The symbol's position among the parameters, to which it is added if it is new. */
int parameter_symbol(Arena *arena, Parameters *parameters, Size symbol);
int parameter_buffer(Arena *arena, Buffers *buffers, Buffer *buffer); /* likewise */

#endif
