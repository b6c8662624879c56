/* Finds accesses that nothing orders, between streams, blocks or threads, whichever of them happened to run first. */
#ifndef TESTS_CUDA_EMULATOR_RACES_H
#define TESTS_CUDA_EMULATOR_RACES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define MAX_STREAMS 256
#define MAX_THREADS 1024
#define WARP 32
#define WORD 4

/* An access. From the top: the time, the stream, the thread, whether it was atomic, and a bit for each byte of the
 * word. Time moves on at each piece of work, block and barrier, so stamps compare as times do. */
typedef uint64_t Stamp;
enum { STAMP_BYTES = 15, STAMP_ATOMIC = 16, STAMP_THREAD_SHIFT = 5, STAMP_STREAM_SHIFT = 15, STAMP_TIME_SHIFT = 23 };

typedef struct {
    Stamp write, read;
    Stamp other_read; /* by another stream than `read`, and not ordered before it */
} History;

/* For each stream, the time up to which its work is known to be over. */
typedef struct {
    Stamp after[MAX_STREAMS];
} Clock;

typedef enum { READ, WRITE, ATOMIC } Access;

typedef struct {
    Stamp time, stream;
    Stamp stamp; /* of the running thread */
    Stamp work_start, block_start, last_barrier, last_warp_barrier;
    Clock *clock;
    size_t rewrites; /* how many await check_rewrites */
} Moment;

extern Moment now;

Stamp advance_time(void);
void begin_work(int stream, Clock *clock);
void end_work(int stream, Clock *clock);
/* What follows is not ordered after anything earlier in the same work. */
void begin_block(void);
/* What follows is ordered after all that the work's blocks did before that time. */
void order_work_until(Stamp time);

static inline void begin_thread(unsigned thread, Stamp last_warp_barrier)
{
    now.stamp = now.time | now.stream | (Stamp)thread << STAMP_THREAD_SHIFT;
    now.last_warp_barrier = last_warp_barrier;
}

/* Threads may race to store the same value. A store is noted before it is made, so it is compared later, by this. */
void check_rewrites(void);

/* `history` is that of the memory at `start`. */
void note_access(History *history, const char *start, size_t offset, size_t bytes, Access access);

static inline unsigned stream_of(Stamp stamp)
{
    return stamp >> STAMP_STREAM_SHIFT & (MAX_STREAMS - 1);
}

/* Whether an access is ordered before all that this block now does. */
static inline bool settled(Stamp earlier)
{
    return earlier < now.block_start ? earlier <= now.clock->after[stream_of(earlier)] : earlier < now.last_barrier;
}

/* The usual cases of note_access, for one whole word. Returns false, having done nothing, in any other. */
static inline __attribute__((always_inline)) bool note_plain_access(History *word, Access access)
{
    Stamp stamp = now.stamp | STAMP_BYTES;
    if (!settled(word->write) && word->write != stamp)
        return false;
    if (access == READ && word->read >= now.last_barrier)
        return word->read >= now.last_warp_barrier && (word->read & STAMP_BYTES) == STAMP_BYTES;
    if (!settled(word->read) && word->read != stamp)
        return access == READ && word->read >= now.work_start; /* another block's read, which stays */
    if (access != READ && word->other_read)
        return false;
    *(access == READ ? &word->read : &word->write) = stamp;
    return true;
}

#endif
