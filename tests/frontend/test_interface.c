/* What load_model says of a model besides its graphs: names, roles, dims, requirements and files. */
#include "tests/frontend/kit.h"

SUITE(interface);

static Strings strings(const char *first, const char *second)
{
    Strings list = {0};
    VEC_PUSH(arena, list, first);
    if (second)
        VEC_PUSH(arena, list, second);
    return list;
}

/* Frozen ones are marked with a star, and states with a colon. */
static const char *variables_of(const Model *model)
{
    static const char *const marks[] = {[ROLE_PARAMETER] = "", [ROLE_FROZEN] = "*", [ROLE_STATE] = ":"};
    Text text = {.arena = arena};
    VEC_EACH (Variable, variable, model->variables)
        text_printf(&text, "%s%s%s", text.length ? " " : "", variable->name, marks[variable->role]);
    return text_string(&text);
}

static const char layers[] = "input x: float[4, 2]\n"
                             "module Block() { layer fc = Linear(2, 2, false); layer bn = BatchNorm(2)\n"
                             "                 fn forward(x) { return bn(fc(x)) } }\n"
                             "layer net = [relu, [Block()], Linear(2, 2)]\n"
                             "layer alias = net[2]\n"
                             "param steps: i64\n"
                             "frozen param gain: float\n"
                             "loss = sum(net(x))";

Test(interface, full_names_are_those_of_a_state_dict)
{
    cr_expect_str_eq(variables_of(load(layers)),
                     "net.1.0.fc.weight net.1.0.bn.weight net.1.0.bn.bias net.1.0.bn.running_mean: "
                     "net.1.0.bn.running_var: net.2.weight net.2.bias steps* gain*");
}

Test(interface, recurrent_layers_number_their_parameters)
{
    const char *text = "layer rnn = GRU(2, 2, 2, bias = false, bidirectional = true)";
    cr_expect_str_eq(variables_of(load_with((FrontendOptions){"m.gdl", text, .frozen = strings("rnn.*_l1*", NULL)})),
                     "rnn.weight_ih_l0 rnn.weight_hh_l0 rnn.weight_ih_l0_reverse rnn.weight_hh_l0_reverse "
                     "rnn.weight_ih_l1* rnn.weight_hh_l1* rnn.weight_ih_l1_reverse* rnn.weight_hh_l1_reverse*");
}

Test(interface, a_model_may_take_the_names_of_the_library)
{
    const Model *model = load("input all: float[3]\nparam std: float = 1\nfn sort(x) { return -x }\nround = 2\n"
                              "for any in 0..2 { round += 1 }\noutput y = median(sort(all), 0) + all[0] * round");
    Arguments arguments = sample_arguments(model, NULL);
    cr_expect_float_eq(result_named(model, &model->evaluation, &arguments, "y")->f, 3 * sin(1), 1e-12);
}

Test(interface, freezing_reaches_parameters_and_training)
{
    cr_expect_eq(load(layers)->training.graph->results.count, 3);
    const Model *model = load_with((FrontendOptions){"m.gdl", layers, .frozen = strings("*.b?", "alias.bias")});
    cr_expect_str_eq(variables_of(model),
                     "net.1.0.fc.weight net.1.0.bn.weight* net.1.0.bn.bias* net.1.0.bn.running_mean: "
                     "net.1.0.bn.running_var: net.2.weight net.2.bias* steps* gain*");
    cr_expect_eq(model->training.graph->results.count, 1, "a frozen BatchNorm changes no state");
}

