/* What a header gives a model, and what is said of the rest. */
#include <stdlib.h>

#include "tests/kit/sample.h"

SUITE(imports);

static Model *try_with(FrontendOptions options, const char **messages)
{
    Diagnostics diagnostics = {.text.arena = arena};
    Model *model = load_model(arena, &options, &diagnostics);
    *messages = text_string(&diagnostics.text);
    return model;
}

/* Each takes what follows the model's import of host.h. */
static Model *load_after(const char *text)
{
    return load_text(spell("import \"host.h\"\n%s", text));
}

static const char *refusal_of(const char *text)
{
    const char *messages;
    cr_assert_null(
        try_with((FrontendOptions){.path = "model.gdl", .text = spell("import \"host.h\"\n%s", text)}, &messages),
        "this loaded: %s", text);
    return messages;
}

static Scalar output(const Model *model, int k)
{
    return results_of(model, model->evaluation.graph, &(Arguments){0}).outputs[k][0];
}

Test(imports, bring_constants)
{
    write_file("host.h", "#pragma once\n#include <math.h>\n#include <stdint.h>\n"
                         "#define OPEN {\n#define ALSO_OPEN OPEN (\n#define CLOSE }\n#define EMPTY\n"
                         "#define ROWS 3 + 4\n#define CELLS (TWICE(ROWS) << 1u)\n#define TWICE(n) (2 * (n))\n"
                         "#define BYTES sizeof(int64_t[3])\n#define LOW INT64_MIN\n#define LATER 1\n#undef LATER\n"
                         "#define LATER 'a'\n#define TAU (2 * M_PI)\n#define RATE 0.1f\n#define LONG 0.5L\n"
                         "typedef enum { BELOW = -2, ABOVE } level;\nstruct s { enum { INNER = 0x80000000 } e; };\n"
                         "static const int STEPS = ROWS;\n");
    const Model *model =
        load_after("dim N = CELLS\ninput x: float[N, ROWS]\n"
                   "output a = [BYTES, LOW, LATER, ABOVE, INNER, STEPS] == [24, -2 ** 62 * 2, 97, -1, 2 ** 31, 7]\n"
                   "output b = cast(zeros([]), f64) + TAU + RATE + LONG");
    cr_expect(size_is(model->inputs.items[0].shape.axis[0], 28) && size_is(model->inputs.items[0].shape.axis[1], 7));
    Scalar x[28 * 7] = {0};
    Results results = results_of(model, model->evaluation.graph, &(Arguments){.inputs = (const Scalar *[]){x}});
    cr_expect_eq(results.outputs[0]->i, 1);
    cr_expect_eq(results.outputs[1]->f, 2 * M_PI + 0.1f + 0.5);
}

Test(imports, leave_out_the_systems_names)
{
    write_file("host.h", "#include <math.h>\n#include <stdio.h>\n");
    expect_in(refusal_of("y = M_PI"), "'M_PI' is not defined");
    expect_in(refusal_of("y = j0(8)"), "'j0' is not defined");
    expect_in(refusal_of("y = __clang_major__"), "is not defined");
    cr_expect_eq(load_after("")->files.count, 2);
}

Test(imports, say_why_a_name_is_missing)
{
    write_file("host.h",
               "#define NAME \"net\"\n#define PAIR 1, 2\n#define TYPO WIDTHH\n#define HALF(x) ((x) / 2)\n"
               "#define ALL 0xffffffffffffffff\nextern int count;\nfloat dot(const float *x);\nint one(void);\n"
               "#define GONE 1\n#undef GONE\n#define TWO 1 2\nenum { WIDTH };\n");
    static const char *const cases[][3] = {
        {"NAME", ":1:9:", "not a constant number"}, {"PAIR", ":2:9:", "not a constant number"},
        {"TYPO", ":3:9:", "not a constant number"}, {"HALF", ":4:9:", "a macro with arguments"},
        {"ALL", ":5:9:", "does not fit in i64"},    {"count", ":6:12:", "it is a variable"},
        {"dot", ":7:7:", "does not take numbers"},  {"one", ":8:5:", "does not return float or double"},
        {"GONE", ":9:9:", "not a constant number"}, {"TWO", ":11:9:", "not a constant number"},
    };
    for (int i = 0; i < LENGTH(cases); i++) {
        const char *said = refusal_of(spell("y = %s", cases[i][0]));
        expect_in(said, spell("model.gdl:2:5: error: '%s' is in a header, but is not imported", cases[i][0]));
        expect_in(said, spell("host.h%s note: it is declared here", cases[i][1]));
        expect_in(said, cases[i][2]);
    }
}

