#include "ir/autodiff/functions.h"

Graph *as_forward(Graph *graph)
{
    EACH_NODE (node, graph) {
        node->adjoint = false;
        if (node_has_body(node))
            as_forward(node->attr.body);
    }
    return graph;
}

static Node *given(Builder *b, int index, const Node *like)
{
    return ir_arg(b, ARG_GIVEN, index, like->type, like->shape);
}

static Node *output(const Sweep *s, int k)
{
    return s->graph->results.items[k].value;
}

static Sweep start(Builder *b, Function f, Differentiation *shared)
{
    Sweep s = sweep_start(b, as_forward((Graph *)f.graph), shared);
    EACH_NODE (node, s.graph)
        s.varied[node->id] = node->op == OP_ARG && node->attr.arg.kind == ARG_GIVEN;
    for (int k = 0; k < f.output_count; k++)
        s.useful[output(&s, k)->id] = true;
    return s;
}

Graph *pullback(const Builder *like, Function f, Differentiation *shared)
{
    Builder b = {like->arena, like->sizes, .origin = like->origin};
    Sweep s = start(&b, f, shared);
    for (int k = 0; k < f.output_count; k++)
        sweep_add(&s, output(&s, k), given(&b, f.input_count + k, output(&s, k)));
    sweep_backward(&s);
    for (int k = 0; k < f.input_count; k++)
        ir_result(&b, RESULT_GRADIENT, k, sweep_derivative(&s, given(&b, k, f.inputs[k])));
    return as_forward(sweep_finish(&s, false));
}

Graph *pushforward(const Builder *like, Function f, Differentiation *shared)
{
    Builder b = {like->arena, like->sizes, .origin = like->origin};
    Sweep s = start(&b, f, shared);
    for (int id = 0; id < s.forward; id++) {
        Node *node = s.graph->nodes.items[id];
        if (s.varied[id])
            sweep_add(&s, node, given(&b, f.input_count + node->attr.arg.index, node));
    }
    sweep_forward(&s);
    for (int k = 0; k < f.output_count; k++)
        ir_result(&b, RESULT_GRADIENT, k, sweep_derivative(&s, output(&s, k)));
    return as_forward(sweep_finish(&s, true));
}
