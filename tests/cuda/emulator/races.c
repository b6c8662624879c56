#include "tests/cuda/emulator/races.h"

#include <stdio.h>
#include <string.h>

#include "tests/cuda/emulator/fault.h"
#include "tests/cuda/emulator/memory.h"

typedef struct {
    const char *word;
    char before[WORD];
    Stamp earlier, bytes;
} Rewrite;

Moment now;
static Rewrite *rewrites;
static size_t rewrite_room;

Stamp advance_time(void)
{
    return now.time += (Stamp)1 << STAMP_TIME_SHIFT;
}

void begin_work(int stream, Clock *clock)
{
    now.stream = (Stamp)stream << STAMP_STREAM_SHIFT;
    now.clock = clock;
    begin_block();
    now.work_start = clock->after[stream] = now.time;
}

void end_work(int stream, Clock *clock)
{
    clock->after[stream] = advance_time();
}

void begin_block(void)
{
    now.block_start = now.last_barrier = advance_time();
    begin_thread(0, 0);
}

void order_work_until(Stamp time)
{
    now.clock->after[stream_of(now.stream)] = time;
    begin_block();
}

static unsigned thread_of(Stamp stamp)
{
    return stamp >> STAMP_THREAD_SHIFT & (MAX_THREADS - 1);
}

static bool ordered(Stamp earlier)
{
    unsigned thread = thread_of(earlier), running = thread_of(now.stamp);
    bool by_program = thread == running || (thread / WARP == running / WARP && earlier < now.last_warp_barrier);
    return settled(earlier) || (earlier >= now.block_start && by_program);
}

static bool races(Stamp earlier, Stamp stamp)
{
    return earlier & stamp & STAMP_BYTES && !(earlier & stamp & STAMP_ATOMIC) && !ordered(earlier);
}

_Noreturn static void report(const char *word, const char *does, Stamp earlier, const char *did)
{
    char what[128] = "shared memory";
    const Allocation *allocation = allocation_near(word);
    if (allocation)
        snprintf(what, sizeof what, "offset %td of %zu bytes of %s memory", word - allocation->start, allocation->bytes,
                 allocation->pinned ? "pinned" : "device");
    if (earlier < now.work_start)
        fault("race between streams: this %s %s, which another stream %s, with no event or synchronisation between",
              does, what, did);
    if (!activity.kernel)
        fault("operands overlap: this %s %s, which it also %s", does, what, did);
    if (earlier < now.block_start)
        fault("race between blocks: this %s %s, which another block %s", does, what, did);
    fault("race between threads: this %s %s, which thread %u %s, with no barrier between", does, what,
          thread_of(earlier), did);
}

static void expect_same_value(const char *word, Stamp earlier, Stamp stamp)
{
    if (now.rewrites == rewrite_room)
        rewrites = resized(rewrites, (rewrite_room = 2 * rewrite_room + 16) * sizeof *rewrites);
    Rewrite *rewrite = &rewrites[now.rewrites++];
    *rewrite = (Rewrite){.word = word, .earlier = earlier, .bytes = earlier & stamp & STAMP_BYTES};
    memcpy(rewrite->before, word, WORD);
}

void check_rewrites(void)
{
    for (const Rewrite *rewrite = rewrites; now.rewrites; now.rewrites--, rewrite++)
        for (int i = 0; i < WORD; i++)
            if (rewrite->bytes >> i & 1 && rewrite->word[i] != rewrite->before[i])
                report(rewrite->word, "writes", rewrite->earlier, "writes");
}

/* One thread's accesses to the bytes of a word add up. */
static Stamp merged(Stamp earlier, Stamp stamp)
{
    return (earlier ^ stamp) <= STAMP_BYTES ? earlier | stamp : stamp;
}

/* Of two unordered reads in one piece of work the first stays, so that the second reader's own write is seen to race.
 */
static void note_read(History *history, const char *word, Stamp stamp)
{
    if (races(history->write, stamp))
        report(word, "reads", history->write, "writes");
    if (!ordered(history->read)) {
        if (history->read >= now.work_start)
            return;
        history->other_read = history->read;
    }
    history->read = merged(history->read, stamp);
}

static void note_write(History *history, const char *word, Stamp stamp)
{
    if (races(history->read, stamp) || races(history->other_read, stamp))
        report(word, "writes", races(history->read, stamp) ? history->read : history->other_read, "reads");
    if (races(history->write, stamp)) {
        if (!activity.kernel || history->write < now.work_start || (history->write | stamp) & STAMP_ATOMIC)
            report(word, "writes", history->write, "writes");
        expect_same_value(word, history->write, stamp);
    }
    history->write = merged(history->write, stamp);
    if ((stamp & STAMP_BYTES) == STAMP_BYTES)
        history->other_read = 0;
}

void note_access(History *history, const char *start, size_t offset, size_t bytes, Access access)
{
    for (size_t at = offset / WORD * WORD, end = offset + bytes; at < end; at += WORD) {
        Stamp touched = STAMP_BYTES;
        if (at < offset)
            touched &= STAMP_BYTES << (offset - at);
        if (at + WORD > end)
            touched &= STAMP_BYTES >> (at + WORD - end);
        History *word = &history[at / WORD];
        if (touched == STAMP_BYTES && access != ATOMIC && note_plain_access(word, access))
            continue;
        if (access == READ)
            note_read(word, start + at, now.stamp | touched);
        else
            note_write(word, start + at, now.stamp | touched | (access == ATOMIC ? STAMP_ATOMIC : 0));
    }
}
