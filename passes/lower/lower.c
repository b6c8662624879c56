/* Walks a graph in order, and writes its steps. */
#include "ir/plan/resident.h"
#include "passes/lower/lowering.h"
#include "passes/target/cost.h"

/* A chain's kernels all run over its rows, and within those its columns. */
static const Layout *chain_layouts(Arena *arena, const Graph *graph)
{
    Layout *layouts = NEW_ARRAY(arena, Layout, graph->nodes.count);
    EACH_NODE (node, graph)
        layouts[node->id].axis = 1;
    return layouts;
}

static Lowering start(Lowerer *p, Lowering *outer, const Graph *graph, Block *block)
{
    Arena *arena = p->arena;
    int count = graph->nodes.count;
    return (Lowering){p,
                      outer,
                      graph,
                      block,
                      runs_as_chain(block) ? chain_layouts(arena, graph) : layouts_of(p, graph),
                      graph_uses(arena, graph),
                      NEW_ARRAY(arena, bool, count),
                      NEW_ARRAY(arena, bool, count),
                      NEW_ARRAY(arena, Place *, count),
                      NEW_ARRAY(arena, Addends, count),
                      .loop_terms = NEW_ARRAY(arena, Addend **, count)};
}

static void set_place(Lowering *l, const Node *node, Place place)
{
    l->places[node->id] = arena_copy(l->p->arena, &place, sizeof place);
}

static void lower_loop(Lowering *l, const Node *loop);

static void lower_terms(Lowering *l, const Node *node)
{
    for (int k = l->due[node->id].count; k-- > 0;) {
        Addend *term = l->due[node->id].items[k];
        if (term->sum->zeroed && term->place.buffer->remote)
            zero_remotely(l, term);
        else if (term->sum->zeroed)
            add_zero_kernel(l, term->sum);
        term->sum->zeroed = false;
        if (term->kind == TERM_DIRECT && node_family(term->node) == FAMILY_HEAVY)
            add_call(l, term);
        else if (term->kind != TERM_LOOP && term->node)
            add_term_kernel(l, term);
    }
}

static void lower_nodes(Lowering *l)
{
    EACH_NODE (node, l->graph)
        if (node->op == OP_TABLE)
            set_place(l, node, outside_place(l->p, BUFFER_TABLE, 0, node));
    add_own_sums(l);
    find_memory_operands(l);
    const bool *stored = choose_stored(l);
    if (l->overwrites.count)
        schedule_replacements(l, stored);
    EACH_NODE (node, l->graph) {
        int before = l->block->steps.count;
        make_offloads(l, node->id);
        if (stored[node->id]) {
            set_place(l, node, new_place(l, node, l->layouts[node->id].axis));
            add_value_kernel(l, node, l->places[node->id], l->p->sizes->zero, true);
        }
        lower_terms(l, node);
        if (node->op == OP_LOOP && l->uses[node->id])
            lower_loop(l, node);
        replace_variables(l, node->id);
        for (int k = before; k < l->block->steps.count; k++)
            l->block->steps.items[k].when = node->id;
    }
}

/* Nothing reads an output, so a step that writes one is needed only if the caller wants that. */
static void guard_outputs(Block *block)
{
    VEC_EACH (Step, step, block->steps) {
        const Buffer *written = step->kind == STEP_KERNEL ? step->kernel->stores.items->buffer
                                : step->kind == STEP_CALL ? step->call->c.buffer
                                                          : NULL;
        if (written && written->optional) {
            step->guard = GUARD_WANTED;
            step->output = written->index;
        }
    }
}

static void finish(Lowering *l)
{
    guard_outputs(l->block);
    fuse_kernels(l->p, l->block);
    elide_carry_copies(l->p->arena, l->block);
    clear_way_for_epilogues(l->p->arena, l->block);
    shape_kernels(l);
    schedule_fetches(l);
    if (l->p->options->target.borrows)
        make_room_for_copies(l);
    find_live_ranges(l->p->arena, l->block);
    settle_epilogues(l->block);
}

static Block *new_body(const Lowering *l, const Node *loop)
{
    enum { SAMPLED_TURNS = 24 };
    const Graph *graph = loop->attr.body;
    Block *body = NEW(l->p->arena, Block);
    int threads = l->block->threads, copies = graph->parallel ? (int)gradc_min(graph->count->high, threads) : 1;
    *body = (Block){.threads = copies > 1 ? 1 : threads,
                    .machine = l->block->machine,
                    .outer = l->block,
                    .index = graph->index,
                    .count = graph->count,
                    .copies = copies > 1 ? copies : 1,
                    .residence = choose_residence(l, loop),
                    .samples = turns_to_sample(graph, SAMPLED_TURNS)};
    if (body->residence == RESIDENT_IN_BLOCK && !l->block->residence)
        body->blocks = (int)gradc_min(graph->count->high, body->machine->resident_blocks);
    return body;
}

/* A remote value stays where it is, if the turns can fetch what they need of it. */
static Place passed_place(Lowering *l, const Node *operand, const Node *arg)
{
    Place place;
    if (lies_remote(l, operand) && find_place(l, operand, &place) &&
        (find_rows(&place, operand->shape, 0, &(Rows){0}) || reads_double_buffered(arg, &place)))
        return place;
    return operand_place(l, operand, -1);
}

static void pass_operands(Lowering *l, Lowering *inner, const Node *loop)
{
    const Graph *body = loop->attr.body;
    EACH_NODE (node, body) {
        if (node->op != OP_ARG || !inner->uses[node->id])
            continue;
        const Result *result = result_from(body, node->attr.arg.index);
        Place place = result ? l->loop_terms[loop->id][result - body->results.items]->place
                             : passed_place(l, loop->in[node->attr.arg.index], node);
        place.settled |= result && result->kind != RESULT_CARRY;
        set_place(inner, node, place);
    }
}

