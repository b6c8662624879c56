/* Vectors of one float type (GRADC_BITS) on one instruction set (GRADC_TARGET).
 *
 * GNU vector operators do all that compilers translate well, and intrinsics only the rest, so that most of this file is
 * shared by every target. GRADC_GENERIC_VECTORS keeps a target's width and drops its intrinsics, for tests.
 *
 * A count `n` is at least 1, and means every lane when it is v_lanes or more. Memory beyond it is not touched, and the
 * lanes beyond it load as 0. No pointer needs more than its element's alignment. */
#ifndef GRADC_SIMD_VEC_H
#define GRADC_SIMD_VEC_H

#include "runtime/cpu/target.h"
#ifndef GRADC_NO_INTRINSICS
#include "runtime/cpu/intrinsics.h"
#endif

/* GRADC_V_MATH, _X86 and _ARM give a function's name for this type. */
#if GRADC_BITS == 32
typedef float v_real;
typedef int32_t v_int_lane;
typedef uint32_t v_bits_lane;
#define GRADC_V_MATH(name) name##f
#define GRADC_V_ARM(name) name##_f32
#else
typedef double v_real;
typedef int64_t v_int_lane;
typedef uint64_t v_bits_lane;
#define GRADC_V_MATH(name) name
#define GRADC_V_ARM(name) name##_f64
#endif

GRADC_INLINE v_int_lane v_saturate(int64_t i)
{
#if GRADC_BITS == 32
    return (v_int_lane)gradc_max(INT32_MIN, gradc_min(i, INT32_MAX));
#else
    return i;
#endif
}

#if GRADC_TARGET == GRADC_TARGET_PORTABLE

/* ---- One lane, in strict C11 ---- */

enum { v_lanes = 1 };
typedef v_real v_vec;
typedef v_int_lane v_int;
typedef bool v_mask;

/* clang-format off */
GRADC_INLINE v_vec v_splat(v_real x) { return x; }
GRADC_INLINE v_vec v_load(const v_real *p) { return *p; }
GRADC_INLINE void v_store(v_real *p, v_vec x) { *p = x; }
GRADC_INLINE v_vec v_load_n(const v_real *p, int64_t n) { (void)n; return *p; }
GRADC_INLINE void v_store_n(v_real *p, v_vec x, int64_t n) { (void)n; *p = x; }
GRADC_INLINE v_vec v_load_strided(const v_real *p, int64_t stride, int64_t n) { (void)stride; (void)n; return *p; }
GRADC_INLINE void v_store_strided(v_real *p, int64_t stride, v_vec x, int64_t n) { (void)stride; (void)n; *p = x; }

GRADC_INLINE v_mask v_eq(v_vec a, v_vec b) { return a == b; }
GRADC_INLINE v_mask v_ne(v_vec a, v_vec b) { return a != b; }
GRADC_INLINE v_mask v_lt(v_vec a, v_vec b) { return a < b; }
GRADC_INLINE v_mask v_le(v_vec a, v_vec b) { return a <= b; }
GRADC_INLINE v_mask v_and(v_mask a, v_mask b) { return a && b; }
GRADC_INLINE v_mask v_or(v_mask a, v_mask b) { return a || b; }
GRADC_INLINE v_mask v_xor(v_mask a, v_mask b) { return a != b; }
GRADC_INLINE v_mask v_not(v_mask m) { return !m; }
GRADC_INLINE v_mask v_mask_splat(bool on) { return on; }
GRADC_INLINE v_mask v_first(int64_t n) { return n > 0; }
GRADC_INLINE bool v_any(v_mask m) { return m; }
GRADC_INLINE v_vec v_select(v_mask m, v_vec a, v_vec b) { return m ? a : b; }

