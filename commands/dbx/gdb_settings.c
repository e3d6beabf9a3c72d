/* gdb's set, show and unset. */
#include "commands/dbx/completers.h"
#include "commands/dbx/fields.h"
#include "commands/dbx/launch_commands.h"
#include "commands/dbx/value_commands.h"
#include "commands/shell/standard_output.h"
#include "commands/shell/terminal.h"
#include "common/text.h"
#include "common/units.h"
#include "engine/running.h"
#include "engine/user_variables.h"

#include <ctype.h>
#include <inttypes.h>

enum { VALUES_SHOWN = 10 };

enum gdb_value_kind {
    GDB_WORD,     /* passed on as it is */
    GDB_SWITCH,   /* on or off; none means on */
    GDB_OPPOSITE, /* the same, for a setting that means the opposite */
    GDB_LIMIT,    /* a number, or "unlimited" for 0 */
    GDB_FIXED,    /* `target` is the only value that cdbx has, or NULL if none matters */
};

/* `target` is the start of the command that takes the value, and that alone shows it. */
static const struct gdb_setting {
    const char *name;
    enum gdb_value_kind kind;
    const char *target, *second_target;
} gdb_settings[] = {
    {"print pretty", GDB_OPPOSITE, .target = "dbxenv output_compact"},
    {"print elements", GDB_LIMIT, "dbxenv output_max_array_length",
     "dbxenv output_max_string_length"},
    {"print characters", GDB_LIMIT, .target = "dbxenv output_max_string_length"},
    {"print max-depth", GDB_LIMIT, .target = "dbxenv output_max_depth"},
    {"print object", GDB_SWITCH, .target = "dbxenv output_dynamic_type"},
    {"print raw-values", GDB_OPPOSITE, .target = "dbxenv output_pretty_print"},
    {"pagination", GDB_SWITCH, .target = "dbxenv output_pager"},
    {"confirm", GDB_SWITCH, .target = "dbxenv confirm"},
    {"listsize", GDB_WORD, .target = "dbxenv output_list_size"},
    {"output-radix", GDB_WORD, .target = "dbxenv output_base"},
    {"backtrace limit", GDB_LIMIT, .target = "dbxenv stack_max_size"},
    {"follow-fork-mode", GDB_WORD, .target = "dbxenv follow_fork_mode"},
    {"detach-on-fork", GDB_WORD, .target = "dbxenv follow_fork_mode"},
    {"print inferior-events", GDB_SWITCH, .target = "dbxenv output_process_events"},
    {"schedule-multiple", GDB_FIXED, .target = "on"},
    {"follow-exec-mode", GDB_FIXED, .target = "same"},
    {"disable-randomization", GDB_OPPOSITE, .target = "dbxenv address_randomization"},
    {"cwd", GDB_WORD, .target = "rundir"},
    {"substitute-path", GDB_WORD, .target = "pathmap"},
    {"breakpoint pending", GDB_FIXED, .target = "on"},
    {"disassembly-flavor", GDB_FIXED, .target = "att"},
    {"language", GDB_FIXED, .target = "auto"},
    {"non-stop", GDB_FIXED, .target = "off"},
    {"unwindonsignal", GDB_FIXED, .target = "on"},
    {"prompt", GDB_FIXED, .target = "(cdbx)"},
    {"write", GDB_FIXED, .target = "off"},
    {"complaints", GDB_FIXED, .target = "0"},
    {"input-radix", GDB_FIXED, .target = "10"},
    {"print finish", GDB_FIXED, .target = "on"},
    {"verbose", GDB_FIXED, .target = "off"},
    {"print address", GDB_FIXED, .target = "on"},
    {"print array", GDB_FIXED, .target = "off"},
    {"print array-indexes", GDB_FIXED, .target = "off"},
    {"print asm-demangle", GDB_FIXED, .target = "on"},
    {"print demangle", GDB_FIXED, .target = "on"},
    {"print entry-values", GDB_FIXED, .target = "no"},
    {"print frame-arguments", GDB_FIXED, .target = "scalars"},
    {"print null-stop", GDB_FIXED, .target = "on"},
    {"print repeats", GDB_FIXED, .target = "10"},
    {"print sevenbit-strings", GDB_FIXED, .target = "off"},
    {"print static-members", GDB_FIXED, .target = "off"},
    {"print symbol", GDB_FIXED, .target = "on"},
    {"print thread-events", GDB_FIXED, .target = "off"},
    {"print union", GDB_FIXED, .target = "on"},
    {"print vtbl", GDB_FIXED, .target = "off"},
    {"auto-load", .kind = GDB_FIXED},
    {"debuginfod", .kind = GDB_FIXED},
    {"demangle-style", .kind = GDB_FIXED},
    {"editing", .kind = GDB_FIXED},
    {"history", .kind = GDB_FIXED},
    {"max-value-size", .kind = GDB_FIXED},
    {"startup-with-shell", .kind = GDB_FIXED},
    {"style", .kind = GDB_FIXED},
    {"width", .kind = GDB_FIXED},
};

