/* Events in the life of the process: signals, libraries, threads, time, exec and exit. */
#include "common/clock.h"
#include "debugger/control/observer.h"
#include "debugger/events/handler.h"

#include <sys/wait.h>

#define TRIGGER(handler, thread, ...)                                                              \
    handler_trigger(handler, thread, &(struct stop_cause){.fields = {__VA_ARGS__}})

static bool wants_number(const struct handler *handler, int number)
{
    return !handler->request.event.has_number || handler->request.event.number == number;
}

static struct error *create_signal(struct handler *handler)
{
    if (handler->request.event.number == SIGKILL)
        return error_of_kind(ERROR_USAGE,
                             "KILL cannot be caught; \"exit\" is the event for the program's end");
    return NULL;
}

static bool on_signalled(void *handler, struct thread *thread, const siginfo_t *signal)
{
    if (!handler_is_enabled(handler) || !wants_number(handler, signal->si_signo))
        return false;
    if (handler_accepts(handler, thread, 0))
        handler_fire(handler, (struct pending_stop){
                                  thread, STOP_SIGNAL, .signal = *signal,
                                  .cause.fields = {CAUSE_NUMBER("number", signal->si_signo)}});
    return true;
}

/* A library goes by its path, its name, or the start of its name up to a dot. */
static bool is_library(const struct module *module, const char *wanted)
{
    const char *name = basename(wanted);
    size_t length = strlen(name);
    return strncmp(module->name, name, length) == 0 &&
           (module->name[length] == '\0' || module->name[length] == '.');
}

static void on_library(void *data, struct module *module)
{
    struct handler *handler = data;
    const char *wanted = handler->request.event.name;
    if (debugger_is_linked(handler->debugger) && (!wanted || is_library(module, wanted)))
        TRIGGER(handler, debugger_event_thread(handler->debugger),
                CAUSE_TEXT("path", module->path));
}

static void on_thread_created(void *data, struct thread *thread)
{
    struct handler *handler = data;
    if (wants_number(handler, thread->number))
        TRIGGER(handler, debugger_event_thread(handler->debugger),
                CAUSE_NUMBER("thread", thread->number), CAUSE_NUMBER("tid", thread->tid));
}

static void on_thread_exiting(void *handler, struct thread *thread)
{
    if (!thread_is_gone(thread) && thread->pending.event.voluntary &&
        wants_number(handler, thread->number))
        TRIGGER(handler, thread, CAUSE_NUMBER("thread", thread->number),
                CAUSE_NUMBER("tid", thread->tid));
}

static void on_exiting(void *handler, struct thread *thread, int status)
{
    if (WIFEXITED(status) && wants_number(handler, WEXITSTATUS(status)))
        TRIGGER(handler, thread, CAUSE_NUMBER("code", WEXITSTATUS(status)));
}

static void on_forked(void *handler, struct thread *parent, pid_t child)
{
    TRIGGER(handler, parent, CAUSE_NUMBER("child", child));
}

static void on_executed(void *handler, struct process *process)
{
    TRIGGER(handler, process->threads[0],
            CAUSE_TEXT("path", process->modules ? process->modules->path : "??"));
}

/* Counts only the time for which the program is let run. */
struct run_timer {
    uint64_t left_ns, resumed_ns;
    struct loop_source *source; /* NULL while the program is stopped */
};

static void pause_timer(void *handler)
{
    struct run_timer *timer = ((struct handler *)handler)->state;
    if (!timer || !timer->source)
        return;
    loop_remove(TAKE(timer->source));
    timer->left_ns -= MIN(timer->left_ns - 1, clock_now_ns() - timer->resumed_ns);
}

static void reset_timer(struct handler *handler)
{
    pause_timer(handler);
    ((struct run_timer *)handler->state)->left_ns = handler->request.event.time_ns;
}

static void on_timer(void *data);

static void resume_timer(void *data)
{
    struct handler *handler = data;
    struct run_timer *timer = handler->state;
    pause_timer(handler);
    timer->resumed_ns = clock_now_ns();
    timer->source =
        loop_add_timer(debugger_loop(handler->debugger), timer->left_ns, on_timer, handler);
}

static void on_timer(void *data)
{
    struct handler *handler = data;
    struct debugger *debugger = handler->debugger;
    pause_timer(handler);
    if (debugger_state(debugger) == RUN_IDLE || !debugger_is_live(debugger))
        return;
    reset_timer(handler);
    resume_timer(handler);
    struct thread *thread =
        process_thread_by_number(debugger_process(debugger), handler->request.thread);
    TRIGGER(handler, thread ?: debugger_thread(debugger),
            CAUSE_NUMBER("period_ns", handler->request.event.time_ns));
}

static void on_timer_stopped(void *handler, UNUSED const struct stop *stop)
{
    pause_timer(handler);
}

static void on_timer_started(void *handler, UNUSED struct process *process,
                             UNUSED enum start_origin origin)
{
    reset_timer(handler);
}

static struct error *create_timer(struct handler *handler)
{
    if (handler->request.event.time_ns < NS_PER_MS)
        return error_of_kind(ERROR_USAGE, "a timer takes 1 ms or more");
    handler->state = memory_allocate(sizeof(struct run_timer));
    reset_timer(handler);
    if (debugger_state(handler->debugger) != RUN_IDLE)
        resume_timer(handler);
    return NULL;
}

static void destroy_timer(struct handler *handler)
{
    pause_timer(handler);
}

#define OBSERVES(...)                                                                              \
    .observer = &(const struct observer)                                                           \
    {                                                                                              \
        __VA_ARGS__                                                                                \
    }

/* Kind                    Takes                          Fields of its cause
 * sig                     `number`                       number
 * dlopen, dlclose         `name`, or none for any        path
 * thr_create, thr_exit    `number`, or none for any      thread, tid
 * fork                                                   child
 * exec                                                   path
 * timer                   `time_ns`                      period_ns
 * exit                    `number`, or none for any      code */
const struct event_kind process_events[] = {
    {"sig", EVENT_NEEDS_NUMBER, create_signal, OBSERVES(.signalled = on_signalled)},
    {"dlopen", OBSERVES(.module_loaded = on_library)},
    {"dlclose", OBSERVES(.module_unloaded = on_library)},
    {"thr_create", OBSERVES(.thread_created = on_thread_created)},
    {"thr_exit", OBSERVES(.thread_exiting = on_thread_exiting)},
    {"fork", OBSERVES(.forked = on_forked)},
    {"exec", OBSERVES(.executed = on_executed)},
    {"timer", .create = create_timer, .destroy = destroy_timer,
     OBSERVES(.started = on_timer_started, .resuming = resume_timer, .stopped = on_timer_stopped,
              .held = pause_timer, .released = resume_timer)},
    {"exit", OBSERVES(.exiting = on_exiting)},
    {0},
};
