#include "passes/planner/region.h"

#include <math.h>

#include "passes/target/cost.h"
#include "runtime/base.h"

static bool inside(const Slicing *s, const Node *node)
{
    return s->parts[node->id] != PART_OUTSIDE;
}

/* Small values that lie on a path from one large value to another, as a row's maximum does, join the region. Left
 * outside, each would end a phase. */
static void join_bridges(Slicing *s, int64_t small)
{
    bool *added = NEW_ARRAY(s->arena, bool, s->graph->nodes.count),
         *leads_back = NEW_ARRAY(s->arena, bool, s->graph->nodes.count);
    const bool *wanted = s->wanted;
    s->wanted = leads_back; /* all false, so that nothing spreads by itself */
    EACH_NODE (node, s->graph) {
        if (sliced_axis(s, node) < 0 || wanted[node->id] || node_bytes(node) > small)
            continue;
        VEC_EACH (Use, use, s->users[node->id]) {
            if (inside(s, use->node) || node_is_bulky(use->node))
                continue;
            slice_user(s, *use);
            added[use->node->id] = true;
        }
    }
    s->wanted = wanted;
    EACH_NODE_BACKWARD (node, s->graph) {
        if (added[node->id] && !leads_back[node->id])
            s->parts[node->id] = PART_OUTSIDE;
        for (int k = 0; k < node->count; k++)
            leads_back[node->in[k]->id] |= follows(s, node, k);
    }
}

static void number_phases(Region *r)
{
    const Slicing *s = r->slicing;
    EACH_NODE (node, s->graph) {
        for (int k = 0; s->needed[node->id] && k < node->count; k++) {
            const Node *x = node->in[k];
            bool waits = needs_whole(s, node, k);
            r->stored[x->id] |= waits;
            r->phase[node->id] = (int)gradc_max(r->phase[node->id], r->phase[x->id] + waits);
        }
    }
    VEC_EACH (Result, result, s->graph->results)
        r->stored[result->value->id] |= inside(s, result->value);
    EACH_NODE (node, s->graph) {
        if (!inside(s, node))
            continue;
        VEC_PUSH(s->arena, r->nodes, node);
        r->phases = (int)gradc_max(r->phases, r->phase[node->id] + 1);
    }
}

/* For each node, a bit for each phase that computes it. */
static uint32_t *find_visits(const Region *r)
{
    const Slicing *s = r->slicing;
    uint32_t *visits = NEW_ARRAY(s->arena, uint32_t, s->graph->nodes.count);
    for (int at = r->nodes.count; at-- > 0;) {
        const Node *node = r->nodes.items[at];
        uint32_t own = 1u << r->phase[node->id];
        if (r->stored[node->id])
            visits[node->id] = (visits[node->id] & (own - 1)) | own;
        for (int k = 0; visits[node->id] && k < node->count; k++)
            if (follows(s, node, k))
                visits[node->in[k]->id] |= visits[node->id];
    }
    return visits;
}

bool *phase_nodes(const Region *r, int phase)
{
    const uint32_t *visits = find_visits(r);
    bool *computed = NEW_ARRAY(r->slicing->arena, bool, r->slicing->graph->nodes.count);
    VEC_EACH (Node *, node, r->nodes)
        computed[(*node)->id] = visits[(*node)->id] >> phase & 1;
    return computed;
}

static int repeats(uint32_t visits)
{
    return visits ? __builtin_popcount(visits) - 1 : 0;
}

static double repeated_seconds(const Region *r)
{
    const uint32_t *visits = find_visits(r);
    double seconds = 0;
    VEC_EACH (Node *, node, r->nodes)
        seconds += repeats(visits[(*node)->id]) ? repeats(visits[(*node)->id]) * node_seconds(r->machine, *node) : 0;
    return seconds;
}

/* For each stored value, the last phase that could make it in time. */
static int *find_deadlines(const Region *r)
{
    const Slicing *s = r->slicing;
    int count = s->graph->nodes.count;
    int *deadline = NEW_ARRAY(s->arena, int, count), *needed_in = NEW_ARRAY(s->arena, int, count);
    for (int id = 0; id < count; id++)
        deadline[id] = (needed_in[id] = r->phases) - 1;
    EACH_NODE_BACKWARD (node, s->graph) {
        int phase = r->stored[node->id] ? (int)gradc_min(r->phase[node->id], needed_in[node->id]) : needed_in[node->id];
        for (int k = 0; k < node->count; k++) {
            int id = node->in[k]->id;
            if (needs_whole(s, node, k))
                deadline[id] = (int)gradc_min(deadline[id], phase - 1);
            else
                needed_in[id] = (int)gradc_min(needed_in[id], phase);
        }
    }
    return deadline;
}

