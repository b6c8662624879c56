/* A plan as a function that calls its steps in order. The steps of one layer and pass form a section: a block that
 * declares their pointers anew, as pointers that lived longer would fill the stack and slow the C compiler. */
#include <inttypes.h>
#include <string.h>

#include "codegen/cuda/chain.h"
#include "codegen/cuda/resident.h"
#include "codegen/locals.h"
#include "codegen/timers.h"
#include "ir/plan/chain.h"
#include "ir/plan/resident.h"
#include "ir/plan/scattered.h"

/* One C function: a program, or the task of a loop whose turns threads share. */
typedef struct {
    Unit *unit;
    const Plan *plan;
    Locals *locals;
    Emitter body;
    const Block *shared; /* the body of that loop */
    SizeList indices;    /* of the loops that are open in this function */
    SizeList scheduled;  /* the steps of snapshot schedules that are in scope as variables: each takes a walk to find */
    int before_section;  /* how many of those the open section found */
    Parameters outside;  /* the symbols that it needs from elsewhere */
    bool checks, has_epilogues;
    const char *heading; /* of the open section, if there is one */
    Strings declared;    /* in it */
    Emitter statements;  /* which follow its declarations */
    const Step *step;    /* that is being printed */
} Function;

static void emit_block(Function *f, const Block *block);

static const char *size_in(Function *f, Size size);

/* Declares it, if it is not in scope. */
static const char *scheduled_name(Function *f, const Symbol *symbol)
{
    enum { PAST_SYMBOLS = 200 };
    Arena *arena = f->unit->arena;
    const char *kind = symbol->kind == SYMBOL_SNAPSHOT_TURN ? "turn" : "slot";
    for (int k = 0; k < f->scheduled.count; k++)
        if (f->scheduled.items[k] == symbol->size)
            return c_local(arena, kind, PAST_SYMBOLS + k);
    const char *turns = size_in(f, symbol->a), *at = size_in(f, symbol->b);
    const char *name = c_local(arena, kind, PAST_SYMBOLS + f->scheduled.count);
    VEC_PUSH(arena, f->scheduled, symbol->size);
    emit_line(&f->body, "const int64_t %s = gradc_snapshot_%s(%d, %s, %s);", name, kind, symbol->number, turns, at);
    return name;
}

static const char *name_symbol(const Symbol *symbol, void *context)
{
    enum { PAST_INDICES = 100 };
    Function *f = context;
    Arena *arena = f->unit->arena;
    if (symbol->kind >= SYMBOL_SNAPSHOT_TURN)
        return scheduled_name(f, symbol);
    if (symbol->kind != SYMBOL_DIM && symbol->kind != SYMBOL_INDEX)
        return NULL;
    if (symbol->size == f->plan->add)
        return "call->add";
    for (int k = 0; k < f->indices.count; k++)
        if (f->indices.items[k] == symbol->size)
            return c_local(arena, symbol->name, k);
    return symbol_local(arena, symbol, PAST_INDICES + parameter_symbol(arena, &f->outside, symbol->size));
}

static const char *size_in(Function *f, Size size)
{
    return size_code(f->unit->arena, size, name_symbol, f);
}

static const char *arena_pointer(const Function *f, Buffer *buffer, const char *type)
{
    const int64_t own = f->shared ? offset_within(buffer, f->shared) : -1;
    return arena_printf(f->unit->arena, "%s(%s, %" PRId64 ")", own < 0 ? "ARENA" : "OWN", type,
                        (own < 0 ? offset_within(buffer, f->plan->root) : own) + f->plan->base);
}

/* From the start of the machine's tier. */
static const char *tier_offset(const Function *f, const Buffer *buffer)
{
    const Build *build = f->unit->build;
    return arena_printf(f->unit->arena, "%" PRId64,
                        buffer->kind == BUFFER_VARIABLE ? build->storage.items[buffer->index].value
                                                        : build->offloaded_parameters + buffer->offset);
}

static bool is_on_disk(const Function *f, const Buffer *buffer)
{
    return buffer->remote && !f->unit->build->target.cuda;
}

static const char *lent_list(const Buffer *buffer)
{
    return buffer->kind == BUFFER_VARIABLE ? "values" : "gradients";
}

