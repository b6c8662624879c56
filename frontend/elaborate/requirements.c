/* What must hold of sizes: proved now, refuted now, or left for each call to check. */
#include "frontend/elaborate/elaborator.h"

static void defer(Elaborator *e, Size size, bool zero, const char *message)
{
    size_value(e, size);
    /* Only the library has a loop's index as a size, and it keeps its blocks within their matrices. */
    if (e->context.rehearsing || size->indexed)
        return;
    const uintptr_t key[] = {(uintptr_t)size, zero};
    void **known = map_slot(e->arena, &e->required, key, sizeof key);
    if (!*known)
        VEC_PUSH(e->arena, e->trace.requirements, (Requirement){size, zero, message, e->b.origin});
    *known = e;
}

static bool surely_negative(Elaborator *e, Size size)
{
    return size_surely_le(size, size_of(e->b.sizes, -1));
}

void require_not_negative(Elaborator *e, Size size, const char *format, ...)
{
    Text message = {.arena = e->arena};
    va_list arguments;
    va_start(arguments, format);
    text_vprintf(&message, format, arguments);
    va_end(arguments);
    if (surely_negative(e, size))
        fail(e, "%s", text_string(&message));
    defer(e, size, false, text_string(&message));
}

bool sizes_match(Elaborator *e, Size a, Size b)
{
    if (a == b)
        return true;
    Size excess = size_sub(a, b);
    if (!size_has_formula(excess) || surely_negative(e, excess) || surely_negative(e, size_sub(b, a)))
        return false;
    defer(e, excess, true, arena_printf(e->arena, "the sizes %s and %s must match", SIZE_TEXT(a), SIZE_TEXT(b)));
    return true;
}

bool shapes_match(Elaborator *e, Shape a, Shape b)
{
    bool match = a.rank == b.rank;
    for (int k = 0; match && k < a.rank; k++)
        match = sizes_match(e, a.axis[k], b.axis[k]);
    return match;
}

bool broadcasts_to(Elaborator *e, Shape from, Shape to)
{
    bool fits = from.rank <= to.rank;
    for (int k = 0; fits && k < from.rank; k++)
        fits = size_is(from.axis[k], 1) || sizes_match(e, from.axis[k], to.axis[k + to.rank - from.rank]);
    return fits;
}

/* Of two sizes that each call finds equal, the plainer one lives on. */
bool broadcast_size(Elaborator *e, Size *size, Size other)
{
    if (size_is(other, 1))
        return true;
    if (!size_is(*size, 1) && !sizes_match(e, *size, other))
        return false;
    if (size_is(*size, 1) || !size_has_formula(other))
        *size = other;
    return true;
}
