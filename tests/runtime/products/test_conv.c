#include "codegen/method.h"
#include "passes/target/cpu/method_conv.h"
#include "runtime/cpu/target.h"
#include "tests/runtime/products/harness.h"

#include <criterion/criterion.h>
#include <math.h>
#include <string.h>

enum { X, W, Y };

static void sizes_of(const gradc_conv *shape, int tensor, int64_t sizes[5])
{
    sizes[0] = tensor == W ? shape->outputs : shape->batch;
    sizes[1] = tensor == X ? shape->inputs : tensor == W ? shape->inputs / shape->groups : shape->outputs;
    memcpy(sizes + 2, tensor == X ? shape->in : tensor == W ? shape->kernel : shape->out, 3 * sizeof *sizes);
}

static int64_t *strides_of(gradc_conv *shape, int tensor)
{
    return tensor == X ? shape->x : tensor == W ? shape->w : shape->y;
}

/* Channels last, perhaps with gaps, and the weight in any order. `wild` puts the images in any order too. */
static void set_strides(gradc_conv *shape, bool wild)
{
    for (int tensor = X; tensor <= Y; tensor++) {
        int order[5] = {0, 2, 3, 4, 1};
        int64_t sizes[5];
        if (tensor == W)
            conv_weight_order(shape, order);
        shuffle(wild || (tensor == W && one_in(3)) ? 5 : 0, order);
        sizes_of(shape, tensor, sizes);
        lay_out(5, sizes, order, one_in(3), strides_of(shape, tensor));
        if (one_in(wild ? 3 : 8))
            strides_of(shape, tensor)[pick(wild ? 0 : 2, 4)] *= -1;
    }
}

static Tensor tensor_of(gradc_conv shape, int tensor, int element)
{
    int64_t sizes[5];
    sizes_of(&shape, tensor, sizes);
    return tensor_new(element, 5, sizes, strides_of(&shape, tensor));
}

static int result_of(const gradc_conv *shape)
{
    return shape->pass == GRADC_CONV_OUTPUT ? Y : shape->pass == GRADC_CONV_INPUT ? X : W;
}

static int64_t volume(const int64_t sizes[3])
{
    return sizes[0] * sizes[1] * sizes[2];
}

static void mark_elements(Expected *expected, gradc_conv shape, int tensor)
{
    int64_t sizes[5];
    sizes_of(&shape, tensor, sizes);
    for (int64_t index = 0; index < sizes[0] * sizes[1] * volume(sizes + 2); index++) {
        int64_t at = 0, left = index;
        for (int i = 4; i >= 0; left /= sizes[i--])
            at += left % sizes[i] * strides_of(&shape, tensor)[i];
        expected_add(expected, at, 0);
    }
}

/* Adds the terms of one pixel and tap, whose first channels lie at x, w and y. */
static void add_terms(Expected *expected, const gradc_conv *shape, const Tensor t[3], int64_t x, int64_t w, int64_t y)
{
    const int64_t inputs = shape->inputs / shape->groups, outputs = shape->outputs / shape->groups;
    const int result = result_of(shape), a = (result + 1) % 3, b = (result + 2) % 3;
    for (int64_t o = 0; o < shape->outputs; o++) {
        for (int64_t i = 0; i < inputs; i++) {
            const int64_t at[3] = {x + (o / outputs * inputs + i) * shape->x[1], w + o * shape->w[0] + i * shape->w[1],
                                   y + o * shape->y[1]};
            expected_add(expected, at[result], tensor_get(t[a], at[a]) * tensor_get(t[b], at[b]));
        }
    }
}

static Expected reference(const gradc_conv *shape, const Tensor tensors[3])
{
    Expected expected = expected_new(tensor_copy(tensors[result_of(shape)]));
    mark_elements(&expected, *shape, result_of(shape));
    const int64_t taps = volume(shape->kernel);
    for (int64_t index = 0; index < shape->batch * volume(shape->out) * taps; index++) {
        int64_t pixel = index / taps, tap = index % taps, x = 0, w = 0, y = 0;
        bool inside = true;
        for (int i = 2; i >= 0; pixel /= shape->out[i], tap /= shape->kernel[i], i--) {
            int64_t o = pixel % shape->out[i], t = tap % shape->kernel[i],
                    at = o * shape->stride[i] + t * shape->dilation[i] - shape->padding[i];
            inside = inside && at >= 0 && at < shape->in[i];
            x += at * shape->x[2 + i];
            w += t * shape->w[2 + i];
            y += o * shape->y[2 + i];
        }
        if (inside)
            add_terms(&expected, shape, tensors, x + pixel * shape->x[0], w, y + pixel * shape->y[0]);
    }
    return expected;
}

