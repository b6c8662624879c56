/* The front end from start to end. */
#include "frontend/directions.h"
#include "frontend/elaborate/elaborator.h"

/* The second elaboration is the one for training. */
static Elaborator *elaborate(Loader *loader, const Elaborator *first)
{
    Elaborator *e = new_elaborator(loader);
    e->first = first;
    e->context.training = first != NULL;
    e->context.order =
        first ? REVERSE_ORDER + FORWARD_ORDER * loader->options->hvp : FORWARD_ORDER * loader->options->jvp;
    e->trace.graph = ir_start(&e->b);
    finish_trace(e, run_model_file(e));
    return e;
}

static Model *load(Loader *loader)
{
    Elaborator *setup = new_elaborator(loader);
    read_options(setup);
    load_library(setup);

    Elaborator *e = elaborate(loader, NULL);
    Model *model = e->model;
    /* A loss that is bound only in training is a mistake worth finding. */
    if (model->has_loss || e->read_training_at_top) {
        Elaborator *training = elaborate(loader, e);
        check_agreement(e, training);
        if (model->has_loss)
            model->training = training->trace;
    }
    check_options_used(e);

    model->arena = e->arena;
    model->sizes = loader->sizes;
    model->evaluation = e->trace;
    model->position = loader->position;
    build_optimizers(e);
    VEC_EACH (const SourceFile *, file, loader->files)
        VEC_PUSH(e->arena, model->files, *file);
    VEC_EACH (const Callee *, callee, loader->callees)
        VEC_PUSH(e->arena, model->callees, *callee);
    return add_directions(model, loader->options, loader->reader.diagnostics) ? model : NULL;
}

Model *load_model(Arena *arena, const FrontendOptions *options, Diagnostics *diagnostics)
{
    Loader *const loader = NEW(arena, Loader);
    loader->reader = (Reader){.arena = arena, .diagnostics = diagnostics};
    loader->options = options;
    loader->bytes_before = arena_bytes(arena);
    const SourceFile *file = read_source(&loader->reader, options->path, options->text, NULL);
    if (!file || !(loader->program = parse_file(&loader->reader, file)))
        return NULL;
    VEC_PUSH(arena, loader->files, file);
    loader->sizes = sizes_new(arena);
    loader->position = size_dim(loader->sizes, "position", 0, 1, INT32_MAX);
    if (setjmp(loader->escape))
        return NULL;
    return load(loader);
}
