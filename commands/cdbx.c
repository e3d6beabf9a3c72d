/* cdbx: the debugger. */
#include "commands/dbx/skip_commands.h"
#include "commands/dbx/startup.h"
#include "commands/shell/terminal.h"
#include "commands/shell/words.h"

#include <getopt.h>

enum { OPTION_BATCH = 256, STATUS_USAGE = 2 };

static const char usage[] =
    "Usage: cdbx [OPTION...] [PROGRAM [PID | CORE]]\n"
    "       cdbx [OPTION...] - PID | CORE\n"
    "       cdbx [OPTION...] -r PROGRAM [ARGUMENT...]\n"
    "Debug a program, and profile it between breakpoints. At the prompt, type \"help\".\n"
    "\n"
    "  -c COMMANDS           run COMMANDS once the program is loaded\n"
    "  -x FILE               run the commands in FILE; -c and -x run in order\n"
    "  -s FILE               read FILE in place of ~/.dbxrc\n"
    "  -r                    then run the program, and quit if it exits\n"
    "  --batch               quit after -c and -x; status 1 on an error or a crash\n"
    "  -e                    print each command of a script before it runs\n"
    "  -q                    say nothing about loading\n";

struct script_argument {
    bool is_file;
    const char *text;
};

struct cdbx_arguments {
    bool quiet, echoes, runs, is_batch;
    const char *startup_file;
    ARRAY(struct script_argument) scripts;
    struct words operands;
};

static struct error *take_option(struct cdbx_arguments *request, int option, const char *argument)
{
    switch (option) {
    case 'c':
    case 'x':
        ARRAY_PUSH(&request->scripts, (struct script_argument){option == 'x', optarg});
        return NULL;
    case 's':
        request->startup_file = optarg;
        return NULL;
    case 'e':
        request->echoes = true;
        return NULL;
    case 'q':
        request->quiet = true;
        return NULL;
    case 'r':
        request->runs = true;
        return NULL;
    case OPTION_BATCH:
        request->is_batch = true;
        return NULL;
    case ':':
        return error_format("option -%c needs a value; --help describes it", optopt);
    default:
        return error_format("unknown option %s; --help lists the options%s", argument,
                            request->operands.count ? ", and -r passes arguments to the program"
                                                    : "");
    }
}

/* Options may follow the operands, except after `--` or the program of -r. */
static struct error *parse_arguments(struct options *options, int argc, char **argv,
                                     struct cdbx_arguments *request)
{
    static const struct option long_options[] = {{"batch", no_argument, NULL, OPTION_BATCH}, {0}};

    for (;;) {
        TRY(options_take(options, argc, argv, &optind));

        int index = optind;
        int option = getopt_long(argc, argv, "+:c:eqrs:x:", long_options, NULL);
        if (option != -1)
            TRY(take_option(request, option, argv[index]));
        else if (optind == argc || optind > index || request->runs)
            break;
        else
            words_add(&request->operands, argv[optind++]);
    }
    while (optind < argc)
        words_add(&request->operands, argv[optind++]);

    if (request->runs && request->operands.count == 0)
        return error_format("-r needs a program to run");
    if (!request->runs && request->operands.count > 2)
        return error_format("too many arguments; give the program's own to \"run\", or use cdbx -r "
                            "PROGRAM ARGUMENT...");
    return NULL;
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

    if (operands->count == 0)
        return NULL;
    if (!request->runs)
        return run_command(dbx, "debug", operands->count, operands->items);
    TRY(run_command(dbx, "debug", 1, operands->items));
    return run_command(dbx, "runargs", operands->count - 1, operands->items + 1);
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

static struct error *start(struct dbx *dbx, const struct cdbx_arguments *request)
{
    struct shell *shell = dbx->shell;

    dbx->quiet = request->quiet;
    shell_set_echo(shell, request->echoes);
    shell_set_keep_going(shell, !request->is_batch);
    TRY(fail_if_batch(dbx, request, startup_read_files(dbx, request->startup_file)));
    TRY(fail_if_batch(dbx, request, load_program(dbx, request)));
    ARRAY_FOREACH(script, &request->scripts) {
        if (!shell_is_quitting(shell))
            TRY(fail_if_batch(
                dbx, request,
                (script->is_file ? shell_run_file : shell_run_script)(shell, script->text)));
    }
    return request->runs ? fail_if_batch(dbx, request, run_at_once(dbx)) : NULL;
}

static int run_debugger(const struct options *options, const struct cdbx_arguments *request)
{
    struct dbx *dbx;

    if (terminal_error(dbx_create(options, &dbx)))
        return EXIT_FAILURE;

    bool failed = terminal_error(start(dbx, request));
    if (!request->is_batch && isatty(STDIN_FILENO))
        skip_commands_at_terminal(dbx);
    if (request->is_batch)
        failed |= session_has_crashed(dbx->session);
    else
        failed = !shell_interact(dbx->shell);

    int status = shell_exit_status(dbx->shell, failed ? EXIT_FAILURE : EXIT_SUCCESS);
    dbx_destroy(dbx);
    return status;
}

int main(int argc, char **argv)
{
    struct options options = {.program = "cdbx", .usage = usage};
    struct cdbx_arguments request = {0};
    int status = STATUS_USAGE;

    /* The target writes to the same stream, and the lines of both must stay in order. */
    setvbuf(stdout, NULL, _IOLBF, 0);
    if (!terminal_error(options_init(&options)) &&
        !terminal_error(parse_arguments(&options, argc, argv, &request)))
        status = run_debugger(&options, &request);
    words_deinit(&request.operands);
    ARRAY_DEINIT(&request.scripts);
    options_deinit(&options);
    return terminal_finish(status);
}
