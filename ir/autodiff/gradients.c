/* A rule reads the op's result where it can, since the next op usually keeps that anyway. MULZ and DIVZ make an
 * incoming 0 give 0, whatever the derivative is. */
#include "ir/autodiff/gradients.h"

#include <assert.h>
#include <math.h>
#include <string.h>

#include "ir/views.h"

static Node *mul(Builder *b, Node *x, Node *y)
{
    return ir_binary(b, OP_MUL, x, y);
}

static Node *plus(Builder *b, Node *x, double constant)
{
    return ir_binary(b, OP_ADD, x, ir_number(b, x->type, constant));
}

static Node *times(Builder *b, Node *x, double constant)
{
    return mul(b, x, ir_number(b, x->type, constant));
}

static Node *one_minus(Builder *b, Node *x)
{
    return ir_binary(b, OP_SUB, ir_number(b, x->type, 1), x);
}

static Node *inverse(Builder *b, Node *x)
{
    return ir_binary(b, OP_DIV, ir_number(b, x->type, 1), x);
}

static Node *only_where(Builder *b, Node *condition, Node *x)
{
    return ir_select(b, condition, x, ir_number(b, x->type, 0));
}

static Node *except_where(Builder *b, Node *condition, Node *x)
{
    return ir_select(b, condition, ir_number(b, x->type, 0), x);
}

static Node *rounded_if_mixed(Builder *b, Node *x)
{
    return x->type == b->mixed ? ir_unary(b, OP_BF16, x) : x;
}

static Node *power_slope(Builder *b, Node *y, int k)
{
    Node *base = y->in[0], *exponent = y->in[1], *zero = ir_number(b, y->type, 0);
    if (k == 0)
        return except_where(b, ir_binary(b, OP_EQ, exponent, zero),
                            mul(b, exponent, ir_binary(b, OP_POW, base, plus(b, exponent, -1))));
    Node *flat = ir_binary(b, OP_AND, ir_binary(b, OP_EQ, base, zero), ir_binary(b, OP_LE, zero, exponent));
    return except_where(b, flat, mul(b, y, ir_unary(b, OP_LOG, base)));
}

static Node *bell(Builder *b, Node *x)
{
    return ir_unary(b, OP_EXP, ir_unary(b, OP_NEG, mul(b, x, x)));
}

/* For x > 0: some steps of the recurrence, and then the asymptotic series, whose coefficients are Bernoulli's numbers.
 */
static Node *positive_trigamma(Builder *b, Node *x)
{
    enum { STEPS = 12 };
    static const double even[] = {1. / 6, -1. / 30, 1. / 42, -1. / 30, 5. / 66, -691. / 2730, 7. / 6, -3617. / 510};
    Node *r = inverse(b, plus(b, x, STEPS)), *sum = ir_number(b, x->type, 0);
    for (int k = LENGTH(even); k-- > 0;)
        sum = mul(b, plus(b, sum, even[k]), mul(b, r, r));
    sum = mul(b, r, plus(b, ir_binary(b, OP_ADD, sum, times(b, r, 0.5)), 1));
    for (int k = STEPS; k-- > 0;) {
        r = inverse(b, plus(b, x, k));
        sum = ir_binary(b, OP_ADD, sum, mul(b, r, r));
    }
    return sum;
}

/* Spelled out in other ops, so that it has derivatives of its own. Below 0 it is reflected. */
static Node *trigamma(Builder *b, Node *x)
{
    Node *negative = ir_binary(b, OP_LT, x, ir_number(b, x->type, 0));
    Node *positive = positive_trigamma(b, ir_select(b, negative, one_minus(b, x), x));
    Node *offset = ir_binary(b, OP_SUB, x, ir_unary(b, OP_FLOOR, plus(b, x, 0.5)));
    Node *pole = times(b, inverse(b, ir_unary(b, OP_SIN, times(b, offset, M_PI))), M_PI);
    return ir_select(b, negative, ir_binary(b, OP_SUB, mul(b, pole, pole), positive), positive);
}

/* The multiple of the divisor that a remainder took away. */
static Node *whole_quotient(Builder *b, Node *rest)
{
    Node *all = ir_binary(b, OP_DIV, rest->in[0], rest->in[1]), *part = ir_binary(b, OP_DIV, rest, rest->in[1]);
    return ir_unary(b, OP_FLOOR, plus(b, ir_binary(b, OP_SUB, all, part), 0.5));
}