static void lower_loop(Lowering *l, const Node *loop)
{
    const Graph *body = loop->attr.body;
    Addend **terms = l->loop_terms[loop->id];
    Partials *partials = NEW_ARRAY(l->p->arena, Partials, body->results.count);
    for (int k = 0; k < body->results.count; k++) {
        partials[k] = open_partials(l, body, &body->results.items[k], terms[k]);
        terms[k]->place = VEC_LAST(partials[k].levels);
    }
    Lowering inner = start(l->p, l, body, new_body(l, loop));
    const Result *limit = loop_limit(body);
    if (limit)
        *(limit->value->op == OP_STOP ? &inner.block->stop : &inner.block->start) =
            terms[limit - body->results.items]->place.buffer;
    pass_operands(l, &inner, loop);
    if (l->p->options->pack)
        make_dense_copies(&inner, loop);
    if (inner.block->copies == 1)
        fetch_slices(&inner, loop);
    Nodes *scatters = NEW_ARRAY(l->p->arena, Nodes, body->results.count);
    bool *was_changing = NEW_ARRAY(l->p->arena, bool, body->results.count);
    for (int k = 0; k < body->results.count; k++) {
        const Result *result = &body->results.items[k];
        was_changing[k] = terms[k]->place.buffer->changing;
        terms[k]->place.buffer->changing = true;
        if (result->kind != RESULT_CARRY)
            (runs_as_chain(inner.block) ? add_chain_end : add_turn_sum)(&inner, result, terms[k]);
        else
            scatters[k] = prepare_carry(&inner, result, terms[k]);
    }
    lower_nodes(&inner);
    for (int k = 0; k < body->results.count; k++)
        join_partials_in_turn(&inner, &partials[k]);
    carry_values(&inner, terms, scatters);
    end_turn_transfers(&inner);
    finish(&inner);
    for (int k = body->results.count; k-- > 0;)
        terms[k]->place.buffer->changing = was_changing[k];
    place_block_space(inner.block, inner.block->peak_bytes);
    Buffer *space = new_buffer(l, l->block, NULL, inner.block->peak_bytes * inner.block->copies);
    space->role = inner.block->residence ? "loop space" : NULL;
    VEC_PUSH(l->p->arena, l->block->steps,
             (Step){.kind = STEP_LOOP, .node = loop, .body = inner.block, .scratch = space});
    VEC_EACH (Transfer *, send, inner.sends)
        add_transfer_step(l, STEP_AWAIT, loop, *send);
    for (int k = 0; k < body->results.count; k++)
        join_partials(l, &partials[k]);
}

static void add_result(Lowering *l, const Result *result)
{
    Lowerer *p = l->p;
    static const BufferKind kinds[] = {[RESULT_OUTPUT] = BUFFER_OUTPUT,
                                       [RESULT_STATE] = BUFFER_PENDING,
                                       [RESULT_GRADIENT] = BUFFER_GRADIENT,
                                       [RESULT_SCALAR] = BUFFER_SCALAR};
    BufferKind kind = kinds[result->kind];
    Place place = outside_place(p, kind, result->index, result->value);
    bool optional = kind == BUFFER_OUTPUT && p->options->for_callers && result->index != p->options->loss;
    if (optional && stages_ports(p))
        place = stage_output(l, result->value, place);
    else
        place.buffer->optional = optional;
    add_sum(l, result->value, place, kind == BUFFER_GRADIENT ? p->plan->add : p->sizes->zero);
}

static void add_argument(Lowering *l, const Node *node)
{
    bool input = node->attr.arg.kind == ARG_INPUT;
    BufferKind kind = input ? BUFFER_INPUT : node->attr.arg.kind == ARG_SCALAR ? BUFFER_SCALAR : BUFFER_VARIABLE;
    Place place = outside_place(l->p, kind, node->attr.arg.index, node);
    set_place(l, node, input && l->uses[node->id] && stages_ports(l->p) ? stage_input(l, node, place) : place);
}

static Lowering lower_root(Lowerer *p, const Graph *graph, Offloads offloads)
{
    Plan *plan = p->plan = NEW(p->arena, Plan);
    plan->root = NEW(p->arena, Block);
    *plan->root = (Block){.threads = p->options->threads, .machine = machine_of(&p->options->target), .copies = 1};
    plan->add = size_index("add", size_of(p->sizes, 2));
    Lowering l = start(p, NULL, graph, plan->root);
    l.offloads = offloads;
    EACH_NODE (node, graph)
        if (node->op == OP_ARG)
            add_argument(&l, node);
    VEC_EACH (Result, result, graph->results)
        if (result->kind != RESULT_TARGET)
            (result->kind == RESULT_VARIABLE ? add_replacement : add_result)(&l, result);
    lower_nodes(&l);
    deliver_outputs(&l);
    finish(&l);
    return l;
}

Plan *lower(Arena *arena, Sizes *sizes, const Graph *graph, const LowerOptions *options)
{
    Lowerer first = {.arena = arena, .sizes = sizes, .options = options};
    choose_layouts(&first, graph);
    Lowerer second = first;
    Lowering l = lower_root(&first, graph, (Offloads){0});
    Offloads offloads = options->offload > first.plan->offloaded_bytes ? choose_offloads(&l) : (Offloads){0};
    return offloads.count ? lower_root(&second, graph, offloads).p->plan : first.plan;
}
