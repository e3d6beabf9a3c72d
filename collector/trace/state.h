/* What traces share through the user's state folder: who is running, and the dropbox. */
#pragma once

#include "collector/trace/config.h"
#include "common/array.h"

typedef ARRAY(Perfetto__Config__TracingSession *) running_trace_array;

/* The traces that this user is running. */
void trace_state_list(running_trace_array *traces);
void running_trace_array_deinit(running_trace_array *traces);

/* A trace's entry in that list. It ends with the process, however that ends. */
struct trace_registration {
    int descriptor;
    char *path;
};

/* Fails only if a running trace has the same unique_session_name. */
MUST_USE struct error *trace_registration_init(struct trace_registration *entry,
                                               const trace_config *config);
void trace_registration_deinit(struct trace_registration *entry);

#define TRACE_DROPBOX_DAILY_BYTES (UINT64_C(100) << 20)

/* A new file's path in the spool folder of `tag`. */
MUST_USE struct error *trace_dropbox_path(const char *tag, char **path);

/* What is left of the quota for the last 24 hours. None is an error. */
MUST_USE struct error *trace_dropbox_allowance(uint64_t *bytes);
MUST_USE struct error *trace_dropbox_charge(uint64_t bytes);
MUST_USE struct error *trace_dropbox_reset(void);
