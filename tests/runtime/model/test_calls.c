#include <math.h>
#include <stdlib.h>

#include "runtime/pattern.h"
#include "tests/runtime/model/kit.h"

TestSuite(calls, .init = enter_folder, .fini = leave_folder);

static const float rows[32] = {1, 2, 0, -1, 0.5f, 0, 3, 1};
static const int64_t labels[8] = {2, 0};

static float bias_gradient(void)
{
    float gradient[3];
    ASSERT_OK(gradc_model_get_grad(model, "fc.bias", gradient, sizeof gradient));
    return gradient[0];
}

static float total(void)
{
    float value;
    ASSERT_OK(gradc_model_get(model, "cell.total", &value, sizeof value));
    return value;
}

/* A checkpoint holds everything that a failed call must leave alone. */
static void assert_unchanged(void)
{
    ASSERT_OK(gradc_model_save(model, "after"));
    cr_assert(same_files("before", "after"));
}

Test(calls, a_dirty_block_of_any_alignment_acts_as_a_fresh_one)
{
    create(3);
    ASSERT_OK(call(GRADC_ACCUMULATE));
    ASSERT_OK(gradc_model_update(model, 0));
    ASSERT_OK(gradc_model_save(model, "before"));
    for (size_t shift = 0; shift < 64; shift += 9) {
        size_t bytes = toy.spec.bytes;
        char *block = memset(scratch(bytes + shift), 0xff, bytes + shift);
        gradc_model_destroy(model);
        ASSERT_OK(gradc_model_create(&model, &toy.spec,
                                     &(gradc_options){.seed = 3, .memory = block + shift, .memory_bytes = bytes}));
        ASSERT_OK(call(GRADC_ACCUMULATE));
        ASSERT_OK(gradc_model_update(model, 0));
        assert_unchanged();
        cr_assert_eq((uintptr_t)toy.last_call.memory % GRADC_ALIGN, 0);
        cr_assert((char *)model >= block + shift &&
                  toy.last_call.memory + toy.spec.tensor_bytes <= block + shift + bytes);
    }
}

Test(calls, create_refuses_bad_options)
{
    gradc_options small = {.memory = scratch(toy.spec.bytes), .memory_bytes = toy.spec.bytes - 1};
    cr_assert_eq(gradc_model_create(&model, &toy.spec, &small), GRADC_NO_MEMORY);
    cr_assert_eq(gradc_model_create(&model, &toy.spec, &(gradc_options){.threads = -1}), GRADC_BAD_VALUE);
    cr_assert_eq(gradc_model_create(&model, &toy.spec, &(gradc_options){.isa = GRADC_ISA_NEON}), GRADC_UNSUPPORTED);
    cr_assert_eq(gradc_model_create(NULL, &toy.spec, NULL), GRADC_NULL_INPUT);
    cr_assert_null(model);
    ASSERT_HAS(gradc_model_error(model), "create_error");
    ASSERT_HAS(gradc_create_error(GRADC_NO_MEMORY), "options.memory_bytes is too small");
    ASSERT_FAILS(call(GRADC_STEP), GRADC_NULL_INPUT, "NULL");
    ASSERT_OK(gradc_model_create(&model, &toy.spec, NULL));
}

Test(calls, forward_needs_labels_only_for_the_loss)
{
    float loss = 0;
    create(0);
    ASSERT_OK(call_with(GRADC_FORWARD, 2, rows, NULL, NULL));
    cr_assert_eq(toy.last_run, GRADC_RUN_FORWARD);
    ASSERT_FAILS(call_with(GRADC_FORWARD, 2, rows, NULL, &loss), GRADC_NULL_INPUT, "'label'");
    ASSERT_OK(call_with(GRADC_FORWARD, 2, rows, labels, &loss));
    cr_assert(toy.last_run == GRADC_RUN_FORWARD_LOSS && loss > 0);
}

Test(calls, an_empty_input_may_be_null)
{
    gradc_port empty = {.type = GRADC_F32, .rank = 2, .axes = {"B", "0"}};
    ASSERT_OK(gradc_model_create(&model, echo_spec(empty, (gradc_port){0}, false), NULL));
    ASSERT_OK(gradc_model_call(model, GRADC_FORWARD, (int64_t[]){1, 2}, (const void *[2]){0}, (void *[3]){0}));
}

