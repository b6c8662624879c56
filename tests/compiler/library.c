#include "tests/compiler/library.h"

#include <dlfcn.h>
#include <sys/mman.h>
#include <unistd.h>

#include "codegen/fields.h"
#include "ir/inspect.h"
#include "runtime/cpu/target.h"
#include "runtime/instance.h"

static void verify(void *passes, const char *pass, const Graph *graph)
{
    const char *fault = graph_fault(arena, graph);
    cr_assert_null(fault, "after %s: %s", pass, fault);
    ++*(int *)passes;
}

void force_choices(Build *build, Choices choices)
{
    const Model *model = build->model;
    Program *training = build->runs.items[GRADC_RUN_TRAINING].program;
    const Problem problem = {model->sizes,
                             training->graph,
                             training->derivatives,
                             {build->orders.items, NULL, true, model->outputs.count - 1, .target = build->target},
                             offloaded_widths(build)};
    choices.piece = !problem.offloaded ? 0 : choices.piece ? choices.piece : INT32_MAX;
    const Trial trial = replay_trial(&problem, choices);
    observe_trial(&problem, &trial, &(Observer){verify, &(int){0}});
    arena_adopt(arena, trial.arena);
    allocate(arena, trial.plan);
    training->plan = trial.plan;
    training->lowered = trial.graph;
    const int64_t growth = gradc_max(trial.plan->root->arena_bytes - build->arena_bytes, 0);
    build->arena_bytes += growth;
    build->bytes.total += growth;
    build->offloaded_bytes =
        gradc_max(build->offloaded_bytes, build->offloaded_parameters + trial.plan->offloaded_bytes);
    const char *fault = build_fault(build);
    cr_assert_null(fault, "%s", fault);
}

BuildOptions within(int64_t budget)
{
    return (BuildOptions){.forward = true, .grad = true, .step = true, .threads = 16, .budget = budget};
}

BuildOptions with_frozen_offloaded(const Model *model, BuildOptions options)
{
    bool *frozen = NEW_ARRAY(arena, bool, model->variables.count + 1);
    for (int v = 0; v < model->variables.count; v++)
        frozen[v] = model->variables.items[v].role == ROLE_FROZEN && shape_bound(model->variables.items[v].shape);
    options.offloaded = frozen;
    options.target.offload_budget = 1 << 30;
    return options;
}

Build *build_verified(const Model *model, BuildOptions options)
{
    int passes = 0;
    options.observer = (Observer){verify, &passes};
    Build *build = build_model(model, &options);
    cr_assert_gt(passes, 0);
    const char *fault = build_fault(build);
    cr_assert_null(fault, "%s", fault);
    return build;
}

unsigned runnable_isas(void)
{
    unsigned isas = 0;
    for (int isa = GRADC_ISA_PORTABLE; isa <= GRADC_ISA_AVX512; isa++)
        isas |= (unsigned)gradc_processor_runs(isa) << isa;
    return isas;
}

unsigned best_isa(void)
{
    return 1u << (31 - __builtin_clz(runnable_isas()));
}

CodeOptions code_options(unsigned isas)
{
    return (CodeOptions){
        .name = "net", .source_file = "net.c", .header_file = "net.h", .isas = isas, .export_spec = true};
}

const char *source_of(const Build *build, unsigned isas)
{
    CodeOptions options = code_options(isas);
    return generate_source(build, &options);
}

Library load_source(const Build *build, unsigned isas, const char *source, const char *command)
{
    static int count;
    const char *folder = spell("build%d", ++count);
    CodeOptions options = code_options(isas);
    must("mkdir %s", folder);
    write_file(spell("%s/net.h", folder), generate_header(build, &options));
    write_file(spell("%s/net.%s", folder, build->target.cuda ? "cu" : "c"), source);
    must("cd %s && %s", folder, command);

    void *library = dlopen(spell("./%s/net.so", folder), RTLD_NOW);
    cr_assert(library, "%s", dlerror());
    const gradc_spec *(*spec)(void) = (const gradc_spec *(*)(void))dlsym(library, "net_spec");
    cr_assert(spec);
    cr_assert_eq((int64_t)spec()->bytes, build->bytes.total);
    return (Library){build, spec(), isas & runnable_isas(), &host_memory, &host_memory, NULL};
}

Library load_build(const Build *build, unsigned isas, const char *command)
{
    return load_source(build, isas, source_of(build, isas), command);
}

Library compile_build(const Build *build, unsigned isas, const char *compiler)
{
    return load_build(build, isas, spell("%s $STRICT -pipe -shared -fPIC net.c -o net.so -lm -pthread", compiler));
}

Library link_build(const Build *build, unsigned isas, Compiler compiler)
{
    return load_build(build, isas, spell("%s -shared net.c -o net.so", compiler == WITH_CC ? QUICK_CC : QUICK_CLANG));
}

