/* Each model's CUDA code against the interpreter, and against PyTorch's saved results. To run one, and keep its code:
 *   TESTS=all KEEP_FILES=1 build/tests/cuda/test-cuda --filter models/cells */
#include "passes/program/mixed.h"
#include "tests/compiler/fixture.h"
#include "tests/compiler/patching.h"
#include "tests/cuda/kit.h"
#include "tests/kit/cases.h"
#include "tests/kit/generator.h"

CUDA_SUITE(models);

typedef enum { FASTEST, SMALLEST, MOST_TRANSFERS, KINDS } Kind;

static const struct {
    const char *name;
    Kind kind;
    bool sanitized_too;
} sample[] = {
    {"gather_and_scatter", FASTEST, false},
    {"integer_types", FASTEST, false},
    {"states", FASTEST, true},
    {"states_in_part", FASTEST, false},
    {"mixed_precision", FASTEST, false},
    {"recur_two_axes", SMALLEST, false},
    {"control", MOST_TRANSFERS, false},
    {"dropout_in_loops", MOST_TRANSFERS, false},
    {"gpt2", SMALLEST, false},
    {"convolution_leftover_edges", FASTEST, false},
    {"row_reductions", FASTEST, false},
    {"whole_reductions", FASTEST, false},
};

static bool is_sampled(const char *name, Kind kind)
{
    for (int k = 0; k < LENGTH(sample); k++)
        if (!strcmp(sample[k].name, name) && sample[k].kind == kind && (sample[k].sanitized_too || !sanitized()))
            return true;
    return testing_everything();
}

static Build *build_as(const Model *model, Kind kind)
{
    Build *build = build_verified(model, kind == SMALLEST ? on_gpu(BUDGET_MIN, 1 << 30) : on_gpu(BUDGET_NONE, 0));
    if (kind == MOST_TRANSFERS)
        force_transfers(build);
    return build;
}

static bool holds(const Library *library, const Oracle *oracle)
{
    return check_instance(library, oracle, GRADC_ISA_BEST, 1, 1).length;
}

/* Only the fastest build is in the model's own precision. The others are in f64, where the tolerance is sharp. */
static void check_case(Case c, Kind kind)
{
    const Model *model = load_file(c.path, spell("%s %s", c.flags, kind == FASTEST ? "" : "--precision f64"));
    if (kind == MOST_TRANSFERS && !model->has_loss)
        return;
    Oracle oracle = oracle_for(model);
    Library library = emulate(build_as(model, kind));
    if (holds(&library, &oracle) && c.fixture)
        check_against_fixture(&library, c.fixture);
}

static void check_model(const char *name)
{
    bool checked = false;
    for (Kind kind = 0; kind < KINDS; kind++) {
        if (is_sampled(name, kind)) {
            check_case(find_case(name), kind);
            checked = true;
        }
    }
    if (!checked)
        cr_skip_test("it runs with TESTS=all");
}

