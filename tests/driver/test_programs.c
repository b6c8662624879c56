/* Generated files, built into programs as a user would build them. */
#include "tests/driver/kit.h"

DRIVER_SUITE(programs);

/* For models/line.gdl. The program makes the calls, which must give 0, and prints the first y. */
static void write_main(const char *header, const char *name, const char *calls)
{
    write_file("main.c", spell("#include \"%s\"\n#include <stdio.h>\n"
                               "#define M(x) %s_##x\n"
                               "int main(void) {\n"
                               "    double x[] = {1, 2}, target[] = {2, 3}, y[2] = {0};\n"
                               "    M(inputs) in = {2, x, target};\n"
                               "    M(outputs) out = {.y = y};\n"
                               "    M(model) *m;\n"
                               "    if (M(create)(&m, NULL) || %s) return 1;\n"
                               "    printf(\"%%g\", y[0]);\n"
                               "    M(destroy)(m);\n"
                               "}\n",
                               header, name, calls));
}

static const char STEP_THEN_FORWARD[] = "M(step)(m, &in, NULL) || M(forward)(m, &in, &out)";

Test(programs, one_thread_needs_no_thread_library)
{
    write_main("line.h", "line", STEP_THEN_FORWARD);
    const char *needed = must("gradc line.gdl -o line.c --threads 1 && $CC $STRICT -c line.c && nm -u line.o");
    cr_expect(!strstr(needed, "pthread") && !strstr(needed, "thrd_"), "%s", needed);
    cr_expect_str_eq(must("$CC $STRICT main.c line.o -lm -o main && ./main"), "2");
}

Test(programs, every_symbol_has_the_prefix_and_nothing_is_global)
{
    must("gradc net.gdl -o model.c --name brain --isa portable && $CC $STRICT -fno-pic -c model.c");
    cr_expect_str_eq(must("nm -g --defined-only model.o | awk '$3 !~ /^brain_/'"), "");
    cr_expect_str_eq(must("nm model.o | awk '$2 ~ /^[bBcCdD]$/'"), "", "there is writable data");
    cr_expect_str_eq(must("nm -u model.o | awk '$2 ~ /^(_?exit|abort|f?printf|f?puts|fwrite|perror|__assert.*)$/'"),
                     "");
    expect_in(must("nm -g model.o"), " brain_step\n");
    expect_in(read_file("model.h"), "#define BRAIN_BYTES ");
}

static void expect_entries(const char *arguments, const char *expected)
{
    must("gradc %s -o m.c --isa portable && $CC $STRICT -c m.c", arguments);
    const char *pick = "grep -owE 'm_(accumulate|forward|grad|set_lr|step|update)' | sort | tr '\\n' ' '";
    cr_expect_str_eq(must("nm -g m.o | %s", pick), expected, "%s defines others", arguments);
    cr_expect_str_eq(must("<m.h %s", pick), expected, "%s declares others", arguments);
}

Test(programs, entries_follow_the_option_and_the_model)
{
    write_file("plain.gdl", "output y = 1.5\n");
    write_file("fit.gdl", "param w: float\nloss = w * w\n");
    expect_entries("plain.gdl", "m_forward ");
    expect_entries("fit.gdl", "m_accumulate m_forward m_grad ");
    expect_entries("line.gdl --entries forward", "m_forward ");
    expect_entries("line.gdl --entries grad", "m_accumulate m_grad ");
    expect_entries("line.gdl --entries step", "m_set_lr m_step m_update ");
    write_main("m.h", "m", "M(step)(m, &in, NULL) || M(step)(m, &in, &out)");
    cr_expect_str_eq(must("$CC $STRICT main.c m.o -lm -pthread -o main && ./main"), "2");
}

Test(programs, a_frozen_parameter_stays_put)
{
    write_main("line.h", "line", STEP_THEN_FORWARD);
    must("gradc line.gdl -o line.c --freeze 'sl*' --isa portable");
    cr_expect_str_eq(must("$CC $STRICT main.c line.c -lm -pthread -o main && ./main"), "2.625");
}

Test(programs, a_build_without_this_processors_instructions_says_so)
{
#ifdef __aarch64__
    const char *foreign = "avx2,avx512";
#else
    const char *foreign = "neon";
#endif
    write_file("main.c", "#include \"line.h\"\n"
                         "int main(void) { line_model *m; return line_create(&m, NULL) != GRADC_UNSUPPORTED; }\n");
    must("gradc line.gdl -o line.c --isa %s && $CC $STRICT main.c line.c -lm -pthread -o main && ./main", foreign);
}

