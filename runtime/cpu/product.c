#include "runtime/cpu/product.h"

#include <string.h>

/* The largest block of a that is prefetched whole. */
enum { GRADC_MOST_AHEAD = 320 << 10 };

typedef struct {
    gradc_product shape;
    gradc_product_method method;
    gradc_operands operands;
    const gradc_gatherer *gatherer;
    gradc_product_scratch scratch;
    int64_t batch, m, n, k;
    int64_t row_units, column_units, parts, part_depth;
    char *part_sums; /* [parts - 1, batch, m, n]: the first part goes straight to c */
} gradc_product_job;

/* Where sums go: c itself, or a buffer of adjacent columns. */
typedef struct {
    char *data;     /* at the unit's first column, and in a buffer at its first row too */
    int64_t stride; /* of a buffer's rows, and 0 for c */
    const gradc_offsets *columns;
    bool add;
} gradc_sink;

/* Some rows and columns of one batch. */
typedef struct {
    const gradc_product_job *job;
    gradc_box box;
    int64_t batch;
    gradc_source a, b;
    char *scratch;
    gradc_offsets rows, columns, c_columns, depths;
    int64_t c_rows[GRADC_MOST_ROWS];
    gradc_segments sides[2]; /* of a gathered a */
} gradc_product_unit;

static GRADC_UNUSED void gradc_list_evenly(int64_t *at, int64_t count, int64_t stride)
{
    for (int64_t i = 0; i < count; i++)
        at[i] = i * stride;
}

static GRADC_UNUSED gradc_source gradc_source_at(const void *data, gradc_encoding encoding, int64_t at)
{
    return encoding ? (gradc_source){data, encoding, at} : (gradc_source){(const char *)data + at, encoding, 0};
}

static GRADC_UNUSED void gradc_pack(const gradc_kernels *kernels, gradc_panels to, gradc_source from,
                                    const gradc_offsets *rows, const gradc_offsets *columns)
{
    if (from.encoding)
        kernels->pack_encoded(to, from, rows, columns);
    else
        kernels->pack(to, from.data, rows, columns);
}

/* Copies rows that are adjacent in memory to groups of [depth, GRADC_TILE_ROWS]. `element` is a constant. */
GRADC_INLINE void gradc_interleave(char *to, const char *from, const gradc_offsets *depths, int64_t rows,
                                   size_t element)
{
    const size_t group = GRADC_TILE_ROWS * element, bytes = (size_t)rows * element, depth = (size_t)depths->count;
    for (size_t k = 0; k < depth; k++) {
        const char *line = from + depths->at[k];
        char *out = to + k * group;
        for (size_t at = 0; k + GRADC_ROWS_AHEAD < depth && at < bytes + GRADC_ALIGN - 1; at += GRADC_ALIGN)
            GRADC_PREFETCH(from + depths->at[k + GRADC_ROWS_AHEAD] + (at < bytes ? at : bytes - 1));
        size_t done = 0;
        for (; done + group <= bytes; done += group, out += depth * group)
            memcpy(out, line + done, group);
        for (; done < bytes; done += element, out += element)
            memcpy(out, line + done, element);
    }
}

static GRADC_UNUSED void gradc_gather_a(gradc_product_unit *unit, gradc_block *block, int64_t row, int64_t k, char *to)
{
    const gradc_gatherer *gatherer = unit->job->gatherer;
    const gradc_box box = gatherer->transposed ? (gradc_box){k, block->depth, row, block->rows}
                                               : (gradc_box){row, block->rows, k, block->depth};
    gatherer->gather(gatherer->context, unit->a.data, box, to, block->pairs ? 0 : unit->job->scratch.a, unit->sides);
    const gradc_segments *rows = &unit->sides[gatherer->transposed], *depths = &unit->sides[!gatherer->transposed];
    int64_t *at = unit->rows.at;
    for (const gradc_segment *segment = rows->segments; segment < rows->segments + rows->count; segment++)
        for (int64_t i = 0; i < segment->count; i++)
            *at++ = segment->at + i * rows->step;
    block->a_step = depths->step;
    block->a_segments = block->pairs ? NULL : depths->segments;
}

