/* A convolution as a product, one of whose operands is the matrix of an image's patches: a row for each pixel of the
 * result, and a column for each tap and channel. */
#ifndef GRADC_PATCHES_H
#define GRADC_PATCHES_H

#include "runtime/cpu/product.h"

/* Along one spatial axis, pixel i's tap t lies at i * stride + t * dilation - padding, and is 0 outside the image. */
typedef struct {
    int64_t size, pixels, taps, stride, dilation, padding;
    int64_t step; /* the image's stride */
} gradc_window;

typedef struct {
    /* Its batch is the groups, m the pixels, n the result's channels, and k the taps by channels. For the weight's
     * gradient, m and k change places. */
    gradc_product shape;
    gradc_window window[3];
    int64_t channels, channel_step, batch_step; /* of one group of the image */
    int64_t b_start, c_start;
    int64_t taps_before; /* in earlier phases */
} gradc_lowered;

/* The gradient of a strided convolution's input is a plain convolution for each remainder of the position by the
 * stride, with only the taps that reach it. Those are its phases; the other passes have one. */
GRADC_INLINE int64_t gradc_conv_phases(const gradc_conv *conv)
{
    return conv->pass == GRADC_CONV_INPUT ? conv->stride[0] * conv->stride[1] * conv->stride[2] : 1;
}

/* Fills in one axis of a phase, given all that is outside it. Returns how many of its taps earlier phases have. */
static GRADC_UNUSED int64_t gradc_lower_phase_axis(gradc_lowered *out, const gradc_conv *conv, int i, int64_t phase)
{
    const int64_t stride = conv->stride[i], dilation = conv->dilation[i], kernel = conv->kernel[i];
    const int64_t reach = phase + conv->padding[i];
    int64_t period = 1, first = 0;
    while (period * dilation % stride)
        period++;
    while (first < period && (reach - first * dilation) % stride)
        first++;
    const int64_t taps = first < gradc_min(period, kernel) ? gradc_ceil_div(kernel - first, period) : 0;
    const int64_t last = taps ? first + (taps - 1) * period : 0; /* which meets the earliest pixel of y */
    const int64_t pixels = gradc_ceil_div(conv->in[i] - phase, stride);
    out->window[i] = (gradc_window){
        conv->out[i], pixels, taps, 1, period * dilation / stride, (last * dilation - reach) / stride, conv->y[2 + i]};
    out->shape.m.axis[1 + i] = (gradc_axis){.size = pixels, .c = conv->x[2 + i] * stride};
    out->shape.k.axis[i] = (gradc_axis){.size = taps, .b = -period * conv->w[2 + i]};
    out->b_start += last * conv->w[2 + i];
    out->c_start += pixels ? phase * conv->x[2 + i] : 0;
    return first * (kernel / period) + gradc_min(first, kernel % period);
}

static GRADC_UNUSED gradc_lowered gradc_lower_phase(const gradc_conv *conv, int64_t phase)
{
    const int64_t inputs = conv->inputs / conv->groups, outputs = conv->outputs / conv->groups;
    gradc_lowered out = {.channels = outputs, .channel_step = conv->y[1], .batch_step = conv->y[0]};
    out.shape.batch =
        (gradc_axes){1, {{conv->groups, outputs * conv->y[1], outputs * conv->w[0], inputs * conv->x[1]}}};
    out.shape.m = (gradc_axes){4, {{conv->batch, 0, 0, conv->x[0]}}};
    out.shape.n = (gradc_axes){1, {{inputs, 0, conv->w[1], conv->x[1]}}};
    out.shape.k.count = 4;
    out.shape.k.axis[3] = (gradc_axis){outputs, 0, conv->w[0], 0};
    int64_t outer_taps = 1;
    for (int i = 0; i < 3; phase /= conv->stride[i++]) {
        int64_t before = gradc_lower_phase_axis(&out, conv, i, phase % conv->stride[i]);
        out.taps_before = out.taps_before * conv->kernel[i] + outer_taps * before;
        outer_taps *= out.window[i].taps;
    }
    return out;
}

/* Strides count elements. Only the groups have a stride in a, which is gathered. */
static GRADC_UNUSED gradc_lowered gradc_lower(const gradc_conv *conv, int64_t phase)
{
    if (conv->pass == GRADC_CONV_INPUT)
        return gradc_lower_phase(conv, phase);
    const int64_t inputs = conv->inputs / conv->groups, outputs = conv->outputs / conv->groups;
    const bool weight = conv->pass == GRADC_CONV_WEIGHT;
    const int64_t *b = weight ? conv->y : conv->w, *c = weight ? conv->w : conv->y;
    const int64_t b_channel = b[weight], c_channel = c[!weight];
    gradc_lowered out = {.channels = inputs, .channel_step = conv->x[1], .batch_step = conv->x[0]};
    gradc_axes *pixels = weight ? &out.shape.k : &out.shape.m, *taps = weight ? &out.shape.m : &out.shape.k;
    out.shape.batch = (gradc_axes){1, {{conv->groups, inputs * conv->x[1], outputs * b_channel, outputs * c_channel}}};
    out.shape.n = (gradc_axes){1, {{outputs, 0, b_channel, c_channel}}};
    pixels->count = taps->count = 4;
    pixels->axis[0] = (gradc_axis){conv->batch, 0, b[0], c[0]};
    taps->axis[3] = (gradc_axis){inputs, 0, b[1], c[1]};
    for (int i = 0; i < 3; i++) {
        out.window[i] = (gradc_window){conv->in[i],       conv->out[i],     conv->kernel[i], conv->stride[i],
                                       conv->dilation[i], conv->padding[i], conv->x[2 + i]};
        pixels->axis[1 + i] = (gradc_axis){conv->out[i], 0, b[2 + i], c[2 + i]};
        taps->axis[i] = (gradc_axis){conv->kernel[i], 0, b[2 + i], c[2 + i]};
    }
    return out;
}

/* Whether a pixel's taps along the last axis, with their channels, lie one after another. */
GRADC_INLINE bool gradc_taps_are_adjacent(const gradc_lowered *lowered)
{
    const gradc_window *last = &lowered->window[2];
    return (lowered->channels == 1 || lowered->channel_step == 1) && last->dilation == 1 &&
           last->step == lowered->channels;
}

/* Whether neighbouring pixels' taps along the last axis are mostly the same pixels, so that one copy can serve all. */
GRADC_INLINE bool gradc_patches_overlap(const gradc_lowered *lowered)
{
    const gradc_window *last = &lowered->window[2];
    return (lowered->channels == 1 || lowered->channel_step == 1) && last->dilation == 1 && last->stride < last->taps;
}

GRADC_INLINE int64_t gradc_tap_position(const gradc_window *window, int64_t pixel, int64_t tap)
{
    return pixel * window->stride + tap * window->dilation - window->padding;
}

typedef struct {
    const gradc_kernels *kernels;
    const gradc_lowered *lowered;
} gradc_patches;

/* A gradc_gatherer's functions, whose context is a gradc_patches. */
GRADC_FN gradc_range gradc_range_of_patches(const void *context, const char *image, gradc_box box);
GRADC_FN void gradc_gather_patches(const void *context, const char *image, gradc_box box, char *to, int64_t room,
                                   gradc_segments sides[2]);

#endif
