/* Passes destinations down. A value that is a sum of embeddings, products and loop results is never built from its
 * parts: each part is added straight into its place. That makes concatenation free, and the gradient of a slice or a
 * gather an update in place. */
#include <assert.h>

#include "ir/copy.h"
#include "ir/views.h"
#include "passes/lower/lowering.h"

bool embed_place(const Node *embed, const Place *place, Place *part)
{
    Shape shape = embed->in[0]->shape;
    return embed->count == 1 && !(shape_long_axes(shape) & ~owned_axes(embed)) &&
           place_through(place, embed->attr.map, embed->shape.rank, shape.rank, part);
}

/* The place of a view's operand, if the view only rearranges it. */
static bool operand_destination(const Lowering *l, const Node *view, const Place *place, Place *back)
{
    Size map[MAX_RANK];
    Node *x = view->in[0];
    if (view->op == OP_RESHAPE)
        view_map(l->p->sizes, &(Node){.op = OP_RESHAPE, .shape = x->shape, .in = (Node *[]){(Node *)view}}, map);
    else if (!invert_map(view->attr.map, view->shape, x->shape, map, l->p->sizes))
        return false;
    return place_through(place, map, view->shape.rank, x->shape.rank, back);
}

static Cover embedded_cover(const Node *embed, Cover outer)
{
    Cover other = {.kind = COVER_OTHER}, run = other;
    Shape part = embed->in[0]->shape;
    if (outer.kind != COVER_ALL)
        return other;
    for (int k = 0; k < embed->shape.rank; k++) {
        Size entry = embed->attr.map[k], length = entry->table->one, start = entry;
        if (entry->axes) {
            int axis = __builtin_ctz(entry->axes);
            length = part.axis[axis];
            start = size_sub(entry, entry->table->axes[axis]);
        }
        if (!start->count && length == embed->shape.axis[k])
            continue;
        if (start->axes || run.kind == COVER_RUN)
            return other;
        run = (Cover){COVER_RUN, outer.frame, k, start, size_add(start, length), embed->shape.axis[k]};
    }
    return run;
}

static Addend *add_term(Lowering *l, Sum *sum, Addend like)
{
    Addend *term = arena_copy(l->p->arena, &like, sizeof like);
    term->sum = sum;
    term->keep = l->p->sizes->one;
    int at = sum->terms.count;
    VEC_PUSH(l->p->arena, sum->terms, term);
    for (; at > 0 && sum->terms.items[at - 1]->when > term->when; at--)
        sum->terms.items[at] = sum->terms.items[at - 1];
    return sum->terms.items[at] = term;
}

bool is_read_in_turns(const Graph *body, const Result *result)
{
    return operand_arg(body, result->index)->read;
}

/* Whether a loop's result may be made in a place that holds other terms too. */
static bool only_adds(const Node *node)
{
    const Graph *body = node->in[0]->attr.body;
    const Result *result = &body->results.items[node->attr.result];
    return result->kind != RESULT_CARRY && result->kind != RESULT_WRITE && !is_read_in_turns(body, result);
}

static bool suits(const Node *node, const Place *place)
{
    if (node->op == OP_CONV || node->op == OP_CONV_INPUT)
        return size_is(node->shape.axis[1], 1) || size_is(place->stride[1], 1);
    return node->op == OP_SUM || node->op == OP_CONV_WEIGHT ||
           (node->op == OP_CONTRACT && unit_stride_axis(place, node->shape) >= 0);
}

static void collect(Lowering *l, Sum *sum, Node *node, Place place, Cover cover, int when);

static void collect_loop(Lowering *l, Sum *sum, Node *loop, int number, Place place, Cover cover)
{
    const Result *result = &loop->attr.body->results.items[number];
    collect(l, sum, loop->in[result->index], place, cover, loop->id);
    if (result->kind != RESULT_FILL)
        cover.kind = COVER_OTHER;
    if (!l->loop_terms[loop->id])
        l->loop_terms[loop->id] = NEW_ARRAY(l->p->arena, Addend *, loop->attr.body->results.count);
    l->loop_terms[loop->id][number] =
        add_term(l, sum, (Addend){TERM_LOOP, loop, number, place, cover, .when = loop->id});
}

