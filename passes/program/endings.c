/* What follows a run. Each check is a program of its own that ends in a verdict, so whatever lasts changes only in a
 * later program, and a call that fails changes nothing. Padding between tensors is zero, so spans take it in. */
#include <math.h>

#include "ir/plan/names.h"
#include "passes/program/compose.h"

typedef VEC(int) Spans;

static Builder start_graph(const Build *build, const Origin *origin)
{
    Builder b = {.arena = build->model->arena, .sizes = build->model->sizes, .origin = origin};
    ir_start(&b);
    return b;
}

/* NULL if the graph does nothing. */
static Program *end_graph(Build *build, const Builder *b, const char *owner, const char *name)
{
    name = arena_printf(b->arena, "%s%s%s", owner, *owner ? "_" : "", name);
    return b->graph->results.count ? add_program(build, (Program){name, b->graph, .plain = true}) : NULL;
}

static Node *read_variable(const Build *build, Builder *b, int v)
{
    const Variable *variable = &build->storage.items[v].variable;
    return ir_arg(b, ARG_VARIABLE, v, variable->type, variable->shape);
}

static Node *read_scalar(Builder *b, int index)
{
    return ir_arg(b, ARG_SCALAR, index, TYPE_F64, (Shape){0});
}

static Node *times(Builder *b, Node *x, double factor)
{
    return ir_binary(b, OP_MUL, x, ir_number(b, x->type, factor));
}

static Node *is_below(Builder *b, Node *x, double limit)
{
    return ir_binary(b, OP_LT, x, ir_number(b, x->type, limit));
}

static Node *total(Builder *b, Node *x)
{
    return ir_cast(b, ir_squeeze(b, ir_reduce(b, OP_SUM, x, AXIS(0)), AXIS(0)), TYPE_F64);
}

static void give_verdict(Builder *b, int verdict, Node *sound, gradc_status otherwise)
{
    ir_result(b, RESULT_SCALAR, verdict,
              ir_select(b, sound, ir_number(b, TYPE_F64, GRADC_OK), ir_number(b, TYPE_F64, otherwise)));
}

/* ---- Spans ---- */

/* From `first` on, with the name of `count` variables. */
static int add_span(Build *build, int first, int count, Holding part, Shape shape, AxisOrder order)
{
    static const char *const words[] = {"", " gradient", " next"};
    const Storage *storage = &build->storage.items[first];
    Variable span = storage->variable;
    span.shape = shape;
    span.name = arena_printf(build->model->arena, count > 1 ? "%s%s and %d more" : "%s%s", storage_name(build, first),
                             words[part], count - 1);
    return add_storage(build, (Storage){span, storage_offset(storage, part), .slots = 0}, order);
}

static Size padded_elements(const Build *build, int v, int64_t bytes)
{
    return size_of(build->model->sizes, bytes / type_bytes(build->storage.items[v].variable.type));
}

/* A borrowed state has no neighbours and no padding, so it stands for itself. */
static Spans borrowed_states(Build *build, int run, Holding part)
{
    Spans spans = {0};
    for (int v = 0; v < build->model->variables.count; v++) {
        const Storage s = build->storage.items[v];
        if ((s.written & ~s.patched) >> run & 1)
            VEC_PUSH(build->model->arena, spans,
                     part == OF_VALUES ? v : add_span(build, v, 1, part, s.variable.shape, row_major_order()));
    }
    return spans;
}

/* A flat span for each stretch of variables of one type that the run writes whole: states, or else gradients. */
static Spans flat_spans(Build *build, Banks banks, int run, bool states, Holding part)
{
    if (build->target.borrows)
        return borrowed_states(build, run, part);
    Spans spans = {0};
    for (int at = 0, end; at < banks.count; at = end + (end == at)) {
        const int first = *banks.items[at].members;
        int64_t bytes = 0;
        int count = 0;
        for (end = at; end < banks.count; end++) {
            const Storage *s = &build->storage.items[*banks.items[end].members];
            if (!((states ? s->written & ~s->patched : s->reached) >> run & 1) ||
                s->variable.type != build->storage.items[first].variable.type)
                break;
            bytes += stored_bytes(s) * banks.items[end].count;
            count += banks.items[end].count;
        }
        if (bytes)
            VEC_PUSH(build->model->arena, spans,
                     add_span(build, first, count, part, (Shape){1, {padded_elements(build, first, bytes)}},
                              row_major_order()));
    }
    return spans;
}

