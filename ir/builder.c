/* The builder's core: sharing equal nodes, passing values into bodies, and leaves. */
#include <assert.h>
#include <string.h>

#include "ir/simplify.h"
#include "ir/views.h"

Graph *ir_start(Builder *b)
{
    return b->graph = NEW(b->arena, Graph);
}

void ir_result(Builder *b, ResultKind kind, int index, Node *value)
{
    Result result = {kind, index, ir_use(b, value)};
    result.value->read = true;
    VEC_PUSH(b->arena, b->graph->results, result);
}

size_t attribute_bytes(const Node *node)
{
    switch (node->op) {
    case OP_VIEW:
    case OP_EMBED: return (size_t)node_map_length(node) * sizeof(Size);
    case OP_CONTRACT: return sizeof(Labels);
    case OP_CONV:
    case OP_CONV_INPUT:
    case OP_CONV_WEIGHT: return sizeof(Convolution);
    case OP_ARG: return sizeof node->attr.arg;
    case OP_CONST: return sizeof(Scalar);
    case OP_CHECK: return 2 * sizeof(void *);
    case OP_TABLE:
    case OP_INDEX:
    case OP_CALL:
    case OP_LOOP:
    case OP_CUSTOM: return sizeof(void *);
    case OP_DETACH:
    case OP_RESULT: return sizeof(int);
    default: return node_family(node) == FAMILY_REDUCTION ? sizeof(Axes) : 0;
    }
}

static char *put(char *key, const void *bytes, size_t length)
{
    return length ? (char *)memcpy(key, bytes, length) + length : key;
}

static void **known_slot(Builder *b, const Node *node)
{
    char key[sizeof(Node)], *end = key;
    int head[] = {node->op, node->type, node->shape.rank, node->copy};
    end = put(end, head, sizeof head);
    end = put(end, node->shape.axis, (size_t)node->shape.rank * sizeof(Size));
    end = put(end, &node->attr, attribute_bytes(node));
    if (!node_has_body(node)) /* a body has one owner */
        end = put(end, node->in, (size_t)node->count * sizeof(Node *));
    return map_slot(b->arena, &b->graph->known, key, (size_t)(end - key));
}

static Node *simplified(Builder *b, const Node *node)
{
    switch (node_family(node)) {
    case FAMILY_ELEMENTWISE: return simplify_elementwise(b, node);
    case FAMILY_REDUCTION: return simplify_reduction(b, node);
    case FAMILY_HEAVY: return simplify_product(b, node);
    case FAMILY_VIEW:
        return node->op == OP_VIEW    ? simplify_view(b, node)
               : node->op == OP_EMBED ? simplify_embed(b, node)
                                      : simplify_reshape(b, node);
    default: break;
    }
    if (node->op == OP_INDEX && size_is_fixed(node->attr.size))
        return ir_const(b, TYPE_I64, node->shape, (Scalar){.i = node->attr.size->low});
    return NULL;
}

static void append(Builder *b, Node *node)
{
    Graph *graph = b->graph;
    VEC_PUSH(b->arena, graph->nodes, node);
    for (int k = 0; k < node->count; k++)
        node->in[k]->read = true;
    if (node->op != OP_ARG || node->attr.arg.kind != ARG_OPERAND)
        return;
    while (graph->args.count <= node->attr.arg.index)
        VEC_PUSH(b->arena, graph->args, NULL);
    graph->args.items[node->attr.arg.index] = node;
}

Node *ir_make(Builder *b, const Node *like)
{
    Node *few[MOST_OPERANDS];
    Node node = {.op = like->op, .type = like->type, .shape.rank = like->shape.rank, .count = like->count};
    node.in = like->count <= LENGTH(few) ? few : NEW_ARRAY(b->arena, Node *, like->count);
    for (int k = 0; k < like->count; k++)
        node.in[k] = ir_use(b, like->in[k]);
    memcpy(node.shape.axis, like->shape.axis, (size_t)like->shape.rank * sizeof(Size));
    memcpy(&node.attr, &like->attr, attribute_bytes(like));
    Node *simpler = simplified(b, &node);
    if (simpler)
        return simpler;

    /* Leaves and views cost nothing, so there is no reason to keep copies of them apart. */
    node.copy = node_family(&node) == FAMILY_LEAF || node_is_view(&node) || node.op == OP_RESULT ? 0 : b->copy;
    void **slot = known_slot(b, &node);
    if (!*slot) {
        node.in = arena_copy(b->arena, node.in, (size_t)node.count * sizeof(Node *));
        node.graph = b->graph;
        node.id = b->graph->nodes.count;
        node.origin = b->origin;
        node.adjoint = b->adjoint;
        *slot = arena_copy(b->arena, &node, sizeof node);
        append(b, *slot);
    }
    return *slot;
}

