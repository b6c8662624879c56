#include "ir/patch.h"

#include "ir/simplify.h"
#include "ir/views.h"

/* For each element of a view: whether the patch takes its position, and if so which of the patch's that is. */
typedef struct {
    Node *hit, *source;
} Match;

Patch copy_patch(Copier *c, const Patch *patch)
{
    Patch copy = *patch;
    copy.values = copy_of(c, patch->values);
    for (int k = 0; k < patch->values->shape.rank; k++)
        copy.at[k].index = patch->at[k].index ? copy_of(c, patch->at[k].index) : NULL;
    return copy;
}

static bool takes_all(const Patch *patch, int axis)
{
    const Positions *at = &patch->at[axis];
    return !at->index && size_is(at->start, 0) && at->step == 1 &&
           patch->values->shape.axis[axis] == patch->before->shape.axis[axis];
}

/* A map's entry as a tensor that broadcasts to the view. */
static Node *positions_of(Builder *b, Shape shape, Size entry, Node *index)
{
    const Size picked = b->sizes->picked, rest = size_with(entry, picked, b->sizes->zero);
    for (int k = 0; k < shape.rank; k++)
        shape.axis[k] = rest->axes & AXIS(k) ? shape.axis[k] : b->sizes->one;
    Node *position = ir_index(b, shape, rest);
    if (rest == entry)
        return position;
    return ir_binary(b, OP_ADD, position, ir_binary(b, OP_MUL, index, ir_size(b, size_slope(entry, picked))));
}

static Match match_slice(Builder *b, Node *position, const Positions *at, Size count)
{
    Node *offset = ir_binary(b, OP_SUB, position, ir_size(b, at->start)), *zero = ir_number(b, TYPE_I64, 0);
    if (size_is(count, 1))
        return (Match){ir_binary(b, OP_EQ, offset, zero), zero};
    Node *step = ir_size(b, size_of(b->sizes, at->step));
    Node *source = at->step == 1 ? offset : ir_binary(b, OP_DIV, offset, step);
    Node *hit = ir_binary(b, OP_AND, ir_binary(b, OP_LE, zero, source), ir_binary(b, OP_LT, source, ir_size(b, count)));
    if (at->step > 1)
        hit = ir_binary(b, OP_AND, hit, ir_binary(b, OP_EQ, offset, ir_binary(b, OP_MUL, source, step)));
    return (Match){hit, ir_select(b, hit, source, zero)};
}

/* Searches the index, since a table of all the axis's positions would cost as much as the axis is long. */
static Match match_index(Builder *b, Node *position, Node *index)
{
    const int last = position->shape.rank;
    Node *zero = ir_number(b, TYPE_I64, 0);
    if (size_is(index->shape.axis[0], 1))
        return (Match){ir_binary(b, OP_EQ, position, ir_squeeze(b, index, AXIS(0))), zero};
    Node *equal = ir_binary(b, OP_EQ, ir_unsqueeze(b, position, last), index);
    Node *numbers = ir_select(b, equal, ir_index(b, index->shape, b->sizes->axes[0]), ir_number(b, TYPE_I64, -1));
    Node *latest = ir_squeeze(b, ir_reduce(b, OP_MAX, numbers, AXIS(last)), AXIS(last));
    return (Match){ir_binary(b, OP_LE, zero, latest), ir_binary(b, OP_MAXIMUM, latest, zero)};
}

/* The values with these axes merged into a first one. An element that is not hit reads row 0, so there must be one. */
static Node *as_rows(Builder *b, Node *values, Axes merged)
{
    int order[MAX_RANK], count = 0;
    for (int rest = 0; rest < 2; rest++)
        for (int k = 0; k < values->shape.rank; k++)
            if ((rest ? ~merged : merged) & AXIS(k))
                order[count++] = k;
    const Size rows = shape_elements(b->sizes, shape_remove(values->shape, ~merged));
    values = ir_reshape(b, ir_permute(b, values, order), shape_insert(shape_remove(values->shape, merged), 0, rows));
    return rows->low > 0 ? values : ir_pad(b, values, 0, b->sizes->zero, size_plus(rows, 1));
}

