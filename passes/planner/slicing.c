#include "passes/planner/slicing.h"

#include "ir/views.h"
#include "passes/target/cost.h"

static const bool *find_sunk(Arena *arena, const Graph *graph, const Uses *users)
{
    bool *sunk = NEW_ARRAY(arena, bool, graph->nodes.count);
    VEC_EACH (Result, result, graph->results)
        sunk[result->value->id] = !users[result->value->id].count;
    EACH_NODE_BACKWARD (node, graph) {
        /* It wants its channels innermost, and so makes its result apart. */
        sunk[node->id] &= node->op != OP_CONV && node->op != OP_CONV_INPUT;
        for (int k = 0; sunk[node->id] && (node->op == OP_ADD || node_family(node) == FAMILY_VIEW) && k < node->count;
             k++)
            sunk[node->in[k]->id] = users[node->in[k]->id].count == 1;
    }
    return sunk;
}

/* With `parts`, a broadcast of a value that is sliced and not derivable does not count. */
static const bool *find_derivable(Arena *arena, const Graph *graph, const Part *parts)
{
    bool *derivable = NEW_ARRAY(arena, bool, graph->nodes.count);
    EACH_NODE (node, graph) {
        derivable[node->id] = node_family(node) <= FAMILY_ELEMENTWISE || node->op == OP_VIEW;
        for (int k = 0; k < node->count; k++)
            derivable[node->id] &= derivable[node->in[k]->id];
        if (node->op == OP_VIEW && node->count == 1 && shape_long_axes(node->shape) & ~map_axes(node))
            derivable[node->id] |= !parts || parts[node->in[0]->id] == PART_OUTSIDE;
    }
    return derivable;
}

/* The shortest so far, or NULL if that does not divide another. */
static Size shorter_length(Size a, Size b)
{
    const Size least = a->high <= b->high ? a : b, most = a->high <= b->high ? b : a;
    return a == b || (least->low > 0 && size_mul(size_div(most, least), least) == most) ? least : NULL;
}

Size sliced_length(const Slicing *s, Size length)
{
    EACH_NODE (node, s->graph) {
        if (length && node->op == OP_LOOP && s->parts[node->id] != PART_OUTSIDE)
            length = sliced_length(s->bodies[node->id], length);
        if (length && node->op == OP_RESHAPE && sliced_axis(s, node) >= 0)
            length = shorter_length(length, node->shape.axis[sliced_axis(s, node)]);
        if (length && node->op == OP_RESHAPE && sliced_axis(s, node) >= 0)
            length = shorter_length(length, node->in[0]->shape.axis[operand_axis(s, node, 0)]);
    }
    return length;
}

void finish_slicing(Slicing *s)
{
    s->derivable = find_derivable(s->arena, s->graph, s->parts);
}

Slicing survey_graph(Arena *arena, Sizes *sizes, const Graph *graph)
{
    Uses *users = NEW_ARRAY(arena, Uses, graph->nodes.count);
    const bool *needed = graph_needed(arena, graph);
    EACH_NODE (node, graph)
        for (int k = 0; needed[node->id] && k < node->count; k++)
            VEC_PUSH(arena, users[node->in[k]->id], (Use){node, k});
    return (Slicing){
        arena,         sizes, graph, users, needed, find_sunk(arena, graph, users), find_derivable(arena, graph, NULL),
        .wanted = NULL};
}

Slicing *slicing_new(const Slicing *survey)
{
    Slicing *s = arena_copy(survey->arena, survey, sizeof *survey);
    s->met_merge = s->met_merge ? s->met_merge : NEW(s->arena, bool);
    s->parts = NEW_ARRAY(s->arena, Part, s->graph->nodes.count);
    s->links = NEW_ARRAY(s->arena, Link, s->graph->nodes.count);
    s->bodies = NEW_ARRAY(s->arena, Slicing *, s->graph->nodes.count);
    return s;
}

int sliced_axis(const Slicing *s, const Node *node)
{
    return s->parts[node->id] == PART_SLICED ? s->links[node->id].result : -1;
}

int operand_axis(const Slicing *s, const Node *node, int k)
{
    if (s->parts[node->id] == PART_OUTSIDE || node->op == OP_RESULT)
        return -1;
    if (node->op != OP_LOOP)
        return s->links[node->id].of[k];
    const Node *arg = operand_arg(node->attr.body, k);
    return arg ? sliced_axis(s->bodies[node->id], arg) : -1;
}

bool follows(const Slicing *s, const Node *node, int k)
{
    const Node *x = node->in[k];
    if (s->parts[node->id] == PART_OUTSIDE || node->op == OP_RESULT)
        return s->parts[node->id] != PART_OUTSIDE;
    return s->parts[x->id] == PART_UNIFORM ? operand_axis(s, node, k) < 0
                                           : sliced_axis(s, x) >= 0 && sliced_axis(s, x) == operand_axis(s, node, k);
}

