/* Pastes the runtime's files into generated code. */
#ifndef CODEGEN_PASTE_H
#define CODEGEN_PASTE_H

#include <stdbool.h>

#include "support/map.h"
#include "support/text.h"
#include "support/vec.h"

typedef struct {
    Arena *arena;
    Map pasted;
    Text headers, sources; /* compiled once, in this order */
    Text glue;             /* with `parts_glue`, the sources that spend no time on elements */
    Text cuda_sources;     /* after those. The runtime library has the others */
    Text vectors;          /* compiled once for each instruction set */
    Strings names;         /* that `vectors` defines, once it is pruned */
    Strings waiting;       /* source files that pasted headers may have */
    Strings kernel_files;  /* the .cuh files that were asked for */
    Strings unused;        /* each NAME whose `#ifndef GRADC_NO_NAME` blocks the templates lose */
    bool leaves_kernels;   /* those are only listed */
    bool parts_glue;
    bool links; /* what the runtime library holds is not pasted: its headers are included */
} Paster;

Paster paster_new(Arena *arena);

/* A file's text, by its path from the project's root. */
const char *runtime_file(const char *path);

/* Pastes a file once, after all that it includes. */
void paste_file(Paster *p, const char *path);
void paste_folder(Paster *p, const char *folder);

/* Pastes the source file of each header that has been pasted. */
void paste_sources(Paster *p);

/* As paste_file, for a vector template, with its `v_` prefix turned into `f32_` or `f64_`. */
void paste_template(Paster *p, const char *path, int bits);

/* Leaves only what the text `user` reaches of the templates. */
void prune_templates(Paster *p, const char *user);

#endif
