#include "ir/plan/chain.h"

#include <string.h>

static bool lies_outside(const Node *node)
{
    return behind_views(node)->op == OP_ARG;
}

static bool is_result(const Graph *body, const Node *node)
{
    VEC_EACH (Result, result, body->results)
        if (result->value == node)
            return result->kind == RESULT_FILL;
    return false;
}

/* The builder makes what varies along one axis at that size, and then broadcasts it. */
static bool is_broadcast(const Node *view)
{
    return node_family(behind_views(view)) <= FAMILY_ELEMENTWISE && !fills_tile(behind_views(view));
}

static bool belongs_in_chain(const Graph *body, const Node *node)
{
    const Node *x = node->count ? node->in[0] : NULL;
    switch (node->op) {
    case OP_EMBED:
        return is_result(body, node) && node->count == 1 &&
               (x->op == OP_CONTRACT ? !lies_outside(x->in[0]) : node_family(x) == FAMILY_REDUCTION);
    case OP_CONTRACT: return fills_tile(node) && lies_outside(node->in[1]) && (lies_outside(x) || !node_is_view(x));
    case OP_SUM:
    case OP_MAX:
    case OP_MIN: return fills_tile(x) && node->attr.axes == AXIS(1);
    case OP_TABLE: return false;
    default:
        return node_is_view(node) ? lies_outside(node) || is_broadcast(node) : node_family(node) <= FAMILY_ELEMENTWISE;
    }
}

bool keeps_chain_form(const Graph *body)
{
    bool multiplies = false;
    EACH_NODE (node, body) {
        if (!belongs_in_chain(body, node))
            return false;
        multiplies |= node->op == OP_CONTRACT && lies_outside(node->in[0]);
    }
    return multiplies;
}

int padded_depth(Size depth)
{
    return (int)gradc_round_up(depth->high, 16);
}

ChainMatrix own_matrix(const Call *first)
{
    const ProductAxis *m = first->product->axis[GROUP_M], *k = first->product->axis[GROUP_K];
    return (ChainMatrix){first->a.buffer, first->a.offset, m->a, k->a, m->size, k->size};
}

static ChainMatrix streamed_matrix(const Call *call)
{
    const ProductAxis *along = call->product->axis[starts_chain(call) ? GROUP_N : GROUP_K],
                      *across = call->product->axis[starts_chain(call) ? GROUP_K : GROUP_N];
    return (ChainMatrix){call->b.buffer, call->b.offset, along->b, across->b, along->size, across->size};
}

int stream_number(const Chain *chain, const Call *call)
{
    const ChainMatrix matrix = streamed_matrix(call);
    int number = 0;
    while (number < chain->streams.count && memcmp(&chain->streams.items[number], &matrix, sizeof matrix) != 0)
        number++;
    return number;
}

static bool multiplies_bf16(const Step *step)
{
    const Call *call = step->call;
    return call->a.buffer->encoding == GRADC_AS_BF16 && call->b.buffer->encoding == GRADC_AS_BF16;
}

/* About as many as a thread needs, besides those of addresses and of one element's arithmetic. */
static int count_registers(const Block *body, const Chain *chain)
{
    int registers = chain->run / 2;
    VEC_EACH (Step, step, body->steps) {
        const int depth = step->call ? padded_depth(streamed_matrix(step->call).depth) : 0;
        if (step->call)
            registers += !starts_chain(step->call) ? depth / 2 : chain->run / 2 + depth / 4;
    }
    VEC_EACH (ChainMatrix, stream, chain->streams)
        registers += chain->run * padded_depth(stream->depth) / GRADC_CHAIN_BLOCK / (stream->buffer->encoding ? 2 : 1);
    return registers;
}

/* A GPU with no tensor cores holds floats there. */
static int64_t shared_bytes(const Chain *chain)
{
    int64_t bytes = 0;
    VEC_EACH (ChainMatrix, stream, chain->streams)
        bytes += (int64_t)chain->run * (padded_depth(stream->depth) * (int64_t)sizeof(float) + 16);
    return bytes;
}

Chain describe_chain(Arena *arena, const Block *body)
{
    enum { MOST_REGISTERS = 176, MOST_SHARED = 48 << 10 };
    Chain chain = {.run = 64, .tensor_cores = true};
    VEC_EACH (Step, step, body->steps) {
        if (!step->call)
            continue;
        chain.rows = step->call->product->axis[GROUP_M]->size;
        chain.columns = streamed_matrix(step->call).rows;
        chain.tensor_cores &= multiplies_bf16(step);
        if (stream_number(&chain, step->call) == chain.streams.count)
            VEC_PUSH(arena, chain.streams, streamed_matrix(step->call));
    }
    while (chain.run > 16 && (count_registers(body, &chain) > MOST_REGISTERS || shared_bytes(&chain) > MOST_SHARED))
        chain.run /= 2;
    return chain;
}
