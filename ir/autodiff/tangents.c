/* Forward mode. It has no table of its own: a linear op applies to its operand's tangent as it is, and all other
 * tangents are the reverse rules, transposed. */
#include "ir/autodiff/activity.h"
#include "ir/autodiff/functions.h"
#include "ir/autodiff/gradients.h"

static bool is_linear(const Node *node)
{
    const Family family = node_family(node);
    return family == FAMILY_VIEW || family == FAMILY_HEAVY || node->op == OP_CAST || node->op == OP_SUM ||
           node->op == OP_MEAN || node->op == OP_CUMSUM;
}

/* What the tangent `dx` of operand k adds to that of y. */
static Node *operand_tangent(Builder *b, Node *y, Node *dx, int k)
{
    if (is_linear(y)) {
        Node *in[] = {y->in[0], y->in[y->count - 1]};
        in[k] = dx;
        return remake(b, y, in);
    }
    if (node_family(y) == FAMILY_ELEMENTWISE) /* a diagonal Jacobian is its own transpose */
        return operand_gradient(b, y, dx, k);
    Node *slope = operand_gradient(b, y, ir_broadcast(b, ir_number(b, y->type, 1), y->shape), k);
    return ir_reduce(b, OP_SUM, ir_binary(b, OP_MULZ, slope, dx), y->attr.axes);
}

static void push_node(Sweep *s, Node *node)
{
    for (int k = 0; k < node->count; k++)
        if (s->derivatives[node->in[k]->id] && passes_gradient(node, k))
            sweep_add(s, node, operand_tangent(s->b, node, s->derivatives[node->in[k]->id], k));
}

/* A rule is linear in the gradient that it is given, so its own gradient by that is its transpose. */
static void push_rule(Sweep *s, Node *custom)
{
    Builder *b = s->b;
    const Graph *rule = custom->attr.body;
    Graph part = {.nodes = rule->nodes};
    Nodes given = {0};
    VEC_PUSH(b->arena, given, ir_zeros(b, custom->type, custom->shape));
    VEC_EACH (Result, result, rule->results) {
        Node *tangent = s->derivatives[custom->in[result->index]->id];
        if (tangent) {
            VEC_PUSH(b->arena, part.results, *result);
            VEC_PUSH(b->arena, given, tangent);
        }
    }
    if (!part.results.count)
        return;
    const Graph *transposed = pullback(b, (Function){&part, given.items, 1, part.results.count}, s->shared);
    Copier c = copier_new(b, transposed);
    EACH_NODE (node, transposed)
        if (node->op == OP_ARG)
            c.copies[node->id] =
                node->attr.arg.kind == ARG_GIVEN ? given.items[node->attr.arg.index] : rule_operand(s, custom, node);
    sweep_add(s, custom, copy_of(&c, VEC_LAST(transposed->results).value));
}

/* ARG_GIVEN k is the tangent of operand k. The tangent of each active result follows the loop's own results. */
static Graph *push_turn(const Sweep *outer, const Node *loop, bool *active)
{
    Builder b;
    Sweep s = sweep_start_turn(&b, outer, loop, active);
    for (int id = 0; id < s.forward; id++) {
        Node *arg = s.graph->nodes.items[id];
        if (s.varied[id] && (result_from(loop->attr.body, arg->attr.arg.index) ||
                             outer->derivatives[loop->in[arg->attr.arg.index]->id]))
            sweep_add(&s, arg, ir_arg(&b, ARG_GIVEN, arg->attr.arg.index, arg->type, arg->shape));
    }
    sweep_forward(&s);
    for (int k = 0; k < loop->attr.body->results.count; k++) {
        const Result result = s.graph->results.items[k];
        if (active[k])
            ir_result(&b, result.kind, result.index, sweep_derivative(&s, result.value));
    }
    return sweep_finish(&s, true);
}

/* One loop carries the values and their tangents. */
static void push_loop(Sweep *s, Node *loop)
{
    Builder *b = s->b;
    const Graph *body = loop->attr.body;
    const int count = body->results.count;
    bool *active = NEW_ARRAY(b->arena, bool, count);
    const Graph *joint = push_turn(s, loop, active);
    if (joint->results.count == count)
        return;
    Node **values = arena_copy(b->arena, loop->in, (size_t)loop->count * sizeof(Node *));
    Node **tangents = NEW_ARRAY(b->arena, Node *, loop->count), **results = loop_results(b->arena, loop);
    for (int k = 0; k < loop->count; k++)
        tangents[k] = sweep_derivative(s, loop->in[k]);
    Copier c = copier_for_turn(b, body, joint);
    for (int k = 0; k < joint->results.count; k++) {
        Node **start = &(k < count ? values : tangents)[joint->results.items[k].index];
        *start = ir_loop_start(b, *start);
    }
    EACH_NODE (node, joint)
        if (node->op == OP_ARG)
            c.copies[node->id] = (node->attr.arg.kind == ARG_GIVEN ? tangents : values)[node->attr.arg.index];
    copy_needed(&c);
    for (int k = 0; k < joint->results.count; k++) {
        const Result *result = &joint->results.items[k];
        ir_loop_set(b, result->kind, (k < count ? values : tangents)[result->index], copy_of(&c, result->value));
    }
    Node *extended = s->extended[loop->id] = ir_loop_close(b);
    for (int k = 0, number = count; k < count; number += active[k++])
        if (active[k] && results[k])
            sweep_add(s, results[k], ir_loop_result(b, extended, number));
}

void sweep_forward(Sweep *s)
{
    sweep_mark(s);
    for (int id = 0; id < s->forward; id++) {
        Node *node = s->graph->nodes.items[id];
        s->b->origin = node->origin;
        if (node->op == OP_LOOP)
            push_loop(s, node);
        else if (s->useful[id] && node->op == OP_CUSTOM)
            push_rule(s, node);
        else if (s->useful[id])
            push_node(s, node);
    }
}