Test(programs, two_models_share_a_cpp_program)
{
    if (!have_program("$CXX"))
        cr_skip_test("there is no C++ compiler");
    write_file("main.cpp", "#include <cerrno>\n#include <iostream>\n"
                           "#include \"line.h\"\n#include \"odd.h\"\n#include \"line.h\"\n"
                           "int main() {\n"
                           "    line_model *line; odd_model *odd;\n"
                           "    gradc_options options = {};\n"
                           "    double x = 4, y = 0;\n"
                           "    float three = 3, result = 0;\n"
                           "    line_inputs a = {1, &x, nullptr}; line_outputs b = {&y, nullptr, nullptr};\n"
                           "    odd_inputs c = {}; c.new_ = 1; c.errno_ = &three;\n"
                           "    odd_outputs d = {}; d.class_ = &result;\n"
                           "    if (line_create(&line, &options) || odd_create(&odd, &options)) return 1;\n"
                           "    if (line_forward(line, &a, &b) || odd_forward(odd, &c, &d)) return 1;\n"
                           "    std::cout << y << ' ' << result;\n"
                           "    line_destroy(line); odd_destroy(odd);\n"
                           "}\n");
    write_file("odd.gdl", "dim new <= 2\ninput errno: float[new]\noutput class = 2 * errno\n");
    must("for m in line odd; do gradc $m.gdl -o $m.c --isa portable && $CC $STRICT -c $m.c || exit; done");
    must("$CXX -std=c++11 -Wall -Wextra -Wpedantic -Werror main.cpp line.o odd.o -lm -pthread -o main");
    cr_expect_str_eq(must("./main"), "9 6");
}

Test(programs, a_field_outlasts_a_macro_of_its_name)
{
    write_file("ray.gdl", "dim N <= 2\ninput near: float[N]\ninput far: float\ninput far_: float\n"
                          "output defined = near + far + far_\n");
    write_file("main.c", "#define N 7\n#define near\n#include \"ray.c\"\n"
                         "near int main(void) {\n"
                         "    float one = 1, two = 2, y = 0;\n"
                         "    ray_model *m;\n"
                         "    ray_inputs in = {.near_ = &one, .far = &two, .far_ = &two};\n"
                         "    _Static_assert(N == 7, \"the macro is back\");\n"
                         "#undef N\n#undef near\n"
                         "    in.N = 1;\n"
                         "    if (ray_create(&m, NULL) || ray_forward(m, &in, &(ray_outputs){&y})) return 1;\n"
                         "    ray_destroy(m);\n"
                         "    return y != 5 || in.near != &one;\n"
                         "}\n");
    must("gradc ray.gdl -o ray.c --isa portable --threads 1 && $CC $STRICT main.c -lm -o main && ./main");
}

/* The model's path goes into comments and messages, and the output's into an #include. */
Test(programs, paths_may_hold_what_ends_a_comment_or_a_string)
{
    must("mkdir 'in */' 'out put'");
    write_file("in */\"it's\" %s \\ ?\?! *.gdl",
               spell("%sstate s: float; s := x[cast(x[0], i64)] # */ \"\\\n", read_file("line.gdl")));
    write_main("out put/3 way's.h", "model_3_way_s",
               "M(forward)(m, &in, &out) || (in.N = 1, !M(forward)(m, &in, &out)) || puts(M(error)(m)) < 0");
    must("gradc in*/*.gdl -o \"out put/3 way's.c\" --isa portable");
    expect_in(must("$CC $STRICT main.c out*/*.c -lm -pthread -o main && ./main"), "\"it's\" %s \\ ?\?! *.gdl:12");
}

/* The model and the program in one file, so that each must keep its own arithmetic. 1 + 2^-12, squared, rounds away
 * 2^-24, which only a fused multiply-add keeps. */
static void write_arithmetic(void)
{
    write_file("m.gdl", "input a: float\ninput b: float\ninput big: float\nparam w: float = 1\n"
                        "output fused = a * a - b\noutput absorbed = a + big - big\nloss = w * a\n"
                        "optimizer sgd(lr = 1)\n");
    write_file("main.c", "#include \"m.c\"\n#include <stdio.h>\n"
                         "volatile float own_a = 1 + 0x1p-12f, own_b = 1 + 0x1p-11f;\n"
                         "int main(void) {\n"
                         "    float a = own_a, b = own_b, big = 1e9f, fused = 1, absorbed = 1;\n"
                         "    m_inputs in = {&a, &b, &big};\n"
                         "    m_model *m;\n"
                         "    if (m_create(&m, NULL)) return 1;\n"
                         "    m_forward(m, &in, &(m_outputs){.fused = &fused, .absorbed = &absorbed});\n"
                         "    memset(&a, 0xff, sizeof a);\n"
                         "    int refused = m_step(m, &in, NULL) == GRADC_LOSS_NOT_FINITE;\n"
                         "    printf(\"%g %g %d, %a\", fused, absorbed, refused, own_a * own_a - own_b);\n"
                         "    m_destroy(m);\n"
                         "}\n");
    must("gradc m.gdl -o m.c --threads 1 --isa portable");
}

