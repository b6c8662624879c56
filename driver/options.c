#include "driver/options.h"

#include <stdlib.h>
#include <string.h>

#include "trainer/request.h"

static const char *const isas[] = {"", "portable", "neon", "avx2", "avx512"};

/* An objective needs the values and gradients that go with its derivatives, so hvp brings grad, and jvp forward. */
static bool set_entries(Options *o, const char *value)
{
    enum { FORWARD = 1, GRAD = 2, STEP = 4, HVP = 8, JVP = 16 };
    static const char *const entries[] = {"forward", "grad", "step", "hvp", "jvp"};
    const unsigned chosen = parse_list(value, entries, LENGTH(entries));
    o->build.forward = chosen & (FORWARD | JVP);
    o->build.grad = chosen & (GRAD | HVP);
    o->build.step = chosen & STEP;
    o->frontend.hvp = chosen & HVP;
    o->frontend.jvp = chosen & JVP;
    return chosen;
}

static bool set_threads(Arena *arena, Options *o, const char *value)
{
    o->threads_given = true;
    VEC_PUSH(arena, o->trainer, arena_printf(arena, "--threads=%s", value));
    return parse_threads(value, &o->build.threads);
}

static bool set_architectures(Arena *arena, Options *o, const char *list)
{
    o->architectures.count = 0;
    for (const char *at = list; !strncmp(at, "sm_", 3); at++) {
        size_t digits = strspn(at += 3, "0123456789");
        if (digits < 2 || digits > 3)
            return false;
        VEC_PUSH(arena, o->architectures, (int)strtol(at, NULL, 10));
        if (*(at += digits) != ',')
            return !*at;
    }
    return false;
}

static bool is_pass(const char *name)
{
    bool found = !strcmp(name, "plan");
    for (const char *const *pass = pass_names; *pass; pass++)
        found |= !strcmp(name, *pass);
    return found;
}

static bool add_store(Arena *arena, FrontendOptions *options, const char *value)
{
    const char *equals = strrchr(value, '=');
    for (gradc_encoding encoding = GRADC_AS_BF16; equals && equals > value && encoding < GRADC_ENCODINGS; encoding++) {
        if (!strcmp(equals + 1, gradc_encoding_name(encoding))) {
            VEC_PUSH(arena, options->stores,
                     (StoreOption){arena_printf(arena, "%.*s", (int)(equals - value), value), encoding});
            return true;
        }
    }
    return false;
}

/* False if the value will not do. */
static bool set_flag(Arena *arena, Options *o, Flag flag, const char *value)
{
    switch (flag) {
    case FLAG_OUTPUT: o->output = value; break;
    case FLAG_NAME: o->code.name = value; break;
    case FLAG_TARGET:
        o->target_given = true;
        o->build.target.cuda = !strcmp(value, "cuda");
        return o->build.target.cuda || !strcmp(value, "cpu");
    case FLAG_HOST_BUDGET: return parse_bytes(value, &o->build.target.offload_budget);
    case FLAG_DISK_BUDGET: o->disk_given = true; return parse_bytes(value, &o->build.target.offload_budget);
    case FLAG_DEVICE_POINTERS: o->build.target.device_pointers = true; break;
    case FLAG_TF32: o->build.target.tf32 = true; break;
    case FLAG_GPU_ARCH: return set_architectures(arena, o, value);
    case FLAG_BUDGET: o->budget_given = true; return parse_budget(value, &o->build.budget);
    case FLAG_THREADS: return set_threads(arena, o, value);
    case FLAG_ISA: return (o->code.isas = parse_list(value, isas, LENGTH(isas)));
    case FLAG_FREEZE: VEC_PUSH(arena, o->frontend.frozen, value); break;
    case FLAG_STORE: return add_store(arena, &o->frontend, value);
    case FLAG_BF16: o->build.target.bf16 = true; break;
    case FLAG_ENTRIES: return set_entries(o, value);
    case FLAG_TRACE: o->build.traces = true; break;
    case FLAG_BORROW: o->build.target.borrows = true; break;
    case FLAG_TRAINING: o->always_training = true; break;
    case FLAG_RAND: return parse_fraction(value, &o->fixed_rand);
    case FLAG_DEFINE: VEC_PUSH(arena, o->frontend.defines, value); return is_pair(value);
    case FLAG_INCLUDE: VEC_PUSH(arena, o->frontend.include_folders, value); break;
    case FLAG_PRECISION:
        o->frontend.precision_given = true;
        o->frontend.precision = strcmp(value, "f64") ? TYPE_F32 : TYPE_F64;
        return !strcmp(value, type_name(o->frontend.precision));
    case FLAG_MAIN: o->code.main = true; break;
    case FLAG_PYTHON: o->python = true; break;
    case FLAG_LINK_RUNTIME: o->code.link_runtime = true; break;
    case FLAG_PROFILE: o->code.profile = true; break;
    case FLAG_DEPFILE: o->depfile = true; break;
    case FLAG_DEPFILE_PATH: o->depfile_path = value; break;
    case FLAG_DEPFILE_PHONY: o->phony_targets = true; break;
    case FLAG_DEPFILE_TARGET: VEC_PUSH(arena, o->depfile_targets, value); break;
    case FLAG_NINJA_DEPFILE: o->ninja_depfile = true; break;
    case FLAG_EMIT_IR: return is_pass(o->emit_ir = value);
    case FLAG_JSON: o->json = true; break;
    case FLAG_HTML: o->html = value; break;
    case FLAG_INPUT: VEC_PUSH(arena, o->inputs, value); return is_pair(value);
    case FLAG_SIZE: VEC_PUSH(arena, o->sizes, value); return is_pair(value);
    case FLAG_SEED: return parse_seed(value, &o->seed);
    case FLAG_WERROR: o->warnings_are_errors = true; break;
    case FLAG_HELP: o->help = true; break;
    case FLAG_VERSION: o->version = true; break;
    case FLAG_COUNT: return false;
    }
    return true;
}

