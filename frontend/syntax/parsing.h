/* What the lexer, the grammar and their helpers share while they work on one file. */
#ifndef FRONTEND_SYNTAX_PARSING_H
#define FRONTEND_SYNTAX_PARSING_H

#include "frontend/syntax/parse.h"

typedef struct {
    int kind;
    int line, offset, length;
} Token;

typedef struct {
    Reader *reader;
    Arena *arena;
    const SourceFile *file;
    VEC(Token) tokens;
    int next;          /* the token that the grammar reads next */
    int line, offset;  /* where the lexer is */
    SyntaxList result; /* the statements, or the one expression */
    bool failed;
} Parser;

/* Only a file's first error is reported. */
void parse_error(Parser *p, Span at, const char *format, ...) PRINTF_LIKE(3, 4);
Span token_span(const Parser *p, Token token);

/* lexer.l: appends the file's tokens, with every newline. */
void scan(Parser *p);

/* layout.c: drops the newlines that end no statement, and marks the words that open declarations. */
void settle_layout(Parser *p);
bool starts_statement(const Token *token); /* by the token before it */

/* syntax_errors.c: the last token read is none of those expected, which have these names. */
void report_syntax_error(Parser *p, const char *const *names, int count);

/* syntax.c: the grammar's actions. Those that check something report it, and carry on. */
Span span_join(Span first, Span last);
Syntax *new_syntax(Parser *p, Syntax fields);
SyntaxList append(Parser *p, SyntaxList list, Syntax *item);
Syntax *new_number(Parser *p, Span span);
Syntax *new_string(Parser *p, Span span);
Syntax *new_name(Parser *p, Span span);
Syntax *new_operation(Parser *p, Span span, Operator op, Syntax *left, Syntax *right);
Syntax *new_call(Parser *p, Span span, Syntax *callee, SyntaxList arguments);
Syntax *new_slice(Parser *p, Span span, Syntax *start, Syntax *stop, Syntax *step);
Syntax *new_bind(Parser *p, Span span, SyntaxList names, Syntax *value);
Syntax *new_loop(Parser *p, Syntax fields);
Syntax *new_declaration(Parser *p, SyntaxKind kind, Span name, Syntax fields);
Syntax *new_bounded_dim(Parser *p, Syntax *first, Syntax *rest); /* dim first <= rest */
Syntax *one_value(Parser *p, Span span, SyntaxList items);
SyntaxList without_yield(Parser *p, SyntaxList statements);
void check_distinct(Parser *p, SyntaxList items);
void check_effect(Parser *p, const Syntax *statement, Span span);

#endif
