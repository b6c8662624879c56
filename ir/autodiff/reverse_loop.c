/* The gradient of a loop is a loop that takes its turns in reverse. One turn is differentiated whole, and then cut:
 * the forward loop writes the kept values to tapes, and the backward loop computes the rest again from those. */
#include "ir/autodiff/gradients.h"
#include "ir/autodiff/reverse.h"
#include "ir/views.h"

static Graph *differentiate_turn(const Sweep *outer, const Node *loop)
{
    const int count = loop->attr.body->results.count;
    Builder b;
    bool *active = NEW_ARRAY(outer->b->arena, bool, count);
    Sweep s = sweep_start_turn(&b, outer, loop, active);
    for (int k = 0; k < count; k++) {
        Node *value = s.graph->results.items[k].value;
        if (active[k])
            sweep_add(&s, value, ir_arg(&b, ARG_GIVEN, k, value->type, value->shape));
    }
    sweep_backward(&s);
    for (int id = 0; id < s.forward; id++) {
        const Node *node = s.graph->nodes.items[id];
        if (node->op == OP_ARG && s.varied[id] && s.derivatives[id])
            ir_result(&b, RESULT_GRADIENT, node->attr.arg.index, s.derivatives[id]);
    }
    return sweep_finish(&s, false);
}

static const Graph *body_of(const Reversal *r)
{
    return r->loop->attr.body;
}

static bool is_carried(const Reversal *r, int operand)
{
    const Result *result = result_from(body_of(r), operand);
    return result && result->kind == RESULT_CARRY;
}

bool is_carried_arg(const Reversal *r, const Node *node)
{
    return node->op == OP_ARG && node->attr.arg.kind == ARG_OPERAND && is_carried(r, node->attr.arg.index);
}

/* The result that a value is placed in, from which the backward loop can read it back. */
static int placed_in(const Reversal *r, const Node *node)
{
    for (int k = 0; k < r->count; k++) {
        const Result *result = &r->joint->results.items[k];
        if (result->kind >= RESULT_PLACE && result->value->op == OP_EMBED && result->value->count == 1 &&
            result->value->in[0] == node)
            return k;
    }
    return -1;
}

static bool *keep_least(Arena *arena, const Graph *joint, const Keeping *keeping)
{
    bool *needed = NEW_ARRAY(arena, bool, joint->nodes.count), *kept = NEW_ARRAY(arena, bool, joint->nodes.count);
    VEC_EACH (Result, result, joint->results)
        needed[result->value->id] |= result->kind == RESULT_GRADIENT;
    EACH_NODE_BACKWARD (node, joint) {
        const Keeping how = keeping[node->id];
        kept[node->id] = needed[node->id] && (how == KEEP_FOR_FREE || how == KEEP_IF_NEEDED);
        for (int k = 0; needed[node->id] && !kept[node->id] && k < node->count; k++)
            needed[node->in[k]->id] = true;
    }
    return kept;
}

static void choose_tapes(Reversal *r)
{
    Arena *arena = r->outer->b->arena;
    Keeping *keeping = NEW_ARRAY(arena, Keeping, r->joint->nodes.count);
    EACH_NODE (node, r->joint) {
        int placed = placed_in(r, node);
        if (node->op == OP_ARG && node->attr.arg.kind == ARG_OPERAND) {
            /* Snapshots hold only carried values, so the cut must not take a value of the same size instead. */
            bool taped = is_carried_arg(r, node) && !wants_snapshots(r);
            keeping[node->id] = taped ? KEEP_IF_NEEDED : KEEP_FOR_FREE;
            r->args[node->attr.arg.index] = node;
        } else if (placed >= 0 && r->args[r->joint->results.items[placed].index]) {
            keeping[node->id] = KEEP_FOR_FREE;
        } else if (cell_axis(body_of(r), node) == -2 ||
                   (node->op == OP_RESULT && keeping[node->in[0]->id] == KEEP_NEVER)) {
            keeping[node->id] = KEEP_NEVER;
            if (node->op == OP_RESULT) /* only running its loop again can make it */
                keeping[node->in[0]->id] = KEEP_NEVER;
        } else if (node->op == OP_LOOP &&
                   (body_of(r)->diagonal.count || size_mentions(node->attr.body->count, body_of(r)->index))) {
            keeping[node->id] = KEEP_NEVER;
        }
    }
    const Differentiation *shared = r->outer->shared;
    r->kept = shared->choose ? shared->choose(arena, r->loop, r->joint, keeping, shared->context)
                             : keep_least(arena, r->joint, keeping);
    r->tapes = NEW_ARRAY(arena, int, r->joint->nodes.count);
    choose_snapshots(r);
}