Test(calls, refused_arguments_change_nothing_and_spare_the_gradients)
{
    create(0);
    ASSERT_OK(call(GRADC_GRAD));
    float gradient = bias_gradient();
    ASSERT_OK(gradc_model_save(model, "before"));
    ASSERT_FAILS(call_with(GRADC_STEP, 9, rows, labels, NULL), GRADC_BAD_SIZE, "'B' is 9");
    ASSERT_FAILS(call_with(GRADC_STEP, 0, rows, labels, NULL), GRADC_BAD_SIZE, "from 1 to 8");
    ASSERT_FAILS(call_with(GRADC_GRAD, 1, rows, labels, NULL), GRADC_BAD_SIZE, "toy.gdl:4");
    toy.dims[0].least = 2;
    ASSERT_FAILS(call_with(GRADC_FORWARD, 1, rows, labels, NULL), GRADC_BAD_SIZE, "'B' is 1, but must be from 2 to 8");
    ASSERT_FAILS(call_with(GRADC_GRAD, 2, NULL, labels, NULL), GRADC_NULL_INPUT, "'x'");
    ASSERT_FAILS(gradc_model_call(model, GRADC_STEP, NULL, NULL, (void *[2]){0}), GRADC_NULL_INPUT, "inputs");
    ASSERT_FAILS(call_with(GRADC_FORWARD, 2, rows, (int64_t[]){0, 3}, &(float){0}), GRADC_BAD_INDEX, "toy.gdl:7");
    assert_unchanged();
    cr_assert_eq(bias_gradient(), gradient);
    ASSERT_OK(gradc_model_update(model, 0));
}

static void assert_spoiled_then_mend(void)
{
    toy.nan_state = toy.infinite_gradient = false;
    ASSERT_FAILS(gradc_model_update(model, 0), GRADC_GRADIENTS_SPOILED, "zero_grad");
    assert_unchanged();
    ASSERT_OK(call(GRADC_ACCUMULATE));
    ASSERT_FAILS(gradc_model_update(model, 0), GRADC_GRADIENTS_SPOILED, "zero_grad");
    ASSERT_OK(call(GRADC_GRAD));
    ASSERT_OK(gradc_model_update(model, 0));
    ASSERT_OK(gradc_model_save(model, "before"));
}

Test(calls, a_failure_in_mid_call_spoils_only_the_gradients)
{
    create(0);
    ASSERT_OK(call(GRADC_STEP));
    ASSERT_OK(gradc_model_save(model, "before"));
    const gradc_entry entries[] = {GRADC_GRAD, GRADC_ACCUMULATE, GRADC_STEP};
    for (int k = 0; k < 3; k++) {
        const gradc_entry entry = entries[k];
        float loss = 0;
        ASSERT_FAILS(call_with(entry, 2, rows, (int64_t[]){0, 3}, NULL), GRADC_BAD_INDEX, "toy.gdl:7");
        assert_spoiled_then_mend();
        ASSERT_FAILS(call_with(entry, 2, (float[8]){NAN}, labels, &loss), GRADC_LOSS_NOT_FINITE, "input 'x' holds NaN");
        cr_assert(isnan(loss));
        assert_spoiled_then_mend();
        toy.nan_state = true;
        ASSERT_FAILS(call(entry), GRADC_STATE_NAN, "'cell.total'");
        assert_spoiled_then_mend();
    }
    toy.infinite_gradient = true;
    ASSERT_FAILS(call(GRADC_STEP), GRADC_GRADIENT_NOT_FINITE, "'fc.bias'");
    assert_spoiled_then_mend();
}

Test(calls, update_refuses_a_bad_gradient_or_rate)
{
    create(0);
    ASSERT_OK(call(GRADC_GRAD));
    ASSERT_OK(gradc_model_save(model, "before"));
    ASSERT_OK(gradc_model_set_grad(model, "fc.bias", (float[]){0, NAN, 0}, 12));
    ASSERT_FAILS(gradc_model_update(model, 0), GRADC_GRADIENT_NOT_FINITE, "'fc.bias'");
    gradc_model_set_lr(model, 0, NAN);
    ASSERT_FAILS(call(GRADC_STEP), GRADC_BAD_VALUE, "learning rate");
    gradc_model_set_lr(model, 0, toy.optimizer.lr);
    assert_unchanged();
}

Test(calls, forward_reports_what_it_finds_without_failing)
{
    float loss = 0;
    create(0);
    toy.nan_state = true;
    ASSERT_OK(call_with(GRADC_FORWARD, 2, (float[8]){NAN}, labels, &loss));
    cr_assert(isnan(loss) && isnan(total()));
}

