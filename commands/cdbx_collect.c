/* cdbx-collect: records an experiment with no debugger. */
#include <getopt.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "collector/recording/store.h"
#include "collector/sources/supervisor.h"
#include "commands/print/print.h"
#include "commands/shell/options.h"
#include "commands/shell/terminal.h"
#include "commands/shell/words.h"
#include "common/clock.h"
#include "common/text.h"
#include "common/units.h"
#include "debugger/process/signals.h"

static const char usage[] =
    "usage: cdbx-collect [OPTION...] PROGRAM [ARGUMENT...]\n"
    "       cdbx-collect [OPTION...] -P PID [-t SECONDS]\n"
    "Records an experiment for cdbx-print to read.\n"
    "\n"
    "  -p off|on|hi|lo|TIME  clock profiling and its interval (10 ms)\n"
    "  --engine auto|signal|ring\n"
    "                        how clock samples are taken\n"
    "  --offcpu              also time spent blocked or waiting for a CPU\n"
    "  -h NAME[,INTERVAL]... counters to profile, as in page-faults,100\n"
    "  -H on|off|BYTES       heap tracing: every allocation, or one per BYTES\n"
    "  -s MICROSECONDS|calibrate|all|on|off\n"
    "                        lock waits longer than this\n"
    "  -M on|off             MPI calls\n"
    "  -r race|deadlock|all  thread analysis\n"
    "  -S off|on|SECONDS     periodic samples of resource use (1 s)\n"
    "  -F on|off             record descendants too (on)\n"
    "  -o NAME.er            the experiment (test.1.er, counting up); -O replaces one\n"
    "  -d DIR                the folder for the experiment and its group\n"
    "  -g GROUP.erg          add the experiment to this group\n"
    "  -L MB|unlimited       events stop at this size (2000)\n"
    "  -A on|off|copy        keep the program's files in the cache, or in the experiment\n"
    "  -P PID                record a process that is running, until Ctrl-C\n"
    "  -t SECONDS            close the experiment after this long\n"
    "  -y SIGNAL[,r]         pause and resume at this signal; starts paused unless ,r\n"
    "  -C DIR                the program's working folder\n";

static const struct option long_flags[] = {
    {"engine", required_argument, NULL, SETTINGS_FLAG_ENGINE},
    {"offcpu", no_argument, NULL, SETTINGS_FLAG_OFFCPU},
    {0},
};

struct request {
    struct options options;
    struct settings settings;
    struct supervisor_options supervisor;
    uint64_t pid;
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

static struct error *parse_toggle(struct supervisor_options *options, const char *value)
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

static struct error *apply_flag(struct request *request, int flag, const char *value)
{
    struct supervisor_options *supervisor = &request->supervisor;
    switch (flag) {
    case 'P':
        return units_parse_count(value, 1, INT_MAX, &request->pid);
    case 't':
        TRY(units_parse_time(value, NS_PER_S, 60 * NS_PER_S, &supervisor->duration_ns));
        return supervisor->duration_ns ? NULL : error_format("the time must be above zero");
    case 'y':
        return parse_toggle(supervisor, value);
    case 'C':
        supervisor->directory = value;
        return NULL;
    default:
        return settings_apply_flag(&request->settings, flag, value ? value : "on", &notifier);
    }
}

static struct error *parse_flags(struct request *request, int argc, char **argv)
{
    for (;;) {
        TRY(options_take(&request->options, argc, argv, &optind));
        const char *word = argv[optind];
        int flag =
            getopt_long(argc, argv, "+:o:O:d:g:p:h:H:s:M:r:S:L:A:F:t:y:C:P:", long_flags, NULL);
        if (flag == -1)
            return NULL;
        if (flag == '?' || flag == ':')
            return error_format("%s %s; `cdbx-collect --help` lists the options", word,
                                flag == ':' ? "needs a value" : "is not an option");
        TRY(error_prefix(apply_flag(request, flag, optarg), "%s", word));
    }
}

static struct error *record(struct request *request, char *const *command,
                            struct supervisor_outcome *outcome)
{
    request->supervisor.settings = &request->settings;
    request->supervisor.cache_folder = request->options.buildid_dir;
    request->supervisor.notifier = &notifier;
    if (!request->pid && !*command)
        return error_format("name a program to run, or a process with -P; `cdbx-collect --help` "
                            "lists the options");
    if (request->pid && (*command || request->supervisor.directory))
        return error_format(
            "-P records a process that is running, so it takes no program and no -C");
    return request->pid ? supervisor_attach(&request->supervisor, (int)request->pid, outcome)
                        : supervisor_launch(&request->supervisor, command, outcome);
}

/* The reports worth a look for what was recorded, as flags of cdbx-print. */
static char *suggest_reports(const struct settings *settings)
{
    return string_format("-functions%s%s%s%s%s", settings->heaptrace ? " -heap -leaks" : "",
                         settings->synctrace ? " -locks" : "", settings->mpitrace ? " -mpi" : "",
                         settings->tha_race ? " -races" : "",
                         settings->tha_deadlock ? " -deadlocks" : "");
}

static struct error *print_hottest(struct print_session *session, const struct settings *settings,
                                   const char *experiment)
{
    static char *const cpu_only[] = {"metrics", "e.%totalcpu:i.%totalcpu"};
    static char *const words[] = {"limit", "5", "functions"};
    TRY(print_session_add(session, experiment));
    if (settings_profiles_clock(settings))
        TRY(print_session_run_words(session, COUNT_OF(cpu_only), cpu_only));
    putchar('\n');
    return print_session_run_words(session, COUNT_OF(words), words);
}

static void summarize(const struct request *request, const char *experiment)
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
    struct print_session *session = print_session_create(request->options.buildid_dir);
    terminal_report(print_hottest(session, &request->settings, experiment));
    terminal_report(print_session_destroy(session));
    AUTO_FREE char *reports = suggest_reports(&request->settings);
    AUTO_FREE char *quoted = words_quote(1, (char *const *)&experiment);
    terminal_print(stdout, "\nFor more: cdbx-print %s %s\n", reports, quoted);
    fflush(stdout);
}

/* Ends as the target did, so that a shell or a test runner sees no difference. */
static int imitate(int wait_status)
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
    struct request request = {
        .options = {.program = "cdbx-collect", .usage = usage, .owns_short_h = true}};
    struct supervisor_outcome outcome = {0};
    settings_init(&request.settings);
    struct error *error = options_init(&request.options);
    if (!error)
        error = parse_flags(&request, argc, argv);
    if (!error)
        error = record(&request, argv + optind, &outcome);
    bool failed = terminal_report(error);
    if (!failed && outcome.experiment)
        summarize(&request, outcome.experiment);
    free(outcome.experiment);
    options_deinit(&request.options);
    return failed ? EXIT_FAILURE : imitate(outcome.wait_status);
}
