/* Every function of floats in the library. SWEEP_SEED=N takes other samples. */
#include "tests/numbers/sweep.h"

CUDA_SUITE(functions);

#define FORMULA(name) static Big name(const Big *x, GRADC_UNUSED int j)
#define AS_IN_MPFR(name, theirs) \
    FORMULA(name)                \
    {                            \
        return BIG(theirs, *x);  \
    }
#define POWER(name, exponent)                            \
    FORMULA(name)                                        \
    {                                                    \
        return big_combine(mpfr_pow, *x, big(exponent)); \
    }

AS_IN_MPFR(of_exp, exp)
AS_IN_MPFR(of_expm1, expm1)
AS_IN_MPFR(of_log, log)
AS_IN_MPFR(of_log1p, log1p)
AS_IN_MPFR(of_sqrt, sqrt)
AS_IN_MPFR(of_rsqrt, rec_sqrt)
AS_IN_MPFR(of_abs, abs)
AS_IN_MPFR(of_floor, rint_floor)
AS_IN_MPFR(of_sin, sin)
AS_IN_MPFR(of_cos, cos)
AS_IN_MPFR(of_tanh, tanh)
AS_IN_MPFR(of_erf, erf)
AS_IN_MPFR(of_erfc, erfc)
AS_IN_MPFR(of_lgamma, lngamma)
AS_IN_MPFR(of_digamma, digamma)
AS_IN_MPFR(of_tgamma, gamma)
AS_IN_MPFR(of_tan, tan)
AS_IN_MPFR(of_asin, asin)
AS_IN_MPFR(of_acos, acos)
AS_IN_MPFR(of_atan, atan)
AS_IN_MPFR(of_sinh, sinh)
AS_IN_MPFR(of_cosh, cosh)
AS_IN_MPFR(of_asinh, asinh)
AS_IN_MPFR(of_acosh, acosh)
AS_IN_MPFR(of_atanh, atanh)
AS_IN_MPFR(of_log2, log2)
AS_IN_MPFR(of_log10, log10)
AS_IN_MPFR(of_ceil, rint_ceil)
AS_IN_MPFR(of_trunc, rint_trunc)
AS_IN_MPFR(of_round, rint_roundeven)
POWER(cubed, 3)
POWER(to_minus_1, -1)
POWER(to_minus_6, -6)
POWER(to_minus_half, -0.5)
POWER(to_minus_11, -11)

static Big larger(Big a, Big b)
{
    return big_combine(mpfr_max, a, b);
}

static Big logistic(Big x)
{
    return DIV(big(1), ADD(big(1), BIG(exp, BIG(neg, x))));
}

/* Even MPFR's exponents end, so far out it is its asymptote. */
static Big soft(Big x)
{
    return mpfr_cmp_d(x, 1e15) > 0 ? x : BIG(log, ADD(big(1), BIG(exp, x)));
}

