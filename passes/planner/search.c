/* A search has three steps: the fastest plans; the smallest, on one thread; and all that lie between. */
#include "passes/planner/search.h"

#include <math.h>
#include <string.h>

#include "ir/plan/resident.h"
#include "passes/planner/explorer.h"
#include "passes/target/cost.h"

/* In nodes that are lowered, which keeps a search to a few seconds. */
enum { USUAL_EFFORT = 40000, LEAST_EFFORT = 300000, BETWEEN_EFFORT = 360000 };

/* In times the fastest plan's cost. */
#define NEARLY_FASTEST 1.03
#define NOT_MUCH_SLOWER 1.1
enum { VERY_SLOW = 12, SLOWEST = 300 };

enum { USUAL_PIECE = 16 << 20 }; /* products are as fast on pieces of this as on whole weights */

#define MODEST_REPEATS (1.0 / 3) /* of the products */

static Choices plain_choices(const Problem *problem)
{
    const int threads = problem->lower.threads;
    return (Choices){.lift = LIFT_THIN,
                     .keep_price = INFINITY,
                     .lanes = threads,
                     .pack = machine_of(&problem->lower.target)->packs,
                     .threads = threads,
                     INT64_MAX,
                     .piece = problem->offloaded ? USUAL_PIECE : 0};
}

static Explorer new_explorer(const Problem *problem, Arena *arena, Map *graphs)
{
    Explorer e = {problem,
                  {.arena = arena, .sizes = problem->sizes},
                  {.arena = arena_new()},
                  graphs,
                  .most_effort = INT64_MAX,
                  .enough = -1,
                  .depth = 1,
                  .dearest = INFINITY};
    const Choices plain = plain_choices(problem);
    e.frontier.flops = graph_flops(joint_graph(&e, &plain));
    e.prices = find_tape_prices(&e, plain);
    try_design(&e, plain, 0);
    e.plain = e.designs.items->peak;
    e.dearest = SLOWEST * e.designs.items->cost + 1e-4;
    return e;
}

/* Starts a step, which follows no design that is slower than that. */
static void allow(Explorer *e, int64_t effort, double slowdown)
{
    e->effort = 0;
    e->most_effort = e->problem->derivatives ? effort : effort / 4;
    e->followed = slowdown * e->frontier.options.items->cost + (slowdown > 2 ? 1e-4 : 0);
    memset(e->wasted, 0, sizeof e->wasted);
    VEC_EACH (Option, option, e->frontier.options)
        option->untried = EVICT_MUCH;
}

/* Tiles that stay in cache, and lanes that need no barriers, can beat the plain plan. */
static void find_fastest(Explorer *e)
{
    const Choices plain = plain_choices(e->problem);
    Choices c = plain;
    c.lift = LIFT_NOTHING;
    try_design(e, c, 0);
    c.lift = LIFT_ALL;
    try_design(e, c, 0);
    const int64_t largest = largest_value(e->b.arena, joint_graph(e, &plain));
    for (c = plain, c.tiles = 2; largest / c.tiles >= 16384 && try_design(e, c, 0) != NO_DIFFERENCE;)
        c.tiles *= c.tiles < 64 ? 2 : 4;
}

/* The same for tiles of only the largest values, which a tape must then not hold. */
static void find_fastest_tiles(Explorer *e)
{
    Choices c = plain_choices(e->problem);
    c.over = (int64_t)gradc_max(c.threads, 4) << 21;
    if (e->plain.largest_anywhere < 4 * c.over || !machine_of(&e->problem->lower.target)->caches->bytes)
        return;
    c.keep_price = 0;
    if (c.threads > 1)
        try_design(e, c, 0);
    c.keep_price = INFINITY;
    if (e->plain.has_reach)
        try_design(e,
                   (Choices){.lift = c.lift,
                             .crop = c.over / 2,
                             .keep_price = INFINITY,
                             .lanes = c.lanes,
                             .pack = c.pack,
                             .threads = c.threads,
                             INT64_MAX,
                             .piece = c.piece},
                   0);
    for (e->effort = 0; c.over >= (int64_t)c.threads << 19 && e->effort < USUAL_EFFORT; c.over /= 2) {
        c.tape.price = 0;
        try_design(e, c, 0);
        for (const double *price = e->prices; *price <= CARRIED_PRICE && e->effort < USUAL_EFFORT; price++) {
            c.tape.price = *price;
            try_design(e, c, 0);
        }
    }
}

