/* A block has few warps to hide a wait behind, so each step costs the longer of its arithmetic and its chain of waits.
 * These constants are nominal: none has been fitted on a GPU. */
#include "passes/target/cuda/resident.h"

#include <math.h>

#include "ir/plan/grid.h"
#include "passes/target/cuda/seconds.h"
#include "passes/target/traffic.h"

#define GRID_BARRIER_SECONDS 1.3e-6
#define BLOCK_BARRIER_SECONDS 3e-8
#define FAR_LOAD_SECONDS 3e-7  /* from the second cache */
#define NEAR_LOAD_SECONDS 3e-8 /* from shared memory, or the first cache */
#define CHAINED_OP_SECONDS 2e-9
#define TILE_FLOPS_PER_SECOND (0.5 * GPU_FLOPS_PER_SECOND / GPU_RESIDENT_BLOCKS) /* at 4 x 4 results a thread */

static double sharing_blocks(Residence residence)
{
    return residence == RESIDENT_IN_GRID ? GPU_RESIDENT_BLOCKS : 1;
}

/* The pieces of some steps that run side by side. */
typedef struct {
    double count, all_seconds; /* were each block to share its multiprocessor */
    double longest, longest_alone;
} Pieces;

/* Each takes that long for its arithmetic, and that long for its chain of waits. */
static void add_pieces(Pieces *pieces, double count, double arithmetic, double chain)
{
    pieces->count += count;
    pieces->all_seconds += count * fmax(arithmetic, chain);
    pieces->longest = fmax(pieces->longest, count ? fmax(arithmetic, chain) : 0);
    pieces->longest_alone = fmax(pieces->longest_alone, count ? fmax(arithmetic / GRADC_RESIDENT_BLOCKS, chain) : 0);
}

static double pieces_seconds(Pieces pieces, Residence residence)
{
    const double blocks = sharing_blocks(residence);
    if (residence == RESIDENT_IN_GRID && pieces.count <= GPU_PROCESSORS)
        return pieces.longest_alone;
    return fmax(pieces.longest, ceil(pieces.count / blocks) * pieces.all_seconds / fmax(pieces.count, 1));
}

/* `sizes` are the batch, m, n and k. A smaller share of a tile reads more shared memory for its arithmetic. */
static void add_product(Pieces *pieces, ResidentTile tile, const double sizes[GROUPS], double load)
{
    const double steps = ceil(sizes[GROUP_K] / tile.k);
    const double reading = 2.0 * (tile.own_m + tile.own_n) / (tile.own_m * tile.own_n);
    add_pieces(pieces, sizes[GROUP_BATCH] * ceil(sizes[GROUP_M] / tile.m) * ceil(sizes[GROUP_N] / tile.n),
               steps * tile.k * tile.m * tile.n * (1 + reading) / TILE_FLOPS_PER_SECOND,
               2 * load + steps * (load + 2 * BLOCK_BARRIER_SECONDS + tile.k * CHAINED_OP_SECONDS));
}

/* Each of the tile's four choices is a power of two, and two bits of `number` give it. */
static bool tile_numbered(int number, int element, ResidentTile *tile)
{
    const int down = 8 << (number & 3), own_m = 1 << (number >> 2 & 3), own_n = 1 << (number >> 4 & 3);
    *tile = (ResidentTile){down * own_m, GRADC_RESIDENT_BLOCK / down * own_n, 8 << (number >> 6), own_m, own_n};
    return down <= 32 && own_m <= 4 && own_n <= 4 &&
           tile->k * ((tile->m + tile->n) * element + 32) <= GRADC_STAGED_BYTES;
}

Method choose_resident_method(const gradc_product *shape, MethodRequest request, Residence residence)
{
    const gradc_axes *groups[GROUPS] = {&shape->batch, &shape->m, &shape->n, &shape->k};
    double sizes[GROUPS] = {1, 1, 1, 1};
    for (int group = 0; group < GROUPS; group++)
        for (int k = 0; k < groups[group]->count; k++)
            sizes[group] *= (double)groups[group]->axis[k].size;
    Method best = {.seconds = INFINITY, .kind = METHOD_RESIDENT};
    for (int number = 0; number < 1 << 8; number++) {
        ResidentTile tile;
        Pieces pieces = {0};
        if (!tile_numbered(number, request.element_bytes, &tile))
            continue;
        add_product(&pieces, tile, sizes, residence == RESIDENT_IN_GRID ? FAR_LOAD_SECONDS : NEAR_LOAD_SECONDS);
        if (pieces_seconds(pieces, residence) < best.seconds) {
            best.seconds = pieces_seconds(pieces, residence);
            best.resident = tile;
        }
    }
    return best;
}

static bool is_on_chip(const Block *block)
{
    return block->residence && (block->on_chip || is_on_chip(block->outer));
}

