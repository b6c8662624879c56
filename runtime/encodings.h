/* The narrow forms in which floats may be stored. Arithmetic sees only their decoded values, each an exact f32. */
#ifndef GRADC_ENCODINGS_H
#define GRADC_ENCODINGS_H

#include "runtime/base.h"

/* Encoded data is an array of 16-bit words, and holds the elements in row-major order. The integer forms cut those into
 * groups. A group is a bf16 scale and then a code for each element, whose value is the scale times the code. INT8's
 * codes are signed bytes. INT4's are from -8 to 7, plus 8: a group's first half in the low four bits of each byte, and
 * its second half in the high four. */
typedef enum { GRADC_PLAIN, GRADC_AS_BF16, GRADC_AS_F16, GRADC_AS_INT8, GRADC_AS_INT4, GRADC_ENCODINGS } gradc_encoding;

enum { GRADC_GROUP = 32 };

GRADC_INLINE const char *gradc_encoding_name(gradc_encoding encoding)
{
    return encoding == GRADC_AS_BF16   ? "bf16"
           : encoding == GRADC_AS_F16  ? "f16"
           : encoding == GRADC_AS_INT8 ? "int8"
                                       : "int4";
}

GRADC_INLINE bool gradc_has_scales(gradc_encoding encoding)
{
    return encoding >= GRADC_AS_INT8;
}

GRADC_INLINE int64_t gradc_group_words(gradc_encoding encoding)
{
    return !gradc_has_scales(encoding) ? GRADC_GROUP : 1 + GRADC_GROUP / (encoding == GRADC_AS_INT8 ? 2 : 4);
}

GRADC_INLINE int64_t gradc_encoded_bytes(gradc_encoding encoding, int64_t count)
{
    return 2 * (gradc_has_scales(encoding) ? gradc_ceil_div(count, GRADC_GROUP) * gradc_group_words(encoding) : count);
}

/* The group that holds an element, whose position may be negative. */
GRADC_INLINE const uint16_t *gradc_group_at(gradc_encoding encoding, const uint16_t *data, int64_t at)
{
    return data + (at & -GRADC_GROUP) / GRADC_GROUP * gradc_group_words(encoding);
}

typedef union {
    uint32_t bits;
    float value;
} gradc_float_word;

GRADC_INLINE float gradc_float_of(uint32_t bits)
{
    const gradc_float_word word = {bits};
    return word.value;
}

GRADC_INLINE uint32_t gradc_bits_of(float value)
{
    gradc_float_word word;
    word.value = value;
    return word.bits;
}

/* To the nearest, and at a tie to the even one. */
GRADC_INLINE float gradc_round_bf16(float value)
{
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
    uint32_t pair; /* whose upper half is the first operand's */
    asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(value), "f"(0.0f));
    return gradc_float_of(pair);
#else
    const uint32_t bits = gradc_bits_of(value);
    const bool nan = (bits & 0x7fffffffu) > 0x7f800000u;
    return gradc_float_of((nan ? bits | 0x400000u : bits + 0x7fffu + (bits >> 16 & 1)) & 0xffff0000u);
#endif
}

/* For a value that is rounded already. */
GRADC_INLINE uint16_t gradc_bf16_word(float value)
{
    return (uint16_t)(gradc_bits_of(value) >> 16);
}

GRADC_INLINE float gradc_bf16_value(uint16_t word)
{
    return gradc_float_of((uint32_t)word << 16);
}

GRADC_INLINE float gradc_f16_value(uint16_t word)
{
    const uint32_t sign = (uint32_t)(word & 0x8000u) << 16, rest = word & 0x7fffu;
    const uint32_t rebiased = (rest << 13) + ((rest >= 0x7c00 ? 224u : 112u) << 23);
    return gradc_float_of(sign | (rest < 0x400 ? gradc_bits_of(0x1p-24f * (float)rest) : rebiased));
}

GRADC_INLINE float gradc_decode(gradc_encoding encoding, const uint16_t *data, int64_t at)
{
    if (!gradc_has_scales(encoding))
        return encoding == GRADC_AS_BF16 ? gradc_bf16_value(data[at]) : gradc_f16_value(data[at]);
    const uint16_t *group = gradc_group_at(encoding, data, at);
    const uint8_t *codes = (const uint8_t *)(group + 1);
    const int i = (int)(at & (GRADC_GROUP - 1)), half = GRADC_GROUP / 2;
    const int code = encoding == GRADC_AS_INT8 ? (codes[i] ^ 128) - 128 : (codes[i % half] >> i / half * 4 & 15) - 8;
    return gradc_bf16_value(*group) * (float)code;
}

#endif