Node *ir_patched_view(Builder *b, const Patch *patch, Node *old, const Size *map, Node *index)
{
    Match all = {ir_number(b, TYPE_BOOL, 1), ir_number(b, TYPE_I64, 0)};
    Size row_map[MAX_RANK] = {b->sizes->picked};
    Axes merged = 0;
    for (int k = 0, kept = 1; k < patch->values->shape.rank; k++) {
        if (takes_all(patch, k) && !size_mentions(map[k], b->sizes->picked)) {
            row_map[kept++] = map[k];
            continue;
        }
        const Size count = patch->values->shape.axis[k];
        Node *position = positions_of(b, old->shape, map[k], index);
        const Match own = patch->at[k].index ? match_index(b, position, patch->at[k].index)
                                             : match_slice(b, position, &patch->at[k], count);
        if (node_is_const(own.hit, 0))
            return old;
        all.hit = node_is_const(all.hit, 1) ? own.hit : ir_binary(b, OP_AND, all.hit, own.hit);
        all.source = node_is_const(all.source, 0)
                         ? own.source
                         : ir_binary(b, OP_ADD, ir_binary(b, OP_MUL, all.source, ir_size(b, count)), own.source);
        merged |= AXIS(k);
    }
    return ir_select(b, all.hit, ir_view(b, as_rows(b, patch->values, merged), old->shape, row_map, all.source), old);
}

Node *ir_patched(Builder *b, const Patch *patch)
{
    return ir_patched_view(b, patch, ir_use(b, patch->before), b->sizes->axes, NULL);
}

/* A tensor with one axis, laid along this one of `rank`. */
static Node *laid_along(Builder *b, Node *x, int axis, int rank)
{
    Shape shape = {0};
    while (shape.rank < rank)
        shape = shape_insert(shape, 0, b->sizes->one);
    return ir_view(b, x, shape_with(shape, axis, x->shape.axis[0]), b->sizes->axes + axis, NULL);
}

/* x at the patch's positions along one axis, among zeros. */
static Node *spread(Builder *b, Node *x, const Positions *at, int axis, Size length)
{
    Size map[MAX_RANK];
    identity_map(b->sizes, map);
    map[axis] = at->index ? b->sizes->picked : size_add(at->start, size_times(map[axis], at->step));
    Node *index = at->index ? laid_along(b, at->index, axis, x->shape.rank) : NULL;
    return ir_embed(b, x, shape_with(x->shape, axis, length), map, index);
}

/* For each position along one axis, whether the patch takes it. */
static Node *hits_along(Builder *b, const Patch *patch, int axis)
{
    const Shape shape = patch->before->shape;
    const Positions *at = &patch->at[axis];
    const Size count = patch->values->shape.axis[axis];
    Node *position = positions_of(b, shape, b->sizes->axes[axis], NULL);
    if (!at->index)
        return match_slice(b, position, at, count).hit;
    if (size_is(count, 1))
        return match_index(b, position, at->index).hit;
    Node *ones = laid_along(b, ir_const(b, TYPE_I64, at->index->shape, (Scalar){.i = 1}), axis, shape.rank);
    return ir_cast(b, spread(b, ones, at, axis, shape.axis[axis]), TYPE_BOOL);
}

Node *ir_scattered(Builder *b, const Patch *patch, Node *last)
{
    const Shape shape = patch->before->shape;
    Node *hit = ir_number(b, TYPE_BOOL, 1), *values = patch->values;
    values = ir_cast(b, values, values->type == TYPE_BOOL ? TYPE_U8 : values->type);
    for (int k = 0; k < shape.rank; k++) {
        const Positions *at = &patch->at[k];
        const Size count = values->shape.axis[k];
        if (takes_all(patch, k))
            continue;
        hit = ir_binary(b, OP_AND, hit, hits_along(b, patch, k));
        if (count->low > 0 && !(varying_axes(values) & AXIS(k))) {
            values = ir_narrow(b, values, AXIS(k));
            continue;
        }
        if (at->index && !size_is(count, 1))
            values = ir_select(b, laid_along(b, last, k, shape.rank), values, ir_number(b, values->type, 0));
        values = spread(b, values, at, k, shape.axis[k]);
    }
    return ir_select(b, hit, ir_cast(b, values, patch->before->type), patch->before);
}

Node *ir_patch_target(Builder *b, const Patch *patch)
{
    Node *target = patch->before;
    for (int k = 0; k < target->shape.rank; k++) {
        const Positions *at = &patch->at[k];
        const Shape shape = shape_with(target->shape, k, patch->values->shape.axis[k]);
        Size map[MAX_RANK];
        identity_map(b->sizes, map);
        map[k] = at->index ? b->sizes->picked : size_add(at->start, size_times(map[k], at->step));
        target =
            ir_view(b, target, shape, map, at->index ? ir_view(b, at->index, shape, b->sizes->axes + k, NULL) : NULL);
    }
    return target;
}
