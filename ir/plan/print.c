/* A plan as text, for --emit-ir and for tests. */
#include <inttypes.h>

#include "ir/plan/chain.h"
#include "ir/plan/resident.h"

static void print_buffer(Text *text, const Buffer *buffer)
{
    static const char *const kinds[] = {"",        "input",  "output", "variable", "gradient",
                                        "pending", "scalar", "table",  "offloaded"};
    if (buffer->kind != BUFFER_ARENA) {
        text_printf(text, " %s%d", kinds[buffer->kind], buffer->index);
        return;
    }
    int depth = 0;
    for (const Block *block = buffer->home; block->outer; block = block->outer)
        depth++;
    text_printf(text, " %c%d", 'a' + depth, buffer->index);
}

static void print_accesses(Text *text, const Step *step, bool writes)
{
    Accesses accesses = {0};
    step_accesses(text->arena, step, &accesses);
    VEC_EACH (Access, access, accesses) {
        bool wanted = access->writes == writes && access->buffer != step->scratch;
        for (const Access *earlier = accesses.items; earlier < access; earlier++)
            wanted &= earlier->buffer != access->buffer || earlier->writes != writes;
        if (wanted)
            print_buffer(text, access->buffer);
    }
}

static void print_work(Text *text, const Step *step)
{
    if (step->kind == STEP_KERNEL) {
        text_add(text, step->epilogue ? "epilogue [" : "kernel [");
        for (int k = 0; k < step->kernel->rank; k++)
            text_printf(text, "%s%s%s", k ? ", " : "", step->kernel->serial & AXIS(k) ? "serial " : "",
                        size_text(text->arena, kernel_count(step->kernel, k)));
        text_add(text, "]");
    } else if (step->kind == STEP_LOOP) {
        text_printf(text, "%s%s %s",
                    !launches_resident(step)    ? ""
                    : runs_as_chain(step->body) ? "chained "
                    : step->body->on_chip       ? "on-chip "
                                                : "resident ",
                    step->body->copies > 1 || step->body->blocks ? "parallel"
                    : block_limit(step->body)                    ? "loop at most"
                                                                 : "loop",
                    size_text(text->arena, step->body->count));
    } else if (step->transfer) {
        text_add(text, step->kind == STEP_AWAIT                   ? "await"
                       : step->transfer->kind == TRANSFER_STAGING ? "stage"
                                                                  : "transfer");
    } else {
        text_printf(text, "%s %s", step->kind == STEP_PACK ? "pack for" : op_info[step->node->op].name,
                    tensor_text(text->arena, step->node->type, step->node->shape));
    }
}

static void print_block(Text *text, const Block *block, int depth)
{
    VEC_EACH (Step, step, block->steps) {
        text_printf(text, "%*s", 2 * depth, "");
        print_work(text, step);
        text_add(text, ":");
        print_accesses(text, step, true);
        text_add(text, " from");
        print_accesses(text, step, false);
        text_add(text, "\n");
        if (step->kind == STEP_LOOP)
            print_block(text, step->body, depth + 1);
    }
}

const char *plan_text(Arena *arena, const Plan *plan)
{
    Text text = {.arena = arena};
    print_block(&text, plan->root, 0);
    return text_string(&text);
}