static const char *address_of(const Function *f, Buffer *buffer)
{
    Arena *arena = f->unit->arena;
    const char *type = c_element(buffer);
    if (is_on_disk(f, buffer))
        return arena_printf(arena, "DISK(%s)", tier_offset(f, buffer));
    if (buffer->remote && buffer->kind != BUFFER_INPUT)
        return arena_printf(arena, "HOST(%s, %s)", type, tier_offset(f, buffer));
    switch (buffer->kind) {
    case BUFFER_ARENA: return arena_pointer(f, buffer, type);
    case BUFFER_INPUT: return arena_printf(arena, "INPUT(%s, %d)", type, buffer->index);
    case BUFFER_OUTPUT: return arena_printf(arena, "OUTPUT(%s, %d)", type, buffer->index);
    case BUFFER_SCALAR: return arena_printf(arena, "call->scalars + %d", buffer->index);
    default: break;
    }
    const Storage *storage = &f->unit->build->storage.items[buffer->index];
    if (storage->borrowed && buffer->kind != BUFFER_PENDING)
        return arena_printf(arena, "LENT(%s, %s, %" PRId64 ")", type, lent_list(buffer), storage->value);
    int64_t offset = buffer->kind == BUFFER_VARIABLE   ? storage->value
                     : buffer->kind == BUFFER_GRADIENT ? storage->gradient
                                                       : storage->pending;
    return arena_printf(arena, "TENSOR(%s, %" PRId64 ")", type, offset);
}

static void close_section(Function *f)
{
    if (!f->heading)
        return;
    emit_all(&f->body, &f->statements);
    emit_close(&f->body, "");
    f->heading = NULL;
    f->scheduled.count = f->before_section;
}

static void enter_section(Function *f, const Step *step)
{
    Arena *arena = f->unit->arena;
    const char *heading = step->node ? step_heading(arena, step) : NULL;
    heading = heading ? heading : "the model";
    if (f->heading && !strcmp(f->heading, heading))
        return;
    close_section(f);
    emit_line(&f->body, "{ /* %s */", c_comment_text(arena, heading));
    f->statements = emitter_new(arena, ++f->body.depth);
    f->declared.count = 0;
    f->before_section = f->scheduled.count;
    f->heading = heading;
}

static const char *copy_pointer(const Function *f, ScatteredUses uses, int k)
{
    return arena_printf(f->unit->arena, "(%s + %" PRId64 ")", arena_pointer(f, f->step->scratch, "char"),
                        f->step->scratch->bytes - copied_bytes(uses, k));
}

/* Where the stack would start, for the present step. */
static const char *scattered_pointer(Function *f, const Buffer *stack)
{
    Arena *arena = f->unit->arena;
    const ScatteredUses uses = scattered_uses(arena, f->step);
    int k = 0;
    while (uses.items[k].stack != stack)
        k++;
    if (!uses.items[k].row)
        return arena_printf(arena, "(%s *)%s", c_element(stack), copy_pointer(f, uses, k));
    const Storage *storage = &f->unit->build->storage.items[stack->index];
    Size row = size_min(size_max(uses.items[k].row, uses.items[k].row->table->zero),
                        size_plus(storage->variable.shape.axis[0], -1));
    return arena_printf(arena, "LENT_ROW(%s, %s, %s, %s) /* %s */", c_element(stack), lent_list(stack),
                        size_in(f, size_plus(size_times(row, storage->row_step), storage->value)),
                        size_in(f, size_times(row, stack->scattered_pitch)),
                        c_comment_text(arena, storage->variable.name));
}

/* Gathers the scattered stacks that the step needs whole, or afterwards gives back those that it has written. */
static void emit_copies(Function *f, bool after)
{
    Arena *arena = f->unit->arena;
    const ScatteredUses uses = scattered_uses(arena, f->step);
    for (int k = 0; k < uses.count; k++) {
        const Buffer *stack = uses.items[k].stack;
        if (uses.items[k].row || (after && !uses.items[k].writes))
            continue;
        const Storage *storage = &f->unit->build->storage.items[stack->index];
        const int64_t rows = storage->variable.shape.axis[0]->high;
        const char *own = arena_printf(arena, "LENT(char, %s, %" PRId64 " + %d * row)", lent_list(stack),
                                       storage->value, storage->row_step);
        const char *copy = arena_printf(arena, "%s + %" PRId64 " * row", copy_pointer(f, uses, k),
                                        buffer_bytes(stack, stack->scattered_pitch));
        emit_line(&f->statements, "for (int64_t row = 0; row < %" PRId64 "; row++)", rows);
        emit_line(&f->statements, "    COPY(%s, %s, %" PRId64 ");", after ? own : copy, after ? copy : own,
                  buffer_bytes(stack, shape_bound(storage->variable.shape) / rows));
    }
}

