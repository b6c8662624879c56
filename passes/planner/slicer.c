#include "passes/planner/slicer.h"

static Node *slice_node(Copier *c, Node *node);

Slice slice_of_axis(Slice slice, Size whole)
{
    const Size factor = whole == slice.whole ? whole->table->one : size_div(whole, slice.whole);
    return (Slice){whole, size_mul(slice.start, factor), size_mul(slice.length, factor)};
}

Slicer *slicer_new(Builder *b, const Slicing *slicing, Slice slice)
{
    Slicer *s = NEW(b->arena, Slicer);
    *s = (Slicer){copier_new(b, slicing->graph), slicing, slice, NULL, NULL};
    s->copier.rewrite = slice_node;
    s->copier.context = s;
    return s;
}

typedef struct {
    int axis;
    Size start, length;
    Map made;
} Derivation;

static Node *derive(Builder *b, Node *x, Derivation *d)
{
    if (node_family(x) != FAMILY_ELEMENTWISE)
        return ir_slice(b, x, d->axis, d->start, d->length, 1);
    if (!map_get(&d->made, &x, sizeof x)) {
        Node like = *x, *in[MOST_OPERANDS];
        for (int k = 0; k < x->count; k++)
            in[k] = derive(b, x->in[k], d);
        like.shape.axis[d->axis] = d->length;
        Node *slice = remake(b, &like, in);
        *map_slot(b->arena, &d->made, &x, sizeof x) = slice;
    }
    return map_get(&d->made, &x, sizeof x);
}

Node *derive_slice(Builder *b, Node *x, int axis, Size start, Size length)
{
    return derive(b, x, &(Derivation){axis, start, length, {0}});
}

static Node *slice_of_whole(Slicer *s, Node *x, int axis)
{
    Node *whole = s->whole ? s->whole[x->id] : copy_of(&s->copier, x);
    if (axis < 0)
        return whole;
    const Slice slice = slice_of_axis(s->slice, x->shape.axis[axis]);
    if (s->whole && s->slicing->derivable[x->id] && s->slicing->parts[x->id] != PART_OUTSIDE)
        return derive_slice(s->copier.b, whole, axis, slice.start, slice.length);
    return ir_slice(s->copier.b, whole, axis, slice.start, slice.length, 1);
}

Node *sliced_operand(Slicer *s, const Node *node, int k)
{
    Node *x = node->in[k];
    if (follows(s->slicing, node, k) && (!s->computed || s->computed[x->id]))
        return copy_of(&s->copier, x);
    return slice_of_whole(s, x, operand_axis(s->slicing, node, k));
}

static Node *slice_loop(Slicer *s, const Node *loop)
{
    Copier *c = &s->copier;
    const Graph *body = loop->attr.body;
    Node **operands = NEW_ARRAY(c->b->arena, Node *, loop->count);
    for (int k = 0; k < loop->count; k++)
        operands[k] = sliced_operand(s, loop, k);
    Slicer *inner = slicer_new(c->b, s->slicing->bodies[loop->id], s->slice);
    inner->copier = copy_loop_with(c, loop, operands);
    inner->copier.context = inner;
    copy_needed(&inner->copier);
    /* A result's value that did not follow the axis, such as a constant, is cut to fit. */
    Node **values = NEW_ARRAY(c->b->arena, Node *, body->results.count);
    for (int k = 0; k < body->results.count; k++) {
        Node *value = body->results.items[k].value;
        int axis = sliced_axis(inner->slicing, operand_arg(body, body->results.items[k].index));
        values[k] = slice_of_whole(inner, value, sliced_axis(inner->slicing, value) < 0 ? axis : -1);
    }
    return copy_loop_close_with(c, &inner->copier, loop, values);
}

/* Makes a map's entry count within the slice. Returns, for each position in its domain, whether it truly lands there.
 */
static Node *confine(Builder *b, Slice slice, Node *like, Node **in, int entry, Shape domain)
{
    Node *zero = ir_size(b, b->sizes->zero), *last = ir_size(b, size_plus(slice.length, -1)), *position;
    if (like->attr.map[entry] == b->sizes->picked) {
        position = ir_binary(b, OP_SUB, in[1], ir_size(b, slice.start));
        in[1] = ir_binary(b, OP_MINIMUM, ir_binary(b, OP_MAXIMUM, position, zero), last);
    } else {
        Size at = size_sub(like->attr.map[entry], slice.start);
        position = ir_index(b, domain, at);
        like->attr.map[entry] = size_min(size_max(at, b->sizes->zero), size_plus(slice.length, -1));
    }
    return ir_binary(b, OP_AND, ir_binary(b, OP_LE, zero, position), ir_binary(b, OP_LE, position, last));
}

static Node *slice_map(Builder *b, Slice slice, Node *like, Node **in, Link link)
{
    const bool reads = like->op == OP_VIEW;
    const int own = reads ? link.result : link.of[0], other = reads ? link.of[0] : link.result;
    /* Only the range is sliced: what lands elsewhere counts as zero. */
    if (own < 0 && other >= 0) {
        Node *inside = confine(b, slice, like, in, other, (reads ? like : in[0])->shape),
             *zero = ir_number(b, like->type, 0);
        if (reads)
            return ir_select(b, inside, remake(b, like, in), zero);
        in[0] = ir_select(b, inside, in[0], zero);
    }
    /* Along the range's whole axes, positions count from the slice's start. */
    for (int k = 0; own >= 0 && k < node_map_length(like); k++)
        if (k != other)
            like->attr.map[k] =
                size_with(like->attr.map[k], b->sizes->axes[own], size_add(b->sizes->axes[own], slice.start));
    return remake(b, like, in);
}

Node *remake_slice(Builder *b, Node *like, Node **in, Link link, Slice slice)
{
    if (link.result >= 0)
        like->shape.axis[link.result] = slice.length;
    return like->op == OP_VIEW || like->op == OP_EMBED ? slice_map(b, slice, like, in, link) : remake(b, like, in);
}

static Node *slice_node(Copier *c, Node *node)
{
    Slicer *s = c->context;
    if (c->from != s->slicing->graph || s->slicing->parts[node->id] == PART_OUTSIDE)
        return NULL;
    if (node->op == OP_LOOP)
        return slice_loop(s, node);
    if (node->op == OP_RESULT) {
        copy_of(c, node->in[0]);
        return c->copies[node->id];
    }
    Node like = copy_attributes(c, node), *in[MOST_OPERANDS];
    for (int k = 0; k < node->count; k++)
        in[k] = sliced_operand(s, node, k);
    Link link = s->slicing->links[node->id];
    const Slice slice = link.result >= 0  ? slice_of_axis(s->slice, node->shape.axis[link.result])
                        : link.of[0] >= 0 ? slice_of_axis(s->slice, node->in[0]->shape.axis[link.of[0]])
                                          : s->slice;
    return remake_slice(c->b, &like, in, link, slice);
}
