#include "commands/print/newest_experiment.h"

#include "analyzer/model/group.h"
#include "common/file.h"
#include "common/format/columns.h"
#include "common/format/events.h"
#include "common/format/reader.h"

#include <glob.h>
#include <sys/stat.h>
#include <unistd.h>

/* An MPI rank says that it is one soon after its start. */
enum { RECORDS_BEFORE_RANK = 100 * 1000 };

/* gprofng's experiments have the same ending. */
static bool holds_records(const char *folder)
{
    AUTO_FREE char *open = path_join(folder, EVENTS_FILE_NAME);
    AUTO_FREE char *closed = path_join(folder, COLUMNS_FILE_NAME);
    return access(open, F_OK) == 0 || access(closed, F_OK) == 0;
}

static bool is_rank(const char *experiment)
{
    AUTO_READER struct reader *reader = NULL;
    if (error_occurred(reader_open(experiment, &reader)))
        return false;
    const struct record *record;
    for (int i = 0; i < RECORDS_BEFORE_RANK && (record = reader_next(reader)); i++)
        if (record->kind == RECORD_MPI_RANK)
            return true;
    return false;
}

static bool is_experiment(const char *name, UNUSED const char *unused)
{
    return holds_records(name);
}

/* Whether the group lists `experiment` or, if that is NULL, anything. */
static bool lists(const char *group, const char *experiment)
{
    CLEANUP(string_array_deinit) string_array members = {0};
    error_destroy(group_expand(group, &members));
    ARRAY_FOREACH(member, &members)
        if (!experiment || path_is_same_file(*member, experiment))
            return true;
    return false;
}

static char *find_newest(const char *pattern, bool (*accepts)(const char *name, const char *data),
                         const char *data)
{
    glob_t found = {0};
    const char *newest = NULL;
    uint64_t newest_ns = 0;
    glob(pattern, GLOB_NOSORT, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        const char *name = found.gl_pathv[i];
        struct stat status;
        if (stat(name, &status) != 0)
            continue;
        uint64_t changed_ns = file_modified_ns(&status);
        if ((!newest || (COMPARE(changed_ns, newest_ns) ?: strverscmp(name, newest)) > 0) &&
            accepts(name, data)) {
            newest = name;
            newest_ns = changed_ns;
        }
    }
    char *result = string_copy(newest);
    globfree(&found);
    return result;
}

char *newest_experiment_find(void)
{
    AUTO_FREE char *experiment = find_newest("*.er", is_experiment, NULL);
    AUTO_FREE char *group = find_newest("*.erg", lists, experiment);
    return group && (!experiment || is_rank(experiment)) ? TAKE(group) : TAKE(experiment);
}
