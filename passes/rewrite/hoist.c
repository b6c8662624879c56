/* Moves work to before a loop. */
#include "ir/batch.h"
#include "ir/views.h"
#include "passes/rewrite/rewrite.h"

/* For each node of a loop's body, whether it depends on something that the loop changes, or on its index. */
static bool *find_changing(Arena *arena, const Graph *body, bool by_index)
{
    bool *changing = NEW_ARRAY(arena, bool, body->nodes.count);
    EACH_NODE (node, body) {
        /* A check must not fail in a loop of no turns. */
        bool changes = node->op == OP_ARG ? result_from(body, node->attr.arg.index) != NULL
                                          : node->op == OP_CHECK || op_is_limit(node->op) ||
                                                (by_index && node_mentions(node, body->index));
        for (int k = 0; k < node->count; k++)
            changes |= changing[node->in[k]->id];
        changing[node->id] = changes;
    }
    return changing;
}

static void pass_operands(Copier *c, const Node *loop, Node **copies)
{
    EACH_NODE (node, loop->attr.body)
        if (node->op == OP_ARG)
            copies[node->id] = copy_of(c, loop->in[node->attr.arg.index]);
}

/* What a branch computes stays in it. */
static Node *hoist_from(Copier *c, Node *loop)
{
    if (loop->op != OP_LOOP || (loop_limit(loop->attr.body) && loop->attr.body->count->high <= 1))
        return NULL;
    const Graph *body = loop->attr.body;
    const bool *changing = find_changing(c->b->arena, body, true);
    Copier outside = copier_within(c, body);
    pass_operands(c, loop, outside.copies);
    EACH_NODE (node, body)
        if (!changing[node->id])
            copy_of(&outside, node);
    Copier inner = copy_loop_open(c, loop);
    EACH_NODE (node, body)
        if (!changing[node->id])
            inner.copies[node->id] = outside.copies[node->id];
    copy_needed(&inner);
    return copy_loop_close(c, &inner, loop);
}

Graph *hoist_invariants(Builder *b, const Graph *graph)
{
    return copy_graph(b, graph, hoist_from, NULL);
}

int64_t shared_only(const Node *product, int side, int other)
{
    const Node *sides[] = {product->in[0], product->in[1], product};
    int third = 3 - side - other;
    Axes elsewhere = 0;
    for (int k = 0; k < sides[side]->shape.rank; k++)
        for (int j = 0; j < sides[third]->shape.rank; j++)
            if (product->attr.labels.of[side][k] == product->attr.labels.of[third][j])
                elsewhere |= AXIS(k);
    return shape_bound(shape_remove(sides[side]->shape, elsewhere));
}

static bool is_thin_product(const Node *node, const bool *changing)
{
    if (node->op != OP_CONTRACT || changing[node->in[0]->id] == changing[node->in[1]->id])
        return false;
    return shared_only(node, changing[node->in[1]->id], 2) < FEW_ROWS && node->shape.rank < MODEL_RANK;
}

static void mark_users(const Graph *body, bool *marked)
{
    EACH_NODE (node, body)
        for (int k = 0; k < node->count; k++)
            marked[node->id] |= marked[node->in[k]->id];
}

/* For each node of the body, whether all its turns are to be computed at once, before the loop. */
static bool *choose_lifted(Arena *arena, const Graph *body, Lifting lifting)
{
    bool *stays = find_changing(arena, body, false), *lifted = NEW_ARRAY(arena, bool, body->nodes.count);
    const bool *changing = find_changing(arena, body, true);
    const bool limited = loop_limit(body) != NULL; /* most of its turns may never run */
    EACH_NODE (node, body)
        stays[node->id] |= limited || node->op == OP_LOOP || node->shape.rank >= MAX_RANK - 3 ||
                           shape_mentions(node->shape, body->index) ||
                           (node_is_convolution(node) && (lifting != LIFT_ALL || changing[node->in[1]->id]));
    VEC_EACH (Result, result, body->results)
        stays[result->value->id] |= result->value->op == OP_EMBED;
    mark_users(body, stays);
    EACH_NODE (node, body)
        lifted[node->id] = changing[node->id] && node_is_convolution(node);
    mark_users(body, lifted);
    EACH_NODE (node, body)
        lifted[node->id] = !stays[node->id] && (lifted[node->id] || is_thin_product(node, changing));
    return lifted;
}

bool lifts_a_convolution(Arena *arena, const Graph *body)
{
    const bool *lifted = choose_lifted(arena, body, LIFT_ALL);
    EACH_NODE (node, body)
        if (lifted[node->id] && node_is_convolution(node))
            return true;
    return false;
}

static Node *lift_from(Copier *c, Node *loop)
{
    if (loop->op != OP_LOOP || loop->attr.body->diagonal.count)
        return NULL;
    Builder *b = c->b;
    const Graph *body = loop->attr.body;
    const bool *lifted = choose_lifted(b->arena, body, *(const Lifting *)c->context);
    Batcher *batcher = batcher_new(b, body, copy_size(c, body->count));
    VEC_EACH (Replacement, replacement, c->sizes)
        copier_replace(&batcher->copier, replacement->symbol, replacement->value);
    VEC_PUSH(b->arena, batcher->varying, (Replacement){body->index, b->sizes->axes[0]});
    pass_operands(c, loop, batcher->copier.copies);
    EACH_NODE (node, body)
        if (lifted[node->id])
            batch_of(batcher, node);
    Copier inner = copy_loop_open(c, loop);
    EACH_NODE (node, body)
        if (lifted[node->id])
            inner.copies[node->id] = ir_at(b, batch_of(batcher, node), b->graph->index);
    copy_needed(&inner);
    return copy_loop_close(c, &inner, loop);
}

Graph *lift_products(Builder *b, const Graph *graph, Lifting lifting)
{
    return copy_graph(b, graph, lift_from, &lifting);
}
