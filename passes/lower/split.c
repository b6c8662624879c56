/* Gives each kernel its final loops: merges those that run through memory as one, and cuts a long reduction into parts
 * for threads. The parts depend on the shape alone, so the rounding never depends on how many threads there are. */
#include <math.h>
#include <string.h>

#include "passes/lower/lowering.h"

/* Of an epilogue. A band should stay in the second cache until it is whole, and the last ones keep threads waiting. */
enum { BAND_ELEMENTS = 32768, MOST_BANDS = 512, BANDS_A_THREAD = 4 };

static bool runs_as_one(const Kernel *kernel, int loop, Size size)
{
    size = kernel_size(kernel, size);
    Size outer = size_slope(size, kernel->index[loop]), inner = size_slope(size, kernel->index[loop + 1]);
    return outer && inner && outer == size_mul(inner, kernel_count(kernel, loop + 1)) &&
           !size_mentions(inner, kernel->index[loop]);
}

static bool can_collapse(const Kernel *kernel, int loop)
{
    bool can = !(kernel->serial >> loop & 1) == !(kernel->serial >> (loop + 1) & 1);
    VEC_EACH (Expr *, leaf, kernel->leaves)
        can = can && runs_as_one(kernel, loop, (*leaf)->attr.size);
    VEC_EACH (Store, store, kernel->stores)
        can = can && runs_as_one(kernel, loop, store->address) &&
              (!store->position || runs_as_one(kernel, loop, store->position));
    return can;
}

static void rename_index(Arena *arena, Kernel *kernel, Size index, Size value)
{
    VEC_PUSH(arena, kernel->renamed, (Replacement){index, value});
}

static void collapse(Lowerer *p, Kernel *kernel)
{
    for (int k = kernel->rank - 1; k-- > 0;) {
        if (!can_collapse(kernel, k))
            continue;
        Size merged = size_shared_index(k + MAX_RANK, size_mul(kernel_count(kernel, k), kernel_count(kernel, k + 1)));
        rename_index(p->arena, kernel, kernel->index[k], p->sizes->zero);
        rename_index(p->arena, kernel, kernel->index[k + 1], merged);
        kernel->index[k] = merged;
        memmove(&kernel->index[k + 1], &kernel->index[k + 2], (size_t)(--kernel->rank - k - 1) * sizeof(Size));
        kernel->serial = (kernel->serial & ALL_AXES(k + 1)) | (kernel->serial >> (k + 2) << (k + 1));
    }
}

/* A CPU's vectors run along the innermost loop. Where that is too short to fill one, as over a pixel's colours, the
 * long loop before it takes its place. */
static void lengthen_innermost(const Block *block, Kernel *kernel)
{
    enum { SHORT = 4, LONG = 64 };
    const int inner = kernel->rank - 1, outer = inner - 1;
    if (block->machine->device || kernel->alone || outer < 0 || kernel->picks.count ||
        kernel_count(kernel, inner)->high >= SHORT || kernel_count(kernel, outer)->high < LONG ||
        size_mentions(kernel_count(kernel, inner), kernel->index[outer]))
        return;
    const Size index = kernel->index[inner];
    kernel->index[inner] = kernel->index[outer];
    kernel->index[outer] = index;
    if (!(kernel->serial & AXIS(inner)) != !(kernel->serial & AXIS(outer)))
        kernel->serial ^= AXIS(inner) | AXIS(outer);
}

static int longest_serial_loop(const Kernel *kernel)
{
    int longest = __builtin_ctz(kernel->serial);
    for (int k = 0; k < kernel->rank; k++)
        if (kernel->serial & AXIS(k) && kernel_count(kernel, k)->high > kernel_count(kernel, longest)->high)
            longest = k;
    return longest;
}

static int64_t count_parts(const Block *block, const Kernel *kernel)
{
    if (!kernel_splits(kernel))
        return 1;
    double rows = (double)kernel_count(kernel, longest_serial_loop(kernel))->high;
    const double bands = kernel->epilogue_stride ? fmin(kernel_bound(kernel, ~0u) / BAND_ELEMENTS, MOST_BANDS) : 0;
    return (int64_t)fmin(fmax(block->machine->reduction_parts(block, kernel), bands), rows / 32);
}

