#include "ir/plan/bounds.h"

#include "ir/plan/chain.h"

typedef struct Binding {
    Size symbol;
    int64_t value;
    const struct Binding *outer;
} Binding;

typedef struct {
    Arena *arena;
    const char *fault;
} Check;

static int64_t bound_value(const Symbol *symbol, const void *context)
{
    for (const Binding *binding = context; binding; binding = binding->outer)
        if (binding->symbol == symbol->size)
            return binding->value;
    return symbol->kind == SYMBOL_DIM ? symbol->bound : 0;
}

static int64_t value_of(Size size, const Binding *at)
{
    return size_is_fixed(size) ? size->low : size_evaluate(size, bound_value, at);
}

static void check_element(Check *c, const Buffer *buffer, int64_t element)
{
    if (!c->fault && !is_in_registers(buffer) && (element < 0 || element >= buffer_elements(buffer)))
        c->fault = arena_printf(c->arena, "buffer %d is reached past its ends", buffer->index);
}

/* With every loop at its first turn, then each alone at its last, and then all. */
static void check_address(Check *c, const Kernel *kernel, const Buffer *buffer, Size address, const Binding *at)
{
    address = kernel_size(kernel, address);
    for (int corner = -1; corner <= kernel->rank; corner++) {
        Binding turns[MAX_RANK + 1];
        const Binding *inner = at;
        bool runs = true;
        for (int k = 0; k < kernel->rank; inner = &turns[k++]) {
            const int64_t count = value_of(kernel_count(kernel, k), inner);
            turns[k] = (Binding){kernel->index[k], corner == k || corner == kernel->rank ? count - 1 : 0, inner};
            runs &= count > 0;
        }
        if (runs)
            check_element(c, buffer, value_of(address, inner));
    }
}

static void check_kernel(Check *c, const Kernel *kernel, const Binding *at)
{
    VEC_EACH (Expr *, leaf, kernel->leaves)
        if ((*leaf)->buffer && !mentions_pick(kernel, (*leaf)->attr.size))
            check_address(c, kernel, (*leaf)->buffer, (*leaf)->attr.size, at);
    VEC_EACH (Store, store, kernel->stores)
        if (!mentions_pick(kernel, store->address))
            check_address(c, kernel, store->buffer, store->address, at);
}

static void check_place(Check *c, const Place *place, Shape shape, const Binding *at)
{
    int64_t ends[] = {value_of(place->offset, at), value_of(place->offset, at)};
    for (int k = 0; k < shape.rank; k++) {
        const int64_t last = value_of(shape.axis[k], at) - 1, reach = last * value_of(place->stride[k], at);
        if (last < 0)
            return;
        ends[reach > 0] += reach;
    }
    check_element(c, place->buffer, ends[0]);
    check_element(c, place->buffer, ends[1]);
}

static void check_transfer(Check *c, const Transfer *transfer, const Binding *at)
{
    const Shape shape = {2, {transfer->rows, transfer->width}};
    for (int side = 0; side < 2 && value_of(transfer->wanted, at) > 0; side++) {
        const TransferEnd *end = side ? &transfer->from : &transfer->to;
        check_place(c, &(Place){end->buffer, end->offset, {end->pitch, end->pitch->table->one}, false}, shape, at);
    }
}

typedef struct {
    int64_t start, end;
} Piece;

/* What the turn writes along axis k of a result. */
static Piece part_written(const Graph *body, const Node *embed, int k, int64_t turn, const Binding *at)
{
    const Binding in_turn = {body->index, turn, at};
    const Size entry = embed->attr.map[k];
    const int64_t start = value_of(entry, &in_turn);
    return (Piece){
        start, start + (entry->axes ? value_of(embed->in[0]->shape.axis[__builtin_ctz(entry->axes)], &in_turn) : 1)};
}

/* By `turns` of them, which lie `period` apart. A backward loop goes from the end. */
static bool parts_fill_axis(const Graph *body, const Node *embed, int k, int64_t turns, int64_t period,
                            const Binding *at)
{
    const int64_t whole = value_of(embed->shape.axis[k], at);
    const Piece first = part_written(body, embed, k, 0, at),
                last = part_written(body, embed, k, (turns - 1) * period, at);
    const bool forward = first.start <= last.start;
    bool fills = (forward ? first : last).start == 0 && (forward ? last : first).end == whole;
    const int64_t joints[] = {1, turns / 2, turns - 1};
    for (int j = 0; turns > 1 && j < LENGTH(joints); j++) {
        const Piece before = part_written(body, embed, k, (joints[j] - 1) * period, at),
                    after = part_written(body, embed, k, joints[j] * period, at);
        fills &= forward ? before.end == after.start : after.end == before.start;
    }
    return fills || turns <= 0 || whole <= 0;
}

/* Turns may count through several axes, the first fastest, with one position a turn on all but the last. */
static bool parts_fill(const Graph *body, const Node *embed, const Binding *at)
{
    Axes left = 0;
    for (int k = 0; k < embed->shape.rank; k++)
        left |= size_mentions(embed->attr.map[k], body->index) ? AXIS(k) : 0;
    bool fills = true;
    for (int64_t period = 1; left && period; left &= left - 1) {
        const int k = __builtin_ctz(left);
        const int64_t turns = left == AXIS(k) ? value_of(body->count, at) / period : value_of(embed->shape.axis[k], at);
        fills &= parts_fill_axis(body, embed, k, turns, period, at);
        period *= turns;
    }
    return fills;
}

static void check_tiles(Check *c, const Graph *body, const Binding *at)
{
    VEC_EACH (Result, result, body->results)
        if (!c->fault && result->kind == RESULT_FILL && result->value->op == OP_EMBED &&
            !parts_fill(body, result->value, at))
            c->fault = "a loop's tiles overlap, or leave a gap";
}

static void check_block(Check *c, const Block *block, const Binding *at)
{
    VEC_EACH (Step, step, block->steps) {
        if (step->kind == STEP_KERNEL)
            check_kernel(c, step->kernel, at);
        if (step->kind == STEP_CALL && step->node)
            check_place(c, &step->call->c, step->node->shape, at);
        if (step->kind == STEP_TRANSFER)
            check_transfer(c, step->transfer, at);
        if (step->kind != STEP_LOOP)
            continue;
        if (step->node && step->node->attr.body->tiles)
            check_tiles(c, step->node->attr.body, at);
        const int64_t turns = value_of(step->body->count, at);
        for (int64_t turn = 0; turn<turns; turn += turns> 1 ? turns - 1 : 1)
            check_block(c, step->body, &(Binding){step->body->index, turn, at});
    }
}

const char *bounds_fault(Arena *arena, const Plan *plan)
{
    Check c = {arena, NULL};
    check_block(&c, plan->root, NULL);
    return c.fault;
}
