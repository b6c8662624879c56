/* The usual form of a kernel. Each unit has a team of threads, which share its serial turns and then merge their
 * reductions. A thread takes a few neighbouring elements at a time, its lanes, so as to load and store vectors. */
#include "codegen/cuda/threads.h"
#include "codegen/reduction.h"

enum { SHORT_SUM = 64 }; /* terms that a thread may add up in f32 */

static bool lanes_are_kept(const Threads *t)
{
    return t->grid.lanes > 1 && !(t->n.kernel->serial & AXIS(t->n.inner));
}

static Type merged_type(const Threads *t, const Store *store)
{
    bool is_long = grid_depth(t->n.kernel, t->grid) * (lanes_are_kept(t) ? 1 : t->grid.lanes) > SHORT_SUM;
    Type type = store->value->type;
    return !type_is_float(type) || (is_summed(store) && is_long) ? widest_accumulator(store) : type;
}

static const char *accumulator_type(const Threads *t, const Store *store)
{
    const char *type = c_type(merged_type(t, store));
    return store_finishes(store, FINISH_POSITION) ? arena_printf(t->n.arena, "gradc_best<%s, %s>", type, t->index)
                                                  : type;
}

static const char *accumulator(const Threads *t, int r)
{
    return arena_printf(t->n.arena, lanes_are_kept(t) ? "r%d[lane]" : "r%d", r);
}

static const char *merged(Threads *t, const Store *store, const char *old, const char *next)
{
    return store_finishes(store, FINISH_POSITION) ? arena_printf(t->n.arena, "gradc_better(%s, %s)", old, next)
                                                  : merged_scalars(&t->n, store, merged_type(t, store), old, next);
}

static void start_reduction(Threads *t, const Store *store, int r)
{
    Nest *n = &t->n;
    const char *start = reduction_start(n, store), *type = accumulator_type(t, store);
    if (store_finishes(store, FINISH_POSITION))
        start = arena_printf(n->arena, "{%s, %s}", start, t->index_max);
    Text each = {.arena = n->arena};
    for (int lane = 0; lane < t->grid.lanes; lane++)
        list_add(&each, "%s", start);
    if (lanes_are_kept(t))
        emit_line(&n->body, "%s r%d[] = {%s};", type, r, text_string(&each));
    else
        emit_line(&n->body, "%s r%d = %s;", type, r, start);
}

static void reduce(Threads *t, const Store *store, int r)
{
    Nest *n = &t->n;
    const char *x = scalar_of(n, store->value), *type = accumulator_type(t, store), *own = accumulator(t, r);
    if (store_finishes(store, FINISH_POSITION))
        x = arena_printf(n->arena, "%s{%s, (%s)(%s)}", type, x, t->index, nest_size(n, store->position));
    emit_line(&n->body, "%s = %s;", own, merged(t, store, own, x));
}

static const char *result_of(const Threads *t, const Store *store, int r)
{
    return arena_printf(t->n.arena, "(%s)%s%s", c_type(store->buffer->type), accumulator(t, r),
                        store_finishes(store, FINISH_POSITION) ? ".at" : "");
}

static bool stores_a_vector(const Threads *t, const Store *store)
{
    return lies_in_vectors(t->n.kernel, store->buffer, store->address, t->grid.lanes);
}

static const char *vector_load(Threads *t, Buffer *buffer, Size address)
{
    return arena_printf(t->n.arena, "gradc_load_vector<%d>(&%s)", t->grid.lanes, nest_element(&t->n, buffer, address));
}

static void load_vectors(Threads *t)
{
    Nest *n = &t->n;
    VEC_EACH (Expr *, leaf, n->kernel->leaves) {
        if (!lies_in_vectors(n->kernel, (*leaf)->buffer, (*leaf)->attr.size, t->grid.lanes))
            continue;
        int number = n->temporaries++;
        emit_line(&n->body, "GRADC_UNUSED const auto v%d = %s;", number,
                  vector_load(t, (*leaf)->buffer, (*leaf)->attr.size));
        value_of(n, *leaf)->name = arena_printf(n->arena, "v%d.lane[lane]", number);
    }
}

