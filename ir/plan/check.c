#include "ir/plan/check.h"

#include "ir/plan/bounds.h"

/* A buffer's bytes, at their true place in the arena. */
typedef struct {
    const Buffer *buffer;
    int64_t start, end;
} Extent;

/* The space of a block that is running. */
typedef struct Space {
    const Block *block;
    int64_t start, end;
    const struct Space *outer;
    bool first_turn;
} Space;

typedef struct {
    Arena *arena;
    VEC(Extent) intact;           /* written, and not overwritten since */
    VEC(const Buffer *) replaced; /* variables, whose old values are gone */
    Map results;                  /* the gradients, new states and outputs that have been written */
    const Plan *plan;
    const char *fault;
} Replay;

static void fail(Replay *r, const Buffer *buffer, const char *why)
{
    if (!r->fault)
        r->fault = arena_printf(r->arena, "buffer %d %s", buffer->index, why);
}

static bool has_extent(const Buffer *buffer)
{
    return buffer->kind == BUFFER_ARENA || buffer->kind == BUFFER_OFFLOADED;
}

static bool is_result(const Buffer *buffer)
{
    return buffer->kind == BUFFER_GRADIENT || buffer->kind == BUFFER_PENDING || buffer->kind == BUFFER_OUTPUT;
}

/* The tier's bytes are counted down from -1, so that they meet none of the arena's. */
static Extent locate_on_tier(Replay *r, const Buffer *buffer)
{
    if (buffer->offset < 0 || buffer->bytes > r->plan->offloaded_bytes - buffer->offset)
        fail(r, buffer, "lies outside its tier");
    return (Extent){buffer, -buffer->offset - buffer->bytes, -buffer->offset};
}

static Extent locate(Replay *r, const Space *space, const Buffer *buffer)
{
    if (buffer->kind == BUFFER_OFFLOADED)
        return locate_on_tier(r, buffer);
    const Buffer *owner = buffer;
    while (owner->alias)
        owner = owner->alias;
    while (space && space->block != owner->home)
        space = space->outer;
    if (!space || owner->offset < 0 || buffer->bytes > space->end - space->start - owner->offset) {
        fail(r, buffer, "lies outside its space");
        return (Extent){buffer, 0, 0};
    }
    return (Extent){buffer, space->start + owner->offset, space->start + owner->offset + buffer->bytes};
}

static bool overlap(Extent a, Extent b)
{
    return a.start < b.end && b.start < a.end;
}

static void read_buffer(Replay *r, const Buffer *buffer)
{
    VEC_EACH (const Buffer *, variable, r->replaced)
        if (*variable == buffer)
            fail(r, buffer, "is read after it has been replaced");
    bool found = !buffer->bytes ||
                 (is_result(buffer) ? map_get(&r->results, &buffer, sizeof buffer) != NULL : !has_extent(buffer));
    VEC_EACH (Extent, extent, r->intact)
        found |= extent->buffer == buffer;
    if (!found)
        fail(r, buffer, "is read when it does not hold its value");
}

static void write_buffer(Replay *r, const Space *space, const Buffer *buffer)
{
    if (buffer->kind == BUFFER_VARIABLE)
        VEC_PUSH(r->arena, r->replaced, buffer);
    if (is_result(buffer))
        *map_slot(r->arena, &r->results, &buffer, sizeof buffer) = r;
    if (buffer->kind == BUFFER_INPUT || buffer->kind == BUFFER_TABLE)
        fail(r, buffer, "is written, but is only for reading");
    if (!has_extent(buffer))
        return;
    Extent written = locate(r, space, buffer);
    int kept = 0;
    VEC_EACH (Extent, extent, r->intact)
        if (extent->buffer != buffer && !overlap(*extent, written))
            r->intact.items[kept++] = *extent;
    r->intact.count = kept;
    VEC_PUSH(r->arena, r->intact, written);
}

static bool clash(Replay *r, const Space *space, const Buffer *a, const Buffer *b)
{
    return a && b && a != b && a->kind == BUFFER_ARENA && b->kind == BUFFER_ARENA &&
           overlap(locate(r, space, a), locate(r, space, b));
}

/* An element may be overwritten only by the turn that reads it. */
static bool overwritten_in_step(Replay *r, const Space *space, const Kernel *kernel, const Expr *load, const Buffer *by)
{
    if (locate(r, space, by).start != locate(r, space, load->buffer).start ||
        type_bytes(by->type) != type_bytes(load->type) || by->encoding != load->buffer->encoding)
        return false;
    VEC_EACH (Store, store, kernel->stores)
        if (store->buffer == by && store->address == load->attr.size && !store->reduction)
            return true;
    return false;
}

/* If the caller asks for gradients to be added, they are there already. */
static bool reads_first(const Replay *r, Size keep)
{
    return may_add(keep) && keep != r->plan->add;
}