// clang-format off
FORMULA(of_sign) { return big(mpfr_sgn(*x)); }
FORMULA(of_relu) { return larger(*x, big(0)); }
FORMULA(of_leaky_relu) { return larger(*x, DIV(*x, big(4))); }
FORMULA(of_clamp) { return big_combine(mpfr_min, larger(*x, big(-2)), big(3)); }
FORMULA(of_sigmoid) { return logistic(*x); }
FORMULA(of_silu) { return MUL(*x, logistic(*x)); }
FORMULA(of_softplus) { return soft(*x); }
FORMULA(of_gelu) { return MUL(DIV(*x, big(2)), ADD(big(1), BIG(erf, DIV(*x, BIG(sqrt, big(2)))))); }
FORMULA(of_cbrt) { return mpfr_zero_p(*x) ? big(NAN) : BIG(cbrt, *x); } /* no quotient finds its slope at 0 */
FORMULA(of_exp2) { return BIG(exp2, *x); }
FORMULA(of_log_sigmoid) { return BIG(neg, soft(BIG(neg, *x))); }
FORMULA(of_elu) { return mpfr_sgn(*x) > 0 ? *x : BIG(expm1, *x); }
FORMULA(of_mish) { return MUL(*x, BIG(tanh, soft(*x))); }
FORMULA(of_softsign) { return DIV(*x, ADD(big(1), BIG(abs, *x))); }
FORMULA(of_hardswish) { return MUL(*x, DIV(big_combine(mpfr_min, larger(ADD(*x, big(3)), big(0)), big(6)), big(6))); }
FORMULA(of_logit) { return BIG(log, DIV(*x, SUB(big(1), *x))); }
FORMULA(of_atan2) { return mpfr_zero_p(x[0]) ? big(NAN) : big_combine(mpfr_atan2, x[0], x[1]); }
FORMULA(of_ldexp) { return MUL(x[0], BIG(exp2, x[1])); }
FORMULA(of_hypot) { return big_combine(mpfr_hypot, x[0], x[1]); }
FORMULA(of_fmod) { return big_combine(mpfr_fmod, x[0], x[1]); }
FORMULA(of_logaddexp) { return ADD(larger(x[0], x[1]), soft(BIG(neg, BIG(abs, SUB(x[0], x[1]))))); }
FORMULA(of_maximum) { return larger(x[0], x[1]); }
FORMULA(of_minimum) { return big_combine(mpfr_min, x[0], x[1]); }
FORMULA(of_quotient) { return DIV(x[0], x[1]); }
FORMULA(of_power) { return big_combine(mpfr_pow, x[0], x[1]); }
FORMULA(of_floor_quotient) { return mpfr_zero_p(x[1]) ? big(NAN) : BIG(rint_floor, DIV(x[0], x[1])); }
FORMULA(of_remainder) { return SUB(x[0], MUL(of_floor_quotient(x, 0), x[1])); }
FORMULA(of_bce_of_0) { return soft(*x); }
FORMULA(of_bce_of_1) { return soft(BIG(neg, *x)); }
FORMULA(of_bce_between) { return ADD(MUL(big(0.75), of_bce_of_0(x, 0)), MUL(big(0.25), of_bce_of_1(x, 0))); }
// clang-format on

FORMULA(of_gelu_tanh)
{
    Big cubic = ADD(*x, MUL(DIV(big(44715), big(1e6)), cubed(x, 0)));
    return MUL(DIV(*x, big(2)), ADD(big(1), BIG(tanh, MUL(BIG(sqrt, DIV(big(2), big_pi())), cubic))));
}

static double one(const double *x)
{
    (void)x;
    return 1;
}

/* For a gradient that crosses 0 there. */
static double one_near_zero(const double *x)
{
    return fabs(*x) < 3;
}

static const Function of_numbers[] = {
    {"y = exp(x)", of_exp, 1, 1, 0, NULL, NULL},
    {"y = expm1(x)", of_expm1, 1, 1, 0, NULL, NULL},
    {"y = log(x)", of_log, 1, 1, POSITIVE | FINITE, NULL, NULL},
    {"y = log1p(x)", of_log1p, 1, 1, FINITE, NULL, NULL},
    {"y = sqrt(x)", of_sqrt, 1, 1, POSITIVE, NULL, NULL},
    {"y = rsqrt(x)", of_rsqrt, 1, 1, POSITIVE, NULL, NULL},
    {"y = abs(x)", of_abs, 1, 1, 0, NULL, NULL},
    {"y = sign(x)", of_sign, 1, 1, STEPPED, NULL, NULL},
    {"y = floor(x)", of_floor, 1, 1, STEPPED, NULL, NULL},
    {"y = sin(x)", of_sin, 1, 1, FINITE, NULL, NULL},
    {"y = cos(x)", of_cos, 1, 1, FINITE, NULL, NULL},
    {"y = tanh(x)", of_tanh, 1, 1, 0, NULL, one},
    {"y = sigmoid(x)", of_sigmoid, 1, 1, 0, NULL, one},
    {"y = erf(x)", of_erf, 1, 1, STEEP, NULL, NULL},
    {"y = erfc(x)", of_erfc, 1, 1, STEEP, NULL, NULL},
    {"y = lgamma(x)", of_lgamma, 1, 1, POSITIVE, NULL, one_near_zero},
    {"y = relu(x)", of_relu, 1, 1, 0, NULL, NULL},
    {"y = leaky_relu(x, 0.25)", of_leaky_relu, 1, 1, 0, NULL, NULL},
    {"y = clamp(x, -2, 3)", of_clamp, 1, 1, 0, NULL, NULL},
    {"y = silu(x)", of_silu, 1, 1, STEEP, NULL, one_near_zero},
    {"y = softplus(x)", of_softplus, 1, 1, 0, NULL, NULL},
    {"y = gelu(x)", of_gelu, 1, 1, STEEP, NULL, one_near_zero},
    {"y = gelu(x, approximate = \"tanh\")", of_gelu_tanh, 1, 1, STEEP, NULL, one_near_zero},
};

