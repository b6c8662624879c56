/* Atomic words. In a build without threads they are plain ones. */
#ifndef GRADC_ATOMICS_H
#define GRADC_ATOMICS_H

#include "runtime/base.h"
#include "runtime/win32.h"

#if GRADC_THREADS > 1

typedef GRADC_ATOMIC int64_t gradc_atomic;

/* `peek` is relaxed, `publish` releases, and `replace` acquires. The rest are sequentially consistent. `exchange` and
 * `add` return the old value. `replace` may fail for no reason, and then leaves what it found in `expected`. */

/* clang-format off */
#if GRADC_HAS_ATOMICS

#include <stdatomic.h>

GRADC_INLINE int64_t gradc_atomic_peek(gradc_atomic *a) { return atomic_load_explicit(a, memory_order_relaxed); }
GRADC_INLINE int64_t gradc_atomic_load(gradc_atomic *a) { return atomic_load(a); }
GRADC_INLINE void gradc_atomic_publish(gradc_atomic *a, int64_t x) { atomic_store_explicit(a, x, memory_order_release); }
GRADC_INLINE int64_t gradc_atomic_exchange(gradc_atomic *a, int64_t x) { return atomic_exchange(a, x); }
GRADC_INLINE int64_t gradc_atomic_add(gradc_atomic *a, int64_t x) { return atomic_fetch_add(a, x); }

GRADC_INLINE bool gradc_atomic_replace(gradc_atomic *a, int64_t *expected, int64_t x)
{
    return atomic_compare_exchange_weak_explicit(a, expected, x, memory_order_acquire, memory_order_relaxed);
}

#elif defined(_WIN32)

GRADC_INLINE int64_t gradc_atomic_load(gradc_atomic *a) { return InterlockedCompareExchange64(a, 0, 0); }
GRADC_INLINE int64_t gradc_atomic_peek(gradc_atomic *a) { return sizeof a == sizeof *a ? *a : gradc_atomic_load(a); }
GRADC_INLINE void gradc_atomic_publish(gradc_atomic *a, int64_t x) { InterlockedExchange64(a, x); }
GRADC_INLINE int64_t gradc_atomic_exchange(gradc_atomic *a, int64_t x) { return InterlockedExchange64(a, x); }
GRADC_INLINE int64_t gradc_atomic_add(gradc_atomic *a, int64_t x) { return InterlockedExchangeAdd64(a, x); }

GRADC_INLINE bool gradc_atomic_replace(gradc_atomic *a, int64_t *expected, int64_t x)
{
    const int64_t wanted = *expected;
    *expected = InterlockedCompareExchange64(a, x, wanted);
    return *expected == wanted;
}

#else
#error "threads need C11's atomics: generate this file with --threads 1"
#endif

#else

typedef int64_t gradc_atomic;

GRADC_INLINE int64_t gradc_atomic_peek(const gradc_atomic *a) { return *a; }
GRADC_INLINE void gradc_atomic_publish(gradc_atomic *a, int64_t x) { *a = x; }
GRADC_INLINE int64_t gradc_atomic_add(gradc_atomic *a, int64_t x) { return (*a += x) - x; }
/* clang-format on */

#endif
#endif
