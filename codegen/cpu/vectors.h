/* Prints one kernel's body for the CPU. */
#ifndef CODEGEN_CPU_VECTORS_H
#define CODEGEN_CPU_VECTORS_H

#include "codegen/nest.h"

/* lanes.c */
Size lane_step(const Nest *n, Size size); /* NULL if lanes are not evenly spaced */
void choose_vectors(Nest *n);

/* vectors.c */
/* With each name that starts with v_ renamed for the lanes' type. */
const char *with_prefix(const Nest *n, const char *form);

/* Fills in a form: v_ becomes the vectors' prefix. */
const char *nest_form(const Nest *n, const char *format, ...) PRINTF_LIKE(2, 3);
const char *vector_definition(Nest *n, const Expr *expr, const char **type);
const char *vector_of(Nest *n, const Expr *expr);
const char *vector_ramp(Nest *n, Size size);
void emit_vector_store(Nest *n, const Store *store, const char *value);

/* kernel.c */
KernelPrinter print_cpu_kernel;

/* What threads share. Each `turns` of the outermost loop have `within` units, which follow one another. */
typedef struct {
    Size count, within;
    int64_t turns;
} Units;

/* loops.c: prints the body. */
Units emit_loops(Nest *n);

#endif
