/* Events in the life of the process: signals, libraries, threads, time, exec and exit. */
#include "common/clock.h"
#include "common/text.h"
#include "debugger/events/hooks.h"
#include "debugger/process/signals.h"

#include <sys/wait.h>

/* The state of every kind here. */
struct listener {
    const struct observer *observer;
    int number; /* of a signal, a thread or an exit code; -1 for any */
    char *library;
    uint64_t period_ns;
    uint64_t left_ns, resumed_ns;
    struct loop_source *timer;
};

static struct error *start_listening(struct handler *handler, struct listener listener)
{
    handler->state = memory_copy(&listener, sizeof listener);
    if (listener.observer)
        debugger_subscribe(handler->debugger, listener.observer, handler);
    return NULL;
}

static void stop_listening(struct handler *handler)
{
    struct listener *listener = handler->state;
    debugger_unsubscribe(handler->debugger, listener->observer, handler);
    loop_remove(listener->timer);
    free(listener->library);
    free(listener);
}

static bool wants_number(const struct handler *handler, int number)
{
    const struct listener *listener = handler->state;
    return listener->number < 0 || listener->number == number;
}

/* For the kinds that take nothing but an optional number, such as 3 or t@3. */
static struct error *listen_for_number(struct handler *handler, const struct observer *observer,
                                       size_t count, char *const *words)
{
    uint64_t number = 0;
    if (count > 1)
        return handler_usage_error(handler);
    if (count)
        TRY(units_parse_count(words[0] + (text_starts_with(words[0], "t@") ? 2 : 0), 0, INT_MAX,
                              &number));
    return start_listening(
        handler, (struct listener){.observer = observer, .number = count ? (int)number : -1});
}

static struct error *create_signal(struct handler *handler, size_t count, char *const *words)
{
    struct listener listener = {0};
    if (count != 1)
        return handler_usage_error(handler);
    TRY(signals_parse(words[0], &listener.number));
    if (listener.number == SIGKILL)
        return error_format("KILL cannot be caught; \"exit\" is the event for the program's end");
    return start_listening(handler, listener);
}

bool process_events_signal(struct debugger *debugger, struct thread *thread,
                           const siginfo_t *signal)
{
    bool found = false;
    struct handler *handler;
    for (int id = 0; (handler = handler_after(debugger, id));) {
        id = handler->id;
        if (handler->kind->create != create_signal || !handler->enabled ||
            !wants_number(handler, signal->si_signo))
            continue;
        found = true;
        if (!handler_accepts(handler, thread, 0))
            continue;
        struct report report = {.thread = thread, .reason = STOP_SIGNAL, .signal = *signal};
        if (handler->action == HANDLER_TRACE)
            report.message = string_format("signal %s", signals_name(signal->si_signo).text);
        handler_fire(handler, report);
    }
    return found;
}

/* A library goes by its path, its name, or the start of its name up to a dot. */
static bool is_library(const struct module *module, const char *wanted)
{
    const char *slash = strrchr(wanted, '/'), *name = slash ? slash + 1 : wanted;
    size_t length = strlen(name);
    return strncmp(module->name, name, length) == 0 &&
           (module->name[length] == '\0' || module->name[length] == '.');
}

static void announce_library(struct handler *handler, const struct module *module, const char *verb)
{
    const struct listener *listener = handler->state;
    if (!handler->debugger->is_linked ||
        (listener->library && !is_library(module, listener->library)))
        return;
    AUTO_FREE char *message = string_format("%s %s", verb, module->path);
    handler_trigger(handler, handler->debugger->event_thread, message);
}

static void on_library_loaded(void *data, struct module *module)
{
    announce_library(data, module, "loaded");
}

static void on_library_unloaded(void *data, struct module *module)
{
    announce_library(data, module, "unloaded");
}

static struct error *create_library(struct handler *handler, size_t count, char *const *words)
{
    static const struct observer loads = {.module_loaded = on_library_loaded},
                                 unloads = {.module_unloaded = on_library_unloaded};
    if (count > 1)
        return handler_usage_error(handler);
    return start_listening(
        handler, (struct listener){
                     .observer = strcmp(handler->kind->name, "dlopen") == 0 ? &loads : &unloads,
                     .library = count ? string_copy(words[0]) : NULL});
}

static void on_thread_created(void *data, struct thread *thread)
{
    struct handler *handler = data;
    AUTO_FREE char *message = string_format("t@%d (l@%d) is created", thread->number, thread->tid);
    if (wants_number(handler, thread->number))
        handler_trigger(handler, handler->debugger->event_thread, message);
}

static struct error *create_thread_start(struct handler *handler, size_t count, char *const *words)
{
    static const struct observer observer = {.thread_created = on_thread_created};
    return listen_for_number(handler, &observer, count, words);
}

