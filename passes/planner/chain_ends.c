#include "passes/planner/chain_ends.h"

#include <string.h>

#include "ir/copy.h"
#include "ir/views.h"
#include "passes/planner/slicing.h"
#include "runtime/base.h"
#include "runtime/cuda/chain.h"

enum {
    SHORTEST = 32,        /* of the rows, and of the columns */
    COLUMNS_A_TILE = 256, /* with more, too few blocks would have work */
};

int labelled_axis(const Node *product, int side, int label)
{
    const int rank = (side < 2 ? product->in[side] : product)->shape.rank;
    for (int k = 0; k < rank; k++)
        if (product->attr.labels.of[side][k] == label)
            return k;
    return -1;
}

int short_axis(const Node *product, int side, int other)
{
    const Shape shape = product->in[side]->shape;
    Axes axes = 0;
    for (int k = 0; k < shape.rank; k++)
        axes |= labelled_axis(product, other, product->attr.labels.of[side][k]) < 0 ? AXIS(k) : 0;
    return __builtin_popcount(axes) == 1 && shape.axis[__builtin_ctz(axes)]->high <= GRADC_CHAIN_DEPTH
               ? __builtin_ctz(axes)
               : -1;
}

static bool can_start(const Node *node)
{
    return node->op == OP_CONTRACT && node->type == TYPE_F32 && short_axis(node, 0, 2) >= 0 &&
           shape_bound(node->shape) > shape_bound(node->in[0]->shape) + shape_bound(node->in[1]->shape);
}

bool passes_elements(const Node *node)
{
    return node_is_view(node) || (node_family(node) == FAMILY_ELEMENTWISE && node->op != OP_CHECK);
}

static Node *gather_by_sum(Copier *c, Node *node)
{
    const bool *gathers = c->context;
    if (c->b->graph->outer || !gathers[node->id])
        return NULL;
    Builder *b = c->b;
    const int last = node->shape.rank;
    Shape shape = node->shape;
    Size map[MAX_RANK], same[MAX_RANK];
    identity_map(b->sizes, same);
    for (int k = 0; k < node_map_length(node); k++) {
        map[k] = node->attr.map[k] == b->sizes->picked ? b->sizes->axes[last] : node->attr.map[k];
        shape.axis[last] = map[k] == b->sizes->axes[last] ? node->in[0]->shape.axis[k] : shape.axis[last];
    }
    shape.rank++;
    Node *row = ir_view(b, copy_of(c, node->in[0]), shape, map, NULL);
    Node *picked = ir_view(b, copy_of(c, node->in[1]), shape, same, NULL);
    Node *wanted = ir_binary(b, OP_EQ, ir_index(b, shape, b->sizes->axes[last]), picked);
    return ir_squeeze(b, ir_reduce(b, OP_SUM, ir_select(b, wanted, row, ir_number(b, node->type, 0)), AXIS(last)),
                      AXIS(last));
}

static bool picks_one_a_row(const Node *node)
{
    int entries = 0;
    int64_t length = 0;
    for (int k = 0; node->op == OP_VIEW && node->count > 1 && k < node_map_length(node); k++) {
        const Size picked = node->attr.map[k]->table->picked;
        entries += size_mentions(node->attr.map[k], picked);
        length = node->attr.map[k] == picked ? node->in[0]->shape.axis[k]->high : length;
    }
    return entries == 1 && length >= SHORTEST && node->shape.rank < MAX_RANK &&
           shape_bound(node->shape) <= shape_bound(node->in[0]->shape) / length;
}

const Graph *gather_by_sums(Builder *b, const Graph *graph)
{
    bool *may_stream = NEW_ARRAY(b->arena, bool, graph->nodes.count), any = false;
    bool *gathers = NEW_ARRAY(b->arena, bool, graph->nodes.count);
    EACH_NODE (node, graph) {
        may_stream[node->id] = can_start(node);
        for (int k = 0; passes_elements(node) && k < node->count; k++)
            may_stream[node->id] |= may_stream[node->in[k]->id];
        any |= gathers[node->id] = node->type == TYPE_F32 && picks_one_a_row(node) && may_stream[node->in[0]->id];
    }
    return any ? copy_graph(b, graph, gather_by_sum, gathers) : graph;
}

static int longest_axis(Shape shape, Axes among)
{
    int longest = -1;
    for (int k = 0; k < shape.rank; k++)
        if (among & AXIS(k) && shape.axis[k]->high >= (longest < 0 ? SHORTEST : shape.axis[longest]->high))
            longest = k;
    return longest;
}

Axes summed_axes(const Node *node, int side)
{
    Axes axes = node->op == OP_CONTRACT ? 0 : node->attr.axes;
    for (int k = 0; node->op == OP_CONTRACT && k < node->in[side]->shape.rank; k++)
        axes |= labelled_axis(node, 2, node->attr.labels.of[side][k]) < 0 ? AXIS(k) : 0;
    return axes;
}

