/* Finds and binds names, and explains those that are missing. */
#include <string.h>

#include "frontend/elaborate/elaborator.h"
#include "frontend/syntax/suggest.h"

/* The library's names that start with an underscore are its own. */
static bool is_private(const Scope *home, Name name)
{
    return name[0] == '_' && (home->kind == SCOPE_LIBRARY || (home->routine && in_library(home->routine->syntax)));
}

static void consider_scope(Suggestion *suggestion, const Scope *scope)
{
    for (int i = 0; i < scope->count; i++)
        if (!is_private(scope, scope_binding(scope, i)->name))
            consider(suggestion, scope_binding(scope, i)->name);
}

static _Noreturn void fail_unbound(Elaborator *e, Name name, const Scope *scope)
{
    Suggestion suggestion = {.wrong = name};
    for (; scope; scope = scope->outer) {
        const Binding *later = scope->kind == SCOPE_LIBRARY ? NULL : scope_own(scope, name);
        if (scope->kind == SCOPE_FUNCTION && scope->routine->syntax->name == name)
            fail(e, "'%s' cannot call itself, as every call is inlined", name);
        if (later)
            fail_noting(e, later->origin, "it is bound here",
                        "'%s' is bound too late: a function or module sees only what comes before it", name);
        consider_scope(&suggestion, scope);
    }
    const Origin *ended = map_get(&e->ended, &name, sizeof name);
    if (ended)
        fail_noting(e, ended, "it is bound here",
                    "'%s' ended with its loop or branch; to keep it, bind it before that too", name);
    refuse_if_unusable(e, name);
    static const char *const words[] = {"true", "false", "none"};
    for (int i = 0; i < LENGTH(words); i++)
        consider(&suggestion, words[i]);
    if (!strcmp(name, "uniform") || !strcmp(name, "normal"))
        fail(e, "'%s' is only for the initial value of a param or state; elsewhere, use rand or randn", name);
    fail(e, "'%s' is not defined%s", name, suggestion_text(e->arena, &suggestion));
}

Value look_up(Elaborator *e, const Syntax *name, const Scope *scope)
{
    const Scope *home;
    const Value *value = scope_find(scope, name->name, &home);
    if (value && (in_library(name) || !is_private(home, name->name)))
        return *value;
    locate(e, name);
    fail_unbound(e, name->name, scope);
}

Value look_up_member(Elaborator *e, const Scope *layer, Name name)
{
    const Binding *member = scope_own(layer, name);
    if (member)
        return member->value;
    Suggestion suggestion = {.wrong = name};
    consider_scope(&suggestion, layer);
    fail(e, "a layer made by '%s' has no member '%s'%s", layer->routine->syntax->name, name,
         suggestion_text(e->arena, &suggestion));
}

Value library_value(Elaborator *e, const char *name)
{
    const Binding *binding = scope_own(e->loader->library, name_of(e, name));
    return binding ? binding->value : NONE;
}

Binding *add_name(Elaborator *e, Scope *scope, Name name, Value value)
{
    Binding binding = {name, value, e->b.origin, .level = e->journal ? e->journal->level : 0};
    return scope_add(e->arena, scope, binding);
}

void bind_name(Elaborator *e, Scope *scope, Name name, Value value)
{
    if (!strcmp(name, "_"))
        return;
    Scope *home = scope;
    Binding *binding;
    while (!(binding = scope_own(home, name)) && (home->kind == SCOPE_FOR || home->kind == SCOPE_BRANCH))
        home = home->outer;
    if (!binding) {
        add_name(e, scope, name, value);
        return;
    }
    if (binding->declared) {
        bool state = binding->value.kind == VALUE_VARIABLE &&
                     e->model->variables.items[binding->value.variable->index].role == ROLE_STATE;
        fail_noting(e, binding->origin, "it is declared here", "'%s' is declared, so it cannot be bound again%s", name,
                    state ? "; to change a state, write ':='" : "");
    }
    assign(e, home, binding, value);
}

void declare_name(Elaborator *e, Scope *scope, Name name, Value value)
{
    if (!strcmp(name, "_"))
        fail(e, "'_' discards a value, so it cannot be declared");
    bind_name(e, scope, name, value);
    scope_own(scope, name)->declared = true;
}

void name_node(const Elaborator *e, Value value, Name name)
{
    if (value.kind == VALUE_TENSOR && !value.node->name && !e->context.built_in && strcmp(name, "_") != 0)
        value.node->name = name;
}

void end_names(Elaborator *e, const Scope *turn)
{
    for (int i = turn->kind != SCOPE_BRANCH; i < turn->count && !e->context.built_in; i++) {
        const Binding *binding = scope_binding(turn, i);
        *map_slot(e->arena, &e->ended, &binding->name, sizeof binding->name) = (void *)binding->origin;
    }
}
