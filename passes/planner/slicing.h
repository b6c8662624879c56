/* Follows one axis through a graph, and finds what can be computed a slice of it at a time. */
#ifndef PASSES_PLANNER_SLICING_H
#define PASSES_PLANNER_SLICING_H

#include "ir/axes.h"

typedef enum {
    PART_OUTSIDE,
    PART_SLICED,  /* it has the axis */
    PART_PARTIAL, /* each slice gives a share of it */
    PART_UNIFORM, /* a result of a sliced loop that every slice gives alike */
} Part;

typedef struct {
    Node *node;
    int operand;
} Use;
typedef VEC(Use) Uses;

/* Arrays are by id. */
typedef struct Slicing {
    Arena *arena;
    Sizes *sizes;
    const Graph *graph;
    const Uses *users;
    const bool *needed;
    const bool *sunk; /* it only goes into a result, as a weight's gradient or a tape's row does, so takes no room */
    const bool *derivable;    /* any slice of it can be made from whole values, element by element, as a mask can */
    const bool *wanted;       /* the nodes to spread through; NULL for all */
    const int64_t *refetched; /* what a tile that needs the value whole reads from the tier; may be NULL */
    bool roomy;               /* a little more may be stored between phases, for speed */
    bool is_body;             /* of a loop that is sliced whole */
    bool merges;     /* it follows the axis through reshapes that merge later ones into it, or split them off */
    bool *met_merge; /* whether it has stopped at one */
    Part *parts;
    Link *links;
    struct Slicing **bodies;
    Uses deferred; /* of derivable values, which can serve any axis, and so should not decide one */
} Slicing;

/* A graph's uses, with no room for marks yet: each slicing of it is made from this. */
Slicing survey_graph(Arena *arena, Sizes *sizes, const Graph *graph);
Slicing *slicing_new(const Slicing *survey);

/* Slices this value along this axis, then whatever it is made from or used by that can follow. */
void slice_from(Slicing *s, Node *node, int axis);

/* Slices a user along the axis that its operand has. Does not go on from there, unless the user is wanted. */
void slice_user(Slicing *s, Use use);

/* Whether it is how a turn of the enclosing loop places a result, which must stay in sight of that loop. */
bool is_placed(const Graph *graph, const Node *node);

/* The length that tiles divide, given the seed's. A merged axis is a multiple of it, as are its slices. NULL for none.
 */
Size sliced_length(const Slicing *s, Size length);

/* Once nothing more is to be sliced. */
void finish_slicing(Slicing *s);

int sliced_axis(const Slicing *s, const Node *node);         /* or -1 */
int operand_axis(const Slicing *s, const Node *node, int k); /* along which a slice of the node needs it; or -1 */

/* Whether a slice of the node is made from the same slice of operand k. */
bool follows(const Slicing *s, const Node *node, int k);

/* Whether operand k is sliced, but must be put together again for this node. */
bool needs_whole(const Slicing *s, const Node *node, int k);

#endif
