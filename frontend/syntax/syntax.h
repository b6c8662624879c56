/* The syntax tree. */
#ifndef FRONTEND_SYNTAX_SYNTAX_H
#define FRONTEND_SYNTAX_SYNTAX_H

#include <stdint.h>

#include "support/diagnostics.h"
#include "support/vec.h"

/* Names are interned, so equal ones are the same pointer. */
typedef const char *Name;

typedef struct Syntax Syntax;
typedef VEC(Syntax *) SyntaxList;

typedef enum {
    OPERATOR_OR,
    OPERATOR_AND,
    OPERATOR_NOT,
    OPERATOR_EQ,
    OPERATOR_NE,
    OPERATOR_LT,
    OPERATOR_LE,
    OPERATOR_GT,
    OPERATOR_GE,
    OPERATOR_ADD,
    OPERATOR_SUB,
    OPERATOR_MUL,
    OPERATOR_DIV,
    OPERATOR_FLOOR_DIV,
    OPERATOR_MOD,
    OPERATOR_MATMUL,
    OPERATOR_NEG,
    OPERATOR_POW,
} Operator;

/* Beside each kind are the fields that it uses. A part that the text leaves out is NULL. */
typedef enum {
    SYNTAX_NONE,
    SYNTAX_BOOL,          /* integer */
    SYNTAX_INTEGER,       /* integer */
    SYNTAX_FLOAT,         /* real */
    SYNTAX_STRING,        /* string */
    SYNTAX_NAME,          /* name */
    SYNTAX_LIST,          /* items */
    SYNTAX_COMPREHENSION, /* [value for name in subject] */
    SYNTAX_UNARY,         /* op value */
    SYNTAX_BINARY,        /* subject op value */
    SYNTAX_CALL,          /* subject(items); `string` is the subject as written */
    SYNTAX_MEMBER,        /* subject.name */
    SYNTAX_INDEX,         /* subject[items] */
    SYNTAX_FOR_LIST,      /* for name in subject { body; yield value }, where value is a LIST */
    SYNTAX_FOR_RANGE,     /* for subject while items { body; yield value }: a RANGE, and at most one condition */
    SYNTAX_RECUR,         /* names = recur items from subject { body; yield value }: RANGEs, and two LISTs */
    SYNTAX_C_FUNCTION,    /* c_function, of the arguments of the function whose body this is */

    /* Parts of the above. */
    SYNTAX_NAMED, /* name = value: an argument, or a parameter and its default */
    SYNTAX_SLICE, /* items: start, stop and step */
    SYNTAX_ELLIPSIS,
    SYNTAX_RANGE, /* name in subject..value */
    SYNTAX_YIELD, /* yield value */

    SYNTAX_BIND,      /* names = value, where each of `names` is a NAME or an INDEX of one */
    SYNTAX_SET_STATE, /* subject := value */
    SYNTAX_RETURN,    /* return value */
    SYNTAX_IF,        /* if subject { body } else { items } */

    /* Declarations. `marked` is a run-time dim, `grad` or `frozen`. */
    SYNTAX_DIM,       /* dim name = value or, if marked, dim subject <= name <= value */
    SYNTAX_CONST,     /* const name = value */
    SYNTAX_PRECISION, /* precision name */
    SYNTAX_INPUT,     /* input name: subject[items] */
    SYNTAX_PARAM,     /* param name: subject[items] = value */
    SYNTAX_STATE,     /* state name: subject[items] = value */
    SYNTAX_LAYER,     /* layer name = value */
    SYNTAX_OUTPUT,    /* output name = value */
    SYNTAX_OPTIMIZER, /* optimizer name(...) or, if marked, optimizer name = module(...); value is the call */
    SYNTAX_FN,        /* fn name(items) { body } */
    SYNTAX_MODULE,    /* module name(items) { body } */
    SYNTAX_IMPORT,    /* import string */
} SyntaxKind;

struct Syntax {
    SyntaxKind kind;
    bool marked, parenthesized;
    Span span; /* what a message points at: an operator, a callee or a declared name */
    Name name;
    Syntax *subject, *value;
    SyntaxList items, body;
    union {
        int64_t integer;
        double real;
        const char *string;
        Operator op;
        SyntaxList names;
        const struct CFunction *c_function;
    };
};

static inline bool is_declaration(const Syntax *syntax)
{
    return syntax->kind >= SYNTAX_DIM;
}

#endif
