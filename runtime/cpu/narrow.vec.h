/* The kernels of convolutions with narrow groups. */
#ifndef GRADC_NARROW_VEC_H
#define GRADC_NARROW_VEC_H

#include "runtime/cpu/multiply.vec.h"
#include "runtime/cpu/narrow.h"

/* A tile is some pixels, or taps, by some rows of the table. An exchange among its rows must stay in one vector. */
enum { v_narrow_rows = 3, v_narrow_width = 4, v_exchanged_width = v_lanes < 4 ? v_lanes : 4 };
enum { v_exchanged_rows = GRADC_TILE_ROWS * v_tile_vectors / v_narrow_width }; /* as many sums as a product's tile */

typedef v_vec v_narrow_sums[GRADC_TILE_ROWS][v_narrow_width];

/* A tile's terms: a[i] times row d of b, for each pair of offsets and each vector of channels. */
typedef struct {
    const char *a[GRADC_TILE_ROWS], *b;
    const int64_t *a_terms, *b_terms;
    int64_t terms, channels, b_row;
} v_narrow_terms;

/* Keeps GCC from loading a vector again for each use, where there are registers to spare. */
GRADC_INLINE v_vec v_held(v_vec x)
{
#if defined(__GNUC__) && GRADC_TARGET == GRADC_TARGET_AVX512 && !defined(GRADC_GENERIC_VECTORS)
    __asm__("" : "+v"(x));
#endif
    return x;
}

/* Adds one vector of channels. `rows` and `width` are constants. */
GRADC_INLINE void v_narrow_steps(int rows, int width, v_narrow_sums sum, const v_narrow_terms *t, int64_t channel,
                                 int64_t lanes)
{
    for (int64_t term = 0; term < t->terms; term++) {
        v_vec a[GRADC_TILE_ROWS];
        GRADC_UNROLLED (i, rows, 6)
            a[i] = v_load_n((const v_real *)(t->a[i] + t->a_terms[term]) + channel, lanes);
        GRADC_UNROLLED (d, width, 4) {
            const v_vec b = v_held(v_load_n((const v_real *)(t->b + t->b_terms[term] + d * t->b_row) + channel, lanes));
            GRADC_UNROLLED (i, rows, 6)
                sum[i][d] = v_fma(a[i], b, sum[i][d]);
        }
    }
}

GRADC_INLINE void v_narrow_tile_of(int rows, int width, const v_narrow_terms *t, v_narrow_sums out)
{
    v_narrow_sums sum;
    GRADC_UNROLLED (n, rows * width, 12)
        sum[n / width][n % width] = v_splat(0);
    int64_t channel = 0;
    for (; channel + v_lanes <= t->channels; channel += v_lanes)
        v_narrow_steps(rows, width, sum, t, channel, v_lanes);
    if (channel < t->channels)
        v_narrow_steps(rows, width, sum, t, channel, t->channels % v_lanes);
    GRADC_UNROLLED (n, rows * width, 12)
        out[n / width][n % width] = sum[n / width][n % width];
}

static GRADC_UNUSED GRADC_NOINLINE void v_narrow_tile(int64_t rows, int64_t width, const v_narrow_terms *t,
                                                      v_narrow_sums out)
{
    if (width == 4 && rows == 1)
        v_narrow_tile_of(1, 4, t, out);
    else if (width == 4)
        v_narrow_tile_of(3, 4, t, out);
    else if (width == 3 && rows == 1)
        v_narrow_tile_of(1, 3, t, out);
    else if (width == 3)
        v_narrow_tile_of(3, 3, t, out);
    else if (width == 2)
        v_narrow_tile_of(3, 2, t, out);
    else
        v_narrow_tile_of(3, 1, t, out);
}

/* Lane j gets lane j ^ distance, ignoring the bits that lie beyond a vector. */
GRADC_INLINE v_vec v_exchange_by(v_vec x, int64_t distance)
{
#if GRADC_TARGET == GRADC_TARGET_PORTABLE
    (void)distance;
#else
    x = distance & 3 ? v_exchange(x, (int)(distance & 3)) : x;
    x = distance & 4 ? v_exchange(x, 4) : x;
    x = distance & 8 ? v_exchange(x, 8) : x;
#endif
    return x;
}

/* A walk across pixels, a few channels at a time, defeats the processor's own prefetching. Over all channels, this
 * fetches in order the pixels that follow a run of `count`, which mostly belong to the next line. */
