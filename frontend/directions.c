/* A Hessian-vector product is the gradient of the loss's tangent. So forward mode is all that is added here, and the
 * passes plan the backward pass as they do any other. */
#include "frontend/directions.h"

#include "ir/autodiff/functions.h"

static void add_direction(Model *model, Port of, ArgKind kind, int index)
{
    Text name = {.arena = model->arena};
    for (const char *at = of.name; *at; at++)
        text_append(&name, *at == '.' ? "_" : at, 1);
    text_add(&name, "_direction");
    of.direction = (Direction){of.name, kind, index};
    of.name = text_string(&name);
    of.grad = false;
    VEC_PUSH(model->arena, model->inputs, of);
}

static void add_inputs(Model *model)
{
    for (int k = 0, count = model->inputs.count; k < count; k++)
        if (model->inputs.items[k].grad)
            add_direction(model, model->inputs.items[k], ARG_INPUT, k);
    for (int v = 0; v < model->variables.count; v++) {
        const Variable *of = &model->variables.items[v];
        if (of->role == ROLE_PARAMETER)
            add_direction(model, (Port){of->name, of->type, of->shape, .origin = of->origin}, ARG_VARIABLE, v);
    }
}

static void seed(const Model *model, Sweep *s)
{
    for (int k = 0; k < model->inputs.count; k++) {
        const Port *input = &model->inputs.items[k];
        const Direction of = input->direction;
        Node *arg = of.name ? ir_arg(s->b, of.kind, of.index, input->type, input->shape) : NULL;
        if (arg && arg->id < s->forward) {
            s->varied[arg->id] = true;
            sweep_add(s, arg, ir_arg(s->b, ARG_INPUT, k, input->type, input->shape));
        }
    }
}

/* The same value, whose gradient goes to the other instead. */
static Node *standing_for(Builder *b, Node *value, Node *other)
{
    Node *incoming = ir_rule_open(b, value);
    return ir_rule_close(b, &other, &incoming, 1);
}

/* The trace's outputs, and no new states. With `of_loss`, the loss stands for its tangent. Otherwise each float output
 * is replaced by its own. */
static Graph *with_tangents(const Model *model, const Graph *trace, bool of_loss, Differentiation *shared)
{
    Builder b = {.arena = model->arena, .sizes = model->sizes};
    Graph outputs = {.nodes = trace->nodes};
    VEC_EACH (Result, result, trace->results)
        if (result->kind == RESULT_OUTPUT)
            VEC_PUSH(b.arena, outputs.results, *result);
    Sweep s = sweep_start(&b, &outputs, shared);
    seed(model, &s);
    VEC_EACH (Result, result, s.graph->results)
        s.useful[result->value->id] |= !of_loss || result->index == model->outputs.count - 1;
    sweep_forward(&s);
    VEC_EACH (Result, result, s.graph->results) {
        if (!type_is_float(result->value->type) || (of_loss && result->index != model->outputs.count - 1))
            continue;
        b.origin = result->value->origin;
        Node *tangent = sweep_derivative(&s, result->value);
        result->value = of_loss ? standing_for(&b, result->value, tangent) : tangent;
    }
    return as_forward(sweep_finish(&s, true));
}

bool add_directions(Model *model, const FrontendOptions *options, Diagnostics *diagnostics)
{
    Differentiation shared = {.last = false};
    if (options->hvp || options->jvp)
        add_inputs(model);
    if (options->hvp && model->binds_loss)
        model->hvp = with_tangents(model, model->training.graph, true, &shared);
    if (options->jvp)
        model->jvp = with_tangents(model, model->evaluation.graph, false, &shared);
    if (shared.unknown)
        refuse_gradient_of_call(shared.unknown, diagnostics);
    return !shared.unknown;
}
