/* The calls that run the model and the optimizer. They check the arguments, and the back end does the work. */
#include "runtime/ranks.h"

#include <math.h>

static gradc_status gradc_check_arguments(gradc_model *model, int run, const int64_t *sizes, const void *const *inputs)
{
    const gradc_spec *spec = model->spec;
    if (!spec->runs[run].program)
        return gradc_fail(model, GRADC_UNSUPPORTED, "this call was left out of the build: see --entries");
    if (!sizes && spec->size_count > 0)
        return gradc_fail(model, GRADC_NULL_INPUT, "the inputs are NULL");
    for (int d = 0; d < spec->size_count; d++)
        if (sizes[d] < spec->dims[d].least || sizes[d] > spec->dims[d].bound)
            return gradc_fail(model, GRADC_BAD_SIZE, "size '%s' is %lld, but must be from %lld to %lld",
                              spec->dims[d].name, (long long)sizes[d], (long long)spec->dims[d].least,
                              (long long)spec->dims[d].bound);
    const char *refusal = spec->refuse_sizes ? spec->refuse_sizes(spec->runs[run].training, sizes) : NULL;
    if (refusal)
        return gradc_fail(model, GRADC_BAD_SIZE, "%s", refusal);
    for (int i = 0; i < spec->input_count; i++)
        if ((spec->inputs[i].used >> run & 1) && (!inputs || (!inputs[i] && gradc_port_elements(spec, i, sizes) > 0)))
            return gradc_fail(model, GRADC_NULL_INPUT, "input '%s' is NULL", spec->inputs[i].name);
    return GRADC_OK;
}

static gradc_status gradc_check_optimizer(gradc_model *model, int optimizer)
{
    if (optimizer >= model->spec->optimizer_count)
        return gradc_fail(model, GRADC_UNSUPPORTED, "the build has no optimizer");
    if (!isfinite(model->lr[optimizer]) || model->lr[optimizer] < 0)
        return gradc_fail(model, GRADC_BAD_VALUE, "the learning rate must be finite and not negative");
    if (!isfinite(model->samples) || model->samples < 0)
        return gradc_fail(model, GRADC_BAD_VALUE, "the count of samples must be finite and not negative");
    return GRADC_OK;
}

/* Each rank draws from a stretch of its own, longer than any run. */
static uint64_t gradc_draw(const gradc_model *model, unsigned kind, uint64_t calls)
{
    return (model->draw ? model->draw : GRADC_DRAW(kind, calls)) + ((uint64_t)model->rank << 44);
}

GRADC_FN void gradc_model_set_draw(gradc_model *model, uint64_t draw)
{
    if (model)
        model->draw = GRADC_DRAW(GRADC_DRAW_TRAINING, draw);
}

/* A derivative along a direction draws what the latest call drew, and so is of the same function. */
static uint64_t gradc_latest(uint64_t calls)
{
    return calls - (calls > 0);
}

static bool gradc_wants_a_loss(const gradc_spec *spec, void *const *outputs)
{
    for (int k = 0; k <= spec->loss; k++)
        if (outputs[k] && gradc_is_loss(spec, k))
            return true;
    return false;
}

/* A program always writes its loss, so one that the caller does not want goes here. */
static gradc_status gradc_execute_run(gradc_model *model, const gradc_sequence *sequence, void **outputs)
{
    union {
        float f32;
        double f64;
    } spare;
    const int loss = model->spec->loss;
    const bool spares = sequence->run != GRADC_RUN_FORWARD && loss >= 0 && !outputs[loss];
    if (spares)
        outputs[loss] = &spare;
    const gradc_status status = gradc_execute(model, sequence);
    if (spares)
        outputs[loss] = NULL;
    return status;
}

static gradc_status gradc_call_forward(gradc_model *model, gradc_call call, void **outputs)
{
    const int number = gradc_wants_a_loss(model->spec, outputs) ? GRADC_RUN_FORWARD_LOSS : GRADC_RUN_FORWARD;
    const gradc_run *run = &model->spec->runs[number];
    GRADC_TRY(gradc_check_arguments(model, number, call.sizes, call.inputs));
    call.draw = gradc_draw(model, GRADC_DRAW_FORWARD, model->counters.forward_calls);
    const gradc_sequence sequence = {number, {run->program, run->commit}, call};
    GRADC_TRY(gradc_execute_run(model, &sequence, outputs));
    model->counters.forward_calls++;
    return GRADC_OK;
}

/* All that can fail once the gradients have begun to change. */
static gradc_status gradc_run_training(gradc_model *model, bool add, gradc_sequence *sequence, void **outputs)
{
    const unsigned run = 1u << sequence->run;
    if (!add)
        gradc_model_zero_grad(model);
    if (model->spec->borrows)
        GRADC_TRY(gradc_ready_lent_gradients(model, add));
    if (model->computed)
        GRADC_TRY(gradc_settle_gradients(model, run));
    sequence->call.add = model->computed != 0;
    const uint64_t calls = model->counters.training_calls;
    sequence->call.draw =
        gradc_draw(model, GRADC_DRAW_TRAINING, sequence->run == GRADC_RUN_HVP ? gradc_latest(calls) : calls);
    model->computed |= run;
    const gradc_status status = gradc_execute_run(model, sequence, outputs);
    model->gradients_spoiled |= status != GRADC_OK;
    return status;
}