Test(imports, list_each_file_once)
{
    must("mkdir 'my caf\xC3\xA9' more");
    write_file(
        "my caf\xC3\xA9/a b.h",
        "\xEF\xBB\xBF#include <deep.h>\r\n#include \"near.h\"\r\n#define SUM \\\r\n (DEEP + NEAR) /* caf\xE9 */");
    write_file("my caf\xC3\xA9/near.h", "#include <stddef.h>\n#define NEAR 2\n");
    write_file("more/deep.h", "#define DEEP 40\n");
    write_file("host.h", "#include \"more/deep.h\"\n");
    FrontendOptions options = {.path = "model.gdl",
                               .text = "import \"a b.h\"\nimport \"host.h\"\nimport \"a b.h\"\noutput y = SUM + NEAR"};
    VEC_PUSH(arena, options.include_folders, "my caf\xC3\xA9");
    VEC_PUSH(arena, options.include_folders, "more");
    const char *messages;
    const Model *model = try_with(options, &messages);
    cr_assert(model, "%s", messages);
    cr_expect_eq(output(model, 0).i, 44);
    Text listed = {.arena = arena};
    VEC_EACH (const SourceFile *, file, model->files)
        text_printf(&listed, "%s|", (*file)->path);
    cr_expect_str_eq(text_string(&listed), "model.gdl|my caf\xC3\xA9/a b.h|more/deep.h|my caf\xC3\xA9/near.h|host.h|");
}

Test(imports, report_a_headers_errors_at_their_line)
{
    write_file("host.h", "\n#include \"inner.h\"\n");
    expect_in(refusal_of(""), "host.h:2:10: error: 'inner.h' file not found");
    write_file("inner.h", "float f(float x) {\n\treturn x +; }\n");
    cr_expect_str_eq(refusal_of(""), "inner.h:2:19: error: expected expression\n"
                                     "    2 |         return x +; }\n"
                                     "      |                   ^\n"
                                     "model.gdl:1:8: note: reached from here\n"
                                     "    1 | import \"host.h\"\n"
                                     "      |        ^~~~~~~~\n");
    write_file("host.h", "float f(float x) {\n");
    expect_in(refusal_of(""), "model.gdl:1:8: error: at the end of this header: expected '}'");
    write_bytes("host.h", "\xFF\xFE/\0/\0", 6);
    expect_in(refusal_of(""), "it is UTF-16 text");
    write_file("host.h", "");
    write_file("what??.h", "");
    expect_in(refusal_of("import \"what??.h\""), "a header's path cannot hold");
}

Test(imports, give_functions_like_any_other)
{
    write_file("host.h",
               "static double scale(double x, int times) { for (int k = 0; k < times; k++) x *= 2; return x; }\n"
               "static float half(float x) { return x / 2; }\n");
    const Model *model = load_after("dim T <= 4\nlayer twice = [half, half]\nconst C = scale(times = 3, x = 1.5)\n"
                                    "if C != 12 { y = no }\nparam w: float[2] = half(arange(2))\n"
                                    "output a = twice(C)\noutput b = scale(arange(3), 2)[2]\noutput c = half(T)");
    Scalar w[2] = {0};
    Results results = results_of(model, model->evaluation.graph,
                                 &(Arguments){.dims = (int64_t[]){3}, .variables = (const Scalar *[]){w}});
    cr_expect(results.outputs[0]->f == 3 && results.outputs[1]->f == 8 && results.outputs[2]->f == 1.5);
    cr_expect_eq(initial_value(model, 0)[1].f, 0.5);
    expect_in(refusal_of("y = scale(1, 0.5)"),
              "model.gdl:2:5: error: 'times', which is a C int, must be an integer, not 0.5");
    expect_in(refusal_of("y = scale(1)"), "'scale' takes (x, times), but is not given 'times'");
    expect_in(refusal_of("y = scale(ones([2]), arange(3))"),
              "model.gdl:2:5: error: f32[2] and i64[3] do not broadcast");
}

Test(imports, let_float_follow_the_models_precision)
{
    write_file("host.h", "static float third(float x) { return x / 3; }\n");
    cr_expect_eq(output(load_text("precision f64\nimport \"host.h\"\noutput y = third(1)"), 0).f, 1.0 / 3);
    cr_expect_eq(output(load_after("output y = third(1)"), 0).f, 1.0f / 3);
}

