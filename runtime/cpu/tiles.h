/* Images cut into Winograd's tiles of 4 x 4 pixels, or into the patches of 6 x 6 that those tiles see.
 *
 * With a dilation, a tile's pixels are that far apart and as many tiles interleave. Tiles are numbered by plane, line
 * and column; a plane is one depth of one element of the batch. */
#ifndef GRADC_TILES_H
#define GRADC_TILES_H

#include "runtime/cpu/winograd.h"

typedef struct {
    int64_t counts[3], dilation[3];
} gradc_tiling;

/* Strides count bytes. Along the depth, plane i lies at i * plane_stride - padding[0]. */
typedef struct {
    char *data;
    int64_t batch_step, steps[3], sizes[3], padding[3];
    int64_t side, plane_stride;
} gradc_image;

/* Where a tile's first pixel is. */
typedef struct {
    int64_t at[3], offset;
} gradc_corner;

static GRADC_UNUSED GRADC_NOINLINE gradc_corner gradc_corner_of(const gradc_tiling *tiling, const gradc_image *image,
                                                                int64_t batch, const int64_t tile[3])
{
    gradc_corner corner = {.offset = batch * image->batch_step};
    for (int i = 0; i < 3; i++) {
        const int64_t phase = tiling->dilation[i] == 1 ? 0 : tile[i] % tiling->dilation[i];
        corner.at[i] = (i ? 4 * (tile[i] - phase) + phase : tile[i] * image->plane_stride) - image->padding[i];
        corner.offset += corner.at[i] * image->steps[i];
    }
    return corner;
}

/* The tiles in turn. Most lie just beside the one before. */
typedef struct {
    int64_t batch, at[3];
    gradc_corner corner;
} gradc_tile_walk;

GRADC_INLINE gradc_tile_walk gradc_walk_from(const gradc_tiling *tiling, const gradc_image *image, int64_t first)
{
    gradc_tile_walk walk;
    walk.batch = gradc_split_index(first, tiling->counts, walk.at);
    walk.corner = gradc_corner_of(tiling, image, walk.batch, walk.at);
    return walk;
}

GRADC_INLINE void gradc_next_tile(gradc_tile_walk *walk, const gradc_tiling *tiling, const gradc_image *image)
{
    walk->batch += gradc_advance(walk->at, tiling->counts, 1);
    if (walk->at[2] == 0 || tiling->dilation[2] > 1) {
        walk->corner = gradc_corner_of(tiling, image, walk->batch, walk->at);
    } else {
        walk->corner.at[2] += 4;
        walk->corner.offset += 4 * image->steps[2];
    }
}

GRADC_INLINE bool gradc_within(int64_t at, int64_t size)
{
    return (uint64_t)at < (uint64_t)size;
}

/* `side` is a constant. */
GRADC_INLINE void gradc_list_pixels(char **pixels, int side, const gradc_tiling *tiling, const gradc_image *image,
                                    gradc_corner corner, char *outside)
{
    const int64_t down = tiling->dilation[1], across = tiling->dilation[2], width = image->sizes[2];
    const int64_t line_step = down * image->steps[1], step = across * image->steps[2];
    const int64_t height = gradc_within(corner.at[0], image->sizes[0]) ? image->sizes[1] : 0;
    bool in_line[6];
    GRADC_UNROLLED (j, side, 6)
        in_line[j] = gradc_within(corner.at[2] + j * across, width);
    uintptr_t line = (uintptr_t)image->data + (uintptr_t)corner.offset; /* which may lie outside */
    for (int i = 0; i < side; i++, line += (uintptr_t)line_step, pixels += side) {
        if (!gradc_within(corner.at[1] + i * down, height)) {
            GRADC_UNROLLED (j, side, 6)
                pixels[j] = outside;
        } else if (in_line[0] && in_line[side - 1]) {
            GRADC_UNROLLED (j, side, 6)
                pixels[j] = (char *)(line + (uintptr_t)(j * step));
        } else {
            GRADC_UNROLLED (j, side, 6)
                pixels[j] = in_line[j] ? (char *)(line + (uintptr_t)(j * step)) : outside;
        }
    }
}

