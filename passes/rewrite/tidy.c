/* Reorders the work around products, so that fewer of them are stored and less of each is computed. */
#include "ir/views.h"
#include "passes/rewrite/rewrite.h"

static const int *uses_in(Copier *c)
{
    void **slot = map_slot(c->b->arena, c->context, &c->from, sizeof c->from);
    return *slot = *slot ? *slot : graph_uses(c->b->arena, c->from);
}

static void find_addends(Copier *c, Node *sum, Nodes *products, Nodes *others)
{
    for (int k = 0; k < 2; k++) {
        Node *x = sum->in[k];
        bool own = uses_in(c)[x->id] == 1;
        if (own && x->op == OP_ADD && products->count + others->count < 8)
            find_addends(c, x, products, others);
        else if (own && node_family(x) == FAMILY_HEAVY)
            VEC_PUSH(c->b->arena, *products, x);
        else
            VEC_PUSH(c->b->arena, *others, x);
    }
}

/* Only biases are moved: a chain of residual sums must keep its order, or every product in it would be held. */
static Node *products_first(Copier *c, Node *sum)
{
    Nodes products = {0}, others = {0};
    find_addends(c, sum, &products, &others);
    VEC_EACH (Node *, other, others)
        if ((*other)->op != OP_VIEW || !(shape_long_axes(sum->shape) & ~map_axes(*other)))
            return NULL;
    if (products.count < 2 || !others.count)
        return NULL;
    Node *total = copy_of(c, products.items[0]);
    for (int k = 1; k < products.count + others.count; k++)
        total = ir_binary(c->b, OP_ADD, total,
                          copy_of(c, k < products.count ? products.items[k] : others.items[k - products.count]));
    return total;
}

static bool can_narrow(Copier *c, const Node *x, int depth)
{
    if (uses_in(c)[x->id] != 1 || x->op == OP_CONTRACT)
        return uses_in(c)[x->id] == 1;
    bool can = false;
    for (int k = 0; depth && node_family(x) == FAMILY_ELEMENTWISE && x->op != OP_CHECK && k < x->count; k++)
        can |= can_narrow(c, x->in[k], depth - 1);
    return can;
}

/* x at one position along the axis, which keeps size 1. */
static Node *narrowed(Copier *c, Node *x, int axis, Size position, int depth)
{
    Builder *b = c->b;
    if (!can_narrow(c, x, depth))
        return ir_slice(b, copy_of(c, x), axis, position, b->sizes->one, 1);
    Node like = copy_attributes(c, x), *in[MOST_OPERANDS];
    for (int k = 0; k < x->count; k++) {
        in[k] = x->op == OP_CONTRACT ? copy_of(c, x->in[k]) : narrowed(c, x->in[k], axis, position, depth - 1);
        for (int j = 0; x->op == OP_CONTRACT && j < in[k]->shape.rank; j++)
            if (x->attr.labels.of[k][j] == x->attr.labels.of[2][axis])
                in[k] = ir_slice(b, in[k], j, position, b->sizes->one, 1);
    }
    like.shape.axis[axis] = b->sizes->one;
    copy_marks(c, x);
    return remake(b, &like, in);
}

/* Such as the last position of a sequence's logits. */
static Node *only_the_part(Copier *c, Node *view)
{
    enum { DEPTH = 3 };
    Node like = copy_attributes(c, view), *x = view->in[0];
    for (int k = 0; k < x->shape.rank; k++) {
        if (like.attr.map[k]->axes || size_is(x->shape.axis[k], 1) || !can_narrow(c, x, DEPTH))
            continue;
        Node *part = narrowed(c, x, k, like.attr.map[k], DEPTH);
        like.attr.map[k] = c->b->sizes->zero;
        return remake(c->b, &like, &part);
    }
    return NULL;
}

static Node *tidy_node(Copier *c, Node *node)
{
    if (node->op == OP_VIEW && node->count == 1 && shape_elements(c->b->sizes, node->shape)->low > 0)
        return only_the_part(c, node);
    return node->op == OP_ADD && type_is_float(node->type) ? products_first(c, node) : as_stencil(c, node);
}

Graph *tidy_products(Builder *b, const Graph *graph)
{
    return simplify(b, copy_graph(b, graph, tidy_node, &(Map){0}));
}
