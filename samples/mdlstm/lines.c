/* Trains a two-dimensional LSTM with CTC to read lines of Fashion-MNIST's garments. */
#include "lines.h"

#include <stdbool.h>
#include <string.h>

#include "fashion_mnist.h"
#include "sample.h"

enum { BATCH = LINES_DIM_B, WIDTH = LINES_DIM_WIDTH, MOST = LINES_DIM_MOST, TIME = WIDTH / LINES_DIM_PATCH };
enum { STEPS = 2000, REPORT_EVERY = 250, TEST_BATCHES = 125 };
static const double RATE = 1e-2, LEAST_ACCURACY = 0.5;

typedef struct {
    uint8_t image[BATCH][IMAGE_SIDE][WIDTH];
    int64_t text[BATCH][MOST], length[BATCH];
} Lines;

static void check(const lines_model *model, gradc_status status)
{
    if (status != GRADC_OK)
        fail("lines: %s", lines_error(model));
}

/* Each line has one to MOST garments, with gaps of any width. */
static lines_inputs draw_lines(const Garments *data, Random *random, Lines *lines)
{
    memset(lines, 0, sizeof *lines);
    for (int row = 0; row < BATCH; row++) {
        const int count = 1 + random_below(random, MOST);
        lines->length[row] = count;
        for (int k = 0, left = 0; k < count; k++, left += IMAGE_SIDE) {
            Image garment;
            draw_garments(data, random, 1, &garment, &lines->text[row][k]);
            left += random_below(random, WIDTH - left - (count - k) * IMAGE_SIDE + 1);
            for (int y = 0; y < IMAGE_SIDE; y++)
                memcpy(&lines->image[row][y][left], garment.pixels[y], IMAGE_SIDE);
        }
    }
    return (lines_inputs){.B = BATCH,
                          .image = (const uint8_t *)lines->image,
                          .text = (const int64_t *)lines->text,
                          .length = lines->length};
}

static void train(lines_model *model, const Garments *data)
{
    Random random = {1};
    Lines lines;
    float loss, total = 0;
    for (int step = 1; step <= STEPS; step++) {
        lines_set_lr(model, RATE * (STEPS + 1 - step) / STEPS);
        lines_inputs in = draw_lines(data, &random, &lines);
        check(model, lines_step(model, &in, &(lines_outputs){.loss = &loss}));
        total += loss;
        if (step % REPORT_EVERY == 0) {
            report("step %4d: loss %.3f", step, total / REPORT_EVERY);
            total = 0;
        }
    }
}

/* A path spells what is left once its repeats are merged and its blanks dropped. */
static bool spells(const int64_t *path, const int64_t *text, int64_t length)
{
    int64_t read = 0;
    for (int t = 0; t < TIME; t++)
        if (path[t] != LINES_DIM_BLANK && (t == 0 || path[t] != path[t - 1]))
            if (read == length || path[t] != text[read++])
                return false;
    return read == length;
}

static double test(lines_model *model, const Garments *data)
{
    Random random = {2};
    Lines lines;
    int64_t paths[BATCH][TIME];
    int correct = 0;
    for (int batch = 0; batch < TEST_BATCHES; batch++) {
        lines_inputs in = draw_lines(data, &random, &lines);
        check(model, lines_forward(model, &in, &(lines_outputs){.path = (int64_t *)paths}));
        for (int row = 0; row < BATCH; row++)
            correct += spells(paths[row], lines.text[row], lines.length[row]);
    }
    return (double)correct / (TEST_BATCHES * BATCH);
}

int main(int argc, char **argv)
{
    if (argc != 2)
        fail("usage: lines FASHION_MNIST_FOLDER");
    Garments training = read_garments(argv[1], "train", 1), held_out = read_garments(argv[1], "t10k", 1);

    lines_model *model;
    gradc_status status = lines_create(&model, NULL);
    if (status != GRADC_OK)
        fail("lines: create failed with status %d", status);

    train(model, &training);
    double accuracy = test(model, &held_out);
    report("read without a mistake: %.1f%% of %d lines of test images", 100 * accuracy, TEST_BATCHES * BATCH);

    lines_destroy(model);
    free_garments(&training);
    free_garments(&held_out);
    if (accuracy < LEAST_ACCURACY)
        fail("lines: the model did not learn");
    return 0;
}
