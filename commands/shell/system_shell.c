#include "commands/shell/system_shell.h"

#include "commands/shell/child_pipe.h"
#include "commands/shell/results.h"
#include "commands/shell/shell_state.h"
#include "commands/shell/standard_output.h"
#include "commands/shell/terminal.h"
#include "common/clock.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { STATUS_NOT_EXECUTABLE = 126, STATUS_NOT_RUN = 127 };

enum { MOST_CAPTURED_BYTES = 16 << 20, CHECK_PERIOD_MS = 5 };

/* The time that any command has to finish, and that a cancelled one has to clean up. */
#define PATIENCE_NS (250 * NS_PER_MS)
#define GRACE_NS NS_PER_S

struct system_request {
    const char *command;
    int streams[3];
};

static _Noreturn void become_system_shell(struct shell *shell, const struct system_request *request)
{
    const char *program = request->command ? "/bin/sh" : getenv("SHELL") ?: "/bin/sh";

    error_destroy(results_stop());
    if (shell->hooks.before_exec)
        shell->hooks.before_exec(shell->context);
    shell_export_variables(shell);
    for (int each = STDIN_FILENO; each <= STDERR_FILENO; each++)
        dup2(request->streams[each], each);
    execl(program, program, request->command ? "-c" : NULL, request->command, NULL);
    terminal_error(error_system(errno, "cannot run %s", program));
    _exit(STATUS_NOT_RUN);
}

static struct error *start_shell(struct shell *shell, const struct system_request *request,
                                 pid_t *child)
{
    *child = fork();
    /* Both processes do this, as either may run first. */
    if (*child >= 0 && shell->cancels_system)
        setpgid(*child, *child);
    if (*child == 0)
        become_system_shell(shell, request);
    return *child < 0 ? error_system(errno, "cannot start a shell") : NULL;
}

void system_shell_set_cancel(struct shell *shell, bool (*is_cancelled)(void *context),
                             void *context)
{
    shell->cancels_system = is_cancelled;
    shell->cancel_context = context;
}

static struct error *wait_unless_cancelled(struct shell *shell, pid_t child, int *status)
{
    uint64_t start_ns = clock_now_ns(), deadline_ns = 0;

    for (pid_t ended; (ended = waitpid(child, status, WNOHANG)) != child;
         poll(NULL, 0, CHECK_PERIOD_MS)) {
        if (ended < 0)
            return error_system(errno, "cannot wait for the shell");
        if (deadline_ns && clock_now_ns() > deadline_ns) {
            kill(-child, SIGKILL);
        } else if (!deadline_ns && clock_now_ns() - start_ns > PATIENCE_NS &&
                   shell->cancels_system(shell->cancel_context)) {
            kill(-child, SIGTERM);
            deadline_ns = clock_now_ns() + GRACE_NS;
        }
    }
    return deadline_ns ? error_of_kind(ERROR_INTERRUPTED, "interrupted") : NULL;
}

static struct error *run_plainly(struct shell *shell, const struct system_request *request,
                                 int *status)
{
    pid_t child;

    TRY(start_shell(shell, request, &child));
    if (shell->cancels_system)
        return wait_unless_cancelled(shell, child, status);
    if (TEMP_FAILURE_RETRY(waitpid(child, status, 0)) < 0)
        return error_system(errno, "cannot wait for the shell");
    return NULL;
}

/* The end of the pipes would not show the shell's end, as a job in the background may have them. */
static struct error *collect_output(pid_t child, const struct child_pipe channels[2], int *status)
{
    AUTO_BUFFER struct buffer output = {0};
    AUTO_BUFFER struct buffer errors = {0};
    struct pollfd waits[] = {{channels[0].reader, POLLIN, 0}, {channels[1].reader, POLLIN, 0}};

    for (pid_t ended = 0; !ended;) {
        poll(waits, COUNT_OF(waits), CHECK_PERIOD_MS);
        if ((ended = waitpid(child, status, WNOHANG)) < 0)
            return error_system(errno, "cannot wait for the shell");
        for (size_t i = 0; i < COUNT_OF(waits); i++) {
            struct buffer *text = i ? &errors : &output;

            child_pipe_read(&channels[i], text);
            if (text->size > MOST_CAPTURED_BYTES) {
                buffer_truncate(text, MOST_CAPTURED_BYTES);
                result_flag("truncated", true);
            }
        }
    }
    if (WIFEXITED(*status))
        result_number("status", WEXITSTATUS(*status));
    result_bytes("stdout", buffer_string(&output), output.size);
    result_bytes("stderr", buffer_string(&errors), errors.size);
    return NULL;
}

/* What is not redirected becomes fields of the running command. */
static struct error *run_for_results(struct shell *shell, struct system_request *request,
                                     int *status)
{
    struct child_pipe channels[2];
    pid_t child;

    TRY(child_pipe_open(&channels[0]));
    struct error *error = child_pipe_open(&channels[1]);

    if (!error) {
        if (request->streams[STDOUT_FILENO] == STDOUT_FILENO)
            request->streams[STDOUT_FILENO] = channels[0].writer;
        request->streams[STDERR_FILENO] = channels[1].writer;
        error = start_shell(shell, request, &child) ?: collect_output(child, channels, status);
        child_pipe_close(&channels[1]);
    }
    child_pipe_close(&channels[0]);
    return error;
}

struct error *system_shell_run(struct shell *shell, const char *command, int input, int *status)
{
    struct system_request request = {command,
                                     {input == STDIN_FILENO ? shell->system_input : input,
                                      standard_output_descriptor(stdout), STDERR_FILENO}};

    standard_output_flush();
    fflush(NULL);
    if (input != STDIN_FILENO)
        lseek(input, 0, SEEK_SET);
    TRY(results_are_wanted() ? run_for_results(shell, &request, status)
                             : run_plainly(shell, &request, status));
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
