#include "ir/batch.h"

#include "ir/views.h"

static Node *batch_node(Copier *c, Node *node);

Batcher *batcher_new(Builder *b, const Graph *from, Size count)
{
    Batcher *batcher = NEW(b->arena, Batcher);
    batcher->copier = copier_new(b, from);
    batcher->copier.rewrite = batch_node;
    batcher->copier.context = batcher;
    batcher->count = count;
    batcher->batched = NEW_ARRAY(b->arena, bool, from->nodes.count);
    return batcher;
}

static Batcher *batcher_within(const Batcher *outer, const Graph *body)
{
    Batcher *inner = batcher_new(outer->copier.b, body, outer->count);
    inner->copier = copier_within(&outer->copier, body);
    inner->copier.context = inner;
    inner->varying = outer->varying;
    return inner;
}

Size batch_size(const Batcher *batcher, Size size)
{
    size = size_at(copy_size(&batcher->copier, size), size->table->axes + 1);
    return size_replace(size, batcher->varying.items, batcher->varying.count);
}

static Shape batch_shape(const Batcher *batcher, Shape shape)
{
    return shape_insert(copy_shape(&batcher->copier, shape), 0, batcher->count);
}

Node *batch_of(Batcher *batcher, Node *node)
{
    Node *copy = copy_of(&batcher->copier, node);
    return batcher->batched[node->id] ? copy : ir_broadcast(batcher->copier.b, copy, batch_shape(batcher, node->shape));
}

static bool attributes_vary(const Batcher *batcher, const Node *node)
{
    VEC_EACH (Replacement, index, batcher->varying)
        if (node_mentions(node, index->symbol))
            return true;
    return false;
}

static Node *batch_view(Batcher *batcher, const Node *node)
{
    Builder *b = batcher->copier.b;
    bool leading = node->op == OP_EMBED || batcher->batched[node->in[0]->id];
    Size map[MAX_RANK] = {b->sizes->axes[0]};
    for (int k = 0; k < node_map_length(node); k++)
        map[k + leading] = batch_size(batcher, node->attr.map[k]);
    Node *x = leading ? batch_of(batcher, node->in[0]) : copy_of(&batcher->copier, node->in[0]);
    Node *index = node->count > 1 ? batch_of(batcher, node->in[1]) : NULL;
    return (node->op == OP_VIEW ? ir_view : ir_embed)(b, x, batch_shape(batcher, node->shape), map, index);
}

static Node *batch_contraction(Batcher *batcher, const Node *node)
{
    enum { FRESH = 63 };
    Labels labels = {{{FRESH}, {FRESH}, {FRESH}}};
    for (int side = 0; side < 3; side++) {
        const Node *value = side < 2 ? node->in[side] : node;
        for (int k = 0; k < value->shape.rank; k++)
            labels.of[side][k + batcher->batched[value->id]] = node->attr.labels.of[side][k];
    }
    Node **copies = batcher->copier.copies;
    return ir_contract(batcher->copier.b, copies[node->in[0]->id], copies[node->in[1]->id], &labels,
                       node->shape.rank + 1);
}

static Shape merge_leading(Shape shape)
{
    return shape_with(shape_remove(shape, AXIS(0)), 0, size_mul(shape.axis[0], shape.axis[1]));
}

/* With one weight for all, the new axis joins the batch. With a weight each, it takes a loop. */
static Node *batch_convolution(Batcher *batcher, const Node *node)
{
    Builder *b = batcher->copier.b;
    Shape shape = batch_shape(batcher, node->shape);
    if (node->op != OP_CONV_WEIGHT && !batcher->batched[node->in[1]->id]) {
        Node *x = batch_of(batcher, node->in[0]), *weight = copy_of(&batcher->copier, node->in[1]);
        x = ir_reshape(b, x, merge_leading(x->shape));
        return ir_reshape(b, ir_conv(b, node->op, x, weight, node->attr.conv, merge_leading(shape)), shape);
    }
    Node *in[] = {batch_of(batcher, node->in[0]), batch_of(batcher, node->in[1])};
    Size turn = ir_loop_open(b, "cell", batcher->count);
    for (int k = 0; k < 2; k++)
        in[k] = ir_at(b, in[k], turn);
    int result = ir_loop_stack(b, ir_conv(b, node->op, in[0], in[1], node->attr.conv, shape_remove(shape, AXIS(0))));
    return ir_loop_result(b, ir_loop_close(b), result);
}

