#include "codegen/method.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "support/text.h"

static PRINTF_LIKE(2, 3) void add(MethodCode *code, const char *format, ...)
{
    size_t length = strlen(code->initializer);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(code->initializer + length, sizeof code->initializer - length, format, arguments);
    va_end(arguments);
}

const char *c_encoding(gradc_encoding encoding)
{
    static const char *const names[] = {"GRADC_PLAIN", "GRADC_AS_BF16", "GRADC_AS_F16", "GRADC_AS_INT8",
                                        "GRADC_AS_INT4"};
    return names[encoding];
}

static void add_cpu_product(MethodCode *code, const gradc_product_method *m)
{
    static const char *const forms[] = {"BLOCKS", "PACKED", "IN_PLACE", "DOTS", "SMALL"};
    add(code, "{.threads = %d%s, .form = GRADC_B_%s, .rows = %d, .columns = %d, .depth = %d, .strip = %d, .parts = %d",
        m->threads, m->swap ? ", .swap = true" : "", forms[m->form], m->rows, m->columns, m->depth, m->strip, m->parts);
    if (m->run)
        add(code, ", .run = %d", m->run);
    code->varies = m->pairs;
    if (m->pairs)
        add(code, ", .pairs = GRADC_PAIRS(call)");
    if (m->a)
        add(code, ", .a = %s", c_encoding(m->a));
    if (m->b)
        add(code, ", .b = %s", c_encoding(m->b));
    add(code, "}");
}

static void add_winograd(MethodCode *code, const gradc_winograd_method *m)
{
    static const char *const shared[8] = {"0", "GRADC_A", "GRADC_B",
                                          "GRADC_A | GRADC_B", [7] = "GRADC_A | GRADC_B | GRADC_C"};
    add(code, "{.threads = %d, .rows = %d, .columns = %d, .depth = %d, .slab = %d, .shared = %s%s%s", m->threads,
        m->rows, m->columns, m->depth, m->slab, shared[m->shared], m->packed ? ", .packed = true" : "",
        m->guarded ? ", .guarded = true" : "");
    if (m->apart)
        add(code, ", .apart = %d%s, .apart_bytes = %" PRId64, m->apart, m->parts ? ", .parts = true" : "",
            m->apart_bytes);
    add(code, "}");
}

static void add_cpu_conv(MethodCode *code, const gradc_conv_method *m)
{
    static const char *const algorithms[] = {"PATCHES", "POINTWISE", "DEPTHWISE", "NARROW", "WINOGRAD"};
    add(code, "{GRADC_CONV_%s, ", algorithms[m->algorithm]);
    switch (m->algorithm) {
    case GRADC_CONV_PATCHES:
    case GRADC_CONV_POINTWISE:
        add(code, ".product = ");
        add_cpu_product(code, &m->product);
        break;
    case GRADC_CONV_DEPTHWISE:
    case GRADC_CONV_NARROW: add(code, ".lines = {.threads = %d, .parts = %d}", m->lines.threads, m->lines.parts); break;
    case GRADC_CONV_WINOGRAD:
        add(code, ".winograd = ");
        add_winograd(code, &m->winograd);
        break;
    }
    add(code, "}");
}

/* A .cu file needs every field, in order. */
static void add_cuda_product(MethodCode *code, const gradc_cuda_product_method *m)
{
    static const char *const engines[] = {"DIRECT", "TILED", "BLAS"};
    add(code, "{%d, GRADC_CUDA_%s, %d, %s, %d, %d, ", m->element, engines[m->engine], m->variant,
        m->swap ? "true" : "false", m->parts, m->copies);
    for (int group = 0; group < GRADC_GEMM_GROUPS; group++)
        add(code, "%s%" PRId64, group ? ", " : "{", m->most[group]);
    add(code, "}, %" PRId64 ", %" PRId64 ", %s}", m->workspace, m->pointers, m->tf32 ? "true" : "false");
}

static void add_cuda_conv(MethodCode *code, const gradc_cuda_conv_method *m)
{
    static const char *const algorithms[] = {"IMPLICIT", "PATCHES", "COLUMNS", "WINOGRAD"};
    add(code, "{GRADC_CUDA_%s, %s, %" PRId64 ", ", algorithms[m->algorithm], m->repack ? "true" : "false", m->slab);
    add_cuda_product(code, &m->product);
    add(code, ", %s}", m->guarded ? "true" : "false");
}

MethodCode method_code(Method method)
{
    static const char *const types[] = {"gradc_product_method", "gradc_conv_method", "gradc_cuda_product_method",
                                        "gradc_cuda_conv_method", ""};
    MethodCode code = {.type = types[method.kind]};
    switch (method.kind) {
    case METHOD_CPU_PRODUCT: add_cpu_product(&code, &method.cpu_product); break;
    case METHOD_CPU_CONV: add_cpu_conv(&code, &method.cpu_conv); break;
    case METHOD_CUDA_PRODUCT: add_cuda_product(&code, &method.cuda_product); break;
    case METHOD_CUDA_CONV: add_cuda_conv(&code, &method.cuda_conv); break;
    case METHOD_RESIDENT: /* the arguments of a template */
        add(&code, "%d, %d, %d, %d, %d", method.resident.m, method.resident.n, method.resident.k, method.resident.own_m,
            method.resident.own_n);
        break;
    }
    return code;
}