GRADC_INLINE void v_fetch_next_run(const char *run, int64_t step, int64_t count, int64_t first, int64_t last,
                                   int64_t channel)
{
    const uintptr_t share = (uintptr_t)run + (uintptr_t)(count * (step + channel * (int64_t)sizeof(v_real)));
    for (int64_t i = first; i < last; i++)
        GRADC_PREFETCH((const void *)(share + (uintptr_t)i * sizeof(v_vec)));
}

/* ---- The output and the input's gradient ---- */

/* The tile of `rows` pixels from `first`, and `width` rows of the table from `d`, on `count` channels. */
GRADC_INLINE void v_sum_taps(const gradc_narrow *narrow, const gradc_channel_sums *sums, gradc_box box, int64_t channel,
                             int64_t count, v_narrow_sums out)
{
    const int64_t at = channel * (int64_t)sizeof(v_real);
    v_narrow_terms t = {
        {NULL}, sums->b + box.column * narrow->row + at, sums->a_terms, sums->b_terms, sums->terms, count, narrow->row};
    GRADC_UNROLLED (i, v_narrow_rows, 3)
        t.a[i] = sums->a + (box.row + gradc_min(i, box.rows - 1)) * sums->a_step + at;
    v_narrow_tile(box.rows, box.columns, &t, out);
}

GRADC_INLINE v_real *v_result_pixel(const gradc_channel_sums *sums, int64_t pixel)
{
    return (v_real *)(sums->c + pixel * sums->c_step);
}

/* One vector of results, for some pixels from `first`. `rows` and `width` are constants. */
GRADC_INLINE void v_exchanged_tile(int rows, int width, int64_t lanes, const gradc_narrow *narrow,
                                   const gradc_channel_sums *sums, int64_t first, int64_t channel)
{
    v_narrow_terms t = {.a_terms = sums->a_terms, .b_terms = sums->b_terms, .terms = sums->terms, .b_row = narrow->row};
    char *const c = sums->c + first * sums->c_step + channel * (int64_t)sizeof(v_real);
    const int64_t c_step = sums->c_step;
    GRADC_UNROLLED (i, rows, 6)
        t.a[i] = sums->a + (first + i) * sums->a_step;
    for (int64_t d = 0; d < narrow->width; d += width) {
        const bool add = sums->add || d;
        v_narrow_sums sum;
        GRADC_UNROLLED (i, rows, 6)
            GRADC_UNROLLED (j, width, 4)
                sum[i][j] = v_splat(0);
        t.b = sums->b + d * narrow->row;
        v_narrow_steps(rows, width, sum, &t, channel ^ (d & -v_lanes), lanes);
        GRADC_UNROLLED (i, rows, 6) {
            v_real *to = (v_real *)(c + i * c_step);
            GRADC_UNROLLED (j, width - 1, 3)
                sum[i][0] += v_exchange_by(sum[i][j + 1], j + 1);
            sum[i][0] = v_exchange_by(sum[i][0], d & -width);
            v_store_n(to, add ? sum[i][0] + v_load_n(to, lanes) : sum[i][0], lanes);
        }
    }
}

/* One vector of results, for all the pixels. */
static GRADC_UNUSED GRADC_NOINLINE void v_fold_by_exchange(const gradc_narrow *narrow, const gradc_channel_sums *sums,
                                                           int64_t channel)
{
    const int64_t lanes = gradc_min(v_lanes, sums->channels - channel);
    const bool whole = lanes == v_lanes && narrow->width >= v_exchanged_width;
    for (int64_t first = 0, rows; first < sums->results; first += rows) {
        const int64_t left = sums->results - first;
        rows = whole && left >= v_exchanged_rows ? v_exchanged_rows : left > 1 && narrow->width > 1 ? 2 : 1;
        v_fetch_next_run(sums->c, sums->c_step, sums->results, first, first + rows, channel);
        if (sums->terms)
            v_fetch_next_run(sums->a + sums->a_terms[sums->terms - 1], sums->a_step, sums->results, first, first + rows,
                             channel);
        if (rows == v_exchanged_rows)
            v_exchanged_tile(v_exchanged_rows, v_exchanged_width, v_lanes, narrow, sums, first, channel);
        else if (whole && rows == 2)
            v_exchanged_tile(2, v_exchanged_width, v_lanes, narrow, sums, first, channel);
        else if (whole)
            v_exchanged_tile(1, v_exchanged_width, v_lanes, narrow, sums, first, channel);
        else if (rows == 2)
            v_exchanged_tile(2, v_lanes > 1 ? 2 : 1, lanes, narrow, sums, first, channel);
        else
            v_exchanged_tile(1, 1, lanes, narrow, sums, first, channel);
    }
}

