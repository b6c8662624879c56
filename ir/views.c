/* Views and their adjoints: building them, and folding them into one another. */
#include "ir/views.h"

#include <string.h>

#include <math.h>

#include "ir/simplify.h"

void identity_map(Sizes *sizes, Size *map)
{
    memcpy(map, sizes->axes, sizeof sizes->axes);
}

Size row_major_position(Sizes *sizes, Shape shape, Axes axes)
{
    Size position = sizes->zero;
    for (int k = 0; k < shape.rank; k++)
        if (axes & shape_long_axes(shape) & AXIS(k))
            position = size_add(size_mul(position, shape.axis[k]), sizes->axes[k]);
    return position;
}

int first_long_axis(Shape shape)
{
    const Axes axes = shape_long_axes(shape);
    return axes ? __builtin_ctz(axes) : -1;
}

int entry_axis(Size entry)
{
    const Symbol *symbol = size_symbol(entry);
    return symbol && symbol->kind == SYMBOL_AXIS ? symbol->number : -1;
}

Axes map_axes(const Node *node)
{
    Axes axes = 0;
    for (int k = 0; k < node_map_length(node); k++)
        axes |= node->attr.map[k]->axes;
    return axes;
}

/* The number that it is at every position, or NULL. */
static Size uniform_size(const Node *x, Sizes *sizes)
{
    return x->op == OP_CONST                          ? size_of(sizes, x->attr.value.i)
           : x->op == OP_INDEX && !x->attr.size->axes ? x->attr.size
                                                      : NULL;
}

/* How many values from 0 up an index tensor may hold, if it has been checked or clamped; or NULL. */
static Size index_range(const Node *index, Sizes *sizes)
{
    index = behind_views(index);
    for (int k = 0; index->op == OP_MINIMUM && k < 2; k++) {
        const Node *raised = index->in[k];
        const Size last = uniform_size(index->in[!k], sizes);
        if (last && raised->op == OP_MAXIMUM && (node_is_const(raised->in[0], 0) || node_is_const(raised->in[1], 0)))
            return size_plus(last, 1);
    }
    return index->op == OP_CHECK ? index->attr.size : NULL;
}

Shape view_box(const Node *view, Size *start)
{
    Shape box = view->in[0]->shape;
    for (int k = 0; k < box.rank; k++) {
        const Size entry = view->attr.map[k];
        Sizes *sizes = entry->table;
        Size length = sizes->one;
        start[k] = entry;
        if (size_mentions(entry, sizes->picked)) {
            start[k] = size_sub(entry, sizes->picked);
            length = index_range(view->in[1], sizes);
        } else if (entry->axes) {
            start[k] = size_sub(entry, sizes->axes[__builtin_ctz(entry->axes)]);
            length = view->shape.axis[__builtin_ctz(entry->axes)];
        }
        if (length && !start[k]->axes && !size_mentions(start[k], sizes->picked))
            box.axis[k] = length;
        else
            start[k] = sizes->zero;
    }
    return box;
}

Axes owned_axes(const Node *embed)
{
    Axes owned = 0;
    for (int k = 0; k < embed->shape.rank; k++) {
        Size entry = embed->attr.map[k];
        if (__builtin_popcount(entry->axes) != 1 || size_mentions(entry, entry->table->picked))
            continue;
        Size slope = size_slope(entry, entry->table->axes[__builtin_ctz(entry->axes)]);
        if (slope && (slope->low > 0 || slope->high < 0))
            owned |= entry->axes;
    }
    return owned;
}

double colliding_terms(const Node *embed)
{
    Shape terms = embed->in[0]->shape;
    if (embed->count > 1)
        return (double)shape_bound(shape_remove(terms, owned_axes(embed)));
    return fmax(1, (double)shape_bound(terms) / fmax(1, (double)shape_bound(embed->shape)));
}

bool invert_map(const Size *map, Shape from, Shape to, Size *inverse, Sizes *sizes)
{
    Axes left = shape_long_axes(from);
    for (int k = 0; k < from.rank; k++)
        inverse[k] = sizes->zero;
    for (int k = 0; k < to.rank; k++) {
        if (size_is(to.axis[k], 1) && !map[k]->count)
            continue;
        Size last = size_plus(to.axis[k], -1);
        bool flipped = entry_axis(map[k]) < 0;
        int axis = entry_axis(flipped ? size_sub(last, map[k]) : map[k]);
        if (axis < 0 || !(left & AXIS(axis)) || from.axis[axis] != to.axis[k])
            return false;
        left &= ~AXIS(axis);
        inverse[axis] = flipped ? size_sub(last, sizes->axes[k]) : sizes->axes[k];
    }
    return !left;
}

