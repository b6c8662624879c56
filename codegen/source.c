#include "codegen/source.h"

#include <inttypes.h>
#include <string.h>

#include "codegen/callees.h"
#include "codegen/entries.h"
#include "codegen/fields.h"
#include "codegen/timers.h"
#include "runtime/stamp.h"

static void emit_stamp_check(Emitter *e)
{
    emit_line(e, "#include <runtime/stamp.h>");
    emit_line(e, "#if GRADC_RUNTIME_STAMP != %" PRIu32, (uint32_t)GRADC_RUNTIME_STAMP);
    emit_line(e, "#error \"this runtime is not that of the gradc (%s) that wrote this file: generate this file again\"",
              GRADC_VERSION);
    emit_line(e, "#endif");
}

const char *stamped_create(Arena *arena)
{
    return arena_printf(arena, "gradc_runtime_matching_stamp_%" PRIu32, (uint32_t)GRADC_RUNTIME_STAMP);
}

static void emit_linkage(Emitter *e, const Build *build, const CodeOptions *options)
{
    const char *create =
        arena_printf(e->text.arena, "#define gradc_model_create %s /* which no other version's library has */",
                     stamped_create(e->text.arena));
    if (options->link_runtime) {
        emit_stamp_check(e);
        emit_line(e, "#ifndef GRADC_LINKED\n#define GRADC_LINKED\n#endif\n%s", create);
    } else if (build->target.cuda && !options->images.count) { /* C++ could not call the library */
        emit_line(e, "#define GRADC_EMBEDDED");
    } else {
        emit_line(e, "#ifdef GRADC_LINKED /* the runtime library stands in for this file's copy of it */");
        emit_line(e, "%s\n#else\n#define GRADC_EMBEDDED\n#endif", create);
    }
}

void emit_frame(Emitter *e, const char *name)
{
    emit_line(e, "%s", runtime_file(arena_printf(e->text.arena, "codegen/frame/%s.h", name)));
}

/* Models in one translation unit share the first one's runtime, so all that shapes it must be the same. */
static void emit_runtime_check(Emitter *e, const Build *build, const CodeOptions *options, const char *variant)
{
    const char *kind =
        arena_printf(e->text.arena, "GRADC_RUNTIME_%" PRIu32 "_%s%s_THREADS_%d", (uint32_t)GRADC_RUNTIME_STAMP, variant,
                     options->link_runtime ? "_LINKED" : "", build->threads);
    emit_line(e, "#if defined(GRADC_RUNTIME_CHOSEN) && !defined(%s)", kind);
    emit_line(e,
              "#error \"models that are compiled as one file need the same gradc, --threads, --link-runtime and "
              "--target%s\"",
              build->target.cuda ? ", --tf32, --bf16 and float types" : "");
    emit_line(e, "#endif\n#define GRADC_RUNTIME_CHOSEN\n#define %s", kind);
}

void emit_preamble(FileScope *scope, const Build *build, const CodeOptions *options, const char *variant)
{
    Emitter *e = scope->file, own = emitter_new(e->text.arena, 0);
    emit_frame(e, "features_begin");
    emit_runtime_check(e, build, options, variant);
    emit_linkage(e, build, options);
    emit_line(e, "#define GRADC_THREADS %d\n", build->threads);
    emit_line(e, "#include \"%s\"\n", options->header_file);
    hide_macros_from_fields(&own, build->model);
    define_unpack(&own, build, options->name);
    restore_hidden_macros(&own, build->model);
    declare_wrappers(&own, build);
    file_scope_add(scope, &own);
    VEC_EACH (Dim, dim, build->model->dims)
        if (dim->run_time && !dim->name[1]) /* symbol_local keeps such a name */
            file_scope_borrow_capitals(scope, dim->name);
    emit_frame(e, "ieee_begin");
    emit_frame(e, "features_late");
}

static void emit_lending_macros(Emitter *e, bool cuda)
{
    emit_line(e, "#define LENT(T, list, k) ((T *)call->lent.list[k]) /* the caller's tensors */");
    emit_line(
        e,
        "#define LENT_ROW(T, list, k, start) ((T *)((uintptr_t)call->lent.list[k] - (uintptr_t)(start) * sizeof(T)))");
    emit_line(e, "#define COPY(to, from, bytes) %s",
              cuda ? "GRADC_CUDA_DO(&call->gpu->queue, cudaMemcpyAsync, to, from, bytes, cudaMemcpyDefault, "
                     "call->gpu->queue.stream)"
                   : "memcpy(to, from, bytes)");
}

