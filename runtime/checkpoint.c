#include "runtime/checkpoint.h"

#include <string.h>

GRADC_FN bool gradc_is_private(const char *name)
{
    return strncmp(name, GRADC_PRIVATE, strlen(GRADC_PRIVATE)) == 0;
}

GRADC_FN const char *gradc_record_label(const gradc_spec *spec, gradc_record_kind kind)
{
    static const char *const labels[] = {"lr_scale", "weight_decay",  "steps",         "lr",
                                         "seed",     "forward_calls", "training_calls"};
    if (kind >= GRADC_RECORD_LR_SCALE)
        return spec->optimizer_count || kind >= GRADC_RECORD_SEED ? labels[kind - GRADC_RECORD_LR_SCALE] : NULL;
    const int slot = kind - GRADC_RECORD_SLOT;
    return slot >= 0 && slot < spec->label_count ? spec->labels[slot] : NULL;
}

static gradc_record gradc_counter_record(const char *name, uint64_t *counter)
{
    const gradc_record record = {{name, GRADC_STATE, GRADC_I64, 0, {0}}, NULL, (char *)counter, false};
    return record;
}

static gradc_record gradc_setting_record(const char *name, double *setting, double usual)
{
    const gradc_record record = {{name, GRADC_STATE, GRADC_F64, 0, {0}}, NULL, (char *)setting, *setting == usual};
    return record;
}

/* A tensor or a slot, under its owner's name. */
static gradc_record gradc_tensor_record(gradc_model *model, size_t t, const char *name)
{
    const gradc_tensor_place *place = &model->spec->places[t];
    gradc_record record = {model->spec->tensors[t], place, gradc_value_at(model, t), false};
    record.info.name = name;
    return record;
}

static bool gradc_record_of_tensor(gradc_model *model, size_t t, gradc_record_kind kind, gradc_record *record)
{
    const gradc_spec *spec = model->spec;
    const gradc_tensor_place *place = &spec->places[t];
    const char *name = spec->tensors[t].name;
    double *settings = model->scalars + place->settings;
    if (kind == GRADC_RECORD_VALUE) {
        *record = gradc_tensor_record(model, t, name);
        return true;
    }
    if (kind >= GRADC_RECORD_LR_SCALE) {
        *record = kind == GRADC_RECORD_LR_SCALE ? gradc_setting_record(name, settings + GRADC_LR_SCALE, 1)
                                                : gradc_setting_record(name, settings + GRADC_WEIGHT_DECAY, -1);
        return place->updated && kind <= GRADC_RECORD_WEIGHT_DECAY;
    }
    for (int slot = place->first_slot; slot < place->first_slot + place->slots; slot++) {
        *record = gradc_tensor_record(model, (size_t)slot, name);
        if (!strcmp(spec->tensors[slot].name, gradc_record_label(spec, kind)))
            return true;
    }
    return false;
}

GRADC_FN bool gradc_record_of(gradc_model *model, size_t owner, gradc_record_kind kind, gradc_record *record)
{
    const gradc_spec *spec = model->spec;
    gradc_counters *counters = &model->counters;
    if (kind != GRADC_RECORD_VALUE && !gradc_record_label(spec, kind))
        return false;
    if (owner < spec->tensor_count)
        return gradc_record_of_tensor(model, owner, kind, record);
    if (owner == gradc_last_owner(spec)) {
        *record = gradc_counter_record("", kind == GRADC_RECORD_SEED            ? &counters->seed
                                           : kind == GRADC_RECORD_FORWARD_CALLS ? &counters->forward_calls
                                                                                : &counters->training_calls);
        return kind >= GRADC_RECORD_SEED;
    }
    const size_t k = owner - spec->tensor_count;
    *record = kind == GRADC_RECORD_LR
                  ? gradc_setting_record(spec->optimizers[k].name, &model->lr[k], spec->optimizers[k].lr)
                  : gradc_counter_record(spec->optimizers[k].name, &counters->steps[k]);
    return kind == GRADC_RECORD_LR || kind == GRADC_RECORD_STEPS;
}