/* Declares it, if the section has not. */
static const char *pointer(Function *f, Buffer *buffer)
{
    Arena *arena = f->unit->arena;
    if (buffer->scattered_pitch)
        return scattered_pointer(f, buffer);
    if (buffer->kind == BUFFER_TABLE)
        return table_name(f->unit, buffer->node);
    const char *address = address_of(f, buffer), *name = local_name(f->locals, buffer, address);
    const int known = f->declared.count;
    if (string_number(arena, &f->declared, name) != known)
        return name;
    const char *type =
        is_on_disk(f, buffer)
            ? "const int64_t "
            : arena_printf(arena, "%s%s *", buffer->kind == BUFFER_INPUT ? "const " : "", c_element(buffer));
    emit_line(&f->body, "%s%s = %s; /* %s */", type, name, address,
              c_comment_text(arena, buffer_extent(f->unit->build, buffer)));
    return name;
}

/* In an encoded buffer, they are whole groups. */
static Size in_bytes(const Buffer *buffer, Size elements)
{
    const int64_t run = buffer_grain(buffer);
    return size_times(size_div(elements, size_of(elements->table, run)), buffer_bytes(buffer, run));
}

static void add_pointer(Function *f, Text *arguments, Buffer *buffer, Size offset)
{
    list_add(arguments, "%s", pointer(f, buffer));
    if (is_on_disk(f, buffer))
        offset = in_bytes(buffer, offset);
    else if (gradc_has_scales(buffer->encoding))
        offset = size_times(size_div(offset, size_of(offset->table, GRADC_GROUP)), gradc_group_words(buffer->encoding));
    if (offset->count)
        text_printf(arguments, " + (%s)", size_in(f, offset));
}

static void add_place(Function *f, Text *arguments, const Place *place)
{
    add_pointer(f, arguments, place->buffer, place->offset);
}

/* Threads that share a loop make their own transfers, at once. */
static const char *ticket_of(const Function *f, const Transfer *transfer)
{
    return f->shared ? "GRADC_AT_ONCE" : arena_printf(f->unit->arena, "%d", transfer->ticket);
}

/* What a failed read has left may hold indices, so nothing more may run. */
static void emit_await(Function *f, const Transfer *transfer)
{
    Emitter *e = f->heading ? &f->statements : &f->body;
    if (f->unit->build->target.cuda) {
        emit_line(e, "gradc_await(call->gpu, %d);", transfer->ticket);
        return;
    }
    f->checks = true;
    emit_line(e, "if (!gradc_disk_await(call, %s))", ticket_of(f, transfer));
    emit_line(e, "    return;");
}

static void emit_transfer(Function *f, const Step *step)
{
    const Transfer *transfer = step->transfer;
    const bool gpu = f->unit->build->target.cuda;
    if (transfer->kind == TRANSFER_STAGING)
        return;
    enter_section(f, step);
    Text arguments = {.arena = f->unit->arena};
    list_add(&arguments, "%s, %s", gpu ? "call->gpu" : "call", ticket_of(f, transfer));
    if (gpu)
        list_add(&arguments, transfer->kind == TRANSFER_AHEAD ? "true" : "false");
    for (int side = 0; side < 2; side++) {
        const TransferEnd *end = side ? &transfer->from : &transfer->to;
        add_pointer(f, &arguments, end->buffer, end->offset);
        list_add(&arguments, "%s", size_in(f, in_bytes(end->buffer, end->pitch)));
    }
    list_add(&arguments, "%s", size_in(f, in_bytes(transfer->to.buffer, transfer->width)));
    list_add(&arguments, "%s", size_in(f, transfer->rows));
    bool always = transfer->wanted->low > 0;
    if (!always)
        emit_line(&f->statements, "if (%s > 0)", size_in(f, transfer->wanted));
    const char *name = gpu ? "transfer" : transfer->to.buffer->remote ? "disk_write" : "disk_read";
    emit_line(&f->statements, "%sgradc_%s(%s);", always ? "" : "    ", name, text_string(&arguments));
}

static bool has_check(const Step *step)
{
    return step->kind == STEP_KERNEL && step->kernel->stores.items->value->op == OP_CHECK;
}

static const char *timed(Function *f, const Step *step, const char *statement)
{
    Sizes *sizes = f->unit->build->model->sizes;
    const char *flops = size_in(f, step_flops(sizes, step)), *bytes = size_in(f, step_bytes(sizes, step));
    return arena_printf(f->unit->arena, "TIMED(%d, %s, %s, %s)", timer_for(f->unit, step, f->shared), flops, bytes,
                        statement);
}

