/* Random models' generated code against the interpreter, on the CPU and on emulated CUDA. See README.md. */

#include <stdio.h>
#include <stdlib.h>

#include "passes/program/mixed.h"
#include "tests/cuda/kit.h"
#include "tests/kit/generator.h"
#include "tests/kit/stored.h"
#include "tests/random/gaps.h"

CUDA_SUITE(random);

/* Drawn before the model is looked at, so that a shrunken model keeps them. */
typedef struct {
    double budget; /* the share of the default plan's arena; 0 for the least, and 1 for no budget */
    bool gaps;
    int threads, threads_used;
    gradc_isa isa;
    int transfers; /* none, where they pay, or wherever they can be */
    int design;    /* the seed of choices that replace the search's for training; 0 for none */
    bool offloads; /* every frozen parameter lies on the tier, and random choices send values there */
} Settings;

static Settings random_settings(void)
{
    static const int threads[] = {1, 2, 3, 4, 16};
    Settings s = {.budget = fmin(1, fmax(0, 1.6 * random_uniform() - 0.3))};
    s.gaps = random_below(2);
    s.threads = threads[random_below(LENGTH(threads))];
    s.threads_used = 1 + (int)random_below(4);
    s.transfers = (int)random_below(3);
    s.design = random_below(2) ? 1 + (int)random_below(1 << 30) : 0;
    do
        s.isa = GRADC_ISA_PORTABLE + (int)random_below(4);
    while (!(runnable_isas() >> s.isa & 1));
    return s;
}

static int64_t some_share_of(int64_t bytes)
{
    return random_below(3) ? 1 + (bytes >> random_below(7)) : 0;
}

/* The search makes only the moves that pay, and on small models few do. */
static Choices random_choices(int64_t peak, int threads)
{
    const double prices[] = {0, 1e-9, CARRIED_PRICE, 1e-4};
    Choices c = {.lift = (Lifting)random_below(3), .keep_price = random_below(3) ? INFINITY : 1e-9};
    c.crop = some_share_of(peak / 2);
    c.tape = (TapePolicy){prices[random_below(LENGTH(prices))], random_below(3) ? 0 : 2 + random_below(3)};
    c.tiles = random_below(4) ? 0 : 2 + random_below(5);
    c.over = random_below(2) ? some_share_of(peak / 8) : 0;
    c.segment = random_below(2) ? some_share_of(peak) : 0;
    c.unroll = random_below(2);
    c.lanes = c.threads = threads;
    c.scratch_limit = INT64_MAX;
    return c;
}

/* Any value of over a 64th of `offload` may go. */
static Choices with_offloading(Choices c, int64_t peak)
{
    c.store_phases = (int)random_below(2);
    c.offload = some_share_of(8 * peak);
    c.piece = random_below(4) ? (int64_t)1 << random_below(12) : 0;
    return c;
}

/* Parameters of one size are frozen together, so that rolled layers stay alike. */
static void freeze_more(Model *model, int seed)
{
    for (int v = 0; v < model->variables.count; v++) {
        Variable *variable = &model->variables.items[v];
        if (variable->role != ROLE_PARAMETER || (shape_bound(variable->shape) + seed) % 3 == 0)
            continue;
        variable->role = ROLE_FROZEN;
        VEC_EACH (Optimizer, optimizer, model->optimizers)
            optimizer->rules[v] = NULL;
    }
}

static Build *build_with(const Model *model, BuildOptions options, Settings s)
{
    options = s.offloads ? with_frozen_offloaded(model, options) : options;
    options.threads = s.threads;
    options.budget = BUDGET_NONE;
    if (s.design) {
        Build *build = build_model(model, &options);
        random_start(s.design);
        const int64_t peak = run_plan(build, GRADC_RUN_TRAINING)->root->peak_bytes;
        Choices choices = random_choices(peak, build->threads);
        choices.crop = model->mixed ? 0 : choices.crop;
        force_choices(build, s.offloads ? with_offloading(choices, peak) : choices);
        return build;
    }
    if (s.budget <= 0) {
        options.budget = BUDGET_MIN;
    } else if (s.budget < 1) {
        const Build *fastest = build_model(model, &options);
        options.budget = fastest->bytes.total - (int64_t)((1 - s.budget) * (double)fastest->arena_bytes);
    }
    return build_verified(model, options);
}

static bool holds_on_cpu(const Oracle *oracle, Settings s)
{
    Build *build = build_with(oracle->model, within(BUDGET_NONE), s);
    if (s.gaps)
        open_gaps(build);
    Library library = link_build(build, 1u << s.isa, WITH_CC);
    if (s.gaps)
        watch_gaps(&library);
    Text first = check_instance(&library, oracle, s.isa, s.threads_used, 1);
    if (!first.length || s.threads == 1 || s.threads_used == 1)
        return first.length;
    bool same = same_bytes(first, check_instance(&library, oracle, s.isa, 1, 1));
    cr_expect(same, "one thread and %d give different bits", s.threads_used);
    return same;
}

static bool holds_on_cuda(const Oracle *oracle, Settings s)
{
    Build *build = build_with(oracle->model, on_gpu(BUDGET_NONE, s.transfers ? 1 << 30 : 0), s);
    if (s.transfers == 2 && s.budget >= 0.5 && !s.design)
        force_transfers(build);
    else if (s.gaps)
        open_gaps(build);
    Library library = emulate(build);
    return check_instance(&library, oracle, GRADC_ISA_BEST, 1, 1).length;
}

static bool holds(const char *text, int seed)
{
    random_start(-seed);
    Settings cpu = random_settings(), cuda = random_settings();
    cpu.offloads = seed % 2;
    cuda.offloads = seed % 4 == 1;
    const char *only = getenv("TARGET");
    Model *model = load_text(text);
    if (cuda.offloads)
        freeze_more(model, seed);
    if (!random_below(4))
        store_at_random(model);
    /* The two sides would round some values apart in f32, and in a stack, where only one of them merges equal products.
     */
    const Style style = style_of_seed(seed);
    if (!random_below(4) && !style.single && style.kin != STACKS)
        mix_precision(model, TYPE_F64);
    Oracle oracle = oracle_for(model);
    oracle.least_scale = 0.1;
    return ((only && strcmp(only, "cpu") != 0) || holds_on_cpu(&oracle, cpu)) &&
           ((only && strcmp(only, "cuda") != 0) || holds_on_cuda(&oracle, cuda));
}

/* The model is kept before it runs, since a crash leaves no chance to. */
static void check_seeds(int first, int last)
{
    const char *given = getenv("MODEL"), *folder = getenv("FAILURES");
    choose_seeds(&first, &last);
    for (int seed = first; seed <= last; seed++) {
        const char *text = given ? read_file(given) : random_model(seed, style_of_seed(seed));
        const char *kept = spell("%s/%d.gdl", folder ? folder : ".", seed);
        cr_log_info("seed %d", seed);
        write_file(kept, text);
        cr_assert(holds(text, seed), "seed %d failed", seed);
        remove(kept);
    }
}

static int share(void)
{
    return testing_everything() ? 12 : sanitized() ? 3 : 8;
}

Test(random, programs)
{
    check_seeds(1, share());
}

Test(random, more_programs)
{
    check_seeds(13, 12 + share());
}
