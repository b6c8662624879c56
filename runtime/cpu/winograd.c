#include "runtime/cpu/winograd.h"

#include "runtime/cpu/faint.h"

/* The slabs that a shared gradient sums before it joins the weight's, which keeps any one sum short. */
enum { GRADC_SLABS_A_SUM = 256 };

/* Operands are numbered 0, 1 and 2 here, for a, b and c. */
typedef struct {
    gradc_winograd_method method;
    gradc_operands operands;
    const gradc_transforms *transforms;
    bool weight; /* it is the weight's gradient that is computed */
    gradc_tiling tiling;
    gradc_image patches, tiles;
    char *taps, *packed; /* the weight or its gradient, at the first tap; and the packed weight */
    int64_t tap_steps[3];
    gradc_axes channels[2]; /* of the patches and of the tiles, with their strides in the weight as b and c */
    gradc_spectra spectra[3];
    char *homes[3];                 /* of what is shared, or of the first thread's block */
    int64_t first_tile, tile_count; /* the slab in hand */
    int64_t m, n, k;                /* of its products */
    bool adds_to_sum;               /* a shared gradient holds earlier slabs */
    int64_t parts;                  /* that have one, each `apart_bytes` after the last */
} gradc_winograd_job;

GRADC_INLINE int64_t gradc_channel_count(const gradc_winograd_job *job, int which)
{
    return job->channels[which].axis[0].size;
}

/* ---- Images ---- */

/* NULL unless the method is guarded. */
GRADC_INLINE gradc_survey *gradc_surveys_of(const gradc_winograd_job *job, const char *block, int64_t row)
{
    return job->method.guarded ? (gradc_survey *)(block + GRADC_POSITIONS * job->spectra[0].position) + row : NULL;
}

/* Transforms a box of [tiles of the slab, channels], to or from the rows of an operand's block from `row` on. */
static GRADC_UNUSED void gradc_transform_image(const gradc_winograd_job *job, int operand, gradc_box box, char *block,
                                               int64_t row, gradc_survey *surveys)
{
    const gradc_kernels *kernels = job->operands.kernels;
    const gradc_transforms *transforms = job->transforms;
    const gradc_spectra *spectra = &job->spectra[operand];
    gradc_panels panels = operand == 1 ? gradc_panels_at(kernels, block, job->method.depth, box.columns)
                                       : (gradc_panels){block, spectra->row, kernels->panel};
    panels.data += row * panels.row;
    const gradc_tile_run run = {
        .transform = operand == 0   ? transforms->from_patch
                     : operand == 1 ? transforms->from_tile
                                    : transforms->to_tile,
        .first = job->first_tile + box.row,
        .count = box.rows,
        .channel = box.column * kernels->element,
        .channels = box.columns,
        .writes = operand == 2,
        .add = job->operands.add,
        .surveys = surveys,
        .survey = transforms->survey,
        .results = &job->tiles,
    };
    gradc_transform_tiles(&job->tiling, operand ? &job->tiles : &job->patches, &run,
                          (gradc_spectrum){panels, spectra->position});
}

/* ---- Weights ---- */

GRADC_INLINE char *gradc_tap(const gradc_winograd_job *job, int64_t tap)
{
    return job->taps + (tap / 3 * job->tap_steps[1] + tap % 3 * job->tap_steps[2]);
}

/* Copies a box of some taps to panels of `height` rows, one a position. */
static GRADC_UNUSED GRADC_NOINLINE void gradc_pack_some_taps(const gradc_winograd_job *job, gradc_box box, char *block,
                                                             int64_t height, int first, int count)
{
    const gradc_kernels *kernels = job->operands.kernels;
    gradc_offsets rows, columns;
    gradc_list_offsets(&rows, kernels, &job->channels[0], GRADC_B, box.row, box.rows);
    gradc_list_offsets(&columns, kernels, &job->channels[1], GRADC_B, box.column, box.columns);
    for (int i = 0; i < count; i++)
        kernels->pack(gradc_panels_at(kernels, block + i * job->spectra[1].position, height, box.columns),
                      gradc_tap(job, first + i), &rows, &columns);
}

GRADC_INLINE void gradc_pack_taps(const gradc_winograd_job *job, gradc_box box, char *block)
{
    gradc_pack_some_taps(job, box, block, job->method.depth, 0, GRADC_TAPS);
}

