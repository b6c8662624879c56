/* A turn's part of a mask is made from the positions in that part, which shows what the mask removes there. */
#include "ir/copy.h"
#include "ir/views.h"
#include "passes/planner/trim.h"

enum { DEEPEST = 8 };

static bool is_position(const Node *x)
{
    return x->op == OP_INDEX || x->op == OP_CONST ||
           ((x->op == OP_MAXIMUM || x->op == OP_MINIMUM) && x->in[0]->op == OP_INDEX && x->in[1]->op == OP_INDEX);
}

/* A comparison of positions, or logic on one, or its spelling in two numbers. */
static bool is_mask(const Node *x, int depth)
{
    if (x->op == OP_LT || x->op == OP_LE)
        return is_position(x->in[0]) && is_position(x->in[1]);
    const bool passes = op_is_logical(x->op) || x->op == OP_CAST || (x->op == OP_VIEW && x->count == 1) ||
                        ((x->op == OP_EQ || x->op == OP_NE) && x->in[1]->op == OP_CONST) ||
                        (x->op == OP_SELECT && x->in[1]->op == OP_CONST && x->in[2]->op == OP_CONST);
    for (int k = 0; passes && depth && k < x->count; k++)
        if (is_mask(x->in[k], depth - 1))
            return true;
    return false;
}

/* A view of x, with the mask's ops after the view. */
static Node *made_at(Builder *b, const Node *x, Shape shape, const Size *map)
{
    if (x->op == OP_INDEX || x->op == OP_CONST)
        return x->op == OP_INDEX ? ir_index(b, shape, size_at(x->attr.size, map))
                                 : ir_const(b, x->type, shape, x->attr.value);
    if (!is_position(x) && !is_mask(x, DEEPEST))
        return ir_view(b, ir_use(b, (Node *)x), shape, map, NULL);
    if (x->op == OP_VIEW) {
        Size composed[MAX_RANK];
        for (int k = 0; k < node_map_length(x); k++)
            composed[k] = size_at(x->attr.map[k], map);
        return made_at(b, x->in[0], shape, composed);
    }
    Node like = *x, *in[MOST_OPERANDS];
    for (int k = 0; k < x->count; k++)
        in[k] = made_at(b, x->in[k], shape, map);
    like.shape = shape;
    return remake(b, &like, in);
}

/* Whether it reads another part in each turn. */
static bool is_turns_view(const Node *node)
{
    for (int k = 0; node->op == OP_VIEW && node->count == 1 && k < node_map_length(node); k++)
        if (node->attr.map[k]->indexed)
            return true;
    return false;
}

static Node *remake_mask(Copier *c, Node *node)
{
    const Node *x = c->b->graph->outer && node->op == OP_VIEW && node->count == 1 ? copy_of(c, node->in[0]) : NULL;
    if (!x || !is_mask(x, DEEPEST))
        return NULL;
    const Node like = copy_attributes(c, node);
    return made_at(c->b, x, like.shape, like.attr.map);
}

static bool loops_read_a_mask(const Graph *graph)
{
    EACH_NODE (node, graph) {
        for (int k = 0; (node->op == OP_LOOP || is_turns_view(node)) && k < node->count; k++)
            if (is_mask(node->in[k], DEEPEST))
                return true;
        if (node->op == OP_LOOP && loops_read_a_mask(node->attr.body))
            return true;
    }
    return false;
}

const Graph *sink_masks(Builder *b, const Graph *graph)
{
    return loops_read_a_mask(graph) ? copy_graph(b, graph, remake_mask, NULL) : graph;
}
