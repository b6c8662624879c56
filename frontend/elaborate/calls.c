/* Calls: matching arguments to parameters, and inlining. */
#include <string.h>

#include "frontend/primitives/primitives.h"
#include "frontend/syntax/suggest.h"

/* The parameters of a routine or of a primitive. */
typedef struct {
    const SyntaxList *declared;
    const Primitive *primitive;
    int count;
} Signature;

static const char *parameter_name(Signature signature, int i)
{
    return signature.primitive ? signature.primitive->parameters[i] : signature.declared->items[i]->name;
}

static bool is_required(Signature signature, int i)
{
    return signature.primitive ? i < signature.primitive->required : !signature.declared->items[i]->value;
}

static const char *callee_text(const Elaborator *e)
{
    return e->b.origin && e->b.origin->callee ? e->b.origin->callee : "this";
}

static const char *signature_text(Elaborator *e, Signature signature)
{
    enum { SHOWN = 20 };
    Text text = {.arena = e->arena};
    for (int i = 0; i < signature.count && i < SHOWN; i++)
        text_printf(&text, "%s%s", i ? ", " : "", parameter_name(signature, i));
    return arena_printf(e->arena, "(%s%s)", text_string(&text), signature.count > SHOWN ? ", ..." : "");
}

static _Noreturn void fail_unknown(Elaborator *e, Signature signature, const Argument *argument)
{
    /* PyTorch's words for what has another name here. */
    static const char *const habits[][2] = {
        {"dim", "axis"},
        {"kernel_size", "kernel"},
        {"dtype", "type"},
        {"is_causal", "causal"},
        {"attn_mask", "mask"},
        {"in_features", "cin"},
        {"in_channels", "cin"},
        {"out_features", "cout"},
        {"out_channels", "cout"},
        {"min", "lo"},
        {"max", "hi"},
        {"negative_slope", "slope"},
    };
    Suggestion suggestion = {.wrong = argument->name};
    for (int i = 0; i < signature.count; i++) {
        consider(&suggestion, parameter_name(signature, i));
        for (int k = 0; k < LENGTH(habits); k++)
            if (!strcmp(argument->name, habits[k][0]) && !strcmp(parameter_name(signature, i), habits[k][1]))
                suggestion = (Suggestion){argument->name, habits[k][1], 0};
    }
    const char *callee = callee_text(e), *advice = suggestion_text(e->arena, &suggestion);
    if (!suggestion.best)
        advice = arena_printf(e->arena, "; it takes %s", signature_text(e, signature));
    locate(e, argument->syntax);
    fail(e, "'%s' has no argument '%s'%s", callee, argument->name, advice);
}

static int count_positional(CallArguments arguments)
{
    int count = 0;
    while (count < arguments.count && !arguments.items[count].name)
        count++;
    return count;
}

/* What the call gives for a parameter, or NULL. */
static const Value *given(Signature signature, CallArguments arguments, int i)
{
    if (i < arguments.count && !arguments.items[i].name)
        return &arguments.items[i].value;
    for (int k = arguments.count; k-- > 0 && arguments.items[k].name;)
        if (!strcmp(arguments.items[k].name, parameter_name(signature, i)))
            return &arguments.items[k].value;
    return NULL;
}

static void check_arguments(Elaborator *e, Signature signature, CallArguments arguments)
{
    int positional = count_positional(arguments);
    spend_steps(e, (int64_t)signature.count * (1 + arguments.count - positional));
    if (positional > signature.count && !(signature.primitive && signature.primitive->takes_more))
        fail(e, "'%s' takes %s, but is given %d %s", callee_text(e), signature_text(e, signature),
             PLURAL(positional, "argument", "arguments"));
    for (const Argument *named = arguments.items + positional; named < arguments.items + arguments.count; named++) {
        int i = 0;
        while (i < signature.count && strcmp(named->name, parameter_name(signature, i)) != 0)
            i++;
        if (i == signature.count)
            fail_unknown(e, signature, named);
        if (i < positional)
            fail(e, "'%s' is given '%s' twice, by position and by name", callee_text(e), named->name);
    }
    for (int i = positional; i < signature.count; i++)
        if (is_required(signature, i) && !given(signature, arguments, i))
            fail(e, "'%s' takes %s, but is not given '%s'", callee_text(e), signature_text(e, signature),
                 parameter_name(signature, i));
}