static GRADC_UNUSED void gradc_transform_taps(const gradc_winograd_job *job, gradc_box box, char *taps, char *block)
{
    const gradc_kernels *kernels = job->operands.kernels;
    const gradc_panels panels = gradc_panels_at(kernels, block, job->method.depth, box.columns);
    for (int64_t panel = 0; panel * kernels->panel < box.columns * kernels->element; panel++)
        job->transforms->from_taps(taps + panel * panels.panel, block + panel * panels.panel, job->spectra[1].position,
                                   box.rows * panels.row);
}

/* Packed taps lie in the order in which a thread wants their blocks. */
GRADC_INLINE char *gradc_packed_taps(const gradc_winograd_job *job, int64_t i, int64_t j)
{
    const gradc_spectra *b = &job->spectra[1];
    return job->packed + (job->method.shared & GRADC_B ? b->bytes : 0) + (j * b->down + i) * GRADC_TAPS * b->position;
}

static GRADC_UNUSED GRADC_NOINLINE void gradc_finish_weight(const gradc_winograd_job *job, gradc_box box, char *block)
{
    const gradc_kernels *kernels = job->operands.kernels;
    const gradc_spectra *spectra = &job->spectra[2];
    const int64_t step = job->channels[1].axis[0].c;
    gradc_offsets rows, columns;
    gradc_list_offsets(&rows, kernels, &job->channels[0], GRADC_C, box.row, box.rows);
    gradc_list_offsets(&columns, kernels, &job->channels[1], GRADC_C, 0, box.columns);
    job->transforms->to_taps(block, block, spectra->position, box.rows * spectra->row);
    gradc_block out = {.rows = box.rows,
                       .columns = box.columns,
                       .c_rows = rows.at,
                       .c_columns = columns.dense ? NULL : &columns,
                       .add = job->operands.add};
    for (int tap = 0; tap < GRADC_TAPS; tap++) {
        out.c = gradc_tap(job, tap) + box.column * step;
        kernels->deliver(&out, block + tap * spectra->position, spectra->row);
    }
}

/* ---- Blocks ---- */

/* Block (i, j) of a matrix of rows x columns. */
GRADC_INLINE gradc_box gradc_block_box(int64_t i, int64_t j, int64_t height, int64_t width, int64_t rows,
                                       int64_t columns)
{
    return (gradc_box){i * height, gradc_min(height, rows - i * height), j * width,
                       gradc_min(width, columns - j * width)};
}

static GRADC_UNUSED gradc_box gradc_box_of(const gradc_winograd_job *job, int operand, int64_t i, int64_t j)
{
    const gradc_winograd_method *method = &job->method;
    if (operand == 1)
        return gradc_block_box(i, j, method->depth, method->columns, job->k, job->n);
    if (operand == 2)
        return gradc_block_box(i, j, method->rows, method->columns, job->m, job->n);
    return job->weight ? gradc_block_box(i, j, method->depth, method->rows, job->k, job->m)
                       : gradc_block_box(i, j, method->rows, method->depth, job->m, job->k);
}

GRADC_INLINE bool gradc_is_shared(const gradc_winograd_job *job, int operand)
{
    return job->method.shared >> operand & 1;
}

GRADC_INLINE char *gradc_block_home(const gradc_winograd_job *job, int operand, int64_t i, int64_t j, int thread)
{
    const gradc_spectra *spectra = &job->spectra[operand];
    return job->homes[operand] + (gradc_is_shared(job, operand) ? i * spectra->across + j : thread) * spectra->block;
}

/* Finds a block of a or b, and makes it unless it is shared or is the one that this thread `held`. */
static GRADC_UNUSED char *gradc_fetch_block(const gradc_winograd_job *job, int operand, int64_t i, int64_t j,
                                            int thread, int64_t *held)
{
    char *home = gradc_block_home(job, operand, i, j, thread);
    const int64_t index = i * job->spectra[operand].across + j;
    if (gradc_is_shared(job, operand) || *held == index)
        return home;
    *held = index;
    const gradc_box box = gradc_box_of(job, operand, i, j);
    if (operand == 0 || job->weight) {
        gradc_transform_image(job, operand, box, home, 0, gradc_surveys_of(job, home, 0));
    } else if (job->method.packed) {
        gradc_transform_taps(job, box, gradc_packed_taps(job, i, j), home);
    } else {
        gradc_pack_taps(job, box, home);
        gradc_transform_taps(job, box, home, home);
    }
    return home;
}

