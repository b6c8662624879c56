/* Reads the values of options. */
#ifndef DRIVER_VALUES_H
#define DRIVER_VALUES_H

#include <stdbool.h>
#include <stdint.h>

/* "256MiB", "1.5GB", "2g" or "4096". False if it is none of those. */
bool parse_bytes(const char *text, int64_t *bytes);

/* The values of --budget and --threads. A false return leaves the result as it was. */
bool parse_budget(const char *text, int64_t *budget);
bool parse_threads(const char *text, int *threads);

bool parse_seed(const char *text, uint64_t *seed);

/* A number between 0 and 1, and neither. */
bool parse_fraction(const char *text, double *fraction);

/* Whether it has the form NAME=VALUE. */
bool is_pair(const char *text);

/* A bit for each name in the list; 0 if one is unknown. */
unsigned parse_list(const char *list, const char *const *names, int count);

#endif
