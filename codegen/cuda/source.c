/* Puts the generated file together: a .cu file with its kernels, or a C file with what NVRTC made of them. */
#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "codegen/cuda/threads.h"
#include "codegen/fields.h"
#include "codegen/source.h"
#include "codegen/spec.h"

static void paste_device_runtime(Paster *paster)
{
    static const char *const headers[] = {"runtime/scalar.h",    "runtime/encodings.h",    "runtime/random.h",
                                          "runtime/snapshots.h", "runtime/cuda/merge.cuh", "runtime/cuda/indices.cuh"};
    for (int k = 0; k < LENGTH(headers); k++)
        paste_file(paster, headers[k]);
}

static unsigned needs_of_all(const Unit *unit)
{
    unsigned needs = 0;
    for (Type type = 0; type < TYPE_COUNT; type++)
        needs |= unit->needs[type];
    return needs;
}

static Paster paste_host_runtime(const Unit *unit, const CodeOptions *options, bool with_kernels)
{
    Paster paster = paster_new(unit->arena);
    paster.leaves_kernels = !with_kernels;
    paste_model_runtime(&paster, options);
    paste_file(&paster, "runtime/cuda/backend.h");
    paste_file(&paster, "runtime/cuda/transfer.h");
    if (needs_of_all(unit) & NEEDS_PRODUCT)
        paste_file(&paster, "runtime/cuda/product.h");
    if (needs_of_all(unit) & NEEDS_CONV)
        paste_file(&paster, "runtime/cuda/conv.h");
    paste_device_runtime(&paster);
    if (unit->resident)
        paste_file(&paster, "runtime/cuda/resident.cuh");
    if (unit->chains) {
        paste_file(&paster, "runtime/cuda/chain.h"); /* for the launchers, even if NVRTC gets the rest */
        paste_file(&paster, "runtime/cuda/chain.cuh");
    }
    paste_sources(&paster);
    return paster;
}

/* Products and convolutions leave out the kernels of a type that the model does not multiply. */
static void emit_type_switches(Emitter *e, const Unit *unit)
{
    if (!uses_tensor_cores(&unit->build->target))
        emit_line(e, "#define GRADC_NO_TF32");
    for (Type type = 0; type < TYPE_COUNT; type++)
        if (type_is_float(type) && needs_of_all(unit) && !unit->needs[type])
            emit_line(e, "#define GRADC_NO_%s", gradc_row_of(type)->id);
}

static const char *device_source(const Unit *unit, const Paster *host)
{
    Paster paster = paster_new(unit->arena);
    paste_device_runtime(&paster);
    VEC_EACH (const char *, path, host->kernel_files)
        paste_file(&paster, *path);
    Emitter e = emitter_new(unit->arena, 0);
    emit_type_switches(&e, unit);
    text_add(&e.text, text_string(&paster.headers));
    emit_all(&e, &unit->kernels);
    return text_string(&e.text);
}

static const char *staging_of(Emitter *e, const Build *build, int run)
{
    const Model *model = build->model;
    if (!run_plan(build, run))
        return "NULL";
    int count = model->inputs.count + output_fields(model).count;
    Text list = {.arena = model->arena};
    for (int port = 0; port < count || !port; port++) {
        int64_t offset = -1;
        VEC_EACH (Step, step, run_plan(build, run)->root->steps) {
            const Transfer *transfer = step->transfer;
            if (!transfer || transfer->kind != TRANSFER_STAGING)
                continue;
            bool input = transfer->from.buffer->kind == BUFFER_INPUT;
            if (port == (input ? transfer->from.buffer->index : model->inputs.count + transfer->to.buffer->index))
                offset = build->arena_start + buffer_root((input ? transfer->to : transfer->from).buffer)->offset;
        }
        list_add(&list, "%" PRId64, offset);
    }
    emit_line(e, "static const int64_t staging_%d[] = {%s};", run, text_string(&list));
    return arena_printf(model->arena, "staging_%d", run);
}

/* Words keep machine code aligned, and C has no string as long as PTX needs. */
static void emit_image(Emitter *e, const KernelImage *image, int number)
{
    enum { ROW = 6 };
    emit_open(e, "static const uint64_t image_%d[] =", number);
    for (size_t row = 0; row < image->bytes; row += ROW * sizeof(uint64_t)) {
        Text words = {.arena = e->text.arena};
        for (size_t at = row; at < image->bytes && at < row + ROW * sizeof(uint64_t); at += sizeof(uint64_t)) {
            uint64_t word = 0;
            memcpy(&word, image->code + at, image->bytes - at < sizeof word ? image->bytes - at : sizeof word);
            text_printf(&words, "%#" PRIx64 ",", word);
        }
        emit_line(e, "%s", text_string(&words));
    }
    emit_close(e, ";");
}

