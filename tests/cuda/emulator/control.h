/* What every call of the emulated interface shares: the lock, errors, handles, settings and counters. */
#ifndef TESTS_CUDA_EMULATOR_CONTROL_H
#define TESTS_CUDA_EMULATOR_CONTROL_H

#include <cuda_runtime.h>
#include <stdbool.h>

enum { PROCESSORS = 2, MAX_RESIDENT_BLOCKS = 2 * PROCESSORS };

#define EXPORTED __attribute__((visibility("default")))

/* Each with its first value. */
#define EACH_CONTROL(X)          \
    X(driver, CUDART_VERSION)    \
    X(devices, 1)                \
    X(architecture, 90)          \
    X(uncooperative, 0)          \
    X(taken_devices, 0)          \
    X(contexts, 0)               \
    X(bad_images, 0)             \
    X(loaded_image, 0)           \
    X(memory, INT64_C(16) << 30) \
    X(fail_call, 0)              \
    X(device_wait_call, 0)       \
    X(calls, 0)                  \
    X(device_bytes, 0)           \
    X(peak_device_bytes, 0)      \
    X(pinned_bytes, 0)           \
    X(peak_pinned_bytes, 0)      \
    X(allocations, 0)            \
    X(handles, 0)                \
    X(kernel_launches, 0)        \
    X(kernels_run, 0)            \
    X(products_run, 0)           \
    X(graph_launches, 0)         \
    X(instantiations, 0)         \
    X(synchronizations, 0)       \
    X(bytes_to_device, 0)        \
    X(bytes_to_host, 0)          \
    X(bytes_within_device, 0)

typedef struct {
#define CONTROL_FIELD(name, first) int64_t name;
    EACH_CONTROL(CONTROL_FIELD)
} Controls;

extern Controls controls;

const char *lock_call(const char *name);
void unlock_call(const char **name);
const char *current_call(void);

/* Holds the emulator's one lock until the function returns. */
#define LOCK_CALL() __attribute__((cleanup(unlock_call), unused)) const char *locked_call = lock_call(__func__)

#define TRY(call)                     \
    do {                              \
        cudaError_t failure = (call); \
        if (failure)                  \
            return failure;           \
    } while (0)

/* Fails if there is no device to use. */
cudaError_t check_device(void);
/* The same, and it counts the call, which may be the one that a test wants to fail. */
cudaError_t admit_query(void);
/* The same, for a call that needs a context on the thread's device, and so makes one. */
cudaError_t admit_call(void);
/* Whether this is the call that is to fail. cuBLAS asks this, as its failures leave cudaGetLastError alone. */
bool count_call(void);

#define BEGIN_QUERY() \
    LOCK_CALL();      \
    TRY(admit_query())

#define BEGIN_CALL() \
    LOCK_CALL();     \
    TRY(admit_call())

/* Both leave the error for cudaGetLastError, and return it. A refusal is the caller's fault, so it prints why. */
cudaError_t fail(cudaError_t error);
cudaError_t refuse(cudaError_t error, const char *why);

typedef enum {
    HANDLE_DESTROYED,
    HANDLE_STREAM,
    HANDLE_EVENT,
    HANDLE_GRAPH,
    HANDLE_EXEC,
    HANDLE_BLAS,
    HANDLE_MODULE
} HandleKind;

/* The first member of every handle. None is ever freed, so that a use after its destruction is seen. */
typedef struct Handle {
    HandleKind kind;
    struct Handle *older;
} Handle;

void *handle_new(HandleKind kind, size_t bytes);
void handle_destroy(Handle *handle);
cudaError_t check_handle(const void *handle, HandleKind kind);

#endif
