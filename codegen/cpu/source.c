/* Puts the generated C file for the CPU together. */
#include <string.h>

#include "codegen/cpu/targets.h"
#include "codegen/cpu/vectors.h"
#include "codegen/source.h"
#include "codegen/spec.h"

/* What the templates hold for one way to multiply or convolve: each is wanted only if a method names it.
 * AS_ stands for any encoding. */
static const char *const optional_parts[] = {"B_DOTS", "B_SMALL", "CONV_DEPTHWISE", "CONV_NARROW", "CONV_WINOGRAD",
                                             "PAIRS",  "AS_",     "AS_BF16",        "AS_F16",      "AS_INT8",
                                             "AS_INT4"};

/* Each with the start of its functions' names. */
static const char *const optional_headers[][2] = {{"runtime/random.h", "gradc_uniform"},
                                                  {"runtime/snapshots.h", "gradc_snapshot_"}};

static Paster paste_runtime(const Unit *unit, const Emitter *spec, const CodeOptions *options)
{
    static const char *const headers[] = {"runtime/cpu/backend.h", "runtime/cpu/launch.h", "runtime/cpu/target.h"};
    Arena *arena = unit->arena;
    const char *code =
        arena_printf(arena, "%s%s%s%s", text_string(&unit->functions.text), text_string(&unit->scalars.text),
                     text_string(&unit->kernels.text), text_string(&spec->text));
    Paster paster = paster_new(arena);
    paster.parts_glue = true;
    for (int k = 0; k < LENGTH(optional_parts); k++)
        if (!strstr(code, arena_printf(arena, "GRADC_%s", optional_parts[k])))
            VEC_PUSH(arena, paster.unused, optional_parts[k]);
    if (options->isas == 1u << GRADC_ISA_PORTABLE)
        VEC_PUSH(arena, paster.unused, "INTRINSICS");

    paste_model_runtime(&paster, options);
    for (int k = 0; k < LENGTH(headers); k++)
        paste_file(&paster, headers[k]);
    for (int k = 0; k < LENGTH(optional_headers); k++)
        if (strstr(code, optional_headers[k][1]))
            paste_file(&paster, optional_headers[k][0]);
    if (uses_disk(unit->build)) {
        paste_file(&paster, "runtime/disk/backend.h");
        paste_file(&paster, "runtime/disk/queue.h");
        paste_folder(&paster, "runtime/disk/");
    }
    paste_templates(unit, &paster);
    paste_sources(&paster);
    return paster;
}

static void emit_scalar_kernels(FileScope *scope, const Unit *unit)
{
    Emitter own = emitter_new(unit->arena, 0);
    emit_heading(&own, "The model's scalar kernels");
    emit_all(&own, &unit->scalars);
    file_scope_add(scope, &own);
}

const char *generate_cpu_source(const Build *build, const CodeOptions *options)
{
    Unit unit = unit_new(build, print_cpu_kernel, options->profile);
    Emitter spec = emitter_new(unit.arena, 0), e = spec;
    emit_spec(&spec, &unit, options->name);
    Paster paster = paste_runtime(&unit, &spec, options);

    FileScope scope = {.file = &e, .model = options->name};
    emit_line(&e, "#ifndef GRADC_TARGET /* The file includes itself, so compile it from a file and not a pipe. */\n");
    emit_preamble(&scope, build, options, "CPU");
    emit_heading(&e, "The runtime's declarations");
    text_add(&e.text, text_string(&paster.headers));
    emit_frame(&e, "passes");
    emit_heading(&e, "The instruction sets");
    emit_target_choice(&scope, &unit, &paster, options);
    emit_scalar_kernels(&scope, &unit);
    emit_line(&e, "GRADC_BEGIN_GLUE");
    emit_model(&scope, &unit, &spec, options);
    emit_line(&e, "GRADC_END_GLUE\n");
    if (!options->link_runtime) {
        emit_heading(&e, "The runtime's definitions");
        emit_line(&e, "#ifndef GRADC_LINKED\nGRADC_BEGIN_GLUE\n%sGRADC_END_GLUE\n\n%s#endif\n",
                  text_string(&paster.glue), text_string(&paster.sources));
    }
    emit_ending(&scope, build, options);
    emit_line(&e, "#else\n");
    emit_heading(&e, "The runtime's vector functions");
    emit_target_part(&scope, &unit, &paster, options);
    emit_line(&e, "#endif");
    return text_string(&e.text);
}
