/* Each function against libm in a wider type. -DSAMPLES=N -DSHOW_ERRORS searches harder, and prints what it finds. */
#include "runtime/cpu/math.vec.h"
#include "tests/runtime/cpu/vectors.h"

#include <stdio.h>

#ifndef SAMPLES
#define SAMPLES 32768
#endif

#if GRADC_BITS == 32
typedef double Wide;
#define WIDE(name) name
#else
typedef long double Wide;
#define WIDE(name) name##l
#endif

typedef struct {
    const char *name;
    v_vec (*vector)(v_vec);
    Wide (*exact)(Wide);
    double ulps;
    double reach; /* where the function's shape lies: sampled densely */
} Function;

static double error_in_ulps(v_real got, Wide exact)
{
    const v_real rounded = (v_real)exact;
    if (!isfinite(rounded) || !isfinite(got) || exact == 0)
        return same(got, rounded) ? 0 : INFINITY;
    if (got == 0 && WIDE(fabs)(exact) < 2 * (Wide)LEAST_NORMAL)
        return 0;
    const Wide size = WIDE(fmax)(WIDE(fabs)(exact), LEAST_NORMAL);
    return (double)(WIDE(fabs)(got - exact) / WIDE(ldexp)(BY_TYPE(FLT_EPSILON, DBL_EPSILON), WIDE(ilogb)(size)));
}

/* In turn: any bit pattern, near the origin at three scales, and next to a multiple of pi / 2. */
static v_real sample(const Function *f, int64_t turn, uint64_t *state)
{
    const uint64_t bits = next_bits(state);
    const double unit = (double)(int64_t)bits * 0x1p-63;
    v_real any;
    memcpy(&any, &bits, sizeof any);
    switch (turn % 5) {
    case 0: return any;
    case 1: return (v_real)(unit * f->reach);
    case 2: return (v_real)(unit * 2);
    case 3: return (v_real)ldexp(unit, -(int)(bits % 24));
    default: return (v_real)((double)(bits >> (34 + bits % 30)) * M_PI_2);
    }
}

static double check_one(const Function *f, v_real x, v_real y)
{
    const double error = error_in_ulps(y, f->exact(x));
    if (!(error <= f->ulps))
        cr_assert(false, "%s(%a) is %a, not %a: %.2f ulp", f->name, x, y, (double)f->exact(x), error);
    return error;
}

static void check_edges(const Function *f)
{
    const v_real overflow = (v_real)WIDE(log)(LARGEST), underflow = (v_real)WIDE(log)(2 * LEAST_NORMAL);
    const v_real edges[] = {0,       1,        0.5f, LEAST_NORMAL / 8, LEAST_NORMAL,     4 * LEAST_NORMAL, 1000,
                            LARGEST, INFINITY, NAN,  overflow - 1e-4f, overflow + 1e-4f, underflow};
    for (int k = 0; k < 2 * COUNT(edges); k++) {
        const v_real x = k % 2 ? -edges[k / 2] : edges[k / 2];
        const v_vec y = f->vector(with_lane(v_splat(0.7f), 0, x));
        check_one(f, x, lane(y, 0));
        for (int i = 1; i < v_lanes; i++)
            cr_assert(lane(y, i) == lane(f->vector(v_splat(0.7f)), i), "%s(%g) changed its neighbour", f->name, x);
    }
}

static void check(Function f)
{
    check_edges(&f);
    uint64_t state = 1;
    double worst = 0;
    for (int64_t turn = 0; turn < SAMPLES / v_lanes; turn++) {
        v_real x[v_lanes], y[v_lanes];
        for (int i = 0; i < v_lanes; i++)
            x[i] = sample(&f, turn, &state);
        v_store(y, f.vector(v_load(x)));
        for (int i = 0; i < v_lanes; i++)
            worst = fmax(worst, check_one(&f, x[i], y[i]));
    }
#ifdef SHOW_ERRORS
    printf("%s, f%d: %.2f ulp\n", f.name, GRADC_BITS, worst);
#endif
    cr_assert(worst > 0, "%s was never compared", f.name);
}

