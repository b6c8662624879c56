/* Elementary functions on vectors, within a few ulp over the whole range. A lane's result never depends on its
 * neighbours. Kernels run with denormals flushed, so a result below twice the smallest normal number may be 0. */
#ifndef GRADC_MATH_VEC_H
#define GRADC_MATH_VEC_H

#include "runtime/cpu/polynomials.vec.h"
#include "runtime/cpu/simd.vec.h"
#include "runtime/scalar.h"

/* Picks a constant, or a function, by the float type. */
#if GRADC_BITS == 32
#define GRADC_V_BY_TYPE(f32, f64) f32
#else
#define GRADC_V_BY_TYPE(f32, f64) f64
#endif

/* ---- Lane by lane ---- */

GRADC_INLINE v_vec v_each_lane(v_real (*function)(v_real), v_vec x)
{
    v_real lanes[v_lanes];
    v_store(lanes, x);
    for (int i = 0; i < v_lanes; i++)
        lanes[i] = function(lanes[i]);
    return v_load(lanes);
}

GRADC_INLINE v_vec v_each_pair(v_real (*function)(v_real, v_real), v_vec a, v_vec b)
{
    v_real lanes[v_lanes], others[v_lanes];
    v_store(lanes, a);
    v_store(others, b);
    for (int i = 0; i < v_lanes; i++)
        lanes[i] = function(lanes[i], others[i]);
    return v_load(lanes);
}

static GRADC_UNUSED v_vec v_lgamma(v_vec x)
{
    return v_each_lane(GRADC_V_BY_TYPE(gradc_lgammaf, gradc_lgammad), x);
}

static GRADC_UNUSED v_vec v_digamma(v_vec x)
{
    return v_each_lane(GRADC_V_BY_TYPE(gradc_digammaf, gradc_digammad), x);
}

#if GRADC_TARGET == GRADC_TARGET_PORTABLE

/* clang-format off */
GRADC_INLINE v_vec v_exp(v_vec x) { return GRADC_V_BY_TYPE(expf, exp)(x); }
GRADC_INLINE v_vec v_expm1(v_vec x) { return GRADC_V_BY_TYPE(expm1f, expm1)(x); }
GRADC_INLINE v_vec v_sigmoid(v_vec x) { return GRADC_V_BY_TYPE(gradc_sigmoidf, gradc_sigmoidd)(x); }
GRADC_INLINE v_vec v_tanh(v_vec x) { return GRADC_V_BY_TYPE(tanhf, tanh)(x); }
GRADC_INLINE v_vec v_erf(v_vec x) { return GRADC_V_BY_TYPE(erff, erf)(x); }
GRADC_INLINE v_vec v_erfc(v_vec x) { return GRADC_V_BY_TYPE(erfcf, erfc)(x); }
GRADC_INLINE v_vec v_mod(v_vec a, v_vec b) { return GRADC_V_BY_TYPE(gradc_modf, gradc_modd)(a, b); }
GRADC_INLINE v_vec v_pow(v_vec a, v_vec b) { return GRADC_V_BY_TYPE(powf, pow)(a, b); }
GRADC_INLINE v_vec v_log(v_vec x) { return GRADC_V_BY_TYPE(logf, log)(x); }
GRADC_INLINE v_vec v_log1p(v_vec x) { return GRADC_V_BY_TYPE(log1pf, log1p)(x); }
GRADC_INLINE v_vec v_sin(v_vec x) { return GRADC_V_BY_TYPE(sinf, sin)(x); }
GRADC_INLINE v_vec v_cos(v_vec x) { return GRADC_V_BY_TYPE(cosf, cos)(x); }
/* clang-format on */

#else

/* ---- Tools ---- */

enum { v_mantissa_bits = GRADC_V_BY_TYPE(23, 52), v_exponent_bias = GRADC_V_BY_TYPE(127, 1023) };

/* Adding this rounds to an integer, and leaves that integer in the sum's low bits. */
static const v_real v_rounder = GRADC_V_BY_TYPE(0x1.8p23f, 0x1.8p52);
static const v_real v_log2_e = (v_real)1.4426950408889634;
static const v_real v_ln2 = (v_real)0.6931471805599453;
static const v_real v_ln2_rest = GRADC_V_BY_TYPE(-1.904654300e-9f, 2.3190468138462996e-17);
static const v_real v_least_normal = GRADC_V_BY_TYPE(0x1p-126f, 0x1p-1022);

