/* What the command line asks for. */
#ifndef DRIVER_OPTIONS_H
#define DRIVER_OPTIONS_H

#include "codegen/codegen.h"
#include "driver/flags.h"
#include "driver/nvrtc.h"
#include "driver/values.h"
#include "frontend/frontend.h"
#include "passes/program/build.h"

enum { EXIT_FAULT = 1, EXIT_USAGE = 2 };

enum { DEFAULT_THREADS = 16 };

typedef struct {
    Command command;
    FrontendOptions frontend;
    BuildOptions build;
    bool always_training;
    double fixed_rand; /* 0 for none */
    bool disk_given;
    bool budget_given, threads_given, target_given;
    const char *cuda_flag; /* one that was given, and needs CUDA */
    Architectures architectures;
    bool for_nvcc;
    CodeOptions code;
    const char *output;
    bool python;
    const char *emit_ir;
    bool warnings_are_errors, help, version;
    bool json;
    const char *html;

    bool depfile, phony_targets, ninja_depfile;
    const char *depfile_path;
    Strings depfile_targets;

    Strings inputs, sizes; /* for check */
    uint64_t seed;

    Strings trainer; /* the command, and the options that are the trainer's */
} Options;

/* NULL, or what is wrong with the command line. */
const char *parse_options(Arena *arena, int argc, char **argv, Options *options);

#endif
