/* Chooses what to tile, along which axis, and how finely. */
#include <math.h>

#include "passes/planner/readings.h"
#include "passes/planner/support.h"
#include "passes/planner/tile.h"
#include "passes/target/cost.h"
#include "runtime/base.h"

enum { DEEPEST = 3, MOST_REGIONS = 96, MOST_FAILURES = 8, RUNS_A_THREAD = 4 };

typedef struct {
    const Machine *machine;
    TileLimit limit;
    TilingRecord *record;
    int depth;
    bool masked; /* the seed is, so once trimmed its tiles differ in their work */
} Policy;

static bool *find_large(const Slicing *survey, int64_t over)
{
    bool *large = NEW_ARRAY(survey->arena, bool, survey->graph->nodes.count);
    EACH_NODE (node, survey->graph)
        large[node->id] = !survey->sunk[node->id] && node_bytes(node) > over;
    return large;
}

static bool takes_room(const Node *node, const Uses *users)
{
    if (node_family(node) == FAMILY_ELEMENTWISE)
        return users[node->id].count > 1 ||
               (users[node->id].count && node_family(users[node->id].items->node) == FAMILY_HEAVY);
    return users[node->id].count && node_family(node) != FAMILY_LEAF && !node_is_view(node) && node->op != OP_VIEW &&
           !(node->op == OP_RESULT && node->in[0]->attr.body->tiles);
}

/* The largest value that is still marked. */
static Node *find_seed(const Graph *graph, const Uses *users, const bool *marked)
{
    Node *seed = NULL;
    EACH_NODE (node, graph)
        if (marked[node->id] && takes_room(node, users) && (!seed || node_bytes(node) > node_bytes(seed)))
            seed = node;
    return seed;
}

int64_t largest_value(Arena *arena, const Graph *graph)
{
    const Slicing survey = survey_graph(arena, NULL, graph);
    const Node *seed = find_seed(graph, survey.users, find_large(&survey, 0));
    return seed ? node_bytes(seed) : 0;
}

/* The seed's regions: along each axis, and again through any reshape that stopped one. Returns how many. */
static int find_regions(const Machine *machine, const Slicing *survey, Node *seed, int64_t small, double price,
                        const Region **regions)
{
    int count = 0;
    for (int axis = 0; axis < seed->shape.rank; axis++) {
        for (bool merges = false, more = seed->shape.axis[axis]->high > 1; more; merges = true) {
            Slicing *s = slicing_new(survey);
            s->merges = merges;
            count += (regions[count] = find_region(machine, s, seed, axis, small, price)) != NULL;
            more = !merges && *s->met_merge;
        }
    }
    return count;
}

/* About this many tiles, of even size, and of whole vectors where they are long enough. */
static int64_t tile_length(int64_t length, int64_t tiles)
{
    int64_t tile = (length + tiles - 1) / tiles;
    return tile >= 16 && length % tile ? tile / 16 * 16 : tile;
}

static void sign(TilingRecord *record, const Region *r, Cutting cutting)
{
    const int64_t words[] = {r->length->high, r->filled, r->shared, r->phases, cutting.tile, cutting.lanes};
    for (int k = 0; k < LENGTH(words); k++)
        record->signature = (record->signature + (uint64_t)words[k] + 1) * 0x9E3779B97F4A7C15u;
}

static double overhead_seconds(const Region *r, Cutting cutting)
{
    double tiles = ceil((double)r->length->high / (double)cutting.tile);
    return r->repeated_seconds + tiles * (double)(r->shared + 2 * r->accumulated) / (4 * r->machine->bytes_per_second) +
           tiles * (double)r->refetched / r->machine->offload.bytes_per_second;
}

static double slice_bytes(const Region *r, Cutting cutting)
{
    return (double)r->largest / (double)r->length->high * (double)cutting.tile;
}

static double bytes_saved(const Region *r, int64_t tiles)
{
    return r->bytes * (1 - 1 / (double)gradc_min(r->length->high, tiles));
}

