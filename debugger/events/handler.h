/* The user's handlers: `stop`, `when` and `trace`, each an event with modifiers. */
#ifndef DEBUGGER_EVENTS_HANDLER_H
#define DEBUGGER_EVENTS_HANDLER_H

#include "debugger/debugger.h"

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
};

/* `kind` must outlive the debugger, and `context` the handlers: see handler_delete_all(). */
void handler_add_event_kind(struct debugger *debugger, const struct event_kind *kind,
                            void *context);

/* Reports from a callback that the event happened in `thread`, which is stopped first if it is
 * running. The modifiers are applied now, and the action follows when the callback has returned.
 * `message` is copied and shown with the stop or trace; it may be NULL. Returns whether the
 * handler fired. */
bool handler_trigger(struct handler *handler, struct thread *thread, const char *message);

void handler_delete_all(struct debugger *debugger);

#endif
