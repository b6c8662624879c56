#include "ir/model.h"

const char *state_label(Arena *arena, const Optimizer *optimizer, const char *state)
{
    return arena_printf(arena, "%s%s%s", optimizer->name, *optimizer->name ? "." : "", state);
}

Node *graph_output(const Graph *graph, int output)
{
    VEC_EACH (Result, result, graph->results)
        if (result->kind == RESULT_OUTPUT && result->index == output)
            return result->value;
    return NULL;
}

Node *model_loss(const Model *model, const Graph *graph)
{
    return model->has_loss ? graph_output(graph, model->outputs.count - 1) : NULL;
}

static void mark_sources(Arena *arena, const Graph *graph, bool *marked);

/* Marks the operands that one result of a loop depends on, over any number of turns. */
static void mark_loop_sources(Arena *arena, const Node *loop, int result, bool *marked)
{
    const Graph *body = loop->attr.body;
    bool *read = NEW_ARRAY(arena, bool, loop->count), *inside = NEW_ARRAY(arena, bool, body->nodes.count);
    read[body->results.items[result].index] = true;
    for (bool grew = true; grew;) {
        grew = false;
        VEC_EACH (Result, turn, body->results)
            inside[turn->value->id] |= read[turn->index];
        mark_sources(arena, body, inside);
        for (int k = 0; k < loop->count; k++) {
            const Node *arg = operand_arg(body, k);
            if (arg && inside[arg->id] && !read[k])
                grew = read[k] = true;
            marked[loop->in[k]->id] |= read[k];
        }
    }
}

/* As graph_mark_operands, but a loop's results are told apart. */
static void mark_sources(Arena *arena, const Graph *graph, bool *marked)
{
    EACH_NODE_BACKWARD (node, graph) {
        if (marked[node->id] && node->op == OP_RESULT)
            mark_loop_sources(arena, node->in[0], node->attr.result, marked);
        for (int k = 0; marked[node->id] && node->op != OP_RESULT && k < node->count; k++)
            marked[node->in[k]->id] = true;
    }
}

const Patch *trace_patch(const Trace *trace, const Node *node)
{
    return map_get(&trace->patches, &node, sizeof node);
}

/* A patch may come down to one of its operands, and is then none. */
void trace_note_patch(Arena *arena, Trace *trace, const Node *after, Patch patch)
{
    if (after->id > patch.before->id && after->id > patch.values->id)
        *map_slot(arena, &trace->patches, &after, sizeof after) = arena_copy(arena, &patch, sizeof patch);
}

void rewrite_trace(Builder *b, Trace *trace, Rewrite *rewrite, void *context)
{
    const Trace old = *trace;
    trace->graph = ir_start(b);
    trace->patches = (Map){0};
    Copier c = copier_new(b, old.graph);
    c.rewrite = rewrite;
    c.context = context;
    copy_needed(&c);
    copy_results(&c);
    EACH_NODE (node, old.graph) {
        const Patch *patch = c.copies[node->id] ? trace_patch(&old, node) : NULL;
        if (!patch)
            continue;
        Patch copy = copy_patch(&c, patch);
        copy.before = copy_of(&c, patch->before);
        trace_note_patch(b->arena, trace, c.copies[node->id], copy);
    }
}

bool model_carries_state(const Model *model)
{
    if (!model->has_loss)
        return false;
    const Graph *graph = model->training.graph;
    bool *marked = NEW_ARRAY(model->arena, bool, graph->nodes.count);
    bool *changed = NEW_ARRAY(model->arena, bool, model->variables.count);
    VEC_EACH (Result, result, graph->results)
        if (result->kind == RESULT_STATE)
            changed[result->index] = true;
    VEC_EACH (Result, result, graph->results)
        marked[result->value->id] |= result->kind == RESULT_OUTPUT && model->outputs.items[result->index].loss;
    mark_sources(model->arena, graph, marked);
    EACH_NODE (node, graph)
        if (marked[node->id] && node->op == OP_ARG && node->attr.arg.kind == ARG_VARIABLE &&
            changed[node->attr.arg.index])
            return true;
    return false;
}

typedef struct {
    const Node *node;
    double bytes;
} Largest;

static void find_largest(const Graph *graph, double turns, Largest *largest)
{
    EACH_NODE (node, graph) {
        double bytes = turns * (double)node_bytes(node);
        if (node->op == OP_LOOP)
            find_largest(node->attr.body, turns * (double)node->attr.body->count->high, largest);
        else if (!largest->node || bytes > largest->bytes)
            *largest = (Largest){node, bytes};
    }
}

const Origin *model_largest(const Model *model)
{
    Largest largest = {0};
    find_largest(model->has_loss ? model->training.graph : model->evaluation.graph, 1, &largest);
    return largest.node ? largest.node->origin : NULL;
}

void refuse_gradient_of_call(const Node *call, Diagnostics *diagnostics)
{
    const char *name = call->attr.callee->name;
    report_error(diagnostics, call->origin,
                 "the gradient of the C function '%s' is not known; write a 'grad fn %s', or detach its arguments",
                 name, name);
    explain_callee(call->attr.callee, diagnostics);
}

void explain_callee(const Callee *callee, Diagnostics *diagnostics)
{
    report_note(diagnostics, &callee->obstacle_origin, "'%s' is called, not translated, because %s", callee->name,
                callee->obstacle);
}