/* Checks the values, and that they are the same bits with and without a pool. */
static void check_on(const KernelSet *target, const gradc_conv *shape, const ConvPlan *plan, const Tensor tensors[3],
                     const Expected *expected)
{
    const void *a = tensor_origin(tensors[shape->pass == GRADC_CONV_INPUT ? Y : X]);
    const void *b = tensor_origin(tensors[shape->pass == GRADC_CONV_WEIGHT ? Y : W]);
    const bool add = one_in(2);
    const MethodCode code = method_code((Method){.kind = METHOD_CPU_CONV, .cpu_conv = plan->method});
    Tensor results[2];
    for (int shared = 0; shared < 2; shared++) {
        gradc_pool *pool = shared ? test_pool() : NULL;
        void *scratch = guarded_new(plan->cost.scratch_bytes), *packed = guarded_new(plan->cost.packed_bytes);
        if (plan->cost.packed_bytes)
            target->conv_pack(shape, &plan->method, b, packed, pool);
        results[shared] = output_for(expected, add);
        Witness *witness = shape->pass == GRADC_CONV_WEIGHT || shape->x[1] != 1 || shape->y[1] != 1
                               ? NULL
                               : witness_new(expected, results[shared]);
        target->conv(shape, &plan->method, a, plan->cost.packed_bytes ? packed : b, tensor_origin(results[shared]), add,
                     pool, scratch, witness_epilogue(witness));
        witness_check(witness);
        guarded_free(scratch, plan->cost.scratch_bytes);
        guarded_free(packed, plan->cost.packed_bytes);
    }
    const double error = error_of(expected, results[0], add);
    const double tolerance =
        (plan->method.algorithm == GRADC_CONV_WINOGRAD ? 10 : 3) * (target->element == 4 ? 1e-6 : 1e-14);
    cr_assert(error < tolerance, "%s: pass %d, %ld to %ld channels by %s: error %g", target->name, shape->pass,
              (long)shape->inputs, (long)shape->outputs, code.initializer, error);
    cr_assert(memcmp(results[0].data, results[1].data, (size_t)(results[0].count * target->element)) == 0,
              "%s: %s depends on the threads", target->name, code.initializer);
    tensor_free(results[0]);
    tensor_free(results[1]);
}

static void check_values(const gradc_conv *shape, const ConvPlan *plan, const Tensor tensors[3])
{
    Expected expected = reference(shape, tensors);
    for (const KernelSet *const *target = targets(); *target; target++)
        if ((*target)->element == tensors[X].element)
            check_on(*target, shape, plan, tensors, &expected);
    expected_free(expected);
    for (int tensor = X; tensor <= Y; tensor++)
        tensor_free(tensors[tensor]);
}

/* Makes stretches of an image blank or faint, though not so faint that a wrong result there would pass. */
static void dim_stretches(Tensor image)
{
    const double factors[] = {1, 0, 0.01};
    const int64_t first = ((char *)image.data - (char *)tensor_origin(image)) / image.element;
    for (int64_t at = 0, end = 0, kind = 0; at < image.count; at++) {
        if (at == end) {
            end += pick(1, image.count / 3 + 1);
            kind = at ? pick(0, 2) : 0;
        }
        tensor_set(image, first + at, tensor_get(image, first + at) * factors[kind]);
    }
}

static void check(const gradc_conv *shape, const ConvPlan *plan, int element)
{
    const Tensor tensors[3] = {tensor_of(*shape, X, element), tensor_of(*shape, W, element),
                               tensor_of(*shape, Y, element)};
    if (plan->method.algorithm == GRADC_CONV_WINOGRAD && plan->method.winograd.guarded)
        dim_stretches(tensors[shape->pass == GRADC_CONV_INPUT ? Y : X]);
    for (int k = 0; k < 3 && plan->method.algorithm <= GRADC_CONV_POINTWISE && plan->method.product.pairs; k++)
        tensor_rounded(tensors[k]);
    check_values(shape, plan, tensors);
}

/* The output may reach past the input on either side, or stop short of it. */
static void set_axis(gradc_conv *shape, int i, int64_t in, int64_t kernel, int64_t stride, int64_t dilation)
{
    shape->in[i] = in;
    shape->kernel[i] = kernel;
    shape->stride[i] = stride;
    shape->dilation[i] = dilation;
    shape->padding[i] = one_in(4) ? pick(-1, 3) : (kernel - 1) * dilation / 2;
    shape->out[i] = gradc_max(1, (in + 2 * shape->padding[i] - (kernel - 1) * dilation - 1) / stride + 1 +
                                     (one_in(4) ? pick(-1, 1) : 0));
}

