/* The subcommands of `collector` that act, as opposed to its settings. */
#include "commands/dbx/collector.h"
#include "commands/shell/terminal.h"
#include "common/format/events.h"
#include "common/memory.h"

static const char *peek_word(const struct collector_line *line)
{
    return line->words.next < line->words.count ? line->words.words[line->words.next] : NULL;
}

static bool take_keyword(struct collector_line *line, const char *keyword)
{
    const char *word = peek_word(line);
    bool is_next = word && !strcasecmp(word, keyword);
    line->words.next += is_next;
    return is_next;
}

static struct error *none_open(void)
{
    return error_format("no experiment is open; `collector enable` opens one");
}

static struct error *run_enable(struct collector_line *line)
{
    bool paused = take_keyword(line, "-paused");
    if (line->is_open)
        return error_format("an experiment is open already; `collector disable` closes it");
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
    if (!left || collector_find_subcommand(words->words + words->next, left) ||
        (left > 1 && collection_is_setting(peek_word(line))))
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

static void show_subcommands(struct session *session, const char *name)
{
    REGISTRY_FOREACH(each, collector_subcommands)
        if ((*each)->show && (!name || !strcasecmp(name, (*each)->name)))
            (*each)->show(session);
}

static struct error *run_show(struct collector_line *line)
{
    const char *category = take_keyword(line, "all") ? NULL : peek_word(line);
    const struct collector_subcommand *subcommand =
        category ? collector_find_subcommand((char *const *)&category, 1) : NULL;
    if (subcommand && !subcommand->show)
        category = NULL;
    else if (category && !subcommand && !collection_is_setting(category))
        return error_format("there is no setting `%s`; `collector show` shows them all", category);
    line->words.next += category != NULL;
    if (line->is_trial)
        return NULL;
    AUTO_FREE char *text = collection_describe_settings(line->settings, category);
    if (!category)
        printf("collector %s\n", line->is_enabled ? "enabled" : "disabled");
    terminal_print(stdout, "%s", text);
    show_subcommands(line->session, category);
    return NULL;
}

static struct error *run_status(struct collector_line *line)
{
    if (line->is_trial)
        return NULL;
    struct collection_status status = session_collection_status(line->session);
    if (status.is_open) {
        AUTO_FREE char *text = session_describe_experiment(line->session);
        terminal_print(stdout, "%s", text);
        if (status.is_injecting)
            puts("  Loading the collector is deferred to a safe point after `cont`.");
        return NULL;
    }
    printf("No experiment is open; the collector is %s.\n",
           line->is_enabled ? "enabled for the next run" : "disabled");
    if (status.last_path)
        terminal_print(stdout, "The last one is %s\n", status.last_path);
    return NULL;
}

static struct error *run_version(struct collector_line *line)
{
    AUTO_FREE char *path = NULL;
    TRY(collection_find_library(&path));
    if (!line->is_trial)
        terminal_print(stdout, "%s %s, experiment format %d.%d (%s)\n", basename(path),
                       PACKAGE_VERSION, FORMAT_MAJOR, FORMAT_MINOR, path);
    return NULL;
}

#define SUBCOMMAND(identifier, ...)                                                                \
    static const struct collector_subcommand identifier##_subcommand = {__VA_ARGS__,               \
                                                                        .run = run_##identifier};  \
    REGISTRY_ADD(collector_subcommands, identifier##_subcommand)

SUBCOMMAND(enable, .name = "enable", .completions = "-paused");
SUBCOMMAND(disable, .name = "disable");
SUBCOMMAND(pause, .name = "pause");
SUBCOMMAND(resume, .name = "resume");
SUBCOMMAND(sample_record, .name = "sample record");
SUBCOMMAND(show, .name = "show", .completions = "all");
SUBCOMMAND(status, .name = "status");
SUBCOMMAND(version, .name = "version");
