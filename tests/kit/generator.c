#include "tests/kit/generator.h"

#include <stdlib.h>

#include "tests/kit/families.h"

static const struct {
    const char *call, *text;
} functions[] = {
    {"standard(", "fn standard(x, k) { return (x - mean(x, k, true)) * rsqrt(var(x, k, true, correction = 0) + 0.1) }"},
    {"steep(", "fn steep(x) { return tanh(x) }\ngrad fn steep(x, dy) { return dy * cos(x) }"},
    {"rounded(", "fn rounded(x) { return floor(x + 0.3171) }\ngrad fn rounded(x, dy) { return dy }"},
};

static Move *random_move(void)
{
    static Move *const *const tables[] = {elementwise_moves, elementwise_moves, axis_moves, axis_moves,
                                          view_moves,        view_moves,        view_moves, layer_moves,
                                          layer_moves,       loop_moves,        loop_moves, order_moves};
    Move *const *table = tables[below(LENGTH(tables))];
    int count = 0;
    while (table[count])
        count++;
    return table[below(count)];
}

/* A move may overshoot, so a value that has grown too large is cut down before the next. */
static Value within_room(Writer *w, Value v)
{
    while (elements(v.form) > 2 * w->most) {
        int axis = below(v.form.rank);
        v = resized(w, v, axis, random_extent(w, v.form.axis[axis].high / 2));
    }
    return v;
}

void write_statements(Writer *w, int count)
{
    while (count > 0) {
        Value v = within_room(w, earlier(w));
        count -= random_move()(w, v).text != v.text;
    }
}

static bool is_read(Writer *w, const char *name)
{
    const char *body = text_string(&w->body);
    int uses = 0;
    for (const char *at = body; (at = strstr(at, name)); at++)
        uses += !strchr("0123456789", at[strlen(name)]);
    return uses > (*name == 'v');
}

/* The loss takes in every value that nothing else reads, and a few that something does. */
static void write_ending(Writer *w)
{
    write_line(w, "output y = %s", VEC_LAST(w->values).text);
    if (one_in(2))
        write_line(w, "output z = %s", w->values.items[below(w->values.count)].text);
    write_line(w, "loss = mean(y ** 2)");
    VEC_EACH (Value, v, w->values)
        if (!is_read(w, v->text) || one_in(10))
            write_line(w, "loss += sum(sin(%s)) / %.1f", v->text, sqrt((double)elements(v->form)));
}

static void write_mixture(Writer *w)
{
    w->most = one_in(25) ? 12000 : one_in(3) ? 1500 : 250;
    w->bounds[0] = between(2, 9);
    w->bounds[1] = between(3, 35);
    write_declaration(w, "dim N <= %d\ndim M <= %d", w->bounds[0], w->bounds[1]);
    for (int inputs = between(1, 2); inputs > 0; inputs--)
        new_input(w, random_form(w, between(2, MOST_AXES)));
    write_statements(w, between(3, 10));
    write_ending(w);
}

const char *random_model(int seed, Style style)
{
    random_start(seed);
    Writer w = {style, .declarations.arena = arena, .body.arena = arena};
    write_declaration(&w, "precision %s", style.single ? "f32" : "f64");
    if (style.kin == MIXTURES)
        write_mixture(&w);
    else
        write_family(&w, style.kin);
    write_line(
        &w, "%s",
        ANY("", "optimizer sgd(lr = 0.1, momentum = 0.9, nesterov = true)", "optimizer sgd(lr = 0.1)",
            "optimizer adamw(clip_norm = 1)",
            style.random ? "optimizer rmsprop(momentum = 0.5, average = 0.9)" : "optimizer rmsprop(momentum = 0.5)"));
    for (int k = 0; k < LENGTH(functions); k++)
        if (strstr(text_string(&w.body), functions[k].call))
            write_declaration(&w, "%s", functions[k].text);
    return spell("%s\n%s", text_string(&w.declarations), text_string(&w.body));
}

Style style_of_seed(int seed)
{
    return (Style){seed % 6 == 0, true, seed % 2 ? IMAGES + seed / 2 % (KINS - 1) : MIXTURES};
}

void choose_seeds(int *first, int *last)
{
    if (getenv("SEEDS")) {
        char *end;
        *first = (int)strtol(getenv("SEEDS"), &end, 10);
        *last = *end ? (int)strtol(end + 1, NULL, 10) : *first;
    }
}

void for_each_random_model(int first, int last, void (*check)(const char *text))
{
    choose_seeds(&first, &last);
    for (int seed = first; seed <= last; seed++) {
        Arena *outer = arena;
        arena = arena_new();
        cr_log_info("seed %d", seed);
        const char *text = random_model(seed, (Style){.random = true});
        write_file(spell("seed%d.gdl", seed), text);
        check(text);
        arena_free(arena);
        arena = outer;
    }
}
