/* Times the CPU's products and convolutions, on the methods that the compiler would choose.
 *
 *   kernels [--samples] [THREADS [PLANNED_THREADS [WORD [LIMIT]]]]
 *
 * It runs the cases whose names contain WORD, with at most LIMIT KiB of scratch. With --samples it prints
 * what bench/fit-costs reads. */
#include "bench/kernels/cases.h"
#include "bench/kernels/sample.h"
#include "codegen/method.h"
#include "passes/target/cpu/method_conv.h"
#include "passes/target/cpu/method_product.h"
#include "runtime/cpu/conv.vec.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

typedef struct {
    const Case *source;
    gradc_product product;
    gradc_conv conv;
    gradc_product_method product_method;
    gradc_conv_method conv_method;
    Cost cost;
    int64_t counts[3]; /* of a, b and c */
    double flops;
    MethodRequest request;
} Trial;

static double now(void)
{
    struct timespec t;
    clock_gettime(CLOCK_MONOTONIC, &t);
    return (double)t.tv_sec + 1e-9 * (double)t.tv_nsec;
}

static v_real *filled(int64_t bytes)
{
    v_real *data = aligned_alloc(GRADC_ALIGN, (size_t)gradc_round_up(bytes + 1, GRADC_ALIGN));
    if (!data) {
        perror("kernels");
        exit(1);
    }
    for (size_t i = 0; i < (size_t)bytes / sizeof *data; i++)
        data[i] = (v_real)(i * 2654435761u % 1024) / 512 - 1;
    return data;
}

static Trial product_trial(const Case *c, MethodRequest request)
{
    const int64_t m = c->product.m, k = c->product.k, n = c->product.n;
    const bool a_transposed = c->product.layout[0] == 't', b_transposed = c->product.layout[1] == 't';
    Trial trial = {c, .counts = {c->batch * m * k, c->batch * k * n, c->batch * m * n},
                   .flops = 2.0 * (double)(c->batch * m * k * n)};
    trial.product = (gradc_product){{1, {{c->batch, m * k, k * n, m * n}}},
                                    {1, {{m, a_transposed ? 1 : k, 0, n}}},
                                    {1, {{n, 0, b_transposed ? k : 1, 1}}},
                                    {1, {{k, a_transposed ? m : 1, b_transposed ? 1 : n, 0}}}};
    const ProductPlan plan = plan_product(&trial.product, request, NULL);
    trial.product_method = plan.method;
    trial.cost = plan.cost;
    return trial;
}

static Trial conv_trial(const Case *c, gradc_conv_pass pass, MethodRequest request)
{
    const int64_t in = c->conv.inputs, out = c->conv.outputs, k = c->conv.kernel, s = c->conv.stride,
                  groups = gradc_max(c->conv.groups, 1);
    const int64_t h = c->conv.height, w = c->conv.width, y_h = gradc_ceil_div(h, s), y_w = gradc_ceil_div(w, s),
                  taps = in / groups * out;
    const int64_t counts[3] = {c->batch * h * w * in, k * k * taps, c->batch * y_h * y_w * out};
    Trial trial = {c, .flops = 2.0 * (double)(c->batch * y_h * y_w * counts[1])};
    trial.conv = (gradc_conv){pass,
                              c->batch,
                              in,
                              out,
                              groups,
                              {1, h, w},
                              {1, y_h, y_w},
                              {1, k, k},
                              {1, s, s},
                              {0, k / 2, k / 2},
                              {1, 1, 1},
                              {h * w * in, 1, 0, w * in, in},
                              {1, out, 0, k * taps, taps},
                              {y_h * y_w * out, 1, 0, y_w * out, out}};
    static const int operands[3][3] = {{0, 1, 2}, {2, 1, 0}, {0, 2, 1}};
    for (int i = 0; i < 3; i++)
        trial.counts[i] = counts[operands[pass][i]];
    const ConvPlan plan = plan_conv(&trial.conv, request);
    trial.conv_method = plan.method;
    trial.cost = plan.cost;
    return trial;
}

