/* Loops that a GPU runs as one kernel, with barriers between the steps in place of launches.
 *
 * A small loop is resident in the grid: all blocks share each step. A loop over tiles is resident in blocks: each takes
 * whole turns, as a CPU's threads do, and if a turn's values fit in shared memory they never reach the device's. */
#ifndef IR_PLAN_RESIDENT_H
#define IR_PLAN_RESIDENT_H

#include "ir/plan/plan.h"
#include "runtime/cuda/resident.h"

/* Whether this step is such a kernel. Loops within it are parts of that one. */
static inline bool launches_resident(const Step *step)
{
    return step->body && step->body->residence && !step->body->outer->residence;
}

/* For each step, whether it must wait for those before it. With `allocated`, buffers may share bytes. */
bool *find_barriers(Arena *arena, const Block *block, bool allocated);

/* Puts a loop's space in shared memory if that many bytes fit, and otherwise gives each block a copy in the arena. */
void place_block_space(Block *body, int64_t bytes);

#endif
