/* gdb's everyday words, each translated into the dbx command that does the same. */
#include "commands/dbx/completers.h"
#include "commands/dbx/gdb_running.h"
#include "commands/dbx/printf_commands.h"
#include "commands/shell/terminal.h"
#include "common/text.h"
#include "engine/focus.h"
#include "engine/handlers.h"
#include "engine/step_control.h"
#include "engine/variables.h"

#include <ctype.h>
#include <inttypes.h>

static const char *skip_blanks(const char *text)
{
    return text + strspn(text, " \t");
}

/* What follows `word` at the start of `text`, or NULL if another word stands there. */
static const char *after_word(const char *text, const char *word)
{
    size_t length = strlen(word);

    if (strncmp(text, word, length) != 0 || isalnum((unsigned char)text[length]) ||
        text[length] == '_')
        return NULL;
    return skip_blanks(text + length);
}

/* `data` is the start of the dbx command. */
static struct error *run_renamed(struct shell *shell, const struct invocation *call)
{
    return dbx_run_formatted(shell, "%s %s", (const char *)call->command->data, call->text);
}

static void complete_place(struct shell *shell, struct completion *completion)
{
    complete_function(shell, completion);
    if (*completion->prefix)
        complete_source_file(shell, completion);
}

/* Translates "thread N", "thread PROCESS.N" or "inferior PROCESS". Returns false if `text` starts
 * with none of them. */
static bool append_thread_modifiers(const char *text, struct buffer *modifiers)
{
    const char *thread = after_word(text, "thread"),
               *number = thread ?: after_word(text, "inferior");

    if (!number || !(isdigit((unsigned char)*number) || *number == '$'))
        return false;

    int length = (int)strcspn(number, ". \t");
    if (!thread || number[length] == '.')
        buffer_format(modifiers, " -process %.*s", length, number);
    if (number[length] == '.')
        thread = number + length + 1;
    if (thread)
        buffer_format(modifiers, " -thread t@%.*s", (int)strcspn(thread, " \t"), thread);
    return true;
}

/* Cuts "PLACE [thread N] [inferior N] [if CONDITION]" into the place and dbx's modifiers. */
static char *split_modifiers(const char *text, struct buffer *modifiers)
{
    const char *place_end = NULL;

    for (const char *at = text; *at; at = skip_blanks(at + strcspn(at, " \t"))) {
        const char *condition = after_word(at, "if");
        bool names_thread = at > text && append_thread_modifiers(at, modifiers);

        if (condition)
            buffer_format(modifiers, " -if %s", condition);
        if (names_thread || condition)
            place_end = place_end ?: at;
        if (condition)
            break;
    }
    place_end = place_end ?: strchr(text, '\0');
    while (place_end > text && isblank((unsigned char)place_end[-1]))
        place_end--;
    return string_copy_part(text, place_end - text);
}

static struct error *append_event(struct dbx *dbx, const char *place, struct buffer *out)
{
    const char *colon = strrchr(place, ':');
    uint64_t address;
    AUTO_FREE char *line = NULL;

    TRY(gdb_running_resolve_offset(dbx->session, place, &line));
    if (line) {
        buffer_format(out, "stop at %s", line);
    } else if (*place == '\0') {
        struct frame_info frame;
        if (error_occurred(session_current_frame(dbx->session, &frame)))
            return error_of_kind(
                ERROR_STATE, "the program is not stopped anywhere; give a function or FILE:LINE");
        buffer_format(out, "stopi at %#" PRIx64, frame.pc);
    } else if (*place == '*') {
        TRY(session_evaluate_integer(dbx->session, place + 1, &address));
        buffer_format(out, "stopi at %#" PRIx64, address);
    } else if (text_is_number(colon ? colon + 1 : place)) {
        buffer_format(out, "stop at %s", place);
    } else if (*place == '-') {
        return error_of_kind(ERROR_USAGE, "a place has no options; write FUNCTION, FILE:FUNCTION, "
                                          "FILE:LINE or *ADDRESS");
    } else {
        buffer_format(out, "stop in %s", place);
    }
    return NULL;
}

