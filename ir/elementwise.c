/* Elementwise nodes, and their algebra. No rewrite here changes what happens to NaN or infinity. */
#include <math.h>

#include "ir/evaluate.h"
#include "ir/simplify.h"
#include "ir/views.h"

static Shape broadcast_shape(Node **operands, int count)
{
    Shape shape = {0};
    for (int i = 0; i < count; i++) {
        Shape other = operands[i]->shape;
        while (shape.rank < other.rank)
            shape = shape_insert(shape, 0, other.axis[other.rank - shape.rank - 1]);
        for (int k = 0, at = shape.rank - other.rank; k < other.rank; k++, at++)
            if (size_is(shape.axis[at], 1))
                shape.axis[at] = other.axis[k];
    }
    return shape;
}

static Node *make_broadcasting(Builder *b, Node *like)
{
    like->shape = broadcast_shape(like->in, like->count);
    for (int i = 0; i < like->count; i++)
        like->in[i] = ir_broadcast(b, like->in[i], like->shape);
    return ir_make(b, like);
}

static Node *apply(Builder *b, Op op, Type type, Node **operands, int count)
{
    return make_broadcasting(b, &(Node){.op = op, .type = type, .count = count, .in = operands});
}

Node *ir_unary(Builder *b, Op op, Node *x)
{
    return apply(b, op, x->type, &x, 1);
}

Node *ir_binary(Builder *b, Op op, Node *x, Node *y)
{
    return apply(b, op, op_compares(op) ? TYPE_BOOL : x->type, (Node *[]){x, y}, 2);
}

Node *ir_select(Builder *b, Node *condition, Node *x, Node *y)
{
    return apply(b, OP_SELECT, x->type, (Node *[]){condition, x, y}, 3);
}

Node *ir_cast(Builder *b, Node *x, Type type)
{
    return apply(b, OP_CAST, type, &x, 1);
}

Node *ir_call(Builder *b, const Callee *callee, Node **operands, int count)
{
    Node like = {.op = OP_CALL, .type = callee->result, .attr.callee = callee, .count = count, .in = operands};
    return make_broadcasting(b, &like);
}

Node *ir_detach(Builder *b, Node *x, DetachReason reason)
{
    Node like = {.op = OP_DETACH, .type = x->type, .shape = x->shape, .attr.reason = reason, .count = 1, .in = &x};
    return ir_make(b, &like);
}

Node *ir_check(Builder *b, Node *index, Size end)
{
    index = ir_cast(b, index, TYPE_I64);
    Node like = {.op = OP_CHECK, .type = TYPE_I64, .shape = index->shape, .attr.size = end, .count = 1, .in = &index};
    return ir_make(b, &like);
}

Node *ir_require(Builder *b, Node *holds, const char *refusal)
{
    Node *fails = ir_cast(b, ir_unary(b, OP_NOT, holds), TYPE_I64);
    Node like = {.op = OP_CHECK, .type = TYPE_I64, .shape = holds->shape, .count = 1, .in = &fails};
    like.attr.size = b->sizes->one;
    like.attr.refusal = refusal;
    return ir_binary(b, OP_EQ, ir_make(b, &like), ir_number(b, TYPE_I64, 0));
}

static Node *fold_constants(Builder *b, const Node *node)
{
    Scalar operands[MOST_OPERANDS];
    for (int k = 0; k < node->count; k++) {
        if (node->in[k]->op != OP_CONST)
            return NULL;
        operands[k] = node->in[k]->attr.value;
    }
    Type from = node->in[node->count - 1]->type;
    Scalar value = evaluate_element(node->op, node->type, from, operands);
    if (node->op == OP_CAST && node->type == TYPE_F32)
        value.f = (float)value.f;
    return ir_const(b, node->type, node->shape, value);
}

/* The polynomial with each axis symbol bounded by the shape, so that its range can be proved. */
static Size bounded(Size size, Shape shape)
{
    Size positions[MAX_RANK];
    for (int k = 0; k < shape.rank; k++)
        positions[k] = size->axes & AXIS(k) ? size_index("p", shape.axis[k]) : NULL;
    return size_at(size, positions);
}

static bool surely_le(Size a, Size b, Shape shape)
{
    return size_surely_le(a->table->zero, bounded(size_sub(b, a), shape));
}

