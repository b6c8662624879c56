/* Each file of cases/ against PyTorch's results in fixtures/. TOPIC=order runs one file. */
#include <stdlib.h>

#include "tests/cuda/kit.h"
#include "tests/library/table.h"

CUDA_SUITE(library);

enum { BATCH = 12 }; /* cases in a model */

/* What a run gave, and what it is held against. */
typedef struct {
    const Table *table;
    const Model *model;
    Arguments arguments;
    Results results;
    const char *runner;
    int order;
} Replay;

/* "x" for "c12_x". */
static const char *unprefixed(const char *name)
{
    return strchr(name, '_') + 1;
}

static bool belongs(const char *name, const Row *row)
{
    char *end;
    return *name == 'c' && strtol(name + 1, &end, 10) == row->number && (!*end || *end == '_');
}

static const Scalar *given(const Table *table, const char *name, Shape shape, const int64_t *dims)
{
    const Saved *saved = find_saved(&table->fixture, "given", unprefixed(name));
    cr_assert(saved && saved->count == interpret_elements(shape, dims), "PyTorch has no '%s' of that size in %s",
              unprefixed(name), table->fixture.path);
    return saved->values;
}

static Replay start_replay(const Table *table, Rows rows, int order)
{
    const Model *model = load_text(model_text(table, rows, order));
    int64_t *dims = NEW_ARRAY(arena, int64_t, model->dims.count);
    const Scalar **inputs = NEW_ARRAY(arena, const Scalar *, model->inputs.count);
    const Scalar **variables = NEW_ARRAY(arena, const Scalar *, model->variables.count);
    VEC_EACH (Dim, dim, model->dims)
        if (dim->run_time)
            dims[size_symbol(dim->size)->number] = saved_values(&table->fixture, "given", dim->name)->i;
    for (int k = 0; k < model->inputs.count; k++)
        inputs[k] = given(table, model->inputs.items[k].name, model->inputs.items[k].shape, dims);
    for (int v = 0; v < model->variables.count; v++)
        variables[v] = v ? given(table, model->variables.items[v].name, model->variables.items[v].shape, dims)
                         : initial_value(model, v);
    Arguments arguments = make_sample(model, AT_BOUNDS);
    arguments.dims = dims, arguments.inputs = inputs, arguments.variables = variables;
    return (Replay){table, model, arguments, .order = order};
}

static bool has_shape(const Saved *saved, Shape shape, const int64_t *dims)
{
    bool same = saved->rank == shape.rank;
    for (int k = 0; same && k < shape.rank; k++)
        same = saved->shape[k] == value_at(shape.axis[k], dims);
    return same;
}

/* `got` is NULL for a gradient that nothing reaches. Returns whether the fixture has such a tensor. */
static bool compare(const Replay *replay, const Row *row, const char *group, const char *name, Type type, Shape shape,
                    const Scalar *got)
{
    const Fixture *fixture = &replay->table->fixture;
    const Saved *saved = find_saved(fixture, group, name);
    if (!saved)
        return false;
    const char *what = spell("%s, %s: %s/%s", row->title, replay->runner, group, name);
    cr_assert(saved->type == type && has_shape(saved, shape, replay->arguments.dims), "%s is %s, unlike PyTorch's",
              what, tensor_text(arena, type, shape));
    const Saved *loose = find_saved(fixture, "tolerance", group);
    const double scale = type_is_float(type) ? fmax(1, largest_magnitude(saved->values, saved->count)) : 0;
    expect_near(what, type, got ? got : NEW_ARRAY(arena, Scalar, saved->count), saved->values, saved->count,
                (loose ? loose->values->f : 1e-12) * scale);
    return true;
}

static void check_outputs(const Replay *replay, const Row *row)
{
    const Model *model = replay->model;
    for (int k = 0; k < model->outputs.count; k++) {
        const Port *port = &model->outputs.items[k];
        if (!belongs(port->name, row))
            continue;
        const char *by = strstr(port->name, "_by_");
        cr_expect(compare(replay, row, by ? spell("%d/1", row->number) : "value", by ? by + 4 : port->name + 1,
                          port->type, port->shape, replay->results.outputs[k]));
    }
}

