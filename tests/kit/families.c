/* Random models with the long axes and the depth that rolling, halos and bands need. Each value is called x, and the
 * text asks for its sizes, so that they need not be tracked here. */
#include "tests/kit/families.h"

static void write_input(Writer *w, const char *shape)
{
    write_declaration(w, "%sinput given: float[%s]", ANY("", "grad "), shape);
    write_line(w, "x = given");
}

static const char *new_layer(Writer *w, const char *layer)
{
    const char *name = fresh_name(w, "layer");
    write_declaration(w, "%slayer %s = %s", one_in(8) ? "frozen " : "", name, layer);
    return name;
}

/* ---- Images ---- */

typedef struct {
    Writer *w;
    int rank;
    int scale; /* how often it has been halved, less how often doubled */
} Image;

static const char *each_axis(const Image *image, int low, int high)
{
    Text list = {.arena = arena};
    for (int k = 0; k < image->rank; k++)
        text_printf(&list, "%s%d", k ? ", " : "[", between(low, high));
    return spell("%s]", text_string(&list));
}

static const char *same_conv(const Image *image, int channels)
{
    const int dilation = between(1, 2);
    return spell("Conv%dd(%d, 2, 3, padding = %d, dilation = %d)", image->rank, channels, dilation, dilation);
}

static void write_resampling(Image *image)
{
    Writer *w = image->w;
    const bool up = image->scale > 0 || (image->scale == 0 && image->rank < 3 && one_in(4));
    const int kernel = between(2, 3);
    image->scale += up ? -1 : 1;
    if (one_in(4))
        write_line(w, "x = interpolate(x, scale_factor = %s, mode = \"%s\")", up ? ANY("2", "1.5") : ANY("0.5", "0.75"),
                   image->rank == 2 && one_in(3) ? "bicubic" : "linear");
    else if (up && one_in(2))
        write_line(w, "x = upsample(x, %s)", each_axis(image, 1, image->rank == 1 ? 3 : 2));
    else if (up)
        write_line(
            w, "x = conv_transpose(x, %s, none, 2, %d, %d)",
            new_weights(w, (Form){2 + image->rank, {fixed(2), fixed(2), fixed(between(2, 4)), fixed(3), fixed(2)}}, 6),
            below(2), below(2));
    else if (one_in(2))
        write_line(w, "x = %s(x, %d, %s, %d)", ANY("max_pool", "avg_pool"), kernel, each_axis(image, 1, 2), below(2));
    else
        write_line(
            w, "x = %s(x)",
            new_layer(w, spell("Conv%dd(2, 2, %s, stride = %s, padding = %s)", image->rank, each_axis(image, 1, 4),
                               each_axis(image, 1, image->rank == 1 ? 3 : 2), each_axis(image, 0, 2))));
}

static void write_skip(const Image *image)
{
    Writer *w = image->w;
    write_line(w, "coarse = upsample(tanh(%s(max_pool(x, 2))), 2)", new_layer(w, same_conv(image, 2)));
    Text slices = {.arena = arena};
    for (int k = 0; k < image->rank; k++)
        text_printf(&slices, ", :coarse.shape[%d]", 2 + k);
    write_line(w, "x = %s(concat([x[:, :%s], coarse], axis = 1))", new_layer(w, same_conv(image, 4)),
               text_string(&slices));
}