static void replay_kernel(Replay *r, const Space *space, const Kernel *kernel)
{
    VEC_EACH (Expr *, leaf, kernel->leaves) {
        if (!(*leaf)->buffer)
            continue;
        read_buffer(r, (*leaf)->buffer);
        VEC_EACH (Store, store, kernel->stores) {
            bool replaces = store->buffer == (*leaf)->buffer && store->buffer->kind == BUFFER_VARIABLE;
            if (replaces ? store->address != (*leaf)->attr.size
                         : clash(r, space, (*leaf)->buffer, store->buffer) &&
                               !overwritten_in_step(r, space, kernel, *leaf, store->buffer))
                fail(r, (*leaf)->buffer, "is overwritten while a kernel still reads it");
        }
    }
    VEC_EACH (Store, store, kernel->stores) {
        if (reads_first(r, store->keep))
            read_buffer(r, store->buffer);
        VEC_EACH (Store, other, kernel->stores)
            if (clash(r, space, store->buffer, other->buffer))
                fail(r, store->buffer, "overlaps another result of its kernel");
    }
    VEC_EACH (Store, store, kernel->stores)
        write_buffer(r, space, store->buffer);
}

static void replay_call(Replay *r, const Space *space, const Step *step)
{
    const Call *call = step->call;
    if (step->scratch)
        write_buffer(r, space, step->scratch);
    if (step->kind == STEP_CALL && reads_first(r, call->keep))
        read_buffer(r, call->c.buffer);
    if (clash(r, space, step->scratch, call->c.buffer))
        fail(r, call->c.buffer, "overlaps the scratch of its step");
    write_buffer(r, space, call->c.buffer);
    read_buffer(r, call->b.buffer);
    if (step->kind == STEP_CALL)
        read_buffer(r, call->a.buffer);
}

/* An epilogue writes while its call still reads, and uses its scratch. */
static void replay_epilogue(Replay *r, const Space *space, const Step *step)
{
    const Buffer *const busy[] = {step[-1].call->a.buffer, step[-1].call->b.buffer, step[-1].scratch};
    VEC_EACH (Store, store, step->kernel->stores)
        for (int k = 0; k < LENGTH(busy); k++)
            if (store->buffer == busy[k] || (store->buffer->bytes && clash(r, space, store->buffer, busy[k])))
                fail(r, busy[k], "is overwritten by an epilogue while its call runs");
}

/* Nothing may have taken the bytes of either end by the time that it is awaited. */
static void replay_transfer(Replay *r, const Space *space, const Step *step)
{
    if (space->first_turn && step->transfer->wanted == space->block->index)
        return;
    if (step->kind == STEP_TRANSFER)
        write_buffer(r, space, step->transfer->to.buffer);
    /* A loop's first turn awaits a sending that has not been. */
    if (step->transfer->to.buffer->kind == BUFFER_ARENA)
        read_buffer(r, step->transfer->to.buffer);
    read_buffer(r, step->transfer->from.buffer);
}

static void replay_block(Replay *r, const Space *space);

/* A value made in the turn, in the bytes of a carried one, is that carried value from then on. */
static void hand_over(Replay *r, const Space *space)
{
    for (int k = 0; k < r->intact.count; k++) {
        Extent *extent = &r->intact.items[k];
        while (extent->buffer->home == space->block && extent->buffer->alias)
            extent->buffer = extent->buffer->alias;
        if (extent->buffer->home == space->block)
            r->intact.items[k--] = r->intact.items[--r->intact.count];
    }
}

static void replay_loop(Replay *r, const Space *space, const Step *step)
{
    Extent all = locate(r, space, step->scratch);
    write_buffer(r, space, step->scratch);
    Space turn = {step->body, all.start, all.start + (all.end - all.start) / step->body->copies, space, true};
    /* The second turn shows whatever the first one spoils for it. */
    for (int turns = 0; turns < 2; turns++) {
        if (step->body->stop || (step->body->start && !turns))
            read_buffer(r, block_limit(step->body));
        replay_block(r, &turn);
        hand_over(r, &turn);
        turn.first_turn = false;
    }
    /* Other threads' turns use the rest of the space. */
    write_buffer(r, space, step->scratch);
}

static void check_reach(Replay *r, const Step *step)
{
    Accesses accesses = {0};
    step_accesses(r->arena, step, &accesses);
    VEC_EACH (Access, access, accesses)
        if (access->buffer->remote)
            fail(r, access->buffer, "is used where it lies, out of a kernel's reach");
}

static void replay_block(Replay *r, const Space *space)
{
    VEC_EACH (Step, step, space->block->steps) {
        if (step->kind != STEP_LOOP && !step->transfer)
            check_reach(r, step);
        if (step->epilogue)
            replay_epilogue(r, space, step);
        if (step->kind == STEP_KERNEL)
            replay_kernel(r, space, step->kernel);
        else if (step->kind == STEP_LOOP)
            replay_loop(r, space, step);
        else if (step->transfer)
            replay_transfer(r, space, step);
        else
            replay_call(r, space, step);
    }
}

const char *plan_fault(Arena *arena, const Plan *plan, int64_t bytes)
{
    Replay r = {.arena = arena, .plan = plan};
    replay_block(&r, &(Space){plan->root, 0, bytes, NULL, false});
    return r.fault ? r.fault : bounds_fault(arena, plan);
}