#define MODEL_TEST(name)    \
    Test(models, name)      \
    {                       \
        check_model(#name); \
    }

SMALL_MODELS(MODEL_TEST)
FIXTURE_MODELS(MODEL_TEST)
LARGE_MODELS(MODEL_TEST)

static void check_random(const char *text)
{
    static int count;
    const Model *model = load_text(text);
    Oracle oracle = oracle_for(model);
    Library library = emulate(build_as(model, (Kind)((KINDS - 1 + count++) % KINDS)));
    cr_expect(holds(&library, &oracle), "the model is:\n%s", text);
}

Test(models, random_ones)
{
    skip_under_sanitizers();
    for_each_random_model(1, testing_everything() ? 12 : 2, check_random);
}

static const char *kernels_of(const Build *build)
{
    return strstr(source_of(build, 0), "== The model's kernels");
}

Test(models, each_form_of_kernel)
{
    const Model *model = load_file("vectors.gdl", "");
    const Build *build = build_as(model, FASTEST);
    const char *forms[] = {"gradc_load_vector<4>", "gradc_store_vector", "[lane] = gradc_merge<", "= gradc_better(r",
                           "gradc_scan<",          "gradc_owner(",       "gradc_checked("};
    for (int k = 0; k < LENGTH(forms); k++)
        cr_expect(strstr(kernels_of(build), forms[k]), "no kernel has %s", forms[k]);
    Oracle oracle = oracle_for(model);
    Library library = emulate(build);
    cr_expect(holds(&library, &oracle));
}

Test(models, positions_in_64_bits)
{
    const Model *model = load_file("wide_positions.gdl", "");
    const Build *build = build_as(model, FASTEST);
    expect_in(kernels_of(build), "const int64_t turns");
    Oracle oracle = {model, 1e-4, .training = gradient_graph(model, (TapePolicy){0})};
    Arguments arguments = make_sample(model, AT_ONE);
    arguments.dims = (const int64_t[]){1003};
    add_example(&oracle, arguments, "at 1003");
    Library library = emulate(build);
    cr_expect(holds(&library, &oracle));
}

Test(models, stored_weights)
{
    const Model *model = load_file(source_path("tests/models/narrow/stored.gdl"),
                                   "--store *=int4 --store odd=f16 --store heads=int8 --store stem=bf16");
    const Oracle oracle = oracle_for(model);
    BuildOptions options = on_gpu(BUDGET_NONE, 0);
    options.step = false;
    const Library library = emulate(build_verified(model, options));
    check_instance(&library, &oracle, GRADC_ISA_BEST, 1, 1);
}

Test(models, only_a_call_that_succeeds_patches_a_state)
{
    const Library library = emulate(build_as(patching_model(), FASTEST));
    check_patching(&library);
}

Test(models, rounded_tapes_go_to_the_host)
{
    Model *model = load_text("precision f64\ninput x: float[12, 64, 32]\nparam u: float[32, 32] = normal(0, 0.2)\n"
                             "h = x[0]\nfor t in 0..12 { h = relu(h @ u) + x[t] }\nloss = sum(h * h)\n");
    mix_precision(model, TYPE_F64);
    const Oracle oracle = oracle_for(model);
    Build *build = build_verified(model, on_gpu(BUDGET_NONE, 1 << 30));
    force_transfers(build);
    cr_expect_gt(run_plan(build, GRADC_RUN_TRAINING)->offloaded_bytes, 0);
    const Library library = emulate(build);
    check_instance(&library, &oracle, GRADC_ISA_BEST, 1, 1);
}

/* The emulator rounds the operands of TF32, so any product that lost digits to the tensor cores would show. */
Test(models, mixed_precision_is_exact_on_the_tensor_cores)
{
    Model *model =
        load_text("param a: float[70, 131] = normal(0, 1)\nparam b: float[131, 130] = normal(0, 1)\n"
                  "param x: float[2, 32, 12, 12] = normal(0, 1)\nparam w: float[32, 32, 3, 3] = normal(0, 1)\n"
                  "output c = a @ b\noutput y = conv(x, w)\nloss = sum(c * arange(130)) + sum(y * arange(10))\n");
    mix_precision(model, TYPE_F32);
    Oracle oracle = oracle_for(model);
    oracle.tolerance = 1e-5;
    BuildOptions options = on_gpu(BUDGET_NONE, 0);
    options.target.bf16 = true;
    const Library library = emulate(build_verified(model, options));
    int products = 0;
    VEC_EACH (Step, step, run_plan(library.build, GRADC_RUN_TRAINING)->root->steps) {
        if (!step->call || step->call->method.kind == METHOD_RESIDENT) /* a tile with an epilogue uses scalars */
            continue;
        cr_expect(step->call->product ? step->call->method.cuda_product.tf32
                                      : step->call->method.cuda_conv.product.tf32);
        products += step->call->product != NULL;
    }
    cr_expect_gt(products, 0);
    check_instance(&library, &oracle, GRADC_ISA_BEST, 1, 1);
}
