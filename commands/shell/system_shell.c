#include "commands/shell/system_shell.h"

#include "commands/shell/shell_state.h"
#include "commands/shell/standard_output.h"
#include "commands/shell/terminal.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { STATUS_NOT_EXECUTABLE = 126, STATUS_NOT_RUN = 127 };

static _Noreturn void become_system_shell(struct shell *shell, const char *command, int input)
{
    const char *program = command ? "/bin/sh" : getenv("SHELL") ?: "/bin/sh";

    if (shell->hooks.before_exec)
        shell->hooks.before_exec(shell->context);
    shell_export_variables(shell);
    dup2(input, STDIN_FILENO);
    dup2(standard_output_descriptor(stdout), STDOUT_FILENO);
    execl(program, program, command ? "-c" : NULL, command, NULL);
    terminal_error(error_system(errno, "cannot run %s", program));
    _exit(STATUS_NOT_RUN);
}

struct error *system_shell_run(struct shell *shell, const char *command, int input, int *status)
{
    standard_output_flush();
    fflush(NULL);
    if (input != STDIN_FILENO)
        lseek(input, 0, SEEK_SET);

    pid_t child = fork();
    if (child < 0)
        return error_system(errno, "cannot start a shell");
    if (child == 0)
        become_system_shell(shell, command, input);
    if (TEMP_FAILURE_RETRY(waitpid(child, status, 0)) < 0)
        return error_system(errno, "cannot wait for the shell");
    if (WIFEXITED(*status) && shell->hooks.set_integer && !shell->is_paging)
        return shell->hooks.set_integer(shell->context, "_shell_exitcode",
                                        &(int64_t){WEXITSTATUS(*status)});
    return NULL;
}

bool system_shell_could_not_run(int status)
{
    return WIFEXITED(status) &&
           (WEXITSTATUS(status) == STATUS_NOT_RUN || WEXITSTATUS(status) == STATUS_NOT_EXECUTABLE);
}

struct error *system_shell_create_input(int *descriptor)
{
    *descriptor = memfd_create("output", MFD_CLOEXEC);
    return *descriptor < 0 ? error_system(errno, "cannot keep the output") : NULL;
}
