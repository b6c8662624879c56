#include "tests/cuda/emulator/block.h"

#include <emulator_calls.h>

#include "tests/cuda/emulator/fault.h"
#include "tests/cuda/emulator/fiber.h"

/* A lane's part in a shuffle, a vote or a __syncwarp. */
typedef struct {
    enum cuda_emulator_exchange kind;
    unsigned mask, source;
    uint64_t value, result;
} Exchange;

dim3 threadIdx, blockIdx, blockDim, gridDim;

static Grid grid;
static unsigned blocks_left, block_stride;

typedef struct {
    Fiber *fiber;
    Stamp last_warp_barrier;
    Exchange exchange;
} Thread;

typedef struct {
    unsigned number, started, finished;
    bool backward;
    unsigned ready[MAX_THREADS], ready_count; /* threads that may go on */
    unsigned at_barrier;
    int barrier_line, votes, last_votes;
    unsigned waiting_lanes[MAX_THREADS / WARP];
    unsigned fences;
    Thread threads[MAX_THREADS];
} Block;

/* Only a cooperative launch has more than one under way. */
static Block resident[MAX_RESIDENT_BLOCKS], *block = resident;
static Stamp all_arrived; /* when the last block came to the latest barrier of the grid */

static Fiber host, *running, *idle[MAX_THREADS];
static unsigned idle_count;

static void enter_thread(unsigned thread)
{
    threadIdx.x = thread;
    begin_thread(thread, block->threads[thread].last_warp_barrier);
}

static void leave_thread(void)
{
    if (now.rewrites)
        check_rewrites();
}

static void switch_to(Fiber *fiber)
{
    Fiber *from = running;
    running = fiber;
    fiber_switch(from, fiber);
}

static Fiber *take_ready_fiber(void)
{
    if (block->ready_count > 1)
        fiber_prefetch(block->threads[block->ready[block->ready_count - 2]].fiber);
    return block->threads[block->ready[--block->ready_count]].fiber;
}

_Noreturn static void report_deadlock(void)
{
    for (unsigned warp = 0; warp < MAX_THREADS / WARP; warp++)
        if (block->waiting_lanes[warp])
            fault("deadlock: lanes %#x of warp %u wait at a shuffle, vote or __syncwarp that others in its mask never "
                  "reach",
                  block->waiting_lanes[warp], warp);
    fault("deadlock: only %u of %u threads reach the barrier on line %d", block->at_barrier, grid.threads,
          block->barrier_line);
}

/* Blocks go backward by a stride, and every other one starts its threads from the last. */
static void start_block(void)
{
    blocks_left--;
    block = &resident[grid.cooperative ? blocks_left : 0];
    block->number = (uint64_t)blocks_left * block_stride % grid.blocks;
    block->started = block->finished = block->fences = 0;
    block->backward = !block->backward;
}

/* Goes on with one that has not started, or else with the next that sleeps. False if there is neither. */
static bool change_block(void)
{
    const Block *from = block;
    if (blocks_left) {
        start_block();
    } else if (grid.cooperative) {
        do
            block = &resident[(block - resident + 1) % grid.blocks];
        while (block != from && block->finished == grid.threads);
    }
    blockIdx.x = block->number;
    begin_block();
    return block->finished < grid.threads;
}

static bool end_block(void)
{
    if (block->finished < grid.threads)
        report_deadlock();
    return change_block();
}

/* What every fiber does. Threads that never wait run one after another on the same one, with no switch. */
static void run_threads(void)
{
    for (;;) {
        while (!block->ready_count && (block->started < grid.threads || (end_block() && !block->ready_count))) {
            unsigned order = block->started++;
            enter_thread(block->backward ? grid.threads - 1 - order : order);
            grid.call(grid.kernel, grid.arguments);
            leave_thread();
            block->finished++;
        }
        idle[idle_count++] = running;
        switch_to(block->ready_count ? take_ready_fiber() : &host);
    }
}

static Fiber *take_idle_fiber(void)
{
    if (idle_count > 1)
        fiber_prefetch(idle[idle_count - 2]);
    return idle_count ? idle[--idle_count] : fiber_new(run_threads);
}

static void wait_until_ready(unsigned thread)
{
    block->threads[thread].fiber = running;
    if (!block->ready_count && block->started == grid.threads)
        report_deadlock();
    switch_to(block->ready_count ? take_ready_fiber() : take_idle_fiber());
}

void run_grid(const Grid *launched)
{
    grid = *launched;
    threadIdx = blockIdx = (dim3){0, 0, 0};
    blockDim = (dim3){grid.threads, 1, 1};
    gridDim = (dim3){grid.blocks, 1, 1};
    blocks_left = grid.blocks;
    block_stride = grid.blocks > 7 && grid.blocks % 7 ? 7 : 1;
    block = resident;
    block->started = block->finished = grid.threads;
    activity.kernel = (const void *)(uintptr_t)grid.kernel;
    catch_bad_accesses();
    running = &host;
    switch_to(take_idle_fiber());
    activity.kernel = NULL;
}

static unsigned stop_thread(void)
{
    if (!on_fiber_stack(__builtin_frame_address(0)))
        fault("the host called a function of the device");
    leave_thread();
    return threadIdx.x;
}

