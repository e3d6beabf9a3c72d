/* The user's handlers: `stop`, `when` and `trace`, each an event with modifiers. */
#ifndef DEBUGGER_EVENTS_HANDLER_H
#define DEBUGGER_EVENTS_HANDLER_H

#include "debugger/control/debugger.h"
#include "debugger/values/scope.h"

struct breakpoint;

/* A kind of event, such as `in` or `sig`. Extensions add their own. */
struct event_kind {
    const char *name;
    const char *usage; /* its arguments, such as "FUNCTION TIME" */
    /* Parses the words between the name and the modifiers, and starts watching. There may be no
     * process yet, and the handler outlives processes. May set handler->state. */
    struct error *(*create)(struct handler *handler, size_t count, char *const *words);
    /* Optional: lets a disabled handler cost nothing. It starts out enabled. */
    void (*set_enabled)(struct handler *handler, bool enabled);
    /* Optional. Not called if `create` failed. */
    void (*destroy)(struct handler *handler);
};

enum handler_action { HANDLER_STOP, HANDLER_WHEN, HANDLER_TRACE };

/* Where the user is when a handler is made. */
struct handler_origin {
    const char *file;          /* for a bare line number; may be NULL */
    const struct frame *frame; /* NULL without a stopped thread */
    struct scope scope;
    bool by_instruction; /* `stopi` and the like */
};

#define HANDLER_NEVER UINT64_MAX

struct handler {
    struct debugger *debugger;
    const struct event_kind *kind;
    void *context; /* as given to handler_add_event_kind() */
    void *state;   /* the kind's own */
    int id;
    enum handler_action action;
    char *arguments; /* the event's words as typed */
    char *body;      /* the commands of a `when` */
    bool enabled;

    const struct handler_origin *origin; /* only during `create` */
    /* If a kind sets this, the condition is checked against its scopes, and `clear` knows it. */
    struct breakpoint *breakpoint;
    bool fires_elsewhere; /* the breakpoint only leads to the event, so neither holds */
    bool fires_at_each_line;
    bool by_instruction;
    bool message_names_place; /* so a trace need not add it */

    struct condition *condition; /* -if */
    char *within;                /* -in */
    int thread_number;           /* -thread, or 0 */
    pid_t tid;                   /* -lwp, or 0 */
    uint64_t limit;              /* -count: 0 without one, or HANDLER_NEVER */
    uint64_t count; /* of events that passed the other modifiers, since it last fired */
    bool is_temporary, is_hidden, is_permanent;
    bool caused_stop; /* it fired at the last stop */
};

/* `kind` must outlive the debugger, and `context` the handlers: see handler_delete_all(). */
void handler_add_event_kind(struct debugger *debugger, const struct event_kind *kind,
                            void *context);

/* Reports from a callback that the event happened in `thread`, which is stopped first if it is
 * running. The modifiers are applied now, and the action follows when the callback has returned.
 * `message` is copied and shown with the stop or trace; it may be NULL. Returns whether the
 * handler fired. */
bool handler_trigger(struct handler *handler, struct thread *thread, const char *message);

/* `text` is the event with its modifiers. `body` is NULL except for a `when`. */
struct error *handler_create(struct debugger *debugger, enum handler_action action,
                             const char *text, const char *body,
                             const struct handler_origin *origin, struct handler **result);
void handler_delete(struct handler *handler);
void handler_delete_all(struct debugger *debugger);
void handler_set_enabled(struct handler *handler, bool enabled);

/* The handler with the lowest ID above `id`, or NULL: a walk that survives deletions. */
struct handler *handler_after(const struct debugger *debugger, int id);
struct handler *handler_find(const struct debugger *debugger, int id);

/* The command that would make it again. The caller frees it. */
char *handler_describe(const struct handler *handler);

/* [FILE:]LINE, without quotes. The caller frees `*file`. */
struct error *handler_parse_line(const char *text, const char *current_file, char **file,
                                 int *line);

/* The value of `-count`: a number, or "infinity". */
struct error *handler_parse_limit(const char *text, uint64_t *limit);

/* "F returns VALUE", for the function at `function` that has just returned. The caller frees it. */
char *handler_describe_return(struct thread *thread, uint64_t function);

/* NULL past the last. */
const struct event_kind *handler_event_kind(const struct debugger *debugger, size_t index);

/* For `create`: the error for words that do not fit the kind's usage. */
struct error *handler_usage_error(const struct handler *handler);

/* For `create`: the number or address that an expression gives where the user is. */
struct error *handler_evaluate(const struct handler *handler, const char *text, uint64_t *result);

#endif