static const Function of_more_numbers[] = {
    {"y = tan(x)", of_tan, 1, 1, FINITE, NULL, NULL},
    {"y = asin(x)", of_asin, 1, 1, FRACTION | FINITE, NULL, NULL},
    {"y = acos(x)", of_acos, 1, 1, FRACTION | FINITE, NULL, NULL},
    {"y = atan(x)", of_atan, 1, 1, 0, NULL, NULL},
    {"y = sinh(x)", of_sinh, 1, 1, 0, NULL, NULL},
    {"y = cosh(x)", of_cosh, 1, 1, 0, NULL, NULL},
    {"y = asinh(x)", of_asinh, 1, 1, FINITE, NULL, NULL},
    {"y = acosh(x)", of_acosh, 1, 1, POSITIVE | FINITE, NULL, NULL},
    {"y = atanh(x)", of_atanh, 1, 1, FRACTION | FINITE, NULL, NULL},
    {"y = logit(x)", of_logit, 1, 1, POSITIVE | FRACTION | FINITE, NULL, NULL},
    {"y = exp2(x)", of_exp2, 1, 1, STEEP, NULL, NULL},
    {"y = log2(x)", of_log2, 1, 1, POSITIVE | FINITE, NULL, NULL},
    {"y = log10(x)", of_log10, 1, 1, POSITIVE | FINITE, NULL, NULL},
    {"y = cbrt(x)", of_cbrt, 1, 1, 0, NULL, NULL},
    {"y = ceil(x)", of_ceil, 1, 1, STEPPED, NULL, NULL},
    {"y = trunc(x)", of_trunc, 1, 1, STEPPED, NULL, NULL},
    {"y = round(x)", of_round, 1, 1, STEPPED, NULL, NULL},
    {"y = log_sigmoid(x)", of_log_sigmoid, 1, 1, 0, NULL, NULL},
    {"y = elu(x)", of_elu, 1, 1, 0, NULL, NULL},
    {"y = mish(x)", of_mish, 1, 1, STEEP, NULL, one_near_zero},
    {"y = softsign(x)", of_softsign, 1, 1, 0, NULL, NULL},
    {"y = hardswish(x)", of_hardswish, 1, 1, 0, NULL, one_near_zero},
    {"y = atan2(a, b)", of_atan2, 2, 1, FINITE, NULL, NULL},
    {"y = digamma(x)", of_digamma, 1, 1, POSITIVE | FINITE, one_near_zero, NULL},
    {"y = tgamma(x)", of_tgamma, 1, 1, POSITIVE | FINITE | STEEP, NULL, one_near_zero},
    {"y = ldexp(a, b)", of_ldexp, 2, 1, FINITE | STEEP, NULL, NULL},
    {"y = hypot(a, b)", of_hypot, 2, 1, 0, NULL, NULL},
    {"y = fmod(a, b)", of_fmod, 2, 1, FINITE, NULL, NULL},
    {"y = logaddexp(a, b)", of_logaddexp, 2, 1, FINITE | STEEP, one, NULL},
};

