/* Moves that sort and search, pick by several indices, or replace a part. */
#include "tests/kit/moves/writer.h"

static Value sorted(Writer *w, Value v, int axis)
{
    const char *keys = without_near_ties(v), *direction = ANY("true", "false");
    const Extent length = v.form.axis[axis], few = fixed(between(1, length.low));
    switch (below(5)) {
    case 0: return let(w, v.form, "sort(%s, %d, %s)", keys, axis, direction);
    case 1: return let(w, v.form, "%s * cos(argsort(%s, %d, %s))", v.text, keys, axis, direction);
    case 2: return let(w, with_axis(v.form, axis, few), "topk(%s, %s, %d, %s)[0]", keys, few.text, axis, direction);
    case 3: return let(w, v.form, "%s(%s, %d)", ANY("cummax", "cummin"), keys, axis);
    default:
        return let(w, v.form, "%s + cos(searchsorted(linspace(-1.013, 0.977, %s), %s))", v.text, length.text, v.text);
    }
}

static Value scattered_best(Writer *w, Value v, int axis)
{
    const Form form = with_axis(v.form, axis, random_extent(w, v.form.axis[axis].high));
    Form varying = v.form;
    for (int k = 0; k < varying.rank; k++)
        varying.axis[k] = k == axis || one_in(2) ? varying.axis[k] : fixed(1);
    return let(w, form, "%s(full(%s, 0.1371), %d, broadcast(%s, %s), %s)", ANY("scatter_max", "scatter_min", "scatter"),
               form_text(form), axis, new_index(w, varying, form.axis[axis]), form_text(v.form), without_near_ties(v));
}

static Value by_order(Writer *w, Value v)
{
    if (!v.form.rank || !comparable(w, v))
        return v;
    const int axis = below(v.form.rank);
    return one_in(3) ? scattered_best(w, v, axis) : sorted(w, v, axis);
}

/* An index with a tensor on two axes. `part` gets the form of what it picks. */
static const char *two_tensors(Writer *w, Form form, Form *part)
{
    const int second = between(1, form.rank - 1), first = below(second);
    const Form picks = {1, {random_extent(w, form.axis[first].high * form.axis[second].high)}};
    *part =
        with_new_axis(without_axis(without_axis(form, second), first), second == first + 1 ? first : 0, picks.axis[0]);
    const char *rest = on_axis(second - first - 1, new_index(w, picks, form.axis[second]));
    return on_axis(first, spell("%s, %.*s", new_index(w, picks, form.axis[first]), (int)strlen(rest) - 2, rest + 1));
}

static const char *one_entry(Writer *w, Form form, Form *part)
{
    const int axis = below(form.rank), start = below(form.axis[axis].low), step = between(1, 3);
    const Extent length = form.axis[axis], count = random_extent(w, length.high + 2);
    switch (below(3)) {
    case 0: *part = without_axis(form, axis); return on_axis(axis, one_in(2) ? "-1" : new_index(w, (Form){0}, length));
    case 1: *part = with_axis(form, axis, count); return on_axis(axis, new_index(w, (Form){1, {count}}, length));
    default:
        *part = with_axis(form, axis, extent_over(extent_plus(length, fixed(step - 1 - start)), step));
        return on_axis(axis, spell("%d::%d", start, step));
    }
}

static Value picked(Writer *w, Value v)
{
    if (v.form.rank < 2)
        return v;
    Form part;
    const char *index = two_tensors(w, v.form, &part);
    return let_moved(w, v, part, "%s%s", v.text, index);
}

static Value replaced(Writer *w, Value v)
{
    if (!v.form.rank)
        return v;
    Form part;
    const char *index = v.form.rank > 1 && one_in(3) ? two_tensors(w, v.form, &part) : one_entry(w, v.form, &part);
    const char *values = one_in(5) ? "0.25" : partner(w, part).text, *name = fresh_name(w, "replaced");
    write_declaration(w, "fn %s(y, v) { y%s %s v; return y }", name, index, ANY("=", "=", "+=", "-="));
    return let(w, v.form, "%s(%s, %s)", name, v.text, values);
}

Move *const order_moves[] = {by_order, by_order, picked, replaced, replaced, NULL};
