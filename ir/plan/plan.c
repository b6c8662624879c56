#include "ir/plan/plan.h"

static void kernel_accesses(Arena *arena, const Kernel *kernel, Accesses *accesses)
{
    VEC_EACH (Expr *, leaf, kernel->leaves)
        if ((*leaf)->buffer)
            VEC_PUSH(arena, *accesses, (Access){(*leaf)->buffer, false});
    VEC_EACH (Store, store, kernel->stores)
        if (may_add(store->keep))
            VEC_PUSH(arena, *accesses, (Access){store->buffer, false});
    VEC_EACH (Store, store, kernel->stores)
        VEC_PUSH(arena, *accesses, (Access){store->buffer, true});
}

static void loop_accesses(Arena *arena, const Block *body, Accesses *accesses)
{
    if (block_limit(body))
        VEC_PUSH(arena, *accesses, (Access){block_limit(body), false});
    int kept = accesses->count;
    VEC_EACH (Step, step, body->steps)
        step_accesses(arena, step, accesses);
    for (int k = kept; k < accesses->count; k++) {
        Access access = accesses->items[k];
        while (access.buffer->home == body && access.buffer->alias)
            access.buffer = access.buffer->alias;
        if (access.buffer->home != body)
            accesses->items[kept++] = access;
    }
    accesses->count = kept;
}

void step_accesses(Arena *arena, const Step *step, Accesses *accesses)
{
    const Call *call = step->call;
    if (step->kind == STEP_KERNEL) {
        kernel_accesses(arena, step->kernel, accesses);
    } else if (step->kind == STEP_LOOP) {
        loop_accesses(arena, step->body, accesses);
    } else if (step->transfer) {
        /* Both ends are in use until it has been awaited. */
        VEC_PUSH(arena, *accesses, (Access){step->transfer->from.buffer, false});
        VEC_PUSH(arena, *accesses, (Access){step->transfer->to.buffer, step->kind == STEP_TRANSFER});
    } else {
        VEC_PUSH(arena, *accesses, (Access){call->b.buffer, false});
        if (step->kind == STEP_CALL)
            VEC_PUSH(arena, *accesses, (Access){call->a.buffer, false});
        if (step->kind == STEP_CALL && may_add(call->keep))
            VEC_PUSH(arena, *accesses, (Access){call->c.buffer, false});
        VEC_PUSH(arena, *accesses, (Access){call->c.buffer, true});
    }
    if (step->scratch)
        VEC_PUSH(arena, *accesses, (Access){step->scratch, true});
}

static const Buffer *space_of(const Block *body)
{
    VEC_EACH (Step, step, body->outer->steps)
        if (step->body == body)
            return step->scratch;
    return NULL;
}

int64_t offset_within(Buffer *buffer, const Block *block)
{
    const Buffer *root = buffer_root(buffer);
    int64_t offset = root->offset;
    for (; root->home && root->home->outer && root->home != block; offset += root->offset)
        root = space_of(root->home);
    return root->home == block ? offset : -1;
}

int64_t aligned_bytes(int64_t bytes)
{
    return gradc_round_up(bytes, GRADC_ALIGN);
}

int64_t buffer_grain(const Buffer *buffer)
{
    return gradc_has_scales(buffer->encoding) ? GRADC_GROUP : 1;
}

int64_t buffer_elements(const Buffer *buffer)
{
    const int64_t run = buffer_grain(buffer);
    return buffer->bytes / encoded_bytes(buffer->type, buffer->encoding, run) * run;
}

int64_t buffer_bytes(const Buffer *buffer, int64_t elements)
{
    return encoded_bytes(buffer->type, buffer->encoding, elements);
}

int64_t buffer_span(const Buffer *buffer)
{
    return aligned_bytes(buffer->bytes);
}

Buffer *buffer_root(Buffer *buffer)
{
    while (buffer->alias)
        buffer = buffer->alias;
    return buffer;
}

bool step_does_nothing(const Step *step)
{
    const Store *store =
        step->kind == STEP_KERNEL && step->kernel->stores.count == 1 ? step->kernel->stores.items : NULL;
    return store && store->value->op == OP_LOAD && !store->reduction && !may_add(store->keep) &&
           store->address == store->value->attr.size && buffer_root(store->buffer) == buffer_root(store->value->buffer);
}

static int64_t farthest(Size size)
{
    return size->high > 0 ? size->high : size->low;
}

gradc_product product_at_bounds(const ProductShape *shape)
{
    gradc_product product = {0};
    gradc_axes *groups[] = {&product.batch, &product.m, &product.n, &product.k};
    for (int g = 0; g < GROUPS; g++) {
        groups[g]->count = shape->count[g];
        for (int k = 0; k < shape->count[g]; k++) {
            const ProductAxis *axis = &shape->axis[g][k];
            groups[g]->axis[k] =
                (gradc_axis){axis->size->high, farthest(axis->a), farthest(axis->b), farthest(axis->c)};
        }
    }
    return product;
}

gradc_conv conv_at_bounds(const ConvShape *shape)
{
    gradc_conv conv = {
        .pass = shape->pass, shape->batch->high, shape->inputs->high, shape->outputs->high, shape->settings.groups};
    for (int k = 0; k < 3; k++) {
        conv.in[k] = shape->in[k]->high;
        conv.out[k] = shape->out[k]->high;
        conv.kernel[k] = shape->kernel[k]->high;
        conv.stride[k] = shape->settings.stride[k];
        conv.padding[k] = shape->settings.padding[k];
        conv.dilation[k] = shape->settings.dilation[k];
    }
    for (int k = 0; k < 5; k++) {
        conv.x[k] = farthest(shape->x[k]);
        conv.w[k] = farthest(shape->w[k]);
        conv.y[k] = farthest(shape->y[k]);
    }
    return conv;
}
