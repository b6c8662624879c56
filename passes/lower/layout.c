/* Chooses each value's innermost axis. Convolutions want channels there; everything else follows its operands. */
#include "ir/views.h"
#include "passes/lower/lowering.h"

static int last_long_axis(Shape shape)
{
    Axes axes = shape_long_axes(shape);
    return axes ? 31 - __builtin_clz(axes) : -1;
}

static Layout layout(int axis, int strength)
{
    return (Layout){axis, strength, false};
}

static Layout plain(const Node *node, int strength)
{
    return layout(last_long_axis(node->shape), strength);
}

static Layout into_domain(Layout from, const Size *map)
{
    Axes axes = from.axis < 0 ? 0 : map[from.axis]->axes;
    return axes ? layout(31 - __builtin_clz(axes), from.strength) : layout(-1, LAYOUT_ANY);
}

static Layout into_range(Layout from, const Size *map, int length)
{
    for (int k = length; from.axis >= 0 && k-- > 0;)
        if (map[k]->axes == AXIS(from.axis))
            return layout(k, from.strength);
    return layout(-1, LAYOUT_ANY);
}

static Layout of_view(Sizes *sizes, const Node *node, Layout x)
{
    Size map[MAX_RANK];
    view_map(sizes, node, map);
    Layout result = into_domain(x, map);
    if (node->op == OP_RESHAPE && result.axis >= 0 && size_has_formula(map[x.axis]))
        return plain(node, LAYOUT_PLAIN);
    bool spreads = node->op == OP_VIEW && node->count == 1 && shape_long_axes(node->shape) & ~map_axes(node);
    return spreads ? layout(-1, LAYOUT_ANY) : result;
}

static bool has_label(const Node *product, int side, int label)
{
    for (int k = 0; k < product->in[side]->shape.rank; k++)
        if (product->attr.labels.of[side][k] == label)
            return true;
    return false;
}

/* A tile is laid out as the whole would be. */
static int64_t points_along_last(const Node *product, const Node *data)
{
    const Node *whole = data->op == OP_VIEW && product->graph->tiles ? data->in[0] : product;
    bool runs_along = whole != product && whole->shape.rank && data->shape.rank &&
                      data->attr.map[whole->shape.rank - 1]->axes == AXIS(data->shape.rank - 1);
    return runs_along ? whole->shape.axis[whole->shape.rank - 1]->high
                      : product->shape.axis[product->shape.rank - 1]->high;
}

/* Whether it differs from one tile to the next, as a weight does not. */
static bool belongs_to_tile(const Node *x)
{
    if (!x->graph->tiles || x->op == OP_ARG)
        return false;
    return !(node_is_view(x) || x->op == OP_BF16) || node_mentions(x, x->graph->index) || belongs_to_tile(x->in[0]);
}

/* Where a small operand maps the features of very many points, the axis of the new features; otherwise -1. With that
 * innermost, the product reads and writes memory in order. */
static int features_axis(const Node *product, int data)
{
    enum { FEWEST_FEATURES = 16, MANY_POINTS = 512 };
    int last = product->shape.rank - 1, found = -1;
    const signed char *labels = product->attr.labels.of[2];
    if (last < 0 || points_along_last(product, product->in[data]) < MANY_POINTS ||
        has_label(product, !data, labels[last]))
        return -1;
    const bool tile = belongs_to_tile(product->in[!data]); /* only the last tile is shorter than its bound */
    for (int k = 0; k < last; k++) {
        const Size length = product->shape.axis[k];
        if (!has_label(product, data, labels[k]) && (tile ? length->high : length->low) >= FEWEST_FEATURES)
            found = k;
    }
    return found;
}

/* A product keeps channels innermost: its operand's, or those that take their place. */
static Layout of_contraction(const Lowerer *p, const Node *node, const Layout *layouts)
{
    const Labels *labels = &node->attr.labels;
    bool channels[] = {layouts[node->in[0]->id].strength == LAYOUT_CHANNELS,
                       layouts[node->in[1]->id].strength == LAYOUT_CHANNELS};
    int side = channels[0] != channels[1] ? channels[1] : node_bytes(node->in[1]) > node_bytes(node->in[0]);
    Layout x = layouts[node->in[side]->id], result = plain(node, LAYOUT_PLAIN);
    const bool packed = node->graph->index && layouts[behind_views(node->in[side])->id].variable; /* and so no points */
    const int features = x.strength < LAYOUT_CHANNELS && !packed ? features_axis(node, side) : -1;
    if (features >= 0 && !belongs_to_tile(node->in[!side]))
        return layout(features, LAYOUT_CHANNELS);
    /* A tile's rows are no channels of the model. But with them innermost, a CPU packs the tile and not the points. */
    if (features >= 0 && !machine_of(&p->options->target)->device)
        return layout(features, LAYOUT_PLAIN);
    for (int k = 0; x.strength == LAYOUT_CHANNELS && k < node->shape.rank; k++) {
        bool is_new = true;
        for (int j = 0; j < node->in[side]->shape.rank; j++)
            is_new &= labels->of[side][j] != labels->of[2][k];
        if (labels->of[2][k] == labels->of[side][x.axis])
            return layout(k, LAYOUT_CHANNELS);
        if (is_new)
            result = layout(k, LAYOUT_CHANNELS);
    }
    return result;
}

