#include "passes/target/cpu/method_conv.h"

#include "passes/target/cpu/method_product.h"

static int64_t volume(const int64_t sizes[3])
{
    return sizes[0] * sizes[1] * sizes[2];
}

static ConvPlan as_conv_plan(gradc_conv_algorithm algorithm, ProductPlan plan)
{
    return (ConvPlan){{.algorithm = algorithm, .product = plan.method}, plan.cost};
}

static ConvPlan plan_pointwise(const gradc_conv *shape, MethodRequest request)
{
    /* With less padding or more, other pixels see the image: allow for them all. */
    gradc_pointwise lowered = gradc_lower_pointwise(shape);
    gradc_axes *pixels = shape->pass == GRADC_CONV_WEIGHT ? &lowered.shape.k : &lowered.shape.m;
    for (int i = 0; i < 3; i++)
        pixels->axis[1 + i].size = shape->out[i];
    return as_conv_plan(GRADC_CONV_POINTWISE, plan_product(&lowered.shape, request, NULL));
}

/* The phase with the most taps, given the most pixels. */
static gradc_lowered largest_phase(const gradc_conv *shape)
{
    gradc_conv unpadded = *shape;
    for (int i = 0; i < 3; i++)
        unpadded.padding[i] = 0;
    return gradc_lower(&unpadded, 0);
}

/* For each element of the patches. A strip holds whole lines of taps only if they are short. */
static double gathering_cycles(const gradc_lowered *lowered, MethodRequest request, int64_t longest_span)
{
    const gradc_window *last = &lowered->window[2];
    const double run = (double)gradc_max(1, gradc_min(last->pixels, 48)),
                 copy = cpu_costs.gathered_byte * request.element_bytes;
    const int64_t line = gradc_max(1, last->taps * lowered->channels);
    if (gradc_patches_overlap(lowered) && line <= longest_span && !request.rounded) {
        const double pixels = (double)last->stride + (double)last->taps / run;
        const double apart = last->step == lowered->channels ? 0 : cpu_costs.span;
        return ((copy * (double)lowered->channels + apart) * pixels + cpu_costs.span_line / run) / (double)line;
    }
    const bool adjacent = lowered->channel_step == 1 || lowered->channels == 1;
    const int64_t span = gradc_taps_are_adjacent(lowered) ? line : adjacent ? gradc_max(1, lowered->channels) : 1;
    return copy + (cpu_costs.span + cpu_costs.span_line / run) / (double)span;
}

static ConvPlan plan_patches(const gradc_conv *shape, MethodRequest request)
{
    const gradc_lowered lowered = largest_phase(shape);
    const gradc_window *window = lowered.window;
    const bool weight = shape->pass == GRADC_CONV_WEIGHT;
    const Gathering gathering = {
        .transposed = weight,
        .cycles = gathering_cycles(&lowered, request, weight ? GRADC_MOST_ROWS : 256),
        .bytes = (double)(shape->batch * shape->groups * lowered.channels * window[0].size * window[1].size *
                          window[2].size * request.element_bytes),
    };
    ConvPlan plan = as_conv_plan(GRADC_CONV_PATCHES, plan_product(&lowered.shape, request, &gathering));
    const int64_t taps = gradc_max(1, window[0].taps * window[1].taps * window[2].taps),
                  all_taps = gradc_max(1, volume(shape->kernel));
    plan.cost.cycles *= (double)all_taps / (double)taps;
    plan.cost.score *= (double)all_taps / (double)taps;
    plan.cost.packed_bytes = plan.cost.packed_bytes / taps * all_taps;
    return plan;
}

static bool suits_lines(const gradc_conv *shape)
{
    return shape->x[1] == 1 && shape->y[1] == 1 && volume(shape->kernel) <= GRADC_LINE_TAPS;
}

static int64_t count_lines(const gradc_conv *shape)
{
    return shape->batch * shape->out[0] * shape->out[1] * gradc_ceil_div(shape->out[2], GRADC_LINE_PIXELS);
}

/* For an algorithm that walks lines of pixels, with tables of so many bytes a tap. */
static ConvPlan plan_lines(gradc_conv_algorithm algorithm, const gradc_conv *shape, MethodRequest request,
                           int64_t tap_bytes, double arithmetic)
{
    const int64_t taps = volume(shape->kernel), units = count_lines(shape),
                  table = gradc_max(1, taps) * gradc_max(tap_bytes, GRADC_ALIGN);
    const double lists = (double)(units * taps * shape->kernel[2]) * cpu_costs.line_tap;
    const double cycles = overlapped(arithmetic + lists, image_memory_cycles(shape, request)) + cpu_costs.lines_call;
    gradc_lines_method method = {useful_threads(cycles, request), 1};
    if (shape->pass == GRADC_CONV_WEIGHT) {
        method.parts = (int)gradc_max(1, gradc_min(method.threads, request.scratch_limit / table));
        while (units / method.parts > gradc_max(512, method.parts)) /* no sum may be long */
            method.parts *= 2;
    }
    const double shared =
        cycles * imbalance(shape->pass == GRADC_CONV_WEIGHT ? method.parts : gradc_max(units, 1), method.threads);
    return (ConvPlan){{.algorithm = algorithm, .lines = method},
                      {method.parts * table, 0, cycles, score_of(cycles, shared)}};
}

