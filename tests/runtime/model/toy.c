#include "tests/runtime/model/toy.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/cpu/backend.h"
#include "runtime/tensor.h"

Toy toy;

static const void *any_kernels(gradc_isa isa)
{
    return isa == GRADC_ISA_NEON ? NULL : &toy;
}

static float noise(uint64_t seed, uint64_t draw, uint64_t i)
{
    uint64_t z = (seed * 1000003 + draw * 7919 + i + 1) * 0x9e3779b97f4a7c15u;
    z = (z ^ z >> 31) * 0xbf58476d1ce4e5b9u;
    return (float)(z >> 40) * 0x1p-24f - 0.5f;
}

static void initialize(const gradc_call *call)
{
    const gradc_tensor_info *tensor = &toy.tensors[call->sizes[0]];
    for (size_t i = 0; i < gradc_elements(tensor->rank, tensor->shape); i++)
        ((float *)call->outputs[0])[i] = noise(call->seed, call->draw, 10000 * (uint64_t)call->sizes[0] + i);
}

static float *floats(const gradc_call *call, size_t offset)
{
    return (float *)(call->memory + offset);
}

static void add_gradients(const gradc_call *call, const float *x, const float *logits, int64_t label, float normalizer)
{
    for (int c = 0; c < 3; c++) {
        float slope = (expf(logits[c] - normalizer) - (float)(c == label)) / (float)call->sizes[0];
        floats(call, toy.places[BIAS].gradient)[c] += toy.infinite_gradient ? INFINITY : slope;
        for (int k = 0; k < 4; k++)
            floats(call, toy.places[WEIGHT].gradient)[k * 3 + c] += slope * x[k];
    }
    toy.rows_seen[toy.row_count++ % 256] = x[0];
}

/* The weight is stored transposed. */
static void classify(const gradc_call *call, int run)
{
    const float *weight = floats(call, toy.places[WEIGHT].value), *bias = floats(call, toy.places[BIAS].value);
    bool training = run == GRADC_RUN_TRAINING;
    toy.last_call = *call;
    toy.last_run = run;
    if (training && !call->add) {
        memset(floats(call, toy.places[WEIGHT].gradient), 0, 12 * sizeof(float));
        memset(floats(call, toy.places[BIAS].gradient), 0, 3 * sizeof(float));
    }
    *floats(call, toy.places[TOTAL].pending) = toy.nan_state ? NAN : *floats(call, toy.places[TOTAL].value) + 1;
    *(int64_t *)(call->memory + toy.places[COUNT].pending) = *(int64_t *)(call->memory + toy.places[COUNT].value) + 1;

    float loss = 0;
    for (int64_t b = 0; b < call->sizes[0]; b++) {
        const float *x = (const float *)call->inputs[0] + 4 * b;
        float logits[3];
        for (int c = 0; c < 3; c++) {
            logits[c] = bias[c] + (training ? 0.01f * noise(call->seed, call->draw, (uint64_t)(3 * b + c)) : 0);
            for (int k = 0; k < 4; k++)
                logits[c] += weight[k * 3 + c] * x[k];
        }
        if (call->outputs[0])
            memcpy((float *)call->outputs[0] + 3 * b, logits, sizeof logits);
        if (run == GRADC_RUN_FORWARD)
            continue;
        int64_t label = ((const int64_t *)call->inputs[1])[b];
        if (label < 0 || label >= 3) {
            *call->fault = 1;
            return;
        }
        float normalizer = logf(expf(logits[0]) + expf(logits[1]) + expf(logits[2]));
        loss += (normalizer - logits[label]) / (float)call->sizes[0];
        if (training)
            add_gradients(call, x, logits, label, normalizer);
    }
    if (run != GRADC_RUN_FORWARD)
        *(float *)call->outputs[1] = loss;
    if (training && !isfinite(loss))
        call->scalars[GRADC_LOSS_VERDICT] = GRADC_LOSS_NOT_FINITE;
}

