#include "commands/print/browser.h"

#include "common/buffer.h"
#include "common/clock.h"
#include "common/os/child.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

/* A command that still runs after this long is taken to be the browser itself. */
enum { PATIENCE_MS = 3000, CHECK_MS = 10 };

/* The browser must not get the terminal's signals, or keep a pipe of ours open. */
static struct error *execute_detached(const struct child_request *request)
{
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    setsid();
    int null = open("/dev/null", O_RDWR);
    for (int each = STDIN_FILENO; each <= STDERR_FILENO; each++)
        dup2(null, each);
    closefrom(STDERR_FILENO + 1);
    execv(request->program, request->arguments);
    return error_system(errno, "cannot run %s", request->program);
}

/* The path is an argument of the shell and no part of its script, so it needs no quoting. */
static char *make_script(const char *command)
{
    const char *mark = strstr(command, "%s");
    if (!mark)
        return string_format("%s \"$1\"", command);
    size_t quotes = mark > command && strchr("'\"", mark[-1]) && mark[2] == mark[-1];
    return string_format("%.*s\"$1\"%s", (int)(mark - quotes - command), command,
                         mark + strlen("%s") + quotes);
}

static bool starts(const char *command, char *path, const struct loop *loop)
{
    AUTO_FREE char *script = make_script(command);
    struct child_request request = {.program = "/bin/sh",
                                    .arguments = (char *[]){"sh", "-c", script, "sh", path, NULL},
                                    .loop = loop,
                                    .execute = execute_detached};
    struct child child;
    if (error_occurred(child_fork(&request, &child) ?: child_release(&child)))
        return false;
    int status = 0;
    uint64_t deadline_ns = clock_now_ns() + PATIENCE_MS * NS_PER_MS;
    while (waitpid(child.pid, &status, WNOHANG) == 0 && clock_now_ns() < deadline_ns)
        poll(NULL, 0, CHECK_MS);
    return status == 0;
}

struct error *browser_open(const char *path)
{
    AUTO_FREE char *absolute = realpath(path, NULL);
    if (!absolute)
        return error_system(errno, "cannot find %s", path);
    const char *chosen = getenv("BROWSER");
    const char *commands = chosen && *chosen ? chosen : "xdg-open";
    AUTO_FREE char *copy = string_copy(commands);
    struct loop *loop;
    TRY(loop_create(&loop));
    bool is_started = false;
    for (char *rest = copy, *command; !is_started && (command = strsep(&rest, ":"));)
        is_started = *command && starts(command, absolute, loop);
    loop_destroy(loop);
    if (is_started)
        return NULL;
    return error_format("the page is in %s, but \"%s\" could not open it; set BROWSER to the "
                        "command of your browser",
                        absolute, commands);
}
