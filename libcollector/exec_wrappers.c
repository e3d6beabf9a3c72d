/* Follows the target into the programs that it starts. All of this may run in a child of vfork. */
#include "common/format/system.h"
#include "libcollector/core/descendants.h"
#include "libcollector/core/global_lock.h"
#include "libcollector/core/library_thread.h"
#include "libcollector/exec_environment.h"

#include <alloca.h>
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>

/* What start_begin has done, for start_end to undo when the exec fails or the spawn returns. */
struct program_start {
    const char *events_path; /* NULL if the program will not be recorded */
    bool is_expected;
    uint64_t revealed_mask;
    pid_t pid; /* the process that will run the program, or 0 */
};

/* Whether the next program will be able to open the file. Only opening it consults Landlock and the
 * like, and only faccessat leaves out the capabilities that an ordinary user loses at an exec. */
static bool is_accessible(const char *path, int mode)
{
    if (sandbox_call(SYS_faccessat2, AT_FDCWD, (long)path, mode, 0) == -EACCES)
        return false;
    int flags = (mode & W_OK ? O_RDWR : O_RDONLY) | O_CLOEXEC;
    long descriptor = sandbox_call(SYS_openat, AT_FDCWD, (long)path, flags, 0);
    if (descriptor >= 0)
        sandbox_call(SYS_close, descriptor, 0, 0, 0);
    return descriptor >= 0 || descriptor == -EMFILE; /* The exec may close some. */
}

static struct program_start start_begin(void)
{
    struct program_start start = {0};
    library_mode();
    start.is_expected = descendants_expect_program();
    if (start.is_expected && !sandbox_forbidden_for(USE_START) &&
        is_accessible(library.binding.path, R_OK) &&
        is_accessible(library.events_path, R_OK | W_OK))
        start.events_path = library.events_path;
    start.revealed_mask = signals_reveal_mask();
    return start;
}

static void start_name_process(struct program_start *start, pid_t pid)
{
    if (!start->is_expected)
        return;
    start->pid = identity_of_process(pid);
    /* The mask has been revealed, so SIGBUS may be blocked. */
    uint64_t mask = signals_block_asynchronous();
    descendants_name_process(start->pid);
    signals_change_mask(SIG_SETMASK, mask);
}

static void start_end(const struct program_start *start, bool started)
{
    signals_conceal_mask(start->revealed_mask);
    if (start->is_expected && !started)
        descendants_end_program(start->pid);
}

/* The space is on the caller's stack, which is all that a child of vfork may take. */
#define ADAPTED(variables, start)                                                                  \
    ({                                                                                             \
        size_t size = environment_space(variables, (start).events_path);                           \
        size ? environment_adapt(variables, (start).events_path, alloca(size)) : (variables);      \
    })

struct exec_request {
    enum { BY_PATH, BY_SEARCH, BY_DESCRIPTOR, BY_FOLDER } named;
    const char *name;
    char *const *arguments, *const *variables;
    int descriptor, flags;
};

static int call_exec(const struct exec_request *program, char *const *variables)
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
    struct library_thread *thread = library_owns_memory() ? thread_enter() : NULL;
    if (!thread)
        return;
    signals_suspend_timer(thread, executing);
    if (executing) {
        names_record_all(thread);
        HOOKS_CALL(flush, thread);
        atomic_fetch_or(&thread->slot->flags, CONTROL_THREAD_EXECUTING);
    } else {
        atomic_fetch_and(&thread->slot->flags, ~(uint32_t)CONTROL_THREAD_EXECUTING);
    }
    thread_leave(thread);
}

static int execute(struct exec_request program)
{
    library_mode();
    set_executing(true);
    struct program_start start = start_begin();
    start_name_process(&start, getpid());
    uint64_t revealed_ignoring = signals_reveal_ignoring();
    int result = call_exec(&program, ADAPTED(program.variables, start));
    int error = errno;
    signals_conceal_ignoring(revealed_ignoring);
    start_end(&start, false);
    set_executing(false);
    errno = error;
    return result;
}

