/* `for`: over a list, at compile time, or over a range, as a loop in the IR. */
#include "frontend/elaborate/elaborator.h"

Value run_turn(Elaborator *e, const Syntax *loop, Scope *turn)
{
    execute(e, loop->body, turn, NULL);
    return loop->value ? evaluate_all(e, loop->value->items, turn) : NONE;
}

Value loop_value(Value yields)
{
    return yields.kind == VALUE_LIST && yields.list->count == 1 ? yields.list->items[0] : yields;
}

static int yield_count(const Syntax *loop)
{
    return loop->value ? loop->value->items.count : 0;
}

static Node *yielded(Elaborator *e, const Syntax *loop, Value yields, int k)
{
    locate(e, loop->value->items.items[k]);
    if (!is_numeric(yields.list->items[k]))
        fail_expecting(e, "what a loop yields", "a tensor or a number", yields.list->items[k]);
    return tensor_of(e, yields.list->items[k]);
}

static Value stack_column(Elaborator *e, const Syntax *loop, const List *turns, int k)
{
    Value column = new_list(e, turns->count);
    for (int t = 0; t < turns->count; t++) {
        Value item = column.list->items[t] = tensor_value(e, yielded(e, loop, turns->items[t], k));
        if (!fits_tensor(e, item, column.list->items[0].node))
            fail(e, "what a loop yields must keep its type and shape, but this is first %s and then %s",
                 TEXT(column.list->items[0]), TEXT(item));
    }
    return tensor_value(e, join_tensors(e, column.list, INTEGER(0), true));
}

Value evaluate_for_list(Elaborator *e, const Syntax *loop, Scope *scope)
{
    Value over = evaluate(e, loop->subject, scope);
    locate(e, loop->subject);
    if (over.kind != VALUE_LIST)
        fail(e, "'for' takes a list or a range A..B, not %s", TEXT(over));
    if (loop->value && !over.list->count)
        fail(e, "a loop over an empty list cannot yield, as the shape would be unknown");
    List *turns = loop->value ? new_list(e, over.list->count).list : NULL;
    for (int t = 0; t < over.list->count; t++) {
        Scope turn = {.kind = SCOPE_FOR, .outer = scope};
        add_name(e, &turn, loop->name, over.list->items[t]);
        Value yields = run_turn(e, loop, &turn);
        if (turns)
            turns->items[t] = yields;
        if (t == over.list->count - 1)
            end_names(e, &turn);
    }
    Value stacks = turns ? new_list(e, yield_count(loop)) : NONE;
    for (int k = 0; k < yield_count(loop); k++)
        stacks.list->items[k] = stack_column(e, loop, turns, k);
    return loop_value(stacks);
}

typedef struct {
    const Syntax *syntax;
    const Origin *origin;
    Scope *scope;
    Size start, count;
    Journal rehearsal; /* what the body changes, */
    Value yields;      /* and tensors like those that it yields */
} Loop;

void deepen_loops(Elaborator *e)
{
    if (++e->context.loops > MOST_LOOP_DEPTH)
        fail(e, "loops are nested more deeply than the limit of %d", MOST_LOOP_DEPTH);
}

/* The limit of a loop that has run so many turns: all of its count if its `while` lets the next one run, or else those.
 * The condition is in a loop of its own, so that it is never asked about a turn past the last. */
static Node *limit_after(Elaborator *e, const Loop *loop, Size done)
{
    Builder *b = &e->b;
    const Syntax *condition = loop->syntax->items.items[0];
    const Context context = e->context;
    const Size asked = size_min(size_sub(loop->count, done), b->sizes->one);
    Node *no = ir_number(b, TYPE_BOOL, 0);
    if (!size_is(asked, 1))
        ir_loop_open(b, "asked", asked);
    Scope turn = {.kind = SCOPE_LOCAL, .outer = loop->scope};
    const Size next = size_add(loop->start, size_min(done, size_max(size_plus(loop->count, -1), b->sizes->zero)));
    add_name(e, &turn, loop->syntax->subject->name, tensor_value(e, ir_size(b, next)));
    e->context.stateless = "in a loop's 'while'";
    const Value value = evaluate(e, condition, &turn);
    locate(e, condition);
    Node *holds = expect_condition(e, value);
    if (!size_is(asked, 1)) {
        ir_loop_set(b, RESULT_CARRY, ir_loop_start(b, no), holds);
        holds = ir_loop_result(b, ir_loop_close(b), 0);
    }
    e->context = context;
    b->origin = loop->origin;
    return ir_select(b, holds, ir_size(b, loop->count), ir_size(b, done));
}