/* A value that can wait, as the loss can, joins the next phase if that saves computing things twice. */
static void postpone(Region *r)
{
    const int *deadline = NULL;
    r->repeated_seconds = repeated_seconds(r);
    for (int phase = 0; phase + 1 < r->phases; phase++) {
        deadline = deadline ? deadline : find_deadlines(r);
        Nodes moved = {0};
        VEC_EACH (Node *, node, r->nodes)
            if (r->stored[(*node)->id] && r->phase[(*node)->id] == phase && deadline[(*node)->id] > phase)
                VEC_PUSH(r->slicing->arena, moved, *node);
        VEC_EACH (Node *, node, moved)
            r->phase[(*node)->id]++;
        double seconds = moved.count ? repeated_seconds(r) : INFINITY;
        if (seconds < 0.9 * r->repeated_seconds) {
            r->repeated_seconds = seconds;
            deadline = NULL;
            continue;
        }
        VEC_EACH (Node *, node, moved)
            r->phase[(*node)->id]--;
    }
}

static void store_the_costly(Region *r, const Node *seed, double price)
{
    const Slicing *s = r->slicing;
    const uint32_t *visits = find_visits(r);
    double *chain = NEW_ARRAY(s->arena, double, s->graph->nodes.count);
    EACH_NODE (node, s->graph) {
        if (!visits[node->id] || r->stored[node->id])
            continue;
        for (int k = 0; k < node->count; k++)
            if (follows(s, node, k))
                chain[node->id] = fmax(chain[node->id], chain[node->in[k]->id]);
        chain[node->id] += node_seconds(r->machine, node);
        bool worth = repeats(visits[node->id]) * chain[node->id] > price * (double)node_bytes(node);
        if (worth && node_family(node) == FAMILY_HEAVY && (node_bytes(node) < node_bytes(seed) || price == 0)) {
            r->stored[node->id] = true;
            chain[node->id] = 0;
        }
    }
}

/* A row's maximum, say, takes a pass over a large value to make again, and next to no room beside what is stored. */
static void store_small_reductions(Region *r)
{
    const uint32_t *visits = find_visits(r);
    int64_t largest = 0;
    VEC_EACH (Node *, node, r->nodes)
        if (r->stored[(*node)->id] && !r->slicing->sunk[(*node)->id])
            largest = gradc_max(largest, node_bytes(*node));
    VEC_EACH (Node *, entry, r->nodes) {
        const Node *node = *entry;
        const bool made_again = visits[node->id] >> r->phase[node->id] & 1 && repeats(visits[node->id]);
        r->stored[node->id] |= node_family(node) == FAMILY_REDUCTION && made_again &&
                               32 * node_bytes(node) <= gradc_min(largest, node_bytes(node->in[0]));
    }
}

static void measure(Region *r)
{
    const Slicing *s = r->slicing;
    const uint32_t *visits = find_visits(r);
    int64_t *accumulated = NEW_ARRAY(s->arena, int64_t, r->phases);
    VEC_EACH (Node *, entry, r->nodes) {
        const Node *node = *entry;
        if (!visits[node->id])
            continue;
        r->seconds += node_seconds(r->machine, node);
        if (r->stored[node->id] && sliced_axis(s, node) < 0)
            r->accumulated = gradc_max(r->accumulated, accumulated[r->phase[node->id]] += node_bytes(node));
        else if (r->stored[node->id] && !s->sunk[node->id])
            r->filled += node_bytes(node);
        r->held += r->stored[node->id] && !s->sunk[node->id] ? node_bytes(node) : 0;
        if (!node_is_view(node) && !r->stored[node->id]) {
            r->largest = gradc_max(r->largest, node_bytes(node));
            r->bytes += (double)node_bytes(node);
        }
        for (int k = 0; node_is_bulky(node) && k < node->count; k++) {
            if (operand_axis(s, node, k) >= 0)
                continue;
            r->shared += node_bytes(node->in[k]);
            r->refetched += s->refetched ? s->refetched[node->in[k]->id] : 0;
        }
    }
}

static bool is_divisible(Size length)
{
    return length && length->high >= 2 && (length->indexed || length->low >= 1);
}

Region *find_region(const Machine *machine, Slicing *s, Node *seed, int axis, int64_t small, double price)
{
    enum { MOST_PHASES = 24 };
    Size length = seed->shape.axis[axis];
    if (!is_divisible(length))
        return NULL;
    slice_from(s, seed, axis);
    if (s->wanted)
        join_bridges(s, small);
    if (s->merges && !is_divisible(length = sliced_length(s, length)))
        return NULL;
    finish_slicing(s);
    Region *r = NEW(s->arena, Region);
    *r = (Region){machine,
                  s,
                  length,
                  {0},
                  0,
                  NEW_ARRAY(s->arena, int, s->graph->nodes.count),
                  NEW_ARRAY(s->arena, bool, s->graph->nodes.count),
                  .largest = 0};
    number_phases(r);
    if (sliced_axis(s, seed) < 0 || r->stored[seed->id] || r->phases > MOST_PHASES)
        return NULL;
    postpone(r);
    if (s->roomy)
        store_small_reductions(r);
    if (isfinite(price))
        store_the_costly(r, seed, price);
    r->repeated_seconds = repeated_seconds(r);
    measure(r);
    return r;
}