static Layout strongest(const Node *node, const Layout *layouts)
{
    Layout best = plain(node, LAYOUT_ANY);
    for (int k = 0; k < node->count; k++) {
        Layout x = layouts[node->in[k]->id];
        if (x.strength > best.strength || (x.strength == best.strength && x.axis > best.axis))
            best = x;
    }
    return best;
}

static Layout from_operands(const Lowerer *p, const Node *node, const Layout *layouts)
{
    Layout x = node->count ? layouts[node->in[0]->id] : plain(node, LAYOUT_ANY);
    switch (node->op) {
    case OP_VIEW:
    case OP_RESHAPE: return of_view(p->sizes, node, x);
    case OP_EMBED:
        return __builtin_popcount(shape_long_axes(node->in[0]->shape)) > 1
                   ? into_range(x, node->attr.map, node->shape.rank)
                   : plain(node, LAYOUT_ANY);
    case OP_CONTRACT: return of_contraction(p, node, layouts);
    case OP_CONV_WEIGHT: return layout(0, LAYOUT_PLAIN);
    case OP_RESULT: {
        const Graph *body = node->in[0]->attr.body;
        return layouts_of(p, body)[operand_arg(body, body->results.items[node->attr.result].index)->id];
    }
    case OP_LOOP: return plain(node, LAYOUT_ANY);
    default: return node_is_convolution(node) ? layout(1, LAYOUT_CHANNELS) : strongest(node, layouts);
    }
}

static void settle(const Node *node, Layout *layouts, Layout wanted)
{
    bool usable = wanted.axis >= 0 && !size_is(node->shape.axis[wanted.axis], 1);
    layouts[node->id] = usable ? wanted : plain(node, LAYOUT_ANY);
}

static void demand(const Node *node, Layout *layouts, Layout wanted)
{
    bool fixed = node->op == OP_ARG || node->op == OP_RESULT || node->op == OP_RESHAPE;
    if (!fixed && wanted.strength > layouts[node->id].strength && wanted.axis >= 0 &&
        !size_is(node->shape.axis[wanted.axis], 1))
        layouts[node->id] = wanted;
}

/* What feeds a convolution is made with channels innermost too, as far back as that is free. */
static void pass_demands_back(const Graph *graph, Layout *layouts)
{
    EACH_NODE_BACKWARD (node, graph) {
        Layout own = layouts[node->id];
        for (int k = 0; k < node->count; k++) {
            const Node *x = node->in[k];
            if (node_is_convolution(node) && (k == 0 || node->op == OP_CONV_WEIGHT))
                demand(x, layouts, layout(1, LAYOUT_CHANNELS));
            else if (own.strength < LAYOUT_CHANNELS)
                continue;
            else if (node_family(node) == FAMILY_ELEMENTWISE)
                demand(x, layouts, own);
            else if (node->op == OP_VIEW && k == 0)
                demand(x, layouts, into_range(own, node->attr.map, x->shape.rank));
            else if (node->op == OP_EMBED && k == 0)
                demand(x, layouts, into_domain(own, node->attr.map));
        }
    }
}

static void propagate(Lowerer *p, const Graph *graph, Layout *layouts);

/* A loop's result is laid out as its turns make it, and a carried value as the one that it replaces. */
static void lay_out_body(Lowerer *p, const Node *loop, const Layout *outer)
{
    const Graph *body = loop->attr.body;
    Layout *layouts = NEW_ARRAY(p->arena, Layout, body->nodes.count);
    *map_slot(p->arena, &p->layouts, &body, sizeof body) = layouts;
    EACH_NODE (node, body) {
        if (node->op != OP_ARG)
            continue;
        layouts[node->id] = outer[loop->in[node->attr.arg.index]->id];
        layouts[node->id].variable = outer[behind_views(loop->in[node->attr.arg.index])->id].variable;
    }
    for (bool changed = true; changed;) {
        propagate(p, body, layouts);
        changed = false;
        VEC_EACH (Result, result, body->results) {
            const Node *so_far = operand_arg(body, result->index);
            if (layouts[result->value->id].strength > layouts[so_far->id].strength) {
                changed |= result->kind != RESULT_FILL;
                layouts[so_far->id] = layouts[result->value->id];
            }
        }
    }
    VEC_EACH (Result, result, body->results)
        if (result->kind == RESULT_CARRY && node_family(result->value) == FAMILY_ELEMENTWISE)
            layouts[result->value->id] = layouts[operand_arg(body, result->index)->id];
}

static void propagate(Lowerer *p, const Graph *graph, Layout *layouts)
{
    EACH_NODE (node, graph) {
        if (node->op == OP_LOOP)
            lay_out_body(p, node, layouts);
        if (node->op != OP_ARG)
            settle(node, layouts, from_operands(p, node, layouts));
    }
    pass_demands_back(graph, layouts);
}

void choose_layouts(Lowerer *p, const Graph *graph)
{
    Layout *layouts = NEW_ARRAY(p->arena, Layout, graph->nodes.count);
    *map_slot(p->arena, &p->layouts, &graph, sizeof graph) = layouts;
    EACH_NODE (node, graph) {
        layouts[node->id] = plain(node, LAYOUT_PLAIN);
        layouts[node->id].variable = node->op == OP_ARG && node->attr.arg.kind == ARG_VARIABLE;
    }
    propagate(p, graph, layouts);
}

const Layout *layouts_of(const Lowerer *p, const Graph *graph)
{
    return map_get(&p->layouts, &graph, sizeof graph);
}
