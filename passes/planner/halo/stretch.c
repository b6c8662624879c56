#include "passes/planner/halo/stretch.h"

#include "passes/planner/halo/scan.h"
#include "runtime/base.h"

/* Whatever strides and scales a model has, this is likely to divide by them. */
#define SEED_DENSITY (INT64_C(1) << 16) * 6561 * 625 * 49

bool in_stretch(const Stretch *s, const Node *node)
{
    return s->marks->parts[node->id] != PART_OUTSIDE;
}

static int axis_in(const Stretch *s, const Node *node)
{
    return in_stretch(s, node) ? s->stencils[node->id].axis : -1;
}

/* 0 if that is no whole number, or is out of range. */
static int64_t scaled(int64_t density, int64_t times, int64_t over)
{
    return density % over || density / over > (INT64_C(1) << 61) / times ? 0 : density / over * times;
}

int64_t operand_density(const Stretch *s, const Node *node, int k)
{
    const Window w = s->stencils[node->id].of[k];
    return scaled(s->density[node->id], w.step, w.share);
}

bool crops_operand(const Stretch *s, const Node *node, int k)
{
    const Node *x = node->in[k];
    return in_stretch(s, node) && axis_in(s, x) >= 0 && axis_in(s, x) == s->stencils[node->id].of[k].axis &&
           s->density[x->id] == operand_density(s, node, k);
}

static Stretch *new_stretch(const Slicing *survey, int64_t small)
{
    Arena *arena = survey->arena;
    const int count = survey->graph->nodes.count;
    const Stretch s = {slicing_new(survey),
                       NEW_ARRAY(arena, Stencil, count),
                       NEW_ARRAY(arena, int64_t, count),
                       NEW_ARRAY(arena, Stretch *, count),
                       small,
                       .phase = NEW_ARRAY(arena, int, count),
                       .stored = NEW_ARRAY(arena, bool, count)};
    return arena_copy(arena, &s, sizeof s);
}

static void reach(Stretch *s, Node *node, int side, int axis, int64_t density);

static void reach_user(Stretch *s, Use use)
{
    const Node *x = use.node->in[use.operand];
    reach(s, use.node, use.operand, axis_in(s, x), s->density[x->id]);
}

static void reach_all(Stretch *s, Node *seed, int axis)
{
    reach(s, seed, -1, axis, SEED_DENSITY);
    for (int k = 0; k < s->marks->deferred.count; k++)
        reach_user(s, s->marks->deferred.items[k]);
}

static bool is_local(const Stretch *s)
{
    EACH_NODE (node, s->marks->graph) {
        for (int k = 0; s->marks->needed[node->id] && k < node->count; k++) {
            const Window w = in_stretch(s, node) ? s->stencils[node->id].of[k] : (Window){.axis = -1};
            if ((in_stretch(s, node->in[k]) && !crops_operand(s, node, k)) || (w.axis >= 0 && !is_pointwise(w)))
                return false;
        }
        if (s->marks->parts[node->id] == PART_PARTIAL || (node->op == OP_CUSTOM && in_stretch(s, node)))
            return false;
    }
    return true;
}

/* If the rule treats each position by itself, returns its stretch, and adds the operands that it needs crops of. */
static Stretch *follow_rule(const Stretch *outer, const Node *custom, Stencil *stencil)
{
    const Graph *rule = custom->attr.body;
    const Slicing survey = survey_graph(outer->marks->arena, outer->marks->sizes, rule);
    Stretch *s = new_stretch(&survey, 0);
    s->marks->is_body = true;
    EACH_NODE (node, rule)
        if (node->op == OP_ARG && node->attr.arg.kind == ARG_GIVEN)
            reach_all(s, node, stencil->axis);
    const Node *value = operand_arg(rule, 0);
    bool local = is_local(s) && (!value->read || axis_in(s, value) == stencil->axis);
    VEC_EACH (Result, result, rule->results)
        local &= axis_in(s, result->value) >= 0;
    if (!local)
        return NULL;
    for (int k = 1; k < custom->count; k++)
        stencil->of[k].axis = operand_arg(rule, k) ? axis_in(s, operand_arg(rule, k)) : -1;
    VEC_EACH (Result, result, rule->results)
        stencil->of[result->index].axis = axis_in(s, result->value);
    return s;
}

/* How many more rows than the stretch's scans it has; -1 if fewer, or if that varies. */
static int64_t rows_beyond(const Stretch *s, const Node *node, int axis)
{
    const Size beyond = size_sub(length_along(node, axis), s->rows);
    return size_is_fixed(beyond) && beyond->low >= 0 ? beyond->low : -1;
}

/* A band has no halo. It may read ahead only as far as its operand is longer, as a grid is by its margin. */
static bool fits_in_band(const Stretch *s, const Node *node, const Stencil *stencil)
{
    if (node->op == OP_RESULT) {
        Stencil scan = {.of = NEW_ARRAY(s->marks->arena, Window, node->in[0]->count)};
        return scan_rows(node->in[0]) == s->rows && scan_stencil(node->in[0], &scan);
    }
    const int64_t own = stencil->axis < 0 ? 0 : rows_beyond(s, node, stencil->axis);
    bool fits = own == 0 || (own > 0 && node->op != OP_LOOP);
    for (int k = 0; k < node->count; k++) {
        const Window w = stencil->of[k];
        fits = fits && (w.axis < 0 || (w.step == 1 && w.share == 1 && w.low >= 0 &&
                                       own + w.high <= rows_beyond(s, node->in[k], w.axis)));
    }
    return fits;
}