static void expect_ieee(const char *compiler)
{
#ifdef __x86_64__
    if (!__builtin_cpu_supports("fma"))
        cr_skip_test("this processor cannot fuse");
    compiler = spell("%s -mfma", compiler);
#endif
    cr_expect_str_eq(must("%s -Wall -Werror main.c -lm -o main && ./main", compiler), "0 0 1, 0x1p-24", "%s", compiler);
}

Test(programs, gcc_keeps_ieee_arithmetic_under_any_flags)
{
    if (!have_program("gcc"))
        cr_skip_test("there is no GCC");
    write_arithmetic();
    expect_ieee("gcc -O2");
    expect_ieee("gcc -Ofast");
    expect_ieee("gcc -O2 -ffinite-math-only -funsafe-math-optimizations -fsingle-precision-constant");
}

/* Otherwise the scalar code that follows, the caller's too, runs several times slower. */
Test(programs, vector_kernels_clear_the_upper_halves_of_their_registers)
{
#ifndef __x86_64__
    cr_skip_test("this processor has no AVX");
#endif
    write_file("m.gdl", "input x: float[64]\noutput y = exp(x)\n");
    must("gradc m.gdl -o m.c --threads 1 --isa avx2 && cc -O2 -DGRADC_LINKED -S m.c && grep -q vzeroupper m.s");
}

Test(programs, clang_keeps_ieee_arithmetic_or_names_the_flag_to_add)
{
    if (!have_program("clang"))
        cr_skip_test("there is no Clang");
    write_arithmetic();
    expect_ieee("clang -O1");
    static const char *const flags[] = {"-Ofast", "-ffinite-math-only", "-funsafe-math-optimizations",
                                        "-fno-honor-nans"};
    for (int k = 0; k < LENGTH(flags); k++)
        expect_refusal(spell("clang -O1 %s -c m.c", flags[k]), 1, "results: add -fno-fast-math");
    expect_ieee("clang -Ofast -ffp-contract=on -fno-fast-math");
}

/* Its names are those that generated code uses, and it runs both models. */
static const char UNITY_MAIN[] =
    "#include <errno.h>\n#include <fcntl.h>\n#include <math.h>\n#include <pthread.h>\n#include <sched.h>\n"
    "#include <signal.h>\n#include <stdio.h>\n#include <stdlib.h>\n#include <string.h>\n#include <time.h>\n"
    "#include <sys/mman.h>\n#include <sys/stat.h>\n#include <unistd.h>\n"
    "#include \"line.h\"\n#include \"net.h\"\n"
    "#define INPUT 1\n#define f32_vec 2\n"
    "static int spec = 3, tensors, dims, optimizer, kernel_table, portable_table, unpack;\n"
    "static int run_entry(void) { return spec + tensors + dims + optimizer + kernel_table + portable_table + unpack; "
    "}\n"
    "static int run(void) {\n"
    "    double x[] = {1, 2}, target[] = {2, 3}, y[2] = {0};\n"
    "    line_inputs in = {2, x, target};\n"
    "    line_model *line; net_model *net;\n"
    "    if (line_create(&line, NULL) || line_step(line, &in, NULL) || line_save(line, \"l\") || line_load(line, "
    "\"l\") ||\n"
    "        line_forward(line, &in, &(line_outputs){.y = y}) || net_create(&net, NULL) || !net_load(net, \"none\"))\n"
    "        return 1;\n"
    "    printf(\"%g %d %s\", y[0], run_entry(), net_error(net));\n"
    "    line_destroy(line); net_destroy(net);\n"
    "    return 0;\n"
    "}\n";

static void expect_unity(const char *flags, const char *files)
{
    write_file("all.c", spell("%s\nint main(void) { return run() + INPUT + f32_vec - 3; }\n", files));
    const char *printed = must("$CC $STRICT %s all.c -lm -o all && ./all", flags);
    expect_in(printed, "2 3 ");
    expect_in(printed, "No such file");
}

