/* Lets a loop use a remote value a turn's slice at a time. A double buffer has two halves: while a turn works on one,
 * the next turn's slice is fetched into the other, or the last turn's is sent from it. */
#include "ir/views.h"
#include "passes/lower/lowering.h"
#include "passes/target/cost.h"

enum { FEWEST_TURNS = 3 };

static bool fits_a_double_buffer(const Graph *body, const Place *place, Shape shape)
{
    Rows rows;
    return body->index && !loop_limit(body) && body->count->high >= FEWEST_TURNS &&
           size_mentions(place->offset, body->index) && find_rows(place, shape, SHORTEST_ROW, &rows) &&
           2 * rows_bytes(&rows, place->buffer) < place->buffer->bytes;
}

static bool use_is_double_buffered(const Node *user, int operand, const Place *place)
{
    if (user->op == OP_LOOP) {
        const Node *arg = operand_arg(user->attr.body, operand);
        return !result_from(user->attr.body, operand) && (!arg || reads_double_buffered(arg, place));
    }
    if (!node_is_view(user))
        return false;
    Size map[MAX_RANK];
    Place part;
    view_map(place->offset->table, user, map);
    return place_through(place, map, user->in[0]->shape.rank, user->shape.rank, &part) &&
           (reads_double_buffered(user, &part) || fits_a_double_buffer(user->graph, &part, user->shape));
}

bool reads_double_buffered(const Node *node, const Place *place)
{
    VEC_EACH (Result, result, node->graph->results)
        if (result->value == node)
            return false;
    EACH_NODE (user, node->graph)
        for (int k = 0; k < user->count; k++)
            if (user->in[k] == node && !use_is_double_buffered(user, k, place))
                return false;
    return true;
}

bool writes_double_buffered(const Node *loop, const Result *result, const Place *place)
{
    const Graph *body = loop->attr.body;
    const Node *embed = result->value;
    Place part;
    return (result->kind == RESULT_FILL || result->kind == RESULT_ADD) && embed->op == OP_EMBED && !body->parallel &&
           !is_read_in_turns(body, result) && !needs_partials(body, result) && embed_place(embed, place, &part) &&
           fits_a_double_buffer(body, &part, embed->in[0]->shape);
}

typedef struct {
    int64_t start, end;
} Interval;

static bool depends_only_on(Arena *arena, Size size, Size index)
{
    SizeList symbols = {0};
    size_free_symbols(size, arena, &symbols);
    return !symbols.count || (symbols.count == 1 && *symbols.items == index);
}

/* Whether the next run meets the earlier ones, and only within the last of them. */
static bool continues_sweep(Interval swept, Interval last, Interval next)
{
    const Interval met = {gradc_max(next.start, swept.start), gradc_min(next.end, swept.end)};
    return met.start == met.end || (met.start < met.end && last.start <= met.start && met.end <= last.end);
}

/* Whether the loop's turns go through the whole sum, from either end, in runs that overlap only as halos do. It tries
 * every turn, and so needs sizes that are fixed. */
bool sweeps_its_sum(Lowering *l, const Addend *term)
{
    enum { MOST_TURNS = 4096 };
    const Graph *body = term->node->attr.body;
    const Node *embed = body->results.items[term->result].value;
    const Size elements = shape_elements(l->p->sizes, term->sum->node->shape);
    Place part;
    Rows rows;
    if (!embed_place(embed, &term->place, &part) || !find_rows(&part, embed->in[0]->shape, SHORTEST_ROW, &rows) ||
        !size_is(rows.rows, 1) || !size_is_fixed(elements) || !size_is_fixed(body->count) ||
        body->count->high > MOST_TURNS || !depends_only_on(l->p->arena, part.offset, body->index) ||
        !depends_only_on(l->p->arena, rows.width, body->index))
        return false;
    Interval swept = {0}, last = {0};
    for (Turn turn = {body->index, 0, NULL}; turn.value < body->count->high; turn.value++) {
        const int64_t start = (int64_t)size_in_turn(part.offset, &turn);
        const Interval next = {start, start + (int64_t)size_in_turn(rows.width, &turn)};
        if (turn.value && !continues_sweep(swept, last, next))
            return false;
        swept = turn.value ? (Interval){gradc_min(swept.start, next.start), gradc_max(swept.end, next.end)} : next;
        last = next;
    }
    return swept.start == 0 && swept.end == elements->high;
}

/* Sets `halves`, and returns the transfer that fills it in the present turn. */
static Transfer *open_double_buffer(Lowering *l, const Node *node, const Place *remote, Place *halves)
{
    Sizes *sizes = l->p->sizes;
    Rows rows;
    find_rows(remote, node->shape, SHORTEST_ROW, &rows);
    /* Each half starts on a cache line. */
    const int64_t unit =
        remote->buffer->encoding ? GRADC_GROUP * GRADC_ALIGN / 2 : GRADC_ALIGN / type_bytes(node->type);
    const int64_t half = gradc_round_up(size_mul(rows.width, rows.rows)->high, unit);
    const Size start = size_times(size_mod(l->block->index, size_of(sizes, 2)), half);
    Buffer *buffer = buffer_for_part(l, l->outer->block, node, remote->buffer, buffer_bytes(remote->buffer, 2 * half));
    buffer->role = "double buffer";
    *halves = (Place){buffer, size_add(start, rows.skew), .settled = false};
    l->block->samples += !l->block->samples; /* the last turn is unlike the others */
    for (int k = 0; k < node->shape.rank; k++)
        halves->stride[k] = rows.stride[k];
    return rows_transfer(l->p, buffer, start, remote, &rows);
}