static const Function of_operators[] = {
    {"y = x ** 3", cubed, 1, 1, 0, NULL, NULL},
    {"y = x ** -1", to_minus_1, 1, 1, 0, NULL, NULL},
    {"y = x ** -6", to_minus_6, 1, 1, 0, NULL, NULL},
    {"y = x ** -0.5", to_minus_half, 1, 1, POSITIVE, NULL, NULL},
    {"y = x ** -11", to_minus_11, 1, 1, 0, NULL, NULL},
    {"y = a ** b", of_power, 2, 1, POSITIVE | FINITE | STEEP, NULL, NULL},
    {"y = a / b", of_quotient, 2, 1, FINITE, NULL, NULL},
    {"y = a // b", of_floor_quotient, 2, 1, FINITE | STEPPED, NULL, NULL},
    {"y = a % b", of_remainder, 2, 1, FINITE, NULL, NULL},
    {"y = maximum(a, b)", of_maximum, 2, 1, 0, NULL, NULL},
    {"y = minimum(a, b)", of_minimum, 2, 1, 0, NULL, NULL},
    {"y = for r in 0..R { yield bce_with_logits(x[r], 0)[none] }", of_bce_of_0, 1, 1, 0, NULL, NULL},
    {"y = for r in 0..R { yield bce_with_logits(x[r], 1)[none] }", of_bce_of_1, 1, 1, 0, NULL, NULL},
    {"y = for r in 0..R { yield bce_with_logits(x[r], 0.25)[none] }", of_bce_between, 1, 1, 0, NULL, one_near_zero},
};

/* ---- Rows ---- */

static Big sum_of(const Big *x, int count, Big (*term)(Big x, Big other), Big other)
{
    Big sum = big(0);
    for (int k = 0; k < count; k++)
        sum = ADD(sum, term(x[k], other));
    return sum;
}

// clang-format off
static Big difference(Big x, Big from) { return SUB(x, from); }
static Big square(Big x, Big from) { return BIG(sqr, SUB(x, from)); }
static Big exponential(Big x, Big from) { return BIG(exp, SUB(x, from)); }

FORMULA(of_max) { return larger(larger(larger(x[0], x[1]), larger(x[2], x[3])), x[4]); }
FORMULA(of_mean) { return DIV(sum_of(x, WIDEST, difference, big(0)), big(WIDEST)); }
FORMULA(of_mean_square) { return DIV(sum_of(x, WIDEST, square, big(0)), big(WIDEST)); }
FORMULA(of_var) { return DIV(sum_of(x, WIDEST, square, of_mean(x, 0)), big(WIDEST - 1)); }
FORMULA(of_std) { return BIG(sqrt, of_var(x, 0)); }
FORMULA(of_prod) { return MUL(MUL(MUL(x[0], x[1]), MUL(x[2], x[3])), x[4]); }
FORMULA(of_cumprod) { return j ? MUL(of_cumprod(x, j - 1), x[j]) : *x; }
FORMULA(of_norm) { return BIG(sqrt, sum_of(x, WIDEST, square, big(0))); }
FORMULA(of_logsumexp) { return ADD(BIG(log, sum_of(x, WIDEST, exponential, of_max(x, 0))), of_max(x, 0)); }
FORMULA(of_log_softmax) { return SUB(x[j], of_logsumexp(x, 0)); }
FORMULA(of_softmax) { return BIG(exp, of_log_softmax(x, j)); }
FORMULA(of_cross_entropy) { return BIG(neg, of_log_softmax(x, 1)); }
FORMULA(of_rms_norm) { return DIV(x[j], BIG(sqrt, ADD(of_mean_square(x, 0), big(1e-6)))); }
// clang-format on

FORMULA(of_layer_norm)
{
    return DIV(SUB(x[j], of_mean(x, 0)), BIG(sqrt, ADD(MUL(of_var(x, 0), DIV(big(4), big(5))), big(1e-5))));
}

