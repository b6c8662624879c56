/* NAME.py: the fixed part in wrapper.py, and then this model's tables and typed entry points. */
#include <inttypes.h>
#include <string.h>

#include "codegen/codegen.h"
#include "codegen/emitter.h"
#include "codegen/fields.h"
#include "codegen/python/names.h"
#include "codegen/source.h"
#include "support/embedded.h"

extern const EmbeddedFile python_files[];

enum { COLUMNS = 120 };

typedef struct {
    Arena *arena;
    const Build *build;
    Emitter e;
    Ports outputs;
    HashedFiles imports;
    int sizes;                      /* how many run-time dims there are */
    Strings arguments;              /* Python's name for each of those, and then for each input */
    Strings fields;                 /* and for each output */
    const unsigned *reads, *writes; /* see port_uses */
} Module;

static Module module_of(const Build *build)
{
    const Model *model = build->model;
    Arena *arena = model->arena;
    Module m = {.arena = arena, .build = build, .e = emitter_new(arena, 0), .outputs = output_fields(model)};
    VEC_EACH (Dim, dim, model->dims)
        if (dim->run_time)
            VEC_PUSH(arena, m.arguments, dim->name);
    m.sizes = m.arguments.count;
    VEC_EACH (Port, input, model->inputs)
        VEC_PUSH(arena, m.arguments, input->name);
    VEC_EACH (Port, output, m.outputs)
        VEC_PUSH(arena, m.fields, output->name);
    m.arguments = python_names(arena, m.arguments);
    m.fields = python_names(arena, m.fields);
    m.reads = port_uses(build, BUFFER_INPUT, model->inputs.count);
    m.writes = port_uses(build, BUFFER_OUTPUT, m.outputs.count);
    return m;
}

static const char *joined(Arena *arena, Strings items)
{
    Text list = {.arena = arena};
    VEC_EACH (const char *, item, items)
        list_add(&list, "%s", *item);
    return text_string(&list);
}

/* On one line if they fit, and otherwise on one each. */
static void emit_items(Module *m, const char *open, Strings items, const char *close)
{
    const char *line = arena_printf(m->arena, "%s%s%s", open, joined(m->arena, items), close);
    if (4 * m->e.depth + strlen(line) <= COLUMNS) {
        emit_line(&m->e, "%s", line);
        return;
    }
    emit_line(&m->e, "%s", open);
    VEC_EACH (const char *, item, items)
        emit_line(&m->e, "    %s,", *item);
    emit_line(&m->e, "%s", close);
}

static const char *quoted(const Module *m, const char *name)
{
    return arena_printf(m->arena, "\"%s\"", name);
}

/* Spells every formula too, where size_code would spell it as C. */
static const char *symbol_name(const Symbol *symbol, void *context)
{
    Module *m = context;
    if (symbol->kind == SYMBOL_DIM)
        return m->arguments.items[symbol->number];
    const char *a = size_code(m->arena, symbol->a, symbol_name, m), *b = size_code(m->arena, symbol->b, symbol_name, m);
    if (symbol->kind != SYMBOL_DIV)
        return arena_printf(m->arena, "%s(%s, %s)", symbol->kind == SYMBOL_MIN ? "_min" : "_max", a, b);
    return arena_printf(m->arena, "(%s // %s)", strchr(a, ' ') ? arena_printf(m->arena, "(%s)", a) : a,
                        strchr(b, ' ') ? arena_printf(m->arena, "(%s)", b) : b);
}

static const char *axis_text(Module *m, Size axis)
{
    if (size_is_fixed(axis))
        return arena_printf(m->arena, "%" PRId64, axis->low);
    const Symbol *alone = size_symbol(axis);
    if (alone && alone->kind == SYMBOL_DIM)
        return quoted(m, symbol_name(alone, m));
    SizeList symbols = {0};
    Strings names = {0}, strings = {0};
    size_free_symbols(axis, m->arena, &symbols);
    VEC_EACH (Size, symbol, symbols) {
        const char *name = symbol_name(size_symbol(*symbol), m);
        VEC_PUSH(m->arena, names, name);
        VEC_PUSH(m->arena, strings, quoted(m, name));
    }
    return arena_printf(m->arena, "_Axis(\"%s\", [%s], lambda %s: %s)", size_text(m->arena, axis),
                        joined(m->arena, strings), joined(m->arena, names), size_code(m->arena, axis, symbol_name, m));
}

