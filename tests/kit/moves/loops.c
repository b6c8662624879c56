/* Moves that open a loop, a grid, a branch or a function, and write its body. */
#include "tests/kit/moves/writer.h"

typedef struct {
    int in_scope, most;
    bool in_grid;
} Outside;

/* The turns share the room of one value, or nearly. */
static Outside enter(Writer *w, int turns, bool grid)
{
    Outside outside = {w->values.count, w->most, w->in_grid};
    w->most = (int)fmax(8, 2.0 * w->most / (turns + 1));
    w->in_grid |= grid;
    w->depth++;
    return outside;
}

static void leave(Writer *w, Outside outside)
{
    w->depth--;
    write_line(w, "}");
    w->values.count = outside.in_scope;
    w->most = outside.most;
    w->in_grid = outside.in_grid;
}

/* A value with at most that many elements and axes. */
static Value small(Writer *w, Value v, int most, int rank)
{
    v = v.form.rank > rank ? with_rank(w, v, rank) : v;
    while (elements(v.form) > most) {
        int axis = below(v.form.rank);
        v = resized(w, v, axis, random_extent(w, v.form.axis[axis].high / 2));
    }
    return v;
}

static void read_a_turn(Writer *w, Value scanned, int axis, const char *t)
{
    const char *size = scanned.form.axis[axis].text;
    if (one_in(5))
        let_moved(w, scanned, with_axis(scanned.form, axis, fixed(2)), "%s%s", scanned.text,
                  on_axis(axis, spell("(%s + arange(2)) %% %s", t, size)));
    else
        let_moved(w, scanned, without_axis(scanned.form, axis), "%s%s", scanned.text,
                  on_axis(axis, one_in(4) ? spell("%s - 1 - %s", size, t) : t));
}

static void carry(Writer *w, Value carried, const char *t)
{
    const char *name = carried.text, *update = partner(w, carried.form).text;
    switch (below(5)) {
    case 0: write_line(w, "%s += 0.2 * sin(%s)", name, update); break;
    case 1: write_line(w, "%s = where(%s %% 2 == 0, %s, sin(%s))", name, t, name, update); break;
    case 2: write_line(w, "%s = broadcast(tanh(%s), %s)", name, update, form_text(carried.form)); break;
    default: write_line(w, "%s = tanh(0.8 * %s + 0.5 * %s)", name, name, update);
    }
}

static Value looped(Writer *w, Value v)
{
    int axis = v.form.rank ? below(v.form.rank) : 0, carried_count = below(3);
    if (w->depth == 2 || !v.form.rank || v.form.axis[axis].high > (w->depth ? 6 : 40))
        return v;
    Extent count = v.form.axis[axis];
    bool yields = !carried_count || one_in(2);
    Value carried[2];
    for (int k = 0; k < carried_count; k++) {
        Form form = without_axis(v.form, axis);
        Value start = one_in(2) ? (Value){spell("zeros(%s)", form_text(form)), form, true}
                                : small(w, earlier(w), 2 * w->most / count.high + 1, MOST_AXES);
        carried[k] = let(w, start.form, "%s", start.text);
    }
    const char *t = fresh_name(w, "t"), *stack = fresh_name(w, "stack");
    const char *early =
        one_in(3) ? spell(" while %s < %s", t, new_index(w, (Form){0}, extent_plus(count, fixed(2)))) : "";
    if (*early && carried_count && !w->style.single && one_in(2))
        early = spell(" while mean(%s) < 0.2371", carried[0].text);
    write_line(w, "%sfor %s in %d..%s%s {", yields ? spell("%s = ", stack) : "", t, !yields && one_in(3), count.text,
               early);
    Outside outside = enter(w, count.high, false);
    read_a_turn(w, v, axis, t);
    write_statements(w, between(1, 3));
    for (int k = 0; k < carried_count; k++)
        carry(w, carried[k], t);
    if (carried_count == 2 && !strcmp(form_text(carried[0].form), form_text(carried[1].form)) && one_in(2))
        write_line(w, "%s, %s = %s, %s", carried[0].text, carried[1].text, carried[1].text, carried[0].text);
    Value result = carried_count && one_in(2) ? carried[0] : earlier(w);
    if (yields) {
        result = small(w, result, w->most, MOST_AXES - 1);
        write_line(w, "yield %s", result.text);
    }
    leave(w, outside);
    if (yields)
        return let(w, with_new_axis(result.form, 0, count), "%s", stack);
    return let(w, carried[0].form, "%s", carried[0].text);
}

static const char *neighbour(const char *grid, const char *const *index, int axes)
{
    Text text = {.arena = arena};
    for (int k = 0, surely = below(axes); k < axes; k++) {
        int back = k == surely || one_in(4) ? 1 + one_in(4) : 0;
        text_printf(&text, "%s%s%s", k ? ", " : "", index[k], back ? spell(" - %d", back) : "");
    }
    return spell("%s[%s]", grid, text_string(&text));
}