int wrap_execve(const char *path, char *const arguments[], char *const variables[])
{
    return execute((struct exec_request){BY_PATH, path, arguments, variables, 0, 0});
}

int wrap_execv(const char *path, char *const arguments[])
{
    return wrap_execve(path, arguments, environ);
}

int wrap_execvpe(const char *file, char *const arguments[], char *const variables[])
{
    return execute((struct exec_request){BY_SEARCH, file, arguments, variables, 0, 0});
}

int wrap_execvp(const char *file, char *const arguments[])
{
    return wrap_execvpe(file, arguments, environ);
}

int wrap_fexecve(int descriptor, char *const arguments[], char *const variables[])
{
    return execute((struct exec_request){BY_DESCRIPTOR, NULL, arguments, variables, descriptor, 0});
}

int wrap_execveat(int folder, const char *path, char *const arguments[], char *const variables[],
                  int flags)
{
    return execute((struct exec_request){BY_FOLDER, path, arguments, variables, folder, flags});
}

/* With `lists_variables`, the environment follows the null pointer that ends the arguments. */
static int execute_list(struct exec_request program, bool lists_variables, const char *first,
                        va_list more)
{
    va_list counted;
    size_t count = 1;
    va_copy(counted, more);
    for (const char *argument = first; argument; argument = va_arg(counted, const char *))
        count++;
    va_end(counted);
    char *arguments[count];
    arguments[0] = (char *)first;
    for (size_t i = 1; i < count; i++)
        arguments[i] = va_arg(more, char *);
    program.arguments = arguments;
    program.variables = lists_variables ? va_arg(more, char *const *) : environ;
    return execute(program);
}

#define DEFINE_LIST_WRAPPER(function, how, lists_variables)                                        \
    int wrap_##function(const char *name, const char *first, ...)                                  \
    {                                                                                              \
        va_list more;                                                                              \
        va_start(more, first);                                                                     \
        struct exec_request program = {.named = (how), .name = name};                              \
        int result = execute_list(program, lists_variables, first, more);                          \
        va_end(more);                                                                              \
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
        struct program_start start = start_begin();                                                \
        pid_t child = 0;                                                                           \
        int error = library.real.function(&child, name, actions, attributes, arguments,            \
                                          ADAPTED(variables, start));                              \
        if (!error)                                                                                \
            start_name_process(&start, child);                                                     \
        if (!error && pid)                                                                         \
            *pid = child;                                                                          \
        start_end(&start, error == 0);                                                             \
        return error;                                                                              \
    }

DEFINE_SPAWN_WRAPPER(posix_spawn)
DEFINE_SPAWN_WRAPPER(posix_spawnp)

/* system and popen can only pass on `environ` itself. Other threads may be reading the old list,
 * so that is left unchanged. */
static void adapt_own_environment(const struct program_start *start)
{
    GLOBAL_LOCK_SCOPE();
    size_t size = environment_space(environ, start->events_path);
    void *space = size ? system_map(size) : NULL;
    if (!space)
        return;
    environ = environment_adapt(environ, start->events_path, space);
    library.inherited_path = environment_get(environ, CONTROL_EVENTS_VARIABLE);
}

int wrap_system(const char *command)
{
    struct program_start start = start_begin();
    adapt_own_environment(&start);
    int status = library.real.system(command);
    start_end(&start, status != -1);
    return status;
}

FILE *wrap_popen(const char *command, const char *mode)
{
    struct program_start start = start_begin();
    adapt_own_environment(&start);
    FILE *stream = library.real.popen(command, mode);
    if (stream)
        start_name_process(&start, 0);
    start_end(&start, stream);
    return stream;
}

WRAPPED_PROGRAMS(WRAPPED_EXPORT)
