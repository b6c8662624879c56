#include "driver/flags.h"

#include <string.h>

#include "frontend/syntax/suggest.h"
#include "support/text.h"
#include "trainer/request.h"

const char *const command_names[COMMAND_COUNT] = {"", "plan", "train", "eval", "check"};

enum {
    COMPILE = 1 << COMMAND_COMPILE,
    PLAN = 1 << COMMAND_PLAN,
    CHECK = 1 << COMMAND_CHECK,
    ANY = (1 << COMMAND_COUNT) - 1,
};

const FlagInfo flags[FLAG_COUNT] = {
    [FLAG_OUTPUT] = {"-o", "FILE", COMPILE, "the .c or .cu file to write; its header goes beside it"},
    [FLAG_NAME] = {"--name", "NAME", COMPILE, "the prefix of every symbol (default: the output's stem)"},
    [FLAG_TARGET] = {"--target", "cpu|cuda", ANY & ~CHECK,
                     "what the code runs on (default: cpu, or cuda for a .cu file)"},
    [FLAG_BUDGET] = {"--budget", "SIZE|min", ANY, "a cap on all the model's memory: 4096, 512KiB, 256MiB, 1.5GB, 2g"},
    [FLAG_DISK_BUDGET] = {"--disk-budget", "SIZE", ANY & ~CHECK,
                          "a scratch file that frozen parameters and stored values may move to (default 0)"},
    [FLAG_THREADS] = {"--threads", "N", ANY, "the most threads that the code may use (default 16)"},
    [FLAG_ISA] = {"--isa", "LIST", ANY, "which of avx512,avx2,neon,portable to carry (default: all)"},
    [FLAG_HOST_BUDGET] = {"--host-budget", "SIZE", ANY & ~CHECK,
                          "CUDA: pinned host memory that stored values may move to (default 0)"},
    [FLAG_DEVICE_POINTERS] = {"--device-pointers", NULL, COMPILE | PLAN,
                              "CUDA: inputs and outputs are always on the device"},
    [FLAG_TF32] = {"--tf32", NULL, ANY & ~CHECK, "CUDA: let f32 products round their operands, for the tensor cores"},
    [FLAG_GPU_ARCH] = {"--gpu-arch", "LIST", ANY & ~CHECK,
                       "CUDA in C: the GPUs to carry machine code for (default: sm_75,sm_80,sm_90)"},
    [FLAG_FREEZE] = {"--freeze", "GLOB", ANY, "freeze each layer or parameter whose full name matches"},
    [FLAG_STORE] = {"--store", "GLOB=FORM", ANY & ~CHECK,
                    "keep each frozen matrix or kernel that matches as bf16, f16, int8 or int4"},
    [FLAG_BF16] = {"--bf16", NULL, ANY & ~CHECK,
                   "mixed precision: f32 products round their operands to bf16, and sum in f32"},
    [FLAG_ENTRIES] = {"--entries", "LIST", COMPILE | PLAN,
                      "which of forward,grad,step,hvp,jvp to emit (default: the first three)"},
    [FLAG_TRACE] = {"--trace-non-finite", NULL, ANY & ~CHECK,
                    "a loss that is not finite names the line that made it so"},
    [FLAG_BORROW] = {"--borrow", NULL, COMPILE | PLAN,
                     "run on the caller's parameters, states and gradients, which the budget then leaves out"},
    [FLAG_TRAINING] = {"--training", NULL, COMPILE | PLAN, "make `training` true in forward too"},
    [FLAG_RAND] = {"--rand", "VALUE", COMPILE, "what rand always gives, between 0 and 1, for comparisons"},
    [FLAG_DEFINE] = {"-D", "NAME=VALUE", ANY, "override a dim or a const"},
    [FLAG_INCLUDE] = {"-I", "DIR", ANY, "also look here for imports"},
    [FLAG_PRECISION] = {"--precision", "f32|f64", ANY & ~CHECK, "what `float` means"},
    [FLAG_MAIN] = {"--main", NULL, COMPILE, "add a main that takes the options of `gradc train` and `gradc eval`"},
    [FLAG_PYTHON] = {"--python", NULL, COMPILE, "also write NAME.py, a NumPy wrapper that builds and loads the model"},
    [FLAG_LINK_RUNTIME] = {"--link-runtime", NULL, COMPILE,
                           "leave the runtime out, and build with pkg-config's gradc-runtime"},
    [FLAG_PROFILE] = {"--profile", NULL, COMPILE, "time each step; NAME_profile reports the times by layer and line"},
    [FLAG_DEPFILE] = {"-MD", NULL, COMPILE, "also write a depfile for Make or Ninja"},
    [FLAG_DEPFILE_PATH] = {"-MF", "FILE", COMPILE, "the depfile (default: the output, with .d)"},
    [FLAG_DEPFILE_PHONY] = {"-MP", NULL, COMPILE, "give each import an empty rule there"},
    [FLAG_DEPFILE_TARGET] = {"-MT", "TARGET", COMPILE, "the target of its rule"},
    [FLAG_NINJA_DEPFILE] = {"--ninja-depfile", NULL, COMPILE,
                            "it is for Ninja or CMake, and may hold paths that Make cannot read"},
    [FLAG_EMIT_IR] = {"--emit-ir", "PASS", COMPILE, "print the IR after that pass, or `plan` for the steps"},
    [FLAG_JSON] = {"--json", NULL, PLAN, "print the figures as JSON"},
    [FLAG_HTML] = {"--html", "FILE", PLAN, "also write a self-contained page"},
    [FLAG_INPUT] = {"--input", "NAME=FILE", CHECK, "one call's value of an input (default: made up)"},
    [FLAG_SIZE] = {"--size", "NAME=N", CHECK, "a run-time size (default: a small one)"},
    [FLAG_SEED] = {"--seed", "N", CHECK, "keys the made-up inputs and the parameters (default 0)"},
    [FLAG_WERROR] = {"-Werror", NULL, ANY, "treat warnings as errors"},
    [FLAG_HELP] = {"--help", NULL, ANY, "print this"},
    [FLAG_VERSION] = {"--version", NULL, ANY, "print the version"},
};

