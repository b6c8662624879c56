/* A loop that keeps its carried values for only a few turns. Before each backward turn, the nearest snapshot is
 * advanced to it, leaving new snapshots on the way, on the schedule of runtime/snapshots.h. */
#include "ir/autodiff/reverse.h"

bool wants_snapshots(const Reversal *r)
{
    const Graph *body = r->loop->attr.body;
    int slots = (int)r->outer->shared->snapshots;
    const Result *limit = loop_limit(body);
    if (limit && limit->value->op == OP_START) /* the schedule counts from the first turn */
        return false;
    return slots >= 2 && !body->diagonal.count && body->count->high > slots + 1 && body->count->high <= INT32_MAX;
}

/* Takes the carried values that the backward turns read, and those that these are made from. */
void choose_snapshots(Reversal *r)
{
    if (!wants_snapshots(r))
        return;
    bool *needed = NEW_ARRAY(r->outer->b->arena, bool, r->joint->nodes.count);
    EACH_NODE (node, r->joint)
        needed[node->id] = r->kept[node->id] && is_carried_arg(r, node);
    bool *taken = NEW_ARRAY(r->outer->b->arena, bool, r->count);
    for (int before = -1; before < r->snapshots.count;) {
        before = r->snapshots.count;
        for (int k = 0; k < r->count; k++) {
            const Result *result = &r->joint->results.items[k];
            Node *arg = r->args[result->index];
            if (!taken[k] && result->kind == RESULT_CARRY && arg && needed[arg->id]) {
                taken[k] = needed[result->value->id] = true;
                r->kept[arg->id] = false;
                VEC_PUSH(r->outer->b->arena, r->snapshots, (Snapshot){.arg = arg, .next = result->value});
            }
        }
        graph_mark_operands(r->joint, needed);
    }
}

static Size scheduled(const Reversal *r, SymbolKind kind, Size turn, Size x)
{
    int slots = (int)r->outer->shared->snapshots;
    Size turns = r->loop->attr.body->count;
    return size_snapshot(kind, slots, turns, size_add(size_mul(turn, size_plus(turns, slots)), x));
}

/* Overwrites a slot with the value, if `count` is 1 rather than 0. */
static int write_slot(Builder *b, Node *slots, Size slot, Size count, Node *value)
{
    Node *run = ir_broadcast(b, value, shape_insert(value->shape, 0, count));
    return ir_loop_set(b, RESULT_WRITE, slots, ir_pad(b, run, 0, slot, slots->shape.axis[0]));
}

void take_snapshots(const Reversal *r, Copier *c)
{
    Builder *b = c->b;
    Size index = b->graph->index, last = size_plus(b->graph->count, -1), one = b->sizes->one;
    VEC_EACH (Snapshot, snapshot, r->snapshots) {
        Size slot = scheduled(r, SYMBOL_SNAPSHOT_SLOT, last, index);
        Size since = size_sub(index, scheduled(r, SYMBOL_SNAPSHOT_TURN, last, slot));
        Node *value = copy_of(c, snapshot->arg);
        Node *slots = ir_loop_start_zeros(
            b, value->type, shape_insert(value->shape, 0, size_of(b->sizes, r->outer->shared->snapshots)));
        snapshot->result =
            write_slot(b, slots, slot, size_max(b->sizes->zero, size_min(one, size_sub(one, since))), value);
    }
}

