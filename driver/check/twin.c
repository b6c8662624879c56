#include "driver/check/twin.h"

#include <math.h>
#include <string.h>

#include "ir/autodiff/activity.h"
#include "ir/views.h"
#include "passes/rewrite/rewrite.h"

/* A rule must be linear in its incoming gradient. Large weights show up one that clips. */
static const double WEIGHT_RANGE = 1e4;

typedef struct {
    const Model *model;
    Builder *b;
    Twin *twin;
    bool probing;
    Map ruled; /* the origin of each call of a function with a rule */
    int most;  /* how many of those there are */
} Twinning;

/* The two copies of one graph. */
typedef struct {
    Twinning *t;
    Copier base, moved;
    const bool *useful;
    Node **probes; /* this graph's share of each of the twin's outputs, or NULL */
} Pair;

static void copy_pair(Pair *p);

static void find_ruled_calls(Twinning *t, const Graph *graph)
{
    EACH_NODE (node, graph) {
        if (node->op == OP_LOOP)
            find_ruled_calls(t, node->attr.body);
        if (node->op == OP_CUSTOM && node->origin) {
            *map_slot(t->b->arena, &t->ruled, &node->origin, sizeof node->origin) = node;
            t->most++;
        }
    }
}

static bool is_ruled(const Twinning *t, const Origin *origin)
{
    while (origin && !map_get(&t->ruled, &origin, sizeof origin))
        origin = origin->caller;
    return origin != NULL;
}

static Node *number_like(Builder *b, const Node *x, double value)
{
    return ir_number(b, x->type, value);
}

static Node *held_extremum(Pair *p, const Node *node)
{
    Builder *b = p->t->b;
    Node *was = copy_of(&p->base, node->in[0]), *x = copy_of(&p->moved, node->in[0]);
    Node *winner = ir_reduce(b, OP_ARGMAX, node->op == OP_MIN ? ir_unary(b, OP_NEG, was) : was, node->attr.axes);
    Node *position = ir_index(b, x->shape, row_major_position(b->sizes, x->shape, node->attr.axes));
    Node *chosen = ir_select(b, ir_binary(b, OP_EQ, position, winner), x, number_like(b, x, 0));
    return ir_reduce(b, OP_SUM, chosen, node->attr.axes);
}

/* `less` where `a` is below `c`, `more` where it is above, and their mean where they are equal. */
static Node *by_order(Builder *b, Node *a, Node *c, Node *less, Node *more)
{
    Node *mean = ir_binary(b, OP_MUL, ir_binary(b, OP_ADD, less, more), number_like(b, less, 0.5));
    return ir_select(b, ir_binary(b, OP_LT, a, c), less, ir_select(b, ir_binary(b, OP_EQ, a, c), mean, more));
}

static Node *held_branch(Pair *p, const Node *node)
{
    Builder *b = p->t->b;
    Node *was = copy_of(&p->base, node->in[0]), *x = copy_of(&p->moved, node->in[0]), *zero = number_like(b, x, 0);
    if (node->op == OP_RELU)
        return ir_select(b, ir_binary(b, OP_LE, was, zero), zero, x);
    if (node->op == OP_ABS)
        return by_order(b, was, zero, ir_unary(b, OP_NEG, x), x);
    Node *other_was = copy_of(&p->base, node->in[1]), *other = copy_of(&p->moved, node->in[1]);
    return node->op == OP_MINIMUM ? by_order(b, was, other_was, x, other) : by_order(b, was, other_was, other, x);
}

/* The quotient stays the whole number that it was. */
static Node *held_remainder(Pair *p, Node *node)
{
    Builder *b = p->t->b;
    Node *divisor = copy_of(&p->base, node->in[1]);
    Node *multiple = ir_binary(b, OP_SUB, copy_of(&p->base, node->in[0]), copy_of(&p->base, node));
    Node *quotient = ir_binary(b, OP_DIV, multiple, divisor);
    return ir_binary(b, OP_SUB, copy_of(&p->moved, node->in[0]),
                     ir_binary(b, OP_MULZ, quotient, copy_of(&p->moved, node->in[1])));
}

static Node *port_arg(const Twinning *t, const Node *node, bool moved)
{
    int inputs = t->model->inputs.count, all = inputs + t->model->variables.count;
    int index = node->attr.arg.index + (node->attr.arg.kind == ARG_VARIABLE ? inputs : 0) + (moved ? all : 0);
    return ir_arg(t->b, ARG_INPUT, index, node->type, node->shape);
}

