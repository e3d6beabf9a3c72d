/* What steps leave out, and what the other threads do meanwhile. */
#include "commands/dbx/skip_commands.h"

#include "commands/dbx/completers.h"
#include "commands/dbx/id_ranges.h"
#include "commands/shell/results.h"
#include "commands/shell/terminal.h"
#include "common/text.h"
#include "common/units.h"
#include "engine/focus.h"
#include "engine/step_control.h"

struct skip_state {
    bool is_at_terminal;
    bool has_chosen_deferring, has_chosen_wrappers;
    size_t waiting_threads; /* at the last stop */
};

static const struct dbx_family family;

static void apply_choice(struct dbx *dbx, const char *value, bool *has_chosen, bool *flag)
{
    const struct skip_state *state = dbx_state(dbx, &family);
    *has_chosen = strcmp(value, "auto") != 0;
    *flag = *has_chosen ? strcmp(value, "on") == 0 : state->is_at_terminal;
}

static void set_deferring(struct dbx *dbx, const char *value)
{
    struct skip_state *state = dbx_state(dbx, &family);
    apply_choice(dbx, value, &state->has_chosen_deferring,
                 &session_step_options(dbx->session)->defers_hits);
}

static void set_wrappers(struct dbx *dbx, const char *value)
{
    struct skip_state *state = dbx_state(dbx, &family);
    apply_choice(dbx, value, &state->has_chosen_wrappers,
                 &session_step_options(dbx->session)->skips_wrappers);
}

static void set_holding(struct dbx *dbx, const char *value)
{
    session_step_options(dbx->session)->holds_threads = strcmp(value, "on") == 0;
}

void skip_commands_at_terminal(struct dbx *dbx)
{
    struct skip_state *state = dbx_state(dbx, &family);
    state->is_at_terminal = true;
    if (!state->has_chosen_deferring)
        set_deferring(dbx, "auto");
    if (!state->has_chosen_wrappers)
        set_wrappers(dbx, "auto");
}

static void show_waiting_threads(struct dbx *dbx)
{
    struct skip_state *state = dbx_state(dbx, &family);
    size_t count = session_waiting_threads(dbx->session);
    if (count > state->waiting_threads && session_last_stop(dbx->session)->reason == STOP_STEP)
        terminal_note("%zu other thread%s stopped too; \"cont\" shows where", count,
                      count == 1 ? " has" : "s have");
    state->waiting_threads = count;
}

static void show_skip(const struct skip_rule *rule)
{
    RESULT_ITEM("skips");
    result_number("id", rule->id);
    result_text(rule->expression ? "regex" : "function", rule->function);
    result_text("file", rule->file);
    result_flag("enabled", !rule->is_disabled);
    terminal_print(stdout, rule->is_disabled ? "[%d] skip" : "(%d) skip", rule->id);
    if (rule->function)
        terminal_print(stdout, " %s %s", rule->expression ? "-rfunction" : "function",
                       rule->function);
    if (rule->file)
        terminal_print(stdout, " file %s", rule->file);
    putchar('\n');
}

static struct error *list_skips(struct session *session)
{
    const struct step_options *options = session_step_options(session);
    result_list("skips");
    result_flag("skips_wrappers", options->skips_wrappers);
    ARRAY_FOREACH(rule, &options->skips)
        show_skip(rule);
    if (!options->skips.count)
        printf("no function or file is skipped\n");
    if (options->skips_wrappers)
        printf("the standard library's wrappers are passed through (dbxenv step_skip_wrappers)\n");
    return NULL;
}

static struct skip_rule *find_skip(struct session *session, uint64_t id)
{
    ARRAY_FOREACH(rule, &session_step_options(session)->skips)
        if ((uint64_t)rule->id == id)
            return rule;
    return NULL;
}

/* `action` is "delete", "enable" or "disable". No IDs stand for all. */
static struct error *change_skips(struct session *session, const char *action, char *const *words)
{
    AUTO_ARRAY ARRAY(uint64_t) ids = {0};
    bool takes_all = !*words || (strcmp(*words, "all") == 0 && !words[1]);
    if (takes_all)
        ARRAY_FOREACH(rule, &session_step_options(session)->skips)
            ARRAY_PUSH(&ids, rule->id);
    for (; !takes_all && *words; words++) {
        struct id_range range = {0};
        size_t count = ids.count;
        id_range_parse(*words, &range);
        ARRAY_FOREACH(rule, &session_step_options(session)->skips)
            if (id_range_holds(range, rule->id))
                ARRAY_PUSH(&ids, rule->id);
        if (ids.count == count)
            return error_of_kind(ERROR_NOT_FOUND, "there is no skip %s; \"skip list\" shows them",
                                 *words);
    }
    ARRAY_FOREACH(id, &ids) {
        if (strcmp(action, "delete") == 0)
            session_delete_skip(session, (int)*id);
        else
            find_skip(session, *id)->is_disabled = strcmp(action, "disable") == 0;
    }
    return NULL;
}

