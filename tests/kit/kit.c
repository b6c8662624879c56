#include "tests/kit/kit.h"

#include <ftw.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "runtime/random.h"

Arena *arena;
static char *folder;

void kit_open(void)
{
    arena = arena_new();
    folder = (char *)spell("%s/gradc-test-XXXXXX", getenv("TMPDIR") ? getenv("TMPDIR") : "/tmp");
    cr_assert(mkdtemp(folder) && !chdir(folder), "cannot make %s", folder);
    setenv("CC", TEST_CC, 0);
    setenv("CXX", "c++", 0);
    setenv("STRICT", "-std=c11 -Wall -Wextra -Wpedantic -Werror", 1);
    setenv("SANITIZE", TEST_SANITIZE, 1);
    setenv("QUICK", TEST_QUICK, 1);
    setenv("RUNTIME", RUNTIME_LIBRARY, 1);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    return remove(path);
}

void kit_close(void)
{
    if (getenv("KEEP_FILES"))
        fprintf(stderr, "the files of %s are in %s\n", criterion_current_test->name, folder);
    else
        nftw(folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
    arena_free(arena);
}

const char *source_path(const char *path)
{
    return spell("%s/%s", SOURCE_ROOT, path);
}

bool file_exists(const char *path)
{
    return !access(path, F_OK);
}

Text read_bytes(const char *path)
{
    FILE *stream = fopen(path, "rb");
    cr_assert(stream, "cannot open %s", path);
    Text text = {.arena = arena};
    char chunk[65536];
    for (size_t count; (count = fread(chunk, 1, sizeof chunk, stream));)
        text_append(&text, chunk, count);
    fclose(stream);
    return text;
}

bool same_bytes(Text a, Text b)
{
    return a.length == b.length && (!a.length || !memcmp(a.bytes, b.bytes, a.length));
}

const char *read_file(const char *path)
{
    Text text = read_bytes(path);
    return text_string(&text);
}

void write_bytes(const char *path, const void *bytes, size_t count)
{
    FILE *stream = fopen(path, "wb");
    cr_assert(stream && fwrite(bytes, 1, count, stream) == count && !fclose(stream), "cannot write %s", path);
}

void write_file(const char *path, const char *text)
{
    write_bytes(path, text, strlen(text));
}

Strings list_files(const char *pattern)
{
    glob_t found;
    Strings paths = {0};
    cr_assert_eq(glob(pattern, 0, NULL, &found), 0, "nothing matches %s", pattern);
    for (size_t i = 0; i < found.gl_pathc; i++)
        VEC_PUSH(arena, paths, spell("%s", found.gl_pathv[i]));
    globfree(&found);
    return paths;
}

const char *file_stem(const char *path)
{
    const char *name = strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
    return spell("%.*s", (int)strcspn(name, "."), name);
}

static Outcome run_line(const char *line)
{
    int status = system(spell("(%s\n) >'%s/.out' 2>'%s/.err' </dev/null", line, folder, folder));
    return (Outcome){WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status),
                     read_file(spell("%s/.out", folder)), read_file(spell("%s/.err", folder))};
}

Outcome shell(const char *command, ...)
{
    Text line = {.arena = arena};
    va_list arguments;
    va_start(arguments, command);
    text_vprintf(&line, command, arguments);
    va_end(arguments);
    return run_line(text_string(&line));
}

const char *must(const char *command, ...)
{
    Text line = {.arena = arena};
    va_list arguments;
    va_start(arguments, command);
    text_vprintf(&line, command, arguments);
    va_end(arguments);
    Outcome outcome = run_line(text_string(&line));
    cr_assert_eq(outcome.status, 0, "`%s` gave status %d:\n%.1000s%.3000s", text_string(&line), outcome.status,
                 outcome.out, outcome.err);
    return outcome.out;
}

bool have_program(const char *name)
{
    return !shell("command -v %s", name).status;
}

bool sanitized(void)
{
    return *TEST_SANITIZE;
}

bool testing_everything(void)
{
    const char *wanted = getenv("TESTS");
    return wanted && !strcmp(wanted, "all");
}

void skip_unless_everything(void)
{
    if (!testing_everything())
        cr_skip_test("it runs with TESTS=all");
}

void skip_under_sanitizers(void)
{
    if (sanitized() && !testing_everything())
        cr_skip_test("under sanitizers, it runs with TESTS=all");
}

static Model *load(FrontendOptions options)
{
    Diagnostics diagnostics = {.text.arena = arena};
    Model *model = load_model(arena, &options, &diagnostics);
    cr_assert(model, "%s", text_string(&diagnostics.text));
    return model;
}

Model *load_file(const char *path, const char *flags)
{
    FrontendOptions options = {.path = path};
    char *rest = (char *)spell("%s", flags);
    for (const char *flag; (flag = strtok_r(rest, " ", &rest));) {
        const char *value = strtok_r(rest, " ", &rest);
        if (!strcmp(flag, "-D")) {
            VEC_PUSH(arena, options.defines, value);
        } else if (!strcmp(flag, "--store")) {
            StoreOption store = {spell("%.*s", (int)strcspn(value, "="), value), GRADC_AS_BF16};
            while (strcmp(gradc_encoding_name(store.encoding), strchr(value, '=') + 1) != 0)
                store.encoding++;
            VEC_PUSH(arena, options.stores, store);
        } else {
            cr_assert_str_eq(flag, "--precision");
            options.precision_given = true;
            options.precision = strcmp(value, "f64") ? TYPE_F32 : TYPE_F64;
        }
    }
    return load(options);
}

Model *load_text(const char *text)
{
    return load((FrontendOptions){.path = "model.gdl", .text = text});
}

Builder builder_for(const Model *model)
{
    return (Builder){.arena = arena, .sizes = model->sizes};
}

static uint64_t counter;

void random_start(int seed)
{
    counter = gradc_scatter_bits((uint64_t)seed);
}

static uint64_t random_bits(void)
{
    return gradc_scatter_bits(counter += UINT64_C(0x9e3779b97f4a7c15));
}

int64_t random_below(int64_t end)
{
    return (int64_t)(random_bits() % (uint64_t)end);
}

double random_uniform(void)
{
    return ((double)(random_bits() >> 12) + 0.5) * 0x1p-52;
}

double random_normal(void)
{
    double radius = sqrt(-2 * log(random_uniform()));
    return radius * cos(2 * M_PI * random_uniform());
}
