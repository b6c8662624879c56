#include "codegen/cpu/targets.h"

/* Fastest first. */
static const struct {
    gradc_isa isa;
    const char *name, *macro;
    bool switched; /* the compiler must be told to use it */
} targets[] = {
    {GRADC_ISA_AVX512, "avx512", "AVX512", true},
    {GRADC_ISA_AVX2, "avx2", "AVX2", true},
    {GRADC_ISA_NEON, "neon", "NEON", false},
    {GRADC_ISA_PORTABLE, "portable", "PORTABLE", false},
};

static const struct {
    unsigned need;
    const char *path;
} inline_templates[] = {
    {NEEDS_VECTORS, "runtime/cpu/simd.vec.h"},
    {NEEDS_MATH, "runtime/cpu/math.vec.h"},
    {NEEDS_ENCODINGS, "runtime/cpu/encodings.vec.h"},
    {NEEDS_RANDOM, "runtime/cpu/random.vec.h"},
};

/* What the runtime library holds. Each has runtime/cpu/KIND.h, KIND.vec.h, and entries in the table. */
static const struct {
    unsigned need;
    const char *kind;
} libraries[] = {{NEEDS_PRODUCT, "product"}, {NEEDS_CONV, "conv"}};

static void paste_libraries(Paster *paster, unsigned needs, int bits)
{
    for (int k = 0; k < LENGTH(libraries); k++) {
        if (!(needs & libraries[k].need))
            continue;
        paste_file(paster, arena_printf(paster->arena, "runtime/cpu/%s.h", libraries[k].kind));
        if (paster->links)
            continue;
        text_add(&paster->vectors, "#ifndef GRADC_LINKED\n");
        paste_template(paster, arena_printf(paster->arena, "runtime/cpu/%s.vec.h", libraries[k].kind), bits);
        text_add(&paster->vectors, "#endif\n\n");
    }
}

static void emit_library_field(Emitter *e, const char *kind, Type type)
{
    emit_line(e, "gradc_%s_function *%s_%s;", kind, kind, type_name(type));
    emit_line(e, "gradc_%s_packer *%s_pack_%s;", kind, kind, type_name(type));
}

static void emit_library_declaration(Emitter *e, const char *kind, Type type)
{
    emit_line(e, "gradc_%s_function GRADC_IN_LIBRARY(%s_%s);", kind, type_name(type), kind);
    emit_line(e, "gradc_%s_packer GRADC_IN_LIBRARY(%s_%s_pack);", kind, type_name(type), kind);
}

static void emit_linked_entry(Emitter *e, const char *kind, Type type)
{
    emit_line(e, "GRADC_IN_LIBRARY(%s_%s),", type_name(type), kind);
    emit_line(e, "GRADC_IN_LIBRARY(%s_%s_pack),", type_name(type), kind);
}

static void emit_library_entry(Emitter *e, const char *kind, Type type)
{
    emit_line(e, "%s_%s,", type_name(type), kind);
    emit_line(e, "%s_%s_pack,", type_name(type), kind);
}

static void for_each_library(Emitter *e, const Unit *unit, void (*emit)(Emitter *e, const char *kind, Type type))
{
    for (Type type = 0; type < TYPE_COUNT; type++)
        for (int k = 0; k < LENGTH(libraries); k++)
            if (unit->needs[type] & libraries[k].need)
                emit(e, libraries[k].kind, type);
}

static void emit_if_buildable(Emitter *e, int target)
{
    if (targets[target].isa == GRADC_ISA_PORTABLE)
        emit_line(e, "#if 1 /* plain C, for any compiler and processor */");
    else
        emit_line(e, "#if GRADC_CAN_%s", targets[target].macro);
}

static void emit_inclusion(Emitter *e, int target, const char *model)
{
    emit_if_buildable(e, target);
    emit_line(e, "#define GRADC_TARGET GRADC_TARGET_%s", targets[target].macro);
    emit_line(e, "#define GRADC_FOR_TARGET(name) %s_##name##_of_%s", targets[target].name, model);
    emit_line(e, "#define GRADC_IN_LIBRARY(name) gradc_%s_##name", targets[target].name);
    if (targets[target].switched)
        emit_line(e, "GRADC_BEGIN_%s\n#include GRADC_THIS_FILE\nGRADC_END_TARGET", targets[target].macro);
    else
        emit_line(e, "#include GRADC_THIS_FILE");
    emit_line(e, "#undef GRADC_TARGET\n#undef GRADC_FOR_TARGET\n#undef GRADC_IN_LIBRARY\n#endif\n");
}

