/* How generated code describes a model to the runtime, and what the runtime hands to its programs. */
#ifndef GRADC_PROGRAM_H
#define GRADC_PROGRAM_H

#include "runtime/encodings.h"
#include "runtime/exchange.h"
#include "runtime/types.h"

typedef struct gradc_backend gradc_backend;
typedef struct gradc_pool gradc_pool;
typedef struct gradc_gpu gradc_gpu;
typedef struct gradc_gpu_spec gradc_gpu_spec;

/* The caller's memory for each tensor of a build that borrows them. */
typedef struct {
    void *const *values, *const *gradients;
} gradc_lent;

/* One run of one program. */
typedef struct {
    char *memory; /* the aligned start of the tensors; every offset counts from here */
    gradc_pool *pool;
    const void *kernels;  /* those of the chosen instruction set */
    bool multiplies_bf16; /* the processor does */
    gradc_gpu *gpu;       /* instead of those three; its frame holds the seed, the draw and the fault */
    const int64_t *sizes;
    const void *const *inputs;
    void *const *outputs; /* NULL for each that is not wanted */
    gradc_lent lent;
    double *scalars; /* see exchange.h */
    uint64_t seed;
    uint64_t draw; /* with the seed, keys random values: see GRADC_DRAW */
    bool add;      /* whether parameter gradients are added to, rather than replaced */

    /* Starts at 0. A bad index or matrix sets it to 1 + its entry in `faults`, and the program returns. */
    GRADC_ATOMIC int *fault;
} gradc_call;

typedef struct {
    gradc_status status;
    const char *message;
} gradc_fault;

typedef void gradc_program(const gradc_call *call);

/* Initial values, forward and training each count their own calls. Only a call that succeeds counts. */
enum { GRADC_DRAW_INITIAL, GRADC_DRAW_FORWARD, GRADC_DRAW_TRAINING };
#define GRADC_DRAW(kind, calls) (4 * (uint64_t)(calls) + (kind))

/* One way to run the model. Each program is NULL if the build lacks it, or has no need of it. */
typedef struct {
    bool training;
    int means;
    gradc_program *program; /* gives outputs, gradients and pending states, and a verdict on a loss that it trains on */
    gradc_program *check;   /* gives a verdict on the pending states */
    gradc_program *commit;  /* makes them the states */
} gradc_run;

/* The runs that every spec lists first. FORWARD leaves the losses out. TRAINING is `grad`'s, which a step may share. */
enum {
    GRADC_RUN_NONE = -1,
    GRADC_RUN_FORWARD,
    GRADC_RUN_FORWARD_LOSS,
    GRADC_RUN_TRAINING,
    GRADC_RUN_HVP,
    GRADC_RUN_JVP,
    GRADC_USUAL_RUNS
};

/* Where a parameter, a state or a slot lives. Its gradient and its pending value have its type and layout. */
typedef struct {
    size_t value;
    size_t gradient;  /* for a GRADC_PARAMETER, if the build has gradients */
    size_t pending;   /* where a run in `written` leaves a state's new value, until it is committed */
    size_t trained;   /* `value`; or if that is an average, the weights behind it */
    unsigned written; /* a bit for each run that changes this state */
    unsigned
        patched; /* for each of those that changes a part. `pending` is then one element: NaN if the part has any */
    unsigned reached; /* for each that writes its gradient; after any other it counts as zero */
    unsigned updated; /* for each optimizer that changes it */
    int settings;     /* if any does, their position among the scalars */
    int first_slot, slots;
    uint8_t order[GRADC_MAX_RANK]; /* it is dense, with its axes stored in this order, outermost first */
    gradc_program *initialize;     /* writes the initial value to outputs[0], with sizes[0] its position; NULL: zero */
    gradc_encoding encoding;       /* an encoded tensor is frozen and row-major */
    size_t piece,
        piece_offset;  /* if not 0, `initialize` gives so many elements at a time, there; sizes[1] counts from 1 */
    int64_t offloaded; /* if not 0, it is frozen and row-major, and lies on the back end's tier at 1 less than this */
    bool borrowed;     /* its value and its gradient are the caller's, and row-major */
} gradc_tensor_place;

typedef struct {
    const char *name;
    int64_t least, bound; /* for a fixed dim, both are its value */
} gradc_dim;

/* An input or an output. */
typedef struct {
    const char *name;
    gradc_type type;
    int rank;
    const char *axes[GRADC_MAX_RANK]; /* as the model spells each: "B", "28", "T - 1" */
    unsigned used;                    /* a bit for each run that reads or writes it */
} gradc_port;

typedef struct {
    gradc_type type;
    size_t offset, count;
} gradc_gradient_span;

enum { GRADC_MOST_OPTIMIZERS = 8, GRADC_MOST_LABELS = 29, GRADC_KIND_BYTES = 32 };

typedef struct {
    const char *name; /* empty for the one that `step` runs */
    double lr;
    int run;       /* that gives its gradients */
    int count_run; /* gives only the counts of that one's means; or GRADC_RUN_NONE */
    int span_count;
    const gradc_gradient_span *gradients;
    /* Each is NULL if there is nothing to update. */
    gradc_program *scale;   /* multiplies the gradients by the factor */
    gradc_program *measure; /* gives a verdict on them, and the factor that clips them */
    gradc_program *update;
} gradc_optimizer;

typedef struct {
    const char *name;
    size_t bytes;         /* NAME_BYTES: the back end's own, and `tensor_bytes` */
    size_t tensor_bytes;  /* all that offsets reach */
    size_t lasting_bytes; /* those before the arena */
    const gradc_backend *(*backend)(void);
    int threads;
    const void *(*kernels)(gradc_isa isa); /* CPU: NULL if the build or the processor lacks it */
    const gradc_gpu_spec *gpu;

    size_t tensor_count,
        slot_count; /* a slot is a state of an optimizer. They follow the tensors, named by their labels */
    const gradc_tensor_info *tensors;
    const gradc_tensor_place *places;
    bool has_gradients;
    bool carries_state; /* the loss in training reads a state that training changes */
    bool borrows;

    int size_count, fixed_count, input_count, output_count;
    const gradc_dim *dims; /* the run-time sizes, then the fixed dims */
    const gradc_port *inputs;
    const gradc_port *outputs; /* each output, then `loss`, then each input's gradient */
    int loss;                  /* its position in `outputs`, or -1. A run that has it needs a pointer for it */
    /* Writes the shape of a port, counting inputs and then outputs. */
    void (*shape)(int port, const int64_t *sizes, int64_t *shape);
    /* Given sizes within their bounds: NULL if such a run can take them, or else why not. */
    const char *(*refuse_sizes)(bool training, const int64_t *sizes);
    const gradc_fault *faults;
    const char *const *culprits; /* see GRADC_CULPRIT */

    const gradc_run *runs;
    int mean_count, scalar_count, optimizer_count, label_count;
    const gradc_optimizer *optimizers;
    const char *optimizer_kind; /* "adam". Checkpoints hold it, and resume only under the same */
    const char *const *labels;  /* of the slots */

    int64_t tier_bytes; /* out of the kernels' reach: a GPU's pinned host memory, or a CPU's scratch file */
} gradc_spec;

/* Whether `forward` gives that output only in its run with the losses. */
GRADC_INLINE bool gradc_is_loss(const gradc_spec *spec, int output)
{
    const unsigned used = spec->outputs[output].used;
    return output == spec->loss || ((used >> GRADC_RUN_FORWARD_LOSS & 1) && !(used >> GRADC_RUN_FORWARD & 1));
}

#endif