/* Adds the node's parts as terms. False if it has none, or they cannot go there. */
static bool take_apart(Lowering *l, Sum *sum, Node *node, Place place, Cover cover)
{
    Place part;
    if (node->op == OP_ADD) {
        for (int k = 0; k < 2; k++)
            collect(l, sum, node->in[k], place, cover, node->id);
    } else if (node->op == OP_EMBED && embed_place(node, &place, &part)) {
        collect(l, sum, node->in[0], part, embedded_cover(node, cover), node->id);
    } else if (node->op == OP_EMBED) {
        add_term(l, sum, (Addend){TERM_SCATTER, node, 0, place, {.kind = COVER_OTHER}, .when = node->id});
    } else if (node_is_view(node) && operand_destination(l, node, &place, &part)) {
        cover.frame = cover.kind == COVER_ALL ? node : cover.frame;
        collect(l, sum, node->in[0], part, cover, node->id);
    } else if (node->op == OP_RESULT && only_adds(node)) {
        collect_loop(l, sum, node->in[0], node->attr.result, place, cover);
    } else if (suits(node, &place)) {
        add_term(l, sum, (Addend){TERM_DIRECT, node, 0, place, cover, .when = node->id});
    } else {
        return false;
    }
    return true;
}

/* Such as the gradient of a part that two splits share. Each sum can take that part, with no zeros around it. */
static bool is_shared_part(const Lowering *l, const Node *node)
{
    return node->op == OP_EMBED && node->count == 1 && l->uses[node->id] > 1 && !l->absorbed[node->id] &&
           shape_bound(node->in[0]->shape) <= shape_bound(node->shape) / 2;
}

static void take_shared_part(Lowering *l, Sum *sum, Node *embed, Place part, Cover cover)
{
    Node *x = embed->in[0];
    add_term(l, sum, (Addend){TERM_VALUE, x, 0, part, embedded_cover(embed, cover), .when = embed->id});
    l->uses[embed->id]--;
    l->uses[x->id]++;
    l->in_memory[x->id] |= node_family(x) == FAMILY_ELEMENTWISE;
}

/* Whether taking the value apart saves storing something. An ADD of plain values is better left to one kernel. */
static bool has_parts(const Lowering *l, const Node *node, bool products)
{
    if (node->op == OP_EMBED || node->op == OP_RESULT)
        return node->op == OP_EMBED || only_adds(node);
    if (node->op == OP_SUM || node_family(node) == FAMILY_HEAVY)
        return products;
    bool passes = node->op == OP_ADD || (products && node_is_view(node));
    for (int k = 0; passes && k < node->count; k++)
        if ((l->uses[node->in[k]->id] == 1 && has_parts(l, node->in[k], products)) ||
            (node->op == OP_ADD && is_shared_part(l, node->in[k])))
            return true;
    return false;
}

static void collect(Lowering *l, Sum *sum, Node *node, Place place, Cover cover, int when)
{
    if (node_is_const(node, 0))
        return;
    bool wanted =
        l->uses[node->id] == 1 && (has_parts(l, node, true) || (node->op == OP_RESHAPE && needs_copy(l, node)));
    Place part;
    if (wanted && take_apart(l, sum, node, place, cover))
        l->absorbed[node->id] = true;
    else if (is_shared_part(l, node) && embed_place(node, &place, &part))
        take_shared_part(l, sum, node, part, cover);
    else
        add_term(l, sum, (Addend){TERM_VALUE, node, 0, place, cover, .when = when});
}

/* How many of the first terms write every element once between them; 0 if none do. */
static int count_covering(const Sum *sum)
{
    const Cover *first = &sum->terms.items[0]->cover;
    if (first->kind != COVER_RUN)
        return first->kind == COVER_ALL;
    Size total = first->start->table->zero;
    for (int count = 0; count < sum->terms.count; count++) {
        const Cover *next = &sum->terms.items[count]->cover;
        bool apart = next->kind == COVER_RUN && next->frame == first->frame && next->axis == first->axis;
        for (int k = 0; apart && k < count; k++) {
            const Cover *other = &sum->terms.items[k]->cover;
            apart = size_surely_le(next->end, other->start) || size_surely_le(other->end, next->start);
        }
        if (!apart)
            return 0;
        total = size_add(total, size_sub(next->end, next->start));
        if (total == first->length)
            return count + 1;
    }
    return 0;
}

