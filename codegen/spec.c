#include "codegen/spec.h"

#include <inttypes.h>

#include "codegen/fields.h"
#include "codegen/method.h"
#include "codegen/rows.h"

/* C has no empty array, so a table of nothing is NULL. */
static const char *emit_table(Emitter *e, const char *type, const char *name, const Emitter *rows)
{
    if (!rows->text.length)
        return "NULL";
    emit_open(e, "static const %s %s[] =", type, name);
    emit_rows(e, rows);
    emit_close(e, ";");
    return name;
}

static const char *program_name(Unit *unit, const Program *program)
{
    return program ? emit_program(unit, program) : "NULL";
}

static const char *number(Arena *arena, double value)
{
    return c_literal(arena, TYPE_F64, (Scalar){.f = value});
}

static void emit_tensors(Emitter *e, Unit *unit, Emitter *fields)
{
    static const char *const roles[] = {"GRADC_PARAMETER", "GRADC_FROZEN", "GRADC_STATE"};
    const Build *build = unit->build;
    Emitter tensors = emitter_new(unit->arena, 1), places = tensors;
    for (int v = 0; v < build->model->variables.count + build->slots; v++) {
        const Storage *s = &build->storage.items[v];
        const Variable *variable = &s->variable;
        const bool offloaded = build->orders.items[v].offloaded;
        Text shape = {.arena = unit->arena}, order = shape;
        for (int k = 0; k < variable->shape.rank || !k; k++) {
            list_add(&shape, "%" PRId64, variable->shape.rank ? variable->shape.axis[k]->high : 0);
            list_add(&order, "%d", build->orders.items[v].axis[k]);
        }
        emit_line(&tensors, "{%s, %s, %s, %d, {%s}},", c_string(unit->arena, variable->name), roles[variable->role],
                  c_runtime_type(variable->type), variable->shape.rank, text_string(&shape));
        emit_line(&places,
                  "{%" PRId64 ", %" PRId64 ", %" PRId64 ", %" PRId64
                  ", %u, %u, %u, %u, %d, %d, %d, {%s}, %s, %s, %" PRId64 ", %" PRId64 ", %" PRId64 ", %d},",
                  offloaded ? 0 : s->value, s->gradient, s->pending,
                  offloaded ? 0 : build->storage.items[s->trained].value, s->written, s->patched, s->reached,
                  s->updated, s->settings, s->first_slot, s->slots, text_string(&order), program_name(unit, s->initial),
                  c_encoding(variable->encoding), s->piece, s->piece ? build->arena_start + s->piece_offset : 0,
                  offloaded ? 1 + s->value : 0, s->borrowed);
    }
    emit_line(fields, ".tensor_count = %d, .slot_count = %d,", build->model->variables.count, build->slots);
    emit_line(fields, ".tensors = %s,", emit_table(e, "gradc_tensor_info", "tensors", &tensors));
    emit_line(fields, ".places = %s,", emit_table(e, "gradc_tensor_place", "places", &places));
    emit_line(fields, ".has_gradients = %d,", build->grad || build->step);
    emit_line(fields, ".carries_state = %d,", model_carries_state(build->model));
    emit_line(fields, ".borrows = %d,", build->target.borrows);
}

static int count_run_time_dims(const Model *model)
{
    int count = 0;
    VEC_EACH (Dim, dim, model->dims)
        count += dim->run_time;
    return count;
}

static const char *emit_dims(Emitter *e, const Model *model)
{
    Emitter rows = emitter_new(model->arena, 1);
    for (int fixed = 0; fixed < 2; fixed++)
        VEC_EACH (Dim, dim, model->dims)
            if (dim->run_time != fixed)
                emit_line(&rows, "{%s, %" PRId64 ", %" PRId64 "},", c_string(model->arena, dim->name), dim->size->low,
                          dim->size->high);
    return emit_table(e, "gradc_dim", "dims", &rows);
}

static void emit_ports(Emitter *e, const Build *build, Ports ports, BufferKind kind, Emitter *fields)
{
    Arena *arena = build->model->arena;
    const char *word = kind == BUFFER_INPUT ? "input" : "output";
    const unsigned *uses = port_uses(build, kind, ports.count);
    Emitter rows = emitter_new(arena, 1);
    for (int p = 0; p < ports.count; p++) {
        const Port *port = &ports.items[p];
        Text axes = {.arena = arena};
        for (int k = 0; k < port->shape.rank; k++)
            list_add(
                &axes, "%s",
                c_string(arena, port->axis_names[k] ? port->axis_names[k] : size_text(arena, port->shape.axis[k])));
        emit_line(&rows, "{%s, %s, %d, {%s}, %u},", c_string(arena, port->name), c_runtime_type(port->type),
                  port->shape.rank, axes.length ? text_string(&axes) : "0", uses[p]);
    }
    emit_line(fields, ".%ss = %s,", word, emit_table(e, "gradc_port", arena_printf(arena, "%s_ports", word), &rows));
}

