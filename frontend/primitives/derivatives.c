/* Derivatives of a function, inside a model. It is elaborated once, as a graph of its own, and the derivative of that
 * graph is copied to the call. There it is code like any other, so derivatives nest. */
#include "frontend/primitives/primitives.h"
#include "ir/autodiff/functions.h"
#include "ir/batch.h"
#include "ir/views.h"

typedef Value Application(Elaborator *e, Value f, Value x, CallArguments more);

typedef struct {
    Value x, y; /* the argument and the result, of which only the lists' form counts */
    Nodes inputs, outputs;
    Graph *graph;
    Journal states; /* their new values are its last results */
} Traced;

static void gather(Elaborator *e, Value value, const char *what, Nodes *tensors)
{
    descend(e);
    if (value.kind == VALUE_LIST)
        for (int i = 0; i < value.list->count; i++)
            gather(e, value.list->items[i], what, tensors);
    else if (is_number(value) && value.kind != VALUE_BOOL)
        VEC_PUSH(e->arena, *tensors, node_as(e, value, e->loader->precision));
    else if (value.kind == VALUE_TENSOR && type_is_float(value.node->type))
        VEC_PUSH(e->arena, *tensors, tensor_of(e, value));
    else
        fail_expecting(e, what, "a tensor of floats, or a list of them", value);
    ascend(e);
}

/* Lists like those of `form`, which hold the next of the items. */
static Value arranged(Elaborator *e, Value form, const Value **items)
{
    if (form.kind != VALUE_LIST)
        return *(*items)++;
    Value list = new_list(e, form.list->count);
    for (int i = 0; i < list.list->count; i++)
        list.list->items[i] = arranged(e, form.list->items[i], items);
    return list;
}

static Value tensors_like(Elaborator *e, Value form, Node **nodes, int count)
{
    Value *items = new_list(e, count).list->items;
    for (int k = 0; k < count; k++)
        items[k] = tensor_value(e, nodes[k]);
    return arranged(e, form, &(const Value *){items});
}

static Value call_on(Elaborator *e, Value f, Value x, CallArguments more)
{
    Argument *arguments = NEW_ARRAY(e->arena, Argument, more.count + 1);
    arguments[0].value = x;
    for (int i = 0; i < more.count; i++)
        arguments[i + 1] = more.items[i];
    return call_passed(e, f, (CallArguments){arguments, more.count + 1});
}

/* A function that takes its argument from elsewhere would have a derivative of zero, and say nothing. */
static void check_read(Elaborator *e, Node *const *given, int count)
{
    bool read = e->context.rehearsing;
    for (int k = 0; k < count; k++)
        read |= given[k]->read;
    if (!read)
        fail(e, "the function does not use its first argument, so its derivative would be zero");
}

static Traced trace(Elaborator *e, Application *apply, Value f, Value x, CallArguments more, int order)
{
    Traced t = {.x = x};
    gather(e, x, "what a derivative is taken by", &t.inputs);
    journal_open(e, &t.states);
    ir_loop_open(&e->b, "call", e->b.sizes->one);
    t.graph = e->b.graph;
    Node **given = NEW_ARRAY(e->arena, Node *, t.inputs.count);
    for (int k = 0; k < t.inputs.count; k++)
        given[k] = ir_arg(&e->b, ARG_GIVEN, k, t.inputs.items[k]->type, t.inputs.items[k]->shape);
    e->context.order += order;
    t.y = apply(e, f, tensors_like(e, x, given, t.inputs.count), more);
    e->context.order -= order;
    gather(e, t.y, "the function's result", &t.outputs);
    journal_undo(e, &t.states);
    for (int k = 0; k < t.outputs.count; k++)
        ir_result(&e->b, RESULT_OUTPUT, k, t.outputs.items[k]);
    VEC_EACH (Change, change, t.states.changes)
        ir_result(&e->b, RESULT_STATE, 0, change->after.node);
    ir_abandon(&e->b);
    check_read(e, given, t.inputs.count);
    return t;
}

static const Graph *derive(Elaborator *e, const Traced *t, bool forward)
{
    Differentiation shared = {.last = false};
    const Function f = {t->graph, t->inputs.items, t->inputs.count, t->outputs.count};
    const Graph *joint = (forward ? pushforward : pullback)(&e->b, f, &shared);
    if (shared.unknown) {
        refuse_gradient_of_call(shared.unknown, e->loader->reader.diagnostics);
        give_up(e);
    }
    return joint;
}