bool next_isa(const Library *library, gradc_isa *isa)
{
    cr_assert(library->isas, "this processor runs none of the build's instruction sets");
    unsigned later = library->isas >> (*isa + 1);
    *isa += later ? 1 + __builtin_ctz(later) : 0;
    return later;
}

/* Guarded memory is a forbidden page, poisoned slack, the bytes, and another forbidden page. */
static size_t page_bytes(void)
{
    return (size_t)sysconf(_SC_PAGESIZE);
}

static size_t slack_before(size_t bytes)
{
    return page_bytes() - bytes % page_bytes();
}

static char *guarded_new(size_t bytes)
{
    size_t usable = slack_before(bytes) + bytes;
    char *start = mmap(NULL, usable + 2 * page_bytes(), PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED || mprotect(start + page_bytes(), usable, PROT_READ | PROT_WRITE))
        cr_assert_fail("cannot map %zu bytes", bytes);
    return (char *)memset(start + page_bytes(), POISON, usable) + slack_before(bytes);
}

static void guarded_free(const char *data, size_t bytes)
{
    const char *slack = data - slack_before(bytes);
    for (const char *at = slack; at < data; at++)
        if ((unsigned char)*at != POISON)
            cr_assert_fail("a write landed %td bytes before a buffer", data - at);
    munmap((char *)slack - page_bytes(), slack_before(bytes) + bytes + 2 * page_bytes());
}

static void host_copy(void *to, const void *from, size_t bytes)
{
    memcpy(to, from, bytes);
}

static void host_poison(void *data, size_t bytes)
{
    memset(data, POISON, bytes);
}

const Memory host_memory = {"pageable", guarded_new, guarded_free, host_copy, host_poison};

static void *to_bytes(Type type, const Scalar *values, int64_t count, void *bytes)
{
    for (int64_t i = 0; i < count; i++) {
        switch (type) {
        case TYPE_F32: ((float *)bytes)[i] = (float)values[i].f; break;
        case TYPE_F64: ((double *)bytes)[i] = values[i].f; break;
        case TYPE_I64: ((int64_t *)bytes)[i] = values[i].i; break;
        case TYPE_I32: ((int32_t *)bytes)[i] = (int32_t)values[i].i; break;
        default: ((uint8_t *)bytes)[i] = (uint8_t)values[i].i;
        }
    }
    return bytes;
}

Scalar *from_bytes(Type type, const void *bytes, int64_t count)
{
    Scalar *values = NEW_ARRAY(arena, Scalar, count);
    for (int64_t i = 0; i < count; i++) {
        switch (type) {
        case TYPE_F32: values[i].f = ((const float *)bytes)[i]; break;
        case TYPE_F64: values[i].f = ((const double *)bytes)[i]; break;
        case TYPE_I64: values[i].i = ((const int64_t *)bytes)[i]; break;
        case TYPE_I32: values[i].i = ((const int32_t *)bytes)[i]; break;
        default: values[i].i = ((const uint8_t *)bytes)[i];
        }
    }
    return values;
}

Instance instance_open(const Library *library, gradc_isa isa, int threads)
{
    static const char *const names[] = {"best", "portable", "neon", "avx2", "avx512"};
    const gradc_spec *spec = library->spec;
    Instance instance = {library, library->build->model, .block = library->block->take(spec->bytes),
                         .transcript.arena = arena};
    instance.title = library->build->target.cuda
                         ? spell("%zu bytes, CUDA, %s pointers", spec->bytes, library->ports->name)
                         : spell("%zu bytes, %s, %d threads", spec->bytes, names[isa], threads);
    gradc_options options = {
        .seed = SAMPLE_SEED, .threads = threads, .memory = instance.block, .memory_bytes = spec->bytes, .isa = isa};
    cr_assert_eq(gradc_model_create(&instance.handle, spec, &options), GRADC_OK, "%s", instance.title);
    return instance;
}

void instance_close(Instance *instance)
{
    gradc_model_destroy(instance->handle);
    instance->library->block->give_back(instance->block, instance->library->spec->bytes);
}

static void require_ok(const Instance *instance, gradc_status status)
{
    if (status != GRADC_OK)
        cr_assert_fail("%s: status %d: %s", instance->title, status, gradc_model_error(instance->handle));
}

static size_t bytes_of(Type type, int64_t count)
{
    return (size_t)count * (size_t)type_bytes(type);
}

void set_variables(Instance *instance, const Scalar *const *values)
{
    VEC_EACH (Variable, variable, instance->model->variables) {
        int64_t count = shape_bound(variable->shape);
        size_t size = bytes_of(variable->type, count);
        void *bytes = to_bytes(variable->type, *values++, count, arena_alloc(arena, size, 1));
        require_ok(instance, gradc_model_set(instance->handle, variable->name, bytes, size));
    }
}