/* ---- States ---- */

static Node *read_fragment(Build *build, Builder *b, int fragment)
{
    const int v = build->model->variables.count + build->slots + fragment;
    return read_variable(
        build, b, add_span(build, v, 1, OF_PENDING, build->storage.items[v].variable.shape, build->orders.items[v]));
}

/* `so_far` may be NULL. */
static Node *add_nans(Builder *b, Node *so_far, Node *x)
{
    const Axes all = ALL_AXES(x->shape.rank);
    Node *nans = ir_reduce(b, OP_SUM, ir_cast(b, ir_binary(b, OP_NE, x, x), x->type), all);
    nans = ir_cast(b, ir_squeeze(b, nans, all), TYPE_F64);
    return so_far ? ir_binary(b, OP_ADD, so_far, nans) : nans;
}

/* Counts them for the state of these patches, which lie side by side, and leaves a mark by which to name it. */
static Node *nans_in_patches(Build *build, Builder *b, const PendingPatch *first, const PendingPatch *end)
{
    Node *nans = NULL;
    for (const PendingPatch *pending = first; pending < end && pending->state == first->state; pending++)
        nans = add_nans(b, nans, read_fragment(build, b, pending->values));
    const Type type = first->patch->values->type;
    ir_result(b, RESULT_STATE, first->state,
              ir_select(b, is_below(b, nans, 1), ir_number(b, type, 0), ir_number(b, type, NAN)));
    return nans;
}

static Program *check_states(Build *build, const Run *run, Spans pending)
{
    Builder b = start_graph(build, NULL);
    Node *nans = NULL;
    VEC_EACH (int, span, pending) {
        b.origin = build->storage.items[*span].variable.origin;
        Node *x = read_variable(build, &b, *span);
        nans = type_is_float(x->type) ? add_nans(&b, nans, x) : nans;
    }
    VEC_EACH (PendingPatch, first, run->patches) {
        if (!type_is_float(first->patch->values->type) ||
            (first > run->patches.items && first[-1].state == first->state))
            continue;
        b.origin = build->storage.items[first->state].variable.origin;
        Node *own = nans_in_patches(build, &b, first, run->patches.items + run->patches.count);
        nans = nans ? ir_binary(&b, OP_ADD, nans, own) : own;
    }
    if (nans)
        give_verdict(&b, GRADC_STATES_VERDICT, is_below(&b, nans, 1), GRADC_STATE_NAN);
    return end_graph(build, &b, run->program->name, "check_states");
}

static void commit_patch(Build *build, Builder *b, const PendingPatch *pending)
{
    Patch patch = *pending->patch;
    b->origin = build->storage.items[pending->state].variable.origin;
    patch.before = read_variable(build, b, pending->state);
    patch.values = read_fragment(build, b, pending->values);
    for (int k = 0; k < patch.values->shape.rank; k++)
        patch.at[k].index = pending->indices[k] < 0 ? NULL : read_fragment(build, b, pending->indices[k]);
    ir_result(b, RESULT_TARGET, pending->state, ir_patch_target(b, &patch));
    ir_result(b, RESULT_VARIABLE, pending->state, patch.values);
}

static void compose_commit(Build *build, Banks banks, int number)
{
    Run *run = &build->runs.items[number];
    const Spans pending = flat_spans(build, banks, number, true, OF_PENDING);
    const Spans values = flat_spans(build, banks, number, true, OF_VALUES);
    run->check = run->training ? check_states(build, run, pending) : NULL;
    Builder b = start_graph(build, NULL);
    for (int k = 0; k < pending.count; k++) {
        b.origin = build->storage.items[values.items[k]].variable.origin;
        ir_result(&b, RESULT_VARIABLE, values.items[k], read_variable(build, &b, pending.items[k]));
    }
    VEC_EACH (PendingPatch, patch, run->patches)
        commit_patch(build, &b, patch);
    run->commit = end_graph(build, &b, run->program->name, "commit");
}

/* ---- Gradients ---- */

