/* Follows the target into the programs that it starts. All of this may run in a child of vfork. */
#include "libcollector/environment.h"
#include "libcollector/expected.h"
#include "libcollector/guard.h"
#include "libcollector/thread.h"
#include "libcollector/timer.h"

#include <alloca.h>
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>

/* What must be undone if the program does not start, or once it has started beside this one. */
struct launch {
    const char *events_path; /* NULL if the program will not be recorded */
    bool expected, revealed_mask;
    pid_t pid; /* in which it is expected, or 0 */
};

static bool is_accessible(const char *path, int mode)
{
    int saved_errno = errno;
    bool accessible = faccessat(AT_FDCWD, path, mode, AT_EACCESS) == 0;
    errno = saved_errno;
    return accessible;
}

static struct launch launch_begin(void)
{
    struct launch launch = {0};
    library_mode();
    launch.expected = expected_program_more();
    if (launch.expected && is_accessible(library.binding.path, R_OK) &&
        is_accessible(library.events_path, R_OK | W_OK))
        launch.events_path = library.events_path;
    launch.revealed_mask = signals_reveal_mask();
    return launch;
}

static void launch_name_process(struct launch *launch, pid_t pid)
{
    launch->pid = pid;
    if (launch->expected)
        expected_program_in(pid);
}

static void launch_end(const struct launch *launch, bool started)
{
    signals_conceal_mask(launch->revealed_mask);
    if (launch->expected && !started)
        expected_program_less(launch->pid);
}

/* The space is on the caller's stack, which is all that a child of vfork may take. */
#define ADAPTED(variables, launch)                                                                 \
    ({                                                                                             \
        size_t size = environment_space(variables, (launch).events_path);                          \
        size ? environment_adapt(variables, (launch).events_path, alloca(size)) : (variables);     \
    })

struct program {
    enum { BY_PATH, BY_SEARCH, BY_DESCRIPTOR, BY_FOLDER } named;
    const char *name;
    char *const *arguments, *const *variables;
    int descriptor, flags;
};

static int call_exec(const struct program *program, char *const *variables)
{
    switch (program->named) {
    case BY_PATH:
        return library.real.execve(program->name, program->arguments, variables);
    case BY_SEARCH:
        return library.real.execvpe(program->name, program->arguments, variables);
    case BY_DESCRIPTOR:
        return library.real.fexecve(program->descriptor, program->arguments, variables);
    default:
        return library.real.execveat(program->descriptor, program->name, program->arguments,
                                     variables, program->flags);
    }
}

/* Stops this thread's timer, so that none of its signals reaches the new program. */
static void set_executing(bool executing)
{
    struct thread *thread = library_owns_memory() ? thread_enter() : NULL;
    if (!thread)
        return;
    timer_suspend(thread, executing);
    if (executing) {
        timer_settle_process(thread);
        atomic_fetch_or(&thread->slot->flags, CONTROL_THREAD_EXECUTING);
    } else {
        atomic_fetch_and(&thread->slot->flags, ~(uint32_t)CONTROL_THREAD_EXECUTING);
    }
    thread_leave(thread);
}

static int execute(struct program program)
{
    library_mode();
    set_executing(true);
    struct launch launch = launch_begin();
    launch_name_process(&launch, getpid());
    bool revealed_ignoring = signals_reveal_ignoring();
    int result = call_exec(&program, ADAPTED(program.variables, launch));
    int error = errno;
    signals_conceal_ignoring(revealed_ignoring);
    launch_end(&launch, false);
    set_executing(false);
    errno = error;
    return result;
}

int wrap_execve(const char *path, char *const arguments[], char *const variables[])
{
    return execute((struct program){BY_PATH, path, arguments, variables, 0, 0});
}

int wrap_execv(const char *path, char *const arguments[])
{
    return wrap_execve(path, arguments, environ);
}

