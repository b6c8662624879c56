/* Decides which elementwise values are stored, and which are computed inside each kernel that uses them.
 * Fusion later drops a store that only its own kernel reads. */
#include <math.h>

#include "ir/views.h"
#include "passes/lower/lowering.h"
#include "passes/target/cost.h"

enum {
    CHEAP = 14,      /* the vector instructions that are worth less than a store and a load */
    LARGEST = 300,   /* the most that one expression may cost */
    MOST_READS = 6,  /* whole tensors that one expression may keep alive */
    MOST_LOADS = 20, /* those and broadcast ones: C compilers crash on kernels of very many operands */
    FAR = 3,         /* products between a value and its use, across which its operands are not worth keeping */
};

static bool merges_axes(const Lowering *l, const Node *reshape)
{
    Size map[MAX_RANK];
    view_map(l->p->sizes, reshape, map);
    for (int k = 0; k < reshape->in[0]->shape.rank; k++)
        if (size_has_formula(map[k]))
            return true;
    return false;
}

/* Where a view would lie, were what it is a view of stored. */
static bool likely_place(const Lowering *l, const Node *node, Place *place)
{
    if (!node_is_view(node)) {
        *place = l->places[node->id] ? *l->places[node->id]
                                     : dense_place(l->p->sizes, NULL, node->shape, l->layouts[node->id].axis);
        return true;
    }
    Size map[MAX_RANK];
    view_map(l->p->sizes, node, map);
    return likely_place(l, node->in[0], place) &&
           place_through(place, map, node->in[0]->shape.rank, node->shape.rank, place);
}

/* Merging axes that do not lie side by side takes a copy, or else a division for every element. */
bool needs_copy(const Lowering *l, const Node *reshape)
{
    Place place;
    return merges_axes(l, reshape) && !likely_place(l, reshape, &place);
}

static bool reads_through_strides(const Lowering *l, const Node *node, int k)
{
    if (node->op == OP_LOOP)
        return !result_from(node->attr.body, k);
    if (node_family(node) == FAMILY_VIEW && k == 1)
        return true; /* an index */
    if (node_is_view(node) && (l->places[node->id] || l->absorbed[node->id]))
        return false;
    if (node_is_view(node))
        return l->in_memory[node->id] || (node->op == OP_RESHAPE && merges_axes(l, node));
    return node_family(node) == FAMILY_HEAVY;
}

void find_memory_operands(Lowering *l)
{
    EACH_NODE_BACKWARD (node, l->graph)
        for (int k = 0; l->uses[node->id] && k < node->count; k++)
            l->in_memory[node->in[k]->id] |= reads_through_strides(l, node, k);
}

typedef struct {
    double demand; /* how many times each element is asked for */
    int last_use;  /* counted in products and loops */
    int made;
    int cost, reads, loads; /* of its expression, were it not stored */
} Usage;

static double elements(const Node *node)
{
    return fmax(1, (double)shape_bound(node->shape));
}

static void measure_usage(const Lowering *l, Usage *usage)
{
    int bulky = 0;
    EACH_NODE (node, l->graph)
        usage[node->id].made = bulky += node_is_bulky(node);
    VEC_EACH (Result, result, l->graph->results)
        usage[result->value->id].demand++;
    EACH_NODE_BACKWARD (node, l->graph) {
        const Usage *own = &usage[node->id];
        bool through = (node->op == OP_VIEW || node->op == OP_RESHAPE) && !l->places[node->id];
        for (int k = 0; l->uses[node->id] && k < node->count; k++) {
            Usage *x = &usage[node->in[k]->id];
            x->demand += through ? own->demand * elements(node) / elements(node->in[k]) : 1;
            x->last_use = (int)fmax(x->last_use, through ? own->last_use : own->made);
        }
    }
}

static bool is_worth_storing(const Node *node, const Usage *usage)
{
    if (node->op == OP_CHECK || usage->cost > LARGEST || usage->reads > MOST_READS || usage->loads > MOST_LOADS)
        return true;
    if (node->op == OP_BF16 && usage->last_use > usage->made)
        return true;
    if (usage->reads > 1 && usage->last_use - usage->made > FAR)
        return true;
    if (usage->demand <= 1.01 || usage->cost <= 2)
        return false;
    /* A value made of positions alone is nearly free, however widely it is broadcast. */
    if (usage->demand > 4)
        return usage->reads > 0 || usage->cost > CHEAP / 2;
    return usage->reads > 1 || usage->cost * (usage->demand - 1) > CHEAP;
}

bool *choose_stored(const Lowering *l)
{
    Arena *arena = l->p->arena;
    Usage *usage = NEW_ARRAY(arena, Usage, l->graph->nodes.count);
    bool *stored = NEW_ARRAY(arena, bool, l->graph->nodes.count);
    measure_usage(l, usage);
    EACH_NODE (node, l->graph) {
        Usage *own = &usage[node->id];
        if (!l->uses[node->id] || l->absorbed[node->id] || node->op == OP_LOOP)
            continue;
        for (int k = 0; k < node->count; k++) {
            bool spread = node->op == OP_VIEW && elements(node) > 3 * elements(node->in[k]) && node->count == 1 &&
                          shape_long_axes(node->shape) & ~map_axes(node);
            own->cost += usage[node->in[k]->id].cost;
            bool again = k && node->in[k] == node->in[k - 1];
            own->reads += spread || again ? 0 : usage[node->in[k]->id].reads;
            own->loads += again ? 0 : usage[node->in[k]->id].loads;
        }
        own->cost += op_info[node->op].cost;
        if (!l->places[node->id] && !node_is_view(node) && node_family(node) != FAMILY_LEAF &&
            (!runs_as_chain(l->block) || fills_tile(node)))
            stored[node->id] = l->in_memory[node->id] || is_worth_storing(node, own);
        if (stored[node->id] || l->places[node->id])
            own->cost = own->reads = own->loads = 1;
    }
    return stored;
}
