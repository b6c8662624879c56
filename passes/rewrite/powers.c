/* A power whose exponent counts positions, as in a polynomial's x ** arange(n), is a product of some of x's squares. */
#include <math.h>

#include "passes/rewrite/rewrite.h"

/* Each squaring doubles the error so far. The gradient's exponents start at -1. */
enum { LEAST_EXPONENT = -1, GREATEST_EXPONENT = 31 };

/* False unless every element is known to be a whole number. */
static bool find_range(const Node *x, double *low, double *high)
{
    double other_low, other_high;
    switch (x->op) {
    case OP_INDEX: {
        Size at[MAX_RANK];
        for (int k = 0; k < x->shape.rank; k++)
            at[k] = size_shared_index(k, x->shape.axis[k]);
        const Size element = size_at(x->attr.size, at);
        *low = (double)element->low;
        *high = (double)element->high;
        return true;
    }
    case OP_CONST:
        *low = *high = type_is_float(x->type) ? x->attr.value.f : (double)x->attr.value.i;
        return *low == floor(*low);
    case OP_CAST: return type_is_float(x->type) && find_range(x->in[0], low, high);
    case OP_VIEW: return find_range(x->in[0], low, high);
    case OP_ADD:
        if (!find_range(x->in[0], low, high) || !find_range(x->in[1], &other_low, &other_high))
            return false;
        *low += other_low;
        *high += other_high;
        return true;
    default: return false;
    }
}

Node *power_by_squares(Copier *c, Node *node)
{
    double low, high;
    if (!type_is_float(node->type) || !find_range(node->in[1], &low, &high) || low < LEAST_EXPONENT ||
        high > GREATEST_EXPONENT)
        return NULL;
    Builder *b = c->b;
    Node *x = copy_of(c, node->in[0]), *exponent = copy_of(c, node->in[1]), *one = ir_number(b, node->type, 1);
    Node *power = ir_broadcast(b, one, x->shape), *square = x, *left = exponent;
    for (int bit = 1; bit <= high; bit *= 2) {
        Node *half = ir_unary(b, OP_FLOOR, ir_binary(b, OP_MUL, left, ir_number(b, node->type, 0.5)));
        Node *factor = ir_select(b, ir_binary(b, OP_LT, ir_binary(b, OP_ADD, half, half), left), square, one);
        power = bit == 1 ? factor : ir_binary(b, OP_MUL, power, factor);
        square = ir_binary(b, OP_MUL, square, square);
        left = half;
    }
    if (low >= 0)
        return power;
    return ir_select(b, ir_binary(b, OP_LT, exponent, ir_number(b, node->type, 0)), ir_binary(b, OP_DIV, one, x),
                     power);
}
