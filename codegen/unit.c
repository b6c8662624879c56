/* Names each generated function and table, and sees that equal ones are printed once. */
#include "codegen/unit.h"

#include <ctype.h>
#include <string.h>

Unit unit_new(const Build *build, KernelPrinter *print_kernel, bool profile)
{
    Arena *arena = build->model->arena;
    const Emitter empty = emitter_new(arena, 0);
    return (Unit){arena, build, print_kernel, empty, empty, empty, .profile = profile};
}

const char *function_for(Unit *unit, const char *key, const char *hint, bool *is_new)
{
    void **slot = map_slot(unit->arena, &unit->known, key, strlen(key));
    *is_new = !*slot;
    if (*is_new) /* locals end in an underscore and digits, so they never hide it */
        *slot = (void *)arena_printf(unit->arena, "%s_fn", c_local(unit->arena, hint, unit->names++));
    return *slot;
}

const char *emit_kernel(Unit *unit, const Step *step, Parameters *parameters)
{
    Emitter key = emitter_new(unit->arena, 0);
    *parameters = unit->print_kernel(unit, step, NULL, &key, &key);
    bool is_new;
    const char *name = function_for(unit, text_string(&key.text), step_hint(unit->arena, step), &is_new);
    if (is_new)
        unit->print_kernel(unit, step, name, &unit->functions, &unit->kernels);
    return name;
}

const char *table_name(Unit *unit, const Node *node)
{
    Emitter values = emitter_new(unit->arena, 1);
    int64_t count = shape_bound(node->shape);
    for (int64_t row = 0; row < count; row += 8) {
        Text list = {.arena = unit->arena};
        for (int64_t k = row; k < count && k < row + 8; k++)
            list_add(&list, "%s", c_literal(unit->arena, node->type, node->attr.table[k]));
        emit_line(&values, "%s,", text_string(&list));
    }
    bool is_new;
    const char *name = function_for(
        unit, arena_printf(unit->arena, "%s%s", c_type(node->type), text_string(&values.text)), "table", &is_new);
    if (is_new) {
        bool on_gpu = unit->build->target.cuda;
        Emitter *e = on_gpu ? &unit->kernels : &unit->functions;
        emit_open(e, "static %sconst %s %s[] =", on_gpu ? "__device__ " : "", c_type(node->type), name);
        emit_all(e, &values);
        emit_close(e, ";");
    }
    return name;
}

const char *symbol_local(Arena *arena, const Symbol *symbol, int number)
{
    const char *name = symbol->name ? symbol->name : "size";
    bool letter = symbol->kind == SYMBOL_DIM && isupper((unsigned char)name[0]) && !name[1] && name[0] != 'I';
    return letter ? name : c_local(arena, name, number);
}

int string_number(Arena *arena, Strings *list, const char *text)
{
    int at = 0;
    while (at < list->count && strcmp(list->items[at], text) != 0)
        at++;
    if (at == list->count)
        VEC_PUSH(arena, *list, text);
    return at;
}

int parameter_symbol(Arena *arena, Parameters *parameters, Size symbol)
{
    int at = 0;
    while (at < parameters->symbols.count && parameters->symbols.items[at] != symbol)
        at++;
    if (at == parameters->symbols.count)
        VEC_PUSH(arena, parameters->symbols, symbol);
    return at;
}

int parameter_buffer(Arena *arena, Buffers *buffers, Buffer *buffer)
{
    int at = 0;
    while (at < buffers->count && buffers->items[at] != buffer)
        at++;
    if (at == buffers->count)
        VEC_PUSH(arena, *buffers, buffer);
    return at;
}