/* Stores are made either in each turn, or once the reductions are complete. */
static bool is_due(const Store *store, bool complete)
{
    return complete == (store->reduction && store->reduction->finish != FINISH_PREFIXES);
}

static void declare_stored_vectors(Threads *t, bool complete)
{
    Nest *n = &t->n;
    for (int r = 0; r < n->kernel->stores.count; r++) {
        const Store *store = &n->kernel->stores.items[r];
        if (!is_due(store, complete) || !stores_a_vector(t, store))
            continue;
        bool adds = size_is(store->keep, 1);
        emit_line(&n->body, "gradc_vector<%s, %d> out%d = %s;", c_type(store->buffer->type), t->grid.lanes, r,
                  adds ? vector_load(t, store->buffer, store->address) : "{}");
        if (!adds && may_add(store->keep)) {
            emit_line(&n->body, "if (%s)", nest_size(n, store->keep));
            emit_line(&n->body, "    out%d = %s;", r, vector_load(t, store->buffer, store->address));
        }
    }
}

static void store_vectors(Threads *t, bool complete)
{
    Nest *n = &t->n;
    for (int r = 0; r < n->kernel->stores.count; r++) {
        const Store *store = &n->kernel->stores.items[r];
        if (is_due(store, complete) && stores_a_vector(t, store))
            emit_line(&n->body, "gradc_store_vector(&%s, out%d);", nest_element(n, store->buffer, store->address), r);
    }
}

static void open_lanes(Threads *t, bool wanted)
{
    t->n.in_lanes = wanted;
    if (!wanted)
        return;
    emit_line(&t->n.body, "#pragma unroll");
    emit_open(&t->n.body, "for (int lane = 0; lane < %d; lane++)", t->grid.lanes);
}

static void close_lanes(Threads *t)
{
    if (t->n.in_lanes)
        emit_close(&t->n.body, "");
    t->n.in_lanes = false;
}

static void store_lane(Threads *t, const Store *store, int r, const char *value)
{
    if (stores_a_vector(t, store))
        emit_assignment(&t->n, store, arena_printf(t->n.arena, "out%d.lane[lane]", r), value);
    else
        emit_scalar_store(&t->n, store, value);
}

static void emit_turn(Threads *t)
{
    Nest *n = &t->n;
    load_vectors(t);
    declare_stored_vectors(t, false);
    open_lanes(t, t->grid.lanes > 1);
    emit_values(n, ALL_AXES(n->kernel->rank));
    for (int r = 0; r < n->kernel->stores.count; r++) {
        const Store *store = &n->kernel->stores.items[r];
        if (store->reduction)
            reduce(t, store, r);
        if (is_due(store, false))
            store_lane(t, store, r, !store->reduction ? scalar_of(n, store->value) : result_of(t, store, r));
    }
    close_lanes(t);
    store_vectors(t, false);
}

static void finish_reductions(Threads *t, Size units)
{
    Nest *n = &t->n;
    const Grid *grid = &t->grid;
    if (grid->members > 1) {
        open_lanes(t, lanes_are_kept(t));
        EACH_REDUCTION (store, n, r)
            emit_line(&n->body, "%s = gradc_merge<%d, %d, %d>(%s, [](auto a, auto b) { return %s; });",
                      accumulator(t, r), grid->threads, grid->stride, grid->members, accumulator(t, r),
                      merged(t, store, "a", "b"));
        close_lanes(t);
    }
    emit_line(&n->body, "if (%sunit >= %s)", grid->members > 1 ? "member || " : "", nest_size(n, units));
    emit_line(&n->body, "    return;");
    declare_stored_vectors(t, true);
    open_lanes(t, lanes_are_kept(t));
    EACH_REDUCTION (store, n, r)
        store_lane(t, store, r, result_of(t, store, r));
    close_lanes(t);
    store_vectors(t, true);
}

