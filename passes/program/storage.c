/* Lays out what lasts from call to call: values, then gradients, then the optimizers' slots, then pending states. Each
 * of the four keeps the same order, in which variables that are treated alike are neighbours. */
#include <stdlib.h>
#include <string.h>

#include "passes/lower/lower.h"
#include "passes/program/compose.h"
#include "passes/rewrite/rewrite.h"

int add_storage(Build *build, Storage storage, AxisOrder order)
{
    storage.trained = build->storage.count;
    VEC_PUSH(build->model->arena, build->storage, storage);
    VEC_PUSH(build->model->arena, build->orders, order);
    return storage.trained;
}

static int64_t own_bytes(const Storage *storage)
{
    return encoded_bytes(storage->variable.type, storage->variable.encoding, shape_bound(storage->variable.shape));
}

/* Encoded neighbours lie whole groups apart, so that a stack can reach them all. */
int64_t stored_bytes(const Storage *storage)
{
    const gradc_encoding encoding = storage->variable.encoding;
    if (gradc_has_scales(encoding))
        return gradc_round_up(own_bytes(storage), gradc_group_words(encoding) * GRADC_ALIGN);
    return aligned_bytes(own_bytes(storage));
}

int64_t storage_offset(const Storage *storage, Holding holding)
{
    return holding == OF_VALUES ? storage->value : holding == OF_GRADIENTS ? storage->gradient : storage->pending;
}

static void note_results(Build *build)
{
    Storage *storage = build->storage.items;
    for (int run = 0; run < build->runs.count; run++) {
        const Program *program = build->runs.items[run].program;
        for (int k = 0; program && k < program->graph->results.count; k++) {
            const Result *result = &program->graph->results.items[k];
            if (result->kind == RESULT_STATE && result->index < build->storage.count)
                storage[result->index].written |= 1u << run;
        }
        VEC_EACH (PendingPatch, pending, build->runs.items[run].patches) {
            storage[pending->state].written |= 1u << run;
            storage[pending->state].patched |= 1u << run;
        }
        for (int k = 0; program && program->derivatives && k < program->derivatives->wanted.count; k++)
            if (program->derivatives->wanted.items[k].kind == RESULT_GRADIENT)
                storage[program->derivatives->wanted.items[k].index].reached |= 1u << run;
    }
    for (int v = 0; v < build->storage.count; v++)
        for (int o = 0; o < build->updaters.count; o++)
            storage[v].updated |= (storage[v].reached >> build->updaters.items[o].run & 1) << o;
}

/* A slot that is shaped as its parameter is stored in the same order. */
static int add_slot(Build *build, int v, Variable state)
{
    bool alike = shape_equal(state.shape, build->storage.items[v].variable.shape);
    build->storage.items[v].slots++;
    build->slots++;
    return add_storage(build, (Storage){.variable = state}, alike ? build->orders.items[v] : row_major_order());
}

static void add_slots(Build *build, int v)
{
    build->storage.items[v].first_slot = build->storage.count;
    for (int o = 0; o < build->updaters.count; o++) {
        const Optimizer *optimizer = build->updaters.items[o].optimizer;
        if (!(build->storage.items[v].updated >> o & 1))
            continue;
        VEC_EACH (Variable, state, optimizer->rules[v]->states)
            add_slot(build, v, *state);
        if (optimizer->averages) {
            Variable copy = build->storage.items[v].variable;
            copy.name = state_label(build->model->arena, optimizer, "trained");
            copy.initial = NULL;
            const int slot = add_slot(build, v, copy);
            build->storage.items[v].trained = slot;
        }
    }
}

static Node *reading_trained(Copier *c, Node *node)
{
    const Build *build = c->context;
    if (node->op != OP_ARG || node->attr.arg.kind != ARG_VARIABLE)
        return NULL;
    return ir_arg(c->b, ARG_VARIABLE, build->storage.items[node->attr.arg.index].trained, node->type, node->shape);
}

/* Where a parameter is an average, training reads the weights behind it. */
static void read_trained(Build *build, Program *program)
{
    Builder b = {.arena = build->model->arena, .sizes = build->model->sizes};
    program->graph = copy_graph(&b, program->graph, reading_trained, build);
    Copier c = {.b = &b, .context = build};
    for (int k = 0; program->derivatives && k < program->derivatives->wanted.count; k++) {
        Derivative *wanted = &program->derivatives->wanted.items[k];
        wanted->arg = wanted->kind == RESULT_GRADIENT ? reading_trained(&c, (Node *)wanted->arg) : wanted->arg;
    }
}

/* The first variable that can be updated together with this one. */
static int leader_of(const Build *build, Map *leaders, int v)
{
    const Storage *storage = &build->storage.items[v];
    const UpdateRule *rules[GRADC_MOST_OPTIMIZERS] = {0};
    for (int o = 0; o < build->updaters.count; o++)
        rules[o] = storage->updated >> o & 1 ? build->updaters.items[o].optimizer->rules[v] : NULL;
    const Storage *known = map_get(leaders, rules, sizeof rules);
    if (known)
        return (int)(known - build->storage.items);
    bool stacks = storage->updated;
    for (int o = 0; o < build->updaters.count; o++)
        stacks &= !rules[o] || rule_is_elementwise(build->model->arena, rules[o]);
    if (stacks)
        *map_slot(build->model->arena, leaders, rules, sizeof rules) = (void *)storage;
    return v;
}

