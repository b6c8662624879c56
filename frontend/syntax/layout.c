/* The rules of the language that need a look at neighbouring tokens, which keeps them out of the grammar. */
#include <string.h>

#include "frontend/syntax/parser.h"
#include "frontend/syntax/parsing.h"

static bool asks_for_more(int kind)
{
    static const int kinds[] = {
        '+',          '-',
        '*',          '/',
        '%',          '@',
        '<',          '>',
        '=',          TOKEN_EQ,
        TOKEN_NE,     TOKEN_LE,
        TOKEN_GE,     TOKEN_FLOOR_DIV,
        TOKEN_POW,    TOKEN_AND,
        TOKEN_ADD_TO, TOKEN_SUB_FROM,
        TOKEN_MUL_BY, TOKEN_DIV_BY,
        TOKEN_SET,    TOKEN_OR,
        TOKEN_RANGE,
    };
    for (int i = 0; i < LENGTH(kinds); i++)
        if (kind == kinds[i])
            return true;
    return false;
}

static void drop_newlines(Parser *p)
{
    Token *tokens = p->tokens.items;
    Ints brackets = {0};
    int kept = 1; /* the first token tells the grammar what to parse */
    for (int i = 1; i < p->tokens.count; i++) {
        int kind = tokens[i].kind, before = tokens[kept - 1].kind;
        bool enclosed = brackets.count && VEC_LAST(brackets) != '{';
        if (kind == TOKEN_NEWLINE && (enclosed || kept == 1 || before == TOKEN_NEWLINE || asks_for_more(before)))
            continue;
        if (kind == '(' || kind == '[' || kind == '{')
            VEC_PUSH(p->arena, brackets, kind);
        else if ((kind == ')' || kind == ']' || kind == '}') && brackets.count)
            brackets.count--;
        else if (kind == TOKEN_ELSE && before == TOKEN_NEWLINE)
            kept--;
        tokens[kept++] = tokens[i];
    }
    p->tokens.count = kept;
}

static int declaration_word(const Parser *p, Token name)
{
    static const struct {
        const char *word;
        int kind;
    } words[] = {
        {"dim", TOKEN_DIM},       {"const", TOKEN_CONST},         {"input", TOKEN_INPUT},
        {"output", TOKEN_OUTPUT}, {"param", TOKEN_PARAM},         {"state", TOKEN_STATE},
        {"layer", TOKEN_LAYER},   {"frozen", TOKEN_FROZEN},       {"grad", TOKEN_GRAD},
        {"module", TOKEN_MODULE}, {"optimizer", TOKEN_OPTIMIZER}, {"precision", TOKEN_PRECISION},
        {"import", TOKEN_IMPORT},
    };
    for (int i = 0; i < LENGTH(words); i++)
        if (!strncmp(words[i].word, p->file->text + name.offset, (size_t)name.length) && !words[i].word[name.length])
            return words[i].kind;
    return TOKEN_NAME;
}

bool starts_statement(const Token *token)
{
    int before = token[-1].kind;
    return before == TOKEN_START_FILE || before == TOKEN_NEWLINE || before == ';' || before == '{';
}

/* A word opens a declaration only at the start of a statement, and where no expression could go on. */
static void mark_declarations(Parser *p)
{
    Token *tokens = p->tokens.items;
    for (int i = 1; i + 1 < p->tokens.count; i++) {
        int before = tokens[i - 1].kind, after = tokens[i + 1].kind;
        bool opens = starts_statement(&tokens[i]) &&
                     (after == TOKEN_NAME || after == TOKEN_NUMBER || after == TOKEN_STRING || after == TOKEN_FN);
        if (tokens[i].kind == TOKEN_NAME && (opens || before == TOKEN_GRAD || before == TOKEN_FROZEN))
            tokens[i].kind = declaration_word(p, tokens[i]);
    }
}

/* `while` is a keyword only right after a value, where no name could stand. */
static void mark_whiles(Parser *p)
{
    static const char word[] = "while";
    Token *tokens = p->tokens.items;
    for (int i = 1; i < p->tokens.count; i++) {
        const int before = tokens[i - 1].kind;
        if (tokens[i].kind == TOKEN_NAME && tokens[i].length == sizeof word - 1 &&
            !strncmp(word, p->file->text + tokens[i].offset, sizeof word - 1) &&
            (before == TOKEN_NAME || before == TOKEN_NUMBER || before == ')' || before == ']'))
            tokens[i].kind = TOKEN_WHILE;
    }
}

void settle_layout(Parser *p)
{
    drop_newlines(p);
    mark_declarations(p);
    mark_whiles(p);
}
