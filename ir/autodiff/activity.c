#include "ir/autodiff/activity.h"

#include "ir/copy.h"

bool is_trained(const Model *model, const Node *node)
{
    if (node->op != OP_ARG || node->attr.arg.kind == ARG_SCALAR)
        return false;
    int index = node->attr.arg.index;
    return node->attr.arg.kind == ARG_INPUT ? model->inputs.items[index].grad
                                            : model->variables.items[index].role == ROLE_PARAMETER;
}

bool passes_gradient(const Node *node, int k)
{
    if (!type_is_float(node->type) || !type_is_float(node->in[k]->type) || node->op == OP_DETACH)
        return false;
    if (node->op != OP_CUSTOM)
        return true;
    VEC_EACH (Result, result, node->attr.body->results)
        if (result->index == k)
            return true;
    return false;
}

bool *varied_in_body(Arena *arena, const Node *loop, const bool *varied)
{
    const Graph *body = loop->attr.body;
    bool *inner = NEW_ARRAY(arena, bool, body->nodes.count);
    EACH_NODE (node, body)
        inner[node->id] = node->op == OP_ARG && varied[loop->in[node->attr.arg.index]->id];
    for (bool grew = true; grew;) {
        grew = false;
        mark_varied(arena, body, inner);
        VEC_EACH (Result, result, body->results) {
            bool *so_far = &inner[operand_arg(body, result->index)->id];
            if (inner[result->value->id] && !*so_far)
                grew = *so_far = true;
        }
    }
    return inner;
}

static void mark_varied_results(Arena *arena, const Node *loop, bool *varied)
{
    const Graph *body = loop->attr.body;
    const bool *inner = varied_in_body(arena, loop, varied);
    Node **results = loop_results(arena, loop);
    for (int k = 0; k < body->results.count; k++)
        if (results[k])
            varied[results[k]->id] = inner[operand_arg(body, body->results.items[k].index)->id];
}

void mark_varied(Arena *arena, const Graph *graph, bool *varied)
{
    EACH_NODE (node, graph) {
        if (node->op == OP_LOOP)
            mark_varied_results(arena, node, varied);
        for (int k = 0; k < node->count; k++)
            varied[node->id] |= varied[node->in[k]->id] && passes_gradient(node, k);
    }
}

bool *useful_in_body(Arena *arena, const Node *loop, const bool *useful)
{
    const Graph *body = loop->attr.body;
    bool *inner = NEW_ARRAY(arena, bool, body->nodes.count);
    Node **results = loop_results(arena, loop);
    for (int k = 0; k < body->results.count; k++)
        inner[operand_arg(body, body->results.items[k].index)->id] = results[k] && useful[results[k]->id];
    for (bool grew = true; grew;) {
        grew = false;
        VEC_EACH (Result, result, body->results)
            if (inner[operand_arg(body, result->index)->id] && !inner[result->value->id])
                grew = inner[result->value->id] = true;
        mark_useful(arena, body, inner);
    }
    return inner;
}

void mark_useful_operands(Arena *arena, const Node *loop, bool *useful)
{
    const bool *inner = useful_in_body(arena, loop, useful);
    EACH_NODE (node, loop->attr.body)
        if (node->op == OP_ARG && inner[node->id])
            useful[loop->in[node->attr.arg.index]->id] = true;
}

void mark_useful(Arena *arena, const Graph *graph, bool *useful)
{
    EACH_NODE_BACKWARD (node, graph) {
        if (node->op == OP_LOOP)
            mark_useful_operands(arena, node, useful);
        for (int k = 0; useful[node->id] && k < node->count; k++)
            useful[node->in[k]->id] |= passes_gradient(node, k);
    }
}
