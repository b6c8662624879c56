/* Words a syntax error: what could have stood there, and the likely cause. */
#include <string.h>

#include "frontend/syntax/parser.h"
#include "frontend/syntax/parsing.h"
#include "frontend/syntax/suggest.h"

enum { LONGEST_QUOTE = 40 };

typedef struct {
    const char *const *names;
    int count;
} Choices;

static bool offers(Choices choices, const char *name)
{
    for (int i = 0; i < choices.count; i++)
        if (!strcmp(choices.names[i], name))
            return true;
    return false;
}

/* Whole families of tokens are named as one, and those that merely could go on with an expression are left out. */
static const char *expected_text(Parser *p, Choices expected)
{
    static const char *const operators[] = {"'+'",  "'-'",  "'*'",   "'/'",  "'//'", "'%'",  "'@'",  "'**'",
                                            "'=='", "'!='", "'<'",   "'<='", "'>'",  "'>='", "'('",  "'['",
                                            "'.'",  "'or'", "'and'", "'+='", "'-='", "'*='", "'/='", "'while'"};
    if (offers(expected, "'return'"))
        return "a statement";
    if (offers(expected, "a number"))
        return "an expression";
    bool after_value = offers(expected, "'+'"), may_end = offers(expected, "the end of the line");
    if (may_end)
        return "the end of the statement";
    Strings kept = {0};
    for (int i = 0; i < expected.count; i++)
        if (!after_value || !offers((Choices){operators, LENGTH(operators)}, expected.names[i]))
            VEC_PUSH(p->arena, kept, expected.names[i]);
    Text text = {.arena = p->arena};
    for (int i = 0; i < kept.count; i++)
        text_printf(&text, "%s%s", !i ? "" : i + 1 < kept.count ? ", " : " or ", kept.items[i]);
    return text_string(&text);
}

static const char *token_text(Parser *p, Token token)
{
    int length = token.length < LONGEST_QUOTE ? token.length : LONGEST_QUOTE;
    return arena_printf(p->arena, "%.*s", length, p->file->text + token.offset);
}

static const char *found_text(Parser *p, Token token)
{
    switch (token.kind) {
    case TOKEN_END: return "the end of the file";
    case TOKEN_NEWLINE: return "the end of the line";
    case TOKEN_STRING: return "a string";
    default: return arena_printf(p->arena, "'%s'", token_text(p, token));
    }
}

/* A statement that starts with two names is a declaration whose first word is wrong. */
static const char *opening_hint(Parser *p, const char *word)
{
    static const char *const words[] = {"dim",       "const",  "input",  "output", "param",  "state",
                                        "layer",     "fn",     "frozen", "grad",   "module", "optimizer",
                                        "precision", "import", "return", "yield"};
    static const char *const habits[][2] = {
        {"def", "a function starts with 'fn'"},
        {"function", "a function starts with 'fn'"},
        {"class", "a module starts with 'module'"},
        {"elif", "write 'else if'"},
        {"let", "a name is bound by 'name = value'"},
        {"var", "a name is bound by 'name = value'"},
        {"while", "a loop has a bound, as in 'for t in 0..N while COND'"},
    };
    for (int i = 0; i < LENGTH(habits); i++)
        if (!strcmp(word, habits[i][0]))
            return arena_printf(p->arena, "; %s", habits[i][1]);
    Suggestion suggestion = {.wrong = word};
    for (int i = 0; i < LENGTH(words); i++)
        consider(&suggestion, words[i]);
    return suggestion.best ? suggestion_text(p->arena, &suggestion) : NULL;
}

static bool is_reserved(int kind)
{
    return kind >= TOKEN_FN && kind <= TOKEN_NONE;
}

static const char *hint(Parser *p, const Token *found, Choices expected)
{
    if (found->kind == TOKEN_WHILE)
        return "; it follows the range of a loop, as in 'for t in 0..N while COND'";
    if (found->kind == ':' && offers(expected, "'{'"))
        return "; a block is written in braces";
    if (found->kind == TOKEN_NEWLINE && offers(expected, "'{'"))
        return "; a block opens on the line that introduces it";
    if (found->kind == '=' && offers(expected, "'{'"))
        return "; to compare, write '=='";
    if (found->kind == TOKEN_FLOOR_DIV && starts_statement(found))
        return "; a comment starts with '#'";
    if (found->kind < TOKEN_START_FILE && found->kind && strchr("+*/%@.", found->kind) &&
        found[-1].kind == TOKEN_NEWLINE)
        return "; to go on from the line before, end that line with the operator";
    if (found->kind == ',' && offers(expected, "')'"))
        return "; a list is written in square brackets";
    if (found->kind == TOKEN_IF && offers(expected, "'+'"))
        return "; to choose between two values, write where(condition, a, b)";
    if ((found->kind == TOKEN_FOR || found->kind == TOKEN_RECUR) && offers(expected, "a number"))
        return "; a loop is a statement or a whole right-hand side";
    if (is_reserved(found->kind) && (offers(expected, "a name") || found[1].kind == ':' || found[1].kind == '='))
        return ", which is a reserved word";
    if (found->kind == TOKEN_NAME && found[-1].kind == '}' && !strcmp(token_text(p, *found), "elif"))
        return "; write 'else if'";
    return "";
}

/* The innermost bracket that is still open at a token. */
static const Token *open_bracket(const Parser *p, const Token *token)
{
    for (int closed = 0; --token > p->tokens.items;) {
        if (token->kind == ')' || token->kind == ']' || token->kind == '}')
            closed++;
        else if ((token->kind == '(' || token->kind == '[' || token->kind == '{') && !closed--)
            return token;
    }
    return NULL;
}

void report_syntax_error(Parser *p, const char *const *names, int count)
{
    if (p->failed)
        return;
    Choices expected = {names, count};
    const Token *found = &p->tokens.items[p->next - 1], *before = found - 1, *open = open_bracket(p, found);
    if (found->kind == TOKEN_END && open) {
        parse_error(p, token_span(p, *open), "this '%c' is never closed", open->kind);
        return;
    }
    if (before->kind == TOKEN_NAME && starts_statement(before) &&
        (found->kind == TOKEN_NAME || found->kind == TOKEN_STRING || found->kind == TOKEN_TRUE ||
         found->kind == TOKEN_NOT)) {
        const char *word = token_text(p, *before), *advice = opening_hint(p, word);
        if (advice) {
            parse_error(p, token_span(p, *before), "no statement starts with '%s'%s", word, advice);
            return;
        }
    }
    Span at = token_span(p, *found);
    if (found->kind == TOKEN_END)
        at = (Span){p->file, before->line, before->offset + before->length, 0};
    parse_error(p, at, "expected %s, but found %s%s", expected_text(p, expected), found_text(p, *found),
                hint(p, found, expected));
    if (open && open->kind != '{' && open->line < found->line)
        report_note(p->reader->diagnostics, &(Origin){.span = token_span(p, *open)}, "this '%c' is still open",
                    open->kind);
}
