#include "tests/compiler/fixture.h"

#include <unistd.h>

#include "runtime/file.h"
#include "runtime/safetensors.h"

Fixture read_fixture(const char *path)
{
    Fixture fixture = {.path = path};
    Text whole = read_bytes(path);
    int file;
    uint64_t bytes;
    cr_assert_eq(gradc_file_open(path, &file, &bytes), 0);
    gradc_header header;
    gradc_header_start(&header, file, bytes);
    for (gradc_stored stored; gradc_header_next(&header, &stored);) {
        cr_assert_leq(stored.dtype, GRADC_F64);
        Saved *saved = NEW(arena, Saved);
        size_t size = stored.end - stored.begin;
        *saved = (Saved){(Type)stored.dtype, stored.rank, .count = (int64_t)(size / gradc_type_bytes(stored.dtype))};
        memcpy(saved->shape, stored.shape, sizeof saved->shape);
        saved->values = from_bytes(saved->type, arena_copy(arena, whole.bytes + header.data_start + stored.begin, size),
                                   saved->count);
        *map_slot(arena, &fixture.tensors, stored.name, strlen(stored.name)) = saved;
        VEC_PUSH(arena, fixture.names, spell("%s", stored.name));
    }
    close(file);
    cr_assert(!header.json.problem && !header.json.error && fixture.names.count, "cannot read %s", path);
    return fixture;
}

int count_saved(const Fixture *fixture, const char *group)
{
    int count = 0;
    VEC_EACH (const char *, name, fixture->names)
        count += !strncmp(*name, group, strlen(group)) && (*name)[strlen(group)] == '/';
    return count;
}

const Saved *find_saved(const Fixture *fixture, const char *group, const char *name)
{
    const char *key = spell("%s/%s", group, name);
    return map_get(&fixture->tensors, key, strlen(key));
}

const Scalar *saved_values(const Fixture *fixture, const char *group, const char *name)
{
    const Saved *saved = find_saved(fixture, group, name);
    cr_assert(saved, "%s has no %s/%s", fixture->path, group, name);
    return saved->values;
}

static Arguments arguments_of(const Fixture *fixture, const Model *model)
{
    int64_t *dims = NEW_ARRAY(arena, int64_t, model->dims.count);
    const Scalar **inputs = NEW_ARRAY(arena, const Scalar *, model->inputs.count);
    VEC_EACH (Dim, dim, model->dims)
        if (dim->run_time)
            dims[size_symbol(dim->size)->number] = saved_values(fixture, "size", dim->name)->i;
    for (int k = 0; k < model->inputs.count; k++)
        inputs[k] = saved_values(fixture, "input", model->inputs.items[k].name);
    return (Arguments){.dims = dims, .inputs = inputs};
}

/* Returns whether the file has such a tensor. */
static bool compare(const Fixture *fixture, const Instance *instance, const char *group, const char *name,
                    const Scalar *got, int64_t count)
{
    const Saved *saved = find_saved(fixture, group, name);
    if (!saved)
        return false;
    const char *key = spell("%s/%s", group, name);
    cr_assert_eq(saved->count, count, "%s", key);
    expect_near(spell("%s, against PyTorch: %s", instance->title, key), saved->type, got, saved->values, count,
                type_is_float(saved->type) ? saved_values(fixture, "tolerance", key)->f : 0);
    return true;
}

/* Returns how many tensors it compared. */
static int check_entry(const Fixture *fixture, Instance *instance, gradc_entry entry, const char *title)
{
    const Model *model = instance->model;
    cr_assert_eq(gradc_model_load(instance->handle, fixture->path), GRADC_OK, "%s",
                 gradc_model_error(instance->handle));
    Arguments arguments = arguments_of(fixture, model);
    const Scalar **outputs = call(instance, entry, &arguments, ALL_OUTPUTS);
    int compared = 0;
    VEC_EACH (Port, port, model->outputs)
        compared += compare(fixture, instance, spell("%s/output", title), port->name, *outputs++,
                            interpret_elements(port->shape, arguments.dims));
    VEC_EACH (Port, port, model->inputs)
        if (port->grad)
            compared += compare(fixture, instance, spell("%s/gradient", title), port->name, *outputs++,
                                interpret_elements(port->shape, arguments.dims));
    for (int v = 0; v < model->variables.count; v++) {
        const Variable *variable = &model->variables.items[v];
        bool trained = variable->role == ROLE_PARAMETER;
        compared += compare(fixture, instance, spell("%s/%s", title, trained ? "gradient" : "state"), variable->name,
                            (trained ? get_gradient : get_variable)(instance, v), shape_bound(variable->shape));
    }
    return compared;
}

void check_against_fixture(const Library *library, const char *path)
{
    Fixture fixture = read_fixture(path);
    const int expected = count_saved(&fixture, "forward") + count_saved(&fixture, "grad");
    cr_assert(expected, "%s has no results", path);
    for (gradc_isa isa = 0; next_isa(library, &isa);) {
        Instance instance = instance_open(library, isa, 3);
        int compared = check_entry(&fixture, &instance, GRADC_FORWARD, "forward");
        compared += check_entry(&fixture, &instance, GRADC_GRAD, "grad");
        cr_expect_eq(compared, expected, "only %d of %d tensors were compared", compared, expected);
        instance_close(&instance);
    }
}