/* A loop replaces elements turn by turn, so nothing may add to them before it has ended. */
static bool overtakes_a_loop(const Sum *sum, int covering)
{
    for (int k = 0; k < covering && covering < sum->terms.count; k++)
        if (sum->terms.items[k]->kind == TERM_LOOP && sum->terms.items[k]->when == sum->terms.items[covering]->when)
            return true;
    return false;
}

static Sum *new_sum(Lowering *l, Node *node, Place place, Size keep)
{
    Sum *sum = NEW(l->p->arena, Sum);
    *sum = (Sum){.node = node, .place = place, .keep = keep};
    return sum;
}

static void schedule(Lowering *l, Sum *sum, int when)
{
    bool adds = size_is(sum->keep, 1);
    if (!sum->terms.count && !adds) {
        add_term(l, sum, (Addend){TERM_VALUE, NULL, 0, sum->place, {.kind = COVER_OTHER}, .when = when});
    }
    int covering = adds ? 0 : count_covering(sum);
    if (covering && overtakes_a_loop(sum, covering))
        covering = 0;
    sum->zeroed = !adds && !covering;
    for (int k = sum->terms.count; k-- > 0;) {
        Addend *term = sum->terms.items[k];
        term->keep = k < covering ? sum->keep : term->keep;
        term->exclusive = k < covering;
        VEC_PUSH(l->p->arena, l->due[term->when], term);
    }
}

void add_sum(Lowering *l, Node *value, Place place, Size keep)
{
    Sum *sum = new_sum(l, value, place, keep);
    collect(l, sum, value, place, (Cover){.kind = COVER_ALL}, value->id);
    schedule(l, sum, value->id);
}

static bool needs_own_sum(const Lowering *l, const Node *node);

/* A value that the turn uses too, and that needs a buffer anyway, can be made in its part of a tape. */
static bool can_live_in_tape(const Lowering *l, const Result *result, const Node *value, const Place *part)
{
    return result->kind == RESULT_FILL && !is_read_in_turns(l->graph, result) && l->uses[value->id] > 1 &&
           !l->places[value->id] && !l->absorbed[value->id] && needs_own_sum(l, value) && !part->buffer->encoding &&
           !node_is_bf16(value) && part->buffer->kind == BUFFER_ARENA &&
           unit_stride_axis(part, value->shape) == l->layouts[value->id].axis;
}

/* What one turn adds to a loop's result. A placed part finds zeros there, or nothing yet, so it may replace them. */
void add_turn_sum(Lowering *l, const Result *result, const Addend *term)
{
    Node *value = result->value;
    Place part;
    bool placed = (result->kind >= RESULT_PLACE || term->place.buffer->remote) && value->op == OP_EMBED &&
                  embed_place(value, &term->place, &part);
    if (!placed) {
        assert(result->kind != RESULT_FILL || value->op != OP_EMBED);
        add_sum(l, value, term->place, result->kind == RESULT_FILL ? term->keep : l->p->sizes->one);
        return;
    }
    const Size keep = result->kind == RESULT_ADD ? l->p->sizes->one : term->keep;
    if (size_is(keep, 0) && l->uses[value->id] == 1 && can_live_in_tape(l, result, value->in[0], &part)) {
        l->places[value->in[0]->id] = arena_copy(l->p->arena, &part, sizeof part);
        l->absorbed[value->id] = true;
        return;
    }
    if (part.buffer->remote)
        part = double_buffer_for_sending(l, value->in[0], &part, keep, term->zeroes);
    bool shared = l->uses[value->id] > 1;
    Sum *sum = new_sum(l, value->in[0], part, keep);
    if (shared)
        add_term(l, sum, (Addend){TERM_VALUE, value->in[0], 0, part, {.kind = COVER_ALL}, .when = value->id});
    else
        collect(l, sum, value->in[0], part, (Cover){.kind = COVER_ALL}, value->id);
    /* Results that share an EMBED have each taken its operand, so nothing else may need it. */
    l->absorbed[value->id] = !shared || !--l->uses[value->id];
    l->uses[value->in[0]->id] += shared;
    schedule(l, sum, value->id);
}

