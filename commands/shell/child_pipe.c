#include "commands/shell/child_pipe.h"

#include "common/file.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/wait.h>
#include <termios.h>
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

struct error *child_pipe_open_pair(int *master, int *slave)
{
    int flags = O_RDWR | O_NOCTTY | O_CLOEXEC;
    *master = posix_openpt(flags);
    if (*master >= 0 && unlockpt(*master) == 0 && (*slave = open(ptsname(*master), flags)) >= 0)
        return NULL;
    struct error *error = error_system(errno, "cannot make a pseudo-terminal");
    descriptor_cleanup(master);
    *master = -1;
    return error;
}

struct error *child_pipe_open_terminal(struct child_pipe *channel)
{
    struct termios modes;
    if (error_occurred(child_pipe_open_pair(&channel->reader, &channel->writer)))
        return child_pipe_open(channel);
    tcgetattr(channel->writer, &modes);
    cfmakeraw(&modes);
    tcsetattr(channel->writer, TCSANOW, &modes);
    /* Programs divide by a terminal's width, which starts as 0. */
    ioctl(channel->writer, TIOCSWINSZ, &(struct winsize){.ws_row = 24, .ws_col = 80});
    return NULL;
}

/* A pseudo-terminal passes data on from a work queue, which poll() waits for and FIONREAD does not.
 * It holds less than CHUNK_BYTES. */
void child_pipe_read(const struct child_pipe *channel, struct buffer *out)
{
    char chunk[CHUNK_BYTES];
    int held = 0;
    ioctl(channel->reader, FIONREAD, &held);
    for (ssize_t count, left = MAX(held, CHUNK_BYTES);
         left > 0 && poll(&(struct pollfd){channel->reader, POLLIN, 0}, 1, 0) > 0 &&
         (count = read(channel->reader, chunk, sizeof chunk)) > 0;
         left -= count)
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
