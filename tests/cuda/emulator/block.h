/* Runs a kernel: one block at a time, and in a block one thread at a time, until it ends or has to wait. */
#ifndef TESTS_CUDA_EMULATOR_BLOCK_H
#define TESTS_CUDA_EMULATOR_BLOCK_H

#include "tests/cuda/emulator/control.h"

extern EXPORTED dim3 threadIdx, blockIdx, blockDim, gridDim;

typedef struct {
    void (*kernel)(void);
    void (*call)(void (*kernel)(void), void **arguments);
    void **arguments;
    unsigned blocks, threads;
    bool cooperative; /* a block that sleeps then makes way for the next */
} Grid;

void run_grid(const Grid *launched);

#endif
