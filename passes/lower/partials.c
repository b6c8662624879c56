/* A sum that a loop adds to in every turn would lose digits over many turns. So the turns add to a partial sum, which
 * joins the whole every so often, through as many levels as keep each sum short. */
#include <math.h>

#include "ir/views.h"
#include "passes/lower/lowering.h"
#include "passes/rewrite/rewrite.h"

/* Indices seldom all agree, and each joining costs a pass over the whole table. */
enum { INDICES_A_TERM = 8 };

static double elements(const Node *node)
{
    return fmax(1, (double)shape_bound(node->shape));
}

static double terms_a_turn(const Graph *body, const Node *value);

/* The share of the turns that reach one element of a scatter, whose map may keep each turn to a row of its own. */
static double share_of_turns(const Graph *body, const Node *embed)
{
    for (int k = 0; k < embed->shape.rank; k++) {
        const Size entry = embed->attr.map[k], slope = size_slope(entry, body->index);
        if (slope && (slope->low > 0 || slope->high < 0) && !entry->axes && !size_mentions(entry, entry->table->picked))
            return 1 / (double)body->count->high;
    }
    return 1;
}

static double terms_of_embed(const Graph *body, const Node *embed)
{
    /* Tiles only share out a scatter, whose terms widen_scatters has counted already. */
    if (embed->count > 1)
        return body->tiles ? 0 : fmax(1, colliding_terms(embed) / INDICES_A_TERM) * share_of_turns(body, embed);
    bool moves = false;
    for (int k = 0; k < embed->shape.rank; k++)
        moves |= size_mentions(embed->attr.map[k], body->index);
    return terms_a_turn(body, embed->in[0]) * (moves ? elements(embed->in[0]) / elements(embed) : 1);
}

/* How many additions an element gets, on average, when the value's parts go straight to their destination. */
static double terms_a_turn(const Graph *body, const Node *value)
{
    if (value->op == OP_EMBED)
        return terms_of_embed(body, value);
    if (node_is_view(value))
        return terms_a_turn(body, value->in[0]);
    if (value->op == OP_RESULT) {
        const Graph *inner = value->in[0]->attr.body;
        const Result *result = &inner->results.items[value->attr.result];
        double terms = result->kind == RESULT_ADD ? (double)inner->count->high * terms_a_turn(inner, result->value) : 1;
        return fmin(terms, LONG_SUM);
    }
    return value->op == OP_ADD ? fmax(terms_a_turn(body, value->in[0]), terms_a_turn(body, value->in[1])) : 1;
}

bool needs_partials(const Graph *body, const Result *result)
{
    return result->kind == RESULT_ADD && result->value->type == TYPE_F32 && !is_read_in_turns(body, result) &&
           body->count->high >= 4 && (double)body->count->high * terms_a_turn(body, result->value) > LONG_SUM;
}

Partials open_partials(Lowering *l, const Graph *body, const Result *result, const Addend *term)
{
    Partials partials = {.node = result->value};
    VEC_PUSH(l->p->arena, partials.levels, term->place);
    if (!needs_partials(body, result))
        return partials;
    double each = terms_a_turn(body, result->value), turns = (double)body->count->high;
    partials.turns = (int64_t)fmax(2, LONG_SUM / each);
    for (double joins = turns / (double)partials.turns; joins > 1; joins /= LONG_SUM) {
        Place place = place_like(l, result->value, &term->place);
        place.buffer->role = "partial sums";
        add_zero_kernel(l, &(Sum){.node = result->value, .place = place, .keep = l->p->sizes->zero});
        VEC_PUSH(l->p->arena, partials.levels, place);
    }
    return partials;
}

void join_partials_in_turn(Lowering *l, const Partials *partials)
{
    Size done = size_plus(l->graph->index, 1), one = l->p->sizes->one;
    int64_t period = partials->turns;
    for (int level = partials->levels.count - 1; level > 0; level--, period *= LONG_SUM) {
        Size due = size_max(size_sub(one, size_mod(done, size_of(l->p->sizes, period))), l->p->sizes->zero);
        add_join_kernel(l, partials->node, &partials->levels.items[level], &partials->levels.items[level - 1],
                        size_min(due, one));
        VEC_LAST(l->block->steps).when = l->graph->nodes.count;
    }
}

void join_partials(Lowering *l, const Partials *partials)
{
    for (int level = partials->levels.count - 1; level > 0; level--)
        add_join_kernel(l, partials->node, &partials->levels.items[level], &partials->levels.items[level - 1],
                        l->p->sizes->one);
}
