#include "collector/recording/archive.h"

#include <sys/stat.h>
#include <sys/uio.h>

#include "analyzer/model/analysis.h"
#include "common/arch/arch.h"
#include "common/clock.h"
#include "common/file.h"
#include "common/format/experiment.h"
#include "common/hash.h"
#include "common/os/mapped_file.h"
#include "common/os/mappings.h"
#include "common/os/namespaces.h"
#include "common/os/procfs.h"
#include "common/symbols/cache.h"
#include "common/symbols/loaded_image.h"

void archive_init(struct archive *archive, enum settings_archive mode, const char *cache_folder,
                  struct events_header *events, const struct notifier *notifier)
{
    *archive = (struct archive){
        .mode = mode,
        .cache_folder = cache_folder ? string_copy(cache_folder) : symbols_cache_default_folder(),
        .notifier = notifier,
        .start_ns = clock_now_ns(),
        .start_date = time(NULL),
    };
    stream_init(&archive->identities, events);
}

void archive_deinit(struct archive *archive)
{
    stream_deinit(&archive->identities);
    table_deinit(&archive->seen_files);
    table_deinit(&archive->deleted_paths);
    table_deinit(&archive->processes);
    table_deinit(&archive->local_ids);
    table_deinit(&archive->other_roots);
    free(archive->cache_folder);
}

static void warn_once(struct archive *archive, struct error *error)
{
    if (error && !archive->has_failed)
        notifier_send(archive->notifier, NOTICE_WARNING,
                      "%s; the experiment can be read only while the program's files stay as they "
                      "are",
                      error->message);
    archive->has_failed |= error != NULL;
    error_destroy(error);
}

static struct error *store_object(const struct archive *archive, const char *experiment,
                                  struct symbols *symbols)
{
    if (archive->mode == SETTINGS_ARCHIVE_COPY) {
        AUTO_FREE char *store = path_join(experiment, EXPERIMENT_ARCHIVE_NAME);
        return symbols_cache_store(store, symbols, SYMBOLS_STORE_EVERYTHING);
    }
    if (!archive->cache_folder)
        return error_format("there is no build-ID cache, as HOME is not set (--buildid-dir names "
                            "one)");
    return symbols_cache_store(archive->cache_folder, symbols, SYMBOLS_STORE_REBUILDABLE);
}

void archive_keep_as(struct archive *archive, const char *experiment, struct symbols *symbols,
                     const char *path)
{
    if (archive->mode == SETTINGS_ARCHIVE_OFF)
        return;
    struct error *error = store_object(archive, experiment, symbols);
    if (!error && !symbols_build_id(symbols)->size) {
        char identity[SYMBOLS_BUILD_ID_TEXT_SIZE];
        symbols_build_id_text(symbols_identity(symbols), identity);
        STREAM_WRITE(&archive->identities, object_identity, archive->start_ns, .path = path,
                     .identity = identity, .fingerprint = symbols_fingerprint(symbols));
    }
    warn_once(archive, error_prefix(error, "cannot archive %s", symbols_name(symbols)));
}

void archive_keep(struct archive *archive, const char *experiment, struct symbols *symbols)
{
    AUTO_FREE char *path = realpath(symbols_path(symbols), NULL);
    archive_keep_as(archive, experiment, symbols, path ? path : symbols_path(symbols));
}

/* Returns whether the archive had not seen this file before. */
static bool note_file(struct archive *archive, const struct stat *status, bool is_elsewhere)
{
    uint64_t key = hash_number(hash_number(status->st_dev + is_elsewhere) ^ status->st_ino) ^
                   file_modified_ns(status);
    return !(*table_insert(&archive->seen_files, key >> 1))++;
}

