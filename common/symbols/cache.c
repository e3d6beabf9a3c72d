#include "common/symbols/cache.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/file.h"
#include "common/log.h"
#include "common/symbols/internal.h"
#include "common/text.h"

/* An entry that was used this recently may belong to an experiment that is still being recorded. */
enum { RECENT_USE_S = 60 };

char *symbols_cache_default_folder(void)
{
    AUTO_FREE char *folder = path_xdg("XDG_CACHE_HOME", ".cache");
    return folder ? path_join(folder, "buildid") : NULL;
}

static char *entry_folder(const char *store, const struct symbols_build_id *id)
{
    char text[SYMBOLS_BUILD_ID_TEXT_SIZE];
    symbols_build_id_text(id, text);
    return path_join(store, text);
}

/*
 * Writes the bytes that were mapped, since the path may by now lead to another build. A stripped
 * file has the same build ID as the original, so of two copies the larger is kept.
 */
static struct error *store_file(const char *folder, const char *name, Elf *elf)
{
    size_t size = 0;
    const char *bytes = elf_rawfile(elf, &size);
    AUTO_FREE char *path = path_join(folder, name);
    struct stat status;
    if (stat(path, &status) == 0 && (size_t)status.st_size >= size)
        return NULL;
    AUTO_FREE char *temporary = string_format("%s.%d.part", path, getpid());
    AUTO_CLOSE int descriptor =
        open(temporary, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0666);
    if (descriptor < 0)
        return error_system(errno, "cannot create %s", path);
    struct error *error = file_write_all(descriptor, bytes, size, path);
    if (!error && rename(temporary, path) != 0)
        error = error_system(errno, "cannot create %s", path);
    if (error)
        unlink(temporary);
    return error;
}

static struct error *copy_into(const char *from, const char *to)
{
    AUTO_FREE char *folder = path_folder(to);
    TRY(folder_create(folder, 0777));
    return file_copy(from, to);
}

/* libdw looks for a package of split units at the path of the DWARF file plus ".dwp". */
static struct error *store_package(const char *folder, const struct symbols *symbols)
{
    const struct elf_file *separate = &symbols->debug.separate;
    AUTO_FREE char *real = realpath(separate->elf ? separate->path : symbols->original_path, NULL);
    AUTO_FREE char *from = real ? string_format("%s.dwp", real) : NULL;
    AUTO_FREE char *to = string_format(
        "%s/%s.dwp", folder, separate->elf ? SYMBOLS_STORED_DEBUG_FILE : SYMBOLS_STORED_OBJECT);
    return from && access(to, F_OK) != 0 && access(from, R_OK) == 0 ? file_copy(from, to) : NULL;
}

/* libdw looks for a .dwo file with a relative name beside the file that names it. */
static struct error *store_split_units(const char *folder, struct symbols *symbols)
{
    if (!elf_file_section(debug_files_elf(symbols), ".debug_addr", NULL))
        return NULL;
    ARRAY_FOREACH(unit, &units_load(symbols)->list) {
        const char *name = die_string(&unit->skeleton, DW_AT_dwo_name)
                               ?: die_string(&unit->skeleton, DW_AT_GNU_dwo_name);
        if (!name || name[0] == '/' || strstr(name, "../") || !text_ends_with(name, ".dwo"))
            continue;
        const char *from = lines_path(symbols, &unit->skeleton, name);
        AUTO_FREE char *to = path_join(folder, name);
        if (access(to, F_OK) != 0 && access(from, R_OK) == 0)
            TRY(copy_into(from, to));
    }
    return store_package(folder, symbols);
}

static struct error *store_debug_files(const char *folder, struct symbols *symbols,
                                       enum symbols_store_depth depth)
{
    const struct debug_files *debug = &symbols->debug;
    /* A rebuild cannot replace a server's debug file, so only a full archive asks a server. */
    Elf *elf = depth == SYMBOLS_STORE_EVERYTHING ? debug_files_elf(symbols)
                                                 : debug_files_local_elf(symbols);
    if (!elf_file_has_dwarf(elf) && !debug->separate.elf)
        return NULL;
    if (debug->separate.elf) {
        if (depth == SYMBOLS_STORE_REBUILDABLE &&
            text_starts_with(debug->separate.path, SYMBOLS_SYSTEM_DEBUG_FOLDER "/"))
            return NULL;
        TRY(store_file(folder, SYMBOLS_STORED_DEBUG_FILE, elf));
    }
    if (elf_file_section(elf, ".gnu_debugaltlink", NULL) && symbols_dwarf(symbols) &&
        debug->supplement.elf)
        TRY(store_file(folder, SYMBOLS_STORED_SUPPLEMENT, debug->supplement.elf));
    return store_split_units(folder, symbols);
}

struct error *symbols_cache_store(const char *store, struct symbols *symbols,
                                  enum symbols_store_depth depth)
{
    AUTO_FREE char *folder = entry_folder(store, symbols_identity(symbols));
    TRY(folder_create(folder, 0777));
    utimensat(AT_FDCWD, folder, NULL, 0);
    TRY(store_file(folder, SYMBOLS_STORED_OBJECT, symbols->file.elf));
    return store_debug_files(folder, symbols, depth);
}

