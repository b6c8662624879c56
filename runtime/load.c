/* Reads checkpoints, in two passes: one checks all of it against the model, and the next copies the data. */
#include "runtime/checkpoint.h"
#include "runtime/encode.h"
#include "runtime/file.h"
#include "runtime/layout.h"
#include "runtime/pattern.h"
#include "runtime/unused.h"

#ifndef GRADC_FREESTANDING

#include <string.h>

/* A pass notes which records it has seen for this many owners at a time. */
#define GRADC_LOAD_GROUP 512

typedef struct {
    gradc_model *model;
    const gradc_load_options *options;
    gradc_part part;
    gradc_shards shards;
    gradc_naming naming;
    bool copies;  /* which pass this is */
    bool resumes; /* whether the file holds all that this build's optimizers need */
    bool lacks;   /* the check failed for want of the current record */
    gradc_findings found;
    uint32_t spared; /* a hash of the set of tensors that the file leaves as they are; 0 for none */

    size_t first;                    /* the group's first owner */
    uint32_t seen[GRADC_LOAD_GROUP]; /* for each, a bit for each kind of record */
    char tied_to[GRADC_NAME_BYTES];  /* the name under which the file keeps the current owner's value */

    size_t owner; /* the current record */
    gradc_record_kind kind;
    gradc_record record;
} gradc_loader;

/* Who owns the current kind of record, given the name after its label, which is NULL if there is none. */
static size_t gradc_load_owner(const gradc_loader *l, const char *name)
{
    const gradc_spec *spec = l->model->spec;
    if (l->kind < GRADC_RECORD_STEPS) {
        const size_t t = name ? gradc_naming_find(&l->naming, name, l->owner) : spec->tensor_count;
        return t < spec->tensor_count ? t : gradc_last_owner(spec);
    }
    for (int k = 0; k < spec->optimizer_count && l->kind < GRADC_RECORD_SEED; k++)
        if (strcmp(name ? name : "", spec->optimizers[k].name) == 0)
            return spec->tensor_count + (size_t)k;
    return gradc_last_owner(spec);
}

/* Makes the record that a name in the file is for the current one. False if the model has no use for it. */
static bool gradc_load_match(gradc_loader *l, const char *name)
{
    const gradc_spec *spec = l->model->spec;
    if (l->naming.layer_length > 0 || !gradc_is_private(name)) {
        l->kind = GRADC_RECORD_VALUE;
        l->owner = gradc_naming_find(&l->naming, name, l->owner);
        return gradc_record_of(l->model, l->owner, l->kind, &l->record);
    }
    name += strlen(GRADC_PRIVATE);
    for (l->kind = GRADC_RECORD_SLOT; l->kind < GRADC_RECORD_KINDS; l->kind++) {
        const char *label = gradc_record_label(spec, l->kind);
        const char *owner = label && l->kind < GRADC_RECORD_SEED ? gradc_name_within(name, label, strlen(label)) : NULL;
        if (!label || (!owner && strcmp(name, label) != 0))
            continue;
        l->owner = gradc_load_owner(l, owner);
        if (gradc_record_of(l->model, l->owner, l->kind, &l->record))
            return true;
    }
    return false;
}

static GRADC_NOINLINE gradc_status gradc_load_check_tensor(gradc_loader *l, const gradc_stored *stored)
{
    const gradc_tensor_info *wanted = &l->record.info;
    char has[GRADC_SHAPE_TEXT], needs[GRADC_SHAPE_TEXT];
    if (!gradc_stored_fits(stored, wanted))
        return gradc_shards_refuse(&l->shards, "'%s' has shape %s there, but %s in the model", stored->name,
                                   stored->rank > GRADC_MAX_RANK ? "[...]"
                                                                 : gradc_shape_text(has, stored->rank, stored->shape),
                                   gradc_shape_text(needs, wanted->rank, wanted->shape));
    bool floats = gradc_is_float(wanted->type) && stored->dtype != GRADC_DTYPE_OTHER && gradc_is_float(stored->dtype);
    if (!floats && !gradc_stored_encoding(stored, wanted) && stored->dtype != (int)wanted->type)
        return gradc_shards_refuse(&l->shards, "'%s' is %s there, which does not convert to the model's %s",
                                   stored->name, stored->dtype_name, gradc_row_of(wanted->type)->id);
    if (stored->end - stored->begin != gradc_elements(stored->rank, stored->shape) * gradc_type_bytes(stored->dtype))
        return gradc_shards_refuse(&l->shards, "the data_offsets of '%s' do not match its shape and dtype",
                                   stored->name);
    return GRADC_OK;
}

