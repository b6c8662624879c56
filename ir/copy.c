#include "ir/copy.h"

#include <string.h>

Copier copier_new(Builder *b, const Graph *from)
{
    return (Copier){.b = b, .from = from, .copies = NEW_ARRAY(b->arena, Node *, from->nodes.count)};
}

Copier copier_within(const Copier *outer, const Graph *body)
{
    Copier inner = copier_new(outer->b, body);
    VEC_EACH (Replacement, replacement, outer->sizes)
        copier_replace(&inner, replacement->symbol, replacement->value);
    inner.rewrite = outer->rewrite;
    inner.context = outer->context;
    inner.generation = outer->generation;
    return inner;
}

void copier_replace(Copier *c, Size symbol, Size value)
{
    VEC_PUSH(c->b->arena, c->sizes, (Replacement){symbol, value});
}

Size copy_size(const Copier *c, Size size)
{
    return size_replace(size, c->sizes.items, c->sizes.count);
}

Shape copy_shape(const Copier *c, Shape shape)
{
    for (int k = 0; k < shape.rank; k++)
        shape.axis[k] = copy_size(c, shape.axis[k]);
    return shape;
}

void copy_marks(const Copier *c, const Node *node)
{
    c->b->origin = node->origin;
    c->b->adjoint = node->adjoint || c->generation;
    c->b->copy = c->generation ? (int)((unsigned)node->copy * 1021u + (unsigned)c->generation) : node->copy;
}

Node *remake(Builder *b, const Node *like, Node **in)
{
    Node *index = like->count > 1 ? in[1] : NULL, node = *like;
    switch (like->op) {
    case OP_VIEW: return ir_view(b, in[0], like->shape, like->attr.map, index);
    case OP_EMBED: return ir_embed(b, in[0], like->shape, like->attr.map, index);
    case OP_INDEX: return ir_index(b, like->shape, like->attr.size);
    case OP_CONTRACT: return ir_contract(b, in[0], in[1], &like->attr.labels, like->shape.rank);
    default: node.in = in; return ir_make(b, &node);
    }
}

Node **loop_results(Arena *arena, const Node *loop)
{
    Node **results = NEW_ARRAY(arena, Node *, loop->attr.body->results.count);
    for (int id = loop->id + 1; id < loop->graph->nodes.count; id++) {
        Node *node = loop->graph->nodes.items[id];
        if (node->op == OP_RESULT && node->in[0] == loop)
            results[node->attr.result] = node;
    }
    return results;
}

void copy_diagonal(const Copier *c, const Graph *body)
{
    Diagonal diagonal = body->diagonal;
    if (!diagonal.count)
        return;
    diagonal.count = copy_size(c, diagonal.count);
    diagonal.extent = copy_shape(c, diagonal.extent);
    for (int k = 0; k < diagonal.extent.rank; k++)
        diagonal.at[k] = copy_size(c, diagonal.at[k]);
    c->b->graph->diagonal = diagonal;
}

static void copy_operands(Copier *c, const Node *node)
{
    for (int k = 0; k < node->count; k++)
        copy_of(c, node->in[k]);
    copy_marks(c, node);
}

static bool is_operand_arg(const Node *node)
{
    return node->op == OP_ARG && node->attr.arg.kind == ARG_OPERAND;
}

Copier copy_loop_with(Copier *c, const Node *loop, Node **operands)
{
    const Graph *body = loop->attr.body;
    copy_marks(c, loop);
    Copier inner = copier_within(c, body);
    /* A loop never lies within a copy of itself, so the copy can keep its index, and with that all of its sizes. */
    if (copy_size(c, body->count) == body->count)
        ir_loop_open_with(c->b, body->index);
    else
        copier_replace(&inner, body->index,
                       ir_loop_open(c->b, size_symbol(body->index)->name, copy_size(c, body->count)));
    copy_diagonal(&inner, inner.from);
    c->b->graph->tiles = body->tiles;
    c->b->graph->parallel = body->parallel;
    c->b->graph->chain = body->chain;
    EACH_NODE (node, body) {
        if (!is_operand_arg(node))
            continue;
        Node *operand = operands[node->attr.arg.index];
        inner.copies[node->id] = result_from(body, node->attr.arg.index) ? ir_loop_start(c->b, operand) : operand;
    }
    return inner;
}

Copier copy_loop_open(Copier *c, const Node *loop)
{
    Node **operands = NEW_ARRAY(c->b->arena, Node *, loop->count);
    for (int k = 0; k < loop->count; k++)
        operands[k] = copy_of(c, loop->in[k]);
    return copy_loop_with(c, loop, operands);
}

static void set_loop_results(Copier *c, const Node *loop, Node *made, int first)
{
    Node **results = loop_results(c->b->arena, loop);
    for (int k = 0; k < loop->attr.body->results.count; k++) {
        if (results[k]) {
            Node *copy = c->copies[results[k]->id] = ir_loop_result(c->b, made, first + k);
            copy->name = results[k]->name;
            copy->origin = results[k]->origin;
        }
    }
}