GRADC_INLINE v_int v_int_splat(int64_t i) { return v_saturate(i); }
GRADC_INLINE v_int v_int_ramp(int64_t first, int64_t step) { (void)step; return (v_int)first; }
GRADC_INLINE v_mask v_int_eq(v_int a, v_int b) { return a == b; }
GRADC_INLINE v_mask v_int_ne(v_int a, v_int b) { return a != b; }
GRADC_INLINE v_mask v_int_lt(v_int a, v_int b) { return a < b; }
GRADC_INLINE v_mask v_int_le(v_int a, v_int b) { return a <= b; }
GRADC_INLINE v_int v_int_select(v_mask m, v_int a, v_int b) { return m ? a : b; }
GRADC_INLINE v_vec v_from_int(v_int i) { return (v_vec)i; }
GRADC_INLINE v_int v_load_u8(const uint8_t *p, int64_t n) { (void)n; return *p; }
GRADC_INLINE v_int v_load_i32(const int32_t *p, int64_t n) { (void)n; return *p; }
GRADC_INLINE v_int v_load_i64(const int64_t *p, int64_t n) { (void)n; return v_saturate(*p); }
GRADC_INLINE void v_store_u8(uint8_t *p, v_int i, int64_t n) { (void)n; *p = (uint8_t)i; }
GRADC_INLINE void v_store_i32(int32_t *p, v_int i, int64_t n) { (void)n; *p = (int32_t)i; }
GRADC_INLINE void v_store_i64(int64_t *p, v_int i, int64_t n) { (void)n; *p = i; }

/* Two roundings: fma() is very slow where the chip lacks the instruction. */
GRADC_INLINE v_vec v_fma(v_vec a, v_vec b, v_vec c) { return a * b + c; }
GRADC_INLINE v_vec v_abs(v_vec x) { return GRADC_V_MATH(fabs)(x); }
GRADC_INLINE v_vec v_sqrt(v_vec x) { return GRADC_V_MATH(sqrt)(x); }
GRADC_INLINE v_vec v_floor(v_vec x) { return GRADC_V_MATH(floor)(x); }
GRADC_INLINE v_vec v_max(v_vec a, v_vec b) { return b > a || b != b ? b : a; }
GRADC_INLINE v_vec v_min(v_vec a, v_vec b) { return b < a || b != b ? b : a; }

GRADC_INLINE v_real v_total(v_vec x) { return x; }
GRADC_INLINE v_real v_largest(v_vec x) { return x; }
GRADC_INLINE v_real v_smallest(v_vec x) { return x; }
GRADC_INLINE void v_add_to_doubles(double *totals, v_vec x) { *totals += x; }
GRADC_INLINE v_vec v_load_doubles(const double *totals) { return (v_vec)*totals; }
/* clang-format on */

#else

/* ---- Types ---- */

#if GRADC_TARGET == GRADC_TARGET_AVX512
#define GRADC_V_LANES (512 / GRADC_BITS)
#elif GRADC_TARGET == GRADC_TARGET_AVX2
#define GRADC_V_LANES (256 / GRADC_BITS)
#else
#define GRADC_V_LANES (128 / GRADC_BITS)
#endif

/* Whose intrinsics may be used. */
#ifdef GRADC_GENERIC_VECTORS
#define GRADC_V_ISA GRADC_TARGET_PORTABLE
#else
#define GRADC_V_ISA GRADC_TARGET
#endif

#if GRADC_V_ISA == GRADC_TARGET_AVX512 && GRADC_BITS == 32
#define GRADC_V_X86(name) _mm512_##name##_ps
#elif GRADC_V_ISA == GRADC_TARGET_AVX512
#define GRADC_V_X86(name) _mm512_##name##_pd
#elif GRADC_V_ISA == GRADC_TARGET_AVX2 && GRADC_BITS == 32
#define GRADC_V_X86(name) _mm256_##name##_ps
#elif GRADC_V_ISA == GRADC_TARGET_AVX2
#define GRADC_V_X86(name) _mm256_##name##_pd
#endif

/* An initializer with F(lane) in each lane. */
#if GRADC_V_LANES == 2
#define GRADC_V_EACH(F) F(0), F(1)
#elif GRADC_V_LANES == 4
#define GRADC_V_EACH(F) F(0), F(1), F(2), F(3)
#elif GRADC_V_LANES == 8
#define GRADC_V_EACH(F) F(0), F(1), F(2), F(3), F(4), F(5), F(6), F(7)
#else
#define GRADC_V_EACH(F) \
    F(0), F(1), F(2), F(3), F(4), F(5), F(6), F(7), F(8), F(9), F(10), F(11), F(12), F(13), F(14), F(15)
#endif

