/* What the library's linear algebra is written with. */
#include "frontend/primitives/primitives.h"
#include "ir/views.h"

/* Given [a part, where it starts on each of its last axes]. */
static Node *placed(Elaborator *e, const List *block, const Node *whole)
{
    const List *starts = block->items[1].list;
    Size map[MAX_RANK];
    identity_map(e->b.sizes, map);
    for (int i = 0, k = whole->shape.rank - starts->count; i < starts->count; i++, k++)
        map[k] = size_add(map[k], expect_size(e, starts->items[i], "a start"));
    return ir_embed(&e->b, node_as(e, block->items[0], whole->type), whole->shape, map, NULL);
}

static const List *run_step(Elaborator *e, const Operands *in, Value so_far, Size turn)
{
    Argument *arguments = NEW_ARRAY(e->arena, Argument, in->more.count + 2);
    arguments[0].value = so_far;
    arguments[1].value = size_value(e, turn);
    for (int i = 0; i < in->more.count; i++)
        arguments[i + 2] = in->more.items[i];
    return call_value(e, in->at[2], (CallArguments){arguments, in->more.count + 2}).list;
}

Value run_blocks(Elaborator *e, const Operands *in)
{
    const List *zeros = in->at[0].list;
    const Size count = expect_size(e, in->at[1], "a count");
    Value made = new_list(e, zeros->count);
    Value *items = made.list->items;
    if (count->high <= 0)
        return in->at[0];
    if (size_is(count, 1)) {
        const List *blocks = run_step(e, in, in->at[0], e->b.sizes->zero);
        for (int k = 0; k < zeros->count; k++)
            items[k] = tensor_value(e, placed(e, blocks->items[k].list, zeros->items[k].node));
        return made;
    }
    const Size turn = ir_loop_open(&e->b, "block", count);
    for (int k = 0; k < zeros->count; k++)
        items[k] = tensor_value(e, ir_loop_start(&e->b, zeros->items[k].node));
    const List *blocks = run_step(e, in, made, turn);
    for (int k = 0; k < zeros->count; k++)
        ir_loop_set(&e->b, RESULT_PLACE, items[k].node, placed(e, blocks->items[k].list, items[k].node));
    Node *loop = ir_loop_close(&e->b);
    for (int k = 0; k < zeros->count; k++)
        items[k] = tensor_value(e, ir_loop_result(&e->b, loop, k));
    return made;
}

Value run_require(Elaborator *e, const Operands *in)
{
    const char *refusal = name_of(e, arena_printf(e->arena, "%s: %s", e->context.built_in, in->at[1].string));
    return tensor_value(e, ir_require(&e->b, tensor_of(e, in->at[0]), refusal));
}