GRADC_INLINE void v_fold_by_total(const gradc_narrow *narrow, const gradc_channel_sums *sums, gradc_box box,
                                  int64_t group)
{
    v_narrow_sums tile;
    v_sum_taps(narrow, sums, box, group * narrow->sources, narrow->sources, tile);
    for (int64_t i = 0; i < box.rows; i++) {
        v_real *to = v_result_pixel(sums, box.row + i) + group * narrow->width + box.column;
        for (int64_t d = 0; d < box.columns; d++)
            to[d] = v_total(tile[i][d]) + (sums->add ? to[d] : 0);
    }
}

/* So many groups from `group`, whose channels fit a chunk. */
GRADC_INLINE void v_fold_by_scalars(const gradc_narrow *narrow, const gradc_channel_sums *sums, gradc_box box,
                                    int64_t group, int64_t groups)
{
    const int64_t sources = narrow->sources, width = narrow->width, count = groups * sources;
    const bool add = sums->add;
    v_real lanes[v_narrow_rows][v_narrow_width][GRADC_NARROW_CHUNK];
    for (int64_t j = 0; j < count; j += v_lanes) {
        v_narrow_sums tile;
        v_sum_taps(narrow, sums, box, group * sources + j, gradc_min(v_lanes, count - j), tile);
        for (int64_t i = 0; i < box.rows; i++)
            for (int64_t d = 0; d < box.columns; d++)
                v_store(&lanes[i][d][j], tile[i][d]);
    }
    for (int64_t i = 0; i < box.rows; i++) {
        for (int64_t d = 0; d < box.columns; d++) {
            v_real *to = v_result_pixel(sums, box.row + i) + group * width + box.column + d;
            for (int64_t g = 0; g < groups; g++) {
                v_real sum = lanes[i][d][g * sources];
                for (int64_t j = 1; j < sources; j++)
                    sum += lanes[i][d][g * sources + j];
                to[g * width] = add ? sum + to[g * width] : sum;
            }
        }
    }
}

/* Two rows of the table cannot hide a multiply-add's latency. */
GRADC_INLINE int64_t v_next_width(int64_t left)
{
    return left == 5 || left == 6 ? 3 : gradc_min(v_narrow_width, left);
}

/* Channels are the outer loop, so that their part of the table stays in the first cache. */
static GRADC_UNUSED void v_narrow_pixels(const gradc_narrow *narrow, const gradc_channel_sums *sums)
{
    if (narrow->fold == GRADC_FOLD_EXCHANGE) {
        for (int64_t channel = 0; channel < sums->channels; channel += v_lanes)
            v_fold_by_exchange(narrow, sums, channel);
        return;
    }
    const bool total = narrow->fold == GRADC_FOLD_TOTAL;
    const int64_t step = total ? 1 : GRADC_NARROW_CHUNK / narrow->sources;
    for (int64_t at = 0; at < narrow->groups; at += step) {
        for (gradc_box box = {0}; box.row < sums->results; box.row += box.rows) {
            box.rows = gradc_min(v_narrow_rows, sums->results - box.row);
            for (box.column = 0; box.column < narrow->width; box.column += box.columns) {
                box.columns = v_next_width(narrow->width - box.column);
                if (total)
                    v_fold_by_total(narrow, sums, box, at);
                else
                    v_fold_by_scalars(narrow, sums, box, at, gradc_min(step, narrow->groups - at));
            }
        }
    }
}

/* ---- The weight's gradient ---- */

