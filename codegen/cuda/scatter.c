/* A scatter with no atomics. Each address belongs to one of a unit's warps. Every warp looks through all the turns for
 * its own, and then makes those in order, with its lanes along a row where that lands in one piece. */
#include "codegen/cuda/threads.h"

enum { LOOKS = 8 }; /* the turns that each lane looks at, before the warp makes any */

static bool scatters_rows(Nest *n)
{
    bool rows = !(n->kernel->serial & AXIS(n->inner));
    VEC_EACH (Expr *, pick, n->kernel->picks)
        if (size_mentions(n->kernel->stores.items->address, (*pick)->symbol))
            rows = rows && !(value_of(n, *pick)->loops & AXIS(n->inner));
    return rows;
}

static void emit_looks(Threads *t)
{
    Nest *n = &t->n;
    Size address = n->kernel->stores.items->address;
    emit_line(&n->body, "unsigned own = 0;");
    emit_line(&n->body, "#pragma unroll");
    emit_open(&n->body, "for (int look = 0; look < %d; look++)", LOOKS);
    emit_line(&n->body, "const %s next = first + look * GRADC_WARP + lane, turn = next < turns ? next : turns - 1;",
              t->index);
    emit_indices(t, n->kernel->serial, "turn", 1);
    emit_address_values(n, address, ALL_AXES(n->kernel->rank));
    emit_line(&n->body, "own |= (unsigned)(gradc_owner(%s, %d) == owner && next < turns) << look;",
              nest_size(n, address), t->grid.members);
    emit_close(&n->body, "");
    n->values = (Map){0};
}

static void emit_own_turns(Threads *t, bool rows)
{
    Nest *n = &t->n;
    const Store *store = n->kernel->stores.items;
    emit_open(&n->body, "for (int look = 0; look < %d; look++)", LOOKS);
    emit_open(&n->body,
              "for (unsigned left = __ballot_sync(GRADC_WHOLE_WARP, own >> look & 1); left; left &= left - 1)");
    emit_line(&n->body, "const %s turn = first + look * GRADC_WARP + __ffs(left) - 1;", t->index);
    if (rows)
        emit_open(&n->body, "if (i%d + lane < %s)", n->inner, nest_size(n, kernel_count(n->kernel, n->inner)));
    else
        emit_open(&n->body, "if (!lane)");
    emit_indices(t, n->kernel->serial, "turn", 1);
    n->in_lanes = rows;
    emit_values(n, ALL_AXES(n->kernel->rank));
    emit_scalar_store(n, store, scalar_of(n, store->value));
    n->in_lanes = false;
    for (int depth = 0; depth < 3; depth++)
        emit_close(&n->body, "");
}

const char *emit_scatter(Threads *t)
{
    Nest *n = &t->n;
    bool rows = scatters_rows(n);
    int warps = t->grid.threads / WARP, owners = t->grid.members, lanes = rows ? WARP : 1;
    Size units = count_turns(t, ~n->kernel->serial, lanes);
    emit_line(&n->body, "const %s warp = %s * %d + threadIdx.x / GRADC_WARP, unit = warp / %d;", t->index,
              block_number(t), warps, owners);
    emit_line(&n->body, "const int lane = threadIdx.x %% GRADC_WARP, owner = warp %% %d;", owners);
    emit_indices(t, ~n->kernel->serial & ALL_AXES(n->kernel->rank), "unit", lanes);
    emit_turn_count(t, units, 1);
    emit_open(&n->body, "for (%s first = 0; first < turns; first += %d * GRADC_WARP)", t->index, LOOKS);
    emit_looks(t);
    emit_own_turns(t, rows);
    emit_close(&n->body, "");
    return arena_printf(n->arena, "(%s + %d) / %d", nest_size(n, size_times(units, owners)), warps - 1, warps);
}
