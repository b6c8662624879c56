/* 3 x 3 convolutions by Winograd's F(4 x 4, 3 x 3): 36 multiplications for each 4 x 4 tile, in place of 144.
 *
 * Each pass transforms its two operands to spectra of 36 positions, does a matrix product at each position, and
 * transforms the result back. For the output and the input, rows are tiles and the depth is channels. For the weight,
 * rows are channels and the depth is tiles. Spectra are held in blocks. A thread makes a block when it needs it, in its
 * own scratch, unless the method shares that operand: then all threads make all its blocks first, for a slab of tiles
 * at a time.
 *
 * A guarded method surveys each patch as it transforms it, and computes the results of faint windows directly.
 *
 * Groups, and taps along the depth, are such convolutions one after another, unless threads take whole groups.
 * For the weight they may take parts of the tiles instead, and join their sums at the end. */
#ifndef GRADC_WINOGRAD_H
#define GRADC_WINOGRAD_H

#include "runtime/cpu/product.h"

enum { GRADC_POSITIONS = 36, GRADC_TAPS = 9, GRADC_MOST_SPECTRUM_ROWS = 22 * GRADC_TILE_ROWS };

/* The pixels of a tile, by rows. One outside the image is gradc_zeros to read, and NULL to write. */
typedef struct {
    char *pixels[GRADC_POSITIONS];
    bool add;
} gradc_tile;

/* One row of a block's matrix, at every position. */
typedef struct {
    gradc_panels panels;
    int64_t position; /* stride */
} gradc_spectrum;

/* What a patch holds, in some of its channels. The bits count by rows. */
typedef struct {
    uint32_t faint; /* of its 4 x 4 windows */
    uint64_t blank; /* of its 6 x 6 pixels: some of those that are all zero */
} gradc_survey;

typedef void gradc_tile_transform(const gradc_tile *tile, const gradc_spectrum *spectrum, int64_t channels);

/* Between whole vectors of the nine taps and of the positions. The taps may lie where the first positions do. */
typedef void gradc_weight_transform(char *taps, char *spectra, int64_t position, int64_t bytes);

typedef struct {
    gradc_tile_transform *from_patch, *from_tile, *to_tile; /* 6 x 6 pixels, then 4 x 4 */
    gradc_weight_transform *from_taps, *to_taps;
    /* Only so many lines and columns of the windows matter. */
    gradc_survey (*survey)(const gradc_tile *patch, int64_t channels, int64_t lines, int64_t columns);
} gradc_transforms;

/* How one of a, b and c is held. */
typedef struct {
    int64_t row, position, block; /* strides; a block of a ends with its surveys */
    int64_t down, across;         /* its blocks */
    int64_t bytes;                /* of all that is shared, or of one thread's block */
} gradc_spectra;

GRADC_INLINE gradc_spectra gradc_spectra_of(int64_t rows, int64_t row, int64_t down, int64_t across, bool shared,
                                            bool surveyed)
{
    const int64_t position = gradc_odd_lines(rows * row), surveys = surveyed ? rows * (int64_t)sizeof(gradc_survey) : 0;
    const int64_t block = GRADC_POSITIONS * position + gradc_round_up(surveys, GRADC_ALIGN);
    return (gradc_spectra){row, position, block, down, across, shared ? down * across * block : block};
}

/* The tiles along axis i of an image. */
GRADC_INLINE int64_t gradc_tile_count(const gradc_conv *conv, int i)
{
    const int64_t size = conv->pass == GRADC_CONV_INPUT ? conv->in[i] : conv->out[i], dilation = conv->dilation[i];
    return i ? size / (4 * dilation) * dilation + gradc_min(size % (4 * dilation), dilation) : size;
}

/* The spectra of a, b and c. Those of an image have a row for each tile, and the weight's one for each channel of a. */
static GRADC_UNUSED void gradc_lay_out_spectra(gradc_spectra out[3], const gradc_conv *conv,
                                               const gradc_winograd_method *method, int64_t element)
{
    const bool weight = conv->pass == GRADC_CONV_WEIGHT, input = conv->pass == GRADC_CONV_INPUT;
    const int64_t tiles = weight ? method->depth : method->rows, channels = weight ? method->rows : method->depth;
    const int64_t slab = method->slab / tiles,
                  a_blocks = gradc_ceil_div((input ? conv->outputs : conv->inputs) / conv->groups, channels);
    const int64_t across = gradc_ceil_div((input ? conv->inputs : conv->outputs) / conv->groups, method->columns),
                  row = method->columns * element;
    const int64_t a_row =
        weight ? gradc_odd_lines(channels * element) : gradc_round_up(channels * element, GRADC_ALIGN);
    out[0] = gradc_spectra_of(tiles, a_row, slab, a_blocks, method->shared & GRADC_A, method->guarded);
    out[1] = gradc_spectra_of(method->depth, gradc_panels_width(row), weight ? slab : a_blocks, across,
                              method->shared & GRADC_B, false);
    out[2] = gradc_spectra_of(method->rows, row, a_blocks, across, method->shared & GRADC_C, false);
}

/* Whether a packed weight holds its taps. They follow its spectra, if it holds those. */
GRADC_INLINE bool gradc_packs_taps(const gradc_winograd_method *method)
{
    return method->packed && (method->guarded || !(method->shared & GRADC_B));
}

/* The room that one group's packed weight takes, at one depth. */
GRADC_INLINE int64_t gradc_packed_weight_bytes(const gradc_winograd_method *method, const gradc_spectra *b)
{
    const int positions =
        (method->shared & GRADC_B ? GRADC_POSITIONS : 0) + (gradc_packs_taps(method) ? GRADC_TAPS : 0);
    return b->down * b->across * positions * b->position;
}

/* With `pack`, it transforms the operands' b into their c. */
GRADC_FN void gradc_winograd_run(const gradc_conv *conv, const gradc_winograd_method *method,
                                 const gradc_operands *operands, gradc_transforms transforms, bool pack);

#endif