struct logging {
    char *path; /* NULL for gdb's default */
    bool is_on, overwrites, redirects;
};

struct gdb_state {
    struct logging logging;
    bool follows_child; /* once "detach-on-fork" is on again */
};

static const struct dbx_family family;

static struct gdb_state *state_of(struct shell *shell)
{
    return dbx_state(dbx_of(shell), &family);
}

/* What follows the words of `name`, each perhaps cut short, at the start of `text`; or NULL. An
 * operator there shows that they are an expression. */
static const char *after_name(const char *text, const char *name)
{
    enum { SHORTEST = 3 };

    while (*name) {
        size_t length = strcspn(text, " \t"), whole = strcspn(name, " ");

        if (length < (name[whole] ? 1 : MIN(SHORTEST, whole)) || length > whole ||
            strncmp(text, name, length) != 0)
            return NULL;
        text += length + strspn(text + length, " \t");
        name += whole + (name[whole] == ' ');
    }
    bool is_operator = *text && (strchr("=[", *text) || (strchr("+-*/%&|^<>", *text) && text[1] &&
                                                         strchr("=+-<>", text[1])));
    return is_operator ? NULL : text;
}

/* What follows the whole `word` at the start of `text`, whatever that is; or NULL. */
static const char *after_word(const char *text, const char *word)
{
    const char *rest = text_starts_with(text, word) ? text + strlen(word) : NULL;

    return rest && !isalnum((unsigned char)*rest) && *rest != '_' ? rest : NULL;
}

static const struct gdb_setting *find_setting(const char *text, const char **value)
{
    for (size_t i = 0; i < COUNT_OF(gdb_settings); i++)
        if ((*value = after_name(text, gdb_settings[i].name)))
            return &gdb_settings[i];
    return NULL;
}

static struct error *parse_switch(const char *value, bool *is_on)
{
    static const char *const words[] = {"on", "off",    "1",       "0", "yes",
                                        "no", "enable", "disable", ""};

    for (size_t i = 0; i < COUNT_OF(words); i++) {
        *is_on = i % 2 == 0;
        if (strcmp(words[i], value) == 0)
            return NULL;
    }
    return error_of_kind(ERROR_USAGE, "\"%s\" is neither on nor off", value);
}

static bool is_unlimited(const char *value)
{
    return strcmp(value, "unlimited") == 0 || strcmp(value, "-1") == 0 || strcmp(value, "0") == 0;
}

static struct error *apply(struct shell *shell, const struct gdb_setting *setting,
                           const char *value)
{
    bool is_on;

    if (setting->kind == GDB_FIXED) {
        if (setting->target && strcmp(setting->target, *value ? value : "on") != 0)
            terminal_warning("\"set %s\" has no effect: in cdbx it is always %s", setting->name,
                             setting->target);
        return NULL;
    }
    if (setting->kind == GDB_SWITCH || setting->kind == GDB_OPPOSITE) {
        TRY(parse_switch(value, &is_on));
        value = is_on == (setting->kind == GDB_SWITCH) ? "on" : "off";
    } else if (!*value) {
        return error_of_kind(ERROR_USAGE, "\"set %s\" needs a value", setting->name);
    } else if (setting->kind == GDB_LIMIT && is_unlimited(value)) {
        value = "0";
    }
    TRY(dbx_run_formatted(shell, "%s %s", setting->target, value));
    return setting->second_target ? dbx_run_formatted(shell, "%s %s", setting->second_target, value)
                                  : NULL;
}

static struct error *switch_logging(struct logging *logging, const char *value)
{
    bool is_on;

    TRY(parse_switch(value, &is_on));
    if (is_on == logging->is_on)
        return NULL;
    logging->is_on = false;
    TRY(standard_output_log(is_on ? logging->path ?: "gdb.txt" : NULL, !logging->overwrites,
                            logging->redirects));
    logging->is_on = is_on;
    return NULL;
}