static Value recurred(Writer *w, Value v)
{
    int axes = between(1, 3), cells = 1;
    if (w->depth == 2 || w->in_grid || v.form.rank < axes)
        return v;
    const char *grid = fresh_name(w, "grid"), *second = one_in(3) ? fresh_name(w, "grid") : NULL, *index[3];
    Text ranges = {.arena = arena}, here = ranges;
    Form cell = v.form;
    for (int k = 0; k < axes; k++) {
        index[k] = fresh_name(w, "i");
        text_printf(&ranges, "%s%s in 0..%s", k ? ", " : "", index[k], v.form.axis[k].text);
        text_printf(&here, "%s%s", k ? ", " : "", index[k]);
        cells *= v.form.axis[k].high;
        cell = without_axis(cell, 0);
    }
    if (cells > (w->depth ? 20 : 150) || (axes == 1 && cells > 40))
        return v;
    const char *edge = one_in(2) ? spell("zeros(%s)", form_text(cell)) : fitted(w, earlier(w), cell).text;
    write_line(w, "%s%s = recur %s from %s%s {", grid, second ? spell(", %s", second) : "", text_string(&ranges), edge,
               second ? spell(", ones(%s)", form_text(cell)) : "");
    Outside outside = enter(w, cells, true);
    Value own = let_moved(w, v, cell, "%s[%s]", v.text, text_string(&here));
    const char *first = neighbour(grid, index, axes);
    Value near =
        let(w, cell, "0.5 * (%s + %s) - 0.3 * %s", own.text, first, neighbour(second ? second : grid, index, axes));
    write_statements(w, between(1, 2));
    const char *update = partner(w, cell).text;
    write_line(w, "yield tanh(%s + 0.3 * %s)%s", near.text, update, second ? spell(", sin(%s)", near.text) : "");
    leave(w, outside);
    return let(w, v.form, "%s%s", grid, second && one_in(2) ? spell(" * %s", second) : "");
}

static void write_branch(Writer *w, Value joined)
{
    Outside outside = enter(w, 1, false);
    write_statements(w, between(0, 2));
    write_line(w, "%s = %s", joined.text, fitted(w, earlier(w), joined.form).text);
    leave(w, outside);
}

static Value branched(Writer *w, Value v)
{
    if (w->depth == 2)
        return v;
    const Value joined = let(w, v.form, "%s", v.text);
    if (comparable(w, v) && v.form.rank && one_in(2))
        write_line(w, "if max(%s) > %s {", v.text, ANY("0.3171", "1.7171"));
    else
        write_line(w, "if %s == 0 {", new_index(w, (Form){0}, fixed(2)));
    write_branch(w, joined);
    if (one_in(2)) {
        write_line(w, "else {");
        write_branch(w, joined);
    }
    return let(w, v.form, "%s", joined.text);
}

/* Declares a function of one value like v, and gives its result, whose text is the function's name. */
static Value write_function(Writer *w, Value v, int most, int rank, bool scalar)
{
    const char *name = fresh_name(w, "f"), *x = fresh_name(w, "a");
    write_line(w, "fn %s(%s) {", name, x);
    Outside outside = enter(w, 2, false);
    w->depth--; /* it may hold as many loops as the top may */
    w->in_function = true;
    const Value own = let(w, v.form, "sin(%s)", x);
    write_statements(w, between(1, 3));
    Value y = small(w, earlier(w), most, rank);
    y = let(w, y.form, "sin(%s + mean(%s))", y.text, own.text);
    write_line(w, scalar ? "return mean(%s)" : "return %s", y.text);
    w->in_function = false;
    w->depth++;
    leave(w, outside);
    return (Value){name, scalar ? (Form){0} : y.form, false};
}

static Form joined_forms(Form a, Form b)
{
    for (int k = 0; k < b.rank; k++)
        a = with_new_axis(a, a.rank, b.axis[k]);
    return a;
}

static Value derived(Writer *w, Value v)
{
    enum { GRAD, VJP, JVP, JACOBIAN, HESSIAN, KINDS };
    if (w->depth || w->in_function)
        return v;
    const int kind = below(KINDS);
    v = kind >= JACOBIAN ? small(w, v, 12, 2) : v;
    const Value f = write_function(w, v, kind >= JACOBIAN ? 12 : w->most, kind >= JACOBIAN ? 2 : MOST_AXES,
                                   kind == GRAD || kind == HESSIAN);
    if (kind == VJP || kind == JVP) {
        const Value seed = fitted(w, earlier(w), kind == VJP ? f.form : v.form);
        return let(w, kind == VJP ? v.form : f.form, "tanh(%s(%s, %s, %s))", kind == VJP ? "vjp" : "jvp", f.text,
                   v.text, seed.text);
    }
    const Form form = joined_forms(kind == HESSIAN ? v.form : f.form, v.form);
    return let(w, form, "tanh(%s(%s, %s))",
               kind == GRAD      ? "grad"
               : kind == HESSIAN ? "hessian"
                                 : "jacobian",
               f.text, v.text);
}

/* A matrix that is well conditioned, whatever v holds. */
static Value factored(Writer *w, Value v)
{
    if (v.form.rank < 2 || v.form.rank > 3 || w->in_grid)
        return v;
    const int last = v.form.rank - 1;
    const Extent n = v.form.axis[last - 1];
    const Form square = with_axis(v.form, last, n);
    if (n.low < 1 || elements(square) > 2 * w->most)
        return v;
    const Value k =
        let(w, square, "tanh(%s) @ tanh(%s).T / %d + 2 * eye(%s)", v.text, v.text, v.form.axis[last].high, n.text);
    switch (below(5)) {
    case 0: return let(w, square, "cholesky(%s%s)", k.text, ANY("", ", upper = true"));
    case 1: return let(w, v.form, "solve_triangular(cholesky(%s), %s)", k.text, v.text);
    case 2: return let(w, v.form, "solve(flip(%s, -1), %s)", k.text, v.text);
    case 3: return let(w, without_axis(without_axis(square, last), last - 1), "logdet(%s) / %d", k.text, n.high);
    default: return let(w, square, "triu(%s, 1) + diag_embed(diag(%s))", k.text, k.text);
    }
}

Move *const loop_moves[] = {looped, looped, looped, recurred, recurred, branched, derived, derived, factored, NULL};
