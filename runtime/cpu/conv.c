#include "runtime/cpu/conv.h"

GRADC_FN void gradc_conv_by_patches(const gradc_conv *conv, const gradc_product_method *method,
                                    const gradc_operands *operands, bool pack)
{
    const int64_t element = operands->kernels->element;
    for (int64_t phase = 0; phase < gradc_conv_phases(conv); phase++) {
        const gradc_lowered lowered = gradc_lower(conv, phase);
        const int64_t taps_before = gradc_axes_size(&lowered.shape.k) ? lowered.taps_before : 0;
        const int64_t packed = taps_before * conv->groups * lowered.channels *
                               gradc_packed_row_bytes(method, lowered.shape.n.axis[0].size, element);
        gradc_operands moved = *operands;
        moved.b =
            (const char *)moved.b + (method->form == GRADC_B_PACKED && !pack ? packed : lowered.b_start * element);
        moved.c = (char *)moved.c + (pack ? packed : lowered.c_start * element);
        const gradc_patches patches = {operands->kernels, &lowered};
        const gradc_gatherer gatherer = {gradc_gather_patches, gradc_range_of_patches, &patches,
                                         conv->pass == GRADC_CONV_WEIGHT};
        if (pack)
            gradc_product_pack(&lowered.shape, method, &moved);
        else
            gradc_product_run(&lowered.shape, method, &moved, &gatherer);
    }
}

/* Zeroes the result if the product will miss some of its pixels, for a stride or for padding. */
static GRADC_UNUSED void gradc_zero_missed_pixels(const gradc_conv *conv, gradc_product shape,
                                                  const gradc_product_method *method, const gradc_operands *operands)
{
    const int64_t *sizes = conv->pass == GRADC_CONV_INPUT ? conv->in : conv->out,
                  *strides = conv->pass == GRADC_CONV_INPUT ? conv->x : conv->y;
    const int64_t reached = gradc_axes_size(&shape.m);
    for (int i = 0; i < 3; i++)
        shape.m.axis[1 + i] = (gradc_axis){.size = sizes[i], .c = strides[2 + i]};
    shape.k.axis[0].size = 0;
    if (reached < gradc_axes_size(&shape.m))
        gradc_product_run(&shape, method, operands, NULL);
}

GRADC_FN void gradc_conv_pointwise(const gradc_conv *conv, const gradc_product_method *method,
                                   const gradc_operands *operands, bool pack)
{
    const gradc_pointwise lowered = gradc_lower_pointwise(conv);
    const int64_t element = operands->kernels->element;
    if (pack) {
        gradc_product_pack(&lowered.shape, method, operands);
        return;
    }
    if (conv->pass != GRADC_CONV_WEIGHT)
        gradc_zero_missed_pixels(conv, lowered.shape, method, operands);
    gradc_operands moved = *operands;
    moved.epilogue = method->swap ? NULL : moved.epilogue; /* whose rows are pixels */
    moved.a = (const char *)moved.a + lowered.a_start * element;
    moved.b = (const char *)moved.b + lowered.b_start * element;
    moved.c = (char *)moved.c + lowered.c_start * element;
    gradc_product_run(&lowered.shape, method, &moved, NULL);
}
