/* A kernel's loops. Threads share units: the turns of the outer loops that are not serial, times chunks of the
 * innermost one if that is not serial either. Long sums are taken in blocks, which are added up in f64. */
#include <inttypes.h>

#include "codegen/cpu/vectors.h"
#include "codegen/reduction.h"

enum {
    MAP_CHUNK = 4096, /* elements of the innermost loop in a unit */
    SMALL_CHUNK = 64, /* the same, where units would be too few */
    ROW_BLOCK = 2048, /* elements of a row that are summed in one vector */
    BLOCK_ROWS = 8,   /* rows that are summed in registers before they join their columns' totals */
    FEW_ROWS = 32,    /* that need no blocks */
    BAND_ROWS = 16,   /* that a transposing map takes side by side, so that it uses whole cache lines */
    CACHED_BYTES = 4 << 20,
};

typedef struct {
    Nest *n;
    Axes open;
    const char *from, *to; /* of the innermost loop, in this unit */
    int64_t chunk;
    int band; /* the loop of which a unit takes BAND_ROWS turns, or -1 */
} Loops;

static const char *count_of(Loops *l, int loop)
{
    return nest_size(l->n, kernel_count(l->n->kernel, loop));
}

static void open_range(Loops *l, int loop, const char *from, const char *to)
{
    Nest *n = l->n;
    bool vector = n->vector && loop == n->inner;
    emit_open(&n->body, "for (int64_t i%d = %s; i%d < %s; i%d%s)", loop, from, loop, to, loop,
              vector ? nest_form(n, " += v_lanes") : "++");
    if (vector && n->ragged)
        emit_line(&n->body, "GRADC_UNUSED const int64_t n = %s - i%d;", to, loop);
}

static void enter(Loops *l, int loop, const char *from, const char *to)
{
    open_range(l, loop, from, to);
    emit_values(l->n, l->open |= AXIS(loop));
}

static void enter_all(Loops *l, Axes loops)
{
    for (int k = 0; k < l->n->kernel->rank; k++)
        if (loops & AXIS(k))
            enter(l, k, "0", count_of(l, k));
}

static void leave(Loops *l, int count)
{
    while (count--)
        emit_close(&l->n->body, "");
}

static int64_t choose_chunk(const Nest *n)
{
    const Kernel *kernel = n->kernel;
    if (n->inner < 0 || kernel->serial & AXIS(n->inner))
        return 0;
    bool few = kernel->shared && kernel_bound(kernel, ~kernel->serial & ~AXIS(n->inner)) < 8 &&
               kernel_bound(kernel, AXIS(n->inner)) < 8 * COLUMN_CHUNK;
    return !kernel->serial ? MAP_CHUNK : few ? SMALL_CHUNK : COLUMN_CHUNK;
}

/* If the lanes of an access lie apart, the outer loop that runs along their cache lines or between them; or else -1. */
static int loop_along_lines(const Nest *n, const Buffer *buffer, Size address)
{
    Size step = buffer ? lane_step(n, address) : NULL;
    for (int k = 0; step && step->high > 1 && k < n->inner; k++) {
        Size slope = size_slope(kernel_size(n->kernel, address), n->kernel->index[k]);
        const int64_t count = kernel_count(n->kernel, k)->high;
        if (slope && size_is(slope, 1) && (step->high >= BAND_ROWS ? count >= BAND_ROWS / 2 : count == step->high))
            return k;
    }
    return -1;
}

/* A short row's lines are still in the first cache when the next row wants them. */
static int choose_band(const Nest *n)
{
    const Kernel *kernel = n->kernel;
    if (!n->vector || kernel->serial || kernel_reduces(kernel) || kernel_count(kernel, n->inner)->high < 8 * BAND_ROWS)
        return -1;
    int band = -1;
    VEC_EACH (Expr *, leaf, kernel->leaves)
        band = band < 0 ? loop_along_lines(n, (*leaf)->buffer, (*leaf)->attr.size) : band;
    VEC_EACH (Store, store, kernel->stores)
        band = band < 0 ? loop_along_lines(n, store->buffer, store->address) : band;
    return band;
}

