/* Moves that reduce, scan or contract axes. */
#include "tests/kit/moves/writer.h"

static Value reduced(Writer *w, Value v)
{
    Text axes = {.arena = arena};
    Form form = v.form;
    bool keep = one_in(2);
    int64_t count = 1;
    for (int k = v.form.rank, surely = v.form.rank ? below(k) : 0; k-- > 0;)
        if (k == surely || one_in(4)) {
            text_printf(&axes, "%s%d", axes.length ? ", " : "", one_in(3) ? k - v.form.rank : k);
            count *= v.form.axis[k].high;
            form = keep ? with_axis(form, k, fixed(1)) : without_axis(form, k);
        }
    if (!axes.length)
        return v;
    const char *rest = spell("[%s], %s", text_string(&axes), keep ? "true" : "false");
    switch (below(comparable(w, v) ? 10 : 6)) {
    case 0: return let(w, form, "sum(%s, %s) / %.1f", v.text, rest, pow((double)count, 0.8));
    case 1: return let(w, form, "%s(%s, %s)", ANY("mean", "logsumexp"), v.text, rest);
    case 2: return let(w, form, "log1p(var(%s, %s, correction = 0))", v.text, rest);
    case 3: return let(w, form, "norm(2 + sin(%s), %s) / %.1f", v.text, rest, 2 * sqrt((double)count));
    case 4: return let(w, form, "prod(1 + sin(%s) / %.1f, %s)", v.text, 1.0 + (double)count, rest);
    case 5: return let(w, form, "mean(%s, %s)", v.text, rest);
    case 6:
        return let(w, form, "mean(%s, %s) + sin(%s(%s, %s))", v.text, rest, ANY("argmax", "argmin"),
                   without_near_ties(v), rest);
    case 7: return let(w, form, "mean(%s, %s) * %s(%s > 0.0713, %s)", v.text, rest, ANY("any", "all"), v.text, rest);
    default: return let(w, form, "%s(%s, %s)", ANY("max", "min"), without_near_ties(v), rest);
    }
}

static Value along_an_axis(Writer *w, Value v)
{
    if (!v.form.rank)
        return v;
    int axis = below(v.form.rank);
    if (one_in(5))
        return let(w, v.form, "%s(1 + sin(%s) / %d, %d)", ANY("cumprod", "logcumsumexp"), v.text,
                   1 + v.form.axis[axis].high, axis);
    if (one_in(3))
        return let(w, v.form, "cumsum(%s, %d) / %.1f", v.text, axis, pow(v.form.axis[axis].high, 0.8));
    return let(w, v.form, "%s(%s, %d)", ANY("softmax", "log_softmax", "standard"), v.text, axis);
}

static Value changed_size(Writer *w, Value v)
{
    if (!v.form.rank)
        return v;
    int axis = below(v.form.rank);
    return resized(w, v, axis, random_extent(w, w->most / (int)elements(without_axis(v.form, axis))));
}

static Value multiplied(Writer *w, Value v)
{
    if (!v.form.rank)
        return v;
    int last = v.form.rank - 1;
    Extent depth = v.form.axis[last];
    Form right = {1, {depth}}, form = without_axis(v.form, last);
    if (!one_in(5)) {
        Extent columns = random_extent(w, w->most / (int)fmax(depth.high, (double)elements(form)));
        right = with_new_axis(right, 1, columns);
        form = with_new_axis(form, last, columns);
        for (int k = last - 2; k >= 0 && !one_in(3); k--)
            right = with_new_axis(right, 0, one_in(4) ? fixed(1) : v.form.axis[k]);
    }
    const char *other = fitted(w, earlier(w), right).text;
    return let(w, form, "tanh(%s @ %s / %.1f)", v.text, other, pow(depth.high, 0.8));
}