static struct error *set_log_file(struct shell *shell, struct logging *logging, const char *text)
{
    AUTO_WORDS struct words words = {0};

    words_split(&words, shell, text, 0);
    if (words.count == 0)
        return error_of_kind(ERROR_USAGE, "\"set logging file\" needs a name");
    free(logging->path);
    logging->path = words_join(words.count, words.items);
    return NULL;
}

static struct error *set_logging(struct shell *shell, const char *text)
{
    struct logging *logging = &state_of(shell)->logging;
    const char *rest;

    if ((rest = after_name(text, "enabled")))
        return switch_logging(logging, rest);
    if ((rest = after_name(text, "on")) && *rest)
        return set_log_file(shell, logging, rest) ?: switch_logging(logging, "on");
    if (rest || after_name(text, "off"))
        return switch_logging(logging, text);
    if (after_name(text, "debugredirect"))
        return NULL;
    if ((rest = after_name(text, "file")))
        TRY(set_log_file(shell, logging, rest));
    else if ((rest = after_name(text, "overwrite")))
        TRY(parse_switch(rest, &logging->overwrites));
    else if ((rest = after_name(text, "redirect")))
        TRY(parse_switch(rest, &logging->redirects));
    else
        return error_of_kind(ERROR_USAGE, "\"set logging\" takes on, off, enabled, file, overwrite "
                                          "or redirect");
    if (logging->is_on)
        terminal_warning("the change holds once logging is turned off and on again");
    return NULL;
}

/* Takes NAME=VALUE, NAME = VALUE and NAME VALUE. As in gdb, quotes are a part of the value. */
static struct error *set_environment(struct shell *shell, const char *text)
{
    size_t length = strcspn(text, "= \t");
    AUTO_FREE char *name = string_copy_part(text, length);
    const char *value = text + length + strspn(text + length, " \t");

    if (*value == '=')
        value += 1 + strspn(value + 1, " \t");
    if (length == 0)
        return error_of_kind(ERROR_USAGE, "usage: set env NAME=VALUE");
    return shell_run_words(shell, 3, (char *[]){"setenv", name, (char *)value});
}

static struct error *set_scheduler_locking(struct shell *shell, const char *value)
{
    if (strcmp(value, "on") == 0)
        return error_of_kind(
            ERROR_USAGE,
            "threads can be held only during steps; use \"set scheduler-locking step\"");
    return dbx_run_formatted(shell, "dbxenv mt_resume_one %s",
                             strcmp(value, "step") == 0 ? "on" : value);
}

/* gdb has two settings for what is one in dbx. */
static struct error *set_forks(struct shell *shell, bool is_detach, const char *value)
{
    struct gdb_state *state = state_of(shell);
    bool detaches = !dbx_setting_is(dbx_of(shell), "follow_fork_mode", "both");

    if (detaches)
        state->follows_child = dbx_setting_is(dbx_of(shell), "follow_fork_mode", "child");
    if (is_detach)
        TRY(parse_switch(value, &detaches));
    else if (strcmp(value, "parent") == 0 || strcmp(value, "child") == 0)
        state->follows_child = *value == 'c';
    else
        return apply(shell, find_setting("follow-fork-mode", &(const char *){0}), value);
    return dbx_run_formatted(shell, "dbxenv follow_fork_mode %s",
                             !detaches              ? "both"
                             : state->follows_child ? "child"
                                                    : "parent");
}

static struct error *run_set(struct shell *shell, const struct invocation *call)
{
    const char *text = call->text, *rest;
    const struct gdb_setting *setting = find_setting(text, &rest);

    if (setting && strstr(setting->name, "-fork"))
        return set_forks(shell, text_starts_with(setting->name, "detach"), rest);
    if (setting)
        return apply(shell, setting, rest);
    if ((rest = after_word(text, "args")))
        return dbx_run_formatted(shell, "runargs %s", rest);
    if ((rest = after_name(text, "environment")))
        return set_environment(shell, rest);
    if ((rest = after_name(text, "logging")))
        return set_logging(shell, rest);
    if ((rest = after_name(text, "scheduler-locking")))
        return set_scheduler_locking(shell, rest);
    if (after_name(text, "radix"))
        return error_of_kind(
            ERROR_USAGE, "numbers are always read as in C; \"dbxenv output_base\" sets how they "
                         "are shown");
    if ((rest = after_name(text, "can-use-hw-watchpoints")))
        return dbx_run_formatted(shell, "dbxenv watch_registers %s",
                                 strcmp(rest, "0") == 0 ? "off" : "on");
    if ((rest = after_name(text, "height")))
        return dbx_run_formatted(shell, "dbxenv output_pager %s",
                                 is_unlimited(rest) ? "off" : "on");
    if ((rest = after_word(text, "var")) || (rest = after_word(text, "variable")))
        return dbx_run_formatted(shell, "assign %s", rest);
    if (strchr(text, '=') || strstr(text, "++") || strstr(text, "--"))
        return dbx_run_formatted(shell, "assign %s", text);
    return error_of_kind(
        ERROR_USAGE,
        "\"set %s\" is neither an assignment nor a setting that cdbx has; \"dbxenv\" "
        "lists its own",
        text);
}

