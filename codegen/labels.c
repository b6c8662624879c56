#include "codegen/labels.h"

#include <inttypes.h>
#include <string.h>

#include "ir/plan/names.h"

/* What a loop leaves in this value, or what a loop's turn only moves into it. */
static const Node *filling(const Node *node)
{
    node = node->name ? node : node_maker(node);
    while (!node->name && node->graph->count && (node->op == OP_EMBED || node_is_view(node)) &&
           node->in[0]->op != OP_CONST)
        node = node->in[0];
    return node;
}

/* Likewise, but a value that a loop carries has the name of its next one. */
static const Node *named_after(const Node *node)
{
    node = filling(node);
    const bool operand = node->op == OP_ARG && !node->name && node->graph->count;
    const Result *carried = operand ? result_from(node->graph, node->attr.arg.index) : NULL;
    return carried ? filling(carried->value) : node;
}

static const char *node_hint(const Node *node)
{
    const Origin *origin = origin_in_model(node->origin);
    if (origin && origin->callee)
        return origin->module ? origin->module : origin->callee;
    return node->name ? node->name : op_info[node->op].name;
}

static const char *pass_of(const Node *node)
{
    return node->copy > 0 ? "recomputed" : node->adjoint ? "backward" : NULL;
}

/* Either part may be NULL. */
static const char *joined(Arena *arena, const char *first, const char *between, const char *second)
{
    return first && second ? arena_printf(arena, "%s%s%s", first, between, second) : first ? first : second;
}

static const char *work_of(Arena *arena, const Step *step)
{
    if (step->body)
        return step->node->attr.body->chain ? "chain" : "resident loop";
    const Node *filled = named_after(step->node);
    if (step->kind == STEP_KERNEL && filled != step->node)
        return arena_printf(arena, "set %s", filled->name ? filled->name : node_hint(filled));
    return step->kind == STEP_KERNEL ? node_hint(step->node)
           : step->kind == STEP_PACK ? "pack"
           : step->call->conv        ? op_info[step->node->op].name
                                     : "matmul";
}

const char *step_hint(Arena *arena, const Step *step)
{
    const bool backward = step->kind == STEP_KERNEL && step->node->adjoint && !step->node->copy;
    return joined(arena, work_of(arena, step), " ", backward ? "backward" : NULL);
}

const char *step_heading(Arena *arena, const Step *step)
{
    const Node *node = step->node;
    const Origin *origin = origin_in_model(node->origin);
    const char *layer = node_layer(node), *callee = origin ? origin->callee : NULL;
    const char *heading = joined(arena, place_text(arena, origin), ": ", layer ? layer : callee);
    return joined(arena, heading, ", ", pass_of(node));
}

const char *step_label(Arena *arena, const Step *step)
{
    const Node *node = step->node;
    const Origin *origin = origin_in_model(node->origin);
    const bool in_heading = step->kind == STEP_KERNEL && origin && origin->callee && !node_layer(node);
    const char *what = joined(arena, in_heading ? NULL : work_of(arena, step), " ",
                              step->body ? NULL : tensor_text(arena, node->type, node->shape));
    return joined(arena, step_heading(arena, step), ": ", what);
}

void emit_step_comment(Emitter *e, const Step *step)
{
    emit_line(e, "/* %s */", c_comment_text(e->text.arena, step_label(e->text.arena, step)));
}

static bool is_stored(const Buffer *buffer)
{
    return buffer->kind == BUFFER_VARIABLE || buffer->kind == BUFFER_GRADIENT || buffer->kind == BUFFER_PENDING;
}

/* After the model's outputs come the inputs' gradients. A program that initializes has one output, with no port. */
static const char *output_name(const Build *build, const Buffer *buffer)
{
    const Model *model = build->model;
    VEC_EACH (Run, run, build->runs)
        if (run->program && buffer->node && buffer->node->graph == run->program->lowered)
            return buffer->index < model->outputs.count ? model->outputs.items[buffer->index].name : "input gradient";
    return buffer->node && buffer->node->name ? buffer->node->name : "output";
}

const char *buffer_name(const Build *build, const Buffer *buffer)
{
    const Node *node = buffer->node;
    const char *part = buffer->kind == BUFFER_GRADIENT ? "gradient" : buffer->kind == BUFFER_PENDING ? "next" : NULL;
    if (is_stored(buffer))
        return joined(build->model->arena, storage_name(build, buffer->index), " ", part);
    switch (buffer->kind) {
    case BUFFER_SCALAR: return scalar_name(build, buffer->index);
    case BUFFER_INPUT: return build->model->inputs.items[buffer->index].name;
    case BUFFER_OUTPUT: return output_name(build, buffer);
    default: break;
    }
    if (!node || node->name)
        return node ? node->name : buffer->role;
    return node->adjoint && !node->copy ? "gradient" : node_hint(named_after(node));
}

const char *buffer_full_name(const Build *build, const Buffer *buffer)
{
    Arena *arena = build->model->arena;
    if (!buffer->node || (buffer->kind != BUFFER_ARENA && buffer->kind != BUFFER_OFFLOADED))
        return buffer_name(build, buffer);
    /* A variable's name is full already, and a layer of the library's gives its own to what it makes. */
    const Node *node = named_after(buffer->node);
    const Origin *origin = origin_in_model(node->origin);
    const char *layer = node->op == OP_ARG && node->name ? NULL : node_layer(node);
    const char *own = node->name ? node->name : layer && origin->module ? NULL : node_hint(node);
    const char *op = op_info[node->op].name;
    if (!node->name && node_family(node) == FAMILY_REDUCTION && (!own || strcmp(own, op) != 0))
        own = joined(arena, own, " ", op);
    const char *use = buffer->role ? buffer->role : buffer->tape ? "tape" : pass_of(node);
    return joined(arena, joined(arena, layer, ".", own), " ", use);
}

const char *buffer_extent(const Build *build, const Buffer *buffer)
{
    Arena *arena = build->model->arena;
    if (is_stored(buffer)) {
        const Variable *variable = &build->storage.items[buffer->index].variable;
        return encoded_text(arena, variable->type, buffer->encoding, variable->shape);
    }
    if (buffer->node && !buffer->role)
        return encoded_text(arena, buffer->type, buffer->encoding, buffer->node->shape);
    return arena_printf(arena, "%" PRId64 " bytes", buffer->bytes);
}
