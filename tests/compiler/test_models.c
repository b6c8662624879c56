/* Each model's generated code, with no budget, with the least, and for some halfway. To run one, and keep its C:
 *   KEEP_FILES=1 build/tests/compiler/test-compiler --filter models/cells */
#include <inttypes.h>

#include "tests/compiler/fixture.h"
#include "tests/compiler/oracle.h"
#include "tests/kit/cases.h"

SUITE(models);

static void check_build(const Build *build, const Oracle *oracle, const char *fixture, unsigned isas, Compiler compiler)
{
    Library library = link_build(build, isas, compiler);
    check_against_oracle(&library, oracle);
    if (fixture)
        check_against_fixture(&library, fixture);
}

/* The widest instruction set, and the others by turns. */
static unsigned isas_for(int number)
{
    unsigned others = runnable_isas() & ~best_isa();
    for (int skips = others ? number / 2 % __builtin_popcount(others) : 0; skips; skips--)
        others &= others - 1;
    return testing_everything() ? runnable_isas() : best_isa() | (sanitized() || number % 2 ? 0 : others & -others);
}

static void check_fastest(Case c, int number)
{
    const Model *model = load_file(c.path, c.flags);
    Oracle oracle = oracle_for(model);
    check_build(build_verified(model, within(BUDGET_NONE)), &oracle, c.fixture, isas_for(number), WITH_CC);
}

static Build *build_without_step(const Model *model, int64_t budget)
{
    BuildOptions options = within(budget);
    options.step = false;
    return build_verified(model, options);
}

/* In f64, where the tolerance is sharp, and with the other compiler. */
static void check_budgets(Case c, bool halfway_too)
{
    const Model *model = load_file(c.path, spell("%s --precision f64", c.flags));
    const Build *smallest = build_without_step(model, BUDGET_MIN);
    Oracle oracle = oracle_for(model);
    check_build(smallest, &oracle, c.fixture, best_isa(), WITH_CLANG);
    if (!halfway_too)
        return;
    int64_t least = smallest->bytes.total, most = build_without_step(model, BUDGET_NONE)->bytes.total;
    const Build *halfway = build_without_step(model, (least + most) / 2);
    cr_expect(least <= halfway->bytes.total && halfway->bytes.total <= (least + most) / 2,
              "halfway from %" PRId64 " to %" PRId64 " bytes, the build takes %" PRId64, least, most,
              halfway->bytes.total);
    if (strcmp(source_of(halfway, best_isa()), source_of(smallest, best_isa())) != 0)
        check_build(halfway, &oracle, c.fixture, best_isa(), WITH_CLANG);
}

/* Sanitizers triple the time of both compilers, so they get one build of every third model. They see budgets in
 * tests/random and tests/ir. */
static void check_model(const char *name, int number)
{
    if (number % 3)
        skip_under_sanitizers();
    check_fastest(find_case(name), number);
    if (!sanitized() || testing_everything())
        check_budgets(find_case(name), number % 6 == 1 || testing_everything());
}

#define MODEL_TEST(name)                 \
    Test(models, name)                   \
    {                                    \
        check_model(#name, __COUNTER__); \
    }

SMALL_MODELS(MODEL_TEST)
FIXTURE_MODELS(MODEL_TEST)
LARGE_MODELS(MODEL_TEST)

static int variable_named(const Model *model, const char *name)
{
    int v = model->variables.count - 1;
    while (v >= 0 && strcmp(model->variables.items[v].name, name) != 0)
        v--;
    return v;
}

Test(models, the_sample_with_a_cache_gives_the_logits_of_the_whole_text)
{
    const char *sizes =
        "--precision f64 -D VOCAB=11 -D WIDTH=16 -D HEADS=4 -D SHARED=2 -D HIDDEN=8 -D DEPTH=2 -D RANK=2";
    const Model *whole = load_file(source_path("workloads/lora.gdl"), spell("%s -D T=6", sizes));
    const Model *cached = load_file(source_path("samples/finetune/cached.gdl"), spell("%s -D CONTEXT=9", sizes));
    const Arguments text = make_sample(whole, AT_BOUNDS);
    const Scalar **variables = NEW_ARRAY(arena, const Scalar *, cached->variables.count);
    for (int v = 0; v < cached->variables.count; v++) {
        const int same = variable_named(whole, cached->variables.items[v].name);
        variables[v] = same < 0 ? initial_value(cached, v) : text.variables[same];
    }
    Results results = {0};
    for (int64_t seen = 0, count = 3; count > 0; seen += count--) {
        const Arguments call = {(int64_t[]){seen + count, count}, (const Scalar *[]){text.inputs[0] + seen},
                                .variables = variables};
        results = results_of(cached, cached->evaluation.graph, &call);
        for (int v = 0; v < cached->variables.count; v++)
            variables[v] = results.states[v] ? results.states[v] : variables[v];
    }
    const Scalar *expected = results_of(whole, whole->evaluation.graph, &text).outputs[0];
    expect_near("the logits", TYPE_F64, results.outputs[0], expected, 11, 1e-12);
}
