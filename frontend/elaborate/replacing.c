/* `y[INDEX] = VALUE`, which binds y to a copy in which that part is replaced. */
#include <string.h>

#include "frontend/elaborate/indexing.h"

Patch patch_of(Elaborator *e, Node *x, const Part *part, Node *values)
{
    Patch patch = {merge_axes(e, &part->merging, x), ir_reshape(&e->b, values, part->counts), {{0}}};
    memcpy(patch.at, part->at, sizeof patch.at);
    return patch;
}

/* For each element of the index, whether no later one is equal to it. */
static Node *last_of_equals(Elaborator *e, Node *index, Size length)
{
    const Argument arguments[] = {{.value = tensor_value(e, index)}, {.value = size_value(e, length)}};
    return tensor_of(e, call_value(e, library_value(e, "_last_of_equals"), (CallArguments){arguments, 2}));
}

static Node *unmerged(Elaborator *e, const Merging *merging, Node *x)
{
    int back[MODEL_RANK];
    for (int k = 0; k < merging->apart.rank; k++)
        back[merging->order[k]] = k;
    return merging->happened ? ir_permute(&e->b, ir_reshape(&e->b, x, merging->apart), back) : x;
}

Node *replace_part(Elaborator *e, Node *x, const Part *part, Node *values)
{
    if (!shape_bound(part->shape))
        return x;
    const Patch patch = patch_of(e, x, part, values);
    Node *last = NULL;
    for (int k = 0; k < part->counts.rank; k++)
        if (part->at[k].index && !size_is(part->counts.axis[k], 1))
            last = last_of_equals(e, part->at[k].index, patch.before->shape.axis[k]);
    return unmerged(e, &part->merging, ir_scattered(&e->b, &patch, last));
}

static Value updated(Elaborator *e, Value old, const Syntax *update, Value operand)
{
    locate(e, update);
    return operate_binary(e, update->op, old, operand);
}

static Value with_item(Elaborator *e, const List *list, const Syntax *target, Value value, const Syntax *update,
                       Scope *scope)
{
    const int at = find_item(e, list, target, scope);
    Value copy = new_list(e, list->count);
    memcpy(copy.list->items, list->items, (size_t)list->count * sizeof(Value));
    copy.list->frozen = list->frozen;
    copy.list->items[at] = update ? updated(e, list->items[at], update, value) : value;
    return copy;
}

static Value with_part(Elaborator *e, Node *x, const Syntax *target, Value value, const Syntax *update, Scope *scope)
{
    const Part part = find_part(e, x, target, scope);
    if (update) {
        const Patch patch = patch_of(e, x, &part, ir_zeros(&e->b, x->type, part.shape));
        value =
            updated(e, tensor_value(e, ir_reshape(&e->b, ir_patch_target(&e->b, &patch), part.shape)), update, value);
    }
    locate(e, target);
    Node *values = node_as(e, value, x->type);
    const Node like = {.type = x->type, .shape = part.shape};
    if (!broadcasts_to(e, values->shape, part.shape))
        fail(e, "this part of '%s' is %s, so it cannot take %s", target->subject->name, NODE_TEXT(&like), TEXT(value));
    return tensor_value(e, replace_part(e, x, &part, ir_broadcast(&e->b, values, part.shape)));
}

void bind_part(Elaborator *e, const Syntax *target, Value value, const Syntax *update, Scope *scope)
{
    const Syntax *name = target->subject;
    const Value old = evaluate(e, name, scope);
    locate(e, name);
    if (evaluate_reference(e, name, scope).kind == VALUE_VARIABLE)
        fail(e, "'=' cannot change a part of the param or state '%s'; change a state with ':=', or bind a copy first",
             name->name);
    if (old.kind != VALUE_TENSOR && old.kind != VALUE_LIST)
        fail(e, "%s cannot be indexed; only tensors and lists can", TEXT(old));
    value = old.kind == VALUE_LIST ? with_item(e, old.list, target, value, update, scope)
                                   : with_part(e, tensor_of(e, old), target, value, update, scope);
    locate(e, name);
    bind_name(e, scope, name->name, value);
    name_node(e, value, name->name);
}
