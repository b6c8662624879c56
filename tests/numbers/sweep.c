#include "tests/numbers/sweep.h"

#include <float.h>

enum { ROWS = 83, ROUNDINGS = 16 };

typedef struct {
    Type type;
    int reach; /* of its exponents */
    double epsilon, least, largest;
} Range;

typedef struct {
    Scalar *x, *weights; /* the gradient is that of the weighted sum of the results */
    double *values, *gradients;
} Sample;

static double rounded(const Range *range, double x)
{
    x = fabs(x) < range->least ? 0 : x;
    return range->type == TYPE_F32 ? (float)x : x;
}

static double any_size(const Range *range, int spare)
{
    return ldexp(1 + random_uniform(), (int)random_below(2 * (range->reach - spare)) - (range->reach - spare));
}

static double any_sign(double x)
{
    return random_below(2) ? x : -x;
}

static double pick_number(const Function *f, const Range *range, int row)
{
    const double edges[] = {range->largest, range->least, INFINITY, 1, 0};
    if (row < 2 * LENGTH(edges) && (f->arguments == 1 || random_below(2)) && !(f->traits & FINITE && row / 2 == 2))
        return row % 2 ? -edges[row / 2] : edges[row / 2];
    switch (random_below(4)) {
    case 0: return any_sign(any_size(range, 2));
    case 1: return any_sign(ldexp(1 + random_uniform(), (int)random_below(60) - 30));
    case 2: return any_sign(random_uniform() * range->reach * 0.7);
    default: return 4 * random_normal();
    }
}

/* In turn: of one size, equal, far from zero, of many sizes, ordinary with one far ahead, and at the top of the range.
 */
static void pick_row(const Function *f, const Range *range, int row, double *x)
{
    const double size = any_size(range, 5), offset = any_sign(row % 12 < 6 ? size : exp(30 * random_uniform()));
    /* The CPU flushes a difference that is below the normal range. */
    const double noise = fmax(fabs(offset) * ldexp(1, -(int)random_below(20)), 1000 * range->least);
    for (int k = 0; k < f->arguments; k++) {
        const double kinds[] = {size * random_normal(),
                                offset,
                                offset + noise * random_normal(),
                                any_sign(any_size(range, 5)),
                                3 * random_normal() + (k == row % f->arguments ? 60 * random_uniform() : 0),
                                range->largest *
                                    (row % 12 < 6 ? 0.4 + 0.09 * random_uniform() : 0.1 * any_sign(random_uniform()))};
        x[k] = f->traits & MASKED && k == 3 && row % 7 == 0 ? -INFINITY : kinds[row % LENGTH(kinds)];
    }
}

/* Enough for the widest ratio between an argument, a result and a gradient that the type can hold. */
static int bits_for(const Function *f, const Range *range, const double *x)
{
    int widest = 0;
    for (int k = 0; k < f->arguments; k++)
        widest = (int)fmax(widest, isfinite(x[k]) && x[k] != 0 ? abs(ilogb(x[k])) : 0);
    return 300 + range->reach + 3 * widest;
}

/* An infinity stands for the limit. */
static void set_arguments(const Function *f, const Range *range, const double *x, Big *arguments)
{
    big_start(bits_for(f, range, x));
    for (int k = 0; k < f->arguments; k++) {
        arguments[k] = big(isinf(x[k]) ? copysign(1, x[k]) : x[k]);
        mpfr_mul_2si(arguments[k], arguments[k], isinf(x[k]) ? 20 * range->reach : 0, MPFR_RNDN);
    }
}

static Big weighted_sum(const Function *f, const Big *x, const Scalar *weights)
{
    Big sum = big(0);
    for (int j = 0; j < f->results; j++)
        sum = ADD(sum, MUL(f->formula(x, j), big(weights[j].f)));
    return sum;
}

