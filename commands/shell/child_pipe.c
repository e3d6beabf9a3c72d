#include "commands/shell/child_pipe.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { CHUNK_BYTES = 1 << 16 };

struct error *child_pipe_open(struct child_pipe *channel)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return error_system(errno, "cannot make a pipe");
    *channel = (struct child_pipe){ends[0], ends[1]};
    return NULL;
}

void child_pipe_read(const struct child_pipe *channel, struct buffer *out)
{
    char chunk[CHUNK_BYTES];
    int left = 0;
    ioctl(channel->reader, FIONREAD, &left);
    for (ssize_t count;
         left > 0 && (count = read(channel->reader, chunk, MIN(left, CHUNK_BYTES))) > 0;
         left -= (int)count)
        buffer_append(out, chunk, (size_t)count);
}

/* `cat` takes less memory than a copy of this program. */
static _Noreturn void discard_until_end(int reader)
{
    char chunk[CHUNK_BYTES];
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    setsid();
    dup2(reader, STDIN_FILENO);
    dup2(open("/dev/null", O_WRONLY), STDOUT_FILENO);
    dup2(STDOUT_FILENO, STDERR_FILENO);
    closefrom(STDERR_FILENO + 1);
    if (chdir("/") == 0)
        execl("/bin/cat", "cat", NULL);
    while (read(STDIN_FILENO, chunk, sizeof chunk) > 0)
        continue;
    _exit(EXIT_SUCCESS);
}

void child_pipe_close(const struct child_pipe *channel)
{
    struct pollfd state = {.fd = channel->reader};
    close(channel->writer);
    poll(&state, 1, 0);
    pid_t child = state.revents & POLLHUP ? -1 : fork();
    if (child == 0 && fork() == 0)
        discard_until_end(channel->reader);
    if (child == 0)
        _exit(EXIT_SUCCESS);
    if (child > 0)
        TEMP_FAILURE_RETRY(waitpid(child, NULL, 0));
    close(channel->reader);
}