static void check_gradients_and_states(const Replay *replay, const Row *row)
{
    const Model *model = replay->model;
    const char *gradients = spell("%d/%d", row->number, replay->order), *states = spell("%d/state", row->number);
    const Scalar *const *by_input = replay->results.outputs + model->outputs.count;
    int compared = 0;
    VEC_EACH (Port, port, model->inputs) {
        if (port->grad && belongs(port->name, row))
            compared += compare(replay, row, gradients, unprefixed(port->name), port->type, port->shape, *by_input);
        by_input += port->grad;
    }
    for (int v = 0; v < model->variables.count; v++) {
        const Variable *variable = &model->variables.items[v];
        const bool trained = variable->role == ROLE_PARAMETER;
        if (belongs(variable->name, row) && (trained || replay->order == 1))
            compared += compare(replay, row, trained ? gradients : states, unprefixed(variable->name), variable->type,
                                variable->shape, (trained ? replay->results.gradients : replay->results.states)[v]);
    }
    const Fixture *fixture = &replay->table->fixture;
    const int expected = count_saved(fixture, gradients) + (replay->order == 1 ? count_saved(fixture, states) : 0);
    cr_expect_eq(compared, expected, "%s: only %d of PyTorch's %d tensors were compared", row->title, compared,
                 expected);
}

static void check_rows(const Replay *replay, Rows rows)
{
    VEC_EACH (Row, row, rows) {
        check_outputs(replay, row);
        check_gradients_and_states(replay, row);
    }
}

static void interpret_rows(const Table *table, Rows rows)
{
    for (int order = 1; order <= 2; order++) {
        Replay replay = start_replay(table, rows, order);
        replay.runner = "interpreted";
        replay.results = results_of(replay.model, gradient_graph(replay.model, (TapePolicy){0}), &replay.arguments);
        check_rows(&replay, rows);
    }
}

static void run_compiled(Replay *replay, Rows rows, Library library, const char *runner)
{
    const int count = replay->model->variables.count;
    Instance instance = instance_open(&library, GRADC_ISA_BEST, 2);
    set_variables(&instance, replay->arguments.variables);
    replay->runner = runner;
    replay->results = (Results){call(&instance, GRADC_GRAD, &replay->arguments, ALL_OUTPUTS),
                                NEW_ARRAY(arena, const Scalar *, count), NEW_ARRAY(arena, const Scalar *, count)};
    for (int v = 0; v < count; v++) {
        replay->results.states[v] = get_variable(&instance, v);
        if (replay->model->variables.items[v].role == ROLE_PARAMETER)
            replay->results.gradients[v] = get_gradient(&instance, v);
    }
    check_rows(replay, rows);
    instance_close(&instance);
}

static Build *build_gradient(const Model *model, BuildOptions options)
{
    options.forward = options.step = false;
    return build_verified(model, options);
}

static void compile_rows(const Table *table, Rows rows)
{
    for (int order = 1; order <= (testing_everything() ? 2 : 1); order++) {
        Replay replay = start_replay(table, rows, order);
        const Build *smallest = build_gradient(replay.model, within(BUDGET_MIN));
        run_compiled(&replay, rows, link_build(smallest, best_isa(), WITH_CC), "on the CPU, in the least memory");
        if (!testing_everything())
            continue;
        const Build *fastest = build_gradient(replay.model, within(BUDGET_NONE));
        run_compiled(&replay, rows, link_build(fastest, best_isa(), WITH_CC), "on the CPU");
        run_compiled(&replay, rows, emulate(build_gradient(replay.model, on_gpu(BUDGET_NONE, 0))), "on CUDA");
    }
}

static void check_topics(void (*check)(const Table *, Rows), bool only_marked)
{
    Strings paths =
        list_files(source_path(spell("tests/library/cases/%s.txt", getenv("TOPIC") ? getenv("TOPIC") : "*")));
    VEC_EACH (const char *, path, paths) {
        const Table table = read_table(file_stem(*path));
        Rows batch = {0};
        VEC_EACH (Row, row, table.rows) {
            if (row->compiled || !only_marked)
                VEC_PUSH(arena, batch, *row);
            if (batch.count == BATCH || (batch.count && row == &VEC_LAST(table.rows))) {
                check(&table, batch);
                batch.count = 0;
            }
        }
    }
}

Test(library, interpreted)
{
    check_topics(interpret_rows, false);
}

Test(library, compiled)
{
    check_topics(compile_rows, !testing_everything());
}