Node *copy_loop_close_with(Copier *c, Copier *inner, const Node *loop, Node **values)
{
    const Graph *body = loop->attr.body;
    int first = c->b->graph->results.count;
    for (int k = 0; k < body->results.count; k++) {
        const Result *result = &body->results.items[k];
        ir_loop_set(c->b, result->kind, inner->copies[operand_arg(body, result->index)->id],
                    values ? values[k] : copy_of(inner, result->value));
    }
    copy_marks(c, loop);
    Node *made = ir_loop_close(c->b);
    set_loop_results(c, loop, made, first);
    return made;
}

Node *copy_loop_close(Copier *c, Copier *inner, const Node *loop)
{
    return copy_loop_close_with(c, inner, loop, NULL);
}

static Node *copy_loop(Copier *c, const Node *loop)
{
    Copier inner = copy_loop_open(c, loop);
    copy_needed(&inner);
    return copy_loop_close(c, &inner, loop);
}

Node *unroll_loop(Copier *c, const Node *loop)
{
    const Graph *body = loop->attr.body;
    Node **operands = NEW_ARRAY(c->b->arena, Node *, loop->count), **results = loop_results(c->b->arena, loop);
    for (int k = 0; k < loop->count; k++)
        operands[k] = copy_of(c, loop->in[k]);
    for (int64_t turn = 0; turn < body->count->low; turn++) {
        Copier inner = copier_within(c, body);
        copier_replace(&inner, body->index, size_of(c->b->sizes, turn));
        EACH_NODE (node, body)
            inner.copies[node->id] = is_operand_arg(node) ? operands[node->attr.arg.index] : NULL;
        copy_needed(&inner);
        VEC_EACH (Result, result, body->results) {
            Node *value = inner.copies[result->value->id], **so_far = &operands[result->index];
            *so_far = result->kind == RESULT_CARRY ? value : ir_binary(c->b, OP_ADD, *so_far, value);
        }
    }
    for (int k = 0; k < body->results.count; k++)
        if (results[k])
            c->copies[results[k]->id] = operands[body->results.items[k].index];
    return operands[0];
}

static Node *copy_rule(Copier *c, const Node *custom)
{
    const Graph *body = custom->attr.body;
    copy_operands(c, custom);
    Copier inner = copier_within(c, body);
    Node *given = ir_rule_open(c->b, c->copies[custom->in[0]->id]);
    c->b->graph->optional = body->optional;
    EACH_NODE (node, body)
        if (node->op == OP_ARG)
            inner.copies[node->id] = !is_operand_arg(node)  ? given
                                     : node->attr.arg.index ? c->copies[custom->in[node->attr.arg.index]->id]
                                                            : ir_rule_value(c->b);
    copy_needed(&inner);
    int count = body->results.count;
    Node **arguments = NEW_ARRAY(c->b->arena, Node *, count), **gradients = NEW_ARRAY(c->b->arena, Node *, count);
    for (int k = 0; k < count; k++) {
        arguments[k] = c->copies[custom->in[body->results.items[k].index]->id];
        gradients[k] = copy_of(&inner, body->results.items[k].value);
    }
    copy_marks(c, custom);
    return ir_rule_close(c->b, arguments, gradients, count);
}

Node copy_attributes(const Copier *c, const Node *node)
{
    Node like = *node;
    like.shape = copy_shape(c, node->shape);
    for (int k = 0; k < node_map_length(node); k++)
        like.attr.map[k] = copy_size(c, node->attr.map[k]);
    if (node_has_size(node))
        like.attr.size = copy_size(c, node->attr.size);
    return like;
}

Node *copy_plain(Copier *c, Node *node)
{
    if (node_has_body(node))
        return node->op == OP_LOOP ? copy_loop(c, node) : copy_rule(c, node);
    copy_operands(c, node);
    if (node->op == OP_RESULT)
        return c->copies[node->id];
    Node like = copy_attributes(c, node), *in[MOST_OPERANDS];
    for (int k = 0; k < node->count; k++)
        in[k] = c->copies[node->in[k]->id];
    return remake(c->b, &like, in);
}

Node *copy_onto(Builder *b, Node *like, Node **in, Rewrite *rewrite, void *context)
{
    Node *args = NEW_ARRAY(b->arena, Node, like->count), own = *like;
    const Graph alone = {.nodes.count = 0};
    Copier c = {.b = b, .from = &alone, .copies = in, .rewrite = rewrite, .context = context};
    own.graph = (Graph *)&alone;
    own.in = NEW_ARRAY(b->arena, Node *, like->count);
    for (int k = 0; k < like->count; k++) {
        args[k].id = k;
        own.in[k] = &args[k];
    }
    return copy_plain(&c, &own);
}

