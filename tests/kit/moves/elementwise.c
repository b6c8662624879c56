/* Moves that keep a value's shape. Kinks lie at odd places, where no sum of round constants lands. */
#include "tests/kit/moves/writer.h"

static Value smooth(Writer *w, Value v)
{
    const char *pattern =
        ANY("tanh($)", "sin($)", "cos($)", "sigmoid($)", "gelu($)", "gelu($, approximate = \"tanh\")", "silu($)",
            "erf($)", "erfc($)", "-$", "softplus($)", "exp(-$ * $)", "expm1(tanh($))", "log(1.5 + sin($))",
            "log1p($ * $)", "sqrt(1 + $ ** 2)", "rsqrt(0.5 + $ * $)", "lgamma(2 + cos($))", "sin($) ** 3",
            "(2 + sin($)) ** -1.7", "1.3 ** tanh($)", "$ / N", "$ * log(M + 1) / 3", "steep($)");
    if (one_in(3))
        pattern = ANY("tan(sin($))", "atan($)", "asin(0.9 * sin($))", "acos(0.8 * cos($))", "sinh(tanh($))",
                      "cosh(sin($))", "asinh($)", "acosh(2 + sin($))", "atanh(0.7 * sin($))", "exp2(cos($))",
                      "log2(2 + sin($))", "log10(1 + square($))", "cbrt(sin($) - 2)", "digamma(2 + sin($))",
                      "log_sigmoid($)", "elu($)", "mish($)", "softsign($)", "logit(0.5 + 0.4 * sin($))");
    return filled(w, v.form, pattern, v.text, NULL);
}

static Value kinked(Writer *w, Value v)
{
    if (!comparable(w, v))
        return v;
    const char *pattern =
        ANY("relu($ - 0.0731)", "leaky_relu($ + 0.0419, 0.2)", "abs($ + 0.0537)", "sign($ - 0.0613) * sin($)",
            "clamp($, -0.613, 0.771)", "floor($ + 0.2117) / 2 + sin($)", "($ + 0.0311) % 0.75",
            "($ + 0.0311) // 0.5 / 4 - $", "rounded($)", "where($ > 0.0217, $ * log($), 0)",
            "cast(cast(tanh($) * 3.77, i32), float) / 3 - $", "hardswish(3 * $ + 0.0171) / 3", "selu($ + 0.0233)",
            "hardtanh($ - 0.0137)", "round($ + 0.0713) - ceil($ + 0.0391) + sin($)", "fmod($ + 0.0311, 0.75)");
    return filled(w, v.form, pattern, v.text, NULL);
}

static Value combined(Writer *w, Value v)
{
    const char *other = partner(w, v.form).text;
    const char *pattern =
        ANY("0.7 * ($ + 0.9 * #)", "0.6 * # - 0.8 * $", "$ * cos(#)", "tanh(# * $)", "$ / (1 + # * #)",
            "(1.5 + sin($)) ** cos(#)", "$ + sin(#) * detach(cos($))", "atan2($, 1.5 + sin(#))",
            "hypot($, 2 + cos(#)) - 2", "logaddexp($, #)", "lerp($, #, 0.3)");
    return filled(w, v.form, pattern, v.text, other);
}

static Value chosen(Writer *w, Value v)
{
    Value other = partner(w, v.form);
    if (!comparable(w, v) || !comparable(w, other))
        return v;
    const char *pattern = ANY("where($ > 0.1237, #, 0.5 * $)", "maximum($, # + 0.0173)", "minimum(# - 0.0291, $)",
                              "where($ <= # + 0.0131 and not # >= 0.7113, $, -#)", "$ * (# < 0.0913 or $ > 0.5131)",
                              "where(($ > 0.0371) == (# > 0.0117), sin($), 0.3)");
    return filled(w, v.form, pattern, v.text, other.text);
}

static Value with_integers(Writer *w, Value v)
{
    Form form = v.form;
    while (form.rank && one_in(2))
        form = without_axis(form, 0);
    const char *name = fresh_name(w, "k"), *type = ANY("u8", "i32", "i64", "bool");
    write_declaration(w, "input %s: %s%s", name, type, form.rank ? form_text(form) : "");
    const char *pattern =
        *type == 'b' ? ANY("where(#, $, 0.1)", "$ * #", "$ + (not #)", "$ + sum(#) % 3")
                     : ANY("$ + # / 255", "$ * (# % 3)", "$ + (cast(#, i32) - 9) // 4 % 3", "where(# != 3, $, -$)",
                           "$ + sin(abs(maximum(#, 2) * # - minimum(#, 5)))", "$ + cast(# * 77, u8) / 200",
                           "$ + max(#) % 4 - sum(#) % 2", "$ * sign(4 - cast(#, i64))");
    return filled(w, v.form, pattern, v.text, name);
}