/* The axis that saves clearly more, or else the one that leaves least to store. */
static bool is_better_whole(const Region *r, const Region *other, int64_t tiles)
{
    double ratio = bytes_saved(r, tiles) / bytes_saved(other, tiles);
    return fabs(ratio - 1) > 0.02 ? ratio > 1 : r->filled + r->accumulated < other->filled + other->accumulated;
}

Graph *tile_whole(Builder *b, const Graph *graph, const Machine *machine, int64_t tiles, int lanes,
                  TilingRecord *record)
{
    const Slicing survey = survey_graph(b->arena, b->sizes, graph);
    Node *seed = find_seed(graph, survey.users, find_large(&survey, 0));
    const Region *regions[2 * MAX_RANK], *best = NULL;
    const int count = seed ? find_regions(machine, &survey, seed, 0, INFINITY, regions) : 0;
    for (int k = 0; k < count; k++) {
        const Region *r = regions[k];
        bool sound = r->repeated_seconds < r->seconds / 200 && 2 * r->filled < r->largest;
        if (sound && (!best || is_better_whole(r, best, tiles)))
            best = r;
    }
    if (!best)
        return (Graph *)graph;
    Cutting cutting = {tile_length(best->length->high, gradc_min(tiles, best->length->high)), lanes};
    /* With fewer tiles than lanes, or large sums to copy, threads do better to share each tile. */
    if (best->length->high <= cutting.tile * (lanes - 1) || best->accumulated * lanes > 4 * best->largest)
        cutting.lanes = 1;
    sign(record, best, cutting);
    return tile_region(b, best, cutting);
}

static Cutting cutting_within(const Region *r, int64_t bytes, int lanes)
{
    const int64_t length = r->length->high, most = gradc_max(bytes / gradc_max(r->largest / length, 1), 1);
    return (Cutting){tile_length(length, gradc_max((length + most - 1) / most, 2)), lanes};
}

/* Each of many phases may turn out to need several of its own. */
static bool may_cut_again(const Region *r, const Policy *p)
{
    return p->depth + 1 < DEEPEST && r->phases <= 2;
}

/* Lanes are for tiles so small that all of theirs together stay within the limit, and so near the cores. But the
 * smaller they are, the more often they read what they share. They are also for slices so large that each
 * will be cut again: its thread then needs no barriers. */
static Cutting choose_cutting(const Region *r, const Policy *p)
{
    const int64_t cached = 1 << 20, length = r->length->high, over = p->limit.over;
    const int lanes = p->limit.lanes;
    const Cutting together = cutting_within(r, over / 2, 1);
    if (may_cut_again(r, p) && r->largest / length > over && r->accumulated * lanes <= over &&
        gradc_round_up(length, lanes) <= length + length / 8)
        return (Cutting){1, lanes};
    if (p->masked && r->accumulated) { /* some runs of tiles are far longer than others, so a thread needs several */
        const int runs = (int)gradc_min(RUNS_A_THREAD * lanes, gradc_ceil_div(length, together.tile));
        const bool pays = lanes > 1 && runs >= 2 * lanes && r->accumulated * runs <= RUNS_A_THREAD * over;
        return (Cutting){together.tile, pays ? runs : 1};
    }
    if (lanes == 1 || r->largest / length * lanes > over || r->accumulated * lanes > over ||
        length < 2 * (int64_t)lanes)
        return together;
    const Cutting apart = cutting_within(r, gradc_min(over / lanes, gradc_max(cached, r->shared)), lanes);
    return overhead_seconds(r, apart) < overhead_seconds(r, together) + r->seconds / 5 ? apart : together;
}

typedef struct {
    const Region *region;
    double cost;
} Contender;

static bool helps(const Region *r, const Node *seed, const Policy *p)
{
    /* A tape has cheaper ways to shrink a little. */
    if (seed->op == OP_RESULT && r->repeated_seconds > r->seconds / 20 && r->largest < 16 * p->limit.over)
        return false;
    return r->filled < r->largest || p->limit.price == 0;
}

