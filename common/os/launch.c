#include "common/os/launch.h"

#include "common/file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/personality.h>
#include <sys/stat.h>
#include <unistd.h>

static size_t list_length(char *const *list)
{
    size_t length = 0;
    while (list[length])
        length++;
    return length;
}

static char **list_copy(char *const *list)
{
    size_t length = list_length(list);
    char **copy = memory_allocate_array(length + 1, sizeof *copy);
    for (size_t index = 0; index < length; index++)
        copy[index] = string_copy(list[index]);
    return copy;
}

static void list_clear(char **list)
{
    for (char **item = list; *item; item++)
        free(*item);
    list[0] = NULL;
}

/* Takes `item`. */
static void list_append(char ***list, char *item)
{
    size_t length = list_length(*list);
    *list = memory_resize(*list, length + 2, sizeof **list);
    (*list)[length] = item;
    (*list)[length + 1] = NULL;
}

void launch_init(struct launch *launch)
{
    *launch = (struct launch){.arguments = memory_allocate(sizeof(char *)),
                              .environment = list_copy(environ)};
}

void launch_init_copy(struct launch *launch, const struct launch *original)
{
    *launch = (struct launch){.arguments = list_copy(original->arguments),
                              .environment = list_copy(original->environment),
                              .directory = string_copy(original->directory),
                              .group = original->group,
                              .randomize = original->randomize};
    memcpy(launch->streams, original->streams, sizeof launch->streams);
    ARRAY_FOREACH(redirection, &original->redirections)
        launch_add_redirection(launch, redirection);
}

void launch_deinit(struct launch *launch)
{
    launch_clear_arguments(launch);
    list_clear(launch->environment);
    free(launch->arguments);
    free(launch->environment);
    ARRAY_DEINIT(&launch->redirections);
    free(launch->directory);
}

void launch_clear_arguments(struct launch *launch)
{
    list_clear(launch->arguments);
    while (launch->redirections.count)
        free(launch->redirections.items[--launch->redirections.count].path);
}

void launch_add_argument(struct launch *launch, const char *argument)
{
    list_append(&launch->arguments, string_copy(argument));
}

void launch_add_redirection(struct launch *launch, const struct redirection *redirection)
{
    ARRAY_PUSH(&launch->redirections, *redirection)->path = string_copy(redirection->path);
}

static char **find_variable(const struct launch *launch, const char *name)
{
    size_t length = strlen(name);
    for (char **entry = launch->environment; *entry; entry++)
        if (strncmp(*entry, name, length) == 0 && (*entry)[length] == '=')
            return entry;
    return NULL;
}

const char *launch_variable(const struct launch *launch, const char *name)
{
    char **entry = find_variable(launch, name);
    return entry ? *entry + strlen(name) + 1 : NULL;
}

void launch_set_variable(struct launch *launch, const char *name, const char *value)
{
    char *added = value ? string_format("%s=%s", name, value) : NULL;
    for (char **entry; (entry = find_variable(launch, name));) {
        free(*entry);
        memmove(entry, entry + 1, (list_length(entry + 1) + 1) * sizeof *entry);
    }
    if (added)
        list_append(&launch->environment, added);
}

static char *search_path(const char *program)
{
    AUTO_FREE char *folders = string_copy(getenv("PATH"));
    char *rest = folders;
    for (const char *folder; (folder = strsep(&rest, ":"));) {
        AUTO_FREE char *path = path_join(*folder ? folder : ".", program);
        struct stat status;
        if (stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0)
            return TAKE(path);
    }
    return NULL;
}

struct error *launch_find_program(const char *program, char **result)
{
    struct stat status;
    AUTO_FREE char *found = NULL;
    if (!strchr(program, '/') && (stat(program, &status) != 0 || S_ISDIR(status.st_mode)))
        found = search_path(program);
    const char *path = found ? found : program;
    if (access(path, F_OK) != 0)
        return error_system(errno, "cannot open %s", program);
    /* Links are not resolved: many programs act on the name under which they were started. */
    AUTO_FREE char *here = getcwd(NULL, 0);
    while (path[0] == '.' && path[1] == '/' && path[2] != '/')
        path += 2;
    *result = path_join(here ? here : ".", path);
    return NULL;
}

static struct error *redirect(const struct redirection *redirection)
{
    if (!redirection->path) {
        if (dup2(redirection->source, redirection->descriptor) < 0)
            return error_system(errno, "cannot copy descriptor %d", redirection->source);
        return NULL;
    }
    int opened = open(redirection->path, redirection->flags, 0666);
    if (opened < 0)
        return error_system(errno, "cannot open %s", redirection->path);
    if (opened == redirection->descriptor)
        return NULL;
    if (dup2(opened, redirection->descriptor) < 0)
        return error_system(errno, "cannot open %s as descriptor %d", redirection->path,
                            redirection->descriptor);
    close(opened);
    return NULL;
}

/* Input that is redirected is left alone, so that `< /dev/stdin` still names our own. */
static struct error *connect_streams(const struct launch *launch)
{
    bool redirects_input = false;
    ARRAY_FOREACH(redirection, &launch->redirections)
        redirects_input |= redirection->descriptor == STDIN_FILENO;
    for (int each = redirects_input ? STDOUT_FILENO : STDIN_FILENO; each <= STDERR_FILENO; each++)
        if (launch->streams[each])
            TRY(redirect(&(struct redirection){each, .source = launch->streams[each]}));
    if (launch->group == LAUNCH_IN_NEW_GROUP)
        setpgid(0, 0);
    /* A daemon from an earlier run may still own the terminal. The program then goes without. */
    if (launch->group == LAUNCH_IN_NEW_SESSION && setsid() > 0)
        ioctl(launch->streams[STDIN_FILENO], TIOCSCTTY, 0);
    return NULL;
}

static struct error *execute_launch(const struct child_request *request)
{
    const struct launch *launch = request->data;
    const char *program = request->program;
    if (launch->directory && chdir(launch->directory) != 0)
        return error_system(errno, "cannot enter the folder %s", launch->directory);
    TRY(connect_streams(launch));
    ARRAY_FOREACH(redirection, &launch->redirections)
        TRY(redirect(redirection));
    if (!launch->randomize) /* containers may refuse, which does no harm */
        personality((unsigned long)personality(0xffffffff) | ADDR_NO_RANDOMIZE);
    size_t count = list_length(launch->arguments);
    AUTO_FREE const char **words = memory_allocate_array(count + 2, sizeof *words);
    words[0] = program;
    memcpy(words + 1, launch->arguments, count * sizeof *words);
    execve(program, (char *const *)words, launch->environment);
    if (errno == ENOENT && access(program, F_OK) == 0)
        return error_format("cannot run %s: its dynamic loader is not installed", program);
    return error_system(errno, "cannot run %s", program);
}

struct error *launch_fork(const struct launch *launch, const char *program, const struct loop *loop,
                          struct child *child)
{
    struct child_request request = {
        .program = program, .loop = loop, .execute = execute_launch, .data = launch};
    return child_fork(&request, child);
}