static bool equal_within(const Copier *c, const Node *a, const Node *b);

/* `outer` puts the indices of the loops around `b` in place of those around `a`. */
static bool bodies_equal(const Copier *outer, const Graph *a, const Graph *b)
{
    Copier c = copier_within(outer, a);
    if (a->index)
        copier_replace(&c, a->index, b->index);
    bool equal = a->nodes.count == b->nodes.count && a->results.count == b->results.count &&
                 (!a->count || copy_size(&c, a->count) == b->count) && !a->diagonal.count == !b->diagonal.count;
    for (int k = 0; equal && k < a->results.count; k++) {
        const Result *x = &a->results.items[k], *y = &b->results.items[k];
        equal = x->kind == y->kind && x->index == y->index && x->value->id == y->value->id;
    }
    for (int id = 0; equal && id < a->nodes.count; id++) {
        const Node *x = a->nodes.items[id], *y = b->nodes.items[id];
        equal = x->op == y->op && x->type == y->type && x->count == y->count &&
                shape_equal(copy_shape(&c, x->shape), y->shape);
        for (int k = 0; equal && k < x->count; k++)
            equal = x->in[k]->id == y->in[k]->id;
        equal = equal && equal_within(&c, x, y);
    }
    return equal;
}

static bool equal_within(const Copier *c, const Node *a, const Node *b)
{
    if (node_has_body(a))
        return bodies_equal(c, a->attr.body, b->attr.body);
    const Node like = copy_attributes(c, a);
    return !memcmp(&like.attr, &b->attr, attribute_bytes(a));
}

bool attributes_equal(Arena *arena, const Node *a, const Node *b)
{
    return equal_within(&(Copier){.b = &(Builder){.arena = arena}}, a, b);
}

Node *copy_of(Copier *c, Node *node)
{
    if (c->copies[node->id])
        return c->copies[node->id];
    Builder before = *c->b;
    copy_marks(c, node);
    Node *copy = c->rewrite ? c->rewrite(c, node) : NULL;
    if (!copy)
        copy = copy_plain(c, node);
    if (!copy->name)
        copy->name = node->name;
    copy->product |= node->product && copy->op == OP_MUL;
    *c->b = before;
    return c->copies[node->id] = copy;
}

void copy_needed(Copier *c)
{
    const bool *needed = graph_needed(c->b->arena, c->from);
    EACH_NODE (node, c->from)
        if (needed[node->id])
            copy_of(c, node);
}

void copy_results(Copier *c)
{
    VEC_EACH (Result, result, c->from->results)
        ir_result(c->b, result->kind, result->index, copy_of(c, result->value));
}

Graph *copy_graph(Builder *b, const Graph *from, Rewrite *rewrite, void *context)
{
    Graph *graph = ir_start(b);
    Copier c = copier_new(b, from);
    c.rewrite = rewrite;
    c.context = context;
    copy_needed(&c);
    copy_results(&c);
    return graph;
}

typedef struct {
    const Graph *graph;
    Graph **bodies; /* by id */
} NewBodies;

/* The loop itself, on the copies of its operands, with its new body. A rule's loops keep theirs. */
static Node *with_new_body(Copier *c, Node *loop)
{
    const NewBodies *fresh = c->context;
    if (loop->op != OP_LOOP || c->from != fresh->graph)
        return NULL;
    Node like = *loop;
    like.attr.body = fresh->bodies[loop->id];
    like.in = NEW_ARRAY(c->b->arena, Node *, loop->count);
    for (int k = 0; k < loop->count; k++)
        like.in[k] = copy_of(c, loop->in[k]);
    Node *made = ir_make(c->b, &like);
    set_loop_results(c, loop, made, 0);
    return made;
}

/* Makes a graph that stood on its own the body that it was made from. */
static void adopt(Builder *b, Graph *made, const Node *loop)
{
    const Graph *body = loop->attr.body;
    b->graph = made;
    VEC_EACH (Result, result, made->results)
        ir_arg(b, ARG_OPERAND, result->index, result->value->type, result->value->shape);
    made->index = body->index;
    made->count = body->count;
    made->diagonal = body->diagonal;
    made->tiles = body->tiles;
    made->parallel = body->parallel;
    made->chain = body->chain;
}

Graph *replace_bodies(Builder *b, const Graph *graph, BodyTransform *transform, void *context)
{
    Graph **bodies = NEW_ARRAY(b->arena, Graph *, graph->nodes.count);
    bool changed = false;
    EACH_NODE (node, graph) {
        if (node->op == OP_LOOP && (bodies[node->id] = transform(b, node, context)) != node->attr.body) {
            adopt(b, bodies[node->id], node);
            changed = true;
        }
    }
    return changed ? copy_graph(b, graph, with_new_body, &(NewBodies){graph, bodies}) : (Graph *)graph;
}
