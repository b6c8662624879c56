/* The register tile, which does nearly all the arithmetic of products and convolutions: up to six rows of a, read
 * where they lie and broadcast, against a panel of b. */
#ifndef GRADC_MULTIPLY_VEC_H
#define GRADC_MULTIPLY_VEC_H

#include "runtime/cpu/kernels.h"
#include "runtime/cpu/pairs.vec.h"

/* 24 sums where there are 32 registers, and 12 where there are 16. */
#if GRADC_TARGET == GRADC_TARGET_AVX512 || GRADC_TARGET == GRADC_TARGET_NEON
enum { v_tile_vectors = 4 };
#else
enum { v_tile_vectors = 2 };
#endif
enum { v_tile_columns = v_tile_vectors * v_lanes };

/* Some strips of rows, each a row of tiles. A row may be repeated, to make an odd number even. */
typedef struct {
    const int64_t *a_rows, *c_rows;
    const char *b;
    char *c;
    int64_t count, panels;
    bool add;
} v_strips;

typedef v_vec v_sums[GRADC_TILE_ROWS][v_tile_vectors];

/* One step along the depth. Here and below `pairs`, `rows` and `vectors` are constants, so the sums stay in registers.
 */
GRADC_INLINE void v_tile_step(bool pairs, int rows, int vectors, v_sums sum, const char *const *a, int64_t a_at,
                              const v_real *b)
{
    v_vec row[v_tile_vectors];
    GRADC_UNROLLED (j, vectors, v_tile_vectors)
        row[j] = v_load(b + j * v_lanes);
    GRADC_UNROLLED (i, rows, GRADC_TILE_ROWS) {
#if defined(__aarch64__) && defined(__GNUC__) && !defined(__clang__)
        if (i == GRADC_TILE_ROWS / 2) /* GCC would load all six elements first, and run out of registers */
            __asm__ volatile("");
#endif
        const v_vec element = v_splat(*(const v_real *)(a[i] + a_at));
        GRADC_UNROLLED (j, vectors, v_tile_vectors)
            sum[i][j] = pairs ? v_fma_pairs(element, row[j], sum[i][j]) : v_fma(element, row[j], sum[i][j]);
    }
}

/* Every load comes before any store, for the repeated row's sake. */
GRADC_INLINE void v_tile_finish(int rows, int vectors, v_sums sum, char *c, const int64_t *c_rows, bool add)
{
    if (add) {
        GRADC_UNROLLED (i, rows, GRADC_TILE_ROWS)
            GRADC_UNROLLED (j, vectors, v_tile_vectors)
                sum[i][j] += v_load((v_real *)(c + c_rows[i]) + j * v_lanes);
    }
    GRADC_UNROLLED (i, rows, GRADC_TILE_ROWS) {
        v_real *row = (v_real *)(c + c_rows[i]);
        GRADC_UNROLLED (j, vectors, v_tile_vectors)
            v_store(row + j * v_lanes, sum[i][j]);
    }
}

/* Returns where the prefetches have got to. They count the steps too. */
GRADC_INLINE uintptr_t v_tile_sum(bool pairs, int rows, int vectors, v_sums sum, const gradc_block *block,
                                  const char *const *a, const char *b, uintptr_t ahead, uintptr_t ahead_step)
{
    const int64_t a_step = block->a_step, b_step = block->b_step;
    const gradc_segment *segment = block->a_segments;
    for (int64_t left = block->depth, count; left > 0; left -= count) {
        count = segment ? segment->count : left;
        int64_t a_at = segment ? segment++->at : 0;
        const uintptr_t end = ahead + ahead_step * (uintptr_t)count;
        do {
            GRADC_PREFETCH((const void *)ahead);
            v_tile_step(pairs, rows, vectors, sum, a, a_at, (const v_real *)b);
            a_at += a_step;
            b = (const char *)((uintptr_t)b + (uintptr_t)b_step);
        } while ((ahead += ahead_step) != end);
    }
    return ahead;
}

