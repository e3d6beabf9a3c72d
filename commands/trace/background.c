#include "commands/trace/background.h"

#include "common/file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

/* A message is a digit for its kind, and then text that ends in a NUL. */
static struct error *await_start(const struct notifier *notifier, FILE *channel, pid_t pid)
{
    AUTO_FREE char *message = NULL;
    size_t capacity = 0;
    while (getdelim(&message, &capacity, '\0', channel) > 0 &&
           *message != '0' + BACKGROUND_FAILED) {
        if (*message == '0' + BACKGROUND_STARTED) {
            printf("%d\n", pid);
            return NULL;
        }
        notifier_send(notifier, (enum notice_kind)(*message - '0'), "%s", message + 1);
    }
    waitpid(pid, NULL, 0);
    return error_format("%s", feof(channel) ? "the trace ended as it started" : message + 1);
}

struct error *background_enter(const struct notifier *notifier, FILE **channel)
{
    AUTO_CLOSE int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
    int ends[2];
    pid_t pid = nothing >= 0 && pipe2(ends, O_CLOEXEC) == 0 ? fork() : -1;
    if (pid < 0)
        return error_system(errno, "cannot go into the background");
    close(ends[pid != 0]);
    AUTO_FCLOSE FILE *end = pid ? fdopen(ends[0], "r") : fdopen(ends[1], "w");
    if (!end)
        return error_system(errno, "cannot go into the background");
    if (pid)
        return await_start(notifier, end, pid);
    setsid();
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
        dup2(nothing, stream);
    *channel = TAKE(end);
    return NULL;
}

void background_send(FILE *channel, int kind, const char *text)
{
    fprintf(channel, "%d%s%c", kind, text, '\0');
    if (kind >= BACKGROUND_STARTED)
        fclose(channel);
    else
        fflush(channel);
}