static void on_thread_exiting(void *data, struct thread *thread)
{
    struct handler *handler = data;
    if (thread->gone || !thread->event.voluntary || !wants_number(handler, thread->number))
        return;
    AUTO_FREE char *message = string_format("t@%d (l@%d) is exiting", thread->number, thread->tid);
    handler_trigger(handler, thread, message);
}

static struct error *create_thread_end(struct handler *handler, size_t count, char *const *words)
{
    static const struct observer observer = {.thread_exiting = on_thread_exiting};
    return listen_for_number(handler, &observer, count, words);
}

static void on_exiting(void *data, struct thread *thread, int status)
{
    struct handler *handler = data;
    if (!WIFEXITED(status) || !wants_number(handler, WEXITSTATUS(status)))
        return;
    AUTO_FREE char *message = string_format("exiting with code %d", WEXITSTATUS(status));
    handler_trigger(handler, thread, message);
}

static struct error *create_exit(struct handler *handler, size_t count, char *const *words)
{
    static const struct observer observer = {.exiting = on_exiting};
    return listen_for_number(handler, &observer, count, words);
}

static void on_forked(void *data, struct thread *parent, pid_t child)
{
    AUTO_FREE char *message = string_format("forked process %d", child);
    handler_trigger(data, parent, message);
}

static void on_executed(void *data, struct process *process)
{
    AUTO_FREE char *message =
        string_format("executing %s", process->modules ? process->modules->path : "??");
    handler_trigger(data, process->threads[0], message);
}

static struct error *create_fork_or_exec(struct handler *handler, size_t count,
                                         UNUSED char *const *words)
{
    static const struct observer forks = {.forked = on_forked}, execs = {.executed = on_executed};
    if (count)
        return handler_usage_error(handler);
    return start_listening(
        handler,
        (struct listener){.observer = strcmp(handler->kind->name, "fork") == 0 ? &forks : &execs});
}

/* A timer counts the time for which the program has been let run. */

static void pause_timer(struct listener *listener)
{
    if (!listener->timer)
        return;
    loop_remove(TAKE(listener->timer));
    listener->left_ns -= MIN(listener->left_ns - 1, clock_now_ns() - listener->resumed_ns);
}

static void on_timer(void *data);

static void resume_timer(void *data)
{
    struct handler *handler = data;
    struct listener *listener = handler->state;
    pause_timer(listener);
    listener->resumed_ns = clock_now_ns();
    listener->timer = loop_add_timer(handler->debugger->loop, listener->left_ns, on_timer, handler);
}

static void on_timer(void *data)
{
    struct handler *handler = data;
    struct listener *listener = handler->state;
    struct debugger *debugger = handler->debugger;
    pause_timer(listener);
    if (!debugger->depth || !debugger_is_live(debugger))
        return;
    listener->left_ns = listener->period_ns;
    resume_timer(handler);
    struct thread *thread = process_thread_by_number(debugger->process, handler->thread_number);
    AUTO_FREE char *message =
        string_format("the timer of %s has expired", units_format_time(listener->period_ns).text);
    handler_trigger(handler, thread ? thread : debugger->thread, message);
}

static void on_timer_held(void *data)
{
    pause_timer(((struct handler *)data)->state);
}

static void on_timer_stopped(void *data, UNUSED const struct stop *stop)
{
    on_timer_held(data);
}

static void on_timer_started(void *data, UNUSED struct process *process)
{
    struct listener *listener = ((struct handler *)data)->state;
    pause_timer(listener);
    listener->left_ns = listener->period_ns;
}

static struct error *create_timer(struct handler *handler, size_t count, char *const *words)
{
    static const struct observer observer = {.started = on_timer_started,
                                             .resuming = resume_timer,
                                             .stopped = on_timer_stopped,
                                             .held = on_timer_held,
                                             .released = resume_timer};
    struct listener listener = {.observer = &observer};
    if (count != 1)
        return handler_usage_error(handler);
    TRY(units_parse_time(words[0], NS_PER_S, 0, &listener.period_ns));
    if (listener.period_ns < NS_PER_MS)
        return error_format("a timer takes 1 ms or more");
    listener.left_ns = listener.period_ns;
    TRY(start_listening(handler, listener));
    if (handler->debugger->depth)
        resume_timer(handler);
    return NULL;
}

const struct event_kind process_events[] = {
    {"sig", "SIGNAL", create_signal, NULL, stop_listening},
    {"dlopen", "[LIBRARY]", create_library, NULL, stop_listening},
    {"dlclose", "[LIBRARY]", create_library, NULL, stop_listening},
    {"thr_create", "[THREAD]", create_thread_start, NULL, stop_listening},
    {"thr_exit", "[THREAD]", create_thread_end, NULL, stop_listening},
    {"fork", "", create_fork_or_exec, NULL, stop_listening},
    {"exec", "", create_fork_or_exec, NULL, stop_listening},
    {"timer", "SECONDS", create_timer, NULL, stop_listening},
    {"exit", "[CODE]", create_exit, NULL, stop_listening},
    {0},
};