static gradc_status gradc_call_grad(gradc_model *model, bool add, gradc_call call, void **outputs)
{
    const gradc_run *run = &model->spec->runs[GRADC_RUN_TRAINING];
    GRADC_TRY(gradc_check_arguments(model, GRADC_RUN_TRAINING, call.sizes, call.inputs));
    gradc_sequence sequence = {GRADC_RUN_TRAINING, {run->program, run->check, run->commit}, call};
    GRADC_TRY(gradc_run_training(model, add, &sequence, outputs));
    model->counters.training_calls++;
    return GRADC_OK;
}

static gradc_status gradc_call_along(gradc_model *model, int run, gradc_call call, void **outputs)
{
    GRADC_TRY(gradc_check_arguments(model, run, call.sizes, call.inputs));
    call.draw = gradc_draw(model, GRADC_DRAW_FORWARD, gradc_latest(model->counters.forward_calls));
    gradc_sequence sequence = {run, {model->spec->runs[run].program}, call};
    return run == GRADC_RUN_HVP ? gradc_run_training(model, false, &sequence, outputs)
                                : gradc_execute_run(model, &sequence, outputs);
}

static gradc_status gradc_check_step(gradc_model *model, int optimizer, const gradc_call *call)
{
    GRADC_TRY(gradc_begin(model));
    const gradc_spec *spec = model->spec;
    if (optimizer < spec->optimizer_count)
        GRADC_TRY(gradc_check_arguments(model, spec->optimizers[optimizer].run, call->sizes, call->inputs));
    return gradc_check_optimizer(model, optimizer);
}

static gradc_status gradc_step_alone(gradc_model *model, int number, gradc_call call, void **outputs)
{
    GRADC_TRY(gradc_check_step(model, number, &call));
    const gradc_optimizer *optimizer = &model->spec->optimizers[number];
    const gradc_run *run = &model->spec->runs[optimizer->run];
    gradc_sequence sequence = {
        optimizer->run, {run->program, run->check, optimizer->measure, optimizer->update, run->commit}, call};
    gradc_prepare_step(model, number);
    GRADC_TRY(gradc_run_training(model, false, &sequence, outputs));
    model->counters.training_calls++;
    model->counters.steps[number]++;
    return GRADC_OK;
}

/* The states stay pending until all ranks have agreed on the update. */
static gradc_status gradc_step_together(gradc_model *model, int number, gradc_call call, void **outputs)
{
    const gradc_optimizer *optimizer = &model->spec->optimizers[number];
    const gradc_run *run = &model->spec->runs[optimizer->run];
    gradc_joint_update joint = gradc_join(model, number, gradc_check_step(model, number, &call));
    if (joint.status == GRADC_OK && optimizer->count_run != GRADC_RUN_NONE) {
        gradc_sequence counting = {optimizer->count_run, {model->spec->runs[optimizer->count_run].program}, call};
        counting.call.draw = gradc_draw(model, GRADC_DRAW_TRAINING, model->counters.training_calls);
        joint.status = gradc_execute_run(model, &counting, outputs);
    }
    gradc_weigh_means(&joint, true);
    gradc_sequence sequence = {optimizer->run, {run->program, run->check}, call};
    if (joint.status == GRADC_OK)
        joint.status = gradc_run_training(model, false, &sequence, outputs);
    for (int k = 0; k < run->means; k++)
        model->scalars[GRADC_MEAN_AT(k) + GRADC_MEAN_WEIGHT] = 1;
    const bool computed = joint.status == GRADC_OK;
    const gradc_status status = gradc_update_together(&joint, run, call.sizes);
    model->gradients_spoiled |= computed && status != GRADC_OK;
    return status;
}

GRADC_FN gradc_status gradc_model_call(gradc_model *model, gradc_entry entry, const int64_t *sizes,
                                       const void *const *inputs, void **outputs)
{
    const gradc_call call = gradc_call_on(sizes, inputs, outputs);
    const int optimizer = entry - GRADC_STEP;
    if (optimizer >= 0 && model && model->all_reduce && optimizer < model->spec->optimizer_count)
        return gradc_step_together(model, optimizer, call, outputs);
    if (optimizer >= 0)
        return gradc_step_alone(model, optimizer, call, outputs);
    GRADC_TRY(gradc_begin(model));
    if (entry == GRADC_FORWARD)
        return gradc_call_forward(model, call, outputs);
    if (entry == GRADC_HVP || entry == GRADC_JVP)
        return gradc_call_along(model, entry == GRADC_HVP ? GRADC_RUN_HVP : GRADC_RUN_JVP, call, outputs);
    return gradc_call_grad(model, entry == GRADC_ACCUMULATE, call, outputs);
}

static gradc_status gradc_check_update(gradc_model *model, int optimizer)
{
    GRADC_TRY(gradc_begin(model));
    GRADC_TRY(gradc_check_optimizer(model, optimizer));
    if (model->gradients_spoiled)
        return gradc_fail(model, GRADC_GRADIENTS_SPOILED,
                          "a call that failed midway spoiled the gradients: reset them with zero_grad or grad");
    return gradc_settle_gradients(model, 1u << model->spec->optimizers[optimizer].run);
}

GRADC_FN gradc_status gradc_model_update(gradc_model *model, int optimizer)
{
    const gradc_status own = gradc_check_update(model, optimizer);
    if (!model || !model->all_reduce || optimizer >= model->spec->optimizer_count)
        return own == GRADC_OK ? gradc_update(model, optimizer, NULL, NULL) : own;
    gradc_joint_update joint = gradc_join(model, optimizer, own);
    gradc_weigh_means(&joint, false);
    return gradc_update_together(&joint, NULL, NULL);
}

GRADC_FN void gradc_model_zero_grad(gradc_model *model)
{
    if (!model)
        return;
    model->computed = 0;
    model->gradients_spoiled = false;
}
