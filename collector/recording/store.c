#include "collector/recording/store.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/file.h"
#include "common/format/columns.h"
#include "common/format/events.h"
#include "common/text.h"
#include "common/units.h"

#define GROUP_HEADING "#analyzer experiment group"

enum { MOST_DIGITS = 15, LARGEST_GROUP_BYTES = 64 << 20 };

static bool read_variable(const char *name, int *value)
{
    const char *text = getenv(name);
    uint64_t number = 0;
    AUTO_ERROR struct error *error = text ? units_parse_count(text, 0, INT_MAX, &number) : NULL;
    *value = (int)number;
    return text && !error;
}

struct store_rank store_find_rank(void)
{
    static const char *const variables[][2] = {
        {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
        {"PMI_RANK", "PMI_SIZE"},
        {"MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE"},
        {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS"},
    };
    struct store_rank place;
    for (size_t i = 0; i < COUNT_OF(variables); i++)
        if (read_variable(variables[i][0], &place.rank) &&
            read_variable(variables[i][1], &place.size) && place.rank < place.size)
            return place;
    return (struct store_rank){.rank = -1, .size = 1};
}

/* Without a launcher's word, a machine is taken to have at most one rank for each CPU. */
int store_count_local_ranks(void)
{
    static const char *const variables[] = {"OMPI_COMM_WORLD_LOCAL_SIZE", "MPI_LOCALNRANKS",
                                            "MV2_COMM_WORLD_LOCAL_SIZE", "SLURM_NTASKS_PER_NODE"};
    int count;
    for (size_t i = 0; i < COUNT_OF(variables); i++)
        if (read_variable(variables[i], &count) && count > 0)
            return count;
    return (int)MIN(store_find_rank().size, MAX(sysconf(_SC_NPROCESSORS_ONLN), 1));
}

/* A path of the form STEM.NUMBER.er, or just STEM.er. */
struct numbered_name {
    char *stem;
    bool counts;
    uint64_t number;
};

static void name_deinit(struct numbered_name *name)
{
    free(name->stem);
}

/* `path` ends in .er. */
static struct numbered_name name_split(const char *path)
{
    size_t end = strlen(path) - strlen(".er"), start = end;
    while (start && isdigit((unsigned char)path[start - 1]))
        start--;
    bool is_plain_number =
        start < end && end - start <= MOST_DIGITS && (path[start] != '0' || end - start == 1);
    if (!is_plain_number || !start || path[start - 1] != '.')
        return (struct numbered_name){.stem = string_copy_part(path, end)};
    return (struct numbered_name){.stem = string_copy_part(path, start - 1),
                                  .counts = true,
                                  .number = strtoull(path + start, NULL, 10)};
}

static char *name_path(const struct numbered_name *name)
{
    return name->counts ? string_format("%s.%llu.er", name->stem, (unsigned long long)name->number)
                        : string_format("%s.er", name->stem);
}

static char *in_directory(const struct settings *settings, const char *name)
{
    return strcmp(settings->directory, ".") ? path_join(settings->directory, name)
                                            : string_copy(name);
}

/* Ranks share their settings, so each takes its own number whatever the name was. */
static struct numbered_name first_name(const struct settings *settings)
{
    AUTO_FREE char *filename = settings_experiment_name(settings);
    AUTO_FREE char *path = in_directory(settings, filename);
    struct numbered_name name = name_split(path);
    struct store_rank place = store_find_rank();
    if (place.size > 1) {
        name.counts = true;
        name.number = (uint64_t)place.rank;
    }
    return name;
}

/* Gaps are not reused, so that the newest experiment has the highest number. A rank steps by the
 * size of its job, which keeps it off the numbers of the other ranks. */
static void name_advance(struct numbered_name *name)
{
    struct store_rank place = store_find_rank();
    name->number += (uint64_t)place.size;
    if (place.size > 1)
        return;
    AUTO_FREE char *path = name_path(name);
    AUTO_FREE char *folder = path_folder(path);
    DIR *listing = opendir(folder);
    if (!listing)
        return;
    for (const struct dirent *entry; (entry = readdir(listing));) {
        if (!text_ends_with(entry->d_name, ".er"))
            continue;
        CLEANUP(name_deinit) struct numbered_name other = name_split(entry->d_name);
        if (other.counts && !strcmp(other.stem, basename(name->stem)))
            name->number = MAX(name->number, other.number + 1);
    }
    closedir(listing);
}

static struct error *exists_error(const char *path)
{
    return error_format("%s exists already; choose another name, or one that counts up, such as "
                        "%.*s.1.er",
                        path, (int)(strlen(path) - strlen(".er")), path);
}

static struct error *check_writable_folder(const char *path)
{
    AUTO_FREE char *folder = path_folder(path);
    if (access(folder, W_OK | X_OK) == 0)
        return NULL;
    return error_format("cannot create %s: the folder %s: %s; choose another folder", path, folder,
                        strerror(errno));
}

/* A recording holds a lock on its folder for as long as it is open. */
static struct error *check_replaceable(const char *path)
{
    AUTO_CLOSE int folder = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (folder < 0 || (faccessat(folder, EVENTS_FILE_NAME, F_OK, 0) != 0 &&
                       faccessat(folder, COLUMNS_FILE_NAME, F_OK, 0) != 0))
        return error_format(
            "%s is not an experiment, so it is not replaced; remove it yourself, or "
            "choose another name",
            path);
    if (flock(folder, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK)
        return error_format("%s is still being recorded; wait for its end, or choose another name",
                            path);
    return NULL;
}

static bool path_exists(const char *path)
{
    struct stat status;
    return lstat(path, &status) == 0;
}

static struct error *check_group_heading(const char *path, const string_array *lines)
{
    if (!lines->count || text_starts_with(lines->items[0], GROUP_HEADING))
        return NULL;
    return error_format("%s is not an experiment group, as its first line is not `" GROUP_HEADING
                        "`; choose another name",
                        path);
}

static struct error *check_group(const struct settings *settings)
{
    AUTO_FREE char *path = in_directory(settings, settings->group);
    if (!path_exists(path))
        return check_writable_folder(path);
    if (access(path, W_OK) != 0)
        return error_system(errno, "cannot add to the group %s", path);
    CLEANUP(string_array_deinit) string_array lines = {0};
    TRY(file_read_lines(path, LARGEST_GROUP_BYTES, &lines));
    return check_group_heading(path, &lines);
}

struct error *store_check(const struct settings *settings)
{
    CLEANUP(name_deinit) struct numbered_name name = first_name(settings);
    AUTO_FREE char *path = name_path(&name);
    TRY(check_writable_folder(path));
    if (*settings->group)
        TRY(check_group(settings));
    if (!path_exists(path))
        return NULL;
    if (settings->replace)
        return check_replaceable(path);
    return name.counts ? NULL : exists_error(path);
}

static struct error *set_aside(const char *path, struct store_claim *claim)
{
    AUTO_FREE char *aside = string_format("%s.replaced-%d", path, getpid());
    if (rename(path, aside) != 0)
        return error_system(errno, "cannot replace %s", path);
    claim->set_aside = TAKE(aside);
    return NULL;
}

struct error *store_claim(const struct settings *settings, struct store_claim *claim)
{
    TRY(store_check(settings));
    CLEANUP(name_deinit) struct numbered_name name = first_name(settings);
    for (bool replace = settings->replace;; replace = false) {
        AUTO_FREE char *candidate = name_path(&name);
        if (replace && path_exists(candidate))
            TRY(set_aside(candidate, claim));
        if (mkdir(candidate, 0775) == 0) {
            claim->name = TAKE(candidate);
            claim->path = realpath(claim->name, NULL);
            return claim->path ? NULL : error_system(errno, "cannot find %s", claim->name);
        }
        if (errno != EEXIST)
            return error_system(errno, "cannot create the experiment %s", candidate);
        if (!name.counts)
            return exists_error(candidate);
        name_advance(&name);
    }
}

/* An experiment at or below the group's folder is listed by a relative name, so that they can move
 * together. */
static const char *group_entry(const char *group_path, const char *experiment)
{
    AUTO_FREE char *folder = path_folder(group_path);
    AUTO_FREE char *real = realpath(folder, NULL);
    size_t length = real ? strlen(real) : 0;
    bool is_below = real && !strncmp(experiment, real, length) && experiment[length] == '/';
    return is_below && !strchr("# ", experiment[length + 1]) ? experiment + length + 1 : experiment;
}

static bool ends_in_newline(int descriptor)
{
    char last = '\n';
    off_t size = lseek(descriptor, 0, SEEK_END);
    return size <= 0 || pread(descriptor, &last, 1, size - 1) != 1 || last == '\n';
}

static struct error *join_group(const struct settings *settings, const char *path)
{
    if (!*settings->group)
        return NULL;
    AUTO_FREE char *group_path = in_directory(settings, settings->group);
    AUTO_CLOSE int group = open(group_path, O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, 0664);
    /* This kind of lock works across NFS, and survives the second open of the file below. */
    struct flock lock = {.l_type = F_WRLCK};
    if (group < 0 || TEMP_FAILURE_RETRY(fcntl(group, F_OFD_SETLKW, &lock)) != 0)
        return error_system(errno, "cannot add to the group %s", group_path);
    CLEANUP(string_array_deinit) string_array lines = {0};
    TRY(file_read_lines(group_path, LARGEST_GROUP_BYTES, &lines));
    TRY(check_group_heading(group_path, &lines));
    const char *entry = group_entry(group_path, path);
    ARRAY_FOREACH(line, &lines)
        if (!strcmp(*line, entry))
            return NULL;
    const char *before = !lines.count ? GROUP_HEADING "\n" : ends_in_newline(group) ? "" : "\n";
    AUTO_FREE char *text = string_format("%s%s\n", before, entry);
    return file_write_all(group, text, strlen(text), group_path);
}

struct error *store_commit(const struct settings *settings, struct store_claim *claim)
{
    AUTO_FREE char *replaced = TAKE(claim->set_aside);
    AUTO_ERROR struct error *error = replaced ? folder_remove(replaced) : NULL;
    TRY(join_group(settings, claim->path));
    return TAKE(error);
}

struct error *store_withdraw(const struct store_claim *claim)
{
    if (claim->name)
        TRY(folder_remove(claim->name));
    if (!claim->set_aside)
        return NULL;
    AUTO_FREE char *original = string_copy(claim->set_aside);
    *strrchr(original, '.') = '\0';
    return rename(claim->set_aside, original) == 0
               ? NULL
               : error_system(errno, "%s is now called %s", original, claim->set_aside);
}

void store_claim_deinit(struct store_claim *claim)
{
    free(claim->name);
    free(claim->path);
    free(claim->set_aside);
}