static bool needs_tape(const Reversal *r, const Node *node)
{
    return r->kept[node->id] && placed_in(r, node) < 0 && (node->op != OP_ARG || is_carried_arg(r, node));
}

/* Opens the taped loop, with a result for each of the loop's own. Their values are set at the end. */
static Copier open_taped(const Reversal *r, Node **so_far)
{
    Builder *b = r->outer->b;
    const Graph *body = body_of(r);
    Copier c = copier_for_turn(b, body, r->joint);
    for (int k = 0; k < r->loop->count; k++) {
        so_far[k] = result_from(body, k) ? ir_loop_start(b, r->loop->in[k]) : r->loop->in[k];
        if (r->args[k])
            c.copies[r->args[k]->id] = so_far[k];
    }
    VEC_EACH (Result, result, body->results)
        ir_loop_set(b, result->kind, so_far[result->index], so_far[result->index]);
    return c;
}

static void write_tape(Reversal *r, Copier *c, Node *node)
{
    Size map[MAX_RANK];
    Shape shape = tape_layout(c->b->sizes, body_of(r), node, map);
    for (int k = 0; k < shape.rank; k++)
        map[k] = copy_size(c, map[k]);
    Node *value = copy_of(c, node);
    copy_marks(c, node);
    r->tapes[node->id] = ir_loop_fill(c->b, value, shape, map);
}

static void build_taped(Reversal *r)
{
    Builder *b = r->outer->b;
    b->adjoint = false;
    Copier c = open_taped(r, NEW_ARRAY(b->arena, Node *, r->loop->count));
    take_snapshots(r, &c);
    EACH_NODE (node, r->joint) {
        if (!node->adjoint)
            copy_of(&c, node);
        if (needs_tape(r, node))
            write_tape(r, &c, node);
    }
    for (int k = 0; k < r->count; k++) {
        Node *value = ir_use(b, copy_of(&c, r->joint->results.items[k].value));
        value->read = true;
        b->graph->results.items[k].value = value;
    }
    b->origin = r->loop->origin;
    r->taped = r->outer->extended[r->loop->id] = ir_loop_close(b);
    for (int k = 0; k < r->taped->attr.body->results.count; k++)
        ir_loop_result(b, r->taped, k);
    b->adjoint = true;
}

Node *taped_result(const Reversal *r, int result)
{
    Builder outside = *r->outer->b;
    outside.graph = r->outer->graph;
    return ir_loop_result(&outside, r->taped, result);
}

/* A kept value, as the backward loop finds it. */
static Node *read_kept(const Reversal *r, const Copier *c, const Node *node)
{
    const Graph *body = body_of(r);
    int placed = placed_in(r, node);
    if (placed < 0 && !needs_tape(r, node)) {
        const Result *result = result_from(body, node->attr.arg.index);
        return result ? taped_result(r, (int)(result - body->results.items)) : r->loop->in[node->attr.arg.index];
    }
    Size layout[MAX_RANK], map[MAX_RANK];
    if (placed < 0)
        tape_layout(c->b->sizes, body, node, layout);
    Node *tape = taped_result(r, placed < 0 ? r->tapes[node->id] : placed);
    for (int k = 0; k < tape->shape.rank; k++)
        map[k] = copy_size(c, placed < 0 ? layout[k] : r->joint->results.items[placed].value->attr.map[k]);
    if (!tape->name)
        tape->name = node->name;
    return ir_view(c->b, tape, copy_shape(c, node->shape), map, NULL);
}

static const Result *gradient_by(const Reversal *r, int operand)
{
    for (int k = r->count; k < r->joint->results.count; k++)
        if (r->joint->results.items[k].index == operand)
            return &r->joint->results.items[k];
    return NULL;
}

/* The gradient by each operand before the backward loop runs: that by the result which starts from it. */
static Node **incoming_gradients(const Reversal *r)
{
    Node **incoming = NEW_ARRAY(r->outer->b->arena, Node *, r->loop->count);
    for (int k = 0; k < r->count; k++)
        if (r->results[k])
            incoming[body_of(r)->results.items[k].index] = r->outer->derivatives[r->results[k]->id];
    return incoming;
}

/* Starts a result for the gradient by each operand that the turns change. The others pass straight through. */
static Node **start_gradients(const Reversal *r, Node **incoming, bool *changed)
{
    Builder *b = r->outer->b;
    Node **so_far = NEW_ARRAY(b->arena, Node *, r->loop->count);
    for (int k = 0; k < r->loop->count; k++) {
        const Node *operand = r->loop->in[k];
        changed[k] = gradient_by(r, k) || (incoming[k] && is_carried(r, k));
        if (changed[k])
            so_far[k] =
                incoming[k] ? ir_loop_start(b, incoming[k]) : ir_loop_start_zeros(b, operand->type, operand->shape);
        else
            so_far[k] = incoming[k];
    }
    return so_far;
}

