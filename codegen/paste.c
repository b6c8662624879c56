#include "codegen/paste.h"

#include <assert.h>
#include <ctype.h>
#include <string.h>

#include "codegen/emitter.h"
#include "codegen/prune.h"
#include "support/embedded.h"

extern const EmbeddedFile runtime_files[];

static const char include_start[] = "#include \"", optional_start[] = "#ifndef GRADC_NO_";

Paster paster_new(Arena *arena)
{
    return (Paster){.arena = arena,
                    .headers.arena = arena,
                    .sources.arena = arena,
                    .glue.arena = arena,
                    .cuda_sources.arena = arena,
                    .vectors.arena = arena};
}

const char *runtime_file(const char *path)
{
    for (const EmbeddedFile *file = runtime_files; file->path; file++)
        if (!strcmp(file->path, path))
            return file->text;
    return NULL;
}

static bool is_new(Paster *p, Map *map, const char *key)
{
    void **slot = map_slot(p->arena, map, key, strlen(key));
    bool fresh = !*slot;
    *slot = p;
    return fresh;
}

static const char *next_line(const char *line)
{
    const char *end = strchr(line, '\n');
    return end ? end + 1 : line + strlen(line);
}

static const char *included_path(Arena *arena, const char *line)
{
    if (strncmp(line, include_start, strlen(include_start)) != 0)
        return NULL;
    line += strlen(include_start);
    return arena_printf(arena, "%.*s", (int)strcspn(line, "\""), line);
}

/* A template's `#ifndef GRADC_NO_NAME` block holds no other conditional. Returns its #endif, if `line` opens one. */
static const char *end_of_optional_block(const char *line)
{
    return strncmp(line, optional_start, strlen(optional_start)) ? NULL : strstr(line, "\n#endif") + 1;
}

static bool is_unused(const Paster *p, const char *opening)
{
    const char *name = opening + strlen(optional_start);
    VEC_EACH (const char *, unused, p->unused)
        if (!strncmp(name, *unused, strlen(*unused)) && name[strlen(*unused)] == '\n')
            return true;
    return false;
}

/* A second blank line, or a word to the formatter. */
static bool is_clutter(const Text *kept, const char *line)
{
    static const char directive[] = "/* clang-format";
    return (*line == '\n' && kept->length > 1 && kept->bytes[kept->length - 2] == '\n') ||
           !strncmp(line, directive, strlen(directive));
}

/* Pastes what the file includes, and returns the rest of it. A header loses its guard, which is its first #ifndef and
 * #define, and its last line. */
static const char *without_includes(Paster *p, const char *path, int bits)
{
    const char *text = runtime_file(path);
    assert(text);
    const char *guard = path[strlen(path) - 1] == 'h' ? strstr(text, "#ifndef GRADC_") : NULL;
    Text kept = {.arena = p->arena};
    for (const char *line = text, *closing = NULL; *line; line = next_line(line)) {
        const char *included = included_path(p->arena, line), *end = bits ? end_of_optional_block(line) : NULL;
        if (line == guard)
            line = next_line(line);
        else if (end && is_unused(p, line))
            line = end;
        else if (end || line == closing)
            closing = end;
        else if (included && strstr(included, ".vec.h"))
            paste_template(p, included, bits);
        else if (included)
            paste_file(p, included);
        else if (!(guard && !*next_line(line)) && !is_clutter(&kept, line))
            text_append(&kept, line, (size_t)(next_line(line) - line));
    }
    return text_string(&kept);
}

/* Another model in the same translation unit may have brought the file already. */
static const char *guard_of(Arena *arena, const char *path)
{
    char *guard = (char *)arena_printf(arena, "GRADC_%s", path);
    for (char *at = guard; *at; at++)
        *at = (char)(isalnum((unsigned char)*at) ? toupper((unsigned char)*at) : '_');
    return guard;
}

static bool is_glue(const char *path)
{
    static const char *const busy[] = {"runtime/cpu/",     "trainer/",           "runtime/encode.c",
                                       "runtime/layout.c", "runtime/refusals.c", "runtime/safetensors.c"};
    for (int k = 0; k < LENGTH(busy); k++)
        if (!strncmp(path, busy[k], strlen(busy[k])))
            return false;
    return true;
}

static Text *part_for(Paster *p, const char *path)
{
    if (path[strlen(path) - 1] == 'h')
        return &p->headers;
    return strstr(path, "/cuda/") ? &p->cuda_sources : p->parts_glue && is_glue(path) ? &p->glue : &p->sources;
}

void paste_file(Paster *p, const char *path)
{
    /* The model's header holds the shared types already. */
    if (!strcmp(path, "runtime/api.h") || !is_new(p, &p->pasted, path))
        return;
    if (strstr(path, ".cuh")) {
        VEC_PUSH(p->arena, p->kernel_files, path);
        if (p->leaves_kernels)
            return;
    }
    size_t length = strlen(path);
    if (p->links) {
        if (path[length - 1] == 'h')
            text_printf(&p->headers, "#include <%s>\n", path);
        return;
    }
    const char *text = without_includes(p, path, 0), *guard = guard_of(p->arena, path);
    text_printf(part_for(p, path), "#ifndef %s\n#define %s\n%s#endif\n\n", guard, guard, text);
    if (path[length - 1] == 'h')
        VEC_PUSH(p->arena, p->waiting, arena_printf(p->arena, "%.*sc", (int)length - 1, path));
}

void paste_sources(Paster *p)
{
    for (int k = 0; k < p->waiting.count; k++)
        if (runtime_file(p->waiting.items[k]))
            paste_file(p, p->waiting.items[k]);
}

void paste_folder(Paster *p, const char *folder)
{
    size_t length = strlen(folder);
    for (const EmbeddedFile *file = runtime_files; file->path; file++)
        if (!strncmp(file->path, folder, length) && !strchr(file->path + length, '/') && strstr(file->path, ".c"))
            paste_file(p, file->path);
}

static bool in_name(char c)
{
    return isalnum((unsigned char)c) || c == '_';
}

void paste_template(Paster *p, const char *path, int bits)
{
    if (!is_new(p, &p->pasted, arena_printf(p->arena, "%s %d", path, bits)))
        return;
    const char *text = without_includes(p, path, bits);
    for (const char *at = text; *at;) {
        size_t length = 1;
        while (in_name(at[0]) && in_name(at[length]))
            length++;
        if (length > 2 && !strncmp(at, "v_", 2))
            text_printf(&p->vectors, "f%d%.*s", bits, (int)length - 1, at + 1);
        else
            text_append(&p->vectors, at, length);
        at += length;
    }
    text_add(&p->vectors, "\n");
}

void prune_templates(Paster *p, const char *user)
{
    const char *text = prune_definitions(p->arena, text_string(&p->vectors), user);
    p->vectors = (Text){.arena = p->arena};
    text_add(&p->vectors, text);
    Map known = {0};
    for (const char *at = text; *at; at += c_token_length(at)) {
        if (strncmp(at, "f32_", 4) != 0 && strncmp(at, "f64_", 4) != 0)
            continue;
        const char *name = arena_printf(p->arena, "%.*s", (int)c_token_length(at), at);
        if (is_new(p, &known, name))
            VEC_PUSH(p->arena, p->names, name);
    }
}
