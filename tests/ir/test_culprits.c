/* Which line a loss that is not finite is traced to. */
#include "ir/inspect.h"
#include "passes/program/culprits.h"
#include "tests/kit/sample.h"

SUITE(culprits);

/* The line that is blamed, or 0. An argument's counts as -1. */
static int blamed_line(const char *text, double first_input)
{
    const Model *model = load_text(spell("input x: float[3]\n%s", text));
    Builder b = builder_for(model);
    Nodes culprits = {0};
    const Graph *graph = trace_culprit(&b, model->training.graph, model->outputs.count - 1, &culprits);
    cr_assert_null(graph_fault(arena, simplify(&b, graph)));
    const Scalar x[] = {{first_input}, {0}, {2}};
    Scalar **values = interpret(arena, graph, &(Arguments){.inputs = (const Scalar *[]){x}});
    const int number = (int)values[graph->results.count - 1]->f;
    const Node *culprit = number ? culprits.items[number - 1] : NULL;
    return !culprit ? 0 : culprit->op == OP_ARG ? -1 : culprit->origin->span.line;
}

Test(culprits, are_the_first_line_that_the_loss_takes_them_from)
{
    const char *const text = "a = x + 1\nb = log(a)\nc = b * 2\nloss = sum(c)";
    cr_expect_eq(blamed_line(text, 1), 0);
    cr_expect_eq(blamed_line(text, -2), 3);
    cr_expect_eq(blamed_line(text, NAN), -1);
}

Test(culprits, are_not_masks_or_branches_that_are_left_out)
{
    cr_expect_eq(blamed_line("a = where(x > 0, x, -inf)\nb = log(x)\nc = softmax(a) + where(x > 0, b, 0)\n"
                             "d = 1 / c\nloss = sum(d)",
                             1),
                 5);
}

Test(culprits, are_followed_through_turns_and_calls)
{
    cr_expect_eq(blamed_line("fn root(v) { return sqrt(v) }\nh = x\nys = for t in 0..9 while t < 5 {\n  g = h * 2\n"
                             "  h = root(g - t)\n  yield g\n}\nloss = sum(ys)",
                             1),
                 2);
}
