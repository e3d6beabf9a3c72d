/* Why the target stopped, as data. A front end puts it into words. */
#pragma once

#include "common/array.h"

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

struct thread;

enum cause_field_type {
    CAUSE_FIELD_TEXT,
    CAUSE_FIELD_NUMBER,
    CAUSE_FIELD_ADDRESS,
    CAUSE_FIELD_FLAG
};

/* A name ends with its unit, as "wall_ns" does. A text field whose text is NULL is absent. */
struct cause_field {
    const char *name;
    enum cause_field_type type;
    int64_t number;
    const char *text;
};

/* clang-format off */
#define CAUSE_TEXT(name, value) {name, CAUSE_FIELD_TEXT, 0, value}
#define CAUSE_NUMBER(name, value) {name, CAUSE_FIELD_NUMBER, (int64_t)(value), NULL}
#define CAUSE_ADDRESS(name, value) {name, CAUSE_FIELD_ADDRESS, (int64_t)(value), NULL}
#define CAUSE_FLAG(name, value) {name, CAUSE_FIELD_FLAG, (value) != 0, NULL}
/* clang-format on */

enum { CAUSE_MOST_FIELDS = 12 };

/* One thing that happened. The code that makes a cause of some kind lists that kind's fields. */
struct stop_cause {
    const char *kind; /* the name of a kind of event, or one of those below; a string literal */
    int handler;      /* the ID of the handler that fired, or 0 */
    /* The thread is inside a library that acts for the program, such as the allocator, so the
     * frame to look at is the program's own. */
    bool is_inside_library;
    struct cause_field fields[CAUSE_MOST_FIELDS]; /* the first one without a name ends them */
    /* For a cause that has a list, such as the threads of a deadlock. Only their fields count. */
    ARRAY(struct stop_cause) items;
};

#define CAUSE_SIGNAL "signal"   /* a caught signal: `number` */
#define CAUSE_STEPPED "stepped" /* a step is complete; after a return, `function` and `value` */
#define CAUSE_REQUEST "request" /* a `when` body or an extension asked for the stop */
#define CAUSE_BAD_CONDITION "bad_condition" /* that of the handler `id` failed with `error` */

/* The copy owns its texts and items. */
struct stop_cause stop_cause_copy(const struct stop_cause *cause);
void stop_cause_deinit(struct stop_cause *copy);

/* NULL if the cause has no such field. */
static inline const struct cause_field *cause_field(const struct stop_cause *cause,
                                                    const char *name)
{
    for (size_t index = 0; index < CAUSE_MOST_FIELDS && cause->fields[index].name; index++)
        if (strcmp(cause->fields[index].name, name) == 0)
            return &cause->fields[index];
    return NULL;
}

/* These give NULL and 0 for an absent field. */
static inline const char *cause_text(const struct stop_cause *cause, const char *name)
{
    const struct cause_field *field = cause_field(cause, name);
    return field ? field->text : NULL;
}

static inline int64_t cause_number(const struct stop_cause *cause, const char *name)
{
    const struct cause_field *field = cause_field(cause, name);
    return field ? field->number : 0;
}

/* When a stop has several causes, a signal outranks a handler, and a handler outranks a step. */
enum stop_reason {
    STOP_NONE,        /* nothing has run yet */
    STOP_STEP,        /* a step is complete */
    STOP_HANDLER,     /* a `stop` handler fired, or debugger_request_stop() was called */
    STOP_SIGNAL,      /* a caught signal; also the state of a core file */
    STOP_INTERRUPTED, /* by debugger_interrupt(), or by a signal to the debugger itself */
    STOP_ATTACHED,
    STOP_DETACHED,
    STOP_EXITED, /* the process is gone, with `exit_code` */
    STOP_KILLED, /* the process is gone, by `signal` */
};

struct stop {
    enum stop_reason reason;
    int thread;                      /* the number of the thread that it happened in, or 0 */
    ARRAY(struct stop_cause) causes; /* in the order of their events; emptied by a resumption */
    siginfo_t signal;
    int exit_code;
    /* The number of innermost frames that are inlined calls about to begin at the pc. The thread
     * counts as being at their call site, so its stack leaves them out. */
    unsigned unentered_inlines;
};

void stop_clear_causes(struct stop *stop);

/* A cause of `kind` for a function that has just returned to `thread`: `function` is its name, and
 * `value` its result if it has one that is known. `address` is any address in the function. The
 * cause owns its texts. */
struct stop_cause stop_cause_of_return(const char *kind, struct thread *thread, uint64_t address);