int reshape_groups(Sizes *sizes, Shape from, Shape to, AxisGroup *groups)
{
    int count = 0, i = 0, j = 0;
    while (true) {
        while (i < from.rank && size_is(from.axis[i], 1))
            i++;
        while (j < to.rank && size_is(to.axis[j], 1))
            j++;
        if (i == from.rank && j == to.rank)
            return count;
        AxisGroup group = {i, from.rank, j, to.rank};
        Size a = sizes->one;
        for (int end = i + 1; end < group.from_end; end++) {
            a = size_mul(a, from.axis[end - 1]);
            Size other = sizes->one;
            for (int other_end = j + 1; other_end < group.to_end && a->count; other_end++) {
                other = size_mul(other, to.axis[other_end - 1]);
                if (other == a)
                    group = (AxisGroup){i, end, j, other_end};
            }
        }
        groups[count++] = group;
        i = group.from_end;
        j = group.to_end;
    }
}

void view_map(Sizes *sizes, const Node *node, Size *map)
{
    Shape from = node->in[0]->shape, to = node->shape;
    for (int k = 0; k < from.rank; k++)
        map[k] = node->op == OP_VIEW ? node->attr.map[k] : sizes->zero;
    AxisGroup groups[MAX_RANK + 1];
    int count = node->op == OP_VIEW ? 0 : reshape_groups(sizes, from, to, groups);
    for (const AxisGroup *group = groups; group < groups + count; group++) {
        Size flat = row_major_position(sizes, to, ALL_AXES(group->to_end) & ~ALL_AXES(group->to));
        for (int k = group->from_end; k-- > group->from;) {
            map[k] = k == group->from ? flat : size_mod(flat, from.axis[k]);
            flat = k == group->from ? flat : size_div(flat, from.axis[k]);
        }
    }
}

/* Positions along an axis of size 1 are always 0, which gives each view one spelling. */
static Node *mapped(Builder *b, Op op, Node *x, Shape shape, const Size *map, Node *index)
{
    Shape domain = op == OP_VIEW ? shape : x->shape, range = op == OP_VIEW ? x->shape : shape;
    Size positions[MAX_RANK];
    Axes units = ALL_AXES(domain.rank) & ~shape_long_axes(domain);
    for (int k = 0; k < domain.rank; k++)
        positions[k] = units & AXIS(k) ? b->sizes->zero : b->sizes->axes[k];
    Node *in[] = {x, index ? ir_broadcast(b, index, domain) : NULL};
    Node like = {.op = op, .type = x->type, .shape = shape, .count = index ? 2 : 1, .in = in};
    for (int k = 0; k < range.rank; k++)
        like.attr.map[k] = map[k]->axes & units ? size_at(map[k], positions) : map[k];
    return ir_make(b, &like);
}

Node *ir_view(Builder *b, Node *x, Shape shape, const Size *map, Node *index)
{
    return mapped(b, OP_VIEW, x, shape, map, index);
}

Node *ir_embed(Builder *b, Node *x, Shape shape, const Size *map, Node *index)
{
    return mapped(b, OP_EMBED, x, shape, map, index);
}

Node *ir_reshape(Builder *b, Node *x, Shape shape)
{
    return ir_make(b, &(Node){.op = OP_RESHAPE, .type = x->type, .shape = shape, .count = 1, .in = &x});
}

Axes varying_axes(const Node *x)
{
    if (x->op == OP_CONST || x->op == OP_INDEX)
        return x->op == OP_INDEX ? x->attr.size->axes : 0;
    if (x->op == OP_VIEW)
        return map_axes(x) | (x->count > 1 ? varying_axes(x->in[1]) : 0);
    return shape_long_axes(x->shape);
}

Node *ir_narrow(Builder *b, Node *x, Axes axes)
{
    Shape shape = x->shape;
    for (int k = 0; k < shape.rank; k++)
        if (axes & AXIS(k))
            shape.axis[k] = b->sizes->one;
    return ir_view(b, x, shape, b->sizes->axes, NULL);
}

/* An index that is a known polynomial goes into the map. */
static Node *fold_index(Builder *b, const Node *node)
{
    const Node *index = node->count > 1 ? node->in[1] : NULL;
    if (!index || (index->op != OP_INDEX && index->op != OP_CONST))
        return NULL;
    Size map[MAX_RANK], picked = index->op == OP_INDEX ? index->attr.size : size_of(b->sizes, index->attr.value.i);
    for (int k = 0; k < node_map_length(node); k++)
        map[k] = size_with(node->attr.map[k], b->sizes->picked, picked);
    return mapped(b, node->op, node->in[0], node->shape, map, NULL);
}

static bool is_identity(const Node *node)
{
    bool same = node->count == 1 && shape_equal(node->shape, node->in[0]->shape);
    for (int k = 0; same && k < node->shape.rank; k++)
        same = entry_axis(node->attr.map[k]) == k || (size_is(node->shape.axis[k], 1) && !node->attr.map[k]->count);
    return same;
}

