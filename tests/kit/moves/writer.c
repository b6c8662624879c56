/* Names, lines and the leaves of a random model. */
#include "tests/kit/moves/writer.h"

const char *fresh_name(Writer *w, const char *stem)
{
    return spell("%s%d", stem, w->names++);
}

void write_declaration(Writer *w, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    text_vprintf(&w->declarations, format, arguments);
    va_end(arguments);
    text_add(&w->declarations, "\n");
}

void write_line(Writer *w, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    text_printf(&w->body, "%*s", 2 * w->depth, "");
    text_vprintf(&w->body, format, arguments);
    va_end(arguments);
    text_add(&w->body, "\n");
}

/* The comment gives the type, so that the shrinker can put an input in the expression's place. */
static Value bound(Writer *w, Value v, const char *format, va_list arguments)
{
    Text expression = {.arena = arena};
    text_vprintf(&expression, format, arguments);
    v.text = fresh_name(w, "v");
    write_line(w, "%s = %s  # %s", v.text, text_string(&expression), type_of(v.form));
    VEC_PUSH(arena, w->values, v);
    return v;
}

Value let(Writer *w, Form form, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    Value v = bound(w, (Value){.form = form}, format, arguments);
    va_end(arguments);
    return v;
}

Value let_moved(Writer *w, Value from, Form form, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    Value v = bound(w, (Value){.form = form, .exact = from.exact}, format, arguments);
    va_end(arguments);
    return v;
}

Value filled(Writer *w, Form form, const char *pattern, const char *a, const char *b)
{
    Text text = {.arena = arena};
    for (const char *at = pattern; *at; at++)
        text_add(&text, *at == '$' ? a : *at == '#' ? b : spell("%c", *at));
    return let(w, form, "%s", text_string(&text));
}

/* Mostly a recent one, so that chains grow long. */
Value earlier(Writer *w)
{
    int count = w->values.count;
    return w->values.items[count - 1 - below(count > 2 && !one_in(3) ? 1 + one_in(3) : count)];
}

Value new_input(Writer *w, Form form)
{
    Value v = {fresh_name(w, "x"), form, true};
    write_declaration(w, "%sinput %s: %s", one_in(4) ? "" : "grad ", v.text, type_of(form));
    VEC_PUSH(arena, w->values, v);
    return v;
}

/* A parameter has no run-time size, so it is made at the bounds, and sliced. */
const char *new_weights(Writer *w, Form form, int fan_in)
{
    const char *name = fresh_name(w, "w"), *text = name;
    for (int k = 0; k < form.rank; k++) {
        if (!never_varies(form.axis[k]))
            text = spell("%s%s", text, on_axis(k, spell(":%s", form.axis[k].text)));
        form.axis[k] = fixed(form.axis[k].high);
    }
    bool frozen = one_in(10);
    write_declaration(w, "%sparam %s: %s = %s", frozen ? "frozen " : "", name, type_of(form),
                      spell(one_in(2) ? "normal(0, %.3f)" : "uniform(-1, 1) * %.3f", 1 / sqrt(fan_in + 1)));
    return text;
}

const char *new_index(Writer *w, Form form, Extent end)
{
    if (form.rank == 1 && one_in(2))
        return spell("(%d * arange(%s) + 1) %% %s", between(1, 3), form.axis[0].text, end.text);
    const char *name = fresh_name(w, "k");
    write_declaration(w, "input %s: %s%s", name, ANY("i64", "i32", "u8"), form.rank ? form_text(form) : "");
    return spell("cast(%s, i64) * 5 %% %s", name, end.text);
}

bool comparable(const Writer *w, Value v)
{
    return v.exact || !w->style.single;
}

/* A ramp parts elements that are equal but for rounding. Exact ones may tie, and the first must win. */
const char *without_near_ties(Value v)
{
    Extent count = fixed(1);
    for (int k = 0; k < v.form.rank; k++)
        count = extent_times(count, v.form.axis[k]);
    return v.exact ? v.text : spell("%s + reshape(arange(%s), %s) / 9973", v.text, count.text, form_text(v.form));
}