static double largest(const double *x)
{
    double size = 0;
    for (int k = 0; k < WIDEST; k++)
        size = fmax(size, fabs(x[k]));
    return size;
}

static double width(const double *x)
{
    double size = 0;
    for (int k = 0; k < WIDEST; k++)
        size = fmax(size, fabs(x[k] - x[0]));
    return size;
}

/* A mean is rounded once, at its own size. Equal elements have none of that error. */
static double offset(const double *x)
{
    return width(x) > 0 ? largest(x) / 8 : 0;
}

static double offset_per_width(const double *x)
{
    return width(x) > 0 ? offset(x) / (width(x) / 3) : 0;
}

static double relative_offset(const double *x)
{
    return offset(x) / fmax(width(x) / 3, 0.003);
}

/* A norm's gradient is a difference of terms of this size. */
static double per_deviation(const double *x)
{
    return (1 + relative_offset(x)) / fmax(width(x) / 3, 0.003);
}

static double per_size(const double *x)
{
    return 1 / fmax(largest(x) / 3, 0.001);
}

static const Function of_rows[] = {
    {"y = max(x, 1, true)", of_max, WIDEST, 1, ROW | MASKED, NULL, NULL},
    {"y = mean(x, 1, true)", of_mean, WIDEST, 1, ROW, largest, NULL},
    {"y = avg_pool(x[:, none], 5)[:, 0]", of_mean, WIDEST, 1, ROW, largest, NULL},
    {"y = var(x, 1, true)", of_var, WIDEST, 1, ROW, NULL, offset},
    {"y = norm(x, 1, true)", of_norm, WIDEST, 1, ROW, NULL, NULL},
    {"y = for r in 0..R { yield mse(x[r], 0)[none] }", of_mean_square, WIDEST, 1, ROW, NULL, NULL},
    {"y = logsumexp(x, 1, true)", of_logsumexp, WIDEST, 1, ROW | MASKED, one, NULL},
    {"y = log_softmax(x)", of_log_softmax, WIDEST, WIDEST, ROW | MASKED | STEEP, one, one},
    {"y = softmax(x)", of_softmax, WIDEST, WIDEST, ROW | MASKED | STEEP, NULL, one},
    {"y = attention(ones([R, 1, 1]), x[..., none], cast(arange(5)[:, none] == arange(5), float))[:, 0]", of_softmax,
     WIDEST, WIDEST, ROW | MASKED | STEEP, NULL, one},
    {"y = for r in 0..R { yield cross_entropy(x[r][none], ones([1], i64))[none] }", of_cross_entropy, WIDEST, 1,
     ROW | MASKED | STEEP, NULL, NULL},
    {"y = rms_norm(x)", of_rms_norm, WIDEST, WIDEST, ROW, NULL, per_size},
    {"y = layer_norm(x)", of_layer_norm, WIDEST, WIDEST, ROW, relative_offset, per_deviation},
    {"y = batch_norm(x.T).T", of_layer_norm, WIDEST, WIDEST, ROW, relative_offset, per_deviation},
    {"y = group_norm(x[:, none])[:, 0]", of_layer_norm, WIDEST, WIDEST, ROW, relative_offset, per_deviation},
    {"y = std(x, 1, true)", of_std, WIDEST, 1, ROW, NULL, offset_per_width},
    {"y = prod(x, 1, true)", of_prod, WIDEST, 1, ROW, NULL, NULL},
    {"y = cumprod(x, 1)", of_cumprod, WIDEST, WIDEST, ROW, NULL, NULL},
};

#define SWEEPS(name)                                      \
    Test(functions, name##_in_f32)                        \
    {                                                     \
        sweep(name, LENGTH(name), TYPE_F32, BUDGET_NONE); \
    }                                                     \
    Test(functions, name##_in_f64)                        \
    {                                                     \
        sweep(name, LENGTH(name), TYPE_F64, BUDGET_NONE); \
    }

SWEEPS(of_numbers)
SWEEPS(of_more_numbers)
SWEEPS(of_operators)
SWEEPS(of_rows)
