/* `:=`, on a whole state or on a part of one. */
#include "frontend/elaborate/indexing.h"

static Stored *state_to_change(Elaborator *e, const Syntax *syntax, const Syntax *subject, Scope *scope)
{
    Value target = evaluate_reference(e, subject, scope);
    locate(e, syntax);
    if (target.kind == VALUE_VARIABLE)
        refuse_if_foreign(e, target.variable->argument);
    if (subject->kind == SYNTAX_INDEX)
        fail(e, "':=' takes a state and one index: write s[i, j] for s[i][j]");
    if (target.kind != VALUE_VARIABLE || e->model->variables.items[target.variable->index].role != ROLE_STATE)
        fail(e, "only a state can be changed by ':='%s",
             target.kind == VALUE_VARIABLE ? ", and this is a parameter" : "; to bind a name, write '='");
    if (e->context.stateless)
        fail(e, "no state can change %s", e->context.stateless);
    return target.variable;
}

/* `what` is the state, or a part of it. */
static Node *new_values(Elaborator *e, const Syntax *syntax, Scope *scope, const Stored *state, const char *what,
                        Shape shape)
{
    const Node like = {.type = state->argument->type, .shape = shape};
    Value value = evaluate(e, syntax->value, scope);
    locate(e, syntax);
    Node *node = node_as(e, value, like.type);
    if (!broadcasts_to(e, node->shape, shape))
        fail(e, "%s '%s' is %s, so it cannot take %s", what, state->current.name, NODE_TEXT(&like), TEXT(value));
    return ir_detach(&e->b, ir_broadcast(&e->b, node, shape), DETACH_STATE);
}

/* A patch has its positions axis by axis, so a change by several index tensors is one of the whole state. */
static Node *changed(Elaborator *e, Node *x, const Part *part, Node *values)
{
    if (part->merging.happened)
        return replace_part(e, x, part, values);
    const Patch patch = patch_of(e, x, part, values);
    Node *after = ir_patched(&e->b, &patch);
    if (e->b.graph == e->trace.graph) /* a loop carries the whole state */
        trace_note_patch(e->arena, &e->trace, after, patch);
    return after;
}

static void set_part(Elaborator *e, const Syntax *syntax, Scope *scope)
{
    Stored *state = state_to_change(e, syntax, syntax->subject->subject, scope);
    const Part part = find_part(e, state->argument, syntax->subject, scope);
    Node *values = new_values(e, syntax, scope, state, "this part of the state", part.shape);
    if (!shape_bound(part.shape))
        return;
    assign(e, NULL, &state->current, tensor_value(e, changed(e, tensor_of(e, state->current.value), &part, values)));
}

void set_state(Elaborator *e, const Syntax *syntax, Scope *scope)
{
    if (syntax->subject->kind == SYNTAX_INDEX) {
        set_part(e, syntax, scope);
        return;
    }
    Stored *state = state_to_change(e, syntax, syntax->subject, scope);
    Node *node = new_values(e, syntax, scope, state, "the state", state->argument->shape);
    assign(e, NULL, &state->current, tensor_value(e, node));
}