/* Opens the loop over units, and finds each one's indices. */
static Units open_units(Loops *l, Sizes *sizes)
{
    Nest *n = l->n;
    const Kernel *kernel = n->kernel;
    Axes shared = ALL_AXES(kernel->rank) & ~kernel->serial;
    l->band = choose_band(n);
    l->chunk = l->band < 0 ? choose_chunk(n) : MAP_CHUNK / BAND_ROWS;
    bool chunked = l->chunk && kernel_count(kernel, n->inner)->high > l->chunk;
    if (l->chunk && !chunked)
        shared &= ~AXIS(n->inner);
    emit_values(n, 0);
    emit_open(&n->body, "for (int64_t unit = first; unit < last; unit++)");
    Size units = sizes->one;
    Units all = {.within = units, .turns = l->chunk}; /* if there is no loop to share, the one unit has them all */
    for (int k = kernel->rank; k-- > 0;) {
        if (!(shared & AXIS(k)))
            continue;
        all = (Units){.within = units, .turns = k == n->inner ? l->chunk : k == l->band ? BAND_ROWS : 1};
        Size count = size_ceil_div(kernel_count(kernel, k), all.turns);
        /* An empty axis leaves no units, but compilers would warn of a division by its size. */
        const char *index = size_is(units, 1) || size_is(units, 0)
                                ? "unit"
                                : arena_printf(n->arena, "unit / (%s)", nest_size(n, units));
        if (shared & ALL_AXES(k) && !size_is(count, 0))
            index = arena_printf(n->arena, "%s %% (%s)", index, nest_size(n, count));
        if (k == n->inner)
            emit_line(&n->body, "const int64_t from = %s * %" PRId64 ", to = gradc_min(from + %" PRId64 ", %s);", index,
                      l->chunk, l->chunk, count_of(l, k));
        else if (k == l->band)
            emit_line(&n->body, "const int64_t top = %s * %d, bottom = gradc_min(top + %d, %s);", index, BAND_ROWS,
                      BAND_ROWS, count_of(l, k));
        else
            emit_line(&n->body, "GRADC_UNUSED const int64_t i%d = %s;", k, index);
        units = size_mul(units, count);
    }
    shared &= l->band < 0 ? ~0u : ~AXIS(l->band);
    l->from = chunked ? "from" : "0";
    l->to = chunked ? "to" : n->inner < 0 ? NULL : count_of(l, n->inner);
    emit_values(n, l->open = n->inner < 0 ? 0 : shared & ~AXIS(n->inner));
    all.count = units;
    return all;
}

static void line(Nest *n, const char *text)
{
    emit_line(&n->body, "%s", text);
}

static const char *accumulator(const Nest *n, int r)
{
    return arena_printf(n->arena, "r%d", r);
}

static void merge_vector(Nest *n, const Store *store, const char *into, const char *x)
{
    const char *form = with_prefix(n, op_info[store->reduction->merge].vector_form);
    emit_line(&n->body, "%s = %s;", into, spell_form(n->arena, form, n->real, n->real, (const char *[]){into, x}));
}

/* Whether an argmax meets its positions in order, from 0. Then the first of equals is the one that it has already. */
static bool positions_rise(const Nest *n, const Store *store)
{
    const Kernel *kernel = n->kernel;
    Size expected = store->position->table->zero;
    for (int k = 0; k < kernel->rank; k++)
        if (kernel->serial & AXIS(k))
            expected = size_add(size_mul(expected, kernel_count(kernel, k)), kernel->index[k]);
    return kernel_size(kernel, store->position) == expected;
}