/* A second sum of squares, in a large unit, stands in where the first overflows. */
static Node *length_of(Builder *b, Node *x)
{
    const double unit = x->type == TYPE_F64 ? 0x1p600 : 0x1p80;
    Node *shrunk = times(b, x, 1 / unit);
    Node *squares = total(b, ir_binary(b, OP_MUL, x, x)), *in_units = total(b, ir_binary(b, OP_MUL, shrunk, shrunk));
    return ir_select(b, is_below(b, squares, INFINITY), ir_unary(b, OP_SQRT, squares),
                     times(b, ir_unary(b, OP_SQRT, in_units), unit));
}

static Node *hypotenuse(Builder *b, Node *x, Node *y)
{
    Node *large = ir_binary(b, OP_MAXIMUM, x, y), *ratio = ir_binary(b, OP_DIVZ, ir_binary(b, OP_MINIMUM, x, y), large);
    Node *square = ir_binary(b, OP_ADD, ir_binary(b, OP_MUL, ratio, ratio), ir_number(b, TYPE_F64, 1));
    return ir_binary(b, OP_MUL, large, ir_unary(b, OP_SQRT, square));
}

/* Refuses gradients that are not finite, and finds the factor that clips their norm, as clip_grad_norm_ does. */
static Program *measure_gradients(Build *build, const Updater *updater)
{
    const Optimizer *optimizer = updater->optimizer;
    Builder b = start_graph(build, optimizer->origin);
    Node *norm = NULL;
    VEC_EACH (int, span, updater->gradients) {
        Node *x = read_variable(build, &b, *span);
        Node *length = optimizer->clip_norm < 0 ? total(&b, ir_binary(&b, OP_SUB, x, x)) : length_of(&b, x);
        norm = !norm                      ? length
               : optimizer->clip_norm < 0 ? ir_binary(&b, OP_ADD, norm, length)
                                          : hypotenuse(&b, norm, length);
    }
    if (norm)
        give_verdict(&b, GRADC_GRADIENTS_VERDICT, is_below(&b, norm, INFINITY), GRADC_GRADIENT_NOT_FINITE);
    if (norm && optimizer->clip_norm >= 0) {
        Node *share = ir_binary(&b, OP_DIV, ir_number(&b, TYPE_F64, optimizer->clip_norm),
                                ir_binary(&b, OP_ADD, norm, ir_number(&b, TYPE_F64, 1e-6)));
        ir_result(&b, RESULT_SCALAR, GRADC_FACTOR, ir_binary(&b, OP_MINIMUM, share, ir_number(&b, TYPE_F64, 1)));
    }
    return end_graph(build, &b, optimizer->name, "measure");
}

/* The factor for huge gradients may be too small for their type, so it is applied in two parts. */
static Node *clipped(Builder *b, Node *gradient)
{
    Node *factor = read_scalar(b, GRADC_FACTOR);
    Node *first =
        ir_select(b, is_below(b, factor, 0x1p-60), ir_number(b, TYPE_F64, 0x1p-60), ir_number(b, TYPE_F64, 1));
    gradient = ir_binary(b, OP_MUL, gradient, ir_cast(b, first, gradient->type));
    return ir_binary(b, OP_MUL, gradient, ir_cast(b, ir_binary(b, OP_DIV, factor, first), gradient->type));
}

/* For a rank's share of an average. A share of 0 gives 0, whatever the gradients hold. */
static Program *scale_gradients(Build *build, const Updater *updater)
{
    Builder b = start_graph(build, updater->optimizer->origin);
    VEC_EACH (int, span, updater->gradients) {
        Node *x = read_variable(build, &b, *span);
        ir_result(&b, RESULT_VARIABLE, *span,
                  ir_binary(&b, OP_MULZ, ir_cast(&b, read_scalar(&b, GRADC_FACTOR), x->type), x));
    }
    return end_graph(build, &b, updater->optimizer->name, "scale");
}

/* ---- The update ---- */

typedef struct {
    Build *build;
    Builder *b;
    Bank bank;
    bool stacked;
} Banked;

/* That part of the bank's members, or of their slots, where `first` is the first one's. */
static Node *read_bank(const Banked *of, int first, Holding part)
{
    Build *build = of->build;
    const Storage *storage = &build->storage.items[first];
    const Shape rows = {2,
                        {size_of(of->b->sizes, of->bank.count), padded_elements(build, first, stored_bytes(storage))}};
    return read_variable(build, of->b,
                         add_span(build, first, of->bank.count, part, of->stacked ? rows : storage->variable.shape,
                                  of->stacked ? row_major_order() : build->orders.items[first]));
}

