/* The user's handlers: breakpoints, watchpoints and the other events that stop the target or set
 * off an action. A handler goes by its ID. */
#pragma once

#include "debugger/events/handler_request.h"
#include "engine/session.h"

struct handler_info {
    int id;
    /* Lasts as long as the handler, and follows its changes. */
    const struct handler_request *request;
    uint64_t count; /* of events that passed the other modifiers, since it last fired */
    int line;       /* for `at`: the line that had code when the handler was made */
    bool caused_stop;
    uint64_t hit_count; /* of the events in this run that passed the condition */
};

/* Expressions in `request` are read in the current scope. For `at` with a line, a NULL `name`
 * stands for the current source file. */
MUST_USE struct error *session_add_handler(struct session *session,
                                           const struct handler_request *request, int *id);

/* The kind of event with which a program in this language fails without a signal, or NULL. */
const char *session_failure_event(struct session *session);

/* The handler with the lowest ID above `id`, or 0: handlers may be deleted during a walk. */
int session_handler_after(const struct session *session, int id);

/* For an unknown ID, session_handler() returns false and the others do nothing. */
bool session_handler(const struct session *session, int id, struct handler_info *result);
void session_delete_handler(struct session *session, int id);
void session_enable_handler(struct session *session, int id, bool enabled);
void session_set_handler_count(struct session *session, int id, uint64_t count, uint64_t limit);
void session_set_handler_ignore_count(struct session *session, int id, uint64_t count);
void session_set_handler_times(struct session *session, int id, uint64_t times);
void session_make_handler_temporary(struct session *session, int id);

/* A `stop` handler that has a body gives it in the field `commands` of each cause. */
void session_set_handler_body(struct session *session, int id, const char *body);

/* NULL removes the condition. After an error the handler is as it was. */
MUST_USE struct error *session_set_handler_condition(struct session *session, int id,
                                                     const char *condition);

/* A file and line, the start of a function, or an address. Zeroed, the current thread's pc. */
struct handler_place {
    const char *file; /* optional for a function */
    int line;
    const char *function;
    uint64_t address;
};

/* Whether the handler is a breakpoint at the place. */
bool session_handler_is_at(struct session *session, int id, const struct handler_place *place);

/* Any text may be NULL. They last while the module stays loaded. */
struct handler_location {
    uint64_t address;
    const char *module, *function, *file;
    int line;
    struct handler_means means;
};

typedef ARRAY(struct handler_location) handler_location_array;

/* Appends the handler's addresses in the current process. False if its event has no place. */
bool session_handler_locations(struct session *session, int id, handler_location_array *result);

/* Whether conditions, counts and choices of a thread run inside the target where they can. */
void session_set_probes(struct session *session, bool enabled);

/* Makes now the probes that the next resumption would, so that the answers below are up to date. */
void session_prepare_probes(struct session *session);

/* How the handler's places are served in the current process, or were in the last. The counts are 0
 * if a probe could not help. */
struct handler_means session_handler_means(struct session *session, int id);

enum missing_kind { MISSING_FUNCTION, MISSING_CLASS, MISSING_FILE, MISSING_UNINLINED_COPY };

/* What a pending handler waits for. */
struct missing_place {
    enum missing_kind kind;
    const char *name;
};

/* Whether the handler's place is in no loaded code, and the program does not import it either. */
bool session_handler_is_pending(struct session *session, int id, struct missing_place *result);

/* The number of a system call, from its name or digits. */
MUST_USE struct error *session_parse_syscall(const char *text, long *number);
