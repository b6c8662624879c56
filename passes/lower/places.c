/* Buffers, and strided places in them. */
#include "ir/plan/scattered.h"
#include "ir/views.h"
#include "passes/lower/lowering.h"

Buffer *new_buffer(Lowering *l, Block *home, const Node *node, int64_t bytes)
{
    Buffer *buffer = NEW(l->p->arena, Buffer);
    *buffer = (Buffer){BUFFER_ARENA, home->buffers.count, node ? node->type : TYPE_U8, bytes, node, .home = home};
    buffer->encoding = node && node_is_bf16(node) ? GRADC_AS_BF16 : GRADC_PLAIN;
    buffer->bytes = is_in_registers(buffer) ? 0 : bytes;
    VEC_PUSH(l->p->arena, home->buffers, buffer);
    return buffer;
}

Place ordered_place(Sizes *sizes, Buffer *buffer, Shape shape, const int *order)
{
    Place place = {.buffer = buffer, .offset = sizes->zero};
    Size stride = sizes->one;
    for (int k = shape.rank; k-- > 0;) {
        int axis = order ? order[k] : k;
        place.stride[axis] = size_is(shape.axis[axis], 1) ? sizes->zero : stride;
        stride = size_mul(stride, shape.axis[axis]);
    }
    return place;
}

Place dense_place(Sizes *sizes, Buffer *buffer, Shape shape, int inner)
{
    int order[MAX_RANK];
    for (int k = 0; k < shape.rank; k++)
        order[k] = inner < 0 || k < inner ? k : k == shape.rank - 1 ? inner : k + 1;
    return ordered_place(sizes, buffer, shape, order);
}

Place new_place(Lowering *l, const Node *node, int inner)
{
    return dense_place(l->p->sizes, new_buffer(l, l->block, node, node_bytes(node)), node->shape, inner);
}

Place new_plain_place(Lowering *l, const Node *node, int inner)
{
    Place place = new_place(l, node, inner);
    place.buffer->encoding = GRADC_PLAIN;
    place.buffer->bytes = node_plain_bytes(node);
    return place;
}

/* A new dense place whose axes lie in the same order as the other's. */
Place place_like(Lowering *l, const Node *node, const Place *other)
{
    int order[MAX_RANK];
    for (int k = 0; k < node->shape.rank; k++) {
        int at = k;
        for (; at > 0 && other->stride[order[at - 1]]->high < other->stride[k]->high; at--)
            order[at] = order[at - 1];
        order[at] = k;
    }
    return ordered_place(l->p->sizes, new_buffer(l, l->block, node, node_bytes(node)), node->shape, order);
}

Place outside_place(Lowerer *p, BufferKind kind, int index, const Node *node)
{
    intptr_t key[] = {kind, kind == BUFFER_TABLE ? (intptr_t)node->attr.table : index, node->type};
    void **slot = map_slot(p->arena, &p->buffers, key, sizeof key);
    if (!*slot) {
        Buffer buffer = {kind,
                         kind == BUFFER_TABLE ? p->plan->tables.count : index,
                         node->type,
                         node_plain_bytes(node),
                         .node = node,
                         .foreign = kind == BUFFER_SCALAR ||
                                    (p->options->for_callers && (kind == BUFFER_INPUT || kind == BUFFER_OUTPUT))};
        *slot = arena_copy(p->arena, &buffer, sizeof buffer);
        if (kind == BUFFER_TABLE)
            VEC_PUSH(p->arena, p->plan->tables, *slot);
    }
    const AxisOrder *order = kind == BUFFER_OUTPUT && index == 0 ? p->options->output : NULL;
    if (kind == BUFFER_VARIABLE || kind == BUFFER_GRADIENT || kind == BUFFER_PENDING)
        order = &p->options->variables[index];
    Place place = ordered_place(p->sizes, *slot, node->shape, order ? order->axis : NULL);
    place.buffer->remote |= order && order->offloaded;
    if (!order || !(order->pitch || order->encoding))
        return place;
    int64_t elements = shape_bound(node->shape);
    if (order->pitch) {
        const int64_t rows = node->shape.axis[0]->high;
        place.stride[0] = size_of(p->sizes, order->pitch);
        place.buffer->scattered_pitch = order->scattered ? order->pitch : 0;
        elements = (rows - 1) * order->pitch + elements / rows;
    }
    place.buffer->encoding = order->encoding;
    place.buffer->bytes = encoded_bytes(node->type, order->encoding, elements);
    return place;
}

Size place_address(const Place *place, const Size *positions, int rank)
{
    Size address = place->offset;
    for (int k = 0; k < rank; k++)
        address = size_add(address, size_mul(positions[k], place->stride[k]));
    return address;
}

/* The place of a view with `rank` axes, if strides can describe it. */
bool place_through(const Place *place, const Size *map, int length, int rank, Place *mapped)
{
    Sizes *sizes = place->offset->table;
    Place result = {place->buffer, place_address(place, map, length), .settled = place->settled};
    for (int k = 0; k < rank; k++) {
        result.stride[k] = result.offset->axes & AXIS(k) ? size_slope(result.offset, sizes->axes[k]) : sizes->zero;
        if (!result.stride[k] || result.stride[k]->axes)
            return false;
        result.offset = size_sub(result.offset, size_mul(result.stride[k], sizes->axes[k]));
    }
    *mapped = result;
    return true;
}

bool find_place(const Lowering *l, const Node *node, Place *place)
{
    if (l->places[node->id]) {
        *place = *l->places[node->id];
        return true;
    }
    if (!node_is_view(node) || !find_place(l, node->in[0], place))
        return false;
    Size map[MAX_RANK];
    view_map(l->p->sizes, node, map);
    return place_through(place, map, node->in[0]->shape.rank, node->shape.rank, place);
}

int unit_stride_axis(const Place *place, Shape shape)
{
    for (int k = shape.rank; k-- > 0;)
        if (size_is(place->stride[k], 1) && !size_is(shape.axis[k], 1))
            return k;
    return -1;
}

void make_room_for_copies(Lowering *l)
{
    VEC_EACH (Step, step, l->block->steps) {
        const int64_t bytes = step->guard == GUARD_REPLACING ? 0 : copied_bytes(scattered_uses(l->p->arena, step), 0);
        if (!bytes)
            continue;
        step->scratch = step->scratch ? step->scratch : new_buffer(l, l->block, NULL, 0);
        step->scratch->role = "scratch";
        step->scratch->bytes = buffer_span(step->scratch) + bytes;
    }
}
