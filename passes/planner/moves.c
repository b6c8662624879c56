#include "passes/planner/moves.h"

#include <math.h>

#include "ir/plan/peak.h"
#include "ir/views.h"
#include "passes/planner/chain_ends.h"

enum { SMALLEST_TILE = 256 };
#define PRICELESS 1.0 /* seconds for a byte */

static int64_t largest_buffer(const Block *block)
{
    int64_t largest = 0;
    VEC_EACH (Buffer *, buffer, block->buffers)
        if ((*buffer)->first >= 0 && buffer_holds(*buffer) == HOLDS_VALUE)
            largest = gradc_max(largest, (*buffer)->bytes);
    VEC_EACH (Step, step, block->steps)
        largest = step->body ? gradc_max(largest, largest_buffer(step->body)) : largest;
    return largest;
}

/* Whether anything slides along an axis. A loop may, and a view that is shifted or resampled. */
static bool has_windows(const Graph *graph)
{
    EACH_NODE (node, graph) {
        for (int k = 0; k < node_map_length(node); k++)
            if (node->attr.map[k]->axes && entry_axis(node->attr.map[k]) < 0)
                return true;
        if (node_is_convolution(node) || node->op == OP_LOOP)
            return true;
    }
    return false;
}

/* Each crop sends back its own share of a halo's gradient. Mixed precision would round those apart, and change results.
 */
static bool may_crop(const Problem *problem)
{
    return !(problem->derivatives && problem->derivatives->mixed) && has_windows(problem->graph);
}

Breakdown breakdown_of(const Problem *problem, const Trial *trial, const double *prices)
{
    Breakdown peak = {.share[PEAK_ALL] = 1,
                      .target = &problem->lower.target,
                      .prices = prices,
                      .has_reach = may_crop(problem),
                      .bytes = trial->plan->root->peak_bytes,
                      .largest_anywhere = largest_buffer(trial->plan->root)};
    peak.has_phases = has_phases(trial->arena, problem->graph);
    peak.has_chains = machine_of(peak.target)->resident_blocks && may_have_chains(problem->graph);
    Residents residents = residents_at_peak(trial->arena, trial->plan);
    VEC_EACH (Resident, r, residents) {
        double share = (double)resident_bytes(r) / (double)peak.bytes;
        peak.share[PEAK_TAPES] += r->holds == HOLDS_TAPE ? share : 0;
        if (r->holds == HOLDS_TAPE && r->node->shape.rank)
            peak.tape_turns = gradc_max(peak.tape_turns, share > 0.05 ? r->node->shape.axis[0]->high : 0);
        peak.share[PEAK_PACKED] += r->holds == HOLDS_PACKED ? share : 0;
        peak.share[PEAK_SCRATCH] += r->holds == HOLDS_SCRATCH ? share : 0;
        peak.share[PEAK_STAGED] += r->holds == HOLDS_STAGED ? share : 0;
        peak.share[PEAK_PIECES] += r->holds == HOLDS_PIECE ? share : 0;
        peak.share[PEAK_STORED] +=
            r->holds == HOLDS_VALUE && !r->node->adjoint && r->buffer->last - r->buffer->first > 8 ? share : 0;
        peak.share[PEAK_LANES] += r->copies > 1 ? share : 0;
        if (r->holds == HOLDS_VALUE && share > peak.share[PEAK_LARGEST]) {
            peak.share[PEAK_LARGEST] = share;
            peak.largest_bytes = resident_bytes(r);
        }
    }
    return peak;
}

static int64_t power_below(int64_t bytes)
{
    return bytes < 2 ? 1 : (int64_t)1 << (63 - __builtin_clzll((uint64_t)bytes));
}

static bool shorten_tapes(Choices *c, const Breakdown *peak)
{
    const double *price = peak->prices;
    while (*price <= c->tape.price)
        price++;
    c->tape.price = *price;
    return peak->share[PEAK_TAPES] > 0.15 && isfinite(*price) && !c->tape.snapshots;
}

static bool lengthen_tapes(Choices *c, const Breakdown *peak)
{
    const double old = c->tape.price;
    if (c->tape.snapshots) {
        c->tape.snapshots = 0;
        return true;
    }
    c->tape.price = 0;
    for (const double *price = peak->prices; *price < old; price++)
        c->tape.price = *price;
    return old > 0;
}

static bool keep_only_carried(Choices *c, const Breakdown *peak)
{
    bool moved = c->tape.price < CARRIED_PRICE;
    c->tape.price = CARRIED_PRICE;
    c->lift = c->group ? c->lift : LIFT_NOTHING;
    return peak->share[PEAK_TAPES] > 0.15 && moved;
}