static gradc_conv blank(int64_t batch, int64_t inputs, int64_t outputs, int64_t groups)
{
    return (gradc_conv){
        (gradc_conv_pass)pick(0, 2), batch, inputs, outputs, groups, {1, 1, 1}, {1, 1, 1}, {1, 1, 1}, {1, 1, 1},
        .dilation = {1, 1, 1}};
}

static bool is_small(const gradc_conv *shape)
{
    return shape->batch * volume(shape->out) * volume(shape->kernel) * shape->inputs * shape->outputs / shape->groups <
           1500000;
}

static gradc_conv random_shape(void)
{
    const bool depthwise = one_in(4), pointwise = one_in(5);
    const int64_t groups = depthwise ? pick(2, 90) : one_in(4) ? pick(2, 4) : 1, rank = pick(1, 3);
    gradc_conv shape = blank(pick(1, 3), groups * (depthwise ? 1 : pick(1, one_in(2) ? 4 : 70)),
                             groups * (depthwise ? 1 : pick(1, 70)), groups);
    for (int i = 3 - (int)rank; i < 3; i++)
        set_axis(&shape, i,
                 pick(1, rank == 1   ? 300
                         : rank == 2 ? 18
                                     : 7),
                 pointwise ? 1 : pick(1, 5), one_in(2) ? 1 : pick(1, 4), one_in(3) ? pick(1, 3) : 1);
    return is_small(&shape) ? shape : random_shape();
}

static gradc_conv random_three_by_three(void)
{
    const int64_t groups = one_in(5) ? 2 : 1;
    gradc_conv shape =
        blank(pick(1, 3), groups * pick(2, one_in(8) ? 420 : 70), groups * pick(2, one_in(8) ? 420 : 70), groups);
    for (int i = 1; i < 3; i++)
        set_axis(&shape, i, pick(1, 18), 3, 1, one_in(5) ? pick(2, 3) : 1);
    if (one_in(3))
        set_axis(&shape, 0, pick(1, 5), pick(1, 3), shape.pass == GRADC_CONV_INPUT ? 1 : pick(1, 2), pick(1, 2));
    return is_small(&shape) ? shape : random_three_by_three();
}

static MethodRequest random_request(void)
{
    return (MethodRequest){one_in(2) ? 4 : 8, one_in(2) ? 16 : (int)pick(1, 4),
                           one_in(2) ? INT64_MAX : pick(0, 1000000), .packed = one_in(3), .guarded = one_in(2)};
}

Test(conv, chosen_methods_match_plain_loops)
{
    for (int i = 0; i < 500; i++) {
        gradc_conv shape = one_in(5) ? random_three_by_three() : random_shape();
        set_strides(&shape, one_in(6));
        MethodRequest request = random_request();
        request.rounded = i % 3 == 0 && request.element_bytes == 4 && gradc_processor_multiplies_bf16();
        const ConvPlan plan = plan_conv(&shape, request);
        check(&shape, &plan, request.element_bytes);
    }
}

static void shrink(int64_t *size, int64_t step)
{
    if (one_in(3))
        *size = one_in(10) ? 0 : step * pick(1, *size / step);
}

Test(conv, a_method_holds_for_smaller_sizes_and_other_padding)
{
    for (int i = 0; i < 600; i++) {
        const bool winograd = one_in(4);
        gradc_conv shape = winograd ? random_three_by_three() : random_shape();
        set_strides(&shape, false);
        MethodRequest request = random_request();
        request.packed = request.packed && shape.pass != GRADC_CONV_WEIGHT;
        const ConvPlan plan = winograd ? plan_winograd(&shape, request) : plan_conv(&shape, request);
        shrink(&shape.batch, 1);
        if (!plan.cost.packed_bytes && shape.groups == 1) {
            shrink(&shape.inputs, 1);
            shrink(&shape.outputs, 1);
        }
        for (int axis = 0; axis < 3; axis++) {
            shrink(&shape.in[axis], 1);
            shrink(&shape.out[axis], 1);
            shape.padding[axis] -= shape.padding[axis] > 0 && one_in(3);
        }
        set_strides(&shape, false);
        check(&shape, &plan, request.element_bytes);
    }
}