/* Gives each lane the results that it is linked to. The box's rows are channels, and its columns rows of the table. */
GRADC_INLINE void v_unfold(const gradc_narrow *narrow, const gradc_narrow_line *line, gradc_box box,
                           v_vec out[][v_narrow_width])
{
    int64_t at[v_lanes] = {box.row / narrow->sources * narrow->width + box.column};
    for (int j = 1; narrow->fold == GRADC_FOLD_SCALAR && j < v_lanes; j++)
        at[j] = (box.row + gradc_min(j, box.rows - 1)) / narrow->sources * narrow->width + box.column;
    for (int64_t pixel = 0; pixel < line->pixels; pixel++) {
        const v_real *y = (const v_real *)(line->y + pixel * line->y_step);
        if (narrow->fold == GRADC_FOLD_EXCHANGE) {
            const v_vec all =
                v_exchange_by(v_load_n(y + (box.row ^ (box.column & -v_lanes)), box.rows), box.column & -4);
            GRADC_UNROLLED (d, v_exchanged_width, 4)
                out[pixel][d] = v_exchange_by(all, d);
        } else if (narrow->fold == GRADC_FOLD_TOTAL) {
            for (int64_t d = 0; d < box.columns; d++)
                out[pixel][d] = v_splat(y[at[0] + d]);
        } else {
            for (int64_t d = 0; d < box.columns; d++) {
                v_real lanes[v_lanes];
                GRADC_UNROLL_BY(16)
                for (int j = 0; j < v_lanes; j++)
                    lanes[j] = y[at[j] + d];
                out[pixel][d] = v_load(lanes);
            }
        }
    }
}

/* Adds to every tap of the table, in one box. `t` lists the pixels. */
GRADC_INLINE void v_sum_pixels(const gradc_narrow *narrow, const gradc_narrow_line *line, gradc_box box,
                               v_narrow_terms t)
{
    v_vec unfolded[GRADC_NARROW_PIXELS][v_narrow_width];
    v_unfold(narrow, line, box, unfolded);
    const int64_t at = box.row * (int64_t)sizeof(v_real), row = narrow->row;
    for (int64_t tap = 0; tap < line->columns; tap++) {
        const gradc_tap_column *column = &line->column[tap];
        for (int64_t first = 0; column->count > 0 && first < line->rows; first += v_narrow_rows) {
            const int64_t rows = gradc_min(v_narrow_rows, line->rows - first);
            t.b = (const char *)unfolded[column->first];
            t.terms = column->count;
            GRADC_UNROLLED (i, v_narrow_rows, 3)
                t.a[i] = line->x + (line->x_rows[first + gradc_min(i, rows - 1)] + column->image + at);
            v_narrow_sums tile;
            v_narrow_tile(rows, box.columns, &t, tile);
            for (int64_t i = 0; i < rows; i++) {
                char *to = line->table + line->table_rows[first + i] + (tap * narrow->width + box.column) * row + at;
                for (int64_t d = 0; d < box.columns; d++, to += row)
                    v_store_n((v_real *)to, v_load_n((v_real *)to, box.rows) + tile[i][d], box.rows);
            }
        }
    }
}

/* Adds to up to three taps of one column, from row `first`, in a box of whole vectors. */
static GRADC_UNUSED GRADC_NOINLINE void v_sum_exchanged(const gradc_narrow *narrow, const gradc_narrow_line *line,
                                                        gradc_box box, int64_t tap, int64_t first)
{
    const gradc_tap_column *column = &line->column[tap];
    const int64_t rows = gradc_min(v_narrow_rows, line->rows - first), at = box.row * (int64_t)sizeof(v_real);
    const char *x[v_narrow_rows], *y = line->y + column->first * line->y_step;
    v_narrow_sums sum;
    GRADC_UNROLLED (i, v_narrow_rows, 3) {
        x[i] = line->x + (line->x_rows[first + gradc_min(i, rows - 1)] + column->image + at);
        GRADC_UNROLLED (d, v_exchanged_width, 4)
            sum[i][d] = v_splat(0);
    }
    const int64_t x_step = line->x_step, y_step = line->y_step, source = box.row ^ (box.column & -v_lanes);
    for (int64_t pixel = 0, count = column->count; pixel < count; pixel++) {
        const v_vec all = v_exchange_by(v_load((const v_real *)(y + pixel * y_step) + source), box.column & -4);
        v_vec a[v_narrow_rows];
        GRADC_UNROLLED (i, v_narrow_rows, 3)
            a[i] = v_held(v_load((const v_real *)(x[i] + pixel * x_step)));
        GRADC_UNROLLED (d, v_exchanged_width, 4)
            GRADC_UNROLLED (i, v_narrow_rows, 3)
                sum[i][d] = v_fma(a[i], v_exchange_by(all, d), sum[i][d]);
    }
    const int64_t row = narrow->row;
    GRADC_UNROLLED (i, rows, 3) {
        char *to = line->table + line->table_rows[first + i] + (tap * narrow->width + box.column) * row + at;
        GRADC_UNROLLED (d, v_exchanged_width, 4)
            v_store((v_real *)(to + d * row), v_load((v_real *)(to + d * row)) + sum[i][d]);
    }
}

