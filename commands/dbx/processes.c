/* Choosing what to debug, and parting with it. */
#include "commands/dbx/run.h"
#include "commands/dbx/session.h"
#include "commands/dbx/stops.h"
#include "commands/shell/terminal.h"
#include "common/text.h"
#include "common/units.h"
#include "debugger/control/debugger.h"
#include "debugger/process/candidates.h"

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

static struct error *attach(struct session *session, const char *program, const char *process)
{
    uint64_t number = 0;
    pid_t pid = 0;
    if (text_is_number(process)) {
        TRY(error_prefix(units_parse_count(process, 1, INT_MAX, &number), "the process ID"));
        pid = (pid_t)number;
    } else {
        TRY(find_by_name(process, &pid));
    }
    TRY(debugger_attach(session->debugger, program, pid));
    printf("Attached to process %d\n", pid);
    stops_show(session, false);
    return NULL;
}

static struct error *run_attach(struct shell *shell, const struct invocation *call)
{
    if (call->argc > 3)
        return command_usage_error(call->command);
    const char *program = call->argc == 3 && strcmp(call->argv[1], "-") != 0 ? call->argv[1] : NULL;
    return attach(session_of(shell), program, call->argv[call->argc - 1]);
}

static void announce_program(const struct session *session)
{
    if (!session->quiet)
        terminal_print(stdout, "Reading %s\n", basename(debugger_program(session->debugger)));
}

static struct error *show_program(struct session *session)
{
    const char *program = debugger_program(session->debugger);
    if (!program)
        return error_format("no program is loaded; use \"debug PROGRAM\"");
    AUTO_FREE char *arguments = run_describe_arguments(debugger_launch(session->debugger));
    terminal_print(stdout, "Debugging: %s%s\n", program, arguments);
    if (debugger_is_live(session->debugger))
        printf("(process id %d)\n", debugger_process(session->debugger)->pid);
    return NULL;
}

static struct error *run_debug(struct shell *shell, const struct invocation *call)
{
    struct session *session = session_of(shell);
    if (call->argc == 1)
        return show_program(session);
    const char *program = strcmp(call->argv[1], "-") == 0 ? NULL : call->argv[1];
    const char *subject = call->argv[2];
    if (call->argc > 3 || (!program && !subject))
        return command_usage_error(call->command);
    if (!subject) {
        if (text_is_number(program) && access(program, F_OK) != 0)
            return error_format("there is no program %s; for a process, put - before its ID",
                                program);
        TRY(debugger_load(session->debugger, program));
        announce_program(session);
        return NULL;
    }
    if (text_is_number(subject))
        return attach(session, program, subject);
    struct error *error = debugger_load_core(session->debugger, program, subject);
    if (error && program)
        return error_prefix(error, "the second name must be a core file (the program's arguments "
                                   "go to \"run\")");
    TRY(error);
    announce_program(session);
    stops_show(session, false);
    return NULL;
}

static struct error *run_detach(struct shell *shell, UNUSED const struct invocation *call)
{
    struct session *session = session_of(shell);
    pid_t pid = debugger_is_live(session->debugger) ? debugger_process(session->debugger)->pid : 0;
    TRY(debugger_detach(session->debugger));
    if (debugger_last_stop(session->debugger)->reason == STOP_DETACHED)
        printf("Detached from process %d\n", pid);
    else
        stops_show(session, false);
    return NULL;
}

static struct error *run_kill(struct shell *shell, UNUSED const struct invocation *call)
{
    struct debugger *debugger = session_of(shell)->debugger;
    pid_t pid = debugger_is_live(debugger) ? debugger_process(debugger)->pid : 0;
    TRY(debugger_kill(debugger));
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

static const struct session_family family = {
    .title = "Processes", .order = 25, .commands = commands};
SESSION_FAMILY(family);
