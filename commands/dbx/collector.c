/* The `collector` command: a line of subcommands and settings. */
#include "commands/dbx/collector.h"

#include "common/memory.h"
#include "common/suggestion.h"

static size_t name_word_count(const struct collector_subcommand *subcommand)
{
    return strchr(subcommand->name, ' ') ? 2 : 1;
}

const struct collector_subcommand *collector_find_subcommand(char *const *words, size_t count)
{
    AUTO_FREE char *pair = string_format("%s %s", words[0], count > 1 ? words[1] : "");
    REGISTRY_FOREACH(each, collector_subcommands)
        if (!strcasecmp((*each)->name, name_word_count(*each) == 2 ? pair : words[0]))
            return *each;
    return NULL;
}

static bool starts_subcommand(const char *word)
{
    return collection_is_setting(word) || collector_find_subcommand((char *const *)&word, 1);
}

static struct error *unknown_subcommand(const char *word)
{
    struct suggestion suggestion = {.typed = word};
    for (size_t i = 0; collection_setting_type(i); i++)
        suggestion_consider(&suggestion, collection_setting_type(i)->name);
    REGISTRY_FOREACH(each, collector_subcommands)
        suggestion_consider(&suggestion, (*each)->name);
    if (suggestion.best)
        return error_format("collector: unknown subcommand `%s`; did you mean `%s`?", word,
                            suggestion.best);
    return error_format("collector: unknown subcommand `%s`; `help collector` lists them", word);
}

static struct error *run_next(struct collector_line *line)
{
    struct settings_words *words = &line->words;
    const char *name = words->words[words->next];
    const struct collector_subcommand *subcommand =
        collector_find_subcommand(words->words + words->next, words->count - words->next);
    if (subcommand) {
        words->next += name_word_count(subcommand);
        return error_prefix(subcommand->run(line), "collector %s", subcommand->name);
    }
    if (!collection_is_setting(name))
        return unknown_subcommand(name);
    if (line->is_open && strcasecmp(name, "store") != 0)
        return error_format("collector %s: settings cannot change while an experiment is open; "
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
    const struct collector_subcommand *subcommand = collector_find_subcommand(last, 1);
    if (subcommand && subcommand->completions)
        completion_offer_words(completion, subcommand->completions);
    for (size_t i = 0; collection_setting_type(i); i++)
        completion_offer(completion, collection_setting_type(i)->name);
    REGISTRY_FOREACH(each, collector_subcommands)
        if (name_word_count(*each) == 1)
            completion_offer(completion, (*each)->name);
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
        .flags = COMMAND_NEEDS_ARGUMENTS,
        .run = run_collector,
        .complete = complete_collector,
    },
    {0},
};

static const struct dbx_family family = {.title = "Profiling", .order = 50, .commands = commands};
DBX_FAMILY(family);
