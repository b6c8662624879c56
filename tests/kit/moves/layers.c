/* Moves that use convolutions, windows and the built-in modules. */
#include "tests/kit/moves/writer.h"

/* The same value, with a constant size on that axis. */
static Value with_fixed(Writer *w, Value v, int axis, int multiple)
{
    Extent size = v.form.axis[axis];
    int most = w->most / (int)elements(without_axis(v.form, axis));
    if (never_varies(size) && size.low % multiple == 0 && (size.low > 1 || one_in(3)))
        return v;
    return resized(w, v, axis, fixed(multiple * random_extent(w, (most > 4 ? most : 4) / multiple).high));
}

static Value as_image(Writer *w, Value v)
{
    return v.form.rank >= 3 ? v : with_rank(w, v, between(3, 4));
}

typedef struct {
    Form kernel, stride, padding, dilation; /* a constant for each axis of the window */
    Form result;
} Window;

static Window random_window(Form image, bool pooling)
{
    Window window = {.result = image};
    bool plain = !pooling && one_in(3); /* 3 by 3, which has fast paths of its own */
    for (int k = 2; k < image.rank; k++) {
        int kernel = plain ? 3 : between(1, image.rank == 5 ? 3 : 4), stride = plain || one_in(2) ? 1 : between(2, 3);
        int dilation = plain || pooling || !one_in(4) ? 1 : 2, padding = below(pooling ? kernel / 2 + 1 : 3);
        int reach = dilation * (kernel - 1) + 1;
        while (image.axis[k].low + 2 * padding < reach)
            padding++;
        if (pooling && 2 * padding > kernel)
            kernel = reach = 1, padding = 0;
        window.kernel = with_new_axis(window.kernel, k - 2, fixed(kernel));
        window.stride = with_new_axis(window.stride, k - 2, fixed(stride));
        window.padding = with_new_axis(window.padding, k - 2, fixed(padding));
        window.dilation = with_new_axis(window.dilation, k - 2, fixed(dilation));
        window.result.axis[k] = extent_over(extent_plus(image.axis[k], fixed(2 * padding - reach + stride)), stride);
    }
    return window;
}

static Value convolved(Writer *w, Value v)
{
    int groups = one_in(3) ? between(2, 4) : 1;
    v = with_fixed(w, as_image(w, v), 1, groups);
    int inputs = v.form.axis[1].low;
    groups = one_in(6) ? inputs : groups;
    Window window = random_window(v.form, false);
    int room = w->most / (int)elements(without_axis(window.result, 1));
    int outputs = groups * random_extent(w, (room > 6 ? room : 6) / groups).high;
    Form filter = with_new_axis(with_new_axis(window.kernel, 0, fixed(inputs / groups)), 0, fixed(outputs));
    int fan_in = (int)elements(without_axis(filter, 0));
    const char *weights = one_in(6) && elements(filter) <= w->most
                              ? spell("%s / %d", fitted(w, earlier(w), filter).text, fan_in)
                              : new_weights(w, filter, fan_in);
    const char *bias = one_in(2) ? new_weights(w, (Form){1, {fixed(outputs)}}, 3) : "none";
    return let(w, with_axis(window.result, 1, fixed(outputs)), "conv(%s, %s, %s, %s, %s, %s, %d)", v.text, weights,
               bias, form_text(window.stride), form_text(window.padding), form_text(window.dilation), groups);
}

static Value enlarged(Writer *w, Value v)
{
    v = with_fixed(w, as_image(w, v), 1, 1);
    Form form = v.form, filter = {2, {v.form.axis[1], fixed(between(1, 5))}};
    if (one_in(3)) {
        for (int k = 2; k < form.rank; k++)
            form.axis[k] = extent_times(form.axis[k], fixed(2));
        return let_moved(w, v, form, "upsample(%s, 2)", v.text);
    }
    int kernel = between(1, form.rank == 5 ? 2 : 4), stride = between(1, 2), padding = below((kernel + 1) / 2);
    int dilation = one_in(4) ? 2 : 1, extra = below(stride > dilation ? stride : dilation);
    for (int k = 2; k < form.rank; k++) {
        filter = with_new_axis(filter, k, fixed(kernel));
        form.axis[k] = extent_plus(extent_times(form.axis[k], fixed(stride)),
                                   fixed(dilation * (kernel - 1) + 1 - stride - 2 * padding + extra));
    }
    const char *weights = new_weights(w, filter, (int)elements(without_axis(filter, 1)));
    const int groups = filter.axis[0].low % 2 || one_in(2) ? 1 : 2;
    return let(w, with_axis(form, 1, fixed(groups * filter.axis[1].low)),
               "conv_transpose(%s, %s, none, %d, %d, %d, %d, %d)", v.text, weights, stride, padding, extra, groups,
               dilation);
}

static Value resampled(Writer *w, Value v)
{
    v = as_image(w, v);
    Form form = v.form, sizes = {0};
    for (int k = 2; k < form.rank; k++) {
        form.axis[k] = random_extent(w, 2 * form.axis[k].high);
        sizes = with_new_axis(sizes, k - 2, form.axis[k]);
    }
    if (one_in(3))
        return let(w, form, "adaptive_%s_pool(%s, %s)", v.exact && one_in(2) ? "max" : "avg", v.text, form_text(sizes));
    return let(w, form, "interpolate(%s, %s, %s)", v.text, form_text(sizes),
               form.rank == 4 && one_in(2) ? ANY("\"bicubic\"", "\"bicubic\", true")
                                           : ANY("\"linear\"", "\"linear\", true"));
}

