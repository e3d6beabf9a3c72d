/* The `collector` command: a line of subcommands and settings. */
#include "commands/dbx/collector.h"

#include "commands/shell/results.h"
#include "commands/shell/terminal.h"
#include "common/suggestion.h"

enum { LINE_WIDTH = 78 };

struct collector_subcommand {
    const char *name; /* one word, or two, as in "hwprofile list" */
    struct error *(*run)(struct collector_line *line);
    const char *completions; /* what may follow, separated by spaces; or NULL */
};

static const struct collector_subcommand *find_subcommand(char *const *words, size_t count);

static bool take_keyword(struct collector_line *line, const char *keyword)
{
    const char *word = collector_peek(line);
    bool is_next = word && !strcasecmp(word, keyword);
    line->words.next += is_next;
    return is_next;
}

static struct error *none_open(void)
{
    return error_of_kind(ERROR_STATE, "no experiment is open; `collector enable` opens one");
}

static struct error *run_enable(struct collector_line *line)
{
    bool paused = take_keyword(line, "-paused");
    if (line->is_open)
        return error_of_kind(ERROR_STATE,
                             "an experiment is open already; `collector disable` closes it");
    line->is_enabled = true;
    line->is_open = session_pid(line->session);
    return line->is_trial ? session_check_collection(line->session, line->settings)
                          : session_enable_collection(line->session, paused);
}

static struct error *run_disable(struct collector_line *line)
{
    if (!line->is_trial) {
        if (!line->is_enabled && session_pid(line->session))
            terminal_warning("collector disable: no experiment is open");
        session_disable_collection(line->session);
    }
    line->is_open = line->is_enabled = false;
    return NULL;
}

static struct error *set_paused(struct collector_line *line, bool paused)
{
    if (!line->is_open && (!line->is_enabled || session_pid(line->session)))
        return none_open();
    if (!line->is_trial)
        session_pause_collection(line->session, paused);
    return NULL;
}

static struct error *run_pause(struct collector_line *line)
{
    return set_paused(line, true);
}

static struct error *run_resume(struct collector_line *line)
{
    return set_paused(line, false);
}

/* The next word, unless it makes sense as the start of another subcommand. */
static const char *take_label(struct collector_line *line)
{
    struct settings_words *words = &line->words;
    size_t left = words->count - words->next;
    if (!left || find_subcommand(words->words + words->next, left) ||
        (left > 1 && collection_is_setting(collector_peek(line))))
        return NULL;
    return words->words[words->next++];
}

static struct error *run_sample_record(struct collector_line *line)
{
    const char *label = take_label(line);
    if (!line->is_open)
        return none_open();
    if (!line->is_trial && !session_record_sample_point(line->session, label))
        terminal_warning("no sample is taken while the experiment is paused");
    return NULL;
}

static struct error *run_show(struct collector_line *line)
{
    const char *category = take_keyword(line, "all") ? NULL : collector_peek(line);
    bool is_span = category && !strcasecmp(category, "span");
    if (category && !is_span && find_subcommand((char *const *)&category, 1))
        category = NULL;
    if (category && !is_span && !collection_is_setting(category))
        return error_of_kind(ERROR_NOT_FOUND,
                             "there is no setting `%s`; `collector show` shows them all", category);
    line->words.next += category != NULL;
    if (line->is_trial)
        return NULL;
    AUTO_FREE char *text = collection_describe_settings(line->settings, category);
    collector_status_name_settings(line->settings);
    if (!category)
        printf("collector %s\n", line->is_enabled ? "enabled" : "disabled");
    terminal_print(stdout, "%s", text);
    if (!category || is_span)
        collector_span_show(line->session);
    return NULL;
}

static struct error *run_version(struct collector_line *line)
{
    AUTO_FREE char *path = NULL;
    TRY(collection_find_library(&path));
    if (line->is_trial)
        return NULL;
    AUTO_FREE char *format = string_format("%d.%d", FORMAT_MAJOR, FORMAT_MINOR);
    result_text("library", path);
    result_text("version", PACKAGE_VERSION);
    result_text("format", format);
    terminal_print(stdout, "%s %s, experiment format %s (%s)\n", basename(path), PACKAGE_VERSION,
                   format, path);
    return NULL;
}