enum { v_lanes = GRADC_V_LANES };
typedef v_real v_vec __attribute__((vector_size(v_lanes * sizeof(v_real))));
typedef v_real v_unaligned __attribute__((vector_size(sizeof(v_vec)), aligned(sizeof(v_real))));
typedef v_int_lane v_int __attribute__((vector_size(sizeof(v_vec))));
typedef v_bits_lane v_bits __attribute__((vector_size(sizeof(v_vec))));
typedef int32_t v_i32 __attribute__((vector_size(v_lanes * sizeof(int32_t))));
typedef uint8_t v_u8 __attribute__((vector_size(v_lanes)));

/* A bit a lane on AVX-512; elsewhere each lane is all ones or all zeros. */
#if GRADC_V_ISA == GRADC_TARGET_AVX512 && GRADC_BITS == 32
typedef __mmask16 v_mask;
#elif GRADC_V_ISA == GRADC_TARGET_AVX512
typedef __mmask8 v_mask;
#else
typedef v_int v_mask;
#endif

/* Subtracting zero, unlike adding it, keeps the sign of -0, so it compiles to a bare broadcast. */
GRADC_INLINE v_vec v_splat(v_real x)
{
    return x - (v_vec){0};
}

GRADC_INLINE v_int v_int_splat(int64_t i)
{
    return v_saturate(i) + (v_int){0};
}

/* first + lane * step, wrapping. */
GRADC_INLINE v_int v_int_ramp(int64_t first, int64_t step)
{
#define GRADC_V_LANE(i) i
    const v_bits lane = {GRADC_V_EACH(GRADC_V_LANE)};
#undef GRADC_V_LANE
    return (v_int)((v_bits_lane)first + lane * (v_bits_lane)step);
}

/* ---- Masks ---- */

#if GRADC_V_ISA == GRADC_TARGET_AVX512 && GRADC_BITS == 32
#define GRADC_V_COMPARE(a, op, b, code) _mm512_cmp_ps_mask(a, b, code)
#define GRADC_V_INT_COMPARE(a, op, b, name) _mm512_##name##_epi32_mask((__m512i)(a), (__m512i)(b))
#elif GRADC_V_ISA == GRADC_TARGET_AVX512
#define GRADC_V_COMPARE(a, op, b, code) _mm512_cmp_pd_mask(a, b, code)
#define GRADC_V_INT_COMPARE(a, op, b, name) _mm512_##name##_epi64_mask((__m512i)(a), (__m512i)(b))
#else
#define GRADC_V_COMPARE(a, op, b, code) (v_mask)((a)op(b))
#define GRADC_V_INT_COMPARE(a, op, b, name) (v_mask)((a)op(b))
#endif

/* clang-format off */
GRADC_INLINE v_mask v_eq(v_vec a, v_vec b) { return GRADC_V_COMPARE(a, ==, b, _CMP_EQ_OQ); }
GRADC_INLINE v_mask v_ne(v_vec a, v_vec b) { return GRADC_V_COMPARE(a, !=, b, _CMP_NEQ_UQ); }
GRADC_INLINE v_mask v_lt(v_vec a, v_vec b) { return GRADC_V_COMPARE(a, <, b, _CMP_LT_OQ); }
GRADC_INLINE v_mask v_le(v_vec a, v_vec b) { return GRADC_V_COMPARE(a, <=, b, _CMP_LE_OQ); }
GRADC_INLINE v_mask v_int_eq(v_int a, v_int b) { return GRADC_V_INT_COMPARE(a, ==, b, cmpeq); }
GRADC_INLINE v_mask v_int_ne(v_int a, v_int b) { return GRADC_V_INT_COMPARE(a, !=, b, cmpneq); }
GRADC_INLINE v_mask v_int_lt(v_int a, v_int b) { return GRADC_V_INT_COMPARE(a, <, b, cmplt); }
GRADC_INLINE v_mask v_int_le(v_int a, v_int b) { return GRADC_V_INT_COMPARE(a, <=, b, cmple); }
GRADC_INLINE v_mask v_and(v_mask a, v_mask b) { return a & b; }
GRADC_INLINE v_mask v_or(v_mask a, v_mask b) { return a | b; }
GRADC_INLINE v_mask v_xor(v_mask a, v_mask b) { return a ^ b; }
GRADC_INLINE v_mask v_not(v_mask m) { return (v_mask)~m; }
/* clang-format on */

GRADC_INLINE v_mask v_mask_splat(bool on)
{
#if GRADC_V_ISA == GRADC_TARGET_AVX512
    return (v_mask)(on ? -1 : 0);
#else
    return v_int_splat(on ? -1 : 0);
#endif
}

