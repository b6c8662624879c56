/* Between values and what the IR takes. Every size and tensor passes its limits here. */
#include "frontend/elaborate/elaborator.h"
#include "ir/evaluate.h"

Value new_list(Elaborator *e, int64_t count)
{
    if (count > MOST_LIST_ITEMS)
        fail(e, "a list of %" PRId64 " items is longer than the limit of %d", count, MOST_LIST_ITEMS);
    spend_steps(e, count);
    List *list = arena_alloc(e->arena, 1, sizeof(List) + (size_t)count * sizeof(Value));
    list->count = (int)count;
    return (Value){VALUE_LIST, .list = list};
}

/* How much of `left` remains once the size is written out; it stops early, as sharing can make that exponential. */
static int parts_left(Size size, int left)
{
    for (const Term *term = size->terms; term < size->terms + size->count && --left >= 0; term++)
        for (int k = 0; k < term->degree && --left >= 0; k++)
            if (symbol_is_formula(term->factors[k]))
                left = parts_left(term->factors[k]->b, parts_left(term->factors[k]->a, left));
    return left;
}

static void check_size(Elaborator *e, Size size)
{
    bool positional = size->axes || size_mentions(size, e->b.sizes->picked);
    bool unbounded = !size_is_fixed(size) && !positional && (size->low == INT64_MIN || size->high == INT64_MAX);
    if (e->b.sizes->overflowed || unbounded)
        fail(e, "a size here does not fit in 64 bits, or has too many terms");
    if (parts_left(size, MOST_SIZE_PARTS) < 0)
        fail(e, "a run-time size here has more than the limit of %d parts", MOST_SIZE_PARTS);
}

Value size_value(Elaborator *e, Size size)
{
    check_size(e, size);
    return size_is_fixed(size) ? INTEGER(size->low) : (Value){VALUE_SIZE, .size = size};
}

Value shape_value(Elaborator *e, Shape shape)
{
    Value list = new_list(e, shape.rank);
    for (int k = 0; k < shape.rank; k++)
        list.list->items[k] = size_value(e, shape.axis[k]);
    return list;
}

void check_rank(Elaborator *e, int rank)
{
    if (rank > MODEL_RANK)
        fail(e, "this tensor would have %d axes, and the limit is %d", rank, MODEL_RANK);
}

/* An empty axis counts as 1, as strides are products of the others. */
static int64_t room_within(int64_t room, Size axis)
{
    return axis->high > 1 ? room / axis->high : room;
}

/* How many such tensors fit in `bytes`. */
static int64_t room_for(int64_t bytes, Type type, Shape shape)
{
    int64_t room = bytes / type_bytes(type);
    for (int k = 0; k < shape.rank; k++)
        room = room_within(room, shape.axis[k]);
    return room;
}

/* The passes multiply axes out into strides, and may keep each turn's value on a tape. Neither may overflow there. */
static void check_addresses(Elaborator *e, Type type, Shape shape)
{
    int64_t room = room_for(MOST_TAPE_BYTES, type, shape);
    Size elements = e->b.sizes->one;
    for (int k = 0; k < shape.rank; k++)
        elements = size_is_fixed(shape.axis[k]) ? elements : size_mul(elements, shape.axis[k]);
    for (const Repetition *loop = e->context.repetition; loop; loop = loop->outer) {
        room = room_within(room, loop->count);
        elements = size_is_fixed(loop->count) ? elements : size_mul(elements, loop->count);
    }
    spend_steps(e, elements->count > 1 ? elements->count : 0);
    if (!room)
        fail(e, "over all turns of the loops around it, %s is larger than the limit of 1 EiB",
             tensor_text(e->arena, type, shape));
    if (e->b.sizes->overflowed)
        fail(e, "the number of elements in %s%s does not fit in 64 bits, or has too many terms",
             tensor_text(e->arena, type, shape), e->context.repetition ? ", over all turns," : "");
}

void check_shape(Elaborator *e, Type type, Shape shape)
{
    check_rank(e, shape.rank);
    if (!room_for(MOST_TENSOR_BYTES, type, shape))
        fail(e, "%s is larger than the limit of %" PRId64 " TiB", tensor_text(e->arena, type, shape),
             MOST_TENSOR_BYTES >> 40);
    check_size(e, e->b.sizes->one);
    for (int k = 0; k < shape.rank; k++)
        check_size(e, shape.axis[k]);
    check_addresses(e, type, shape);
}

/* Views that do not fold into one are a kind of nesting, which the IR follows by recursion. */
static void check_views(Elaborator *e, const Node *node)
{
    int depth = 0;
    for (; node->op == OP_VIEW; node = node->in[0])
        if (++depth > MOST_NESTING)
            fail(e, "views of views are nested more deeply than the limit of %d levels", MOST_NESTING);
    spend_steps(e, depth / STEPS_FOR_IR);
}

Value tensor_value(Elaborator *e, Node *node)
{
    check_shape(e, node->type, node->shape);
    check_views(e, node);
    spend_steps(e, STEPS_FOR_IR);
    if (node != e->newest && node == VEC_LAST(node->graph->nodes))
        spend_operations(e, 1);
    e->newest = node;
    return (Value){VALUE_TENSOR, .node = node};
}

Value number_value(Elaborator *e, Node *node)
{
    tensor_value(e, node);
    return (Value){VALUE_NUMBER, .node = node};
}