static bool admits(const Stretch *s, const Node *node, const Stencil *stencil)
{
    if (is_placed(s->marks->graph, node))
        return false;
    if (s->rows)
        return fits_in_band(s, node, stencil);
    /* In a halo, values are not the model's, and must not fail its checks. */
    if (node->op == OP_CHECK || node->op == OP_LOOP || node->op == OP_RESULT)
        return s->marks->derivable[node->id];
    return stencil->of->axis < 0 || is_pointwise(*stencil->of) ||
           gradc_max(node_bytes(node), node_bytes(node->in[0])) > s->small;
}

/* Takes in the node, if that side of it can be cropped along the axis. `density` is that side's. */
static void reach(Stretch *s, Node *node, int side, int axis, int64_t density)
{
    Slicing *marks = s->marks;
    Stencil stencil = {axis, NULL};
    const bool given = node->op == OP_ARG && marks->is_body;
    if (in_stretch(s, node) || !density ||
        (!given && !(node->count && find_stencil(marks->arena, marks->sizes, node, side, axis, &stencil) &&
                     admits(s, node, &stencil))))
        return;
    if (node->op == OP_CUSTOM && !(s->rules[node->id] = follow_rule(s, node, &stencil)) && !node->attr.body->optional)
        return;
    s->stencils[node->id] = stencil;
    s->density[node->id] = side < 0 ? density : scaled(density, stencil.of[side].share, stencil.of[side].step);
    bool whole = s->density[node->id];
    for (int k = 0; k < node->count; k++)
        whole = whole && (stencil.of[k].axis < 0 || operand_density(s, node, k));
    if (!whole)
        return;
    marks->parts[node->id] = stencil.axis < 0 ? PART_PARTIAL : PART_SLICED;
    for (int k = 0; k < node->count; k++)
        if (stencil.of[k].axis >= 0)
            reach(s, node->in[k], -1, stencil.of[k].axis, operand_density(s, node, k));
    for (int k = 0; stencil.axis >= 0 && k < marks->users[node->id].count; k++) {
        if (marks->derivable[node->id])
            VEC_PUSH(marks->arena, marks->deferred, marks->users[node->id].items[k]);
        else
            reach_user(s, marks->users[node->id].items[k]);
    }
}

bool drops_rule(const Stretch *s, const Node *node)
{
    bool reads = false;
    for (int k = 1; node->op == OP_CUSTOM && k < node->count; k++)
        reads |= in_stretch(s, node->in[k]) || in_stretch(s, node);
    return reads && node->attr.body->optional && !(in_stretch(s, node) && s->rules[node->id]);
}

int operands_read(const Stretch *s, const Node *node)
{
    return drops_rule(s, node) ? 1 : node->count;
}

static void number_phases(Stretch *s)
{
    const Slicing *marks = s->marks;
    bool *needed = s->needed = NEW_ARRAY(marks->arena, bool, marks->graph->nodes.count);
    VEC_EACH (Result, result, marks->graph->results) {
        needed[result->value->id] = true;
        s->stored[result->value->id] = in_stretch(s, result->value);
    }
    EACH_NODE_BACKWARD (node, marks->graph)
        for (int k = 0; needed[node->id] && k < operands_read(s, node); k++)
            needed[node->in[k]->id] = true;
    EACH_NODE (node, marks->graph) {
        for (int k = 0; needed[node->id] && k < operands_read(s, node); k++) {
            const Node *x = node->in[k];
            const bool waits = in_stretch(s, x) && !crops_operand(s, node, k) && !marks->derivable[x->id];
            s->stored[x->id] |= waits;
            s->phase[node->id] = (int)gradc_max(s->phase[node->id], s->phase[x->id] + waits);
        }
        s->phases = in_stretch(s, node) ? (int)gradc_max(s->phases, s->phase[node->id] + 1) : s->phases;
    }
}

void store_between_phases(Stretch *s)
{
    int *latest = NEW_ARRAY(s->marks->arena, int, s->marks->graph->nodes.count); /* the last phase that needs it */
    EACH_NODE_BACKWARD (node, s->marks->graph) {
        if (!in_stretch(s, node) || !s->needed[node->id])
            continue;
        s->stored[node->id] |= node_family(node) == FAMILY_HEAVY && latest[node->id] > s->phase[node->id];
        const int phase = s->stored[node->id] ? s->phase[node->id] : latest[node->id];
        for (int k = 0; k < operands_read(s, node); k++)
            if (crops_operand(s, node, k))
                latest[node->in[k]->id] = (int)gradc_max(latest[node->in[k]->id], phase);
    }
}

Stretch *find_stretch(const Slicing *survey, Node *seed, int axis, int64_t small)
{
    Stretch *s = new_stretch(survey, small);
    s->rows = seed->op == OP_LOOP ? scan_rows(seed) : NULL;
    reach_all(s, seed, axis);
    finish_slicing(s->marks);
    number_phases(s);
    return s;
}