static Node *read_setting(const Banked *of, int setting)
{
    Sizes *sizes = of->b->sizes;
    const int first = of->build->storage.items[*of->bank.members].settings;
    const Shape shape = {2, {size_of(sizes, of->bank.count), size_of(sizes, GRADC_SETTINGS)}};
    Node *column =
        ir_slice(of->b, ir_arg(of->b, ARG_SCALAR, first, TYPE_F64, shape), 1, size_of(sizes, setting), sizes->one, 1);
    return of->stacked ? column : ir_reshape(of->b, column, (Shape){0});
}

static void update_bank(const Banked *of, const Optimizer *optimizer, int first_slot)
{
    Builder *b = of->b;
    const int v = *of->bank.members;
    const UpdateRule *rule = optimizer->rules[v];
    b->origin = optimizer->origin;
    Node **inputs = NEW_ARRAY(b->arena, Node *, RULE_INPUTS + rule->states.count);
    inputs[RULE_PARAMETER] = read_bank(of, of->build->storage.items[v].trained, OF_VALUES);
    inputs[RULE_AVERAGE] = optimizer->averages ? read_bank(of, v, OF_VALUES) : NULL;
    Node *gradient = read_bank(of, v, OF_GRADIENTS), *decay = read_setting(of, GRADC_WEIGHT_DECAY);
    inputs[RULE_GRADIENT] = optimizer->clip_norm < 0 ? gradient : clipped(b, gradient);
    inputs[RULE_LR] = ir_binary(b, OP_MUL, read_scalar(b, GRADC_LR), read_setting(of, GRADC_LR_SCALE));
    inputs[RULE_WEIGHT_DECAY] =
        ir_select(b, is_below(b, decay, 0), ir_number(b, TYPE_F64, optimizer->weight_decay), decay);
    inputs[RULE_STEP] = read_scalar(b, GRADC_STEP_NUMBER);
    for (int k = 0; k < rule->states.count; k++)
        inputs[RULE_INPUTS + k] = read_bank(of, first_slot + k, OF_VALUES);
    Node **next = apply_rule(b, rule, inputs, of->stacked);
    for (int k = 0; k < RULE_INPUTS + rule->states.count; k++)
        if (next[k] && next[k] != inputs[k])
            ir_result(b, RESULT_VARIABLE, inputs[k]->attr.arg.index, next[k]);
}

/* Its slots follow those of the earlier optimizers. */
static int first_slot_of(const Build *build, int v, int updater)
{
    int slot = build->storage.items[v].first_slot;
    for (int o = 0; o < updater; o++)
        if (build->storage.items[v].updated >> o & 1)
            slot += build->updaters.items[o].optimizer->rules[v]->states.count;
    return slot;
}

static Program *update_parameters(Build *build, Banks banks, int updater)
{
    const Optimizer *optimizer = build->updaters.items[updater].optimizer;
    Builder b = start_graph(build, optimizer->origin);
    VEC_EACH (Bank, bank, banks) {
        const int v = *bank->members;
        if (build->storage.items[v].updated >> updater & 1 && stored_bytes(&build->storage.items[v]))
            update_bank(&(Banked){build, &b, *bank, rule_is_elementwise(b.arena, optimizer->rules[v])}, optimizer,
                        first_slot_of(build, v, updater));
    }
    return end_graph(build, &b, optimizer->name, "update");
}

void compose_endings(Build *build, Banks banks)
{
    for (int run = 0; run < build->runs.count; run++)
        if (build->runs.items[run].program)
            compose_commit(build, banks, run);
    for (int o = 0; o < build->updaters.count; o++) {
        Updater *updater = &build->updaters.items[o];
        const Spans gradients = flat_spans(build, banks, updater->run, false, OF_GRADIENTS);
        VEC_EACH (int, span, gradients)
            VEC_PUSH(build->model->arena, updater->gradients, *span);
        updater->scale = scale_gradients(build, updater);
        updater->measure = measure_gradients(build, updater);
        updater->update = update_parameters(build, banks, o);
    }
}