Test(interface, ports_and_dims)
{
    const char *text = "dim H = 2\ndim B <= 8\ndim T <= 9\nconst P = [1]\n"
                       "input label: u8[B]\ngrad input x: float[T, H * P[0]]\n"
                       "loss = sum(x)\noutput y = x[1:]\nloss *= 2";
    const Model *model = load_with((FrontendOptions){"m.gdl", text, .defines = strings("T=H * 50", "P=[3]"),
                                                     .precision_given = true, .precision = TYPE_F64});
    const Dim *dims = model->dims.items;
    cr_assert_eq(model->dims.count, 3);
    cr_expect(!dims[0].run_time && size_is(dims[0].size, 2));
    cr_expect(dims[2].run_time && size_symbol(dims[2].size)->number == 1 && size_symbol(dims[2].size)->bound == 100);
    const Port *x = &model->inputs.items[1], *outputs = model->outputs.items;
    cr_expect(!strcmp(x->axis_names[0], "T") && !x->axis_names[1]);
    cr_expect(x->grad && !model->inputs.items[0].grad);
    cr_expect_str_eq(tensor_text(arena, x->type, x->shape), "f64[T, 6]");
    cr_assert(model->has_loss && model->outputs.count == 2);
    cr_expect_str_eq(tensor_text(arena, outputs[0].type, outputs[0].shape), "f64[T - 1, 6]");
    cr_expect_str_eq(outputs[1].name, "loss");
    cr_expect(shape_equal(model->training.graph->results.items[0].value->shape, outputs[0].shape), "both use one T");
    cr_expect_eq(model->optimizers.count, 0);
}

Test(interface, a_model_without_a_loss_is_not_trained)
{
    const Model *model = load(
        "input x: float[1, 3]\nlayer bn = BatchNorm(3)\nif not training { output y = bn(x) } else { output y = x }");
    cr_expect(!model->has_loss && !model->training.graph);
    cr_expect_eq(load("")->outputs.count, 0);
}

Test(interface, imports_give_only_their_declarations)
{
    const char *text = "import \"imports/blocks.gdl\"\nimport \"imports/../imports/blocks.gdl\"\n"
                       "layer f = Scaled()\noutput y = double(f(SCALE))";
    const Model *model = load_with(
        (FrontendOptions){"m.gdl", text, strings("WIDTH=4", NULL), strings("none", "imports/library"), .frozen = {0}});
    cr_assert_eq(model->files.count, 3);
    cr_expect_str_eq(model->files.items[2]->path, "imports/library/scales.gdl");
    cr_expect(model->dims.count == 1 && !model->inputs.count && !model->has_loss);
    cr_expect(size_is(model->outputs.items[0].shape.axis[0], 4));
    cr_expect_eq(initial_value(model, 0, 0)[3].f, 0.5);
}

/* The sizes from 1 to 6 at which a line's requirements hold. */
static const char *allowed_sizes(const char *line)
{
    const Model *model = load(arena_printf(arena, "dim T <= 6\ninput x: float[T]\n%s", line));
    Text text = {.arena = arena};
    for (int64_t t = 1; t <= 6; t++) {
        bool holds = true;
        VEC_EACH (Requirement, requirement, model->evaluation.requirements) {
            int64_t value = size_with(requirement->size, model->dims.items[0].size, size_of(model->sizes, t))->low;
            holds &= requirement->zero ? value == 0 : value >= 0;
            cr_expect(requirement->origin->span.line == 3 && *requirement->message);
        }
        if (holds)
            text_printf(&text, "%d", (int)t);
    }
    return text_string(&text);
}

Test(interface, each_call_checks_what_cannot_be_proved)
{
    static const char *const cases[][2] = {
        {"y = zeros([T - 3])", "3456"},
        {"y = x[2]", "3456"},
        {"y = x[-3:]", "3456"},
        {"y = zeros([4])[:T]", "1234"},
        {"y = x[3:T - 1]", "456"},
        {"y = x[1 - T]", "23456"},
        {"for t in 2..T { y = x[t] }", "23456"},
        {"for t in 0..2 { y = x[4] }", "56"},
        {"y = x[::2] + x[1::2]", "246"},
        {"y = split(x, 3)", "36"},
        {"y = reshape(x, [-1, 2])", "246"},
        {"y = max(x[1:])", "23456"},
        {"y = 6 // (T - 2)", "3456"},
        {"y = max_pool(x[none, none], 5, padding = 1)", "3456"},
        {"y = topk(x, 4)", "456"},
        {"y = pad(x, 0, 2, 0, mode = \"reflect\")", "3456"},
        {"y = zeros([1], u8) + 50 * T", "12345"},
    };
    for (int i = 0; i < LENGTH(cases); i++)
        cr_expect_str_eq(allowed_sizes(cases[i][0]), cases[i][1], "%s allows %s", cases[i][0],
                         allowed_sizes(cases[i][0]));
}