static Scalar *read_out(Instance *instance, Type type, const void *bytes, int64_t count)
{
    text_append(&instance->transcript, bytes, bytes_of(type, count));
    return from_bytes(type, bytes, count);
}

static Scalar *get(Instance *instance, int v, gradc_status (*getter)(gradc_model *, const char *, void *, size_t))
{
    const Variable *variable = &instance->model->variables.items[v];
    int64_t count = shape_bound(variable->shape);
    void *bytes = arena_alloc(arena, bytes_of(variable->type, count), 1);
    require_ok(instance, getter(instance->handle, variable->name, bytes, bytes_of(variable->type, count)));
    return read_out(instance, variable->type, bytes, count);
}

Scalar *get_variable(Instance *instance, int variable)
{
    return get(instance, variable, gradc_model_get);
}

Scalar *get_gradient(Instance *instance, int variable)
{
    return get(instance, variable, gradc_model_get_grad);
}

static size_t port_bytes(const Port *port, const int64_t *dims)
{
    return bytes_of(port->type, interpret_elements(port->shape, dims));
}

static const void **lend_inputs(const Instance *instance, int run, const Arguments *sample)
{
    const Model *model = instance->model;
    const void **inputs = NEW_ARRAY(arena, const void *, model->inputs.count);
    for (int k = 0; k < model->inputs.count; k++) {
        if (!(instance->library->spec->inputs[k].used >> run & 1))
            continue;
        const Port *port = &model->inputs.items[k];
        size_t size = port_bytes(port, sample->dims);
        const Memory *memory = instance->library->ports;
        char *bytes = memory->take(size), *made = arena_alloc(arena, size, 1);
        memory->copy(
            bytes, to_bytes(port->type, sample->inputs[k], interpret_elements(port->shape, sample->dims), made), size);
        inputs[k] = bytes;
        if (memory == &host_memory)
            mprotect(bytes - slack_before(size), slack_before(size) + size, PROT_READ);
    }
    return inputs;
}

static void poison_offloaded_values(gradc_model *model, const Build *build)
{
    const size_t bytes = (size_t)(build->offloaded_bytes - build->offloaded_parameters);
    if (bytes)
        cr_assert_eq(model->backend->send(model, build->offloaded_parameters,
                                          memset(arena_alloc(arena, bytes, 1), POISON, bytes), bytes),
                     GRADC_OK);
}

/* No call may count on what an earlier one left in the arena, or on the tier. */
static void prepare(Instance *instance, const Arguments *sample)
{
    const Build *build = instance->library->build;
    instance->library->block->poison(instance->handle->memory + build->arena_start, (size_t)build->arena_bytes);
    poison_offloaded_values(instance->handle, build);
    if (instance->library->before_call)
        instance->library->before_call(instance->handle);
    gradc_counters *counters = gradc_model_counters(instance->handle);
    counters->forward_calls = counters->training_calls = sample->draw / GRADC_DRAW(0, 1);
}

static bool is_wanted(uint64_t wanted, int field)
{
    return wanted == ALL_OUTPUTS || wanted >> field & 1;
}

const Scalar **call(Instance *instance, gradc_entry entry, const Arguments *sample, uint64_t wanted)
{
    const Model *model = instance->model;
    const Memory *memory = instance->library->ports;
    Ports ports = output_fields(model);
    int count = entry == GRADC_FORWARD ? model->outputs.count : ports.count;
    bool with_loss = model->has_loss && is_wanted(wanted, model->outputs.count - 1);
    int run = entry >= GRADC_STEP      ? instance->library->spec->optimizers[entry - GRADC_STEP].run
              : entry != GRADC_FORWARD ? GRADC_RUN_TRAINING
              : with_loss              ? GRADC_RUN_FORWARD_LOSS
                                       : GRADC_RUN_FORWARD;
    const void **inputs = lend_inputs(instance, run, sample);
    void **outputs = NEW_ARRAY(arena, void *, ports.count);
    for (int k = 0; k < count; k++)
        outputs[k] = is_wanted(wanted, k) ? memory->take(port_bytes(&ports.items[k], sample->dims)) : NULL;

    prepare(instance, sample);
    require_ok(instance, gradc_model_call(instance->handle, entry, sample->dims, inputs, outputs));

    const Scalar **results = NEW_ARRAY(arena, const Scalar *, ports.count);
    for (int k = 0; k < count; k++) {
        const Port *port = &ports.items[k];
        if (outputs[k]) {
            size_t size = port_bytes(port, sample->dims);
            void *bytes = arena_alloc(arena, size, 1);
            memory->copy(bytes, outputs[k], size);
            results[k] = read_out(instance, port->type, bytes, interpret_elements(port->shape, sample->dims));
            memory->give_back(outputs[k], size);
        }
    }
    for (int k = 0; k < model->inputs.count; k++)
        if (inputs[k])
            memory->give_back(inputs[k], port_bytes(&model->inputs.items[k], sample->dims));
    return results;
}