/* Runs the turns from `first` on these carried values, and leaves the new ones in their place. */
static void advance(const Reversal *r, Size first, Size count, Node **values)
{
    Builder *b = r->outer->b;
    Copier c = copier_new(b, r->joint);
    copier_replace(&c, r->loop->attr.body->index, size_add(first, ir_loop_open(b, "replay", count)));
    for (int k = 0; k < r->loop->count; k++)
        if (r->args[k] && !result_from(r->loop->attr.body, k))
            c.copies[r->args[k]->id] = r->loop->in[k];
    bool *needed = NEW_ARRAY(b->arena, bool, r->joint->nodes.count);
    for (int k = 0; k < r->snapshots.count; k++) {
        c.copies[r->snapshots.items[k].arg->id] = ir_loop_start(b, values[k]);
        needed[r->snapshots.items[k].next->id] = true;
    }
    graph_mark_operands(r->joint, needed);
    EACH_NODE (node, r->joint)
        if (needed[node->id])
            copy_of(&c, node);
    VEC_EACH (Snapshot, snapshot, r->snapshots)
        ir_loop_set(b, RESULT_CARRY, c.copies[snapshot->arg->id], c.copies[snapshot->next->id]);
    Node *loop = ir_loop_close(b);
    for (int k = 0; k < r->snapshots.count; k++)
        values[k] = ir_loop_result(b, loop, k);
}

/* The slot to go on from. Where the forward loop stopped early, the first backward turn finds the slots as that left
 * them, of which those up to `fewest` are intact. */
static Node *last_intact(Builder *b, Size fewest, Size intact)
{
    const Result *limit = loop_limit(b->graph);
    if (!limit)
        return ir_size(b, intact);
    Node *first = ir_binary(b, OP_EQ, ir_size(b, b->graph->index), operand_arg(b->graph, limit->index));
    return ir_select(b, first, ir_size(b, fewest), ir_size(b, intact));
}

static Node *read_slot(Builder *b, Node *slots, Node *slot)
{
    Size map[MAX_RANK] = {b->sizes->picked};
    for (int k = 1; k < slots->shape.rank; k++)
        map[k] = b->sizes->axes[k - 1];
    return ir_view(b, slots, shape_remove(slots->shape, AXIS(0)), map, slot);
}

void restore_snapshots(const Reversal *r, Copier *c, Size turn)
{
    Builder *b = c->b;
    int count = r->snapshots.count;
    Node **slots = NEW_ARRAY(b->arena, Node *, count), **values = NEW_ARRAY(b->arena, Node *, count),
         **held = NEW_ARRAY(b->arena, Node *, count);
    const bool limited = loop_limit(b->graph) != NULL;
    Size last = size_plus(b->graph->count, -1), top = scheduled(r, SYMBOL_SNAPSHOT_SLOT, turn, turn);
    Size intact = scheduled(r, SYMBOL_SNAPSHOT_SLOT, size_min(size_plus(turn, 1), last), turn);
    Size fewest = limited ? scheduled(r, SYMBOL_SNAPSHOT_SLOT, last, turn) : intact;
    Node *source = last_intact(b, fewest, intact), *skipped = ir_binary(b, OP_SUB, source, ir_size(b, fewest));
    for (int k = 0; k < count; k++) {
        slots[k] = ir_loop_start(b, taped_result(r, r->snapshots.items[k].result));
        values[k] = read_slot(b, slots[k], source);
    }
    Size hop = ir_loop_open(b, "hop", size_plus(size_sub(top, fewest), 1)), slot = size_add(fewest, hop);
    for (int k = 0; k < count; k++)
        values[k] = held[k] = ir_loop_start(b, values[k]);
    for (int k = 0; k < count; k++)
        write_slot(b, ir_loop_start(b, slots[k]), slot, size_min(hop, b->sizes->one), held[k]);
    Size from = scheduled(r, SYMBOL_SNAPSHOT_TURN, turn, slot);
    advance(r, from, size_sub(scheduled(r, SYMBOL_SNAPSHOT_TURN, turn, size_plus(slot, 1)), from), values);
    for (int k = 0; k < count; k++)
        ir_loop_set(b, RESULT_CARRY, held[k], values[k]);
    if (limited)
        ir_loop_limit(b, OP_START, skipped);
    Node *hops = ir_loop_close(b);
    for (int k = 0; k < count; k++) {
        ir_loop_set(b, RESULT_CARRY, slots[k], ir_loop_result(b, hops, k));
        c->copies[r->snapshots.items[k].arg->id] = ir_loop_result(b, hops, count + k);
    }
}
