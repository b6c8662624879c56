/* gradc's command line for CUDA: its flags, its reports, and `gradc train`. */
#include "tests/cuda/kit.h"

CUDA_SUITE(commands);

Test(commands, wrong_flags_are_refused)
{
    const char *flags[] = {"--host-budget 1g", "--device-pointers", "--tf32", "--gpu-arch sm_90"};
    for (int k = 0; k < LENGTH(flags); k++)
        expect_refusal(spell("gradc line.gdl -o m.c %s", flags[k]), 2, "is for CUDA");
    expect_refusal("gradc line.gdl -o m.cu --target cpu", 2, "a .cu file is for CUDA");
    expect_refusal("gradc line.gdl -o m.c --target gpu", 2, "--target");
    expect_refusal("gradc line.gdl -o m.cu --host-budget min", 2, "--host-budget");
    expect_refusal("gradc train line.gdl --target cuda --device-pointers", 2, "not an option");
    const char *lists[] = {"90", "sm_", "sm_9", "sm_90,", "sm_90a", "compute_90"};
    for (int k = 0; k < LENGTH(lists); k++)
        expect_refusal(spell("gradc line.gdl -o m.c --target cuda --gpu-arch %s", lists[k]), 2, "--gpu-arch");
    expect_refusal("gradc line.gdl -o m.cu --budget 64", 1, "budget");
    cr_expect(!file_exists("m.c") && !file_exists("m.cu"));
}

Test(commands, flags_reach_the_files)
{
    must("gradc time_first.gdl -o plain.cu && gradc time_first.gdl -o own.cu --device-pointers --tf32");
    expect_in(read_file("plain.cu"), ".device_pointers = */ 0");
    expect_in(read_file("plain.cu"), "#define GRADC_NO_TF32");
    expect_in(read_file("own.cu"), ".device_pointers = */ 1");
    cr_expect_null(strstr(read_file("own.cu"), "#define GRADC_NO_TF32"));
    expect_in(read_file("plain.h"), "nvcc");
    cr_expect_lt(number_after(read_file("own.h"), "define OWN_BYTES "),
                 number_after(read_file("plain.h"), "define PLAIN_BYTES "), "nothing is staged");
}

Test(commands, plan_reports_the_traffic)
{
    const char *plain = must("gradc plan time_first.gdl --target cuda --json");
    const char *line = "gradc plan time_first.gdl --target cuda --budget min --host-budget 1MiB";
    const char *tight = must("%s --json", line);
    double pinned = number_after(tight, "\"host_bytes\": ");
    cr_expect_eq(number_after(plain, "\"to_device_bytes\": "), sizeof(float[12][2][256]));
    cr_expect_eq(number_after(plain, "\"to_host_bytes\": "), sizeof(float[12][2]));
    cr_expect(number_after(plain, "\"host_bytes\": ") == 0 && pinned > 0);
    cr_expect_gt(number_after(tight, "\"to_host_bytes\": "), pinned);
    expect_in(must("%s", line), "of pinned host memory");
}

static void expect_fit(const char *workload, int mebibytes, int host_mebibytes)
{
    const char *json = must("gradc plan '%s' --target cuda --budget %dMiB --host-budget %dMiB --json",
                            source_path(spell("workloads/%s.gdl", workload)), mebibytes, host_mebibytes);
    cr_expect_leq(number_after(json, "\"bytes\": "), ldexp(mebibytes, 20), "%s", workload);
    cr_expect_leq(number_after(json, "\"host_bytes\": "), ldexp(host_mebibytes, 20), "%s", workload);
}

Test(commands, large_workloads_fit_small_budgets)
{
    skip_under_sanitizers();
    expect_fit("convlstm", 384, 4096);
    expect_fit("video", 320, 0);
    expect_fit("pointnet", 256, 0);
}

#define DATA "--input x=x.npy --input target=target.npy"

static void write_points(void)
{
    double x[6], target[6];
    for (int i = 0; i < LENGTH(x); i++)
        target[i] = 3 * (x[i] = (i - 3) / 2.) - 1;
    write_npy("x.npy", "<f8", "(6,)", x, sizeof x);
    write_npy("target.npy", "<f8", "(6,)", target, sizeof target);
}