/* `data` holds modifiers to add. */
static struct error *run_break(struct shell *shell, const struct invocation *call)
{
    AUTO_BUFFER struct buffer modifiers = {0};
    AUTO_BUFFER struct buffer event = {0};
    AUTO_FREE char *place = split_modifiers(call->text, &modifiers);

    TRY(append_event(dbx_of(shell), place, &event));
    return dbx_run_formatted(shell, "%s%s%s", event.bytes, (const char *)call->command->data,
                             buffer_string(&modifiers));
}

/* `data` is the mode of `stop access`, or NULL for `stop change`. */
static struct error *run_watch(struct shell *shell, const struct invocation *call)
{
    AUTO_BUFFER struct buffer modifiers = {0};
    const char *location = after_word(call->text, "-l") ?: after_word(call->text, "-location");
    const char *mode = call->command->data, *binding = location ? "-location" : "-follow";
    AUTO_FREE char *expression = split_modifiers(location ?: call->text, &modifiers);

    if (!*expression)
        return command_usage_error(call->command);
    if (!mode)
        return dbx_run_formatted(shell, "stop change %s %s%s", expression, binding,
                                 buffer_string(&modifiers));
    return dbx_run_formatted(shell,
                             strpbrk(expression, " +-*/%<>=&|^?,@") ? "stop access %s &(%s) %s%s"
                                                                    : "stop access %s &%s %s%s",
                             mode, expression, binding, buffer_string(&modifiers));
}

static struct error *run_start(struct shell *shell, const struct invocation *call)
{
    return dbx_run_formatted(shell, "stop in main -temp; run %s", call->text);
}

/* Makes handlers for the place and for the return, and deletes them at the next stop. If steps stay
 * with their thread, `step up` takes the place of the second, so that this command stays too. */
static struct error *run_until(struct shell *shell, const struct invocation *call)
{
    struct dbx *dbx = dbx_of(shell);
    struct frame_info frame;
    AUTO_BUFFER struct buffer event = {0};
    int newest = 0;
    bool is_until = call->command->data != NULL;

    if (is_until && !*call->text)
        return shell_run_text(shell, "next -forward -pass");
    TRY(session_current_frame(dbx->session, &frame));
    TRY(append_event(dbx, call->text, &event));
    while (session_handler_after(dbx->session, newest))
        newest = session_handler_after(dbx->session, newest);

    const struct step_options *options = session_step_options(dbx->session);
    bool is_step = options->defers_hits || options->holds_threads;
    struct error *error =
        dbx_run_formatted(shell, "%s -thread t@%d -temp -hidden%s", event.bytes,
                          frame.handle.thread, is_step ? "" : "; stop returns -hidden");
    int goal = session_handler_after(dbx->session, newest);
    int on_return = goal ? session_handler_after(dbx->session, goal) : 0;

    /* A typing mistake must not cost the current frame. A script may count on a later dlopen. */
    if (!error && terminal_is_screen(stdout) &&
        session_handler_is_pending(dbx->session, goal, &(struct missing_place){0}))
        error =
            error_of_kind(ERROR_NOT_FOUND,
                          "no code that is loaded has that place, so the program has not moved; "
                          "\"tbreak %s; continue\" would wait for it",
                          call->text);
    if (is_until)
        session_confine_handler(dbx->session, goal);
    error = error ?: shell_run_text(shell, is_step ? "step up -pass" : "cont -pass");
    session_delete_handler(dbx->session, goal);
    session_delete_handler(dbx->session, on_return);
    return error;
}

static struct error *run_dprintf(struct shell *shell, const struct invocation *call)
{
    AUTO_BUFFER struct buffer modifiers = {0};
    AUTO_BUFFER struct buffer event = {0};
    const char *comma = call->text + text_unnested_length(call->text, ",");

    if (!*comma)
        return command_usage_error(call->command);

    AUTO_FREE char *head = string_copy_part(call->text, comma - call->text);
    AUTO_FREE char *place = split_modifiers(head, &modifiers);
    const char *arguments = skip_blanks(comma + 1);
    TRY(printf_commands_check(dbx_of(shell), arguments));
    TRY(append_event(dbx_of(shell), place, &event));
    return dbx_run_formatted(shell, "when%s%s { printf %s; }", event.bytes + strlen("stop"),
                             buffer_string(&modifiers), arguments);
}