char *symbols_cache_source_path(const char *store, const char *path)
{
    return path[0] == '/' && !strstr(path, "/../") ? string_format("%s/sources%s", store, path)
                                                   : NULL;
}

struct error *symbols_cache_store_source(const char *store, const char *path)
{
    AUTO_FREE char *to = symbols_cache_source_path(store, path);
    struct stat status;
    if (!to)
        return error_format("cannot archive %s: its full path is not known", path);
    if (stat(path, &status) != 0)
        return error_system(errno, "cannot archive %s", path);
    if (!S_ISREG(status.st_mode))
        return error_format("cannot archive %s: it is not a regular file", path);
    TRY(copy_into(path, to));
    /* The copy keeps the modification time, which tells whether a source is newer than the
     * program. */
    utimensat(AT_FDCWD, to, (struct timespec[]){status.st_atim, status.st_mtim}, 0);
    return NULL;
}

struct stored_entry {
    char *path;
    uint64_t used_ns;
    uint64_t size_bytes;
};

static uint64_t folder_size(char *path)
{
    uint64_t size = 0;
    FTS *walk = fts_open((char *[]){path, NULL}, FTS_PHYSICAL | FTS_NOCHDIR, NULL);
    if (!walk)
        return 0;
    for (const FTSENT *file; (file = fts_read(walk));)
        if (file->fts_info == FTS_F)
            size += (uint64_t)file->fts_statp->st_size;
    fts_close(walk);
    return size;
}

/* The user may name any folder as the cache, so nothing is removed that we did not put there. */
static bool read_entry(const char *store, const char *name, struct stored_entry *entry)
{
    AUTO_FREE char *path = path_join(store, name);
    AUTO_FREE char *object = path_join(path, SYMBOLS_STORED_OBJECT);
    struct stat status;
    if (name[strspn(name, "0123456789abcdef")] != '\0' || access(object, F_OK) != 0 ||
        lstat(path, &status) != 0 || !S_ISDIR(status.st_mode))
        return false;
    *entry = (struct stored_entry){.used_ns = file_modified_ns(&status),
                                   .size_bytes = folder_size(path)};
    entry->path = TAKE(path);
    return true;
}

static int compare_newest_first(const void *left, const void *right)
{
    const struct stored_entry *a = left, *b = right;
    return COMPARE(b->used_ns, a->used_ns);
}

void symbols_cache_trim(const char *store, uint64_t limit_bytes)
{
    DIR *folder = opendir(store);
    if (!folder)
        return;
    AUTO_ARRAY ARRAY(struct stored_entry) entries = {0};
    struct stored_entry found;
    for (const struct dirent *item; (item = readdir(folder));)
        if (read_entry(store, item->d_name, &found))
            ARRAY_PUSH(&entries, found);
    closedir(folder);

    ARRAY_SORT(&entries, compare_newest_first);
    uint64_t total_bytes = 0, recent_ns = (time(NULL) - RECENT_USE_S) * NS_PER_S;
    ARRAY_FOREACH(entry, &entries) {
        total_bytes += entry->size_bytes;
        if (total_bytes > limit_bytes && entry->used_ns < recent_ns) {
            log_message(LOG_VERBOSE, 1, "removing %s from the build-ID cache", entry->path);
            AUTO_ERROR struct error *error = folder_remove(entry->path);
            if (error)
                log_message(LOG_VERBOSE, 1, "%s", error->message);
        }
        free(entry->path);
    }
}

#define WHY_NO_COPY "record again (`archive` may have been off, or the file there only briefly)"

static struct error *open_exactly(const char *file, const char *path,
                                  const struct symbols_build_id *id, struct symbols **result)
{
    struct symbols *symbols = NULL;
    TRY(symbols_open_as(file, path, &symbols));
    if (id->size > 0 && !symbols_build_id_equal(symbols_identity(symbols), id)) {
        symbols_close(symbols);
        return error_format(
            "%s has been rebuilt or replaced since it ran, and no copy was archived; " WHY_NO_COPY,
            path);
    }
    log_message(LOG_VERBOSE, 1, "reading %s from %s", path, file);
    *result = symbols;
    return NULL;
}

struct error *symbols_cache_open(const char *const *stores, const char *path,
                                 const struct symbols_build_id *id, struct symbols **result)
{
    for (; id->size > 0 && *stores; stores++) {
        AUTO_FREE char *folder = entry_folder(*stores, id);
        AUTO_FREE char *copy = path_join(folder, SYMBOLS_STORED_OBJECT);
        AUTO_ERROR struct error *error = open_exactly(copy, path, id, result);
        if (!error) {
            utimensat(AT_FDCWD, folder, NULL, 0);
            return NULL;
        }
        if (error->number != ENOENT)
            log_message(LOG_VERBOSE, 1, "the copy %s is passed over: %s", copy, error->message);
    }
    if (access(path, F_OK) != 0 && errno == ENOENT)
        return error_of_kind(ERROR_NOT_FOUND,
                             "%s is gone, and no copy was archived; put it back, or " WHY_NO_COPY,
                             path);
    return open_exactly(path, path, id, result);
}