static bool is_option(const char *word, const char *option)
{
    return strlen(word) > 2 && text_starts_with(option, word);
}

struct skip_words {
    const char *function, *file;
    bool is_regular_expression;
};

/* "function" and "file" with nothing after them stand for the current ones. */
static struct error *parse_skip(struct session *session, const struct invocation *call,
                                struct skip_words *parsed)
{
    for (int index = 1; index < MAX(call->argc, 2); index += 2) {
        const char *word = call->argv[index] ?: "function";
        const char *value = index < call->argc ? call->argv[index + 1] : NULL;
        bool is_pattern = is_option(word, "-rfunction");
        bool is_file =
            strcmp(word, "file") == 0 || is_option(word, "-file") || is_option(word, "-gfile");
        if (!is_file && !is_pattern && strcmp(word, "function") != 0 &&
            !is_option(word, "-function")) {
            parsed->function = word;
            return call->argc == 2 && *word != '-' ? NULL : command_usage_error(call->command);
        }
        struct frame_info frame = {0};
        if (!value && *word == '-')
            return command_usage_error(call->command);
        if (!value && (error_occurred(session_current_frame(session, &frame)) || !frame.file))
            return error_of_kind(
                ERROR_STATE, "the program is not stopped in source code; name a %s to skip", word);
        parsed->is_regular_expression |= is_pattern;
        if (is_file)
            parsed->file = value ?: frame.file;
        else
            parsed->function = value ?: frame.function;
    }
    return NULL;
}

static void warn_if_unknown(struct session *session, const struct skip_words *parsed)
{
    const char *path;
    if (!session_program(session))
        return;
    if (parsed->function && !parsed->is_regular_expression && !strpbrk(parsed->function, "*?[") &&
        error_occurred(
            session_find_function(session, parsed->function, &(struct source_position){0})))
        terminal_warning("no code that is loaded has a function %s", parsed->function);
    if (parsed->file && !strpbrk(parsed->file, "*?[") &&
        error_occurred(session_find_file(session, parsed->file, &path)))
        terminal_warning("no code that is loaded has a source file %s", parsed->file);
}

static struct error *run_skip(struct shell *shell, const struct invocation *call)
{
    struct session *session = session_of(shell);
    const char *first = call->argv[1] ?: "";
    if (strcmp(first, "list") == 0)
        return call->argc == 2 ? list_skips(session) : command_usage_error(call->command);
    if (!strcmp(first, "delete") || !strcmp(first, "enable") || !strcmp(first, "disable"))
        return change_skips(session, first, call->argv + 2);
    struct skip_words parsed = {0};
    TRY(parse_skip(session, call, &parsed));
    TRY(session_add_skip(session, parsed.function, parsed.is_regular_expression, parsed.file));
    show_skip(ARRAY_LAST(&session_step_options(session)->skips));
    warn_if_unknown(session, &parsed);
    return NULL;
}

static void complete_skip(struct shell *shell, struct completion *completion)
{
    if (completion->argc == 1)
        completion_offer_words(completion, "function file list delete enable disable");
    else if (strstr(completion->argv[completion->argc - 1], "fi"))
        complete_source_file(shell, completion);
    else
        complete_function(shell, completion);
}

static const struct command commands[] = {
    {
        .name = "skip",
        .arguments = "[function] [FUNCTION]\nfile [FILE]\n-rfunction REGEX\nlist\n"
                     "delete|enable|disable [ID...]",
        .summary = "Keep \"step\" out of a function or a file",
        .help = "A name may be a glob. Without one, the current function or file is meant.",
        .example = "skip function log_*\nskip file vendor/*",
        .run = run_skip,
        .complete = complete_skip,
    },
    {0},
};

static const struct dbx_setting settings[] = {
    {"mt_resume_one", "off", "on|off|auto", "Hold the other threads still during a step",
     set_holding},
    {"step_defer_hits", "auto", "auto|on|off", "Stops of other threads wait until a step ends",
     set_deferring},
    {"step_skip_wrappers", "auto", "auto|on|off", "Step through the standard library's headers",
     set_wrappers},
    {0},
};

static const struct dbx_family family = {.title = "Running",
                                         .order = 13,
                                         .commands = commands,
                                         .settings = settings,
                                         .state_size = sizeof(struct skip_state),
                                         .stop_shown = show_waiting_threads};
DBX_FAMILY(family);
