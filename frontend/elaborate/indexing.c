/* Indexing of lists and tensors. */
#include "frontend/elaborate/indexing.h"

typedef struct {
    const Syntax *syntax;
    Value value; /* for a slice, the list of its start, stop and step */
} Entry;

typedef struct {
    Size start, count;
    int64_t step;
} Slice;

/* What an index does to one axis. */
typedef struct {
    enum { PICK_NEW_AXIS, PICK_SLICE, PICK_POSITION, PICK_SCALAR, PICK_ARRAY } kind;
    Slice slice; /* a position is a slice of one */
    Node *index;
} Pick;

typedef VEC(Pick) Picks;

static bool is_slice(const Entry *entry)
{
    return entry->syntax->kind == SYNTAX_SLICE;
}

static bool is_ellipsis(const Entry *entry)
{
    return entry->syntax->kind == SYNTAX_ELLIPSIS;
}

static Value evaluate_entry(Elaborator *e, const Syntax *syntax, Scope *scope)
{
    if (syntax->kind != SYNTAX_SLICE)
        return syntax->kind == SYNTAX_ELLIPSIS ? NONE : evaluate(e, syntax, scope);
    Value parts = new_list(e, 3);
    for (int i = 0; i < 3; i++)
        parts.list->items[i] = syntax->items.items[i] ? evaluate(e, syntax->items.items[i], scope) : NONE;
    return parts;
}

/* Counts a negative position from the end. A run-time one has one meaning in all calls: from the end if it is never
 * positive, and otherwise from the start. */
static Size from_start(Elaborator *e, Size position, Size length)
{
    Size zero = e->b.sizes->zero;
    if (size_is(position, 0) || !size_surely_le(position, zero) || size_surely_le(zero, position))
        return position;
    REQUIRE_LE(e, size_plus(position, 1), zero, "the position %s counts from the end, so it must be negative",
               SIZE_TEXT(position));
    return size_add(position, length);
}

/* Where all is known at compile time, a bound past the axis stops at its end, as in Python. */
static Size slice_bound(Elaborator *e, Value value, Size length, Size absent)
{
    if (value.kind == VALUE_NONE)
        return absent;
    if (value.kind == VALUE_TENSOR)
        fail(e, "a slice's bound must be an integer or a size, not the tensor %s; index by start + arange(n) instead",
             TEXT(value));
    Size zero = e->b.sizes->zero, bound = from_start(e, expect_size(e, value, "a slice's bound"), length);
    if (value.kind == VALUE_INTEGER && size_is_fixed(length))
        return size_min(size_max(bound, zero), length);
    REQUIRE_LE(e, zero, bound, "the slice's bound %s must lie on its axis of %s", TEXT(value), SIZE_TEXT(length));
    REQUIRE_LE(e, bound, length, "the slice's bound %s must lie on its axis of %s", TEXT(value), SIZE_TEXT(length));
    return bound;
}

static Slice slice_of(Elaborator *e, const Value *parts, Size length)
{
    int64_t step = parts[2].kind == VALUE_NONE ? 1 : expect_integer(e, parts[2], "a slice's step");
    if (step <= 0)
        fail(e, "a slice's step must be positive, not %" PRId64 "%s", step,
             step ? "; to reverse an axis, use flip" : "");
    step = step < length->high ? step : length->high > 1 ? length->high : 1;
    Size start = slice_bound(e, parts[0], length, e->b.sizes->zero), stop = slice_bound(e, parts[1], length, length);
    if (size_is_fixed(start) && size_is_fixed(stop))
        stop = size_max(start, stop);
    REQUIRE_LE(e, start, stop, "the slice from %s to %s must not run backwards", SIZE_TEXT(start), SIZE_TEXT(stop));
    return (Slice){start, size_ceil_div(size_sub(stop, start), step), step};
}

static Value slice_list(Elaborator *e, const List *list, const Value *parts)
{
    for (int i = 0; i < 2; i++)
        if (parts[i].kind != VALUE_NONE)
            expect_integer(e, parts[i], "the bound of a list's slice");
    Slice slice = slice_of(e, parts, size_of(e->b.sizes, list->count));
    Value part = new_list(e, slice.count->low);
    part.list->named = list->named;
    part.list->frozen = list->frozen;
    for (int i = 0; i < part.list->count; i++)
        part.list->items[i] = list->items[slice.start->low + i * slice.step];
    return part;
}

