/* The inside of the server, for the files of this folder. */
#pragma once

#include "commands/dap/client_link.h"
#include "commands/dap/message_fields.h"
#include "commands/dbx/dbx.h"
#include "commands/shell/child_pipe.h"
#include "common/table.h"
#include "engine/inventory.h"
#include "engine/variables.h"

#include <signal.h>

struct adapter;

enum request_flag {
    REQUEST_NEEDS_STOP = 1 << 0,  /* while the target runs, it fails with `notStopped` */
    REQUEST_ENDS_RUN = 1 << 1,    /* a run, and any command that waits for it, is ended first */
    REQUEST_SHOWS_ERROR = 1 << 2, /* the client is asked to put a failure before the user */
};

struct request_type {
    const char *name;
    const char *shape; /* of its arguments, as for fields_check() */
    /* `body` is an empty object, which becomes the body of the response. */
    struct error *(*run)(struct adapter *adapter, const json_t *arguments, json_t *body);
    unsigned flags;
    const char *capabilities; /* that it provides, separated by spaces; or NULL */
};

struct request_table {
    const struct request_type *types; /* the last has no name */
};

/* Each file registers its own requests. */
REGISTRY_DECLARE(request_tables, struct request_table);
#define REQUEST_TABLE(types)                                                                       \
    static const struct request_table table = {types};                                             \
    REGISTRY_ADD(request_tables, table)

/* The request that is being served. While a command of the console waits for the target, others
 * are served inside it. */
struct active_request {
    struct active_request *outer;
    const json_t *message;
    const struct request_type *type; /* NULL if the message is not a known request */
    json_t *body;
    json_t *later_events; /* that follow the response */
    uint64_t start_ns;
    bool is_answered, is_cancelled, has_progress;
    bool takes_output; /* what commands print becomes `result` in the body */
};

/* What the client has been told about the target. */
enum client_view { VIEW_NOT_STARTED, VIEW_RUNNING, VIEW_STOPPED, VIEW_ENDED };

/* What `initialize` has said. */
struct client_traits {
    bool is_known;
    int first_line, first_column;
    bool uses_uris, has_types, has_terminal, has_memory_references, has_memory_event;
    bool has_progress, has_invalidation;
};

/* See target_streams.c. */
struct output_stream {
    struct adapter *adapter;
    const char *category;
    struct child_pipe channel;
    struct buffer unsent; /* the start of a character */
};

struct target_streams {
    struct output_stream outputs[2];
    struct child_pipe input;  /* its `writer` is -1 once the user has ended the input */
    int terminal;             /* the client's, or 0 */
    int64_t terminal_request; /* the `seq` of the runInTerminal that is awaited */
    char *terminal_failure;
};

/* See console_text.c. */
struct console_text {
    int file;
    off_t taken;
    int own_errors; /* what descriptor 2 was at first */
    FILE *own_stream;
};

/* See session_requests.c. */
struct debug_configuration {
    json_t *arguments; /* of `launch` or `attach`; NULL until one has succeeded */
    char *first_folder;
    bool is_attach, is_done;
    int entry_handler;
    bool awaits_entry; /* the next stop that has no other cause is the one for `stopOnEntry` */
};

/* See thread_ids.c. */
struct known_thread {
    int id;
    struct thread_identity identity;
};

struct thread_ids {
    ARRAY(struct known_thread) threads; /* by ID */
    struct table by_number;             /* of process and thread, to the ID */
    int last_id;
};

enum reference_kind {
    REFERENCE_FRAME,
    REFERENCE_LOCALS,
    REFERENCE_GLOBALS,
    REFERENCE_REGISTERS,
    REFERENCE_VECTOR_REGISTERS,
    REFERENCE_COST,
    REFERENCE_VALUE,
    REFERENCE_REST, /* the children of `parent` from `position` on */
};

/* What a frame's ID or a `variablesReference` stands for; see references.c. */
struct reference {
    enum reference_kind kind;
    int id;
    int process;
    bool has_frame;
    struct frame_handle frame;

