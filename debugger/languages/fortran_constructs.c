/* Where the names of BLOCK, ASSOCIATE and SELECT constructs are in scope. gfortran describes all
 * constructs of a procedure as one block, so only the source text tells where each ends. */
#include "debugger/languages/fortran.h"

#include "common/symbols/die.h"
#include "common/symbols/names.h"
#include "common/symbols/source_file.h"
#include "common/text.h"

#include <ctype.h>

/* Takes one statement from a line, in lower case and without its blanks, strings and comment. */
static char *take_statement(const char **line)
{
    struct buffer out = {0};
    const char *next = *line;
    for (; *next && *next != ';' && *next != '!'; next++) {
        if (*next == '"' || *next == '\'')
            next = strchr(next + 1, *next) ?: strchr(next, '\0') - 1;
        else if (!isspace((unsigned char)*next))
            buffer_append_char(&out, (char)tolower((unsigned char)*next));
    }
    *line = *next == ';' ? next + 1 : "";
    return buffer_take(&out);
}

/* 1 for a statement that begins a construct, -1 for one that ends it, and else 0. */
static int nesting_of(const char *statement)
{
    static const char *const starts[] = {"associate(", "selectcase(", "selecttype(", "selectrank("};
    static const char *const ends[] = {"endblock", "endassociate", "endselect"};
    statement += strspn(statement, "0123456789");
    size_t name = strspn(statement, "abcdefghijklmnopqrstuvwxyz0123456789_");
    for (size_t i = 0; i < COUNT_OF(ends); i++)
        if (!statement[name] && text_starts_with(statement, ends[i]))
            return -1;
    if (statement[name] == ':' && statement[name + 1] != ':')
        statement += name + 1;
    for (size_t i = 0; i < COUNT_OF(starts); i++)
        if (text_starts_with(statement, starts[i]))
            return 1;
    return strcmp(statement, "block") == 0;
}

static bool ends_between(const struct source_file *source, int declared, int current)
{
    int depth = 0;
    for (int number = declared; number < current && depth >= 0; number++) {
        for (const char *line = source->lines[number - 1];
             *line && (depth >= 0 || number == declared);) {
            AUTO_FREE char *statement = take_statement(&line);
            int nesting = nesting_of(statement);
            /* The first line may begin the variable's own construct. */
            depth = number == declared && nesting ? MIN(nesting, 0) : depth + nesting;
        }
    }
    return depth < 0;
}

static bool has_word(const char *line, const char *word)
{
    for (const char *next = line; *word && (next = strcasestr(next, word)); next++)
        if ((next == line || !isalnum((unsigned char)next[-1])) &&
            !isalnum((unsigned char)next[strlen(word)]))
            return true;
    return false;
}

/* Whether the statement that ends on `line`, or goes on after it, has the word. */
static bool statement_has(const struct source_file *source, int line, const char *word)
{
    while (!has_word(source->lines[line - 1], word))
        if (--line == 0 || !strchr(source->lines[line - 1], '&'))
            return false;
    return true;
}

/* Whether only continuations, comments and starts of constructs lie between the two lines. */
static bool is_first_statement(const struct source_file *source, int declared, int current)
{
    for (int number = declared + 1; number < current; number++) {
        const char *line = source->lines[number - 1];
        AUTO_FREE char *statement = take_statement(&line);
        if (*statement && *statement != '#' && nesting_of(statement) <= 0 &&
            !strchr(statement, '&') && !strchr(source->lines[number - 2], '&'))
            return false;
    }
    return true;
}

static enum fortran_liveness read_liveness(const struct source_file *source, const char *name,
                                           int declared, int current)
{
    /* The source may have been edited. */
    if (current > source->line_count || !statement_has(source, declared, name))
        return FORTRAN_MAYBE_IN_SCOPE;
    if (ends_between(source, declared, current))
        return FORTRAN_OUT_OF_SCOPE;
    return statement_has(source, declared, "associate") &&
                   is_first_statement(source, declared, current)
               ? FORTRAN_BEING_ASSOCIATED
               : FORTRAN_IN_SCOPE;
}

enum fortran_liveness fortran_liveness(const struct symbols_frame *place, Dwarf_Die *variable)
{
    Dwarf_Die original = die_origin(variable, false), block;
    if (dwarf_tag(&original) != DW_TAG_variable || !symbols_die_parent(&original, &block) ||
        dwarf_tag(&block) != DW_TAG_lexical_block)
        return FORTRAN_IN_SCOPE;
    int line = die_number(&original, DW_AT_decl_line);
    const char *file = die_file_name(&original, DW_AT_decl_file);
    if (line <= 0 || !file || !place->file || strcmp(basename(file), basename(place->file)) != 0)
        return FORTRAN_MAYBE_IN_SCOPE;
    if (place->line <= line)
        return place->line == line ? FORTRAN_IN_SCOPE : FORTRAN_OUT_OF_SCOPE;
    struct source_files *files = source_files_create();
    const struct source_file *source;
    enum fortran_liveness result = FORTRAN_MAYBE_IN_SCOPE;
    if (!error_occurred(source_files_open(files, place->file, &source)))
        result = read_liveness(source, dwarf_diename(&original) ?: "", line, place->line);
    source_files_destroy(files);
    return result;
}

const char *fortran_construct_problem(const struct frame *frame, Dwarf_Die *variable)
{
    enum fortran_liveness liveness = fortran_liveness(&frame->source, variable);
    struct symbols_line before;
    Dwarf_Die original = die_origin(variable, false);
    if (liveness == FORTRAN_OUT_OF_SCOPE)
        return "its construct is not active";
    return liveness == FORTRAN_BEING_ASSOCIATED && frame->registers.is_innermost &&
                   symbols_line_at(frame->symbols, frame->pc - frame->module->bias - 1, &before) &&
                   (before.line < die_number(&original, DW_AT_decl_line) ||
                    before.line > frame->source.line)
               ? "not set until this statement has begun"
               : NULL;
}