static GRADC_UNUSED void gradc_copy_a(gradc_product_unit *unit, gradc_block *block, int64_t row, int64_t k, char *to)
{
    const gradc_product *shape = &unit->job->shape;
    const gradc_kernels *kernels = unit->job->operands.kernels;
    const int64_t element = kernels->element;
    const gradc_axis start = gradc_locate(&shape->m, row);
    gradc_list_offsets(&unit->depths, kernels, &shape->k, GRADC_A, k, block->depth);
    if (gradc_innermost(&shape->m)->a == element && block->rows <= start.size && !unit->a.encoding && !block->pairs) {
        if (element == 4)
            gradc_interleave(to, unit->a.data + start.a, &unit->depths, block->rows, 4);
        else
            gradc_interleave(to, unit->a.data + start.a, &unit->depths, block->rows, 8);
        block->a_step = GRADC_TILE_ROWS * element;
        for (int64_t i = 0; i < block->rows; i++)
            unit->rows.at[i] = i / GRADC_TILE_ROWS * block->depth * block->a_step + i % GRADC_TILE_ROWS * element;
        return;
    }
    const gradc_panels plain = {to, gradc_odd_lines(block->depth * element), kernels->panel};
    gradc_list_offsets(&unit->rows, kernels, &shape->m, GRADC_A, row, block->rows);
    gradc_pack(kernels, plain, unit->a, &unit->rows, &unit->depths);
    gradc_list_evenly(unit->rows.at, block->rows, plain.row);
    block->a_step = element;
}

/* Points the block at its rows of a, from `row` and `k` on. */
static GRADC_UNUSED void gradc_fetch_a(gradc_product_unit *unit, gradc_block *block, int64_t row, int64_t k)
{
    const gradc_product_job *job = unit->job;
    char *copy = job->method.strip ? unit->scratch + job->scratch.b : NULL;
    block->a_rows = unit->rows.at;
    block->a = copy;
    if (job->gatherer) {
        gradc_gather_a(unit, block, row, k, copy);
    } else if (copy && job->method.form != GRADC_B_DOTS) { /* their order of summing would follow the copy's layout */
        gradc_copy_a(unit, block, row, k, copy);
    } else {
        gradc_list_offsets(&unit->rows, job->operands.kernels, &job->shape.m, GRADC_A, row, block->rows);
        block->a = unit->a.data + gradc_locate(&job->shape.k, k).a;
        block->a_step = gradc_innermost(&job->shape.k)->a;
    }
}

/* Pairs the copy of a, whose depth runs along its rows or down them. */
static GRADC_UNUSED void gradc_pair_a(const gradc_kernels *kernels, gradc_block *block)
{
    if (block->a_step != kernels->element) {
        kernels->pair_down((char *)block->a, block->a_step, block->depth, block->rows * kernels->element);
        block->a_step *= 2;
        return;
    }
    for (int64_t i = 0; i < block->rows; i++)
        kernels->pair_along((char *)block->a + block->a_rows[i], block->depth);
}

/* Pairs lie in every second row of b's panels. */
static GRADC_UNUSED void gradc_multiply_pairs(const gradc_kernels *kernels, gradc_block block)
{
    gradc_pair_a(kernels, &block);
    block.depth = (block.depth + 1) / 2;
    block.b_step *= 2;
    kernels->multiply(&block);
}

/* The panels of one batch's block of columns, in a b that was packed beforehand. */
static GRADC_UNUSED gradc_panels gradc_packed_panels(const gradc_product_job *job, char *packed, int64_t batch,
                                                     gradc_box box)
{
    const gradc_kernels *kernels = job->operands.kernels;
    int64_t before = batch * gradc_packed_row_bytes(&job->method, job->n, kernels->element) +
                     gradc_packed_row_bytes(&job->method, box.column, kernels->element);
    return gradc_panels_at(kernels, packed + before * job->k, job->k, box.columns);
}

static GRADC_UNUSED void gradc_pack_b(gradc_product_unit *unit, gradc_panels to, const gradc_offsets *columns,
                                      int64_t k, int64_t depth)
{
    const gradc_kernels *kernels = unit->job->operands.kernels;
    gradc_list_offsets(&unit->depths, kernels, &unit->job->shape.k, GRADC_B, k, depth);
    gradc_pack(kernels, to, unit->b, &unit->depths, columns);
    for (int64_t done = 0; unit->job->method.pairs && done < columns->count * kernels->element;
         done += to.row, to.data += to.panel)
        kernels->pair_down(to.data, to.row, depth, gradc_min(to.row, columns->count * kernels->element - done));
}

