/* The types that every generated header shares. */
#ifndef GRADC_API_1
#define GRADC_API_1

#include <stddef.h>
#include <stdint.h>

#define GRADC_MAX_RANK 8

typedef enum {
    GRADC_OK = 0,
    GRADC_NULL_INPUT = 1,          /* an input or argument that the call needs is NULL */
    GRADC_BAD_SIZE = 2,            /* a run-time size is out of bounds, or a byte count is wrong */
    GRADC_BAD_INDEX = 3,           /* an index lies outside its axis */
    GRADC_LOSS_NOT_FINITE = 4,     /* the loss is NaN or infinite; it is still written out */
    GRADC_STATE_NAN = 5,           /* a state's new value holds NaN */
    GRADC_GRADIENT_NOT_FINITE = 6, /* a gradient is NaN or infinite */
    GRADC_GRADIENTS_SPOILED = 7,   /* an earlier call failed midway; reset the gradients */
    GRADC_NO_MEMORY = 8,           /* the allocation failed, or the caller's block is too small */
    GRADC_UNKNOWN_NAME = 9,        /* no tensor has that name, or matches that pattern */
    GRADC_IO_ERROR = 10,           /* a file could not be read or written */
    GRADC_BAD_FILE = 11,           /* a checkpoint is malformed, or does not fit the model */
    GRADC_MODEL_SPOILED = 12,      /* a load failed midway; load again */
    GRADC_UNSUPPORTED = 13,        /* the build carries no code that this processor or GPU runs */
    GRADC_BAD_VALUE = 14,          /* a setting is out of range */
    GRADC_NO_DRIVER = 15,          /* CUDA: no NVIDIA driver is installed */
    GRADC_OLD_DRIVER = 16,         /* CUDA: the driver is older than the toolkit that made this build */
    GRADC_NO_DEVICE = 17,          /* CUDA: there is no such GPU, or it is not available */
    GRADC_DEVICE_ERROR = 18,       /* CUDA: a call of the runtime or of cuBLAS failed */
    GRADC_PEER_FAILED = 19,        /* the call failed on another rank, or all_reduce did */
    GRADC_BAD_MATRIX = 20          /* a matrix is singular, or not positive definite */
} gradc_status;

typedef enum { GRADC_BOOL, GRADC_U8, GRADC_I32, GRADC_I64, GRADC_F32, GRADC_F64 } gradc_type;

typedef enum { GRADC_PARAMETER, GRADC_FROZEN, GRADC_STATE } gradc_role;

typedef enum { GRADC_ISA_BEST, GRADC_ISA_PORTABLE, GRADC_ISA_NEON, GRADC_ISA_AVX2, GRADC_ISA_AVX512 } gradc_isa;

/* Valid when zeroed. */
typedef struct {
    uint64_t seed;
    int threads;  /* 0: the processors available, up to the build's --threads */
    void *memory; /* the caller's block, of any alignment and contents; NULL: create allocates one */
    size_t memory_bytes;
    gradc_isa isa; /* GRADC_ISA_BEST: the fastest that the build carries and the processor runs */
    int device;    /* CUDA: the GPU's number. `memory` is then a block on that GPU */
    void *stream;  /* CUDA: the cudaStream_t that the calls work on; NULL for the default stream */

    /* Sums `count` values in place over all ranks, and returns 0, or else fails. It makes step and update collective.
     */
    int (*all_reduce)(void *context, void *values, size_t count, gradc_type type);
    void *all_reduce_context;
    int rank; /* ranks share a seed, and so their initial values; this gives each its own random draws */

    const char *disk_folder; /* for the scratch file of a build with --disk-budget; NULL: one on a real disk */
} gradc_options;

/* Valid when zeroed. */
typedef struct {
    const char *layer; /* fill only this layer, from a file whose names leave out its own; NULL: the whole model */
    int ignore_unused; /* nonzero: take a checkpoint of gradc's own though it holds weights that the model lacks */

    /* Gets the name of each weight in the file that the load leaves unused, before any is copied. */
    void (*unused)(void *context, const char *name);
    void *unused_context;

    /* Globs, up to a NULL. A tensor that matches keeps its value if the file lacks it, or has it in another shape. */
    const char *const *keep;

    /* Pairs, up to a NULL: how names start in the file, and how in the model. With a leading dot, how they end. */
    const char *const *rename;
} gradc_load_options;

/* Valid when zeroed. */
typedef struct {
    int only_weights; /* nonzero: leave out the optimizers and the counters */
    int only_trained; /* nonzero: leave out frozen parameters, and states that training does not change */
} gradc_save_options;

typedef struct {
    const char *name;
    gradc_role role;
    gradc_type type;
    int rank;
    int64_t shape[GRADC_MAX_RANK];
} gradc_tensor_info;

#endif