/* `reachable` opens the file that the experiment knows as `path`. */
static void keep_file(struct archive *archive, const char *experiment, const char *reachable,
                      const char *path, bool is_elsewhere)
{
    struct stat status;
    struct symbols *symbols = NULL;
    if (stat(reachable, &status) != 0 || !S_ISREG(status.st_mode) ||
        !note_file(archive, &status, is_elsewhere) ||
        error_occurred(symbols_open_as(reachable, path, &symbols)))
        return;
    if (is_elsewhere)
        archive_keep_as(archive, experiment, symbols, path);
    else
        archive_keep(archive, experiment, symbols);
    symbols_close(symbols);
}

static uint64_t key_of_path(const char *path)
{
    unsigned hash;
    HASH_VALUE(path, strlen(path), hash);
    return hash;
}

/* Whatever file is at the recorded path is stored under its own identity, so a newer build does no
 * harm, unless it has no build ID: the newer file would then be mistaken for the recorded one.
 * `pid` is 0 for a path under our own root. */
static void keep_recorded_file(struct archive *archive, const char *experiment, pid_t pid,
                               const struct record_object_load *load)
{
    if (archive->mode == SETTINGS_ARCHIVE_OFF || load->path[0] != '/')
        return;
    AUTO_FREE char *reachable =
        pid ? string_format("/proc/%d/root%s", pid, load->path) : string_copy(load->path);
    struct stat status;
    if (*load->build_id ||
        (stat(reachable, &status) == 0 && load->file_modified_ns == file_modified_ns(&status) &&
         !table_find(&archive->deleted_paths, key_of_path(load->path))))
        keep_file(archive, experiment, reachable, load->path, pid != 0);
}

/* A file that takes the place of a deleted one often gets its inode too, so the page that holds the
 * file's headers is hashed as well. With some linkers it is a later page. */
static uint64_t key_of_deleted(pid_t pid, const struct process_mapping *mapping)
{
    char page[ARCH_SMALLEST_PAGE] = "";
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): it is an address in the other process */
    struct iovec theirs = {(void *)(uintptr_t)(mapping->start - mapping->offset), sizeof page};
    process_vm_readv(pid, &(struct iovec){page, sizeof page}, 1, &theirs, 1, 0);
    unsigned hash;
    HASH_VALUE(page, sizeof page, hash);
    return (hash_number(mapping->inode) + hash) >> 1;
}

static void keep_mapped_file(struct archive *archive, const char *experiment, pid_t pid,
                             const struct process_mapping *mapping, bool is_elsewhere)
{
    const char *path = is_elsewhere ? namespace_local_path(pid, mapping->path) : mapping->path;
    if (mapping->deleted) {
        table_insert(&archive->deleted_paths, key_of_path(path));
        if ((*table_insert(&archive->seen_files,
                           key_of_deleted(pid, mapping) ^ key_of_path(path)))++)
            return;
    }
    AUTO_FREE char *reachable = mapped_file_find(pid, mapping);
    struct symbols *symbols = NULL;
    if (reachable)
        keep_file(archive, experiment, reachable, path, is_elsewhere);
    else if (mapping->deleted && !error_occurred(symbols_open_loaded(pid, mapping, path, &symbols)))
        archive_keep_as(archive, experiment, symbols, path);
    symbols_close(symbols);
}

static void note_other_root(struct archive *archive, pid_t pid)
{
    AUTO_FREE char *root = string_format("/proc/%d/root", pid);
    struct stat status;
    if (stat(root, &status) != 0)
        return;
    uint64_t *known =
        table_insert(&archive->other_roots, hash_number(status.st_dev) >> 1 ^ status.st_ino >> 1);
    if (!*known || !procfs_thread_lives((pid_t)*known, (pid_t)*known))
        *known = (uint64_t)pid;
}

void archive_keep_mapped(struct archive *archive, const char *experiment, pid_t pid)
{
    if (archive->mode == SETTINGS_ARCHIVE_OFF)
        return;
    CLEANUP(process_mappings_deinit) struct process_mappings mappings = {0};
    error_destroy(process_mappings_read(pid, &mappings));
    bool is_elsewhere = namespace_has_other_files(pid);
    if (is_elsewhere)
        note_other_root(archive, pid);
    ARRAY_FOREACH(mapping, &mappings)
        if (mapping->executable && mapping->path[0] == '/')
            keep_mapped_file(archive, experiment, pid, mapping, is_elsewhere);
}