/* The same transfer for another turn, if the loop has that turn. */
static Transfer *in_turn(const Lowering *l, const Transfer *transfer, Size turn)
{
    Transfer *moved = arena_copy(l->p->arena, transfer, sizeof *transfer);
    Size *sizes[] = {&moved->to.offset,  &moved->to.pitch, &moved->from.offset,
                     &moved->from.pitch, &moved->width,    &moved->rows};
    for (int k = 0; k < LENGTH(sizes); k++)
        *sizes[k] = size_with(*sizes[k], l->block->index, turn);
    moved->wanted = size_sub(l->block->count, turn);
    return moved;
}

/* Parameters get double buffers only while `room` lasts. The rest of them are fetched as the turn needs each. */
static bool takes_a_double_buffer(const Lowering *l, const Node *node, const Place *remote, int64_t *room)
{
    Rows rows;
    if (reads_double_buffered(node, remote) || !fits_a_double_buffer(l->graph, remote, node->shape))
        return false;
    find_rows(remote, node->shape, SHORTEST_ROW, &rows);
    const int64_t bytes = remote->buffer->kind == BUFFER_VARIABLE ? 2 * rows_bytes(&rows, remote->buffer) : 0;
    if (bytes > *room)
        return false;
    *room -= bytes;
    return true;
}

static void start_prefetches(Lowering *l)
{
    VEC_EACH (Transfer *, fetch, l->prefetches)
        add_transfer_step(l, STEP_TRANSFER, (*fetch)->to.buffer->node, *fetch);
}

void fetch_slices(Lowering *l, const Node *loop)
{
    int64_t room = l->p->options->piece + l->p->options->piece / 4; /* two pieces, with the groups that they start in */
    EACH_NODE (node, l->graph) {
        Place remote;
        if (!l->uses[node->id] || !node_is_view(node) || !lies_remote(l, node) || !find_place(l, node, &remote) ||
            !takes_a_double_buffer(l, node, &remote, &room))
            continue;
        l->places[node->id] = NEW(l->p->arena, Place);
        Transfer *fetch = open_double_buffer(l, node, &remote, l->places[node->id]);
        add_transfer_step(l->outer, STEP_TRANSFER, loop, in_turn(l, fetch, l->p->sizes->zero));
        add_transfer_step(l, STEP_AWAIT, node, fetch);
        VEC_PUSH(l->p->arena, l->prefetches, in_turn(l, fetch, size_plus(l->block->index, 1)));
        VEC_LAST(l->prefetches)->kind = TRANSFER_AHEAD;
        VEC_LAST(l->prefetches)->spans_a_turn = true;
    }
    /* A device's steps are only queued, and it is best to queue them all first. */
    if (!l->block->machine->device)
        start_prefetches(l);
}

/* Cuts a fetch of one run down to what the last turn's run shares with it. */
static void keep_overlap(const Lowering *l, Transfer *fetch)
{
    const Transfer *last = in_turn(l, fetch, size_plus(l->block->index, -1));
    const Size start = size_max(fetch->from.offset, last->from.offset);
    const Size end = size_min(size_add(fetch->from.offset, fetch->width), size_add(last->from.offset, last->width));
    fetch->to.offset = size_add(fetch->to.offset, size_sub(start, fetch->from.offset));
    fetch->from.offset = start;
    fetch->width = fetch->to.pitch = fetch->from.pitch = size_sub(end, start);
    fetch->wanted = l->block->index;
}

/* A turn that adds to its slice fetches that too. Transfers keep their order, so it gets what the last turn sent. */
Place double_buffer_for_sending(Lowering *l, const Node *node, const Place *remote, Size keep, bool zeroes)
{
    Place halves;
    Transfer *fetch = open_double_buffer(l, node, remote, &halves);
    Transfer *send = new_transfer(l->p, fetch->from, fetch->to, fetch->width, fetch->rows);
    const Kernel *zeroing = NULL;
    if (zeroes) {
        add_zero_kernel(l, &(Sum){.node = (Node *)node, .place = halves, .keep = l->p->sizes->zero});
        VEC_LAST(l->block->steps).kernel->alone = true;
        zeroing = VEC_LAST(l->block->steps).kernel;
        keep_overlap(l, fetch);
    }
    if (may_add(keep))
        VEC_PUSH(l->p->arena, l->fetches, (Fetch){fetch, node, 0, zeroing});
    send->spans_a_turn = true;
    VEC_PUSH(l->p->arena, l->sends, send);
    return halves;
}

void end_turn_transfers(Lowering *l)
{
    int before = l->block->steps.count;
    if (l->block->machine->device)
        start_prefetches(l);
    VEC_EACH (Transfer *, send, l->sends) {
        add_transfer_step(l, STEP_AWAIT, (*send)->from.buffer->node, *send);
        add_transfer_step(l, STEP_TRANSFER, (*send)->from.buffer->node, *send);
    }
    for (int k = before; k < l->block->steps.count; k++)
        l->block->steps.items[k].when = l->graph->nodes.count;
}
