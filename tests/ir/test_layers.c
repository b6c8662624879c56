/* Includes run one way: a folder may include itself, and those before it in this list. */
#include "tests/kit/kit.h"

SUITE(layers);

static const char *const order[] = {"support/",       "runtime/",        "ir/",
                                    "ir/autodiff/",   "ir/plan/",        "frontend/",
                                    "passes/target/", "passes/rewrite/", "passes/autodiff/",
                                    "passes/lower/",  "passes/planner/", "passes/program/",
                                    "codegen/",       "trainer/data/",   "trainer/",
                                    "driver/"};

/* That of the longest folder that holds the path; or -1. */
static int rank_of(const char *path)
{
    int found = -1;
    for (int k = 0; k < LENGTH(order); k++)
        if (!strncmp(path, order[k], strlen(order[k])) && (found < 0 || strlen(order[k]) > strlen(order[found])))
            found = k;
    return found;
}

/* Neither the passes nor the code generator know the language, and the code generator decides nothing. */
static bool is_barred(const char *from, const char *to)
{
    bool middle = !strncmp(from, "passes/", 7), back = !strncmp(from, "codegen/", 8);
    bool standalone = !strncmp(from, "runtime/", 8) || !strncmp(from, "trainer/", 8);
    return ((middle || back) && !strncmp(to, "frontend/", 9)) || (back && !strncmp(to, "passes/", 7)) ||
           (standalone && strncmp(to, "runtime/", 8) != 0 && strncmp(to, "trainer/", 8) != 0);
}

Test(layers, includes_run_one_way)
{
    const char *lines = must(
        "cd '%s' && grep -r '^#include \"' support runtime ir frontend passes codegen trainer driver", source_path(""));
    int seen = 0;
    for (const char *line = lines; *line; line = strchr(line, '\n') + 1, seen++) {
        const char *included = strchr(line, '"') + 1;
        const int from = rank_of(line), to = rank_of(included);
        cr_expect(from >= 0 && to <= from && !is_barred(line, included), "%.*s", (int)strcspn(line, "\n"), line);
    }
    cr_expect_gt(seen, 500);
}