    /* A value is the child at `position` of `parent`, or without one the result of `expression`. */
    struct reference *parent;
    uint64_t position;
    char *expression; /* or NULL */
    variable_handle variable;
    json_t *positions; /* of the children that have been listed, by the names that they got */
};

struct reference_table {
    ARRAY(struct reference *) items; /* of this stop, by ID */
    int stale_count;                 /* the IDs up to this one belong to earlier stops */
    struct table frames;             /* a thread's ID and a frame's number, to the frame's ID */
    int console_frame;               /* the ID of the frame that the console last ran in */
};

enum breakpoint_group {
    BREAKPOINTS_SOURCE,
    BREAKPOINTS_FUNCTION,
    BREAKPOINTS_INSTRUCTION,
    BREAKPOINTS_DATA,
    BREAKPOINTS_FILTER,
};

/* One that the client has set; see client_breakpoints.c. */
struct client_breakpoint {
    int id;
    enum breakpoint_group group;
    json_t *asked;     /* the client's object */
    char *path;        /* of a source breakpoint, as the client has it */
    char *source_name; /* the same in debug information */
    int handler;       /* or 0 */
    char *problem;     /* why it has no handler, or what may keep it pending */
    json_t *told;      /* the description that the client has */
};

/* See exception_filters.c. */
struct signal_filter {
    bool is_set;  /* by the client */
    json_t *last; /* what it asked for, or NULL for off */
    bool usual[NSIG];
    bool has_usual;
};

/* What the adapter keeps of a stop, since choosing another process changes the engine's. */
struct stop_record {
    int thread_id;
    json_t *exception; /* the body for `exceptionInfo`, or NULL */
    json_t *cost;      /* the variables of the scope, or NULL */
    uint64_t result_number;
    char *returning_function;
    char *goto_file; /* that the last `gotoTargets` was about */
};

struct adapter {
    struct dbx *dbx;
    struct session *session;
    struct client_link link;
    struct loop_source *input_source;
    struct client_traits client;
    struct active_request *request;
    enum client_view view;
    bool is_disconnected;
    bool abandons_commands; /* a request that ends the run is waiting for them to return */

    struct debug_configuration configuration;
    struct console_text console;
    struct target_streams streams;
    struct thread_ids threads;
    struct reference_table references;
    ARRAY(struct client_breakpoint) breakpoints;
    int last_breakpoint_id;
    ARRAY(struct source_naming) sources; /* that the client has named */
    struct signal_filter signals;
    struct stop_record stop;
    json_t *modules;           /* those that the client has been told of, by path */
    string_array step_targets; /* the functions that the last `stepInTargets` gave */
    char *collection_state;    /* as it was at the last `cdbx/costs` */

    /* What has changed, and has yet to be told. */
    const char *start_method; /* of a new process */
    bool has_new_threads, has_new_modules, has_notice;
};

/* replies.c */

/* Sends the response to the current request, unless that has been done. Takes `error`. */
void adapter_respond(struct adapter *adapter, struct error *error);

/* These take `body`, which may be NULL. The second sends after the current response. */
void adapter_send_event(struct adapter *adapter, const char *name, json_t *body);
void adapter_send_later(struct adapter *adapter, const char *name, json_t *body);

void adapter_send_output(struct adapter *adapter, const char *category, const char *bytes,
                         size_t size);

/* Tells the client that the current request takes a while. That ends with the response. */
void adapter_show_progress(struct adapter *adapter, const char *title, bool is_cancellable);

/* Asks the client to read again what it shows. `area` is as in the `invalidated` event. */
void adapter_invalidate(struct adapter *adapter, const char *area);

/* For long work: looks for the client's `cancel`, and gives an ERROR_INTERRUPTED after one. */
MUST_USE struct error *adapter_check_cancelled(struct adapter *adapter);

/* console_text.c */

MUST_USE struct error *console_text_open(struct console_text *console);
void console_text_close(struct console_text *console);

/* Appends what commands and notices have printed since the last call. */
void console_text_take(struct console_text *console, struct buffer *out);

/* Sends that text as output. The text of a request that takes it waits, unless there is much. */
void console_text_send(struct adapter *adapter);