/* `inner`, if given, is the same seed's region along another axis, which will cut each of these tiles again. */
static double tiling_cost(const Region *r, const Region *inner, const Policy *p)
{
    const Cutting cutting = choose_cutting(r, p);
    double seconds = overhead_seconds(r, cutting), slice = slice_bytes(r, cutting);
    if (inner) {
        Cutting finer = choose_cutting(inner, p);
        slice *= slice_bytes(inner, finer) / (double)inner->largest;
        finer.tile *= r->length->high / cutting.tile;
        seconds +=
            overhead_seconds(inner, finer) - fmin(r->repeated_seconds, inner->repeated_seconds) + r->seconds / 50;
    }
    /* Storing many times the limit is as bad as computing everything once more. */
    const double price = isfinite(p->limit.price) ? p->limit.price : r->seconds / (16 * (double)p->limit.over);
    return seconds + price * ((double)r->held + 2 * fmax(slice, (double)p->limit.over));
}

static void consider_axes(const Slicing *survey, Node *seed, const Policy *p, Contender *best)
{
    const Region *regions[2 * MAX_RANK];
    const int64_t small = gradc_min(node_bytes(seed) / 8, p->limit.over / 4);
    int count = 0;
    for (int k = 0, found = find_regions(p->machine, survey, seed, small, p->limit.price, regions); k < found; k++)
        if (helps(regions[k], seed, p))
            regions[count++] = regions[k];
    for (const Region **r = regions; r < regions + count; r++) {
        const bool coarse = may_cut_again(*r, p) && slice_bytes(*r, choose_cutting(*r, p)) > (double)p->limit.over;
        double cost = tiling_cost(*r, NULL, p);
        for (const Region **inner = regions; coarse && inner < regions + count; inner++)
            cost = inner == r ? cost : fmin(cost, tiling_cost(*r, *inner, p));
        if (cost < 0.95 * best->cost)
            *best = (Contender){*r, cost};
    }
}

/* The region takes in every value over the limit; or, if that joins too much, just those nearer the seed's size.
 * NULL if no axis of the seed helps. */
static Graph *tile_around(Builder *b, Slicing survey, Node *seed, const Policy *p)
{
    Contender best = {NULL, INFINITY};
    consider_axes(&survey, seed, p, &best);
    for (int64_t near = node_bytes(seed) / 16; near < node_bytes(seed) / 2; near = 5 * near + 1) {
        const bool wasteful =
            !best.region || (isinf(p->limit.price) && best.region->repeated_seconds > best.region->seconds / 8);
        if (wasteful && near > p->limit.over) {
            survey.wanted = find_large(&survey, near);
            consider_axes(&survey, seed, p, &best);
        }
    }
    if (!best.region)
        return NULL;
    Policy stretched = *p;
    stretched.limit.over <<= p->limit.stretch;
    Cutting cutting = choose_cutting(best.region, &stretched);
    sign(p->record, best.region, cutting);
    return tile_region(b, best.region, cutting);
}

static const int64_t *find_refetched(const Slicing *survey, TileLimit limit)
{
    const Reading *readings = find_readings(survey, limit.offloaded);
    int64_t *bytes = NEW_ARRAY(survey->arena, int64_t, survey->graph->nodes.count);
    EACH_NODE (node, survey->graph)
        bytes[node->id] = readings[node->id].bytes > limit.piece ? readings[node->id].bytes : 0;
    return bytes;
}

static Graph *tile_by_policy(Builder *b, const Graph *graph, const Policy *p);

/* Whether it is what a lane does for one tile. */
static bool is_one_tile(const Graph *body, const Node *loop)
{
    bool holds_tiles = false;
    EACH_NODE (node, body)
        holds_tiles |= node->op == OP_LOOP && node->attr.body->tiles;
    return body->parallel ? !holds_tiles : body->tiles && loop->graph->parallel;
}