GRADC_INLINE void v_sum_exchanged_taps(const gradc_narrow *narrow, const gradc_narrow_line *line, gradc_box box)
{
    for (int64_t tap = 0; tap < line->columns; tap++)
        for (int64_t first = 0; line->column[tap].count > 0 && first < line->rows; first += v_narrow_rows)
            v_sum_exchanged(narrow, line, box, tap, first);
}

static GRADC_UNUSED void v_narrow_taps(const gradc_narrow *narrow, const gradc_narrow_line *line)
{
    int64_t x_pixels[GRADC_NARROW_PIXELS], unfolded_pixels[GRADC_NARROW_PIXELS];
    for (int64_t i = 0; i < line->pixels; i++) {
        x_pixels[i] = i * line->x_step;
        unfolded_pixels[i] = i * (int64_t)sizeof(v_vec[v_narrow_width]);
    }
    const int64_t channels = narrow->groups * narrow->sources;
    const int64_t span = narrow->fold == GRADC_FOLD_TOTAL ? narrow->sources : channels; /* no vector crosses its end */
    const int64_t width = narrow->fold == GRADC_FOLD_EXCHANGE ? v_exchanged_width : v_narrow_width;
    for (gradc_box box = {0}; box.row < channels; box.row += box.rows) {
        box.rows = gradc_min(v_lanes, span - box.row % span);
        if (line->rows)
            v_fetch_next_run(line->x + line->x_rows[line->rows - 1], line->x_step, line->pixels, 0, line->pixels,
                             box.row);
        if (narrow->fold == GRADC_FOLD_EXCHANGE)
            v_fetch_next_run(line->y, line->y_step, line->pixels, 0, line->pixels, box.row);
        for (box.column = 0; box.column < narrow->width; box.column += width) {
            box.columns = gradc_min(width, narrow->width - box.column);
            if (narrow->fold == GRADC_FOLD_EXCHANGE && box.rows == v_lanes && box.columns == width)
                v_sum_exchanged_taps(narrow, line, box);
            else
                v_sum_pixels(
                    narrow, line, box,
                    (v_narrow_terms){
                        .a_terms = x_pixels, .b_terms = unfolded_pixels, .channels = box.rows, .b_row = sizeof(v_vec)});
        }
    }
}

/* ---- The table ---- */

/* Where the weight has row d's element for one source of a group. */
GRADC_INLINE int64_t v_linked(const gradc_narrow *narrow, const int64_t steps[3], int64_t source, int64_t d)
{
    return source * steps[1] + (narrow->fold == GRADC_FOLD_EXCHANGE ? source ^ d : d) * steps[2];
}

static GRADC_UNUSED void v_narrow_tabulate(const gradc_narrow *narrow, char *rows, const char *weight,
                                           const int64_t steps[3])
{
    for (int64_t d = 0; d < narrow->width; d++) {
        for (int64_t j = 0; j < narrow->sources; j++) {
            const v_real *from = (const v_real *)weight + v_linked(narrow, steps, j, d);
            v_real *to = (v_real *)(rows + d * narrow->row) + j;
            for (int64_t g = 0; g < narrow->groups; g++)
                to[g * narrow->sources] = from[g * steps[0]];
        }
    }
}

static GRADC_UNUSED void v_narrow_deliver(const gradc_narrow *narrow, const char *rows, char *weight,
                                          const int64_t steps[3], bool add)
{
    for (int64_t d = 0; d < narrow->width; d++) {
        for (int64_t j = 0; j < narrow->sources; j++) {
            const v_real *from = (const v_real *)(rows + d * narrow->row) + j;
            v_real *to = (v_real *)weight + v_linked(narrow, steps, j, d);
            for (int64_t g = 0; g < narrow->groups; g++)
                to[g * steps[0]] = from[g * narrow->sources] + (add ? to[g * steps[0]] : 0);
        }
    }
}

GRADC_INLINE gradc_narrow_kernels v_narrow_kernels(void)
{
    return (gradc_narrow_kernels){v_narrow_pixels, v_narrow_taps, v_narrow_tabulate, v_narrow_deliver};
}

#endif