Test(conv, a_method_can_be_chosen_for_an_empty_shape)
{
    for (int i = 0; i < 200; i++) {
        gradc_conv shape = one_in(2) ? random_three_by_three() : random_shape();
        int64_t *sizes[5] = {&shape.batch, &shape.inputs, &shape.outputs, &shape.in[2], &shape.out[2]};
        *sizes[i % 5] = 0;
        set_strides(&shape, false);
        const MethodRequest request = random_request();
        const ConvPlan plan = plan_conv(&shape, request);
        check(&shape, &plan, request.element_bytes);
    }
}

/* Its transforms would spread a NaN over a whole tile. */
Test(conv, winograd_reads_no_pixel_that_no_tap_reaches)
{
    gradc_conv shape = blank(1, 8, 8, 1);
    shape.pass = GRADC_CONV_OUTPUT;
    for (int i = 1; i < 3; i++) {
        shape.kernel[i] = 3;
        shape.in[i] = 8;
        shape.out[i] = 5;
    }
    set_strides(&shape, false);
    Tensor tensors[3] = {tensor_of(shape, X, 4), tensor_of(shape, W, 4), tensor_of(shape, Y, 4)};
    for (int64_t i = 0; i < 8; i++) {
        tensor_set(tensors[X], 7 * shape.x[3] + i * shape.x[4], NAN);
        tensor_set(tensors[X], i * shape.x[3] + 7 * shape.x[4], NAN);
    }
    const ConvPlan plan = plan_winograd(&shape, (MethodRequest){4, 1, INT64_MAX, .packed = false});
    check_values(&shape, &plan, tensors);
}

Test(conv, winograd_is_right_when_threads_take_whole_groups)
{
    int apart = 0;
    for (int i = 0; i < 60; i++) {
        const int64_t groups = pick(3, 12);
        gradc_conv shape = blank(pick(1, 2), groups * pick(2, 20), groups * pick(2, 20), groups);
        for (int axis = one_in(4) ? 0 : 1; axis < 3; axis++)
            set_axis(&shape, axis, pick(1, axis ? 12 : 3), 3, 1, 1);
        set_strides(&shape, false);
        const MethodRequest request = {one_in(2) ? 4 : 8, (int)pick(2, 3), INT64_MAX, .packed = one_in(3),
                                       .guarded = one_in(2)};
        const ConvPlan plan = plan_winograd(&shape, request);
        apart += plan.method.winograd.apart > 1;
        check(&shape, &plan, request.element_bytes);
    }
    cr_expect_geq(apart, 15);
}

Test(conv, winograd_is_right_when_threads_take_parts_of_the_tiles)
{
    int in_parts[4] = {0};
    for (int i = 0; i < 20; i++) {
        gradc_conv shape = blank(pick(2, 4), pick(6, 20), pick(6, 20), 1); /* enough work for three threads */
        shape.pass = GRADC_CONV_WEIGHT;
        for (int axis = one_in(4) ? 0 : 1; axis < 3; axis++)
            set_axis(&shape, axis, axis ? pick(40, 64) : pick(1, 3), 3, 1, 1);
        set_strides(&shape, false);
        const MethodRequest request = {one_in(2) ? 4 : 8, (int)pick(2, 3), INT64_MAX, .packed = false};
        const ConvPlan plan = plan_winograd(&shape, request);
        in_parts[plan.method.winograd.apart] += plan.method.winograd.parts;
        if (one_in(3)) /* a method holds for smaller sizes, which may have fewer tiles than parts */
            shape.batch = 1, shape.in[1] = shape.in[2] = shape.out[1] = shape.out[2] = pick(1, 5);
        check(&shape, &plan, request.element_bytes);
    }
    cr_expect_geq(in_parts[2] + in_parts[3], 15);
    cr_expect_geq(in_parts[3], 3);
}

Test(conv, any_winograd_blocking_is_right)
{
    for (int i = 0; i < 250; i++) {
        gradc_conv shape = random_three_by_three();
        set_strides(&shape, false);
        const MethodRequest request = {one_in(2) ? 4 : 8, (int)pick(1, 3), INT64_MAX, .packed = false};
        const bool weight = shape.pass == GRADC_CONV_WEIGHT;
        gradc_winograd_method method = {.rows = (int)pick(1, 40),
                                        .columns = (int)pick(1, 5) * 64 / request.element_bytes,
                                        .depth = (int)pick(1, 40),
                                        .shared = (int)pick(0, 3)};
        method.slab = (int)pick(1, 3) * (weight ? method.depth : method.rows);
        method.packed = !weight && one_in(2);
        method.guarded = !weight && one_in(2);
        method.shared = weight && one_in(3) ? GRADC_A | GRADC_B | GRADC_C : method.shared;
        ConvPlan plan = {.cost = winograd_cost(&shape, &method, request)};
        plan.method = (gradc_conv_method){GRADC_CONV_WINOGRAD, .winograd = method};
        check(&shape, &plan, request.element_bytes);
    }
}

