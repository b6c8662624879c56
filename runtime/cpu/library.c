/* The products and convolutions that the runtime library holds, for code that is compiled with GRADC_LINKED. This is
 * compiled once for each instruction set and float type, with a GRADC_PREFIX such as gradc_avx2_f32. */
#include "runtime/cpu/conv.vec.h"

#define GRADC_JOIN(prefix, name) prefix##_##name
#define GRADC_EXPORTED(prefix, name) GRADC_JOIN(prefix, name)

void GRADC_EXPORTED(GRADC_PREFIX, product)(const gradc_product *shape, const gradc_product_method *method,
                                           const void *a, const void *b, void *c, bool add, gradc_pool *pool,
                                           void *scratch, gradc_epilogue *epilogue)
{
    v_product(shape, method, a, b, c, add, pool, scratch, epilogue);
}

void GRADC_EXPORTED(GRADC_PREFIX, product_pack)(const gradc_product *shape, const gradc_product_method *method,
                                                const void *b, void *packed, gradc_pool *pool)
{
    v_product_pack(shape, method, b, packed, pool);
}

void GRADC_EXPORTED(GRADC_PREFIX, conv)(const gradc_conv *shape, const gradc_conv_method *method, const void *a,
                                        const void *b, void *c, bool add, gradc_pool *pool, void *scratch,
                                        gradc_epilogue *epilogue)
{
    v_conv(shape, method, a, b, c, add, pool, scratch, epilogue);
}

void GRADC_EXPORTED(GRADC_PREFIX, conv_pack)(const gradc_conv *shape, const gradc_conv_method *method, const void *w,
                                             void *packed, gradc_pool *pool)
{
    v_conv_pack(shape, method, w, packed, pool);
}