static void emit_ports(Module *m, const char *field, Ports ports, const char *const *names)
{
    emit_line(&m->e, ports.count ? "%s=[" : "%s=[],", field);
    m->e.depth++;
    for (int p = 0; p < ports.count; p++) {
        const Port *port = &ports.items[p];
        Strings items = {0};
        VEC_PUSH(m->arena, items, quoted(m, names[p]));
        VEC_PUSH(m->arena, items, quoted(m, type_name(port->type)));
        for (int k = 0; k < port->shape.rank; k++)
            VEC_PUSH(m->arena, items, axis_text(m, port->shape.axis[k]));
        emit_items(m, "_Port(", items, "),");
    }
    m->e.depth--;
    if (ports.count)
        emit_line(&m->e, "],");
}

/* Where the model has no output but the loss, forward is for that. */
static int forward_run(const Model *model)
{
    return model->has_loss && model->outputs.count == 1 ? GRADC_RUN_FORWARD_LOSS : GRADC_RUN_FORWARD;
}

static void emit_run(Module *m, const char *entry, int run)
{
    Strings needs = {0}, gives = {0};
    for (int k = m->sizes; k < m->arguments.count; k++)
        if (m->reads[k - m->sizes] >> run & 1)
            VEC_PUSH(m->arena, needs, quoted(m, m->arguments.items[k]));
    for (int k = 0; k < m->outputs.count; k++)
        if (m->writes[k] >> run & 1)
            VEC_PUSH(m->arena, gives, quoted(m, m->fields.items[k]));
    emit_line(&m->e, "\"%s\": _Run(", entry);
    m->e.depth++;
    emit_items(m, "needs=[", needs, "],");
    emit_items(m, "gives=[", gives, "],");
    m->e.depth--;
    emit_line(&m->e, "),");
}

static void emit_runs(Module *m)
{
    const Build *build = m->build;
    emit_line(&m->e, "runs={");
    m->e.depth++;
    if (build->forward)
        emit_run(m, "forward", forward_run(build->model));
    if (run_plan(build, GRADC_RUN_FORWARD_LOSS))
        emit_run(m, "loss", GRADC_RUN_FORWARD_LOSS);
    if (build->grad)
        emit_run(m, "grad", GRADC_RUN_TRAINING);
    for (int run = GRADC_RUN_HVP; run <= GRADC_RUN_JVP; run++)
        if (run_plan(build, run))
            emit_run(m, build->runs.items[run].entry, run);
    VEC_EACH (Updater, updater, build->updaters)
        emit_run(m, build->runs.items[updater->run].entry, updater->run);
    m->e.depth--;
    emit_line(&m->e, "},");
}

static void emit_library(Module *m, const CodeOptions *options, const char *stamp)
{
    const char *toolchain = m->build->target.cuda   ? (options->images.count ? "cuda in c" : "nvcc")
                            : options->link_runtime ? "c with the runtime library"
                                                    : "c";
    Strings imports = {0};
    VEC_EACH (HashedFile, file, m->imports)
        VEC_PUSH(m->arena, imports,
                 arena_printf(m->arena, "%s: \"%s\"", python_path(m->arena, file->path), file->sha256));
    emit_line(&m->e, "library=_Library(");
    m->e.depth++;
    emit_line(&m->e, "name=\"%s\",", options->name);
    emit_line(&m->e, "source=%s,", python_path(m->arena, options->source_file));
    emit_line(&m->e, "toolchain=\"%s\",", toolchain);
    emit_line(&m->e, "stamp=\"%s\",", stamp);
    emit_items(m, "imports={", imports, "},");
    emit_line(&m->e, "calls_c=%s,", calls_c(m->build) ? "True" : "False");
    if (options->main) /* the library's trainer would need zlib */
        emit_line(&m->e, "runtime=None,");
    else
        emit_line(&m->e, "runtime=\"%s\",", stamped_create(m->arena));
    m->e.depth--;
    emit_line(&m->e, "),");
}