static void print_wrapped(const string_array *words)
{
    size_t column = 0;
    ARRAY_FOREACH(word, words) {
        if (column > 0 && column + strlen(*word) + 2 > LINE_WIDTH) {
            putchar('\n');
            column = 0;
        }
        terminal_print(stdout, "  %s", *word);
        column += strlen(*word) + 2;
    }
    putchar('\n');
}

static void print_counters(const char *title, const char *key, enum kernel_event_kind kind)
{
    CLEANUP(string_array_deinit) string_array names = {0};
    AUTO_ERROR struct error *error = collection_list_counters(kind, &names);
    RESULT_OBJECT(key);
    result_texts("names", &names);
    result_text("problem", error ? error->message : NULL);
    if (error) {
        terminal_print(stdout, "%s: none: %s\n", title, error->message);
        return;
    }
    terminal_print(stdout, "%s:\n", title);
    print_wrapped(&names);
}

static struct error *run_list_counters(struct collector_line *line)
{
    if (line->is_trial)
        return NULL;
    /* Tracepoints come first, as their thousands of names would push the others off the screen. */
    print_counters("Tracepoints", "tracepoints", KERNEL_EVENT_TRACEPOINT);
    print_counters("Hardware counters", "hardware", KERNEL_EVENT_HARDWARE);
    print_counters("Software counters", "software", KERNEL_EVENT_SOFTWARE);
    return NULL;
}

static const struct collector_subcommand subcommands[] = {
    {"enable", run_enable, "-paused"},
    {"disable", run_disable, NULL},
    {"pause", run_pause, NULL},
    {"resume", run_resume, NULL},
    {"sample record", run_sample_record, NULL},
    {"show", run_show, "all"},
    {"status", collector_status_run, NULL},
    {"version", run_version, NULL},
    {"hwprofile list", run_list_counters, NULL},
    {"span", collector_span_run, "off"},
    {0},
};

static size_t name_word_count(const struct collector_subcommand *subcommand)
{
    return strchr(subcommand->name, ' ') ? 2 : 1;
}

/* The subcommand that `words` start with, or NULL. */
static const struct collector_subcommand *find_subcommand(char *const *words, size_t count)
{
    AUTO_FREE char *pair = string_format("%s %s", words[0], count > 1 ? words[1] : "");
    for (const struct collector_subcommand *each = subcommands; each->name; each++)
        if (!strcasecmp(each->name, name_word_count(each) == 2 ? pair : words[0]))
            return each;
    return NULL;
}

static bool starts_subcommand(const char *word)
{
    return collection_is_setting(word) || find_subcommand((char *const *)&word, 1);
}

static struct error *unknown_subcommand(const char *word)
{
    struct suggestion suggestion = {.typed = word};
    for (size_t i = 0; collection_setting_type(i); i++)
        suggestion_consider(&suggestion, collection_setting_type(i)->name);
    for (const struct collector_subcommand *each = subcommands; each->name; each++)
        suggestion_consider(&suggestion, each->name);
    if (suggestion.best)
        return error_of_kind(ERROR_NOT_FOUND,
                             "collector: unknown subcommand `%s`; did you mean `%s`?", word,
                             suggestion.best);
    return error_of_kind(ERROR_NOT_FOUND,
                         "collector: unknown subcommand `%s`; `help collector` lists them", word);
}

static struct error *run_next(struct collector_line *line)
{
    struct settings_words *words = &line->words;
    const char *name = words->words[words->next];
    const struct collector_subcommand *subcommand =
        find_subcommand(words->words + words->next, words->count - words->next);
    if (subcommand) {
        words->next += name_word_count(subcommand);
        return error_prefix(subcommand->run(line), "collector %s", subcommand->name);
    }
    if (!collection_is_setting(name))
        return unknown_subcommand(name);
    if (line->is_open && strcasecmp(name, "store") != 0)
        return error_of_kind(ERROR_STATE,
                             "collector %s: settings cannot change while an experiment is open; "
                             "`collector disable` closes it",
                             name);
    return error_prefix(session_apply_setting(line->session, line->settings, words), "collector %s",
                        name);
}

