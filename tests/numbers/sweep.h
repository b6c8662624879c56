/* Holds functions and their gradients against their textbook formulas, over the whole range of a float type. A formula
 * runs in so many bits that nothing in it overflows or cancels, and its gradient is a difference quotient. */
#ifndef TESTS_NUMBERS_SWEEP_H
#define TESTS_NUMBERS_SWEEP_H

#include "tests/numbers/big.h"
#include "tests/numbers/kit.h"

enum { WIDEST = 5 };

typedef enum {
    POSITIVE = 1,  /* its arguments are */
    FINITE = 2,    /* it has no limit at infinity */
    STEEP = 4,     /* an exponential magnifies its argument's rounding, by the logarithm of the result */
    ROW = 8,       /* its arguments are a row. Errors count against the largest result or gradient of the row */
    MASKED = 16,   /* some of them may be -inf */
    STEPPED = 32,  /* its gradient is 0 */
    FRACTION = 64, /* its arguments lie from -1 to 1 */
} Trait;

/* The size that an error counts against where the result itself is smaller, given the arguments. */
typedef double Floor(const double *x);

typedef struct {
    const char *gdl; /* binds y, of [R, results], from x, of [R, arguments] */
    Big (*formula)(const Big *x, int result);
    int arguments, results;
    unsigned traits;
    Floor *value_floor, *gradient_floor;
} Function;

/* Each error must be within 16 roundings. */
void sweep(const Function *functions, int count, Type type, int64_t budget);

#endif
