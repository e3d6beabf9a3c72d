/* cdbx-collect: records an experiment with no debugger. */
#include <getopt.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "collector/recording/span_request.h"
#include "collector/recording/store.h"
#include "collector/supervisor/collect.h"
#include "commands/print/interpreter.h"
#include "commands/shell/options.h"
#include "commands/shell/terminal.h"
#include "commands/shell/words.h"
#include "common/clock.h"
#include "common/os/signal_names.h"
#include "common/text.h"
#include "common/units.h"
#include "debugger/values/expression.h"

/* The lines of the kinds of data go between these two. */
static const char usage_start[] = "usage: cdbx-collect [OPTION...] PROGRAM [ARGUMENT...]\n"
                                  "       cdbx-collect [OPTION...] -P PID[,PID...] [-t SECONDS]\n"
                                  "Records an experiment for cdbx-print to read.\n"
                                  "\n";
static const char usage_end[] =
    "  --span 'F [-until G] [-label EXPR]'\n"
    "                        time each call of F; may be repeated\n"
    "  -S off|on|SECONDS     periodic samples of resource use (1 s)\n"
    "  -F on|off             record descendants too (on)\n"
    "  --python on|off       Python's frames among the native ones (on)\n"
    "  -o NAME.er            the experiment (test.1.er, counting up); -O replaces one\n"
    "  -d DIR                the folder for the experiment and its group\n"
    "  -g GROUP.erg          add the experiment to this group\n"
    "  -L MB|unlimited       events stop at this size (2000)\n"
    "  -A on|off|copy        keep the program's files in the cache, or in the experiment\n"
    "  -P PID[,PID...]       record running processes and their descendants, until Ctrl-C\n"
    "  -t SECONDS            close the experiment after this long\n"
    "  -y SIGNAL[,r]         pause and resume at this signal; starts paused unless ,r\n"
    "  -C DIR                the program's working folder\n";

struct collect_command {
    struct options options;
    struct settings settings;
    struct collect_options collect;
    ARRAY(pid_t) pids;
};

/* The streams are the target's, so routine notices appear only where a person is watching. */
static void deliver(void *context UNUSED, enum notice_kind kind, const char *text)
{
    if (kind == NOTICE_WARNING)
        terminal_warning("%s", text);
    else if (kind == NOTICE_INFORMATION)
        terminal_note("%s", text);
    else if (isatty(STDERR_FILENO))
        terminal_print(stderr, "%s\n", text);
}

static const struct notifier notifier = {.deliver = deliver};

static char *compose_usage(void)
{
    struct buffer usage = {0};
    buffer_append_string(&usage, usage_start);
    SETTINGS_FOREACH(type)
        if (type->usage)
            buffer_append_string(&usage, type->usage);
    buffer_append_string(&usage, usage_end);
    return buffer_take(&usage);
}

static struct error *parse_toggle(struct collect_options *options, const char *value)
{
    options->starts_paused = !text_ends_with(value, ",r");
    AUTO_FREE char *name =
        string_copy_part(value, strlen(value) - (options->starts_paused ? 0 : strlen(",r")));
    TRY(signals_parse(name, &options->toggle_signal));
    int number = options->toggle_signal;
    if (number == SIGKILL || number == SIGSTOP || number == SIGCHLD ||
        number == CONTROL_CLOCK_SIGNAL)
        return error_format("signal %s cannot be used; USR1 and USR2 are usual", name);
    return NULL;
}

static struct error *parse_pids(struct collect_command *request, const char *value)
{
    AUTO_FREE char *copy = string_copy(value);
    for (char *rest = copy, *word; (word = strsep(&rest, ", \n"));) { /* pidof and pgrep too */
        uint64_t pid;
        if (!*word && strpbrk(value, "0123456789"))
            continue;
        TRY(units_parse_count(word, 1, INT_MAX, &pid));
        ARRAY_REMOVE_IF(known, &request->pids, *known == (pid_t)pid);
        ARRAY_PUSH(&request->pids, (pid_t)pid);
    }
    return NULL;
}