/* Each way to fold lanes, with ragged vectors, groups wider than a vector, and lines longer than a unit. */
Test(conv, narrow_groups_are_right)
{
    for (int i = 0; i < 450; i++) {
        const int64_t power = 1 << pick(0, 5), groups = pick(1, i % 3 == 1 ? 3 : 23), rank = pick(1, 3);
        const int64_t inputs = i % 3 == 0 ? power : i % 3 == 1 ? pick(12, 40) : pick(1, 11);
        gradc_conv shape = blank(pick(1, 2), groups * inputs, groups * (i % 3 == 0 ? power : pick(1, 14)), groups);
        for (int axis = 3 - (int)rank; axis < 3; axis++)
            set_axis(&shape, axis, pick(1, rank == 1 ? 200 : 12 / (rank - 1)), pick(1, 5), one_in(2) ? 1 : pick(1, 3),
                     one_in(3) ? pick(1, 3) : 1);
        if (!is_small(&shape))
            continue;
        set_strides(&shape, false);
        const MethodRequest request = random_request();
        const ConvPlan plan = plan_narrow(&shape, request);
        check(&shape, &plan, request.element_bytes);
    }
}

Test(conv_method, few_results_a_group_do_not_go_through_patches)
{
    static const int64_t channels[][3] = {{128, 128, 32}, {256, 256, 32}, {64, 128, 64}, {96, 2, 1}};
    for (int i = 0; i < 4; i++) {
        gradc_conv shape = blank(8, channels[i][0], channels[i][1], channels[i][2]);
        shape.pass = GRADC_CONV_OUTPUT;
        for (int axis = 1; axis < 3; axis++)
            set_axis(&shape, axis, 40, 3, 1, 1);
        set_strides(&shape, false);
        cr_assert_eq(plan_conv(&shape, (MethodRequest){4, 16, INT64_MAX, .packed = false}).method.algorithm,
                     GRADC_CONV_NARROW);
    }
}

Test(conv, a_weight_gradient_over_many_pixels_keeps_its_accuracy)
{
    for (int kind = 0; kind < 3; kind++) {
        gradc_conv shape = blank(4, 2, 2, kind == 0 ? 2 : 1);
        shape.pass = GRADC_CONV_WEIGHT;
        for (int i = 1; i < 3; i++)
            set_axis(&shape, i, 250, 3, 1, 1);
        set_strides(&shape, false);
        const MethodRequest request = {4, 2, 100000, .packed = false};
        const ConvPlan plan = kind == 2 ? plan_winograd(&shape, request) : plan_conv(&shape, request);
        check(&shape, &plan, 4);
    }
}

Test(conv_method, winograd_is_chosen_when_it_pays_and_fits)
{
    for (int pass = 0; pass < 3; pass++) {
        gradc_conv shape = blank(8, 96, 160, 1);
        shape.pass = (gradc_conv_pass)pass;
        for (int i = 1; i < 3; i++)
            set_axis(&shape, i, 40, 3, 1, 1);
        set_strides(&shape, false);
        cr_assert_eq(plan_conv(&shape, (MethodRequest){4, 16, INT64_MAX, .packed = false}).method.algorithm,
                     GRADC_CONV_WINOGRAD);
        for (int64_t limit = 16 * 24 << 10; limit < 64 << 20; limit *= 2)
            cr_assert_leq(choose_conv_method(&shape, (MethodRequest){4, 16, limit, .packed = false}).scratch_bytes,
                          limit);
    }
}

/* Otherwise the planner would give up scratch as if that were free. */
Test(conv_method, a_method_starved_of_scratch_is_priced_as_slow)
{
    gradc_conv shape = blank(32, 64, 128, 1);
    shape.pass = GRADC_CONV_OUTPUT;
    for (int i = 1; i < 3; i++)
        set_axis(&shape, i, 56, 3, 2, 1);
    set_strides(&shape, false);
    const double ample = choose_conv_method(&shape, (MethodRequest){4, 16, INT64_MAX, .packed = false}).seconds;
    cr_assert_gt(choose_conv_method(&shape, (MethodRequest){4, 16, 0, .packed = false}).seconds, 1.5 * ample);
}