static Strings stored_forms(const Module *m)
{
    Strings forms = {0};
    VEC_EACH (Variable, variable, m->build->model->variables)
        if (variable->encoding)
            VEC_PUSH(m->arena, forms,
                     arena_printf(m->arena, "%s: \"%s\"", quoted(m, variable->name),
                                  gradc_encoding_name(variable->encoding)));
    return forms;
}

/* The direction of each parameter and `grad input`, and the input that the second is. */
static void emit_directions(Module *m)
{
    const Model *model = m->build->model;
    Strings directions = {0}, inputs = {0};
    for (int k = 0; k < model->inputs.count; k++) {
        const Port *input = &model->inputs.items[k];
        const char *own = quoted(m, m->arguments.items[m->sizes + k]);
        if (input->direction.name)
            VEC_PUSH(m->arena, directions, arena_printf(m->arena, "%s: %s", quoted(m, input->direction.name), own));
        if (input->grad)
            VEC_PUSH(m->arena, inputs, arena_printf(m->arena, "%s: %s", quoted(m, input->name), own));
    }
    emit_items(m, "grad_inputs={", inputs, "},");
    emit_items(m, "directions={", directions, "},");
}

static void emit_tables(Module *m, const CodeOptions *options, const char *stamp)
{
    const Model *model = m->build->model;
    Strings dims = {0}, ranges = {0}, gradients = {0};
    VEC_EACH (Dim, dim, model->dims) {
        VEC_PUSH(m->arena, dims, arena_printf(m->arena, "\"%s\": %" PRId64, dim->name, dim->size->high));
        if (dim->run_time)
            VEC_PUSH(m->arena, ranges,
                     arena_printf(m->arena, "%s: range(%" PRId64 ", %" PRId64 ")", axis_text(m, dim->size),
                                  dim->size->low, dim->size->high + 1));
    }
    for (int k = 0; k < model->inputs.count; k++)
        if (model->inputs.items[k].grad && model->has_loss)
            VEC_PUSH(m->arena, gradients,
                     arena_printf(m->arena, "\"%s\": \"%s\"", model->inputs.items[k].name,
                                  m->fields.items[model->outputs.count + gradients.count]));
    emit_line(&m->e, "BYTES = %" PRId64 "  # all of an instance's memory: what --budget caps", m->build->bytes.total);
    emit_items(m, "DIMS: dict[str, int] = {", dims, "}  # for a run-time size, its bound");
    emit_line(&m->e, "\n_SPEC = _Spec(");
    m->e.depth++;
    emit_library(m, options, stamp);
    emit_items(m, "ranges={", ranges, "},");
    emit_ports(m, "inputs", (Ports){model->inputs.items, model->inputs.count, 0},
               model->inputs.count ? m->arguments.items + m->sizes : NULL);
    emit_ports(m, "outputs", m->outputs, m->fields.items);
    emit_runs(m);
    emit_items(m, "gradients={", gradients, "},");
    emit_directions(m);
    emit_items(m, "stored={", stored_forms(m), "},");
    m->e.depth--;
    emit_line(&m->e, ")\n\n");
}

static const char *numpy_scalar(Arena *arena, Type type)
{
    const char kind = gradc_row_of(type)->kind;
    if (kind == 'b')
        return "bool_";
    return arena_printf(arena, "%s%d", kind == 'f' ? "float" : kind == 'i' ? "int" : "uint", 8 * type_bytes(type));
}

static void emit_outputs(Module *m)
{
    emit_line(&m->e, "class Outputs(_Outputs):");
    emit_line(&m->e,
              "    \"\"\"What a call gives. Only a call that computes gradients gives those of the inputs.\"\"\"%s",
              m->outputs.count ? "\n" : "");
    for (int k = 0; k < m->outputs.count; k++) {
        const Port *port = &m->outputs.items[k];
        if (port->shape.rank)
            emit_line(&m->e, "    %s: NDArray[np.%s]  # %s", m->fields.items[k], numpy_scalar(m->arena, port->type),
                      tensor_text(m->arena, port->type, port->shape));
        else
            emit_line(&m->e, "    %s: np.%s", m->fields.items[k], numpy_scalar(m->arena, port->type));
    }
    emit_line(&m->e, "\n");
}