/* Fills in the end's axes. False if the node cannot end a chain that comes to that operand. */
static bool find_end(Node *node, int side, End *end)
{
    const bool multiplies = node->op == OP_CONTRACT && short_axis(node, !side, side) >= 0;
    if (node->type != TYPE_F32 || !(multiplies || node->op == OP_SUM || node->op == OP_MAX || node->op == OP_MIN))
        return false;
    const Shape shape = node->in[side]->shape;
    const int columns = longest_axis(shape, summed_axes(node, side));
    Axes own = columns < 0 ? 0 : ~AXIS(columns);
    for (int k = 0; multiplies && k < shape.rank; k++)
        own &= labelled_axis(node, !side, node->attr.labels.of[side][k]) < 0 ? ~0u : ~AXIS(k);
    const int rows = longest_axis(shape, own);
    if (rows < 0 ||
        shape_bound(shape) / shape.axis[columns]->high * COLUMNS_A_TILE < shape.axis[columns]->high * GRADC_CHAIN_ROWS)
        return false;
    *end = (End){node, side,
                 .width = multiplies ? node->in[!side]->shape.axis[short_axis(node, !side, side)]
                                     : shape.axis[0]->table->one};
    int count = 0;
    for (int k = 0; k < shape.rank; k++)
        if (k != rows && k != columns)
            end->order[count++] = k;
    end->order[count] = rows;
    end->order[count + 1] = columns;
    return true;
}

/* A value streams if it comes of a start, and if nothing needs it whole. */
static const Node **find_starts(const Slicing *survey)
{
    const Graph *graph = survey->graph;
    bool *whole = NEW_ARRAY(survey->arena, bool, graph->nodes.count);
    VEC_EACH (Result, result, graph->results)
        whole[result->value->id] = true;
    EACH_NODE_BACKWARD (node, graph)
        VEC_EACH (Use, use, survey->users[node->id])
            whole[node->id] |=
                passes_elements(use->node) ? whole[use->node->id] : !find_end(use->node, use->operand, &(End){0});
    const Node **starts = NEW_ARRAY(survey->arena, const Node *, graph->nodes.count);
    EACH_NODE (node, graph) {
        if (!survey->needed[node->id] || whole[node->id])
            continue;
        const Node **start = &starts[node->id];
        *start = can_start(node) ? node : NULL;
        for (int k = 0; passes_elements(node) && k < node->count; k++)
            if (starts[node->in[k]->id] && (!*start || starts[node->in[k]->id]->id < (*start)->id))
                *start = starts[node->in[k]->id];
    }
    return starts;
}

void pass_view(Sizes *sizes, const Node *view, const Size *at, Size *passed)
{
    Size map[MAX_RANK] = {0};
    view_map(sizes, view, map);
    for (int k = 0; k < view->in[0]->shape.rank; k++)
        map[k] = size_at(map[k], at);
    memcpy(passed, map, sizeof map);
}

Shape frame_of(const End *end)
{
    const Shape shape = end->node->in[end->side]->shape;
    Shape frame = {.rank = shape.rank};
    for (int k = 0; k < shape.rank; k++)
        frame.axis[k] = shape.axis[end->order[k]];
    return frame;
}

/* Axes of size 1 come and go with views, and count for nothing. */
static void trace_to_start(const Node **starts, Sizes *sizes, End *end)
{
    const Node *x = end->node->in[end->side];
    for (int k = 0, count = 0; k < x->shape.rank; k++)
        end->map[end->order[k]] = size_is(x->shape.axis[end->order[k]], 1) ? sizes->zero : sizes->axes[count++];
    for (end->start = starts[x->id]; x != end->start;) {
        if (node_is_view(x))
            pass_view(sizes, x, end->map, end->map);
        int k = 0;
        while (starts[x->in[k]->id] != end->start)
            k++;
        x = x->in[k];
    }
}

Chains find_chains(Builder *b, const Graph *graph)
{
    const Slicing survey = survey_graph(b->arena, b->sizes, graph);
    Chains chains = {.starts = find_starts(&survey)};
    int *levels = NEW_ARRAY(b->arena, int, graph->nodes.count);
    EACH_NODE (node, graph) {
        End end = {0};
        for (int k = 0; survey.needed[node->id] && k < node->count; k++) {
            levels[node->id] = (int)gradc_max(levels[node->id], levels[node->in[k]->id]);
            if (!end.node && chains.starts[node->in[k]->id])
                find_end(node, k, &end);
        }
        if (!end.node)
            continue;
        end.level = levels[node->id]++;
        trace_to_start(chains.starts, b->sizes, &end);
        VEC_PUSH(b->arena, chains.ends, end);
    }
    return chains;
}

bool can_share_loop(const End *a, const End *b)
{
    const Shape ours = frame_of(a), theirs = frame_of(b);
    return a->level == b->level && a->start == b->start && a->node->adjoint == b->node->adjoint &&
           !memcmp(a->map, b->map, sizeof a->map) &&
           shape_equal(shape_remove(ours, ~shape_long_axes(ours)), shape_remove(theirs, ~shape_long_axes(theirs)));
}

bool may_have_chains(const Graph *graph)
{
    EACH_NODE (node, graph)
        if (node->op == OP_LOOP ? may_have_chains(node->attr.body) : can_start(node))
            return true;
    return false;
}