void archive_note_running(struct archive *archive, pid_t pid)
{
    *table_insert(&archive->processes, (uint64_t)pid) = true;
}

void archive_note_local_id(struct archive *archive, pid_t pid)
{
    struct namespace_ids ids;
    if (namespace_read_ids(pid, &ids) && ids.local_pid != pid)
        *table_insert(&archive->local_ids, (uint64_t)pid) = (uint64_t)ids.local_pid;
}

void archive_keep_recorded(struct archive *archive, const char *experiment,
                           const struct record *record)
{
    if (record->kind == RECORD_OBJECT_LOAD) {
        const struct record_object_load *load = &record->object_load;
        keep_recorded_file(archive, experiment, 0, load);
        TABLE_FOREACH(root, &archive->other_roots)
            keep_recorded_file(archive, experiment, (pid_t)root->value, load);
    } else if (record->kind == RECORD_PROCESS && record->process_start.pid <= INT_MAX) {
        *table_insert(&archive->processes, record->process_start.pid) |=
            record->process_start.origin == ORIGIN_FOUNDER;
    }
}

/* Runtimes that generate code name it in /tmp/perf-PID.map, and leave the file behind. */
static void keep_perf_map(struct archive *archive, const char *experiment, int pid)
{
    const uint64_t *local_id = table_find(&archive->local_ids, (uint64_t)pid);
    unsigned id = local_id ? (unsigned)*local_id : (unsigned)pid;
    AUTO_FREE char *map = namespace_has_other_files(pid)
                              ? string_format("/proc/%d/root" LIVE_PERF_MAP_PATH, pid, id)
                              : string_format(LIVE_PERF_MAP_PATH, id);
    AUTO_FREE char *copy = string_format("%s/" EXPERIMENT_PERF_MAP_NAME, experiment, (unsigned)pid);
    struct stat status;
    if (lstat(map, &status) == 0 && S_ISREG(status.st_mode) &&
        (status.st_mtime >= archive->start_date - 1 || *table_find(&archive->processes, pid)))
        notifier_warn(archive->notifier, file_copy(map, copy));
}

static struct error *keep_source(const char *store, struct table *seen, const char *path)
{
    struct stat status;
    if (!path || path[0] != '/' || (*table_insert(seen, (uintptr_t)path))++ ||
        stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return NULL;
    return symbols_cache_store_source(store, path);
}

static struct error *keep_sources_of(struct analysis *analysis, const char *experiment)
{
    TRY(analysis_add(analysis, experiment));
    TRY(analysis_update(analysis));
    const struct profile *profile;
    TRY(analysis_profile(analysis, &(struct selection){0}, &profile));
    const struct stacks *stacks = analysis_stacks(analysis);
    AUTO_FREE char *store = path_join(experiment, EXPERIMENT_ARCHIVE_NAME);
    CLEANUP(table_deinit) struct table seen = {0};
    ARRAY_FOREACH(frame, &stacks->frames)
        TRY(keep_source(store, &seen, frame->file));
    ARRAY_FOREACH(function, &stacks->functions)
        TRY(keep_source(store, &seen, function->file));
    return NULL;
}

void archive_finish(struct archive *archive, const char *experiment)
{
    TABLE_FOREACH(process, &archive->processes)
        keep_perf_map(archive, experiment, (int)process->key);
    if (archive->mode == SETTINGS_ARCHIVE_ON && archive->cache_folder)
        symbols_cache_trim(archive->cache_folder, SYMBOLS_CACHE_LIMIT_BYTES);
    if (archive->mode != SETTINGS_ARCHIVE_COPY)
        return;
    struct analysis *analysis = analysis_create(&(struct analysis_options){0});
    warn_once(archive,
              error_prefix(keep_sources_of(analysis, experiment), "cannot archive the sources"));
    analysis_destroy(analysis);
}