Test(programs, models_share_a_file_with_the_program_in_any_order)
{
    write_file("main.c", UNITY_MAIN);
    must("for m in line net; do gradc $m.gdl -o $m.c --isa portable || exit; done");
    expect_unity("", "#include \"main.c\"\n#include \"line.c\"\n#include \"net.c\"");
    expect_unity("-std=gnu11", "#include \"main.c\"\n#include \"net.c\"\n#include \"line.c\"");
    expect_unity("", "#include \"line.c\"\n#define _POSIX_C_SOURCE 1\n#include \"main.c\"\n#include \"net.c\"");
    expect_refusal("gradc net.gdl -o net.c --threads 1 && $CC -E all.c -o all.i", 1, "the same gradc, --threads");
}

Test(programs, names_that_read_alike_in_c_stay_apart)
{
    write_file("alike.gdl", "input x: float[4, 4]\n"
                            "param a_b: float[4, 4]\nparam aB: float[4, 4]\nparam a_b_2: float[4, 4]\n"
                            "param call: float[4, 4]\nparam _1: float[4, 4]\nparam double: float[4, 4]\n"
                            "loss = sum(x * a_b + exp(aB) * a_b_2 + call * _1 * double)\n");
    must("gradc alike.gdl -o m.c --isa portable && $CC $STRICT -Wshadow -fsyntax-only m.c");
}

Test(programs, the_trainer_may_follow_the_systems_headers_and_keeps_its_names_to_itself)
{
    write_file("main.c",
               spell("%.*s#include \"net.c\"\n", (int)(strstr(UNITY_MAIN, "#include \"") - UNITY_MAIN), UNITY_MAIN));
    must("gradc net.gdl -o net.c --isa portable --main --profile && $CC $STRICT -c main.c");
    must("$CC $STRICT -pthread -D_FILE_OFFSET_BITS=64 -fsyntax-only main.c");
    cr_expect_str_eq(must("nm main.o | awk '$2 ~ /^[bdrt]$/ && $3 !~ /^(gradc|_)_|_of_net$|[.]/'"), "");
    /* Those that stand in for the system's are left out. */
    must("sed -n '/^#if.*GRADC_ASKED_LATE/,/= The runtime/d; s/^#define \\([a-zA-Z_0-9]*\\).*/\\1/p' net.c | grep -v "
         "^GRADC_ >defined");
    cr_expect_str_eq(must("$CC $STRICT -E -dM net.c | awk -F '[ (]' '{ print $2 }' | grep -Fxf defined || true"), "");
}

/* The lines of m.c that define something whose name matches. */
static double definitions_of(const char *name)
{
    return number_after(must("echo count $(grep -cE '^(static|GRADC_INLINE|GRADC_FN) [^=(]* %s[([]' m.c)", name),
                        "count");
}

Test(programs, a_file_holds_only_the_runtime_that_it_uses)
{
    static const char *const parts[] = {
        "f32_tanh", "f32_erf", "gradc_uniformd", "gradc_depthwise_run", "gradc_winograd_run", "gradc_product_run"};
    static const struct {
        const char *text;
        unsigned parts;
    } models[] = {
        {"output y = tanh(x)", 1},
        {"output y = erf(x)", 2},
        {"param w: float[64] = uniform(0, 1)\noutput y = x + sum(w)", 4},
        {"param w: float[64, 1, 3, 3] = 1\noutput y = conv(x, w, groups = 64)", 8 | 32},
        {"param w: float[64, 64, 3, 3] = 1\noutput y = conv(x, w)", 16 | 32},
    };
    for (int k = 0; k < LENGTH(models); k++) {
        write_file("m.gdl", spell("input x: float[8, 64, 32, 32]\n%s\n", models[k].text));
        must("gradc m.gdl -o m.c --isa portable && $CC $STRICT $QUICK -shared -fPIC -Wl,-z,defs m.c -lm -pthread");
        for (int part = 0; part < LENGTH(parts); part++)
            cr_expect_eq(definitions_of(parts[part]) > 0, models[k].parts >> part & 1, "%s, for: %s", parts[part],
                         models[k].text);
    }
}

Test(programs, a_file_starts_with_the_line_of_each_part)
{
    for (const char *const *file = (const char *[]){"net.c", "net.cu", NULL}; *file; file++) {
        must("gradc net.gdl -o %s", *file);
        const char *listed = must("awk '/^ [*] line / { $1 = $2 = \"\"; print substr($0, 3) }' %s", *file);
        expect_in(listed, "The model's steps and programs");
        cr_expect_str_eq(listed, must("grep -n '^/[*] ======== ' %s | sed 's,:/[*] =*,,; s, =* [*]/,,'", *file));
    }
}