static bool take_snapshots(Choices *c, const Breakdown *peak)
{
    int64_t slots = c->tape.snapshots;
    c->tape.price = fmax(c->tape.price, CARRIED_PRICE);
    c->lift = c->group ? c->lift : LIFT_NOTHING;
    c->tape.snapshots = !slots       ? 4096
                        : slots > 64 ? slots / 4
                        : slots > 16 ? slots / 2
                        : slots > 6  ? slots * 3 / 4
                                     : slots - 1;
    return peak->share[PEAK_TAPES] > 0.15 && c->tape.snapshots >= 2;
}

static bool shorten_segments(Choices *c, const Breakdown *peak)
{
    c->segment = c->segment ? c->segment / 2 : power_below(peak->bytes / 3);
    return (peak->share[PEAK_STORED] > 0.3 || c->segment < peak->bytes / 4) && peak->share[PEAK_TAPES] < 0.9 &&
           c->segment >= SMALLEST_TILE;
}

static bool lengthen_segments(Choices *c, const Breakdown *peak)
{
    const bool moved = c->segment;
    c->segment = c->segment < peak->bytes / 4 ? 2 * c->segment : 0;
    return moved;
}

/* Whatever else was cut to suit the whole values no longer needs to be. */
static bool crop_smaller(Choices *c, const Breakdown *peak)
{
    if (!c->crop)
        c->over = c->segment = 0;
    c->crop = c->crop ? c->crop / 2 : power_below(peak->bytes / 2);
    return peak->has_reach && c->crop >= 16 * SMALLEST_TILE;
}

/* Not on one thread, whose search is for the least budget and has no effort to spare. */
static bool crop_larger(Choices *c, const Breakdown *peak)
{
    c->crop *= 2;
    return c->crop && c->threads > 1 && peak->has_reach;
}

static bool cut_whole_finer(Choices *c, const Breakdown *peak)
{
    (void)peak;
    c->tiles = c->tiles >= 64 ? 4 * c->tiles : c->tiles ? 2 * c->tiles : 2;
    return c->tiles <= 1 << 20;
}

static bool tile_smaller_values(Choices *c, const Breakdown *peak)
{
    c->over = power_below(c->over ? gradc_min(c->over / 2, peak->largest_bytes / 2) : peak->largest_bytes / 2);
    return peak->share[PEAK_LARGEST] > 0.06 && c->over >= SMALLEST_TILE;
}

static bool tile_largest_values(Choices *c, const Breakdown *peak)
{
    c->over = power_below(c->over ? c->over / 2 : peak->largest_anywhere - 1);
    return peak->share[PEAK_TAPES] < 0.7 && c->over >= SMALLEST_TILE;
}

static bool chain_products(Choices *c, const Breakdown *peak)
{
    const bool moved = !c->chains;
    c->chains = true;
    return moved && peak->has_chains;
}

/* A GPU pays for each tile's launches, and has no cache to fit. */
static bool lengthen_tiles(Choices *c, const Breakdown *peak)
{
    return !machine_of(peak->target)->caches->bytes && c->over && ++c->stretch <= 4;
}

static bool store_between_phases(Choices *c, const Breakdown *peak)
{
    (void)peak;
    c->keep_price = fmin(c->keep_price / 3, 3e-8);
    return c->over && c->keep_price > 1e-9;
}

static bool store_nothing_between_phases(Choices *c, const Breakdown *peak)
{
    (void)peak;
    bool moved = !isinf(c->keep_price);
    c->keep_price = INFINITY;
    return moved;
}

/* At such a price a region takes in all that is large, however many phases repeat it. */
static bool join_regions(Choices *c, const Breakdown *peak)
{
    const bool joined = c->keep_price == PRICELESS;
    c->keep_price = PRICELESS;
    c->unroll = true;
    c->over = power_below(joined ? c->over / 2 : peak->largest_bytes / 2);
    return peak->has_phases && !c->crop && c->over >= SMALLEST_TILE;
}

static bool use_fewer_lanes(Choices *c, const Breakdown *peak)
{
    c->lanes = c->lanes > 4 ? c->lanes / 4 : c->lanes / 2;
    return peak->share[PEAK_LANES] > 0.15 && c->lanes >= 1;
}

static bool trim_lanes(Choices *c, const Breakdown *peak)
{
    c->lanes = c->lanes * 3 / 4;
    return peak->share[PEAK_LANES] > 0.8 && c->lanes >= 8;
}