static void add_call(Pieces *pieces, const Call *call, const Turn *turn, double load)
{
    double sizes[GROUPS] = {1, 1, 1, 1};
    for (int group = 0; group < GROUPS; group++)
        for (int k = 0; k < call->product->count[group]; k++)
            sizes[group] *= size_in_turn(call->product->axis[group][k].size, turn);
    add_product(pieces, call->method.resident, sizes, load);
}

static void add_kernel(Pieces *pieces, const Block *block, const Kernel *kernel, const Turn *turn, double load)
{
    const Grid grid = kernel_grid(kernel);
    const double depth = grid_depth(kernel, grid),
                 ops = kernel->cost + 3 * (kernel->leaves.count + kernel->stores.count);
    double turns = 1;
    for (int k = 0; k < kernel->rank; k++)
        turns *= size_in_turn(kernel_count(kernel, k), turn);
    const double count = ceil(turns / fmax(depth * grid.lanes * GRADC_RESIDENT_BLOCK, 1));
    const double traffic = is_on_chip(block) ? 0 : kernel_bytes(kernel, turn) / GPU_BYTES_PER_SECOND;
    add_pieces(pieces, count, fmax(turns * ops / GPU_OPS_PER_SECOND, traffic) * GPU_RESIDENT_BLOCKS / fmax(count, 1),
               load + depth * (load / 2 + ops * CHAINED_OP_SECONDS));
}

static double epilogue_seconds(const Kernel *kernel, const Turn *turn)
{
    double turns = 1;
    for (int k = 0; k < kernel->rank; k++)
        turns *= size_in_turn(kernel_count(kernel, k), turn);
    return turns * (kernel->cost + 6 * (kernel->leaves.count + kernel->stores.count)) / GPU_OPS_PER_SECOND;
}

double fused_product_seconds(const Step *product, const Turn *turn)
{
    Pieces pieces = {0};
    add_call(&pieces, product->call, turn, FAR_LOAD_SECONDS);
    const double bytes = step_traffic(product, turn) + step_traffic(product + 1, turn);
    return fmax(pieces_seconds(pieces, RESIDENT_IN_GRID) + FAR_LOAD_SECONDS + epilogue_seconds(product[1].kernel, turn),
                bytes / (0.8 * GPU_BYTES_PER_SECOND));
}

/* These tiles are slower than cuBLAS's, so it pays where launches or traffic take the time, and not arithmetic. */
bool fuse_cuda_product(const Block *block, Step *product, bool kept)
{
    enum { NARROW = 1 << 30 }; /* it counts in 32 bits */
    Call *call = product->call;
    if (block->residence) {
        call->unstored = !kept;
        return true;
    }
    const Call apart = *call;
    const double seconds = gpu_step_seconds(block, product) + gpu_step_seconds(block, product + 1);
    const gradc_product shape = product_at_bounds(call->product);
    call->method = choose_resident_method(&shape, (MethodRequest){.element_bytes = type_bytes(product->node->type)},
                                          RESIDENT_IN_GRID);
    call->unstored = !kept;
    product[1].epilogue = true;
    const int64_t largest = gradc_max(buffer_elements(call->c.buffer),
                                      gradc_max(buffer_elements(call->a.buffer), buffer_elements(call->b.buffer)));
    if (largest < NARROW && gpu_step_seconds(block, product) < 0.9 * seconds)
        return true;
    *call = apart;
    return product[1].epilogue = false;
}

typedef struct {
    const Block *body;
    const bool *waits;
} Barriers;

static double turn_seconds(const void *context, const Turn *turn)
{
    const Barriers *barriers = context;
    const Block *body = barriers->body;
    const double barrier = body->residence == RESIDENT_IN_GRID ? GRID_BARRIER_SECONDS : BLOCK_BARRIER_SECONDS;
    const double load = is_on_chip(body) ? NEAR_LOAD_SECONDS : FAR_LOAD_SECONDS;
    double seconds = barrier;
    Pieces pieces = {0};
    VEC_EACH (Step, step, body->steps) {
        if (barriers->waits[step - body->steps.items]) {
            seconds += pieces_seconds(pieces, body->residence) + barrier;
            pieces = (Pieces){0};
        }
        if (step->body)
            seconds += resident_loop_seconds(step->body, turn);
        else if (step->call)
            add_call(&pieces, step->call, turn, load);
        else if (step->epilogue)
            seconds += epilogue_seconds(step->kernel, turn) * GPU_RESIDENT_BLOCKS / sharing_blocks(body->residence);
        else if (!step_does_nothing(step))
            add_kernel(&pieces, body, step->kernel, turn, load);
    }
    return seconds + pieces_seconds(pieces, body->residence);
}

double resident_loop_seconds(const Block *body, const Turn *turn)
{
    Arena *arena = arena_new();
    const double all = sum_over_turns(body->index, body->count, body->samples, turn, turn_seconds,
                                      &(Barriers){body, find_barriers(arena, body, false)});
    arena_free(arena);
    const double turns = fmax(size_in_turn(body->count, turn), 1);
    return body->blocks ? all / turns * ceil(turns / body->blocks) : all;
}