#define RENAMED(gdb, short_forms, usage, dbx, instance, how)                                       \
    {                                                                                              \
        .name = gdb, .synonyms = short_forms, .arguments = usage,                                  \
        .summary = "The same as \"" dbx "\"", .example = instance, .data = dbx, .flags = (how),    \
        .run = run_renamed,                                                                        \
    }

#define WATCH(gdb, dbx, mode)                                                                      \
    {                                                                                              \
        .name = gdb, .arguments = "[-l] EXPRESSION [thread N] [if CONDITION]",                     \
        .summary = "The same as \"" dbx "\" with -follow, or for -l with -location",               \
        .example = gdb " table->count", .flags = COMMAND_RAW | COMMAND_NEEDS_ARGUMENTS,            \
        .data = mode, .run = run_watch, .complete = complete_expression,                           \
    }

static const struct command commands[] = {
    {
        .name = "break",
        .synonyms = "b br",
        .arguments =
            "[[FILE:]FUNCTION | [FILE:]LINE | +COUNT | *ADDRESS] [thread N] [if CONDITION]",
        .summary = "The same as \"stop in\" or \"stop at\"",
        .example = "break parse.c:120 if depth > 3",
        .flags = COMMAND_RAW,
        .data = "",
        .run = run_break,
        .complete = complete_place,
    },
    {
        .name = "tbreak",
        .synonyms = "tb",
        .arguments =
            "[[FILE:]FUNCTION | [FILE:]LINE | +COUNT | *ADDRESS] [thread N] [if CONDITION]",
        .summary = "Like \"break\", but stops only once",
        .example = "tbreak main",
        .flags = COMMAND_RAW,
        .data = " -temp",
        .run = run_break,
        .complete = complete_place,
    },
    WATCH("watch", "stop change", NULL),
    WATCH("rwatch", "stop access r", "r"),
    WATCH("awatch", "stop access rw", "rw"),
    {
        .name = "start",
        .arguments = "[ARGUMENT...]",
        .summary = "Run the program as far as main",
        .example = "start input.txt",
        .flags = COMMAND_ENDS_RUN | COMMAND_OWNS_OPERATORS,
        .run = run_start,
        .complete = completion_files,
    },
    {
        .name = "advance",
        .arguments = "FUNCTION | [FILE:]LINE",
        .summary = "Run to a place, or until the current function has returned",
        .example = "advance 120",
        .flags = COMMAND_RAW | COMMAND_NEEDS_ARGUMENTS,
        .run = run_until,
        .complete = complete_place,
    },
    {
        .name = "until",
        .synonyms = "u",
        .arguments = "[FUNCTION | [FILE:]LINE]",
        .summary = "Like \"advance\", but not in a recursive call; alone, \"next -forward\"",
        .example = "until",
        .flags = COMMAND_RAW | COMMAND_REPEATS,
        .data = "stays in its frame",
        .run = run_until,
        .complete = complete_place,
    },
    {
        .name = "dprintf",
        .arguments =
            "FUNCTION | [FILE:]LINE | *ADDRESS [if CONDITION], \"FORMAT\"[, EXPRESSION...]",
        .summary = "The same as \"when\" with a \"printf\"",
        .example = "dprintf parse, \"depth %d\\n\", depth",
        .flags = COMMAND_RAW | COMMAND_NEEDS_ARGUMENTS,
        .run = run_dprintf,
        .complete = complete_place,
    },
    RENAMED("r", NULL, "[ARGUMENT...]", "run", "r input.txt",
            COMMAND_ENDS_RUN | COMMAND_OWNS_OPERATORS),
    RENAMED("backtrace", "bt", "[full] [COUNT | -COUNT]", "where", "bt 5", 0),
    RENAMED("f", NULL, "[NUMBER]", "frame", "f 2", 0),
    RENAMED("l", NULL, "[LINE | FUNCTION]", "list", "l main", COMMAND_REPEATS),
    {0},
};

static const struct dbx_family family = {.title = "gdb's words", .order = 80, .commands = commands};
DBX_FAMILY(family);