static void emit_serial_turns(Threads *t, Size units)
{
    Nest *n = &t->n;
    emit_turn_count(t, units, t->grid.lanes);
    EACH_REDUCTION (store, n, r)
        start_reduction(t, store, r);
    /* Several turns' loads are then in flight at once. A heavy turn has work enough to hide them. */
    emit_line(&n->body, "#pragma unroll %d",
              n->kernel->cost > 40 || n->kernel->leaves.count * t->grid.lanes > 16 ? 1
              : t->grid.threads > 512                                              ? 2
                                                                                   : 4);
    emit_open(&n->body, "for (%s turn = %s; turn < turns; turn += %d)", t->index, t->grid.members > 1 ? "member" : "0",
              t->grid.members);
    emit_indices(t, n->kernel->serial, "turn", t->grid.lanes);
    emit_turn(t);
    emit_close(&n->body, "");
    if (kernel_reduces(n->kernel) && !store_finishes(n->kernel->stores.items, FINISH_PREFIXES))
        finish_reductions(t, units);
}

/* Declares `unit`, `member` and the kept loops' indices, and returns the number of blocks. */
static const char *open_unit(Threads *t, Size units)
{
    Nest *n = &t->n;
    const Grid *grid = &t->grid;
    int teams = grid->threads / grid->members;
    const char *team = grid->members == 1 ? ""
                                          : arena_printf(n->arena, grid->stride == 1 ? " / %d" : " %% %d",
                                                         grid->stride == 1 ? grid->members : teams);
    emit_line(&n->body, "const %s unit = %s * %d + threadIdx.x%s;", t->index, block_number(t), teams, team);
    if (grid->members > 1)
        emit_line(&n->body, "const int member = threadIdx.x %c %d;", grid->stride == 1 ? '%' : '/',
                  grid->stride == 1 ? grid->members : teams);
    emit_indices(t, ~n->kernel->serial & ALL_AXES(n->kernel->rank), "unit", grid->lanes);
    if (size_is_fixed(units))
        return nest_size(n, size_ceil_div(units, teams));
    return arena_printf(n->arena, "(%s + %d) / %d", nest_size(n, units), teams - 1, teams);
}

const char *emit_teams(Threads *t)
{
    Nest *n = &t->n;
    Size units = count_turns(t, ~n->kernel->serial, t->grid.lanes);
    const char *blocks = open_unit(t, units);
    if (n->kernel->serial || kernel_reduces(n->kernel)) {
        emit_serial_turns(t, units);
    } else {
        emit_line(&n->body, "if (unit >= %s)", nest_size(n, units));
        emit_line(&n->body, "    return;");
        emit_turn(t);
    }
    return blocks;
}

/* Every lane takes part in each scan, so those past the row's end look at its last element and add nothing. */
const char *emit_scan(Threads *t)
{
    Nest *n = &t->n;
    const Store *store = n->kernel->stores.items;
    const char *type = c_type(widest_accumulator(store));
    Size units = count_turns(t, ~n->kernel->serial, 1);
    const char *blocks = open_unit(t, units);
    emit_turn_count(t, units, 1);
    emit_line(&n->body, "%s total = 0;", type);
    emit_open(&n->body, "for (%s first = 0; first < turns; first += GRADC_WARP)", t->index);
    emit_line(&n->body, "const bool within = first + member < turns;");
    emit_line(&n->body, "const %s turn = within ? first + member : turns - 1;", t->index);
    emit_indices(t, n->kernel->serial, "turn", 1);
    emit_values(n, ALL_AXES(n->kernel->rank));
    emit_line(&n->body, "const %s r0 = gradc_scan<%s>(within ? %s : 0, &total);", type, type,
              scalar_of(n, store->value));
    emit_open(&n->body, "if (within)");
    emit_scalar_store(n, store, result_of(t, store, 0));
    emit_close(&n->body, "");
    emit_close(&n->body, "");
    return blocks;
}