static void start_reduction(Nest *n, const Store *store, int r)
{
    if (n->vector)
        line(n, nest_form(n, "v_vec r%d = v_splat(%s);", r, reduction_start(n, store)));
    else
        emit_line(&n->body, "%s r%d = %s;", c_type(widest_accumulator(store)), r, reduction_start(n, store));
    if (store_finishes(store, FINISH_POSITION))
        line(n, n->vector
                    ? nest_form(n, "v_int at%d = v_int_splat(%s);", r, positions_rise(n, store) ? "0" : "INT32_MAX")
                    : nest_form(n, "int64_t at%d = INT64_MAX;", r));
}

static void reduce_scalar(Nest *n, const Store *store, int r)
{
    const char *x = scalar_of(n, store->value);
    bool is_float = type_is_float(store->value->type);
    if (store_finishes(store, FINISH_POSITION)) {
        const char *at = nest_size(n, store->position);
        line(n, is_float ? nest_form(n, "if (gradc_beats(%s, %s, r%d, at%d))", x, at, r, r)
                         : nest_form(n, "if (gradc_order(%s, r%d) + (%s < at%d) > 0)", x, r, at, r));
        emit_line(&n->body, "    r%d = %s, at%d = %s;", r, x, r, at);
    } else {
        emit_line(&n->body, "r%d = %s;", r, merged_scalars(n, store, widest_accumulator(store), accumulator(n, r), x));
    }
}

static void reduce_vector(Nest *n, const Store *store, int r)
{
    const char *x = vector_of(n, store->value);
    if (n->ragged && n->kernel->serial & AXIS(n->inner))
        x = nest_form(n, "v_select(v_first(n), %s, v_splat(%s))", x, reduction_start(n, store));
    if (store_finishes(store, FINISH_POSITION)) {
        const char *at = vector_ramp(n, store->position);
        if (n->ragged && n->kernel->serial & AXIS(n->inner) && !positions_rise(n, store))
            at = nest_form(n, "v_int_select(v_first(n), %s, v_int_splat(INT32_MAX))", at);
        line(n, nest_form(n, "v_argmax_%s(&r%d, &at%d, %s, %s);", positions_rise(n, store) ? "next" : "step", r, r, x,
                          at));
    } else {
        merge_vector(n, store, accumulator(n, r), x);
    }
}

static void store_result(Nest *n, const Store *store, const char *value)
{
    emit_scalar_store(n, store, arena_printf(n->arena, "(%s)%s", c_type(store->buffer->type), value));
}

static const char *result_name(const Nest *n, const Store *store, int r)
{
    return arena_printf(n->arena, "%s%d", store_finishes(store, FINISH_POSITION) ? "at" : "r", r);
}

/* Prefetches `ahead` turns of the loop `rows`, in a large buffer that the innermost loop steps through by `step`. */
static void fetch_ahead(Nest *n, Buffer *buffer, Size address, int64_t step, int rows, int ahead)
{
    Size own = buffer ? lane_step(n, address) : NULL;
    Size row = own && size_is(own, step) ? size_slope(kernel_size(n->kernel, address), n->kernel->index[rows]) : NULL;
    if (row && row->count && buffer->bytes > CACHED_BYTES && !gradc_has_scales(buffer->encoding))
        emit_line(&n->body, "GRADC_FETCH_AHEAD(&%s, %s);", nest_element(n, buffer, address),
                  nest_size(n, size_times(row, ahead)));
}

static void fetch_reads_ahead(Nest *n, int64_t step, int rows, int ahead)
{
    VEC_EACH (Expr *, leaf, n->kernel->leaves)
        if (value_of(n, *leaf)->name)
            fetch_ahead(n, (*leaf)->buffer, (*leaf)->attr.size, step, rows, ahead);
}