/* The derivative, for an op whose gradient is the incoming one times that. */
static Node *slope(Builder *b, Node *y, int k)
{
    Node *x = y->in[k];
    switch (y->op) {
    case OP_MUL:
    case OP_MULZ: return y->in[!k];
    case OP_POW: return power_slope(b, y, k);
    case OP_EXP: return y;
    case OP_EXPM1: return ir_unary(b, OP_EXP, x); /* y + 1 has no digits left far below 0 */
    case OP_SIN: return ir_unary(b, OP_COS, x);
    case OP_COS: return ir_unary(b, OP_NEG, ir_unary(b, OP_SIN, x));
    case OP_TANH: return one_minus(b, mul(b, y, y));
    case OP_SIGMOID: return mul(b, y, one_minus(b, y));
    case OP_ERF: return times(b, bell(b, x), M_2_SQRTPI);
    case OP_ERFC: return times(b, bell(b, x), -M_2_SQRTPI);
    case OP_MOD: return ir_unary(b, OP_NEG, whole_quotient(b, y));
    case OP_DIGAMMA: return trigamma(b, x);
    default: assert(y->op == OP_LGAMMA); return ir_unary(b, OP_DIGAMMA, x);
    }
}

/* The operand that wins gets it all; equals get half each. */
static Node *extremum_gradient(Builder *b, Node *y, Node *dy, int k)
{
    Node *x = y->in[k], *other = y->in[!k];
    Node *loses = y->op == OP_MAXIMUM ? ir_binary(b, OP_LT, x, other) : ir_binary(b, OP_LT, other, x);
    return except_where(b, loses, ir_select(b, ir_binary(b, OP_EQ, x, other), times(b, dy, 0.5), dy));
}

static Node *elementwise_gradient(Builder *b, Node *y, Node *dy, int k)
{
    Node *x = y->in[k], *zero = ir_number(b, y->type, 0);
    switch (y->op) {
    case OP_BF16:
    case OP_ADD: return dy;
    case OP_SUB: return k ? ir_unary(b, OP_NEG, dy) : dy;
    case OP_NEG: return ir_unary(b, OP_NEG, dy);
    case OP_MOD: return k ? ir_binary(b, OP_MULZ, dy, slope(b, y, k)) : dy;
    case OP_CAST: return ir_cast(b, dy, x->type);
    case OP_CALL: return times(b, ir_cast(b, dy, x->type), NAN); /* unknown; warn_of_unreached refuses it */
    case OP_FLOOR: return ir_zeros(b, x->type, x->shape);
    case OP_SELECT: return k == 1 ? only_where(b, y->in[0], dy) : except_where(b, y->in[0], dy);
    /* Rounding keeps the sign, and a product that follows keeps only the rounded value. */
    case OP_RELU: return except_where(b, ir_binary(b, OP_LE, rounded_if_mixed(b, y), zero), dy);
    case OP_MAXIMUM:
    case OP_MINIMUM: return extremum_gradient(b, y, dy, k);
    case OP_ABS:
        return ir_select(b, ir_binary(b, OP_LT, x, zero), ir_unary(b, OP_NEG, dy),
                         except_where(b, ir_binary(b, OP_EQ, x, zero), dy));
    case OP_LOG: return ir_binary(b, OP_DIVZ, dy, x);
    case OP_LOG1P: return ir_binary(b, OP_DIVZ, dy, plus(b, x, 1));
    case OP_SQRT: return ir_binary(b, OP_DIVZ, dy, times(b, y, 2));
    case OP_DIV:
    case OP_DIVZ: {
        Node *scaled = ir_binary(b, OP_DIVZ, dy, y->in[1]);
        return k ? ir_unary(b, OP_NEG, ir_binary(b, OP_MULZ, scaled, y)) : scaled;
    }
    default: return ir_binary(b, OP_MULZ, dy, slope(b, y, k));
    }
}

/* Where the first operand of MULZ or DIVZ is 0, the second has no say, even if it or its derivative is not finite. Only
 * NaN is replaced, since a true 0 has derivatives of its own. */
static Node *silenced(Builder *b, const Node *y, Node *gradient)
{
    Node *zero = ir_binary(b, OP_EQ, y->in[0], ir_number(b, y->type, 0));
    return except_where(b, ir_binary(b, OP_AND, zero, ir_binary(b, OP_NE, gradient, gradient)), gradient);
}