static void emit_chooser(Emitter *e, const CodeOptions *options)
{
    emit_function(e, "static const void *choose_kernels(gradc_isa isa)");
    for (int k = 0; k < LENGTH(targets); k++) {
        if (!(options->isas >> targets[k].isa & 1))
            continue;
        emit_if_buildable(e, k);
        emit_line(e, "if ((isa == GRADC_ISA_BEST || isa == GRADC_ISA_%s) && gradc_processor_runs(GRADC_TARGET_%s))",
                  targets[k].macro, targets[k].macro);
        emit_line(e, "    return &%s_table_of_%s;", targets[k].name, options->name);
        emit_line(e, "#endif");
    }
    emit_line(e, "(void)isa;");
    emit_line(e, "return NULL;");
    emit_close(e, "");
}

void emit_target_choice(FileScope *scope, const Unit *unit, const Paster *paster, const CodeOptions *options)
{
    Emitter own = emitter_new(unit->arena, 0), *e = &own;
    emit_line(
        e,
        "/* The kernels at the end of this file are compiled once for each instruction set, by including it again. */");
    emit_open(e, "typedef struct");
    emit_line(e, "int target;");
    for_each_library(e, unit, emit_library_field);
    VEC_EACH (const char *, name, unit->vector_names)
        emit_line(e, "gradc_task *%s;", *name);
    emit_close(e, " kernel_table;");
    emit_line(
        e, "#ifdef __FILE_NAME__\n#define GRADC_THIS_FILE __FILE_NAME__\n#else\n#define GRADC_THIS_FILE \"%s\"\n#endif",
        options->source_file);
    VEC_EACH (const char *, name, paster->names)
        emit_line(e, "#define %s GRADC_FOR_TARGET(%s)", *name, *name);
    emit_blank(e);
    for (int k = 0; k < LENGTH(targets); k++)
        if (options->isas >> targets[k].isa & 1)
            emit_inclusion(e, k, options->name);
    emit_line(e, "#undef GRADC_THIS_FILE\n");
    emit_chooser(e, options);
    file_scope_add(scope, e);
}

static void emit_table(Emitter *e, const Unit *unit)
{
    Emitter declared = emitter_new(unit->arena, 0), linked = emitter_new(unit->arena, 1), own = linked;
    for_each_library(&declared, unit, emit_library_declaration);
    for_each_library(&linked, unit, emit_linked_entry);
    for_each_library(&own, unit, emit_library_entry);
    if (declared.text.length)
        emit_line(e, "#ifdef GRADC_LINKED\n%s#endif\n", text_string(&declared.text));
    emit_open(e, "static const kernel_table GRADC_FOR_TARGET(table) =");
    emit_line(e, "GRADC_TARGET,");
    if (declared.text.length)
        text_printf(&e->text, "#ifdef GRADC_LINKED\n%s#else\n%s#endif\n", text_string(&linked.text),
                    text_string(&own.text));
    VEC_EACH (const char *, name, unit->vector_names)
        emit_line(e, "GRADC_FOR_TARGET(%s),", *name);
    emit_close(e, ";");
}

void paste_templates(const Unit *unit, Paster *paster)
{
    for (Type type = 0; type < TYPE_COUNT; type++) {
        if (!unit->needs[type])
            continue;
        text_printf(&paster->vectors, "#define GRADC_BITS %d\n\n", 8 * type_bytes(type));
        for (int k = 0; k < LENGTH(inline_templates); k++)
            if (unit->needs[type] & inline_templates[k].need)
                paste_template(paster, inline_templates[k].path, 8 * type_bytes(type));
        paste_libraries(paster, unit->needs[type], 8 * type_bytes(type));
        text_add(&paster->vectors, "#undef GRADC_BITS\n\n");
    }
    Emitter users = emitter_new(unit->arena, 0);
    emit_all(&users, &unit->kernels);
    emit_table(&users, unit);
    prune_templates(paster, text_string(&users.text));
}

/* Plain C runs only on an x86-64 from before AVX2, if the file has that too. */
static void emit_if_spare(Emitter *e, const CodeOptions *options, const char *line)
{
    if (options->isas >> GRADC_ISA_AVX2 & 1)
        emit_line(e, "#if GRADC_TARGET == GRADC_TARGET_PORTABLE && GRADC_CAN_AVX2\n%s\n#endif\n", line);
}

void emit_target_part(const FileScope *scope, const Unit *unit, const Paster *paster, const CodeOptions *options)
{
    Emitter own = emitter_new(unit->arena, 0), *e = &own;
    emit_heading(e, "The model's vector kernels");
    emit_if_spare(e, options, "GRADC_BEGIN_GLUE /* few processors lack AVX2 */");
    emit_all(e, &unit->kernels);
    emit_if_spare(e, options, "GRADC_END_GLUE");
    emit_table(e, unit);
    text_printf(&scope->file->text, "%s%s", text_string(&paster->vectors),
                file_scope_rename(scope, text_string(&e->text)));
}