/* Transforms would wait for memory, so the products prefetch what the next ones read and write. This lists a range for
 * each position: first of pixels, as one line of a quarter of the tiles in one of the two images. */
static GRADC_UNUSED void gradc_list_pixels_ahead(gradc_range *ranges, const gradc_winograd_job *job, gradc_box box)
{
    const bool whole_slab = gradc_is_shared(job, 2);
    const int64_t tiles = whole_slab ? job->tile_count : box.rows, quarter = gradc_ceil_div(tiles, 4);
    const int64_t first = job->first_tile + (whole_slab ? tiles : box.row);
    for (int i = 0; i < 4; i++) {
        gradc_lines_of_tiles(ranges + 8 * i, &job->tiling, &job->tiles, first + i * quarter, quarter);
        gradc_lines_of_tiles(ranges + 8 * i + 4, &job->tiling, &job->patches,
                             first + (whole_slab ? 0 : tiles) + i * quarter, quarter);
    }
}

static GRADC_UNUSED void gradc_list_ahead(gradc_range ranges[GRADC_POSITIONS], const gradc_winograd_job *job,
                                          gradc_box box, int64_t k)
{
    const bool taps = job->method.packed && !gradc_is_shared(job, 1);
    const int64_t piece = taps ? job->spectra[1].position / 4 : 0;
    const uintptr_t start = taps ? (uintptr_t)gradc_packed_taps(job, k + 1, box.column / job->method.columns) : 0;
    for (int64_t position = 0; position < GRADC_POSITIONS; position++)
        ranges[position] = (gradc_range){start + (uintptr_t)(position * piece), piece};
    if (box.column == 0 && k == 0 &&
        (gradc_is_shared(job, 2) ? box.row == 0 : job->method.shared == GRADC_B && !job->weight))
        gradc_list_pixels_ahead(ranges, job, box);
}

/* The next position of the operand that comes from furthest away. */
static GRADC_UNUSED gradc_range gradc_spectrum_ahead(const gradc_winograd_job *job, const gradc_block *block)
{
    const int operand = !gradc_is_shared(job, 0);
    const int64_t position = job->spectra[operand].position;
    const bool distant = job->spectra[operand].bytes > 1 << 20 && !gradc_is_shared(job, 2);
    return (gradc_range){(uintptr_t)(operand ? block->b : block->a) + (uintptr_t)position, distant ? position : 0};
}

/* The rows of a block that each kind of position needs. A spectrum's last line gives only to a tile's last line, and
 * its last column to the last column, so a tile that overhangs the image does without them. */
typedef struct {
    int64_t counts[4], a[4][GRADC_MOST_SPECTRUM_ROWS], c[4][GRADC_MOST_SPECTRUM_ROWS];
} gradc_needed_rows;

GRADC_INLINE int gradc_kind_of_position(int64_t position)
{
    return (position % 6 == 5) | (position >= 30) << 1; /* positions go by columns */
}

static GRADC_UNUSED void gradc_list_needed_rows(gradc_needed_rows *rows, const gradc_winograd_job *job, gradc_box box)
{
    const int64_t a_row = job->weight ? job->operands.kernels->element : job->spectra[0].row,
                  c_row = job->spectra[2].row;
    uint8_t overhangs[GRADC_MOST_SPECTRUM_ROWS] = {0};
    if (!job->weight)
        gradc_list_overhangs(overhangs, &job->tiling, &job->tiles, job->first_tile + box.row, box.rows);
    for (int kind = 0; kind < 4; kind++) {
        int64_t count = 0;
        for (int64_t row = 0; row < box.rows; count += !(overhangs[row++] & kind)) {
            rows->a[kind][count] = row * a_row;
            rows->c[kind][count] = row * c_row;
        }
        rows->counts[kind] = count;
    }
}

/* A window is faint if it is so in any block of channels, and a pixel blank if it is so in all. */
static GRADC_UNUSED void gradc_merge_surveys(gradc_survey *all, const gradc_survey *next, int64_t count, bool first)
{
    for (int64_t i = 0; i < count; i++) {
        all[i].faint = first ? next[i].faint : all[i].faint | next[i].faint;
        all[i].blank = first ? next[i].blank : all[i].blank & next[i].blank;
    }
}

