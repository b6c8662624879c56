/* The primitives that rearrange tensors. */
#include "frontend/primitives/primitives.h"
#include "ir/simplify.h"

/* The sizes of a shape in which -1 stands for one to be worked out. Those are 1 in the result. */
static Shape open_shape(Elaborator *e, Value value, Axes *open)
{
    const List *given = expect_list(e, value, "a shape");
    check_rank(e, given->count);
    Value filled = new_list(e, given->count);
    *open = 0;
    for (int k = 0; k < given->count; k++) {
        bool is_open = given->items[k].kind == VALUE_INTEGER && given->items[k].integer == -1;
        filled.list->items[k] = is_open ? INTEGER(1) : given->items[k];
        *open |= is_open ? AXIS(k) : 0;
    }
    return expect_shape(e, filled);
}

/* Run-time sizes that both shapes have are cancelled first, so that one which may be 0 is never divided by. */
static Size missing_size(Elaborator *e, Shape from, Shape to, Value asked)
{
    Sizes *sizes = e->b.sizes;
    for (int k = 0; k < to.rank; k++)
        for (int i = 0; i < from.rank && !size_is_fixed(to.axis[k]); i++)
            if (from.axis[i] == to.axis[k])
                from.axis[i] = to.axis[k] = sizes->one;
    Size known = shape_elements(sizes, to);
    REQUIRE_LE(e, sizes->one, known, "the other sizes in %s must not be 0, or -1 could be anything", TEXT(asked));
    Value total = size_value(e, shape_elements(sizes, from));
    return expect_size(e, operate_binary(e, OPERATOR_FLOOR_DIV, total, size_value(e, known)), "");
}

Value run_reshape(Elaborator *e, const Operands *in)
{
    Node *x = tensor_of(e, in->at[0]);
    Axes open;
    Shape shape = open_shape(e, in->at[1], &open);
    if (open & (open - 1))
        fail(e, "only one size in %s can be -1", TEXT(in->at[1]));
    Size have = shape_elements(e->b.sizes, x->shape), known = shape_elements(e->b.sizes, shape);
    if (open)
        shape.axis[__builtin_ctz(open)] = missing_size(e, x->shape, shape, in->at[1]);
    if (!sizes_match(e, have, shape_elements(e->b.sizes, shape)))
        fail(e, "%s has %s elements, but %s holds %s%s", NODE_TEXT(x), SIZE_TEXT(have), TEXT(in->at[1]),
             open ? "a multiple of " : "", SIZE_TEXT(known));
    return tensor_value(e, ir_reshape(&e->b, x, shape));
}

Value run_broadcast(Elaborator *e, const Operands *in)
{
    Node *x = tensor_of(e, in->at[0]);
    Axes open;
    Shape shape = open_shape(e, in->at[1], &open);
    int added = shape.rank - x->shape.rank;
    bool fits = added >= 0 && !(open & ALL_AXES(added));
    for (int k = added; fits && k < shape.rank; k++)
        if (open & AXIS(k))
            shape.axis[k] = x->shape.axis[k - added];
    if (!fits || !broadcasts_to(e, x->shape, shape))
        fail(e, "%s does not broadcast to %s", NODE_TEXT(x), TEXT(in->at[1]));
    return tensor_value(e, ir_broadcast(&e->b, x, shape));
}

Value run_permute(Elaborator *e, const Operands *in)
{
    Node *x = tensor_of(e, in->at[0]);
    const List *axes = expect_list(e, in->at[1], "'axes'");
    int rank = x->shape.rank, order[MAX_RANK];
    Axes seen = 0;
    for (int k = 0; k < rank && axes->count == rank; k++)
        seen |= AXIS(order[k] = expect_axis(e, axes->items[k], x, rank));
    if (axes->count != rank || seen != ALL_AXES(rank))
        fail(e, "%s must name each axis of %s once", TEXT(in->at[1]), NODE_TEXT(x));
    return tensor_value(e, ir_permute(&e->b, x, order));
}

Node *swap_last_axes(Elaborator *e, Node *x)
{
    int rank = x->shape.rank, order[MAX_RANK];
    if (rank < 2)
        fail(e, "'.T' swaps the last two axes, which %s does not have", NODE_TEXT(x));
    for (int k = 0; k < rank; k++)
        order[k] = k < rank - 2 ? k : 2 * rank - 3 - k;
    return ir_permute(&e->b, x, order);
}

Node *join_tensors(Elaborator *e, const List *parts, Value axis_given, bool on_new_axis)
{
    if (!parts->count)
        fail(e, "the list is empty, so the shape would be unknown");
    spend_operations(e, 2 * parts->count);
    Type type = common_type(e, parts->items, parts->count);
    Node *first = node_as(e, parts->items[0], type), **nodes = NEW_ARRAY(e->arena, Node *, parts->count);
    int axis =
        expect_axis(e, axis_given.kind == VALUE_NONE ? INTEGER(0) : axis_given, first, first->shape.rank + on_new_axis);
    for (int i = 0; i < parts->count; i++) {
        Node *part = node_as(e, parts->items[i], type);
        Shape shape = first->shape;
        if (!on_new_axis && part->shape.rank == shape.rank)
            shape.axis[axis] = part->shape.axis[axis];
        if (!shapes_match(e, part->shape, shape))
            fail(e, "%s and %s must have the same shape%s", TEXT(parts->items[0]), TEXT(parts->items[i]),
                 on_new_axis ? "" : arena_printf(e->arena, " but for axis %d", axis));
        part = ir_broadcast(&e->b, part, shape);
        /* The IR joins by adding, which for bools is done in u8. */
        part = ir_cast(&e->b, part, type == TYPE_BOOL ? TYPE_U8 : type);
        nodes[i] = on_new_axis ? ir_unsqueeze(&e->b, part, axis) : part;
    }
    return ir_cast(&e->b, ir_concat(&e->b, nodes, parts->count, axis), type);
}

