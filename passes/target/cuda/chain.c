/* A block's few warps overlap little, so its products and its work on elements add up. These constants are nominal:
 * none has been fitted on a GPU. */
#include "passes/target/cuda/chain.h"

#include <math.h>

#include "passes/target/cuda/machine.h"

#define TENSOR_FLOPS_PER_SECOND 300e12
#define SCALAR_FLOPS_PER_SECOND (0.55 * GPU_FLOPS_PER_SECOND) /* two rows a thread read much of shared memory */
#define RUN_SECONDS 4e-7                                      /* the least that a run takes, in loads and barriers */

enum { BLOCKS = 2 * GPU_PROCESSORS }; /* that keep it busy */

typedef struct {
    Chain chain;
    double run_seconds; /* of a block that shares its multiprocessor */
} Work;

static double turn_seconds(const void *context, const Turn *turn)
{
    const Work *work = context;
    return RUN_SECONDS + ceil(size_in_turn(work->chain.columns, turn) / work->chain.run) * work->run_seconds;
}

static double element_seconds(const Block *body, const Chain *chain)
{
    double flops = 0, ops = 0;
    VEC_EACH (Step, step, body->steps) {
        if (step->kernel)
            ops += step->kernel->cost + step->kernel->leaves.count + step->kernel->stores.count;
        else
            flops += 2 * padded_depth(chain->streams.items[stream_number(chain, step->call)].depth);
    }
    return ops / GPU_OPS_PER_SECOND + flops / (chain->tensor_cores ? TENSOR_FLOPS_PER_SECOND : SCALAR_FLOPS_PER_SECOND);
}

double chain_seconds(const Block *body, const Turn *turn)
{
    Arena *arena = arena_new();
    Work work = {.chain = describe_chain(arena, body)};
    work.run_seconds =
        fmax(RUN_SECONDS, element_seconds(body, &work.chain) * GRADC_CHAIN_ROWS * work.chain.run * BLOCKS);
    const double all = sum_over_turns(body->index, body->count, body->samples, turn, turn_seconds, &work);
    const double longest = turn_seconds(&work, turn);
    arena_free(arena);
    return fmax(all / BLOCKS, size_in_turn(body->count, turn) > GPU_PROCESSORS ? longest : 0.7 * longest);
}
