/* The gradient of a maximum is zero but at one position, and so is whatever multiplies it. A sum of such a value
 * reads that one position. */
#include "ir/simplify.h"
#include "ir/views.h"
#include "passes/rewrite/rewrite.h"

/* The value is zero unless `position`, which counts along the axis, equals `winner`, which is the same all along it. */
typedef struct {
    int axis;
    Size position;
    Node *winner;
} OneHot;

static bool only_broadcasts(const Node *node)
{
    bool plain = node->op == OP_VIEW && node->count == 1 && node->in[0]->shape.rank == node->shape.rank;
    for (int k = 0; plain && k < node->shape.rank; k++) {
        Size length = node->in[0]->shape.axis[k];
        plain = size_is(length, 1) || (length == node->shape.axis[k] && node->attr.map[k] == length->table->axes[k]);
    }
    return plain;
}

static bool compares_position(Node *condition, Axes axes, OneHot *found)
{
    condition = only_broadcasts(condition) ? condition->in[0] : condition;
    for (int k = 0; condition->op == OP_EQ && k < 2; k++) {
        const Node *index = condition->in[k];
        Axes along = index->op == OP_INDEX ? index->attr.size->axes : 0;
        if (__builtin_popcount(along) != 1 || !(along & axes) || varying_axes(condition->in[!k]) & along)
            continue;
        *found = (OneHot){__builtin_ctz(along), index->attr.size, condition->in[!k]};
        Size slope = size_slope(found->position, found->position->table->axes[found->axis]);
        return slope && size_is(slope, 1);
    }
    return false;
}

static bool is_one_hot(Node *x, Axes axes, int depth, OneHot *found)
{
    if (!depth)
        return false;
    if (x->op == OP_SELECT && node_is_const(x->in[2], 0))
        return compares_position(x->in[0], axes, found) || is_one_hot(x->in[1], axes, depth - 1, found);
    if (x->op == OP_SELECT && node_is_const(x->in[1], 0))
        return is_one_hot(x->in[2], axes, depth - 1, found);
    /* Only the backward pass may ignore what a zero would make of NaN. */
    bool scales = x->op == OP_NEG || x->op == OP_MULZ || x->op == OP_DIVZ || (x->op == OP_MUL && x->adjoint);
    return scales && is_one_hot(x->in[0], axes, depth - 1, found);
}

Node *sum_of_one_hot(Copier *c, Node *sum)
{
    enum { DEPTH = 5, LONG_AXIS = 32 };
    OneHot hot;
    if (sum->op != OP_SUM || c->from->chain || !is_one_hot(sum->in[0], sum->attr.axes, DEPTH, &hot))
        return NULL;
    Builder *b = c->b;
    Node *x = copy_of(c, sum->in[0]);
    Size length = x->shape.axis[hot.axis], map[MAX_RANK];
    /* Positions that differ from lane to lane are read one at a time. */
    bool stays_in_vectors = !(varying_axes(hot.winner) >> (x->shape.rank - 1)) && hot.axis < x->shape.rank - 1;
    if ((length->high < LONG_AXIS && !stays_in_vectors) || (length->low < 1 && !(c->from->tiles && length->indexed)))
        return NULL;
    Node *first = ir_size(b, copy_size(c, size_with(hot.position, b->sizes->axes[hot.axis], b->sizes->zero)));
    Node *at = ir_binary(b, OP_SUB, ir_narrow(b, copy_of(c, hot.winner), AXIS(hot.axis)), first);
    /* A winner outside the axis matches nowhere, so any position there gives zero. */
    at = ir_binary(b, OP_MINIMUM, ir_binary(b, OP_MAXIMUM, at, ir_size(b, b->sizes->zero)),
                   ir_size(b, size_plus(length, -1)));
    identity_map(b->sizes, map);
    map[hot.axis] = b->sizes->picked;
    Shape shape = shape_with(x->shape, hot.axis, b->sizes->one);
    return ir_reduce(b, OP_SUM, ir_view(b, x, shape, map, ir_broadcast(b, at, shape)), sum->attr.axes);
}