static int item_position(Elaborator *e, const List *list, const Entry *entries)
{
    if (entries->value.kind == VALUE_TENSOR)
        fail(e,
             "a list's index must be known at compile time, but this is the tensor %s; loop over range(n) rather than "
             "0..n, or stack the list",
             TEXT(entries->value));
    int64_t at = expect_integer(e, entries->value, "a list's index");
    if (at < -list->count || at >= list->count)
        fail(e, "index %" PRId64 " is out of range for a list of %d %s", at, PLURAL(list->count, "item", "items"));
    return (int)(at < 0 ? at + list->count : at);
}

static Value index_list(Elaborator *e, const List *list, const Entry *entries, int count)
{
    if (count != 1 || is_ellipsis(entries))
        fail(e, "a list takes one integer or one slice");
    if (is_slice(entries))
        return slice_list(e, list, entries->value.list->items);
    return list->items[item_position(e, list, entries)];
}

static Size position_on(Elaborator *e, Size length, Value value)
{
    Size at = from_start(e, expect_size(e, value, "an index"), length);
    REQUIRE_LE(e, e->b.sizes->zero, at, "the index %s must lie on its axis of %s", TEXT(value), SIZE_TEXT(length));
    REQUIRE_LE(e, at, size_plus(length, -1), "the index %s must lie on its axis of %s", TEXT(value), SIZE_TEXT(length));
    return at;
}

static bool is_computed(Value value)
{
    return value.kind == VALUE_TENSOR || value.kind == VALUE_NUMBER;
}

/* How many axes an entry puts in place of the one that it indexes, if it indexes one. */
static int axes_given(Elaborator *e, const Entry *entry)
{
    Value value = entry->value;
    if (is_slice(entry) || value.kind == VALUE_NONE)
        return 1;
    if (value.kind == VALUE_LIST)
        fail(e, "a list cannot be an index; make it a tensor, as in tensor(%s, i64)", TEXT(value));
    if (!is_computed(value))
        return 0;
    if (type_is_float(value.node->type) || value.node->type == TYPE_BOOL)
        fail(e, "an index must hold integers, but this is %s; %s", TEXT(value),
             value.node->type == TYPE_BOOL ? "to apply a mask, use where" : "convert it with cast(x, i64)");
    return value.node->shape.rank;
}

static bool adds_axis(const Entry *entry)
{
    return entry->value.kind == VALUE_NONE && !is_ellipsis(entry);
}

/* Returns how many axes no entry indexes. */
static int check_entries(Elaborator *e, const Node *x, const Entry *entries, int count)
{
    int indexed = 0, given = 0, ellipses = 0, array_rank = 0;
    for (const Entry *entry = entries; entry < entries + count; entry++) {
        const int axes = is_ellipsis(entry) ? 0 : axes_given(e, entry);
        ellipses += is_ellipsis(entry);
        indexed += entry->value.kind != VALUE_NONE;
        if (entry->value.kind != VALUE_TENSOR)
            given += axes;
        else if (axes > array_rank)
            array_rank = axes;
    }
    if (indexed > x->shape.rank)
        fail(e, "%s has %d %s, but this indexes %d", NODE_TEXT(x), PLURAL(x->shape.rank, "axis", "axes"), indexed);
    if (ellipses > 1)
        fail(e, "an index can hold only one '...'");
    check_rank(e, x->shape.rank - indexed + given + array_rank);
    return x->shape.rank - indexed;
}

/* `entry` is NULL for all of the axis. */
static Pick pick_on(Elaborator *e, Size length, const Entry *entry)
{
    const Slice all = {e->b.sizes->zero, length, 1};
    if (!entry || is_slice(entry))
        return (Pick){PICK_SLICE, entry ? slice_of(e, entry->value.list->items, length) : all, NULL};
    if (!is_computed(entry->value))
        return (Pick){PICK_POSITION, {position_on(e, length, entry->value), e->b.sizes->one, 1}, NULL};
    return (Pick){entry->value.node->shape.rank ? PICK_ARRAY : PICK_SCALAR, all, tensor_of(e, entry->value)};
}

