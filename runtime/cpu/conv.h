/* Convolutions: the choice of algorithm, and those that run as products. */
#ifndef GRADC_CONV_H
#define GRADC_CONV_H

#include "runtime/cpu/patches.h"

/* What a model calls. There is one of each for every instruction set and float type. */
typedef void gradc_conv_function(const gradc_conv *shape, const gradc_conv_method *method, const void *a, const void *b,
                                 void *c, bool add, gradc_pool *pool, void *scratch, gradc_epilogue *epilogue);
typedef void gradc_conv_packer(const gradc_conv *shape, const gradc_conv_method *method, const void *w, void *packed,
                               gradc_pool *pool);

/* A convolution of one tap, as a product over the pixels that see the image. */
typedef struct {
    gradc_product shape;
    int64_t a_start, b_start, c_start;
} gradc_pointwise;

static GRADC_UNUSED gradc_pointwise gradc_lower_pointwise(const gradc_conv *conv)
{
    gradc_conv forward = *conv;
    forward.pass = GRADC_CONV_OUTPUT;
    gradc_product p = gradc_lower(&forward, 0).shape; /* a, b and c are x, w and y */
    int64_t x = 0, y = 0;
    p.k = (gradc_axes){1, {{p.k.axis[3].size, conv->x[1], conv->w[1], 0}}};
    p.m.axis[0].a = conv->x[0];
    for (int i = 0; i < 3; i++) {
        const int64_t stride = conv->stride[i], padding = conv->padding[i],
                      first = gradc_max(0, gradc_ceil_div(padding, stride));
        const int64_t count = gradc_min(conv->out[i], gradc_ceil_div(conv->in[i] + padding, stride)) - first;
        p.m.axis[1 + i] = (gradc_axis){gradc_max(count, 0), stride * conv->x[2 + i], 0, conv->y[2 + i]};
        x += (first * stride - padding) * conv->x[2 + i];
        y += first * conv->y[2 + i];
    }
    if (gradc_axes_size(&p.m) == 0)
        x = y = 0;
    if (conv->pass == GRADC_CONV_OUTPUT)
        return (gradc_pointwise){p, x, 0, y};
    const bool input = conv->pass == GRADC_CONV_INPUT;
    gradc_axes *groups[4] = {&p.batch, &p.m, &p.n, &p.k};
    for (int g = 0; g < 4; g++) {
        for (gradc_axis *axis = groups[g]->axis; axis < groups[g]->axis + groups[g]->count; axis++)
            *axis = input ? (gradc_axis){axis->size, axis->c, axis->b, axis->a}
                          : (gradc_axis){axis->size, axis->a, axis->c, axis->b};
    }
    return input ? (gradc_pointwise){{p.batch, p.m, p.k, p.n}, y, 0, x}
                 : (gradc_pointwise){{p.batch, p.k, p.n, p.m}, x, y, 0};
}

/* With `pack`, these pack the operands' b into their c. */
GRADC_FN void gradc_conv_by_patches(const gradc_conv *conv, const gradc_product_method *method,
                                    const gradc_operands *operands, bool pack);
GRADC_FN void gradc_conv_pointwise(const gradc_conv *conv, const gradc_product_method *method,
                                   const gradc_operands *operands, bool pack);

#endif