/* The best of at least five calls, and of as many as fit in a fifth of a second. */
static double best_seconds(const Trial *trial, gradc_pool *pool)
{
    const int64_t element = sizeof(v_real);
    v_real *a = filled(trial->counts[0] * element), *b = filled(trial->counts[1] * element),
           *c = filled(trial->counts[2] * element);
    v_real *scratch = filled(trial->cost.scratch_bytes), *packed = filled(trial->cost.packed_bytes);
    const bool is_conv = trial->source->conv.kernel > 0,
               add = trial->source->in_loop && trial->conv.pass == GRADC_CONV_WEIGHT;
    if (trial->cost.packed_bytes && is_conv)
        v_conv_pack(&trial->conv, &trial->conv_method, b, packed, pool);
    else if (trial->cost.packed_bytes)
        v_product_pack(&trial->product, &trial->product_method, b, packed, pool);
    const v_real *read = trial->cost.packed_bytes ? packed : b;
    double best = INFINITY, began = now();
    for (int calls = 0; calls < 5 || now() - began < 0.2; calls++) {
        const double start = now();
        if (is_conv)
            v_conv(&trial->conv, &trial->conv_method, a, read, c, add, pool, scratch, NULL);
        else
            v_product(&trial->product, &trial->product_method, a, read, c, add, pool, scratch, NULL);
        best = fmin(best, now() - start);
    }
    free(a), free(b), free(c), free(scratch), free(packed);
    return best;
}

static void report(const Trial *trial, const char *pass, gradc_pool *pool)
{
    const Method method = *pass ? (Method){.kind = METHOD_CPU_CONV, .cpu_conv = trial->conv_method}
                                : (Method){.kind = METHOD_CPU_PRODUCT, .cpu_product = trial->product_method};
    const double seconds = best_seconds(trial, pool);
    printf("%-24s %-6s %9.3f %8.1f %9.3f %8ld  %s\n", trial->source->name, pass, seconds * 1e3,
           trial->flops / seconds * 1e-9, trial->cost.cycles / CYCLES_A_SECOND * 1e3,
           (long)(trial->cost.scratch_bytes >> 10), method_code(method).initializer);
    fflush(stdout);
}

static double estimate_again(const void *context)
{
    const Trial *trial = context;
    const Cost cost = trial->source->conv.kernel ? plan_conv(&trial->conv, trial->request).cost
                                                 : plan_product(&trial->product, trial->request, NULL).cost;
    return cost.cycles / CYCLES_A_SECOND;
}

static void report_sample(const Trial *trial, gradc_pool *pool)
{
#define COST(name, value) {#name, &cpu_costs.name},
    static const Constant constants[] = {
#include "passes/target/cpu/method_costs.def"
    };
    print_sample(best_seconds(trial, pool), estimate_again, trial, constants, sizeof constants / sizeof *constants);
}

int main(int argc, char **argv)
{
    static const char *const passes[3] = {"output", "input", "weight"};
    const bool samples = argc > 1 && !strcmp(argv[1], "--samples");
    argc -= samples, argv += samples;
    const int threads = argc > 1  ? atoi(argv[1])
                        : samples ? 1
                                  : gradc_processors(),
              planned = argc > 2 ? atoi(argv[2]) : GRADC_THREADS;
    const int64_t limit = argc > 4 ? atoll(argv[4]) * 1024 : INT64_MAX;
    if (threads < 1 || planned < 1 || (samples && threads > 1)) {
        fputs("usage: kernels [--samples] [THREADS [PLANNED_THREADS [WORD [LIMIT]]]]; samples take 1 thread\n", stderr);
        return 2;
    }
    void *memory = filled((int64_t)GRADC_POOL_BYTES(threads));
    gradc_pool *pool = gradc_pool_start(memory, threads);
    gradc_float_mode_enter();
    if (!samples)
        printf("%-31s %9s %8s %9s %8s  %s\n", "case", "ms", "GFLOP/s", "estimate", "KiB", "method");
    for (const Case *c = cases; c < cases + sizeof cases / sizeof *cases; c++) {
        if (argc > 3 && !strstr(c->name, argv[3]))
            continue;
        const MethodRequest request = {sizeof(v_real), planned, limit, .packed = c->in_loop};
        for (int pass = 0; pass < (c->conv.kernel ? 3 : 1); pass++) {
            Trial trial = c->conv.kernel ? conv_trial(c, (gradc_conv_pass)pass, request) : product_trial(c, request);
            trial.request = request;
            if (samples)
                report_sample(&trial, pool);
            else
                report(&trial, c->conv.kernel ? passes[pass] : "", pool);
        }
    }
    gradc_pool_stop(pool);
    free(memory);
    return 0;
}