/* A method that takes the model's inputs. */
typedef struct {
    const char *name, *help;
    int run;           /* the inputs that it reads are required; GRADC_RUN_NONE for none */
    const char *first; /* parameters that go before the model's own, or NULL */
    const char *result, *call;
} InputMethod;

static bool takes_argument(const Module *m, const InputMethod *method, int k)
{
    const bool along = method->run == GRADC_RUN_HVP || method->run == GRADC_RUN_JVP;
    return k < m->sizes || along || !m->build->model->inputs.items[k - m->sizes].direction.name;
}

static void emit_signature(Module *m, const InputMethod *method)
{
    Strings parameters = {0}, keywords = {0};
    const char *leading[] = {"self", method->first, "/"};
    for (int k = 0; k < (method->first ? LENGTH(leading) : 1); k++)
        VEC_PUSH(m->arena, parameters, leading[k]);
    for (int k = m->sizes; k < m->arguments.count; k++) {
        const bool required = method->run != GRADC_RUN_NONE && m->reads[k - m->sizes] >> method->run & 1;
        if (takes_argument(m, method, k))
            VEC_PUSH(
                m->arena, keywords,
                arena_printf(m->arena, "%s: ArrayLike%s", m->arguments.items[k], required ? "" : " | None = None"));
    }
    for (int k = 0; k < m->sizes; k++)
        VEC_PUSH(m->arena, keywords, arena_printf(m->arena, "%s: int | None = None", m->arguments.items[k]));
    if (keywords.count)
        VEC_PUSH(m->arena, parameters, "*");
    VEC_EACH (const char *, keyword, keywords)
        VEC_PUSH(m->arena, parameters, *keyword);
    emit_blank(&m->e);
    emit_items(m, arena_printf(m->arena, "def %s(", method->name), parameters,
               arena_printf(m->arena, ") -> %s:", method->result));
}

/* The body names only what python_names keeps the model from hiding. */
static void emit_method(Module *m, InputMethod method)
{
    Strings items = {0};
    for (int k = 0; k < m->arguments.count; k++)
        if (takes_argument(m, &method, k))
            VEC_PUSH(m->arena, items,
                     arena_printf(m->arena, "\"%s\": %s", m->arguments.items[k], m->arguments.items[k]));
    emit_signature(m, &method);
    m->e.depth++;
    emit_line(&m->e, "\"\"\"%s\"\"\"", method.help);
    emit_items(m, arena_printf(m->arena, "return %s, {", method.call), items, "})");
    m->e.depth--;
}

static void emit_entry(Module *m, const char *name, int run, const char *help)
{
    emit_method(m, (InputMethod){name, help, run, NULL, "Outputs", arena_printf(m->arena, "self._call(\"%s\"", name)});
}

static void emit_optimizer(Module *m, const Updater *updater)
{
    const char *name = updater->optimizer->name;
    emit_entry(m, m->build->runs.items[updater->run].entry, updater->run,
               "Computes the gradients, and runs the optimizer on them.");
    emit_blank(&m->e);
    emit_line(&m->e, "def %s%sset_lr(self, lr: float) -> None:", name, *name ? "_" : "");
    emit_line(&m->e, "    self._invoke(\"%s%sset_lr\", float(lr))", name, *name ? "_" : "");
    if (*name)
        return;
    emit_blank(&m->e);
    emit_line(&m->e, "def update(self) -> None:");
    emit_line(&m->e, "    \"\"\"Runs the optimizer on the gradients, and leaves them as they are.\"\"\"");
    emit_line(&m->e, "    self._invoke(\"update\")");
}