static Node *capture(Builder *b, Node *x)
{
    Graph *body = b->graph;
    assert(body->outer && "a value from a graph that does not enclose this one");
    b->graph = body->outer;
    x = ir_use(b, x);
    b->graph = body;
    Node *arg = map_get(&body->known, &x, sizeof x);
    if (!arg) {
        arg = ir_arg(b, ARG_OPERAND, body->operands.count, x->type, x->shape);
        arg->name = x->name;
        VEC_PUSH(b->arena, body->operands, x);
        *map_slot(b->arena, &body->known, &x, sizeof x) = arg;
    }
    return arg;
}

Node *ir_captured(const Node *arg)
{
    if (arg->attr.arg.kind != ARG_OPERAND)
        return NULL;
    Node *outside = arg->graph->operands.items[arg->attr.arg.index];
    return map_get(&arg->graph->known, &outside, sizeof outside) == arg ? outside : NULL;
}

/* Made in a few instructions from far smaller values, as a mask is from positions. */
static bool is_spread(const Node *x, int depth)
{
    if (node_family(x) != FAMILY_ELEMENTWISE)
        return x->op == OP_CONST || x->op == OP_INDEX ||
               (x->op == OP_VIEW && x->count == 1 && shape_bound(x->in[0]->shape) <= shape_bound(x->shape) / 16);
    bool spread = depth && op_info[x->op].cost == 1;
    for (int k = 0; spread && k < x->count; k++)
        spread = is_spread(x->in[k], depth - 1);
    return spread;
}

Node *ir_use(Builder *b, Node *x)
{
    enum { LARGE = 1 << 16, DEPTH = 4 };
    if (x->graph == b->graph)
        return x;
    /* What costs next to nothing is made again inside, where it can fuse. */
    bool free = x->op == OP_CONST || x->op == OP_INDEX || x->op == OP_TABLE || (x->op == OP_VIEW && x->count == 1) ||
                (shape_bound(x->shape) >= LARGE && is_spread(x, DEPTH));
    return free ? ir_make(b, x) : capture(b, x);
}

Node *ir_arg(Builder *b, ArgKind kind, int index, Type type, Shape shape)
{
    return ir_make(b, &(Node){.op = OP_ARG, .type = type, .shape = shape, .attr.arg = {kind, index}});
}

Node *ir_const(Builder *b, Type type, Shape shape, Scalar value)
{
    return ir_make(b, &(Node){.op = OP_CONST, .type = type, .shape = shape, .attr.value = value});
}

Node *ir_number(Builder *b, Type type, double value)
{
    return ir_const(b, type, (Shape){0}, type_is_float(type) ? (Scalar){.f = value} : (Scalar){.i = (int64_t)value});
}

Node *ir_zeros(Builder *b, Type type, Shape shape)
{
    return ir_const(b, type, shape, (Scalar){.i = 0});
}

Node *ir_table(Builder *b, Type type, Shape shape, const Scalar *values)
{
    if (shape_bound(shape) <= 1)
        return shape_bound(shape) ? ir_const(b, type, shape, values[0]) : ir_zeros(b, type, shape);
    return ir_make(b, &(Node){.op = OP_TABLE, .type = type, .shape = shape, .attr.table = values});
}

Node *ir_index(Builder *b, Shape shape, Size element)
{
    for (int k = 0; k < shape.rank; k++)
        if (size_is(shape.axis[k], 1))
            element = size_with(element, b->sizes->axes[k], b->sizes->zero);
    return ir_make(b, &(Node){.op = OP_INDEX, .type = TYPE_I64, .shape = shape, .attr.size = element});
}

Node *ir_size(Builder *b, Size size)
{
    return ir_index(b, (Shape){0}, size);
}

Node *ir_random(Builder *b, Type type, Shape shape, int site, Size stream)
{
    Size position = row_major_position(b->sizes, shape, ALL_AXES(shape.rank));
    Node *in[] = {ir_index(b, shape, position), ir_index(b, shape, stream),
                  ir_index(b, shape, size_of(b->sizes, site))};
    return ir_make(b, &(Node){.op = OP_RANDOM, .type = type, .shape = shape, .count = 3, .in = in});
}