static gradc_status gradc_load_bytes(gradc_loader *l, int file, void *to, size_t bytes, uint64_t offset)
{
    int error = gradc_file_read(file, to, bytes, offset);
    return error ? gradc_shards_unreadable(&l->shards, error) : GRADC_OK;
}

static bool gradc_load_narrows(const gradc_loader *l, const gradc_stored *stored)
{
    return stored->dtype == GRADC_F64 && l->record.info.type == GRADC_F32;
}

static bool gradc_load_encodes(const gradc_loader *l, const gradc_stored *stored)
{
    const gradc_encoding own = l->record.place ? l->record.place->encoding : GRADC_PLAIN;
    return own && own != gradc_stored_encoding(stored, &l->record.info);
}

/* Elements of the record's type, and behind them the file's if those are narrow. */
typedef struct {
    char elements[GRADC_CHUNK_BYTES / 3 * 2];
    uint16_t words[GRADC_CHUNK_BYTES / 3 / sizeof(uint16_t)];
} gradc_load_chunk;

/* Reads `run` elements from `first` on, in the record's type. */
static gradc_status gradc_load_convert(gradc_loader *l, const gradc_header *header, const gradc_stored *stored,
                                       size_t first, size_t run, gradc_load_chunk *chunk)
{
    const gradc_type type = l->record.info.type;
    const gradc_encoding encoding = gradc_stored_encoding(stored, &l->record.info);
    const uint64_t start = header->data_start + stored->begin;
    if (encoding) {
        GRADC_TRY(gradc_load_bytes(l, header->json.file, chunk->words,
                                   (size_t)gradc_encoded_bytes(encoding, (int64_t)run),
                                   start + (uint64_t)gradc_encoded_bytes(encoding, (int64_t)first)));
        gradc_decode_floats(encoding, chunk->elements, type, chunk->words, run);
        return GRADC_OK;
    }
    const size_t width = gradc_type_bytes(stored->dtype), element = gradc_type_bytes(type);
    char *raw = chunk->elements + (element > width ? run * (element - width) : 0);
    GRADC_TRY(gradc_load_bytes(l, header->json.file, raw, run * width, start + first * width));
    const size_t fit = gradc_load_narrows(l, stored) ? gradc_find_overflow(raw, run) : run;
    if (fit < run)
        return gradc_shards_refuse(&l->shards, "element %zu of '%s' is too large for the model's F32", first + fit,
                                   stored->name);
    if (stored->dtype != (int)type)
        gradc_convert_floats(chunk->elements, type, raw, stored->dtype, run);
    return GRADC_OK;
}

/* The check only reads them. */
static GRADC_NOINLINE gradc_status gradc_load_data(gradc_loader *l, const gradc_header *header,
                                                   const gradc_stored *stored)
{
    const gradc_tensor_info *info = &l->record.info;
    gradc_layout layout = gradc_layout_of(info, l->record.place, l->record.data);
    const bool converts = layout.encoding ? gradc_load_encodes(l, stored) : stored->dtype != (int)info->type;
    if (layout.encoding && !converts)
        layout = gradc_layout_raw(&layout);
    const uint64_t start = header->data_start + stored->begin;
    const size_t count = gradc_layout_elements(&layout);
    if (!converts && gradc_layout_is_plain(l->model, &layout))
        return gradc_load_bytes(l, header->json.file, layout.data, count * layout.element, start);

    gradc_load_chunk chunk;
    const size_t most = sizeof chunk.elements / (stored->dtype == GRADC_F64 ? sizeof(double) : layout.element);
    for (size_t first = 0; first < count; first += most) {
        const size_t run = count - first < most ? count - first : most;
        GRADC_TRY(converts ? gradc_load_convert(l, header, stored, first, run, &chunk)
                           : gradc_load_bytes(l, header->json.file, chunk.elements, run * layout.element,
                                              start + first * layout.element));
        const size_t held = layout.encoding && !l->copies
                                ? gradc_encode_floats(layout.encoding, NULL, chunk.elements, info->type, run)
                                : run;
        if (held < run)
            return gradc_shards_refuse(&l->shards, GRADC_UNENCODABLE, first + held, stored->name,
                                       gradc_encoding_name(layout.encoding));
        if (l->copies)
            GRADC_TRY(gradc_layout_write(l->model, &layout, first, run, chunk.elements));
    }
    return GRADC_OK;
}