Node *winning_position(Builder *b, const Node *y)
{
    Node *x = y->op == OP_MIN ? ir_unary(b, OP_NEG, y->in[0]) : y->in[0];
    int64_t count = shape_bound(shape_remove(x->shape, ~y->attr.axes));
    Type type = count <= UINT8_MAX + 1 ? TYPE_U8 : count < INT32_MAX ? TYPE_I32 : TYPE_I64;
    return ir_make(
        b, &(Node){.op = OP_ARGMAX, .type = type, .shape = y->shape, .attr.axes = y->attr.axes, .count = 1, .in = &x});
}

Node *copy_with_position(Copier *c, Node *node)
{
    Node *position = node->op == OP_MAX ? graph_node(c->from, node->id + 1) : NULL;
    if (!position || position->op != OP_ARGMAX || position->in[0] != node->in[0])
        return NULL;
    Node *copy = copy_plain(c, node);
    copy_of(c, position);
    return copy;
}

static Node *flipped(Builder *b, Node *x, Axes axes)
{
    int axis = __builtin_ctz(axes);
    return ir_slice(b, x, axis, size_plus(x->shape.axis[axis], -1), x->shape.axis[axis], -1);
}

static Node *reduction_gradient(Builder *b, Node *y, Node *dy)
{
    Node *x = y->in[0];
    Axes axes = y->attr.axes;
    if (y->op == OP_SUM)
        return ir_broadcast(b, dy, x->shape);
    if (y->op == OP_CUMSUM)
        return flipped(b, ir_reduce(b, OP_CUMSUM, flipped(b, dy, axes), axes), axes);
    if (y->op == OP_MEAN)
        return ir_broadcast(b, ir_binary(b, OP_DIV, dy, ir_count(b, x, axes)), x->shape);
    if (y->op == OP_STD) {
        Node *share = ir_binary(b, OP_DIV, ir_binary(b, OP_DIVZ, dy, y), ir_count(b, x, axes));
        return ir_binary(b, OP_MULZ, share, ir_binary(b, OP_SUB, x, ir_reduce(b, OP_MEAN, x, axes)));
    }
    Node *position = ir_index(b, x->shape, row_major_position(b->sizes, x->shape, axes));
    Node *winner = ir_cast(b, ir_broadcast(b, winning_position(b, y), x->shape), TYPE_I64);
    return only_where(b, ir_binary(b, OP_EQ, position, winner), dy);
}

static Node *contraction_gradient(Builder *b, Node *y, Node *dy, int k)
{
    Labels labels = y->attr.labels;
    memcpy(labels.of[k], y->attr.labels.of[2], sizeof labels.of[k]);
    memcpy(labels.of[2], y->attr.labels.of[k], sizeof labels.of[k]);
    return ir_contract(b, k ? y->in[0] : dy, k ? dy : y->in[1], &labels, y->in[k]->shape.rank);
}

static Node *convolution_gradient(Builder *b, Node *y, Node *dy, int k)
{
    bool transposed = y->op == OP_CONV_INPUT;
    Shape shape = y->in[k]->shape;
    if (y->op == OP_CONV_WEIGHT)
        return ir_conv(b, k ? OP_CONV : OP_CONV_INPUT, y->in[!k], dy, y->attr.conv, shape);
    if (k == 0)
        return ir_conv(b, transposed ? OP_CONV : OP_CONV_INPUT, dy, y->in[1], y->attr.conv, shape);
    return ir_conv(b, OP_CONV_WEIGHT, transposed ? dy : y->in[0], transposed ? y->in[0] : dy, y->attr.conv, shape);
}

Node *operand_gradient(Builder *b, Node *y, Node *dy, int k)
{
    Node *index = y->count > 1 ? y->in[1] : NULL;
    switch (y->op) {
    case OP_VIEW: return ir_embed(b, dy, y->in[0]->shape, y->attr.map, index);
    case OP_EMBED: return ir_view(b, dy, y->in[0]->shape, y->attr.map, index);
    case OP_RESHAPE: return ir_reshape(b, dy, y->in[0]->shape);
    case OP_CONTRACT: return contraction_gradient(b, y, rounded_if_mixed(b, dy), k);
    default: break;
    }
    if ((y->op == OP_MULZ || y->op == OP_DIVZ) && k == 1)
        return silenced(b, y, elementwise_gradient(b, y, dy, k));
    if (node_family(y) == FAMILY_ELEMENTWISE)
        return elementwise_gradient(b, y, dy, k);
    return node_family(y) == FAMILY_REDUCTION ? reduction_gradient(b, y, dy)
                                              : convolution_gradient(b, y, rounded_if_mixed(b, dy), k);
}