/* Sums start from zero and meet c at the end, which makes a long sum a blocked one. */
GRADC_INLINE void v_tiles(bool pairs, int rows, int vectors, const gradc_block *block, const v_strips *strips,
                          gradc_lookahead *ahead)
{
    for (int64_t first = 0; first < strips->count * GRADC_TILE_ROWS; first += GRADC_TILE_ROWS) {
        const int64_t *c_rows = strips->c_rows + first;
        const char *a[GRADC_TILE_ROWS];
        GRADC_UNROLLED (i, rows, GRADC_TILE_ROWS)
            a[i] = block->a + strips->a_rows[first + i];
        for (int64_t panel = 0; panel < (vectors < v_tile_vectors ? 1 : strips->panels); panel++) {
            char *c = strips->c + panel * (int64_t)sizeof(v_real[v_tile_columns]);
            v_sums sum;
            GRADC_UNROLLED (i, rows, GRADC_TILE_ROWS) {
                GRADC_UNROLLED (j, vectors, v_tile_vectors) {
                    sum[i][j] = v_splat(0);
                    if (j * sizeof(v_vec) % GRADC_ALIGN == 0)
                        GRADC_PREFETCH((v_real *)(c + c_rows[i]) + j * v_lanes);
                }
            }
            ahead->at = v_tile_sum(pairs, rows, vectors, sum, block, a, strips->b + panel * block->b_panel,
                                   ahead->tiles-- ? ahead->at : ahead->second, ahead->step);
            v_tile_finish(rows, vectors, sum, c, c_rows, strips->add);
        }
    }
}

GRADC_INLINE void v_tiles_of_width(bool pairs, int rows, int vectors, const gradc_block *block, const v_strips *strips,
                                   gradc_lookahead *ahead)
{
    if (rows > 4)
        v_tiles(pairs, 6, vectors, block, strips, ahead);
    else if (rows > 2 || vectors < v_tile_vectors)
        v_tiles(pairs, 4, vectors, block, strips, ahead);
    else
        v_tiles(pairs, 2, vectors, block, strips, ahead);
}

GRADC_INLINE void v_any_tiles(bool pairs, int rows, int vectors, const gradc_block *block, const v_strips *strips,
                              gradc_lookahead *ahead)
{
    if (vectors == v_tile_vectors)
        v_tiles_of_width(pairs, rows, v_tile_vectors, block, strips, ahead);
#if GRADC_TARGET == GRADC_TARGET_AVX512 || GRADC_TARGET == GRADC_TARGET_NEON
    else if (vectors == 3)
        v_tiles_of_width(pairs, rows, 3, block, strips, ahead);
    else if (vectors == 2)
        v_tiles_of_width(pairs, rows, 2, block, strips, ahead);
#endif
    else
        v_tiles_of_width(pairs, rows, 1, block, strips, ahead);
}

static GRADC_UNUSED GRADC_NOINLINE void v_run_strips(int rows, int vectors, const gradc_block *block,
                                                     const v_strips *strips, gradc_lookahead *ahead)
{
#ifndef GRADC_NO_PAIRS
    if (v_has_pairs && block->pairs) {
        v_any_tiles(true, rows, vectors, block, strips, ahead);
        return;
    }
#endif
    v_any_tiles(false, rows, vectors, block, strips, ahead);
}

/* Gives `count` adjacent values to a row of the block's c, from column `first`, which starts a vector. */
static GRADC_UNUSED GRADC_NOINLINE void v_deliver_row(const gradc_block *block, char *row, int64_t first, int64_t count,
                                                      const v_real *from)
{
    const gradc_offsets *columns = block->c_columns;
    const bool add = block->add;
    int64_t j = 0;
    for (v_real *to = (v_real *)row + first; !columns && j + v_lanes <= count; j += v_lanes)
        v_store(to + j, add ? v_load(from + j) + v_load(to + j) : v_load(from + j));
    for (; columns && columns->dense && j + v_lanes <= count; j += v_lanes) {
        v_real *to = (v_real *)(row + columns->at[first + j]);
        v_store(to, add ? v_load(from + j) + v_load(to) : v_load(from + j));
    }
#if GRADC_TARGET == GRADC_TARGET_AVX512 /* elsewhere a masked store is no faster than its elements */
    if (j < count && (!columns || columns->dense)) {
        v_real *to = columns ? (v_real *)(row + columns->at[first + j]) : (v_real *)row + first + j;
        const v_vec rest = v_load_n(from + j, count - j);
        v_store_n(to, add ? rest + v_load_n(to, count - j) : rest, count - j);
        return;
    }
#endif
    for (; j < count; j++) {
        v_real *to = columns ? (v_real *)(row + columns->at[first + j]) : (v_real *)row + first + j;
        *to = add ? from[j] + *to : from[j];
    }
}

