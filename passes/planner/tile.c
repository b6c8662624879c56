/* Builds a region's phases. Each is a loop over tiles, within a loop over lanes if threads share them. */
#include "passes/planner/tile.h"

#include "ir/views.h"
#include "passes/planner/merge.h"

typedef struct {
    const Region *region;
    Cutting cutting;
} Tiler;

/* A stored value on its way out through the loops. */
typedef struct {
    Node *node;
    Share share;
    int result;
} Output;
typedef VEC(Output) Outputs;

static Node *tile_node(Copier *c, Node *node);

Slice open_level(Builder *b, const char *name, Size whole, Size each, int64_t most)
{
    Size count = size_div(size_add(whole, size_plus(each, -1)), each);
    Size start = size_mul(each, ir_loop_open(b, name, most ? size_min(count, size_of(b->sizes, most)) : count));
    b->graph->tiles = true;
    return (Slice){whole, start, size_min(each, size_sub(whole, start))};
}

int fill_run(Builder *b, Node *value, int axis, Slice level)
{
    Size map[MAX_RANK];
    identity_map(b->sizes, map);
    map[axis] = size_add(map[axis], level.start);
    return ir_loop_fill(b, value, shape_with(value->shape, axis, level.whole), map);
}

static Slice level_for(const Region *r, const Node *node, Slice level)
{
    const Slice one = {r->length, level.start->table->zero, level.start->table->one};
    const Size factor = slice_of_axis(one, node->shape.axis[sliced_axis(r->slicing, node)]).length;
    return (Slice){size_mul(level.whole, factor), size_mul(level.start, factor), size_mul(level.length, factor)};
}

static void close_level(Builder *b, const Region *r, Outputs outputs, Slice level)
{
    const Slicing *s = r->slicing;
    bool parallel = b->graph->parallel;
    VEC_EACH (Output, out, outputs) {
        out->result = b->graph->results.count;
        if (sliced_axis(s, out->node) >= 0)
            fill_run(b, out->share.values[0], sliced_axis(s, out->node), level_for(r, out->node, level));
        else if (!parallel)
            merge_over_turns(b, out->node, s->parts[out->node->id] == PART_UNIFORM, out->share);
        else
            for (int k = 0; k < out->share.count; k++)
                ir_loop_stack(b, out->share.values[k]);
    }
    Node *loop = ir_loop_close(b);
    VEC_EACH (Output, out, outputs) {
        for (int k = 0; k < out->share.count; k++)
            out->share.values[k] = ir_loop_result(b, loop, out->result + k);
        if (parallel && sliced_axis(s, out->node) < 0)
            out->share = merge_stack(b, out->node, s->parts[out->node->id] == PART_UNIFORM, out->share);
    }
}

static void compute_tile(Slicer *slicer, Outputs outputs)
{
    const Slicing *s = slicer->slicing;
    Builder *b = slicer->copier.b;
    Output *out = outputs.items;
    EACH_NODE (node, s->graph) {
        if (!slicer->computed[node->id])
            continue;
        Node *tile = copy_of(&slicer->copier, node);
        if (out == outputs.items + outputs.count || out->node != node)
            continue;
        out->share = (Share){1, {tile}};
        if (s->parts[node->id] == PART_PARTIAL && node_family(node) == FAMILY_REDUCTION) {
            Builder marked = *b;
            copy_marks(&slicer->copier, node);
            const int axis = operand_axis(s, node, 0);
            out->share = share_of_tile(b, node, tile, sliced_operand(slicer, node, 0), axis,
                                       slice_of_axis(slicer->slice, node->in[0]->shape.axis[axis]).start);
            *b = marked;
        }
        out++;
    }
}

/* A tile makes its own slice of a derivable value, from the whole one's form. That must not wait for a phase that
 * stores a part of it, which may be this very one. */