/* Points the block at b from `k` on. */
static GRADC_UNUSED void gradc_fetch_b(gradc_product_unit *unit, gradc_block *block, int64_t k)
{
    const gradc_product_job *job = unit->job;
    const gradc_kernels *kernels = job->operands.kernels;
    gradc_panels panels;
    if (job->method.form == GRADC_B_BLOCKS) {
        panels = gradc_panels_at(kernels, unit->scratch, block->depth, block->columns);
        gradc_pack_b(unit, panels, &unit->columns, k, block->depth);
    } else if (job->method.form == GRADC_B_PACKED) {
        panels = gradc_packed_panels(job, (char *)job->operands.b, unit->batch, unit->box);
        panels.data += k * panels.row;
    } else {
        const gradc_source start =
            gradc_source_at(unit->b.data, unit->b.encoding, unit->b.at + gradc_locate(&job->shape.k, k).b);
        block->b_encoding = start.encoding;
        block->b_at = start.at;
        panels = (gradc_panels){(char *)start.data, gradc_innermost(&job->shape.k)->b, kernels->panel};
    }
    block->b = panels.data;
    block->b_step = panels.row;
    block->b_panel = panels.panel;
    block->b_columns = unit->columns.at;
}

/* Reads b where it lies, but packs any vector that is ragged or whose elements are apart. */
static GRADC_UNUSED void gradc_multiply_in_place(gradc_product_unit *unit, const gradc_block *block, int64_t k)
{
    const gradc_kernels *kernels = unit->job->operands.kernels;
    const gradc_axes *n = &unit->job->shape.n;
    const int64_t lanes = kernels->vector / kernels->element;
    const gradc_axis start = gradc_locate(n, unit->box.column);
    const bool adjacent = gradc_innermost(n)->b == kernels->element && block->columns <= start.size;
    gradc_block piece = *block;
    piece.columns = adjacent ? block->columns & -lanes : 0;
    piece.b += start.b;
    if (piece.columns)
        kernels->multiply(&piece);
    for (int64_t j = piece.columns; j < block->columns; j += lanes) {
        piece.columns = gradc_min(lanes, block->columns - j);
        gradc_list_offsets(&unit->columns, kernels, n, GRADC_B, unit->box.column + j, piece.columns);
        gradc_pack_b(unit, (gradc_panels){unit->scratch, kernels->vector, 0}, &unit->columns, k, block->depth);
        piece.b = unit->scratch;
        piece.b_step = kernels->vector;
        if (block->c_columns) {
            gradc_list_offsets(&unit->columns, kernels, n, GRADC_C, unit->box.column + j, piece.columns);
            piece.c_columns = &unit->columns;
        } else {
            piece.c = block->c + j * kernels->element;
        }
        kernels->multiply(&piece);
    }
}

/* Points the block at its rows of the sink, from row `first` of the unit. */
static GRADC_UNUSED void gradc_aim(gradc_product_unit *unit, gradc_block *block, const gradc_sink *sink, int64_t first)
{
    const gradc_product_job *job = unit->job;
    if (sink->stride)
        gradc_list_evenly(unit->c_rows, block->rows, sink->stride);
    else
        gradc_list_places(unit->c_rows, job->operands.kernels, &job->shape.m, GRADC_C, unit->box.row + first,
                          block->rows);
    block->c = sink->data + first * sink->stride;
    block->c_rows = unit->c_rows;
    block->c_columns = sink->columns;
}

