/* Gives the backward pass its own copies of the forward values that are not worth keeping. */
#include <math.h>

#include "ir/autodiff/gradients.h"
#include "passes/autodiff/autodiff.h"
#include "passes/autodiff/checkpoints.h"
#include "passes/target/cost.h"

typedef struct {
    const Machine *machine;
    int64_t segment;
} Policy;

static void copy_with_recomputation(Copier *c);

static Node *within_loops(Copier *c, Node *node)
{
    if (node->op != OP_LOOP)
        return NULL;
    Copier inner = copy_loop_open(c, node);
    copy_with_recomputation(&inner);
    return copy_loop_close(c, &inner, node);
}

/* Copies an adjoint, with `late` in place of each forward operand. */
static void copy_adjoint(Copier *c, Copier *late, Node *node)
{
    Node **early = NEW_ARRAY(c->b->arena, Node *, node->count);
    for (int k = 0; k < node->count; k++)
        early[k] = c->copies[node->in[k]->id];
    for (int k = 0; k < node->count; k++)
        if (!node->in[k]->adjoint)
            c->copies[node->in[k]->id] = copy_of(late, node->in[k]);
    copy_of(c, node);
    for (int k = 0; k < node->count; k++)
        c->copies[node->in[k]->id] = early[k];
}

/* Roughly: what products and loops make stays, and as much again is made from it. */
static double working_set(const Graph *graph)
{
    double bytes = 0, largest = 0;
    EACH_NODE (node, graph) {
        bytes += !node->adjoint && (node_family(node) == FAMILY_HEAVY || node->op == OP_RESULT)
                     ? (double)node_bytes(node)
                     : 0;
        largest = node_family(node) == FAMILY_ELEMENTWISE ? fmax(largest, (double)node_bytes(node)) : largest;
    }
    return 2 * (bytes + largest);
}

static void copy_with_recomputation(Copier *c)
{
    Arena *arena = c->b->arena;
    Keeping *keeping = NEW_ARRAY(arena, Keeping, c->from->nodes.count);
    EACH_NODE (node, c->from) {
        bool follows_adjoint = false;
        for (int k = 0; k < node->count; k++)
            follows_adjoint |=
                node->in[k]->adjoint && node_family(node->in[k]) != FAMILY_LEAF && !node_is_view(node->in[k]);
        keeping[node->id] = node->op == OP_ARG                       ? KEEP_FOR_FREE
                            : follows_adjoint && !node_is_view(node) ? KEEP_IF_NEEDED
                                                                     : KEEP_IF_CHEAPER;
    }
    const Policy *policy = c->context;
    const Machine *machine = policy->machine;
    if (policy->segment)
        place_checkpoints(arena, c->from, policy->segment, keeping);
    const bool *kept = choose_kept(arena, c->from,
                                   (CutRules){keeping, .price = 0, .copied = false, .heavy = false,
                                              working_set_rate(machine, working_set(c->from), 1), machine});
    const bool *needed = graph_needed(arena, c->from);
    Copier late = copier_within(c, c->from);
    late.rewrite = copy_with_position;
    late.generation = 1;
    EACH_NODE (node, c->from) {
        if (!needed[node->id])
            continue;
        if (node->adjoint)
            copy_adjoint(c, &late, node);
        if (node->adjoint || kept[node->id])
            late.copies[node->id] = copy_of(c, node);
        else
            copy_of(c, node);
    }
}

Graph *recompute_cheap(Builder *b, const Graph *graph, const Machine *machine, int64_t segment)
{
    Graph *made = ir_start(b);
    Copier c = copier_new(b, graph);
    c.rewrite = within_loops;
    c.context = &(Policy){machine, segment};
    copy_with_recomputation(&c);
    copy_results(&c);
    return made;
}