static ConvPlan plan_depthwise(const gradc_conv *shape, MethodRequest request)
{
    const int64_t bytes = shape->groups * request.element_bytes;
    const double vectors = (double)(shape->batch * volume(shape->out) * gradc_ceil_div(bytes, VECTOR_BYTES));
    return plan_lines(GRADC_CONV_DEPTHWISE, shape, request, gradc_round_up(bytes, GRADC_ALIGN),
                      vectors * ((double)volume(shape->kernel) + cpu_costs.depthwise_vector));
}

ConvPlan plan_narrow(const gradc_conv *shape, MethodRequest request)
{
    const gradc_narrow narrow = gradc_narrow_of(shape, request.element_bytes);
    const int64_t lanes = VECTOR_BYTES / request.element_bytes, channels = narrow.groups * narrow.sources;
    const double vectors =
        (double)(narrow.fold == GRADC_FOLD_TOTAL ? narrow.groups * gradc_ceil_div(narrow.sources, lanes)
                                                 : gradc_ceil_div(channels, lanes));
    const double fold = narrow.fold == GRADC_FOLD_EXCHANGE ? cpu_costs.fold_exchange * vectors
                        : narrow.fold == GRADC_FOLD_SCALAR ? cpu_costs.fold_scalar * (double)channels
                        : shape->pass == GRADC_CONV_WEIGHT ? cpu_costs.fold_weight * vectors
                                                           : cpu_costs.fold_total * (double)narrow.groups;
    const double taps = (double)volume(shape->kernel), width = (double)narrow.width;
    const double sums = (double)(shape->batch * volume(shape->out)) * taps * vectors *
                        (cpu_costs.narrow_result * width + cpu_costs.narrow_load);
    const double folds =
        (double)(shape->batch * volume(shape->pass == GRADC_CONV_INPUT ? shape->in : shape->out)) * width * fold;
    return plan_lines(GRADC_CONV_NARROW, shape, request, narrow.width * narrow.row,
                      sums + folds + cpu_costs.narrow_weight * taps * width * (double)channels);
}

static ConvPlan plan_by_products(const gradc_conv *shape, MethodRequest request)
{
    if (volume(shape->kernel) == 1)
        return plan_pointwise(shape, request);
    const ConvPlan direct = plan_patches(shape, request);
    if (!suits_winograd(shape))
        return direct;
    const ConvPlan winograd = plan_winograd(shape, request);
    return is_better(winograd.cost, direct.cost, request) ? winograd : direct;
}

ConvPlan plan_conv(const gradc_conv *shape, MethodRequest request)
{
    request.packed = request.packed && shape->pass != GRADC_CONV_WEIGHT;
    if (suits_lines(shape) && shape->groups > 1 && shape->inputs == shape->groups && shape->outputs == shape->groups)
        return plan_depthwise(shape, request);
    const ConvPlan wide = plan_by_products(shape, request);
    const int64_t result_bytes = gradc_narrow_of(shape, request.element_bytes).width * request.element_bytes;
    if (!suits_lines(shape) || result_bytes > GRADC_ALIGN)
        return wide;
    /* Groups that fill the nominal machine's vectors may still be ragged in the widest. */
    Cost charged = wide.cost;
    charged.score *= shape->groups > 1 && result_bytes < GRADC_ALIGN ? 2 : 1;
    const ConvPlan narrow = plan_narrow(shape, request);
    return is_better(narrow.cost, charged, request) ? narrow : wide;
}

Method choose_conv_method(const gradc_conv *shape, MethodRequest request)
{
    const ConvPlan plan = plan_conv(shape, request);
    Method chosen = method_of(METHOD_CPU_CONV, plan.cost);
    chosen.cpu_conv = plan.method;
    return chosen;
}

/* Taps, then inputs, then outputs: the k x n matrix of the output's product, and the m x n of the gradient's. */
void conv_weight_order(const gradc_conv *shape, int order[5])
{
    static const int taps_first[5] = {2, 3, 4, 1, 0};
    (void)shape;
    for (int i = 0; i < 5; i++)
        order[i] = taps_first[i];
}
