/* A tile owns its rows of each result, so nothing is summed across tiles. Ends that keep different axes, or that wait
 * for each other, therefore get a loop each, and each loop computes the large values again. */
#include "passes/planner/chains.h"

#include <string.h>

#include "ir/copy.h"
#include "passes/planner/chain_ends.h"
#include "runtime/cuda/chain.h"

/* An open loop. Positions in its tile are axis 0, for the row, and axis 1. */
typedef struct {
    Copier *c;
    Shape tile;
    Size at[MAX_RANK]; /* along each long axis of the frame */
    Map made;
    int64_t depth; /* of all its starts */
} Tile;

static Node *outside_view(Tile *t, Node *x, Shape shape, const Size *map)
{
    Builder *b = t->c->b;
    const Builder inside = *b;
    b->graph = b->graph->outer;
    x = copy_of(t->c, x);
    *b = inside;
    return ir_view(b, x, shape, map, NULL);
}

/* A product's operand as a matrix, whose rows go with that axis of the tile. NULL unless strides can describe it. */
static Node *matrix_of(Tile *t, const Node *product, int side, int inner, int frame_side, const Size *at, int axis)
{
    Sizes *sizes = t->c->b->sizes;
    Node *x = product->in[side];
    Size map[MAX_RANK];
    for (int k = 0; k < x->shape.rank; k++) {
        const Size entry = k == inner ? NULL : at[labelled_axis(product, frame_side, product->attr.labels.of[side][k])];
        if (entry && (entry->axes & ~AXIS(axis) || !size_slope(entry, sizes->axes[axis])))
            return NULL;
        map[k] = entry ? size_with(entry, sizes->axes[axis], sizes->axes[0]) : sizes->axes[1];
    }
    return outside_view(t, x, (Shape){2, {t->tile.axis[axis], x->shape.axis[inner]}}, map);
}

static Node *start_in_tile(Tile *t, const Node *start, const Size *at)
{
    for (int side = 0; side < 2; side++) {
        Node *rows = matrix_of(t, start, side, short_axis(start, side, 2), 2, at, 0);
        Node *columns = matrix_of(t, start, !side, short_axis(start, !side, 2), 2, at, 1);
        if (rows && columns) {
            t->depth += rows->shape.axis[1]->high;
            copy_marks(t->c, start);
            return ir_contract(t->c->b, rows, columns, &(Labels){{{0, 2}, {1, 2}, {0, 1}}}, 2);
        }
    }
    return NULL;
}

/* Whether it is as large as the chain's values, as a mask or a draw of random numbers is, or costs no load. */
static bool is_made_in_tile(const Node *x, const Size *at)
{
    Axes axes = 0;
    bool loads = false;
    for (int k = 0; k < x->shape.rank; k++)
        axes |= at[k]->axes;
    for (int k = 0; k < x->count; k++)
        loads |= x->in[k]->op != OP_INDEX && x->in[k]->op != OP_CONST;
    return passes_elements(x) && (axes == (AXIS(0) | AXIS(1)) || !loads);
}

static Node *in_tile(Tile *t, Node *x, const Size *at);

static Node *make_in_tile(Tile *t, Node *x, const Size *at)
{
    Builder *b = t->c->b;
    const Node *start = ((const Chains *)t->c->context)->starts[x->id];
    if (x->op == OP_CONST || x->op == OP_INDEX)
        return x->op == OP_CONST ? ir_const(b, x->type, t->tile, x->attr.value)
                                 : ir_index(b, t->tile, size_at(x->attr.size, at));
    if (x == start)
        return start_in_tile(t, x, at);
    if (node_is_view(x)) {
        Size passed[MAX_RANK];
        pass_view(b->sizes, x, at, passed);
        return in_tile(t, x->in[0], passed);
    }
    if (!start && !is_made_in_tile(x, at))
        return outside_view(t, x, t->tile, at);
    Node like = *x, *in[MOST_OPERANDS];
    for (int k = 0; k < x->count; k++)
        if (!(in[k] = in_tile(t, x->in[k], at)))
            return NULL;
    like.shape = t->tile;
    copy_marks(t->c, x);
    return remake(b, &like, in);
}

/* The tile of x, which is read at those positions. NULL if a start is not a product of rows and columns there. */
static Node *in_tile(Tile *t, Node *x, const Size *at)
{
    const void *key[1 + MAX_RANK] = {x};
    memcpy(key + 1, at, (size_t)x->shape.rank * sizeof *at);
    if (!map_get(&t->made, key, sizeof key)) {
        Node *made = make_in_tile(t, x, at);
        *map_slot(t->c->b->arena, &t->made, key, sizeof key) = made;
    }
    return map_get(&t->made, key, sizeof key);
}