static struct error *parse_span(struct settings *settings, const char *value)
{
    CLEANUP(span_request_deinit) struct span_request span = {0};
    TRY(span_request_parse(value, &span));
    if (span.label)
        TRY(error_prefix(expression_check_syntax(span.label), "-label"));
    SETTINGS_FOREACH_TEXT(text, settings->spans)
    {
        CLEANUP(span_request_deinit) struct span_request earlier = {0};
        TRY(span_request_parse(text, &earlier));
        if (strcmp(earlier.function, span.function) == 0)
            return error_format("%s has a span already", span.function);
    }
    return settings_add_text(settings->spans, value);
}

static struct error *apply_flag(struct collect_command *request, const char *name,
                                const char *value)
{
    struct collect_options *collect = &request->collect;
    if (strcmp(name, "span") == 0)
        return parse_span(&request->settings, value);
    switch (name[1] ? 0 : name[0]) {
    case 'P':
        return parse_pids(request, value);
    case 't':
        TRY(units_parse_time(value, NS_PER_S, 60 * NS_PER_S, &collect->duration_ns));
        return collect->duration_ns ? NULL : error_format("the time must be above zero");
    case 'y':
        return parse_toggle(collect, value);
    case 'C':
        collect->directory = value;
        return NULL;
    default:
        return settings_apply_flag(&request->settings, name, value ? value : "", &notifier);
    }
}

typedef ARRAY(struct option) option_array;

/* The flags of the settings, as getopt_long() takes them. A short one may be listed twice. */
static void list_flags(struct buffer *letters, option_array *long_flags)
{
    SETTINGS_FOREACH(type) {
        for (size_t i = 0; i < COUNT_OF(type->flags) && type->flags[i].name; i++) {
            const struct setting_flag *flag = &type->flags[i];
            bool takes_value = !flag->value || *flag->value;
            if (flag->name[1])
                ARRAY_PUSH(long_flags, (struct option){.name = flag->name, .has_arg = takes_value});
            else
                buffer_format(letters, "%s%s", flag->name, takes_value ? ":" : "");
        }
    }
    ARRAY_PUSH(long_flags, (struct option){.name = "span", .has_arg = true});
    ARRAY_PUSH(long_flags, (struct option){0});
}

static struct error *parse_flags(struct collect_command *request, int argc, char **argv)
{
    AUTO_BUFFER struct buffer letters = {0};
    AUTO_ARRAY option_array long_flags = {0};
    buffer_append_string(&letters, "+:t:y:C:P:");
    list_flags(&letters, &long_flags);
    for (;;) {
        TRY(options_take(&request->options, argc, argv, &optind));
        const char *word = argv[optind];
        int index = 0, flag = getopt_long(argc, argv, letters.bytes, long_flags.items, &index);
        if (flag == -1)
            return NULL;
        if (flag == '?' || flag == ':')
            return error_format("%s %s; `cdbx-collect --help` lists the options", word,
                                flag == ':' ? "needs a value" : "is not an option");
        AUTO_FREE char *name =
            flag ? string_format("%c", flag) : string_copy(long_flags.items[index].name);
        TRY(error_prefix(apply_flag(request, name, optarg), "%s", word));
    }
}

static struct error *record(struct collect_command *request, char *const *command,
                            struct collect_outcome *outcome)
{
    request->collect.settings = &request->settings;
    request->collect.cache_folder = request->options.buildid_dir;
    request->collect.notifier = &notifier;
    size_t count = request->pids.count;
    if (!count && !*command)
        return error_format("name a program to run, or a process with -P; `cdbx-collect --help` "
                            "lists the options");
    if (count && (*command || request->collect.directory))
        return error_format(
            "-P records a process that is running, so it takes no program and no -C");
    return count ? collect_attach(&request->collect, request->pids.items, count, outcome)
                 : collect_launch(&request->collect, command, outcome);
}