/* Runs the body in the open graph, and gives the tensors that it yields. */
static Value run_body(Elaborator *e, const Loop *loop, Size index)
{
    Repetition repetition = {e->context.repetition, index, loop->count};
    Context context = e->context;
    e->context.repetition = &repetition;
    deepen_loops(e);
    Scope turn = {.kind = SCOPE_FOR, .outer = loop->scope};
    add_name(e, &turn, loop->syntax->subject->name, tensor_value(e, ir_size(&e->b, size_add(loop->start, index))));
    Value yields = run_turn(e, loop->syntax, &turn);
    for (int k = 0; k < yield_count(loop->syntax); k++) {
        Node *node = yielded(e, loop->syntax, yields, k);
        check_shape(e, node->type, shape_insert(node->shape, 0, loop->count));
        yields.list->items[k] = tensor_value(e, node);
    }
    end_names(e, &turn);
    e->context = context;
    e->b.origin = loop->origin;
    return yields;
}

/* Runs a turn and leaves no trace of it. */
static void rehearse(Elaborator *e, Loop *loop)
{
    bool rehearsing = e->context.rehearsing;
    int sites = e->sites;
    e->context.rehearsing = true;
    journal_open(e, &loop->rehearsal);
    loop->yields = run_body(e, loop, ir_loop_open(&e->b, loop->syntax->subject->name, loop->count));
    journal_undo(e, &loop->rehearsal);
    ir_abandon(&e->b);
    e->context.rehearsing = rehearsing;
    e->sites = sites;
}

/* What a loop of no turns gives. It also stands in while an enclosing loop is rehearsed, where only types matter:
 * building the loop there too would double the work at each level of nesting. */
static Value skip_loop(Elaborator *e, const Loop *loop)
{
    VEC_EACH (Change, change, loop->rehearsal.changes)
        if (!size_is(loop->count, 0))
            assign_as_changed(e, change, change->before);
    for (int k = 0; k < yield_count(loop->syntax); k++) {
        Value *item = &loop->yields.list->items[k];
        *item = tensor_value(e, ir_zeros(&e->b, item->node->type, shape_insert(item->node->shape, 0, loop->count)));
    }
    return loop->yields;
}

static void set_limit(Elaborator *e, const Loop *loop, Node *first, Size index)
{
    const Repetition repetition = {e->context.repetition, index, loop->count};
    e->context.repetition = &repetition;
    Node *next = limit_after(e, loop, size_plus(index, 1));
    e->context.repetition = repetition.outer;
    ir_loop_set(&e->b, RESULT_CARRY, ir_loop_start(&e->b, first), ir_unary(&e->b, OP_STOP, next));
}

static Value build_loop(Elaborator *e, const Loop *loop)
{
    const Change *carried = loop->rehearsal.changes.items;
    int count = loop->rehearsal.changes.count, result = 0;
    Value *started = new_list(e, count).list->items;
    Node *limit = loop->syntax->items.count ? limit_after(e, loop, e->b.sizes->zero) : NULL;
    Journal journal;
    journal_open(e, &journal);
    Size index = ir_loop_open(&e->b, loop->syntax->subject->name, loop->count);
    for (int i = 0; i < count; i++) {
        started[i] = carry_start(e, carried[i].before);
        name_node(e, started[i], carried[i].binding->name);
        assign(e, carried[i].home, carried[i].binding, started[i]);
    }
    Value yields = run_body(e, loop, index);
    for (int i = 0; i < count; i++)
        carry_set(e, started[i], carried[i].binding->value);
    if (limit)
        set_limit(e, loop, limit, index);
    for (int k = 0; k < yield_count(loop->syntax); k++)
        ir_loop_stack(&e->b, ir_use(&e->b, yields.list->items[k].node));
    journal_undo(e, &journal);

    Node *node = ir_loop_close(&e->b);
    for (int i = 0; i < count; i++) {
        Value last = carry_finish(e, started[i], node, &result);
        name_node(e, last, carried[i].binding->name);
        assign_as_changed(e, &carried[i], last);
    }
    result += limit != NULL;
    for (int k = 0; k < yield_count(loop->syntax); k++)
        yields.list->items[k] = tensor_value(e, ir_loop_result(&e->b, node, result++));
    return yields;
}

Value evaluate_for_range(Elaborator *e, const Syntax *syntax, Scope *scope)
{
    const Syntax *range = syntax->subject;
    Value from = evaluate(e, range->subject, scope), to = evaluate(e, range->value, scope);
    locate(e, range);
    Size start = expect_size(e, from, "a loop's bound"), stop = expect_size(e, to, "a loop's bound");
    Size count = expect_size(e, operate_binary(e, OPERATOR_SUB, to, from), "");
    REQUIRE_LE(e, start, stop, "a loop from %s to %s must not run backwards", TEXT(from), TEXT(to));

    Loop loop = {syntax, locate(e, syntax), scope, start, count, .yields = NONE};
    do
        rehearse(e, &loop);
    while (settle_numbers(e, &loop.rehearsal));
    VEC_EACH (Change, change, loop.rehearsal.changes)
        check_carried(e, change);
    e->b.origin = loop.origin;
    return loop_value(e->context.rehearsing || size_is(count, 0) ? skip_loop(e, &loop) : build_loop(e, &loop));
}