/* Does the products of block (i, j) of c, at positions first .. last-1. A guarded method also gives its `surveys`. */
static GRADC_UNUSED GRADC_NOINLINE void gradc_multiply_spectra(const gradc_winograd_job *job, int64_t i, int64_t j,
                                                               int64_t first, int64_t last, int thread, int64_t held[2],
                                                               gradc_survey *surveys)
{
    const gradc_kernels *kernels = job->operands.kernels;
    const gradc_spectra *spectra = job->spectra;
    const gradc_box box = gradc_box_of(job, 2, i, j);
    const gradc_panels panels = gradc_panels_at(kernels, NULL, job->method.depth, box.columns);
    gradc_needed_rows rows;
    gradc_list_needed_rows(&rows, job, box);
    gradc_block block = {
        .columns = gradc_round_up(box.columns, kernels->vector / kernels->element),
        .a_step = job->weight ? spectra[0].row : kernels->element,
        .b_step = panels.row,
        .b_panel = panels.panel,
        .add = job->adds_to_sum,
    };
    char *c = gradc_block_home(job, 2, i, j, thread);
    for (int64_t k = 0; k * job->method.depth < job->k; k++, block.add = true) {
        const char *a = gradc_fetch_block(job, 0, job->weight ? k : i, job->weight ? i : k, thread, &held[0]);
        const char *b = gradc_fetch_block(job, 1, k, j, thread, &held[1]);
        block.depth = gradc_min(job->method.depth, job->k - k * job->method.depth);
        if (surveys)
            gradc_merge_surveys(surveys, gradc_surveys_of(job, a, 0), box.rows, k == 0);
        gradc_range ahead[GRADC_POSITIONS];
        gradc_list_ahead(ahead, job, box, k);
        for (int64_t position = first; position < last; position++) {
            const int kind = gradc_kind_of_position(position);
            block.rows = rows.counts[kind];
            block.a_rows = rows.a[kind];
            block.c_rows = rows.c[kind];
            block.a = a + position * spectra[0].position;
            block.b = b + position * spectra[1].position;
            block.c = c + position * spectra[2].position;
            block.ahead[0] = ahead[position];
            block.ahead[1] = gradc_spectrum_ahead(job, &block);
            if (block.rows)
                kernels->multiply(&block);
        }
    }
}

/* ---- Faint windows ---- */

typedef struct {
    const gradc_winograd_job *job;
    gradc_box box; /* of c */
    char *spare;   /* its block, which has been delivered */
} gradc_faint_block;

static GRADC_UNUSED void gradc_multiply_tap(const void *context, int tap, int64_t count, const int64_t *pixels,
                                            const int64_t *results)
{
    const gradc_faint_block *faint = context;
    const gradc_winograd_job *job = faint->job;
    const gradc_kernels *kernels = job->operands.kernels;
    const int64_t room = job->spectra[2].block / job->spectra[1].row;
    const int64_t height = job->method.packed ? job->method.depth : gradc_min(room, job->method.depth);
    const gradc_panels panels = gradc_panels_at(kernels, NULL, height, faint->box.columns);
    gradc_block block = {.rows = count,
                         .columns = faint->box.columns,
                         .b = faint->spare,
                         .c = job->tiles.data,
                         .a_rows = pixels,
                         .c_rows = results,
                         .a_step = kernels->element,
                         .b_step = panels.row,
                         .b_panel = panels.panel,
                         .add = true};
    for (int64_t k = 0; k < job->k; k += height) {
        const gradc_box box = {k, gradc_min(height, job->k - k), faint->box.column, faint->box.columns};
        if (job->method.packed)
            block.b =
                gradc_packed_taps(job, k / height, box.column / job->method.columns) + tap * job->spectra[1].position;
        else
            gradc_pack_some_taps(job, box, faint->spare, height, tap, 1);
        block.a = job->patches.data + k * kernels->element;
        block.depth = box.rows;
        kernels->multiply(&block);
    }
}

static GRADC_UNUSED void gradc_finish_tiles(const gradc_winograd_job *job, gradc_box box, char *block,
                                            gradc_survey *surveys)
{
    gradc_transform_image(job, 2, box, block, 0, surveys);
    uint32_t any = 0;
    for (int64_t i = 0; surveys && i < box.rows; i++)
        any |= surveys[i].faint;
    if (!any)
        return;
    const int64_t element = job->operands.kernels->element;
    const gradc_faint_block faint = {job, box, block};
    gradc_compute_faint_windows(&(gradc_faint_tiles){
        &job->tiling, &job->patches, &job->tiles, surveys, job->first_tile + box.row, box.rows, box.column * element,
        box.columns * element, job->operands.add, gradc_multiply_tap, &faint});
}