static void enter_library(Elaborator *e)
{
    if (!e->context.built_in)
        e->context.built_in = callee_text(e);
}

static Value call_primitive(Elaborator *e, const Primitive *primitive, CallArguments arguments)
{
    Signature signature = {.primitive = primitive};
    while (signature.count < MOST_PRIMITIVE_PARAMETERS && primitive->parameters[signature.count])
        signature.count++;
    check_arguments(e, signature, arguments);
    Operands operands = {.op = primitive->op};
    for (int i = 0; i < signature.count; i++) {
        const Value *value = given(signature, arguments, i);
        operands.at[i] = value ? *value : NONE;
    }
    int positional = count_positional(arguments);
    if (positional > signature.count)
        operands.more = (CallArguments){arguments.items + signature.count, positional - signature.count};
    enter_library(e);
    return primitive->run(e, &operands);
}

Scope routine_scope(const Routine *routine)
{
    ScopeKind kind = routine->syntax->kind == SYNTAX_MODULE ? SCOPE_MODULE : SCOPE_FUNCTION;
    return (Scope){.kind = kind, .outer = routine->scope, .horizon = routine->horizon, .routine = routine};
}

/* Binds the parameters in order, so that a default can use those before it. */
static void enter_routine(Elaborator *e, Scope *scope, CallArguments arguments)
{
    const Syntax *syntax = scope->routine->syntax;
    Signature signature = {&syntax->items, NULL, syntax->items.count};
    check_arguments(e, signature, arguments);
    if (in_library(syntax)) {
        enter_library(e);
    } else {
        deepen_calls(e);
        e->context.caller = e->b.origin;
    }
    e->context.training &= !scope->outer->frozen;
    for (int i = 0; i < signature.count; i++) {
        const Syntax *parameter = syntax->items.items[i];
        const Value *value = given(signature, arguments, i);
        add_name(e, scope, parameter->name, value ? *value : evaluate(e, parameter->value, scope));
    }
}

static bool holds_tensor(const Scope *scope)
{
    for (int i = 0; i < scope->count; i++)
        if (scope_binding(scope, i)->value.kind == VALUE_TENSOR)
            return true;
    return false;
}

/* The library has no places of its own, so the call's place stands for all that its layer does. */
static void enter_layer(Elaborator *e, const Scope *layer)
{
    e->context.layer = layer->name;
    if (!in_library(layer->routine->syntax) || !e->b.origin)
        return;
    Origin call = *e->b.origin;
    call.layer = layer->name;
    call.module = layer->routine->syntax->name;
    e->b.origin = arena_copy(e->arena, &call, sizeof call);
}

static Value call_function(Elaborator *e, Routine *function, CallArguments arguments)
{
    Scope scope = routine_scope(function);
    function->called = true;
    enter_routine(e, &scope, arguments);
    if (function->scope->name)
        enter_layer(e, function->scope);
    if (repeats_ruled_call(e, &scope))
        return e->context.rule->result;
    if (function->gradient && e->context.order && holds_tensor(&scope))
        return call_with_rule(e, &scope);
    Value result = NONE;
    execute(e, function->syntax->body, &scope, &result);
    return result;
}

static Value make_layer(Elaborator *e, const Routine *module, CallArguments arguments)
{
    Scope *layer = NEW(e->arena, Scope);
    *layer = routine_scope(module);
    layer->ruled = e->context.ruled != NULL;
    spend_steps(e, sizeof *layer / sizeof(Value));
    enter_routine(e, layer, arguments);
    execute(e, module->syntax->body, layer, NULL);
    return (Value){VALUE_LAYER, .layer = layer};
}