Test(imports, name_each_obstacle_at_its_line)
{
    static const char *const cases[][2] = {
        {"while (x > 1) x /= 2;", "this loop is not counted"},
        {"for (;;) if ((x /= 2) < 1) break;", "more than 1000 turns"},
        {"x = x > 1 ? f(x / 2) : x;", "a recursion must end by constants"},
        {"x *= gain;", "'gain' lives outside the call"},
        {"static int calls; calls++;", "'calls' lives outside the call"},
        {"double *p = &x;", "this variable has the type 'double *'"},
        {"x += 1.0L;", "this value has the type 'long double'"},
        {"x = outside(x);", "it calls 'outside', which has no body here"},
        {"x = j0(x);", "it calls 'j0', which has no translation"},
        {"x = hook(x);", "this call goes through a pointer"},
        {"x = table[(int)x];", "this index is not a constant"},
        {"x = table[1 + 1];", "this index reaches 2, in an array of 2"},
        {"double a[2] = {[1] = 3}; x = a[0];", "this kind of expression has no translation"},
        {"x = point.u;", "a member of a struct"},
        {"x = (int)x & 1;", "works on the bits of a value"},
        {"x = (unsigned long long)x;", "64-bit unsigned"},
        {"double y; x += y;", "this reads 'y' before it is set"},
        {"switch ((int)x) { case 1: x = 2; }", "'switch'"},
        {"goto end; end:;", "'goto'"},
    };
    Text header = {.arena = arena}, text = header;
    text_add(&header, "#include <math.h>\nextern double gain, (*hook)(double); double outside(double);"
                      "static const double table[] = {1, 2}; static const struct { double u; } point = {1};\n");
    text_add(&text, "input x: f64[3]\n");
    for (int i = 0; i < LENGTH(cases); i++) {
        text_printf(&header, "#undef f\n#define f f%d\nstatic double f(double x) {\n%s\nreturn x; }\n", i, cases[i][0]);
        text_printf(&text, "output y%d = f%d(x)\n", i, i);
    }
    write_file("host.h", text_string(&header));
    const Model *model = load_after(text_string(&text));
    cr_assert_eq(model->callees.count, LENGTH(cases));
    for (int i = 0; i < LENGTH(cases); i++) {
        expect_in(model->callees.items[i]->obstacle, cases[i][1]);
        cr_expect_eq(model->callees.items[i]->obstacle_origin.span.line, 6 + 5 * i, "%s", cases[i][0]);
    }
}

Test(imports, survive_a_body_that_is_too_deep)
{
    Text text = {.arena = arena};
    text_add(&text, "static double f(double x) { return x");
    for (int i = 0; i < 3000; i++)
        text_add(&text, " + x");
    write_file("host.h", spell("%s; }\n", text_string(&text)));
    expect_in(load_after("input x: f64\noutput y = f(x)")->callees.items[0]->obstacle, "nested more deeply than 1000");
}

/* As a package that is installed anywhere, such as conda's. */
static void move_libclang(void)
{
    if (!file_exists(LIBCLANG_FOLDER "/" LIBCLANG_FILE))
        cr_skip_test("libclang is not where it was built");
    must("mkdir -p 'a [b]' && cp '%s' 'a [b]/libclang.so' && ln -s 'a [b]/libclang.so' link.so",
         LIBCLANG_FOLDER "/" LIBCLANG_FILE);
    setenv("GRADC_LIBCLANG", "./link.so", 1);
}

Test(imports, libclang_uses_the_headers_beside_it)
{
    move_libclang();
    must("cd 'a [b]' && mkdir -p own/include clang && echo '#define BESIDE 5' >own/include/stddef.h && "
         "for version in $(seq 14 40); do ln -s ../own clang/$version; done");
    write_file("host.h", "#include <stddef.h>\n#define K BESIDE\n");
    cr_expect_eq(output(load_after("output y = 1.0 * K"), 0).f, 5);
}

Test(imports, libclang_with_no_headers_uses_the_c_compilers)
{
    if (!file_exists(COMPILER_HEADERS "/syslimits.h"))
        cr_skip_test("only GCC has a header to tell its own by");
    move_libclang();
    write_file("host.h", "#include <stdio.h>\n#if __has_include(<syslimits.h>)\n#define K 5\n#endif\n");
    cr_expect_eq(output(load_after("output y = 1.0 * K"), 0).f, 5);
}