static bool gradc_load_is_filled(const gradc_loader *l, size_t t)
{
    return l->part.sources && l->part.sources[t];
}

/* Whether to leave the current record as it is, though the file has it. */
static bool gradc_load_passes_over(gradc_loader *l, const gradc_stored *stored)
{
    const bool is_value = l->kind == GRADC_RECORD_VALUE;
    if (l->owner >= l->model->spec->tensor_count || (l->part.is_base && !is_value))
        return l->part.is_base;
    const bool filled = gradc_load_is_filled(l, l->owner);
    const bool misfit =
        !filled && !gradc_stored_fits(stored, &l->record.info) && gradc_naming_keeps(&l->naming, l->owner);
    l->found.has_misfits = l->found.has_misfits || misfit;
    l->found.has_any = l->found.has_any || (is_value && !misfit);
    return filled || misfit;
}

/* Checks or copies the current record. Copying checks again, as the file may have changed. */
static gradc_status gradc_load_record(gradc_loader *l, const gradc_header *header, const gradc_stored *stored)
{
    uint32_t *seen = &l->seen[l->owner - l->first];
    if (gradc_load_passes_over(l, stored))
        return GRADC_OK;
    GRADC_TRY(gradc_load_check_tensor(l, stored));
    if ((*seen & gradc_record_bit(l->kind)) && l->naming.unwraps)
        return gradc_shards_refuse(&l->shards, "both '%s' and an earlier tensor could be the model's '%s'",
                                   stored->name, l->record.info.name);
    if (*seen & gradc_record_bit(l->kind))
        return gradc_shards_refuse(&l->shards, "it holds '%s' twice", stored->name);
    *seen |= gradc_record_bit(l->kind);

    if (!l->copies)
        return gradc_load_narrows(l, stored) || gradc_load_encodes(l, stored) ? gradc_load_data(l, header, stored)
                                                                              : GRADC_OK;
    if (!l->resumes && l->kind > GRADC_RECORD_VALUE && l->kind < GRADC_RECORD_SEED)
        return GRADC_OK;
    GRADC_TRY(gradc_load_data(l, header, stored));
    const gradc_layout layout = gradc_layout_of(&l->record.info, l->record.place, l->record.data);
    return gradc_normalize_bools(l->model, &layout);
}

static gradc_status gradc_load_named(void *loader, const gradc_header *header, const gradc_stored *stored)
{
    gradc_loader *l = (gradc_loader *)loader;
    bool wanted = gradc_load_match(l, stored->name) && l->owner - l->first < GRADC_LOAD_GROUP;
    return wanted ? gradc_load_record(l, header, stored) : GRADC_OK;
}

static void gradc_load_note_tie(void *loader, const char *name, const char *tied_to)
{
    gradc_loader *l = (gradc_loader *)loader;
    (void)tied_to;
    l->found.has_ties = l->found.has_ties || gradc_naming_find(&l->naming, name, 0) < l->model->spec->tensor_count;
}

static void gradc_load_find_tie(void *loader, const char *name, const char *tied_to)
{
    gradc_loader *l = (gradc_loader *)loader;
    if (gradc_naming_find(&l->naming, name, l->owner) == l->owner)
        gradc_format(l->tied_to, sizeof l->tied_to, "%s", tied_to);
}

static gradc_status gradc_load_tied(void *loader, const gradc_header *header, const gradc_stored *stored)
{
    gradc_loader *l = (gradc_loader *)loader;
    return strcmp(stored->name, l->tied_to) == 0 ? gradc_load_record(l, header, stored) : GRADC_OK;
}

/* A tensor with several names is stored under one, and the metadata map each of the others to that. */
static gradc_status gradc_load_by_tie(gradc_loader *l, size_t owner)
{
    l->owner = owner;
    l->kind = GRADC_RECORD_VALUE;
    gradc_record_of(l->model, owner, l->kind, &l->record);
    *l->tied_to = 0;
    GRADC_TRY(gradc_shards_walk(&l->shards, NULL, gradc_load_find_tie, l));
    return *l->tied_to ? gradc_shards_walk(&l->shards, gradc_load_tied, NULL, l) : GRADC_OK;
}