/* Runs cdbx's commands. The errors of any programs that they start go to the console too. */
MUST_USE struct error *console_text_run(struct adapter *adapter, const char *commands);

/* target_streams.c */

MUST_USE struct error *target_streams_open(struct adapter *adapter);
void target_streams_close(struct adapter *adapter);

/* Prepares the streams of the next run. `console` is as in `launch`, or NULL. */
MUST_USE struct error *target_streams_connect(struct adapter *adapter, const char *console);

/* Sends what the target has written so far. */
void target_streams_flush(struct adapter *adapter);

/* Passes a line to the target, or with NULL ends its input. */
MUST_USE struct error *target_streams_write(struct adapter *adapter, const char *line);

/* For each response from the client. */
void target_streams_take_response(struct adapter *adapter, const json_t *response);

/* client_places.c */

/* The path in a Source that the client has sent. The caller frees it. */
MUST_USE struct error *client_path_of(const struct adapter *adapter, const json_t *source,
                                      char **path);

/* A member that is a line, counted from 1 whatever the client does. */
MUST_USE struct error *client_line_of(const struct adapter *adapter, const json_t *object,
                                      const char *name, int *line);

void client_put_line(const struct adapter *adapter, json_t *object, int line);
void client_put_path(const struct adapter *adapter, json_t *object, const char *name,
                     const char *path);

/* What debug information calls the client's file. The result lasts until the next call. */
const struct source_naming *client_name_source(struct adapter *adapter, const char *path);

/* For when the program or the path maps may have changed. */
void client_forget_sources(struct adapter *adapter);

/* Where the client can read the file that debug information calls `file`, or NULL if it cannot.
 * The caller frees it. */
char *client_find_source(const struct adapter *adapter, const char *file);

/* A Source for such a file, or NULL if `file` is NULL or cannot be read. */
json_t *client_describe_source(const struct adapter *adapter, const char *file);

/* thread_ids.c */

/* These tell the client of each change. */
void thread_ids_update(struct adapter *adapter);
void thread_ids_add(struct adapter *adapter, struct thread_identity identity);
void thread_ids_remove(struct adapter *adapter, int process, int thread);

/* Drops all, so that the next run counts from 1. */
void thread_ids_reset(struct adapter *adapter, bool tells);

/* The ID of the session's current thread, or of any thread if that has none; 0 without threads. */
int thread_ids_current(const struct adapter *adapter);

/* Makes the process of the thread in the member `threadId` current, and gives the thread's number.
 */
MUST_USE struct error *thread_ids_enter(struct adapter *adapter, const json_t *arguments,
                                        int *thread);

/* references.c */

/* Takes over the members of `reference`. It lasts until references_clear(). */
struct reference *references_add(struct adapter *adapter, struct reference reference);
void references_clear(struct adapter *adapter);

/* A reference of the kind, in the same frame as `context`, which may be NULL. */
struct reference reference_within(const struct adapter *adapter, const struct reference *context,
                                  enum reference_kind kind);

/* Finds a frame or else a container of variables, and makes its process current. */
MUST_USE struct error *references_find(struct adapter *adapter, int64_t id, bool is_frame,
                                       struct reference **result);

/* Prepares `value` for evaluating `text` in the frame of the member `frameId`. Without one it is
 * for the scope of the whole program; but the console, and a text that has no meaning there, get
 * the current scope. */
MUST_USE struct error *references_enter(struct adapter *adapter, const json_t *arguments,
                                        const char *text, struct reference *value);

/* The frame to evaluate in, or NULL. Accepts NULL. */
const struct frame_handle *reference_frame(const struct reference *reference);

/* The variable at `position` in a scope of locals or in a value. */
MUST_USE struct error *reference_child(struct adapter *adapter, struct reference *container,
                                       uint64_t position, variable_handle *result);

/* The handle and outline of a value. Release the outline with variable_outline_deinit(). */
MUST_USE struct error *reference_outline(struct adapter *adapter, struct reference *value,
                                         const struct format_options *format,
                                         struct variable_outline *result);

