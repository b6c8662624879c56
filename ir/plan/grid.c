#include "ir/plan/grid.h"

#include <math.h>

#include "ir/plan/resident.h"

enum {
    BLOCK = GRADC_RESIDENT_BLOCK,
    WIDE_BLOCK = 1024,
    SECTOR = 8, /* neighbouring threads that must read side by side, or bandwidth is lost */
    VECTOR_BYTES = 16,
    MOST_VECTORS = 12, /* that a thread holds in registers */
    MOST_PARTS = 512,
};

/* Enough to fill a large GPU, or those that stay resident on it. */
static double wanted_threads(const Kernel *kernel)
{
    return kernel->residence == RESIDENT_IN_BLOCK ? BLOCK : kernel->residence ? 1 << 16 : 1 << 18;
}

bool lies_in_vectors(const Kernel *kernel, const Buffer *buffer, Size address, int lanes)
{
    /* A caller's pointer may have any alignment. */
    bool aligned = buffer && buffer->kind != BUFFER_TABLE && !buffer->foreign && !buffer->encoding;
    if (lanes == 1 || !aligned || mentions_pick(kernel, address))
        return false;
    Size inner = kernel->index[kernel->rank - 1];
    address = kernel_size(kernel, address);
    Size step = size_slope(address, inner);
    return step && size_is(step, 1) && size_is_multiple(size_sub(address, inner), lanes);
}

static int choose_lanes(const Kernel *kernel)
{
    if (kernel->leaves.count + kernel->stores.count > 2 * MOST_VECTORS ||
        kernel_bound(kernel, ~0u) < (kernel->residence ? 2 * wanted_threads(kernel) : BLOCK))
        return 1;
    int lanes = VECTOR_BYTES / sizeof(float), vectors = 0;
    VEC_EACH (Expr *, leaf, kernel->leaves)
        lanes =
            (*leaf)->type == TYPE_F64 && lies_in_vectors(kernel, (*leaf)->buffer, (*leaf)->attr.size, 2) ? 2 : lanes;
    VEC_EACH (Expr *, leaf, kernel->leaves)
        vectors += lies_in_vectors(kernel, (*leaf)->buffer, (*leaf)->attr.size, lanes);
    VEC_EACH (Store, store, kernel->stores)
        vectors += lies_in_vectors(kernel, store->buffer, store->address, lanes);
    return vectors && vectors <= MOST_VECTORS && size_is_multiple(kernel_count(kernel, kernel->rank - 1), lanes) ? lanes
                                                                                                                 : 1;
}

static bool along_rows(const Kernel *kernel)
{
    return kernel->rank && kernel->serial & AXIS(kernel->rank - 1);
}

static double count_units(const Kernel *kernel, int lanes)
{
    return kernel_bound(kernel, ~kernel->serial) / (along_rows(kernel) ? 1 : lanes);
}

static double count_turns(const Kernel *kernel, int lanes)
{
    return kernel_bound(kernel, kernel->serial) / (along_rows(kernel) ? lanes : 1);
}

/* Only a light kernel fits in the few registers that each thread of a wide block has. */
static bool is_light(const Kernel *kernel, int lanes)
{
    return (kernel->leaves.count + 2 * kernel->stores.count) * lanes <= 16 && kernel->cost <= 24;
}

static Grid reduction_grid(const Kernel *kernel)
{
    int lanes = choose_lanes(kernel), members = 1, neighbours = along_rows(kernel) ? 1 : SECTOR;
    if (!kernel_splits(kernel) && !along_rows(kernel) &&
        count_units(kernel, lanes) * WIDE_BLOCK / SECTOR < wanted_threads(kernel))
        lanes = 1;
    double units = count_units(kernel, lanes), turns = count_turns(kernel, lanes);
    int most = (is_light(kernel, lanes) && !kernel->residence ? WIDE_BLOCK : BLOCK) / neighbours;
    while (along_rows(kernel) && members < WARP && 2 * members <= turns &&
           (kernel->residence != RESIDENT_IN_BLOCK || units * members < BLOCK))
        members *= 2;
    while (members < most && turns > 4 * members && units * members < wanted_threads(kernel))
        members *= 2;
    int threads = members * neighbours > BLOCK ? members * neighbours : BLOCK;
    return (Grid){GRID_TEAMS, lanes, threads, members, along_rows(kernel) ? 1 : threads / members};
}

static Grid scatter_grid(const Kernel *kernel)
{
    double units = count_units(kernel, 1), turns = count_turns(kernel, 1);
    if (turns <= WARP || (units >= wanted_threads(kernel) / 4. && !along_rows(kernel)))
        return (Grid){GRID_TEAMS, 1, BLOCK, 1, BLOCK};
    int owners = 1;
    while (owners < 4096 && turns > 16 * owners && fmax(units, WARP) * owners < wanted_threads(kernel) / 2.)
        owners *= 2;
    return (Grid){GRID_SCATTER, 1, BLOCK, owners, WARP};
}

Grid kernel_grid(const Kernel *kernel)
{
    if (!kernel->serial)
        return (Grid){GRID_TEAMS, choose_lanes(kernel), BLOCK, 1, BLOCK};
    if (!kernel_reduces(kernel))
        return scatter_grid(kernel);
    if (!store_finishes(kernel->stores.items, FINISH_PREFIXES))
        return reduction_grid(kernel);
    return along_rows(kernel) && count_turns(kernel, 1) >= WARP ? (Grid){GRID_SCAN, 1, BLOCK, WARP, 1}
                                                                : (Grid){GRID_TEAMS, 1, BLOCK, 1, BLOCK};
}

double grid_depth(const Kernel *kernel, Grid grid)
{
    double turns = count_turns(kernel, grid.lanes);
    return ceil(turns / grid.members) + (grid.kind == GRID_SCATTER ? turns / WARP / 8 : 0);
}

int64_t grid_parts(const Kernel *kernel)
{
    Grid grid = kernel_grid(kernel);
    double units = count_units(kernel, grid.lanes), team = along_rows(kernel) ? BLOCK : BLOCK / WARP;
    /* Short of this, the launch that merges the parts costs more than they save. */
    if (kernel->residence == RESIDENT_IN_BLOCK || grid_depth(kernel, grid) <= 24 ||
        units * grid.members >= wanted_threads(kernel) / 4.)
        return 1;
    return (int64_t)fmin(fmin(MOST_PARTS, wanted_threads(kernel) / (units * team)),
                         count_turns(kernel, grid.lanes) / (8 * team));
}