static void run_forward(const gradc_call *call)
{
    classify(call, GRADC_RUN_FORWARD);
}

static void run_forward_loss(const gradc_call *call)
{
    classify(call, GRADC_RUN_FORWARD_LOSS);
}

static void run_training(const gradc_call *call)
{
    classify(call, GRADC_RUN_TRAINING);
}

static bool is_the_toy(void)
{
    return toy.spec.places == toy.places;
}

static void check_states(const gradc_call *call)
{
    if (isnan(*floats(call, toy.places[TOTAL].pending)))
        call->scalars[GRADC_STATES_VERDICT] = GRADC_STATE_NAN;
}

static void commit_total(const gradc_call *call)
{
    *floats(call, toy.places[TOTAL].value) = *floats(call, toy.places[TOTAL].pending);
}

static void commit_both(const gradc_call *call)
{
    commit_total(call);
    memcpy(call->memory + toy.places[COUNT].value, call->memory + toy.places[COUNT].pending, sizeof(int64_t));
}

static size_t updated_elements(int t)
{
    return is_the_toy() && toy.places[t].updated ? gradc_elements(toy.tensors[t].rank, toy.tensors[t].shape) : 0;
}

static void scale(const gradc_call *call)
{
    const float factor = (float)call->scalars[GRADC_FACTOR];
    for (int t = 0; t < TOY_TENSORS; t++)
        for (size_t i = 0; i < updated_elements(t); i++)
            floats(call, toy.places[t].gradient)[i] =
                factor == 0 ? 0 : factor * floats(call, toy.places[t].gradient)[i];
}

static void measure(const gradc_call *call)
{
    double squares = 0;
    for (int t = 0; t < TOY_TENSORS; t++)
        for (size_t i = 0; i < updated_elements(t); i++)
            squares += pow(floats(call, toy.places[t].gradient)[i], 2);
    call->scalars[GRADC_GRADIENTS_VERDICT] = isfinite(squares) ? GRADC_OK : GRADC_GRADIENT_NOT_FINITE;
    call->scalars[GRADC_FACTOR] = toy.clip_norm < 0 ? 1 : fmin(1, toy.clip_norm / (sqrt(squares) + 1e-6));
}

static void adam_on(const gradc_call *call, int t)
{
    const gradc_tensor_place *place = &toy.places[t];
    float *value = floats(call, place->value), *gradient = floats(call, place->gradient);
    float *m = floats(call, toy.places[place->first_slot].value),
          *v = floats(call, toy.places[place->first_slot + 1].value);
    double lr = toy.last_lr = call->scalars[GRADC_LR] * call->scalars[place->settings + GRADC_LR_SCALE];
    double decay = toy.last_decay = fmax(0, call->scalars[place->settings + GRADC_WEIGHT_DECAY]);
    double step = toy.last_step = call->scalars[GRADC_STEP_NUMBER];
    double factor = toy.last_scale = call->scalars[GRADC_FACTOR];
    for (size_t i = 0; i < updated_elements(t); i++) {
        double g = factor * gradient[i] + decay * value[i];
        m[i] = (float)(0.9 * m[i] + 0.1 * g);
        v[i] = (float)(0.999 * v[i] + 0.001 * g * g);
        value[i] -= (float)(lr * m[i] / (1 - pow(0.9, step)) / (sqrt(v[i] / (1 - pow(0.999, step))) + 1e-8));
    }
}

static void adam(const gradc_call *call)
{
    for (int t = 0; t < TOY_TENSORS; t++)
        if (updated_elements(t))
            adam_on(call, t);
}

static void toy_shape(int port, const int64_t *sizes, int64_t *shape)
{
    shape[0] = sizes[0];
    shape[1] = port == 0 ? 4 : 3;
}

static const char *refuse_one_row(bool training, const int64_t *sizes)
{
    return training && sizes[0] == 1 ? "toy.gdl:4: training needs more than one row" : NULL;
}

