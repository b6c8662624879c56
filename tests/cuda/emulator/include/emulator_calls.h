/* The calls that device code makes into the emulator. */
#ifndef CUDA_EMULATOR_CALLS_H
#define CUDA_EMULATOR_CALLS_H

#include <stddef.h>
#include <stdint.h>

/* A kernel with __launch_bounds__(N) follows N plus this many no-ops, which is more than alignment ever adds. */
#define CUDA_EMULATOR_BOUND_BASE 16

enum cuda_emulator_exchange {
    CUDA_EMULATOR_SYNC,
    CUDA_EMULATOR_BALLOT,
    CUDA_EMULATOR_INDEX,
    CUDA_EMULATOR_XOR,
    CUDA_EMULATOR_UP,
    CUDA_EMULATOR_DOWN
};

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* Waits for the block. Returns how many of its threads gave a `vote` other than 0. */
int cuda_emulator_barrier(int vote, int line);
/* Waits for the lanes in `mask`. Returns what this one gets of their values. */
uint64_t cuda_emulator_warp(enum cuda_emulator_exchange kind, unsigned mask, uint64_t value, int operand, int width);
/* In a cooperative launch, lets the next block run. */
void cuda_emulator_sleep(void);
/* A block's fences must come in pairs, around a wait for all the others. They then order memory across the grid. */
void cuda_emulator_fence(void);
/* Notes an atomic update. The caller then makes it, and no other thread runs meanwhile. */
void cuda_emulator_atomic(void *address, size_t bytes);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
