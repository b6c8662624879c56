/* Statements other than declarations. */
#include "frontend/elaborate/indexing.h"

static void bind_one(Elaborator *e, const Syntax *name, Value value, Scope *scope)
{
    if (name->kind == SYNTAX_INDEX) {
        bind_part(e, name, value, NULL, scope);
        return;
    }
    locate(e, name);
    bind_name(e, scope, name->name, value);
    name_node(e, value, name->name);
}

static void bind(Elaborator *e, const Syntax *syntax, Scope *scope)
{
    SyntaxList names = syntax->names;
    if (names.items[0]->kind == SYNTAX_INDEX && syntax->value->subject == names.items[0]) { /* as in y[i] += 1 */
        bind_part(e, names.items[0], evaluate(e, syntax->value->value, scope), syntax->value, scope);
        return;
    }
    Value value = evaluate(e, syntax->value, scope);
    bool loop = syntax->value->kind == SYNTAX_FOR_LIST || syntax->value->kind == SYNTAX_FOR_RANGE;
    if (names.count > 1 && (value.kind != VALUE_LIST || value.list->count != names.count)) {
        locate(e, syntax);
        if (value.kind == VALUE_LIST)
            fail(e, "there are %d names here, but %d %s", names.count, PLURAL(value.list->count, "value", "values"));
        fail(e, "there are %d names here, but %s", names.count,
             loop && value.kind == VALUE_NONE ? "the loop yields nothing"
                                              : arena_printf(e->arena, "one value, %s", TEXT(value)));
    }
    for (int i = 0; i < names.count; i++)
        bind_one(e, names.items[i], names.count == 1 ? value : value.list->items[i], scope);
}

static bool execute_if(Elaborator *e, const Syntax *syntax, const Rest *rest, Scope *scope, Value *result)
{
    const Value condition = evaluate(e, syntax->subject, scope);
    if (condition.kind != VALUE_BOOL)
        return execute_branches(e, syntax, condition, rest, scope, result);
    return execute_from(e, &(Rest){condition.integer ? syntax->body : syntax->items, 0, rest}, scope, result);
}

static bool is_in_function(const Scope *scope)
{
    while (scope->kind == SCOPE_BRANCH)
        scope = scope->outer;
    return scope->kind == SCOPE_FUNCTION;
}

static bool execute_one(Elaborator *e, const Syntax *syntax, const Rest *rest, Scope *scope, Value *result)
{
    if (is_declaration(syntax)) {
        declare(e, syntax, scope);
        return false;
    }
    if (syntax->kind == SYNTAX_IF)
        return execute_if(e, syntax, rest, scope, result);
    if (scope->kind == SCOPE_IMPORT) /* an imported file gives its declarations and nothing else */
        return false;
    switch (syntax->kind) {
    case SYNTAX_BIND: bind(e, syntax, scope); return false;
    case SYNTAX_SET_STATE: set_state(e, syntax, scope); return false;
    case SYNTAX_RETURN:
        if (!is_in_function(scope)) {
            locate(e, syntax);
            fail(e, "'return' belongs in a function, outside its loops");
        }
        *result = evaluate(e, syntax->value, scope);
        return true;
    default: evaluate(e, syntax, scope); return false;
    }
}

bool execute_from(Elaborator *e, const Rest *place, Scope *scope, Value *result)
{
    bool returned = false;
    descend(e);
    spend_steps(e, place->block.count - place->next);
    for (Rest rest = *place; rest.next < rest.block.count && !returned;)
        returned = execute_one(e, rest.block.items[rest.next++], &rest, scope, result);
    ascend(e);
    return returned;
}

bool execute(Elaborator *e, SyntaxList block, Scope *scope, Value *result)
{
    return execute_from(e, &(Rest){block, 0, NULL}, scope, result);
}
