#include "passes/planner/support.h"

#include <math.h>

#include "ir/axes.h"
#include "ir/views.h"

static const Interval nowhere;

Interval interval_hull(Interval a, Interval b)
{
    return !a.start ? b : !b.start ? a : (Interval){size_min(a.start, b.start), size_max(a.end, b.end)};
}

static Interval overlap(Interval a, Interval b)
{
    return a.start && b.start ? (Interval){size_max(a.start, b.start), size_min(a.end, b.end)} : nowhere;
}

static Interval everywhere(const Supports *s, const Node *node, int axis)
{
    return (Interval){s->sizes->zero, node->shape.axis[axis]};
}

/* Where `excess`, which must be linear in the position, can be at most 0. */
static Interval where_not_positive(const Supports *s, const Node *node, int axis, Size excess)
{
    Interval all = everywhere(s, node, axis);
    int64_t own = 0;
    for (int k = 0; k < node->shape.rank; k++) {
        const Size position = s->sizes->axes[k], slope = size_slope(excess, position);
        if (!slope || !size_is_fixed(slope))
            return all;
        own = k == axis ? slope->low : own;
        const bool falls = k != axis && slope->low < 0;
        excess = size_with(excess, position, falls ? size_plus(node->shape.axis[k], -1) : s->sizes->zero);
    }
    if (own > 0)
        all.end = size_plus(size_div(size_times(excess, -1), size_of(s->sizes, own)), 1);
    if (own < 0)
        all.start = size_ceil_div(excess, -own);
    return all;
}

/* Where a + gap <= b can hold. */
static Interval where_ordered(const Supports *s, const Node *a, const Node *b, int gap, int axis)
{
    if (a->op == OP_MAXIMUM)
        return overlap(where_ordered(s, a->in[0], b, gap, axis), where_ordered(s, a->in[1], b, gap, axis));
    if (b->op == OP_MINIMUM)
        return overlap(where_ordered(s, a, b->in[0], gap, axis), where_ordered(s, a, b->in[1], gap, axis));
    const Size left = as_position(s->sizes, a), right = as_position(s->sizes, b);
    return left && right ? where_not_positive(s, a, axis, size_plus(size_sub(left, right), gap))
                         : everywhere(s, a, axis);
}

static Interval of_order(const Supports *s, const Node *node, int axis, bool value)
{
    const bool strict = node->op == OP_LT;
    return value ? where_ordered(s, node->in[1], node->in[0], !strict, axis)
                 : where_ordered(s, node->in[0], node->in[1], strict, axis);
}

/* A mask of numbers, as `tril(ones) == 0`. */
static Interval of_equality(Supports *s, const Node *node, int axis, bool value)
{
    for (int k = 0; value == (node->op == OP_EQ) && k < 2; k++)
        if (node_is_const(node->in[k], 0))
            return support_of(s, node->in[1 - k], axis, 0);
    return everywhere(s, node, axis);
}

/* Where the node has the value if both operands have these, or if either does. */
static Interval if_both(Supports *s, const Node *node, int axis, double first, double second)
{
    return interval_hull(support_of(s, node->in[0], axis, first), support_of(s, node->in[1], axis, second));
}

static Interval if_either(Supports *s, const Node *node, int axis, double first, double second)
{
    return overlap(support_of(s, node->in[0], axis, first), support_of(s, node->in[1], axis, second));
}

static Interval of_select(Supports *s, const Node *node, int axis, double value)
{
    const Interval x = support_of(s, node->in[1], axis, value), y = support_of(s, node->in[2], axis, value);
    return interval_hull(x.start ? overlap(support_of(s, node->in[0], axis, false), x) : nowhere,
                         y.start ? overlap(support_of(s, node->in[0], axis, true), y) : nowhere);
}

static bool is_positive(const Node *x)
{
    return x->op == OP_CONST && type_is_float(x->type) && x->attr.value.f > 0 && isfinite(x->attr.value.f);
}

static Interval of_view(Supports *s, const Node *node, int axis, double value)
{
    Link link;
    const bool linked = node->count == 1 && find_link(s->sizes, node, -1, axis, &link) && link.of[0] >= 0;
    return linked ? support_of(s, node->in[0], link.of[0], value) : everywhere(s, node, axis);
}

/* `value` is 0, true or an infinity. */
static Interval find_support(Supports *s, const Node *node, int axis, double value)
{
    const Interval all = everywhere(s, node, axis);
    const Node *x = node->in[0];
    switch (node->op) {
    case OP_VIEW:
    case OP_RESHAPE: return of_view(s, node, axis, value);
    case OP_LT:
    case OP_LE: return of_order(s, node, axis, value);
    case OP_EQ:
    case OP_NE: return of_equality(s, node, axis, value);
    case OP_NOT: return support_of(s, x, axis, !value);
    case OP_AND: return (value ? if_both : if_either)(s, node, axis, value, value);
    case OP_OR: return (value ? if_either : if_both)(s, node, axis, value, value);
    case OP_SELECT: return of_select(s, node, axis, value);
    case OP_CAST: return !value || (isinf(value) && type_is_float(x->type)) ? support_of(s, x, axis, value) : all;
    case OP_BF16: return support_of(s, x, axis, value);
    case OP_NEG: return support_of(s, x, axis, value ? -value : 0);
    case OP_ADD: return (value ? if_either : if_both)(s, node, axis, value, value);
    case OP_SUB: return value ? if_either(s, node, axis, value, -value) : if_both(s, node, axis, 0, 0);
    case OP_MUL:
    case OP_MULZ:
        if (!value)
            return if_either(s, node, axis, 0, 0);
        return is_positive(x) || is_positive(node->in[1]) ? if_either(s, node, axis, value, value) : all;
    case OP_DIV:
    case OP_DIVZ:
        return type_is_float(node->type) && (!value || is_positive(node->in[1])) ? support_of(s, x, axis, value) : all;
    case OP_EXP:
    case OP_SIGMOID: return value ? all : support_of(s, x, axis, -INFINITY);
    case OP_ABS:
    case OP_RELU:
    case OP_SQRT:
    case OP_TANH: return value ? all : support_of(s, x, axis, 0);
    default: return all;
    }
}

Interval support_of(Supports *s, const Node *node, int axis, double value)
{
    if (!s->masked[node->id])
        return node_is_const(node, value) ? nowhere : everywhere(s, node, axis);
    const double key[] = {node->id, axis, value};
    if (!map_get(&s->found, key, sizeof key)) {
        const Interval support = find_support(s, node, axis, value);
        *map_slot(s->arena, &s->found, key, sizeof key) = arena_copy(s->arena, &support, sizeof support);
    }
    return *(const Interval *)map_get(&s->found, key, sizeof key);
}

Supports *supports_of(Arena *arena, Sizes *sizes, const Graph *graph)
{
    bool *masked = NEW_ARRAY(arena, bool, graph->nodes.count), any = false;
    bool *positional = NEW_ARRAY(arena, bool, graph->nodes.count);
    EACH_NODE (node, graph) {
        const bool passes = node_family(node) == FAMILY_ELEMENTWISE || node_is_view(node);
        positional[node->id] = node->op == OP_INDEX && node->attr.size->axes;
        for (int k = 0; passes && k < node->count; k++) {
            positional[node->id] |= positional[node->in[k]->id];
            masked[node->id] |= masked[node->in[k]->id];
        }
        any |= masked[node->id] |= positional[node->id] && (node->op == OP_LT || node->op == OP_LE);
    }
    return any ? arena_copy(arena, &(Supports){arena, sizes, masked, {0}}, sizeof(Supports)) : NULL;
}
