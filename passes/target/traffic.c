#include "passes/target/traffic.h"

#include <math.h>

#include "ir/plan/resident.h"

enum { TICKETS = 64 };

static double rows_moved(const Transfer *transfer, const Turn *turn)
{
    return size_in_turn(transfer->wanted, turn) < 1 ? 0 : size_in_turn(transfer->rows, turn);
}

static double transfer_bytes(const Transfer *transfer, const Turn *turn)
{
    return rows_moved(transfer, turn) *
           (double)buffer_bytes(transfer->to.buffer, (int64_t)size_in_turn(transfer->width, turn));
}

double transfer_seconds(const Tier *tier, const Transfer *transfer, const Turn *turn)
{
    return tier->transfer_seconds + rows_moved(transfer, turn) * tier->row_seconds +
           transfer_bytes(transfer, turn) / tier->bytes_per_second;
}

/* How many threads run the block at once. */
static int sharers_of(const Block *block)
{
    return block ? block->copies * sharers_of(block->outer) : 1;
}

/* Transfers run beside the steps, one after another. Threads that share a loop make their own, and share the link.
 * Staging is left out: every plan has it, and it is nearly free if the caller's data is on the device. */
double overlapped_seconds(const Block *block, const Turn *turn, WorkSeconds *work)
{
    const Tier *tier = &block->machine->offload;
    double now = 0, link = 0, done[TICKETS] = {0};
    VEC_EACH (Step, step, block->steps) {
        const Transfer *transfer = step->transfer;
        if (!transfer) {
            now += work(block, step, turn);
        } else if (step->kind == STEP_AWAIT) {
            now = fmax(now, done[transfer->ticket % TICKETS]) + tier->await_seconds;
        } else if (sharers_of(block) > 1) {
            now += sharers_of(block) * transfer_seconds(tier, transfer, turn);
        } else if (transfer->kind != TRANSFER_STAGING) {
            link = fmax(link, transfer->spans_a_turn ? 0 : now) + transfer_seconds(tier, transfer, turn);
            done[transfer->ticket % TICKETS] = link;
            now = step->node->op == OP_LOOP ? link : now; /* the first turn waits for it */
        }
    }
    return fmax(now, link);
}

double kernel_bytes(const Kernel *kernel, const Turn *turn)
{
    double turns = 1, bytes = 0;
    for (int k = 0; k < kernel->rank; k++)
        turns *= size_in_turn(kernel_count(kernel, k), turn);
    VEC_EACH (Expr *, leaf, kernel->leaves)
        bytes += (*leaf)->buffer ? fmin(turns * type_bytes((*leaf)->type), (double)(*leaf)->buffer->bytes) : 0;
    VEC_EACH (Store, store, kernel->stores)
        bytes += fmin(turns * type_bytes(store->buffer->type), (double)store->buffer->bytes);
    return bytes;
}

typedef struct {
    const Block *block;
    double (*of_step)(const Step *step, const Turn *turn);
} Tally;

/* A resident loop counts as one step. */
static double tally_steps(const void *context, const Turn *turn)
{
    const Tally *tally = context;
    double sum = 0;
    VEC_EACH (Step, step, tally->block->steps) {
        const Block *body = step->body;
        if (body && !launches_resident(step))
            sum += sum_over_turns(body->index, body->count, body->samples, turn, tally_steps,
                                  &(Tally){body, tally->of_step});
        else
            sum += tally->of_step(step, turn);
    }
    return sum;
}

static double bytes_in(const Step *step, const Turn *turn)
{
    const bool inward = step->kind == STEP_TRANSFER && step->transfer->to.buffer->kind == BUFFER_ARENA;
    return inward ? transfer_bytes(step->transfer, turn) : 0;
}

static double bytes_out(const Step *step, const Turn *turn)
{
    const bool outward = step->kind == STEP_TRANSFER && step->transfer->to.buffer->kind != BUFFER_ARENA;
    return outward ? transfer_bytes(step->transfer, turn) : 0;
}

double transferred_bytes(const Block *block, bool inward)
{
    return tally_steps(&(Tally){block, inward ? bytes_in : bytes_out}, NULL);
}

static bool computes(const Step *step)
{
    return !step->transfer && !step_does_nothing(step);
}

static double bytes_in_turn(const Node *node, const Turn *turn)
{
    return type_bytes(node->type) * elements_in_turn(node->shape, turn);
}

/* It is one kernel, so it too reads and writes each buffer at most once. Shared memory is not the device's. */
static double resident_bytes(const Step *loop, const Turn *turn)
{
    const Block *body = loop->body;
    Arena *arena = arena_new();
    Accesses accesses = {0};
    step_accesses(arena, loop, &accesses);
    Map seen = {0};
    double whole = 0;
    VEC_EACH (Access, access, accesses) {
        const uintptr_t key = (uintptr_t)access->buffer | access->writes;
        void **slot = map_slot(arena, &seen, &key, sizeof key);
        whole += *slot ? 0
                       : (double)access->buffer->bytes * (access->buffer != loop->scratch ? 1
                                                          : body->on_chip                 ? 0
                                                                                          : 2);
        *slot = access->buffer;
    }
    arena_free(arena);
    return fmin(whole, sum_over_turns(body->index, body->count, body->samples, turn, tally_steps,
                                      &(Tally){body, step_traffic}));
}

double step_traffic(const Step *step, const Turn *turn)
{
    if (step->body)
        return resident_bytes(step, turn);
    if (!computes(step))
        return 0;
    if (step->kind == STEP_PACK)
        return 2 * (double)step->call->c.buffer->bytes;
    if (step->kind == STEP_KERNEL) /* an epilogue finds its call's result in a register or a cache */
        return fmax(kernel_bytes(step->kernel, turn) - (step->epilogue ? bytes_in_turn(step[-1].node, turn) : 0), 0);
    const Node *node = step->node;
    return (step->call->unstored ? 0 : bytes_in_turn(node, turn)) + bytes_in_turn(node->in[0], turn) +
           bytes_in_turn(node->in[1], turn);
}

static double step_launches(const Step *step, const Turn *turn)
{
    (void)turn;
    return !computes(step) || step->epilogue ? 0 : step->call ? fmax(step->call->method.launches, 1) : 1;
}

double traffic_bytes(const Block *block)
{
    return tally_steps(&(Tally){block, step_traffic}, NULL);
}

double count_launches(const Block *block)
{
    return tally_steps(&(Tally){block, step_launches}, NULL);
}
