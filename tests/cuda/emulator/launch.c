/* Checks a launch, and copies its arguments. */
#include <emulator_calls.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tests/cuda/emulator/block.h"
#include "tests/cuda/emulator/fault.h"
#include "tests/cuda/emulator/graph.h"
#include "tests/cuda/emulator/hooks.h"
#include "tests/cuda/emulator/memory.h"

#define MAX_PARAMETER_BYTES 4096
#define MAX_ALIGNMENT 128

typedef struct {
    Work work;
    Grid grid;
    size_t bytes;      /* of all this */
    void *arguments[]; /* their values follow */
} Launch;

static void run_launch(const Work *work)
{
    const Launch *launch = (const Launch *)work;
    controls.kernels_run++;
    reset_hooks((void *)launch, launch->bytes);
    run_grid(&launch->grid);
}

/* Counts the no-ops that __launch_bounds__ put before the kernel. Alignment may have added up to 15. */
static unsigned launch_bound(void (*kernel)(void))
{
    unsigned count = 0;
#ifdef __x86_64__
    for (const unsigned char *code = (const unsigned char *)(uintptr_t)kernel; *--code == 0x90;)
        count++;
#else
    (void)kernel;
#endif
    return count > CUDA_EMULATOR_BOUND_BASE ? count - CUDA_EMULATOR_BOUND_BASE : MAX_THREADS;
}

static size_t aligned(size_t offset, size_t alignment)
{
    return (offset + alignment - 1) & ~(alignment - 1);
}

static size_t parameter_bytes(const cuda_emulator_signature *signature)
{
    size_t bytes = 0;
    for (int i = 0; i < signature->count; i++)
        bytes = aligned(bytes, signature->parameters[i].alignment) + signature->parameters[i].size;
    return bytes;
}

static cudaError_t check_shape(void (*kernel)(void), dim3 grid, dim3 block, size_t shared)
{
    if (!grid.x || !grid.y || !grid.z || !block.x || !block.y || !block.z)
        return refuse(cudaErrorInvalidConfiguration, "the grid or the block is empty");
    if (grid.x > INT32_MAX || block.x > MAX_THREADS)
        return refuse(cudaErrorInvalidConfiguration, "a grid holds 2^31 - 1 blocks at most, and a block 1024 threads");
    if (grid.y > 1 || grid.z > 1 || block.y > 1 || block.z > 1 || shared)
        return refuse(cudaErrorNotSupported, "the emulator has one axis, and no dynamic shared memory");
    if (block.x > launch_bound(kernel))
        return refuse(cudaErrorInvalidValue, "the block has more threads than __launch_bounds__ allows");
    return cudaSuccess;
}

/* Stricter than a GPU, which minds only when the pointer is followed; but this holds in code without checks too. */
static void check_pointer(const void *argument, int position)
{
    uintptr_t address;
    memcpy(&address, argument, sizeof address);
    if (address && !in_address_space((void *)address) &&
        !msync((void *)(address - address % sysconf(_SC_PAGESIZE)), 1, MS_ASYNC))
        fault("argument %d of a kernel points to pageable host memory", position);
}

static Launch *copy_arguments(const cuda_emulator_signature *signature, void **arguments)
{
    size_t head = sizeof(Launch) + signature->count * sizeof(void *);
    size_t bytes = head + MAX_ALIGNMENT + parameter_bytes(signature);
    Launch *launch = work_new(bytes, run_launch);
    launch->bytes = bytes;
    uintptr_t next = aligned((uintptr_t)launch + head, MAX_ALIGNMENT);
    for (int i = 0; i < signature->count; i++) {
        struct cuda_emulator_parameter parameter = signature->parameters[i];
        if (parameter.is_pointer)
            check_pointer(arguments[i], i);
        next = aligned(next, parameter.alignment);
        launch->arguments[i] = memcpy((void *)next, arguments[i], parameter.size);
        next += parameter.size;
    }
    return launch;
}

cudaError_t cuda_emulator_launch(void (*kernel)(void), const cuda_emulator_signature *signature, dim3 grid, dim3 block,
                                 void **arguments, size_t shared, cudaStream_t stream, int cooperative)
{
    __attribute__((cleanup(unlock_call), unused)) const char *locked_call = lock_call("cudaLaunchKernel");
    TRY(admit_call());
    TRY(use_stream(&stream));
    TRY(check_shape(kernel, grid, block, shared));
    if (parameter_bytes(signature) > MAX_PARAMETER_BYTES)
        return refuse(cudaErrorInvalidValue, "the parameters take more than 4 KiB");
    if (cooperative && (controls.uncooperative || grid.x > MAX_RESIDENT_BLOCKS || grid.x * block.x > MAX_THREADS))
        return refuse(cudaErrorInvalidValue, "a cooperative launch's blocks cannot all be resident");
    Launch *launch = copy_arguments(signature, arguments);
    launch->grid = (Grid){kernel, signature->call, launch->arguments, grid.x, block.x, cooperative};
    controls.kernel_launches++;
    submit(stream, &launch->work);
    return cudaSuccess;
}
