#include "ir/plan/scattered.h"

static void add_use(Arena *arena, ScatteredUses *uses, ScatteredUse use)
{
    VEC_EACH (ScatteredUse, known, *uses) {
        if (known->stack == use.stack) {
            known->row = known->row == use.row ? use.row : NULL;
            known->writes |= use.writes;
            return;
        }
    }
    VEC_PUSH(arena, *uses, use);
}

static Size row_at(const Buffer *stack, Size address)
{
    return size_div(address, size_of(address->table, stack->scattered_pitch));
}

static void add_address(Arena *arena, ScatteredUses *uses, const Kernel *kernel, Access access, Size address)
{
    if (!access.buffer || !access.buffer->scattered_pitch)
        return;
    Size row = kernel_size(kernel, row_at(access.buffer, address));
    bool varies = mentions_pick(kernel, row);
    for (int k = 0; k < kernel->rank; k++)
        varies |= size_mentions(row, kernel->index[k]);
    add_use(arena, uses, (ScatteredUse){access.buffer, varies ? NULL : row, access.writes});
}

/* Only a stride that is longer than a row can cross the gap. */
static void add_place(Arena *arena, ScatteredUses *uses, const Place *place, bool writes)
{
    if (!place->buffer || !place->buffer->scattered_pitch)
        return;
    const int64_t gap = place->buffer->scattered_pitch / 2;
    bool crosses = false;
    for (int k = 0; k < MAX_RANK; k++)
        crosses |= place->stride[k] && (place->stride[k]->high > gap || place->stride[k]->low < -gap);
    add_use(arena, uses, (ScatteredUse){place->buffer, crosses ? NULL : row_at(place->buffer, place->offset), writes});
}

ScatteredUses scattered_uses(Arena *arena, const Step *step)
{
    ScatteredUses uses = {0};
    if (step->kind == STEP_KERNEL) {
        VEC_EACH (Expr *, leaf, step->kernel->leaves)
            add_address(arena, &uses, step->kernel, (Access){(*leaf)->buffer, false}, (*leaf)->attr.size);
        VEC_EACH (Store, store, step->kernel->stores)
            add_address(arena, &uses, step->kernel, (Access){store->buffer, true}, store->address);
    } else if (step->kind == STEP_CALL || step->kind == STEP_PACK) {
        if (step->kind == STEP_CALL)
            add_place(arena, &uses, &step->call->a, false);
        add_place(arena, &uses, &step->call->b, false);
        add_place(arena, &uses, &step->call->c, true);
    }
    return uses;
}

int64_t copied_bytes(ScatteredUses uses, int first)
{
    int64_t bytes = 0;
    for (int k = first; k < uses.count; k++)
        bytes += uses.items[k].row ? 0 : buffer_span(uses.items[k].stack);
    return bytes;
}