static bool use_no_lanes(Choices *c, const Breakdown *peak)
{
    c->lanes = 1;
    return peak->share[PEAK_LANES] > 0.15;
}

static bool use_less_scratch(Choices *c, const Breakdown *peak)
{
    int64_t limit = power_below((int64_t)(peak->share[PEAK_SCRATCH] * (double)peak->bytes / 3));
    limit += (int64_t)(machine_of(peak->target)->scratch_slack * (double)limit);
    if (limit >= c->scratch_limit / 2)
        c->lanes = (int)gradc_min(c->lanes, c->threads = c->threads > 4 ? c->threads / 4 : c->threads / 2);
    c->scratch_limit = gradc_min(limit, c->scratch_limit);
    return peak->share[PEAK_SCRATCH] > 0.04 && c->threads >= 1;
}

static bool stop_packing(Choices *c, const Breakdown *peak)
{
    bool moved = c->pack;
    c->pack = false;
    return moved && peak->share[PEAK_PACKED] > 0.03;
}

static bool stop_lifting(Choices *c, const Breakdown *peak)
{
    bool moved = c->lift != LIFT_NOTHING && !c->group;
    c->lift = c->group ? c->lift : LIFT_NOTHING;
    return moved && peak->share[PEAK_TAPES] > 0;
}

static bool stream_inputs(Choices *c, const Breakdown *peak)
{
    int64_t least = power_below(peak->bytes / 64);
    bool moved = !c->stream || least < c->stream;
    c->stream = least;
    return moved && peak->share[PEAK_STAGED] > 0.03;
}

static bool fetch_smaller_pieces(Choices *c, const Breakdown *peak)
{
    c->piece = power_below(gradc_min(c->piece / 2, (int64_t)(peak->share[PEAK_PIECES] * (double)peak->bytes / 3)));
    return peak->share[PEAK_PIECES] > 0.05 && c->piece >= SMALLEST_TILE;
}

/* A loop then holds the weights that each of its turns would read again. */
static bool fetch_larger_pieces(Choices *c, const Breakdown *peak)
{
    (void)peak;
    c->piece *= 4;
    return c->piece && c->piece <= (int64_t)1 << 32;
}

static bool offload_bytes(Choices *c, const Breakdown *peak, int64_t bytes)
{
    bytes = gradc_min(bytes, peak->target->offload_budget);
    bool moved = bytes > c->offload;
    c->offload = bytes;
    return moved;
}

static bool offload_more(Choices *c, const Breakdown *peak)
{
    return offload_bytes(c, peak, c->offload + power_below(peak->bytes / 4));
}

static bool offload_all(Choices *c, const Breakdown *peak)
{
    return offload_bytes(c, peak, c->offload + 2 * power_below(peak->bytes));
}

static bool tile_larger_values(Choices *c, const Breakdown *peak)
{
    const bool moved = c->over;
    c->over = c->over < peak->bytes / 8 ? 4 * c->over : 0;
    return moved;
}

const Move planner_moves[] = {
    {cut_whole_finer, 1, PEAK_ALL, 0.3},
    {tile_largest_values, 3, PEAK_ALL, 0.2},
    {tile_smaller_values, 2, PEAK_LARGEST, 1},
    {chain_products, 1, PEAK_ALL, 0.3},
    {join_regions, 1, PEAK_ALL, 0.25},
    {crop_smaller, 2, PEAK_ALL, 0.2},
    {lengthen_tiles, 1, PEAK_ALL, -0.3},
    {shorten_tapes, 3, PEAK_TAPES, 0.6},
    {keep_only_carried, 1, PEAK_TAPES, 0.4},
    {shorten_segments, 2, PEAK_STORED, 0.4},
    {offload_all, 1, PEAK_ALL, 0.4},
    {offload_more, 2, PEAK_ALL, 0.3},
    {stream_inputs, 1, PEAK_STAGED, 1},
    {fetch_smaller_pieces, 2, PEAK_PIECES, 1},
    {take_snapshots, 12, PEAK_TAPES, 0.35},
    {use_fewer_lanes, 2, PEAK_LANES, 0.7},
    {trim_lanes, 1, PEAK_LANES, 0.2},
    {use_no_lanes, 1, PEAK_LANES, 0.5},
    {use_less_scratch, 1, PEAK_SCRATCH, 0.8},
    {stop_packing, 1, PEAK_PACKED, 1.5},
    {stop_lifting, 1, PEAK_ALL, 0.1},
    {store_between_phases, 3, PEAK_ALL, -0.3},
    {store_nothing_between_phases, 1, PEAK_ALL, 0.3},
    {lengthen_tapes, 1, PEAK_ALL, -0.4},
    {lengthen_segments, 3, PEAK_ALL, -0.4},
    {tile_larger_values, 2, PEAK_ALL, -0.4},
    {crop_larger, 2, PEAK_ALL, -0.4},
    {fetch_larger_pieces, 2, PEAK_ALL, -0.1},
    {0},
};

