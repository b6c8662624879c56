/* A chain is a loop over tiles of rows that a GPU runs as one kernel, with a block for each turn. Its first products
 * make tiles of rows and columns; kernels work on those element by element; and each ends in a reduction along its
 * rows, or as the first operand of a last product. The block takes a few columns at a time, and holds them in
 * registers, so the buffers of the loop's body have no bytes. */
#ifndef IR_PLAN_CHAIN_H
#define IR_PLAN_CHAIN_H

#include "ir/plan/plan.h"
#include "runtime/cuda/chain.h"

/* A product's operand that lies in memory. Its rows go with the tile's rows, or with its columns. */
typedef struct {
    Buffer *buffer;
    Size offset, pitch, step; /* in elements */
    Size rows, depth;
} ChainMatrix;

typedef struct {
    Size rows, columns;
    int run;                  /* the columns that it takes at a time */
    bool tensor_cores;        /* every product's operands are bf16 */
    VEC(ChainMatrix) streams; /* those that go with the columns, and pass through shared memory: each once */
} Chain;

/* Whether a body that the planner made as a chain still is one, after the passes that follow. */
bool keeps_chain_form(const Graph *body);

/* Only such a value has a place in the registers. */
static inline bool fills_tile(const Node *node)
{
    return node->shape.rank == 2 && shape_long_axes(node->shape) == ALL_AXES(2);
}

static inline bool runs_as_chain(const Block *body)
{
    return body && body->residence == RESIDENT_AS_CHAIN;
}

static inline bool is_in_registers(const Buffer *buffer)
{
    return buffer && runs_as_chain(buffer->home);
}

static inline bool starts_chain(const Call *call)
{
    return is_in_registers(call->c.buffer);
}

Chain describe_chain(Arena *arena, const Block *body);

ChainMatrix own_matrix(const Call *first);
int stream_number(const Chain *chain, const Call *call);

/* Rounded up to whole products of the tensor cores. */
int padded_depth(Size depth);

#endif
