#include "ir/graph.h"

void graph_mark_operands(const Graph *graph, bool *marked)
{
    EACH_NODE_BACKWARD (node, graph)
        for (int k = 0; marked[node->id] && k < node->count; k++)
            marked[node->in[k]->id] = true;
}

bool *graph_needed(Arena *arena, const Graph *graph)
{
    bool *needed = NEW_ARRAY(arena, bool, graph->nodes.count);
    VEC_EACH (Result, result, graph->results)
        needed[result->value->id] = true;
    graph_mark_operands(graph, needed);
    return needed;
}

int *graph_uses(Arena *arena, const Graph *graph)
{
    int *uses = NEW_ARRAY(arena, int, graph->nodes.count);
    VEC_EACH (Result, result, graph->results)
        uses[result->value->id]++;
    EACH_NODE_BACKWARD (node, graph)
        for (int k = 0; uses[node->id] && k < node->count; k++)
            uses[node->in[k]->id]++;
    return uses;
}

const Node *graph_find(Arena *arena, const Graph *graph, Op op)
{
    const bool *needed = graph_needed(arena, graph);
    EACH_NODE (node, graph) {
        const Node *found = !needed[node->id]     ? NULL
                            : node->op == op      ? node
                            : node_has_body(node) ? graph_find(arena, node->attr.body, op)
                                                  : NULL;
        if (found)
            return found;
    }
    return NULL;
}

int64_t graph_size(const Graph *graph)
{
    int64_t count = graph->nodes.count;
    EACH_NODE (node, graph)
        count += node->op == OP_LOOP ? graph_size(node->attr.body) : 0;
    return count;
}

Family node_family(const Node *node)
{
    return op_info[node->op].family;
}

bool node_is_view(const Node *node)
{
    return node->op == OP_RESHAPE || (node->op == OP_VIEW && node->count == 1);
}

bool node_is_convolution(const Node *node)
{
    return node_family(node) == FAMILY_HEAVY && node->op != OP_CONTRACT;
}

bool node_has_body(const Node *node)
{
    return node->op == OP_LOOP || node->op == OP_CUSTOM;
}

bool node_has_size(const Node *node)
{
    return node->op == OP_INDEX || node->op == OP_CHECK;
}

const Node *behind_views(const Node *node)
{
    while (node_is_view(node))
        node = node->in[0];
    return node;
}

int node_map_length(const Node *node)
{
    return node->op == OP_VIEW ? node->in[0]->shape.rank : node->op == OP_EMBED ? node->shape.rank : 0;
}

bool node_mentions(const Node *node, Size symbol)
{
    bool found = node_has_size(node) && size_mentions(node->attr.size, symbol);
    found |= shape_mentions(node->shape, symbol);
    for (int k = 0; k < node_map_length(node); k++)
        found |= size_mentions(node->attr.map[k], symbol);
    if (node_has_body(node))
        EACH_NODE (inner, node->attr.body)
            found = found || node_mentions(inner, symbol);
    return found || (node->op == OP_LOOP && size_mentions(node->attr.body->count, symbol));
}

/* A loop's result counts if it only collects such values, as a tape does. */
bool node_is_bf16(const Node *node)
{
    while (node->op == OP_VIEW || node->op == OP_RESHAPE)
        node = node->in[0];
    if (node->op != OP_RESULT)
        return node->op == OP_BF16;
    const Node *loop = node->in[0];
    const Result *result = &loop->attr.body->results.items[node->attr.result];
    return result->kind >= RESULT_PLACE && result->value->op == OP_EMBED && result->value->count == 1 &&
           node_is_bf16(result->value->in[0]) && node_is_const(loop->in[result->index], 0);
}

static int64_t bytes_at(const Node *node, int64_t each)
{
    const int64_t limit = INT64_MAX >> 16; /* so that many can be added up */
    int64_t elements = shape_bound(node->shape);
    return (elements < limit ? elements : limit) * each;
}

int64_t node_plain_bytes(const Node *node)
{
    return bytes_at(node, type_bytes(node->type));
}

int64_t node_bytes(const Node *node)
{
    return bytes_at(node, node_is_bf16(node) ? 2 : type_bytes(node->type));
}

/* A first computation of SPREAD marks its own terms with ~0, only to keep them apart. */
bool node_is_copy(const Node *node)
{
    return node->copy != 0 && node->copy != ~0;
}

bool node_is_const(const Node *node, double value)
{
    return node->op == OP_CONST &&
           (type_is_float(node->type) ? node->attr.value.f : (double)node->attr.value.i) == value;
}

const Result *result_from(const Graph *body, int operand)
{
    VEC_EACH (Result, result, body->results)
        if (result->kind >= RESULT_CARRY && result->index == operand)
            return result;
    return NULL;
}

const Result *loop_limit(const Graph *body)
{
    VEC_EACH (Result, result, body->results)
        if (op_is_limit(result->value->op))
            return result;
    return NULL;
}

Node *operand_arg(const Graph *body, int operand)
{
    return operand < body->args.count ? body->args.items[operand] : NULL;
}

void product_terms(const Node *node, Shape terms[2])
{
    if (node->op != OP_CONTRACT) {
        terms[0] = (node->op == OP_CONV ? node : node->in[node->op == OP_CONV_WEIGHT])->shape;
        terms[1] = shape_remove((node->op == OP_CONV_WEIGHT ? node : node->in[1])->shape, AXIS(0));
        return;
    }
    Axes shared = 0;
    for (int k = 0; k < node->in[1]->shape.rank; k++)
        if (node->attr.labels.of[1][k] < node->in[0]->shape.rank) /* labels are numbered by first use */
            shared |= AXIS(k);
    terms[0] = node->in[0]->shape;
    terms[1] = shape_remove(node->in[1]->shape, shared);
}
