/* A tile of rows under a triangular or banded mask needs only some columns. Reductions and products say which, and the
 * values that feed only those are computed for just that interval. */
#include "passes/planner/trim.h"

#include <math.h>

#include "passes/planner/slicer.h"
#include "passes/planner/support.h"
#include "passes/target/cost.h"

enum { SHORTEST = 32 }; /* a shorter axis is a vector or two, whose length is better known */
#define MOST_KEPT 0.9

/* An interval of one axis. An axis of -1 stands for the whole value. */
typedef struct {
    int axis;
    Interval interval;
} Need;

/* How a node is computed for one interval of a link. */
typedef struct {
    Link link;
    Interval interval; /* none, if the node is copied as it is */
    bool inner;        /* its users take that part; otherwise it is all of the value that is not zero */
    Node *made;
} Cut;

typedef struct {
    Builder *b;
    const Graph *graph, *turns; /* a loop's body, and the original that has its index and count */
    const Turn *outer;
    Supports *supports;
    Need *needs;
    Cut *cuts;
} Trimmer;

/* Never empty, so that every kernel and product has an element. */
static Interval within_axis(Interval support, Size length)
{
    const Size start = size_max(size_min(support.start, size_plus(length, -1)), length->table->zero);
    return (Interval){start, size_min(size_max(support.end, size_plus(start, 1)), length)};
}

static double length_in_turn(const void *length, const Turn *turn)
{
    return size_in_turn(length, turn);
}

/* About how long it is in all turns together. */
static double total_length(const Trimmer *t, Size length)
{
    return sum_over_turns(t->turns->index, t->turns->count, 4, t->outer, length_in_turn, length);
}

/* The link of a reduction or a product that a mask shortens most. */
static Cut cut_of_masked(Trimmer *t, const Node *node)
{
    const bool reduces = node->op == OP_SUM || node->op == OP_MAX || node->op == OP_MIN;
    Cut best = {0};
    double least = MOST_KEPT;
    if (!(reduces || node->op == OP_CONTRACT) || !type_is_float(node->type))
        return best;
    const bool keeps_result = reduces || t->turns->chain;
    const double neutral = reduces ? reduction_of(node->op)->start : 0;
    Link links[MAX_LINKS];
    const int count = node_links(t->b->sizes, node, links);
    for (const Link *link = links; link < links + count; link++) {
        for (int k = 0; k < node->count && !(keeps_result && link->result >= 0); k++) {
            const Size length = link->of[k] < 0 ? NULL : node->in[k]->shape.axis[link->of[k]];
            if (!length || length->high < SHORTEST || !t->supports->masked[node->in[k]->id])
                continue;
            const Interval support = support_of(t->supports, node->in[k], link->of[k], neutral);
            const Interval kept = support.start ? within_axis(support, length) : (Interval){t->b->sizes->zero, length};
            const double share = total_length(t, size_sub(kept.end, kept.start)) / total_length(t, length);
            best = share < least ? (Cut){*link, kept, false, NULL} : best;
            least = fmin(least, share);
        }
    }
    return best;
}

/* All of a chain's ends go through the same columns. */
static Cut cut_in_chain(Trimmer *t, const Node *node)
{
    Cut cut = cut_of_masked(t, node);
    VEC_EACH (Result, result, t->graph->results) {
        const Interval other = cut.interval.start ? cut_of_masked(t, result->value->in[0]).interval : cut.interval;
        cut.interval =
            other.start ? interval_hull(result == t->graph->results.items ? other : cut.interval, other) : other;
    }
    return cut;
}

static Cut choose_cut(Trimmer *t, const Node *node)
{
    const Need need = t->needs[node->id];
    const bool follows = (node_family(node) == FAMILY_ELEMENTWISE && node->op != OP_CHECK) || node_is_view(node) ||
                         node->op == OP_CONTRACT;
    Cut cut = {.interval = need.interval, .inner = true};
    if (follows && find_link(t->b->sizes, node, -1, need.axis, &cut.link))
        return cut;
    return t->turns->chain ? cut_in_chain(t, node) : cut_of_masked(t, node);
}

static void add_need(Need *need, int axis, Interval interval)
{
    const bool first = !need->interval.start && need->axis >= 0;
    *need = axis >= 0 && (first || need->axis == axis) ? (Need){axis, interval_hull(need->interval, interval)}
                                                       : (Need){.axis = -1};
}

static bool choose_cuts(Trimmer *t)
{
    const bool *needed = graph_needed(t->b->arena, t->graph);
    bool any = false;
    VEC_EACH (Result, result, t->graph->results)
        t->needs[result->value->id].axis = -1;
    EACH_NODE_BACKWARD (node, t->graph) {
        if (!needed[node->id])
            continue;
        const Cut cut = t->cuts[node->id] = choose_cut(t, node);
        for (int k = 0; k < node->count; k++)
            add_need(&t->needs[node->in[k]->id], cut.interval.start ? cut.link.of[k] : -1, cut.interval);
        any |= cut.interval.start != NULL;
    }
    return any;
}

static Node *part_of(Copier *c, Node *x, int axis, Slice slice)
{
    const Cut *cut = &((Trimmer *)c->context)->cuts[x->id];
    Node *whole = copy_of(c, x);
    if (axis < 0)
        return whole;
    return cut->inner ? ir_slice(c->b, cut->made, axis, size_sub(slice.start, cut->interval.start), slice.length, 1)
                      : ir_slice(c->b, whole, axis, slice.start, slice.length, 1);
}

/* An inner node is copied whole too, and nothing then needs that. */
static Node *trim_node(Copier *c, Node *node)
{
    const Trimmer *t = c->context;
    Cut *cut = c->from == t->graph ? &t->cuts[node->id] : NULL;
    if (!cut || !cut->interval.start)
        return NULL;
    const signed char axis = cut->link.result;
    const Slice slice = {axis < 0 ? NULL : node->shape.axis[axis], cut->interval.start,
                         size_sub(cut->interval.end, cut->interval.start)};
    Node like = copy_attributes(c, node), *in[MOST_OPERANDS];
    for (int k = 0; k < node->count; k++)
        in[k] = part_of(c, node->in[k], cut->link.of[k], slice);
    cut->made = remake_slice(c->b, &like, in, cut->link, slice);
    return cut->inner ? NULL : axis < 0 ? cut->made : ir_pad(c->b, cut->made, axis, slice.start, slice.whole);
}

static Graph *trim_body(Builder *b, const Node *loop, void *outer)
{
    const Graph *own = loop->attr.body;
    Turn middle = {own->index, (int64_t)size_in_turn(own->count, outer) / 2, outer};
    const Graph *body = replace_bodies(b, own, trim_body, &middle);
    Trimmer t = {b, body, own, outer, .supports = supports_of(b->arena, b->sizes, body)};
    if (!t.supports)
        return (Graph *)body;
    t.needs = NEW_ARRAY(b->arena, Need, body->nodes.count);
    t.cuts = NEW_ARRAY(b->arena, Cut, body->nodes.count);
    return choose_cuts(&t) ? copy_graph(b, body, trim_node, &t) : (Graph *)body;
}

const Graph *trim_masked(Builder *b, const Graph *graph)
{
    const Graph *sunk = sink_masks(b, graph), *trimmed = replace_bodies(b, sunk, trim_body, NULL);
    return trimmed == sunk ? graph : trimmed;
}