/* Of every `step`th term. */
GRADC_INLINE v_vec v_horner(v_vec x, const v_real *terms, int count, int step)
{
    const int last = (count - 1) / step * step;
    v_vec sum = v_splat(terms[last]);
    GRADC_UNROLL_BY(24)
    for (int i = last - step; i >= 0; i -= step)
        sum = v_fma(sum, x, v_splat(terms[i]));
    return sum;
}

/* A long one runs as two chains, or the processor would mostly wait. The first terms, which decide the rounding, do
 * not. */
GRADC_INLINE v_vec v_polynomial(v_vec x, const v_real *terms, int count)
{
    if (count < 10)
        return v_horner(x, terms, count, 1);
    const v_vec even = v_horner(x * x, terms + 2, count - 2, 2), odd = v_horner(x * x, terms + 3, count - 3, 2);
    return v_fma(v_fma(v_fma(odd, x, even), x, v_splat(terms[1])), x, v_splat(terms[0]));
}
#define GRADC_V_POLYNOMIAL(x, terms) v_polynomial(x, terms, (int)(sizeof(terms) / sizeof(v_real)))

/* x, negated where `sign` is negative. */
GRADC_INLINE v_vec v_times_sign(v_vec x, v_vec sign)
{
    return (v_vec)((v_bits)x ^ ((v_bits)sign & (v_bits)v_splat((v_real)-0.0)));
}

/* While the quotient fits the mantissa, rounding can only make its floor 1 too large, and the fused product is exact.
 */
static GRADC_UNUSED v_vec v_mod(v_vec a, v_vec b)
{
    const v_vec x = v_times_sign(a, b), size = v_abs(b), quotient = x / size;
    const v_mask exact = v_and(v_lt(v_abs(quotient), v_splat(v_rounder / 2)), v_lt(size, v_splat(INFINITY)));
    if (__builtin_expect(v_any(v_not(exact)), 0))
        return v_each_pair(GRADC_V_BY_TYPE(gradc_modf, gradc_modd), a, b);
    const v_vec rest = v_fma(-v_floor(quotient), size, x);
    return v_times_sign(v_abs(v_select(v_lt(rest, v_splat(0)), rest + size, rest)), b);
}

/* a to a whole power, by squaring. Each product keeps what its rounding took, which later ones would magnify. */
GRADC_INLINE v_vec v_whole_power(v_vec a, v_vec exponent)
{
    const v_vec zero = v_splat(0);
    v_vec power = v_splat(1), rest = zero, a_rest = zero;
    while (v_any(v_lt(zero, exponent))) {
        const v_vec half = v_floor(exponent * (v_real)0.5), product = power * a, square = a * a;
        const v_mask odd = v_lt(half + half, exponent);
        rest = v_select(odd, v_fma(rest, a, v_fma(power, a_rest, v_fma(power, a, -product))), rest);
        power = v_select(odd, product, power);
        a_rest = v_fma(a + a, a_rest, v_fma(a, a, -square));
        a = square;
        exponent = half;
    }
    return v_select(v_eq(power, zero), power, power + rest);
}

/* The library takes the lanes with any other exponent, and those that leave the range. */
static GRADC_UNUSED v_vec v_pow(v_vec a, v_vec b)
{
    const v_mask whole = v_and(v_eq(v_floor(b), b), v_lt(v_abs(b), v_splat(256)));
    v_vec power = v_whole_power(a, v_select(whole, v_abs(b), v_splat(0)));
    const v_mask falling = v_lt(b, v_splat(0));
    const v_vec least = v_select(falling, v_splat(GRADC_V_BY_TYPE(0x1p-100f, 0x1p-960)), v_splat(0));
    const v_mask done = v_and(whole, v_and(v_le(least, v_abs(power)), v_lt(v_abs(power), v_splat(INFINITY))));
    if (v_any(falling))
        power = v_select(falling, 1 / power, power);
    return v_any(v_not(done)) ? v_select(done, power, v_each_pair(GRADC_V_BY_TYPE(powf, pow), a, b)) : power;
}

/* ---- The exponential family ---- */

/* Writes x as n ln 2 + r, returns r, and gives 2^(n - 1): 2^n itself would overflow before exp(x) does.
 * At the lower limit that power's bits are 0, and at the upper one the caller's product overflows. */
GRADC_INLINE v_vec v_exp_reduce(v_vec x, v_vec *half_power)
{
    const v_vec rounder = v_splat(v_rounder + (v_exponent_bias - 1));
    x = v_min(v_max(x, v_splat(GRADC_V_BY_TYPE(-87.3f, -708.3))), v_splat(GRADC_V_BY_TYPE(89, 710)));
    const v_vec shifted = v_fma(x, v_splat(v_log2_e), rounder), n = shifted - rounder;
    *half_power = (v_vec)((v_bits)shifted << (int)v_mantissa_bits);
    return v_fma(n, v_splat(-v_ln2_rest), v_fma(n, v_splat(-v_ln2), x));
}