int wrap_execvpe(const char *file, char *const arguments[], char *const variables[])
{
    return execute((struct program){BY_SEARCH, file, arguments, variables, 0, 0});
}

int wrap_execvp(const char *file, char *const arguments[])
{
    return wrap_execvpe(file, arguments, environ);
}

int wrap_fexecve(int descriptor, char *const arguments[], char *const variables[])
{
    return execute((struct program){BY_DESCRIPTOR, NULL, arguments, variables, descriptor, 0});
}

int wrap_execveat(int folder, const char *path, char *const arguments[], char *const variables[],
                  int flags)
{
    return execute((struct program){BY_FOLDER, path, arguments, variables, folder, flags});
}

/* Without `program.variables`, they follow the null pointer that ends the list. */
static int execute_list(struct program program, bool lists_variables, const char *first,
                        va_list rest)
{
    va_list counted;
    size_t count = 1;
    va_copy(counted, rest);
    for (const char *argument = first; argument; argument = va_arg(counted, const char *))
        count++;
    va_end(counted);
    char *arguments[count];
    arguments[0] = (char *)first;
    for (size_t i = 1; i < count; i++)
        arguments[i] = va_arg(rest, char *);
    program.arguments = arguments;
    program.variables = lists_variables ? va_arg(rest, char *const *) : environ;
    return execute(program);
}

#define DEFINE_LIST_WRAPPER(function, how, lists_variables)                                        \
    int wrap_##function(const char *name, const char *first, ...)                                  \
    {                                                                                              \
        va_list rest;                                                                              \
        va_start(rest, first);                                                                     \
        struct program program = {.named = (how), .name = name};                                   \
        int result = execute_list(program, lists_variables, first, rest);                          \
        va_end(rest);                                                                              \
        return result;                                                                             \
    }

DEFINE_LIST_WRAPPER(execl, BY_PATH, false)
DEFINE_LIST_WRAPPER(execle, BY_PATH, true)
DEFINE_LIST_WRAPPER(execlp, BY_SEARCH, false)

#define DEFINE_SPAWN_WRAPPER(function)                                                             \
    int wrap_##function(pid_t *pid, const char *name, const posix_spawn_file_actions_t *actions,   \
                        const posix_spawnattr_t *attributes, char *const arguments[],              \
                        char *const variables[])                                                   \
    {                                                                                              \
        struct launch launch = launch_begin();                                                     \
        pid_t child = 0;                                                                           \
        int error = library.real.function(&child, name, actions, attributes, arguments,            \
                                          ADAPTED(variables, launch));                             \
        if (!error)                                                                                \
            launch_name_process(&launch, child);                                                   \
        if (!error && pid)                                                                         \
            *pid = child;                                                                          \
        launch_end(&launch, error == 0);                                                           \
        return error;                                                                              \
    }

DEFINE_SPAWN_WRAPPER(posix_spawn)
DEFINE_SPAWN_WRAPPER(posix_spawnp)

/* system and popen can only pass on `environ` itself. Other threads may be reading the old list,
 * so it stays. */
static void adapt_own_environment(const struct launch *launch)
{
    GUARDED();
    size_t size = environment_space(environ, launch->events_path);
    void *space = size ? region_map(size) : NULL;
    if (!space)
        return;
    environ = environment_adapt(environ, launch->events_path, space);
    library.inherited_path = environment_get(environ, CONTROL_EVENTS_VARIABLE);
}

int wrap_system(const char *command)
{
    struct launch launch = launch_begin();
    adapt_own_environment(&launch);
    int status = library.real.system(command);
    launch_end(&launch, status != -1);
    return status;
}

FILE *wrap_popen(const char *command, const char *mode)
{
    struct launch launch = launch_begin();
    adapt_own_environment(&launch);
    FILE *stream = library.real.popen(command, mode);
    if (stream)
        launch_name_process(&launch, 0);
    launch_end(&launch, stream);
    return stream;
}

WRAPPED_PROGRAMS(WRAPPED_EXPORT)
