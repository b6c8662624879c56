#include "passes/planner/pipeline.h"

#include <math.h>

#include "passes/planner/chains.h"
#include "passes/planner/halo/halo.h"
#include "passes/planner/pieces.h"
#include "passes/planner/trim.h"

#define PASS(name) static const Graph *name##_pass(Pipeline *p, const Graph *graph)

static const Machine *machine(const Pipeline *p)
{
    return machine_of(&p->problem->lower.target);
}

static const Graph *without_needless_marks(Pipeline *p, const Graph *graph)
{
    return p->problem->derivatives ? graph : drop_gradient_marks(p->b, graph);
}

PASS(elaborate)
{
    (void)p;
    return graph;
}

PASS(simplify)
{
    return simplify(p->b, without_needless_marks(p, graph));
}

PASS(tidy)
{
    return tidy_products(p->b, graph);
}

PASS(unroll)
{
    return p->choices->unroll ? simplify(p->b, unroll_phases(p->b, graph)) : graph;
}

PASS(hoist)
{
    return simplify(p->b, hoist_invariants(p->b, graph));
}

PASS(group)
{
    return p->choices->group ? simplify(p->b, group_turns(p->b, graph, p->choices->group)) : graph;
}

PASS(lift)
{
    return p->choices->lift ? simplify(p->b, lift_products(p->b, graph, p->choices->lift)) : graph;
}

PASS(crop)
{
    const Choices *c = p->choices;
    return c->crop ? without_needless_marks(p, tile_with_halos(p->b, graph, c->crop, c->store_phases)) : graph;
}

PASS(differentiate)
{
    return p->problem->derivatives ? differentiate(p->b, graph, p->problem->derivatives, p->choices->tape, machine(p))
                                   : graph;
}

PASS(narrow)
{
    return p->problem->derivatives ? narrow_products(p->b, graph) : graph;
}

PASS(sink)
{
    return p->problem->derivatives && p->choices->lift ? simplify(p->b, sink_products(p->b, graph, p->choices->lift))
                                                       : graph;
}

PASS(widen)
{
    return widen_scatters(p->b, graph);
}

PASS(tile)
{
    const Choices *c = p->choices;
    if (c->tiles)
        graph = tile_whole(p->b, graph, machine(p), c->tiles, c->lanes, &p->record);
    if (c->chains)
        graph = join_chains(p->b, graph);
    if (c->own)
        graph = tile_large(p->b, graph, machine(p), (TileLimit){c->own, 1, INFINITY, c->stretch, .in_lanes = true},
                           &p->record);
    if (c->masks)
        graph = tile_large(p->b, graph, machine(p), (TileLimit){.lanes = c->lanes, INFINITY, c->stretch}, &p->record);
    if (c->over)
        graph = tile_large(p->b, graph, machine(p),
                           (TileLimit){c->over, c->lanes, byte_price(machine(p), c->keep_price), c->stretch,
                                       p->problem->offloaded, c->piece, .in_lanes = false},
                           &p->record);
    return graph;
}

PASS(trim)
{
    return trim_masked(p->b, graph);
}

PASS(recompute)
{
    return recompute_cheap(p->b, simplify(p->b, graph), machine(p), p->choices->segment);
}

PASS(piece)
{
    return p->choices->piece ? read_in_pieces(p->b, graph, p->problem->offloaded, p->choices->piece) : graph;
}

PASS(expand)
{
    return expand(p->b, graph);
}

// clang-format off
#define PASSES(X) \
    X(JOINT, elaborate) \
    X(JOINT, simplify) \
    X(JOINT, tidy) \
    X(JOINT, unroll) \
    X(JOINT, hoist) \
    X(JOINT, group) \
    X(JOINT, lift) \
    X(JOINT, crop) \
    X(JOINT, differentiate) \
    X(JOINT, narrow) \
    X(JOINT, sink) \
    X(JOINT, widen) \
    X(TILED, tile) \
    X(FINAL, trim) \
    X(FINAL, recompute) \
    X(FINAL, piece) \
    X(FINAL, expand)
// clang-format on

#define AS_NAME(stage, name) #name,
#define AS_ROW(stage, name) {STAGE_##stage, name##_pass},

/* Evictions come last. They need a plan, so trial.c makes them. */
const char *const pass_names[] = {PASSES(AS_NAME) "rematerialize", NULL};

const Graph *run_stage(Pipeline *pipeline, Stage stage, const Graph *graph)
{
    static const struct {
        Stage stage;
        const Graph *(*run)(Pipeline *p, const Graph *graph);
    } passes[] = {PASSES(AS_ROW)};
    for (int k = 0; k < LENGTH(passes); k++) {
        if (passes[k].stage != stage)
            continue;
        graph = passes[k].run(pipeline, graph);
        if (pipeline->observer)
            pipeline->observer->see(pipeline->observer->context, pass_names[k], graph);
    }
    return graph;
}
