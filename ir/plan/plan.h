/* A plan: the steps of one program, and where each value lies. The passes end here, and code is printed from it. */
#ifndef IR_PLAN_PLAN_H
#define IR_PLAN_PLAN_H

#include "ir/plan/kernel.h"
#include "ir/plan/method.h"
#include "runtime/shapes.h"

typedef struct Block Block;
typedef struct Machine Machine; /* only the passes look inside */

typedef enum {
    BUFFER_ARENA,
    BUFFER_INPUT,
    BUFFER_OUTPUT,
    BUFFER_VARIABLE,
    BUFFER_GRADIENT,
    BUFFER_PENDING,
    BUFFER_SCALAR,
    BUFFER_TABLE,
    BUFFER_OFFLOADED, /* on the machine's tier, at `offset` */
} BufferKind;

struct Buffer {
    BufferKind kind;
    int index;
    Type type;
    int64_t bytes;
    const Node *node;        /* the value that it holds; NULL for scratch */
    const char *role;        /* its name in generated code, if it is not just that value: "copy", "scratch" */
    bool tape;               /* a loop leaves values in it for later */
    bool packed;             /* it holds a weight that a STEP_PACK has laid out */
    bool changing;           /* while lowering: a loop that writes it is open */
    bool foreign;            /* the caller supplies it, at any alignment */
    bool optional;           /* the caller may not want this output */
    bool remote;             /* kernels cannot reach it, and work on copies of its parts */
    bool staged;             /* the device's copy of an input or output */
    bool piece;              /* it holds part of an offloaded parameter */
    gradc_encoding encoding; /* loads decode it to `type`, and addresses still count elements */
    int64_t scattered_pitch; /* if not 0, it is a stack of the caller's tensors: see scattered.h */

    /* In the arena: */
    Block *home;
    Buffer *alias;   /* whose bytes it takes over */
    int first, last; /* the steps of its home over which it is alive; -1 if none */
    int64_t offset;  /* within its home's space */
};
typedef VEC(Buffer *) Buffers;

typedef struct {
    Buffer *buffer;
    Size offset, stride[MAX_RANK]; /* in elements */
    bool settled;                  /* see Expr */
} Place;

/* These mirror the runtime's shapes, with sizes for numbers. */
typedef struct {
    Size size, a, b, c;
} ProductAxis;

enum { GROUP_BATCH, GROUP_M, GROUP_N, GROUP_K, GROUPS };
typedef struct {
    int count[GROUPS];
    ProductAxis axis[GROUPS][GRADC_PRODUCT_AXES];
} ProductShape;

typedef struct {
    gradc_conv_pass pass;
    Convolution settings;
    Size batch, inputs, outputs, in[3], out[3], kernel[3], x[5], w[5], y[5];
} ConvShape;

/* A call of the runtime: c from a and b, or, to pack, c from b. */
typedef struct {
    ProductShape *product; /* or */
    ConvShape *conv;
    Method method;
    Place a, b, c;
    Size keep;
    bool unstored; /* on a GPU, only its epilogue sees c */
} Call;

typedef struct {
    Buffer *buffer;
    Size offset, pitch; /* in elements */
} TransferEnd;

/* A copy to or from remote memory, of `rows` runs of `width` elements. It runs beside the steps, until one awaits it.
 */
typedef struct {
    enum {
        TRANSFER_AFTER,   /* it starts once the steps before it are done */
        TRANSFER_AHEAD,   /* it needs only those before the last STEP_AWAIT */
        TRANSFER_STAGING, /* the runtime makes it, before or after the whole program */
    } kind;
    TransferEnd to, from;
    Size width, rows;
    Size wanted; /* it is made only if this is positive */
    int ticket;
    bool spans_a_turn; /* it is a double buffer's, and is awaited only in the next turn */
} Transfer;

typedef enum { STEP_KERNEL, STEP_CALL, STEP_PACK, STEP_LOOP, STEP_TRANSFER, STEP_AWAIT } StepKind;

typedef enum {
    GUARD_NONE,
    GUARD_WANTED,   /* only if the caller wants the output that it writes */
    GUARD_REPLACING /* only if gradients are replaced, not added to */
} Guard;

typedef struct {
    StepKind kind;
    Guard guard;
    int output;       /* for GUARD_WANTED */
    const Node *node; /* the chief value that it makes */
    int when;         /* the id of the node that the program has reached */
    Kernel *kernel;
    Call *call;
    Transfer *transfer;
    Block *body;
    Buffer *scratch; /* for a loop, the space of its body */
    bool epilogue;   /* the kernel runs during the call before it */
    bool carries;    /* it copies a carried value into place, at the end of a turn */
} Step;

struct Block {
    VEC(Step) steps;
    Buffers buffers;
    int64_t peak_bytes, arena_bytes; /* the most that is alive at once, and the space that it was packed into */
    int peak_step;
    int threads; /* that each step may use */
    const Machine *machine;

    /* For a loop's body: */
    Block *outer;
    Size index, count;
    Buffer *start, *stop; /* either may hold its limit: see loop_limit */
    int copies;           /* of its space: more than one if threads share the turns */
    Residence residence;
    int blocks;   /* if a GPU's blocks share the turns, how many do */
    bool on_chip; /* each then has its space in shared memory */
    int samples;  /* how many turns stand for all in an estimate, besides the last */
};

typedef struct {
    Block *root;
    Size add;       /* the symbol that says whether gradients are added to */
    Buffers tables; /* each node is a TABLE */
    int64_t offloaded_bytes;
    int64_t base; /* where its space starts, from the start of the arena */
} Plan;

typedef struct {
    Buffer *buffer;
    bool writes;
} Access;
typedef VEC(Access) Accesses;

/* Whether it copies a value onto itself, as it may once buffers share bytes. It then needs no code. */
bool step_does_nothing(const Step *step);

/* Adds what the step reads and writes, reads first. For a loop, that is whatever its body reaches outside itself. */
void step_accesses(Arena *arena, const Step *step, Accesses *accesses);

static inline const Step *epilogue_of(const Block *block, const Step *step) /* or NULL */
{
    return step < &VEC_LAST(block->steps) && step[1].epilogue ? step + 1 : NULL;
}

static inline Buffer *block_limit(const Block *body)
{
    return body->stop ? body->stop : body->start;
}

int64_t buffer_grain(const Buffer *buffer); /* the elements that are encoded together */
int64_t buffer_elements(const Buffer *buffer);
int64_t buffer_bytes(const Buffer *buffer, int64_t elements); /* that so many of its elements take */

/* Its bytes, rounded up to whole cache lines. */
int64_t buffer_span(const Buffer *buffer);
int64_t aligned_bytes(int64_t bytes);

/* The buffer whose bytes this one uses. */
Buffer *buffer_root(Buffer *buffer);

/* Where it starts in the block's space; -1 if it lies outside. */
int64_t offset_within(Buffer *buffer, const Block *block);

/* The shapes with each size at its bound. */
gradc_product product_at_bounds(const ProductShape *shape);
gradc_conv conv_at_bounds(const ConvShape *shape);

const char *plan_text(Arena *arena, const Plan *plan);

#endif