/* Whether each turn gives a whole row of its own, so that the rows need no zeros to be added to. */
static bool fills_rows(Builder *b, const Node *value)
{
    const Graph *body = b->graph;
    if (loop_limit(body) || value->op != OP_EMBED || value->count > 1 || value->graph != body || !value->shape.rank ||
        value->shape.axis[0] != body->count)
        return false;
    const Size row = value->attr.map[0];
    Size inverse[MAX_RANK];
    return (row == body->index || size_add(row, body->index) == size_plus(body->count, -1)) &&
           invert_map(value->attr.map + 1, value->in[0]->shape, shape_remove(value->shape, AXIS(0)), inverse, b->sizes);
}

/* The backward loop runs the turns that the forward one ran, which lie at its other end. */
static Node *mirrored_limit(const Reversal *r)
{
    Builder *b = r->outer->b;
    const Graph *body = body_of(r);
    const Result *limit = loop_limit(body);
    return limit ? ir_binary(b, OP_SUB, ir_size(b, body->count), taped_result(r, (int)(limit - body->results.items)))
                 : NULL;
}

static void build_backward(const Reversal *r)
{
    Builder *b = r->outer->b;
    const Graph *body = body_of(r);
    Node **incoming = incoming_gradients(r);
    bool *changed = NEW_ARRAY(b->arena, bool, r->loop->count);
    Copier c = copier_new(b, r->joint);
    c.rewrite = copy_with_position;
    Node *limit = mirrored_limit(r);
    Size back = ir_loop_open(b, arena_printf(b->sizes->arena, "%s_back", size_symbol(body->index)->name), body->count);
    b->graph->tiles = body->tiles;
    copier_replace(&c, body->index, size_sub(size_plus(body->count, -1), back));
    if (r->outer->shared->choose) /* in the front end it must not pass for a `recur`, which bands take in order */
        copy_diagonal(&c, body);
    if (limit)
        ir_loop_limit(b, loop_limit(body)->value->op == OP_STOP ? OP_START : OP_STOP, limit);
    Node **so_far = start_gradients(r, incoming, changed);
    if (r->snapshots.count)
        restore_snapshots(r, &c, copy_size(&c, body->index));
    EACH_NODE (node, r->joint) {
        if (r->kept[node->id]) {
            c.copies[node->id] = read_kept(r, &c, node);
        } else if (node->op == OP_ARG && node->attr.arg.kind == ARG_GIVEN) {
            Node *given = so_far[body->results.items[node->attr.arg.index].index];
            c.copies[node->id] = given ? given : ir_zeros(b, node->type, node->shape);
        }
    }
    EACH_NODE (node, r->joint)
        if (node->adjoint)
            copy_of(&c, node);
    int *numbers = NEW_ARRAY(b->arena, int, r->loop->count);
    for (int k = 0; k < r->loop->count; k++) {
        if (!changed[k])
            continue;
        const Result *gradient = gradient_by(r, k);
        Node *value = gradient ? copy_of(&c, gradient->value) : ir_zeros(b, so_far[k]->type, so_far[k]->shape);
        ResultKind kind = is_carried(r, k)                       ? RESULT_CARRY
                          : !incoming[k] && fills_rows(b, value) ? RESULT_FILL
                                                                 : RESULT_ADD;
        numbers[k] = ir_loop_set(b, kind, so_far[k], value);
    }
    b->origin = r->loop->origin;
    Node *backward = ir_loop_close(b);
    for (int k = 0; k < r->loop->count; k++)
        if (so_far[k] && r->outer->varied[r->loop->in[k]->id])
            sweep_add(r->outer, r->loop->in[k], changed[k] ? ir_loop_result(b, backward, numbers[k]) : incoming[k]);
}

void reverse_loop(Sweep *s, Node *loop)
{
    Arena *arena = s->b->arena;
    Reversal r = {s, loop, loop_results(arena, loop), .count = loop->attr.body->results.count};
    bool wanted = false;
    for (int k = 0; k < r.count; k++)
        wanted |= r.results[k] && s->derivatives[r.results[k]->id];
    if (!wanted)
        return;
    r.joint = differentiate_turn(s, loop);
    r.args = NEW_ARRAY(arena, Node *, loop->count);
    choose_tapes(&r);
    build_taped(&r);
    build_backward(&r);
}