static GRADC_UNUSED void gradc_report_tiles(const gradc_winograd_job *job, gradc_box box)
{
    const gradc_image *image = &job->tiles;
    const int64_t lines[4] = {0, image->steps[1], 2 * image->steps[1], 3 * image->steps[1]};
    for (int64_t done = 0, count; done < box.rows; done += count) {
        const gradc_tile_walk walk = gradc_walk_from(&job->tiling, image, job->first_tile + box.row + done);
        count = gradc_min(box.rows - done, job->tiling.counts[2] - walk.at[2]);
        gradc_report_rows(job->operands.epilogue, image->data + walk.corner.offset, lines,
                          gradc_min(4, image->sizes[1] - walk.corner.at[1]),
                          gradc_min(4 * count, image->sizes[2] - walk.corner.at[2]), box.columns);
    }
}

/* ---- Tasks ---- */

/* A unit is a tile, with all its channels. */
static GRADC_UNUSED void gradc_share_images_task(const void *context, int64_t first, int64_t last, int thread)
{
    const gradc_winograd_job *job = context;
    const int64_t height = job->weight ? job->method.depth : job->method.rows;
    for (int64_t tile = first, count; tile < last; tile += count) {
        const int64_t i = tile / height, row = tile % height;
        count = gradc_min(gradc_min(last - tile, height - row), 4); /* few, so that their other channels stay near */
        for (int operand = 0; operand <= job->weight; operand++) {
            for (int64_t j = 0; j < job->spectra[operand].across && gradc_is_shared(job, operand); j++) {
                gradc_box box = gradc_box_of(job, operand, i, j);
                box.row = tile;
                box.rows = count;
                char *home = gradc_block_home(job, operand, i, j, thread);
                gradc_transform_image(job, operand, box, home, row, gradc_surveys_of(job, home, row));
            }
        }
    }
}

/* Rows of a weight are shared out a cache line's worth at a time, so that a small one still has many units. */
enum { GRADC_WEIGHT_ROWS = 16 };

/* Adds the later parts' sums to the first's, in order. */
static GRADC_UNUSED void gradc_join_sums(const gradc_winograd_job *job, gradc_box box, char *sum)
{
    const gradc_kernels *kernels = job->operands.kernels;
    int64_t positions[GRADC_POSITIONS];
    for (int i = 0; i < GRADC_POSITIONS; i++)
        positions[i] = i * job->spectra[2].position;
    const gradc_block block = {
        .rows = GRADC_POSITIONS, .columns = box.rows * job->method.columns, .c = sum, .c_rows = positions, .add = true};
    for (int64_t part = 1; part < job->parts; part++)
        kernels->deliver(&block, sum + part * job->method.apart_bytes, job->spectra[2].position);
}

/* A unit is some rows of a block of the weight, whose spectra are those of b, or for its gradient of c. */
static GRADC_UNUSED void gradc_weight_task(const void *context, int64_t first, int64_t last, int thread)
{
    const gradc_winograd_job *job = context;
    const int operand = job->weight ? 2 : 1;
    const int64_t pieces = gradc_ceil_div(job->weight ? job->method.rows : job->method.depth, GRADC_WEIGHT_ROWS);
    (void)thread;
    for (int64_t unit = first; unit < last; unit++) {
        const int64_t i = unit / pieces / job->spectra[operand].across,
                      j = unit / pieces % job->spectra[operand].across;
        const int64_t row = unit % pieces * GRADC_WEIGHT_ROWS;
        gradc_box box = gradc_box_of(job, operand, i, j);
        box.row += row;
        box.rows = gradc_min(GRADC_WEIGHT_ROWS, box.rows - row);
        if (box.rows <= 0)
            continue;
        if (job->weight) {
            char *sum = gradc_block_home(job, 2, i, j, 0) + row * job->spectra[2].row;
            gradc_join_sums(job, box, sum);
            gradc_finish_weight(job, box, sum);
            continue;
        }
        const int64_t offset = row * gradc_panels_at(job->operands.kernels, NULL, 0, box.columns).row;
        char *spectra = gradc_is_shared(job, 1) ? gradc_block_home(job, 1, i, j, 0) + offset : NULL;
        char *taps = gradc_packs_taps(&job->method) ? gradc_packed_taps(job, i, j) + offset : spectra;
        gradc_pack_taps(job, box, taps);
        if (spectra)
            gradc_transform_taps(job, box, taps, spectra);
    }
}