/* Its result leaves the registers only at the end, and any place will do. */
void add_chain_end(Lowering *l, const Result *result, const Addend *term)
{
    Node *embed = result->value, *end = embed->in[0];
    Place part;
    embed_place(embed, &term->place, &part);
    Sum *sum = new_sum(l, end, part, term->keep);
    add_term(l, sum, (Addend){TERM_DIRECT, end, 0, part, {.kind = COVER_ALL}, .when = end->id});
    l->absorbed[embed->id] = l->absorbed[end->id] = true;
    schedule(l, sum, end->id);
}

static Place *own_place(Lowering *l, const Node *node, int inner)
{
    Place place = new_place(l, node, inner);
    return arena_copy(l->p->arena, &place, sizeof place);
}

/* Snapshots are a tape too, while the backward loop carries them. */
static bool is_tape(const Node *loop, const Result *result)
{
    const Node *start = loop->in[result->index];
    if (result->kind == RESULT_CARRY && start->op == OP_RESULT)
        return start->in[0]->attr.body->results.items[start->attr.result].kind == RESULT_WRITE;
    bool of_carried = result->value->op == OP_EMBED && behind_views(result->value->in[0])->op == OP_ARG;
    return (!loop->attr.body->tiles || of_carried) && result->kind >= RESULT_WRITE;
}

static void add_loop_sums(Lowering *l, Node *loop)
{
    const Graph *body = loop->attr.body;
    Node **results = loop_results(l->p->arena, loop);
    for (int k = 0; k < body->results.count; k++) {
        if (results[k] && l->absorbed[results[k]->id])
            continue;
        const Result *result = &body->results.items[k];
        Node *so_far = operand_arg(body, result->index), *node = results[k] ? results[k] : so_far;
        Place *place = own_place(l, node, layouts_of(l->p, body)[so_far->id].axis);
        place->buffer->tape = is_tape(loop, result);
        if (results[k])
            l->places[results[k]->id] = place;
        Sum *sum = new_sum(l, node, *place, l->p->sizes->zero);
        collect_loop(l, sum, loop, k, *place, (Cover){.kind = COVER_ALL});
        if (results[k])
            offload_sum(l, sum);
        schedule(l, sum, loop->id);
        if (result->kind == RESULT_PLACE || result->kind == RESULT_WRITE)
            l->loop_terms[loop->id][k]->keep = l->p->sizes->zero;
    }
}

static bool is_sum_of_products(const Lowering *l, const Node *node)
{
    bool all = node->op == OP_ADD;
    for (int k = 0; all && k < 2; k++)
        all = l->uses[node->in[k]->id] == 1 &&
              (node_family(node->in[k]) == FAMILY_HEAVY || is_sum_of_products(l, node->in[k]));
    return all;
}

static bool needs_own_sum(const Lowering *l, const Node *node)
{
    Family family = node_family(node);
    if (runs_as_chain(l->block))
        return family == FAMILY_HEAVY;
    if (node->op == OP_RESHAPE)
        return needs_copy(l, node);
    return family == FAMILY_HEAVY || family == FAMILY_REDUCTION || is_sum_of_products(l, node) ||
           (node->op != OP_RESULT && has_parts(l, node, false));
}

/* Gives a buffer to each value that no kernel can compute on the fly, and that no other sum has taken. */
void add_own_sums(Lowering *l)
{
    EACH_NODE_BACKWARD (node, l->graph) {
        if (!l->uses[node->id] || l->absorbed[node->id])
            continue;
        if (node->op == OP_LOOP)
            add_loop_sums(l, node);
        if (!needs_own_sum(l, node))
            continue;
        const bool in_tape = l->places[node->id] != NULL;
        Place *place = l->places[node->id] =
            in_tape ? l->places[node->id] : own_place(l, node, l->layouts[node->id].axis);
        Sum *sum = new_sum(l, node, *place, l->p->sizes->zero);
        Cover all = {.kind = COVER_ALL};
        if (!take_apart(l, sum, node, *place, all))
            add_term(l, sum, (Addend){TERM_DIRECT, node, 0, *place, all, .when = node->id});
        if (!in_tape)
            offload_sum(l, sum);
        schedule(l, sum, node->id);
    }
}
