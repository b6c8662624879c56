/* Packs buffers with known live ranges into one space: best fit, in several orders, keeping the tightest. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "ir/plan/resident.h"
#include "passes/lower/lowering.h"

typedef struct {
    Buffer *buffer;
    double priority;
    int64_t offset, bytes;
} Item;

static int by_priority(const void *a, const void *b)
{
    const Item *x = a, *y = b;
    return x->priority != y->priority ? (x->priority < y->priority ? 1 : -1) : x->buffer->index - y->buffer->index;
}

/* `placed` is in order of offset. */
static int64_t find_gap(Item *const *placed, int count, const Item *item, bool best_fit)
{
    int64_t free_from = 0, best = -1, best_gap = INT64_MAX;
    for (int k = 0; k < count; k++) {
        const Item *other = placed[k];
        if (other->buffer->last < item->buffer->first || other->buffer->first > item->buffer->last)
            continue;
        int64_t gap = other->offset - free_from;
        if (gap >= item->bytes && gap < best_gap) {
            best = free_from;
            best_gap = best_fit ? gap : 0;
        }
        if (other->offset + other->bytes > free_from)
            free_from = other->offset + other->bytes;
    }
    return best < 0 ? free_from : best;
}

static int64_t place_in_order(Item *items, Item **placed, int count, bool best_fit)
{
    qsort(items, (size_t)count, sizeof *items, by_priority);
    int64_t end = 0;
    for (int k = 0; k < count; k++) {
        Item *item = &items[k];
        item->offset = find_gap(placed, k, item, best_fit);
        end = item->offset + item->bytes > end ? item->offset + item->bytes : end;
        int at = k;
        for (; at > 0 && placed[at - 1]->offset > item->offset; at--)
            placed[at] = placed[at - 1];
        placed[at] = item;
    }
    return end;
}

enum { ORDERS = 4 };

static double priority(const Item *item, int order)
{
    double bytes = (double)item->bytes, steps = item->buffer->last - item->buffer->first + 1;
    return order == 0 ? steps : order == 1 ? bytes : order == 2 ? bytes * steps : sqrt(bytes) * steps;
}

/* From 0 to 1, by a fixed sequence. */
static double next_chance(uint64_t *state)
{
    *state = *state * 6364136223846793005u + 1442695040888963407u;
    return (double)(*state >> 40) / (1 << 24);
}

/* After the plain orders comes a local search: whatever stuck out moves earlier, and a few others move at random. */
static void pack(Arena *arena, Block *block, Item *items, int count, int64_t least)
{
    Item **placed = NEW_ARRAY(arena, Item *, count), *best = NEW_ARRAY(arena, Item, count);
    int attempts = 2 * ORDERS + (int)fmin(400, 6e7 / (1.0 + (double)count * count));
    uint64_t state = 0;
    block->arena_bytes = INT64_MAX;
    for (int attempt = 0; attempt < attempts && block->arena_bytes > least + least / 200; attempt++) {
        for (int k = 0; k < count; k++) {
            if (attempt < 2 * ORDERS) {
                items[k].priority = priority(&items[k], attempt / 2);
                continue;
            }
            items[k] = best[k];
            if (items[k].offset + items[k].bytes > least)
                items[k].priority *= exp(3 * next_chance(&state));
            else if (next_chance(&state) < 0.1)
                items[k].priority *= exp(4 * next_chance(&state) - 2);
        }
        int64_t end = place_in_order(items, placed, count, attempt % 2);
        if (end <= block->arena_bytes) {
            block->arena_bytes = end;
            memcpy(best, items, (size_t)count * sizeof *items);
        }
    }
    for (int k = 0; k < count; k++)
        best[k].buffer->offset = best[k].offset;
}

static void allocate_block(Arena *arena, Block *block)
{
    int64_t least = block->peak_bytes;
    VEC_EACH (Step, step, block->steps) {
        if (step->kind == STEP_LOOP) {
            allocate_block(arena, step->body);
            place_block_space(step->body, gradc_max(step->body->arena_bytes, step->body->peak_bytes));
            step->scratch->bytes = step->body->arena_bytes * step->body->copies;
        }
    }
    Item *items = NEW_ARRAY(arena, Item, block->buffers.count);
    int count = 0;
    VEC_EACH (Buffer *, buffer, block->buffers)
        if ((*buffer)->first >= 0 && !(*buffer)->alias && (*buffer)->bytes)
            items[count++] = (Item){.buffer = *buffer, .bytes = buffer_span(*buffer)};
    pack(arena, block, items, count, least);
}

void allocate(Arena *arena, Plan *plan)
{
    allocate_block(arena, plan->root);
}
