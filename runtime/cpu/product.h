/* Matrix products. The work is cut into units that share nothing, so threads never wait for each other: a unit packs
 * its own block of b, which stays in its core's second cache, and runs rows of a over it. */
#ifndef GRADC_PRODUCT_H
#define GRADC_PRODUCT_H

#include "runtime/cpu/axes.h"
#include "runtime/cpu/epilogue.h"

/* For a method's `pairs`. */
#define GRADC_PAIRS(call) ((call)->multiplies_bf16)

/* The most rows that go to the kernel at a time, and so the largest strip. */
enum { GRADC_MOST_ROWS = 16 * GRADC_TILE_ROWS };

/* A thread's scratch, in the order in which it lies. The parts' sums follow all the threads'. */
typedef struct {
    int64_t b, a, run;
} gradc_product_scratch;

GRADC_INLINE gradc_product_scratch gradc_product_scratch_of(const gradc_product_method *method, int64_t element)
{
    int64_t row = method->columns * element, depth = method->depth;
    int64_t width = method->form == GRADC_B_BLOCKS     ? gradc_panels_width(row)
                    : method->form == GRADC_B_IN_PLACE ? GRADC_ALIGN
                                                       : 0;
    int64_t a =
        gradc_max(method->strip * gradc_odd_lines(depth * element), depth * gradc_odd_lines(method->strip * element));
    return (gradc_product_scratch){depth * width, method->strip ? a : 0, method->run ? method->rows * row : 0};
}

/* A box of the m x k matrix a, or of k x m. */
typedef struct {
    int64_t row, rows, column, columns;
} gradc_box;

enum { GRADC_MOST_SEGMENTS = 32 };

/* Where a gathered box's rows lie, or its columns. An element's offset is the sum of its row's and its column's. */
typedef struct {
    int64_t count, step;
    gradc_segment segments[GRADC_MOST_SEGMENTS];
} gradc_segments;

/* An operand a that lies nowhere, as a convolution's patches do. `gather` writes a box, and says where its rows and its
 * columns lie. They may overlap, unless `room` is 0. The room for rows of whole cache lines is always there. */
typedef struct {
    void (*gather)(const void *context, const char *a, gradc_box box, char *to, int64_t room, gradc_segments sides[2]);
    gradc_range (*range)(const void *context, const char *a, gradc_box box); /* roughly what that reads anew */
    const void *context;
    bool transposed; /* its rows are k */
} gradc_gatherer;

typedef struct {
    const gradc_kernels *kernels;
    const void *a, *b;
    void *c;
    bool add;
    gradc_pool *pool;
    void *scratch;
    gradc_epilogue *epilogue; /* NULL for none, or if c will change again */
} gradc_operands;

/* The shape as a method sees it: swapped if need be, simplified, and with strides in bytes. */
GRADC_INLINE gradc_product gradc_product_oriented(const gradc_product *shape, bool swap, int64_t element)
{
    static const int tensors[4] = {GRADC_A | GRADC_B | GRADC_C, GRADC_A | GRADC_C, GRADC_B | GRADC_C,
                                   GRADC_A | GRADC_B};
    const gradc_axes *from[4] = {&shape->batch, &shape->m, &shape->n, &shape->k};
    gradc_product out;
    gradc_axes *to[4] = {&out.batch, swap ? &out.n : &out.m, swap ? &out.m : &out.n, &out.k};
    for (int group = 0; group < 4; group++) {
        *to[group] = gradc_axes_simplified(from[group], tensors[group], element);
        for (int i = 0; swap && i < to[group]->count; i++) {
            gradc_axis *axis = &to[group]->axis[i];
            *axis = (gradc_axis){axis->size, axis->b, axis->a, axis->c};
        }
    }
    return out;
}

/* For an epilogue: the elements from one row of a dense c to the next. */
GRADC_FN int64_t gradc_row_of_result(const gradc_product *shape, const gradc_product_method *method);

/* `gatherer` is NULL for an ordinary a. */
GRADC_FN void gradc_product_run(const gradc_product *shape, const gradc_product_method *method,
                                const gradc_operands *operands, const gradc_gatherer *gatherer);

/* Packs the operands' b into their c. */
GRADC_FN void gradc_product_pack(const gradc_product *shape, const gradc_product_method *method,
                                 const gradc_operands *operands);

/* What a model calls. There is one of each for every instruction set and float type. */
typedef void gradc_product_function(const gradc_product *shape, const gradc_product_method *method, const void *a,
                                    const void *b, void *c, bool add, gradc_pool *pool, void *scratch,
                                    gradc_epilogue *epilogue);
typedef void gradc_product_packer(const gradc_product *shape, const gradc_product_method *method, const void *b,
                                  void *packed, gradc_pool *pool);

/* The room that one k of one batch takes in a packed b. */
GRADC_INLINE int64_t gradc_packed_row_bytes(const gradc_product_method *method, int64_t n, int64_t element)
{
    return n / method->columns * gradc_panels_width(method->columns * element) +
           gradc_panels_width(n % method->columns * element);
}

#endif
