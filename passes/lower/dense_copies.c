/* A loop's products may read much of an operand again in each turn, as tiles of queries read one head's keys. If that
 * part lies in short runs, far apart, the processor cannot fetch it ahead, so it is copied once before the loop. */
#include <string.h>

#include "ir/views.h"
#include "passes/lower/lowering.h"

enum { READS = 8, SHORT_BYTES = 512, CACHED_BYTES = 512 << 10 };

/* What all turns read of an argument, through one view. */
typedef struct {
    const Node *arg;
    Shape shape;
    Size start[MAX_RANK];
    Place copy; /* as if it held the whole argument */
} Box;
typedef VEC(Box) Boxes;

static Box box_of_all_turns(const Node *view)
{
    Box box = {.arg = view->in[0]};
    box.shape = view_box(view, box.start);
    for (int k = 0; k < box.shape.rank; k++) {
        if (size_mentions(box.start[k], view->graph->index) || size_mentions(box.shape.axis[k], view->graph->index)) {
            box.start[k] = box.start[k]->table->zero;
            box.shape.axis[k] = box.arg->shape.axis[k];
        }
    }
    return box;
}

static bool is_worth_copying(const Node *view, const Box *box, const Place *place)
{
    const int inner = unit_stride_axis(place, box->shape);
    const int64_t elements = shape_bound(box->shape), run = inner < 0 ? 0 : box->shape.axis[inner]->high;
    bool apart = run && buffer_bytes(place->buffer, run) <= SHORT_BYTES;
    for (int k = 0; k < box->shape.rank; k++)
        apart &= k == inner || size_is(box->shape.axis[k], 1) || place->stride[k]->high >= 4 * run;
    return apart && buffer_bytes(place->buffer, elements) > CACHED_BYTES &&
           (double)shape_bound(view->shape) * (double)view->graph->count->high >= READS * (double)elements;
}

static Place copy_box(Lowering *l, const Node *operand, const Box *box, Place from)
{
    Node *part = arena_copy(l->p->arena, operand, sizeof *operand);
    part->shape = box->shape;
    from.offset = place_address(&from, box->start, box->shape.rank);
    Place to = new_place(l, part, unit_stride_axis(&from, box->shape));
    to.buffer->role = "copy";
    add_copy_kernel(l, part, &from, &to);
    to.offset = size_times(place_address(&to, box->start, box->shape.rank), -1);
    return to;
}

static const Box *find_box(const Boxes *boxes, const Box *box)
{
    VEC_EACH (Box, known, *boxes)
        if (known->arg == box->arg && shape_equal(known->shape, box->shape) &&
            !memcmp(known->start, box->start, sizeof box->start))
            return known;
    return NULL;
}

static void read_from_copy(Lowering *inner, const Node *loop, const Node *view, Boxes *boxes)
{
    Box box = box_of_all_turns(view);
    const Place *whole = inner->places[box.arg->id];
    const gradc_encoding encoding = node_is_bf16(loop->in[box.arg->attr.arg.index]) ? GRADC_AS_BF16 : GRADC_PLAIN;
    if (whole->buffer->remote || whole->buffer->scattered_pitch || whole->buffer->encoding != encoding ||
        !is_worth_copying(view, &box, whole))
        return;
    if (!find_box(boxes, &box)) {
        box.copy = copy_box(inner->outer, loop->in[box.arg->attr.arg.index], &box, *whole);
        VEC_PUSH(inner->p->arena, *boxes, box);
    }
    Place place;
    if (place_through(&find_box(boxes, &box)->copy, view->attr.map, box.shape.rank, view->shape.rank, &place))
        inner->places[view->id] = arena_copy(inner->p->arena, &place, sizeof place);
}

void make_dense_copies(Lowering *inner, const Node *loop)
{
    Boxes boxes = {0};
    EACH_NODE (node, inner->graph) {
        for (int k = 0; node->op == OP_CONTRACT && k < 2; k++) {
            const Node *view = node->in[k], *arg = view->op == OP_VIEW && view->count == 1 ? view->in[0] : view;
            if (arg != view && arg->op == OP_ARG && !result_from(inner->graph, arg->attr.arg.index))
                read_from_copy(inner, loop, view, &boxes);
        }
    }
}
