/* The primitives by which the library looks at its arguments, and words messages and names in the user's terms. */
#include <string.h>

#include "frontend/primitives/primitives.h"

Value run_kind(Elaborator *e, const Operands *in)
{
    static const char *const kinds[VALUE_TRAINING + 1] = {
        [VALUE_BOOL] = "bool",     [VALUE_INTEGER] = "integer", [VALUE_FLOAT] = "float", [VALUE_SIZE] = "size",
        [VALUE_NUMBER] = "number", [VALUE_TENSOR] = "tensor",   [VALUE_LIST] = "list",
    };
    (void)e;
    const char *kind = kinds[in->at[0].kind];
    return (Value){VALUE_STRING, .string = kind ? kind : "other"};
}

Value run_type(Elaborator *e, const Operands *in)
{
    return (Value){VALUE_TYPE, .type = operand_type(e, in->at, 1, false)};
}

/* {} shows a value as a model would write it, and {s} the text of a string. */
static const char *message_text(Elaborator *e, const char *format, CallArguments values)
{
    Text text = {.arena = e->arena};
    for (int i = 0; i < values.count; i++) {
        const char *open = strchr(format, '{');
        text_append(&text, format, (size_t)(open - format));
        text_add(&text, open[1] == 's' ? values.items[i].value.string : TEXT(values.items[i].value));
        format = strchr(open, '}') + 1;
    }
    text_add(&text, format);
    return text_string(&text);
}

Value run_check(Elaborator *e, const Operands *in)
{
    if (!same_value(in->at[0], BOOL(true)))
        fail(e, "%s", message_text(e, in->at[1].string, in->more));
    return NONE;
}

/* Of two sizes, or two shapes. */
Value run_same(Elaborator *e, const Operands *in)
{
    Value a = in->at[0], b = in->at[1];
    bool same = a.kind == VALUE_LIST ? shapes_match(e, expect_shape(e, a), expect_shape(e, b))
                                     : sizes_match(e, expect_size(e, a, "a size"), expect_size(e, b, "a size"));
    if (!same)
        fail(e, "%s", message_text(e, in->at[2].string, in->more));
    return NONE;
}

Value run_at_most(Elaborator *e, const Operands *in)
{
    Size a = expect_size(e, in->at[0], "a size"), b = expect_size(e, in->at[1], "a size");
    REQUIRE_LE(e, a, b, "%s", message_text(e, in->at[2].string, in->more));
    return NONE;
}

Value run_adopt(Elaborator *e, const Operands *in)
{
    Scope *parent = in->at[0].routine->scope;
    const Scope *child = in->at[1].layer;
    const char *suffix = message_text(e, in->at[2].string, in->more);
    for (int i = 0; i < child->count; i++) {
        const Binding *member = scope_binding(child, i);
        if (member->declared)
            declare_name(e, parent, name_of(e, arena_printf(e->arena, "%s%s", member->name, suffix)), member->value);
    }
    return NONE;
}
