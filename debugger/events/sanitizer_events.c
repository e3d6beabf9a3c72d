/* A report is noticed when its heading is printed. It is complete when the thread is back in the
 * program's own code, or is about to end the process. */
#include "debugger/events/sanitizer_events.h"

#include "common/symbols/symbols.h"
#include "debugger/control/breakpoint.h"
#include "debugger/control/observer.h"
#include "debugger/control/return_watch.h"
#include "debugger/events/sanitizer_runtime.h"
#include "debugger/process/interlude.h"
#include "debugger/process/syscall.h"

#include <sys/syscall.h>

#define KIND "sanitizer"

enum { HEADING_BYTES = 256 };

struct open_report {
    struct sanitizers *sanitizers;
    struct thread *thread;
    struct sanitizer_fault fault;
    struct return_watch *watch;
};

struct sanitizers {
    struct debugger *debugger;
    struct handler_set *handlers;
    bool (*is_recording_races)(void *data);
    void *data;
    enum sanitizer_stops stops;
    ARRAY(struct breakpoint *) hooks;
    ARRAY(struct open_report *) reports;
    ARRAY(pid_t) stopped; /* the processes of this run that have had their first report */
};

static struct open_report *find_report(const struct sanitizers *sanitizers,
                                       const struct thread *thread)
{
    ARRAY_FOREACH(report, &sanitizers->reports)
        if ((*report)->thread == thread)
            return *report;
    return NULL;
}

static void drop_report(struct open_report *report)
{
    ARRAY_REMOVE_IF(each, &report->sanitizers->reports, *each == report);
    return_watch_cancel(report->watch);
    free(report);
}

static struct handler *handler_of_kind(const struct sanitizers *sanitizers, const char *kind,
                                       int after)
{
    struct handler *handler = handler_after(sanitizers->handlers, after);
    while (handler && (strcmp(handler->kind->name, kind) != 0 || !handler_is_enabled(handler)))
        handler = handler_after(sanitizers->handlers, handler->id);
    return handler;
}

static bool stops_by_itself(const struct sanitizers *sanitizers, const struct thread *thread,
                            const struct sanitizer_fault *fault)
{
    if (strcmp(fault->tool, "ThreadSanitizer") == 0 &&
        (handler_of_kind(sanitizers, "race", 0) ||
         sanitizers->is_recording_races(sanitizers->data)))
        return false;
    ARRAY_FOREACH(pid, &sanitizers->stopped)
        if (*pid == thread->process->pid && sanitizers->stops == SANITIZER_STOPS_FIRST)
            return false;
    return sanitizers->stops != SANITIZER_STOPS_NEVER;
}

static void complete_report(struct open_report *report, bool is_fatal)
{
    struct sanitizers *sanitizers = report->sanitizers;
    struct thread *thread = report->thread;
    struct sanitizer_fault fault = report->fault;
    drop_report(report);
    AUTO_STACK struct stack *stack = stack_create(thread, 0);
    const struct frame *frame = sanitizer_user_frame(stack);
    struct stop_cause cause = {
        KIND, .fields = {CAUSE_TEXT("sanitizer", fault.tool), CAUSE_TEXT("fault", fault.kind),
                         CAUSE_FLAG("is_fatal", is_fatal),
                         CAUSE_NUMBER("frame_index", frame ? frame->index : 0)}};
    struct handler *handler = handler_of_kind(sanitizers, KIND, 0);
    if (!handler && stops_by_itself(sanitizers, thread, &fault)) {
        ARRAY_PUSH(&sanitizers->stopped, thread->process->pid);
        debugger_request_stop(sanitizers->debugger, thread, &cause);
    }
    for (; handler; handler = handler_of_kind(sanitizers, KIND, handler->id))
        handler_trigger(handler, thread, &cause);
}

static void on_return(void *data, struct thread *thread)
{
    struct open_report *report = data;
    report->watch = NULL;
    if (thread)
        complete_report(report, false);
    else
        drop_report(report);
}