/* A placed result must stay an embedding even if it does not vary, so its operand is broadcast instead. */
static Node *batch_result(Batcher *batcher, const Result *result)
{
    Node *value = result->value;
    bool placed = result->kind >= RESULT_PLACE && value->op == OP_EMBED;
    return placed && !batcher->batched[value->id] ? batch_view(batcher, value) : batch_of(batcher, value);
}

static bool *varying_in_body(const Batcher *batcher, const Node *loop, const bool *outside);

static void mark_varying(const Batcher *batcher, const Graph *graph, bool *varies)
{
    const bool **inside = NEW_ARRAY(batcher->copier.b->arena, const bool *, graph->nodes.count);
    EACH_NODE (node, graph) {
        if (node->op == OP_LOOP) {
            inside[node->id] = varying_in_body(batcher, node, varies);
        } else if (node->op == OP_RESULT) {
            const Graph *body = node->in[0]->attr.body;
            varies[node->id] =
                inside[node->in[0]->id][operand_arg(body, body->results.items[node->attr.result].index)->id];
        } else {
            varies[node->id] |= attributes_vary(batcher, node);
            for (int k = 0; k < node->count; k++)
                varies[node->id] |= varies[node->in[k]->id];
        }
    }
}

/* For each node, whether it needs the new axis in any turn. If the limit does, so do all results. */
static bool *varying_in_body(const Batcher *batcher, const Node *loop, const bool *outside)
{
    const Graph *body = loop->attr.body;
    const Result *limit = loop_limit(body);
    bool *varies = NEW_ARRAY(batcher->copier.b->arena, bool, body->nodes.count);
    EACH_NODE (node, body)
        varies[node->id] = node->op == OP_ARG && outside[loop->in[node->attr.arg.index]->id];
    for (bool grew = true; grew;) {
        grew = false;
        mark_varying(batcher, body, varies);
        VEC_EACH (Result, result, body->results) {
            bool *so_far = &varies[operand_arg(body, result->index)->id];
            if (!*so_far && (varies[result->value->id] || (limit && varies[operand_arg(body, limit->index)->id])))
                grew = *so_far = true;
        }
    }
    return varies;
}

static Node *set_results(Batcher *batcher, const Node *loop, Node *made, const bool *varies)
{
    const Graph *body = loop->attr.body;
    Node **results = loop_results(batcher->copier.b->arena, loop);
    for (int k = 0; k < body->results.count; k++) {
        if (results[k]) {
            batcher->copier.copies[results[k]->id] = ir_loop_result(batcher->copier.b, made, k);
            batcher->batched[results[k]->id] = varies[operand_arg(body, body->results.items[k].index)->id];
        }
    }
    return made;
}

/* Loops that run different turns cannot run as one. */
static Node *loop_over_batch(Batcher *batcher, const Node *loop)
{
    Copier *c = &batcher->copier;
    Builder *b = c->b;
    Copier one = copier_within(c, c->from);
    one.rewrite = NULL;
    const Size turn = ir_loop_open(b, "cell", batcher->count);
    VEC_EACH (Replacement, index, batcher->varying)
        copier_replace(&one, index->symbol, size_with(index->value, b->sizes->axes[0], turn));
    for (int k = 0; k < loop->count; k++) {
        const int id = loop->in[k]->id;
        one.copies[id] = batcher->batched[id] ? ir_at(b, c->copies[id], turn) : c->copies[id];
    }
    Node *copy = copy_plain(&one, (Node *)loop);
    for (int k = 0; k < loop->attr.body->results.count; k++)
        ir_loop_stack(b, ir_loop_result(b, copy, k));
    return ir_loop_close(b);
}

