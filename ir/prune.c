/* Dead code. The builder does the algebra and shares equal nodes while the graph is copied. */
#include "ir/prune.h"

static bool changes_nothing(const Graph *body, const Result *result)
{
    if (body->count->high <= 0)
        return true;
    return result->kind == RESULT_CARRY ? result->value == operand_arg(body, result->index)
                                        : node_is_const(result->value, 0);
}

/* The results that are used after the loop, and those that they read. */
static bool *live_results(Arena *arena, const Graph *body, Node **used)
{
    bool *live = NEW_ARRAY(arena, bool, body->results.count), *needed = NEW_ARRAY(arena, bool, body->nodes.count);
    const Result *limit = loop_limit(body);
    for (bool grew = true; grew;) {
        grew = false;
        for (int k = 0; k < body->results.count; k++) {
            const Result *result = &body->results.items[k];
            const bool wanted = used[k] || needed[operand_arg(body, result->index)->id] || result == limit;
            if (!live[k] && wanted && !changes_nothing(body, result))
                grew = live[k] = needed[result->value->id] = true;
        }
        graph_mark_operands(body, needed);
    }
    return live;
}

static Node *prune_loop(Copier *c, Node *loop)
{
    if (loop->op != OP_LOOP)
        return NULL;
    Builder *b = c->b;
    const Graph *body = loop->attr.body;
    Node **used = loop_results(b->arena, loop), pruned = *loop;
    void **known = map_slot(b->arena, c->context, &c->from->nodes.items, sizeof c->from->nodes.items);
    const bool *needed = *known = *known ? *known : graph_needed(b->arena, c->from);
    for (int k = 0; k < body->results.count; k++)
        used[k] = used[k] && needed[used[k]->id] ? used[k] : NULL;
    const bool *live = live_results(b->arena, body, used);
    Graph kept = {.nodes = body->nodes,
                  .args = body->args,
                  .index = body->index,
                  .count = body->count,
                  body->diagonal,
                  body->tiles,
                  body->parallel,
                  body->chain};
    for (int k = 0; k < body->results.count; k++)
        if (live[k])
            VEC_PUSH(b->arena, kept.results, body->results.items[k]);
    pruned.attr.body = &kept;

    Copier inner = copy_loop_open(c, &pruned);
    copy_needed(&inner);
    Node *made = copy_loop_close(c, &inner, &pruned);
    for (int k = 0, number = 0; k < body->results.count; number += live[k++])
        if (used[k])
            c->copies[used[k]->id] =
                live[k] ? ir_loop_result(b, made, number) : c->copies[loop->in[body->results.items[k].index]->id];
    return made;
}

static bool has_loop(const Graph *graph)
{
    EACH_NODE (node, graph)
        if (node->op == OP_LOOP)
            return true;
    return false;
}

static bool has_dead_nodes(Arena *arena, const Graph *graph)
{
    const bool *needed = graph_needed(arena, graph);
    EACH_NODE (node, graph) {
        const bool starts = node->op == OP_ARG && graph->count && result_from(graph, node->attr.arg.index);
        if ((!needed[node->id] && !starts) || (node->op == OP_LOOP && has_dead_nodes(arena, node->attr.body)))
            return true;
    }
    return false;
}

Graph *simplify(Builder *b, const Graph *graph)
{
    /* Pruning a loop leaves its unused operands dead, for the next round. */
    while (true) {
        Graph *simpler = copy_graph(b, graph, prune_loop, &(Map){0});
        if (!has_loop(graph) || !has_dead_nodes(b->arena, simpler) || graph_size(simpler) >= graph_size(graph))
            return simpler;
        graph = simpler;
    }
}

Node *without_gradient_marks(Copier *c, Node *node)
{
    return node->op == OP_DETACH || node->op == OP_CUSTOM ? copy_of(c, node->in[0]) : NULL;
}

Graph *drop_gradient_marks(Builder *b, const Graph *graph)
{
    return copy_graph(b, graph, without_gradient_marks, NULL);
}