/* Its job lasts as long as the section. */
static void prepare_epilogue(Function *f, const Step *step)
{
    Parameters parameters = {0};
    const char *name = emit_kernel(f->unit, step, &parameters);
    Text data = {.arena = f->unit->arena}, sizes = data;
    VEC_EACH (Buffer *, buffer, parameters.buffers)
        list_add(&data, "%s", pointer(f, *buffer));
    VEC_EACH (Size, symbol, parameters.symbols)
        list_add(&sizes, "%s", size_in(f, *symbol));
    emit_line(&f->statements, "%s(&epilogue, &(gradc_job){call, (const void *[]){%s}, %s});", name, text_string(&data),
              sizes.length ? arena_printf(f->unit->arena, "(const int64_t[]){%s}", text_string(&sizes)) : "NULL");
    f->has_epilogues = true;
}

static void add_parameters(Function *f, Text *arguments, const Parameters *parameters)
{
    list_add(arguments, "call");
    VEC_EACH (Size, symbol, parameters->symbols)
        list_add(arguments, "%s", size_in(f, *symbol));
    VEC_EACH (Buffer *, buffer, parameters->buffers)
        list_add(arguments, "%s", pointer(f, *buffer));
}

/* Prints its function, and returns its name. */
static const char *call_of_runtime(Function *f, const Step *step, const Step *epilogue, Text *arguments)
{
    Parameters parameters = {0};
    if (epilogue)
        prepare_epilogue(f, epilogue);
    const char *name = emit_call(f->unit, step, epilogue, &parameters);
    add_parameters(f, arguments, &parameters);
    if (step->kind == STEP_CALL)
        add_place(f, arguments, &step->call->a);
    add_place(f, arguments, &step->call->b);
    add_place(f, arguments, &step->call->c);
    if (step->kind == STEP_CALL)
        list_add(arguments, "%s, %s", size_in(f, step->call->keep), arena_pointer(f, step->scratch, "char"));
    if (epilogue)
        list_add(arguments, "&epilogue");
    return name;
}

/* The same, for a step that generated code does itself. */
static const char *call_of_kernel(Function *f, const Step *step, Text *arguments)
{
    Parameters parameters = {0};
    const char *name = step->kind == STEP_KERNEL   ? emit_kernel(f->unit, step, &parameters)
                       : runs_as_chain(step->body) ? emit_chain(f->unit, f->plan, step, &parameters)
                                                   : emit_resident(f->unit, f->plan, step, &parameters);
    add_parameters(f, arguments, &parameters);
    return name;
}

static void emit_step(Function *f, const Step *step, const Step *epilogue)
{
    if (step->guard == GUARD_REPLACING && f->unit->build->target.borrows)
        return; /* the runtime zeroes the caller's gradients */
    f->step = step;
    enter_section(f, step);
    emit_copies(f, false);
    Text arguments = {.arena = f->unit->arena};
    const char *name = step->call && step->call->method.kind != METHOD_RESIDENT
                           ? call_of_runtime(f, step, epilogue, &arguments)
                           : call_of_kernel(f, step, &arguments);
    if (step->guard == GUARD_WANTED)
        emit_line(&f->statements, "if (call->outputs[%d])", step->output);
    else if (step->guard == GUARD_REPLACING)
        emit_line(&f->statements, "if (!call->add)");
    const char *statement = arena_printf(f->unit->arena, "%s(%s)", name, text_string(&arguments));
    emit_line(&f->statements, "%s%s;", step->guard ? "    " : "",
              f->unit->profile ? timed(f, step, statement) : statement);
    emit_copies(f, true);
}

static void emit_turns(Function *f, const Block *body, const char *from, const char *to)
{
    VEC_PUSH(f->unit->arena, f->indices, body->index);
    const char *index = size_in(f, body->index);
    emit_open(&f->body, "for (int64_t %s = %s; %s < %s; %s++)", index, from, index, to, index);
    const int scheduled = f->scheduled.count;
    emit_block(f, body);
    emit_close(&f->body, "");
    f->scheduled.count = scheduled;
    f->indices.count--;
}

static void emit_return_on_fault(Function *f)
{
    f->checks = true;
    Emitter *e = f->heading ? &f->statements : &f->body;
    emit_line(e, "if (*call->fault)");
    emit_line(e, "    return;");
}