static Node *at_base(Copier *c, Node *node)
{
    return node->op == OP_ARG ? port_arg(((Pair *)c->context)->t, node, false) : without_gradient_marks(c, node);
}

static Node *when_moved(Copier *c, Node *node)
{
    Pair *p = c->context;
    if (node->op == OP_ARG)
        return type_is_float(node->type) ? port_arg(p->t, node, true) : copy_of(&p->base, node);
    if (!node->count || !type_is_float(node->in[0]->type) || is_ruled(p->t, node->origin))
        return without_gradient_marks(c, node);
    switch (type_is_float(node->type) ? node->op : OP_DETACH) {
    case OP_DETACH:
    case OP_FLOOR: return copy_of(&p->base, node);
    case OP_MOD: return held_remainder(p, node);
    case OP_RELU:
    case OP_ABS:
    case OP_MAXIMUM:
    case OP_MINIMUM: return held_branch(p, node);
    case OP_MAX:
    case OP_MIN: return held_extremum(p, node);
    default: return without_gradient_marks(c, node);
    }
}

static void add_to_probe(Pair *p, int probe, Node *share)
{
    Node **sum = &p->probes[probe];
    *sum = *sum ? ir_binary(p->t->b, OP_ADD, *sum, share) : share;
}

/* The sum of weight times movement, over the elements that have moved by a finite amount. */
static Node *weighted_movement(Pair *p, Node *weight, Node *node)
{
    Builder *b = p->t->b;
    Node *movement = ir_binary(b, OP_SUB, copy_of(&p->moved, node), copy_of(&p->base, node));
    Node *finite = ir_binary(b, OP_LT, ir_unary(b, OP_ABS, movement), number_like(b, node, INFINITY));
    Node *terms = ir_select(b, finite, ir_binary(b, OP_MULZ, movement, weight), number_like(b, node, 0));
    Axes all = ALL_AXES(terms->shape.rank);
    return ir_squeeze(b, ir_reduce(b, OP_SUM, terms, all), all);
}

/* Calls that the text has only once share their probes, however often they are inlined. */
static int call_number(Twinning *t, const Origin *call)
{
    for (int k = 0; k < t->twin->calls.count; k++) {
        const Origin *other = t->twin->calls.items[k];
        if (other->span.file == call->span.file && other->span.offset == call->span.offset &&
            !strcmp(other->callee ? other->callee : "", call->callee ? call->callee : ""))
            return k;
    }
    VEC_PUSH(t->b->arena, t->twin->calls, call);
    return t->twin->calls.count - 1;
}

static void probe_rule(Pair *p, Node *custom)
{
    Builder *b = p->t->b;
    const Graph *rule = custom->attr.body;
    int call = call_number(p->t, custom->origin);
    b->origin = custom->origin;
    Node *draw = ir_random(b, custom->type, copy_shape(&p->base, custom->shape), INT32_MAX, b->sizes->zero);
    Node *weight = ir_binary(b, OP_MUL, ir_binary(b, OP_SUB, draw, number_like(b, draw, 0.5)),
                             number_like(b, draw, 2 * WEIGHT_RANGE));
    add_to_probe(p, 2 * call, weighted_movement(p, weight, custom));
    Copier c = copier_within(&p->base, rule);
    EACH_NODE (node, rule)
        if (node->op == OP_ARG)
            c.copies[node->id] =
                node->attr.arg.kind == ARG_GIVEN ? weight : copy_of(&p->base, custom->in[node->attr.arg.index]);
    copy_needed(&c);
    VEC_EACH (Result, result, rule->results)
        add_to_probe(p, 2 * call + 1, weighted_movement(p, copy_of(&c, result->value), custom->in[result->index]));
}

static void open_loop_pair(Pair *p, const Node *loop, Pair *inner)
{
    Arena *arena = p->t->b->arena;
    const Graph *body = loop->attr.body;
    *inner = (Pair){.t = p->t,
                    .base = copy_loop_open(&p->base, loop),
                    .useful = useful_in_body(arena, loop, p->useful),
                    .probes = NEW_ARRAY(arena, Node *, 2 * p->t->most)};
    inner->base.context = inner;
    inner->moved = copier_within(&inner->base, body);
    inner->moved.rewrite = when_moved;
    EACH_NODE (node, body) {
        if (node->op != OP_ARG)
            continue;
        Node *operand = p->moved.copies[loop->in[node->attr.arg.index]->id];
        inner->moved.copies[node->id] =
            result_from(body, node->attr.arg.index) ? ir_loop_start(p->t->b, operand) : operand;
    }
}