/* One for each axis of x, in order, with the new axes among them. */
static Picks picks_of(Elaborator *e, const Node *x, const Entry *entries, int count)
{
    const int spare = check_entries(e, x, entries, count);
    const Size *length = x->shape.axis;
    Picks picks = {0};
    for (const Entry *entry = entries; entry < entries + count; entry++) {
        for (int k = 0; k < (is_ellipsis(entry) ? spare : 1); k++) {
            const Pick pick = adds_axis(entry) ? (Pick){.kind = PICK_NEW_AXIS}
                                               : pick_on(e, *length++, is_ellipsis(entry) ? NULL : entry);
            VEC_PUSH(e->arena, picks, pick);
        }
    }
    while (length < x->shape.axis + x->shape.rank) {
        const Pick pick = pick_on(e, *length++, NULL);
        VEC_PUSH(e->arena, picks, pick);
    }
    return picks;
}

static void add_axis(Shape *shape, Size size)
{
    shape->axis[shape->rank++] = size;
}

/* The arrays as one, whose elements number the positions of their axes in row-major order. */
static Pick joint_pick(Elaborator *e, Picks picks)
{
    Value arrays[MODEL_RANK];
    Node *indices[MODEL_RANK];
    int count = 0;
    VEC_EACH (Pick, pick, picks) {
        if (pick->kind == PICK_ARRAY) {
            arrays[count] = (Value){VALUE_TENSOR, .node = pick->index};
            indices[count++] = ir_check(&e->b, pick->index, pick->slice.count);
        }
    }
    broadcast_together(e, arrays, indices, count);
    Pick joint = {PICK_ARRAY, {e->b.sizes->zero, e->b.sizes->one, 1}, ir_number(&e->b, TYPE_I64, 0)};
    count = 0;
    VEC_EACH (Pick, pick, picks) {
        if (pick->kind == PICK_ARRAY) {
            Node *before = ir_binary(&e->b, OP_MUL, joint.index, ir_size(&e->b, pick->slice.count));
            joint.index = ir_binary(&e->b, OP_ADD, before, indices[count++]);
            joint.slice.count = size_mul(joint.slice.count, pick->slice.count);
        }
    }
    return joint;
}

/* Before which pick the arrays' axes go: in their own place, or first if another axis lies between them. -1 unless
 * there are several. */
static int joint_place(Picks picks)
{
    int first = -1, place = -1;
    bool gap = false;
    for (int i = 0; i < picks.count; i++) {
        if (picks.items[i].kind != PICK_ARRAY)
            gap |= first >= 0 && picks.items[i].kind <= PICK_SLICE;
        else if (first < 0)
            first = i;
        else
            place = gap ? 0 : first;
    }
    return place;
}

/* Leaves at most one array among the picks. */
static Merging merge_arrays(Elaborator *e, Shape shape, Picks *picks)
{
    const int place = joint_place(*picks);
    if (place < 0)
        return (Merging){0};
    Merging merging = {.happened = true};
    Picks left = {0};
    for (int i = 0, axis = 0, placed = 0; i < picks->count; axis += picks->items[i++].kind != PICK_NEW_AXIS) {
        if (i == place) {
            const Pick joint = joint_pick(e, *picks);
            VEC_PUSH(e->arena, left, joint);
            add_axis(&merging.merged, joint.slice.count);
            for (int j = i, k = axis; j < picks->count; k += picks->items[j++].kind != PICK_NEW_AXIS)
                if (picks->items[j].kind == PICK_ARRAY)
                    merging.order[placed++] = k;
        }
        if (picks->items[i].kind != PICK_ARRAY)
            VEC_PUSH(e->arena, left, picks->items[i]);
        if (picks->items[i].kind != PICK_ARRAY && picks->items[i].kind != PICK_NEW_AXIS)
            add_axis(&merging.merged, shape.axis[merging.order[placed++] = axis]);
    }
    for (int k = 0; k < shape.rank; k++)
        add_axis(&merging.apart, shape.axis[merging.order[k]]);
    *picks = left;
    return merging;
}

Node *merge_axes(Elaborator *e, const Merging *merging, Node *x)
{
    return merging->happened ? ir_reshape(&e->b, ir_permute(&e->b, x, merging->order), merging->merged) : x;
}

