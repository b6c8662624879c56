/* Moves that rearrange elements. */
#include "tests/kit/moves/writer.h"

static Value permuted(Writer *w, Value v)
{
    if (v.form.rank < 2)
        return v;
    int order[MOST_AXES] = {0};
    for (int k = 1; k < v.form.rank; k++) {
        int other = below(k + 1);
        order[k] = order[other];
        order[other] = k;
    }
    Form form = v.form, axes = v.form;
    for (int k = 0; k < form.rank; k++) {
        form.axis[k] = v.form.axis[order[k]];
        axes.axis[k] = fixed(order[k]);
    }
    return let_moved(w, v, form, "permute(%s, %s)", v.text, form_text(axes));
}

static Value reranked(Writer *w, Value v)
{
    return with_rank(w, v, between(1, MOST_AXES));
}

/* The same elements in the same order, under a shape whose axes need not line up with the old ones. */
static Value reshaped(Writer *w, Value v)
{
    if (!v.form.rank)
        return v;
    int a = below(v.form.rank), b = below(v.form.rank), factor = between(2, 4);
    Form form = with_axis(with_axis(v.form, a, v.form.axis[b]), b, v.form.axis[a]);
    if (form.rank < MOST_AXES && never_varies(form.axis[a]) && form.axis[a].low % factor == 0)
        form =
            with_new_axis(with_axis(form, a, extent_over(form.axis[a], factor)), below(form.rank + 1), fixed(factor));
    return let_moved(w, v, form, "reshape(%s, %s)", v.text, form_text(form));
}

static Value sliced(Writer *w, Value v, int axis)
{
    Extent size = v.form.axis[axis];
    int start = below(size.low), end = below(size.low - start) / 2, step = between(1, 3);
    Extent count = extent_over(extent_plus(size, fixed(step - 1 - start - end)), step);
    return let_moved(w, v, with_axis(v.form, axis, count), "%s%s", v.text,
                     on_axis(axis, spell("%d:%s:%d", start, end ? spell("-%d", end) : "", step)));
}

/* The part from 1 may be empty. */
static Value rotated(Writer *w, Value v, int axis)
{
    if (one_in(2))
        return let_moved(w, v, v.form, "roll(%s, %s, %d)", v.text, ANY("1", "-3", "N"), axis);
    return let_moved(w, v, v.form, "concat([%s%s, %s%s], %d)", v.text, on_axis(axis, "1:"), v.text, on_axis(axis, ":1"),
                     axis);
}

static Value padded(Writer *w, Value v, int axis)
{
    int before = between(v.form.axis[axis].low > 1 ? -1 : 0, 3), after = below(3);
    const char *filling = v.form.axis[axis].low > 3 && one_in(2)
                              ? ANY("mode = \"reflect\"", "mode = \"circular\"")
                              : ANY("value = 0", "value = 0", "value = -0.5", "mode = \"replicate\"");
    return let_moved(w, v, with_axis(v.form, axis, extent_plus(v.form.axis[axis], fixed(before + after))),
                     "pad(%s, %d, %d, %d, %s)", v.text, axis, before, after, filling);
}

static Value repeated(Writer *w, Value v, int axis)
{
    const Extent count = random_extent(w, 3);
    const Form form = with_axis(v.form, axis, extent_times(v.form.axis[axis], count));
    Form counts = v.form;
    for (int k = 0; k < counts.rank; k++)
        counts.axis[k] = k == axis ? count : fixed(1);
    return one_in(2) ? let_moved(w, v, form, "repeat(%s, %s)", v.text, form_text(counts))
                     : let_moved(w, v, form, "repeat_interleave(%s, %s, %d)", v.text, count.text, axis);
}

static Value joined(Writer *w, Value v, int axis)
{
    Extent size = one_in(2) ? v.form.axis[axis] : random_extent(w, v.form.axis[axis].high);
    Value other = fitted(w, earlier(w), with_axis(v.form, axis, size));
    other.exact &= v.exact;
    if (same_extent(size, v.form.axis[axis]) && v.form.rank < MOST_AXES && one_in(2))
        return let_moved(w, other, with_new_axis(v.form, axis, fixed(2)), "stack([%s, %s], %d)", v.text, other.text,
                         axis);
    return let_moved(w, other, with_axis(v.form, axis, extent_plus(size, v.form.axis[axis])), "concat([%s, %s], %d)",
                     other.text, v.text, axis);
}

static Value halved(Writer *w, Value v, int axis)
{
    Extent size = v.form.axis[axis];
    if (!never_varies(size) || size.low % 2)
        return let_moved(w, v, v.form, "flip(%s, %d)", v.text, axis);
    const char *parts = spell("split(%s, 2, %d)", v.text, axis);
    return let(w, with_axis(v.form, axis, extent_over(size, 2)), "%s[0] * sigmoid(%s[1])", parts, parts);
}

static Value gathered(Writer *w, Value v, int axis)
{
    Form form = with_axis(v.form, axis, random_extent(w, v.form.axis[axis].high + 2));
    if (one_in(2))
        return let_moved(w, v, form, "gather(%s, %d, %s)", v.text, axis, new_index(w, form, v.form.axis[axis]));
    Form index = {1, {form.axis[axis]}};
    if (form.rank < MOST_AXES && one_in(2)) {
        index = with_new_axis(index, 0, fixed(2));
        form = with_new_axis(form, axis, fixed(2));
    }
    return let_moved(w, v, form, "%s%s", v.text, on_axis(axis, new_index(w, index, v.form.axis[axis])));
}

static Value scattered(Writer *w, Value v, int axis)
{
    Form form = with_axis(v.form, axis, random_extent(w, v.form.axis[axis].high + 2));
    const char *onto = one_in(2) ? spell("zeros(%s)", form_text(form)) : fitted(w, earlier(w), form).text;
    return let(w, form, "scatter_add(%s, %d, %s, %s / %d)", onto, axis, new_index(w, v.form, form.axis[axis]), v.text,
               1 + v.form.axis[axis].high / 3);
}

static Value on_one_axis(Writer *w, Value v)
{
    static Value (*const moves[])(Writer *, Value, int) = {sliced, sliced, rotated,  padded,    joined,  joined,
                                                           halved, halved, gathered, scattered, repeated};
    int chosen = below(LENGTH(moves));
    return v.form.rank ? moves[chosen](w, v, below(v.form.rank)) : v;
}

static Value diagonal(Writer *w, Value v)
{
    if (v.form.rank != 3)
        return v;
    v = resized(w, v, v.form.axis[0].high > v.form.axis[2].high ? 0 : 2,
                v.form.axis[v.form.axis[0].high > v.form.axis[2].high ? 2 : 0]);
    return let_moved(w, v, without_axis(v.form, 0), "einsum(\"aba->ba\", %s)", v.text);
}

static Value broadcast(Writer *w, Value v)
{
    if (v.form.rank == MOST_AXES)
        return v;
    Form form = with_new_axis(v.form, 0, random_extent(w, w->most / (int)elements(v.form)));
    return let_moved(w, v, form, "broadcast(%s, %s)", v.text, form_text(form));
}

Move *const view_moves[] = {permuted,    permuted,    reranked,    reshaped, on_one_axis, on_one_axis, on_one_axis,
                            on_one_axis, on_one_axis, on_one_axis, diagonal, broadcast,   NULL};
