/* From a model's text to its IR. */
#ifndef FRONTEND_FRONTEND_H
#define FRONTEND_FRONTEND_H

#include "ir/model.h"

typedef struct {
    const char *glob;
    gradc_encoding encoding;
} StoreOption;

typedef struct {
    const char *path;
    const char *text; /* if given, it stands for the file's contents */
    Strings defines;  /* each "NAME=VALUE" */
    Strings include_folders;
    Strings frozen; /* globs */
    bool precision_given;
    Type precision;
    VEC(StoreOption) stores; /* the last that matches wins */
    bool hvp, jvp;           /* whether those entry points are wanted */
} FrontendOptions;

/* NULL if it reported an error. */
Model *load_model(Arena *arena, const FrontendOptions *options, Diagnostics *diagnostics);

#endif