/* An epilogue's outermost loop makes its bands. So that is the one to cut if it is reduced, and otherwise none is. */
static int64_t parts_of_epilogue(const Block *block, Kernel *kernel)
{
    const bool reduced = kernel->serial & AXIS(0);
    const int64_t parts = reduced && longest_serial_loop(kernel) == 0 ? count_parts(block, kernel) : 1;
    if ((reduced ? parts : kernel_count(kernel, 0)->high) >= BANDS_A_THREAD * block->threads)
        return parts;
    kernel->epilogue_stride = NULL;
    return count_parts(block, kernel);
}

/* Sends a reduction's result to a row of partial results, and has `merger` reduce those. */
static void divert(Lowering *l, const Kernel *kernel, Store *store, Kernel *merger)
{
    Size address = l->p->sizes->zero, count = l->p->sizes->one;
    for (int k = 0; k < merger->rank; k++) {
        address = size_add(size_mul(address, kernel_count(merger, k)), merger->index[k]);
        count = size_mul(count, kernel_count(merger, k));
    }
    Buffer *partial = new_buffer(l, l->block, NULL, count->high * type_bytes(store->buffer->type));
    partial->type = store->buffer->type;
    partial->role = "partial sums";
    Store merged = *store;
    merged.value = load_expr(l->p, merger, partial, address, false);
    merged.address = kernel_size(kernel, store->address);
    VEC_PUSH(l->p->arena, merger->stores, merged);
    *store = (Store){store->value, partial, address, l->p->sizes->zero, store->reduction, NULL, true};
}

static Kernel *split(Lowering *l, Kernel *kernel, int64_t parts)
{
    Sizes *sizes = l->p->sizes;
    Size part = size_index("part", size_of(sizes, parts));
    Kernel *merger = NEW(l->p->arena, Kernel);
    *merger = (Kernel){.rank = 1,
                       .index = {part},
                       .serial = AXIS(0),
                       .shared = kernel->shared,
                       .residence = kernel->residence,
                       .cost = 1};
    for (int k = 0; k < kernel->rank; k++)
        if (!(kernel->serial & AXIS(k)))
            merger->index[merger->rank++] = kernel->index[k];
    VEC_EACH (Store, store, kernel->stores)
        if (store->reduction)
            divert(l, kernel, store, merger);

    int loop = longest_serial_loop(kernel);
    Size rows = kernel_count(kernel, loop), each = size_times(size_ceil_div(rows, 16 * parts), 16);
    Size start = size_mul(each, part), within = size_index("i", size_min(each, size_sub(rows, start)));
    rename_index(l->p->arena, kernel, kernel->index[loop], size_add(start, within));
    kernel->index[loop] = within;
    kernel->epilogue_stride = kernel->epilogue_stride ? size_mul(kernel->epilogue_stride, each) : NULL;
    memmove(&kernel->index[1], &kernel->index[0], (size_t)kernel->rank++ * sizeof(Size));
    kernel->index[0] = part;
    kernel->serial <<= 1;
    return merger;
}

void shape_kernels(Lowering *l)
{
    Block before = *l->block;
    l->block->steps.count = l->block->steps.capacity = 0;
    VEC_EACH (Step, step, before.steps) {
        VEC_PUSH(l->p->arena, l->block->steps, *step);
        if (step->kind != STEP_KERNEL)
            continue;
        step->kernel->shared = l->block->threads > 1;
        step->kernel->residence = l->block->residence;
        if (runs_as_chain(l->block))
            continue;
        collapse(l->p, step->kernel);
        lengthen_innermost(l->block, step->kernel);
        step->kernel->epilogue_stride = step > before.steps.items ? epilogue_stride(l->block, step - 1, step) : NULL;
        const int64_t parts = step->kernel->epilogue_stride && !l->block->machine->device
                                  ? parts_of_epilogue(l->block, step->kernel)
                                  : count_parts(l->block, step->kernel);
        if (parts > 1) {
            Step merging = {.kind = STEP_KERNEL,
                            .guard = step->guard,
                            .output = step->output,
                            .node = step->node,
                            .when = step->when,
                            .kernel = split(l, step->kernel, parts)};
            VEC_PUSH(l->p->arena, l->block->steps, merging);
        }
    }
}