static void write_image_step(Image *image)
{
    Writer *w = image->w;
    const int axis = 2 + below(image->rank);
    const char *space = spell("range(2, %d)", 2 + image->rank);
    switch (below(16)) {
    case 0:
    case 1:
    case 2: write_resampling(image); break;
    case 3: write_skip(image); break;
    case 4: write_line(w, "x = %s(x)", new_layer(w, ANY("BatchNorm(2)", "GroupNorm(1, 2)", "GroupNorm(2, 2)"))); break;
    case 5: write_line(w, "x = %s", ANY("gelu(x)", "softmax(x, axis = 1)", "silu(x)", "tanh(x)")); break;
    case 6: write_line(w, "x = %s", w->style.random ? "dropout(x, 0.25)" : "sin(x)"); break;
    case 7:
        write_line(w, "x = pad(x, %d, %d, %d, %s)", axis, below(3), below(3),
                   ANY("0", "0.5", "mode = \"replicate\"", "mode = \"reflect\""));
        break;
    case 8: write_line(w, "x = x%s - 0.5 * x%s", on_axis(axis, "1:"), on_axis(axis, ":-1")); break;
    case 9:
        write_line(w, "x = x * sigmoid(%s(x, %s, true))", ANY("mean", "max", "min", "norm", "var"),
                   ANY(space, spell("%d", axis)));
        break;
    case 10: write_line(w, "x = x + sin(arange(x.shape[-1]) * 0.3)"); break;
    case 11:
        write_line(w, "for block in %s { x += 0.5 * tanh(block(x)) }",
                   new_layer(w, spell("[%s for _ in range(%d)]", same_conv(image, 2), between(2, 5))));
        break;
    case 12:
        write_line(w, "x = x + 0.5 * %s",
                   ANY(spell("flip(x, %d)", axis), spell("softmax(x, %d)", axis), spell("tanh(cumsum(x, %d))", axis)));
        break;
    case 13:
        write_line(
            w, "x = %s(x)",
            new_layer(w, spell("Conv%dd(2, 2, %s, groups = %d)", image->rank, each_axis(image, 1, 3), between(1, 2))));
        break;
    default: write_line(w, "x = tanh(%s(x))", new_layer(w, same_conv(image, 2)));
    }
}

static void write_image(Writer *w)
{
    Image image = {w, between(1, 3), 0};
    static const int longest[] = {260, 44, 17};
    Text shape = {.arena = arena};
    for (int k = 0; k < image.rank; k++) {
        const int length = between(longest[image.rank - 1] * 3 / 4, longest[image.rank - 1]);
        write_declaration(w, "dim A%d %s %d", k, ANY("=", "<="), length);
        text_printf(&shape, ", A%d + 7", k);
    }
    write_input(w, spell("%d, 2%s", image.rank == 1 ? between(1, 2) : 1, text_string(&shape)));
    write_line(w, "x = %s(x)", new_layer(w, same_conv(&image, 2)));
    for (int steps = between(2, image.rank == 3 ? 3 : 6); steps > 0; steps--)
        write_image_step(&image);
}

/* ---- Stacks of layers ---- */

static const char *block_body(const Writer *w)
{
    return ANY("return x + tanh(second(gelu(first(norm(x)))))", "return tanh(second(first(x))) * (1 + 0.1 * k)",
               "return x + attention(first(x), second(x), norm(x), causal = true)",
               w->style.random ? "return x + dropout(sin(first(x)), 0.25)" : "return x + sin(first(x))",
               "return tanh(first(x) + shared(x) + sin(given[:, k % 4, none]))",
               "return tanh(batch(first(x)) + cos(given[:, 0, none] * k))",
               "h = x[0]\n    return for t in 0..x.shape[0] { h = tanh(second(h) + first(x[t])); yield h }",
               "for _ in 0..2 { x = x + 0.3 * tanh(first(x) * sin(second(given))) }\n    return x");
}

static void write_stack(Writer *w)
{
    write_declaration(w, "dim N <= %d\nlayer shared = Linear(4, 4)", between(3, 40));
    write_input(w, "N + 1, 4");
    for (int kind = 0; kind < 2; kind++)
        write_declaration(
            w,
            "module Block%d(k) {\n  layer first = Linear(4, 4)\n  %slayer second = Linear(4, 4)\n"
            "  layer norm = LayerNorm(4)\n  layer batch = BatchNorm(4)\n  fn forward(x) {\n    %s\n  }\n}",
            kind, ANY("", "", "frozen "), block_body(w));
    for (int stacks = between(1, 2); stacks > 0; stacks--) {
        const int depth = between(4, 9);
        const char *list = new_layer(
            w, spell("[%s for k in range(%d)]", ANY("Block0(k)", "Block1(k)", "[Block0(k), Block1(k)]"), depth));
        switch (below(6)) {
        case 0: write_line(w, "for k in range(%d) { x = %s[%d - k](x) }", depth, list, depth - 1); break;
        case 1: write_line(w, "x = %s(x) + 0.5 * %s(sin(x))", list, list); break;
        case 2: write_line(w, "x = %s(x) + 0.5 * %s[1](x)", list, list); break;
        case 3:
            write_line(w, "skips = []\nfor block in %s {\n  x = block(x)\n  skips += [x]\n}", list);
            write_line(w, "for k in range(%d) { x = tanh(%s[k](x) + skips[%d - k]) }", depth,
                       new_layer(w, spell("[Linear(4, 4) for _ in range(%d)]", depth)), depth - 1);
            break;
        default: write_line(w, "x = %s(x)", list);
        }
    }
}

