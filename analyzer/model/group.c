#include "analyzer/model/group.h"

#include "common/file.h"
#include "common/name_pool.h"
#include "common/table.h"
#include "common/text.h"
#include "common/units.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

static const char heading[] = "#analyzer experiment group";

static char *locate_member(const char *group, const char *name)
{
    AUTO_FREE char *folder = path_folder(group);
    AUTO_FREE char *beside = strchr(group, '/') ? path_join(folder, name) : string_copy(name);
    return access(beside, F_OK) != 0 && access(name, F_OK) == 0 ? string_copy(name) : TAKE(beside);
}

static struct error *read_members(const char *path, const string_array *lines,
                                  string_array *experiments)
{
    CLEANUP(name_pool_deinit) struct name_pool names = {0};
    CLEANUP(table_deinit) struct table seen = {0};
    for (size_t i = 0; i < lines->count; i++) {
        const char *name = text_trim(lines->items[i]);
        if (!*name || *name == '#')
            continue;
        AUTO_FREE char *member = locate_member(path, name);
        AUTO_FREE char *real = realpath(member, NULL);
        if (!real)
            return error_format("%s:%zu: cannot open %s: %s; correct or remove that line", path,
                                i + 1, name, strerror(errno));
        /* An experiment that was replaced is listed once more. */
        if ((*table_insert(&seen, (uintptr_t)name_pool_add(&names, real)))++ == 0)
            ARRAY_PUSH(experiments, TAKE(member));
    }
    return seen.count ? NULL : error_format("the group %s lists no experiment", path);
}

struct error *group_expand(const char *path, string_array *experiments)
{
    struct stat status;
    if (stat(path, &status))
        return error_system(errno, "cannot open the experiment %s", path);
    if (S_ISDIR(status.st_mode)) {
        ARRAY_PUSH(experiments, string_copy(path));
        return NULL;
    }
    const uint64_t most_bytes = 16 * MEGABYTE;
    CLEANUP(string_array_deinit) string_array lines = {0};
    bool is_named_so = !strcasecmp(strrchr(path, '.') ?: "", ".erg");
    if (is_named_so || (uint64_t)status.st_size <= most_bytes) {
        AUTO_ERROR struct error *error = file_read_lines(path, most_bytes, &lines);
        /* A file that can be read but is not text gets the message below. */
        if (error && (is_named_so || error->kind == ERROR_SYSTEM))
            return TAKE(error);
    }
    if (!is_named_so && (!lines.count || strcmp(text_trim(lines.items[0]), heading) != 0))
        return error_of_kind(ERROR_USAGE,
                             "%s is neither an experiment (a folder, NAME.er) nor a group (a list "
                             "of them, NAME.erg)",
                             path);
    return read_members(path, &lines, experiments);
}
