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

/* A run of positions along one axis. */
typedef struct {
    int axis;
    Size start, length;
} Part;

/* The axis of a product's operand that is the result's `axis`, or -1. */
static int axis_in_operand(const Node *x, int operand, int axis)
{
    if (x->op != OP_CONTRACT)
        return operand == 1 ? x->op == OP_CONV_INPUT : -1;
    for (int j = 0; j < x->in[operand]->shape.rank; j++)
        if (x->attr.labels.of[operand][j] == x->attr.labels.of[2][axis])
            return j;
    return -1;
}

static bool is_narrowed_by_operands(const Node *x, int axis)
{
    return x->op == OP_CONTRACT ||
           ((x->op == OP_CONV || x->op == OP_CONV_INPUT) && axis == 1 && x->attr.conv.groups == 1);
}

static bool can_narrow(Copier *c, const Node *x, int axis, int depth)
{
    if (uses_in(c)[x->id] != 1 || is_narrowed_by_operands(x, axis))
        return uses_in(c)[x->id] == 1;
    bool can = false;
    for (int k = 0; depth && node_family(x) == FAMILY_ELEMENTWISE && x->op != OP_CHECK && k < x->count; k++)
        can |= can_narrow(c, x->in[k], axis, depth - 1);
    return can;
}

static Node *narrowed(Copier *c, Node *x, Part part, int depth)
{
    Builder *b = c->b;
    if (!can_narrow(c, x, part.axis, depth))
        return ir_slice(b, copy_of(c, x), part.axis, part.start, part.length, 1);
    const bool heavy = node_family(x) == FAMILY_HEAVY;
    Node like = copy_attributes(c, x), *in[MOST_OPERANDS];
    for (int k = 0; k < x->count; k++) {
        in[k] = heavy ? copy_of(c, x->in[k]) : narrowed(c, x->in[k], part, depth - 1);
        if (heavy && axis_in_operand(x, k, part.axis) >= 0)
            in[k] = ir_slice(b, in[k], axis_in_operand(x, k, part.axis), part.start, part.length, 1);
    }
    like.shape.axis[part.axis] = part.length;
    copy_marks(c, x);
    return remake(b, &like, in);
}

/* What the view reads of an axis, if that is one position or a shorter run; otherwise its length is NULL. */
static Part part_read(Sizes *sizes, const Node *view, int axis, Size whole)
{
    const Size entry = view->attr.map[axis];
    if (!entry->axes) /* an empty view's position may lie anywhere */
        return (Part){axis, entry,
                      size_is(whole, 1) || shape_elements(sizes, view->shape)->low <= 0 ? NULL : sizes->one};
    const int own = __builtin_ctz(entry->axes);
    const Size start = size_sub(entry, sizes->axes[own]), length = view->shape.axis[own];
    const bool within = size_is_fixed(start) && start->low >= 0 && start->low + length->high <= whole->low;
    return (Part){axis, start, within && length->high < whole->low ? length : NULL};
}

/* Such as the last position of a sequence's logits, or the gradient of one part of a concatenation. */
static Node *only_the_part(Copier *c, Node *view)
{
    enum { DEPTH = 3 };
    if (view->op != OP_VIEW || view->count != 1)
        return NULL;
    Node like = copy_attributes(c, view), *x = view->in[0];
    for (int k = 0; k < x->shape.rank; k++) {
        const Part part = part_read(c->b->sizes, &like, k, x->shape.axis[k]);
        if (!part.length || !can_narrow(c, x, k, DEPTH))
            continue;
        Node *narrow = narrowed(c, x, part, DEPTH);
        like.attr.map[k] = size_sub(like.attr.map[k], part.start);
        return remake(c->b, &like, &narrow);
    }
    return NULL;
}

Graph *narrow_products(Builder *b, const Graph *graph)
{
    return simplify(b, copy_graph(b, graph, only_the_part, &(Map){0}));
}

static Node *tidy_node(Copier *c, Node *node)
{
    if (node->op == OP_VIEW)
        return only_the_part(c, node);
    return node->op == OP_ADD && type_is_float(node->type) ? products_first(c, node) : as_stencil(c, node);
}

Graph *tidy_products(Builder *b, const Graph *graph)
{
    return simplify(b, copy_graph(b, graph, tidy_node, &(Map){0}));
}