static bool gradc_load_has_value(const gradc_loader *l, size_t t)
{
    return l->seen[t - l->first] >> GRADC_RECORD_VALUE & 1;
}

static bool gradc_load_may_lack(const gradc_loader *l, size_t t)
{
    if (l->part.leeway == GRADC_LACKS_UNTRAINED && l->shards.is_part && !gradc_trains(l->model->spec, t))
        return true;
    return l->part.leeway == GRADC_LACKS_ANY || gradc_naming_keeps(&l->naming, t);
}

static gradc_status gradc_load_spare(gradc_loader *l, size_t t)
{
    l->owner = t;
    l->lacks = !gradc_load_may_lack(l, t);
    l->spared = (l->spared ^ (uint32_t)t) * 0x9e3779b1u % 0xfffffffbu + 1;
    l->resumes = l->resumes && !l->model->spec->places[t].updated;
    return l->lacks ? gradc_naming_missing(&l->naming, &l->shards, t) : GRADC_OK;
}

static gradc_status gradc_load_finish_tensor(gradc_loader *l, size_t t)
{
    if (!gradc_load_has_value(l, t) && l->found.has_ties)
        GRADC_TRY(gradc_load_by_tie(l, t));
    if (!gradc_load_has_value(l, t))
        return gradc_load_spare(l, t);
    if (l->copies && l->part.sources)
        l->part.sources[t] = l->shards.path;
    return l->copies && !l->resumes ? gradc_restart_average(l->model, t) : GRADC_OK;
}

/* After the group's walk. */
static gradc_status gradc_load_finish_owner(gradc_loader *l, size_t owner)
{
    const gradc_spec *spec = l->model->spec;
    const uint32_t seen = l->seen[owner - l->first];
    gradc_record record;
    for (int kind = GRADC_RECORD_SLOT; kind <= GRADC_RECORD_STEPS; kind++)
        if ((kind < GRADC_RECORD_LR_SCALE || kind == GRADC_RECORD_STEPS) &&
            gradc_record_of(l->model, owner, kind, &record))
            l->resumes = l->resumes && (seen & gradc_record_bit(kind));
    const bool due =
        owner < spec->tensor_count && gradc_naming_inner(&l->naming, owner) && !gradc_load_is_filled(l, owner);
    return due ? gradc_load_finish_tensor(l, owner) : GRADC_OK;
}

static gradc_status gradc_load_pass(gradc_loader *l)
{
    const size_t last = gradc_last_owner(l->model->spec);
    for (l->first = 0; l->first <= last; l->first += GRADC_LOAD_GROUP) {
        memset(l->seen, 0, sizeof l->seen);
        GRADC_TRY(gradc_shards_walk(&l->shards, gradc_load_named, gradc_load_note_tie, l));
        for (size_t owner = l->first; owner <= last && owner - l->first < GRADC_LOAD_GROUP; owner++)
            GRADC_TRY(gradc_load_finish_owner(l, owner));
    }
    return GRADC_OK;
}

/* Only such a load touches the optimizers and the gradients. Any other acts as `set` on each tensor. */
static bool gradc_load_is_whole(const gradc_loader *l)
{
    return l->naming.layer_length == 0 && !l->part.is_base;
}

static gradc_status gradc_load_try_names(gradc_loader *l)
{
    const char *optimizer = gradc_load_is_whole(l) ? l->model->spec->optimizer_kind : NULL;
    const gradc_findings none = {false, false, false, l->part.sources};
    l->found = none;
    l->spared = 0;
    l->resumes = optimizer != NULL;
    GRADC_TRY(gradc_load_pass(l));
    l->resumes = optimizer && l->resumes && strcmp(l->shards.optimizer, optimizer) == 0;
    return GRADC_OK;
}

/* The model's own names come first, so a file that has them all is never read in any other way. One that has some of
 * them, and may lack the rest, has no prefix. */
static gradc_status gradc_load_check(gradc_loader *l)
{
    const gradc_status status = gradc_load_try_names(l);
    if (!l->lacks && (status != GRADC_OK || !l->spared))
        return status;
    l->naming.unwraps = true;
    if (l->lacks || !l->found.has_any)
        GRADC_TRY(gradc_naming_unwrap(&l->naming, &l->shards, l->lacks ? l->owner : l->model->spec->tensor_count));
    return gradc_load_try_names(l);
}