static GRADC_UNUSED void v_deliver(const gradc_block *block, const char *from, int64_t stride)
{
    const int64_t bytes = block->c_columns ? 0 : block->columns * (int64_t)sizeof(v_real);
    for (int64_t i = 0; i < block->rows; i++) {
        for (int64_t at = 0; i + GRADC_ROWS_AHEAD < block->rows && at < bytes; at += GRADC_ALIGN)
            GRADC_PREFETCH(block->c + block->c_rows[i + GRADC_ROWS_AHEAD] + at);
        v_deliver_row(block, block->c + block->c_rows[i], 0, block->columns, (const v_real *)(from + i * stride));
    }
}

/* Does the columns from `first` on through a buffer: those of a ragged panel, or of a c whose columns are apart. */
static GRADC_UNUSED GRADC_NOINLINE void v_buffered_strips(const gradc_block *block, const v_strips *strips, int rows,
                                                          int64_t first, gradc_lookahead *ahead)
{
    enum { row = sizeof(v_real[v_tile_columns]) };
    static const int64_t tile_rows[GRADC_TILE_ROWS] = {0, row, 2 * row, 3 * row, 4 * row, 5 * row};
    v_real tile[GRADC_TILE_ROWS][v_tile_columns];
    v_strips one = {NULL, tile_rows, NULL, (char *)tile, 1, 1, false};
    for (int64_t top = 0; top < strips->count * GRADC_TILE_ROWS; top += GRADC_TILE_ROWS) {
        for (int64_t j = first; j < block->columns; j += v_tile_columns) {
            const int64_t count = gradc_min(v_tile_columns, block->columns - j);
            one.a_rows = strips->a_rows + top;
            one.b = block->b + j / v_tile_columns * block->b_panel;
            v_run_strips(rows, (int)gradc_ceil_div(count, v_lanes), block, &one, ahead);
            for (int i = 0; i < rows; i++)
                v_deliver_row(block, block->c + strips->c_rows[top + i], j, count, tile[i]);
        }
    }
}

/* So many strips of so many rows, across all the block's columns. */
GRADC_INLINE void v_multiply_strips(const gradc_block *block, const int64_t *a_rows, const int64_t *c_rows,
                                    int64_t count, int rows, gradc_lookahead *ahead)
{
    const int64_t panels = block->c_columns ? 0 : block->columns / v_tile_columns;
    const int64_t done = panels * v_tile_columns, rest = block->columns - done;
    v_strips strips = {a_rows, c_rows, block->b, block->c, count, panels, block->add};
    if (panels)
        v_run_strips(rows, v_tile_vectors, block, &strips, ahead);
    if (block->c_columns || rest % v_lanes) {
        v_buffered_strips(block, &strips, rows, done, ahead);
    } else if (rest) {
        strips.c += done * (int64_t)sizeof(v_real);
        strips.b += panels * block->b_panel;
        v_run_strips(rows, (int)(rest / v_lanes), block, &strips, ahead);
    }
}

/* A strip of a stays in the first cache while the panels of b stream from the second. The depth is not 0. */
static GRADC_UNUSED void v_multiply(const gradc_block *block)
{
    gradc_lookahead ahead = gradc_look_ahead(block, gradc_ceil_div(block->rows, GRADC_TILE_ROWS) *
                                                        gradc_ceil_div(block->columns, v_tile_columns));
    const int64_t over = block->rows % GRADC_TILE_ROWS; /* two rows cannot hide latency, so 7 and 8 are halved */
    const int64_t whole = block->rows / GRADC_TILE_ROWS - (block->rows > GRADC_TILE_ROWS && (over == 1 || over == 2));
    int64_t a_rows[GRADC_TILE_ROWS], c_rows[GRADC_TILE_ROWS];
    for (int64_t first = 0, rows, count; first < block->rows; first += count * rows) {
        const bool even = first < whole * GRADC_TILE_ROWS;
        const int64_t left = block->rows - first;
        count = even ? whole : 1;
        rows = even ? GRADC_TILE_ROWS : left > GRADC_TILE_ROWS ? 4 : left;
        for (int i = 0; !even && i < GRADC_TILE_ROWS; i++) {
            a_rows[i] = block->a_rows[first + gradc_min(i, rows - 1)];
            c_rows[i] = block->c_rows[first + gradc_min(i, rows - 1)];
        }
        v_multiply_strips(block, even ? block->a_rows : a_rows, even ? block->c_rows : c_rows, count, (int)rows,
                          &ahead);
    }
}

#endif
