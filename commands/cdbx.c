/* cdbx: the debugger. */
#include "commands/dap/adapter.h"
#include "commands/dap/terminal_relay.h"
#include "commands/dbx/default_handlers.h"
#include "commands/dbx/json_mode.h"
#include "commands/dbx/skip_commands.h"
#include "commands/dbx/startup.h"
#include "commands/shell/results.h"
#include "commands/shell/terminal.h"
#include "commands/shell/words.h"
#include "common/file.h"
#include "common/text.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <getopt.h>
#include <sys/stat.h>
#include <unistd.h>

enum { STATUS_USAGE = 2 };

enum {
    OPTION_BATCH = 256,
    OPTION_GDB_BATCH,
    OPTION_ARGS,
    OPTION_COMMAND,
    OPTION_EARLY_COMMAND,
    OPTION_EARLY_FILE,
    OPTION_CORE,
    OPTION_FOLDER,
    OPTION_CHILD_STATUS,
    OPTION_JSON,
    OPTION_DAP,
};

static const char usage[] =
    "Usage: cdbx [OPTION...] [PROGRAM [PID | CORE]]\n"
    "       cdbx [OPTION...] - PID | CORE\n"
    "       cdbx [OPTION...] --args | -r PROGRAM [ARGUMENT...]\n"
    "Debug a program, and profile it between breakpoints. At the prompt, type \"help\".\n"
    "\n"
    "  --args                what follows is the program and its arguments\n"
    "  -r                    the same, and run it; quit if it exits\n"
    "  -p, --pid PID         attach to a process\n"
    "  --core FILE           open a core file\n"
    "  -c COMMANDS           run COMMANDS once the program is loaded\n"
    "  -x, --command FILE    run the commands in FILE; -c, -x and -ex run in order\n"
    "  -ex, --ex, --eval-command COMMAND\n"
    "                        as -c, but the next option runs even if COMMAND fails\n"
    "  --iex, --init-eval-command COMMAND; --ix, --init-command FILE\n"
    "                        as -ex and -x, before the program is loaded\n"
    "  -s FILE               read FILE in place of ~/.dbxrc\n"
    "  -n, --nx, --nh        read no .dbxrc\n"
    "  --cd DIR              start in DIR\n"
    "  --batch               quit after -c and -x; status 1 on an error or a crash\n"
    "  -batch                as in gdb: quiet, and status 1 if the last option failed\n"
    "  --return-child-result exit with the program's status\n"
    "  --json                print only JSON: an object for each command and event\n"
    "  --dap, -i dap, --interpreter dap\n"
    "                        serve an editor by the Debug Adapter Protocol\n"
    "  -e                    print each command of a script before it runs\n"
    "  -q, --quiet, --silent say nothing about loading\n"
    "As in gdb, one dash is enough for a long option.\n";

static const struct option long_options[] = {
    {"batch", no_argument, NULL, OPTION_BATCH},
    {"args", no_argument, NULL, OPTION_ARGS},
    {"pid", required_argument, NULL, 'p'},
    {"core", required_argument, NULL, OPTION_CORE},
    {"command", required_argument, NULL, 'x'},
    {"ex", required_argument, NULL, OPTION_COMMAND},
    {"eval-command", required_argument, NULL, OPTION_COMMAND},
    {"iex", required_argument, NULL, OPTION_EARLY_COMMAND},
    {"init-eval-command", required_argument, NULL, OPTION_EARLY_COMMAND},
    {"ix", required_argument, NULL, OPTION_EARLY_FILE},
    {"init-command", required_argument, NULL, OPTION_EARLY_FILE},
    {"nx", no_argument, NULL, 'n'},
    {"nh", no_argument, NULL, 'n'},
    {"cd", required_argument, NULL, OPTION_FOLDER},
    {"return-child-result", no_argument, NULL, OPTION_CHILD_STATUS},
    {"json", no_argument, NULL, OPTION_JSON},
    {"dap", no_argument, NULL, OPTION_DAP},
    {"interpreter", required_argument, NULL, 'i'},
    {"quiet", no_argument, NULL, 'q'},
    {"silent", no_argument, NULL, 'q'},
    {0},
};

struct script_argument {
    const char *text;
    bool is_file;
    bool is_early;     /* it runs before the program is loaded */
    bool is_tolerated; /* its failure does not end a batch */
};

