/* The collector: its settings, and opening, pausing and closing experiments. */
#pragma once

#include "collector/recording/recording_summary.h"
#include "collector/recording/settings.h"
#include "collector/recording/span_request.h"
#include "collector/sources/kernel/counter_event.h"
#include "engine/session.h"

struct collection_status {
    bool is_enabled; /* each later run or attach opens an experiment */
    bool is_open;
    bool is_injecting;     /* the open experiment waits for a safe point to load the library */
    const char *last_path; /* of the open or last experiment; NULL if there was none */
};

/* First closes an experiment that the target has ended through the API. */
struct collection_status session_collection_status(struct session *session);

/* The settings of the next experiment. A caller may try changes on a copy of them. */
struct settings *session_collection_settings(struct session *session);

/* As settings_type(), settings_is_name(), settings_apply() and settings_describe(). Applying a
 * setting to a copy of the session's settings sends no notice. */
const struct setting_type *collection_setting_type(size_t index);
bool collection_is_setting(const char *word);
MUST_USE struct error *session_apply_setting(struct session *session, struct settings *settings,
                                             struct settings_words *words);
char *collection_describe_settings(const struct settings *settings, const char *name);

/* Says what would stop session_enable_collection() under `settings`, and changes nothing. */
MUST_USE struct error *session_check_collection(struct session *session,
                                                const struct settings *settings);

/* Opens an experiment now, if there is a process, and at each later run or attach. The caller
 * must first close an experiment that is open. */
MUST_USE struct error *session_enable_collection(struct session *session, bool paused);
void session_disable_collection(struct session *session);

/* Pauses or resumes the open experiment or, without one, says how the next will start. */
void session_pause_collection(struct session *session, bool paused);

/* False if no experiment is open, or it is paused. `label` may be NULL. */
bool session_record_sample_point(struct session *session, const char *label);

/* What the open experiment holds so far; zeroed if none is open. Release the result with
 * recording_summary_deinit(). */
struct recording_summary session_summarize_experiment(struct session *session);

/* The text for a cause of the kind `deadlock`, as cdbx-collect also prints it. The caller frees it.
 */
char *collection_describe_deadlock(const struct stop_cause *cause);

/* The path of the library that would go into the target. The caller frees it. */
MUST_USE struct error *collection_find_library(char **path);

/* Appends the names of the counters that this user can open on this machine. */
MUST_USE struct error *collection_list_counters(enum kernel_event_kind kind, string_array *names);

/* Replaces any earlier request for the same function. `*missing` is one of its functions that no
 * loaded code has, or NULL. */
MUST_USE struct error *session_add_span(struct session *session, const struct span_request *request,
                                        const char **missing);

/* Removes the request for `function`, or all for NULL. */
void session_remove_span(struct session *session, const char *function);

/* The span request at `index`, or NULL past the last. */
const struct span_request *session_span(const struct session *session, size_t index);

/* Why breakpoints follow the calls of that span, or NULL if probes do. */
const char *session_span_obstacle(const struct session *session, size_t index);