/* Copies the joint graph to the call, and gives the derivatives among its results. */
static Node **instantiate(Elaborator *e, const Traced *t, Copier *c, Node *const *seeds)
{
    const Graph *joint = c->from;
    spend_operations(e, (int)graph_size(joint));
    EACH_NODE (node, joint) {
        const int k = node->attr.arg.index;
        if (node->op == OP_ARG)
            c->copies[node->id] = node->attr.arg.kind == ARG_OPERAND ? t->graph->operands.items[k]
                                  : k < t->inputs.count              ? t->inputs.items[k]
                                                                     : seeds[k - t->inputs.count];
    }
    copy_needed(c);
    const Result *result = joint->results.items + t->outputs.count;
    VEC_EACH (Change, change, t->states.changes)
        assign_as_changed(e, change, tensor_value(e, copy_of(c, result++->value)));
    Node **derivatives = NEW_ARRAY(e->arena, Node *, joint->results.count);
    for (int k = 0; result + k < joint->results.items + joint->results.count; k++)
        derivatives[k] = result[k].value;
    return derivatives;
}

static Value product(Elaborator *e, const Traced *t, bool forward, Node *const *seeds)
{
    Copier c = copier_new(&e->b, derive(e, t, forward));
    Node **derivatives = instantiate(e, t, &c, seeds);
    const int count = (forward ? t->outputs : t->inputs).count;
    for (int k = 0; k < count; k++)
        derivatives[k] = ir_use(&e->b, copy_of(&c, derivatives[k]));
    return tensors_like(e, forward ? t->y : t->x, derivatives, count);
}

/* A seed has the form of the tensors that it goes with. A number stands for a tensor that is full of it. */
static void gather_seeds(Elaborator *e, Value seed, Value form, const char *name, Node *const **like, Nodes *seeds)
{
    if (form.kind == VALUE_LIST) {
        if (seed.kind != VALUE_LIST || seed.list->count != form.list->count)
            fail(e, "'%s' must be a list like %s, not %s", name, TEXT(form), TEXT(seed));
        for (int i = 0; i < form.list->count; i++)
            gather_seeds(e, seed.list->items[i], form.list->items[i], name, like, seeds);
        return;
    }
    const Node *tensor = *(*like)++;
    if (!is_number(seed) && (seed.kind != VALUE_TENSOR || !shapes_match(e, seed.node->shape, tensor->shape)))
        fail(e, "'%s' must have the shape of %s, but it is %s", name, NODE_TEXT(tensor), TEXT(seed));
    VEC_PUSH(e->arena, *seeds, ir_broadcast(&e->b, node_as(e, seed, tensor->type), tensor->shape));
}

static Value seeded_product(Elaborator *e, const Operands *in, bool forward)
{
    const Traced t = trace(e, call_on, in->at[0], in->at[1], in->more, forward ? FORWARD_ORDER : REVERSE_ORDER);
    Node *const *like = (forward ? t.inputs : t.outputs).items;
    Nodes seeds = {0};
    gather_seeds(e, in->at[2], forward ? t.x : t.y, forward ? "dx" : "dy", &like, &seeds);
    return product(e, &t, forward, seeds.items);
}

Value run_vjp(Elaborator *e, const Operands *in)
{
    return seeded_product(e, in, false);
}

Value run_jvp(Elaborator *e, const Operands *in)
{
    return seeded_product(e, in, true);
}

static Value gradient(Elaborator *e, Value f, Value x, CallArguments more)
{
    const Traced t = trace(e, call_on, f, x, more, REVERSE_ORDER);
    if (t.y.kind == VALUE_LIST || t.outputs.items[0]->shape.rank)
        fail(e, "the function must give one scalar, not %s; sum it, or use vjp or jacobian", TEXT(t.y));
    return product(e, &t, false, &(Node *){ir_number(&e->b, t.outputs.items[0]->type, 1)});
}

Value run_grad(Elaborator *e, const Operands *in)
{
    return gradient(e, in->at[0], in->at[1], in->more);
}

