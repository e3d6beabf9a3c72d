#include "commands/shell/redirection.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct error *redirection_begin(struct words *words, int *saved)
{
    int at = 0;

    *saved = -1;
    while (at < words->count && !words->is_operator[at])
        at++;
    if (at == words->count)
        return NULL;
    if (at != words->count - 2)
        return error_of_kind(ERROR_USAGE,
                             "%s takes one file name, at the end of the command; quote it if it is "
                             "text",
                             words->items[at]);

    const char *path = words->items[at + 1];
    int mode = strcmp(words->items[at], ">>") == 0 ? O_APPEND : O_TRUNC;
    int file = open(path, O_WRONLY | O_CREAT | O_CLOEXEC | mode, 0666);
    if (file < 0)
        return error_system(errno, "cannot write to %s", path);
    fflush(stdout);
    *saved = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);

    struct error *error = *saved < 0 || dup2(file, STDOUT_FILENO) < 0
                              ? error_system(errno, "cannot write to %s", path)
                              : NULL;
    close(file);
    while (words->count > at) {
        free(words->items[--words->count]);
        words->items[words->count] = NULL;
    }
    return error;
}

struct error *redirection_end(int saved)
{
    if (saved < 0)
        return NULL;

    struct error *error = fflush(stdout) != 0 || ferror(stdout)
                              ? error_system(errno, "the output could not be written")
                              : NULL;
    clearerr(stdout);
    dup2(saved, STDOUT_FILENO);
    close(saved);
    return error;
}