static void emit_pointer_macros(Emitter *e, const Build *build)
{
    emit_line(e, "#define INPUT(T, k) ((const T *)call->inputs[k])");
    emit_line(e, "#define OUTPUT(T, k) ((T *)call->outputs[k])");
    emit_line(e, "#define TENSOR(T, offset) ((T *)(call->memory + (offset)))");
    if (build->target.borrows)
        emit_lending_macros(e, build->target.cuda);
    emit_line(e, "#define ARENA(T, offset) ((T *)(call->memory + %" PRId64 " + (offset))) /* intermediate values */",
              build->arena_start);
    if (build->target.cuda) {
        emit_line(e, "#define HOST(T, offset) ((T *)(call->gpu->host + (offset))) /* offloaded values */");
    } else {
        emit_line(e, "#define OWN(T, offset) ((T *)(own + (offset))) /* one thread's intermediate values */");
        emit_line(e, "#define KERNELS ((const kernel_table *)call->kernels)");
    }
    if (uses_disk(build))
        emit_line(e, "#define DISK(offset) ((int64_t)(offset)) /* in the scratch file */");
    emit_blank(e);
}

static void emit_extras(Emitter *e, const CodeOptions *options)
{
    if (options->export_spec) {
        emit_line(e, "#ifdef __cplusplus\nextern \"C\"\n#endif");
        emit_function(e, "const void *%s_spec(void)", options->name);
        emit_line(e, "return &spec;");
        emit_close(e, "");
    }
    if (options->profile) {
        emit_function(e, "void %s_profile(char *to, size_t bytes)", options->name);
        emit_line(e, "gradc_timers_report(timers, sizeof timers / sizeof *timers, to, bytes);");
        emit_close(e, "");
    }
    if (options->main) {
        emit_function(e, "int main(int argc, char **argv)");
        emit_line(e, "return gradc_trainer_main(&spec, argc, argv);");
        emit_close(e, "");
    }
}

void paste_model_runtime(Paster *paster, const CodeOptions *options)
{
    paster->links = options->link_runtime;
    paste_file(paster, "runtime/model.h");
    paste_file(paster, "runtime/instance.h");
    paste_folder(paster, "runtime/");
    if (options->main) {
        paste_file(paster, "trainer/trainer.h");
        paste_folder(paster, "trainer/");
    }
    paste_file(paster, "runtime/scalar.h");
    if (options->profile)
        paste_file(paster, "runtime/profile.h");
}

void emit_model(FileScope *scope, const Unit *unit, const Emitter *spec, const CodeOptions *options)
{
    Emitter own = emitter_new(unit->arena, 0);
    emit_heading(&own, "The model's steps and programs");
    emit_pointer_macros(&own, unit->build);
    if (options->profile)
        emit_timers(&own, unit);
    emit_all(&own, &unit->functions);
    emit_heading(&own, "The interface");
    emit_all(&own, spec);
    define_entries(&own, unit->build, options->name);
    emit_extras(&own, options);
    file_scope_add(scope, &own);
    file_scope_give_back(scope);
}

void emit_ending(FileScope *scope, const Build *build, const CodeOptions *options)
{
    define_wrappers(scope, build, options);
    emit_frame(scope->file, "ieee_end");
    emit_frame(scope->file, "features_end");
}

/* Puts a comment first that gives the line of each heading, so that a reader finds the model. */
static const char *with_contents(Arena *arena, const char *body)
{
    static const char start[] = "/* ======== ";
    VEC(const char *) titles = {0};
    VEC(int) lines = {0};
    int number = 1;
    for (const char *line = body; *line; line += strcspn(line, "\n"), line += *line == '\n', number++) {
        if (strncmp(line, start, strlen(start)) != 0)
            continue;
        const char *title = line + strlen(start);
        VEC_PUSH(arena, titles, arena_printf(arena, "%.*s", (int)strcspn(title, "=") - 1, title));
        VEC_PUSH(arena, lines, number);
    }
    Text text = {.arena = arena};
    text_printf(&text, "/* Generated by gradc %s; do not edit.\n *\n", GRADC_VERSION);
    for (int k = 0, own_lines = titles.count + 3; k < titles.count; k++)
        text_printf(&text, " * line %-6d %s\n", lines.items[k] + own_lines, titles.items[k]);
    text_add(&text, " */\n");
    text_add(&text, body);
    return text_string(&text);
}

const char *generate_source(const Build *build, const CodeOptions *options)
{
    const char *body = (build->target.cuda ? generate_cuda_source : generate_cpu_source)(build, options);
    return with_contents(build->model->arena, body);
}
