/* Each step costs its launches and the longest of its traffic, its arithmetic and its threads' chain of loads. */
#include "passes/target/cuda/seconds.h"

#include <math.h>

#include "ir/plan/grid.h"
#include "passes/target/cuda/chain.h"
#include "passes/target/cuda/resident.h"
#include "passes/target/traffic.h"

#define LOAD_SECONDS 1.5e-7 /* with a few in flight */
#define SCATTER_SECONDS 6e-7

static double kernel_seconds(const Kernel *kernel, const Turn *turn)
{
    double turns = 1, bytes = kernel_bytes(kernel, turn);
    for (int k = 0; k < kernel->rank; k++)
        turns *= size_in_turn(kernel_count(kernel, k), turn);
    double operations = turns * (kernel->cost + 3 * (kernel->leaves.count + kernel->stores.count));
    double chain = grid_depth(kernel, kernel_grid(kernel)) *
                   (kernel->serial && !kernel_reduces(kernel) ? SCATTER_SECONDS : LOAD_SECONDS);
    return GPU_LAUNCH_SECONDS + fmax(fmax(bytes / GPU_BYTES_PER_SECOND, operations / GPU_OPS_PER_SECOND), chain);
}

static double block_seconds(const void *context, const Turn *turn);

static double seconds_in_turn(const Block *block, const Step *step, const Turn *turn)
{
    (void)block;
    const Block *body = step->body;
    if (step->transfer || step->epilogue || step_does_nothing(step) || (body && !body->steps.count))
        return 0;
    if (launches_resident(step))
        return GPU_LAUNCH_SECONDS + (runs_as_chain(body) ? chain_seconds : resident_loop_seconds)(body, turn);
    if (body)
        return sum_over_turns(body->index, body->count, body->samples, turn, block_seconds, body);
    if (step->kind == STEP_KERNEL)
        return kernel_seconds(step->kernel, turn);
    const Method *method = &step->call->method;
    if (method->kind == METHOD_RESIDENT)
        return GPU_LAUNCH_SECONDS + fused_product_seconds(step, turn);
    double share = node_flops_in_turn(step->node, turn) / fmax(node_flops(step->node), 1);
    return method->launches * GPU_LAUNCH_SECONDS + method->seconds * share;
}

static double block_seconds(const void *context, const Turn *turn)
{
    return overlapped_seconds(context, turn, seconds_in_turn);
}

double gpu_block_seconds(const Block *block)
{
    return block_seconds(block, NULL);
}

double gpu_step_seconds(const Block *block, const Step *step)
{
    return seconds_in_turn(block, step, NULL);
}