static struct error *show_convenience(struct dbx *dbx)
{
    struct print_request request = {.format = print_default_format(dbx)};
    const char *name;

    result_list("values");
    for (size_t i = 0; (name = session_variable_name(dbx->session, i)); i++) {
        AUTO_FREE char *text = string_format("$%s", name);

        TRY(print_expression(dbx, &request, text));
    }
    return NULL;
}

static struct error *show_values(struct dbx *dbx, const char *middle)
{
    struct print_request request = {.format = print_default_format(dbx)};
    uint64_t last = session_last_value_number(dbx->session), around;

    if (*middle) {
        TRY(units_parse_count(middle, 1, INT64_MAX, &around));
        last = MIN(last, MAX(around + VALUES_SHOWN / 2 - 1, VALUES_SHOWN));
    }
    result_list("values");
    for (uint64_t number = last - MIN(last, VALUES_SHOWN) + 1; number <= last; number++) {
        AUTO_FREE char *text = string_format("$%" PRIu64, number);

        TRY(print_expression(dbx, &request, text));
    }
    return NULL;
}

static struct error *show_environment(struct shell *shell, const char *name)
{
    if (!*name)
        return shell_run_text(shell, "setenv");

    const char *value = launch_variable(session_launch(session_of(shell)), name);
    RESULT_OBJECT("environment");
    AUTO_FREE char *key = text_safe(name);
    result_text(key, value);
    terminal_print(stdout, value ? "%s=%s\n" : "%s is not set\n", name, value);
    return NULL;
}

/* What no command of dbx shows. `setting` is a fixed one, or NULL. */
static struct error *show_fact(struct shell *shell, const struct invocation *call,
                               const struct gdb_setting *setting)
{
    const struct logging *logging = &state_of(shell)->logging;
    if (setting) {
        RESULT_ITEM("settings");
        result_text("name", setting->name);
        result_text("value", setting->target);
        printf("%s is always %s\n", setting->name, setting->target ?: "ignored");
    } else if (after_name(call->text, "args")) {
        AUTO_FREE char *arguments = launch_commands_describe(session_launch(session_of(shell)));
        fields_of_program(session_of(shell));
        terminal_print(stdout, "runargs%s\n", arguments);
    } else if (after_name(call->text, "logging")) {
        result_text("file", logging->path ?: "gdb.txt");
        result_flag("enabled", logging->is_on);
        terminal_print(stdout, "logging to %s is %s\n", logging->path ?: "gdb.txt",
                       logging->is_on ? "on" : "off");
    } else if (after_name(call->text, "version")) {
        result_text("version", PACKAGE_VERSION);
        printf("cdbx %s\n", PACKAGE_VERSION);
    } else {
        return command_usage_error(call->command);
    }
    return NULL;
}

static struct error *run_show(struct shell *shell, const struct invocation *call)
{
    struct dbx *dbx = dbx_of(shell);
    const char *text = call->text, *rest;
    const struct gdb_setting *setting = find_setting(text, &rest);

    if (setting && setting->kind != GDB_FIXED)
        return shell_run_text(shell, setting->target);
    if (after_name(text, "convenience"))
        return show_convenience(dbx);
    if ((rest = after_name(text, "values")))
        return show_values(dbx, rest);
    if (after_name(text, "directories"))
        return shell_run_text(shell, "use");
    if (after_name(text, "paths"))
        return show_environment(shell, "PATH");
    if (after_name(text, "height"))
        return shell_run_text(shell, "dbxenv output_pager");
    if (after_name(text, "commands"))
        return error_of_kind(ERROR_USAGE,
                             "\"show commands\" is not supported; the arrow keys and Ctrl-R recall "
                             "what was typed");
    if (after_name(text, "copying") || after_name(text, "warranty"))
        return error_of_kind(ERROR_USAGE, "the terms are in the file COPYING of cdbx's source");
    if ((rest = after_name(text, "environment")))
        return show_environment(shell, rest);
    if ((rest = after_name(text, "user")))
        return dbx_run_formatted(shell, "typeset -f %s", rest);
    return show_fact(shell, call, setting);
}

