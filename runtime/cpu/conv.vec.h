/* Convolutions, for one instruction set and float type. */
#ifndef GRADC_CONV_VEC_H
#define GRADC_CONV_VEC_H

#include "runtime/cpu/conv.h"
#include "runtime/cpu/product.vec.h"

#ifndef GRADC_NO_CONV_DEPTHWISE
#include "runtime/cpu/depthwise.vec.h"
#endif
#ifndef GRADC_NO_CONV_NARROW
#include "runtime/cpu/narrow.vec.h"
#endif
#ifndef GRADC_NO_CONV_WINOGRAD
#include "runtime/cpu/winograd.vec.h"
#endif

/* Rows of at least `piece` bytes, a constant. The last piece overlaps the one before it, so none is ragged. */
GRADC_INLINE void v_copy_in_pieces(size_t piece, char *to, int64_t to_stride, const char *from, int64_t from_stride,
                                   int64_t rows, size_t bytes)
{
    for (int64_t i = 0; i < rows; i++) {
        char *out = to + i * to_stride;
        const char *in = from + i * from_stride;
        if (piece == sizeof(v_vec)) {
            for (size_t j = 0; j + piece < bytes; j += piece)
                v_store((v_real *)(out + j), v_load((const v_real *)(in + j)));
            v_store((v_real *)(out + bytes - piece), v_load((const v_real *)(in + bytes - piece)));
        } else { /* there are under two pieces */
            memcpy(out, in, piece);
            memcpy(out + bytes - piece, in + bytes - piece, piece);
        }
    }
}

static GRADC_UNUSED void v_copy_rows(char *to, int64_t to_stride, const char *from, int64_t from_stride, int64_t rows,
                                     int64_t count)
{
    const size_t bytes = (size_t)count;
    if (bytes >= sizeof(v_vec))
        v_copy_in_pieces(sizeof(v_vec), to, to_stride, from, from_stride, rows, bytes);
    else if (bytes >= 32)
        v_copy_in_pieces(32, to, to_stride, from, from_stride, rows, bytes);
    else if (bytes >= 16)
        v_copy_in_pieces(16, to, to_stride, from, from_stride, rows, bytes);
    else if (bytes >= 8)
        v_copy_in_pieces(8, to, to_stride, from, from_stride, rows, bytes);
    else
        v_copy_in_pieces(4, to, to_stride, from, from_stride, rows, bytes);
}

static GRADC_UNUSED void v_conv_or_pack(const gradc_conv *shape, const gradc_conv_method *method,
                                        gradc_operands operands, bool pack)
{
    gradc_kernels kernels = v_kernels();
    kernels.copy = v_copy_rows;
    operands.kernels = &kernels;
    switch (method->algorithm) {
    case GRADC_CONV_PATCHES: gradc_conv_by_patches(shape, &method->product, &operands, pack); break;
    case GRADC_CONV_POINTWISE: gradc_conv_pointwise(shape, &method->product, &operands, pack); break;
#ifndef GRADC_NO_CONV_DEPTHWISE
    case GRADC_CONV_DEPTHWISE: gradc_depthwise_run(shape, &method->lines, &operands, v_depthwise); break;
#endif
#ifndef GRADC_NO_CONV_NARROW
    case GRADC_CONV_NARROW: gradc_narrow_run(shape, &method->lines, &operands, v_narrow_kernels()); break;
#endif
#ifndef GRADC_NO_CONV_WINOGRAD
    case GRADC_CONV_WINOGRAD: gradc_winograd_run(shape, &method->winograd, &operands, v_transforms(), pack); break;
#endif
    default: break;
    }
}

GRADC_INLINE void v_conv(const gradc_conv *shape, const gradc_conv_method *method, const void *a, const void *b,
                         void *c, bool add, gradc_pool *pool, void *scratch, gradc_epilogue *epilogue)
{
    gradc_start_epilogue(epilogue, c, sizeof(v_real), shape->pass == GRADC_CONV_INPUT ? shape->inputs : shape->outputs);
    v_conv_or_pack(shape, method, (gradc_operands){NULL, a, b, c, add, pool, scratch, epilogue}, false);
    gradc_finish_epilogue(epilogue, pool);
}

GRADC_INLINE void v_conv_pack(const gradc_conv *shape, const gradc_conv_method *method, const void *w, void *packed,
                              gradc_pool *pool)
{
    v_conv_or_pack(shape, method, (gradc_operands){NULL, NULL, w, packed, false, pool, NULL, NULL}, true);
}

#endif