static void open_report(struct sanitizers *sanitizers, struct thread *thread,
                        const struct sanitizer_fault *fault)
{
    struct open_report *report = memory_allocate(sizeof *report);
    *report = (struct open_report){.sanitizers = sanitizers, .thread = thread, .fault = *fault};
    ARRAY_PUSH(&sanitizers->reports, report);
    AUTO_STACK struct stack *stack = stack_create(thread, 0);
    const struct frame *frame = sanitizer_user_frame(stack);
    while (frame && frame->kind == FRAME_TAIL_CALL)
        frame = stack_frame(stack, frame->index + 1);
    if (frame && !frame->registers.is_innermost)
        error_destroy(return_watch_create(sanitizers->debugger, thread, frame->pc,
                                          frame->registers.value[REGISTER_SP], on_return, report,
                                          &report->watch));
}

static bool wants_report(const struct sanitizers *sanitizers, const struct thread *thread,
                         const struct sanitizer_fault *fault)
{
    return !find_report(sanitizers, thread) && !debugger_is_calling(sanitizers->debugger, thread) &&
           (handler_of_kind(sanitizers, KIND, 0) || stops_by_itself(sanitizers, thread, fault));
}

static void on_print(void *sanitizers, struct thread *thread)
{
    char text[HEADING_BYTES] = "";
    struct sanitizer_fault fault;
    struct open_report *report = find_report(sanitizers, thread);
    process_read_some(thread->process, thread_register(thread, registers_argument(0)), text,
                      sizeof text - 1);
    if (report && sanitizer_read_summary(text, &fault))
        report->fault = fault;
    else if (sanitizer_read_heading(text, &fault) && wants_report(sanitizers, thread, &fault))
        open_report(sanitizers, thread, &fault);
}

static void on_undefined_behavior(void *sanitizers, struct thread *thread)
{
    struct sanitizer_fault fault = {0};
    if (!wants_report(sanitizers, thread, &fault))
        return;
    sanitizer_ask_undefined_behavior(thread, &fault);
    if (!thread_is_gone(thread))
        open_report(sanitizers, thread, &fault);
}

/* A thread can have only one tracer, and the leak check needs to be that. */
static void on_leak_check(void *data, struct thread *thread)
{
    struct sanitizers *sanitizers = data;
    debugger_hold(sanitizers->debugger);
    if (!thread_is_gone(thread))
        debugger_warn(sanitizers->debugger,
                      error_prefix(interlude_run(thread), "cannot let LeakSanitizer run"));
}

/* The hooks are tied to the name of their file, and so hold in every process of the run. */
static void add_hook(struct sanitizers *sanitizers, const struct module *module, uint64_t address,
                     breakpoint_callback *callback)
{
    struct place place = {.kind = PLACE_ADDRESS, .address = address, .name = module->name};
    struct breakpoint *hook;
    ARRAY_FOREACH(known, &sanitizers->hooks)
        if ((*known)->place.address == address && strcmp((*known)->place.name, module->name) == 0)
            return;
    struct error *error =
        breakpoint_create(sanitizers->debugger, &place, callback, sanitizers, &hook);
    if (!error)
        ARRAY_PUSH(&sanitizers->hooks, hook);
    debugger_warn(sanitizers->debugger, error);
}

static void on_module_loaded(void *data, struct module *module)
{
    static const struct {
        const char *name;
        breakpoint_callback *callback;
    } hooks[] = {{"__sanitizer_on_print", on_print},
                 {"__ubsan_on_report", on_undefined_behavior},
                 {SANITIZER_STOP_THE_WORLD, on_leak_check}};
    struct sanitizers *sanitizers = data;
    struct module *program = module->process->modules;
    struct symbols *runtime = sanitizer_is_in_module(module) ? module_symbols(module) : NULL;
    for (size_t index = 0; runtime && index < COUNT_OF(hooks); index++) {
        struct symbols_symbol symbol;
        /* The program may have a hook of its own, which takes the place of the runtime's. */
        if (module_symbols(program) &&
            symbols_find_export(module_symbols(program), hooks[index].name, &symbol))
            add_hook(sanitizers, program, symbol.address, hooks[index].callback);
        else if (symbols_find_symbol(runtime, hooks[index].name, &symbol))
            add_hook(sanitizers, module, symbol.address, hooks[index].callback);
    }
    if (runtime && module != program && sanitizer_hides_leak_check(runtime))
        debugger_warn(
            sanitizers->debugger,
            error_format("%s is stripped, so its leak check will fail under cdbx; install "
                         "its debug symbols, or use \"setenv LSAN_OPTIONS detect_leaks=0\"",
                         module->name));
}

