#include "ir/plan/names.h"

const Node *node_maker(const Node *node)
{
    while (node->op == OP_RESULT) {
        const Node *value = node->in[0]->attr.body->results.items[node->attr.result].value;
        if (!origin_in_model(value->origin))
            break;
        node = value;
    }
    return node;
}

const char *node_layer(const Node *node)
{
    const Origin *origin = node ? origin_in_model(node->origin) : NULL;
    return origin ? origin->layer : NULL;
}

const char *storage_name(const Build *build, int storage)
{
    const int variables = build->model->variables.count;
    const char *name = build->storage.items[storage].variable.name;
    const bool is_slot = storage >= variables && storage < variables + build->slots;
    for (int v = 0; is_slot && v < variables; v++) {
        const Storage *owner = &build->storage.items[v];
        if (storage >= owner->first_slot && storage < owner->first_slot + owner->slots)
            return arena_printf(build->model->arena, "%s.%s", owner->variable.name, name);
    }
    return name;
}

const char *scalar_name(const Build *build, int scalar)
{
    static const char *const fixed[GRADC_FIRST_MEAN] = {[GRADC_LOSS_VERDICT] = "loss verdict",
                                                        [GRADC_STATES_VERDICT] = "states verdict",
                                                        [GRADC_GRADIENTS_VERDICT] = "gradients verdict",
                                                        [GRADC_CULPRIT] = "culprit",
                                                        [GRADC_FACTOR] = "factor",
                                                        [GRADC_LR] = "lr",
                                                        [GRADC_STEP_NUMBER] = "step"};
    static const char *const of_mean[GRADC_MEAN_SCALARS] = {
        [GRADC_MEAN_WEIGHT] = "mean weight", [GRADC_MEAN_VALUE] = "mean value", [GRADC_MEAN_COUNT] = "mean count"};
    if (scalar < GRADC_FIRST_MEAN)
        return fixed[scalar];
    if (scalar < GRADC_MEAN_AT(build->means))
        return of_mean[(scalar - GRADC_FIRST_MEAN) % GRADC_MEAN_SCALARS];
    VEC_EACH (Storage, storage, build->storage)
        if (storage->updated && storage->settings == scalar)
            return arena_printf(build->model->arena, "%s settings", storage->variable.name);
    return "settings";
}
