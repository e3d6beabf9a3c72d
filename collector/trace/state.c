#include "collector/trace/state.h"

#include "common/clock.h"
#include "common/file.h"
#include "common/os/procfs.h"
#include "common/units.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <sys/file.h>
#include <unistd.h>

enum { DAY_S = 24 * 60 * 60, LONGEST_TAG = 100, LEAST_USEFUL_BYTES = 64 * KILOBYTE };

/* The path of `name` in cdbx's state folder; NULL for a user with no home. */
static char *locate(const char *name)
{
    AUTO_FREE char *base = path_xdg("XDG_STATE_HOME", ".local/state");
    return base ? path_join(base, name) : NULL;
}

/* The same, and makes its parents. */
static struct error *state_path(const char *name, char **result)
{
    AUTO_FREE char *path = locate(name);
    if (!path)
        return error_format("there is no state folder; set HOME or XDG_STATE_HOME");
    AUTO_FREE char *folder = path_folder(path);
    TRY(folder_create(folder, 0700));
    *result = TAKE(path);
    return NULL;
}

/* A running trace holds a lock on its file. */
static void read_entry(const char *path, running_trace_array *traces)
{
    AUTO_CLOSE int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0 || flock(descriptor, LOCK_SH | LOCK_NB) == 0)
        return;
    AUTO_BUFFER struct buffer bytes = {0};
    error_destroy(file_read(path, MEGABYTE, &bytes));
    Perfetto__Config__TracingSession *trace =
        bytes.size
            ? perfetto__config__tracing_session__unpack(NULL, bytes.size, (uint8_t *)bytes.bytes)
            : NULL;
    if (trace)
        ARRAY_PUSH(traces, trace);
}

void trace_state_list(running_trace_array *traces)
{
    AUTO_FREE char *pattern = locate("traces/*");
    CLEANUP(globfree) glob_t entries = {0};
    if (pattern)
        glob(pattern, 0, NULL, &entries);
    for (size_t i = 0; i < entries.gl_pathc; i++)
        read_entry(entries.gl_pathv[i], traces);
}

void running_trace_array_deinit(running_trace_array *traces)
{
    ARRAY_FOREACH(trace, traces)
        perfetto__config__tracing_session__free_unpacked(*trace, NULL);
    ARRAY_DEINIT(traces);
}

static struct error *check_name(const char *name)
{
    CLEANUP(running_trace_array_deinit) running_trace_array traces = {0};
    trace_state_list(&traces);
    ARRAY_FOREACH(trace, &traces)
        if ((*trace)->unique_session_name && strcmp((*trace)->unique_session_name, name) == 0)
            return error_format("a trace named %s is running already, as process %lu", name,
                                (*trace)->id);
    return NULL;
}

static struct error *write_entry(struct trace_registration *entry, const trace_config *config)
{
    AUTO_ARRAY ARRAY(uint32_t) sizes = {0};
    for (size_t i = 0; i < config->n_buffers; i++)
        ARRAY_PUSH(&sizes, config->buffers[i]->size_kb);
    AUTO_BUFFER struct buffer bytes = {0};
    trace_message_pack(
        TRACE_CONFIG(
            TracingSession, tracing_session, .has_id = true, .id = (uint64_t)getpid(),
            .has_consumer_uid = true, .consumer_uid = (int32_t)getuid(), .state = "STARTED",
            .unique_session_name = config->unique_session_name, .n_buffer_size_kb = sizes.count,
            .buffer_size_kb = sizes.items, .has_duration_ms = true,
            .duration_ms = config->duration_ms, .has_num_data_sources = true,
            .num_data_sources = (uint32_t)config->n_data_sources, .has_start_realtime_ns = true,
            .start_realtime_ns = (int64_t)clock_read_ns(CLOCK_REALTIME), .has_is_started = true,
            .is_started = true),
        &bytes);
    AUTO_FREE char *name = string_format("traces/%d", getpid());
    TRY(state_path(name, &entry->path));
    entry->descriptor = open(entry->path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    if (entry->descriptor < 0 || flock(entry->descriptor, LOCK_EX) != 0)
        return error_system(errno, "cannot write %s", entry->path);
    return file_write_all(entry->descriptor, bytes.bytes, bytes.size, entry->path);
}

struct error *trace_registration_init(struct trace_registration *entry, const trace_config *config)
{
    *entry = (struct trace_registration){.descriptor = -1};
    if (config->unique_session_name && *config->unique_session_name)
        TRY(check_name(config->unique_session_name));
    error_destroy(write_entry(entry, config)); /* a trace is still good where it cannot be listed */
    return NULL;
}

void trace_registration_deinit(struct trace_registration *entry)
{
    if (entry->descriptor >= 0)
        unlink(entry->path);
    descriptor_cleanup(&entry->descriptor);
    free(entry->path);
}

struct error *trace_dropbox_path(const char *tag, char **path)
{
    static const char allowed[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-.";
    if (!*tag || *tag == '.' || tag[strspn(tag, allowed)] || strlen(tag) > LONGEST_TAG)
        return error_format(
            "`%s` cannot be a tag; use up to %d letters, digits, _, - and inner dots", tag,
            LONGEST_TAG);
    time_t now = time(NULL);
    char date[32];
    strftime(date, sizeof date, "%Y%m%d-%H%M%S", gmtime(&now));
    AUTO_FREE char *name = string_format("dropbox/%s/%s-%d.pftrace", tag, date, getpid());
    return state_path(name, path);
}

/* The ledger has a line "SECONDS BYTES" for each trace. Appending needs no lock. */
static const char ledger_name[] = "dropbox-ledger";

struct error *trace_dropbox_allowance(uint64_t *bytes)
{
    AUTO_FREE char *path = NULL;
    TRY(state_path(ledger_name, &path));
    AUTO_BUFFER struct buffer text = {0};
    char *rest = procfs_read_text(&text, "%s", path) ? text.bytes : NULL;
    *bytes = TRACE_DROPBOX_DAILY_BYTES;
    for (char *line; (line = strsep(&rest, "\n"));) {
        bool is_recent = strtoll(line, &line, 10) > time(NULL) - DAY_S;
        uint64_t used = strtoull(line, NULL, 10);
        if (is_recent)
            *bytes -= MIN(used, *bytes);
    }
    if (*bytes >= LEAST_USEFUL_BYTES)
        return NULL;
    return error_format("the dropbox's quota of %s a day is used up; wait, or use --no-guardrails "
                        "or --reset-guardrails",
                        units_format_size(TRACE_DROPBOX_DAILY_BYTES).text);
}

struct error *trace_dropbox_charge(uint64_t bytes)
{
    AUTO_FREE char *path = NULL;
    TRY(state_path(ledger_name, &path));
    FILE *ledger = fopen(path, "ae");
    if (!ledger)
        return error_system(errno, "cannot write %s", path);
    fprintf(ledger, "%ld %lu\n", time(NULL), bytes);
    return file_close_written(ledger, path);
}

struct error *trace_dropbox_reset(void)
{
    AUTO_FREE char *path = locate(ledger_name);
    if (path && unlink(path) != 0 && errno != ENOENT)
        return error_system(errno, "cannot remove %s", path);
    return NULL;
}