static void try_with_each_tape(Explorer *e, Choices c)
{
    try_design(e, c, 0);
    for (const double *price = e->prices; *price <= CARRIED_PRICE; price++) {
        c.tape.price = *price;
        try_design(e, c, 0);
    }
}

/* Short tiles under a mask skip what it removes, and a chain saves a GPU's traffic, unless a tape holds the whole. */
static void find_fastest_untaped(Explorer *e)
{
    Choices masked = plain_choices(e->problem), chained = masked;
    masked.masks = chained.chains = true;
    const bool has_masks = has_long_masks(e->b.arena, e->b.sizes, e->problem->graph);
    const int longest = machine_of(&e->problem->lower.target)->device ? 4 : 0; /* it pays for each tile's launches */
    for (; has_masks && masked.stretch <= longest; masked.stretch += 2)
        try_with_each_tape(e, masked);
    masked.lanes = 1; /* there may be far fewer heads than threads */
    masked.stretch = 0;
    if (has_masks && !longest)
        try_with_each_tape(e, masked);
    if (e->plain.has_chains)
        try_with_each_tape(e, chained);
}

/* A GPU saves a small loop's launches, and a tile's traffic if it fits in shared memory. */
static void find_fastest_resident(Explorer *e)
{
    Choices c = plain_choices(e->problem);
    c.resident = true;
    const int blocks = machine_of(&e->problem->lower.target)->resident_blocks;
    if (!blocks)
        return;
    for (c.lift = LIFT_THIN; c.lift <= LIFT_ALL; c.lift++)
        try_design(e, c, 0);
    c.lift = LIFT_THIN;
    c.lanes = blocks;
    c.tiles = largest_value(e->b.arena, joint_graph(e, &c)) / (GRADC_OWN_BYTES / 4);
    if (c.tiles < blocks || try_design(e, c, 0) == NO_DIFFERENCE)
        return;
    for (c.own = GRADC_OWN_BYTES * 2 / 3; c.own > GRADC_OWN_BYTES / 4; c.own = c.own * 2 / 3)
        for (c.stretch = 0; c.stretch < 2; c.stretch++)
            try_design(e, c, 0);
}

/* The smallest design that is nearly the fastest. One that repeats much is fast only on a CPU with many cores. */
static const Design *usual_design(const Explorer *e)
{
    const bool on_gpu = machine_of(&e->problem->lower.target)->device;
    const double most = on_gpu ? INFINITY : e->frontier.flops * (1 + MODEST_REPEATS);
    const Design *usual = e->designs.items;
    VEC_EACH (Design, design, e->designs)
        usual = design->flops <= most && design->cost < usual->cost ? design : usual;
    const double dearest = NEARLY_FASTEST * usual->cost;
    VEC_EACH (Design, design, e->designs) {
        const int64_t bytes = design->peak.bytes;
        const bool better = bytes < usual->peak.bytes || (bytes == usual->peak.bytes && design->cost < usual->cost);
        usual = design->flops <= most && design->cost <= dearest && better ? design : usual;
    }
    return usual;
}

/* What a person would try: every loop's inputs alone or each layer's, with the largest values in pieces or not. */
static void sow(Explorer *e)
{
    const Choices plain = plain_choices(e->problem), fastest = e->frontier.options.items->trial.choices;
    Choices c = with_evictions(plain, MOST_ROUNDS + 1);
    const bool evicts = c.evictions * graph_size(joint_graph(e, &plain)) < e->most_effort / 8;
    if (evicts)
        try_design(e, c, 0);
    c.over = e->plain.largest_anywhere / 4;
    if (evicts && c.over > e->plain.bytes / 32)
        try_design(e, c, 0);
    c = fastest;
    c.tape.price = CARRIED_PRICE;
    for (c.group = 16; fastest.lift == LIFT_ALL && c.group > 1 && !is_done(e); c.group /= 2)
        try_design(e, c, 0);
    for (const Move *seed = planner_seeds; seed->apply && !is_done(e); seed++) {
        c = plain;
        for (int tries = 0, poor = 0; tries < seed->tries && poor < 2 && !is_done(e) && seed->apply(&c, &e->plain);
             tries++)
            poor += try_design(e, c, 0) == POOR;
    }
}

