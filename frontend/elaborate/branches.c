/* `if` on a value that only a call knows. Each branch is a loop of one turn at most, which carries what it changes. */
#include "frontend/elaborate/elaborator.h"

enum { THEN, ELSE, SIDES };

typedef struct {
    Graph *body;
    Scope scope; /* of the names that it is the first to bind */
    Journal journal;
    Value result;
} Side;

/* A tensor that depends on which branch ran. `made` is each side's value, or NULL if that lies outside its body. */
typedef struct {
    Node *start, *made[SIDES];
    Value *joined;
    int result;
} Join;

/* Something that lasts past the `if`. */
typedef struct {
    const Change *change; /* or */
    Name name;
    Value value;
} Outcome;

typedef struct {
    Elaborator *e;
    Node *condition;
    Side sides[SIDES];
    VEC(Join) joins;
    VEC(Outcome *) outcomes;
} Branching;

Node *expect_condition(Elaborator *e, Value value)
{
    if (!is_numeric(value) || numeric_type(value) != TYPE_BOOL)
        fail_expecting(e, "the condition", "true or false", value);
    Node *node = tensor_of(e, value);
    if (shape_long_axes(node->shape))
        fail(e, "the condition must be one bool, not %s; reduce it with any or all, or choose each element with where",
             TEXT(value));
    return ir_reshape(&e->b, node, (Shape){0});
}

static bool may_return(SyntaxList block)
{
    VEC_EACH (Syntax *, item, block)
        if ((*item)->kind == SYNTAX_RETURN ||
            ((*item)->kind == SYNTAX_IF && (may_return((*item)->body) || may_return((*item)->items))))
            return true;
    return false;
}

/* With `rest`, a branch that does not return goes on to the end of the function. */
static void run_side(Elaborator *e, Side *side, SyntaxList block, Scope *scope, const Rest *rest)
{
    const Context context = e->context;
    deepen_loops(e);
    journal_open(e, &side->journal);
    ir_loop_open(&e->b, "branch", e->b.sizes->one);
    side->body = e->b.graph;
    side->scope = (Scope){.kind = SCOPE_BRANCH, .outer = scope};
    bool returned = execute_from(e, &(Rest){block, 0, rest}, &side->scope, &side->result);
    for (; rest && !returned; rest = rest->outer)
        returned = execute_from(e, rest, &side->scope, &side->result);
    ir_abandon(&e->b);
    journal_undo(e, &side->journal);
    e->context = context;
}

/* The value as a tensor like that one, made where it can be seen. */
static Node *side_node(Branching *branching, int side, Value value, const Node *like)
{
    Elaborator *e = branching->e;
    Graph *outer = e->b.graph, *body = branching->sides[side].body;
    if ((value.kind == VALUE_TENSOR || value.kind == VALUE_NUMBER) && value.node->graph == body)
        e->b.graph = body;
    Node *node = ir_broadcast(&e->b, node_as(e, value, like->type), like->shape);
    e->b.graph = outer;
    return node;
}

static bool join_tensors_of(Branching *branching, const Value *values, Value *joined)
{
    Elaborator *e = branching->e;
    const Value *tensor = &values[values[THEN].kind != VALUE_TENSOR];
    const Node like = tensor->kind == VALUE_TENSOR ? *tensor->node : (Node){.type = common_type(e, values, SIDES)};
    if (!fits_tensor(e, values[THEN], &like) || !fits_tensor(e, values[ELSE], &like))
        return false;
    Join join = {.start = ir_zeros(&e->b, like.type, like.shape), .joined = joined};
    Node *nodes[SIDES];
    for (int side = 0; side < SIDES; side++) {
        nodes[side] = side_node(branching, side, values[side], &like);
        *(nodes[side]->graph == branching->sides[side].body ? &join.made[side] : &join.start) = nodes[side];
    }
    if (!join.made[THEN] && !join.made[ELSE])
        join.start = ir_select(&e->b, branching->condition, nodes[THEN], nodes[ELSE]);
    VEC_PUSH(e->arena, branching->joins, join);
    return true;
}

/* False if no one value can stand for both. */
static bool join_values(Branching *branching, Value a, Value b, Value *joined)
{
    Elaborator *e = branching->e;
    *joined = a;
    if (same_value(a, b))
        return true;
    if (is_numeric(a) && is_numeric(b))
        return join_tensors_of(branching, (Value[]){a, b}, joined);
    bool fits = a.kind == VALUE_LIST && b.kind == VALUE_LIST && a.list->count == b.list->count;
    descend(e);
    *joined = fits ? new_list(e, a.list->count) : a;
    for (int i = 0; fits && i < a.list->count; i++)
        fits = join_values(branching, a.list->items[i], b.list->items[i], &joined->list->items[i]);
    ascend(e);
    return fits;
}