/* Where a box of a (m x k) or of b (n x k) lies, if it fills most of that range. */
static GRADC_UNUSED gradc_range gradc_range_of(const gradc_product_unit *unit, int tensor, gradc_box box)
{
    const gradc_product_job *job = unit->job;
    const gradc_axes *rows = tensor == GRADC_A ? &job->shape.m : &job->shape.n;
    if (tensor == GRADC_A && job->gatherer)
        return job->gatherer->range(job->gatherer->context, unit->a.data,
                                    job->gatherer->transposed ? (gradc_box){box.column, box.columns, box.row, box.rows}
                                                              : box);
    const gradc_axis corners[4] = {gradc_locate(rows, box.row), gradc_locate(&job->shape.k, box.column),
                                   gradc_locate(rows, box.row + box.rows - 1),
                                   gradc_locate(&job->shape.k, box.column + box.columns - 1)};
    const int64_t start = gradc_stride(&corners[0], tensor) + gradc_stride(&corners[1], tensor);
    const int64_t bytes = gradc_stride(&corners[2], tensor) + gradc_stride(&corners[3], tensor) - start;
    const bool filled = bytes > 0 && bytes <= 3 * box.rows * box.columns * job->operands.kernels->element;
    const gradc_source *from = tensor == GRADC_A ? &unit->a : &unit->b;
    if (!from->encoding)
        return (gradc_range){(uintptr_t)from->data + (uintptr_t)start, filled ? bytes : 0};
    const int64_t element = job->operands.kernels->element;
    return (gradc_range){(uintptr_t)from->data +
                             (uintptr_t)gradc_encoded_bytes(from->encoding, (from->at + start) / element),
                         filled ? gradc_encoded_bytes(from->encoding, bytes / element) : 0};
}

/* A copy waits for memory with nothing else to do, so the kernel prefetches what the next ones will read: its rows'
 * share of the `next` blocks of a and b, or else the next strip of a. */
static GRADC_UNUSED void gradc_aim_ahead(const gradc_product_unit *unit, gradc_block *block, const gradc_range next[2],
                                         int64_t first, int64_t k)
{
    const double from = (double)first / (double)unit->box.rows, share = (double)block->rows / (double)unit->box.rows;
    for (int i = 0; i < 2; i++)
        block->ahead[i] = (gradc_range){next[i].start + (uintptr_t)(from * (double)next[i].bytes),
                                        (int64_t)(share * (double)next[i].bytes)};
    const int64_t row = unit->box.row + first + block->rows, rows = gradc_min(block->rows, unit->job->m - row);
    if (next[0].bytes == 0 && rows > 0 && unit->job->method.strip)
        block->ahead[0] = gradc_range_of(unit, GRADC_A, (gradc_box){row, rows, k, block->depth});
}

static GRADC_UNUSED void gradc_find_next_blocks(const gradc_product_unit *unit, gradc_range next[2], int64_t k,
                                                int64_t depth)
{
    const gradc_product_job *job = unit->job;
    const gradc_box box = unit->box;
    const bool in_next_batch = k == job->k && job->batch > 1;
    k = in_next_batch ? 0 : k;
    depth = gradc_min(depth, job->k - k);
    next[0] = next[1] = (gradc_range){0, 0};
    const bool jumps = job->method.form != GRADC_B_IN_PLACE && gradc_innermost(&job->shape.k)->a > GRADC_ALIGN;
    if (depth > 0 && (job->method.strip || jumps) &&
        box.rows * depth * job->operands.kernels->element <= GRADC_MOST_AHEAD &&
        !(job->gatherer && !job->gatherer->transposed))
        next[0] = gradc_range_of(unit, GRADC_A, (gradc_box){box.row, box.rows, k, depth});
    if (depth > 0 && job->method.form == GRADC_B_BLOCKS)
        next[1] = gradc_range_of(unit, GRADC_B, (gradc_box){box.column, box.columns, k, depth});
    next[0].start += in_next_batch ? (uintptr_t)gradc_innermost(&job->shape.batch)->a : 0;
    next[1].start += in_next_batch ? (uintptr_t)gradc_innermost(&job->shape.batch)->b : 0;
}