/* The user's settings for values, with the member `format` of `arguments`, which may be NULL. */
struct format_options reference_format(const struct adapter *adapter, const json_t *arguments);

/* variable_lists.c */

/* Adds the value's text as `key`, and its type, children and address. `value` has its `variable`
 * and, if it has children, becomes a reference. It is taken over. */
MUST_USE struct error *variable_lists_describe(struct adapter *adapter, struct reference value,
                                               const struct format_options *format, json_t *out,
                                               const char *key);

/* The child that the client knows by `name`. The caller frees its `expression`. */
MUST_USE struct error *variable_lists_find(struct adapter *adapter, struct reference *container,
                                           const char *name, struct reference *result);

/* debug_console.c */

/* Serves an `evaluate` of the console, unless its text is an expression. */
MUST_USE struct error *debug_console_run(struct adapter *adapter, const json_t *arguments,
                                         bool *is_expression);
void debug_console_add_commands(struct adapter *adapter);

/* client_breakpoints.c */

/* Replaces the breakpoints of a group, or of one source, with those in the list `asked`. */
void client_breakpoints_replace(struct adapter *adapter, enum breakpoint_group group,
                                const char *path, const json_t *asked, json_t *body);

/* Makes the handlers that can now be made, and tells the client of each change. */
void client_breakpoints_update(struct adapter *adapter);

/* Drops those whose handlers are gone: deleted in the console, or with the object that they
 * watched.
 */
void client_breakpoints_prune(struct adapter *adapter);

/* For a new run: counts hits from the start again. */
void client_breakpoints_rewind(struct adapter *adapter);

/* Deletes the handlers, for client_breakpoints_update() to make again in a program that is new. */
void client_breakpoints_release(struct adapter *adapter);
void client_breakpoints_deinit(struct adapter *adapter);

/* NULL if the handler is not the client's. */
const struct client_breakpoint *client_breakpoint_of(const struct adapter *adapter, int handler);

/* breakpoint_requests.c, data_breakpoints.c and exception_filters.c */

struct handler_draft;

/* These fill in the event of a breakpoint's handler. It stays without a kind if it needs none. */
MUST_USE struct error *breakpoint_requests_draft(struct adapter *adapter,
                                                 struct client_breakpoint *breakpoint,
                                                 struct handler_draft *draft);
MUST_USE struct error *data_breakpoints_draft(struct adapter *adapter, const json_t *asked,
                                              struct handler_draft *draft);
MUST_USE struct error *exception_filters_draft(const json_t *asked, struct handler_draft *draft);

/* The list for the capabilities. */
json_t *exception_filters_describe(void);

/* Just before a run: applies the client's filters, or the usual ones if it has set none. */
void exception_filters_start(struct adapter *adapter);

/* log_points.c */

MUST_USE struct error *log_points_check(const char *message);

/* During an action of the breakpoint's handler. */
void log_points_send(struct adapter *adapter, const struct client_breakpoint *breakpoint);

/* announcements.c */

/* Fits `struct dbx_host`. */
bool announce_take_event(void *adapter, const struct session_event *event);

/* Tells of new processes, threads and modules, and sends the console's text. */
void announce_changes(struct adapter *adapter);

/* For a resumption. The client is told of it unless it `was_asked` for by a request. */
void announce_running(struct adapter *adapter, bool was_asked);

/* Tells of the stop or the end that the session has come to, unless the client knows of it. */
void announce_state(struct adapter *adapter);

/* After the current response: tells of a stop at another place, for `reason`. */
void announce_move(struct adapter *adapter, const char *reason);
void announce_deinit(struct adapter *adapter);

/* module_requests.c */

void module_requests_update(struct adapter *adapter);

/* cost_messages.c */

/* Sends `cdbx/costs` at a stop while collecting, or if the collector's state has changed. It keeps
 * the cost of the last stretch for the scope. */
void cost_messages_send(struct adapter *adapter, bool is_at_stop);

/* Turns collection on or off, unless it is so already. */
MUST_USE struct error *cost_messages_collect(struct adapter *adapter, bool collects);