bool expect_bool(Elaborator *e, Value value, const char *what)
{
    if (value.kind != VALUE_BOOL)
        fail_expecting(e, what, "true or false", value);
    return value.integer;
}

int64_t expect_integer(Elaborator *e, Value value, const char *what)
{
    if (value.kind != VALUE_INTEGER)
        fail_expecting(e, what, value.kind == VALUE_SIZE ? "known at compile time" : "an integer", value);
    return value.integer;
}

Size expect_size(Elaborator *e, Value value, const char *what)
{
    if (value.kind == VALUE_FLOAT || (value.kind == VALUE_NUMBER && value.node->type == TYPE_F64))
        fail(e, "%s must be an integer, not %s; '/' gives a float, and '//' an integer", what,
             value.kind == VALUE_FLOAT ? TEXT(value) : "a float");
    if (!is_size(value))
        fail_expecting(e, what, "an integer or a size", value);
    return value.kind == VALUE_SIZE ? value.size : size_of(e->b.sizes, value.integer);
}

Type expect_type(Elaborator *e, Value value)
{
    if (value.kind != VALUE_TYPE)
        fail_expecting(e, "an element type", "one of " ELEMENT_TYPES, value);
    return value.type;
}

List *expect_list(Elaborator *e, Value value, const char *what)
{
    if (value.kind != VALUE_LIST)
        fail_expecting(e, what, "a list", value);
    return value.list;
}

int expect_axis(Elaborator *e, Value value, const Node *of, int rank)
{
    int64_t axis = expect_integer(e, value, "an axis");
    if (axis < -rank || axis >= rank)
        fail(e, "axis %" PRId64 " is out of range for %s", axis, NODE_TEXT(of));
    return (int)(axis < 0 ? axis + rank : axis);
}

Shape expect_shape(Elaborator *e, Value value)
{
    const List *list = expect_list(e, value, "a shape");
    check_rank(e, list->count);
    Shape shape = {.rank = list->count};
    for (int k = 0; k < shape.rank; k++) {
        Size size = shape.axis[k] = expect_size(e, list->items[k], "the size of an axis");
        REQUIRE_LE(e, e->b.sizes->zero, size, "the size %s in %s must not be negative", SIZE_TEXT(size), TEXT(value));
    }
    check_shape(e, TYPE_BOOL, shape);
    return shape;
}

Type floating_type(const Elaborator *e, Type type)
{
    return type_is_float(type) ? type : e->loader->precision;
}

static void expect_numeric(Elaborator *e, Value value)
{
    if (!is_numeric(value))
        fail(e, "expected a tensor or a number, but got %s", TEXT(value));
}

Type common_type(Elaborator *e, const Value *values, int count)
{
    Type strong = TYPE_BOOL, weak = TYPE_BOOL;
    for (int i = 0; i < count; i++) {
        expect_numeric(e, values[i]);
        Type *widest = is_number(values[i]) ? &weak : &strong;
        *widest = type_promote(*widest, numeric_type(values[i]));
    }
    return type_is_float(weak) ? floating_type(e, strong) : strong == TYPE_BOOL ? weak : strong;
}

/* An integer keeps its value or is refused; only an explicit cast wraps. */
static void check_fits(Elaborator *e, Value value, Type type)
{
    if (!is_size(value) || !gradc_is_integer(type) || type == TYPE_I64)
        return;
    Size size = expect_size(e, value, "");
    Size least = size_of(e->b.sizes, gradc_least_whole(type));
    Size most = size_of(e->b.sizes, gradc_most_whole(type));
    REQUIRE_LE(e, least, size, "%s does not fit in %s", TEXT(value), type_name(type));
    REQUIRE_LE(e, size, most, "%s does not fit in %s", TEXT(value), type_name(type));
}

Scalar scalar_as(Elaborator *e, Value constant, Type type)
{
    check_fits(e, constant, type);
    Scalar scalar = constant.kind == VALUE_FLOAT ? (Scalar){.f = constant.real} : (Scalar){.i = constant.integer};
    return evaluate_element(OP_CAST, type, numeric_type(constant), &scalar);
}

void refuse_if_foreign(Elaborator *e, const Node *node)
{
    bool own = !e->updating || node->graph == e->trace.graph;
    for (const Graph *open = e->b.graph; open && !own; open = open->outer)
        own = node->graph == open;
    if (!own)
        fail(e, "an optimizer sees only its parameter, gradient and states, and not %s of the model",
             node->name ? arena_printf(e->arena, "'%s'", node->name) : "this tensor");
}

Node *node_as(Elaborator *e, Value value, Type type)
{
    expect_numeric(e, value);
    if (is_constant(value))
        return ir_const(&e->b, type, (Shape){0}, scalar_as(e, value, type));
    check_fits(e, value, type);
    Node *node = value.kind == VALUE_SIZE ? ir_size(&e->b, value.size) : value.node;
    if (e->updating && value.kind == VALUE_SIZE)
        fail(e, "an optimizer cannot use the run-time size %s", TEXT(value));
    refuse_if_foreign(e, node);
    if (e->context.initial)
        node = adopt_constant(e, node);
    if (is_number(value) && type_is_float(type))
        node = ir_cast(&e->b, node, TYPE_F64);
    return node->type == type ? node : ir_cast(&e->b, node, type);
}

Node *tensor_of(Elaborator *e, Value value)
{
    return node_as(e, value, common_type(e, &value, 1));
}
