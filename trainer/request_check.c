/* Holds a command line against the model. */
#include "trainer/data/report.h"
#include "trainer/request.h"

#include <string.h>

GRADC_FN int gradc_find_port(const gradc_port *ports, int count, const char *name)
{
    while (count-- > 0 && strcmp(ports[count].name, name) != 0)
        continue;
    return count;
}

GRADC_FN int gradc_find_dim(const gradc_spec *spec, const char *name)
{
    int d = spec->size_count + spec->fixed_count;
    while (d-- > 0 && strcmp(spec->dims[d].name, name) != 0)
        continue;
    return d;
}

static bool gradc_check_port(const char *what, const gradc_port *ports, int count, const char *name)
{
    gradc_phrase names = {""};
    for (int i = 0; i < count; i++)
        gradc_phrase_list(&names, ports[i].name);
    return gradc_find_port(ports, count, name) >= 0 ||
           GRADC_COMPLAIN("the model has no %s named '%s'; it has %s", what, name, count ? names.text : "none");
}

/* The files of one pass over the data. */
typedef struct {
    const char *option;
    gradc_pair *files;
} gradc_given;

static bool gradc_check_given(gradc_given given, const char *input)
{
    return gradc_pair_value(given.files, input) ||
           GRADC_COMPLAIN("input '%s' is missing: give it with %s %s=FILE", input, given.option, input);
}

static bool gradc_check_files(gradc_given given, const gradc_spec *spec, unsigned runs)
{
    for (const gradc_pair *pair = given.files; pair; pair = pair->next)
        if (!gradc_check_port("input", spec->inputs, spec->input_count, pair->name))
            return false;
    for (int i = 0; i < spec->input_count; i++)
        if ((spec->inputs[i].used & runs) && !gradc_check_given(given, spec->inputs[i].name))
            return false;
    return true;
}

/* A bit for each. */
static unsigned gradc_runs_asked_for(const gradc_request *request, const gradc_spec *spec)
{
    unsigned runs = 0;
    for (int k = 0; request->training && k < spec->optimizer_count; k++)
        runs |= 1u << spec->optimizers[k].run;
    for (int k = 0; !request->training && k <= spec->loss; k++)
        if (gradc_is_loss(spec, k) && gradc_pair_value(request->outputs, spec->outputs[k].name))
            runs = 1u << GRADC_RUN_FORWARD_LOSS;
    return runs ? runs : 1u << GRADC_RUN_FORWARD;
}

static bool gradc_check_inputs(const gradc_request *request, const gradc_spec *spec)
{
    gradc_given inputs = {"--input", request->inputs}, held_out = {"--validate", request->validation};
    if (!gradc_check_files(inputs, spec, gradc_runs_asked_for(request, spec)) ||
        (held_out.files && !gradc_check_files(held_out, spec, 1u << GRADC_RUN_FORWARD_LOSS)))
        return false;
    for (const gradc_pair *pair = request->accuracies; pair; pair = pair->next)
        if (!gradc_check_port("input", spec->inputs, spec->input_count, pair->value) ||
            !gradc_check_given(request->training ? held_out : inputs, pair->value))
            return false;
    return true;
}

static bool gradc_check_outputs(const gradc_request *request, const gradc_spec *spec)
{
    int count = spec->loss >= 0 ? spec->loss + 1 : spec->output_count; /* forward gives no input's gradient */
    for (const gradc_pair *pair = request->outputs; pair; pair = pair->next) {
        if (!gradc_check_port("output", spec->outputs, count, pair->name))
            return false;
        for (const gradc_pair *other = pair->next; other; other = other->next)
            if (strcmp(other->value, pair->value) == 0)
                return GRADC_COMPLAIN("outputs '%s' and '%s' both go to '%s'", pair->name, other->name, pair->value);
    }
    for (const gradc_pair *pair = request->accuracies; pair; pair = pair->next)
        if (!gradc_check_port("output", spec->outputs, count, pair->name))
            return false;
    return true;
}

static bool gradc_check_dims(const gradc_request *request, const gradc_spec *spec)
{
    for (const gradc_pair *pair = request->sizes; pair; pair = pair->next) {
        int d = gradc_find_dim(spec, pair->name);
        uint64_t size;
        if (d < 0 || d >= spec->size_count)
            return GRADC_COMPLAIN("the model has no run-time size named '%s'", pair->name);
        if (!gradc_parse_count("--size", pair->value, (uint64_t)spec->dims[d].least, (uint64_t)spec->dims[d].bound,
                               &size))
            return false;
    }
    const char *name = gradc_batch_dim_name(request);
    int d = gradc_find_dim(spec, name);
    if (d < 0)
        return (!request->batch_dim && !request->batch_size) ||
               GRADC_COMPLAIN("the model has no dim named '%s' to cut batches along: see --batch-dim", name);
    long long size = (long long)request->batch_size, bound = (long long)spec->dims[d].bound;
    bool fixed = d >= spec->size_count;
    if (size > bound || (fixed && size && size != bound))
        return GRADC_COMPLAIN("--batch-size is %lld, but the model has dim %s %s %lld: compile it with -D %s=%lld",
                              size, name, fixed ? "=" : "<=", bound, name, size);
    if (size && size < spec->dims[d].least)
        return GRADC_COMPLAIN("--batch-size is %lld, but the model's %s must be at least %lld", size, name,
                              (long long)spec->dims[d].least);
    return true;
}

GRADC_FN bool gradc_request_check(const gradc_request *request, const gradc_spec *spec)
{
    if (!gradc_check_inputs(request, spec) || !gradc_check_outputs(request, spec) || !gradc_check_dims(request, spec))
        return false;
    for (size_t t = 0; !request->training && !request->load && t < spec->tensor_count; t++)
        if (spec->tensors[t].role == GRADC_PARAMETER)
            return GRADC_COMPLAIN("eval needs trained parameters: give them with --load FILE");
    return true;
}