bool needs_whole(const Slicing *s, const Node *node, int k)
{
    const Node *x = node->in[k];
    return s->parts[x->id] != PART_OUTSIDE && !follows(s, node, k) &&
           !(s->derivable[x->id] && operand_axis(s, node, k) >= 0);
}

static bool is_wanted(const Slicing *s, const Node *node)
{
    return !s->wanted || s->wanted[node->id];
}

static void mark(Slicing *s, const Node *node, Part part, Link link)
{
    s->parts[node->id] = part;
    s->links[node->id] = link;
}

static Link only_result(int axis)
{
    return (Link){{-1, -1, -1}, (signed char)axis};
}

static void slice_value(Slicing *s, Node *node, int axis);

static void spread(Slicing *s, Node *node)
{
    for (int k = 0; k < node->count; k++)
        if (operand_axis(s, node, k) >= 0 && is_wanted(s, node->in[k]))
            slice_value(s, node->in[k], operand_axis(s, node, k));
    int axis = sliced_axis(s, node);
    if (axis < 0 || !is_wanted(s, node))
        return;
    VEC_EACH (Use, use, s->users[node->id]) {
        if (s->derivable[node->id] && !s->is_body)
            VEC_PUSH(s->arena, s->deferred, *use);
        else
            slice_user(s, *use);
    }
    /* What a turn makes of a result has the axis that the result so far has. */
    for (int k = 0; s->is_body && k < s->graph->results.count; k++) {
        const Result *result = &s->graph->results.items[k];
        if (result->value == node)
            slice_value(s, operand_arg(s->graph, result->index), axis);
        if (node->op == OP_ARG && node->attr.arg.index == result->index)
            slice_value(s, result->value, axis);
    }
}

static bool is_carried_total(const Slicing *body, const Node *loop, const Node *x)
{
    const Result *result = x->op == OP_ARG ? result_from(body->graph, x->attr.arg.index) : NULL;
    return result && result->kind == RESULT_CARRY && node_is_const(loop->in[result->index], 0) &&
           body->parts[x->id] != PART_SLICED && body->users[x->id].count == 1;
}

/* Whether the op gives shares of its result when it is given shares of operand k. */
static bool passes_shares(Slicing *body, const Node *loop, const Node *node, int k)
{
    const Node *other = node->in[node->count == 2 ? !k : k];
    if (node->op == OP_ADD || node->op == OP_SUB) {
        if (is_carried_total(body, loop, other))
            mark(body, other, PART_PARTIAL, only_result(-1));
        return body->parts[other->id] == PART_PARTIAL;
    }
    if (node->op == OP_MUL || node->op == OP_MULZ || (node->op == OP_DIV && k == 0))
        return type_is_float(node->type) && body->parts[other->id] != PART_PARTIAL;
    return k == 0 && (node_family(node) == FAMILY_VIEW || node->op == OP_NEG || node->op == OP_SUM);
}

static bool is_summed(const Node *node)
{
    return node_family(node) != FAMILY_REDUCTION || node->op == OP_SUM;
}

static bool result_holds(const Slicing *body, const Node *loop, const Result *result)
{
    const Node *so_far = operand_arg(body->graph, result->index), *value = result->value;
    /* A turn whose part lies outside the slice would place zeros over another turn's. */
    if (result->kind >= RESULT_PLACE && value->op == OP_EMBED && sliced_axis(body, value) >= 0 &&
        operand_axis(body, value, 0) < 0)
        return false;
    bool total = body->parts[so_far->id] == PART_PARTIAL;
    if (body->parts[value->id] != PART_PARTIAL)
        return !total && (sliced_axis(body, value) == sliced_axis(body, so_far) ||
                          (node_family(value) == FAMILY_LEAF && sliced_axis(body, value) < 0));
    bool unread =
        !body->users[so_far->id].count && node_is_const(loop->in[result->index], 0) && sliced_axis(body, so_far) < 0;
    VEC_EACH (Result, other, body->graph->results)
        if (other->value == so_far)
            return false;
    return total || unread;
}

/* As is what asks a loop's condition. */
static bool is_scalar_branch(const Node *node)
{
    const Graph *body = node->op == OP_LOOP && node->attr.body->count->high <= 1 ? node->attr.body : NULL;
    for (int id = 0; body && id < body->nodes.count; id++)
        if (node_is_bulky(body->nodes.items[id]) ||
            (body->nodes.items[id]->op != OP_ARG && shape_bound(body->nodes.items[id]->shape) > 1))
            return false;
    return body;
}

/* In a body there is no whole value to fall back on: every use of a slice must follow it, and a share may only be
 * added up. */