static Graph *tile_body(Builder *b, const Node *loop, void *context)
{
    const Graph *body = loop->attr.body;
    Policy inner = *(const Policy *)context;
    if (inner.limit.offloaded) {
        const Slicing survey = survey_graph(b->arena, b->sizes, loop->graph);
        inner.limit.offloaded = offloaded_operands(b->arena, find_readings(&survey, inner.limit.offloaded), loop);
    }
    inner.depth += body->tiles && !body->parallel;
    inner.limit.lanes = body->parallel ? 1 : inner.limit.lanes;
    if (body->tiles && inner.limit.over && !inner.limit.in_lanes) {
        inner.limit.over <<= inner.limit.stretch;
        inner.limit.stretch = 0;
    }
    inner.limit.in_lanes &= !is_one_tile(body, loop);
    return inner.depth < DEEPEST && !body->chain ? tile_by_policy(b, body, &inner) : (Graph *)body;
}

/* What leaves a masked value in tiles of some rows: enough for a product's speed, and few against the mask's slope. */
static int64_t limit_under_mask(const Node *node, int lanes)
{
    enum { ROWS = 128 };
    int64_t longest = 1;
    for (int k = 0; k < node->shape.rank; k++)
        longest = gradc_max(longest, node->shape.axis[k]->high);
    return longest < 4 * ROWS ? INT64_MAX : gradc_max(lanes, 2) * ROWS * longest * type_bytes(node->type);
}

static bool is_long_and_masked(const Supports *supports, const Node *node, int lanes)
{
    return supports && supports->masked[node->id] && type_is_float(node->type) &&
           node_bytes(node) > limit_under_mask(node, lanes);
}

bool has_long_masks(Arena *arena, Sizes *sizes, const Graph *graph)
{
    const Supports *supports = supports_of(arena, sizes, graph);
    EACH_NODE (node, graph)
        if (node->op == OP_LOOP ? has_long_masks(arena, sizes, node->attr.body) : is_long_and_masked(supports, node, 1))
            return true;
    return false;
}

static bool feeds_a_mask(const Slicing *survey, const Supports *supports, const Node *node, int steps)
{
    bool feeds = is_long_and_masked(supports, node, 1);
    VEC_EACH (Use, use, survey->users[node->id])
        feeds = feeds || (supports && steps && feeds_a_mask(survey, supports, use->node, steps - 1));
    return feeds;
}

/* NULL if it finds nothing more to tile. */
static Graph *tile_next(Builder *b, const Graph *graph, const Policy *p)
{
    Slicing survey = survey_graph(b->arena, b->sizes, graph);
    survey.refetched = p->limit.offloaded ? find_refetched(&survey, p->limit) : NULL;
    survey.roomy = !p->limit.over || isfinite(p->limit.price);
    const Supports *supports = supports_of(b->arena, b->sizes, graph);
    bool *untried = find_large(&survey, p->limit.over);
    EACH_NODE (node, graph)
        untried[node->id] &= p->limit.over || is_long_and_masked(supports, node, p->limit.lanes);
    Graph *tiled = NULL;
    Node *seed;
    for (int failures = 0; !tiled && failures < MOST_FAILURES && (seed = find_seed(graph, survey.users, untried));
         failures++) {
        Policy own = *p;
        own.masked = feeds_a_mask(&survey, supports, seed, 3);
        own.limit.over = p->limit.over ? p->limit.over : limit_under_mask(seed, p->limit.lanes);
        survey.wanted = find_large(&survey, p->limit.over ? p->limit.over : node_bytes(seed) / 2);
        tiled = tile_around(b, survey, seed, &own);
        untried[seed->id] = false;
    }
    return tiled;
}

static Graph *tile_by_policy(Builder *b, const Graph *graph, const Policy *p)
{
    const Graph *tiled;
    for (int regions = 0; regions < MOST_REGIONS && !p->limit.in_lanes && (tiled = tile_next(b, graph, p)); regions++) {
        graph = tiled;
        p->record->work += graph->nodes.count;
    }
    return replace_bodies(b, graph, tile_body, (void *)p);
}

Graph *tile_large(Builder *b, const Graph *graph, const Machine *machine, TileLimit limit, TilingRecord *record)
{
    return tile_by_policy(b, graph, &(Policy){machine, limit, record, .depth = 0});
}