GRADC_INLINE v_vec v_twice_exp(v_vec r)
{
    return v_fma(GRADC_V_POLYNOMIAL(r, v_exp_terms), r, v_splat(2));
}

GRADC_INLINE v_vec v_exp(v_vec x)
{
    v_vec half_power;
    const v_vec r = v_exp_reduce(x, &half_power);
    return v_twice_exp(r) * half_power;
}

GRADC_INLINE v_vec v_sigmoid(v_vec x)
{
    v_vec half_power;
    const v_vec r = v_exp_reduce(-x, &half_power);
    return 1 / v_fma(v_twice_exp(r), half_power, v_splat(1));
}

/* expm1(2 r) / 2, for |r| <= ln 2 / 4. */
GRADC_INLINE v_vec v_small_half_expm1(v_vec r)
{
    return v_fma(GRADC_V_POLYNOMIAL(r, v_expm1_terms), r * r, r);
}

static GRADC_UNUSED v_vec v_expm1(v_vec x)
{
    v_vec half_power;
    const v_vec r = v_exp_reduce(x, &half_power);
    const v_vec half = v_fma(2 * v_small_half_expm1(r * (v_real)0.5), half_power, half_power - (v_real)0.5);
    return v_select(v_lt(v_abs(x), v_splat((v_real)0x1p-60)), x, half + half);
}

/* expm1(2 y) / 2, for callers that saturate by |y| = 20: no clamp, and no need for the rest of ln 2. */
GRADC_INLINE v_vec v_half_expm1(v_vec y)
{
    const v_vec rounder = v_splat(v_rounder + (int)v_exponent_bias);
    const v_vec shifted = v_fma(y, v_splat(2 * v_log2_e), rounder);
    const v_vec r = v_fma(shifted - rounder, v_splat(-v_ln2 / 2), y);
    const v_vec power = (v_vec)((v_bits)shifted << (int)v_mantissa_bits);
    return v_fma(v_small_half_expm1(r), power, v_fma(power, v_splat(0.5f), v_splat(-0.5f)));
}

/* One formula from 0 to saturation. It is exactly odd and never exceeds 1, so 1 - tanh^2 is never negative. */
GRADC_INLINE v_vec v_tanh(v_vec x)
{
    const v_vec u = v_half_expm1(v_min(v_abs(x), v_splat(GRADC_V_BY_TYPE(10, 20))));
    return v_times_sign(u / (u + 1), x);
}

/* log(erfc(a)) is nearly a parabola, and expm1 keeps the accuracy near 0, so no second branch is needed. */
GRADC_INLINE v_vec v_erf(v_vec x)
{
    const v_vec a = v_min(v_abs(x), v_splat(GRADC_V_BY_TYPE(4, 6)));
    const v_vec rest = v_polynomial(a, v_erf_terms + 1, (int)(sizeof v_erf_terms / sizeof(v_real)) - 1) * (a * a);
    const v_vec u = v_half_expm1(v_fma(a, v_splat(v_erf_terms[0]), rest)); /* the leading term is rounded only once */
    return v_times_sign(v_abs(u + u), x);
}

/* The exponential would magnify the rounding of a * a, so what that took is given back. */
static GRADC_UNUSED v_vec v_erfc(v_vec x)
{
    const v_vec a = v_min(v_abs(x), v_splat(GRADC_V_BY_TYPE(10, 27))), square = a * a, t = 1 / (a + 3);
    const v_vec ratio = GRADC_V_POLYNOMIAL((a - 3) * t, v_erfc_terms) * t;
    const v_vec tail = v_fma(ratio, v_fma(-a, a, square), ratio) * v_exp(-square);
    return v_select(v_lt(x, v_splat(0)), 2 - tail, tail);
}

/* ---- Logarithms ---- */