/* Axes are removed in a first round and added in a second, so that the rank stays within its limit throughout. */
static Node *index_tensor(Elaborator *e, Node *x, const Entry *entries, int count)
{
    Picks picks = picks_of(e, x, entries, count);
    const Merging merging = merge_arrays(e, x->shape, &picks);
    x = merge_axes(e, &merging, x);
    int axis = 0;
    VEC_EACH (Pick, pick, picks) {
        if (pick->kind == PICK_SLICE || pick->kind == PICK_POSITION)
            x = ir_slice(&e->b, x, axis, pick->slice.start, pick->slice.count, pick->slice.step);
        if (pick->kind == PICK_POSITION)
            x = ir_squeeze(&e->b, x, AXIS(axis));
        if (pick->kind == PICK_SCALAR)
            x = ir_take(&e->b, x, axis, pick->index);
        axis += pick->kind == PICK_SLICE || pick->kind == PICK_ARRAY;
    }
    axis = 0;
    VEC_EACH (Pick, pick, picks) {
        if (pick->kind == PICK_NEW_AXIS)
            x = ir_unsqueeze(&e->b, x, axis);
        if (pick->kind == PICK_ARRAY)
            x = ir_take(&e->b, x, axis, pick->index);
        axis += pick->kind == PICK_ARRAY ? pick->index->shape.rank : pick->kind <= PICK_SLICE;
    }
    return x;
}

static void evaluate_entries(Elaborator *e, const Syntax *index, Scope *scope, Entry *entries)
{
    spend_steps(e, index->items.count);
    for (int i = 0; i < index->items.count; i++)
        entries[i] = (Entry){index->items.items[i], evaluate_entry(e, index->items.items[i], scope)};
    locate(e, index);
}

static void add_pick(Elaborator *e, Part *part, const Pick *pick)
{
    Slice slice = pick->slice;
    Node *index = pick->index ? ir_check(&e->b, pick->index, slice.count) : NULL;
    if (index) {
        for (int k = 0; k < index->shape.rank; k++)
            add_axis(&part->shape, index->shape.axis[k]);
        slice.count = shape_elements(e->b.sizes, index->shape);
        index = ir_reshape(&e->b, index, (Shape){1, {slice.count}});
    } else if (pick->kind == PICK_SLICE) {
        add_axis(&part->shape, slice.count);
    }
    part->at[part->counts.rank] = (Positions){index, slice.start, slice.step};
    add_axis(&part->counts, slice.count);
}

Part find_part(Elaborator *e, const Node *x, const Syntax *index, Scope *scope)
{
    Entry *entries = NEW_ARRAY(e->arena, Entry, index->items.count);
    evaluate_entries(e, index, scope, entries);
    Picks picks = picks_of(e, x, entries, index->items.count);
    Part part = {.merging = merge_arrays(e, x->shape, &picks)};
    VEC_EACH (Pick, pick, picks) {
        if (pick->kind == PICK_NEW_AXIS)
            add_axis(&part.shape, e->b.sizes->one);
        else
            add_pick(e, &part, pick);
    }
    check_shape(e, x->type, part.shape);
    return part;
}

int find_item(Elaborator *e, const List *list, const Syntax *index, Scope *scope)
{
    Entry *entries = NEW_ARRAY(e->arena, Entry, index->items.count);
    evaluate_entries(e, index, scope, entries);
    if (index->items.count != 1 || is_ellipsis(entries) || is_slice(entries))
        fail(e, "a list's items are replaced one at a time, each by one integer");
    return item_position(e, list, entries);
}

Value evaluate_index(Elaborator *e, const Syntax *syntax, Scope *scope)
{
    Value target = evaluate(e, syntax->subject, scope);
    int count = syntax->items.count;
    Entry few[4], *entries = count <= LENGTH(few) ? few : NEW_ARRAY(e->arena, Entry, count);
    evaluate_entries(e, syntax, scope, entries);
    if (target.kind == VALUE_LIST)
        return index_list(e, target.list, entries, count);
    if (target.kind == VALUE_TENSOR)
        return tensor_value(e, index_tensor(e, tensor_of(e, target), entries, count));
    if (target.kind != VALUE_GRID)
        fail(e, "%s cannot be indexed; only tensors and lists can", TEXT(target));
    List *cell = new_list(e, count).list;
    for (int i = 0; i < count; i++)
        cell->items[i] = entries[i].value;
    return read_grid(e, target.grid, cell);
}