Value run_concat(Elaborator *e, const Operands *in)
{
    return tensor_value(e, join_tensors(e, expect_list(e, in->at[0], "the first argument"), in->at[1], false));
}

Value run_stack(Elaborator *e, const Operands *in)
{
    return tensor_value(e, join_tensors(e, expect_list(e, in->at[0], "the first argument"), in->at[1], true));
}

/* As in PyTorch, the index has the axes of x, and may be shorter along those that it does not pick from. */
static Node *picking_index(Elaborator *e, Value value, const Node *x, int axis)
{
    if (value.kind != VALUE_TENSOR || type_is_float(value.node->type) || value.node->type == TYPE_BOOL)
        fail_expecting(e, "'index'", "a tensor of integers", value);
    Node *index = tensor_of(e, value);
    if (index->shape.rank != x->shape.rank)
        fail(e, "the index %s must have as many axes as %s", NODE_TEXT(index), NODE_TEXT(x));
    for (int k = 0; k < x->shape.rank; k++)
        if (k != axis)
            REQUIRE_LE(e, index->shape.axis[k], x->shape.axis[k],
                       "the index %s must not be longer than %s along axis %d", NODE_TEXT(index), NODE_TEXT(x), k);
    return index;
}

Value run_gather(Elaborator *e, const Operands *in)
{
    Node *x = tensor_of(e, in->at[0]);
    int axis = expect_axis(e, in->at[1], x, x->shape.rank);
    return tensor_value(e, ir_gather(&e->b, x, axis, picking_index(e, in->at[2], x, axis)));
}

Value run_scatter_add(Elaborator *e, const Operands *in)
{
    Type type = common_type(e, (Value[]){in->at[0], in->at[3]}, 2), added = type == TYPE_BOOL ? TYPE_I64 : type;
    Node *x = node_as(e, in->at[0], added), *source = node_as(e, in->at[3], added);
    int axis = expect_axis(e, in->at[1], x, x->shape.rank);
    Node *index = picking_index(e, in->at[2], x, axis);
    if (source->shape.rank && source->shape.rank != index->shape.rank)
        fail(e, "the source %s must have as many axes as the index %s, or none", NODE_TEXT(source), NODE_TEXT(index));
    for (int k = 0; k < source->shape.rank; k++)
        REQUIRE_LE(e, index->shape.axis[k], source->shape.axis[k],
                   "the index %s must not be longer than the source %s along axis %d", NODE_TEXT(index),
                   NODE_TEXT(source), k);
    source = ir_view(&e->b, source, index->shape, e->b.sizes->axes, NULL);
    return tensor_value(e, ir_cast(&e->b, ir_scatter_add(&e->b, x, axis, index, source), type));
}

Value run_view(Elaborator *e, const Operands *in)
{
    Node *x = tensor_of(e, in->at[0]);
    Size map[MAX_RANK];
    for (int k = 0; k < x->shape.rank; k++)
        map[k] = expect_size(e, in->at[2].list->items[k], "a position");
    Node *index = in->at[3].kind == VALUE_NONE ? NULL : node_as(e, in->at[3], TYPE_I64);
    return tensor_value(e, ir_view(&e->b, x, expect_shape(e, in->at[1]), map, index));
}

Value run_unrepeated(Elaborator *e, const Operands *in)
{
    Node *x = tensor_of(e, in->at[0]);
    Axes repeated = shape_long_axes(x->shape) & ~varying_axes(x);
    for (int k = 0; k < x->shape.rank; k++)
        if (x->shape.axis[k]->low < 1) /* there may be no element to keep */
            repeated &= ~AXIS(k);
    return tensor_value(e, ir_narrow(&e->b, x, repeated));
}

Value run_checked(Elaborator *e, const Operands *in)
{
    return tensor_value(e, ir_check(&e->b, tensor_of(e, in->at[0]), expect_size(e, in->at[1], "a size")));
}

Value run_pad(Elaborator *e, const Operands *in)
{
    Node *x = tensor_of(e, in->at[0]);
    int axis = expect_axis(e, in->at[1], x, x->shape.rank);
    Size start = expect_size(e, in->at[2], "the padding"), size = expect_size(e, in->at[3], "the padding");
    check_shape(e, x->type, shape_with(x->shape, axis, size));
    Node *wide = ir_cast(&e->b, x, x->type == TYPE_BOOL ? TYPE_U8 : x->type);
    return tensor_value(e, ir_cast(&e->b, ir_pad(&e->b, wide, axis, start, size), x->type));
}