/* The reports worth a look for what was recorded, as flags of cdbx-print. */
static char *suggest_reports(const struct settings *settings)
{
    struct buffer flags = {0};
    buffer_append_string(&flags, "-functions");
    DATA_KIND_FOREACH(row)
        if (row->reports && (settings->kinds & row->kind))
            buffer_format(&flags, " %s", row->reports);
    if (*settings->spans)
        buffer_append_string(&flags, " -spans");
    return buffer_take(&flags);
}

static struct error *print_hottest(struct print_interpreter *interpreter, struct view *view,
                                   const struct settings *settings, const char *experiment)
{
    static char *const cpu_only[] = {"metrics", "e.%totalcpu:i.%totalcpu"};
    static char *const words[] = {"limit", "5", "functions"};
    TRY(view_add_experiment(view, experiment));
    TRY(view_prefer_python(view));
    if (settings->kinds & DATA_CLOCK)
        TRY(print_interpreter_run_words(interpreter, COUNT_OF(cpu_only), cpu_only));
    putchar('\n');
    return print_interpreter_run_words(interpreter, COUNT_OF(words), words);
}

static void summarize(const struct collect_command *request, const char *experiment)
{
    /* Open MPI gives every rank a terminal, and one rank's summary says little of the job. */
    if (store_find_rank().size > 1)
        return;
    if (!isatty(STDOUT_FILENO) &&
        (!isatty(STDERR_FILENO) || dup2(STDERR_FILENO, STDOUT_FILENO) < 0))
        return;
    AUTO_FREE char *here = getcwd(NULL, 0);
    if (here && text_starts_with(experiment, here) && experiment[strlen(here)] == '/')
        experiment += strlen(here) + 1;
    CLEANUP(view_deinit) struct view view;
    view_init(&view, request->options.buildid_dir);
    struct print_interpreter *interpreter = print_interpreter_create(&view);
    terminal_error(print_hottest(interpreter, &view, &request->settings, experiment));
    terminal_error(print_interpreter_destroy(interpreter));
    AUTO_FREE char *reports = suggest_reports(&request->settings);
    AUTO_FREE char *quoted = words_quote(1, (char *const *)&experiment);
    terminal_print(stdout, "\nFor more: cdbx-print %s%s %s\n",
                   view.selection.frames == FRAMES_PYTHON ? "-frames python " : "", reports,
                   quoted);
    fflush(stdout);
}

/* Ends as the target did, so that a shell or a test runner sees no difference. */
static int exit_like_target(int wait_status)
{
    if (!WIFSIGNALED(wait_status))
        return WEXITSTATUS(wait_status);
    int number = WTERMSIG(wait_status);
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, number);
    prctl(PR_SET_DUMPABLE, 0); /* Our core would replace the target's. */
    signal(number, SIG_DFL);
    sigprocmask(SIG_UNBLOCK, &set, NULL);
    raise(number);
    return 128 + number;
}

int main(int argc, char **argv)
{
    AUTO_FREE char *usage = compose_usage();
    struct collect_command request = {
        .options = {.program = "cdbx-collect", .usage = usage, .owns_short_h = true}};
    struct collect_outcome outcome = {0};
    settings_init(&request.settings);
    struct error *error = options_init(&request.options) ?: parse_flags(&request, argc, argv);
    if (!error)
        error = record(&request, argv + optind, &outcome);
    bool failed = terminal_error(error);
    if (outcome.goes_on)
        _exit(exit_like_target(outcome.wait_status));
    if (!failed && outcome.experiment)
        summarize(&request, outcome.experiment);
    free(outcome.experiment);
    ARRAY_DEINIT(&request.pids);
    options_deinit(&request.options);
    return failed ? EXIT_FAILURE : exit_like_target(outcome.wait_status);
}
