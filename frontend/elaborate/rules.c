/* `grad fn`: a function whose gradient is another function. */
#include "frontend/elaborate/elaborator.h"

static _Noreturn void fail_arity(Elaborator *e, const Routine *function, const Syntax *rule, int results)
{
    const Origin *declared = locate(e, function->syntax);
    locate(e, rule);
    fail_noting(e, declared, "the function is declared here", "'grad fn %s' must take %d %s: those of '%s', then %s",
                rule->name, PLURAL(function->syntax->items.count + results, "argument", "arguments"), rule->name,
                results == 1 ? "the gradient of its result" : "a gradient for each of its results");
}

void declare_gradient(Elaborator *e, const Syntax *syntax, Scope *scope, Routine *rule)
{
    const Binding *binding = scope_own(scope, syntax->name);
    if (!binding || binding->value.kind != VALUE_FUNCTION ||
        in_library(binding->value.routine->syntax) != in_library(syntax))
        fail(e, "'grad fn %s' must follow a function of that name, 'fn %s'", syntax->name, syntax->name);
    Routine *function = binding->value.routine;
    int count = function->syntax->items.count;
    if (function->called)
        fail(e, "'grad fn %s' must come before the first call of '%s'", syntax->name, syntax->name);
    if (syntax->items.count <= count)
        fail_arity(e, function, syntax, 1);
    function->gradient = rule;
}

/* The library's rules leave it to this to undo what their functions broadcast. */
static Node *sum_to(Builder *b, Node *gradient, Shape shape)
{
    int extra = gradient->shape.rank - shape.rank;
    Axes units = (ALL_AXES(shape.rank) & ~shape_long_axes(shape)) << extra;
    return ir_squeeze(b, ir_reduce(b, OP_SUM, gradient, ALL_AXES(extra) | units), ALL_AXES(extra));
}

static Node *gradient_for(Elaborator *e, const Syntax *rule, const Binding *argument, Value given)
{
    Value x = argument->value;
    if (x.kind == VALUE_LIST && given.kind != VALUE_NONE)
        fail(e, "'%s' is a list, so its gradient must be none; pass its tensors one by one", argument->name);
    if (x.kind != VALUE_TENSOR || !type_is_float(x.node->type) || given.kind == VALUE_NONE)
        return NULL;
    Node *gradient = given.kind == VALUE_TENSOR ? node_as(e, given, x.node->type) : NULL;
    if (gradient && in_library(rule))
        gradient = sum_to(&e->b, gradient, x.node->shape);
    if (!gradient || !shapes_match(e, gradient->shape, x.node->shape))
        fail(e, "'%s' is %s, so its gradient cannot be %s", argument->name, TEXT(x), TEXT(given));
    return ir_broadcast(&e->b, gradient, x.node->shape);
}

static bool has_gradient(Value value)
{
    return value.kind == VALUE_TENSOR && type_is_float(value.node->type);
}

/* A rule serves one tensor, so several results travel as one: stacked if they can be, or else end to end. */
typedef struct {
    const Value *items;
    int count;
    Nodes floats;
    bool stacked;
} Results;

static Results results_of(Elaborator *e, const Routine *function, const Value *result)
{
    const bool several = result->kind == VALUE_LIST;
    Results results = {several ? result->list->items : result, several ? result->list->count : 1, .stacked = true};
    for (const Value *item = results.items; item < results.items + results.count; item++) {
        if (item->kind != VALUE_TENSOR) {
            locate(e, function->syntax);
            fail(e, "'%s' has a 'grad fn', so it must return tensors, not %s", function->syntax->name, TEXT(*item));
        }
        if (!has_gradient(*item))
            continue;
        VEC_PUSH(e->arena, results.floats, tensor_of(e, *item));
        results.stacked &= shape_equal(item->node->shape, results.floats.items[0]->shape);
    }
    return results;
}

static Node *pack(Builder *b, const Results *results)
{
    if (results->floats.count == 1)
        return results->floats.items[0];
    Type widest = TYPE_F32;
    VEC_EACH (Node *, part, results->floats)
        widest = type_promote(widest, (*part)->type);
    Nodes parts = {0};
    VEC_EACH (Node *, part, results->floats) {
        Node *x = ir_cast(b, *part, widest);
        VEC_PUSH(b->arena, parts,
                 results->stacked ? ir_unsqueeze(b, x, 0)
                                  : ir_reshape(b, x, (Shape){1, {shape_elements(b->sizes, x->shape)}}));
    }
    return ir_concat(b, parts.items, parts.count, 0);
}