/* The lanes below n, for any n. */
GRADC_INLINE v_mask v_first(int64_t n)
{
    const int64_t count = gradc_max(0, gradc_min(n, v_lanes));
#if GRADC_V_ISA == GRADC_TARGET_AVX512
    return (v_mask)((1u << count) - 1);
#else
    return v_int_lt(v_int_ramp(0, 1), v_int_splat(count));
#endif
}

GRADC_INLINE bool v_any(v_mask m)
{
#if GRADC_V_ISA == GRADC_TARGET_AVX512
    return m != 0;
#elif GRADC_V_ISA == GRADC_TARGET_AVX2
    return GRADC_V_X86(movemask)((v_vec)m) != 0;
#elif GRADC_V_ISA == GRADC_TARGET_NEON
    return vmaxvq_u32((uint32x4_t)m) != 0;
#else
    bool any = false;
    for (int i = 0; i < v_lanes; i++)
        any = any || m[i];
    return any;
#endif
}

GRADC_INLINE v_int v_int_select(v_mask m, v_int a, v_int b)
{
#if GRADC_V_ISA == GRADC_TARGET_AVX512
    return (v_int)GRADC_V_X86(mask_blend)(m, (v_vec)b, (v_vec)a);
#else
    return b ^ ((a ^ b) & m); /* the form that compilers know as a blend */
#endif
}

GRADC_INLINE v_vec v_select(v_mask m, v_vec a, v_vec b)
{
    return (v_vec)v_int_select(m, (v_int)a, (v_int)b);
}

/* ---- Memory ---- */

GRADC_INLINE bool v_is_whole(int64_t n)
{
    return __builtin_expect(n >= v_lanes, 1);
}

GRADC_INLINE v_vec v_load(const v_real *p)
{
    return *(const v_unaligned *)p;
}

GRADC_INLINE void v_store(v_real *p, v_vec x)
{
    *(v_unaligned *)p = x;
}

GRADC_INLINE v_vec v_load_strided(const v_real *p, int64_t stride, int64_t n)
{
    if (__builtin_constant_p(stride) && stride == -1 && v_is_whole(n)) {
        const v_vec backwards = v_load(p - (v_lanes - 1));
#define GRADC_V_LANE(i) backwards[v_lanes - 1 - (i)]
        return (v_vec){GRADC_V_EACH(GRADC_V_LANE)};
#undef GRADC_V_LANE
    }
    /* Separate loads, since gather instructions are slower on most chips. */
#define GRADC_V_LANE(i) p[stride * (i)]
    if (v_is_whole(n))
        return (v_vec){GRADC_V_EACH(GRADC_V_LANE)};
#undef GRADC_V_LANE
    v_real lanes[v_lanes] = {0};
    for (int64_t i = 0; i < n; i++)
        lanes[i] = p[i * stride];
    return v_load(lanes);
}

GRADC_INLINE void v_store_strided(v_real *p, int64_t stride, v_vec x, int64_t n)
{
    v_real lanes[v_lanes];
    v_store(lanes, x);
    for (int64_t i = 0; i < gradc_min(n, v_lanes); i++)
        p[i * stride] = lanes[i];
}

GRADC_INLINE v_vec v_load_n(const v_real *p, int64_t n)
{
    if (v_is_whole(n))
        return v_load(p);
#if GRADC_V_ISA == GRADC_TARGET_AVX512
    return GRADC_V_X86(maskz_loadu)(v_first(n), p);
#elif GRADC_V_ISA == GRADC_TARGET_AVX2
    return GRADC_V_X86(maskload)(p, (__m256i)v_first(n));
#else
#define GRADC_V_LANE(i) (i) < n ? p[i] : 0
    return (v_vec){GRADC_V_EACH(GRADC_V_LANE)};
#undef GRADC_V_LANE
#endif
}

GRADC_INLINE void v_store_n(v_real *p, v_vec x, int64_t n)
{
    if (v_is_whole(n)) {
        v_store(p, x);
        return;
    }
#if GRADC_V_ISA == GRADC_TARGET_AVX512
    GRADC_V_X86(mask_storeu)(p, v_first(n), x);
#elif GRADC_V_ISA == GRADC_TARGET_AVX2
    GRADC_V_X86(maskstore)(p, (__m256i)v_first(n), x);
#else
#define GRADC_V_LANE(i) (void)((i) < n ? p[i] = x[i] : 0)
    GRADC_V_EACH(GRADC_V_LANE);
#undef GRADC_V_LANE
#endif
}