struct cdbx_arguments {
    bool quiet, echoes, runs, skips_startup, returns_child_status;
    bool is_batch, is_gdb_batch, is_json, is_dap;
    bool has_program_arguments; /* the operands after the first are the program's */
    bool has_guessed_arguments; /* no option has said so */
    const char *startup_file, *folder, *pid, *core;
    ARRAY(struct script_argument) scripts;
    struct words operands;
};

static void take_flag(struct cdbx_arguments *request, int option)
{
    request->echoes |= option == 'e';
    request->quiet |= option == 'q' || option == OPTION_GDB_BATCH;
    request->runs |= option == 'r';
    request->has_program_arguments |= option == 'r' || option == OPTION_ARGS;
    request->is_dap |= option == OPTION_DAP;
    request->is_json |= option == OPTION_JSON;
    request->skips_startup |= option == 'n';
    request->is_batch |= option == OPTION_BATCH || option == OPTION_GDB_BATCH;
    request->is_gdb_batch |= option == OPTION_GDB_BATCH;
    request->returns_child_status |= option == OPTION_CHILD_STATUS;
}

static struct error *take_option(struct cdbx_arguments *request, int option, const char *argument)
{
    switch (option) {
    case 'c':
    case 'x':
    case OPTION_COMMAND:
    case OPTION_EARLY_COMMAND:
    case OPTION_EARLY_FILE:
        ARRAY_PUSH(
            &request->scripts,
            (struct script_argument){optarg, option == 'x' || option == OPTION_EARLY_FILE,
                                     option == OPTION_EARLY_COMMAND || option == OPTION_EARLY_FILE,
                                     option == OPTION_COMMAND || option == OPTION_EARLY_COMMAND});
        return NULL;
    case 'i':
        request->is_dap = true;
        return strcmp(optarg + (*optarg == '='), "dap") == 0
                   ? NULL
                   : error_format("the only interpreter is dap; for scripts, there is --json");
    case 's':
        request->startup_file = optarg;
        return NULL;
    case 'p':
        request->pid = optarg;
        return NULL;
    case OPTION_CORE:
        request->core = optarg;
        return NULL;
    case OPTION_FOLDER:
        request->folder = optarg;
        return NULL;
    case ':':
        return error_format("option %s needs a value; --help describes it", argument);
    case '?':
        return error_format(
            "unknown option %s; --help lists the options%s", argument,
            request->operands.count ? ", and --args or -r passes arguments to the program" : "");
    default:
        take_flag(request, option);
        return NULL;
    }
}

/* Whether the argument is one dash and the whole name of a long option. `-ex FILE` is -e -x FILE.
 */
static bool is_long_with_one_dash(char *const *argument)
{
    struct stat file;

    if (!*argument || **argument != '-')
        return false;
    if (strcmp(*argument, "-ex") == 0 && argument[1] && stat(argument[1], &file) == 0)
        return S_ISDIR(file.st_mode);

    AUTO_FREE char *name = string_copy_part(*argument + 1, strcspn(*argument + 1, "="));
    for (const struct option *known = long_options; known->name; known++)
        if (strcmp(known->name, name) == 0)
            return true;
    return false;
}

static int next_option(int argc, char **argv)
{
    static const char letters[] = "+:c:ei:np:qrs:x:";

    if (!is_long_with_one_dash(argv + optind))
        return getopt_long(argc, argv, letters, long_options, NULL);

    int option = getopt_long_only(argc, argv, letters, long_options, NULL);
    return option == OPTION_BATCH ? OPTION_GDB_BATCH : option;
}

/* A core file that is missing or damaged is still taken for one, so that the error says so. */
static bool may_be_process_or_core(const char *operand)
{
    struct stat status;
    Elf64_Ehdr header = {0};
    const char *name = basename(operand);
    bool is_regular = stat(operand, &status) == 0 && S_ISREG(status.st_mode);
    AUTO_CLOSE int file = is_regular ? open(operand, O_RDONLY | O_CLOEXEC) : -1;

    if (text_is_number(operand) || strcmp(name, "core") == 0 || text_starts_with(name, "core-") ||
        (text_starts_with(name, "core.") && strpbrk(name, "0123456789")) ||
        text_ends_with(name, ".core") || text_starts_with(name, "vgcore."))
        return true;
    return file >= 0 && read(file, &header, sizeof header) > 0 &&
           memcmp(header.e_ident, ELFMAG, SELFMAG) == 0 && header.e_type == ET_CORE;
}

