#include "driver/build.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "driver/report/advice.h"
#include "driver/report/units.h"
#include "passes/autodiff/autodiff.h"
#include "passes/program/mixed.h"
#include "runtime/cpu/target.h"

void flush_diagnostics(Diagnostics *diagnostics)
{
    fputs(text_string(&diagnostics->text), stderr);
    diagnostics->text = (Text){.arena = diagnostics->text.arena};
}

static void warn_if_nothing_is_trained(const Model *model, Diagnostics *diagnostics)
{
    bool trained = false, frozen = false;
    VEC_EACH (Variable, variable, model->variables) {
        trained |= variable->role == ROLE_PARAMETER;
        frozen |= variable->role == ROLE_FROZEN;
    }
    VEC_EACH (Port, input, model->inputs)
        trained |= input->grad;
    if (!trained)
        report_warning(diagnostics, NULL, "this build trains nothing: the model has %s, and no `grad input`",
                       frozen ? "only frozen parameters" : "no parameters");
}

/* A call of C that one of the wanted entry points, or an initial value, makes; or NULL. */
static const Node *find_call(const Model *model, const BuildOptions *wanted)
{
    const Node *call = wanted->forward ? graph_find(model->arena, model->evaluation.graph, OP_CALL) : NULL;
    if (!call && model->has_loss && (wanted->grad || wanted->step))
        call = graph_find(model->arena, model->training.graph, OP_CALL);
    VEC_EACH (Variable, variable, model->variables)
        call = call ? call : graph_find(model->arena, variable->initial, OP_CALL);
    return call;
}

static void refuse_calls_on_gpu(const Model *model, const BuildOptions *wanted, Diagnostics *diagnostics)
{
    const Node *call = wanted->target.cuda && model->callees.count ? find_call(model, wanted) : NULL;
    if (call) {
        report_error(diagnostics, call->origin, "the C function '%s' runs only on the CPU, and this build is for CUDA",
                     call->attr.callee->name);
        explain_callee(call->attr.callee, diagnostics);
    }
}

static void note_unexpected_calls(const Model *model, Diagnostics *diagnostics)
{
    Map noted = {0};
    VEC_EACH (const Callee *, callee, model->callees) {
        void **slot = map_slot(model->arena, &noted, (*callee)->name, strlen((*callee)->name));
        if ((*callee)->unexpected && !*slot) {
            explain_callee(*callee, diagnostics);
            *slot = diagnostics;
        }
    }
}

static void use_bf16(Model *model, Diagnostics *diagnostics)
{
    mix_precision(model, TYPE_F32);
    const Graph *graph = model->training.graph ? model->training.graph : model->evaluation.graph;
    if (!graph_find(model->arena, graph, OP_BF16))
        report_warning(diagnostics, NULL, "--bf16 changes nothing: the model has no product or convolution in f32");
}

static Node *without_chance(Copier *c, Node *node)
{
    const double *value = c->context;
    if (node->op != OP_RANDOM)
        return NULL;
    return ir_broadcast(c->b, ir_number(c->b, node->type, *value), copy_shape(c, node->shape));
}

static void fix_rand(Model *model, double value)
{
    Builder b = {.arena = model->arena, .sizes = model->sizes};
    Trace *traces[] = {&model->evaluation, &model->training};
    for (int k = 0; k < LENGTH(traces); k++)
        if (traces[k]->graph)
            rewrite_trace(&b, traces[k], without_chance, &value);
}

Model *load_checked(Arena *arena, const Options *options, Diagnostics *diagnostics)
{
    Model *model = load_model(arena, &options->frontend, diagnostics);
    if (!model || !check_field_names(model, diagnostics))
        return NULL;
    const BuildOptions *wanted = &options->build;
    if (!wanted->forward && !(wanted->grad && model->binds_loss) &&
        !(wanted->step && model->has_loss && model->optimizers.count))
        report_error(diagnostics, NULL, "the model has no %s, so it has none of the entry points asked for",
                     model->binds_loss ? "optimizer" : "loss");
    else if (model->has_loss && (wanted->grad || wanted->step)) {
        warn_of_unreached(model, diagnostics);
        warn_if_nothing_is_trained(model, diagnostics);
    }
    if (!diagnostics->errors)
        refuse_calls_on_gpu(model, wanted, diagnostics);
    if (!diagnostics->errors)
        note_unexpected_calls(model, diagnostics);
    if (!diagnostics->errors && wanted->target.bf16)
        use_bf16(model, diagnostics);
    if (!diagnostics->errors && options->fixed_rand > 0)
        fix_rand(model, options->fixed_rand);
    if (options->always_training && !model->has_loss)
        report_error(diagnostics, NULL, "--training needs a model with a loss");
    else if (options->always_training)
        model->evaluation = model->training;
    return diagnostics->errors ? NULL : model;
}

static void refuse_budget(const Build *smallest, int64_t budget, Diagnostics *diagnostics)
{
    report_error(diagnostics, NULL,
                 "no plan fits in %" PRId64 " bytes: the smallest budget that works is %s (%" PRId64 " bytes)", budget,
                 budget_text(diagnostics->text.arena, smallest->bytes.total), smallest->bytes.total);
    explain_bytes(smallest, diagnostics);
}

static void note_if_very_slow(const Build *build, Diagnostics *diagnostics)
{
    enum { VERY_SLOW = 12 };
    if (build->seconds > VERY_SLOW * build->fastest_seconds + 1e-4)
        report_note(
            diagnostics, NULL,
            "in this budget a step takes about %.0f times as long as it could; `gradc plan` shows what more would buy",
            build->seconds / build->fastest_seconds);
}

Build *build_sound(const Model *model, const BuildOptions *options, Diagnostics *diagnostics)
{
    Build *build = build_model(model, options);
    const char *fault = build_fault(build);
    if (model->sizes->overflowed)
        report_error(
            diagnostics, model_largest(model),
            "a position in this model does not fit in 64 bits, or has too many terms; its largest tensor is here");
    else if (fault)
        report_error(diagnostics, NULL, "gradc made a faulty plan, which is a bug in gradc: %s", fault);
    return diagnostics->errors ? NULL : build;
}

Build *build_checked(const Model *model, const BuildOptions *options, Diagnostics *diagnostics)
{
    Build *build = build_sound(model, options, diagnostics);
    if (build && options->budget >= build->bytes.total)
        note_if_very_slow(build, diagnostics);
    if (!build || options->budget < 0 || build->bytes.total <= options->budget)
        return build;
    refuse_budget(build, options->budget, diagnostics);
    return NULL;
}

static unsigned fastest_isa(const gradc_team *team, unsigned allowed)
{
    for (int isa = GRADC_ISA_AVX512; isa > GRADC_ISA_BEST; isa--)
        if (gradc_team_least(team, allowed >> isa & 1 && gradc_processor_runs(isa)))
            return 1u << isa;
    return allowed;
}

CodeOptions code_to_run(const gradc_team *team, unsigned isas)
{
    return (CodeOptions){"model", "model.c", "model.h", fastest_isa(team, isas), .export_spec = true};
}