static struct error *clear_environment(struct shell *shell)
{
    const struct launch *launch = session_launch(session_of(shell));
    AUTO_WORDS struct words words = {0};

    words_add(&words, "unsetenv");
    for (char **entry = launch->environment; *entry; entry++) {
        AUTO_FREE char *name = string_copy_part(*entry, strcspn(*entry, "="));

        words_add(&words, name);
    }
    return words.count > 1 ? shell_run_words(shell, words.count, words.items) : NULL;
}

static struct error *run_unset(struct shell *shell, const struct invocation *call)
{
    bool is_gdbs = strcmp(call->argv[1], "env") == 0 || strcmp(call->argv[1], "environment") == 0;

    if (is_gdbs && call->argc == 2)
        return clear_environment(shell);
    for (int i = 1 + is_gdbs; i < call->argc; i++) {
        TRY(shell_run_words(shell, 2, (char *[]){"unsetenv", call->argv[i]}));
        if (!is_gdbs)
            TRY(shell_assign(shell, call->argv[i], NULL));
    }
    return NULL;
}

static void complete_setting(struct shell *shell, struct completion *completion)
{
    bool is_show = strcmp(completion->argv[0], "show") == 0;

    for (size_t i = 0; completion->argc <= 2 && i < COUNT_OF(gdb_settings); i++) {
        AUTO_FREE char *first = string_copy(gdb_settings[i].name);
        char *second = first;

        strsep(&second, " ");
        if (gdb_settings[i].kind == GDB_FIXED)
            continue;
        if (completion->argc == 1)
            completion_offer(completion, first);
        else if (second && strcmp(first, completion->argv[1]) == 0)
            completion_offer(completion, second);
    }
    if (completion->argc == 1)
        completion_offer_words(completion, is_show
                                               ? "args environment logging convenience values user"
                                               : "args environment logging var");
    if (!is_show && *completion->prefix)
        complete_expression(shell, completion);
}

static void deinit(void *state)
{
    struct logging *logging = &((struct gdb_state *)state)->logging;

    terminal_error(standard_output_log(NULL, false, false));
    free(logging->path);
}

static const struct command commands[] = {
    {
        .name = "set",
        .arguments =
            "[var] NAME = EXPRESSION\n$NAME = EXPRESSION\nargs [ARGUMENT...]\nenv NAME=VALUE\n"
            "logging on|off|file FILE|overwrite on|redirect on\nSETTING [VALUE]",
        .summary = "The same as \"assign\", \"runargs\", \"setenv\" or \"dbxenv\"",
        .help =
            "$NAME is a variable of your own, for any expression or condition. There are also\n"
            "  $_exitcode $_exitsignal $_siginfo $_exception $_thread $bpnum $_hit_bpnum\n"
            "  $_streq() $_strlen() $_regex() $_memeq() $_isvoid() $_as_string()\n"
            "  $_caller_is() $_caller_matches() $_any_caller_is() $_any_caller_matches()\n"
            "Settings: print pretty|elements|max-depth|object, pagination, confirm, listsize...",
        .example = "set var count = 0\nset $node = list->head\nset print pretty on",
        .flags = COMMAND_RAW | COMMAND_NEEDS_ARGUMENTS,
        .run = run_set,
        .complete = complete_setting,
    },
    {
        .name = "show",
        .arguments = "args | env [NAME] | values | convenience | user [NAME] | logging | SETTING",
        .summary = "Show what \"set\" has set, the last values, your variables or your functions",
        .example = "show args",
        .flags = COMMAND_NEEDS_ARGUMENTS,
        .run = run_show,
        .complete = complete_setting,
    },
    {
        .name = "unset",
        .arguments = "NAME...\nenv [NAME...]",
        .summary = "The same as \"unsetenv\"; without env, also removes a variable of yours",
        .help = "\"unset env\" alone empties the environment of the next run.",
        .example = "unset env DISPLAY",
        .flags = COMMAND_NEEDS_ARGUMENTS,
        .run = run_unset,
    },
    {0},
};

static const struct dbx_family family = {.title = "gdb's words",
                                         .order = 82,
                                         .commands = commands,
                                         .state_size = sizeof(struct gdb_state),
                                         .deinit = deinit};
DBX_FAMILY(family);