Test(calls, step_is_grad_then_update)
{
    create(1);
    for (int i = 0; i < 3; i++)
        ASSERT_OK(call(GRADC_STEP));
    float gradient = bias_gradient();
    ASSERT_OK(gradc_model_save(model, "before"));
    create(1);
    for (int i = 0; i < 3; i++) {
        ASSERT_OK(call(GRADC_GRAD));
        ASSERT_OK(gradc_model_update(model, 0));
    }
    assert_unchanged();
    cr_assert(gradient != 0 && bias_gradient() == gradient && toy.last_step == 3);
}

Test(calls, gradients_add_up_until_they_are_reset)
{
    create(0);
    cr_assert_eq(bias_gradient(), 0);
    ASSERT_OK(call(GRADC_GRAD));
    float once = bias_gradient();
    ASSERT_OK(call(GRADC_ACCUMULATE));
    cr_assert_float_eq(bias_gradient(), 2 * once, 0.01);
    ASSERT_OK(call(GRADC_GRAD));
    cr_assert(!toy.last_call.add);
    gradc_model_zero_grad(model);
    ASSERT_OK(gradc_model_set_grad(model, "fc.weight", (float[12]){0}, 48));
    cr_assert_eq(bias_gradient(), 0);
    ASSERT_OK(gradc_model_set_grad(model, "fc.bias", (float[]){10, 0, 0}, 12));
    ASSERT_OK(call(GRADC_ACCUMULATE));
    cr_assert_float_eq(bias_gradient(), 10 + once, 0.01);
}

Test(calls, clipping_counts_only_what_is_updated)
{
    float before[2], after[2];
    toy.clip_norm = 2.5;
    create(0);
    ASSERT_OK(gradc_model_get(model, "spare", before, 8));
    ASSERT_OK(gradc_model_set_grad(model, "spare", (float[]){100, INFINITY}, 8));
    ASSERT_OK(gradc_model_set_grad(model, "fc.bias", (float[]){3, 0, 0}, 12));
    ASSERT_OK(gradc_model_set_grad(model, "fc.weight", (float[12]){4}, 48));
    ASSERT_OK(gradc_model_update(model, 0));
    cr_assert_eq(toy.last_scale, 2.5 / (5 + 1e-6));
    ASSERT_OK(gradc_model_get(model, "spare", after, 8));
    cr_assert_arr_eq(before, after, 8);

    ASSERT_OK(call(GRADC_GRAD));
    ASSERT_OK(gradc_model_get_grad(model, "spare", after, 8));
    cr_assert(after[0] == 0 && after[1] == 0);
    gradc_model_zero_grad(model);
    ASSERT_OK(gradc_model_update(model, 0));
    cr_assert_eq(toy.last_scale, 1);
}

Test(calls, forward_and_training_count_their_calls_apart)
{
    int64_t count;
    create(7);
    float initial = total();
    ASSERT_OK(call(GRADC_STEP));
    ASSERT_OK(call(GRADC_FORWARD));
    ASSERT_OK(call(GRADC_FORWARD));
    cr_assert_eq(toy.last_call.draw, GRADC_DRAW(GRADC_DRAW_FORWARD, 1));
    ASSERT_OK(call(GRADC_ACCUMULATE));
    cr_assert(toy.last_call.draw == GRADC_DRAW(GRADC_DRAW_TRAINING, 1) && toy.last_call.seed == 7);

    cr_assert_float_eq(total(), initial + 4, 1e-5);
    ASSERT_OK(gradc_model_reset_state(model, "cell.total"));
    ASSERT_OK(gradc_model_get(model, "cell.count", &count, 8));
    cr_assert(initial != 0 && total() == initial && count == 2);
    ASSERT_OK(gradc_model_reset_state(model, NULL));
    ASSERT_OK(gradc_model_get(model, "cell.count", &count, 8));
    cr_assert_eq(count, 0);
    ASSERT_FAILS(gradc_model_reset_state(model, "fc.bias"), GRADC_UNKNOWN_NAME, "'fc.bias'");
}