/* Sums k from `first` to `last`, which is greater, into the sink. */
static GRADC_UNUSED void gradc_sum_blocks(gradc_product_unit *unit, const gradc_sink *sink, int64_t first, int64_t last)
{
    const gradc_product_job *job = unit->job;
    const gradc_product_method *method = &job->method;
    const int64_t strip = method->strip ? method->strip : GRADC_MOST_ROWS;
    const bool one_stride = !method->strip || method->form == GRADC_B_IN_PLACE || method->form == GRADC_B_DOTS;
    gradc_block block = {.columns = unit->box.columns, .add = sink->add, .pairs = method->pairs};
    for (int64_t k = first; k < last; k += block.depth, block.add = true) {
        block.depth = gradc_min(method->depth, last - k);
        if (one_stride)
            block.depth = gradc_min(block.depth, gradc_locate(&job->shape.k, k).size);
        gradc_fetch_b(unit, &block, k);
        gradc_range next[2];
        gradc_find_next_blocks(unit, next, k + block.depth, block.depth);
        for (int64_t i = 0; i < unit->box.rows; i += block.rows) {
            block.rows = gradc_min(strip, unit->box.rows - i);
            gradc_fetch_a(unit, &block, unit->box.row + i, k);
            gradc_aim(unit, &block, sink, i);
            gradc_aim_ahead(unit, &block, next, i, k);
            if (method->form == GRADC_B_DOTS)
                job->operands.kernels->dots(&block);
            else if (method->form == GRADC_B_IN_PLACE)
                gradc_multiply_in_place(unit, &block, k);
            else if (method->pairs)
                gradc_multiply_pairs(job->operands.kernels, block);
            else
                job->operands.kernels->multiply(&block);
            if (k + block.depth == job->k && job->parts == 1 && !sink->stride && !sink->columns)
                gradc_report_rows(job->operands.epilogue, block.c, block.c_rows, block.rows, 1, block.columns);
        }
    }
}

/* Gives the sink the unit's part of a buffer, whose rows are `stride` apart. */
static GRADC_UNUSED void gradc_drain(gradc_product_unit *unit, const gradc_sink *sink, const char *from, int64_t stride)
{
    gradc_block block = {.columns = unit->box.columns, .add = sink->add};
    for (int64_t i = 0; i < unit->box.rows; i += block.rows) {
        block.rows = gradc_min(GRADC_MOST_ROWS, unit->box.rows - i);
        gradc_aim(unit, &block, sink, i);
        unit->job->operands.kernels->deliver(&block, from + i * stride, stride);
    }
}

static GRADC_UNUSED gradc_sink gradc_sink_of_part(gradc_product_unit *unit, int64_t part)
{
    const gradc_product_job *job = unit->job;
    const gradc_box box = unit->box;
    const int64_t element = job->operands.kernels->element;
    if (part > 0) {
        int64_t row = ((part - 1) * job->batch + unit->batch) * job->m + box.row;
        return (gradc_sink){job->part_sums + (row * job->n + box.column) * element, job->n * element, NULL, false};
    }
    char *c = (char *)job->operands.c + gradc_locate(&job->shape.batch, unit->batch).c;
    const gradc_axis start = gradc_locate(&job->shape.n, box.column);
    if (gradc_innermost(&job->shape.n)->c == element && box.columns <= start.size)
        return (gradc_sink){c + start.c, 0, NULL, job->operands.add};
    gradc_list_offsets(&unit->c_columns, job->operands.kernels, &job->shape.n, GRADC_C, box.column, box.columns);
    return (gradc_sink){c, 0, &unit->c_columns, job->operands.add};
}

static GRADC_UNUSED void gradc_sum_part(gradc_product_unit *unit, int64_t part)
{
    const gradc_product_job *job = unit->job;
    const int64_t first = part * job->part_depth, last = gradc_min(first + job->part_depth, job->k);
    const int64_t run = (int64_t)job->method.run * job->method.depth;
    gradc_sink sink = gradc_sink_of_part(unit, part);
    if (run == 0 || (last - first <= run && !sink.columns)) {
        gradc_sum_blocks(unit, &sink, first, last);
        return;
    }
    const gradc_sink apart = {unit->scratch + job->scratch.b + job->scratch.a,
                              job->method.columns * job->operands.kernels->element, NULL, false};
    for (int64_t k = first; k < last; k += run, sink.add = true) {
        gradc_sum_blocks(unit, &apart, k, gradc_min(k + run, last));
        gradc_drain(unit, &sink, apart.data, apart.stride);
    }
}

/* Units are numbered [part, batch, columns, rows]. Takes up to `count` that differ only in their rows, so that they
 * pack b once between them, and returns how many. */
static GRADC_UNUSED int64_t gradc_take_units(gradc_product_unit *unit, const gradc_product_job *job, int64_t index,
                                             int64_t count)
{
    const int64_t row = index % job->row_units, column = index / job->row_units % job->column_units;
    const int64_t rows = job->method.rows, columns = job->method.columns;
    count = gradc_min(count, job->row_units - row);
    unit->job = job;
    unit->batch = index / (job->row_units * job->column_units) % job->batch;
    unit->box = (gradc_box){row * rows, gradc_min(count * rows, job->m - row * rows), column * columns,
                            gradc_min(columns, job->n - column * columns)};
    return count;
}