static void copy_form(Copier *c, const Slicing *s, Node *x)
{
    if (!c->copies[x->id] && s->derivable[x->id] && s->parts[x->id] != PART_OUTSIDE) {
        for (int k = 0; k < x->count; k++)
            copy_form(c, s, x->in[k]);
        c->rewrite = NULL;
        copy_of(c, x);
        c->rewrite = tile_node;
    }
    copy_of(c, x);
}

/* Copies, outside the loops, all that the phase reads whole. Returns what it stores. */
static Outputs prepare_phase(Copier *c, const Region *r, int phase, const bool *computed)
{
    Outputs outputs = {0};
    bool adjoint = false;
    EACH_NODE (node, c->from) {
        for (int k = 0; computed[node->id] && k < node->count; k++) {
            if (!follows(r->slicing, node, k) && !needs_whole(r->slicing, node, k))
                copy_form(c, r->slicing, node->in[k]);
            else if (!follows(r->slicing, node, k) || !computed[node->in[k]->id])
                copy_of(c, node->in[k]);
        }
        if (r->stored[node->id] && r->phase[node->id] == phase) {
            VEC_PUSH(c->b->arena, outputs, (Output){.node = node});
            adjoint |= node->adjoint;
        }
    }
    c->b->adjoint = adjoint;
    c->b->copy = 0;
    return outputs;
}

static void build_phase(Copier *c, const Tiler *t, int phase)
{
    Builder *b = c->b;
    const Region *r = t->region;
    const bool *computed = phase_nodes(r, phase);
    Outputs outputs = prepare_phase(c, r, phase, computed);
    int64_t tile = t->cutting.tile, lanes = t->cutting.lanes;
    bool merges = false;
    VEC_EACH (Output, out, outputs) {
        bool merged = sliced_axis(r->slicing, out->node) < 0;
        merges |= merged;
        if (merged && out->node->shape.rank == MAX_RANK) /* it has no axis to spare for a stack of the lanes' shares */
            lanes = 1;
    }
    bool nested = lanes > 1 && merges && r->length->high > tile * lanes;
    Slice lane = {r->length, b->sizes->zero, r->length};
    if (nested) {
        lane = open_level(b, "lane", r->length, size_times(size_ceil_div(r->length, tile * lanes), tile), lanes);
        b->graph->parallel = true;
    }
    Slice run = open_level(b, "tile", lane.length, size_of(b->sizes, tile), 0);
    b->graph->parallel = lanes > 1 && !nested;
    Slicer *slicer = slicer_new(b, r->slicing, (Slice){r->length, size_add(lane.start, run.start), run.length});
    slicer->whole = c->copies;
    slicer->computed = computed;
    compute_tile(slicer, outputs);
    close_level(b, r, outputs, run);
    if (nested)
        close_level(b, r, outputs, lane);
    VEC_EACH (Output, out, outputs) {
        Node *value = c->copies[out->node->id] = share_value(b, out->node, out->share);
        value->name = out->node->name;
        value->origin = out->node->origin;
    }
}

static Node *tile_node(Copier *c, Node *node)
{
    const Tiler *t = c->context;
    if (c->from != t->region->slicing->graph || !t->region->stored[node->id])
        return NULL;
    build_phase(c, t, t->region->phase[node->id]);
    return c->copies[node->id];
}

Graph *tile_region(Builder *b, const Region *r, Cutting cutting)
{
    const Graph *graph = r->slicing->graph;
    Graph *made = ir_start(b);
    Copier c = copier_new(b, graph);
    c.rewrite = tile_node;
    c.context = &(Tiler){r, cutting};
    /* A phase runs where its last value stood, unless something needs one sooner. */
    int *last = NEW_ARRAY(b->arena, int, r->phases);
    EACH_NODE (node, graph)
        if (r->stored[node->id])
            last[r->phase[node->id]] = node->id;
    const bool *needed = graph_needed(b->arena, graph);
    EACH_NODE (node, graph)
        if (r->stored[node->id] ? last[r->phase[node->id]] == node->id
                                : needed[node->id] && r->slicing->parts[node->id] == PART_OUTSIDE)
            copy_of(&c, node);
    copy_results(&c);
    return made;
}
