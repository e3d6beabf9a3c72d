/* The collector as an extension of the debugger: it follows the debugger's events, and opens and
 * closes experiments to match. */
#pragma once

#include "collector/inject/deferral.h"
#include "collector/recording/recording.h"
#include "debugger/control/debugger.h"

/* Either function may be NULL. */
struct extension_listener {
    void (*opened)(void *context, struct recording *recording);
    void (*closing)(void *context, struct recording *recording); /* It can still be written to. */
    void *context;
};

struct extension {
    struct debugger *debugger;
    const char *cache_folder;
    const struct notifier *notifier;
    struct settings settings; /* of the next experiment; an open one has a copy of its own */
    bool is_enabled;          /* each later run or attach opens an experiment */
    bool starts_paused;
    struct extension_listener listener;

    struct recording *prepared;  /* created for a launch that has not started yet */
    struct recording *recording; /* the open experiment, or NULL */
    struct loop_source *source;
    char *last_path; /* absolute; of the open experiment, or else of the last one; or NULL */

    const char *hazard; /* why injection has been put off; NULL if it has not */
    struct deferral deferral;
    struct deferral relatives_deferral; /* for the other processes that are debugged */
    /* The process may end during an injection, but its experiment must stay open until that
     * returns. */
    bool is_in_injection;
};

/* `cache_folder` is as in struct recording_request. It and `notifier` must outlive the extension,
 * which must not move. */
void extension_init(struct extension *extension, struct debugger *debugger,
                    const char *cache_folder, const struct notifier *notifier,
                    struct extension_listener listener);

/* Closes the experiment that is open. */
void extension_deinit(struct extension *extension);

/* Says what would stop extension_enable() under `settings`, and changes nothing. */
struct error *extension_check(struct extension *extension, const struct settings *settings);

/* Opens an experiment now, if there is a process, and at each later run. None may be open. */
struct error *extension_enable(struct extension *extension, bool paused);
void extension_disable(struct extension *extension);

/* Pauses or resumes the open experiment or, without one, says how the next will start. */
void extension_set_paused(struct extension *extension, bool paused);

/* The process in which the open experiment began, while that is debugged; else NULL. */
struct process *extension_founder(const struct extension *extension);

/* Whether the open experiment still waits for a safe point at which to load the library. */
bool extension_is_injecting(const struct extension *extension);
