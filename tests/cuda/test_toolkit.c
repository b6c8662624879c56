/* NVIDIA's own compilers on generated code, where the toolkit is installed. Nothing here needs a GPU. */
#include "driver/nvrtc.h"
#include "tests/cuda/kit.h"

static void set_up(void)
{
    cuda_open();
    if (!file_exists(spell("%s/bin/nvcc", cuda_home())) || !file_exists(spell("%s/lib64/libnvrtc.so", cuda_home())))
        cr_skip_test("there is no CUDA toolkit with nvcc and NVRTC");
    if (sanitized())
        cr_skip_test("it would repeat the plain run");
}

TestSuite(toolkit, .init = set_up, .fini = kit_close);

static void expect_clean_builds(const char *arguments)
{
    const char *log = must("GRADC=gradc '%s' %s", source_path("tests/cuda/build-workloads"), arguments);
    expect_in(log, "by nvcc");
    expect_in(log, "by nvrtc");
}

Test(toolkit, builds_each_form_of_kernel)
{
    expect_clean_builds("vectors.gdl");
}

Test(toolkit, builds_encoded_loads_and_stores)
{
    write_file("narrow.gdl", "input x: float[8, 64]\nfrozen param w: float[64, 64] = normal(0, 1)\nparam b: float[64]\n"
                             "loss = sum(einsum(\"ij,ij->i\", x + b, w[:8]))\n");
    expect_clean_builds("narrow.gdl -- --store w=int4 --bf16");
}

Test(toolkit, builds_chains_for_the_tensor_cores)
{
    write_file("chain.gdl", "param q: float[64, 2048, 16]\nloss = sum(exp(q @ q.T))\n");
    expect_in(must("gradc chain.gdl --target cuda --bf16 --emit-ir plan"), "chained");
    expect_clean_builds("chain.gdl -- --bf16");
}

Test(toolkit, builds_convolutions_and_transfers)
{
    skip_unless_everything();
    expect_clean_builds("convlstm -- --budget 384MiB --host-budget 4GiB");
}

Test(toolkit, builds_every_test_model)
{
    skip_unless_everything();
    expect_clean_builds(spell("'%s'/*.gdl '%s'/*.gdl", source_path("tests/models"), source_path("tests/models/large")));
}

Test(toolkit, an_architecture_that_nvrtc_lacks_is_an_error)
{
    expect_refusal("gradc line.gdl --target cuda --gpu-arch sm_11 -o m.c", 1, "--gpu-arch");
    cr_expect(!file_exists("m.c"));
}

/* The emulator loads NVRTC's images by the driver's rules. The number is negative for PTX. */
static void expect_image(const char *machine, const char *said)
{
    expect_in(must("CUDA_EMULATOR=%s ./main", machine), said);
}

Test(toolkit, a_c_build_loads_the_best_image_that_will_load)
{
    write_file("m.gdl", "input x: float[4]\noutput y = x + 1\n");
    write_file("main.c", "#include \"m.h\"\n#include <emulator.h>\n#include <stdio.h>\n"
                         "int main(void) {\n"
                         "    m_model *m;\n"
                         "    const char *error = m_create_error(m_create(&m, NULL));\n"
                         "    printf(\"[%d] %s\", (int)cuda_emulator_get(\"loaded_image\"), error);\n"
                         "    m_destroy(m);\n"
                         "    return cuda_emulator_get(\"handles\") != 0;\n"
                         "}\n");
    must("gradc m.gdl --target cuda -o m.c -Werror && $EMULATE $QUICK -DGRADC_LINKED m.c main.c \"$RUNTIME\" -o main");
    expect_image("architecture=75", "[75]");
    expect_image("architecture=86", "[80]");
    expect_image("architecture=90", "[90]");
    expect_image("architecture=120", "[-90]");
    expect_image("architecture=86,bad_images=1", "[-75]");
    expect_image("architecture=90,bad_images=2", "[-75]");
    expect_image("architecture=70", "loading the kernels for sm_70 failed: no image");
    expect_image("architecture=75,bad_images=2", "loading the kernels for sm_75 failed: the image is invalid");
}

Test(toolkit, fast_math_stops_the_build_and_the_named_flags_undo_it)
{
    write_file("m.gdl", "input x: float[4]\noutput y = exp(x) / log(x) + sin(x) + cos(x) + tanh(x) + sqrt(x) ** x\n");
    const char *nvcc = spell("'%s/bin/nvcc' m.cu", cuda_home()), *undo = "--ftz=false --prec-div=true --prec-sqrt=true";
    must("gradc m.gdl -o m.cu");
    Outcome refused = shell("%s --use_fast_math -cubin", nvcc);
    cr_expect_neq(refused.status, 0);
    expect_in(refused.err, spell("fast-math would change the results of this model: add %s", undo));
    must("%s -ptx -o plain.ptx && %s -ptx --use_fast_math %s -o undone.ptx && cmp plain.ptx undone.ptx", nvcc, nvcc,
         undo);
}
