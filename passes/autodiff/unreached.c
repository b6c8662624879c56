/* A silent zero gradient is the worst fault that a model can have, so each one gets a warning with its cause.
 * A gradient that would have to pass through a call of C is an error. */
#include "ir/autodiff/activity.h"
#include "passes/autodiff/autodiff.h"
#include "passes/autodiff/reach.h"

/* The first needed node at which a varied value stops having a gradient. */
static const Node *find_cut(Arena *arena, const Graph *graph, const bool *varied, const bool *needed)
{
    EACH_NODE (node, graph) {
        if (!needed[node->id] || varied[node->id])
            continue;
        if (node->op == OP_LOOP) {
            const Graph *body = node->attr.body;
            const Node *cut = find_cut(arena, body, varied_in_body(arena, node, varied), graph_needed(arena, body));
            if (cut)
                return cut;
            continue;
        }
        for (int k = 0; k < node->count; k++)
            if (varied[node->in[k]->id])
                return node;
    }
    return NULL;
}

static const char *cut_reason(Arena *arena, const Node *cut)
{
    switch (cut->op) {
    case OP_DETACH:
        return cut->attr.reason == DETACH_STATE ? "it goes into a state here, and no gradient flows into a state"
                                                : "this detach cuts it off";
    case OP_CAST:
        return arena_printf(arena, "this cast to %s cuts it off, as an integer has no gradient", type_name(cut->type));
    case OP_CUSTOM: return "the `grad fn` of this function gives it no gradient";
    case OP_ARGMAX: return "argmax cuts it off, as an integer has no gradient";
    default: return "this comparison cuts it off, as a bool has no gradient";
    }
}

static const Node *explain(Arena *arena, const Graph *graph, const Node *arg, const Node *loss)
{
    bool *varied = NEW_ARRAY(arena, bool, graph->nodes.count), *needed = NEW_ARRAY(arena, bool, graph->nodes.count);
    varied[arg->id] = needed[loss->id] = true;
    mark_varied(arena, graph, varied);
    graph_mark_operands(graph, needed);
    const Node *cut = find_cut(arena, graph, varied, needed);
    if (cut)
        return cut;
    /* It may still reach a later call's loss, through a state. */
    VEC_EACH (Result, result, graph->results)
        needed[result->value->id] |= result->kind == RESULT_STATE;
    graph_mark_operands(graph, needed);
    return find_cut(arena, graph, varied, needed);
}

typedef struct {
    Diagnostics *diagnostics;
    const Graph *graph;
    const Node *loss;
    const bool *useful;
    Reach reach;
    const Node **args[2]; /* inputs and variables */
} Survey;

static void warn_of(const Survey *survey, const Node *arg, const Origin *origin, const char *kind, const char *name)
{
    if (arg && reaches_arg(survey->reach, arg))
        return;
    Arena *arena = arena_new();
    bool by_turns = arg && survey->useful[arg->id];
    const Node *cut = arg && !by_turns ? explain(arena, survey->graph, arg, survey->loss) : NULL;
    report_warning(survey->diagnostics, origin, "the gradient of %s '%s' is always zero: %s", kind, name,
                   by_turns ? "it does not reach the loss in the number of turns that a loop runs"
                   : cut    ? "no gradient can flow to it from the loss"
                            : "the loss does not depend on it");
    if (cut)
        report_note(survey->diagnostics, cut->origin, "%s", cut_reason(arena, cut));
    arena_free(arena);
}

/* The first call of C that a gradient must pass through, or NULL. */
static const Node *find_call_on_path(Arena *arena, const Graph *graph, const bool *varied, const bool *useful)
{
    EACH_NODE (node, graph) {
        if (node->op == OP_CALL && varied[node->id] && useful[node->id])
            return node;
        if (node->op != OP_LOOP)
            continue;
        const Node *call = find_call_on_path(arena, node->attr.body, varied_in_body(arena, node, varied),
                                             useful_in_body(arena, node, useful));
        if (call)
            return call;
    }
    return NULL;
}

static void refuse_calls_on_path(const Model *model, const Survey *survey)
{
    bool *varied = NEW_ARRAY(model->arena, bool, survey->graph->nodes.count);
    EACH_NODE (node, survey->graph)
        varied[node->id] = is_trained(model, node);
    mark_varied(model->arena, survey->graph, varied);
    const Node *call = find_call_on_path(model->arena, survey->graph, varied, survey->useful);
    if (call)
        refuse_gradient_of_call(call, survey->diagnostics);
}

/* Of the gradients of one output. */
static Survey survey_of(const Model *model, int loss, Diagnostics *diagnostics)
{
    Arena *arena = model->arena;
    Graph trace = {.nodes = model->training.graph->nodes};
    VEC_EACH (Result, result, model->training.graph->results) {
        VEC_PUSH(arena, trace.results, *result);
        if (result->kind == RESULT_OUTPUT && result->index == model->outputs.count - 1)
            VEC_LAST(trace.results).value = graph_output(model->training.graph, loss);
    }
    const Graph *graph = simplify(&(Builder){.arena = arena, .sizes = model->sizes}, &trace);
    bool *useful = NEW_ARRAY(arena, bool, graph->nodes.count);
    Survey survey = {
        diagnostics,
        graph,
        model_loss(model, graph),
        useful,
        find_reach(arena, model, graph),
        {NEW_ARRAY(arena, const Node *, model->inputs.count), NEW_ARRAY(arena, const Node *, model->variables.count)}};
    useful[survey.loss->id] = true;
    mark_useful(arena, graph, useful);
    if (model->callees.count && !diagnostics->errors)
        refuse_calls_on_path(model, &survey);
    EACH_NODE (node, graph)
        if (node->op == OP_ARG)
            survey.args[node->attr.arg.kind == ARG_VARIABLE][node->attr.arg.index] = node;
    return survey;
}

/* That of an optimizer which trains the parameter; or else of the first that should; or NULL if none is over it. */
static const Survey *survey_for(const Model *model, const Survey *by_optimizer, int v)
{
    const Survey *found = NULL;
    for (int o = 0; o < model->optimizers.count; o++)
        if (model->optimizers.items[o].rules[v] && (!found || by_optimizer[o].reach.variables[v]))
            found = &by_optimizer[o];
    return found;
}

void warn_of_unreached(const Model *model, Diagnostics *diagnostics)
{
    const int loss = model->outputs.count - 1;
    const Survey own = survey_of(model, loss, diagnostics);
    Survey *by_optimizer = NEW_ARRAY(model->arena, Survey, model->optimizers.count);
    for (int o = 0; o < model->optimizers.count; o++) {
        const int minimised = model->optimizers.items[o].loss;
        by_optimizer[o] = minimised == loss ? own : survey_of(model, minimised, diagnostics);
    }
    for (int k = 0; k < model->inputs.count; k++) {
        const Port *input = &model->inputs.items[k];
        if (input->grad)
            warn_of(&own, own.args[0][k], input->origin, "input", input->name);
    }
    for (int k = 0; k < model->variables.count; k++) {
        const Variable *variable = &model->variables.items[k];
        const Survey *survey = model->optimizers.count ? survey_for(model, by_optimizer, k) : &own;
        if (survey && variable->role == ROLE_PARAMETER && shape_bound(variable->shape))
            warn_of(survey, survey->args[1][k], variable->origin, "parameter", variable->name);
    }
}