static struct error *run_line(struct session *session, const struct invocation *call,
                              struct settings *settings, bool is_trial)
{
    struct collection_status status = session_collection_status(session);
    struct collector_line line = {
        .session = session,
        .call = call,
        .words = {call->argv + 1, (size_t)call->argc - 1, 0, starts_subcommand},
        .is_trial = is_trial,
        .settings = settings,
        .is_open = status.is_open,
        .is_enabled = status.is_enabled,
    };
    while (line.words.next < line.words.count)
        TRY(run_next(&line));
    return NULL;
}

static struct error *run_collector(struct shell *shell, const struct invocation *call)
{
    struct session *session = session_of(shell);
    struct settings *settings = session_collection_settings(session);
    AUTO_FREE struct settings *copy = memory_copy(settings, sizeof *settings);
    TRY(run_line(session, call, copy, true));
    *copy = *settings;
    struct error *error = run_line(session, call, settings, false);
    if (error && !session_collection_status(session).is_open)
        *settings = *copy;
    struct collection_status status = session_collection_status(session);
    result_flag("enabled", status.is_enabled);
    result_flag("open", status.is_open);
    result_text("experiment", status.last_path);
    return error;
}

/* The words that may follow `word` within a setting, or NULL. */
static const char *words_after(const char *word)
{
    const struct setting_type *type;
    for (size_t i = 0; (type = collection_setting_type(i)); i++)
        for (size_t j = 0; j < COUNT_OF(type->completions) && type->completions[j].after; j++)
            if (!strcmp(word, type->completions[j].after))
                return type->completions[j].words;
    return NULL;
}

static void add_settings_help(struct buffer *out)
{
    for (size_t i = 0; collection_setting_type(i); i++)
        buffer_format(out, "%s", collection_setting_type(i)->help);
}

static void complete_collector(struct shell *shell, struct completion *completion)
{
    char *const *last = &completion->argv[completion->argc - 1];
    if (completion->argc > 2 && !strcmp(last[-1], "store")) {
        completion_files(shell, completion);
        return;
    }
    if (words_after(*last)) {
        completion_offer_words(completion, words_after(*last));
        return;
    }
    const struct collector_subcommand *subcommand = find_subcommand(last, 1);
    if (subcommand && subcommand->completions)
        completion_offer_words(completion, subcommand->completions);
    for (size_t i = 0; collection_setting_type(i); i++)
        completion_offer(completion, collection_setting_type(i)->name);
    for (const struct collector_subcommand *each = subcommands; each->name; each++)
        if (name_word_count(each) == 1)
            completion_offer(completion, each->name);
}

static const struct command commands[] = {
    {
        .name = "collector",
        .arguments = "SUBCOMMAND...",
        .summary = "Record where the target spends time and memory",
        .help = "enable [-paused], disable    Open an experiment, now or at each run; close it\n"
                "pause, resume                Stop and restart recording\n"
                "sample record [NAME]         Mark this moment, with the resources used so far\n"
                "show [SETTING], status       The settings; the open experiment\n"
                "version                      The library that would be used\n"
                "span F [-until G] [-label EXPR], span off\n"
                "                             Record each call of F\n"
                "\n"
                "Settings, with the default first. Only `store` can change while an experiment\n"
                "is open.\n",
        .add_help = add_settings_help,
        .example = "collector profile timer 1m heaptrace on enable",
        .flags = COMMAND_NEEDS_ARGUMENTS | COMMAND_OWNS_OPERATORS,
        .run = run_collector,
        .complete = complete_collector,
    },
    {0},
};

static const struct dbx_family family = {.title = "Profiling", .order = 50, .commands = commands};
DBX_FAMILY(family);