/* NaN where the two sides disagree, as at a kink. */
static double slope(const Function *f, const Range *range, const double *x, const Scalar *weights, int k)
{
    Big arguments[WIDEST];
    set_arguments(f, range, x, arguments);
    double smallest = 1;
    for (int other = 0; other < f->arguments; other++)
        smallest = fmin(smallest, x[other] == 0 ? range->least : fabs(x[other]));
    Big step = MUL(big(smallest), big(0x1p-150)), at = arguments[k], middle = weighted_sum(f, arguments, weights);
    double sides[2];
    for (int side = 0; side < 2; side++, step = BIG(neg, step)) {
        arguments[k] = ADD(at, step);
        sides[side] = mpfr_get_d(DIV(SUB(weighted_sum(f, arguments, weights), middle), step), MPFR_RNDN);
    }
    bool smooth =
        sides[0] == sides[1] || fabs(sides[0] - sides[1]) <= 1e-15 * fmin(fabs(sides[0]), DBL_MAX) + range->least;
    return smooth ? sides[0] / 2 + sides[1] / 2 : NAN;
}

static void solve_row(const Function *f, const Range *range, const double *x, Sample *sample, int row)
{
    Big arguments[WIDEST];
    set_arguments(f, range, x, arguments);
    bool finite = true;
    for (int j = 0; j < f->results; j++) {
        double value = sample->values[row * f->results + j] = mpfr_get_d(f->formula(arguments, j), MPFR_RNDN);
        finite &= fabs(value) <= range->largest;
    }
    for (int k = 0; k < f->arguments; k++)
        finite &= isfinite(x[k]);
    for (int k = 0; k < f->arguments; k++)
        sample->gradients[row * f->arguments + k] = f->traits & STEPPED ? 0
                                                    : finite ? slope(f, range, x, sample->weights + row * f->results, k)
                                                             : NAN;
}

static Sample sample_for(const Function *f, const Range *range)
{
    Sample sample = {NEW_ARRAY(arena, Scalar, ROWS * f->arguments), NEW_ARRAY(arena, Scalar, ROWS * f->results),
                     NEW_ARRAY(arena, double, ROWS * f->results), NEW_ARRAY(arena, double, ROWS * f->arguments)};
    for (int row = 0; row < ROWS; row++) {
        double x[WIDEST];
        if (f->traits & ROW)
            pick_row(f, range, row, x);
        for (int k = 0; k < f->arguments; k++) {
            x[k] = f->traits & ROW ? x[k] : pick_number(f, range, row);
            x[k] = rounded(range, f->traits & FRACTION && fabs(x[k]) > 1 ? x[k] / (1 + fabs(x[k])) : x[k]);
            sample.x[row * f->arguments + k].f = x[k] = f->traits & POSITIVE && k == 0 ? fabs(x[k]) : x[k];
        }
        for (int j = 0; j < f->results; j++)
            sample.weights[row * f->results + j].f = f->results == 1 ? 1 : rounded(range, 2 * random_uniform() - 1);
        solve_row(f, range, x, &sample, row);
    }
    return sample;
}

static bool is_near(const Function *f, const Range *range, double got, double right, double scale)
{
    double roundings = ROUNDINGS * (f->traits & STEEP && right != 0 ? 1 + fabs(log(fabs(right))) / 4 : 1);
    double allowed = roundings * range->epsilon * fmax(fabs(right), scale);
    /* At either end of the range, a result that is right to rounding may be flushed, or be infinite. */
    if (isinf(got) || isinf(right))
        return got * right > 0 && fmin(fabs(got), fabs(right)) >= range->largest * (1 - roundings * range->epsilon);
    return fabs(got - right) <= allowed + range->least * (f->traits & STEEP ? 2 * range->reach : 4 * f->arguments);
}

