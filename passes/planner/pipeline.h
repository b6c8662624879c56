/* The passes from a program's graph to the one that is lowered, and the choices that steer them. */
#ifndef PASSES_PLANNER_PIPELINE_H
#define PASSES_PLANNER_PIPELINE_H

#include "passes/autodiff/autodiff.h"
#include "passes/lower/lower.h"
#include "passes/planner/observer.h"
#include "passes/planner/tile.h"

enum { MOST_EVICTIONS = 60 };

/* What every trial starts from. */
typedef struct {
    Sizes *sizes;
    const Graph *graph;
    const Derivatives *derivatives; /* NULL for none */
    LowerOptions lower;
    const double *offloaded; /* as in readings.h; NULL if no variable is */
} Problem;

/* In the order of the stages that read them. There is no padding, so the bytes up to a stage's end are its key. */
typedef struct {
    int unroll;       /* a flag */
    int store_phases; /* a flag: crops store what a later phase would compute again */
    Lifting lift;
    int group;    /* the turns that are lifted together; 0 for all */
    int64_t crop; /* the bytes that a tile with halos may take; 0 for none */
    TapePolicy tape;

    int64_t tiles; /* of the whole graph; 0 for none */
    int64_t over;  /* larger values are tiled; 0 for none */
    int64_t own;   /* the same, but only within lanes */
    double keep_price;
    short stretch;
    bool masks;  /* values under a mask get short tiles, whatever their size */
    bool chains; /* see chains.h */
    int lanes;

    int64_t segment;      /* the bytes that lie between checkpoints; 0 for no checkpoints */
    short pack, resident; /* flags */
    int threads;
    int64_t scratch_limit;
    int64_t stream, offload;
    int64_t piece; /* the most bytes of an offloaded parameter that one step reads; 0 if none is offloaded */

    int evictions;
    unsigned char eviction[MOST_EVICTIONS]; /* each an Eviction */
    int64_t last_offload;                   /* replaces `offload` once the evictions are made; 0 for none */
} Choices;

/* Runs of passes whose results a search can share between trials. */
typedef enum { STAGE_JOINT, STAGE_TILED, STAGE_FINAL } Stage;

typedef struct {
    Builder *b;
    const Problem *problem;
    const Choices *choices;
    const Observer *observer; /* may be NULL */
    TilingRecord record;
} Pipeline;

/* `graph` is the problem's, or what the stage before gave. */
const Graph *run_stage(Pipeline *pipeline, Stage stage, const Graph *graph);

#endif