/* Prints the function, unless an equal one exists. `head` has the parameters. */
static const char *finish(Function *f, const char *hint, const char *head, Emitter *lines)
{
    for (int k = 0; k < f->outside.symbols.count; k++) {
        Size symbol = f->outside.symbols.items[k];
        const char *source = f->shared ? "job" : "call";
        emit_line(lines, "const int64_t %s = %s->sizes[%d];", size_in(f, symbol), source,
                  f->shared ? k : size_symbol(symbol)->number);
    }
    if (f->has_epilogues)
        emit_line(lines, "gradc_epilogue epilogue;");
    emit_all(lines, &f->body);
    if (!f->body.text.length)
        emit_line(lines, "(void)call;");
    bool is_new;
    const char *name = function_for(f->unit, without_names(f->unit->arena, text_string(&lines->text)), hint, &is_new);
    if (is_new) {
        emit_function(&f->unit->functions, "static void %s(%s)", name, head);
        emit_all(&f->unit->functions, lines);
        emit_close(&f->unit->functions, "");
    }
    return name;
}

static void emit_shared_loop(Function *f, const Step *step)
{
    Arena *arena = f->unit->arena;
    const Block *body = step->body;
    Function task = {f->unit, f->plan, f->locals, emitter_new(arena, 1), .shared = body};
    emit_turns(&task, body, "first", "last");
    Emitter lines = emitter_new(arena, 1);
    emit_line(&lines, "const gradc_job *job = context;");
    emit_line(&lines, "gradc_call alone = *job->call;");
    emit_line(&lines, "const gradc_call *call = &alone;");
    emit_line(&lines, "GRADC_UNUSED char *own = %s + (size_t)thread * %" PRId64 ";",
              arena_pointer(f, step->scratch, "char"), body->arena_bytes);
    emit_line(&lines, "alone.pool = NULL;");
    const char *name = finish(&task, size_symbol(body->index)->name,
                              "const void *context, int64_t first, int64_t last, int thread", &lines);
    Text sizes = {.arena = arena};
    VEC_EACH (Size, symbol, task.outside.symbols)
        list_add(&sizes, "%s", size_in(f, *symbol));
    emit_line(&f->body, "gradc_parallel(call->pool, %d, %s, &(gradc_job){call, NULL, %s}, %s, 1);", body->copies, name,
              sizes.length ? arena_printf(arena, "(const int64_t[]){%s}", text_string(&sizes)) : "NULL",
              size_in(f, body->count));
    if (task.checks)
        emit_return_on_fault(f);
}

/* A GPU's host must wait for the value, which no graph can do. */
static const char *read_limit(Function *f, Buffer *limit)
{
    const bool gpu = f->unit->build->target.cuda;
    return arena_printf(f->unit->arena, gpu ? "gradc_read_back(call->gpu, %s)" : "*%s", address_of(f, limit));
}

static void emit_loop(Function *f, const Step *step)
{
    Arena *arena = f->unit->arena;
    const char *heading = step_heading(arena, step);
    close_section(f);
    if (step->node->attr.body->tiles)
        emit_line(&f->body, "/* A tile at a time%s */", step->body->copies > 1 ? " on each thread" : "");
    else if (heading)
        emit_line(&f->body, "/* %s */", c_comment_text(arena, heading));
    const Block *body = step->body;
    if (body->copies > 1)
        emit_shared_loop(f, step);
    else
        emit_turns(f, body, body->start ? read_limit(f, body->start) : "0",
                   body->stop ? read_limit(f, body->stop) : size_in(f, body->count));
}

static void emit_block(Function *f, const Block *block)
{
    VEC_EACH (Step, step, block->steps) {
        if (step_does_nothing(step) || step->epilogue)
            continue;
        if (step->kind == STEP_AWAIT)
            emit_await(f, step->transfer);
        else if (step->transfer)
            emit_transfer(f, step);
        else if (step->kind == STEP_LOOP && !launches_resident(step))
            emit_loop(f, step);
        else
            emit_step(f, step, epilogue_of(block, step));
        if (has_check(step) && !f->unit->build->target.cuda)
            emit_return_on_fault(f);
    }
    close_section(f);
}

const char *emit_program(Unit *unit, const Program *program)
{
    Function f = {unit, program->plan, &(Locals){.build = unit->build}, emitter_new(unit->arena, 1), .checks = false};
    emit_block(&f, program->plan->root);
    Emitter lines = emitter_new(unit->arena, 1);
    return finish(&f, program->name, "const gradc_call *call", &lines);
}
