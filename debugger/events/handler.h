/* The user's handlers. Each waits for an event, applies its modifiers, and then stops the target or
 * has an action run. */
#pragma once

#include "debugger/control/debugger.h"
#include "debugger/events/handler_request.h"
#include "debugger/values/scope.h"

struct breakpoint;
struct handler;
struct handler_set;

/* The members of `struct event_request` without which a kind of event makes no sense. */
enum event_needs {
    EVENT_NEEDS_NAME = 1 << 0,
    EVENT_NEEDS_EXPRESSION = 1 << 1,
    EVENT_NEEDS_NUMBER = 1 << 2,
    EVENT_NEEDS_BYTES = 1 << 3,
};

/* A kind of event, such as `in` or `sig`. Extensions add their own. */
struct event_kind {
    const char *name;
    unsigned needs;
    /* Optional. Starts watching for `handler->request.event`. There may be no process yet, and the
     * handler outlives processes. May set `handler->state`. */
    struct error *(*create)(struct handler *handler);
    /* Optional. A handler starts out enabled, and its breakpoint follows it without this. */
    void (*set_enabled)(struct handler *handler, bool enabled);
    /* Optional. Also called if `create` failed, when `state` may still be NULL. */
    void (*destroy)(struct handler *handler);
    /* Optional. It is subscribed for the life of the handler, with the handler as its data. */
    const struct observer *observer;
};

/* The built-in kinds. Each table ends with an entry that has no name. */
extern const struct event_kind place_events[], line_events[], watch_events[], process_events[],
    syscall_events[];

/* Where the user is when a handler is made. */
struct handler_origin {
    const struct frame *frame; /* NULL without a stopped thread */
    struct scope scope;
};

/* What handler_probes.c and its helpers keep for a handler. */
struct handler_probing {
    uint64_t condition_changes;
    uint64_t events_seen; /* by the debugger, in all runs */
    size_t budget_number; /* its slot plus one, or 0 */
    pid_t tid;            /* of the thread that it is for */
    uint64_t thread_pointer;
    bool shares_thread_pointer;
    struct handler_means means;
};

struct handler {
    int id;
    struct handler_request request; /* owns its strings; it follows later changes */
    uint64_t count; /* of events that passed the other modifiers, since it last fired */
    int line;       /* for `at`: the line that had code when the handler was made */

    uint64_t hit_count;  /* of the events in this run that passed the condition */
    uint64_t lowest_cfa; /* events in frames deeper than this do not count */

    struct debugger *debugger;
    struct handler_set *set;
    const struct event_kind *kind;
    void *context;                       /* as given to handler_set_add_kind() */
    void *state;                         /* the kind's own; it is freed after `destroy` */
    const struct handler_origin *origin; /* only during `create` */
    /* If a kind sets this, the condition is checked against its scopes. It is destroyed after
     * `destroy`, unless that has cleared it. */
    struct breakpoint *breakpoint;
    bool fires_elsewhere; /* the breakpoint only leads to the event */
    /* Set by a kind that makes probes of its own. */
    struct handler_means (*find_means)(const struct handler *handler);
    bool fires_at_each_line;
    struct condition *condition;
    int process_number; /* of the process that was current when it was made, or 1 in a later run */
    struct handler *original; /* NULL unless this is a copy */
    struct handler_copies *copies;
    struct handler_probing probing;
    bool has_warned;
};

/* Runs the action of a `when` or `trace` handler. All threads are stopped. */
typedef void handler_actor(void *data, struct handler *handler, const struct stop_cause *cause);

struct handler_set *handler_set_create(struct debugger *debugger, handler_actor *actor, void *data);
void handler_set_destroy(struct handler_set *set);

/* `kind` and `context` must outlive the set's handlers. */
void handler_set_add_kind(struct handler_set *set, const struct event_kind *kind, void *context);

/* `request` is copied. */
struct error *handler_create(struct handler_set *set, const struct handler_request *request,
                             const struct handler_origin *origin, struct handler **result);
void handler_delete(struct handler *handler);
void handler_enable(struct handler *handler, bool enabled);

/* `text` is copied, and NULL removes the condition. After an error the old one stays. */
struct error *handler_set_condition(struct handler *handler, const char *text,
                                    const struct handler_origin *origin);

/* `body` is copied, and may be NULL. */
void handler_set_body(struct handler *handler, const char *body);

static inline bool handler_is_enabled(const struct handler *handler)
{
    return !(handler->original ?: handler)->request.is_disabled;
}

/* The handler with the lowest ID above `id`, or NULL: a walk that survives deletions. */
struct handler *handler_after(const struct handler_set *set, int id);
struct handler *handler_find(const struct handler_set *set, int id);

/* In the order of their IDs; NULL past the last. */
struct handler *handler_at(const struct handler_set *set, size_t index);

struct handler_probes *handler_set_probes(const struct handler_set *set);

/* The functions below are for the kinds of event. */

/* Says from a callback that the event happened in `thread`, which is stopped first if it is
 * running. The modifiers are applied now, and the stop or action follows when the callback has
 * returned. `cause` is copied, and need not name its kind or handler. Returns whether the handler
 * fired. */
bool handler_trigger(struct handler *handler, struct thread *thread,
                     const struct stop_cause *cause);

/* The two halves of handler_trigger(), for causes that are costly to make, or stops that need more
 * of `struct pending_stop`. */
bool handler_accepts(struct handler *handler, struct thread *thread, unsigned unentered_inlines);
void handler_fire(struct handler *handler, struct pending_stop pending);

/* Whether the modifiers that choose a process or a thread allow `thread`. */
bool handler_chooses(const struct handler *handler, const struct thread *thread);

/* Whether the modifiers that choose threads and callers allow `thread`. May stop the thread. */
bool handler_covers(const struct handler *handler, struct thread *thread);

/* Tells the user, the first time only, that `error` makes the handler miss something. Takes the
 * error, which may be NULL. */
void handler_warn(struct handler *handler, struct error *error, const char *what_is_missed);

/* For `create`: the number or address that an expression gives where the user is. */
struct error *handler_evaluate(const struct handler *handler, const char *text, uint64_t *result);

/* For `create`: makes the handler fire at the address that the event's expression gives. */
struct error *place_events_break_at_expression(struct handler *handler);

/* Whether each hit of the handler's breakpoint is its event, and has no other effect. */
bool place_events_fires_at_breakpoint(const struct handler *handler);
