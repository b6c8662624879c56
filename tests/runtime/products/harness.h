/* Tensors with guards, in either float type, and the runtime's entry points on every instruction set. */
#ifndef TESTS_PRODUCTS_HARNESS_H
#define TESTS_PRODUCTS_HARNESS_H

#include "tests/runtime/products/kernel_set.h"

/* Those that this processor can run, ending in NULL. */
const KernelSet *const *targets(void);

int64_t pick(int64_t least, int64_t most);
bool one_in(int64_t count);

/* Dirty bytes on a cache line, with guards on both sides. Freeing checks the guards. */
void *guarded_new(int64_t bytes);
void guarded_free(void *data, int64_t bytes);

typedef struct {
    int element;
    int64_t count, origin; /* the elements that it spans, and which of them has every index 0 */
    char *data;
} Tensor;

/* Random values in all the room that these axes span. */
Tensor tensor_new(int element, int rank, const int64_t *sizes, const int64_t *strides);
Tensor tensor_copy(Tensor from);
Tensor tensor_rounded(Tensor tensor); /* to bf16, in place */
void tensor_free(Tensor tensor);
void *tensor_origin(Tensor tensor);
double tensor_get(Tensor tensor, int64_t at);
void tensor_set(Tensor tensor, int64_t at, double value);

/* Strides that lay axes out in `order`, outermost first, with random gaps if `gaps`. */
void lay_out(int rank, const int64_t *sizes, const int *order, bool gaps, int64_t *strides);
void shuffle(int count, int *order);

/* What a tensor should hold after a call: the sums where it has elements, and what it held everywhere else. */
typedef struct {
    Tensor before;
    double *sums;
    bool *written;
} Expected;

Expected expected_new(Tensor before);
void expected_add(Expected *expected, int64_t at, double term);
void expected_free(Expected expected);

/* The greatest error, over the greatest element or 1. It is infinite if anything else changed. */
double error_of(const Expected *expected, Tensor result, bool add);

/* A call's output starts as a copy of `before`, with NaN wherever it should be overwritten. */
Tensor output_for(const Expected *expected, bool add);

/* An epilogue that notes what each element of a result held when it ran, and how often it did. */
typedef struct Witness Witness;
Witness *witness_new(const Expected *expected, Tensor result); /* NULL unless the result is dense */
gradc_epilogue *witness_epilogue(Witness *witness);
void witness_check(Witness *witness); /* that it saw each final value once; and frees it */

/* A pool of three threads, which lasts as long as the test. */
gradc_pool *test_pool(void);

#endif