/* log(x / 2^scale), for x positive, normal and finite: x is 2^e (1 + f), with 1 + f between sqrt(1/2) and sqrt(2). */
GRADC_INLINE v_vec v_log_of_normal(v_vec x, v_vec scale)
{
    const v_bits low = (v_bits)v_splat((v_real)0.7071067811865476);
    const v_bits moved = (v_bits)x + ((v_bits)v_splat(1) - low);
    const v_vec f = (v_vec)((moved & ((v_bits)v_splat(v_least_normal) - 1)) + low) - 1;
    const v_vec shifted = (v_vec)(moved >> (int)v_mantissa_bits | (v_bits)v_splat(v_rounder));
    const v_vec e = shifted - (scale + (v_rounder + (int)v_exponent_bias));
#if GRADC_BITS == 32
    const v_vec rest = v_fma(GRADC_V_POLYNOMIAL(f, v_log_terms), f * f, f);
#else
    /* A polynomial in f would need some 20 terms. log(1 + f) = 2 atanh(s), and 2 s = f - s f. */
    const v_vec s = f / (2 + f), square = s * s;
    const v_vec rest = v_fma(s, v_fma(GRADC_V_POLYNOMIAL(square, v_log_terms), square, -f), f);
#endif
    return v_fma(e, v_splat(v_ln2), rest);
}

static GRADC_UNUSED GRADC_NOINLINE v_vec v_log_of_any(v_vec x)
{
    const v_mask tiny = v_lt(x, v_splat(v_least_normal));
    v_vec y = v_log_of_normal(v_select(tiny, x * (v_real)0x1p64, x), v_select(tiny, v_splat(64), v_splat(0)));
    y = v_select(v_lt(x, v_splat(INFINITY)), y, x);
    y = v_select(v_lt(x, v_splat(0)), v_splat(NAN), y);
    return v_select(v_eq(x, v_splat(0)), v_splat(-INFINITY), y);
}

GRADC_INLINE v_vec v_log(v_vec x)
{
    const v_mask normal = v_and(v_le(v_splat(v_least_normal), x), v_lt(x, v_splat(INFINITY)));
    return __builtin_expect(v_any(v_not(normal)), 0) ? v_log_of_any(x) : v_log_of_normal(x, v_splat(0));
}

/* log(1 + x), plus the first-order effect of what rounding took from the sum. */
static GRADC_UNUSED v_vec v_log1p(v_vec x)
{
    const v_vec sum = 1 + x;
    const v_vec y = v_log(sum) + v_divz(x - (sum - 1), sum);
    return v_select(v_or(v_eq(sum, v_splat(1)), v_eq(x, v_splat(INFINITY))), x, y);
}

/* ---- Sine and cosine ---- */

/* Beyond this, three pieces of pi / 2 no longer reduce an argument well enough. */
static const v_real v_widest_angle = GRADC_V_BY_TYPE(0x1p17f, 0x1p26);

/* sin(a + quarters * pi / 2), for a from 0 to v_widest_angle. */
GRADC_INLINE v_vec v_sin_turned(v_vec a, v_bits_lane quarters)
{
    const v_vec shifted = v_fma(a, v_splat((v_real)0.6366197723675814), v_splat(v_rounder)), n = shifted - v_rounder;
    v_vec r = v_fma(n, v_splat((v_real)-1.5707963267948966), a);
    r = v_fma(n, v_splat(GRADC_V_BY_TYPE(4.371138829e-8f, -6.123233995736766e-17)), r);
    r = v_fma(n, v_splat(GRADC_V_BY_TYPE(1.715124510e-15f, 1.4973849048591698e-33)), r);
    const v_vec square = r * r;
    const v_vec sine = v_fma(GRADC_V_POLYNOMIAL(square, v_sin_terms), square * r, r);
    const v_vec cosine = v_fma(GRADC_V_POLYNOMIAL(square, v_cos_terms), square, v_splat(1));
    const v_bits quadrant = (v_bits)shifted + quarters;
    const v_mask even = v_int_eq((v_int)(quadrant & 1), v_int_splat(0));
    return v_times_sign(v_select(even, sine, cosine), (v_vec)(quadrant << (GRADC_BITS - 2)));
}

static GRADC_UNUSED v_vec v_sin(v_vec x)
{
    const v_mask wide = v_lt(v_splat(v_widest_angle), v_abs(x));
    const v_vec y = v_times_sign(v_sin_turned(v_abs(x), 0), x);
    return __builtin_expect(v_any(wide), 0) ? v_select(wide, v_each_lane(GRADC_V_BY_TYPE(sinf, sin), x), y) : y;
}

static GRADC_UNUSED v_vec v_cos(v_vec x)
{
    const v_mask wide = v_lt(v_splat(v_widest_angle), v_abs(x));
    const v_vec y = v_sin_turned(v_abs(x), 1);
    return __builtin_expect(v_any(wide), 0) ? v_select(wide, v_each_lane(GRADC_V_BY_TYPE(cosf, cos), x), y) : y;
}

#undef GRADC_V_POLYNOMIAL
#endif

#undef GRADC_V_BY_TYPE

#endif