static struct error *check_operands(struct cdbx_arguments *request)
{
    const struct words *operands = &request->operands;
    const char *subject = request->pid ?: request->core;

    if (request->is_dap && (request->is_json || request->is_batch || request->runs || subject ||
                            (operands->count > 1 && !request->has_program_arguments)))
        return error_format("with --dap, the editor starts or attaches to the program; leave out "
                            "-r, the process or core file, --batch and --json");
    if (request->has_program_arguments && operands->count == 0)
        return error_format("%s needs a program to run", request->runs ? "-r" : "--args");
    if (subject && (request->runs || (request->pid && request->core) ||
                    (operands->count > 1 && !request->has_program_arguments)))
        return error_format("give one process, one core file or one run, and not several");
    if (request->has_program_arguments || operands->count < 2)
        return NULL;
    if (strcmp(operands->items[0], "-") != 0 && !may_be_process_or_core(operands->items[1])) {
        request->has_program_arguments = request->has_guessed_arguments = true;
    } else if (operands->count > 2) {
        return error_format("too many arguments; give the program's own to \"run\", or use cdbx "
                            "--args PROGRAM ARGUMENT...");
    }
    return NULL;
}

/* Options may follow the operands, except after `--` or the program of -r or --args. */
static struct error *parse_arguments(struct options *options, int argc, char **argv,
                                     struct cdbx_arguments *request)
{
    for (;;) {
        TRY(options_take(options, argc, argv, &optind));

        int index = optind;
        int option = next_option(argc, argv);
        if (option != -1)
            TRY(take_option(request, option, argv[index]));
        else if (optind == argc || optind > index || request->has_program_arguments)
            break;
        else
            words_add(&request->operands, argv[optind++]);
        if (option == OPTION_ARGS && request->operands.count > 0)
            break;
    }
    while (optind < argc)
        words_add(&request->operands, argv[optind++]);
    if (request->folder && chdir(request->folder) != 0)
        return error_system(errno, "cannot enter %s", request->folder);
    return check_operands(request);
}

static struct error *run_command(struct dbx *dbx, const char *name, int count,
                                 char *const *arguments)
{
    AUTO_WORDS struct words words = {0};

    words_add(&words, name);
    for (int i = 0; i < count; i++)
        words_add(&words, arguments[i]);
    return shell_is_quitting(dbx->shell) ? NULL
                                         : shell_run_words(dbx->shell, words.count, words.items);
}

static struct error *load_program(struct dbx *dbx, const struct cdbx_arguments *request)
{
    const struct words *operands = &request->operands;

    char *program = operands->count ? operands->items[0] : "-";
    RESULT_COMMANDS(RESULT_UNSENT);

    if (request->pid)
        TRY(run_command(dbx, "attach", 2, (char *[]){program, (char *)request->pid}));
    else if (request->core)
        TRY(run_command(dbx, "debug", 2, (char *[]){program, (char *)request->core}));
    else if (operands->count > 0)
        TRY(run_command(dbx, "debug", request->has_program_arguments ? 1 : operands->count,
                        operands->items));
    return request->has_program_arguments
               ? run_command(dbx, "runargs", operands->count - 1, operands->items + 1)
               : NULL;
}

static struct error *run_at_once(struct dbx *dbx)
{
    if (!session_program(dbx->session))
        return NULL;
    TRY(run_command(dbx, "run", 0, NULL));
    if (session_last_stop(dbx->session)->reason == STOP_EXITED)
        shell_quit(dbx->shell, SHELL_USUAL_STATUS);
    return NULL;
}

/* Returns `error` with --batch. Otherwise prints it, so that the start goes on. */
static struct error *fail_if_batch(struct dbx *dbx, const struct cdbx_arguments *request,
                                   struct error *error)
{
    if (request->is_batch)
        return error;
    shell_fail(dbx->shell, error);
    return NULL;
}