static GRADC_UNUSED void gradc_find_b(gradc_product_unit *unit)
{
    const gradc_product_job *job = unit->job;
    unit->b = gradc_source_at(job->operands.b, job->method.b, gradc_locate(&job->shape.batch, unit->batch).b);
    if (job->method.form != GRADC_B_IN_PLACE)
        gradc_list_offsets(&unit->columns, job->operands.kernels, &job->shape.n, GRADC_B, unit->box.column,
                           unit->box.columns);
}

static GRADC_UNUSED int64_t gradc_scratch_a_thread(const gradc_product_job *job)
{
    return job->scratch.b + job->scratch.a + job->scratch.run;
}

static GRADC_UNUSED void gradc_product_task(const void *context, int64_t first, int64_t last, int thread)
{
    const gradc_product_job *job = context;
    gradc_product_unit unit;
    unit.scratch =
        gradc_scratch_a_thread(job) ? (char *)job->operands.scratch + thread * gradc_scratch_a_thread(job) : NULL;
    for (int64_t index = first, taken; index < last; index += taken) {
        taken = gradc_take_units(&unit, job, index, job->method.run ? 1 : last - index);
        unit.a = gradc_source_at(job->operands.a, job->method.a, gradc_locate(&job->shape.batch, unit.batch).a);
        if (job->method.form != GRADC_B_PACKED)
            gradc_find_b(&unit);
        gradc_sum_part(&unit, index / (job->row_units * job->column_units * job->batch));
    }
}

/* Here a unit is a whole matrix of the batch. */
static GRADC_UNUSED void gradc_small_task(const void *context, int64_t first, int64_t last, int thread)
{
    const gradc_product_job *job = context;
    const gradc_product *shape = &job->shape;
    const gradc_kernels *kernels = job->operands.kernels;
    const gradc_axis *step = gradc_innermost(&shape->batch);
    gradc_small_matrices run = {.rows = job->m,
                                .columns = job->n,
                                .depth = job->k,
                                .a_step = step->a,
                                .b_step = step->b,
                                .c_step = step->c,
                                .add = job->operands.add};
    (void)thread;
    gradc_list_places(run.a_rows, kernels, &shape->m, GRADC_A, 0, job->m);
    gradc_list_places(run.c_rows, kernels, &shape->m, GRADC_C, 0, job->m);
    gradc_list_places(run.a_depths, kernels, &shape->k, GRADC_A, 0, job->k);
    gradc_list_places(run.b_depths, kernels, &shape->k, GRADC_B, 0, job->k);
    run.b_dense = gradc_list_places(run.b_columns, kernels, &shape->n, GRADC_B, 0, job->n);
    run.c_dense = gradc_list_places(run.c_columns, kernels, &shape->n, GRADC_C, 0, job->n);
    for (int64_t index = first; index < last; index += run.count) {
        const gradc_axis at = gradc_locate(&shape->batch, index);
        run.count = gradc_min(at.size, last - index);
        run.a = (const char *)job->operands.a + at.a;
        run.b = (const char *)job->operands.b + at.b;
        run.c = (char *)job->operands.c + at.c;
        kernels->small_product(&run);
    }
}

/* Adds the later parts to the first, in order. */
static GRADC_UNUSED void gradc_join_parts_task(const void *context, int64_t first, int64_t last, int thread)
{
    const gradc_product_job *job = context;
    gradc_product_unit unit;
    (void)thread;
    for (int64_t index = first; index < last;) {
        index += gradc_take_units(&unit, job, index, 1);
        gradc_sink sink = gradc_sink_of_part(&unit, 0);
        sink.add = true;
        for (int64_t part = 1; part < job->parts; part++) {
            gradc_sink sums = gradc_sink_of_part(&unit, part);
            gradc_drain(&unit, &sink, sums.data, sums.stride);
        }
    }
}

