/* Cuts each run's graph out of one of the model's two traces. */
#include <math.h>

#include "passes/autodiff/reach.h"
#include "passes/program/compose.h"
#include "passes/program/culprits.h"
#include "passes/program/means.h"
#include "passes/rewrite/rewrite.h"
#include "passes/target/cost.h"

Program *add_program(Build *build, Program program)
{
    Program *kept = arena_copy(build->model->arena, &program, sizeof program);
    VEC_PUSH(build->model->arena, build->programs, kept);
    return kept;
}

static bool is_loss(const Model *model, const Result *result)
{
    return result->kind == RESULT_OUTPUT && model->outputs.items[result->index].loss;
}

static Graph without_losses(const Model *model)
{
    Graph part = {.nodes = model->evaluation.graph->nodes};
    VEC_EACH (Result, result, model->evaluation.graph->results)
        if (!is_loss(model, result))
            VEC_PUSH(model->arena, part.results, *result);
    return part;
}

/* Marks each value that needs an input, a product or a loop that the optimizer's loss does not. */
static const bool *beyond_loss(const Model *model, const Optimizer *optimizer)
{
    const Graph *graph = model->training.graph;
    bool *needed = NEW_ARRAY(model->arena, bool, graph->nodes.count);
    bool *beyond = NEW_ARRAY(model->arena, bool, graph->nodes.count);
    needed[graph_output(graph, optimizer->loss)->id] = true;
    graph_mark_operands(graph, needed);
    EACH_NODE (node, graph) {
        bool dear = node_is_bulky(node) || (node->op == OP_ARG && node->attr.arg.kind == ARG_INPUT);
        beyond[node->id] = dear && !needed[node->id];
        for (int k = 0; k < node->count; k++)
            beyond[node->id] |= beyond[node->in[k]->id];
    }
    return beyond;
}

/* A step gives the outputs, and changes the states, that cost it little. A state that is too dear for every step falls
 * to the first. */
static bool falls_to(const Model *model, const bool *const *beyond, int optimizer, const Result *result)
{
    int takers = 0;
    for (int o = 0; o < model->optimizers.count; o++)
        takers += !beyond[o][result->value->id];
    return model->optimizers.count == 1 || !beyond[optimizer][result->value->id] ||
           (result->kind == RESULT_STATE && !takers && !optimizer);
}

/* Its loss takes the place of the model's. */
static Graph part_for(const Model *model, const bool *const *beyond, int optimizer)
{
    const Graph *trace = model->training.graph;
    Graph part = {.nodes = trace->nodes};
    VEC_EACH (Result, result, trace->results) {
        Result kept = *result;
        if (result->kind == RESULT_OUTPUT && result->index == model->outputs.count - 1)
            kept.value = graph_output(trace, model->optimizers.items[optimizer].loss);
        if (falls_to(model, beyond, optimizer, &kept))
            VEC_PUSH(model->arena, part.results, kept);
    }
    return part;
}

/* The same value. In its gradient, each mean counts with the weight that the call gives it. */
static Node *weighted(Builder *b, Node *loss, Means means)
{
    Node **arguments = NEW_ARRAY(b->arena, Node *, 2 * (means.count + 1)), **gradients = arguments + means.count + 1;
    for (int k = 0; k < means.count; k++) {
        Node *weight = ir_arg(b, ARG_SCALAR, GRADC_MEAN_AT(k) + GRADC_MEAN_WEIGHT, TYPE_F64, (Shape){0});
        arguments[k] = means.items[k].term;
        gradients[k] = ir_binary(b, OP_SUB, weight, ir_number(b, TYPE_F64, 1));
    }
    Node *incoming = ir_rule_open(b, loss);
    for (int k = 0; k < means.count; k++)
        gradients[k] = ir_binary(b, OP_MUL, gradients[k], ir_cast(b, incoming, TYPE_F64));
    arguments[means.count] = loss;
    gradients[means.count] = incoming;
    return ir_rule_close(b, arguments, gradients, means.count + 1);
}

static Node *verdict_on_loss(Builder *b, Node *loss)
{
    Node *finite = ir_binary(b, OP_LT, ir_unary(b, OP_ABS, loss), ir_number(b, loss->type, INFINITY));
    return ir_select(b, finite, ir_number(b, TYPE_F64, GRADC_OK), ir_number(b, TYPE_F64, GRADC_LOSS_NOT_FINITE));
}

/* Adds what the runtime wants to know of the loss. Returns the graph that gives only its means' counts. */
static Graph report_loss(Build *build, Builder *b, Run *run)
{
    const Model *model = build->model;
    const int output = model->outputs.count - 1;
    Node *loss = graph_output(b->graph, output);
    b->origin = loss->origin;
    loss = ir_cast(b, loss, model->outputs.items[output].type);
    Means means = find_means(b, model, loss);
    Graph counts = {0};
    b->origin = loss->origin;
    for (int k = 0; k < means.count; k++) {
        ir_result(b, RESULT_SCALAR, GRADC_MEAN_AT(k) + GRADC_MEAN_VALUE, means.items[k].term);
        ir_result(b, RESULT_SCALAR, GRADC_MEAN_AT(k) + GRADC_MEAN_COUNT, means.items[k].count);
        VEC_PUSH(b->arena, counts.results, VEC_LAST(b->graph->results));
    }
    if (run->training)
        ir_result(b, RESULT_SCALAR, GRADC_LOSS_VERDICT, verdict_on_loss(b, loss));
    if (run->training && build->step && means.count)
        loss = weighted(b, loss, means);
    VEC_EACH (Result, result, b->graph->results)
        if (result->kind == RESULT_OUTPUT && result->index == output)
            result->value = loss;
    run->means = means.count;
    build->means = (int)gradc_max(build->means, means.count);
    counts.nodes = b->graph->nodes;
    return counts;
}

