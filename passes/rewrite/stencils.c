/* The runtime's convolutions put channels in their vectors. One with next to no channels is a stencil: a sum of shifted
 * slices, whose vectors run along the rows, and which fuses with its neighbours. */
#include "ir/views.h"
#include "passes/rewrite/rewrite.h"

enum {
    MOST_PAIRS = 4,
    MOST_TERMS = 50,
    SHORTEST_ROW = 16
}; /* a pair is a channel that is read and one that it feeds */

static bool is_stencil(const Node *conv)
{
    const Shape weight = conv->in[1]->shape;
    return size_is_fixed(shape_elements(weight.axis[0]->table, weight)) &&
           weight.axis[0]->high * weight.axis[1]->high <= MOST_PAIRS && shape_bound(weight) <= MOST_TERMS &&
           conv->shape.axis[conv->shape.rank - 1]->high >= SHORTEST_ROW &&
           conv->attr.conv.stride[conv->shape.rank - 3] == 1;
}

static Node *with_margins(Builder *b, Node *x, const Convolution *conv)
{
    Size map[MAX_RANK];
    Shape shape = x->shape;
    identity_map(b->sizes, map);
    for (int k = 2; k < shape.rank; k++) {
        map[k] = size_plus(map[k], conv->padding[k - 2]);
        shape.axis[k] = size_plus(shape.axis[k], 2 * (int64_t)conv->padding[k - 2]);
    }
    return ir_embed(b, x, shape, map, NULL);
}

/* What the weight's element with that row-major number adds to its channel of the result. */
static Node *term_of(Builder *b, const Node *conv, Node *x, Node *weight, int64_t number)
{
    const Convolution *c = &conv->attr.conv;
    const Shape shape = shape_with(conv->shape, 1, b->sizes->one);
    Size at[MAX_RANK], from[MAX_RANK] = {b->sizes->axes[0]};
    for (int k = shape.rank; k-- > 0; number /= weight->shape.axis[k]->high)
        at[k] = size_of(b->sizes, number % weight->shape.axis[k]->high);
    const int64_t group = at[0]->low / (weight->shape.axis[0]->high / c->groups);
    from[1] = size_plus(at[1], group * weight->shape.axis[1]->high);
    for (int k = 2; k < shape.rank; k++)
        from[k] = size_add(size_times(b->sizes->axes[k], c->stride[k - 2]), size_times(at[k], c->dilation[k - 2]));
    return ir_binary(b, OP_MUL, ir_view(b, x, shape, from, NULL), ir_view(b, weight, shape, at, NULL));
}

Node *as_stencil(Copier *c, Node *node)
{
    if (node->op != OP_CONV || !is_stencil(node))
        return NULL;
    const Node conv = copy_attributes(c, node);
    Node *image = copy_of(c, node->in[0]), *weight = copy_of(c, node->in[1]), *channels[MOST_PAIRS] = {0};
    copy_marks(c, node);
    Node *x = with_margins(c->b, image, &conv.attr.conv);
    const int64_t count = weight->shape.axis[0]->high, terms = shape_bound(weight->shape);
    for (int64_t number = 0; number < terms; number++) {
        Node **sum = &channels[number / (terms / count)], *term = term_of(c->b, &conv, x, weight, number);
        *sum = *sum ? ir_binary(c->b, OP_ADD, *sum, term) : term;
    }
    return ir_concat(c->b, channels, (int)count, 1);
}