/* What the innermost turn does, once its values are there. */
static void emit_turn(Nest *n)
{
    /* The processor does not foresee short rows that are each read backwards. */
    if (n->inner > 0 && kernel_count(n->kernel, n->inner)->high <= ROW_BLOCK)
        fetch_reads_ahead(n, -1, n->inner - 1, BLOCK_ROWS);
    for (int r = 0; r < n->kernel->stores.count; r++) {
        const Store *store = &n->kernel->stores.items[r];
        if (store->reduction)
            (n->vector ? reduce_vector : reduce_scalar)(n, store, r);
        else if (n->vector)
            emit_vector_store(n, store, vector_of(n, store->value));
        else
            emit_scalar_store(n, store, scalar_of(n, store->value));
        if (store_finishes(store, FINISH_PREFIXES))
            store_result(n, store, result_name(n, store, r));
    }
}

/* No reduction: the serial loops, if any, scatter. */
static void emit_map(Loops *l)
{
    Axes serial = l->n->kernel->serial;
    enter_all(l, serial);
    if (l->chunk)
        enter(l, l->n->inner, l->from, l->to);
    if (l->band >= 0)
        enter(l, l->band, "top", "bottom");
    emit_turn(l->n);
    leave(l, __builtin_popcount(serial) + (l->chunk != 0) + (l->band >= 0));
}

/* Each result is reduced whole, in a register. */
static void emit_whole_reductions(Loops *l)
{
    Nest *n = l->n;
    if (l->chunk)
        enter(l, n->inner, l->from, l->to);
    EACH_REDUCTION (store, n, r)
        start_reduction(n, store, r);
    enter_all(l, n->kernel->serial);
    emit_turn(n);
    leave(l, __builtin_popcount(n->kernel->serial));
    EACH_REDUCTION (store, n, r)
        if (!store_finishes(store, FINISH_PREFIXES))
            (n->vector ? emit_vector_store : store_result)(n, store, result_name(n, store, r));
    leave(l, l->chunk != 0);
}

static void finish_row(Nest *n, const Store *store, int r)
{
    if (is_summed(store))
        store_result(n, store, arena_printf(n->arena, "total%d", r));
    else if (store_finishes(store, FINISH_POSITION))
        store_result(n, store, nest_form(n, "%s(r%d, at%d)", with_prefix(n, store->reduction->across_lanes), r, r));
    else
        store_result(n, store, nest_form(n, "%s(r%d)", with_prefix(n, store->reduction->across_lanes), r));
}

/* The vectors run along a reduced axis. */
static void emit_row_reductions(Loops *l)
{
    Nest *n = l->n;
    Axes outer = n->kernel->serial & ~AXIS(n->inner);
    bool blocked = kernel_count(n->kernel, n->inner)->high > ROW_BLOCK;
    EACH_REDUCTION (store, n, r) {
        if (is_summed(store))
            emit_line(&n->body, "double total%d = 0;", r);
        else
            start_reduction(n, store, r);
    }
    enter_all(l, outer);
    if (blocked) {
        emit_open(&n->body, "for (int64_t block = 0; block < %s; block += %d)", l->to, ROW_BLOCK);
        emit_line(&n->body, "const int64_t end = gradc_min(block + %d, %s);", ROW_BLOCK, l->to);
    }
    EACH_REDUCTION (store, n, r)
        if (is_summed(store))
            start_reduction(n, store, r);
    enter(l, n->inner, blocked ? "block" : "0", blocked ? "end" : l->to);
    emit_turn(n);
    leave(l, 1);
    EACH_REDUCTION (store, n, r)
        if (is_summed(store))
            line(n, nest_form(n, "total%d += %s(r%d);", r, with_prefix(n, store->reduction->across_lanes), r));
    leave(l, __builtin_popcount(outer) + blocked);
    EACH_REDUCTION (store, n, r)
        finish_row(n, store, r);
}

