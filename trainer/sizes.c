#include "trainer/sizes.h"

#include <ctype.h>
#include <string.h>

typedef struct {
    gradc_dataset *data;
    int64_t *trial;            /* the sizes so far, with its bound for each that is unknown */
    const gradc_feed **origin; /* the feed that gave each size, if one did */
} gradc_inference;

GRADC_FN bool gradc_axis_mentions(const char *axis, const char *name)
{
    for (size_t length; *axis; axis += length ? length : 1) {
        for (length = 0; isalnum((unsigned char)axis[length]) || axis[length] == '_';)
            length++;
        if (length == strlen(name) && strncmp(axis, name, length) == 0)
            return true;
    }
    return false;
}

/* The one unknown size in an axis; -1 if it has none, or several. */
static int gradc_sole_unknown(const gradc_dataset *data, const char *axis)
{
    int unknown = -1, count = 0;
    for (int d = 0; d < data->spec->size_count; d++) {
        if (data->sizes[d] == 0 && gradc_axis_mentions(axis, data->spec->dims[d].name)) {
            unknown = d;
            count++;
        }
    }
    return count == 1 ? unknown : -1;
}

static int64_t gradc_extent_at(gradc_inference *in, int input, int axis, int d, int64_t size)
{
    int64_t shape[GRADC_MAX_RANK] = {0}, kept = in->trial[d];
    in->trial[d] = size;
    in->data->spec->shape(input, in->trial, shape);
    in->trial[d] = kept;
    return shape[axis];
}

/* The least value of size `d` at which an axis such as "2 * T + 1" reaches `extent`, or else its bound. */
static int64_t gradc_solve_axis(gradc_inference *in, int input, int axis, int d, int64_t extent)
{
    int64_t low = in->data->spec->dims[d].least, high = in->data->spec->dims[d].bound;
    bool rises = gradc_extent_at(in, input, axis, d, low) <= gradc_extent_at(in, input, axis, d, high);
    while (low < high) {
        int64_t middle = low + (high - low) / 2, found = gradc_extent_at(in, input, axis, d, middle);
        if (rises ? found < extent : found > extent)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Sets size `d` from the axes in which it is the only unknown. One that is the size itself settles it. Of the others
 * the greatest answer counts, since an axis such as "T // 2" gives only a lower limit. */
static bool gradc_infer_size(gradc_inference *in, int d)
{
    gradc_dataset *data = in->data;
    int64_t size = 0;
    bool settled = false;
    for (int i = 0; i < data->spec->input_count; i++) {
        const gradc_feed *feed = &data->feeds[i];
        for (int a = 0; feed->given && !settled && a < feed->port->rank; a++) {
            if (gradc_sole_unknown(data, feed->port->axes[a]) != d)
                continue;
            int64_t extent = feed->array.shape[a + feed->stacked];
            settled = strcmp(feed->port->axes[a], data->spec->dims[d].name) == 0;
            int64_t answer = settled ? extent : gradc_solve_axis(in, i, a, d, extent);
            if (settled || answer > size) {
                size = answer;
                in->origin[d] = feed;
            }
        }
    }
    const gradc_dim *dim = &data->spec->dims[d];
    if (settled && (size < dim->least || size > dim->bound)) {
        const gradc_array *array = &in->origin[d]->array;
        gradc_report_error("'%s' has shape %s, which makes %s %lld for input '%s', but it must be from %lld to %lld",
                           array->source, gradc_phrase_numbers(array->rank, array->shape).text, dim->name,
                           (long long)size, in->origin[d]->port->name, (long long)dim->least, (long long)dim->bound);
        if (size > dim->bound)
            gradc_report_note("raise the bound with -D %s=%lld, or cut batches along it with --batch-dim %s", dim->name,
                              (long long)size, dim->name);
        return false;
    }
    if (size > 0)
        data->sizes[d] = in->trial[d] = size;
    return true;
}

static bool gradc_refuse_shape(const gradc_inference *in, const gradc_feed *feed, int axis, int64_t wanted)
{
    const gradc_spec *spec = in->data->spec;
    const gradc_array *array = &feed->array;
    gradc_report_error("input '%s' is %s, but '%s' has shape %s: its axis %d should be %lld", feed->port->name,
                       gradc_port_text(feed->port).text, array->source,
                       gradc_phrase_numbers(array->rank, array->shape).text, axis + feed->stacked, (long long)wanted);
    for (int d = 0; d < spec->size_count; d++)
        if (in->origin[d] && gradc_axis_mentions(feed->port->axes[axis], spec->dims[d].name))
            gradc_report_note("%s is at most %lld, and is %lld from the shape of '%s'", spec->dims[d].name,
                              (long long)spec->dims[d].bound, (long long)in->trial[d], in->origin[d]->array.source);
    return false;
}

static bool gradc_check_shapes(const gradc_inference *in)
{
    const gradc_dataset *data = in->data;
    for (int i = 0; i < data->spec->input_count; i++) {
        const gradc_feed *feed = &data->feeds[i];
        int64_t shape[GRADC_MAX_RANK] = {0};
        data->spec->shape(i, data->sizes, shape);
        for (int a = 0; feed->given && a < feed->port->rank; a++)
            if (!(feed->rows >> (a + feed->stacked) & 1) && feed->array.shape[a + feed->stacked] != shape[a])
                return gradc_refuse_shape(in, feed, a, shape[a]);
    }
    return true;
}

GRADC_FN bool gradc_infer_sizes(gradc_store *store, gradc_dataset *data)
{
    int count = data->spec->size_count;
    gradc_inference in = {data, GRADC_TAKE(store, int64_t, count), GRADC_TAKE(store, const gradc_feed *, count)};
    if (!in.trial || !in.origin)
        return false;
    for (int d = 0; d < count; d++)
        in.trial[d] = data->sizes[d] ? data->sizes[d] : data->spec->dims[d].bound;

    /* Each size that is found may leave another as the only unknown of some axis. */
    for (int round = 0; round < count; round++)
        for (int d = 0; d < count; d++)
            if (data->sizes[d] == 0 && !gradc_infer_size(&in, d))
                return false;
    for (int d = 0; d < count; d++) {
        for (int i = 0; data->sizes[d] == 0 && i < data->spec->input_count; i++) {
            const gradc_feed *feed = &data->feeds[i];
            for (int a = 0; feed->given && a < feed->port->rank; a++)
                if (gradc_axis_mentions(feed->port->axes[a], data->spec->dims[d].name))
                    return GRADC_COMPLAIN("the shapes of the data do not settle %s: give it with --size %s=N",
                                          data->spec->dims[d].name, data->spec->dims[d].name);
        }
        data->sizes[d] = in.trial[d];
    }
    return gradc_check_shapes(&in);
}
