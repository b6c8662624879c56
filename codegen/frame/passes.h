/* The time to a model's first step is mostly the C compiler's. These passes take GCC a third of its time, and find next
 * to nothing in code that is already vectorised and simplified. Glue, which only calls steps or reads a file's header,
 * needs fewer still. -fexpensive-optimizations must stay: without it there is no vzeroupper, and scalar code crawls. */
#if defined(__GNUC__) && !defined(__clang__) && defined(__OPTIMIZE__) && !defined(__OPTIMIZE_SIZE__)
#pragma GCC optimize("no-tree-pre", "no-tree-vrp", "no-gcse", "no-thread-jumps", "no-cse-follow-jumps", "no-peephole2")
#pragma GCC optimize("no-rerun-cse-after-loop", "no-store-merging", "no-code-hoisting")
#pragma GCC optimize("no-tree-tail-merge", "no-crossjumping", "no-partial-inlining", "no-ipa-cp", "no-ipa-sra")
#pragma GCC optimize("no-ipa-icf", "no-ipa-vrp", "no-ipa-bit-cp", "no-ipa-ra", "no-ipa-pure-const")
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized" /* which only those passes could rule out */
#if __GNUC__ >= 11
#pragma GCC optimize("no-ipa-modref")
#endif
#ifdef __x86_64__ /* whose processors reorder for themselves */
#pragma GCC optimize("no-schedule-insns2")
#endif
#define GRADC_BEGIN_GLUE _Pragma("GCC push_options") _Pragma("GCC optimize(\"Og\")")
#define GRADC_END_GLUE _Pragma("GCC pop_options")
#else
#define GRADC_BEGIN_GLUE
#define GRADC_END_GLUE
#endif
