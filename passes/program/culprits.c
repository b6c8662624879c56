/* Each value gets a scalar: the first suspect whose infinities or NaNs it holds. A value that is finite clears it, so
 * that neither a mask of -inf nor a branch that `where` leaves out is blamed for what comes later. */
#include "passes/program/culprits.h"

#include "ir/copy.h"
#include "ir/model.h"
#include "runtime/exchange.h"

enum { NOBODY = INT32_MAX };

typedef struct {
    Nodes *culprits;
    Map numbers; /* by line, or by argument */
} Suspects;

typedef struct {
    Copier copier;
    Suspects *suspects;
    Node **blames; /* by id; NULL for nobody */
} Tracer;

static bool on_one_line(const Origin *a, const Origin *b)
{
    return a && b && a->span.file == b->span.file && a->span.line == b->span.line;
}

/* Only what leaves its line is looked at. A view makes nothing, and a loop's results have their turns' blame. */
static bool *find_tested(Arena *arena, const Graph *graph)
{
    bool *leaves = NEW_ARRAY(arena, bool, graph->nodes.count), *tested = NEW_ARRAY(arena, bool, graph->nodes.count);
    VEC_EACH (Result, result, graph->results)
        leaves[result->value->id] = true;
    EACH_NODE_BACKWARD (node, graph) {
        const bool passes = node_family(node) == FAMILY_VIEW || node->op == OP_RESULT || node->op == OP_LOOP;
        for (int k = 0; k < node->count; k++)
            leaves[node->in[k]->id] |= !on_one_line(node->origin, node->in[k]->origin) || (passes && leaves[node->id]);
        tested[node->id] = type_is_float(node->type) && !passes &&
                           (node->op == OP_ARG ? node->attr.arg.kind != ARG_OPERAND : leaves[node->id] && node->origin);
    }
    return tested;
}

static Node *suspect(Builder *b, Suspects *suspects, Node *node)
{
    const bool given = node->op == OP_ARG;
    const uintptr_t key[] = {given ? node->attr.arg.kind : (uintptr_t)node->origin->span.file,
                             (uintptr_t)(given ? node->attr.arg.index : node->origin->span.line)};
    void **number = map_slot(b->arena, &suspects->numbers, key, sizeof key);
    if (!*number) {
        VEC_PUSH(b->arena, *suspects->culprits, node);
        *number = arena_copy(b->arena, &suspects->culprits->count, sizeof(int));
    }
    return ir_number(b, TYPE_I64, *(int *)*number);
}

static Node *or_nobody(Builder *b, Node *blame)
{
    return blame ? blame : ir_number(b, TYPE_I64, NOBODY);
}

static Node *earlier(Builder *b, Node *x, Node *y)
{
    return !x || x == y ? y : !y ? x : ir_binary(b, OP_MINIMUM, x, y);
}

static Node *tested_blame(Tracer *t, Node *node, Node *inherited)
{
    Builder *b = t->copier.b;
    Node *zero = ir_number(b, node->type, 0), *nobody = or_nobody(b, NULL), *own = suspect(b, t->suspects, node);
    const Axes all = ALL_AXES(node->shape.rank);
    Node *sum = ir_squeeze(b, ir_reduce(b, OP_SUM, ir_binary(b, OP_MUL, copy_of(&t->copier, node), zero), all), all);
    if (inherited)
        own = ir_select(b, ir_binary(b, OP_EQ, inherited, nobody), own, inherited);
    return ir_select(b, ir_binary(b, OP_EQ, sum, zero), nobody, own);
}

static void trace_graph(Tracer *t);

static void trace_loop(Tracer *t, Node *loop)
{
    Builder *b = t->copier.b;
    const Graph *body = loop->attr.body;
    Tracer inner = {copy_loop_open(&t->copier, loop), t->suspects, NEW_ARRAY(b->arena, Node *, body->nodes.count)};
    EACH_NODE (node, body) {
        Node *blame = node->op == OP_ARG ? t->blames[loop->in[node->attr.arg.index]->id] : NULL;
        const bool changes = node->op == OP_ARG && result_from(body, node->attr.arg.index);
        inner.blames[node->id] = changes ? ir_loop_start(b, or_nobody(b, blame)) : blame;
    }
    trace_graph(&inner);
    VEC_EACH (Result, result, body->results) {
        Node *so_far = inner.blames[operand_arg(body, result->index)->id], *blame = inner.blames[result->value->id];
        ir_loop_set(b, RESULT_CARRY, so_far,
                    or_nobody(b, result->kind == RESULT_CARRY ? blame : earlier(b, so_far, blame)));
    }
    Node *made = t->copier.copies[loop->id] = copy_loop_close(&t->copier, &inner.copier, loop);
    Node **results = loop_results(b->arena, loop);
    for (int k = 0; k < body->results.count; k++)
        if (results[k] && type_is_float(results[k]->type))
            t->blames[results[k]->id] = ir_loop_result(b, made, k);
}

static void trace_graph(Tracer *t)
{
    Builder *b = t->copier.b;
    const bool *tested = find_tested(b->arena, t->copier.from);
    EACH_NODE (node, t->copier.from) {
        if (node->op == OP_LOOP)
            trace_loop(t, node);
        copy_of(&t->copier, node);
        if (node->op == OP_RESULT || !type_is_float(node->type))
            continue;
        b->origin = node->origin;
        Node **blame = &t->blames[node->id];
        for (int k = 0; k < (node->op == OP_CUSTOM ? 1 : node->count); k++)
            *blame = earlier(b, *blame, t->blames[node->in[k]->id]);
        if (tested[node->id])
            *blame = tested_blame(t, node, *blame);
    }
}

Graph *trace_culprit(Builder *b, const Graph *graph, int loss, Nodes *culprits)
{
    Graph *traced = ir_start(b);
    Suspects suspects = {culprits, {0}};
    Tracer t = {copier_new(b, graph), &suspects, NEW_ARRAY(b->arena, Node *, graph->nodes.count)};
    trace_graph(&t);
    copy_results(&t.copier);
    Node *blame = or_nobody(b, t.blames[graph_output(graph, loss)->id]);
    blame = ir_select(b, ir_binary(b, OP_EQ, blame, or_nobody(b, NULL)), ir_number(b, TYPE_I64, 0), blame);
    ir_result(b, RESULT_SCALAR, GRADC_CULPRIT, ir_cast(b, blame, TYPE_F64));
    return traced;
}