static bool add_outcome(Branching *branching, Outcome like, Value a, Value b)
{
    Outcome *outcome = arena_copy(branching->e->arena, &like, sizeof like);
    const int joins = branching->joins.count;
    if (!join_values(branching, a, b, &outcome->value)) {
        branching->joins.count = joins;
        return false;
    }
    VEC_PUSH(branching->e->arena, branching->outcomes, outcome);
    return true;
}

static const Change *change_of(const Side *side, const Binding *binding)
{
    VEC_EACH (Change, change, side->journal.changes)
        if (change->binding == binding)
            return change;
    return NULL;
}

/* Once a function has returned, only its changes to states matter. */
static void join_changes(Branching *branching, bool returns)
{
    Elaborator *e = branching->e;
    for (int side = 0; side < SIDES; side++) {
        VEC_EACH (Change, change, branching->sides[side].journal.changes) {
            const Change *other = change_of(&branching->sides[!side], change->binding);
            if ((side == ELSE && other) || (returns && change->home))
                continue;
            const Value rival = other ? other->after : change->before;
            if (add_outcome(branching, (Outcome){change, change->binding->name, NONE}, side ? rival : change->after,
                            side ? change->after : rival))
                continue;
            e->b.origin = change->origin_after;
            fail_noting(e, other ? other->origin_after : change->origin_before, "the other is bound here",
                        "'%s' must have one type and shape after this 'if', but it is %s or %s", change->binding->name,
                        TEXT(change->after), TEXT(rival));
        }
    }
}

/* A name that both branches are the first to bind lives on, unless they disagree about it. */
static void join_new_names(Branching *branching)
{
    const Scope *then = &branching->sides[THEN].scope, *otherwise = &branching->sides[ELSE].scope;
    for (int i = 0; i < then->count; i++) {
        const Binding *first = scope_binding(then, i), *second = scope_own(otherwise, first->name);
        if (second)
            add_outcome(branching, (Outcome){NULL, first->name, NONE}, first->value, second->value);
    }
    end_names(branching->e, then);
    end_names(branching->e, otherwise);
}

static void close_side(Branching *branching, int side)
{
    Builder *b = &branching->e->b;
    Node *taken = side == THEN ? branching->condition : ir_unary(b, OP_NOT, branching->condition);
    Node *turns = ir_cast(b, taken, TYPE_I64);
    b->graph = branching->sides[side].body;
    VEC_EACH (Join, join, branching->joins)
        if (join->made[side])
            join->result = ir_loop_set(b, RESULT_CARRY, ir_loop_start(b, join->start), join->made[side]);
    ir_loop_limit(b, OP_STOP, turns);
    Node *loop = ir_loop_close(b);
    VEC_EACH (Join, join, branching->joins)
        if (join->made[side])
            join->start = ir_loop_result(b, loop, join->result);
}

bool execute_branches(Elaborator *e, const Syntax *syntax, Value condition, const Rest *rest, Scope *scope,
                      Value *result)
{
    const Origin *origin = locate(e, syntax);
    Branching branching = {e, expect_condition(e, condition), .joins = {0}};
    const bool returns = may_return(syntax->body) || may_return(syntax->items);
    for (int side = 0; side < SIDES; side++)
        run_side(e, &branching.sides[side], side == THEN ? syntax->body : syntax->items, scope, returns ? rest : NULL);
    e->b.origin = origin;
    const Value results[] = {branching.sides[THEN].result, branching.sides[ELSE].result};
    if (returns && !join_values(&branching, results[THEN], results[ELSE], result))
        fail(e, "a function must return one type and shape whichever way this 'if' goes, but it returns %s or %s",
             TEXT(results[THEN]), TEXT(results[ELSE]));
    join_changes(&branching, returns);
    if (!returns)
        join_new_names(&branching);
    for (int side = 0; side < SIDES; side++)
        close_side(&branching, side);
    VEC_EACH (Join, join, branching.joins)
        *join->joined = tensor_value(e, join->start);
    VEC_EACH (Outcome *, at, branching.outcomes) {
        if ((*at)->change)
            assign_as_changed(e, (*at)->change, (*at)->value);
        else
            bind_name(e, scope, (*at)->name, (*at)->value);
        name_node(e, (*at)->value, (*at)->name);
    }
    return returns;
}
