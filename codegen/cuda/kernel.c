/* A kernel as two functions: the one that the GPU runs, and the launcher that programs call. */
#include <math.h>

#include "codegen/cuda/threads.h"
#include "ir/plan/chain.h"

/* This leaves room for the sums and roundings on the way to a position. */
#define NARROW ((int64_t)1 << 30)

static bool is_narrow(Size size)
{
    return size->low > -NARROW && size->high < NARROW;
}

static bool has_narrow_symbols(const Nest *n)
{
    VEC_EACH (Size, symbol, n->parameters.symbols)
        if (!is_narrow(*symbol))
            return false;
    return true;
}

/* A remainder is spelled as a difference, whose terms may be far larger than any position. A factor that is itself
 * wide, as an element of an index tensor is, makes its term so. */
static bool has_narrow_terms(Size size)
{
    double sum = 0;
    for (const Term *term = size->terms; term < size->terms + size->count; term++) {
        double most = fabs((double)term->coefficient);
        for (const Symbol *const *factor = term->factors; factor < term->factors + term->degree; factor++)
            most *= is_narrow((*factor)->size) ? (double)gradc_max((*factor)->size->high, -(*factor)->size->low) : 0;
        sum += most;
    }
    return sum < INT32_MAX;
}

static bool has_narrow_positions(const Kernel *kernel)
{
    bool narrow = kernel_bound(kernel, ~0u) < (double)NARROW;
    VEC_EACH (Expr *, leaf, kernel->leaves)
        narrow &= ((*leaf)->buffer ? buffer_elements((*leaf)->buffer) < NARROW : is_narrow((*leaf)->attr.size)) &&
                  has_narrow_terms(kernel_size(kernel, (*leaf)->attr.size));
    VEC_EACH (Store, store, kernel->stores)
        narrow &= buffer_elements(store->buffer) < NARROW && has_narrow_terms(kernel_size(kernel, store->address));
    return narrow;
}

/* A result may have taken over an operand's bytes, a caller may pass one array twice, and the frame holds the verdicts.
 * In a resident loop, another step may write what this one only reads. */
static bool is_unshared(const Nest *n, Buffer *buffer)
{
    VEC_EACH (Buffer *, other, n->parameters.buffers)
        if (*other != buffer && buffer_root(*other) == buffer_root(buffer))
            return false;
    return !n->kernel->residence && !n->kernel->epilogue_stride && buffer->kind != BUFFER_INPUT &&
           buffer->kind != BUFFER_OUTPUT && buffer->kind != BUFFER_SCALAR;
}

static const char *parameter_list(const Threads *t, const char *first, bool restricted)
{
    const Nest *n = &t->n;
    Text list = {.arena = n->arena};
    if (first)
        list_add(&list, "%s", first);
    for (int k = 0; k < n->parameters.symbols.count; k++)
        list_add(&list, "%s%s %s", restricted ? "GRADC_UNUSED " : "", t->index, symbol_name(n, k));
    for (int k = 0; k < n->parameters.buffers.count; k++)
        list_add(&list, "%s%s%s", pointer_type(n, k),
                 restricted && is_unshared(n, n->parameters.buffers.items[k]) ? "__restrict__ " : "",
                 pointer_name(n, k));
    return text_string(&list);
}

static void emit_launcher(Emitter *e, const Threads *t, const char *name, const char *blocks)
{
    const Nest *n = &t->n;
    Text arguments = {.arena = n->arena};
    if (n->uses_call)
        list_add(&arguments, "&call->gpu->frame");
    for (int k = 0; k < n->parameters.symbols.count; k++)
        list_add(&arguments, "&%s", symbol_name(n, k));
    for (int k = 0; k < n->parameters.buffers.count; k++)
        list_add(&arguments, "&%s", pointer_name(n, k));
    emit_function(e, "static GRADC_NOINLINE void %s(%s)", name, parameter_list(t, "const gradc_call *call", false));
    emit_line(e, "void *arguments[] = {%s};", text_string(&arguments));
    emit_line(e, "GRADC_LAUNCH(&call->gpu->queue, %s_kernel, %s, %d, arguments);", name, blocks, t->grid.threads);
    emit_close(e, "");
}

/* A step of a resident loop has these for a kernel and a launcher: each of the crew's blocks stands in for several. */
static void emit_resident_step(Emitter *e, const Threads *t, const char *name, const char *blocks)
{
    const Nest *n = &t->n;
    Text arguments = {.arena = n->arena};
    for (int k = 0; k < n->parameters.symbols.count; k++)
        list_add(&arguments, "%s", symbol_name(n, k));
    for (int k = 0; k < n->parameters.buffers.count; k++)
        list_add(&arguments, "%s", pointer_name(n, k));
    const char *first = arena_printf(n->arena, "%s block, GRADC_UNUSED gradc_frame *frame", t->index);
    emit_function(e, "GRADC_DEVICE void %s_block(%s)", name, parameter_list(t, first, true));
    emit_all(e, &n->body);
    emit_close(e, "");
    emit_function(e, "GRADC_DEVICE void %s(%s)", name,
                  parameter_list(t, "gradc_crew &crew, gradc_frame *frame", false));
    emit_line(e, "const int blocks = (int)gradc_max(%s, 0);", blocks);
    emit_line(e, "#pragma unroll 1");
    emit_line(e, "for (; crew.next < blocks; crew.next += crew.size)");
    emit_line(e, "    %s_block(crew.next, frame, %s);", name, text_string(&arguments));
    emit_line(e, "crew.next -= blocks;");
    emit_close(e, "");
}