static void declare_columns(Nest *n, const Store *store, int r, int64_t width)
{
    if (is_summed(store)) {
        emit_line(&n->body, "double totals%d[%" PRId64 "] = {0};", r, width);
        return;
    }
    line(n, nest_form(n, "v_vec best%d[%" PRId64 " / v_lanes];", r, width));
    if (store_finishes(store, FINISH_POSITION))
        line(n, nest_form(n, "v_int where%d[%" PRId64 " / v_lanes];", r, width));
    line(n, nest_form(n, "for (int k = 0; k < %" PRId64 " / v_lanes; k++)", width));
    const char *where =
        store_finishes(store, FINISH_POSITION) ? nest_form(n, ", where%d[k] = v_int_splat(INT32_MAX)", r) : "";
    line(n, nest_form(n, "    best%d[k] = v_splat(%s)%s;", r, reduction_start(n, store), where));
}

static void merge_column(Nest *n, const Store *store, int r, const char *column)
{
    const char *slot = nest_form(n, "[%s / v_lanes]", column);
    if (is_summed(store))
        line(n, nest_form(n, "v_add_to_doubles(&totals%d[%s], r%d);", r, column, r));
    else if (store_finishes(store, FINISH_POSITION))
        line(n, nest_form(n, "v_argmax_step(&best%d%s, &where%d%s, r%d, at%d);", r, slot, r, slot, r, r));
    else
        merge_vector(n, store, arena_printf(n->arena, "best%d%s", r, slot), accumulator(n, r));
}

static void finish_column(Nest *n, const Store *store, int r, const char *column)
{
    if (is_summed(store))
        emit_vector_store(n, store, nest_form(n, "v_load_doubles(&totals%d[%s])", r, column));
    else
        emit_vector_store(
            n, store,
            nest_form(n, "%s%d[%s / v_lanes]", store_finishes(store, FINISH_POSITION) ? "where" : "best", r, column));
}

/* The vectors run along a kept axis, and there are many rows: memory is read in order, a few rows at a time. */
static void emit_column_reductions(Loops *l)
{
    Nest *n = l->n;
    int rows = 31 - __builtin_clz(n->kernel->serial);
    Axes outer = n->kernel->serial & ~AXIS(rows);
    int64_t width = gradc_min(l->chunk, (kernel_count(n->kernel, n->inner)->high + 15) / 16 * 16);
    int block = width <= 128 ? 2 * BLOCK_ROWS : BLOCK_ROWS;
    const char *column = arena_printf(n->arena, l->from[0] == '0' ? "i%d" : "(i%d - from)", n->inner);
    EACH_REDUCTION (store, n, r)
        declare_columns(n, store, r, width);
    enter_all(l, outer);
    emit_open(&n->body, "for (int64_t block = 0; block < %s; block += %d)", count_of(l, rows), block);
    emit_line(&n->body, "const int64_t end = gradc_min(block + %d, %s);", block, count_of(l, rows));
    enter(l, n->inner, l->from, l->to);
    EACH_REDUCTION (store, n, r)
        start_reduction(n, store, r);
    enter(l, rows, "block", "end");
    fetch_reads_ahead(n, 1, rows, block); /* rows that are read side by side defeat the processor's own prefetching */
    VEC_EACH (Store, store, n->kernel->stores)
        if (!store->buffer->alias)
            fetch_ahead(n, store->buffer, store->address, 1, rows, block);
    emit_turn(n);
    leave(l, 1);
    EACH_REDUCTION (store, n, r)
        merge_column(n, store, r, column);
    leave(l, __builtin_popcount(outer) + 2);
    open_range(l, n->inner, l->from, l->to);
    EACH_REDUCTION (store, n, r)
        finish_column(n, store, r, column);
    leave(l, 1);
}

Units emit_loops(Nest *n)
{
    Loops l = {.n = n};
    const Kernel *kernel = n->kernel;
    const Units units = open_units(&l, n->unit->build->model->sizes);
    if (!kernel_reduces(kernel))
        emit_map(&l);
    else if (n->vector && !l.chunk)
        emit_row_reductions(&l);
    else if (n->vector && kernel_bound(kernel, kernel->serial) > FEW_ROWS)
        emit_column_reductions(&l);
    else
        emit_whole_reductions(&l);
    leave(&l, 1);
    return units;
}