static Value with_itself(Writer *w, Value v)
{
    int last = v.form.rank - 1;
    if (last < 1 || elements(without_axis(v.form, last)) * v.form.axis[last - 1].high > w->most)
        return v;
    return let(w, with_axis(v.form, last, v.form.axis[last - 1]), "tanh(%s @ %s.T / %d)", v.text, v.text,
               v.form.axis[last].high);
}

/* Each of the value's axes is kept or summed, and is shared with any of the other operands. */
static Value contracted(Writer *w, Value v)
{
    Form labels = v.form, form = {0};
    if (labels.rank < MOST_AXES)
        labels = with_new_axis(labels, labels.rank, random_extent(w, (int)(2 * w->most / elements(labels))));
    Text spec = {.arena = arena}, operands = spec;
    text_printf(&spec, "%.*s", v.form.rank, "abcde");
    for (int operand = between(1, 2); operand > 0; operand--) {
        Form other = {0};
        char names[MOST_AXES + 1] = "";
        for (int k = 0; k < labels.rank; k++)
            if (one_in(2) || (k >= v.form.rank && operand == 1)) {
                int at = below(other.rank + 1);
                memmove(names + at + 1, names + at, (size_t)(other.rank - at));
                names[at] = (char)('a' + k);
                other = with_new_axis(other, at, labels.axis[k]);
            }
        text_printf(&spec, ",%s", names);
        text_printf(&operands, ", %s", one_in(2) ? new_weights(w, other, 1) : fitted(w, earlier(w), other).text);
    }
    text_add(&spec, "->");
    for (int k = 0, first = below(labels.rank); k < labels.rank; k++) {
        int label = (first + k) % labels.rank;
        if (!one_in(3) && elements(form) * labels.axis[label].high <= w->most) {
            text_printf(&spec, "%c", 'a' + label);
            form = with_new_axis(form, form.rank, labels.axis[label]);
        }
    }
    return let(w, form, "tanh(einsum(\"%s\", %s%s) / %.1f)", text_string(&spec), v.text, text_string(&operands),
               pow((double)elements(labels) / (double)elements(form), 0.8));
}

static Value as_a_loss(Writer *w, Value v)
{
    if (!v.form.rank)
        return v;
    int axis = below(v.form.rank);
    if (one_in(2)) {
        const char *target = new_index(w, without_axis(v.form, axis), v.form.axis[axis]);
        return let(w, v.form, "%s * cos(cross_entropy(%s, %s, axis = %d%s))", v.text, v.text, target, axis,
                   ANY("", ", ignore_index = 1", ", label_smoothing = 0.2",
                       spell(", weight = 2 + sin(arange(%s))", v.form.axis[axis].text)));
    }
    const char *other = fitted(w, earlier(w), v.form).text;
    return let(w, v.form, "%s - tanh(%s(%s, sigmoid(%s)))", v.text,
               ANY("mse", "bce_with_logits", "huber_loss", "kl_div"), v.text, other);
}

/* Class 0 is the blank. The labels are so few that they fit even if all are equal. */
static Value aligned(Writer *w, Value v)
{
    v = with_rank(w, v, 3);
    const Extent time = v.form.axis[0], batch = v.form.axis[1], classes = v.form.axis[2];
    const Extent most = extent_over(extent_plus(time, fixed(1)), 2);
    if (classes.low < 2 || time.high * batch.high * time.high > 4 * w->most)
        return v;
    const char *labels = new_index(w, (Form){2, {batch, most}}, extent_plus(classes, fixed(-1)));
    const char *lengths = new_index(w, (Form){1, {batch}}, extent_plus(most, fixed(1)));
    return let(w, (Form){1, {batch}}, "ctc_loss(log_softmax(%s), 1 + %s, none, %s, reduction = \"none\") / %d", v.text,
               labels, lengths, 2 * time.high);
}

Move *const axis_moves[] = {reduced,    reduced,     reduced,    along_an_axis, along_an_axis, changed_size, multiplied,
                            multiplied, with_itself, contracted, contracted,    as_a_loss,     aligned,      NULL};
