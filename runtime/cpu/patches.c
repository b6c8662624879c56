#include "runtime/cpu/patches.h"

#include <string.h>

/* Columns that lie in one line of the image. For the first pixel they are `count` channels from channel `start`,
 * numbering all of the line's channels in order. */
typedef struct {
    int64_t start, count;
    int64_t offset; /* of that channel, from the line's first */
} gradc_span;

/* Copies `count` channels for some pixels in a row. */
static GRADC_UNUSED void gradc_copy_span(const gradc_patches *patches, char *to, int64_t stride, const char *from,
                                         int64_t pixels, int64_t count)
{
    const gradc_lowered *lowered = patches->lowered;
    const int64_t element = patches->kernels->element,
                  pixel_step = lowered->window[2].stride * lowered->window[2].step * element;
    if (lowered->channel_step == 1 || lowered->channels == 1) {
        patches->kernels->copy(to, stride, from, pixel_step, pixels, count * element);
        return;
    }
    for (int64_t i = 0; i < count; i++)
        patches->kernels->copy(to + i * element, stride, from + i * lowered->channel_step * element, pixel_step, pixels,
                               element);
}

/* Gathers a span for some pixels in a row. Those whose span is wholly inside the line go in one copy. */
static GRADC_UNUSED void gradc_gather_span(const gradc_patches *patches, char *to, int64_t stride, const char *line,
                                           gradc_span span, int64_t pixels)
{
    const gradc_window *window = &patches->lowered->window[2];
    const int64_t element = patches->kernels->element, end = window->size * patches->lowered->channels;
    const int64_t advance = window->stride * patches->lowered->channels;
    for (int64_t i = 0, taken; i < pixels; i += taken) {
        const int64_t start = span.start + i * advance;
        const int64_t skipped = gradc_max(0, -start), count = gradc_min(span.count, end - start) - skipped;
        taken = 1;
        if (count == span.count) {
            for (taken = pixels - i; start + (taken - 1) * advance + count > end;)
                taken--;
        } else {
            memset(to + i * stride, 0, (size_t)(span.count * element));
        }
        if (count > 0) {
            const char *from = line + (span.offset + i * window->stride * window->step + skipped) * element;
            gradc_copy_span(patches, to + i * stride + skipped * element, stride, from, taken, count);
        }
    }
}

/* Gives each patch a row of its own. */
static GRADC_UNUSED void gradc_gather_apart(const gradc_patches *patches, const char *image, gradc_box box, char *to,
                                            int64_t stride)
{
    const gradc_lowered *lowered = patches->lowered;
    const gradc_window *window = lowered->window;
    const int64_t element = patches->kernels->element, channels = lowered->channels;

    /* A span is all of a line's taps if they are adjacent, and otherwise one tap. */
    const int64_t joined = gradc_taps_are_adjacent(lowered) ? window[2].taps : 1, length = joined * channels;
    const int64_t pixels[3] = {window[0].pixels, window[1].pixels, window[2].pixels};
    const int64_t spans[3] = {window[0].taps, window[1].taps, window[2].taps / joined};
    int64_t pixel[3], first_span[3], batch = gradc_split_index(box.row, pixels, pixel);
    gradc_split_index(box.column / length, spans, first_span);
    const int64_t first_channel = box.column % length;

    for (int64_t i = 0, run; i < box.rows; i += run, batch += gradc_advance(pixel, pixels, run)) {
        run = gradc_min(box.rows - i, pixels[2] - pixel[2]);
        int64_t tap[3] = {first_span[0], first_span[1], first_span[2]}, channel = first_channel;
        for (int64_t j = 0, count; j < box.columns; j += count, channel = 0, gradc_advance(tap, spans, 1)) {
            count = gradc_min(box.columns - j, length - channel);
            const int64_t d = gradc_tap_position(&window[0], pixel[0], tap[0]),
                          h = gradc_tap_position(&window[1], pixel[1], tap[1]);
            const int64_t w = gradc_tap_position(&window[2], pixel[2], tap[2]);
            const gradc_span span = {w * channels + channel, count,
                                     w * window[2].step + channel * (channels == 1 ? 1 : lowered->channel_step)};
            const int64_t line = batch * lowered->batch_step + d * window[0].step + h * window[1].step;
            char *out = to + i * stride + j * element;
            if (d >= 0 && d < window[0].size && h >= 0 && h < window[1].size)
                gradc_gather_span(patches, out, stride, image + line * element, span, run);
            else
                patches->kernels->copy(out, stride, (const char *)&gradc_zeros, 0, run, count * element);
        }
    }
}

/* Copies `count` pixels of a line, from `first`, with zeros for those outside it. `line` is NULL outside the image. */
static GRADC_UNUSED void gradc_copy_line(const gradc_patches *patches, char *to, const char *line, int64_t first,
                                         int64_t count)
{
    const gradc_window *window = &patches->lowered->window[2];
    const int64_t pixel = patches->lowered->channels * patches->kernels->element,
                  step = window->step * patches->kernels->element;
    const int64_t before = line ? gradc_min(gradc_max(-first, 0), count) : count;
    const int64_t inside = line ? gradc_max(gradc_min(first + count, window->size) - (first + before), 0) : 0;
    if (before)
        memset(to, 0, (size_t)(before * pixel));
    if (inside && step == pixel)
        patches->kernels->copy(to + before * pixel, 0, line + (first + before) * step, 0, 1, inside * pixel);
    else if (inside)
        patches->kernels->copy(to + before * pixel, pixel, line + (first + before) * step, step, inside, pixel);
    if (before + inside < count)
        memset(to + (before + inside) * pixel, 0, (size_t)((count - before - inside) * pixel));
}