static void emit_class(Module *m, const CodeOptions *options)
{
    const Build *build = m->build;
    const char *base = build->step ? "_Trainable[Outputs]" : build->grad ? "_Differentiable[Outputs]" : NULL;
    if (options->profile)
        base = base ? arena_printf(m->arena, "%s, _Profiled[Outputs]", base) : "_Profiled[Outputs]";
    emit_line(&m->e, "class Model(%s):", base ? base : "_Model[Outputs]");
    m->e.depth++;
    emit_line(&m->e, "\"\"\"An instance of the model. Run-time sizes follow from the shapes of the inputs.\"\"\"\n");
    emit_line(&m->e, "_spec = _SPEC");
    emit_line(&m->e, "_outputs = Outputs");
    if (build->forward)
        emit_entry(m, "forward", forward_run(build->model),
                   "Runs the model with `training` false. It gives the loss if it has the inputs for that.");
    VEC_EACH (Updater, updater, build->updaters)
        emit_optimizer(m, updater);
    if (run_plan(build, GRADC_RUN_JVP)) {
        emit_entry(m, "jvp", GRADC_RUN_JVP, "As forward, but gives each output's derivative along the directions.");
        emit_method(m, (InputMethod){"function",
                                     "From parameters and `grad input`s to an output, for SciPy's `least_squares`.",
                                     GRADC_RUN_NONE, "__output: str, _name: str | Sequence[str]", "Function",
                                     "self._function(__output, _name"});
    }
    if (!build->grad)
        return;
    emit_entry(m, "grad", GRADC_RUN_TRAINING, "Runs the model with `training` true, and replaces the gradients.");
    emit_entry(m, "accumulate", GRADC_RUN_TRAINING, "As grad, but adds to the gradients.");
    if (run_plan(build, GRADC_RUN_HVP))
        emit_entry(m, "hvp", GRADC_RUN_HVP, "As grad, but each gradient is the Hessian's product with the directions.");
    emit_method(m,
                (InputMethod){"objective",
                              "From parameters and `grad input`s to the loss and its gradient, for SciPy's `jac=True`.",
                              GRADC_RUN_NONE, "_name: str | Sequence[str]", "Objective", "_Objective(self, _name"});
}

static bool looks_like_a_digit(Strings names)
{
    VEC_EACH (const char *, name, names)
        if (strlen(*name) == 1 && strchr("lIO", **name))
            return true;
    return false;
}

const char *generate_python(const Build *build, const CodeOptions *options, const char *stamp, HashedFiles imports)
{
    Module m = module_of(build);
    m.imports = imports;
    emit_line(&m.e, "\"\"\"The model `%s`, for NumPy. Generated by gradc %s; do not edit.\"\"\"", options->name,
              GRADC_VERSION);
    if (looks_like_a_digit(m.arguments) || looks_like_a_digit(m.fields))
        emit_line(&m.e, "# ruff: noqa: E741");
    text_add(&m.e.text, strchr(python_files[0].text, '\n') + 1);
    emit_line(&m.e, "\n\n# ======== This model ========\n");
    emit_tables(&m, options, stamp);
    emit_outputs(&m);
    emit_class(&m, options);
    return text_string(&m.e.text);
}

const char *stamp_source(Arena *arena, const char *source, const CodeOptions *options, const char *stamp)
{
    const char *name = options->name;
    return arena_printf(arena,
                        "%s\n/* By this, %s.py knows the library that it was written for. */\n"
                        "#ifndef GRADC_STAMP_OF_%s\n#define GRADC_STAMP_OF_%s\n"
                        "#ifdef __cplusplus\nextern \"C\" const char %s_stamp[];\n#endif\n"
                        "const char %s_stamp[] = \"%s\";\n#endif\n",
                        source, name, name, name, name, name, stamp);
}

bool python_can_import(const char *name)
{
    const char *text = python_files[0].text;
    size_t length = strlen(name);
    for (const char *line = text; line; line = strchr(line + 1, '\n')) {
        const char *module = !strncmp(line, "\nimport ", 8) ? line + 8 : !strncmp(line, "\nfrom ", 6) ? line + 6 : "";
        if (!strncmp(module, name, length) && strchr(" .\n", module[length]))
            return false;
    }
    return !is_python_keyword(name);
}
