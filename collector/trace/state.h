/* What traces share through the user's state folder: who is running, and the dropbox. */
#pragma once

#include "collector/trace/config.h"
#include "common/array.h"

typedef ARRAY(Perfetto__Config__TracingSession *) trace_session_array;

/* The traces that this user is running. */
void trace_state_list(trace_session_array *sessions);
void trace_session_array_deinit(trace_session_array *sessions);

/* A trace's entry in that list. It ends with the process, however that ends. */
struct trace_entry {
    int descriptor;
    char *path;
};

/* Fails only if a running trace has the same unique_session_name. */
MUST_USE struct error *trace_entry_init(struct trace_entry *entry, const trace_config *config);
void trace_entry_deinit(struct trace_entry *entry);

#define TRACE_DROPBOX_DAILY_BYTES (UINT64_C(100) << 20)

/* A new file's path in the spool folder of `tag`. */
MUST_USE struct error *trace_dropbox_path(const char *tag, char **path);

/* What is left of the quota for the last 24 hours. None is an error. */
MUST_USE struct error *trace_dropbox_allowance(uint64_t *bytes);
MUST_USE struct error *trace_dropbox_charge(uint64_t bytes);
MUST_USE struct error *trace_dropbox_reset(void);
