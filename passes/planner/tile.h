/* Tiling: wraps stretches of the joint graph in loops over slices of one axis. */
#ifndef PASSES_PLANNER_TILE_H
#define PASSES_PLANNER_TILE_H

#include "passes/planner/region.h"
#include "passes/planner/slicer.h"

/* Opens a loop over runs of what is `whole` long, and returns this turn's. `most`, if not 0, caps the turns. */
Slice open_level(Builder *b, const char *name, Size whole, Size each, int64_t most);

/* Makes the value this turn's run of a new result, and returns that result's number. */
int fill_run(Builder *b, Node *value, int axis, Slice level);

/* How an axis is cut. Lanes keep threads deterministic: each takes a run of tiles, and they merge in order. */
typedef struct {
    int64_t tile;
    int lanes;
} Cutting;

Graph *tile_region(Builder *b, const Region *region, Cutting cutting);

typedef struct {
    uint64_t signature; /* of what was chosen */
    int64_t work;       /* the nodes that were copied on the way */
} TilingRecord;

/* These return the graph itself if they find nothing to tile. */

/* Cuts the whole graph, along an axis that takes one phase, into about this many tiles. */
Graph *tile_whole(Builder *b, const Graph *graph, const Machine *machine, int64_t tiles, int lanes,
                  TilingRecord *record);

typedef struct {
    int64_t over; /* larger values are tiled; with 0, those under a mask, for `trim` to cut down */
    int lanes;
    double price;            /* the seconds that a byte stored between phases must save */
    int stretch;             /* once the regions are chosen, their tiles are made 2^stretch times as long */
    const double *offloaded; /* as in readings.h, or NULL */
    int64_t piece;           /* every tile reads an offloaded parameter that is larger than this anew */
    bool in_lanes;           /* it holds only within each of their tiles */
} TileLimit;

/* Tiles around each value over the limit, within loops too. */
Graph *tile_large(Builder *b, const Graph *graph, const Machine *machine, TileLimit limit, TilingRecord *record);

/* Whether a limit of 0 may find anything. */
bool has_long_masks(Arena *arena, Sizes *sizes, const Graph *graph);

/* The bytes of the largest value that tiling might avoid. */
int64_t largest_value(Arena *arena, const Graph *graph);

#endif
