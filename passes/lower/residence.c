/* Decides which loops a GPU runs as one kernel: see ir/plan/resident.h. */
#include "passes/lower/lowering.h"
#include "passes/target/cost.h"

enum {
    MOST_NODES = 600,           /* C++ compilers are slow on a larger function */
    MOST_OPERANDS_PASSED = 128, /* a kernel's parameters have 4 KiB */
    FEWEST_TURNS = 4,
    SMALL_ELEMENTS = 1 << 21, /* a larger step takes far longer than its launch */
    NARROW = 1 << 30          /* a product counts in 32 bits */
};
#define SMALL_FLOPS 3e8

static bool is_small(const Node *node)
{
    const bool computed = node_family(node) != FAMILY_LEAF && node->op != OP_EMBED && node->op != OP_RESULT &&
                          node->op != OP_LOOP && node->op != OP_ADD && !node_is_view(node);
    return !computed || (shape_bound(node->shape) <= SMALL_ELEMENTS && node_flops(node) <= SMALL_FLOPS);
}

/* Only the host can wait for a limit, and only the runtime has convolutions. */
static bool can_stay(const Graph *body, Residence residence)
{
    EACH_NODE (node, body) {
        if (node_is_convolution(node) || shape_bound(node->shape) >= NARROW ||
            (residence == RESIDENT_IN_GRID && !is_small(node)))
            return false;
        if (node->op == OP_LOOP &&
            ((residence == RESIDENT_IN_GRID && node->attr.body->parallel) || !can_stay(node->attr.body, residence)))
            return false;
    }
    return !loop_limit(body);
}

static bool is_in_reach(const Buffer *buffer)
{
    return !buffer->remote && !buffer->scattered_pitch && buffer_elements(buffer) < NARROW;
}

static bool reaches_operands(const Lowering *l, const Node *loop)
{
    Place place;
    for (int k = 0; k < loop->count; k++)
        if (lies_remote(l, loop->in[k]) || (find_place(l, loop->in[k], &place) && !is_in_reach(place.buffer)))
            return false;
    for (int k = 0; k < loop->attr.body->results.count; k++)
        if (!is_in_reach(l->loop_terms[loop->id][k]->place.buffer))
            return false;
    return loop->count <= MOST_OPERANDS_PASSED;
}

/* A chain's products read floats and bf16 where they lie. */
static bool can_read_operands(const Lowering *l, const Node *loop)
{
    Place place;
    for (int k = 0; k < loop->count; k++)
        if (find_place(l, loop->in[k], &place) && place.buffer->encoding && place.buffer->encoding != GRADC_AS_BF16)
            return false;
    return reaches_operands(l, loop);
}

Residence choose_residence(const Lowering *l, const Node *loop)
{
    const Graph *body = loop->attr.body;
    const LowerOptions *options = l->p->options;
    if (!l->block->residence && body->chain && keeps_chain_form(body) && can_read_operands(l, loop))
        return RESIDENT_AS_CHAIN;
    if (l->block->residence || !options->resident)
        return l->block->residence;
    const Residence residence = body->parallel ? RESIDENT_IN_BLOCK : RESIDENT_IN_GRID;
    const bool stays = !options->offload && body->count->high >= FEWEST_TURNS && graph_size(body) <= MOST_NODES &&
                       reaches_operands(l, loop) && can_stay(body, residence);
    return stays ? residence : RESIDENT_NOT;
}