/* Lays the box out with a padded copy of the image for each line of taps, in which each run of pixels has a stretch.
 * Returns the bytes from one copy to the next, or 0 if that would be no smaller. */
static GRADC_UNUSED int64_t gradc_overlap(const gradc_patches *patches, gradc_box box, int64_t room,
                                          gradc_segments sides[2])
{
    const gradc_window *window = &patches->lowered->window[2];
    const int64_t element = patches->kernels->element, pixel = patches->lowered->channels * element;
    const int64_t span = window->taps * patches->lowered->channels;
    gradc_segments *pixels = &sides[0], *taps = &sides[1];
    int64_t pitch = 0, left = box.rows;
    pixels->count = taps->count = 0;
    pixels->step = window->stride * pixel;
    for (int64_t at = box.row % window->pixels; left && pixels->count < GRADC_MOST_SEGMENTS; at = 0) {
        const int64_t run = gradc_min(left, window->pixels - at);
        pixels->segments[pixels->count++] = (gradc_segment){pitch, run};
        pitch += ((run - 1) * window->stride + window->taps) * pixel;
        left -= run;
    }
    pitch = gradc_odd_lines(pitch);
    left = left ? -1 : box.columns;
    for (int64_t at = box.column % span; left > 0 && taps->count < GRADC_MOST_SEGMENTS; at = 0, taps->count++) {
        taps->segments[taps->count] = (gradc_segment){taps->count * pitch + at * element, gradc_min(left, span - at)};
        left -= taps->segments[taps->count].count;
    }
    return !left && taps->count * pitch <= gradc_min(room, box.rows * box.columns * element) ? pitch : 0;
}

static GRADC_UNUSED void gradc_gather_overlapping(const gradc_patches *patches, const char *image, gradc_box box,
                                                  char *to, int64_t pitch, const gradc_segments sides[2])
{
    const gradc_lowered *lowered = patches->lowered;
    const gradc_window *window = lowered->window;
    const int64_t pixels[3] = {window[0].pixels, window[1].pixels, window[2].pixels};
    const int64_t lines[3] = {window[0].taps, window[1].taps, 1};
    int64_t pixel[3], first[3], batch = gradc_split_index(box.row, pixels, pixel);
    gradc_split_index(box.column / (window[2].taps * lowered->channels), lines, first);
    for (const gradc_segment *run = sides[0].segments; run < sides[0].segments + sides[0].count; run++) {
        int64_t tap[3] = {first[0], first[1], 0};
        for (int64_t i = 0; i < sides[1].count; i++, gradc_advance(tap, lines, 1)) {
            const int64_t d = gradc_tap_position(&window[0], pixel[0], tap[0]),
                          h = gradc_tap_position(&window[1], pixel[1], tap[1]);
            const int64_t line = batch * lowered->batch_step + d * window[0].step + h * window[1].step;
            const bool inside = d >= 0 && d < window[0].size && h >= 0 && h < window[1].size;
            gradc_copy_line(patches, to + i * pitch + run->at, inside ? image + line * patches->kernels->element : NULL,
                            gradc_tap_position(&window[2], pixel[2], 0),
                            (run->count - 1) * window[2].stride + window[2].taps);
        }
        batch += gradc_advance(pixel, pixels, run->count);
    }
}

GRADC_FN void gradc_gather_patches(const void *context, const char *image, gradc_box box, char *to, int64_t room,
                                   gradc_segments sides[2])
{
    const gradc_patches *patches = context;
    const int64_t element = patches->kernels->element;
    const int64_t pitch = gradc_patches_overlap(patches->lowered) ? gradc_overlap(patches, box, room, sides) : 0;
    sides[1].step = element;
    if (pitch) {
        gradc_gather_overlapping(patches, image, box, to, pitch, sides);
        return;
    }
    sides[0].count = sides[1].count = 1;
    sides[0].step = gradc_odd_lines(box.columns * element);
    sides[0].segments[0] = (gradc_segment){0, box.rows};
    sides[1].segments[0] = (gradc_segment){0, box.columns};
    gradc_gather_apart(patches, image, box, to, sides[0].step);
}

/* The offset of a pixel's tap, with each coordinate kept inside the image. */
static GRADC_UNUSED int64_t gradc_nearest_tap(const gradc_lowered *lowered, int64_t row, int64_t column)
{
    const gradc_window *window = lowered->window;
    const int64_t pixels[3] = {window[0].pixels, window[1].pixels, window[2].pixels};
    const int64_t taps[3] = {window[0].taps, window[1].taps, window[2].taps};
    int64_t pixel[3], tap[3], offset = gradc_split_index(row, pixels, pixel) * lowered->batch_step;
    gradc_split_index(column / lowered->channels, taps, tap);
    for (int i = 0; i < 3; i++)
        offset += gradc_max(0, gradc_min(gradc_tap_position(&window[i], pixel[i], tap[i]), window[i].size - 1)) *
                  window[i].step;
    return offset;
}

/* Earlier pixels have read what the first taps see, so this follows the last tap. */
GRADC_FN gradc_range gradc_range_of_patches(const void *context, const char *image, gradc_box box)
{
    const gradc_patches *patches = context;
    const int64_t element = patches->kernels->element, column = box.column + box.columns - 1;
    const int64_t start = gradc_nearest_tap(patches->lowered, box.row, column);
    const int64_t count = gradc_nearest_tap(patches->lowered, box.row + box.rows - 1, column) - start;
    const bool filled = count > 0 && count <= 2 * box.rows * box.columns;
    return (gradc_range){(uintptr_t)image + (uintptr_t)(start * element), filled ? count * element : 0};
}