/* Neighbouring units have the same block of a, unless it is b that threads make for themselves. */
static GRADC_UNUSED void gradc_blocks_task(const void *context, int64_t first, int64_t last, int thread)
{
    const gradc_winograd_job *job = context;
    const int64_t down = gradc_ceil_div(job->m, job->method.rows), across = job->spectra[2].across;
    const bool by_columns = job->method.shared == GRADC_A;
    int64_t held[2] = {-1, -1};
    gradc_survey room[GRADC_MOST_SPECTRUM_ROWS], *surveys = job->method.guarded ? room : NULL;
    for (int64_t unit = first; unit < last; unit++) {
        const int64_t i = by_columns ? unit % down : unit / across, j = by_columns ? unit / down : unit % across;
        gradc_multiply_spectra(job, i, j, 0, GRADC_POSITIONS, thread, held, surveys);
        char *block = gradc_block_home(job, 2, i, j, thread);
        if (job->weight)
            gradc_finish_weight(job, gradc_box_of(job, 2, i, j), block);
        else
            gradc_finish_tiles(job, gradc_box_of(job, 2, i, j), block, surveys);
        if (job->operands.epilogue)
            gradc_report_tiles(job, gradc_box_of(job, 2, i, j));
    }
}

/* A unit is one position of a block of a shared gradient. */
static GRADC_UNUSED void gradc_positions_task(const void *context, int64_t first, int64_t last, int thread)
{
    const gradc_winograd_job *job = context;
    const int64_t across = job->spectra[2].across, blocks = gradc_ceil_div(job->m, job->method.rows) * across;
    int64_t held[2] = {-1, -1};
    for (int64_t block = 0; block < blocks; block++) { /* units are [position, block] */
        const int64_t from = gradc_ceil_div(first - block, blocks), to = gradc_ceil_div(last - block, blocks);
        if (from < to)
            gradc_multiply_spectra(job, block / across, block % across, from, to, thread, held, NULL);
    }
}

/* ---- The whole ---- */

static GRADC_UNUSED void gradc_spread(const gradc_winograd_job *job, gradc_task *task, int64_t count, int64_t grain)
{
    gradc_parallel(job->operands.pool, job->method.threads, task, job, count, grain);
}

static GRADC_UNUSED void gradc_spread_weight(const gradc_winograd_job *job)
{
    const int64_t height = job->weight ? job->method.rows : job->method.depth;
    const int64_t blocks = gradc_ceil_div(gradc_channel_count(job, 0), height) * job->spectra[1].across;
    gradc_spread(job, gradc_weight_task, blocks * gradc_ceil_div(height, GRADC_WEIGHT_ROWS), 1);
}

static GRADC_UNUSED void gradc_run_slabs(gradc_winograd_job *job, int64_t first, int64_t last)
{
    for (job->first_tile = first; job->first_tile < last; job->first_tile += job->tile_count) {
        *(job->weight ? &job->k : &job->m) = job->tile_count = gradc_min(job->method.slab, last - job->first_tile);
        const int64_t across = job->spectra[2].across, blocks = gradc_ceil_div(job->m, job->method.rows) * across;
        if (gradc_is_shared(job, 0) || (job->weight && gradc_is_shared(job, 1)))
            gradc_spread(job, gradc_share_images_task, job->tile_count, 1);
        if (gradc_is_shared(job, 2)) {
            gradc_spread(job, gradc_positions_task, GRADC_POSITIONS * blocks, 1);
            job->adds_to_sum = true;
        } else {
            gradc_spread(job, gradc_blocks_task, blocks, job->method.shared == GRADC_B ? across : 1);
            job->operands.add |= job->weight;
        }
    }
}

/* A unit is a part of the tiles in hand. */
static GRADC_UNUSED void gradc_parts_task(const void *context, int64_t first, int64_t last, int thread)
{
    const gradc_winograd_job *whole = context;
    (void)thread;
    for (int64_t part = first; part < last; part++) {
        gradc_winograd_job job = *whole;
        job.method.threads = whole->method.parts ? 1 : whole->method.threads;
        for (int operand = 0; operand < 3; operand++)
            job.homes[operand] += part * job.method.apart_bytes;
        gradc_run_slabs(&job, whole->first_tile + whole->tile_count * part / whole->parts,
                        whole->first_tile + whole->tile_count * (part + 1) / whole->parts);
    }
}