static const char *bad_value(Arena *arena, Flag flag, const char *value)
{
    Text text = {.arena = arena};
    text_printf(&text, "'%s' will not do for %s %s: ", value, flags[flag].name, flags[flag].value);
    text_add(&text, flag == FLAG_EMIT_IR ? "the passes are" : flags[flag].help);
    for (const char *const *pass = pass_names; flag == FLAG_EMIT_IR && *pass; pass++)
        text_printf(&text, " %s,%s", *pass, pass[1] ? "" : " and plan");
    return text_string(&text);
}

/* Takes one option, and moves `at` to its last argument. */
static const char *take_option(Arena *arena, Options *o, char ***at)
{
    const char *argument = **at, *value = NULL;
    int flag = find_flag(argument, &value);
    bool taken = flag >= 0 && flags[flag].commands >> o->command & 1;
    int values = !taken && runs_trainer(o->command) ? gradc_option_values(argument) : -1;
    if (values >= 0) {
        VEC_PUSH(arena, o->trainer, argument);
        while (values-- && (*at)[1])
            VEC_PUSH(arena, o->trainer, *++*at);
        return NULL;
    }
    if (flag < 0)
        return unknown_option(arena, argument);
    if (!taken)
        return arena_printf(arena, "%s is not an option of `gradc%s%s`", flags[flag].name, o->command ? " " : "",
                            command_names[o->command]);
    if (flags[flag].value && !value && !(value = (*at)[1] ? *++*at : NULL))
        return arena_printf(arena, "%s needs a value: %s %s", argument, argument, flags[flag].value);
    if (needs_cuda(flag))
        o->cuda_flag = flags[flag].name;
    return set_flag(arena, o, flag, value) ? NULL : bad_value(arena, flag, value);
}

static const char *settle_target(Arena *arena, Options *o)
{
    const char *suffix = o->output ? strrchr(o->output, '.') : NULL;
    o->for_nvcc = suffix && !strcmp(suffix, ".cu");
    if (o->for_nvcc && o->target_given && !o->build.target.cuda)
        return "--target cpu writes a .c file, and a .cu file is for CUDA";
    o->build.target.cuda |= o->for_nvcc;
    if (o->code.link_runtime && o->build.target.cuda)
        return "--link-runtime is for the CPU: the runtime library holds no CUDA";
    if (o->disk_given && o->build.target.cuda)
        return "--disk-budget is for the CPU: a GPU offloads to its host, with --host-budget";
    if (o->python && o->build.target.device_pointers)
        return "--python passes NumPy's arrays, which are on the host: leave out --device-pointers";
    if (o->cuda_flag && !o->build.target.cuda)
        return arena_printf(arena, "%s is for CUDA: add --target cuda, or write a .cu file", o->cuda_flag);
    return NULL;
}

static const char *settle_entries(Options *o)
{
    if (o->build.target.borrows && (o->python || o->code.main))
        return "--borrow needs a caller that holds the tensors, which --python and --main do not give";
    if (o->build.target.borrows && !o->build.forward && !o->build.grad)
        return "--borrow leaves the optimizer to the caller: ask for the entry points forward or grad";
    if ((o->always_training || o->fixed_rand > 0) && (o->frontend.hvp || o->frontend.jvp))
        return "--training and --rand do not reach the entry points hvp and jvp";
    o->build.step &= !o->build.target.borrows;
    return NULL;
}

const char *parse_options(Arena *arena, int argc, char **argv, Options *o)
{
    *o = (Options){.build = {true, true, true, DEFAULT_THREADS, BUDGET_NONE, .survey = false}, .code.isas = ~0u};
    for (int k = COMMAND_PLAN; argc > 1 && k < COMMAND_COUNT; k++)
        o->command = strcmp(argv[1], command_names[k]) ? o->command : (Command)k;
    VEC_PUSH(arena, o->trainer, command_names[o->command]);
    for (char **at = argv + 1 + (o->command != COMMAND_COMPILE); at < argv + argc; at++) {
        const char *fault = NULL;
        if (**at == '-')
            fault = take_option(arena, o, &at);
        else if (o->frontend.path)
            fault =
                arena_printf(arena, "there are two models, '%s' and '%s'; the commands are plan, check, train and eval",
                             o->frontend.path, *at);
        else
            o->frontend.path = *at;
        if (fault)
            return fault;
    }
    if (o->help || o->version)
        return NULL;
    if (!o->frontend.path)
        return "no model was given";
    if (o->command == COMMAND_COMPILE && !o->output && !o->emit_ir)
        return "say where the C goes, with -o FILE.c";
    const char *fault = settle_entries(o);
    return fault ? fault : settle_target(arena, o);
}