/* GCC converts between bytes and lanes one at a time, so x86 spells these two out. */
GRADC_INLINE v_int v_load_whole_u8(const uint8_t *p)
{
#if GRADC_V_ISA == GRADC_TARGET_AVX512 && GRADC_BITS == 32
    return (v_int)_mm512_cvtepu8_epi32(_mm_loadu_si128((const __m128i *)(const void *)p));
#elif defined(GRADC_V_X86)
    long long bytes = 0;
    memcpy(&bytes, p, v_lanes);
#if GRADC_V_ISA == GRADC_TARGET_AVX512
    return (v_int)_mm512_cvtepu8_epi64(_mm_cvtsi64_si128(bytes));
#elif GRADC_BITS == 32
    return (v_int)_mm256_cvtepu8_epi32(_mm_cvtsi64_si128(bytes));
#else
    return (v_int)_mm256_cvtepu8_epi64(_mm_cvtsi64_si128(bytes));
#endif
#else
    v_u8 bytes;
    memcpy(&bytes, p, sizeof bytes);
    return __builtin_convertvector(bytes, v_int);
#endif
}

GRADC_INLINE void v_store_whole_u8(uint8_t *p, v_int i)
{
#if GRADC_V_ISA == GRADC_TARGET_AVX512 && GRADC_BITS == 32
    const __m128i bytes = _mm512_cvtepi32_epi8((__m512i)i);
#elif GRADC_V_ISA == GRADC_TARGET_AVX512
    const __m128i bytes = _mm512_cvtepi64_epi8((__m512i)i);
#elif GRADC_V_ISA == GRADC_TARGET_AVX2 && GRADC_BITS == 32
    const __m256i halves = _mm256_shuffle_epi8((__m256i)i, _mm256_set1_epi32(0x0c080400));
    const __m128i bytes = _mm_unpacklo_epi32(_mm256_castsi256_si128(halves), _mm256_extracti128_si256(halves, 1));
#else
    const v_u8 bytes = __builtin_convertvector(i, v_u8);
#endif
    memcpy(p, &bytes, v_lanes);
}

GRADC_INLINE v_int v_load_u8(const uint8_t *p, int64_t n)
{
    if (v_is_whole(n))
        return v_load_whole_u8(p);
    v_int lanes = {0};
    for (int64_t i = 0; i < n; i++)
        lanes[i] = p[i];
    return lanes;
}

/* It saturates, and so serves only to compare with positions. */
GRADC_INLINE v_int v_load_i64(const int64_t *p, int64_t n)
{
    v_int_lane narrowed[v_lanes] = {0};
    for (int64_t i = 0; i < gradc_min(n, v_lanes); i++)
        narrowed[i] = v_saturate(p[i]);
    v_int lanes;
    memcpy(&lanes, narrowed, sizeof lanes);
    return lanes;
}

GRADC_INLINE v_int v_load_i32(const int32_t *p, int64_t n)
{
    if (v_is_whole(n)) {
        v_i32 words;
        memcpy(&words, p, sizeof words);
        return __builtin_convertvector(words, v_int);
    }
    v_int lanes = {0};
    for (int64_t i = 0; i < n; i++)
        lanes[i] = p[i];
    return lanes;
}

/* A store to a narrower type keeps the low bits. */
GRADC_INLINE void v_store_u8(uint8_t *p, v_int x, int64_t n)
{
    if (v_is_whole(n)) {
        v_store_whole_u8(p, x);
        return;
    }
    for (int64_t i = 0; i < n; i++)
        p[i] = (uint8_t)x[i];
}

GRADC_INLINE void v_store_i32(int32_t *p, v_int x, int64_t n)
{
    if (v_is_whole(n)) {
        const v_i32 words = __builtin_convertvector(x, v_i32);
        memcpy(p, &words, sizeof words);
        return;
    }
    for (int64_t i = 0; i < n; i++)
        p[i] = (int32_t)x[i];
}