static GRADC_UNUSED void gradc_sum_in_parts(gradc_winograd_job *job, int64_t tiles)
{
    const int64_t parts = job->method.parts ? job->method.apart : 1;
    job->method.threads = job->method.parts ? job->method.apart : job->method.threads;
    for (; job->first_tile < tiles; job->first_tile += job->tile_count, job->operands.add = true) {
        job->tile_count = gradc_min(parts * GRADC_SLABS_A_SUM * job->method.slab, tiles - job->first_tile);
        job->parts = gradc_min(parts, job->tile_count);
        gradc_spread(job, gradc_parts_task, job->parts, 1);
        gradc_spread_weight(job);
    }
}

static GRADC_UNUSED void gradc_run_plane(gradc_winograd_job *job, int64_t tiles)
{
    if (!job->weight && gradc_is_shared(job, 1) && !job->method.packed)
        gradc_spread_weight(job);
    if (gradc_is_shared(job, 2))
        gradc_sum_in_parts(job, tiles);
    else
        gradc_run_slabs(job, 0, tiles);
}

static GRADC_UNUSED gradc_image gradc_image_of(const void *data, const int64_t *strides, const int64_t *sizes,
                                               int64_t element)
{
    return (gradc_image){(char *)data,
                         strides[0] * element,
                         {strides[2] * element, strides[3] * element, strides[4] * element},
                         {sizes[0], sizes[1], sizes[2]},
                         {0, 0, 0},
                         4,
                         1};
}

/* The input's gradient is a convolution of y by the flipped weight. */
static GRADC_UNUSED void gradc_describe_tensors(gradc_winograd_job *job, const gradc_conv *conv)
{
    const gradc_operands *operands = &job->operands;
    const int64_t element = operands->kernels->element, *w = conv->w;
    const bool input = conv->pass == GRADC_CONV_INPUT;
    job->patches = gradc_image_of(operands->a, input ? conv->y : conv->x, input ? conv->out : conv->in, element);
    job->tiles = gradc_image_of(job->weight ? operands->b : operands->c, input ? conv->x : conv->y,
                                input ? conv->in : conv->out, element);
    job->patches.side = 6;
    job->patches.plane_stride = conv->stride[0];
    for (int i = 0; i < 3; i++) {
        const int64_t reach = (conv->kernel[i] - 1) * conv->dilation[i];
        job->patches.padding[i] = input ? reach - conv->padding[i] : conv->padding[i];
        if (i) /* a pixel that no tap reaches must not leak into a tile, even as rounding */
            job->patches.sizes[i] =
                gradc_max(0, gradc_min(job->patches.sizes[i], job->tiles.sizes[i] + reach - job->patches.padding[i]));
        job->tiling.counts[i] = gradc_tile_count(conv, i);
        job->tiling.dilation[i] = i ? conv->dilation[i] : 1;
        job->tap_steps[i] = (input ? -element : element) * w[2 + i];
    }
    job->channels[input] = (gradc_axes){1, {{conv->inputs / conv->groups, 0, w[1] * element, w[1] * element}}};
    job->channels[!input] = (gradc_axes){1, {{conv->outputs / conv->groups, 0, w[0] * element, w[0] * element}}};
    job->m = job->k = gradc_channel_count(job, 0);
    job->n = gradc_channel_count(job, 1);
}

static GRADC_UNUSED void gradc_divide_scratch(gradc_winograd_job *job, int64_t start)
{
    char *next = (char *)job->operands.scratch + start;
    for (int operand = 0; operand < 3; operand++) {
        job->homes[operand] = next;
        if (operand != 1 || !job->method.packed || !gradc_is_shared(job, 1))
            next += job->spectra[operand].bytes * (gradc_is_shared(job, operand) ? 1 : job->method.threads);
    }
}

