/* The parts of a tensor that an index picks, for the statements that replace them. */
#ifndef FRONTEND_ELABORATE_INDEXING_H
#define FRONTEND_ELABORATE_INDEXING_H

#include "frontend/elaborate/elaborator.h"

/* Several tensors in one index act as one, on the axes that they pick from merged into one. */
typedef struct {
    bool happened;
    int order[MODEL_RANK]; /* the permutation that brings those axes together, */
    Shape apart, merged;   /* and the shapes before and after they merge */
} Merging;

typedef struct {
    Merging merging;
    Positions at[MODEL_RANK]; /* on the axes that the merging leaves */
    Shape counts;             /* how many positions each axis has */
    Shape shape;              /* what reading the part gives */
} Part;

/* indexing.c */
Node *merge_axes(Elaborator *e, const Merging *merging, Node *x);
Part find_part(Elaborator *e, const Node *x, const Syntax *index, Scope *scope);
int find_item(Elaborator *e, const List *list, const Syntax *index, Scope *scope);

/* replacing.c. `values` has the part's type and shape. */
Patch patch_of(Elaborator *e, Node *x, const Part *part, Node *values);
Node *replace_part(Elaborator *e, Node *x, const Part *part, Node *values);
/* `name[index] = value` and, if `update` is the operation that the statement was expanded to, `name[index] += ...`. */
void bind_part(Elaborator *e, const Syntax *target, Value value, const Syntax *update, Scope *scope);

#endif