static Wide WIDE(sigmoid)(Wide x)
{
    return 1 / (1 + WIDE(exp)(-x));
}

#define ACCURATE(name, ulps, reach)                                       \
    static GRADC_NOINLINE v_vec vector_##name(v_vec x)                    \
    {                                                                     \
        return v_##name(x);                                               \
    }                                                                     \
    Test(SUITE, name##_is_accurate)                                       \
    {                                                                     \
        check((Function){#name, vector_##name, WIDE(name), ulps, reach}); \
    }

ACCURATE(exp, 3, BY_TYPE(90, 712))
ACCURATE(expm1, 3, BY_TYPE(90, 712))
ACCURATE(sigmoid, 4, 40)
ACCURATE(tanh, 3, 21)
ACCURATE(erf, 3, 7)
ACCURATE(erfc, 8, BY_TYPE(11, 28))
ACCURATE(log, 2, 100)
ACCURATE(log1p, 2, 100)
ACCURATE(sin, 2, 2e5)
ACCURATE(cos, 2, 2e5)

#define POWER(name, exponent, reach)                \
    GRADC_INLINE v_vec v_##name(v_vec x)            \
    {                                               \
        return v_pow(x, v_splat((v_real)exponent)); \
    }                                               \
    static Wide WIDE(name)(Wide x)                  \
    {                                               \
        return WIDE(pow)(x, exponent);              \
    }                                               \
    ACCURATE(name, 2, reach)

POWER(cube, 3, 100)
POWER(high_power, 255, 1.4)
POWER(inverse_power, -7, 100)
POWER(broken_power, 2.5, 100)

Test(SUITE, landmarks_are_exact)
{
    const v_vec zero = v_splat(0), far = v_splat(1000);
    cr_assert(lane(vector_exp(zero), 0) == 1 && lane(vector_exp(-far), 0) == 0, "exp");
    cr_assert(lane(vector_expm1(-far), 0) == -1 && lane(vector_cos(zero), 0) == 1, "expm1, cos");
    cr_assert(lane(vector_sigmoid(zero), 0) == 0.5 && lane(vector_sigmoid(far), 0) == 1, "sigmoid");
    cr_assert(lane(vector_tanh(far), 0) == 1 && lane(vector_erf(far), 0) == 1, "tanh, erf");
}

Test(SUITE, saturating_functions_stay_in_range)
{
    for (int k = 0; k < 4000; k++) {
        const v_vec x = v_from_int(v_int_ramp(k, 4000)) * v_splat(0.01f / v_lanes);
        cr_assert(v_largest(vector_tanh(x)) <= 1 && v_largest(vector_erf(x)) <= 1, "%g", lane(x, 0));
        cr_assert(v_largest(vector_sigmoid(x)) <= 1 && v_largest(vector_exp(-x)) <= 1, "%g", lane(x, 0));
        cr_assert(!v_any(v_ne(vector_tanh(-x), -vector_tanh(x))), "tanh is not odd at %g", lane(x, 0));
    }
}

Test(SUITE, the_rest_go_lane_by_lane)
{
    const v_vec x = v_from_int(v_int_ramp(1, 1));
    double factorial = 1, harmonic = 0;
    for (int i = 0; i < v_lanes; i++) {
        cr_assert(lane(v_pow(v_splat(-2), x), i) == ldexp(i % 2 ? 1 : -1, i + 1), "pow, lane %d", i);
        cr_assert(fabs(lane(v_lgamma(x), i) - log(factorial)) < BY_TYPE(1e-5, 1e-13), "lgamma, lane %d", i);
        cr_assert(fabs(lane(v_digamma(x), i) - (harmonic - 0.5772156649015329)) < BY_TYPE(1e-6, 1e-14), "%d", i);
        factorial *= i + 1;
        harmonic += 1.0 / (i + 1);
    }
}
