/* What the compiler's tests share: files, commands and models. */
#ifndef TESTS_KIT_KIT_H
#define TESTS_KIT_KIT_H

#include <criterion/criterion.h>
#include <math.h>
#include <string.h>

#include "frontend/frontend.h"
#include "ir/builder.h"

extern Arena *arena;

/* A suite's fixtures. Each test runs in an empty folder of its own, which is left in place if KEEP_FILES is set. */
void kit_open(void);
void kit_close(void);
#define SUITE(name) TestSuite(name, .init = kit_open, .fini = kit_close)

#define spell(...) arena_printf(arena, __VA_ARGS__)

/* From a path within the repository. */
const char *source_path(const char *path);

bool file_exists(const char *path);
Text read_bytes(const char *path);
bool same_bytes(Text a, Text b);
const char *read_file(const char *path);
void write_bytes(const char *path, const void *bytes, size_t count);
void write_file(const char *path, const char *text);
Strings list_files(const char *pattern); /* at least one */
const char *file_stem(const char *path);

typedef struct {
    int status; /* 128 and above for a signal */
    const char *out, *err;
} Outcome;

/* Runs a line of sh. $CC and $CXX are the project's compilers, and $STRICT holds the flags that generated code must
 * pass. $SANITIZE has the sanitizers' flags, if the tests were built with any. $QUICK has flags that compile
 * generated code soonest, and $RUNTIME is the runtime library. */
Outcome shell(const char *command, ...) PRINTF_LIKE(1, 2);
/* The same, for one that must succeed. Returns what it printed. */
const char *must(const char *command, ...) PRINTF_LIKE(1, 2);
bool have_program(const char *name);
bool sanitized(void);

/* TESTS=all widens each suite's sample to everything, and runs the tests that sanitizers make slow. */
bool testing_everything(void);
void skip_unless_everything(void);
void skip_under_sanitizers(void);

/* These fail the test unless the model loads. `flags` may hold -D, --store and --precision. */
Model *load_file(const char *path, const char *flags);
Model *load_text(const char *text);
Builder builder_for(const Model *model);

/* From a generator that starts afresh in each test. */
void random_start(int seed);
int64_t random_below(int64_t end);
double random_uniform(void); /* within (0, 1) */
double random_normal(void);

#define expect_in(text, part)                                                    \
    do {                                                                         \
        const char *whole_ = (text);                                             \
        cr_expect(strstr(whole_, part), "no '%s' in:\n%.2000s", (part), whole_); \
    } while (0)

#endif
