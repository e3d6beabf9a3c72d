#include "commands/dap/terminal_relay.h"

#include "commands/shell/child_pipe.h"
#include "common/file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <termios.h>
#include <unistd.h>

struct relay {
    int master, signals;
    char end_of_input;
    bool has_input;
    char keys[PIPE_BUF]; /* that the new terminal has had no room for */
    size_t key_count;
};

static void copy_size(int master)
{
    struct winsize size;
    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0)
        ioctl(master, TIOCSWINSZ, &size);
}

static void read_keys(struct relay *relay)
{
    ssize_t size = read(STDIN_FILENO, relay->keys, sizeof relay->keys);
    relay->has_input = size > 0;
    relay->key_count = size > 0 ? (size_t)size : 1;
    if (size <= 0)
        relay->keys[0] = relay->end_of_input;
}

static void write_keys(struct relay *relay)
{
    ssize_t size = write(relay->master, relay->keys, relay->key_count);
    if (size > 0)
        memmove(relay->keys, relay->keys + size, relay->key_count -= (size_t)size);
}

/* Returns false at the end: the last user of the new terminal has gone, or this one is closed. */
static bool relay_once(struct relay *relay)
{
    struct pollfd waits[] = {{relay->master, (short)(POLLIN | (relay->key_count ? POLLOUT : 0)), 0},
                             {relay->has_input && !relay->key_count ? STDIN_FILENO : -1, POLLIN, 0},
                             {relay->signals, POLLIN, 0}};
    struct signalfd_siginfo signal;
    char bytes[PIPE_BUF];
    poll(waits, COUNT_OF(waits), -1);
    if (waits[2].revents && read(relay->signals, &signal, sizeof signal) > 0) {
        copy_size(relay->master);
        return signal.ssi_signo == SIGWINCH;
    }
    if (waits[1].revents)
        read_keys(relay);
    if (waits[0].revents & POLLOUT)
        write_keys(relay);
    ssize_t size = read(relay->master, bytes, sizeof bytes);
    return size > 0 ? !error_occurred(file_write_all(STDOUT_FILENO, bytes, size, "the terminal"))
                    : size < 0 && errno == EAGAIN;
}

static void relay_until_end(int master, char end_of_input)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGWINCH);
    sigaddset(&signals, SIGTERM);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    AUTO_CLOSE int signal_source = signalfd(-1, &signals, SFD_CLOEXEC);
    struct relay relay = {master, signal_source, end_of_input, .has_input = true};
    fcntl(master, F_SETFL, O_NONBLOCK);
    while (relay_once(&relay))
        continue;
}

/* The reader closes the FIFO once it has opened the terminal, or if it has died. */
static struct error *announce_terminal(const char *path, const char *name)
{
    AUTO_CLOSE int fifo = open(path, O_WRONLY | O_NONBLOCK | O_CLOEXEC);
    if (fifo < 0)
        return error_system(errno, "cdbx --dap is not waiting for a terminal at %s", path);
    TRY(file_write_all(fifo, name, strlen(name), path));
    TEMP_FAILURE_RETRY(poll(&(struct pollfd){fifo, 0, 0}, 1, -1));
    return NULL;
}

struct error *terminal_relay_run(const char *path)
{
    AUTO_CLOSE int master = -1;
    int slave = -1;
    struct termios modes;
    TRY(child_pipe_open_pair(&master, &slave));
    bool is_terminal = tcgetattr(STDIN_FILENO, &modes) == 0;
    if (!is_terminal) {
        tcgetattr(slave, &modes);
        modes.c_lflag &= ~ECHO;
        modes.c_oflag &= ~OPOST;
    }
    tcsetattr(slave, TCSANOW, &modes);
    copy_size(master);
    struct error *error = announce_terminal(path, ptsname(master));
    close(slave);
    TRY(error);

    struct termios raw = modes;
    cfmakeraw(&raw);
    if (is_terminal)
        tcsetattr(STDIN_FILENO, TCSADRAIN, &raw);
    relay_until_end(master, (char)modes.c_cc[VEOF]);
    if (is_terminal)
        tcsetattr(STDIN_FILENO, TCSADRAIN, &modes);
    return NULL;
}