static Graph compose_run(Build *build, Run *run, const char *name, const Graph *part, const Optimizer *optimizer)
{
    const Model *model = build->model;
    Builder b = {.arena = model->arena, .sizes = model->sizes};
    run->program = add_program(build, (Program){name, copy_with_patches(build, &b, run, part), .plain = false});
    if (run->training && build->traces)
        run->program->graph = trace_culprit(&b, b.graph, model->outputs.count - 1, &build->culprits);
    if (run->training) {
        Derivatives derivatives = find_derivatives(model, b.graph, optimizer);
        run->program->derivatives = arena_copy(b.arena, &derivatives, sizeof derivatives);
    }
    return model_loss(model, b.graph) ? report_loss(build, &b, run) : (Graph){0};
}

static int add_run(Build *build, const char *entry, bool training)
{
    VEC_PUSH(build->model->arena, build->runs, (Run){entry, training, .means = 0});
    return build->runs.count - 1;
}

/* Whether `grad` computes just what its step needs. */
static bool shares_training(const Model *model, const Optimizer *optimizer)
{
    for (int v = 0; v < model->variables.count; v++)
        if (model->variables.items[v].role == ROLE_PARAMETER && !optimizer->rules[v])
            return false;
    return model->optimizers.count == 1 && model->binds_loss && optimizer->loss == model->outputs.count - 1;
}

static void compose_step(Build *build, const bool *const *beyond, int number)
{
    const Model *model = build->model;
    const Optimizer *optimizer = &model->optimizers.items[number];
    const char *prefix = arena_printf(model->arena, "%s%s", optimizer->name, *optimizer->name ? "_" : "");
    const char *entry = arena_printf(model->arena, "%sstep", prefix);
    Updater updater = {optimizer, shares_training(model, optimizer) ? GRADC_RUN_TRAINING : add_run(build, entry, true),
                       GRADC_RUN_NONE, .gradients = {0}};
    build->runs.items[updater.run].entry = entry;
    const Graph part = part_for(model, beyond, number);
    const Graph counts = compose_run(build, &build->runs.items[updater.run],
                                     arena_printf(model->arena, "%straining", prefix), &part, optimizer);
    if (counts.results.count) {
        updater.count_run = add_run(build, entry, true);
        Builder b = {.arena = model->arena, .sizes = model->sizes};
        VEC_LAST(build->runs).program =
            add_program(build, (Program){arena_printf(b.arena, "%scount", prefix), copy_graph(&b, &counts, NULL, NULL),
                                         .plain = false});
    }
    VEC_PUSH(model->arena, build->updaters, updater);
}

/* Such a run changes no state, and takes no part in a step. */
static void compose_along(Build *build, Run *run, const Graph *graph)
{
    const Model *model = build->model;
    Builder b = {.arena = model->arena, .sizes = model->sizes};
    run->program = add_program(build, (Program){run->entry, copy_graph(&b, graph, NULL, NULL), .plain = false});
    if (!run->training)
        return;
    Derivatives derivatives = find_derivatives(model, b.graph, NULL);
    derivatives.mixed = TYPE_BOOL;
    run->program->derivatives = arena_copy(b.arena, &derivatives, sizeof derivatives);
    b.origin = model_loss(model, b.graph)->origin;
    ir_result(&b, RESULT_SCALAR, GRADC_LOSS_VERDICT, verdict_on_loss(&b, model_loss(model, b.graph)));
}

void compose_runs(Build *build)
{
    const Model *model = build->model;
    static const char *const entries[GRADC_USUAL_RUNS] = {"forward", "forward", "grad", "hvp", "jvp"};
    for (int run = 0; run < GRADC_USUAL_RUNS; run++)
        add_run(build, entries[run], run == GRADC_RUN_TRAINING || run == GRADC_RUN_HVP);
    if (model->hvp && build->grad)
        compose_along(build, &build->runs.items[GRADC_RUN_HVP], model->hvp);
    if (model->jvp)
        compose_along(build, &build->runs.items[GRADC_RUN_JVP], model->jvp);
    const Graph outputs = without_losses(model);
    if (build->forward)
        compose_run(build, &build->runs.items[GRADC_RUN_FORWARD], "forward", &outputs, NULL);
    if (build->forward && model->has_loss)
        compose_run(build, &build->runs.items[GRADC_RUN_FORWARD_LOSS], "forward_with_loss", model->evaluation.graph,
                    NULL);
    const bool *beyond[GRADC_MOST_OPTIMIZERS];
    for (int o = 0; build->step && o < model->optimizers.count; o++)
        beyond[o] = beyond_loss(model, &model->optimizers.items[o]);
    for (int o = 0; build->step && o < model->optimizers.count; o++)
        compose_step(build, beyond, o);
    if (build->grad && !build->runs.items[GRADC_RUN_TRAINING].program)
        compose_run(build, &build->runs.items[GRADC_RUN_TRAINING], "gradients", model->training.graph, NULL);
}
