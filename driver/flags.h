/* The commands and options that there are, and the help that describes them. */
#ifndef DRIVER_FLAGS_H
#define DRIVER_FLAGS_H

#include <stdbool.h>

#include "support/arena.h"

typedef enum { COMMAND_COMPILE, COMMAND_PLAN, COMMAND_TRAIN, COMMAND_EVAL, COMMAND_CHECK, COMMAND_COUNT } Command;

typedef enum {
    FLAG_OUTPUT,
    FLAG_NAME,
    FLAG_TARGET,
    FLAG_BUDGET,
    FLAG_DISK_BUDGET,
    FLAG_THREADS,
    FLAG_ISA,
    FLAG_HOST_BUDGET,
    FLAG_DEVICE_POINTERS,
    FLAG_TF32,
    FLAG_GPU_ARCH,
    FLAG_FREEZE,
    FLAG_STORE,
    FLAG_BF16,
    FLAG_ENTRIES,
    FLAG_TRACE,
    FLAG_BORROW,
    FLAG_TRAINING,
    FLAG_RAND,
    FLAG_DEFINE,
    FLAG_INCLUDE,
    FLAG_PRECISION,
    FLAG_MAIN,
    FLAG_PYTHON,
    FLAG_LINK_RUNTIME,
    FLAG_PROFILE,
    FLAG_DEPFILE,
    FLAG_DEPFILE_PATH,
    FLAG_DEPFILE_PHONY,
    FLAG_DEPFILE_TARGET,
    FLAG_NINJA_DEPFILE,
    FLAG_EMIT_IR,
    FLAG_JSON,
    FLAG_HTML,
    FLAG_INPUT,
    FLAG_SIZE,
    FLAG_SEED,
    FLAG_WERROR,
    FLAG_HELP,
    FLAG_VERSION,
    FLAG_COUNT
} Flag;

typedef struct {
    const char *name, *value; /* `value` is NULL if it takes none */
    unsigned commands;        /* a bit for each that takes it */
    const char *help;
} FlagInfo;

extern const FlagInfo flags[FLAG_COUNT];
extern const char *const command_names[COMMAND_COUNT];

/* Whether the command also takes the trainer's options. */
bool runs_trainer(Command command);

bool needs_cuda(Flag flag);

/* The flag that the argument is, or -1. Sets `value` if that is joined to it, as in -DX=1 and --budget=min. */
int find_flag(const char *argument, const char **value);
const char *unknown_option(Arena *arena, const char *argument);

const char *usage_text(Arena *arena, Command command);

#endif
