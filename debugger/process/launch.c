#include "debugger/process/launch.h"

#include "common/file.h"
#include "common/os/loop.h"
#include "debugger/process/attach.h"
#include "debugger/process/job.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/personality.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/wait.h>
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
                              .randomize = original->randomize};
    for (size_t index = 0; index < original->redirection_count; index++)
        launch_add_redirection(launch, &original->redirections[index]);
}

void launch_deinit(struct launch *launch)
{
    launch_clear_arguments(launch);
    list_clear(launch->environment);
    free(launch->arguments);
    free(launch->environment);
    free(launch->redirections);
    free(launch->directory);
}

void launch_clear_arguments(struct launch *launch)
{
    list_clear(launch->arguments);
    while (launch->redirection_count)
        free(launch->redirections[--launch->redirection_count].path);
}

void launch_add_argument(struct launch *launch, const char *argument)
{
    list_append(&launch->arguments, string_copy(argument));
}

void launch_add_redirection(struct launch *launch, const struct redirection *redirection)
{
    launch->redirections = memory_resize(launch->redirections, launch->redirection_count + 1,
                                         sizeof *launch->redirections);
    struct redirection *added = &launch->redirections[launch->redirection_count++];
    *added = *redirection;
    added->path = string_copy(redirection->path);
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
    /* Links are kept: many programs go by the name that they were started under. */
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
    if (opened != redirection->descriptor) {
        dup2(opened, redirection->descriptor);
        close(opened);
    }
    return NULL;
}

/* In the child. Returns only to say why it could not. */
static struct error *become_program(const struct launch *launch, const char *program)
{
    if (launch->directory && chdir(launch->directory) != 0)
        return error_system(errno, "cannot enter the folder %s", launch->directory);
    for (size_t index = 0; index < launch->redirection_count; index++)
        TRY(redirect(&launch->redirections[index]));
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

/* Waits for the word that it is being traced. The channel closes by itself if exec succeeds. */
static _Noreturn void run_child(const struct launch *launch, const char *program,
                                const struct loop *loop, int channel)
{
    char go;
    if (read(channel, &go, 1) == 1) {
        loop_restore_signals(loop);
        const struct error *error = become_program(launch, program);
        send(channel, error->message, strlen(error->message), MSG_NOSIGNAL);
    }
    _exit(127);
}

static void discard_child(pid_t pid)
{
    kill(pid, SIGKILL);
    int status;
    while (waitpid(pid, &status, __WALL) == pid && WIFSTOPPED(status))
        ptrace(PTRACE_CONT, pid, NULL, NULL);
}

/* Passes signals on until the child has called exec, without taking that stop, or has failed. */
static struct error *await_exec(pid_t pid, int channel)
{
    siginfo_t state;
    while (waitid(P_PID, (id_t)pid, &state, WEXITED | WSTOPPED | WNOWAIT | __WALL) == 0 &&
           state.si_code == CLD_TRAPPED && state.si_status >> 8 != PTRACE_EVENT_EXIT) {
        if (state.si_status >> 8 == PTRACE_EVENT_EXEC)
            return NULL;
        waitpid(pid, NULL, __WALL);
        ptrace(PTRACE_CONT, pid, NULL, (long)(state.si_status >> 8 ? 0 : state.si_status));
    }
    char message[PATH_MAX + 256] = "";
    if (recv(channel, message, sizeof message - 1, MSG_DONTWAIT) <= 0)
        return error_format("the program was killed before it could start");
    return error_format("%s", message);
}

static struct error *start_child(pid_t pid, int channel, struct job *job)
{
    if (!attach_seize(pid, true))
        return error_system(errno, "cannot trace the program (a container needs the capability "
                                   "SYS_PTRACE, and kernel.yama.ptrace_scope must be below 2)");
    job_start(job, pid);
    job_give_terminal(job);
    send(channel, "", 1, MSG_NOSIGNAL);
    return await_exec(pid, channel);
}

struct error *launch_start(const struct launch *launch, const char *program,
                           const struct loop *loop, struct job *job, pid_t *result)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return error_system(errno, "cannot start %s", program);
    AUTO_CLOSE int channel = ends[0];
    AUTO_CLOSE int child_channel = ends[1];
    pid_t pid = fork();
    if (pid < 0)
        return error_system(errno, "cannot start %s", program);
    if (pid == 0) {
        close(channel);
        run_child(launch, program, loop, child_channel);
    }
    struct error *error = start_child(pid, channel, job);
    if (error) {
        discard_child(pid);
        job_end(job);
    }
    *result = pid;
    return error;
}
