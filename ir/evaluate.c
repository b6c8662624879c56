#include "ir/evaluate.h"

#include <assert.h>
#include <math.h>

#include "runtime/scalar.h"

static int64_t wrap(Type type, uint64_t value)
{
    if (type == TYPE_BOOL)
        return value != 0;
    const uint64_t least = (uint64_t)gradc_least_whole(type), mask = (uint64_t)gradc_most_whole(type) - least;
    return (int64_t)(((value - least) & mask) + least);
}

#define AS_CASE(id, name, cost, form, meaning) \
    case OP_##id: return meaning(x);

static double of_floats(Op op, const Scalar *in)
{
    double x = in[0].f;
    switch (op) {
        IR_FUNCTIONS(AS_CASE)
    case OP_NEG: return -x;
    case OP_ADD: return x + in[1].f;
    case OP_SUB: return x - in[1].f;
    case OP_MUL: return x * in[1].f;
    case OP_DIV: return x / in[1].f;
    case OP_MOD: return gradc_modd(x, in[1].f);
    case OP_MULZ: return gradc_mulzd(x, in[1].f);
    case OP_DIVZ: return gradc_divzd(x, in[1].f);
    case OP_POW: return pow(x, in[1].f);
    case OP_MAXIMUM: return gradc_maxd(x, in[1].f);
    case OP_MINIMUM: return gradc_mind(x, in[1].f);
    case OP_EQ: return x == in[1].f;
    case OP_NE: return x != in[1].f;
    case OP_LT: return x < in[1].f;
    case OP_LE: return x <= in[1].f;
    case OP_ABS: return fabs(x);
    case OP_RELU: return x < 0 ? 0 : x;
    case OP_BF16: return gradc_round_bf16((float)x);
    case OP_FLOOR: return floor(x);
    case OP_DIGAMMA: return gradc_digammad(x);
    default: assert(op == OP_CAST || op == OP_DETACH); return x;
    }
}

static uint64_t of_integers(Op op, const Scalar *in)
{
    int64_t x = in[0].i;
    switch (op) {
    case OP_NEG: return -(uint64_t)x;
    case OP_ADD: return (uint64_t)x + (uint64_t)in[1].i;
    case OP_SUB: return (uint64_t)x - (uint64_t)in[1].i;
    case OP_MUL: return (uint64_t)x * (uint64_t)in[1].i;
    case OP_DIV: return (uint64_t)gradc_div(x, in[1].i);
    case OP_POW: return (uint64_t)gradc_powi(x, in[1].i);
    case OP_MAXIMUM: return (uint64_t)gradc_max(x, in[1].i);
    case OP_MINIMUM: return (uint64_t)gradc_min(x, in[1].i);
    case OP_EQ: return x == in[1].i;
    case OP_NE: return x != in[1].i;
    case OP_LT: return x < in[1].i;
    case OP_LE: return x <= in[1].i;
    case OP_AND: return x && in[1].i;
    case OP_OR: return x || in[1].i;
    case OP_NOT: return !x;
    default: assert(op == OP_CAST || op == OP_DETACH || op_is_limit(op)); return (uint64_t)x;
    }
}

Scalar evaluate_element(Op op, Type type, Type from, const Scalar *operands)
{
    if (op == OP_SELECT)
        return operands[operands[0].i ? 1 : 2];
    if (!type_is_float(from)) {
        uint64_t value = of_integers(op, operands);
        return type_is_float(type) ? (Scalar){.f = (double)(int64_t)value} : (Scalar){.i = wrap(type, value)};
    }
    double value = of_floats(op, operands);
    if (type_is_float(type))
        return (Scalar){.f = value};
    return (Scalar){.i = type == TYPE_BOOL ? value != 0 : wrap(type, (uint64_t)gradc_truncate(value))};
}