/* ---- Scans ---- */

static void write_grid_step(Writer *w, int rank)
{
    static const char *const names[] = {"i", "j", "k"};
    Text head = {.arena = arena}, here = head, reads = head;
    for (int axis = 0; axis < rank; axis++) {
        text_printf(&head, "%s%s in 0..x.shape[%d]", axis ? ", " : "", names[axis], axis);
        text_printf(&here, "%s%s", axis ? ", " : "", names[axis]);
    }
    for (int read = 0; read < rank + below(2); read++) {
        text_printf(&reads, " + %s(h[", new_layer(w, "Linear(3, 3)"));
        for (int axis = 0; axis < rank; axis++)
            text_printf(&reads, "%s%s - %d", axis ? ", " : "", names[axis],
                        axis == read % rank ? between(1, 2) : one_in(4));
        text_add(&reads, "])");
    }
    const char *own =
        spell(ANY("x[%s]", "gelu(x[%s])", "x[%s] * cos(i * 0.3)", "x[%s] + mean(x[0])", "dropout(x[%s], 0.25)"),
              text_string(&here));
    own = w->style.random || !strstr(own, "dropout") ? own : spell("x[%s]", text_string(&here));
    write_line(w, "h = recur %s from %s {\n  yield tanh(%s%s)\n}\nx = h", text_string(&head),
               ANY("zeros([3])", "full([3], 0.5)", new_weights(w, (Form){1, {fixed(3)}}, 1)), own, text_string(&reads));
}

static void write_loop_step(Writer *w)
{
    const char *cell = new_layer(w, "Linear(3, 3)"), *gate = new_layer(w, "Linear(3, 3)");
    write_line(w, "h = %s\nx = for t in 0..x.shape[0] {", ANY("zeros(x.shape[1:])", "tanh(mean(x, 0))"));
    write_line(w, "  %s",
               ANY(spell("h = tanh(%s(h) + %s(x[t]))", cell, gate),
                   spell("for _ in 0..2 { h = tanh(%s(h) + %s(x[t]) * sin(t * 0.2)) }", cell, gate),
                   spell("h = 0.5 * %s(h) + %s(sin(x[t] + x[maximum(t - 1, 0)]))", cell, gate)));
    write_line(w, "  %syield h\n}\n%s", ANY("", "total += mean(h * h) / 20\n  "), ANY("", "total += mean(sin(h))"));
}

static void write_scans(Writer *w)
{
    const int rank = between(1, 3);
    write_declaration(w, "dim N %s %d\ndim M %s %d", ANY("=", "<="), between(9, rank == 1 ? 60 : 20), ANY("=", "<="),
                      between(2, 6));
    write_input(w, rank == 1 ? "N, 3" : rank == 2 ? "N, M, 3" : "N, M, 2, 3");
    for (int steps = between(1, 3); steps > 0; steps--) {
        if (one_in(3))
            write_loop_step(w);
        else
            write_grid_step(w, rank);
        write_line(w, "%s",
                   ANY("", "", "x = x * sigmoid(x)", "x = x - mean(x, 0)", "x = flip(x, 0)",
                       spell("x = %s(x)", new_layer(w, "Linear(3, 3)"))));
    }
}

void write_family(Writer *w, Kin kin)
{
    write_line(w, "total = 0");
    (kin == IMAGES ? write_image : kin == STACKS ? write_stack : write_scans)(w);
    write_line(w, "output y = %s", ANY("x", "mean(x, -1)", "mean(x * x)"));
    write_line(w, "loss = total + mean(sin(y)) + %s", ANY("mean(x * x)", "max(x)", "var(x, correction = 0)"));
}
