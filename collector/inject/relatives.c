#include "collector/inject/relatives.h"

#include <sys/stat.h>
#include <unistd.h>

#include "collector/recording/preload.h"
#include "common/file.h"
#include "common/os/mappings.h"
#include "common/text.h"

struct listed_process {
    pid_t pid, parent;
    uint64_t start_ticks;
    bool is_wanted;
};

typedef ARRAY(struct listed_process) listed_array;

static int compare_parents(const void *a, const void *b)
{
    const struct listed_process *one = a, *other = b;
    return COMPARE(one->parent, other->parent) ?: COMPARE(one->pid, other->pid);
}

/* In the order of their parents. */
static void list_all(listed_array *all)
{
    AUTO_ARRAY pid_array pids = {0};
    struct procfs_stat stat;
    procfs_list_processes(&pids);
    ARRAY_FOREACH(pid, &pids)
        if (*pid != getpid() && procfs_read_stat(*pid, 0, &stat) &&
            (stat.state != 'Z' || procfs_live_thread(*pid)))
            ARRAY_PUSH(all, (struct listed_process){*pid, stat.parent, stat.start_ticks, false});
    ARRAY_SORT(all, compare_parents);
}

static bool has_experiment_in_environment(const struct recording *recording, pid_t pid)
{
    AUTO_BUFFER struct buffer variables = {0};
    AUTO_FREE char *wanted =
        string_format(CONTROL_EVENTS_VARIABLE "=%s/" EVENTS_FILE_NAME, recording->place.path);
    return procfs_read_text(&variables, "/proc/%d/environ", pid) &&
           memmem(variables.bytes, variables.size, wanted, strlen(wanted) + 1);
}

/* The target can write any ID into the table of threads, so that is not used. An earlier experiment
 * may have had the same path, so only processes that are younger than the target count. */
static void want_orphans(const struct recording *recording, listed_array *all)
{
    ARRAY_FOREACH(each, all)
        each->is_wanted |= each->start_ticks >= recording->start_ticks &&
                           each->parent != getpid() &&
                           (has_experiment_in_environment(recording, each->pid) ||
                            relative_examine(recording, each->pid) == RELATIVE_RECORDING);
}

static void add_descendants(const listed_array *all, relative_array *relatives)
{
    CLEANUP(table_deinit) struct table listed = {0};
    ARRAY_FOREACH(root, relatives)
        table_insert(&listed, (uint64_t)root->pid);
    for (size_t next = 0; next < relatives->count; next++) {
        pid_t parent = relatives->items[next].pid;
        for (size_t i = PARTITION_POINT(at, all->count, all->items[at].parent < parent);
             i < all->count && all->items[i].parent == parent; i++)
            if (!table_find(&listed, (uint64_t)all->items[i].pid)) {
                table_insert(&listed, (uint64_t)all->items[i].pid);
                ARRAY_PUSH(relatives, (struct relative){all->items[i].pid, parent});
            }
    }
}

static bool has_wanted_ancestor(const listed_array *all, const struct table *index_of,
                                const struct listed_process *process)
{
    const uint64_t *index;
    for (size_t depth = 0;
         depth < all->count && (index = table_find(index_of, (uint64_t)process->parent)); depth++) {
        process = &all->items[*index];
        if (process->is_wanted)
            return true;
    }
    return false;
}

/* `orphans_of` may be NULL. */
static void list(const pid_array *roots, bool follows, const struct recording *orphans_of,
                 relative_array *relatives)
{
    if (!follows) {
        ARRAY_FOREACH(root, roots)
            ARRAY_PUSH(relatives, (struct relative){*root, 0});
        return;
    }
    AUTO_ARRAY listed_array all = {0};
    CLEANUP(table_deinit) struct table index_of = {0};
    list_all(&all);
    for (size_t i = 0; i < all.count; i++)
        *table_insert(&index_of, (uint64_t)all.items[i].pid) = i;
    ARRAY_FOREACH(root, roots) {
        const uint64_t *index = table_find(&index_of, (uint64_t)*root);
        if (index)
            all.items[*index].is_wanted = true;
    }
    if (orphans_of)
        want_orphans(orphans_of, &all);
    ARRAY_FOREACH(each, &all)
        if (each->is_wanted && !has_wanted_ancestor(&all, &index_of, each))
            ARRAY_PUSH(relatives, (struct relative){each->pid, 0});
    add_descendants(&all, relatives);
}

void relatives_list(const struct recording *recording, const pid_array *roots, bool seeks_orphans,
                    relative_array *relatives)
{
    list(roots, recording->settings.follow, seeks_orphans ? recording : NULL, relatives);
}

void relatives_foresee(const struct settings *settings, const pid_array *roots,
                       relative_array *relatives)
{
    list(roots, settings->follow, NULL, relatives);
}

enum relative_state relative_examine(const struct recording *recording, pid_t pid)
{
    CLEANUP(process_mappings_deinit) struct process_mappings mappings = {0};
    struct stat events = {0};
    if (error_occurred(process_mappings_read(procfs_live_thread(pid), &mappings)))
        return RELATIVE_HIDDEN;
    fstatat(recording->folder, EVENTS_FILE_NAME, &events, 0);
    bool has_library = false, has_c_library = false, has_code = false;
    ARRAY_FOREACH(mapping, &mappings) {
        const char *name = basename(mapping->path);
        if (mapping->inode == events.st_ino && strcmp(name, EVENTS_FILE_NAME) == 0)
            return RELATIVE_RECORDING;
        has_library |= strcmp(name, LIBRARY_NAME) == 0;
        has_c_library |= text_starts_with(name, "libc.so");
        has_code |= mapping->executable && mapping->inode;
    }
    /* The loader maps a preloaded library before the C library. */
    if (has_code && !has_c_library && !has_library && relative_obstacle(pid))
        return RELATIVE_WITHOUT_LIBRARY;
    return has_c_library && !has_library ? RELATIVE_WITHOUT_LIBRARY : RELATIVE_STARTING;
}

uint64_t relative_program_identity(pid_t pid)
{
    AUTO_FREE char *link = string_format("/proc/%d/exe", pid);
    struct stat status = {0};
    struct procfs_stat process = {0};
    stat(link, &status);
    procfs_read_stat(pid, 0, &process);
    return hash_number(hash_number(status.st_ino) + process.start_ticks) | 1;
}

const char *relative_obstacle(pid_t pid)
{
    CLEANUP(program_deinit) struct program program = {0};
    return error_occurred(program_inspect_process(procfs_live_thread(pid), &program))
               ? NULL
               : program.obstacle;
}

bool relative_descends_from(pid_t pid, pid_t ancestor)
{
    for (struct procfs_stat stat; pid > 1 && procfs_read_stat(pid, 0, &stat); pid = stat.parent)
        if (stat.parent == ancestor)
            return true;
    return false;
}