static void give_slots(gradc_spec *spec)
{
    for (int t = WEIGHT; t <= BIAS; t++) {
        gradc_tensor_place *place = &toy.places[t];
        place->settings = GRADC_FIRST_MEAN + GRADC_SETTINGS * t;
        place->first_slot = TOY_TENSORS + 2 * t;
        place->slots = place->updated ? 2 : 0;
        for (int k = 0; k < 2; k++) {
            toy.tensors[place->first_slot + k] = toy.tensors[t];
            toy.tensors[place->first_slot + k].name = toy.labels[k];
            memcpy(toy.places[place->first_slot + k].order, place->order, sizeof place->order);
        }
    }
    spec->slot_count = TOY_SLOTS;
}

void lay_out(gradc_spec *spec, gradc_tensor_place *places)
{
    size_t used = 0;
    spec->slot_count = 0;
    if (places == toy.places)
        give_slots(spec);
    for (size_t t = 0; t < spec->tensor_count + spec->slot_count; t++) {
        size_t *offsets[] = {&places[t].value, &places[t].gradient, &places[t].pending};
        for (int k = 0; k < 3; k++) {
            *offsets[k] = used;
            used += (gradc_tensor_bytes(&spec->tensors[t]) + 63) / 64 * 64;
        }
        places[t].trained = places[t].value;
    }
    toy.gradients[0] = (gradc_gradient_span){GRADC_F32, toy.places[WEIGHT].gradient, 12};
    toy.gradients[1] = (gradc_gradient_span){GRADC_F32, toy.places[BIAS].gradient, 3};
    spec->backend = gradc_cpu_backend;
    spec->tensor_bytes = spec->lasting_bytes = used;
    spec->scalar_count = GRADC_FIRST_MEAN + 2 * GRADC_SETTINGS;
    spec->bytes = GRADC_CONTROL_BYTES(spec->scalar_count, spec->threads) + used;
}

void freeze(int tensor, bool frozen)
{
    toy.places[tensor].updated = !frozen;
    lay_out(&toy.spec, toy.places);
}

const gradc_spec *toy_spec(void)
{
    static const gradc_port inputs[] = {{"x", GRADC_F32, 2, {"B", "4"}, 7}, {"label", GRADC_I64, 1, {"B"}, 6}};
    static const gradc_port outputs[] = {{"logits", GRADC_F32, 2, {"B", "3"}, 7}, {"loss", GRADC_F32, 0, {0}, 6}};
    static const gradc_fault faults[] = {{GRADC_BAD_INDEX, "toy.gdl:7: an index from 'label' is out of range"}};
    if (toy.spec.name)
        return &toy.spec;
    toy = (Toy){
        .tensors = {{"fc.weight", GRADC_PARAMETER, GRADC_F32, 2, {3, 4}},
                    {"fc.bias", GRADC_PARAMETER, GRADC_F32, 1, {3}},
                    {"spare", GRADC_PARAMETER, GRADC_F32, 1, {2}},
                    {"net.conv.weight", GRADC_FROZEN, GRADC_F32, 4, {5, 6, 7, 20}},
                    {"net.scale", GRADC_FROZEN, GRADC_F64, 0, {0}},
                    {"cell.total", GRADC_STATE, GRADC_F32, 0, {0}},
                    {"cell.mask", GRADC_STATE, GRADC_BOOL, 1, {3}},
                    {"cell.count", GRADC_STATE, GRADC_I64, 1, {1}}},
        .places = {[WEIGHT] =
                       {.updated = true, .reached = 1 << GRADC_RUN_TRAINING, .order = {1, 0}, .initialize = initialize},
                   [BIAS] = {.updated = true, .reached = 1 << GRADC_RUN_TRAINING},
                   [SPARE] = {.initialize = initialize},
                   [KERNEL] = {.order = {2, 3, 1, 0}, .initialize = initialize},
                   [TOTAL] = {.written = 7, .initialize = initialize},
                   [COUNT] = {.written = 1 << GRADC_RUN_TRAINING}},
        .runs = {{false, 0, run_forward, NULL, commit_total},
                 {false, 0, run_forward_loss, NULL, commit_total},
                 {true, 0, run_training, check_states, commit_both}},
        .optimizer = {"", 0.05, GRADC_RUN_TRAINING, GRADC_RUN_NONE, 2, toy.gradients, scale, measure, adam},
        .labels = {"exp_avg", "exp_avg_sq"},
        .clip_norm = -1,
        .dims = {{"B", 1, 8}},
    };
    toy.spec = (gradc_spec){
        .name = "toy",
        .threads = 2,
        .kernels = any_kernels,
        .tensor_count = TOY_TENSORS,
        .tensors = toy.tensors,
        .places = toy.places,
        .has_gradients = true,
        .size_count = 1,
        .input_count = 2,
        .output_count = 2,
        .dims = toy.dims,
        .inputs = inputs,
        .outputs = outputs,
        .loss = 1,
        .shape = toy_shape,
        .refuse_sizes = refuse_one_row,
        .faults = faults,
        .runs = toy.runs,
        .optimizer_count = 1,
        .label_count = 2,
        .optimizers = &toy.optimizer,
        .optimizer_kind = "adam",
        .labels = toy.labels,
    };
    lay_out(&toy.spec, toy.places);
    return &toy.spec;
}

