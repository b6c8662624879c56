#include "passes/target/cost.h"

#include <math.h>

#include "ir/simplify.h"

enum { EXACT_TURNS = 192, PICK_OPS = 6 };

typedef struct {
    const Turn *turn;
    bool *unknown;
} Valuation;

static int64_t look_up(const Symbol *symbol, const void *context)
{
    const Valuation *valuation = context;
    for (const Turn *turn = valuation->turn; turn; turn = turn->outer)
        if (turn->index == symbol->size)
            return turn->value;
    *valuation->unknown |= symbol->kind != SYMBOL_DIM;
    return symbol->bound;
}

/* The first step of a snapshot schedule in it, or NULL. */
static const Symbol *schedule_in(Size size)
{
    for (const Term *term = size->terms; size->indexed && term < size->terms + size->count; term++) {
        for (int k = 0; k < term->degree; k++) {
            const Symbol *symbol = term->factors[k], *found = symbol->kind >= SYMBOL_SNAPSHOT_TURN ? symbol : NULL;
            if (!found && symbol_is_formula(symbol) && !(found = schedule_in(symbol->a)))
                found = schedule_in(symbol->b);
            if (found)
                return found;
        }
    }
    return NULL;
}

/* Revolve's closed form, for each of the loop's turns. A sample would miss the few long replays that make up much of
 * it. */
typedef struct {
    double replays, hops, divisions;
} Schedule;

static Schedule schedule_of(const Symbol *step)
{
    const double turns = fmax(1, (double)step->a->high), slots = step->number;
    double repeats = 1, reach = slots + 1;
    while (reach < turns) {
        repeats++;
        reach *= (slots + repeats) / repeats;
    }
    /* Less the first sweep, which leaves the last turn a little way from its snapshot. */
    const double replays = repeats * turns - reach * repeats / (slots + 1) - (turns - 1) + repeats - 1;
    return (Schedule){fmax(replays, 0) / turns, 1 + fmax(turns - slots, 0) / turns * slots / (slots + repeats),
                      (fmin(slots, 2 * turns / slots) / 2 + repeats) * repeats};
}

double schedule_divisions(Size count)
{
    return schedule_in(count) ? schedule_of(schedule_in(count)).divisions : 0;
}

double size_in_turn(Size size, const Turn *turn)
{
    const Symbol *step = schedule_in(size);
    if (step && size->high > 1) {
        const Schedule schedule = schedule_of(step);
        return step->kind == SYMBOL_SNAPSHOT_SLOT ? schedule.hops : schedule.replays / schedule.hops;
    }
    if (step)
        return 0.5;
    bool unknown = false;
    int64_t value = size_is_fixed(size) ? size->low : size_evaluate(size, look_up, &(Valuation){turn, &unknown});
    return fmax(0, (double)(unknown ? size->high : value));
}

double sum_over_turns(Size index, Size count, int samples, const Turn *outer, TurnCost *cost, const void *context)
{
    double turns = size_in_turn(count, outer), sum = 0;
    if (!turns || schedule_in(count))
        return turns ? turns * cost(context, outer) : 0;
    /* The last turn is often the only odd one, so it always counts for itself. */
    double last = cost(context, &(Turn){index, (int64_t)turns - 1, outer});
    if (!samples)
        return turns * last;
    samples = (int)fmin(turns - 1, samples);
    for (int i = 0; i < samples; i++)
        sum += cost(context, &(Turn){index, (int64_t)((i + 0.5) * (turns - 1) / samples), outer});
    return last + (samples ? sum * (turns - 1) / samples : 0);
}

/* Whether the work in a loop's body depends on its index. */
static bool turns_differ(const Graph *body, Size index)
{
    EACH_NODE (node, body) {
        for (int k = 0; k < node->shape.rank; k++)
            if (size_mentions(node->shape.axis[k], index) && !schedule_in(node->shape.axis[k]))
                return true;
        const Graph *inner = node->op == OP_LOOP ? node->attr.body : NULL;
        if (inner && ((size_mentions(inner->count, index) && !schedule_in(inner->count)) || turns_differ(inner, index)))
            return true;
    }
    return false;
}

int turns_to_sample(const Graph *body, int most)
{
    return !turns_differ(body, body->index) ? 0 : body->tiles ? 1 : most;
}

double elements_in_turn(Shape shape, const Turn *turn)
{
    double product = 1;
    for (int k = 0; k < shape.rank; k++)
        product *= size_in_turn(shape.axis[k], turn);
    return product;
}

static double product_flops(const Node *node, const Turn *turn)
{
    Shape terms[2];
    product_terms(node, terms);
    return 2 * elements_in_turn(terms[0], turn) * elements_in_turn(terms[1], turn);
}

static double body_flops(const void *graph, const Turn *turn)
{
    double sum = 0;
    EACH_NODE (node, (const Graph *)graph)
        sum += node_flops_in_turn(node, turn);
    return sum;
}

double node_flops_in_turn(const Node *node, const Turn *turn)
{
    if (node->op == OP_LOOP) {
        const Graph *body = node->attr.body;
        return sum_over_turns(body->index, body->count, turns_to_sample(body, EXACT_TURNS), turn, body_flops, body);
    }
    return node_family(node) == FAMILY_HEAVY ? product_flops(node, turn)
           : node->product                   ? 2 * elements_in_turn(node->shape, turn)
                                             : 0;
}

double node_flops(const Node *node)
{
    return node_flops_in_turn(node, NULL);
}

double graph_flops(const Graph *graph)
{
    return body_flops(graph, NULL);
}

bool node_is_bulky(const Node *node)
{
    return node_family(node) == FAMILY_HEAVY || node->op == OP_LOOP;
}

double graph_seconds(const Machine *machine, const Graph *graph)
{
    double sum = 0;
    EACH_NODE (node, graph)
        sum += node_seconds(machine, node);
    return sum;
}

double node_seconds(const Machine *machine, const Node *node)
{
    if (node->op == OP_LOOP)
        return graph_seconds(machine, node->attr.body) * size_in_turn(node->attr.body->count, NULL);
    Family family = node_family(node);
    if (family == FAMILY_HEAVY)
        return (double)node_bytes(node) / machine->bytes_per_second +
               node_flops(node) /
                   (type_bytes(node->type) > 4 ? machine->wide_flops_per_second : machine->flops_per_second);
    if (node->op == OP_VIEW && node->count > 1 && node->shape.rank &&
        varying_axes(node->in[1]) >> (node->shape.rank - 1))
        return (double)shape_bound(node->shape) * PICK_OPS / machine->ops_per_second; /* an element at a time */
    bool reads_all = family == FAMILY_REDUCTION || node->op == OP_EMBED;
    double bytes = (double)node_bytes(reads_all ? node->in[0] : node);
    return bytes / machine->op_bytes * op_info[node->op].cost / machine->ops_per_second +
           (reads_all ? bytes / machine->bytes_per_second : 0);
}
