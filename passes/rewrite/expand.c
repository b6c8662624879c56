/* MEAN and STD are one op each until here, so that tiling can merge them across tiles in a single visit. Spelled out,
 * they share two passes. The first finds a rough mean and the elements' range. The second sums the deviations from that
 * mean, which corrects it, and their squares, in units of that range so that none overflows or underflows. */
#include <math.h>

#include "passes/rewrite/rewrite.h"

typedef struct {
    Node *pivot, *unit;
    Node *first, *second; /* the deviations' moments, in units */
} Moments;

static Node *average(Builder *b, Node *x, Axes axes)
{
    Node *share = ir_binary(b, OP_DIV, ir_number(b, x->type, 1), ir_count(b, x, axes));
    return ir_binary(b, OP_MUL, ir_reduce(b, OP_SUM, x, axes), share);
}

static Node *scaled(Builder *b, Node *x, int exponent)
{
    return ir_binary(b, OP_MUL, x, ir_number(b, x->type, ldexp(1, exponent)));
}

/* A size that is not 0, and whose reciprocal is not either. */
static Node *usable_unit(Builder *b, Node *size)
{
    int reach = size->type == TYPE_F32 ? 90 : 980;
    size = ir_binary(b, OP_MAXIMUM, size, ir_number(b, size->type, ldexp(1, -reach)));
    return ir_binary(b, OP_MINIMUM, size, ir_number(b, size->type, ldexp(1, reach)));
}

static Moments moments_of(Builder *b, Node *x, Axes axes)
{
    enum { HEADROOM = 32 }; /* bits, for the first pass's sum */
    /* The terms are these sums' own: sharing them with a later use would only keep them alive. */
    Builder own = *b;
    own.copy = ~b->copy;
    Node *rough = scaled(b, average(b, scaled(&own, x, -HEADROOM), axes), HEADROOM);
    Node *least = ir_reduce(b, OP_MIN, x, axes), *greatest = ir_reduce(b, OP_MAX, x, axes);
    /* Held within the range, the pivot of equal elements is exact. */
    Moments m = {.pivot = ir_binary(b, OP_MINIMUM, ir_binary(b, OP_MAXIMUM, rough, least), greatest),
                 .unit = usable_unit(b, ir_binary(b, OP_SUB, greatest, least))};
    Node *per_unit = ir_binary(b, OP_DIV, ir_number(b, x->type, 1), m.unit);
    Node *deviation = ir_binary(&own, OP_MUL, ir_binary(&own, OP_SUB, x, m.pivot), per_unit);
    Node *square = ir_binary(&own, OP_MUL, deviation, deviation);
    m.first = average(b, deviation, axes);
    m.second = average(b, square, axes);
    return m;
}

/* How many times over a map's entry repeats each position along that axis of its source, in a row; or 0. */
static int64_t repeats_of(const Node *embed, int axis)
{
    const Symbol *entry = size_symbol(embed->attr.map[axis]);
    if (!entry || entry->kind != SYMBOL_DIV || entry->a != entry->a->table->axes[axis] || !size_is_fixed(entry->b))
        return 0;
    return embed->in[0]->shape.axis[axis] == size_mul(embed->shape.axis[axis], entry->b) ? entry->b->low : 0;
}

/* The gradient of a repeat or an upsampling is a sum over each window, which needs no zeros and which threads share. */
static Node *sum_of_repeats(Copier *c, Node *embed)
{
    const Shape from = embed->in[0]->shape;
    if (embed->count > 1 || from.rank != embed->shape.rank || !type_is_float(embed->type))
        return NULL;
    Builder *b = c->b;
    Shape windows = {0};
    Size map[MAX_RANK];
    Axes within = 0;
    for (int k = 0; k < from.rank; k++) {
        const int64_t repeats = repeats_of(embed, k);
        if ((!repeats && (embed->shape.axis[k] != from.axis[k] ||
                          (embed->attr.map[k] != b->sizes->axes[k] && !size_is(from.axis[k], 1)))) ||
            windows.rank + 2 > MAX_RANK)
            return NULL;
        map[k] = b->sizes->axes[windows.rank];
        windows.axis[windows.rank++] = copy_size(c, embed->shape.axis[k]);
        if (repeats) {
            map[k] = size_add(size_times(map[k], repeats), b->sizes->axes[windows.rank]);
            within |= AXIS(windows.rank);
            windows.axis[windows.rank++] = size_of(b->sizes, repeats);
        }
    }
    return within
               ? ir_squeeze(b, ir_reduce(b, OP_SUM, ir_view(b, copy_of(c, embed->in[0]), windows, map, NULL), within),
                            within)
               : NULL;
}

static Node *expand_node(Copier *c, Node *node)
{
    if (node->op == OP_POW)
        return power_by_squares(c, node);
    if (node->op == OP_EMBED)
        return sum_of_repeats(c, node);
    if (node->op != OP_MEAN && node->op != OP_STD)
        return sum_of_one_hot(c, node);
    Builder *b = c->b;
    Moments m = moments_of(b, copy_of(c, node->in[0]), node->attr.axes);
    if (node->op == OP_MEAN)
        return ir_binary(b, OP_ADD, m.pivot, ir_binary(b, OP_MUL, m.first, m.unit));
    Node *variance = ir_binary(b, OP_SUB, m.second, ir_binary(b, OP_MUL, m.first, m.first));
    variance = ir_binary(b, OP_MAXIMUM, variance, ir_number(b, node->type, 0));
    return ir_binary(b, OP_MUL, ir_unary(b, OP_SQRT, variance), m.unit);
}

Graph *expand(Builder *b, const Graph *graph)
{
    return copy_graph(b, graph, expand_node, NULL);
}