static Value with_constants(Writer *w, Value v)
{
    const char *last = v.form.rank ? spell("arange(%s)", v.form.axis[v.form.rank - 1].text) : "tensor(2)";
    switch (below(3)) {
    case 0: return filled(w, v.form, ANY("$ + sin(#)", "$ * (# % 2)", "where(# < 3, $, 0)"), v.text, last);
    case 1: return filled(w, v.form, ANY("$ + zeros(#)", "$ * ones(#)", "full(#, 0.5) - $"), v.text, form_text(v.form));
    default: return let(w, v.form, "%s * tensor([0.5, -1, 0.25])[cast(%s, i64) %% 3]", v.text, last);
    }
}

/* An f32 model may widen a stretch; the other way would spoil an f64 model's tolerance. */
static Value widened(Writer *w, Value v)
{
    return filled(w, v.form, ANY("cast(sin(cast($, f64)), float)", "cast(cast($, f64) * $ / (1 + $ * $), float)"),
                  v.text, NULL);
}

static Value noisy(Writer *w, Value v)
{
    if (!w->style.random)
        return v;
    return filled(w, v.form, ANY("dropout($, 0.2)", "dropout($, 0.5)", "$ * rand(#)", "$ + 0.3 * randn(#)"), v.text,
                  form_text(v.form));
}

/* An index that takes `count` positions from an axis of `length`. */
static const char *some_positions(Writer *w, Extent count, int length)
{
    if (one_in(2))
        return new_index(w, (Form){1, {count}}, fixed(length));
    const int step = length >= 2 * count.high && one_in(2) ? 2 : 1, start = below(length - step * count.high + 1);
    return spell("%d:%d + %d * (%s):%d", start, start, step, count.text, step);
}

/* A part of the state that has this form. With `rows`, the state has a further first axis. */
static const char *some_part(Writer *w, Form state, Form form, int rows)
{
    Text index = {.arena = arena};
    if (rows)
        text_add(&index, one_in(2) ? new_index(w, (Form){0}, fixed(rows)) : spell("%d", below(rows)));
    for (int k = 0, listed = below(form.rank + 1); k < form.rank; k++) {
        const int length = state.axis[k].high;
        text_printf(&index, "%s%s", index.length ? ", " : "",
                    k == listed ? some_positions(w, form.axis[k], length) : spell(":%s", form.axis[k].text));
    }
    return text_string(&index);
}

static Value with_patched_state(Writer *w, Value v)
{
    const int rows = !v.form.rank || one_in(2) ? between(1, 3) : 0;
    const char *name = fresh_name(w, "s");
    Form form = v.form;
    for (int k = 0; k < form.rank; k++)
        form.axis[k] = fixed(form.axis[k].high + (one_in(2) ? 0 : between(1, form.axis[k].high + 1)));
    write_declaration(w, "state %s: %s = normal(0, 1)", name,
                      type_of(rows ? with_new_axis(form, 0, fixed(rows)) : form));
    for (int patches = between(1, 2); patches > 0; patches--) {
        const char *part = some_part(w, form, v.form, rows);
        write_line(w, one_in(4) ? "if training { %s[%s] := %s }" : "%s[%s] := %s", name, part,
                   patches > 1 ? partner(w, v.form).text : v.text);
    }
    return let(w, v.form, "%s * cos(%s[%s])", v.text, name, some_part(w, form, v.form, rows));
}

static Value with_state(Writer *w, Value v)
{
    if (w->in_grid)
        return v;
    if (one_in(2))
        return with_patched_state(w, v);
    Form form = v.form;
    const char *name = fresh_name(w, "s"), *next = v.text;
    for (int k = 0; k < form.rank; k++)
        if (!never_varies(form.axis[k]) || one_in(4)) {
            next = spell("mean(%s, %d, keepdims = true)", next, k);
            form.axis[k] = fixed(1);
        }
    write_declaration(w, "state %s: %s = %s", name, type_of(form), ANY("0", "0.5", "normal(0, 1)"));
    Value before = let(w, v.form, "%s + sin(%s)", v.text, name);
    write_line(w, one_in(3) ? "if training { %s := 0.5 * %s + %s }" : "%s := 0.5 * %s + %s", name, name, next);
    return one_in(2) ? before : let(w, v.form, "%s * cos(%s)", before.text, name);
}

Move *const elementwise_moves[] = {smooth,        smooth,         kinked,  combined, combined, combined,   chosen,
                                   with_integers, with_constants, widened, noisy,    noisy,    with_state, NULL};