/* The points lie anywhere, so only a smooth kernel's gradient by them is alike in every build. */
static Value warped(Writer *w, Value v)
{
    v = with_rank(w, v, 4);
    const Form form = with_axis(with_axis(v.form, 2, random_extent(w, 4)), 3, random_extent(w, 5));
    const char *grid = new_weights(w, (Form){4, {form.axis[0], form.axis[2], form.axis[3], fixed(2)}}, 0);
    return let(w, form, "grid_sample(%s, %s, \"%s\", \"%s\", %s)", v.text, grid,
               w->style.single || one_in(3) ? "bicubic" : "bilinear", ANY("zeros", "border", "reflection"),
               ANY("true", "false"));
}

static Value pooled(Writer *w, Value v)
{
    v = as_image(w, v);
    Window window = random_window(v.form, true);
    return let(w, window.result, "%s_pool(%s, %s, %s, %s)", comparable(w, v) && !one_in(3) ? "max" : "avg", v.text,
               form_text(window.kernel), form_text(window.stride), form_text(window.padding));
}

static const char *new_layer(Writer *w, const char *module)
{
    const char *name = fresh_name(w, "layer");
    write_declaration(w, "%slayer %s = %s", one_in(8) ? "frozen " : "", name, module);
    return name;
}

/* A large eps keeps a norm of nearly equal values from magnifying their rounding. */
static Value normalised(Writer *w, Value v)
{
    if (v.form.rank < 2)
        return v;
    int kind = below(4), axis = kind < 2 ? v.form.rank - 1 : 1, groups = kind == 2 ? between(1, 3) : 1, least = 1;
    for (int k = 0; k < v.form.rank; k++)
        least *= k == 1 ? 1 : v.form.axis[k].low;
    if (kind == 3 && (least < 2 || w->in_grid))
        return v;
    v = with_fixed(w, v, axis, groups);
    const bool by_rows = least >= 2 * v.form.axis[0].low && one_in(2);
    const char *modules[] = {"LayerNorm(", "RMSNorm(", spell("GroupNorm(%d, ", groups),
                             by_rows ? "InstanceNorm(" : "BatchNorm("};
    return let(w, v.form, "%s(%s)", new_layer(w, spell("%s%d, eps = 0.1)", modules[kind], v.form.axis[axis].low)),
               v.text);
}

/* One layer serves every value of a width, so parameters are shared. */
static Value mixed(Writer *w, Value v)
{
    if (!v.form.rank)
        return v;
    v = with_fixed(w, v, v.form.rank - 1, 1);
    int width = v.form.axis[v.form.rank - 1].low;
    bool known = false;
    VEC_EACH (int, other, w->mixers)
        known |= *other == width;
    if (width * width > 4 * w->most)
        return v;
    if (!known) {
        VEC_PUSH(arena, w->mixers, width);
        write_declaration(w, "layer mix%d = Linear(%d, %d, bias = %s)", width, width, width, ANY("true", "false"));
    }
    return one_in(2) ? let(w, v.form, "mix%d(%s)", width, v.text)
                     : let(w, v.form, "mix%d(tanh(mix%d(%s)))", width, width, v.text);
}

static Value embedded(Writer *w, Value v)
{
    if (!v.form.rank)
        return v;
    int last = v.form.rank - 1, count = between(1, 9);
    v = with_fixed(w, v, last, 1);
    const char *table =
        new_layer(w, spell("Embedding(%d, %d%s)", count, v.form.axis[last].low, ANY("", ", padding_idx = 0")));
    return let(w, v.form, "%s + %s(%s)", v.text, table, new_index(w, without_axis(v.form, last), fixed(count)));
}

static Value attended(Writer *w, Value v)
{
    int row = v.form.rank - 2;
    if (row < 0 || elements(without_axis(v.form, row + 1)) * v.form.axis[row].high > 2 * w->most)
        return v;
    const char *keys = fitted(w, earlier(w), v.form).text, *places = spell("arange(%s)", v.form.axis[row].text);
    const char *mask = one_in(3) ? spell("(%s[:, none] * %s) %% 3 == 1", places, places) : "none";
    return let(w, v.form, "attention(sin(%s), %s, %s, %s, %s%s)", v.text, keys, v.text, ANY("true", "false"), mask,
               ANY("", "", spell(", cos(%s), 0.3", places), w->style.random ? ", dropout = 0.2" : ""));
}

static Value through_a_cell(Writer *w, Value v)
{
    v = with_fixed(w, with_rank(w, v, 2), 1, 1);
    int inputs = v.form.axis[1].low, hidden = between(1, 9);
    Value h = fitted(w, earlier(w), with_axis(v.form, 1, fixed(hidden)));
    if (one_in(2))
        return let(w, h.form, "%s(%s, %s)", new_layer(w, spell("GRUCell(%d, %d)", inputs, hidden)), v.text, h.text);
    const char *cell = new_layer(w, spell("LSTMCell(%d, %d)", inputs, hidden));
    return let(w, h.form, "%s(%s, %s, cos(%s))[0]", cell, v.text, h.text, h.text);
}

static Value over_time(Writer *w, Value v)
{
    v = with_fixed(w, with_rank(w, v, 3), 2, 1);
    const int hidden = between(1, 5), directions = between(1, 2);
    const char *module =
        spell("%s(%d, %d, %d, batch_first = %s, bidirectional = %s)", ANY("LSTM", "GRU"), v.form.axis[2].low, hidden,
              directions == 1 ? between(1, 2) : 1, ANY("true", "false"), directions == 2 ? "true" : "false");
    return let(w, with_axis(v.form, 2, fixed(directions * hidden)), "%s(%s)[0]", new_layer(w, module), v.text);
}

Move *const layer_moves[] = {convolved,      convolved,  convolved, enlarged, pooled,   pooled,
                             normalised,     normalised, mixed,     mixed,    embedded, attended,
                             through_a_cell, over_time,  resampled, warped,   NULL};
