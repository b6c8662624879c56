/* Finds the kernels that can run during the product or convolution before them. A CPU runs one on each band of the
 * result (runtime/cpu/epilogue.h), and a GPU on each element, in the thread that has just summed it. */
#include <string.h>

#include "passes/lower/lowering.h"

enum { SMALL = 4096 };

/* A smaller result stays in cache anyway. Threads also save a barrier. */
static int64_t least_bytes(const Block *block)
{
    return block->threads > 1 ? 128 << 10 : 1 << 20;
}

static bool conflict(Arena *arena, const Step *a, const Step *b)
{
    Accesses ours = {0}, theirs = {0};
    step_accesses(arena, a, &ours);
    step_accesses(arena, b, &theirs);
    VEC_EACH (Access, x, ours)
        VEC_EACH (Access, y, theirs)
            if (buffer_root(x->buffer) == buffer_root(y->buffer) && (x->writes || y->writes))
                return true;
    return false;
}

static bool is_dense(const Place *place, Shape shape)
{
    Size covered = place->offset->table->one;
    for (Axes left = shape_long_axes(shape), before = 0; left;) {
        if (left == before)
            return false;
        before = left;
        for (int k = 0; k < shape.rank; k++) {
            if (left & AXIS(k) && place->stride[k] == covered) {
                covered = size_mul(covered, shape.axis[k]);
                left &= ~AXIS(k);
            }
        }
    }
    return true;
}

static bool may_have_epilogue(const Block *block, const Step *step)
{
    if (step->kind != STEP_CALL || step->guard || step->call->c.buffer->encoding)
        return false;
    const bool suits = block->machine->device
                           ? step->call->product != NULL
                           : step->node->op != OP_CONV_WEIGHT && node_bytes(step->node) >= least_bytes(block);
    return suits && is_dense(&step->call->c, step->node->shape);
}

/* Small kernels that need nothing of a call would stand between it and its epilogue. */
void clear_way_for_epilogues(Arena *arena, Block *block)
{
    for (Step *step = block->steps.items; step + 1 < block->steps.items + block->steps.count; step++) {
        if (!block->machine->device && may_have_epilogue(block, step) && step[1].kind == STEP_KERNEL &&
            !step[1].kernel->alone && kernel_bound(step[1].kernel, ~0u) <= SMALL && !conflict(arena, step, step + 1)) {
            const Step call = step[0];
            step[0] = step[1];
            step[1] = call;
            step[0].when = call.when;
        }
    }
}

/* Whether each turn of the outermost loop keeps to its own `stride` elements of the call's result. That follows from
 * every turn's keeping within the result. */
static bool goes_in_order(const Kernel *kernel, const Step *call, Size address, Size *stride)
{
    const Size slope = size_slope(kernel_size(kernel, address), kernel->index[0]);
    if (!slope || mentions_pick(kernel, address) || (*stride && slope != *stride) ||
        size_mul(slope, kernel_count(kernel, 0)) != shape_elements(address->table, call->node->shape))
        return false;
    *stride = slope;
    return true;
}

static bool fills_buffer(const Step *call)
{
    return size_is(call->call->c.offset, 0) && call->call->c.buffer->node &&
           shape_elements(call->call->c.offset->table, call->call->c.buffer->node->shape) ==
               shape_elements(call->call->c.offset->table, call->node->shape);
}

/* Whether the kernel's turns are the result's elements, in their order in memory. */
static bool goes_by_elements(const Kernel *kernel, const Buffer *result)
{
    Size position = kernel->index[0];
    for (int k = 1; k < kernel->rank; k++)
        position = size_add(size_mul(position, kernel_count(kernel, k)), kernel->index[k]);
    bool same = !kernel->serial && !kernel_reduces(kernel);
    VEC_EACH (Expr *, leaf, kernel->leaves)
        same &= (*leaf)->buffer != result || kernel_size(kernel, (*leaf)->attr.size) == position;
    VEC_EACH (Store, store, kernel->stores)
        same &= store->buffer != result || kernel_size(kernel, store->address) == position;
    return same;
}

Size epilogue_stride(const Block *block, const Step *call, const Step *step)
{
    const Kernel *kernel = step->kernel;
    if (!may_have_epilogue(block, call) || !fills_buffer(call) || step->guard || kernel->alone || !kernel->rank)
        return NULL;
    const Buffer *result = call->call->c.buffer;
    Size stride = NULL;
    bool fits = true;
    for (int k = 1; k < kernel->rank; k++)
        fits &= !size_mentions(kernel_count(kernel, k), kernel->index[0]);
    VEC_EACH (Expr *, leaf, kernel->leaves)
        fits &= (*leaf)->buffer != result || goes_in_order(kernel, call, (*leaf)->attr.size, &stride);
    VEC_EACH (Store, store, kernel->stores)
        fits &= store->buffer != result || (!store->reduction && goes_in_order(kernel, call, store->address, &stride));
    return fits && (!block->machine->device || goes_by_elements(kernel, result)) ? stride : NULL;
}

static bool spoils_call(const Step *call, const Step *step)
{
    VEC_EACH (Store, store, step->kernel->stores) {
        const Buffer *root = buffer_root(store->buffer);
        if (root == buffer_root(call->call->a.buffer) || root == buffer_root(call->call->b.buffer) ||
            root->kind == BUFFER_VARIABLE || root->foreign || root->scattered_pitch)
            return true;
    }
    VEC_EACH (Expr *, leaf, step->kernel->leaves)
        if ((*leaf)->buffer && (*leaf)->buffer->scattered_pitch)
            return true;
    return call->call->a.buffer->scattered_pitch || call->call->b.buffer->scattered_pitch;
}

/* An epilogue's results are alive during its call. That must not raise the peak, nor come so near it with a large
 * result that the arena packs worse. */
static bool has_room(const Block *block, int at)
{
    int64_t alive = 0, born = 0;
    VEC_EACH (Buffer *, buffer, block->buffers) {
        if (!(*buffer)->alias && (*buffer)->first >= 0 && (*buffer)->first <= at && (*buffer)->last >= at - 1) {
            alive += buffer_span(*buffer);
            born += (*buffer)->first == at ? buffer_span(*buffer) : 0;
        }
    }
    return alive + born <= block->peak_bytes;
}

/* Whether anything but the epilogue at that step needs its call's result. */
static bool is_read_later(const Block *block, int at)
{
    const Buffer *result = block->steps.items[at - 1].call->c.buffer;
    bool taken_over = false;
    VEC_EACH (Store, store, block->steps.items[at].kernel->stores) {
        if (store->buffer == result)
            return true;
        taken_over |= store->buffer->alias == result;
    }
    return result->home != block || result->alias || (result->last > at && !taken_over);
}

static bool takes_epilogue(const Block *block, int at)
{
    Step *call = &block->steps.items[at - 1];
    return call->kind == STEP_CALL && !spoils_call(call, call + 1) && has_room(block, at) &&
           (!block->machine->device || block->machine->fuse_product(block, call, is_read_later(block, at)));
}

void settle_epilogues(Block *block)
{
    for (int at = 1; at < block->steps.count; at++) {
        Step *step = &block->steps.items[at];
        if (step->kind != STEP_KERNEL || !step->kernel->epilogue_stride)
            continue;
        step->epilogue = takes_epilogue(block, at);
        step->kernel->epilogue_stride = step->epilogue ? step->kernel->epilogue_stride : NULL;
        VEC_EACH (Store, store, step->kernel->stores)
            if (step->epilogue && store->buffer->home == block && store->buffer->first == at)
                store->buffer->first--;
    }
}