static Node *batch_loop(Batcher *batcher, const Node *loop)
{
    Copier *c = &batcher->copier;
    const Graph *body = loop->attr.body;
    const bool *varies = varying_in_body(batcher, loop, batcher->batched);
    const Result *limit = loop_limit(body);
    if (limit && varies[operand_arg(body, limit->index)->id])
        return set_results(batcher, loop, loop_over_batch(batcher, loop), varies);
    Node **operands = NEW_ARRAY(c->b->arena, Node *, loop->count);
    for (int k = 0; k < loop->count; k++) {
        const Node *arg = operand_arg(body, k);
        operands[k] = arg && varies[arg->id] ? batch_of(batcher, loop->in[k]) : copy_of(c, loop->in[k]);
    }
    Batcher *inner = batcher_within(batcher, body);
    Size index = ir_loop_open(c->b, size_symbol(body->index)->name, copy_size(c, body->count));
    copier_replace(&inner->copier, body->index, index);
    copy_diagonal(&inner->copier, inner->copier.from);
    EACH_NODE (node, body) {
        if (node->op != OP_ARG)
            continue;
        int k = node->attr.arg.index;
        inner->copier.copies[node->id] = result_from(body, k) ? ir_loop_start(c->b, operands[k]) : operands[k];
        inner->batched[node->id] = varies[node->id];
    }
    copy_needed(&inner->copier);
    VEC_EACH (Result, result, body->results) {
        const int so_far = operand_arg(body, result->index)->id;
        Node *value = varies[so_far] ? batch_result(inner, result) : copy_of(&inner->copier, result->value);
        ir_loop_set(c->b, result->kind, inner->copier.copies[so_far], value);
    }
    return set_results(batcher, loop, ir_loop_close(c->b), varies);
}

/* The gradient of an argument that all share is the sum of theirs. */
static Node *batch_rule(Batcher *batcher, const Node *custom)
{
    Copier *c = &batcher->copier;
    const Graph *body = custom->attr.body;
    Node *given = ir_rule_open(c->b, batch_of(batcher, custom->in[0]));
    Batcher *inner = batcher_within(batcher, body);
    EACH_NODE (node, body) {
        if (node->op != OP_ARG)
            continue;
        const Node *operand = node->attr.arg.kind == ARG_OPERAND ? custom->in[node->attr.arg.index] : NULL;
        const bool own = !operand || !node->attr.arg.index;
        inner->copier.copies[node->id] = !own ? c->copies[operand->id] : operand ? ir_rule_value(c->b) : given;
        inner->batched[node->id] = own || batcher->batched[operand->id];
    }
    copy_needed(&inner->copier);
    int count = body->results.count;
    Node **arguments = NEW_ARRAY(c->b->arena, Node *, count), **gradients = NEW_ARRAY(c->b->arena, Node *, count);
    for (int k = 0; k < count; k++) {
        const Node *operand = custom->in[body->results.items[k].index];
        arguments[k] = c->copies[operand->id];
        gradients[k] = batch_of(inner, body->results.items[k].value);
        if (!batcher->batched[operand->id])
            gradients[k] = ir_squeeze(c->b, ir_reduce(c->b, OP_SUM, gradients[k], AXIS(0)), AXIS(0));
    }
    return ir_rule_close(c->b, arguments, gradients, count);
}

static Node *batch_uniformly(Batcher *batcher, const Node *node)
{
    Node like = *node, *in[MOST_OPERANDS];
    for (int k = 0; k < node->count; k++)
        in[k] = batch_of(batcher, node->in[k]);
    like.shape = batch_shape(batcher, node->shape);
    if (node_has_size(node))
        like.attr.size = batch_size(batcher, node->attr.size);
    if (node_family(node) == FAMILY_REDUCTION)
        like.attr.axes <<= 1;
    return remake(batcher->copier.b, &like, in);
}

static Node *batch_node(Copier *c, Node *node)
{
    Batcher *batcher = c->context;
    bool varies = attributes_vary(batcher, node);
    for (int k = 0; k < node->count; k++) {
        copy_of(c, node->in[k]);
        varies |= batcher->batched[node->in[k]->id];
    }
    if (node->op == OP_RESULT)
        return c->copies[node->id];
    if (!varies) {
        c->rewrite = NULL;
        Node *copy = copy_plain(c, node);
        c->rewrite = batch_node;
        return copy;
    }
    batcher->batched[node->id] = true;
    switch (node->op) {
    case OP_VIEW:
    case OP_EMBED: return batch_view(batcher, node);
    case OP_CONTRACT: return batch_contraction(batcher, node);
    case OP_LOOP: return batch_loop(batcher, node);
    case OP_CUSTOM: return batch_rule(batcher, node);
    default: return node_is_convolution(node) ? batch_convolution(batcher, node) : batch_uniformly(batcher, node);
    }
}