Test(interface, what_is_proved_is_not_checked)
{
    const Model *model =
        load("dim T <= 6\ninput x: float[T, 4]\ny = x[1:] + x[:-1] + x[T // 2] + zeros([6, 4])[:T - 1]\n"
             "z = softmax(reshape(y, [T - 1, 2, -1]), 0)\nfor t in 1..T { w = x[t] }");
    cr_expect_eq(model->evaluation.requirements.count, 0);
}

Test(interface, nodes_know_their_names_and_calls)
{
    const Model *model =
        load("input x: float[3]\nfn squash(x) {\n  inner = silu(x)\n  return inner\n}\nouter = squash(x)");
    const Node *node = find_node(model->evaluation.graph, OP_MULZ, 0);
    const Origin *origin = origin_in_model(node->origin);
    cr_expect_str_eq(node->name, "inner");
    cr_expect(origin->span.line == 3 && origin->caller->span.line == 6 && !origin->caller->caller);
    cr_expect_str_eq(origin->callee, "silu");
    cr_expect_str_eq(origin->caller->callee, "squash");
}

Test(interface, full_names_leave_a_checkpoint_its_own)
{
    const char *const refused[][2] = {
        {"param __metadata__: float", "cannot be named '__metadata__'"},
        {"state __metadata__: i64", "cannot be named '__metadata__'"},
        {"layer __gradc__ = Linear(1, 1)", "cannot be named '__gradc__.bias'"},
        {"module M() { state steps: i64 }\nlayer __gradc__ = [M()]", "cannot be named '__gradc__.0.steps'"},
    };
    for (int i = 0; i < LENGTH(refused); i++)
        expect_in(refusal(refused[i][0]), refused[i][1]);
    load("param __gradc__: float\nlayer __metadata__ = Linear(1, 1)");
    load("layer first = Linear(1, 1)\nlayer __gradc__ = first");
}

Test(interface, a_lower_bound_is_checked_once_and_then_known)
{
    const Model *model = load("dim 3 <= T <= 6\ninput x: float[T]\ny = x[2] + x[3:] + 6 // (T - 2)\n"
                              "if T > 2 { param known: float }");
    const Size size = model->dims.items[0].size;
    cr_assert(size->low == 3 && size->high == 6 && model->evaluation.requirements.count == 1);
    cr_expect_eq(model->evaluation.requirements.items[0].size, size_plus(size, -3));
}

/* The input `i` is [0, 1]. */
Test(interface, a_position_outside_its_own_axis_fails_the_call)
{
    static const char *const lines[] = {
        "y = x[0 * i, i + %d]",
        "y = x; y[0 * i, i + %d] = 1",
        "y = one_hot(i + %d, 3)",
        "y = scatter_max(x[0], 0, i + %d, 1)",
        "y = ctc_loss(zeros([2, 2, 3]), ones([2, 1], i64), i + %d)",
        "y = ctc_loss(zeros([5, 2, 3]), ones([2, 2], i64), none, i + %d)",
        "y = ctc_loss(stack([x, -x]), i[:, none] + %d)",
    };
    for (int k = 0; k < LENGTH(lines); k++) {
        for (int offset = 1; offset <= 2; offset++) {
            const char *line = arena_printf(arena, lines[k], offset);
            const Model *model =
                load(arena_printf(arena, "input x: float[2, 3]\ninput i: i64[2]\n%s\noutput z = y", line));
            const Arguments arguments = sample_arguments(model, NULL);
            cr_expect_eq(interpret(arena, model->evaluation.graph, &arguments) != NULL, offset == 1, "%s", line);
        }
    }
}
