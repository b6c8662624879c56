/* Writes out the turns of short loops, as they were before layers were rolled. */
#include "passes/rewrite/rewrite.h"
#include "passes/target/cost.h"

bool is_short_loop(const Node *node)
{
    enum { MOST_NODES = 4000 };
    const Graph *body = node->op == OP_LOOP ? node->attr.body : NULL;
    return body && !loop_limit(body) && size_is_fixed(body->count) && body->count->low * graph_size(body) <= MOST_NODES;
}

/* Whether a product follows a reduction over a first axis, as a batch's statistics are; or a carried tensor does. */
static bool waits_for_a_batch(Arena *arena, const Graph *graph)
{
    bool *waits = NEW_ARRAY(arena, bool, graph->nodes.count);
    EACH_NODE (node, graph) {
        const Axes long_axes = node_family(node) == FAMILY_REDUCTION ? shape_long_axes(node->in[0]->shape) : 0;
        waits[node->id] = long_axes && node->attr.axes & long_axes & -long_axes;
        for (int k = 0; k < node->count; k++)
            waits[node->id] |= waits[node->in[k]->id];
        if (waits[node->id] && node_family(node) == FAMILY_HEAVY)
            return true;
    }
    VEC_EACH (Result, result, graph->results)
        if (result->kind == RESULT_CARRY && waits[result->value->id] && shape_long_axes(result->value->shape))
            return true;
    return false;
}

static bool is_loop_of_phases(Arena *arena, const Node *node)
{
    enum { MOST_TURNS = 12 };
    return is_short_loop(node) && node->attr.body->count->low <= MOST_TURNS &&
           waits_for_a_batch(arena, node->attr.body);
}

bool has_phases(Arena *arena, const Graph *graph)
{
    EACH_NODE (node, graph)
        if (is_loop_of_phases(arena, node))
            return true;
    return waits_for_a_batch(arena, graph);
}

static Node *unroll_if_it_waits(Copier *c, Node *loop)
{
    return is_loop_of_phases(c->b->arena, loop) ? unroll_loop(c, loop) : NULL;
}

Graph *unroll_phases(Builder *b, const Graph *graph)
{
    return copy_graph(b, graph, unroll_if_it_waits, NULL);
}
