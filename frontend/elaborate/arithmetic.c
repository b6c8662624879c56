/* One elementwise operation, done as early as its operands allow: now on constants, as a polynomial on sizes, once a
 * call on other numbers, and otherwise as a node. */
#include "frontend/elaborate/elaborator.h"
#include "ir/evaluate.h"

bool any_tensor(const Value *values, int count)
{
    for (int i = 0; i < count; i++)
        if (values[i].kind == VALUE_TENSOR)
            return true;
    return false;
}

Type operand_type(Elaborator *e, const Value *values, int count, bool floating)
{
    Type type = common_type(e, values, count);
    if (!floating && !type_is_float(type))
        return type;
    return any_tensor(values, count) ? floating_type(e, type) : TYPE_F64;
}

static bool power_overflows(int64_t base, int64_t exponent)
{
    for (int64_t power = 1; exponent > 0 && (base < -1 || base > 1); exponent--)
        if (__builtin_mul_overflow(power, base, &power))
            return true;
    return false;
}

static bool overflows(Op op, int64_t x, int64_t y)
{
    int64_t result;
    switch (op) {
    case OP_NEG: return x == INT64_MIN;
    case OP_ADD: return __builtin_add_overflow(x, y, &result);
    case OP_SUB: return __builtin_sub_overflow(x, y, &result);
    case OP_MUL: return __builtin_mul_overflow(x, y, &result);
    case OP_DIV: return x == INT64_MIN && y == -1;
    case OP_POW: return power_overflows(x, y);
    default: return false;
    }
}

static Value on_constants(Elaborator *e, Op op, Type type, const Value *in, int count)
{
    Scalar operands[] = {scalar_as(e, in[0], type), scalar_as(e, in[count - 1], type)};
    if (type == TYPE_I64 && overflows(op, operands[0].i, operands[1].i))
        fail(e, "this integer does not fit in 64 bits");
    Type result = op_compares(op) ? TYPE_BOOL : type;
    Scalar value = evaluate_element(op, result, type, operands);
    return result == TYPE_BOOL ? BOOL(value.i) : result == TYPE_I64 ? INTEGER(value.i) : FLOAT(value.f);
}

static bool surely_less(Size a, Size b)
{
    return size_surely_le(size_plus(a, 1), b);
}

static Size divide_sizes(Elaborator *e, Size a, Size b)
{
    Size one = e->b.sizes->one;
    if (b->high < 0)
        return size_div(size_times(a, -1), size_times(b, -1));
    REQUIRE_LE(e, one, b, "the divisor %s must be positive", SIZE_TEXT(b));
    return size_div(a, b->low < 0 ? size_max(b, one) : b); /* so that the quotient has bounds */
}

/* None if the result is no size, or the bounds do not settle it. */
static Value on_sizes(Elaborator *e, Op op, Size a, Size b)
{
    switch (op) {
    case OP_NEG: return size_value(e, size_times(a, -1));
    case OP_ADD: return size_value(e, size_add(a, b));
    case OP_SUB: return size_value(e, size_sub(a, b));
    case OP_MUL: return size_value(e, size_mul(a, b));
    case OP_DIV: return size_value(e, divide_sizes(e, a, b));
    case OP_MAXIMUM: return size_value(e, size_max(a, b));
    case OP_MINIMUM: return size_value(e, size_min(a, b));
    case OP_LT: return surely_less(a, b) ? BOOL(true) : size_surely_le(b, a) ? BOOL(false) : NONE;
    case OP_LE: return size_surely_le(a, b) ? BOOL(true) : surely_less(b, a) ? BOOL(false) : NONE;
    case OP_EQ:
    case OP_NE: return a == b ? BOOL(op == OP_EQ) : surely_less(a, b) || surely_less(b, a) ? BOOL(op == OP_NE) : NONE;
    default: return NONE;
    }
}

static _Noreturn void fail_to_broadcast(Elaborator *e, const Value *in, int count, Size a, Size b)
{
    Strings shown = {0};
    for (int i = 0; i < count; i++)
        if (in[i].kind == VALUE_TENSOR && in[i].node->shape.rank)
            VEC_PUSH(e->arena, shown, TEXT(in[i]));
    const char *first = shown.items[0];
    for (int i = 1; i < shown.count - 1; i++)
        first = arena_printf(e->arena, "%s, %s", first, shown.items[i]);
    fail(e, "%s and %s do not broadcast: counting from the last axis, %s meets %s", first, VEC_LAST(shown),
         SIZE_TEXT(a), SIZE_TEXT(b));
}

void broadcast_together(Elaborator *e, const Value *in, Node **nodes, int count)
{
    Shape shape = {0};
    for (int i = 0; i < count; i++) {
        Shape own = nodes[i]->shape;
        while (shape.rank < own.rank)
            shape = shape_insert(shape, 0, e->b.sizes->one);
        for (int k = own.rank, at = shape.rank; at--, k--;)
            if (!broadcast_size(e, &shape.axis[at], own.axis[k]))
                fail_to_broadcast(e, in, count, shape.axis[at], own.axis[k]);
    }
    check_shape(e, nodes[count - 1]->type, shape);
    for (int i = 0; i < count; i++)
        nodes[i] = ir_broadcast(&e->b, nodes[i], shape);
}

static Value result_value(Elaborator *e, Node *node, const Value *in, int count)
{
    return any_tensor(in, count) ? tensor_value(e, node) : number_value(e, node);
}

static Value apply(Elaborator *e, Op op, Type type, const Value *in, int count)
{
    Value x = in[0], y = in[count - 1];
    if (is_constant(x) && is_constant(y))
        return on_constants(e, op, type, in, count);
    if (type == TYPE_I64 && is_size(x) && is_size(y)) {
        Size a = expect_size(e, x, ""), b = expect_size(e, y, "");
        spend_steps(e, 2 * STEPS_FOR_IR + (a->count + 1) * (b->count + 1));
        Value known = on_sizes(e, op, a, b);
        if (known.kind != VALUE_NONE)
            return known;
    }
    Node *nodes[2];
    for (int i = 0; i < count; i++)
        nodes[i] = node_as(e, in[i], type);
    broadcast_together(e, in, nodes, count);
    Node *result = count == 1 ? ir_unary(&e->b, op, nodes[0]) : ir_binary(&e->b, op, nodes[0], nodes[1]);
    return result_value(e, result, in, count);
}

Value apply_unary(Elaborator *e, Op op, Type type, Value x)
{
    return apply(e, op, type, &x, 1);
}

Value apply_binary(Elaborator *e, Op op, Type type, Value x, Value y)
{
    return apply(e, op, type, (Value[]){x, y}, 2);
}

Value apply_select(Elaborator *e, Value condition, Value x, Value y)
{
    const Value in[] = {condition, x, y};
    if (!is_numeric(condition) || numeric_type(condition) != TYPE_BOOL)
        fail_expecting(e, "the condition", "bool", condition);
    Type type = any_tensor(in, 3) ? common_type(e, in + 1, 2) : operand_type(e, in + 1, 2, false);
    if (condition.kind == VALUE_BOOL && !any_tensor(in, 3)) {
        Value chosen = condition.integer ? x : y;
        return numeric_type(chosen) == type ? chosen : apply_binary(e, OP_MUL, type, chosen, INTEGER(1));
    }
    Node *nodes[3];
    for (int i = 0; i < 3; i++)
        nodes[i] = node_as(e, in[i], i ? type : TYPE_BOOL);
    broadcast_together(e, in, nodes, 3);
    return result_value(e, ir_select(&e->b, nodes[0], nodes[1], nodes[2]), in, 3);
}
