/* The primitives that make tensors and lists. */
#include "frontend/primitives/primitives.h"

/* Appends the leaves of a nested list, which must have this shape from `level` down. */
static void collect(Elaborator *e, Value value, Shape shape, int level, List *leaves)
{
    spend_steps(e, 1);
    if (level == shape.rank && value.kind != VALUE_LIST) {
        if (!is_number(value))
            fail(e, "each element must be a number, not %s%s", TEXT(value),
                 value.kind == VALUE_TENSOR ? "; to join tensors, use stack" : "");
        leaves->items[leaves->count++] = value;
        return;
    }
    if (level == shape.rank || value.kind != VALUE_LIST || !size_is(shape.axis[level], value.list->count))
        fail(e, "the lists are uneven: the first ones make the shape %s, which %s does not fit",
             TEXT(shape_value(e, shape)), TEXT(value));
    for (int i = 0; i < value.list->count; i++)
        collect(e, value.list->items[i], shape, level + 1, leaves);
}

static Shape nested_shape(Elaborator *e, Value value)
{
    Shape shape = {0};
    for (; value.kind == VALUE_LIST; value = value.list->count ? value.list->items[0] : NONE) {
        check_rank(e, shape.rank + 1);
        shape.axis[shape.rank++] = size_of(e->b.sizes, value.list->count);
    }
    return shape;
}

Value run_tensor(Elaborator *e, const Operands *in)
{
    Type type = in->at[1].kind == VALUE_NONE ? e->loader->precision : expect_type(e, in->at[1]);
    Shape shape = nested_shape(e, in->at[0]);
    List *leaves = new_list(e, shape_bound(shape)).list;
    leaves->count = 0;
    collect(e, in->at[0], shape, 0, leaves);
    Scalar *table = NEW_ARRAY(e->arena, Scalar, leaves->count);
    int known = 0;
    for (; known < leaves->count && is_constant(leaves->items[known]); known++)
        table[known] = scalar_as(e, leaves->items[known], type);
    if (known == leaves->count)
        return tensor_value(e, ir_table(&e->b, type, shape, table));
    for (int i = 0; i < leaves->count; i++)
        leaves->items[i] = tensor_value(e, node_as(e, leaves->items[i], type));
    return tensor_value(e, ir_reshape(&e->b, join_tensors(e, leaves, INTEGER(0), true), shape));
}

Value run_as_tensor(Elaborator *e, const Operands *in)
{
    Type type = in->at[1].kind == VALUE_NONE ? common_type(e, in->at, 1) : expect_type(e, in->at[1]);
    return tensor_value(e, node_as(e, in->at[0], type));
}

Value run_at(Elaborator *e, const Operands *in)
{
    return size_value(e, in->at[0].kind == VALUE_NONE ? e->b.sizes->picked : e->b.sizes->axes[in->at[0].integer]);
}

Value run_index(Elaborator *e, const Operands *in)
{
    return tensor_value(e, ir_index(&e->b, expect_shape(e, in->at[0]), expect_size(e, in->at[1], "a position")));
}

/* Numbers the turns of the enclosing loops in row-major order. */
static Size stream_of(Size outermost, const Repetition *repetition)
{
    if (!repetition)
        return outermost;
    return size_add(size_mul(stream_of(outermost, repetition->outer), repetition->count), repetition->index);
}

Value run_rand(Elaborator *e, const Operands *in)
{
    Shape shape = expect_shape(e, in->at[0]);
    Size stream = stream_of(e->context.initial ? e->loader->position : e->b.sizes->zero, e->context.repetition);
    return tensor_value(e, ir_random(&e->b, e->loader->precision, shape, e->sites++, stream));
}

Value run_initial_shape(Elaborator *e, const Operands *in)
{
    (void)in;
    return shape_value(e, e->context.initial->shape);
}

Value run_len(Elaborator *e, const Operands *in)
{
    if (in->at[0].kind == VALUE_TENSOR)
        fail(e, "%s is not a list; the size of its first axis is x.shape[0]", TEXT(in->at[0]));
    return INTEGER(expect_list(e, in->at[0], "the argument")->count);
}

static int64_t range_bound(Elaborator *e, Value value)
{
    if (value.kind == VALUE_SIZE)
        fail(e, "a list cannot have the run-time length %s; loop with 'for t in 0..%s'", TEXT(value), TEXT(value));
    return expect_size(e, value, "a bound")->low;
}

Value run_range(Elaborator *e, const Operands *in)
{
    bool from_zero = in->at[1].kind == VALUE_NONE;
    int64_t start = from_zero ? 0 : range_bound(e, in->at[0]), stop = range_bound(e, in->at[!from_zero]);
    int64_t step = in->at[2].kind == VALUE_NONE ? 1 : expect_integer(e, in->at[2], "the step");
    if (!step)
        fail(e, "the step must not be 0");
    /* Unsigned, as the distance may not fit in an int64_t. */
    uint64_t first = (uint64_t)start, last = (uint64_t)stop, stride = (uint64_t)step, count = 0;
    if (step > 0 ? start < stop : start > stop)
        count = step > 0 ? (last - first - 1) / stride + 1 : (first - last - 1) / -stride + 1;
    Value list = new_list(e, count < INT64_MAX ? (int64_t)count : INT64_MAX);
    for (int i = 0; i < list.list->count; i++)
        list.list->items[i] = INTEGER((int64_t)(first + (uint64_t)i * stride));
    return list;
}
