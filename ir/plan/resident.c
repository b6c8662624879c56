#include "ir/plan/resident.h"

static bool share_bytes(Buffer *x, Buffer *y, bool allocated)
{
    const Buffer *a = buffer_root(x), *b = buffer_root(y);
    return a == b || (allocated && a->home && a->home == b->home && a->offset < b->offset + b->bytes &&
                      b->offset < a->offset + a->bytes);
}

bool *find_barriers(Arena *arena, const Block *block, bool allocated)
{
    bool *waits = NEW_ARRAY(arena, bool, block->steps.count);
    Accesses pending = {0}, own = {0};
    for (int k = 0; k < block->steps.count; k++) {
        const Step *step = &block->steps.items[k];
        if (step_does_nothing(step) || step->epilogue)
            continue;
        own.count = 0;
        step_accesses(arena, step, &own);
        if (epilogue_of(block, step))
            step_accesses(arena, step + 1, &own);
        VEC_EACH (Access, now, own)
            VEC_EACH (Access, before, pending)
                waits[k] |= (now->writes || before->writes) && share_bytes(now->buffer, before->buffer, allocated);
        pending.count = waits[k] ? 0 : pending.count;
        VEC_EACH (Access, now, own)
            VEC_PUSH(arena, pending, *now);
    }
    return waits;
}

void place_block_space(Block *body, int64_t bytes)
{
    if (!body->blocks)
        return;
    body->on_chip = bytes <= GRADC_OWN_BYTES;
    body->copies = body->on_chip ? 1 : body->blocks;
}