static const char *name_size(const Symbol *symbol, void *arena)
{
    return symbol->kind == SYMBOL_DIM ? arena_printf(arena, "sizes[%d]", symbol->number) : NULL;
}

static void emit_shapes(Emitter *e, const Ports *lists)
{
    Arena *arena = e->text.arena;
    emit_function(e, "static void port_shape(int port, const int64_t *sizes, int64_t *shape)");
    emit_line(e, "(void)port, (void)sizes, (void)shape;");
    int number = 0;
    for (int side = 0; side < 2; side++) {
        VEC_EACH (Port, port, lists[side]) {
            Text axes = {.arena = arena};
            for (int k = 0; k < port->shape.rank; k++)
                list_add(&axes, "shape[%d] = %s", k, size_code(arena, port->shape.axis[k], name_size, arena));
            if (axes.length)
                emit_line(e, "if (port == %d)\n        %s;", number, text_string(&axes));
            number++;
        }
    }
    emit_close(e, "");
}

static void emit_requirements(Emitter *e, const Model *model)
{
    Arena *arena = model->arena;
    emit_function(e, "static const char *refuse_sizes(bool training, const int64_t *sizes)");
    emit_line(e, "(void)training, (void)sizes;");
    for (int training = 0; training < 2; training++) {
        VEC_EACH (Requirement, requirement, (training ? &model->training : &model->evaluation)->requirements) {
            const char *place = place_text(arena, requirement->origin);
            emit_line(e, "if (%straining && %s %s 0)", training ? "" : "!",
                      size_code(arena, requirement->size, name_size, arena), requirement->zero ? "!=" : "<");
            emit_line(
                e, "    return %s;",
                c_string(arena, arena_printf(arena, "%s: %s", place ? place : "the model", requirement->message)));
        }
    }
    emit_line(e, "return NULL;");
    emit_close(e, "");
}

static void emit_optimizer(Emitter *e, Unit *unit, int number_of, Emitter *rows)
{
    const Updater *updater = &unit->build->updaters.items[number_of];
    Arena *arena = unit->arena;
    Emitter spans = emitter_new(arena, 1);
    VEC_EACH (int, span, updater->gradients) {
        const Storage *s = &unit->build->storage.items[*span];
        emit_line(&spans, "{%s, %" PRId64 ", %" PRId64 "},", c_runtime_type(s->variable.type), s->value,
                  shape_bound(s->variable.shape));
    }
    const char *gradients =
        emit_table(e, "gradc_gradient_span", arena_printf(arena, "gradient_spans_%d", number_of), &spans);
    const char *scale = program_name(unit, updater->scale), *measure = program_name(unit, updater->measure);
    emit_line(rows, "{%s, %s, %d, %d, %d, %s, %s, %s, %s},", c_string(arena, updater->optimizer->name),
              number(arena, updater->optimizer->lr), updater->run, updater->count_run, updater->gradients.count,
              gradients, scale, measure, program_name(unit, updater->update));
}

static void emit_optimizers(Emitter *e, Unit *unit, Emitter *fields)
{
    const Build *build = unit->build;
    Arena *arena = unit->arena;
    Emitter rows = emitter_new(arena, 1), label_rows = rows;
    Text kind = {.arena = arena};
    for (int o = 0; o < build->updaters.count; o++) {
        emit_optimizer(e, unit, o, &rows);
        list_add(&kind, "%s", build->updaters.items[o].optimizer->module);
    }
    Strings labels = {0};
    for (int slot = 0; slot < build->slots; slot++)
        string_number(arena, &labels, build->storage.items[build->model->variables.count + slot].variable.name);
    VEC_EACH (const char *, label, labels)
        emit_line(&label_rows, "%s,", c_string(arena, *label));
    emit_line(fields, ".mean_count = %d, .scalar_count = %d, .optimizer_count = %d, .label_count = %d,", build->means,
              build->scalars, build->updaters.count, labels.count);
    emit_line(fields, ".optimizers = %s,", emit_table(e, "gradc_optimizer", "optimizers", &rows));
    emit_line(fields, ".optimizer_kind = %s,",
              build->step ? c_string(arena, arena_printf(arena, "%.*s", GRADC_KIND_BYTES - 1, text_string(&kind)))
                          : "NULL");
    emit_line(fields, ".labels = %s,", emit_table(e, "char *const", "labels", &label_rows));
}

