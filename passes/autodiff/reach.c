/* Activity marks hold for any number of turns, since one backward body serves them all. Here the turns are followed one
 * by one: a value may need more of them to arrive than its loop runs, or be pushed out before the last. */
#include "passes/autodiff/reach.h"

#include <string.h>

#include "ir/autodiff/activity.h"
#include "ir/copy.h"

/* A loop whose marks have not repeated after this many turns is taken to run any number. */
enum { MOST_TURNS_FOLLOWED = 64 };

typedef struct {
    bool *left[MOST_TURNS_FOLLOWED + 1]; /* by operand: the results that matter when this many turns are left */
    int turns;                           /* how many were followed */
    int period;                          /* with which `left` repeats from there on, or 0 */
    bool *read;                          /* by operand: the others that matter in any turn */
} Trail;

static void mark_reached(Arena *arena, const Graph *graph, bool *reached);

static void follow_turn(Arena *arena, const Node *loop, Trail *trail)
{
    const Graph *body = loop->attr.body;
    const bool *after = trail->left[trail->turns++];
    bool *before = trail->left[trail->turns] = NEW_ARRAY(arena, bool, loop->count);
    bool *inner = NEW_ARRAY(arena, bool, body->nodes.count);
    VEC_EACH (Result, result, body->results) {
        inner[result->value->id] |= after[result->index];
        before[result->index] = after[result->index] && result->kind != RESULT_CARRY;
    }
    mark_reached(arena, body, inner);
    EACH_NODE (node, body)
        if (node->op == OP_ARG && inner[node->id])
            (result_from(body, node->attr.arg.index) ? before : trail->read)[node->attr.arg.index] = true;
    for (int turn = 0; turn < trail->turns; turn++)
        if (memcmp(trail->left[turn], before, (size_t)loop->count * sizeof *before) == 0)
            trail->period = trail->turns - turn;
}

static Trail follow_turns(Arena *arena, const Node *loop, const bool *reached)
{
    const Graph *body = loop->attr.body;
    Trail trail = {.left = {NEW_ARRAY(arena, bool, loop->count)}, .read = NEW_ARRAY(arena, bool, loop->count)};
    Node **results = loop_results(arena, loop);
    for (int k = 0; k < body->results.count; k++)
        trail.left[0][body->results.items[k].index] = results[k] && reached[results[k]->id];
    while (!trail.period && trail.turns < body->count->high && trail.turns < MOST_TURNS_FOLLOWED)
        follow_turn(arena, loop, &trail);
    return trail;
}

/* Whether the loop can start with the marks that it has when `turn` turns are left. */
static bool can_start_at(const Trail *trail, const Graph *body, int turn)
{
    const Size count = body->count;
    if (turn >= count->low || loop_limit(body))
        return true;
    if (!trail->period || turn < trail->turns - trail->period)
        return false;
    int64_t past_low = (trail->period - (count->low - turn) % trail->period) % trail->period;
    return past_low <= count->high - count->low;
}

static void mark_reached_operands(Arena *arena, const Node *loop, bool *reached)
{
    Size count = loop->attr.body->count;
    Trail trail = follow_turns(arena, loop, reached);
    if (!trail.period && trail.turns < count->high) {
        mark_useful_operands(arena, loop, reached);
        return;
    }
    for (int turn = 0; turn <= trail.turns; turn++) {
        bool starts = can_start_at(&trail, loop->attr.body, turn);
        for (int k = 0; k < loop->count; k++)
            reached[loop->in[k]->id] |= trail.read[k] || (starts && trail.left[turn][k]);
    }
}

static void mark_reached(Arena *arena, const Graph *graph, bool *reached)
{
    EACH_NODE_BACKWARD (node, graph) {
        if (node->op == OP_LOOP)
            mark_reached_operands(arena, node, reached);
        for (int k = 0; reached[node->id] && k < node->count; k++)
            reached[node->in[k]->id] |= passes_gradient(node, k);
    }
}

static bool *mark_of(Reach reach, const Node *arg)
{
    return &(arg->attr.arg.kind == ARG_INPUT ? reach.inputs : reach.variables)[arg->attr.arg.index];
}

Reach find_reach(Arena *arena, const Model *model, const Graph *graph)
{
    Reach reach = {NEW_ARRAY(arena, bool, model->inputs.count), NEW_ARRAY(arena, bool, model->variables.count)};
    Arena *scratch = arena_new();
    bool *reached = NEW_ARRAY(scratch, bool, graph->nodes.count);
    reached[model_loss(model, graph)->id] = true;
    mark_reached(scratch, graph, reached);
    EACH_NODE (node, graph)
        if (node->op == OP_ARG && node->attr.arg.kind != ARG_SCALAR && reached[node->id])
            *mark_of(reach, node) = true;
    arena_free(scratch);
    return reach;
}

Derivatives find_derivatives(const Model *model, const Graph *graph, const Optimizer *optimizer)
{
    Derivatives derivatives = {.loss = model->outputs.count - 1, .mixed = model->mixed};
    Reach reach = find_reach(model->arena, model, graph);
    Builder b = {.arena = model->arena, .sizes = model->sizes};
    ir_start(&b);
    for (int v = 0; v < model->variables.count; v++) {
        const Variable *variable = &model->variables.items[v];
        if (variable->role == ROLE_PARAMETER && reach.variables[v] && (!optimizer || optimizer->rules[v]))
            VEC_PUSH(
                b.arena, derivatives.wanted,
                (Derivative){ir_arg(&b, ARG_VARIABLE, v, variable->type, variable->shape), RESULT_GRADIENT, v, true});
    }
    for (int k = 0, output = model->outputs.count; k < model->inputs.count; k++) {
        const Port *input = &model->inputs.items[k];
        if (input->grad && (!optimizer || model->optimizers.count == 1))
            VEC_PUSH(b.arena, derivatives.wanted,
                     (Derivative){ir_arg(&b, ARG_INPUT, k, input->type, input->shape), RESULT_OUTPUT, output++,
                                  reach.inputs[k]});
    }
    return derivatives;
}

bool reaches_arg(Reach reach, const Node *arg)
{
    return *mark_of(reach, arg);
}
