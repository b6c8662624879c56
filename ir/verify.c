/* Checks that a graph is well formed. */
#include "ir/inspect.h"

typedef struct Scope {
    Arena *arena;
    const Node *owner; /* of the graph being checked */
    const struct Scope *outer;
} Scope;

static const char *check_graph(const Scope *scope, const Graph *graph);

static bool size_in_scope(const Scope *scope, Size size, int rank)
{
    SizeList symbols = {0};
    if (size->indexed)
        size_free_symbols(size, scope->arena, &symbols);
    VEC_EACH (Size, symbol, symbols) {
        bool found = size_symbol(*symbol)->kind == SYMBOL_DIM;
        for (const Scope *s = scope; s->owner && !found; s = s->outer)
            found = s->owner->op == OP_LOOP && s->owner->attr.body->index == *symbol;
        if (!found)
            return false;
    }
    return !(size->axes >> rank);
}

static bool same_kind(const Node *a, const Node *b)
{
    return a->type == b->type && shape_equal(a->shape, b->shape);
}

static const char *check_elementwise(const Node *node)
{
    const Node *last = node->in[node->count - 1];
    for (int k = 0; k < node->count; k++) {
        if (!shape_equal(node->in[k]->shape, node->shape))
            return "an operand has another shape";
        if (node->in[k]->type != (node->op == OP_SELECT && k == 0 ? TYPE_BOOL : last->type))
            return "operands differ in type";
    }
    const OpInfo *info = &op_info[node->op];
    if ((info->float_form || info->integer_form) &&
        !(type_is_float(last->type) ? info->float_form : info->integer_form))
        return "the op does not take that type";
    return NULL;
}

static const char *check_call(const Node *node)
{
    int k = 0;
    VEC_EACH (CalleeParameter, parameter, node->attr.callee->parameters) {
        if (parameter->fixed)
            continue;
        if (k == node->count || node->in[k]->type != parameter->type || !shape_equal(node->in[k]->shape, node->shape))
            return "an operand is unlike its parameter";
        k++;
    }
    return k == node->count && k >= 1 && k <= MOST_OPERANDS ? NULL : "it has the wrong number of operands";
}

static const char *check_map(const Scope *scope, const Node *node)
{
    Shape domain = node->op == OP_VIEW ? node->shape : node->in[0]->shape;
    for (int k = 0; k < node_map_length(node); k++)
        if (!size_in_scope(scope, node->attr.map[k], domain.rank))
            return "the map has a symbol that is out of scope";
    if (node->count > 1 && (node->in[1]->type != TYPE_I64 || !shape_equal(node->in[1]->shape, domain)))
        return "the index has the wrong type or shape";
    return NULL;
}

static const char *check_contraction(const Node *node)
{
    Size sizes[3 * MAX_RANK] = {0};
    int uses[3 * MAX_RANK] = {0};
    for (int side = 0; side < 3; side++) {
        Shape shape = (side < 2 ? node->in[side] : node)->shape;
        for (int k = 0; k < shape.rank; k++) {
            int label = (unsigned char)node->attr.labels.of[side][k];
            if (uses[label]++ && sizes[label] != shape.axis[k])
                return "a label has two sizes";
            sizes[label] = shape.axis[k];
        }
    }
    for (int label = 0; label < LENGTH(uses); label++)
        if (uses[label] == 1)
            return "a label is used once";
    return NULL;
}

static const char *check_body(const Scope *scope, const Node *node)
{
    VEC_EACH (Result, result, node->attr.body->results)
        if (result->index >= node->count || !same_kind(result->value, node->in[result->index]))
            return "a result is unlike its operand";
    VEC_EACH (Result, result, node->attr.body->results)
        if (result->kind >= RESULT_PLACE && result->value->op != OP_EMBED && result->value->op != OP_CONST &&
            node->attr.body->count->high > 1)
            return "a placed result is not an embedding";
    return check_graph(&(Scope){scope->arena, node, scope}, node->attr.body);
}

static bool is_the_limit(const Node *node)
{
    const Result *limit = loop_limit(node->graph);
    return limit && limit->value == node && limit->kind == RESULT_CARRY && node->type == TYPE_I64 && !node->shape.rank;
}

static const char *check_node(const Scope *scope, const Node *node)
{
    for (int k = 0; k < node->count; k++)
        if (node->in[k]->graph != node->graph || node->in[k]->id >= node->id)
            return "an operand does not come before it in its graph";
    for (int k = 0; k < node->shape.rank; k++)
        if (!size_in_scope(scope, node->shape.axis[k], 0))
            return "the shape has a symbol that is out of scope";
    switch (node->op) {
    case OP_ARG:
        if (node->attr.arg.kind != ARG_OPERAND)
            return NULL;
        return scope->owner && node->attr.arg.index < scope->owner->count &&
                       same_kind(node, scope->owner->in[node->attr.arg.index])
                   ? NULL
                   : "it is unlike its operand";
    case OP_INDEX: return size_in_scope(scope, node->attr.size, node->shape.rank) ? NULL : "a symbol is out of scope";
    case OP_VIEW:
    case OP_EMBED: return check_map(scope, node);
    case OP_STOP:
    case OP_START: return is_the_limit(node) ? NULL : "it is not its loop's limit";
    case OP_CALL: return check_call(node);
    case OP_CONTRACT: return check_contraction(node);
    case OP_LOOP:
    case OP_CUSTOM: return check_body(scope, node);
    case OP_RESULT: return node->in[0]->op == OP_LOOP ? NULL : "its operand is no loop";
    default: return node_family(node) == FAMILY_ELEMENTWISE ? check_elementwise(node) : NULL;
    }
}

static const char *check_graph(const Scope *scope, const Graph *graph)
{
    EACH_NODE (node, graph) {
        const char *fault = node->graph == graph ? check_node(scope, node) : "it belongs to another graph";
        if (fault)
            return arena_printf(scope->arena, "%%%d, %s: %s", node->id, op_info[node->op].name, fault);
    }
    VEC_EACH (Result, result, graph->results)
        if (result->value->graph != graph)
            return "a result belongs to another graph";
    return NULL;
}

const char *graph_fault(Arena *arena, const Graph *graph)
{
    return check_graph(&(Scope){.arena = arena}, graph);
}
