/* What a handler is made from. A front end fills it in; members that do not apply stay zero. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

enum event_option {
    EVENT_ON_READ = 1 << 0, /* these three are for `access` */
    EVENT_ON_WRITE = 1 << 1,
    EVENT_ON_EXECUTE = 1 << 2,
    EVENT_WITH_CONDITIONS = 1 << 3, /* `lockwait` also takes waits on condition variables */
    EVENT_WITH_ALL_WAITS = 1 << 4,  /* and also every other kind of wait */
};

/* The comment on each table of `struct event_kind` says which members its kinds take. */
struct event_request {
    const char *kind;
    const char *name; /* of a function, class, source file, library or type */
    const char *file; /* the source file that a function must be defined in */
    bool is_pattern;  /* the name of `in` is a glob */
    int line;
    const char *expression;      /* an address, or the object of `change` */
    const char *size_expression; /* the bytes that `access` watches */
    bool follows;                /* the expression is evaluated again when its operands change */
    bool is_location;            /* its address is watched, even after its frame has ended */
    bool has_number;
    long number; /* of a signal, system call or thread; or an exit code */
    uint64_t time_ns, bytes;
    unsigned options;
};

enum handler_action { HANDLER_STOP, HANDLER_WHEN, HANDLER_TRACE };

/* As a limit: the handler counts its events, and never fires. */
#define HANDLER_NEVER UINT64_MAX

struct handler_request {
    enum handler_action action;
    struct event_request event;
    bool by_instruction; /* `in` means the function's first instruction */

    const char *condition; /* an expression that must be true */
    const char *within;    /* a function that must be on the stack */
    int thread;            /* a thread's number */
    pid_t tid;
    int process;           /* a process's number */
    uint64_t limit;        /* it fires at every so many events */
    uint64_t ignore_count; /* of events that are still to be passed over */
    uint64_t times;        /* it is disabled once it has fired so many more times; 0 for never */
    bool is_temporary;     /* it is deleted once it has fired */
    bool is_permanent;     /* it stays when another program is loaded */
    bool is_disabled;

    /* These are only kept, for the front end. */
    bool is_unlisted;
    const char *typed; /* the event's arguments as the user wrote them */
    const char *body;  /* the commands of a `when`, or those that follow a stop */
};

/* How the places of a handler are served. */
struct handler_means {
    size_t probe_count, trap_count;
    bool is_partial;    /* some hits that a probe reports will turn out not to count */
    const char *reason; /* for the first trap; it lasts as long as the handler */
};