static Value call_layer(Elaborator *e, const Scope *layer, CallArguments arguments)
{
    const Binding *forward = scope_own(layer, name_of(e, "forward"));
    if (!forward)
        fail(e, "'%s' cannot be called, as its module '%s' has no 'forward'", callee_text(e),
             layer->routine->syntax->name);
    return call_value(e, present_value(e, forward->value), arguments);
}

static const char *item_callee(Elaborator *e, const Origin *call, Value item, int position)
{
    if (item.kind == VALUE_FUNCTION || item.kind == VALUE_MODULE)
        return item.routine->syntax->name;
    if (item.kind == VALUE_PRIMITIVE)
        return item.primitive->name;
    return arena_printf(e->arena, "%.*s.%d", MOST_NAME_BYTES, call->callee, position);
}

static Value call_in_order(Elaborator *e, const List *list, CallArguments arguments)
{
    const Origin *call = e->b.origin;
    if (arguments.count != 1 || arguments.items[0].name)
        fail(e, "'%s' is a list of layers, which takes one argument, by position", callee_text(e));
    e->context.training &= !list->frozen;
    Argument passed = arguments.items[0];
    for (int i = 0; i < list->count; i++) {
        spend_steps(e, sizeof *call / sizeof(Value));
        locate_call(e, call->span, item_callee(e, call, list->items[i], i));
        passed.value = call_value(e, list->items[i], (CallArguments){&passed, 1});
    }
    return passed.value;
}

static Value dispatch(Elaborator *e, Value callee, CallArguments arguments)
{
    switch (callee.kind) {
    case VALUE_PRIMITIVE: return call_primitive(e, callee.primitive, arguments);
    case VALUE_FUNCTION: return call_function(e, callee.routine, arguments);
    case VALUE_MODULE: return make_layer(e, callee.routine, arguments);
    case VALUE_LAYER: return call_layer(e, callee.layer, arguments);
    case VALUE_LIST: return call_in_order(e, callee.list, arguments);
    case VALUE_TYPE: fail(e, "a type cannot be called; to convert a value, write cast(x, %s)", callee_text(e));
    default: fail(e, "'%s' cannot be called: it is %s", callee_text(e), TEXT(callee));
    }
}

Value call_value(Elaborator *e, Value callee, CallArguments arguments)
{
    Context context = e->context;
    const Origin *call = e->b.origin;
    descend(e);
    Value result = dispatch(e, callee, arguments);
    ascend(e);
    e->context = context;
    e->b.origin = call;
    return result;
}

Value call_passed(Elaborator *e, Value callee, CallArguments arguments)
{
    const Origin *call = e->b.origin;
    const char *built_in = e->context.built_in;
    if (callee.kind < VALUE_LIST || callee.kind == VALUE_MODULE || callee.kind > VALUE_LAYER)
        fail_expecting(e, "'f'", "a function or a layer", callee);
    e->context.built_in = NULL;
    locate_call(e, call->span,
                callee.kind == VALUE_LIST || callee.kind == VALUE_LAYER ? "f" : item_callee(e, call, callee, 0));
    const Value result = call_value(e, callee, arguments);
    e->context.built_in = built_in;
    e->b.origin = call;
    return result;
}

Value evaluate_call(Elaborator *e, const Syntax *syntax, Value callee, Scope *scope)
{
    int count = syntax->items.count;
    Argument few[FEW_BINDINGS], *items = count <= LENGTH(few) ? few : NEW_ARRAY(e->arena, Argument, count);
    for (int i = 0; i < count; i++) {
        const Syntax *item = syntax->items.items[i];
        bool named = item->kind == SYNTAX_NAMED;
        items[i] = (Argument){named ? item->name : NULL, evaluate(e, named ? item->value : item, scope), item};
    }
    locate_call(e, syntax->span, syntax->string);
    return call_value(e, callee, (CallArguments){items, count});
}