static void emit_images(Emitter *e, const CodeOptions *options)
{
    for (int k = 0; k < options->images.count; k++)
        emit_image(e, &options->images.items[k], k);
    emit_open(e, "static const gradc_image images[] =");
    for (int k = 0; k < options->images.count; k++)
        emit_line(e, "{%d, %s, image_%d},", options->images.items[k].architecture,
                  options->images.items[k].ptx ? "true" : "false", k);
    emit_line(e, "{0, false, NULL},");
    emit_close(e, ";");
}

static bool reads_limits(const Build *build)
{
    VEC_EACH (Program *, program, build->programs)
        if (graph_find(build->model->arena, (*program)->lowered, OP_STOP))
            return true;
    return false;
}

static void emit_gpu_spec(Emitter *e, const Build *build, const CodeOptions *options)
{
    Text staging = {.arena = e->text.arena};
    for (int run = 0; run < build->runs.count; run++)
        list_add(&staging, "%s", staging_of(e, build, run));
    emit_line(e, "static const int64_t *const staging[] = {%s};", text_string(&staging));
    emit_open(e, "static const gradc_gpu_spec gpu_spec =");
    emit_line(e, ".staging = staging,");
    emit_line(e, ".device_pointers = %d, .eager = %d,", build->target.device_pointers,
              options->profile || reads_limits(build));
    emit_line(e, ".images = %s,", options->images.count ? "images" : "NULL");
    emit_close(e, ";");
}

const char *generate_kernels(const Build *build, const CodeOptions *options)
{
    Unit unit = unit_new(build, print_cuda_kernel, options->profile);
    Emitter spec = emitter_new(unit.arena, 0);
    emit_spec(&spec, &unit, options->name);
    Paster host = paste_host_runtime(&unit, options, false);
    return device_source(&unit, &host);
}

/* What sets this file's runtime apart from that of another for CUDA. */
static const char *runtime_variant(const Unit *unit)
{
    Text variant = {.arena = unit->arena};
    text_add(&variant, "CUDA");
    for (Type type = 0; type < TYPE_COUNT; type++)
        if (unit->needs[type] || (type == TYPE_F32 && !needs_of_all(unit)))
            text_printf(&variant, "_%s", gradc_row_of(type)->id);
    text_add(&variant, uses_tensor_cores(&unit->build->target) ? "_TF32" : "");
    return text_string(&variant);
}

static void emit_opening(FileScope *scope, const Unit *unit, const CodeOptions *options)
{
    Emitter *e = scope->file;
    if (options->images.count)
        emit_line(e, "#ifdef __cplusplus\n#error \"compile this file as C, or have gradc write a .cu file\"\n#endif");
    emit_preamble(scope, unit->build, options, runtime_variant(unit));
    emit_type_switches(e, unit);
}

/* C++17 has no designators, and MSVC takes none. So each becomes a comment, and every field must be given, in order. */
static void comment_out_designators(Emitter *e)
{
    const char *at = text_string(&e->text);
    e->text = (Text){.arena = e->text.arena};
    for (char before = 0; *at;) {
        bool designates = *at == '.' && isalpha((unsigned char)at[1]) && (before == '{' || before == ',');
        size_t length = designates ? strcspn(at, "=") + 1 : c_token_length(at);
        text_printf(&e->text, designates ? "/* %.*s */" : "%.*s", (int)length, at);
        if (!isspace((unsigned char)*at))
            before = *at;
        at += length;
    }
}

const char *generate_cuda_source(const Build *build, const CodeOptions *options)
{
    bool precompiled = options->images.count;
    Unit unit = unit_new(build, print_cuda_kernel, options->profile);
    Emitter spec = emitter_new(unit.arena, 0), e = spec;
    emit_gpu_spec(&spec, build, options);
    emit_spec(&spec, &unit, options->name);
    Paster paster = paste_host_runtime(&unit, options, !precompiled);
    if (!precompiled) {
        comment_out_designators(&spec);
        comment_out_designators(&unit.functions);
    }

    FileScope scope = {.file = &e, .model = options->name};
    emit_opening(&scope, &unit, options);
    emit_heading(&e, "The runtime");
    for (int k = 0; !precompiled && k < paster.kernel_files.count; k++)
        file_scope_borrow_capitals(&scope, runtime_file(paster.kernel_files.items[k]));
    text_add(&e.text, text_string(&paster.headers));
    text_printf(&e.text, precompiled ? "#ifndef GRADC_LINKED\n%s#endif\n\n" : "%s", text_string(&paster.sources));
    text_add(&e.text, text_string(&paster.cuda_sources));
    emit_heading(&e, "The model's kernels");
    Emitter images = emitter_new(unit.arena, 0);
    if (precompiled) {
        emit_line(&e, "#if 0 /* NVRTC compiled this into the images that follow */\n\n%s#endif\n",
                  device_source(&unit, &paster));
        emit_images(&images, options);
    }
    file_scope_add(&scope, precompiled ? &images : &unit.kernels);
    emit_model(&scope, &unit, &spec, options);
    emit_ending(&scope, build, options);
    return text_string(&e.text);
}
