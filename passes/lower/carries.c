/* Hands a loop's carried values to its next turn. */
#include "passes/lower/lowering.h"

/* Whether the value is `so_far` plus scatters that touch little of it, which it lists. Counts the times it meets that.
 */
static bool find_scatters(const Lowering *l, Node *value, const Node *so_far, int *met, Nodes *scatters)
{
    *met += value == so_far;
    if (value == so_far || l->uses[value->id] > 1)
        return value == so_far;
    if (value->op == OP_ADD)
        return find_scatters(l, value->in[0], so_far, met, scatters) &&
               find_scatters(l, value->in[1], so_far, met, scatters);
    VEC_PUSH(l->p->arena, *scatters, value);
    return value->op == OP_EMBED && shape_bound(value->in[0]->shape) <= shape_bound(value->shape) / 8;
}

static void absorb_sum(Lowering *l, const Node *value)
{
    l->absorbed[value->id] = value->op != OP_ARG;
    for (int k = 0; value->op == OP_ADD && k < 2; k++)
        absorb_sum(l, value->in[k]);
}

Nodes prepare_carry(Lowering *l, const Result *result, const Addend *term)
{
    Nodes scatters = {0};
    int met = 0;
    const Buffer *buffer = term->place.buffer;
    if (find_scatters(l, result->value, operand_arg(l->graph, result->index), &met, &scatters) && met == 1 &&
        !buffer->remote && !buffer->encoding) {
        absorb_sum(l, result->value);
        return scatters;
    }
    l->in_memory[result->value->id] |= node_family(result->value) == FAMILY_ELEMENTWISE;
    return (Nodes){0};
}

/* Gives the value a buffer of this turn's own, laid out as `like` if that is given. */
static void make_apart(Lowering *l, const Node *value, const Place *like, Place *made)
{
    const Place *own = l->places[value->id];
    if (own && own->buffer->home == l->block) {
        *made = *own;
        return;
    }
    *made = like ? *like : new_place(l, value, l->layouts[value->id].axis);
    if (like)
        made->buffer = new_buffer(l, l->block, value, node_bytes(value));
    add_value_kernel(l, value, made, l->p->sizes->zero, true);
}

static void make_operands_apart(Lowering *l, const Node *scatter)
{
    for (int k = 0; k < scatter->count; k++) {
        Place *made = NEW(l->p->arena, Place);
        make_apart(l, scatter->in[k], NULL, made);
        l->places[scatter->in[k]->id] = made;
    }
}

void carry_values(Lowering *l, Addend **terms, const Nodes *scatters)
{
    const Graph *body = l->graph;
    Place *made = NEW_ARRAY(l->p->arena, Place, body->results.count);
    int before = l->block->steps.count;
    for (int k = 0; k < body->results.count; k++) {
        VEC_EACH (Node *, scatter, scatters[k])
            make_operands_apart(l, *scatter);
        if (body->results.items[k].kind == RESULT_CARRY && !scatters[k].count)
            make_apart(l, body->results.items[k].value, &terms[k]->place, &made[k]);
    }
    for (int k = 0; k < body->results.count; k++) {
        const Node *value = body->results.items[k].value;
        VEC_EACH (Node *, scatter, scatters[k])
            add_term_kernel(l, &(Addend){TERM_SCATTER, *scatter, .place = terms[k]->place, .keep = l->p->sizes->one});
        if (!made[k].buffer)
            continue;
        l->places[value->id] = &made[k];
        add_value_kernel(l, value, &terms[k]->place, l->p->sizes->zero, true);
        VEC_LAST(l->block->steps).carries = VEC_LAST(l->block->steps).kernel->alone = true;
    }
    for (int k = before; k < l->block->steps.count; k++)
        l->block->steps.items[k].when = body->nodes.count;
}