/* Stands in for the driver's library, whatever this machine has. Its cuInit gives this error. */
static void write_driver(int error, int version)
{
    write_file("driver.c",
               spell("int cuInit(unsigned flags) { return %d; }\n"
                     "int cuDriverGetVersion(int *version) { *version = %d; return 0; }\n"
                     "int cuGetErrorString(int e, const char **text) { *text = \"its reason\"; return 0; }\n"
                     "void cuDeviceGet(void) {} void cuDeviceGetAttribute(void) {}\n"
                     "void cuDevicePrimaryCtxRetain(void) {} void cuCtxSetCurrent(void) {}\n"
                     "void cuMemGetInfo_v2(void) {}\n",
                     error, version));
    must("$CC -shared -fPIC driver.c -o libcuda.so.1");
}

#define TRAIN "LD_LIBRARY_PATH=$PWD gradc train line.gdl --target cuda " DATA
enum { STUB_LIBRARY = 34, NO_DEVICE = 100 };

Test(commands, train_looks_for_a_gpu_before_it_builds)
{
    write_points();
    write_driver(STUB_LIBRARY, 0);
    expect_refusal("NVCC= " TRAIN, 1, "no NVIDIA driver");
    write_driver(NO_DEVICE, 12000);
    expect_refusal("NVCC= " TRAIN, 1, "no such CUDA device");
    expect_refusal("NVCC= " TRAIN, 1, "the driver says: its reason");
    write_driver(0, 11080);
    expect_refusal("NVCC= " TRAIN, 1, "driver is for CUDA 11.8, and gradc needs 12.0");
}

Test(commands, toolkits_from_12_0_will_do_and_older_ones_are_named)
{
    write_file("nvrtc.c", "int nvrtcVersion(int *major, int *minor) { *major = 11, *minor = 8; return 0; }\n");
    must("mkdir lib64 && $CC -shared -fPIC nvrtc.c -o lib64/libnvrtc.so");
    expect_refusal("CUDA_HOME=$PWD gradc line.gdl --target cuda -o m.c", 1, "is CUDA 11.8, and gradc needs 12.0");

    const char *compile = spell("$CC -std=c11 -Werror -fsyntax-only -I'%s' -I'%s' '%s'/*.c", source_path("."),
                                source_path("tests/cuda/emulator/include"), source_path("runtime/cuda"));
    must("%s -DCUDART_VERSION=12000", compile);
    expect_in(shell("%s -DCUDART_VERSION=11080 -Wfatal-errors", compile).err, "needs the CUDA toolkit 12.0 or later");
}

static void expect_trained_as_on_the_cpu(const char *command)
{
    const char *log = must("%s --epochs 9", command), *cpu = must("gradc train line.gdl " DATA " --epochs 9");
    double loss = number_after(log, "epoch 9/9  loss");
    cr_expect_eq(loss, number_after(cpu, "epoch 9/9  loss"));
    cr_expect_lt(loss, number_after(log, "epoch 1/9  loss") / 10);
}

Test(commands, train_builds_with_the_users_nvcc)
{
    write_points();
    write_driver(STUB_LIBRARY, 0);
    write_file("nvcc", "exec $EMULATE \"$@\" $QUICK\n");
    const char *train = "NVCC='sh nvcc' " TRAIN " --gpu-arch sm_90";
    expect_trained_as_on_the_cpu(train);
    expect_refusal(spell("CUDA_EMULATOR=driver=0 %s", train), 1, "no NVIDIA driver");
    expect_refusal(spell("CUDA_EMULATOR=driver=11000 %s", train), 1, "the driver is for CUDA 11.0");
    expect_refusal(spell("CUDA_EMULATOR=devices=0 %s", train), 1, "no such CUDA device");
    expect_refusal(spell("CUDA_EMULATOR=memory=64 %s", train), 1, "--budget");
    expect_refusal("NVCC=./absent " TRAIN, 1, "$NVCC");
}

