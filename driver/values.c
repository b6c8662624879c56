#include "driver/values.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "passes/program/build.h"

enum { MOST_THREADS = 1024 };

bool parse_bytes(const char *text, int64_t *bytes)
{
    static const char letters[] = "kmgt";
    size_t whole = strspn(text, "0123456789"),
           fraction = text[whole] == '.' ? strspn(text + whole + 1, "0123456789") : 0;
    const char *unit = text + whole + (fraction ? fraction + 1 : 0),
               *letter = *unit ? strchr(letters, tolower((unsigned char)*unit)) : NULL;
    const char *rest = letter ? unit + 1 : unit;
    if (!whole || fraction > 9 || (*rest && strcasecmp(rest, "b") != 0 && !(letter && !strcasecmp(rest, "ib"))))
        return false;
    long double scale = 1, tenths = 1, digits = 0;
    for (int k = 0; letter && k <= letter - letters; k++)
        scale *= strcasecmp(rest, "b") ? 1024 : 1000;
    for (const char *at = text; at < unit; at++) {
        digits = *at == '.' ? digits : 10 * digits + (*at - '0');
        tenths *= at > text + whole ? 10 : 1;
    }
    long double value = digits * scale / tenths;
    *bytes = value < 9e18L ? (int64_t)value : INT64_MAX;
    return true;
}

bool parse_budget(const char *text, int64_t *budget)
{
    if (strcmp(text, "min") != 0)
        return parse_bytes(text, budget);
    *budget = BUDGET_MIN;
    return true;
}

bool parse_threads(const char *text, int *threads)
{
    char *end;
    long count = strtol(text, &end, 10);
    if (*end || count < 1 || count > MOST_THREADS)
        return false;
    *threads = (int)count;
    return true;
}

bool parse_seed(const char *text, uint64_t *seed)
{
    char *end;
    errno = 0;
    *seed = strtoull(text, &end, 10);
    return isdigit((unsigned char)*text) && !*end && !errno;
}

bool parse_fraction(const char *text, double *fraction)
{
    char *end;
    *fraction = strtod(text, &end);
    return !*end && *fraction > 0 && *fraction < 1;
}

bool is_pair(const char *text)
{
    return strchr(text, '=') && text[0] != '=';
}

unsigned parse_list(const char *list, const char *const *names, int count)
{
    unsigned chosen = 0;
    for (const char *at = list;; at++) {
        size_t length = strcspn(at, ",");
        int k = 0;
        while (k < count && !(length && strlen(names[k]) == length && !strncmp(at, names[k], length)))
            k++;
        if (k == count)
            return 0;
        chosen |= 1u << k;
        if (!*(at += length))
            return chosen;
    }
}
