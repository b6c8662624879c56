/* The state of a random model as it is written, and the moves that add to it. */
#ifndef TESTS_KIT_MOVES_WRITER_H
#define TESTS_KIT_MOVES_WRITER_H

#include "tests/kit/generator.h"
#include "tests/kit/kit.h"

/* An axis's size. Two are the same if their texts are. */
typedef struct {
    const char *text;
    int low, high;
} Extent;

enum { MOST_AXES = 5 };

typedef struct {
    int rank;
    Extent axis[MOST_AXES + 2];
} Form;

/* A float tensor of moderate values. */
typedef struct {
    const char *text;
    Form form;
    bool exact; /* nothing has rounded it, so every build compares it alike */
} Value;

typedef struct {
    Style style;
    Text declarations, body;
    VEC(Value) values; /* those in scope */
    int names, depth;
    int most;      /* elements of a value */
    int bounds[2]; /* of N and M */
    bool in_grid, in_function;
    VEC(int) mixers; /* the widths of the layers that `mixed` shares */
} Writer;

int below(int end);
int between(int low, int high);
bool one_in(int count);
#define ANY(...) ((const char *[]){__VA_ARGS__}[below(LENGTH(((const char *[]){__VA_ARGS__})))])

Extent fixed(int size);
Extent random_extent(const Writer *w, int most);
Extent extent_plus(Extent a, Extent b);
Extent extent_times(Extent a, Extent b);
Extent extent_over(Extent a, int divisor); /* rounded down */
bool same_extent(Extent a, Extent b);
bool never_varies(Extent extent);

int64_t elements(Form form);
Form random_form(const Writer *w, int rank);
Form with_axis(Form form, int axis, Extent extent);
Form with_new_axis(Form form, int axis, Extent extent);
Form without_axis(Form form, int axis);
const char *form_text(Form form);
const char *type_of(Form form);

/* The subscript that applies `index` to one axis. */
const char *on_axis(int axis, const char *index);

const char *fresh_name(Writer *w, const char *stem);
void write_declaration(Writer *w, const char *format, ...) PRINTF_LIKE(2, 3);
void write_line(Writer *w, const char *format, ...) PRINTF_LIKE(2, 3);

/* Writes `name = expression`, and brings the name into scope. */
Value let(Writer *w, Form form, const char *format, ...) PRINTF_LIKE(3, 4);
/* The same for an expression that only moves the elements of `from`. */
Value let_moved(Writer *w, Value from, Form form, const char *format, ...) PRINTF_LIKE(4, 5);

/* The same for a pattern, with `a` for each $ and `b` for each #. */
Value filled(Writer *w, Form form, const char *pattern, const char *a, const char *b);

Value earlier(Writer *w);
Value new_input(Writer *w, Form form);
const char *new_weights(Writer *w, Form form, int fan_in);
/* An integer tensor whose elements lie below `end`. */
const char *new_index(Writer *w, Form form, Extent end);

/* Whether every build takes the same side of a comparison of this value. */
bool comparable(const Writer *w, Value v);

const char *without_near_ties(Value v); /* of one that is comparable */

/* fit.c */
Value resized(Writer *w, Value v, int axis, Extent size);
Value with_rank(Writer *w, Value v, int rank);
Value fitted(Writer *w, Value v, Form form);
Value partner(Writer *w, Form form); /* an earlier value, made to broadcast to the form */

/* A move makes a new value from `v`, or returns `v` if it does not apply. A table ends in NULL. */
typedef Value Move(Writer *w, Value v);
extern Move *const elementwise_moves[];
extern Move *const axis_moves[];
extern Move *const view_moves[];
extern Move *const order_moves[];
extern Move *const layer_moves[];
extern Move *const loop_moves[];

/* Makes that many moves. */
void write_statements(Writer *w, int count);

#endif
