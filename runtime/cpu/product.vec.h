/* Matrix products, for one instruction set and float type. */
#ifndef GRADC_PRODUCT_VEC_H
#define GRADC_PRODUCT_VEC_H

#include "runtime/cpu/decode.vec.h"
#include "runtime/cpu/dots.vec.h"
#include "runtime/cpu/multiply.vec.h"
#include "runtime/cpu/pack.vec.h"
#include "runtime/cpu/product.h"
#include "runtime/cpu/small.vec.h"

GRADC_INLINE gradc_kernels v_kernels(void)
{
    gradc_kernels kernels = {.element = sizeof(v_real),
                             .vector = sizeof(v_vec),
                             .panel = v_tile_vectors * sizeof(v_vec),
                             .multiply = v_multiply,
                             .pack = v_pack,
                             .deliver = v_deliver};
#ifndef GRADC_NO_B_DOTS
    kernels.dots = v_dots;
#endif
#ifndef GRADC_NO_B_SMALL
    kernels.small_product = v_small;
#endif
#ifndef GRADC_NO_PAIRS
    kernels.pair_down = v_has_pairs ? v_pair_down : NULL;
    kernels.pair_along = v_pair_along;
#endif
#ifndef GRADC_NO_AS_
    kernels.pack_encoded = v_pack_encoded;
#endif
    return kernels;
}

static GRADC_UNUSED void v_product(const gradc_product *shape, const gradc_product_method *method, const void *a,
                                   const void *b, void *c, bool add, gradc_pool *pool, void *scratch,
                                   gradc_epilogue *epilogue)
{
    const gradc_kernels kernels = v_kernels();
    gradc_start_epilogue(epilogue, c, sizeof(v_real), epilogue ? gradc_row_of_result(shape, method) : 0);
    gradc_product_run(shape, method, &(gradc_operands){&kernels, a, b, c, add, pool, scratch, epilogue}, NULL);
    gradc_finish_epilogue(epilogue, pool);
}

static GRADC_UNUSED void v_product_pack(const gradc_product *shape, const gradc_product_method *method, const void *b,
                                        void *packed, gradc_pool *pool)
{
    const gradc_kernels kernels = v_kernels();
    gradc_product_pack(shape, method, &(gradc_operands){&kernels, NULL, b, packed, false, pool, NULL, NULL});
}

#endif