bool runs_trainer(Command command)
{
    return command == COMMAND_TRAIN || command == COMMAND_EVAL;
}

bool needs_cuda(Flag flag)
{
    return flag == FLAG_HOST_BUDGET || flag == FLAG_DEVICE_POINTERS || flag == FLAG_TF32 || flag == FLAG_GPU_ARCH;
}

int find_flag(const char *argument, const char **value)
{
    for (int k = 0; k < LENGTH(flags); k++) {
        size_t length = strlen(flags[k].name);
        bool is_long = flags[k].name[1] == '-';
        if (strncmp(argument, flags[k].name, length) != 0 ||
            (argument[length] && !(flags[k].value && (!is_long || argument[length] == '='))))
            continue;
        *value = argument[length] ? argument + length + is_long : NULL;
        return k;
    }
    return strcmp(argument, "-h") ? -1 : FLAG_HELP;
}

const char *unknown_option(Arena *arena, const char *argument)
{
    Suggestion suggestion = {.wrong = arena_printf(arena, "%.*s", (int)strcspn(argument, "="), argument)};
    for (int k = 0; k < LENGTH(flags); k++)
        consider(&suggestion, flags[k].name);
    return arena_printf(arena, "unknown option '%s'%s", argument, suggestion_text(arena, &suggestion));
}

const char *usage_text(Arena *arena, Command command)
{
    static const char *const heads[] = {
        "usage: gradc MODEL.gdl -o MODEL.c [options]     compile a model to C or CUDA\n"
        "       gradc plan MODEL.gdl [options]           show where its memory goes\n"
        "       gradc train MODEL.gdl --input NAME=FILE  build it and train it\n"
        "       gradc eval MODEL.gdl --input NAME=FILE   build it and run it over data\n"
        "       gradc check MODEL.gdl [options]          hold its gradients against finite differences\n"
        "Each command has its own --help.\n",
        "usage: gradc plan MODEL.gdl [options]\n",
        "usage: gradc train MODEL.gdl --input NAME=FILE ... [options]\n",
        "usage: gradc eval MODEL.gdl --input NAME=FILE ... --load FILE [options]\n",
        "usage: gradc check MODEL.gdl [options]\n",
    };
    Text text = {.arena = arena};
    text_printf(&text, "%s\n%s%s", heads[command], runs_trainer(command) ? gradc_option_help() : "",
                runs_trainer(command) ? "\n" : "");
    for (int k = 0; k < LENGTH(flags); k++)
        if (flags[k].commands >> command & 1 && !(k == FLAG_THREADS && runs_trainer(command)))
            text_printf(&text, "  %-22s %s\n",
                        arena_printf(arena, "%s %s", flags[k].name, flags[k].value ? flags[k].value : ""),
                        flags[k].help);
    return text_string(&text);
}