Test(calls, settings_reach_the_parameters_that_match)
{
    create(0);
    gradc_model_set_lr(model, 0, 0.5);
    ASSERT_OK(gradc_model_set_lr_scale(model, "fc", 0.25));
    ASSERT_OK(gradc_model_set_weight_decay(model, "*.bias", 0.125));
    ASSERT_OK(gradc_model_set_weight_decay(model, "*.weight", 3));
    ASSERT_OK(gradc_model_set_lr_scale(model, "net", 9));
    ASSERT_FAILS(gradc_model_set_lr_scale(model, "cell", 1), GRADC_UNKNOWN_NAME, "'cell'");
    ASSERT_FAILS(gradc_model_set_lr_scale(model, "fc", -1), GRADC_BAD_VALUE, "negative");
    ASSERT_FAILS(gradc_model_set_weight_decay(model, NULL, 1), GRADC_NULL_INPUT, "NULL");
    ASSERT_OK(call(GRADC_STEP));
    cr_assert(toy.last_lr == 0.125 && toy.last_decay == 0.125);
}

Test(calls, globs)
{
    const char *name = "layer1.0.bn2.weight";
    const char *yes[] = {"*",       name,           "layer1",    "layer1.0", "*.bn?",
                         "*weight", "layer[0-3].*", "layer[!2]", "l*1*2",    "[]l]*"};
    const char *no[] = {"",          "layer",   "layer1.", "bn2", "*.bn", "layer[2-9]",
                        "layer[^1]", "layer[1", "*.bias",  "?",   "[",    "[!"};
    for (size_t i = 0; i < sizeof yes / sizeof *yes; i++)
        cr_assert(gradc_glob_matches(yes[i], name), "%s", yes[i]);
    for (size_t i = 0; i < sizeof no / sizeof *no; i++)
        cr_assert(!gradc_glob_matches(no[i], name), "%s", no[i]);
}

Test(calls, get_and_set_are_row_major_in_every_stored_order)
{
    float *in = scratch(4 * KERNEL_COUNT), *out = scratch(4 * KERNEL_COUNT);
    for (int i = 0; i < KERNEL_COUNT; i++)
        in[i] = (float)i;
    const int64_t shapes[][4] = {{5, 6, 7, 20}, {30, 1, 140, 1}};
    for (int code = 0; code < 512; code++) {
        uint8_t *order = toy.places[KERNEL].order;
        int64_t *shape = memcpy(toy.tensors[KERNEL].shape, shapes[code / 256], sizeof *shapes);
        unsigned axes = 0;
        for (int a = 0; a < 4; a++)
            axes |= 1u << (order[a] = code >> 2 * a & 3);
        if (axes != 15)
            continue;
        create(0);
        ASSERT_OK(call(GRADC_FORWARD));
        ASSERT_OK(gradc_model_set(model, "net.conv.weight", in, 4 * KERNEL_COUNT));
        const float *stored = (const float *)(toy.last_call.memory + toy.places[KERNEL].value);
        int wrong = 0;
        for (int64_t i = 0; i < KERNEL_COUNT; i++) {
            int64_t index[4], rest = i, position = 0;
            for (int a = 3; a >= 0; rest /= shape[a--])
                index[a] = rest % shape[a];
            for (int a = 0; a < 4; a++)
                position = position * shape[order[a]] + index[order[a]];
            wrong += stored[position] != in[i];
        }
        cr_assert_eq(wrong, 0);
        ASSERT_OK(gradc_model_get(model, "net.conv.weight", out, 4 * KERNEL_COUNT));
        cr_assert_arr_eq(in, out, 4 * KERNEL_COUNT);
    }
}

Test(calls, access_checks_its_arguments)
{
    uint8_t mask[3];
    create(0);
    ASSERT_FAILS(gradc_model_get(model, "fc", mask, 3), GRADC_UNKNOWN_NAME, "'fc'");
    ASSERT_FAILS(gradc_model_get(model, "fc.weight", mask, 3), GRADC_BAD_SIZE, "[3, 4] and takes 48 bytes, not 3");
    ASSERT_FAILS(gradc_model_set(model, "cell.mask", NULL, 3), GRADC_NULL_INPUT, "'cell.mask'");
    ASSERT_FAILS(gradc_model_get_grad(model, "net.scale", mask, 8), GRADC_UNKNOWN_NAME, "frozen");
    ASSERT_OK(gradc_model_set(model, "cell.mask", (uint8_t[]){0, 7, 1}, 3));
    ASSERT_OK(gradc_model_get(model, "cell.mask", mask, 3));
    cr_assert_arr_eq(mask, "\0\1\1", 3);
}
