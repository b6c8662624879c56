/* A file of cases, as README.md describes it, and the models that run them. */
#ifndef TESTS_LIBRARY_TABLE_H
#define TESTS_LIBRARY_TABLE_H

#include "tests/compiler/fixture.h"

/* An `input` or a `layer`. */
typedef struct {
    const char *name, *definition; /* what follows the name */
    bool is_layer, is_float;
} Operand;

typedef struct {
    int number; /* among the file's cases */
    const char *gdl, *title;
    VEC(Operand) operands; /* those that it names */
    int orders;            /* of its derivatives in the fixture */
    bool compiled;
} Row;
typedef VEC(Row) Rows;

typedef struct {
    const char *preamble; /* its dims and functions */
    Rows rows;
    Fixture fixture;
} Table;

Table read_table(const char *topic);

/* Each case has copies of its operands, named as cN_x. It outputs its value as cN. At order 1 the loss is the sum of
 * the cases' scores. At order 2 it is the sum of their gradients, which it outputs as cN_by_x, along fixed directions.
 */
const char *model_text(const Table *table, Rows rows, int order);

#endif