GRADC_INLINE void v_store_i64(int64_t *p, v_int x, int64_t n)
{
    for (int64_t i = 0; i < gradc_min(n, v_lanes); i++)
        p[i] = x[i];
}

/* ---- Arithmetic ---- */

GRADC_INLINE v_vec v_from_int(v_int i)
{
#if GRADC_V_ISA == GRADC_TARGET_AVX2 && GRADC_BITS == 64
    /* No instruction does it: plant each half in the mantissa of a power of two, and subtract the powers. */
    const v_vec low = (v_vec)(((v_bits)i & 0xffffffffu) | (v_bits)v_splat(0x1p52));
    const v_vec high = (v_vec)(((v_bits)i >> 32) ^ (v_bits)v_splat(0x1p84 + 0x1p63));
    return (high - (0x1p84 + 0x1p63 + 0x1p52)) + low;
#else
    return __builtin_convertvector(i, v_vec);
#endif
}

/* a * b + c, rounded once. */
GRADC_INLINE v_vec v_fma(v_vec a, v_vec b, v_vec c)
{
#ifdef GRADC_V_X86
    return GRADC_V_X86(fmadd)(a, b, c);
#elif GRADC_V_ISA == GRADC_TARGET_NEON
    return GRADC_V_ARM(vfmaq)(c, a, b);
#else
    for (int i = 0; i < v_lanes; i++)
        c[i] = GRADC_V_MATH(fma)(a[i], b[i], c[i]);
    return c;
#endif
}

GRADC_INLINE v_vec v_abs(v_vec x)
{
    return (v_vec)((v_bits)x & ~(v_bits)v_splat((v_real)-0.0));
}

GRADC_INLINE v_vec v_sqrt(v_vec x)
{
#ifdef GRADC_V_X86
    return GRADC_V_X86(sqrt)(x);
#elif GRADC_V_ISA == GRADC_TARGET_NEON
    return GRADC_V_ARM(vsqrtq)(x);
#else
    for (int i = 0; i < v_lanes; i++)
        x[i] = GRADC_V_MATH(sqrt)(x[i]);
    return x;
#endif
}

GRADC_INLINE v_vec v_floor(v_vec x)
{
#ifdef GRADC_V_X86
    return GRADC_V_X86(floor)(x);
#elif GRADC_V_ISA == GRADC_TARGET_NEON
    return GRADC_V_ARM(vrndmq)(x);
#else
    for (int i = 0; i < v_lanes; i++)
        x[i] = GRADC_V_MATH(floor)(x[i]);
    return x;
#endif
}

/* NaN in either operand propagates. x86 returns its second operand when either is NaN, which leaves only b to test, and
 * all ones is a NaN. So put a constant second: the test then folds away, and relu is one instruction. */
GRADC_INLINE v_vec v_max(v_vec a, v_vec b)
{
#ifdef GRADC_V_X86
    return (v_vec)((v_int)GRADC_V_X86(max)(b, a) | (v_int)(b != b));
#elif GRADC_V_ISA == GRADC_TARGET_NEON
    return GRADC_V_ARM(vmaxq)(a, b);
#else
    return v_select(v_or(v_lt(a, b), v_ne(b, b)), b, a);
#endif
}

GRADC_INLINE v_vec v_min(v_vec a, v_vec b)
{
#ifdef GRADC_V_X86
    return (v_vec)((v_int)GRADC_V_X86(min)(b, a) | (v_int)(b != b));
#elif GRADC_V_ISA == GRADC_TARGET_NEON
    return GRADC_V_ARM(vminq)(a, b);
#else
    return v_select(v_or(v_lt(b, a), v_ne(b, b)), b, a);
#endif
}

/* ---- Across lanes ---- */

/* Lane i gets lane i ^ distance. */
GRADC_INLINE v_vec v_exchange(v_vec x, int distance)
{
#ifdef __clang__
#define GRADC_V_LANE(i) x[((i) ^ distance) % v_lanes]
    return (v_vec){GRADC_V_EACH(GRADC_V_LANE)};
#undef GRADC_V_LANE
#else
    return __builtin_shuffle(x, v_int_ramp(0, 1) ^ distance);
#endif
}

/* Each of these folds the upper half of the lanes onto the lower, until one lane is left. */
GRADC_INLINE v_real v_total(v_vec x)
{
    GRADC_UNROLL_BY(4)
    for (int distance = v_lanes / 2; distance > 0; distance >>= 1)
        x += v_exchange(x, distance);
    return x[0];
}

