/* A kernel as two functions: the task that threads run, and the launcher that programs call. */
#include "codegen/cpu/vectors.h"

static Size total_work(const Kernel *kernel, Sizes *sizes)
{
    Size work = size_of(sizes, kernel->cost + 2 * (kernel->leaves.count + kernel->stores.count));
    for (int k = 0; k < kernel->rank; k++)
        work = size_mul(work, size_with(kernel_count(kernel, k), kernel->index[0], sizes->zero));
    return work;
}

static void emit_task(Emitter *e, const Nest *n, const char *name, int symbols)
{
    emit_function(e, "static void %s(const void *context, int64_t first, int64_t last, int thread)", name);
    emit_line(e, "const gradc_job *job = context;");
    if (n->uses_call)
        emit_line(e, "const gradc_call *call = job->call;");
    for (int k = 0; k < n->parameters.buffers.count; k++)
        emit_line(e, "%s%s = (%s)job->data[%d];", pointer_type(n, k), pointer_name(n, k), pointer_type(n, k), k);
    for (int k = 0; k < symbols; k++)
        emit_line(e, "GRADC_UNUSED const int64_t %s = job->sizes[%d];", symbol_name(n, k), k);
    emit_line(e, "(void)thread;");
    emit_all(e, &n->body);
    emit_close(e, "");
}

static void emit_launcher(Emitter *e, const Nest *n, const char *name, const char *task, const char *counts)
{
    Text head = {.arena = n->arena}, data = head, sizes = head;
    list_add(&head, "const gradc_call *call");
    for (int k = 0; k < n->parameters.symbols.count; k++) {
        list_add(&head, "int64_t %s", symbol_name(n, k));
        list_add(&sizes, "%s", symbol_name(n, k));
    }
    for (int k = 0; k < n->parameters.buffers.count; k++) {
        list_add(&head, "%s%s", pointer_type(n, k), pointer_name(n, k));
        list_add(&data, "%s", pointer_name(n, k));
    }
    emit_function(e, "static GRADC_NOINLINE void %s(%s)", name, text_string(&head));
    emit_line(e, "const gradc_job job = {call, (const void *[]){%s}, %s};", text_string(&data),
              sizes.length ? arena_printf(n->arena, "(const int64_t[]){%s}", text_string(&sizes)) : "NULL");
    emit_line(e, "gradc_launch(%s, &job, %s);", task, counts);
    emit_close(e, "");
}

/* An epilogue has this for a launcher. */
static void emit_preparer(Emitter *e, const Nest *n, const char *name, const char *task, const char *shape)
{
    emit_function(e, "static GRADC_NOINLINE void %s(gradc_epilogue *epilogue, const gradc_job *job)", name);
    emit_line(e, "GRADC_UNUSED const gradc_call *call = job->call;");
    for (int k = 0; k < n->parameters.symbols.count; k++)
        emit_line(e, "GRADC_UNUSED const int64_t %s = job->sizes[%d];", symbol_name(n, k), k);
    emit_line(e, "gradc_prepare_epilogue(epilogue, %s, job, (gradc_epilogue_shape){%s});", task, shape);
    emit_close(e, "");
}

static const char *epilogue_shape(Nest *n, const Step *step, Units units)
{
    const Size fields[] = {shape_elements(units.count->table, step[-1].node->shape),
                           size_times(step->kernel->epilogue_stride, units.turns), units.within, units.count};
    Text list = {.arena = n->arena};
    for (int k = 0; k < LENGTH(fields); k++)
        list_add(&list, "%s", nest_size(n, fields[k]));
    return text_string(&list);
}

static const char *launch_counts(Nest *n, Units units)
{
    const char *count = nest_size(n, units.count);
    return arena_printf(n->arena, "%s, %s", count, nest_size(n, total_work(n->kernel, units.count->table)));
}

/* Prints the launcher into `once`, and the task into `vectors` if it has any. */
Parameters print_cpu_kernel(Unit *unit, const Step *step, const char *name, Emitter *once, Emitter *vectors)
{
    Arena *arena = once->text.arena;
    Nest n = {unit, arena, step->kernel, emitter_new(arena, 1), .anonymous = !name};
    choose_vectors(&n);
    const Units units = emit_loops(&n);
    int symbols = n.parameters.symbols.count;
    const char *counts = step->epilogue ? epilogue_shape(&n, step, units) : launch_counts(&n, units);
    const char *task = arena_printf(arena, "%s_task", name ? name : "");
    bool per_isa = n.vector || n.borrows_vectors;
    Emitter *home = per_isa || !name ? vectors : &unit->scalars;
    if (name)
        emit_step_comment(home, step);
    emit_task(home, &n, per_isa ? arena_printf(arena, "GRADC_FOR_TARGET(%s)", task) : task, symbols);
    (step->epilogue ? emit_preparer : emit_launcher)(once, &n, name ? name : "",
                                                     per_isa ? arena_printf(arena, "KERNELS->%s", task) : task, counts);
    if (name && per_isa)
        VEC_PUSH(arena, unit->vector_names, task);
    if (name && n.vector)
        unit->needs[n.real] |= NEEDS_VECTORS;
    return n.parameters;
}