/* Turns count through the batch, and then through the rows, so that a mask's work changes slowly. */
static Tile open_tile(Copier *c, Shape frame)
{
    Builder *b = c->b;
    frame = shape_remove(frame, ~shape_long_axes(frame));
    const int batch = frame.rank - 2;
    Size count = size_ceil_div(frame.axis[batch], GRADC_CHAIN_ROWS);
    for (int k = 0; k < batch; k++)
        count = size_mul(count, frame.axis[k]);
    Size turn = ir_loop_open(b, "tile", count);
    b->graph->tiles = b->graph->parallel = b->graph->chain = true;
    Tile t = {.c = c};
    for (int k = 0; k < batch; k++) {
        t.at[k] = size_mod(turn, frame.axis[k]);
        turn = size_div(turn, frame.axis[k]);
    }
    const Size first = size_times(turn, GRADC_CHAIN_ROWS), left = size_sub(frame.axis[batch], first);
    t.tile = (Shape){2, {size_min(size_of(b->sizes, GRADC_CHAIN_ROWS), left), frame.axis[batch + 1]}};
    t.at[batch] = size_add(first, b->sizes->axes[0]);
    t.at[batch + 1] = b->sizes->axes[1];
    return t;
}

/* Gives the loop a result of the frame's shape, with the end's width for the columns. */
static bool end_in_tile(Tile *t, const End *end)
{
    Builder *b = t->c->b;
    const Node *node = end->node;
    Shape shape = frame_of(end);
    Size map[MAX_RANK], at[MAX_RANK];
    for (int k = 0, count = 0; k < shape.rank; k++)
        at[end->order[k]] = map[k] = size_is(shape.axis[k], 1) ? b->sizes->zero : t->at[count++];
    Node *x = in_tile(t, node->in[end->side], at);
    if (!x)
        return false;
    Node *other = node->op != OP_CONTRACT
                      ? NULL
                      : matrix_of(t, node, !end->side, short_axis(node, !end->side, end->side), end->side, at, 1);
    copy_marks(t->c, node);
    shape.axis[shape.rank - 1] = end->width;
    ir_loop_fill(b,
                 other ? ir_contract(b, x, other, &(Labels){{{0, 1}, {1, 2}, {0, 2}}}, 2)
                       : ir_reduce(b, node->op, x, AXIS(1)),
                 shape, map);
    return true;
}

/* Takes in the axes that the loop had to keep, and puts the rest in the node's order. */
static Node *finish_end(Builder *b, const End *end, Node *filled)
{
    const Node *node = end->node;
    const bool multiplies = node->op == OP_CONTRACT;
    const int last = filled->shape.rank - 1, side = end->side;
    Size map[MAX_RANK];
    Axes left = 0;
    for (int k = 0; k < last; k++) {
        const int axis = end->order[k];
        left |= summed_axes(node, side) & AXIS(axis) ? AXIS(k) : 0;
        map[k] = left & AXIS(k)
                     ? b->sizes->zero
                     : b->sizes->axes[multiplies ? labelled_axis(node, 2, node->attr.labels.of[side][axis]) : axis];
    }
    map[last] = multiplies
                    ? b->sizes->axes[labelled_axis(node, 2, node->attr.labels.of[!side][short_axis(node, !side, side)])]
                    : b->sizes->zero;
    return ir_view(b, ir_reduce(b, multiplies ? OP_SUM : node->op, filled, left), node->shape, map, NULL);
}

static Node *build_chain(Copier *c, const End *first)
{
    const Chains *chains = c->context;
    Builder *b = c->b;
    VEC(const End *) ends = {0};
    Tile t = open_tile(c, frame_of(first));
    int64_t width = 0;
    for (const End *end = first; end < chains->ends.items + chains->ends.count; end++) {
        const int64_t own = end->node->op == OP_CONTRACT ? end->width->high : 0;
        if (c->copies[end->node->id] || !can_share_loop(first, end) || width + own > GRADC_CHAIN_DEPTH)
            continue;
        if (!end_in_tile(&t, end) || t.depth > 2 * (int64_t)GRADC_CHAIN_DEPTH) {
            ir_abandon(b);
            return NULL;
        }
        width += own;
        VEC_PUSH(b->arena, ends, end);
    }
    Node *loop = ir_loop_close(b);
    for (int k = 0; k < ends.count; k++) {
        const Node *node = ends.items[k]->node;
        copy_marks(c, node);
        c->copies[node->id] = finish_end(b, ends.items[k], ir_loop_result(b, loop, k));
        c->copies[node->id]->name = node->name;
    }
    return c->copies[first->node->id];
}

static Node *chain_node(Copier *c, Node *node)
{
    const Chains *chains = c->context;
    VEC_EACH (End, end, chains->ends)
        if (end->node == node)
            return build_chain(c, end);
    return NULL;
}

static Graph *join_in_body(Builder *b, const Node *loop, void *context)
{
    (void)context;
    return loop->attr.body->parallel ? loop->attr.body : (Graph *)join_chains(b, loop->attr.body);
}

const Graph *join_chains(Builder *b, const Graph *graph)
{
    graph = replace_bodies(b, graph, join_in_body, NULL);
    const Graph *summed = gather_by_sums(b, graph);
    Chains chains = find_chains(b, summed);
    return chains.ends.count ? copy_graph(b, summed, chain_node, &chains) : graph;
}
