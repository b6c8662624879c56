/* Reverse mode stores nothing: a backward op simply names the forward value that it needs. */
#include "ir/autodiff/sweep.h"

#include "ir/autodiff/activity.h"
#include "ir/autodiff/gradients.h"

/* A maximum's position is found beside it, in the same pass over its operand. */
static Node *with_positions(Copier *c, Node *node)
{
    if (c->from != c->context || (node->op != OP_MAX && node->op != OP_MIN) || !type_is_float(node->type))
        return NULL;
    Node *copy = copy_plain(c, node);
    if (copy->op == node->op)
        winning_position(c->b, copy);
    return copy;
}

Sweep sweep_start(Builder *b, const Graph *graph, Differentiation *shared)
{
    Graph *copy = copy_graph(b, graph, with_positions, (void *)graph);
    int count = copy->nodes.count;
    Arena *arena = b->arena;
    b->adjoint = true;
    b->copy = 0;
    return (Sweep){b,
                   shared,
                   copy,
                   count,
                   NEW_ARRAY(arena, bool, count),
                   NEW_ARRAY(arena, bool, count),
                   NEW_ARRAY(arena, Node *, count),
                   NEW_ARRAY(arena, Node *, count)};
}

Sweep sweep_start_turn(Builder *b, const Sweep *outer, const Node *loop, bool *active)
{
    const Graph *body = loop->attr.body;
    *b =
        (Builder){.arena = outer->b->arena, .sizes = outer->b->sizes, .origin = loop->origin, .mixed = outer->b->mixed};
    const bool *varied = varied_in_body(b->arena, loop, outer->varied),
               *useful = useful_in_body(b->arena, loop, outer->useful);
    Sweep s = sweep_start(b, body, outer->shared);
    EACH_NODE (node, s.graph)
        s.varied[node->id] = node->op == OP_ARG && varied[operand_arg(body, node->attr.arg.index)->id];
    for (int k = 0; k < body->results.count; k++) {
        const int so_far = operand_arg(body, body->results.items[k].index)->id;
        active[k] = varied[so_far] && useful[so_far];
        s.useful[s.graph->results.items[k].value->id] |= active[k];
    }
    return s;
}

Copier copier_for_turn(Builder *b, const Graph *body, const Graph *joint)
{
    Copier c = copier_new(b, body);
    copier_replace(&c, body->index, ir_loop_open(b, size_symbol(body->index)->name, body->count));
    copy_diagonal(&c, body);
    b->graph->tiles = body->tiles;
    c.from = joint;
    c.copies = NEW_ARRAY(b->arena, Node *, joint->nodes.count);
    return c;
}

void sweep_add(Sweep *s, Node *x, Node *derivative)
{
    Node **sum = &s->derivatives[x->id];
    derivative = ir_broadcast(s->b, derivative, x->shape);
    *sum = *sum ? ir_binary(s->b, OP_ADD, *sum, derivative) : derivative;
}

Node *sweep_derivative(const Sweep *s, const Node *x)
{
    Node *derivative = x->id < s->forward ? s->derivatives[x->id] : NULL;
    return derivative ? derivative : ir_zeros(s->b, x->type, x->shape);
}

/* A rule that reads its function's result gets that with the rule still on it, for the next derivative. */
Node *rule_operand(const Sweep *s, Node *custom, const Node *arg)
{
    return arg->attr.arg.index || s->shared->last ? custom->in[arg->attr.arg.index] : custom;
}

static void reverse_rule(Sweep *s, Node *custom)
{
    const Graph *rule = custom->attr.body;
    Copier c = copier_new(s->b, rule);
    EACH_NODE (node, rule) {
        node->adjoint = true;
        if (node->op == OP_ARG)
            c.copies[node->id] =
                node->attr.arg.kind == ARG_GIVEN ? s->derivatives[custom->id] : rule_operand(s, custom, node);
    }
    copy_needed(&c);
    VEC_EACH (Result, result, rule->results)
        if (s->varied[custom->in[result->index]->id])
            sweep_add(s, custom->in[result->index], copy_of(&c, result->value));
}

static void reverse_node(Sweep *s, Node *node)
{
    /* A weight's gradient comes first, so that the stored input is gone before the input's gradient is made. */
    for (int i = 0; i < node->count; i++) {
        int k = node_family(node) == FAMILY_HEAVY && node_bytes(node->in[1]) < node_bytes(node->in[0]) ? 1 - i : i;
        if (s->varied[node->in[k]->id] && passes_gradient(node, k))
            sweep_add(s, node->in[k], operand_gradient(s->b, node, s->derivatives[node->id], k));
    }
}

/* Only the forward part of the graph has marks. */
void sweep_mark(Sweep *s)
{
    Graph forward = *s->graph;
    forward.nodes.count = s->forward;
    mark_varied(s->b->arena, &forward, s->varied);
    mark_useful(s->b->arena, &forward, s->useful);
    EACH_NODE (node, &forward)
        if (node->op == OP_CALL && s->varied[node->id] && s->useful[node->id])
            s->shared->unknown = node;
}

void sweep_backward(Sweep *s)
{
    sweep_mark(s);
    for (int id = s->forward; id-- > 0;) {
        Node *node = s->graph->nodes.items[id];
        s->b->origin = node->origin;
        if (node->op == OP_LOOP)
            reverse_loop(s, node);
        else if (s->derivatives[id] && node->op == OP_CUSTOM)
            reverse_rule(s, node);
        else if (s->derivatives[id])
            reverse_node(s, node);
    }
}

static Node *finish_node(Copier *c, Node *node)
{
    const Sweep *s = c->context;
    const Node *loop = node->op == OP_RESULT ? node->in[0] : node;
    Node *extended = c->from == s->graph && loop->id < s->forward ? s->extended[loop->id] : NULL;
    if (!extended)
        return s->shared->last ? without_gradient_marks(c, node) : NULL;
    Node *copy = copy_of(c, extended);
    return node == loop ? copy : ir_loop_result(c->b, copy, node->attr.result);
}

Graph *sweep_finish(Sweep *s, bool in_step)
{
    Graph *joint = ir_start(s->b);
    Copier c = copier_new(s->b, s->graph);
    c.rewrite = finish_node;
    c.context = s;
    for (int id = 0; in_step && id < s->forward; id++) {
        copy_of(&c, s->graph->nodes.items[id]);
        if (s->derivatives[id])
            copy_of(&c, s->derivatives[id]);
    }
    copy_needed(&c);
    copy_results(&c);
    return simplify(s->b, joint);
}
