/* The inside of a session, for the files of engine/. */
#pragma once

#include "collector/live/heap_reports.h"
#include "collector/live/live.h"
#include "debugger/control/family.h"
#include "debugger/events/handler.h"
#include "debugger/natvis/natvis.h"
#include "debugger/values/expression.h"
#include "engine/focus.h"
#include "engine/variables.h"

/* Tells one stop of one thread from another. */
struct thread_position {
    const struct process *process;
    pid_t tid;
    uint64_t pc, stack_pointer;
};

struct thread_stack {
    int thread;
    struct stack *stack;
};

/* What the user is looking at; see focus.c. */
struct focus {
    struct thread_position position; /* for which the choices below were made */
    unsigned number;                 /* see session_focus_number() */
    bool has_index;                  /* a frame has been chosen */
    size_t index;
    bool has_scope;
    struct scope scope;
    const char *caller; /* see session_focused_caller() */
    bool has_source;
    struct source_position source;
    size_t index_at_stop; /* the `native_index` of the frame that the last stop made current */
    bool hides_python;

    uint64_t generation; /* of the process, when `stacks` were made */
    ARRAY(struct thread_stack) stacks;
};

/* The call that `stop slow` or `when slow` has just reported. */
struct slow_call {
    pid_t tid; /* 0 if there is none */
    uint64_t start_ns, wall_ns;
};

/* The values that have a handle; see variables.c. */
struct variable_table {
    ARRAY(struct held_variable *) held; /* in the order of their handles */
    variable_handle last_handle;
    /* For the variables of frames. An expression has its own. */
    struct type_pool types;
    struct value_context values;
};

/* The inclusive costs of the lines of one file, kept until the target next runs. */
struct line_costs {
    char *file;
    uint64_t generation;
    unsigned experiment;
    struct grouping by_line;
    int metric; /* -1 if the file has no cost */
    enum metric_unit unit;
    double total;
};

/* See costs.c. */
struct cost_meter {
    bool is_off;
    bool is_narrowed;
    int64_t heap_bytes;  /* that were live at the last resumption */
    unsigned experiment; /* in which `heap_bytes` was read, or 0 */
    struct line_costs lines;
};

/* See user_variables.c. */
struct user_variables {
    struct convenience *convenience;
    const char *(*find)(void *context, const char *name); /* the front end's variables */
    int hit_handler;
    uint64_t result_number;
};

struct session {
    struct session_options options;
    struct notifier notifier;
    struct debugger *debugger;
    struct handler_set *handlers;
    struct live *live;
    struct sanitizers *sanitizers;
    struct source_files *sources;
    struct table checked_sources; /* the source files whose age has been checked */
    unsigned stop_number;     /* counts stops and actions; handles from an earlier one are stale */
    enum fork_mode fork_mode; /* session_continue() may override it for one run */

    struct focus focus;
    struct variable_table variables;
    struct natvis_library natvis;
    struct user_variables user;
    struct slow_call slow_call;
    struct cost_meter costs;
};

/* session.c */

void session_send_event(const struct session *session, struct session_event event);

/* For a change of the current process: makes handles stale, and chooses the focus anew. */
void session_refocus(struct session *session);

/* process_list.c */

/* Its data is the session. */
extern const struct observer process_list_observer;

/* focus.c */

/* Forgets the chosen frame, scope and source position, and the unwound stacks. */
void focus_reset(struct focus *focus);

/* Chooses the frame to look at after a stop or for an action, by what caused it. */
void focus_on_causes(struct session *session, const struct stop_cause *causes, size_t count);

/* The stack of a stopped thread, and the current frame, which is NULL without a stopped thread.
 * They last until the generation of the process changes. */
struct stack *focus_stack(struct session *session, struct thread *thread);
const struct frame *focus_frame(struct session *session);

/* A stack with the same frames as focus_stack() has, which the caller owns. */
struct stack *focus_create_stack(const struct session *session, struct thread *thread);

/* Where names are looked up: the chosen function or file, or else the current frame. */
struct scope focus_scope(struct session *session);

/* frames.c */

MUST_USE struct error *frames_find(struct session *session, struct frame_handle handle,
                                   const struct frame **result);
struct frame_info frames_describe(const struct session *session, const struct frame *frame);

/* variables.c */

/* Where an expression is read, for `handle` as in session_evaluate(). `*frame` may be NULL. */
MUST_USE struct error *variables_find_scope(struct session *session,
                                            const struct frame_handle *handle,
                                            const struct frame **frame, struct scope *scope);

/* The value lasts as long as its handle. */
MUST_USE struct error *variables_value(struct session *session, variable_handle handle,
                                       struct value *result);

/* user_variables.c */

void user_variables_init(struct session *session);
void user_variables_deinit(struct session *session);
void user_variables_note_causes(struct session *session, const struct stop_cause *causes,
                                size_t count);

/* thread_list.c */

MUST_USE struct error *threads_find(struct session *session, int number, struct thread **result);

/* costs.c */

/* Its data is the session. It must be subscribed after `live` has subscribed. */
extern const struct observer costs_observer;
void costs_forget_lines(struct session *session);
