#include "engine/collection.h"

#include "collector/live/spans.h"
#include "collector/recording/preload.h"
#include "engine/session_state.h"

struct collection_status session_collection_status(struct session *session)
{
    struct extension *extension = &session->live->extension;
    const struct recording *open = extension->recording;
    if (open && recording_is_terminated(open))
        extension_disable(extension);
    return (struct collection_status){extension->is_enabled, extension->recording,
                                      extension_is_injecting(extension), extension->last_path};
}

struct settings *session_collection_settings(struct session *session)
{
    return &session->live->extension.settings;
}

const struct setting_type *collection_setting_type(size_t index)
{
    return settings_type(index);
}

bool collection_is_setting(const char *word)
{
    return settings_is_name(word);
}

struct error *session_apply_setting(struct session *session, struct settings *settings,
                                    struct settings_words *words)
{
    return settings_apply(settings, words,
                          settings == session_collection_settings(session) ? &session->notifier
                                                                           : NULL);
}

char *collection_describe_settings(const struct settings *settings, const char *name)
{
    return settings_describe(settings, name);
}

struct error *session_check_collection(struct session *session, const struct settings *settings)
{
    return extension_check(&session->live->extension, settings);
}

struct error *session_enable_collection(struct session *session, bool paused)
{
    debugger_hold(session->debugger);
    return extension_enable(&session->live->extension, paused);
}

void session_disable_collection(struct session *session)
{
    extension_disable(&session->live->extension);
}

void session_pause_collection(struct session *session, bool paused)
{
    extension_set_paused(&session->live->extension, paused);
}

bool session_record_sample_point(struct session *session, const char *label)
{
    struct recording *recording = session->live->extension.recording;
    return recording && recording_sample(recording, SAMPLE_MANUAL, label);
}

struct recording_summary session_summarize_experiment(struct session *session)
{
    struct recording *recording = session->live->extension.recording;
    return recording ? recording_summarize(recording) : (struct recording_summary){0};
}

char *collection_describe_deadlock(const struct stop_cause *cause)
{
    return deadlock_describe(cause);
}

struct error *collection_find_library(char **path)
{
    return library_find(LIBRARY_NAME, path);
}

struct error *collection_list_counters(enum kernel_event_kind kind, string_array *names)
{
    return kernel_event_list(kind, names);
}

struct error *session_add_span(struct session *session, const struct span_request *request,
                               const char **missing)
{
    return spans_add(session->live, request, missing);
}

void session_remove_span(struct session *session, const char *function)
{
    spans_remove(session->live, function);
}

const struct span_request *session_span(const struct session *session, size_t index)
{
    return spans_request(session->live, index);
}

const char *session_span_obstacle(const struct session *session, size_t index)
{
    return spans_obstacle(session->live, index);
}