/* Formulas inside formulas can double a map's length at each step. */
static bool nests_formulas(const Node *outer, const Node *inner)
{
    Axes curved = 0;
    for (int k = 0; k < node_map_length(outer); k++)
        if (outer->attr.map[k]->axes && size_has_formula(outer->attr.map[k]))
            curved |= AXIS(k);
    for (int k = 0; k < node_map_length(inner); k++)
        if (inner->attr.map[k]->axes & curved && size_has_formula(inner->attr.map[k]))
            return true;
    return false;
}

Node *simplify_view(Builder *b, const Node *node)
{
    Node *x = node->in[0], *index = node->count > 1 ? node->in[1] : NULL, *folded = fold_index(b, node);
    if (folded || is_identity(node))
        return folded ? folded : x;
    if (x->op == OP_CONST)
        return ir_const(b, x->type, node->shape, x->attr.value);
    if (x->op == OP_INDEX && !index)
        return ir_index(b, node->shape, size_at(x->attr.size, node->attr.map));
    /* Folded into a broadcast, a gather would be as large as that, and so would any buffer that it needs. */
    const bool spreads = !index && shape_long_axes(node->shape) & ~map_axes(node);
    if (x->op != OP_VIEW || ((index || spreads) && x->count > 1) || nests_formulas(node, x))
        return NULL;
    Size map[MAX_RANK];
    for (int k = 0; k < node_map_length(x); k++)
        map[k] = size_at(x->attr.map[k], node->attr.map);
    if (x->count > 1)
        index = ir_view(b, x->in[1], node->shape, node->attr.map, NULL);
    return ir_view(b, x->in[0], node->shape, map, index);
}

Node *simplify_reshape(Builder *b, const Node *node)
{
    Node *x = node->in[0];
    if (x->op == OP_RESHAPE)
        return ir_reshape(b, x->in[0], node->shape);
    if (!shape_bound(node->shape))
        return ir_zeros(b, x->type, node->shape);
    Shape before = shape_remove(x->shape, ~shape_long_axes(x->shape));
    bool only_units = shape_equal(before, shape_remove(node->shape, ~shape_long_axes(node->shape)));
    if (!only_units && x->op != OP_CONST && x->op != OP_INDEX)
        return NULL;
    Size map[MAX_RANK];
    view_map(b->sizes, node, map);
    return ir_view(b, x, node->shape, map, NULL);
}

/* One element for each short run of the result is a comparison, which fuses, rather than a scatter into zeros. */
static Node *as_choice(Builder *b, const Node *embed)
{
    enum { SHORT_RUN = 32 };
    Node *x = embed->in[0];
    int run = -1;
    for (int k = 0; k < embed->shape.rank; k++) {
        Size entry = embed->attr.map[k];
        bool same = k < x->shape.rank && x->shape.axis[k] == embed->shape.axis[k] &&
                    (entry_axis(entry) == k || size_is(x->shape.axis[k], 1));
        if (entry == b->sizes->picked && run < 0)
            run = k;
        else if (!same)
            return NULL;
    }
    if (run < 0 || x->shape.rank != embed->shape.rank || !size_is(x->shape.axis[run], 1) ||
        embed->shape.axis[run]->high > SHORT_RUN)
        return NULL;
    Node *position = ir_index(b, embed->shape, b->sizes->axes[run]);
    return ir_select(b, ir_binary(b, OP_EQ, position, embed->in[1]), x, ir_number(b, x->type, 0));
}

Node *simplify_embed(Builder *b, const Node *node)
{
    Node *x = node->in[0], *index = node->count > 1 ? node->in[1] : NULL, *folded = fold_index(b, node);
    if (folded)
        return folded;
    if (node_is_const(x, 0))
        return ir_zeros(b, x->type, node->shape);
    /* Elements that land on one place along whole axes are a plain sum. */
    Axes merged = shape_long_axes(x->shape) & ~map_axes(node) & ~(index ? varying_axes(index) : 0);
    if (merged && (type_is_float(x->type) || x->type == TYPE_I64)) {
        index = index ? ir_narrow(b, index, merged) : NULL;
        return ir_embed(b, ir_reduce(b, OP_SUM, x, merged), node->shape, node->attr.map, index);
    }
    if (index)
        return as_choice(b, node);
    Size map[MAX_RANK];
    if (invert_map(node->attr.map, x->shape, node->shape, map, b->sizes))
        return ir_view(b, x, node->shape, map, NULL);
    return NULL;
}

Size as_position(Sizes *sizes, const Node *x)
{
    const int64_t limit = (int64_t)1 << 31;
    Size size = x->op == OP_INDEX                          ? x->attr.size
                : x->op == OP_CONST && x->type == TYPE_I64 ? size_of(sizes, x->attr.value.i)
                                                           : NULL;
    if (!size || size->count > 8)
        return NULL;
    for (const Term *term = size->terms; term < size->terms + size->count; term++)
        if (term->coefficient >= limit || term->coefficient <= -limit || term->degree > 3)
            return NULL;
    return size;
}