/* A list with each float's part of `packed`. The other results are themselves, or with `gradients`, none. */
static Value unpack(Elaborator *e, const Results *results, Node *packed, bool gradients)
{
    Builder *b = &e->b;
    Value list = new_list(e, results->count);
    Size start = b->sizes->zero;
    for (int i = 0; i < results->count; i++) {
        const Value item = results->items[i];
        list.list->items[i] = gradients ? NONE : item;
        if (!has_gradient(item))
            continue;
        const Size length = results->stacked ? b->sizes->one : shape_elements(b->sizes, item.node->shape);
        Node *part = results->floats.count == 1 ? packed : ir_slice(b, packed, 0, start, length, 1);
        list.list->items[i] = tensor_value(e, ir_cast(b, ir_reshape(b, part, item.node->shape), item.node->type));
        start = size_add(start, length);
    }
    return list;
}

static Value unpack_like(Elaborator *e, const Results *results, Node *packed, Value form)
{
    const Value list = unpack(e, results, packed, false);
    return form.kind == VALUE_LIST ? list : list.list->items[0];
}

bool repeats_ruled_call(const Elaborator *e, const Scope *arguments)
{
    const Scope *call = e->context.rule ? e->context.rule->arguments : NULL;
    bool same = call && call->routine == arguments->routine;
    for (int i = 0; same && i < call->count; i++)
        same = same_value(scope_binding(call, i)->value, scope_binding(arguments, i)->value);
    return same;
}

static void check_arity(Elaborator *e, const Routine *function, int results)
{
    const SyntaxList parameters = function->gradient->syntax->items;
    const int passed = function->syntax->items.count + results;
    bool takes_all = parameters.count >= passed;
    for (int i = passed; i < parameters.count; i++)
        takes_all &= parameters.items[i]->value != NULL;
    if (!takes_all)
        fail_arity(e, function, function->gradient->syntax, results);
}

static Node *attach_rule(Elaborator *e, const Scope *arguments, const Results *results, Value result)
{
    Routine *rule = arguments->routine->gradient;
    const Origin *call = e->b.origin;
    int count = arguments->count;
    check_arity(e, arguments->routine, results->count);
    Node *value = pack(&e->b, results);
    const List *incoming = unpack(e, results, ir_rule_open(&e->b, value), true).list;
    Argument *passed = NEW_ARRAY(e->arena, Argument, count + incoming->count);
    for (int i = 0; i < count + incoming->count; i++)
        passed[i].value = i < count ? scope_binding(arguments, i)->value : incoming->items[i - count];
    const RuledCall ruled = {arguments, unpack_like(e, results, ir_rule_value(&e->b), result)};
    e->context.rule = &ruled;
    e->context.stateless = "in a 'grad fn'";
    Value given =
        call_value(e, (Value){VALUE_FUNCTION, .routine = rule}, (CallArguments){passed, count + incoming->count});
    e->context.rule = NULL;

    locate(e, rule->syntax);
    int returned = given.kind == VALUE_LIST ? given.list->count : 1;
    if (returned != count)
        fail(e, "'grad fn %s' returns %d %s, but must return %d: a gradient, or none, for each argument",
             rule->syntax->name, PLURAL(returned, "value", "values"), count);
    Node **operands = NEW_ARRAY(e->arena, Node *, count), **gradients = NEW_ARRAY(e->arena, Node *, count);
    for (int i = 0; i < count; i++) {
        const Binding *argument = scope_binding(arguments, i);
        gradients[i] = gradient_for(e, rule->syntax, argument, given.kind == VALUE_LIST ? given.list->items[i] : given);
        operands[i] = gradients[i] ? tensor_of(e, argument->value) : NULL;
    }
    e->b.origin = call;
    /* The library detaches a result whose rule is the only way to its gradient. */
    e->b.graph->optional = in_library(rule->syntax) && behind_views(value)->op != OP_DETACH;
    return ir_rule_close(&e->b, operands, gradients, count);
}

/* The rule sees the states as the call found them, so the function's changes are held back until it has run. */
Value call_with_rule(Elaborator *e, const Scope *arguments)
{
    const Routine *function = arguments->routine, *outer = e->context.ruled;
    const Origin *call = e->b.origin;
    Journal journal;
    journal_open(e, &journal);
    Scope scope = routine_scope(function);
    for (int i = 0; i < arguments->count; i++)
        add_name(e, &scope, scope_binding(arguments, i)->name, scope_binding(arguments, i)->value);
    Value result = NONE;
    const int order = e->context.order;
    e->context.order = 0;
    e->context.ruled = in_library(function->syntax) ? outer : function;
    execute(e, function->syntax->body, &scope, &result);
    e->context.ruled = outer;
    journal_undo(e, &journal);

    const Results results = results_of(e, function, &result);
    e->b.origin = call;
    e->context.order = order - 1;
    if (results.floats.count)
        result = unpack_like(e, &results, attach_rule(e, arguments, &results, result), result);
    VEC_EACH (Change, change, journal.changes)
        assign_as_changed(e, change, change->after);
    return result;
}