/* One loop runs both copies of the body. Its results are the moved ones, the probes' shares, and then the base's. */
static void copy_loop_pair(Pair *p, const Node *loop)
{
    Builder *b = p->t->b;
    const Graph *body = loop->attr.body;
    Pair inner;
    open_loop_pair(p, loop, &inner);
    copy_pair(&inner);
    VEC_EACH (Result, result, body->results)
        ir_loop_set(b, result->kind, inner.moved.copies[operand_arg(body, result->index)->id],
                    copy_of(&inner.moved, result->value));
    for (int k = 0; k < 2 * p->t->most; k++)
        if (inner.probes[k])
            ir_loop_set(b, RESULT_ADD, ir_loop_start_zeros(b, TYPE_F64, (Shape){0}), inner.probes[k]);
    Node *made = p->base.copies[loop->id] = p->moved.copies[loop->id] = copy_loop_close(&p->base, &inner.base, loop);
    Node **results = loop_results(b->arena, loop);
    for (int k = 0; k < body->results.count; k++)
        if (results[k])
            p->moved.copies[results[k]->id] = ir_loop_result(b, made, k);
    for (int k = 0, result = body->results.count; k < 2 * p->t->most; k++)
        if (inner.probes[k])
            add_to_probe(p, k, ir_loop_result(b, made, result++));
}

static void copy_pair(Pair *p)
{
    const bool *needed = graph_needed(p->t->b->arena, p->base.from);
    EACH_NODE (node, p->base.from) {
        if (!needed[node->id])
            continue;
        if (node->op == OP_LOOP)
            copy_loop_pair(p, node);
        copy_of(&p->base, node);
        copy_of(&p->moved, node);
        if (p->t->probing && node->op == OP_CUSTOM && node->origin && p->useful[node->id])
            probe_rule(p, node);
    }
}

static void add_port(Model *model, bool output, Type type, Shape shape)
{
    int number = output ? model->outputs.count : model->inputs.count;
    Port port = {.name = arena_printf(model->arena, "twin_port_%d", number), .type = type, .shape = shape};
    if (output)
        VEC_PUSH(model->arena, model->outputs, port);
    else
        VEC_PUSH(model->arena, model->inputs, port);
}

static void add_output(Builder *b, Model *model, Node *value)
{
    ir_result(b, RESULT_OUTPUT, model->outputs.count, value ? value : ir_number(b, TYPE_F64, 0));
    add_port(model, true, TYPE_F64, (Shape){0});
}

static Model *model_with_ports(const Model *of)
{
    Model *model = NEW(of->arena, Model);
    *model = (Model){.arena = of->arena,
                     .sizes = of->sizes,
                     .dims = of->dims,
                     .has_loss = true,
                     .binds_loss = true,
                     .files = of->files};
    model->callees = of->callees;
    for (int point = 0; point < 2; point++) {
        VEC_EACH (Port, input, of->inputs)
            add_port(model, false, input->type, input->shape);
        VEC_EACH (Variable, variable, of->variables)
            add_port(model, false, variable->type, variable->shape);
    }
    return model;
}

Twin make_twin(const Model *model, bool probing)
{
    Builder b = {.arena = model->arena, .sizes = model->sizes};
    Twin twin = {.model = model_with_ports(model)};
    Twinning t = {model, &b, &twin, .probing = probing};
    const Graph *graph = model->training.graph;
    find_ruled_calls(&t, graph);
    Node *loss = model_loss(model, graph);
    bool *useful = NEW_ARRAY(b.arena, bool, graph->nodes.count);
    useful[loss->id] = true;
    mark_useful(b.arena, graph, useful);

    Graph *made = ir_start(&b);
    Pair p = {&t, copier_new(&b, graph), copier_new(&b, graph), useful, NEW_ARRAY(b.arena, Node *, 2 * t.most)};
    p.base.rewrite = at_base;
    p.moved.rewrite = when_moved;
    p.base.context = p.moved.context = &p;
    copy_pair(&p);
    for (int k = 0; k < 2 * twin.calls.count; k++)
        add_output(&b, twin.model, p.probes[k]);
    add_output(&b, twin.model, copy_of(&p.moved, loss));
    twin.model->training.graph = twin.model->evaluation.graph = simplify(&b, made);
    return twin;
}