static Parameters print_turn(Threads *t, const Step *step, const char *name, const char *first, Emitter *e)
{
    t->index = has_narrow_symbols(&t->n) ? t->index : "int64_t";
    if (name)
        emit_step_comment(e, step);
    emit_function(e, "GRADC_DEVICE void %s(%s)", name ? name : "", parameter_list(t, first, true));
    emit_all(e, &t->n.body);
    emit_close(e, "");
    return t->n.parameters;
}

/* An epilogue is one turn, for the thread that holds that element of the product. */
static Parameters print_epilogue(Unit *unit, const Step *step, const char *name, Emitter *e)
{
    const Kernel *kernel = step->kernel;
    Threads t = {{unit, unit->arena, kernel, emitter_new(unit->arena, 1), !name, .inner = kernel->rank - 1},
                 .index = has_narrow_positions(kernel) ? "int" : "int64_t"};
    VEC_EACH (Expr *, leaf, kernel->leaves)
        if ((*leaf)->buffer == step[-1].call->c.buffer)
            value_of(&t.n, *leaf)->name = "product";
    emit_indices(&t, ALL_AXES(kernel->rank), "at", 1);
    emit_values(&t.n, ALL_AXES(kernel->rank));
    VEC_EACH (Store, store, kernel->stores)
        emit_scalar_store(&t.n, store, scalar_of(&t.n, store->value));
    return print_turn(&t, step, name,
                      arena_printf(unit->arena, "GRADC_UNUSED gradc_frame *frame, int at, GRADC_UNUSED %s product",
                                   c_type(step[-1].node->type)),
                      e);
}

/* A chain's kernel is one turn too. It takes what lies in registers, and gives each store's value. */
static Parameters print_element(Unit *unit, const Step *step, const char *name, Emitter *e)
{
    const Kernel *kernel = step->kernel;
    Threads t = {{unit, unit->arena, kernel, emitter_new(unit->arena, 1), !name, .inner = 1},
                 .index = has_narrow_positions(kernel) ? "int" : "int64_t"};
    Text first = {.arena = unit->arena};
    list_add(&first, "GRADC_UNUSED gradc_frame *frame, GRADC_UNUSED %s i0, GRADC_UNUSED %s i1", t.index, t.index);
    int count = 0;
    VEC_EACH (Expr *, leaf, kernel->leaves) {
        if (!is_in_registers((*leaf)->buffer))
            continue;
        value_of(&t.n, *leaf)->name = arena_printf(unit->arena, "in%d", count++);
        list_add(&first, "%s %s", c_type((*leaf)->type), scalar_of(&t.n, *leaf));
    }
    emit_values(&t.n, ALL_AXES(kernel->rank));
    for (int k = 0; k < kernel->stores.count; k++) {
        list_add(&first, "%s &out%d", c_type(kernel->stores.items[k].buffer->type), k);
        emit_line(&t.n.body, "out%d = %s;", k, scalar_of(&t.n, kernel->stores.items[k].value));
    }
    return print_turn(&t, step, name, text_string(&first), e);
}

static bool writes_a_variable(const Kernel *kernel)
{
    VEC_EACH (Store, store, kernel->stores)
        if (store->buffer->kind == BUFFER_VARIABLE)
            return true;
    return false;
}

static const char *print_body(Threads *t, Unit *unit, const Kernel *kernel, bool anonymous, bool narrow)
{
    *t = (Threads){{unit, unit->arena, kernel, emitter_new(unit->arena, 1), anonymous, .inner = kernel->rank - 1},
                   kernel_grid(kernel),
                   narrow ? "int" : "int64_t",
                   narrow ? "INT32_MAX" : "INT64_MAX"};
    if (writes_a_variable(kernel)) {
        t->n.uses_call = true;
        emit_line(&t->n.body, "if (gradc_is_stopped(frame))");
        emit_line(&t->n.body, "    return;");
    }
    const char *blocks = (t->grid.kind == GRID_TEAMS  ? emit_teams
                          : t->grid.kind == GRID_SCAN ? emit_scan
                                                      : emit_scatter)(t);
    return narrow && !has_narrow_symbols(&t->n) ? print_body(t, unit, kernel, anonymous, false) : blocks;
}

Parameters print_cuda_kernel(Unit *unit, const Step *step, const char *name, Emitter *host, Emitter *device)
{
    if (step->epilogue)
        return print_epilogue(unit, step, name, device);
    if (step->kernel->residence == RESIDENT_AS_CHAIN)
        return print_element(unit, step, name, device);
    Threads t;
    const char *blocks = print_body(&t, unit, step->kernel, !name, has_narrow_positions(step->kernel));
    if (name)
        emit_step_comment(device, step);
    if (step->kernel->residence) {
        emit_resident_step(device, &t, name ? name : "", blocks);
        return t.n.parameters;
    }
    /* Unless it is told that one resident block will do, ptxas spills registers to fit more. */
    emit_function(device, "GRADC_KERNEL(%d, 1) %s_kernel(%s)", t.grid.threads, name ? name : "",
                  parameter_list(&t, t.n.uses_call ? "gradc_frame *frame" : NULL, true));
    emit_all(device, &t.n.body);
    emit_close(device, "");
    emit_launcher(host, &t, name ? name : "", blocks);
    return t.n.parameters;
}