/* Returns how many numbers had a right value. */
static int compare(const char *title, const Function *f, const Range *range, const Sample *sample, const Scalar *got,
                   bool gradients)
{
    const int width = gradients ? f->arguments : f->results;
    Floor *floor_of = gradients ? f->gradient_floor : f->value_floor;
    int compared = 0, shown = 0;
    for (int row = 0; row < ROWS; row++) {
        const double *right = (gradients ? sample->gradients : sample->values) + row * width;
        double x[WIDEST];
        Text arguments = {.arena = arena};
        for (int k = 0; k < f->arguments; k++)
            text_printf(&arguments, " %.17g", x[k] = sample->x[row * f->arguments + k].f);
        double scale = floor_of ? floor_of(x) : 0;
        for (int j = 0; j < width && f->traits & ROW && (gradients || !(f->traits & STEEP)); j++)
            scale = isfinite(right[j]) ? fmax(scale, fabs(right[j])) : scale;
        for (int j = 0; j < width; j++) {
            compared += !isnan(right[j]);
            if (!isnan(right[j]) && !is_near(f, range, got[row * width + j].f, right[j], scale) && shown++ < 2)
                cr_expect_fail("%s, %s: %s %d of `%s` at%s is %.17g, not %.17g", title, type_name(range->type),
                               gradients ? "gradient" : "result", j, f->gdl, text_string(&arguments),
                               got[row * width + j].f, right[j]);
        }
    }
    return compared;
}

/* The loss is 0, whatever the results are, and yet hands them the weights as their gradient. */
static Model *model_of(const Function *functions, int count, Type type)
{
    Text text = {.arena = arena};
    text_printf(&text, "precision %s\ndim R = %d\n", type_name(type), ROWS);
    text_add(&text, "fn pulled(y, weights) { return zeros([]) }\n"
                    "grad fn pulled(y, weights, dy) { return weights, none }\n"
                    "layer layer_norm = LayerNorm(5)\nlayer rms_norm = RMSNorm(5)\n"
                    "layer batch_norm = BatchNorm(R)\nlayer group_norm = GroupNorm(1, 1)\nloss = zeros([])\n");
    for (int i = 0; i < count; i++)
        text_printf(&text,
                    "grad input x%d: float[R, %d]\ninput w%d: float[R, %d]\nx = x%d\na, b = x[:, :1], x[:, -1:]\n%s\n"
                    "output y%d = y\nloss += pulled(y, w%d)\n",
                    i, functions[i].arguments, i, functions[i].results, i, functions[i].gdl, i, i);
    return load_text(text_string(&text));
}

void sweep(const Function *functions, int count, Type type, int64_t budget)
{
    const Range range = type == TYPE_F32 ? (Range){type, FLT_MAX_EXP, FLT_EPSILON / 2, FLT_MIN, FLT_MAX}
                                         : (Range){type, DBL_MAX_EXP, DBL_EPSILON / 2, DBL_MIN, DBL_MAX};
    const char *seed = getenv("SWEEP_SEED");
    random_start(seed ? (int)strtol(seed, NULL, 10) : 0);
    Sample *samples = NEW_ARRAY(arena, Sample, count);
    const Scalar **inputs = NEW_ARRAY(arena, const Scalar *, 2 * count);
    for (int i = 0; i < count; i++) {
        samples[i] = sample_for(&functions[i], &range);
        inputs[2 * i] = samples[i].x;
        inputs[2 * i + 1] = samples[i].weights;
    }
    Instances instances = on_every_target(model_of(functions, count, type), budget);
    VEC_EACH (Instance *, instance, instances) {
        const Scalar **got = results_on(*instance, inputs);
        for (int i = 0; i < count; i++) {
            const Function *f = &functions[i];
            int values = compare((*instance)->title, f, &range, &samples[i], got[i], false);
            int gradients = compare((*instance)->title, f, &range, &samples[i], got[count + 1 + i], true);
            cr_expect(values > ROWS / 2 && gradients > ROWS / 3, "`%s` was hardly compared", f->gdl);
        }
    }
    close_all(instances);
}
