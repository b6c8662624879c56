/* Builds that run on the caller's tensors, and the options that go with them. */
#include "tests/driver/kit.h"

DRIVER_SUITE(borrowing);

Test(borrowing, the_callers_tensors_get_what_the_models_own_do)
{
    must("cp '%s'/* .", source_path("tests/driver/borrowed"));
    must("gradc borrowed.gdl -o own.c --isa portable && $CC $QUICK -DGRADC_LINKED -c own.c");
    const char *const budgets[] = {"", "--budget min"};
    for (int k = 0; k < LENGTH(budgets); k++) {
        must("gradc borrowed.gdl -o lent.c --isa portable --borrow --training %s", budgets[k]);
        expect_in(read_file("lent.c"), " LENT_ROW(double");
        expect_in(read_file("lent.c"), "    COPY(");
        cr_expect_str_eq(
            must("$CC $STRICT $QUICK -DGRADC_LINKED main.c lent.c own.o \"$RUNTIME\" -lm -pthread -o main && ./main"),
            "");
    }
}

Test(borrowing, the_budget_leaves_the_callers_tensors_out)
{
    write_file("wide.gdl", "input x: float[512]\nlayer fc = Linear(512, 512)\nloss = sum(fc(x))\noptimizer sgd(1)\n");
    cr_expect_lt(header_bytes("wide.gdl", "--borrow --threads 1"), 256 << 10);
    cr_expect(!strstr(read_file("m.h"), "m_step") && !strstr(read_file("m.h"), "m_get_grad"));
    cr_expect_gt(header_bytes("wide.gdl", "--threads 1"), 2 << 20);
    cr_expect(!strstr(read_file("m.h"), "m_lend"));
}

Test(borrowing, rand_can_be_fixed)
{
    write_file("draw.gdl", "output y = rand([3])\nloss = sum(y)\n");
    const char *graph = must("gradc draw.gdl --rand 0.25 --entries forward --emit-ir elaborate");
    cr_expect(strstr(graph, "const 0.25") && !strstr(graph, "random"), "%s", graph);
}

Test(borrowing, what_does_not_go_with_it_is_refused)
{
    write_file("plain.gdl", "output y = 1.5\n");
    expect_refusal("gradc line.gdl -o m.c --borrow --python", 2, "--borrow needs a caller that holds the tensors");
    expect_refusal("gradc line.gdl -o m.c --borrow --entries step", 2, "leaves the optimizer to the caller");
    expect_refusal("gradc line.gdl -o m.c --training --entries jvp", 2, "--training and --rand do not reach");
    expect_refusal("gradc line.gdl -o m.c --rand 1", 2, "'1' will not do for --rand");
    expect_refusal("gradc plain.gdl -o m.c --training", 1, "--training needs a model with a loss");
}