Test(commands, a_main_build_trains)
{
    skip_under_sanitizers();
    write_points();
    must("gradc line.gdl -o line.cu --main && $EMULATE $QUICK line.cu -o line");
    expect_trained_as_on_the_cpu("./line train " DATA);
}

/* A graph would hide all but the first two calls from the timers. */
Test(commands, a_profile_counts_every_call)
{
    skip_under_sanitizers();
    write_file("main.c", "#include \"line.h\"\n#include <stdio.h>\n"
                         "int main(void) {\n"
                         "    double x[] = {1, 2};\n"
                         "    char report[4096];\n"
                         "    line_model *m;\n"
                         "    if (line_create(&m, NULL)) return 1;\n"
                         "    for (int k = 0; k < 7; k++) if (line_step(m, &(line_inputs){2, x, x}, NULL)) return 1;\n"
                         "    line_profile(report, sizeof report);\n"
                         "    line_destroy(m);\n"
                         "    return puts(report) < 0;\n"
                         "}\n");
    must("gradc line.gdl -o line.cu --profile && $EMULATE $QUICK line.cu main.c -o main");
    cr_expect_str_eq(must("./main | awk '/line.gdl:9/ { print $3 }' | sort -u"), "7\n");
}

Test(commands, models_share_a_file_with_a_program_and_its_macros)
{
    write_file("all.cu", "#define N 1\n#define T 2\n#define ROWS 3\n#define HOST 4\nint spec;\n"
                         "#include \"a.cu\"\n#include \"b.cu\"\n"
                         "static_assert(N + T + ROWS + HOST == 10);\n");
    write_file("m.gdl", "input x: float[4, 4]\nlayer f = Linear(4, 4)\nloss = sum(f(x))\noptimizer sgd(lr = 1)\n");
    must("gradc m.gdl -o a.cu && gradc m.gdl -o b.cu");
    must("'%s' --unchecked -Wall -Werror -fsyntax-only -c all.cu", source_path("tests/cuda/emulator/compile"));
}

/* With its designators back, the compiler also holds each value to the field that its comment names. */
Test(commands, a_cu_file_is_standard_cpp17_for_cuda_12_0)
{
    write_file("strict.h", "#include <cublas_v2.h>\n#include <errno.h>\n#include <fcntl.h>\n#include <limits.h>\n"
                           "#include <stdarg.h>\n#include <stdio.h>\n#include <stdlib.h>\n#include <sys/stat.h>\n"
                           "#include <time.h>\n#include <unistd.h>\n#include <float.h>\n#include <inttypes.h>\n"
                           "#undef __GNUC__\n#define __CUDACC__\n"
                           "#pragma GCC poison __attribute__ __typeof__ __extension__\n");
    write_file("m.gdl", "input x: float[2, 8, 8, 8]\nlayer c = Conv2d(8, 8, 3)\nlayer f = Linear(6, 4)\n"
                        "loss = sum(f(c(x)))\noptimizer adamw(lr = 1)\n");
    const char *compile =
        spell("'%s' --unchecked -fsyntax-only -c -Werror", source_path("tests/cuda/emulator/compile"));
    must("gradc m.gdl -o m.cu --profile && %s -DCUDART_VERSION=12000 -pedantic -include strict.h m.cu", compile);
    must("sed -E 's,/[*] ([.][a-z_0-9]+ =) [*]/,\\1,g' m.cu >named.cu && %s -std=c++20 -Wextra named.cu", compile);
    expect_in(read_file("named.cu"), "  .name = \"m\",");
}

Test(commands, a_build_that_borrows_runs_on_the_callers_device_memory)
{
    must("cp '%s'/* .", source_path("tests/driver/borrowed"));
    must("gradc borrowed.gdl -o own.c --isa portable && $CC $QUICK -c own.c");
    must("gradc borrowed.gdl -o lent.cu --borrow --training");
    expect_in(read_file("lent.cu"), "    COPY(");
    cr_expect_str_eq(must("$EMULATE $QUICK -DON_DEVICE lent.cu main.c own.o -o main && ./main"), "");
}