static Choices find_usual(Explorer *e)
{
    enum { TRIFLE = 4 << 20, LARGE = 512 << 20 }; /* peaks that are worth no search, and a longer one */
    find_fastest(e);
    find_fastest_tiles(e);
    find_fastest_untaped(e);
    find_fastest_resident(e);
    const int64_t peak = usual_design(e)->peak.bytes;
    allow(e, peak > LARGE ? 3 * USUAL_EFFORT : USUAL_EFFORT, NOT_MUCH_SLOWER);
    if (peak > TRIFLE) {
        dive(e);
        explore(e, e->most_effort);
    }
    return usual_design(e)->choices;
}

static int64_t least_fair(Explorer *e)
{
    Frontier *f = &e->frontier;
    int64_t bytes = option_bytes(f->options.items);
    for (int k = f->options.count; k-- > 0;)
        if (f->options.items[k].cost <= VERY_SLOW * f->options.items->cost + 1e-4 && f->options.items[k].peak < bytes)
            bytes = gradc_min(bytes, option_bytes(&f->options.items[k]));
    return bytes;
}

/* On one thread, so that allowing more never raises the least budget. */
static Frontier find_least(const Explorer *from, Findings *findings)
{
    Problem alone = *from->problem;
    alone.lower.threads = 1;
    Explorer e = new_explorer(&alone, from->b.arena, from->graphs);
    find_fastest(&e);
    allow(&e, LEAST_EFFORT, VERY_SLOW);
    leap(&e);
    sow(&e);
    leap(&e);
    dive(&e);
    explore(&e, e.most_effort * 7 / 8);
    e.followed = e.dearest;
    dive(&e);
    explore(&e, e.most_effort);
    try_offloading(&e);
    findings->least = option_bytes(frontier_smallest(&e.frontier));
    findings->least_fair = least_fair(&e);
    return e.frontier;
}

/* Takes those of the lone thread's options whose peaks are below that, and frees the rest. */
static void adopt_below(Frontier *f, Frontier *alone, int64_t peak)
{
    VEC_EACH (Option, option, alone->options)
        if (option->peak >= peak || !frontier_insert(f, *option))
            arena_free(option->trial.arena);
    alone->options.count = 0;
}

/* The lone thread's designs, about a quarter apart in size, with every thread put to work. Its own plans are of use
 * only where those cannot follow: it repeats less, and would crowd faster plans out. */
static void sow_from(Explorer *e, Frontier *alone)
{
    if (e->problem->lower.threads == 1) {
        adopt_below(&e->frontier, alone, INT64_MAX);
        return;
    }
    VEC(Choices) designs = {0};
    for (int64_t k = alone->options.count, last = 0; k-- > 0;) {
        const Option *option = &alone->options.items[k];
        if (option->peak > last + last / 3) {
            VEC_PUSH(e->b.arena, designs, option->trial.choices);
            last = option->peak;
        }
    }
    VEC_EACH (Choices, c, designs) {
        c->threads = c->lanes = e->problem->lower.threads;
        if (!is_done(e))
            try_design(e, *c, 0);
        frontier_trim(alone, 2 * VEC_LAST(e->frontier.options).peak);
    }
}

Findings search_plans(const Problem *problem, int64_t enough)
{
    Map graphs = {0};
    Explorer e = new_explorer(problem, arena_new(), &graphs);
    Findings findings = {.usual = find_usual(&e)};
    Frontier alone = enough < 0 ? find_least(&e, &findings) : (Frontier){.arena = arena_new()};
    allow(&e, BETWEEN_EFFORT, VERY_SLOW);
    e.enough = enough;
    e.depth = enough < 0 ? 0.03 : 1;
    if (!is_done(&e)) {
        sow_from(&e, &alone);
        sow(&e);
        if (enough >= 0) {
            leap(&e);
            dive(&e);
        }
        explore(&e, e.most_effort);
    }
    if (enough < 0)
        try_offloading(&e);
    frontier_pack(&e.frontier, findings.least_fair);
    frontier_pack(&alone, findings.least_fair);
    adopt_below(&e.frontier, &alone, option_bytes(frontier_smallest(&e.frontier)));
    arena_free(alone.arena);
    frontier_thin(&e.frontier);
    if (enough < 0) { /* a plan with a lower peak may have crowded the least one out, and then packed worse */
        findings.least = gradc_max(findings.least, option_bytes(frontier_smallest(&e.frontier)));
        findings.least_fair = gradc_max(findings.least_fair, findings.least);
    }
    findings.frontier = e.frontier;
    arena_free(e.b.arena);
    return findings;
}