static bool checkpoint_often(Choices *c, const Breakdown *peak)
{
    c->segment = c->segment ? c->segment / 4 : power_below(peak->bytes / 4);
    c->tape.price = CARRIED_PRICE;
    return peak->share[PEAK_STORED] + peak->share[PEAK_TAPES] > 0.5 && peak->share[PEAK_STORED] > 0.1 &&
           c->segment >= peak->largest_anywhere;
}

static bool shorten_tapes_in_tiles(Choices *c, const Breakdown *peak)
{
    c->over =
        peak->largest_anywhere > peak->bytes / 64 ? power_below(gradc_min(peak->largest_anywhere / 4, 32 << 20)) : 0;
    return shorten_tapes(c, peak) && (!c->over || c->over >= SMALLEST_TILE);
}

static bool offload_tapes_in_tiles(Choices *c, const Breakdown *peak)
{
    c->offload = peak->target->offload_budget;
    return c->offload && shorten_tapes_in_tiles(c, peak);
}

static bool crop_much_smaller(Choices *c, const Breakdown *peak)
{
    c->crop = c->crop ? c->crop / 4 : power_below(peak->bytes / 6);
    return peak->has_reach && c->crop >= 16 * SMALLEST_TILE;
}

/* With a tier to hold what each phase makes, no later phase has to start again from the input. */
static bool crop_through_the_tier(Choices *c, const Breakdown *peak)
{
    c->crop = c->crop ? c->crop / 4 : power_below(peak->largest_anywhere / 4);
    c->store_phases = true;
    c->tape.price = CARRIED_PRICE;
    c->offload = peak->target->offload_budget;
    return peak->has_reach && c->offload && c->crop >= 16 * SMALLEST_TILE;
}

static bool join_far_more(Choices *c, const Breakdown *peak)
{
    c->over = c->over ? c->over / 2 : power_below(peak->largest_anywhere / 4);
    c->keep_price = PRICELESS;
    return join_regions(c, peak);
}

const Move planner_seeds[] = {
    {keep_only_carried, .tries = 1},      {checkpoint_often, .tries = 4},
    {join_far_more, .tries = 2},          {crop_much_smaller, .tries = 3},
    {shorten_tapes_in_tiles, .tries = 6}, {offload_tapes_in_tiles, .tries = 4},
    {crop_through_the_tier, .tries = 3},  {0},
};

static bool crop_smaller_still(Choices *c, const Breakdown *peak)
{
    return c->crop && peak->share[PEAK_TAPES] < 0.5 && crop_smaller(c, peak);
}

static bool keep_far_less(Choices *c, const Breakdown *peak)
{
    if (c->tape.price < CARRIED_PRICE)
        return keep_only_carried(c, peak);
    if (peak->share[PEAK_TAPES] > 0.4 && offload_all(c, peak))
        return true;
    c->tape.snapshots = c->tape.snapshots ? c->tape.snapshots / 2 : gradc_min(peak->tape_turns / 3, 64);
    return peak->share[PEAK_TAPES] > 0.4 && c->tape.snapshots >= 2;
}

static bool checkpoint_once(Choices *c, const Breakdown *peak)
{
    const bool moved = !c->segment && !c->crop && peak->share[PEAK_STORED] > 0.4;
    c->segment = power_below(peak->bytes / 8);
    return moved;
}

static bool tile_far_smaller_values(Choices *c, const Breakdown *peak)
{
    c->over = power_below(c->over ? c->over / 2 : peak->largest_anywhere / 4);
    return !c->crop && c->over >= gradc_max(peak->bytes / 256, SMALLEST_TILE);
}

const Move planner_leaps[] = {
    {crop_smaller_still, .tries = 1},
    {keep_far_less, .tries = 1},
    {checkpoint_once, .tries = 1},
    {tile_far_smaller_values, .tries = 1},
    {stop_packing, .tries = 1},
    {fetch_smaller_pieces, .tries = 1},
    {0},
};