static Node *fold_positions(Builder *b, const Node *node)
{
    Size x = as_position(b->sizes, node->in[0]), y = node->count == 2 ? as_position(b->sizes, node->in[1]) : x;
    if (!x || !y)
        return NULL;
    switch (node->op) {
    case OP_NEG: return ir_index(b, node->shape, size_times(x, -1));
    case OP_ADD: return ir_index(b, node->shape, size_add(x, y));
    case OP_SUB: return ir_index(b, node->shape, size_sub(x, y));
    case OP_MUL: return x->count * y->count > 16 ? NULL : ir_index(b, node->shape, size_mul(x, y));
    case OP_DIV: return y->low > 0 && !size_has_formula(x) ? ir_index(b, node->shape, size_div(x, y)) : NULL;
    case OP_CHECK:
        return surely_le(b->sizes->zero, x, node->shape) && surely_le(size_plus(x, 1), node->attr.size, node->shape)
                   ? node->in[0]
                   : NULL;
    case OP_LT:
    case OP_LE:
        x = size_plus(x, node->op == OP_LT);
        if (surely_le(x, y, node->shape))
            return ir_const(b, TYPE_BOOL, node->shape, (Scalar){.i = 1});
        return surely_le(size_plus(y, 1), x, node->shape) ? ir_zeros(b, TYPE_BOOL, node->shape) : NULL;
    default: return NULL;
    }
}

static bool is_finite_const(const Node *x)
{
    return x->op == OP_CONST && isfinite(x->attr.value.f);
}

static bool has_reciprocal(const Node *x)
{
    return is_finite_const(x) && isnormal((float)x->attr.value.f) && isnormal((float)(1 / x->attr.value.f));
}

static Node *fold_product(Builder *b, Op op, Node *x, Node *y)
{
    if (op == OP_MUL)
        return node_is_const(y, 1) ? x : node_is_const(x, 1) ? y : NULL;
    if (node_is_const(x, 0))
        return x;
    bool never_matters = is_finite_const(y) || x->op == OP_CONST;
    return never_matters ? ir_binary(b, OP_MUL, x, y) : NULL;
}

static Node *fold_quotient(Builder *b, Op op, Node *x, Node *y)
{
    if (node_is_const(y, 1) || (op == OP_DIVZ && node_is_const(x, 0)))
        return x;
    if (op == OP_DIVZ && (has_reciprocal(y) || x->op == OP_CONST))
        return ir_binary(b, OP_DIV, x, y);
    return NULL;
}

static Node *fold_identities(Builder *b, const Node *node)
{
    Node *x = node->in[0], *y = node->in[node->count > 1];
    switch (node->op) {
    case OP_ADD:
        return node_is_const(y, 0)   ? x
               : node_is_const(x, 0) ? y
               : y->op == OP_NEG     ? ir_binary(b, OP_SUB, x, y->in[0])
                                     : NULL;
    case OP_SUB: return node_is_const(y, 0) ? x : NULL;
    case OP_MUL:
    case OP_MULZ: return fold_product(b, node->op, x, y);
    case OP_DIV:
    case OP_DIVZ: return fold_quotient(b, node->op, x, y);
    case OP_NEG:
    case OP_NOT: return x->op == node->op ? x->in[0] : NULL;
    case OP_AND:
    case OP_OR: {
        bool decides = node->op == OP_OR;
        return x == y || node_is_const(x, decides) || node_is_const(y, !decides) ? x
               : x->op == OP_CONST || y->op == OP_CONST                          ? y
                                                                                 : NULL;
    }
    case OP_SELECT: return x->op == OP_CONST ? node->in[x->attr.value.i ? 1 : 2] : y == node->in[2] ? y : NULL;
    case OP_CAST:
        if (x->op == OP_CAST && x->type == TYPE_I64 && !type_is_float(x->in[0]->type))
            return ir_cast(b, x->in[0], node->type);
        return x->type == node->type ? x : NULL;
    case OP_CHECK: return x->op == OP_CHECK && x->attr.size == node->attr.size ? x : NULL;
    case OP_BF16: return node_is_bf16(x) ? x : NULL;
    case OP_DETACH: return type_is_float(x->type) ? NULL : x;
    default: return NULL;
    }
}

/* Work on broadcast operands is done once, and then broadcast. */
static Node *shrink(Builder *b, const Node *node)
{
    Axes same = shape_long_axes(node->shape);
    for (int k = 0; k < node->count; k++)
        same &= ~varying_axes(node->in[k]);
    for (int k = 0; k < node->shape.rank; k++)
        if (node->op == OP_CHECK && node->shape.axis[k]->low < 1) /* an empty tensor has no bad index */
            same &= ~AXIS(k);
    if (!same)
        return NULL;
    Node like = *node, *in[MOST_OPERANDS];
    for (int k = 0; k < node->count; k++)
        in[k] = ir_narrow(b, node->in[k], same);
    like.in = in;
    like.shape = in[0]->shape;
    return ir_broadcast(b, ir_make(b, &like), node->shape);
}

Node *simplify_elementwise(Builder *b, const Node *node)
{
    if (node->op == OP_RANDOM || op_is_limit(node->op))
        return NULL;
    Node *simpler = node->op == OP_CHECK || node->op == OP_CALL ? NULL : fold_constants(b, node);
    if (!simpler)
        simpler = fold_identities(b, node);
    if (!simpler)
        simpler = fold_positions(b, node);
    return simpler ? simpler : shrink(b, node);
}