static void release_barrier(unsigned last)
{
    for (unsigned i = 0; i < grid.threads; i++) {
        unsigned thread = block->backward ? i : grid.threads - 1 - i;
        if (thread != last)
            block->ready[block->ready_count++] = thread;
    }
    block->last_votes = block->votes;
    block->at_barrier = block->votes = 0;
    now.last_barrier = advance_time();
}

int cuda_emulator_barrier(int vote, int line)
{
    unsigned thread = stop_thread();
    if (block->at_barrier && line != block->barrier_line)
        fault("deadlock: threads wait at different barriers, on lines %d and %d", block->barrier_line, line);
    block->barrier_line = line;
    block->votes += vote != 0;
    if (++block->at_barrier < grid.threads)
        wait_until_ready(thread);
    else
        release_barrier(thread);
    enter_thread(thread);
    return block->last_votes;
}

void cuda_emulator_sleep(void)
{
    const unsigned thread = stop_thread();
    const Block *sleeper = block;
    if (!grid.cooperative)
        fault("a block waits for others, in a launch that is not cooperative");
    block->threads[thread].fiber = running;
    block->ready[block->ready_count++] = thread;
    change_block();
    if (block == sleeper)
        fault("deadlock: block %u waits for others that have ended", block->number);
    switch_to(block->ready_count ? take_ready_fiber() : take_idle_fiber());
    enter_thread(thread);
}

static bool all_have_fenced(unsigned fences)
{
    for (unsigned k = 0; grid.cooperative && k < grid.blocks; k++)
        if (blocks_left || resident[k].fences < fences)
            return false;
    return grid.cooperative || grid.blocks == 1;
}

void cuda_emulator_fence(void)
{
    const unsigned thread = stop_thread();
    const bool arrives = ++block->fences % 2;
    if (arrives && all_have_fenced(block->fences))
        all_arrived = advance_time();
    if (!arrives && !all_have_fenced(block->fences - 1))
        fault("block %u passes a barrier of the grid before all have come to it", block->number);
    if (!arrives)
        order_work_until(all_arrived);
    enter_thread(thread);
}

/* A lane whose source lies beyond its group of `width` keeps its own value. */
static unsigned source_lane(enum cuda_emulator_exchange kind, unsigned lane, unsigned operand, unsigned width)
{
    unsigned first = lane & ~(width - 1), end = first + width;
    operand %= WARP;
    switch (kind) {
    case CUDA_EMULATOR_INDEX: return first + (operand & (width - 1));
    case CUDA_EMULATOR_XOR: return (lane ^ operand) < end ? lane ^ operand : lane;
    case CUDA_EMULATOR_UP: return lane >= first + operand ? lane - operand : lane;
    case CUDA_EMULATOR_DOWN: return lane + operand < end ? lane + operand : lane;
    default: return lane;
    }
}

/* Only __syncwarp orders memory. A value from a lane outside the mask is poison. */
static void release_lanes(unsigned last, enum cuda_emulator_exchange kind, unsigned mask)
{
    unsigned first = last / WARP * WARP, ballot = 0;
    Stamp time = kind == CUDA_EMULATOR_SYNC ? advance_time() : 0;
    for (unsigned rest = kind == CUDA_EMULATOR_BALLOT ? mask : 0; rest; rest &= rest - 1)
        ballot |= (unsigned)block->threads[first + __builtin_ctz(rest)].exchange.value << __builtin_ctz(rest);
    for (unsigned rest = mask; rest; rest &= rest - 1) {
        unsigned thread = first + __builtin_ctz(rest);
        Exchange *exchange = &block->threads[thread].exchange;
        if (exchange->kind != kind || exchange->mask != mask)
            fault("deadlock: threads %u and %u wait at different shuffles, or with different masks", thread, last);
        if (kind == CUDA_EMULATOR_SYNC)
            block->threads[thread].last_warp_barrier = time;
        else if (kind == CUDA_EMULATOR_BALLOT)
            exchange->result = ballot;
        else
            exchange->result =
                mask >> exchange->source & 1 ? block->threads[first + exchange->source].exchange.value : ~0ull;
        if (thread != last)
            block->ready[block->ready_count++] = thread;
    }
    block->waiting_lanes[last / WARP] &= ~mask;
}

uint64_t cuda_emulator_warp(enum cuda_emulator_exchange kind, unsigned mask, uint64_t value, int operand, int width)
{
    unsigned thread = stop_thread(), lane = thread % WARP, lanes = grid.threads - (thread - lane);
    if (!(mask >> lane & 1))
        fault("a lane is not in its own mask, %#x", mask);
    if (width < 1 || width > WARP || width & (width - 1))
        fault("a shuffle's width is %d, not a power of two up to 32", width);
    if (lanes < WARP)
        mask &= (1u << lanes) - 1;
    block->threads[thread].exchange = (Exchange){kind, mask, source_lane(kind, lane, operand, width), value, 0};
    if (((block->waiting_lanes[thread / WARP] |= 1u << lane) & mask) != mask)
        wait_until_ready(thread);
    else
        release_lanes(thread, kind, mask);
    enter_thread(thread);
    return block->threads[thread].exchange.result;
}
