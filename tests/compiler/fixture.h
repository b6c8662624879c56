/* Holds generated code against PyTorch's saved results. `tests/reference/check --help` gives their layout. */
#ifndef TESTS_COMPILER_FIXTURE_H
#define TESTS_COMPILER_FIXTURE_H

#include "tests/compiler/library.h"

typedef struct {
    Type type;
    int rank;
    int64_t shape[GRADC_MAX_RANK], count;
    const Scalar *values;
} Saved;

/* A safetensors file, whose tensors are named GROUP/NAME. */
typedef struct {
    const char *path;
    Map tensors;
    Strings names;
} Fixture;

Fixture read_fixture(const char *path);
int count_saved(const Fixture *fixture, const char *group);
const Saved *find_saved(const Fixture *fixture, const char *group, const char *name);    /* or NULL */
const Scalar *saved_values(const Fixture *fixture, const char *group, const char *name); /* it must be there */

/* On each instruction set that the library carries. Every expected tensor in the file must get compared. */
void check_against_fixture(const Library *library, const char *path);

#endif
