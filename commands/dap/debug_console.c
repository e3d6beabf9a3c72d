/* What the user types in the client's console: an expression, a command of cdbx, or a line of input
 * for a running target. */
#include "commands/dap/adapter_state.h"

#include "commands/shell/terminal.h"
#include "commands/shell/words.h"
#include "common/text.h"
#include "engine/focus.h"
#include "engine/machine_state.h"
#include "engine/process_list.h"
#include "engine/program_names.h"
#include "engine/running.h"

#include <ctype.h>

#define COMMAND_MARK '`'
#define NAME_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

enum { MOST_COMPLETIONS = 1000 };

static bool is_command_name(struct shell *shell, const char *name)
{
    AUTO_WORDS struct words matches = {0};
    const struct command *command;
    shell_complete_names(shell, &(struct completion){.prefix = name, .matches = &matches});
    for (int index = 0; index < matches.count; index++)
        if (strcmp(matches.items[index], name) == 0)
            return true;
    return !error_occurred(shell_find_command(shell, name, &command));
}

static bool starts_with_command(struct shell *shell, const char *text)
{
    AUTO_FREE char *word = string_copy_part(text, strcspn(text, " \t\n;/"));
    return *word && is_command_name(shell, word);
}

/* A library's own variables do not count, as the user does not know of them. */
static bool starts_with_variable(struct session *session, const char *text)
{
    AUTO_FREE char *name = string_copy_part(text, strspn(text, NAME_LETTERS));
    struct definition found;
    return *name && session_program(session) && session_resolve_name(session, name, &found) &&
           (found.kind == DEFINITION_MEMBER ||
            (found.kind == DEFINITION_VARIABLE &&
             (found.function ||
              strcmp(found.module ?: "", basename(session_program(session))) == 0)));
}

static bool is_valid_expression(struct session *session, const char *text)
{
    return !error_occurred(
        session_inspect_expression(session, text, &(struct expression_facts){0}));
}

/* Of text that is neither, the error of whichever it looks more like is the helpful one. */
static bool is_for_shell(const struct adapter *adapter, const char *text)
{
    struct session *session = adapter->session;
    if (starts_with_command(adapter->dbx->shell, text))
        return !starts_with_variable(session, text) || !is_valid_expression(session, text);
    if (!session_program(session))
        return true;
    if (starts_with_variable(session, text) || is_valid_expression(session, text))
        return false;
    const char *after = text + strspn(text, NAME_LETTERS);
    return after > text && ((after[0] == '=' && after[1] != '=') ||
                            (after[0] == ' ' && isalnum((unsigned char)after[1])) ||
                            text_starts_with(after, "() {"));
}

/* A command such as `up` holds until the user chooses another frame in the client. */
static struct error *enter_frame(struct adapter *adapter, const json_t *arguments)
{
    struct reference *frame;
    int64_t id = field_number(arguments, "frameId");
    if (adapter->view != VIEW_STOPPED || id == adapter->references.console_frame ||
        id <= adapter->references.stale_count)
        return NULL;
    TRY(references_find(adapter, id, true, &frame));
    adapter->references.console_frame = frame->id;
    return frame->has_frame ? session_select_frame(adapter->session, frame->frame) : NULL;
}

/* Zeroed unless the client shows a stop. */
static struct frame_info innermost_frame(struct adapter *adapter)
{
    struct frame_info frame = {0};
    struct frame_handle handle;
    if (adapter->view == VIEW_STOPPED)
        error_destroy(session_frame_numbered(adapter->session, 1, &handle)
                          ?: session_describe_frame(adapter->session, handle, &frame));
    return frame;
}

static struct error *run_commands(struct adapter *adapter, const char *text)
{
    uint64_t generation = session_generation(adapter->session);
    struct frame_info before = innermost_frame(adapter);
    int process = session_current_process(adapter->session);
    console_text_send(adapter);
    adapter->request->takes_output = true;
    session_hold(adapter->session);
    struct error *error = console_text_run(adapter, text);
    struct frame_info after = innermost_frame(adapter);
    target_streams_flush(adapter);
    cost_messages_send(adapter, false);
    /* `return` and `pop` move a thread, and many commands change values or how they are shown. */
    if (after.pc != before.pc && after.handle.thread == before.handle.thread &&
        process == session_current_process(adapter->session))
        announce_move(adapter, "goto");
    else
        adapter_invalidate(adapter, generation == session_generation(adapter->session) ? "variables"
                                                                                       : "all");
    return error;
}