/* Moves a job to one group and one tap along the depth. */
static GRADC_UNUSED void gradc_choose_plane(gradc_winograd_job *job, const gradc_conv *conv, int64_t group,
                                            int64_t depth, bool pack)
{
    const gradc_operands *operands = &job->operands;
    const int64_t element = operands->kernels->element, *steps = job->tap_steps;
    if (job->method.packed) {
        job->packed = pack ? operands->c : (char *)operands->b;
        job->packed += (group * conv->kernel[0] + depth) * gradc_packed_weight_bytes(&job->method, &job->spectra[1]);
        job->homes[1] = gradc_is_shared(job, 1) ? job->packed : job->homes[1];
    }
    if (!job->method.packed || pack) {
        const int64_t flip =
            conv->pass == GRADC_CONV_INPUT ? (conv->kernel[0] - 1) * steps[0] + 2 * steps[1] + 2 * steps[2] : 0;
        job->taps = job->weight ? operands->c : (char *)operands->b;
        job->taps += group * (conv->outputs / conv->groups) * conv->w[0] * element + depth * steps[0] - flip;
    }
    if (!pack) {
        job->patches.data += group * gradc_channel_count(job, 0) * element;
        job->tiles.data += group * gradc_channel_count(job, 1) * element;
        job->patches.padding[0] -= depth * conv->dilation[0];
        job->operands.add |= !job->weight && depth > 0;
        if (job->weight || depth + 1 < conv->kernel[0] || conv->dilation[1] * conv->dilation[2] > 1 ||
            (operands->epilogue && job->tiles.steps[2] != operands->epilogue->row * element))
            job->operands.epilogue = NULL; /* only a last plane's tiles of adjacent pixels are reported */
    }
}

/* What a convolution with nothing to sum gives. */
static GRADC_UNUSED void gradc_zero_result(const gradc_conv *conv, const gradc_winograd_job *job)
{
    const bool input = conv->pass == GRADC_CONV_INPUT;
    const int64_t *strides = job->weight ? conv->w : input ? conv->x : conv->y;
    const int64_t *sizes = job->weight ? conv->kernel : input ? conv->in : conv->out;
    const gradc_product_method method = {
        .threads = job->method.threads, .rows = 16, .columns = 64, .depth = 1, .parts = 1};
    gradc_product shape = {.m = {4, {{job->weight ? conv->outputs : conv->batch, 0, 0, strides[0]}}},
                           .k = {1, {{0, 0, 0, 0}}}};
    shape.n = (gradc_axes){1, {{job->weight ? job->k : job->n * conv->groups, 0, 0, strides[1]}}};
    for (int i = 0; i < 3; i++)
        shape.m.axis[1 + i] = (gradc_axis){sizes[i], 0, 0, strides[2 + i]};
    gradc_product_run(&shape, &method, &job->operands, NULL);
}

typedef struct {
    gradc_winograd_job whole;
    const gradc_conv *conv;
    int64_t tiles;
    bool pack;
} gradc_winograd_groups;

static GRADC_UNUSED void gradc_winograd_groups_task(const void *context, int64_t first, int64_t last, int thread)
{
    const gradc_winograd_groups *groups = context;
    const int64_t depths = groups->conv->kernel[0];
    for (int64_t plane = first * depths; plane < last * depths; plane++) {
        gradc_winograd_job job = groups->whole;
        if (!groups->pack)
            gradc_divide_scratch(&job, thread * job.method.apart_bytes);
        gradc_choose_plane(&job, groups->conv, plane / depths, plane % depths, groups->pack);
        if (groups->pack)
            gradc_spread_weight(&job);
        else
            gradc_run_plane(&job, groups->tiles);
    }
}

GRADC_FN void gradc_winograd_run(const gradc_conv *conv, const gradc_winograd_method *method,
                                 const gradc_operands *operands, gradc_transforms transforms, bool pack)
{
    gradc_winograd_job whole = {.method = *method, .operands = *operands, .transforms = &transforms};
    whole.weight = conv->pass == GRADC_CONV_WEIGHT;
    gradc_describe_tensors(&whole, conv);
    gradc_lay_out_spectra(whole.spectra, conv, method, operands->kernels->element);
    const int64_t tiles = conv->batch * whole.tiling.counts[0] * whole.tiling.counts[1] * whole.tiling.counts[2];
    if (!pack && (tiles == 0 || whole.k == 0)) {
        gradc_zero_result(conv, &whole);
        return;
    }
    const gradc_winograd_groups groups = {whole, conv, tiles, pack};
    gradc_parallel(operands->pool, method->parts ? 1 : method->apart, gradc_winograd_groups_task, &groups, conv->groups,
                   1);
}