static bool holds_together(Slicing *body, const Node *loop)
{
    EACH_NODE (node, body->graph) {
        if (!body->needed[node->id])
            continue;
        bool sliced = body->parts[node->id] != PART_OUTSIDE;
        bool bulky = node_is_bulky(node) && !is_scalar_branch(node); /* every tile would repeat it */
        if (sliced ? body->parts[node->id] == PART_PARTIAL && !is_summed(node) : bulky)
            return false;
        for (int k = 0; k < node->count; k++) {
            Part part = body->parts[node->in[k]->id];
            if (part == PART_SLICED && !follows(body, node, k))
                return false;
            if (part == PART_PARTIAL && (sliced || !passes_shares(body, loop, node, k)))
                return false;
            if (part == PART_PARTIAL)
                mark(body, node, PART_PARTIAL, only_result(-1));
        }
    }
    VEC_EACH (Result, result, body->graph->results)
        if (!result_holds(body, loop, result))
            return false;
    return true;
}

static void slice_loop(Slicing *s, Node *loop, int operand, int axis)
{
    const Graph *graph = loop->attr.body;
    Node *arg = operand_arg(graph, operand);
    const Slicing *before = s->bodies[loop->id];
    if (!arg || (before && (s->parts[loop->id] == PART_OUTSIDE || before->parts[arg->id] != PART_OUTSIDE)))
        return;
    /* A body may hold strands that meet only outside it, so each operand that has the axis is a seed. */
    Slicing survey = before ? *before : survey_graph(s->arena, s->sizes, graph);
    survey.merges = s->merges;
    survey.met_merge = s->met_merge;
    Slicing *body = slicing_new(&survey);
    body->is_body = true;
    EACH_NODE (node, graph)
        if (before && node->op == OP_ARG && sliced_axis(before, node) >= 0)
            slice_value(body, node, sliced_axis(before, node));
    slice_value(body, arg, axis);
    bool holds = holds_together(body, loop);
    if (holds || !before)
        s->bodies[loop->id] = body;
    if (!holds)
        return;
    mark(s, loop, PART_SLICED, only_result(-1));
    VEC_EACH (Use, use, s->users[loop->id]) {
        const Result *result = &graph->results.items[use->node->attr.result];
        int own = sliced_axis(body, operand_arg(graph, result->index));
        mark(s, use->node,
             own >= 0                                         ? PART_SLICED
             : body->parts[result->value->id] == PART_PARTIAL ? PART_PARTIAL
                                                              : PART_UNIFORM,
             only_result(own));
    }
    spread(s, loop);
    VEC_EACH (Use, use, s->users[loop->id])
        spread(s, use->node);
}

bool is_placed(const Graph *graph, const Node *node)
{
    VEC_EACH (Result, result, graph->results)
        if (result->kind >= RESULT_PLACE && result->value == node)
            return true;
    return false;
}

/* Takes the link that has this axis on that side: an operand, or -1 for the result. */
static void slice_along(Slicing *s, Node *node, int side, int axis)
{
    if (!s->is_body && is_placed(s->graph, node))
        return;
    Link links[MAX_LINKS];
    const int plain = node_links(s->sizes, node, links);
    const int count = node->op == OP_RESHAPE ? plain + merging_links(s->sizes, node, links + plain) : plain;
    for (int k = count; k-- > 0;) {
        if (k >= plain && (side < 0 ? links[k].result : links[k].of[side]) == axis && !s->merges) {
            *s->met_merge = true;
            continue;
        }
        if ((side < 0 ? links[k].result : links[k].of[side]) == axis) {
            mark(s, node, links[k].result < 0 ? PART_PARTIAL : PART_SLICED, links[k]);
            spread(s, node);
            return;
        }
    }
}

static void slice_value(Slicing *s, Node *node, int axis)
{
    if (s->parts[node->id] != PART_OUTSIDE && s->parts[node->id] != PART_UNIFORM)
        return;
    if (node->op == OP_RESULT) {
        slice_loop(s, node->in[0], node->in[0]->attr.body->results.items[node->attr.result].index, axis);
    } else if (node->op == OP_ARG && s->is_body) {
        mark(s, node, PART_SLICED, only_result(axis));
        spread(s, node);
    } else {
        slice_along(s, node, -1, axis);
    }
}

void slice_from(Slicing *s, Node *node, int axis)
{
    slice_value(s, node, axis);
    for (int k = 0; k < s->deferred.count; k++)
        slice_user(s, s->deferred.items[k]);
}

void slice_user(Slicing *s, Use use)
{
    int axis = sliced_axis(s, use.node->in[use.operand]);
    if (use.node->op == OP_LOOP)
        slice_loop(s, use.node, use.operand, axis);
    else if (s->parts[use.node->id] == PART_OUTSIDE)
        slice_along(s, use.node, use.operand, axis);
}