/* Each tensor of that shape that has a single 1, along a new first axis. */
static Node *basis(Builder *b, const Node *like)
{
    const Shape shape = shape_insert(like->shape, 0, shape_elements(b->sizes, like->shape));
    Node *position = ir_index(b, shape, row_major_position(b->sizes, shape, ALL_AXES(shape.rank) & ~AXIS(0)));
    return ir_cast(b, ir_binary(b, OP_EQ, ir_index(b, shape, b->sizes->axes[0]), position), like->type);
}

/* From [the seed's elements, the other's axes] to [the output's axes, the input's]. */
static Value jacobian_block(Elaborator *e, Node *batch, Shape seed, bool forward)
{
    const Shape other = shape_remove(batch->shape, AXIS(0));
    check_rank(e, seed.rank + other.rank);
    Shape shape = forward ? other : seed;
    for (int k = 0; k < (forward ? seed : other).rank; k++)
        shape.axis[shape.rank++] = (forward ? seed : other).axis[k];
    int order[MAX_RANK];
    for (int k = 0; k <= other.rank; k++)
        order[k] = forward ? (k + 1) % (other.rank + 1) : k;
    check_shape(e, batch->type, shape);
    return tensor_value(e, ir_reshape(&e->b, ir_permute(&e->b, batch, order), shape));
}

static int most_axes(const Graph *graph)
{
    int most = 0;
    EACH_NODE (node, graph)
        most = (int)gradc_max(most, node_has_body(node) ? most_axes(node->attr.body) : node->shape.rank);
    return most;
}

/* All the products with the basis of one input or output at once. `blocks` is by output, and then by input. */
static void jacobian_strip(Elaborator *e, const Traced *t, const Graph *joint, bool forward, int seeded, Value *blocks)
{
    const Nodes sources = forward ? t->inputs : t->outputs;
    const Node *source = sources.items[seeded];
    Node **seeds = NEW_ARRAY(e->arena, Node *, sources.count);
    for (int k = 0; k < sources.count; k++)
        seeds[k] =
            k == seeded ? basis(&e->b, source) : ir_zeros(&e->b, sources.items[k]->type, sources.items[k]->shape);
    Batcher *batcher = batcher_new(&e->b, joint, seeds[seeded]->shape.axis[0]);
    EACH_NODE (node, joint)
        batcher->batched[node->id] =
            node->op == OP_ARG && node->attr.arg.kind == ARG_GIVEN && node->attr.arg.index == t->inputs.count + seeded;
    Node **derivatives = instantiate(e, t, &batcher->copier, seeds);
    for (int k = 0; k < (forward ? t->outputs : t->inputs).count; k++)
        blocks[forward ? k * t->inputs.count + seeded : seeded * t->inputs.count + k] =
            jacobian_block(e, batch_of(batcher, derivatives[k]), source->shape, forward);
}

static double elements_of(Nodes tensors)
{
    double elements = 0;
    VEC_EACH (Node *, tensor, tensors)
        elements += (double)shape_bound((*tensor)->shape);
    return elements;
}

/* By columns or by rows, whichever are fewer. */
static Value jacobian(Elaborator *e, Application *apply, const Operands *in)
{
    const Traced t = trace(e, apply, in->at[0], in->at[1], in->more, FORWARD_ORDER);
    const bool forward = elements_of(t.inputs) <= elements_of(t.outputs);
    const Graph *joint = derive(e, &t, forward);
    if (most_axes(joint) >= MAX_RANK - 2)
        fail(e, "a tensor within the function has too many axes to take one more");
    Value *blocks = new_list(e, (int64_t)t.inputs.count * t.outputs.count).list->items;
    for (int k = 0; k < (forward ? t.inputs : t.outputs).count; k++)
        jacobian_strip(e, &t, joint, forward, k, blocks);
    Value *rows = new_list(e, t.outputs.count).list->items;
    const Value *next = blocks;
    for (int k = 0; k < t.outputs.count; k++)
        rows[k] = arranged(e, t.x, &next);
    return arranged(e, t.y, &(const Value *){rows});
}

Value run_jacobian(Elaborator *e, const Operands *in)
{
    return jacobian(e, call_on, in);
}

Value run_hessian(Elaborator *e, const Operands *in)
{
    return jacobian(e, gradient, in);
}