static struct {
    gradc_spec spec;
    gradc_port ports[5];
} echo;

static void echo_shape(int port, const int64_t *sizes, int64_t *shape)
{
    static const char *const forms[] = {"B", "T", "T + 1", "2 * T", "B * T"};
    int64_t T = sizes[0], B = echo.spec.fixed_count ? 4 : sizes[1], values[] = {B, T, T + 1, 2 * T, B * T};
    for (int a = 0; a < echo.ports[port].rank; a++) {
        shape[a] = atoi(echo.ports[port].axes[a]);
        for (int f = 0; f < 5; f++)
            if (strcmp(echo.ports[port].axes[a], forms[f]) == 0)
                shape[a] = values[f];
    }
}

static void run_echo(const gradc_call *call)
{
    for (int i = 0; i < 2; i++) {
        int64_t shape[GRADC_MAX_RANK];
        echo_shape(i, call->sizes, shape);
        size_t bytes = gradc_elements(echo.ports[i].rank, shape) * gradc_type_bytes(echo.ports[i].type);
        if (call->outputs[i] && bytes > 0)
            memcpy(call->outputs[i], call->inputs[i], bytes);
    }
    if (call->outputs[2])
        *(float *)call->outputs[2] = (float)call->sizes[0];
}

const gradc_spec *echo_spec(gradc_port a, gradc_port b, bool fixed)
{
    static const gradc_run runs[GRADC_USUAL_RUNS] = {{.program = run_echo}};
    static const gradc_dim dims[] = {{"T", 1, 9}, {"B", 1, 4}};
    static const char *const names[] = {"a", "b", "a_out", "b_out", "one"};
    gradc_port ports[] = {a, b, a, b, {.type = GRADC_F32}};
    for (int p = 0; p < 5; p++) {
        echo.ports[p] = ports[p];
        echo.ports[p].name = names[p];
        echo.ports[p].used = p != 1 || b.rank > 0; /* a scalar `b` stands for none */
        for (int axis = 0; fixed && p >= 2 && axis < ports[p].rank; axis++)
            if (strcmp(ports[p].axes[axis], "B") == 0)
                echo.ports[p].axes[axis] = "4"; /* as the compiler spells a fixed dim in an output */
    }
    echo.spec = (gradc_spec){
        .name = "echo",
        .threads = 1,
        .kernels = any_kernels,
        .size_count = fixed ? 1 : 2,
        .fixed_count = fixed,
        .input_count = 2,
        .output_count = 3,
        .dims = dims,
        .inputs = echo.ports,
        .outputs = echo.ports + 2,
        .loss = -1,
        .shape = echo_shape,
        .runs = runs,
    };
    lay_out(&echo.spec, NULL);
    return &echo.spec;
}
