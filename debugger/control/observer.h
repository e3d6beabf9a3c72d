/* How handlers, extensions and the engine follow the debugger's events. */
#pragma once

#include "common/os/launch.h"
#include "debugger/control/debugger.h"

enum start_origin { START_LAUNCHED, START_ATTACHED, START_FOLLOWED };

/* Each value asks for more lines than the one before. */
enum line_interest { LINES_UNWANTED, LINES_OF_FRAME, LINES_OF_CALLEES };

/* Every member may be NULL. Observers are called in the order of their subscription. */
struct observer {
    /* Another program has been loaded in place of an earlier one. */
    void (*program_replaced)(void *data);
    /* `launch` is a copy for this run alone, and may be changed. An error cancels the run. */
    struct error *(*launching)(void *data, struct launch *launch);
    /* The run was cancelled, or exec failed: `started` will not follow `launching`. */
    void (*launch_failed)(void *data);
    /* Just after the exec of a launch, before any instruction has run; after an attach; or on
     * moving to the child of a fork. */
    void (*started)(void *data, struct process *process, enum start_origin origin);
    /* The libraries that the program starts with are loaded and relocated; also after exec. */
    void (*linked)(void *data, struct process *process);

    /* The user resumes the process. All threads are still stopped; calls are allowed. */
    void (*resuming)(void *data);
    /* Threads are about to resume, and the process is new, has a new thread, or somebody has called
     * debugger_request_arming(). Some threads may be running; no call is allowed. */
    void (*arming)(void *data, struct process *process);
    /* The user gets control of a live process, all threads being stopped. That includes
     * an attach. Hits that resume by themselves, and actions, do not count. */
    void (*stopped)(void *data, const struct stop *stop);

    /* Around each thread_call(). */
    void (*calling)(void *data, struct thread *thread);
    void (*called)(void *data);

    /* The module is mapped, but may not be relocated or initialized yet. */
    void (*module_loaded)(void *data, struct module *module);
    /* The module is about to be freed: after dlclose or exec, or with its process. */
    void (*module_unloaded)(void *data, struct module *module);

    void (*thread_created)(void *data, struct thread *thread);
    /* Once for each thread, also at a detach. It is stopped, unless it is gone already. */
    void (*thread_exiting)(void *data, struct thread *thread);

    /* A fork or vfork. The child has not run yet; the fork mode says what becomes of it. */
    void (*forked)(void *data, struct thread *parent, pid_t child);
    /* Another process is debugged too, and is current. If it `was_forked`, it has its parent's
     * modules and breakpoints, and no `module_loaded` or `linked` is sent for those. */
    void (*process_joined)(void *data, struct process *process, bool was_forked);
    /* For each live process, the last included: it has ended or has been detached from. */
    void (*process_left)(void *data, struct process *process, const struct stop *how);
    /* A child runs free, and such a child has died of `signal`. */
    void (*child_let_go)(void *data, pid_t child, bool shares_memory);
    void (*child_killed)(void *data, pid_t child, int signal);
    /* The process runs a new program, with one thread and new modules. */
    void (*executed)(void *data, struct process *process);

    /* Whether a signal is a tool's and not the program's. If any returns true, the signal is passed
     * on, whatever `catch` and `stop sig` say. Not asked about the debugger's own traps. */
    bool (*signal)(void *data, struct thread *thread, const siginfo_t *signal);
    /* Told of each other signal. If any returns true, `catch` does not apply to the signal. */
    bool (*signalled)(void *data, struct thread *thread, const siginfo_t *signal);

    /* `slots` is a mask, as from watch_acquire(). */
    void (*watchpoint_hit)(void *data, struct thread *thread, unsigned slots);

    /* Threads stop at their system calls only while some observer wants that. */
    bool (*wants_syscalls)(void *data);
    void (*syscall)(void *data, struct thread *thread, bool is_entry);

    /* While some observer wants its lines, the current thread is stepped in place of running. */
    enum line_interest (*wants_lines)(void *data, struct thread *thread);
    void (*line_reached)(void *data, struct thread *thread, unsigned unentered_inlines);

    /* The process is about to end, by itself or by debugger_kill(); /proc and memory are still
     * readable. Not guaranteed after a SIGKILL from elsewhere. */
    void (*exiting)(void *data, struct thread *thread, int wait_status);
    /* The last process has ended: the reason is STOP_EXITED or STOP_KILLED. */
    void (*exited)(void *data, const struct stop *stop);
    /* The process is about to be released. All threads are stopped; calls are allowed. */
    void (*detaching)(void *data, struct process *process);

    /* Around `acting` and debugger_hold(): the process stands still, though the user does
     * not have control. */
    void (*held)(void *data);
    void (*released)(void *data);
    /* The other processes stand still too, if some observer wants that. */
    bool (*wants_family_held)(void *data);
    /* A pending stop that is an action has its turn. All threads are stopped, and `thread` is
     * current. */
    void (*acting)(void *data, struct thread *thread, const struct stop_cause *cause);
    /* Something that the user should know, and that fails no command. */
    void (*warning)(void *data, const char *message);
};

/* `observer` must outlive the subscription. */
void debugger_subscribe(struct debugger *debugger, const struct observer *observer, void *data);

/* As debugger_subscribe(), for the events of one process. `*number` is read at each event. */
void debugger_subscribe_to_process(struct debugger *debugger, const struct observer *observer,
                                   void *data, const int *number);
void debugger_unsubscribe(struct debugger *debugger, const struct observer *observer, void *data);

/* Has `arming` sent for each process before any of its threads next resumes. */
void debugger_request_arming(struct debugger *debugger);

/* Passes the message of `error` to the `warning` observers and frees it. Accepts NULL. */
void debugger_warn(struct debugger *debugger, struct error *error);
