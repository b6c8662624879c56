/* A roofline: each kernel costs the longer of its arithmetic and its traffic. */
#include "passes/target/cpu/seconds.h"

#include <math.h>

#include "passes/target/traffic.h"

#define BARRIER_SECONDS 2e-6
#define SCHEDULE_SECONDS 1.5e-8 /* a division in each of the calls that a loop on a snapshot schedule makes */
#define ROW_SECONDS 2e-9

/* Threads past the first few gain less: not every machine has them, and they share the same memory. */
static double cores_for(double threads)
{
    return fmin(threads, 3 + threads / 4);
}

/* How many cores run steps of this block at once, and how many each step has to itself. */
static double busy_cores(const Block *block)
{
    double cores = block->threads;
    for (; block; block = block->outer)
        cores *= block->copies;
    return cores_for(cores);
}

static double traffic_seconds(const Buffer *buffer, double bytes, const Block *block)
{
    double cores = busy_cores(block), sharers = cores / cores_for(block->threads);
    const Buffer *root = buffer_root((Buffer *)buffer);
    /* A value that lives long has left the cache by the time that it is read. */
    bool fleeting = root->home && root->last - root->first < 8;
    double around = fleeting || !root->home ? 2 * (double)buffer->bytes : (double)root->home->peak_bytes;
    return fmin(bytes, (double)buffer->bytes) /
           working_set_rate(block->machine, around * (root->home == block ? sharers : 1), cores);
}

static double shared_out(const Block *block, double seconds)
{
    double cores = cores_for(block->threads);
    return block->machine->launch_seconds + fmin(seconds, seconds / cores + BARRIER_SECONDS);
}

/* Whether every loop that moves the address, and some loop does, takes it to another cache line. */
static bool strides_across_lines(const Kernel *kernel, Size address, Type type)
{
    bool moves = false;
    for (int k = 0; address->indexed && k < kernel->rank; k++) {
        Size step = size_slope(address, kernel->index[k]);
        if (!step || (step->count && gradc_max(step->high, -step->low) * type_bytes(type) < GRADC_ALIGN))
            return false;
        moves |= step->count > 0;
    }
    return moves;
}

/* Where each turn picks an element of its own, or takes one from a column, it moves a whole cache line. */
static double bytes_a_turn(const Kernel *kernel, Size address, Type type)
{
    const Size own = kernel_size(kernel, address);
    const bool moves = kernel->rank && size_mentions(own, kernel->index[kernel->rank - 1]);
    const bool alone = moves ? strides_across_lines(kernel, own, type) : mentions_pick(kernel, address);
    return alone ? GRADC_ALIGN : type_bytes(type);
}

static double kernel_seconds(const Block *block, const Kernel *kernel, const Turn *turn)
{
    double turns = 1, traffic = 0, widest = 4, inner = 1;
    for (int k = 0; k < kernel->rank; k++)
        turns *= inner = size_in_turn(kernel_count(kernel, k), turn);
    VEC_EACH (Expr *, leaf, kernel->leaves) {
        if ((*leaf)->buffer)
            traffic += traffic_seconds((*leaf)->buffer, turns * bytes_a_turn(kernel, (*leaf)->attr.size, (*leaf)->type),
                                       block);
        widest = type_is_float((*leaf)->type) ? fmax(widest, type_bytes((*leaf)->type)) : widest;
    }
    VEC_EACH (Store, store, kernel->stores)
        traffic +=
            (store->buffer->alias ? 1 : 1.5) *
            traffic_seconds(store->buffer, turns * bytes_a_turn(kernel, store->address, store->buffer->type), block);
    double rows = turns / fmax(inner, 1), vectors = rows * ceil(inner * widest / block->machine->op_bytes);
    double compute =
        vectors * (kernel->cost + kernel->leaves.count + kernel->stores.count) / block->machine->ops_per_second;
    return shared_out(block, fmax(compute + rows * ROW_SECONDS, traffic));
}

static double call_seconds(const Block *block, const Step *step, const Turn *turn)
{
    const Call *call = step->call;
    if (step->kind == STEP_PACK)
        return shared_out(block, 2 * (double)call->c.buffer->bytes / block->machine->bytes_per_second);
    double share = node_flops_in_turn(step->node, turn) / fmax(node_flops(step->node), 1);
    return shared_out(block, call->method.seconds * share);
}

/* Threads that share each step of a tile find much of it in each other's caches, and not in their own. */
static double sharing_loss(const Step *loop)
{
    const Block *body = loop->body;
    bool cached = (double)body->peak_bytes <= 2 * body->machine->caches[MOST_CACHES - 1].bytes;
    VEC_EACH (Step, step, body->steps)
        cached &= !step->body;
    return loop->node->attr.body->tiles && body->threads > 1 && cached ? 1.08 : 1;
}

static double seconds_in_turn(const Block *block, const Step *step, const Turn *turn);

static double block_seconds(const void *context, const Turn *turn)
{
    return overlapped_seconds(context, turn, seconds_in_turn);
}

static double seconds_in_turn(const Block *block, const Step *step, const Turn *turn)
{
    if (step->transfer || step_does_nothing(step))
        return 0;
    if (step->kind != STEP_LOOP)
        return step->kind == STEP_KERNEL ? kernel_seconds(block, step->kernel, turn) : call_seconds(block, step, turn);
    const Block *body = step->body;
    double all =
        sharing_loss(step) * sum_over_turns(body->index, body->count, body->samples, turn, block_seconds, body);
    double turns = fmax(size_in_turn(body->count, turn), 1), threads = body->copies;
    return all * ceil(turns / threads) / turns * threads / cores_for(threads) + (threads > 1 ? BARRIER_SECONDS : 0) +
           SCHEDULE_SECONDS * schedule_divisions(body->count);
}

double cpu_block_seconds(const Block *block)
{
    return block_seconds(block, NULL);
}

double cpu_step_seconds(const Block *block, const Step *step)
{
    return seconds_in_turn(block, step, NULL);
}