GRADC_INLINE v_real v_largest(v_vec x)
{
    GRADC_UNROLL_BY(4)
    for (int distance = v_lanes / 2; distance > 0; distance >>= 1)
        x = v_max(x, v_exchange(x, distance));
    return x[0];
}

GRADC_INLINE v_real v_smallest(v_vec x)
{
    GRADC_UNROLL_BY(4)
    for (int distance = v_lanes / 2; distance > 0; distance >>= 1)
        x = v_min(x, v_exchange(x, distance));
    return x[0];
}

/* Long sums keep v_lanes running totals in doubles. */
typedef double v_doubles __attribute__((vector_size(v_lanes * sizeof(double)), aligned(sizeof(double))));

GRADC_INLINE void v_add_to_doubles(double *totals, v_vec x)
{
    *(v_doubles *)totals += __builtin_convertvector(x, v_doubles);
}

GRADC_INLINE v_vec v_load_doubles(const double *totals)
{
    return __builtin_convertvector(*(const v_doubles *)totals, v_vec);
}

#endif

/* ---- The same on every target ---- */

GRADC_INLINE v_real v_scalar(v_vec x)
{
    v_real lanes[v_lanes];
    v_store(lanes, x);
    return lanes[0];
}

GRADC_INLINE void v_add_to_doubles_n(double *totals, v_vec x, int64_t n)
{
    if (n >= v_lanes) {
        v_add_to_doubles(totals, x);
        return;
    }
    v_real lanes[v_lanes];
    v_store(lanes, x);
    for (int64_t i = 0; i < n; i++)
        totals[i] += lanes[i];
}

GRADC_INLINE v_mask v_load_mask(const uint8_t *p, int64_t n)
{
    return v_int_lt(v_int_splat(0), v_load_u8(p, n));
}

GRADC_INLINE void v_store_mask(uint8_t *p, v_mask m, int64_t n)
{
    v_store_u8(p, v_int_select(m, v_int_splat(1), v_int_splat(0)), n);
}

/* For gradients: 0 where a is 0, even if b is NaN or infinite. */
GRADC_INLINE v_vec v_mulz(v_vec a, v_vec b)
{
    return v_select(v_ne(a, v_splat(0)), a * b, v_splat(0));
}

GRADC_INLINE v_vec v_divz(v_vec a, v_vec b)
{
    return v_select(v_ne(a, v_splat(0)), a / b, v_splat(0));
}

/* Takes x where it is greater, or equal and earlier. NaN beats every number. Start from -inf and the largest int. */
GRADC_INLINE void v_argmax_step(v_vec *best, v_int *at, v_vec x, v_int position)
{
    const v_mask earlier = v_int_lt(position, *at);
    const v_mask number_wins = v_or(v_lt(*best, x), v_and(v_eq(*best, x), earlier));
    const v_mask nan_wins = v_and(v_ne(x, x), v_or(v_eq(*best, *best), earlier));
    const v_mask wins = v_or(number_wins, nan_wins);
    *best = v_select(wins, x, *best);
    *at = v_int_select(wins, position, *at);
}

/* The same where positions only rise. Start from -inf and position 0. */
GRADC_INLINE void v_argmax_next(v_vec *best, v_int *at, v_vec x, v_int position)
{
    const v_mask wins = v_and(v_not(v_le(x, *best)), v_eq(*best, *best));
    *best = v_select(wins, x, *best);
    *at = v_int_select(wins, position, *at);
}

static GRADC_UNUSED int64_t v_argmax_finish(v_vec best, v_int at)
{
#if GRADC_TARGET == GRADC_TARGET_PORTABLE
    (void)best;
    return at;
#else
    GRADC_UNROLL_BY(4)
    for (int distance = v_lanes / 2; distance > 0; distance >>= 1)
        v_argmax_step(&best, &at, v_exchange(best, distance), (v_int)v_exchange((v_vec)at, distance));
    return at[0];
#endif
}

#undef GRADC_V_MATH
#undef GRADC_V_ARM
#undef GRADC_V_X86
#undef GRADC_V_ISA
#undef GRADC_V_LANES
#undef GRADC_V_EACH
#undef GRADC_V_COMPARE
#undef GRADC_V_INT_COMPARE

#endif