enum { KEY_IDLE, KEY_TYPE, KEY_ENCODING, KEY_UPDATED, KEY_WRITTEN, KEY_LEADER, KEY_SELF, KEYS };
typedef int64_t Key[KEYS];

static int by_key(const void *first, const void *second)
{
    const int64_t *a = first, *b = second;
    int k = 0;
    while (k < KEY_SELF && a[k] == b[k])
        k++;
    return (a[k] > b[k]) - (a[k] < b[k]);
}

static Banks form_banks(const Build *build)
{
    Arena *arena = build->model->arena;
    const int count = build->model->variables.count;
    Key *keys = NEW_ARRAY(arena, Key, count + 1);
    Map leaders = {0};
    for (int v = 0; v < count; v++) {
        const Storage *s = &build->storage.items[v];
        const Key key = {!s->updated,
                         s->variable.type,
                         s->variable.encoding,
                         s->updated,
                         s->written,
                         leader_of(build, &leaders, v),
                         v};
        memcpy(keys[v], key, sizeof key);
    }
    qsort(keys, (size_t)count, sizeof *keys, by_key);
    int *order = NEW_ARRAY(arena, int, count);
    Banks banks = {0};
    for (int at = 0; at < count; at++) {
        order[at] = (int)keys[at][KEY_SELF];
        if (keys[at][KEY_LEADER] == order[at])
            VEC_PUSH(arena, banks, (Bank){&order[at], 0});
        VEC_LAST(banks).count++;
    }
    return banks;
}

static int64_t reserve(Build *build, const Storage *storage, int64_t *tally)
{
    int64_t offset = build->arena_start;
    build->arena_start += stored_bytes(storage);
    if (tally)
        *tally += own_bytes(storage);
    return offset;
}

static int64_t reserve_on_tier(Build *build, const Storage *storage)
{
    build->offloaded_parameters += stored_bytes(storage);
    return build->offloaded_parameters - stored_bytes(storage);
}

typedef enum { REGION_VALUE, REGION_GRADIENT, REGION_SLOTS, REGION_PENDING, REGIONS } Region;

/* A state that runs only patch needs just one element there: see gradc_tensor_place. */
static int64_t reserve_pending(Build *build, const Storage *state)
{
    const Storage element = {.variable.type = state->variable.type};
    return reserve(build, state->written == state->patched ? &element : state, NULL);
}

static void lay_out_region(Build *build, Bank bank, Region region)
{
    Storage *storage = build->storage.items;
    ByteCounts *counts = &build->bytes;
    for (int slot = 0; slot < (region == REGION_SLOTS ? storage[*bank.members].slots : 1); slot++) {
        for (int k = 0; k < bank.count; k++) {
            Storage *s = &storage[bank.members[k]];
            if (s->borrowed && region != REGION_PENDING)
                continue;
            if (region == REGION_VALUE && build->orders.items[bank.members[k]].offloaded)
                s->value = reserve_on_tier(build, s);
            else if (region == REGION_VALUE)
                s->value = reserve(build, s, s->variable.role == ROLE_STATE ? &counts->states : &counts->parameters);
            else if (region == REGION_GRADIENT && s->variable.role == ROLE_PARAMETER && (build->grad || build->step))
                s->gradient = reserve(build, s, &counts->gradients);
            else if (region == REGION_SLOTS)
                storage[s->first_slot + slot].value =
                    reserve(build, &storage[s->first_slot + slot], &counts->optimizer);
            else if (region == REGION_PENDING && s->written)
                s->pending = reserve_pending(build, s);
        }
    }
}

static void number_settings(Build *build, Banks banks)
{
    build->scalars = GRADC_MEAN_AT(build->means);
    VEC_EACH (Bank, bank, banks) {
        for (int k = 0; k < bank->count && build->storage.items[*bank->members].updated; k++) {
            build->storage.items[bank->members[k]].settings = build->scalars;
            build->scalars += GRADC_SETTINGS;
        }
    }
}

Banks lay_out_storage(Build *build, const bool *offloaded)
{
    const Model *model = build->model;
    AxisOrder *orders = choose_variable_orders(model->arena, model, &build->target);
    for (int v = 0; v < model->variables.count; v++) {
        orders[v].offloaded = offloaded && offloaded[v];
        const bool borrowed = build->target.borrows && !orders[v].offloaded && !orders[v].encoding;
        if (borrowed || orders[v].offloaded)
            memcpy(orders[v].axis, row_major_order().axis, sizeof orders[v].axis);
        const int lent = borrowed ? v : 0;
        add_storage(build, (Storage){model->variables.items[v], lent, lent, .borrowed = borrowed}, orders[v]);
    }
    note_results(build);
    bool averages = false;
    for (int v = 0; v < model->variables.count; v++) {
        add_slots(build, v);
        averages |= build->storage.items[v].trained != v;
    }
    VEC_EACH (Run, run, build->runs)
        if (averages && run->training && run->program)
            read_trained(build, run->program);

    Banks banks = form_banks(build);
    for (Region region = 0; region < REGIONS; region++)
        VEC_EACH (Bank, bank, banks)
            lay_out_region(build, *bank, region);
    lay_out_fragments(build);
    number_settings(build, banks);
    return banks;
}
