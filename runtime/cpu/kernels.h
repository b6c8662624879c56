/* What products and convolutions ask of an instruction set. The loops round these kernels are compiled once, for all
 * instruction sets and float types, so every stride and offset here counts bytes. */
#ifndef GRADC_KERNELS_H
#define GRADC_KERNELS_H

#include "runtime/encodings.h"

/* A loop that is written out in full, for a `count` that is constant once inlined. Its bound is the literal `most`
 * because Clang unrolls before it inlines, and would then leave arrays of vectors in memory. */
#define GRADC_UNROLLED(i, count, most) GRADC_UNROLL_BY(12) for (int i = 0; i < (most); i++) if (i < (count))

enum {
    GRADC_TILE_ROWS = 6,      /* of a register tile, on every instruction set */
    GRADC_WIDEST_PANEL = 256, /* bytes; every instruction set's panel divides it */
    GRADC_ROWS_AHEAD = 8,     /* of a copy, that it prefetches: the hardware does not foresee a jump to another page */
    GRADC_SMALL_SIDE = 16,    /* of matrices that are multiplied with no blocking */
    GRADC_MOST_OFFSETS = 384  /* bounds a block's rows, and the sides of one that is packed */
};

/* Where some rows or columns of a tensor lie. */
typedef struct {
    int64_t count;
    bool dense; /* the elements are adjacent in each vector's worth of them */
    int64_t at[GRADC_MOST_OFFSETS];
} gradc_offsets;

/* A matrix cut into panels of as many columns as a register tile has. */
typedef struct {
    char *data;
    int64_t row, panel; /* strides */
} gradc_panels;

/* Where an operand is read. An encoded one has the offsets that it would have as floats, from `at`. */
typedef struct {
    const char *data;
    gradc_encoding encoding;
    int64_t at;
} gradc_source;

/* Memory that will be wanted soon. The address is only a hint, and may lie outside any object. */
typedef struct {
    uintptr_t start;
    int64_t bytes;
} gradc_range;

/* So many steps along the depth, from that offset. */
typedef struct {
    int64_t at, count;
} gradc_segment;

/* c = a b, or c += a b, on operands that fit the cache. */
typedef struct {
    int64_t rows, columns, depth;
    const char *a, *b;
    char *c;
    const int64_t *a_rows, *c_rows;
    const gradc_offsets *c_columns; /* NULL if they are adjacent */
    const int64_t *b_columns;       /* for dots, in place of panels */
    gradc_encoding b_encoding;      /* and as in gradc_source */
    int64_t b_at;
    int64_t a_step, b_step;          /* along the depth */
    const gradc_segment *a_segments; /* which make up the depth; NULL if it is one */
    int64_t b_panel;
    bool add;
    bool pairs;           /* each element is two bf16 values, which are neighbours along the depth */
    gradc_range ahead[2]; /* prefetched evenly during the arithmetic, which so hides the wait for it */
} gradc_block;

/* A run of matrices, none of whose sides is longer than GRADC_SMALL_SIDE. */
typedef struct {
    int64_t count, rows, columns, depth;
    const char *a, *b;
    char *c;
    int64_t a_step, b_step, c_step; /* from matrix to matrix */
    int64_t a_rows[GRADC_SMALL_SIDE], a_depths[GRADC_SMALL_SIDE], b_depths[GRADC_SMALL_SIDE],
        b_columns[GRADC_SMALL_SIDE], c_rows[GRADC_SMALL_SIDE], c_columns[GRADC_SMALL_SIDE];
    bool b_dense, c_dense; /* along the columns, as in gradc_offsets */
    bool add;
} gradc_small_matrices;

typedef struct {
    int64_t element, vector, panel; /* sizes */

    /* With vectors along the columns. Reads whole vectors of b. */
    void (*multiply)(const gradc_block *block);

    /* With vectors along the depth, if both operands are adjacent there. */
    void (*dots)(const gradc_block *block);

    /* A row at a time, with next to no setting up. */
    void (*small_product)(const gradc_small_matrices *matrices);

    /* Copies a matrix to panels. Spare lanes of the last vector get zeros, or copies of the last column. */
    void (*pack)(gradc_panels to, const char *from, const gradc_offsets *rows, const gradc_offsets *columns);
    void (*pack_encoded)(gradc_panels to, gradc_source from, const gradc_offsets *rows, const gradc_offsets *columns);

    /* Each puts pairs in place of floats that hold bf16 values: in each even one of some rows, from it and the next; or
     * in the first half of a row. NULL if the instruction set has no product of pairs. */
    void (*pair_down)(char *data, int64_t stride, int64_t rows, int64_t bytes);
    void (*pair_along)(char *row, int64_t count);

    /* Gives a matrix of adjacent columns, whose rows are `stride` apart, to the block's c. */
    void (*deliver)(const gradc_block *block, const char *from, int64_t stride);

    /* Copies rows of so many bytes. Only convolutions set it. */
    void (*copy)(char *to, int64_t to_stride, const char *from, int64_t from_stride, int64_t rows, int64_t bytes);
} gradc_kernels;

/* A prefetch for each step of each register tile, through one range and then the other. */
typedef struct {
    uintptr_t at, step; /* the step is not 0 */
    uintptr_t second;
    int64_t tiles; /* before the second range */
} gradc_lookahead;

GRADC_INLINE gradc_lookahead gradc_look_ahead(const gradc_block *block, int64_t tiles)
{
    const gradc_range *ranges = block->ahead;
    const float first = (float)ranges[0].bytes, all = first + (float)ranges[1].bytes;
    if (all == 0)
        return (gradc_lookahead){(uintptr_t)block->b, 1, 0, -1};
    const float step = all / (float)(tiles * block->depth) + 1;
    return (gradc_lookahead){ranges[0].start, step < GRADC_ALIGN ? (uintptr_t)step : GRADC_ALIGN, ranges[1].start,
                             (int64_t)((float)tiles * first / all + 0.5f)};
}

/* What lies outside an image, and what an empty sum is. */
static const union {
    double doubles[GRADC_MOST_OFFSETS];
    float floats[GRADC_MOST_OFFSETS];
} gradc_zeros GRADC_UNUSED = {{0}};

/* The room that a row of so many bytes takes in panels, on any instruction set. */
GRADC_INLINE int64_t gradc_panels_width(int64_t bytes)
{
    return gradc_round_up(bytes, bytes < GRADC_WIDEST_PANEL ? GRADC_ALIGN : GRADC_WIDEST_PANEL);
}

/* An odd number of cache lines: rows so far apart fall in different cache sets. */
GRADC_INLINE int64_t gradc_odd_lines(int64_t bytes)
{
    return gradc_round_up(bytes, GRADC_ALIGN) | GRADC_ALIGN;
}

GRADC_INLINE gradc_panels gradc_panels_at(const gradc_kernels *kernels, char *data, int64_t rows, int64_t columns)
{
    int64_t row = gradc_min(kernels->panel, (columns * kernels->element + kernels->vector - 1) & -kernels->vector);
    return (gradc_panels){data, row, rows * row};
}

#endif