/* Transforms `count` tiles from `first`, between their pixels, from byte `channel` on, and rows of a spectrum. */
typedef struct {
    gradc_tile_transform *transform;
    int64_t first, count, channel, channels;
    bool writes, add;

    /* NULL, or one for each tile. A patch is surveyed as it is read, and faint windows' results are not written. */
    gradc_survey *surveys;
    gradc_survey (*survey)(const gradc_tile *patch, int64_t channels, int64_t lines, int64_t columns);
    const gradc_image *results;
} gradc_tile_run;

/* The results from a patch's corner to the image's end, along an axis. */
GRADC_INLINE int64_t gradc_results_left(const gradc_tiling *tiling, const gradc_image *patches,
                                        const gradc_image *results, gradc_corner corner, int axis)
{
    const int64_t left = results->sizes[axis] - (corner.at[axis] + patches->padding[axis]);
    return tiling->dilation[axis] == 1 ? left : gradc_ceil_div(left, tiling->dilation[axis]);
}

static GRADC_UNUSED void gradc_transform_tiles(const gradc_tiling *tiling, const gradc_image *image,
                                               const gradc_tile_run *run, gradc_spectrum spectrum)
{
    char *outside = run->writes ? NULL : (char *)&gradc_zeros;
    gradc_tile_walk walk = gradc_walk_from(tiling, image, run->first);
    gradc_tile tile;
    tile.add = run->add;
    for (int64_t i = 0; i < run->count; i++, gradc_next_tile(&walk, tiling, image)) {
        const gradc_corner corner = {{walk.corner.at[0], walk.corner.at[1], walk.corner.at[2]},
                                     walk.corner.offset + run->channel};
        if (image->side == 6)
            gradc_list_pixels(tile.pixels, 6, tiling, image, corner, outside);
        else
            gradc_list_pixels(tile.pixels, 4, tiling, image, corner, outside);
        for (int k = 0; run->surveys && run->writes && run->surveys[i].faint >> k; k++)
            tile.pixels[k] = run->surveys[i].faint >> k & 1 ? NULL : tile.pixels[k];
        run->transform(&tile, &spectrum, run->channels);
        if (run->surveys && !run->writes)
            run->surveys[i] =
                run->survey(&tile, run->channels, gradc_results_left(tiling, image, run->results, corner, 1),
                            gradc_results_left(tiling, image, run->results, corner, 2));
        spectrum.panels.data += spectrum.panels.row;
    }
}

/* Which of a tile's last line (1) and last column (2) lie outside the image, for `count` tiles from `first`. */
static GRADC_UNUSED void gradc_list_overhangs(uint8_t *overhangs, const gradc_tiling *tiling, const gradc_image *image,
                                              int64_t first, int64_t count)
{
    gradc_tile_walk walk = gradc_walk_from(tiling, image, first);
    for (int64_t i = 0; i < count; i++, gradc_next_tile(&walk, tiling, image))
        overhangs[i] = (uint8_t)((walk.corner.at[1] + 3 * tiling->dilation[1] >= image->sizes[1]) |
                                 (walk.corner.at[2] + 3 * tiling->dilation[2] >= image->sizes[2]) << 1);
}

/* The four lines of pixels that `count` tiles side by side are the first to reach. */
static GRADC_UNUSED void gradc_lines_of_tiles(gradc_range lines[4], const gradc_tiling *tiling,
                                              const gradc_image *image, int64_t first, int64_t count)
{
    const gradc_corner corner = gradc_walk_from(tiling, image, first).corner;
    for (int i = 0; i < 4; i++) {
        const int64_t offset = corner.offset + (image->side - 4 + i) * tiling->dilation[1] * image->steps[1];
        lines[i] = (gradc_range){(uintptr_t)image->data + (uintptr_t)offset, gradc_max(0, 4 * count * image->steps[2])};
    }
}

#endif