static gradc_status gradc_load_shards(gradc_loader *l)
{
    gradc_model *model = l->model;
    GRADC_TRY(gradc_load_check(l));
    if (model->spoiled && l->spared && l->spared != model->spared)
        return gradc_begin(model); /* it may keep a tensor that was spoiled */
    GRADC_TRY(gradc_settle_unused(&l->shards, &l->naming, &l->found, l->options));

    model->spoiled = l->naming.layer;
    model->spoiled_length = l->naming.layer_length;
    model->spared = l->spared;
    const bool whole = gradc_load_is_whole(l), resumes = l->resumes;
    if (whole)
        gradc_model_zero_grad(model);
    if (resumes)
        gradc_default_settings(model);
    l->copies = true;
    GRADC_TRY(gradc_load_pass(l));
    if (whole && !resumes)
        GRADC_TRY(gradc_restart_optimizers(model));
    model->spoiled = NULL;
    model->loaded = true;
    return GRADC_OK;
}

/* The naming gets the layer's name from the spec, as the model keeps it if the load fails midway. */
static gradc_status gradc_load_choose_layer(gradc_loader *l, const char *layer)
{
    gradc_model *model = l->model;
    const size_t length = strlen(layer);
    /* Only a load that covers all that was spoiled can mend it. */
    if (model->spoiled && (length > model->spoiled_length || !gradc_name_within(model->spoiled, layer, length)))
        return gradc_begin(model);
    l->naming.layer_length = length;
    for (size_t t = 0; length > 0 && t < model->spec->tensor_count; t++) {
        l->naming.layer = model->spec->tensors[t].name;
        if (gradc_name_within(l->naming.layer, layer, length))
            return GRADC_OK;
    }
    return gradc_fail(model, GRADC_UNKNOWN_NAME, "no layer named '%s' holds a parameter or state", layer);
}

static gradc_status gradc_load_check_options(gradc_model *model, const gradc_load_options *options)
{
    for (const char *const *glob = options->keep; glob && *glob; glob++) {
        size_t t = 0;
        while (t < model->spec->tensor_count && !gradc_glob_matches(*glob, model->spec->tensors[t].name))
            t++;
        if (t == model->spec->tensor_count)
            return gradc_fail(model, GRADC_UNKNOWN_NAME, "no parameter or state matches '%s', which is to keep", *glob);
    }
    for (const char *const *rule = options->rename; rule && *rule; rule += 2)
        if (!rule[1])
            return gradc_fail(model, GRADC_NULL_INPUT, "the new name for '%s' is NULL", *rule);
    return GRADC_OK;
}

GRADC_FN gradc_status gradc_model_load_part(gradc_model *model, const char *path, const gradc_load_options *options,
                                            gradc_part part)
{
    const gradc_load_options usual = GRADC_ZEROS;
    gradc_loader l = GRADC_ZEROS;
    l.model = model;
    l.options = options ? options : &usual;
    l.naming.spec = model->spec;
    l.naming.layer = "";
    l.naming.keep = l.options->keep;
    l.naming.rename = l.options->rename;
    l.part = part;
    if (model->spec->borrows && !model->lent.values)
        return gradc_begin(model);
    GRADC_TRY(gradc_load_check_options(model, l.options));
    if (l.options->layer)
        GRADC_TRY(gradc_load_choose_layer(&l, l.options->layer));
    if (!path)
        return gradc_fail(model, GRADC_NULL_INPUT, "the path is NULL");
    GRADC_TRY(gradc_shards_open(&l.shards, model, path));
    gradc_status status = gradc_load_shards(&l);
    gradc_shards_close(&l.shards);
    return status;
}

GRADC_FN gradc_status gradc_model_load_with(gradc_model *model, const char *path, const gradc_load_options *options)
{
    if (!model)
        return GRADC_NULL_INPUT;
    const gradc_part alone = {NULL, false, model->loaded ? GRADC_LACKS_UNTRAINED : GRADC_LACKS_NONE};
    return gradc_model_load_part(model, path, options, alone);
}

GRADC_FN gradc_status gradc_model_load(gradc_model *model, const char *path)
{
    return gradc_model_load_with(model, path, NULL);
}

GRADC_FN gradc_status gradc_model_load_into(gradc_model *model, const char *layer, const char *path)
{
    gradc_load_options options = GRADC_ZEROS;
    options.layer = layer;
    if (model && !layer)
        return gradc_fail(model, GRADC_NULL_INPUT, "the layer's name is NULL");
    return gradc_model_load_with(model, path, &options);
}

#endif