static const char *culprit_text(const Model *model, const Node *culprit)
{
    const int index = culprit->attr.arg.index;
    if (culprit->op != OP_ARG)
        return arena_printf(model->arena, "at %s", place_text(model->arena, culprit->origin));
    if (culprit->attr.arg.kind == ARG_INPUT)
        return arena_printf(model->arena, "in input '%s'", model->inputs.items[index].name);
    const Variable *variable = &model->variables.items[index];
    return arena_printf(model->arena, "in %s '%s'", variable->role == ROLE_STATE ? "state" : "parameter",
                        variable->name);
}

static const char *emit_culprits(Emitter *e, const Build *build)
{
    Arena *arena = build->model->arena;
    Emitter rows = emitter_new(arena, 1);
    VEC_EACH (Node *, culprit, build->culprits)
        emit_line(&rows, "%s,", c_string(arena, culprit_text(build->model, *culprit)));
    return emit_table(e, "char *const", "culprits", &rows);
}

static void emit_runs(Emitter *e, Unit *unit, Emitter *fields)
{
    Emitter runs = emitter_new(unit->arena, 1), faults = runs, optimizers = runs;
    VEC_EACH (Run, run, unit->build->runs) {
        const char *program = program_name(unit, run->program), *check = program_name(unit, run->check);
        emit_line(&runs, "{%s, %d, %s, %s, %s},", run->training ? "true" : "false", run->means, program, check,
                  program_name(unit, run->commit));
    }
    emit_optimizers(e, unit, &optimizers);
    VEC_EACH (const char *, fault, unit->faults)
        emit_line(&faults, "%s,", *fault);
    emit_line(fields, ".faults = %s,", emit_table(e, "gradc_fault", "faults", &faults));
    emit_line(fields, ".culprits = %s,", emit_culprits(e, unit->build));
    emit_line(fields, ".runs = %s,", emit_table(e, "gradc_run", "runs", &runs));
    text_add(&fields->text, text_string(&optimizers.text));
}

/* A .cu file needs every field, in order. */
void emit_spec(Emitter *e, Unit *unit, const char *name)
{
    const Build *build = unit->build;
    const Model *model = build->model;
    const Ports ports[] = {{model->inputs.items, model->inputs.count, 0}, output_fields(model)};
    Emitter fields = emitter_new(unit->arena, 1);
    emit_line(&fields, ".name = %s,", c_string(unit->arena, name));
    emit_line(&fields, ".bytes = %" PRId64 ",", build->bytes.total);
    emit_line(&fields, ".tensor_bytes = %" PRId64 ",", build->arena_start + build->arena_bytes);
    emit_line(&fields, ".lasting_bytes = %" PRId64 ",", build->arena_start);
    emit_line(&fields, ".backend = gradc_%s_backend,", build->target.cuda ? "gpu" : uses_disk(build) ? "disk" : "cpu");
    emit_line(&fields, build->pool_threads < build->threads ? ".threads = %d," : ".threads = GRADC_THREADS,",
              build->pool_threads);
    emit_line(&fields, build->target.cuda ? ".kernels = NULL, .gpu = &gpu_spec," : ".kernels = choose_kernels,");
    emit_tensors(e, unit, &fields);
    int sizes = count_run_time_dims(model);
    emit_line(&fields, ".size_count = %d, .fixed_count = %d, .input_count = %d, .output_count = %d,", sizes,
              model->dims.count - sizes, ports[0].count, ports[1].count);
    emit_line(&fields, ".dims = %s,", emit_dims(e, model));
    emit_ports(e, build, ports[0], BUFFER_INPUT, &fields);
    emit_ports(e, build, ports[1], BUFFER_OUTPUT, &fields);
    emit_line(&fields, ".loss = %d,", model->has_loss ? model->outputs.count - 1 : -1);
    emit_line(&fields, ".shape = port_shape,");
    emit_line(&fields, ".refuse_sizes = refuse_sizes,");
    emit_shapes(e, ports);
    emit_requirements(e, model);
    emit_runs(e, unit, &fields);
    if (build->offloaded_bytes || build->target.cuda)
        emit_line(&fields, ".tier_bytes = %" PRId64 ",", build->offloaded_bytes);
    emit_open(e, "static const gradc_spec spec =");
    emit_all(e, &fields);
    emit_close(e, ";");
}