/* The answer shows the user that a mistyped command has not been taken for one. */
static struct error *pass_input(struct adapter *adapter, const char *line)
{
    TRY(error_prefix(target_streams_write(adapter, line),
                     "the program is running, and this is not a command"));
    field_put_text(adapter->request->body, "result", "(input for the program)");
    field_put_number(adapter->request->body, "variablesReference", 0);
    return NULL;
}

struct error *debug_console_run(struct adapter *adapter, const json_t *arguments,
                                bool *is_expression)
{
    const char *line = field_text(arguments, "expression"), *text = line + strspn(line, " \t\n");
    bool is_marked = *text == COMMAND_MARK && !strchr(text + 1, COMMAND_MARK);
    bool is_running = session_state(adapter->session) == SESSION_RUNNING;
    *is_expression = false;
    if (is_running && !is_marked && !starts_with_command(adapter->dbx->shell, text))
        return pass_input(adapter, line);
    TRY(enter_frame(adapter, arguments));
    *is_expression = *text && !is_marked && !is_running && !is_for_shell(adapter, text);
    return *is_expression ? NULL : run_commands(adapter, text + is_marked);
}

/* The protocol counts UTF-16 code units. */
static size_t units_of_byte(unsigned char byte)
{
    return byte >= 0xf0 ? 2 : (byte & 0xc0) != 0x80;
}

static size_t count_units(const char *text)
{
    size_t units = 0;
    while (*text)
        units += units_of_byte(*text++);
    return units;
}

static char *text_before_cursor(const struct adapter *adapter, const json_t *arguments)
{
    const char *line = field_text(arguments, "text");
    for (int64_t skipped = field_number(arguments, "line") - adapter->client.first_line;
         skipped > 0 && strchr(line, '\n'); skipped--)
        line = strchr(line, '\n') + 1;
    int64_t units = field_number(arguments, "column") - adapter->client.first_column;
    size_t size = 0;
    while (line[size] && line[size] != '\n' && (units > 0 || !units_of_byte(line[size])))
        units -= (int64_t)units_of_byte(line[size++]);
    return string_copy_part(line, size);
}

/* Offers what completes `line`, which ends with the text before the cursor. */
static void offer(struct adapter *adapter, const char *line, const char *before, const char *type,
                  json_t *list)
{
    AUTO_WORDS struct words words = {0};
    size_t length = completion_for_line(adapter->dbx->shell, line, &words);
    size_t replaced = count_units(line + strlen(line) - length);
    for (int index = 0; index < MIN(words.count, MOST_COMPLETIONS); index++) {
        json_t *item = field_add_item(list);
        field_put_text(item, "label", words.items[index]);
        field_put_text(item, "type", type);
        field_put_number(item, "start",
                         (int64_t)(count_units(before) - replaced) + adapter->client.first_column);
        field_put_number(item, "length", (int64_t)replaced);
    }
}

static struct error *complete(struct adapter *adapter, const json_t *arguments, json_t *body)
{
    AUTO_FREE char *before = text_before_cursor(adapter, arguments);
    const char *text = before + strspn(before, " \t");
    bool is_marked = *text == COMMAND_MARK, is_first_word = !strpbrk(text, " \t");
    bool is_command =
        is_marked || (!is_first_word && starts_with_command(adapter->dbx->shell, text));
    json_t *list = field_put(body, "targets", json_array());
    TRY(enter_frame(adapter, arguments));
    if (is_command || is_first_word)
        offer(adapter, text + is_marked, before, is_first_word ? "keyword" : NULL, list);
    AUTO_FREE char *as_command = string_format("print %s", text);
    if (!is_command && *text)
        offer(adapter, as_command, before, "variable", list);
    return NULL;
}

static struct error *run_input(struct shell *shell, const struct invocation *call)
{
    struct adapter *adapter = dbx_of(shell)->host.context;
    AUTO_FREE char *line = words_join(call->argc - 1, call->argv + 1);
    return target_streams_write(adapter, strcmp(call->text, "-end") == 0 ? NULL : line);
}

void debug_console_add_commands(struct adapter *adapter)
{
    static const struct command commands[] = {
        {
            .name = "input",
            .arguments = "[TEXT]\n-end",
            .summary = "Give the program a line of input, or end its input",
            .help = "While the program runs, a line that is not a command is input too.",
            .example = "input quit",
            .flags = COMMAND_OWNS_OPERATORS,
            .run = run_input,
        },
        {0},
    };
    shell_add_commands(adapter->dbx->shell, "In an editor", commands);
}

static const struct request_type requests[] = {
    {"completions", "text:text column:count line?count frameId?integer", .run = complete,
     .capabilities = "supportsCompletionsRequest"},
    {0},
};
REQUEST_TABLE(requests);