static GRADC_UNUSED void gradc_zero_task(const void *context, int64_t first, int64_t last, int thread)
{
    const gradc_product_job *job = context;
    gradc_product_unit unit;
    (void)thread;
    for (int64_t index = first; index < last;) {
        index += gradc_take_units(&unit, job, index, last - index);
        gradc_sink sink = gradc_sink_of_part(&unit, 0);
        gradc_drain(&unit, &sink, (const char *)&gradc_zeros, 0);
    }
}

static GRADC_UNUSED void gradc_cut_into_units(gradc_product_job *job, int rows)
{
    job->method.rows = rows;
    job->row_units = gradc_ceil_div(job->m, rows);
    job->column_units = gradc_ceil_div(job->n, job->method.columns);
}

static GRADC_UNUSED void gradc_start_product(gradc_product_job *job, const gradc_product *shape,
                                             const gradc_product_method *method, const gradc_operands *operands)
{
    job->shape = gradc_product_oriented(shape, method->swap, operands->kernels->element);
    job->method = *method;
    job->method.pairs = method->pairs && operands->kernels->pair_down;
    job->operands = *operands;
    if (method->swap) {
        job->operands.a = operands->b;
        job->operands.b = operands->a;
    }
    job->scratch = gradc_product_scratch_of(method, operands->kernels->element);
    job->batch = gradc_axes_size(&job->shape.batch);
    job->m = gradc_axes_size(&job->shape.m);
    job->n = gradc_axes_size(&job->shape.n);
    job->k = gradc_axes_size(&job->shape.k);
    gradc_cut_into_units(job, method->rows);
}

static GRADC_UNUSED void gradc_share_units(const gradc_product_job *job, gradc_task *task, int64_t parts)
{
    int64_t count = parts * job->batch * job->column_units * job->row_units;
    if (count)
        gradc_parallel(job->operands.pool, job->method.threads, task, job, count, 1);
}

GRADC_FN int64_t gradc_row_of_result(const gradc_product *shape, const gradc_product_method *method)
{
    const gradc_product oriented = gradc_product_oriented(shape, method->swap, 1);
    return gradc_max(gradc_innermost(&oriented.m)->c, gradc_innermost(&oriented.n)->size);
}

GRADC_FN void gradc_product_run(const gradc_product *shape, const gradc_product_method *method,
                                const gradc_operands *operands, const gradc_gatherer *gatherer)
{
    gradc_product_job job;
    gradc_start_product(&job, shape, method, operands);
    job.gatherer = gatherer;
    if (job.k == 0) {
        if (!operands->add)
            gradc_share_units(&job, gradc_zero_task, 1);
        return;
    }
    if (method->form == GRADC_B_SMALL) {
        if (job.batch && job.m && job.n)
            gradc_parallel(operands->pool, method->threads, gradc_small_task, &job, job.batch, 16);
        return;
    }
    job.part_depth = gradc_round_up(gradc_ceil_div(job.k, method->parts), GRADC_ALIGN / operands->kernels->element);
    job.parts = gradc_ceil_div(job.k, job.part_depth);
    job.part_sums = job.parts > 1 ? (char *)operands->scratch + method->threads * gradc_scratch_a_thread(&job) : NULL;
    gradc_share_units(&job, gradc_product_task, job.parts);
    if (job.parts > 1) {
        gradc_cut_into_units(&job, (int)gradc_ceil_div(1024, method->columns));
        gradc_share_units(&job, gradc_join_parts_task, 1);
    }
}

static GRADC_UNUSED void gradc_pack_task(const void *context, int64_t first, int64_t last, int thread)
{
    const gradc_product_job *job = context;
    gradc_product_unit unit;
    (void)thread;
    for (int64_t index = first; index < last; index++) {
        gradc_take_units(&unit, job, index, 1);
        gradc_find_b(&unit);
        gradc_panels panels = gradc_packed_panels(job, job->operands.c, unit.batch, unit.box);
        panels.data += unit.box.row * panels.row;
        gradc_pack_b(&unit, panels, &unit.columns, unit.box.row, unit.box.rows);
    }
}

GRADC_FN void gradc_product_pack(const gradc_product *shape, const gradc_product_method *method,
                                 const gradc_operands *operands)
{
    gradc_product_job job;
    gradc_start_product(&job, shape, method, operands);
    job.m = job.k; /* a unit's rows are those of b here */
    gradc_cut_into_units(&job, 128);
    gradc_share_units(&job, gradc_pack_task, 1);
}
