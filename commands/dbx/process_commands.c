/* debug, attach, detach and kill. */
#include "commands/dbx/dbx.h"
#include "commands/dbx/launch_commands.h"
#include "commands/dbx/stops.h"
#include "commands/shell/terminal.h"
#include "common/os/candidates.h"
#include "common/text.h"
#include "common/units.h"

#include <unistd.h>

static struct error *find_by_name(const char *name, pid_t *pid)
{
    CLEANUP(candidates_deinit) candidate_array found = {0};
    candidates_find(name, &found);
    if (found.count == 0)
        return error_format("no process is named \"%s\"; give its name or its process ID", name);
    *pid = found.items[0].pid;
    if (found.count == 1)
        return NULL;
    ARRAY_FOREACH(candidate, &found)
        terminal_print(stdout, "%8d  %s\n", candidate->pid, candidate->command_line);
    return error_format("%zu processes are named \"%s\"; attach to one by its ID", found.count,
                        name);
}

static struct error *attach(struct dbx *dbx, const char *program, const char *process)
{
    uint64_t number = 0;
    pid_t pid = 0;
    if (text_is_number(process)) {
        TRY(error_prefix(units_parse_count(process, 1, INT_MAX, &number), "the process ID"));
        pid = (pid_t)number;
    } else {
        TRY(find_by_name(process, &pid));
    }
    TRY(session_attach(dbx->session, program, pid));
    printf("Attached to process %d\n", pid);
    stops_show(dbx);
    return NULL;
}

static struct error *run_attach(struct shell *shell, const struct invocation *call)
{
    if (call->argc > 3)
        return command_usage_error(call->command);
    const char *program = call->argc == 3 && strcmp(call->argv[1], "-") != 0 ? call->argv[1] : NULL;
    return attach(dbx_of(shell), program, call->argv[call->argc - 1]);
}

static void announce_program(const struct dbx *dbx)
{
    if (!dbx->quiet)
        terminal_print(stdout, "Reading %s\n", basename(session_program(dbx->session)));
}

static struct error *show_program(struct dbx *dbx)
{
    const char *program = session_program(dbx->session);
    if (!program)
        return error_format("no program is loaded; use \"debug PROGRAM\"");
    AUTO_FREE char *arguments = launch_commands_describe(session_launch(dbx->session));
    terminal_print(stdout, "Debugging: %s%s\n", program, arguments);
    if (session_pid(dbx->session))
        printf("(process id %d)\n", session_pid(dbx->session));
    return NULL;
}

static struct error *run_debug(struct shell *shell, const struct invocation *call)
{
    struct dbx *dbx = dbx_of(shell);
    if (call->argc == 1)
        return show_program(dbx);
    const char *program = strcmp(call->argv[1], "-") == 0 ? NULL : call->argv[1];
    const char *subject = call->argv[2];
    if (call->argc > 3 || (!program && !subject))
        return command_usage_error(call->command);
    if (!subject) {
        if (text_is_number(program) && access(program, F_OK) != 0)
            return error_format("there is no program %s; for a process, put - before its ID",
                                program);
        TRY(session_load(dbx->session, program));
        announce_program(dbx);
        return NULL;
    }
    if (text_is_number(subject))
        return attach(dbx, program, subject);
    struct error *error = session_load_core(dbx->session, program, subject);
    if (error && program)
        return error_prefix(error, "the second name must be a core file (the program's arguments "
                                   "go to \"run\")");
    TRY(error);
    announce_program(dbx);
    stops_show(dbx);
    return NULL;
}

static struct error *run_detach(struct shell *shell, UNUSED const struct invocation *call)
{
    struct dbx *dbx = dbx_of(shell);
    pid_t pid = session_pid(dbx->session);
    TRY(session_detach(dbx->session));
    if (session_last_stop(dbx->session)->reason == STOP_DETACHED)
        printf("Detached from process %d\n", pid);
    else
        stops_show(dbx);
    return NULL;
}

static struct error *run_kill(struct shell *shell, UNUSED const struct invocation *call)
{
    pid_t pid = session_pid(session_of(shell));
    TRY(session_kill(session_of(shell)));
    printf("Killed process %d\n", pid);
    return NULL;
}

static const struct command commands[] = {
    {
        .name = "debug",
        .arguments = "[PROGRAM [PID | CORE]]\n- PID | CORE",
        .summary = "Load a program, a process or a core file, or show which is loaded",
        .help = "Loading another program deletes the handlers, except those made with -perm.",
        .example = "debug ./server\ndebug - core",
        .run = run_debug,
        .complete = completion_files,
    },
    {
        .name = "attach",
        .arguments = "[PROGRAM] PID\nNAME",
        .summary = "Stop a running process and debug it",
        .help = "If several processes have the name, they are listed. Quitting detaches.",
        .example = "attach 4711\nattach nginx",
        .flags = COMMAND_NEEDS_ARGUMENTS,
        .run = run_attach,
    },
    {
        .name = "detach",
        .summary = "Let the process run on without the debugger",
        .example = "detach",
        .flags = COMMAND_NO_ARGUMENTS,
        .run = run_detach,
    },
    {
        .name = "kill",
        .summary = "End the process; the program and the handlers stay",
        .example = "kill",
        .flags = COMMAND_NO_ARGUMENTS,
        .run = run_kill,
    },
    {0},
};

static const struct dbx_family family = {.title = "Processes", .order = 25, .commands = commands};
DBX_FAMILY(family);