static void forget_run(void *data)
{
    struct sanitizers *sanitizers = data;
    ARRAY_FOREACH(hook, &sanitizers->hooks)
        breakpoint_destroy(*hook);
    ARRAY_DEINIT(&sanitizers->hooks);
    ARRAY_DEINIT(&sanitizers->stopped);
}

static struct error *on_launching(void *data, struct launch *launch)
{
    struct sanitizers *sanitizers = data;
    struct symbols *program = module_symbols(debugger_process(sanitizers->debugger)->modules);
    const char *address = launch_variable(launch, "ASAN_OPTIONS") ?: "",
               *leak = launch_variable(launch, "LSAN_OPTIONS") ?: "";
    forget_run(sanitizers);
    if (!sanitizer_is_in_program(program) || !sanitizer_hides_leak_check(program) ||
        strstr(address, "detect_leaks") || strstr(leak, "detect_leaks"))
        return NULL;
    AUTO_FREE char *options = string_format("detect_leaks=0:%s", leak);
    launch_set_variable(launch, "LSAN_OPTIONS", options);
    debugger_warn(sanitizers->debugger,
                  error_format("the leak check is off, as it cannot work under cdbx in a stripped "
                               "program"));
    return NULL;
}

static void on_exited(void *sanitizers, UNUSED const struct stop *stop)
{
    forget_run(sanitizers);
}

static void on_thread_exiting(void *sanitizers, struct thread *thread)
{
    struct open_report *report = find_report(sanitizers, thread);
    if (report)
        drop_report(report);
}

static bool wants_syscalls(void *sanitizers)
{
    return ((struct sanitizers *)sanitizers)->reports.count > 0;
}

static void on_syscall(void *sanitizers, struct thread *thread, bool is_entry)
{
    struct open_report *report = is_entry ? find_report(sanitizers, thread) : NULL;
    long number = report ? syscall_number(thread) : -1;
    if (number == SYS_exit_group ||
        (number == SYS_tgkill && thread_register(thread, registers_syscall_argument(2)) == SIGABRT))
        complete_report(report, true);
}

static const struct observer observer = {.program_replaced = forget_run,
                                         .launching = on_launching,
                                         .module_loaded = on_module_loaded,
                                         .thread_exiting = on_thread_exiting,
                                         .wants_syscalls = wants_syscalls,
                                         .syscall = on_syscall,
                                         .exited = on_exited};

/* It takes no arguments. Its cause has sanitizer, fault, is_fatal, and frame_index for the
 * program's innermost frame. */
static const struct event_kind sanitizer_event = {.name = KIND};

struct sanitizers *sanitizers_create(struct debugger *debugger, struct handler_set *handlers,
                                     bool (*is_recording_races)(void *data), void *data)
{
    struct sanitizers *sanitizers = memory_allocate(sizeof *sanitizers);
    *sanitizers = (struct sanitizers){.debugger = debugger,
                                      .handlers = handlers,
                                      .is_recording_races = is_recording_races,
                                      .data = data};
    handler_set_add_kind(handlers, &sanitizer_event, NULL);
    debugger_subscribe(debugger, &observer, sanitizers);
    return sanitizers;
}

void sanitizers_destroy(struct sanitizers *sanitizers)
{
    debugger_unsubscribe(sanitizers->debugger, &observer, sanitizers);
    forget_run(sanitizers);
    while (sanitizers->reports.count)
        drop_report(sanitizers->reports.items[0]);
    ARRAY_DEINIT(&sanitizers->reports);
    free(sanitizers);
}

void sanitizers_set_stops(struct sanitizers *sanitizers, enum sanitizer_stops stops)
{
    sanitizers->stops = stops;
}