/* `*has_failed` tells of an error that was printed here, and that a batch must answer for. */
static struct error *run_scripts(struct dbx *dbx, const struct cdbx_arguments *request, bool early,
                                 bool *has_failed)
{
    ARRAY_FOREACH(script, &request->scripts) {
        if (script->is_early != early || shell_is_quitting(dbx->shell))
            continue;

        struct error *error =
            (script->is_file ? shell_run_file : shell_run_script)(dbx->shell, script->text);
        if (!script->is_tolerated && !request->is_gdb_batch) {
            TRY(fail_if_batch(dbx, request, error));
            continue;
        }
        *has_failed = error || (*has_failed && !request->is_gdb_batch);
        shell_fail(dbx->shell, error);
    }
    return NULL;
}

static struct error *start(struct dbx *dbx, const struct cdbx_arguments *request, bool *has_failed)
{
    dbx->quiet = request->quiet;
    if (request->has_guessed_arguments)
        terminal_note("%s is no core file or process ID, so \"run\" passes it to the program, as "
                      "with --args",
                      request->operands.items[1]);
    if (request->is_json)
        TRY(json_mode_start(dbx, !request->is_batch && !isatty(STDIN_FILENO)));
    if (request->folder) {
        AUTO_FREE char *folder = getcwd(NULL, 0);

        RESULT_COMMANDS(RESULT_UNSENT);
        TRY(run_command(dbx, "cd", folder != NULL, &folder));
    }
    shell_set_echo(dbx->shell, request->echoes);
    shell_set_keep_going(dbx->shell, !request->is_batch);
    if (!request->skips_startup)
        TRY(fail_if_batch(dbx, request, startup_read_files(dbx, request->startup_file)));
    TRY(run_scripts(dbx, request, true, has_failed));
    TRY(fail_if_batch(dbx, request, load_program(dbx, request)));
    TRY(run_scripts(dbx, request, false, has_failed));
    return request->runs ? fail_if_batch(dbx, request, run_at_once(dbx)) : NULL;
}

/* As a shell gives it. A program that has not ended has none, and that is a failure. */
static int child_status(const struct stop *stop)
{
    enum { STATUS_FOR_SIGNAL = 128, STATUS_NOT_ENDED = 255 };

    return stop->reason == STOP_EXITED ? stop->exit_code
           : stop->signal.si_signo     ? STATUS_FOR_SIGNAL + stop->signal.si_signo
                                       : STATUS_NOT_ENDED;
}

static int run_debugger(const struct options *options, const struct cdbx_arguments *request)
{
    struct dbx *dbx;
    bool failed = false;

    if (terminal_error(dbx_create(options, &dbx)))
        return EXIT_FAILURE;
    if (terminal_error(start(dbx, request, &failed)))
        failed = true;
    if (!request->is_batch && !request->is_json && isatty(STDIN_FILENO)) {
        skip_commands_at_terminal(dbx);
        default_handlers_at_terminal(dbx);
    }
    if (!request->is_batch)
        failed = !shell_interact(dbx->shell);
    else if (!request->is_gdb_batch)
        failed |= session_has_crashed(dbx->session);

    int status = shell_exit_status(dbx->shell, request->returns_child_status
                                                   ? child_status(session_last_stop(dbx->session))
                                               : failed ? EXIT_FAILURE
                                                        : EXIT_SUCCESS);
    dbx_destroy(dbx);
    return status;
}

static struct error *start_for_editor(struct dbx *dbx, const void *request)
{
    return start(dbx, request, &(bool){false});
}

static int run_adapter(const struct options *options, const struct cdbx_arguments *request)
{
    return terminal_error(adapter_serve(options, start_for_editor, request)) ? EXIT_FAILURE
                                                                             : EXIT_SUCCESS;
}

int main(int argc, char **argv)
{
    struct options options = {.program = "cdbx", .usage = usage};
    struct cdbx_arguments request = {0};
    int status = STATUS_USAGE;

    if (argc == 3 && strcmp(argv[1], TERMINAL_RELAY_OPTION) == 0)
        return terminal_error(terminal_relay_run(argv[2])) ? EXIT_FAILURE : EXIT_SUCCESS;
    if (!terminal_error(options_init(&options)) &&
        !terminal_error(parse_arguments(&options, argc, argv, &request)) &&
        !(request.is_json && terminal_error(results_start())))
        status = (request.is_dap ? run_adapter : run_debugger)(&options, &request);
    if (terminal_error(results_stop()))
        status = status ?: EXIT_FAILURE;
    words_deinit(&request.operands);
    ARRAY_DEINIT(&request.scripts);
    options_deinit(&options);
    return terminal_finish(status);
}
