#include "collector/sources/kernel/tracefs.h"

#include "common/file.h"
#include "common/text.h"
#include "common/units.h"

#include <errno.h>
#include <glob.h>
#include <unistd.h>

static const char events_folder[] = "/sys/kernel/tracing/events";

/* Named as in atrace. Each kernel has only some of a category's events. */
static const struct category {
    const char *name;
    const char *pattern;
} categories[] = {
    {"disk", "{block/block_rq_{issue,complete},ext4/ext4_{da_write_begin,da_write_end,sync_file_*},"
             "f2fs/f2fs_{write_begin,write_end,sync_file_*}}"},
    {"freq", "power/{cpu_frequency,cpu_frequency_limits,clock_set_rate,suspend_resume}"},
    {"idle", "power/cpu_idle"},
    {"irq", "{irq/*,ipi/*}"},
    {"memory", "{kmem/rss_stat,oom/mark_victim}"},
    {"memreclaim", "vmscan/mm_vmscan_{direct_reclaim_*,kswapd_wake,kswapd_sleep}"},
    {"network", "net/{netif_receive_skb,net_dev_xmit}"},
    {"pagecache", "filemap/*"},
    {"sched", "{sched/sched_{switch,waking,wakeup,wakeup_new,pi_setprio,process_*},"
              "task/task_rename}"},
    {"signal", "signal/*"},
    {"sync", "dma_fence/*"},
    {"syscalls", "raw_syscalls/*"},
    {"thermal", "thermal/{thermal_temperature,cdev_update}"},
    {"workq", "workqueue/*"},
};

const char *tracefs_category(size_t index)
{
    return index < COUNT_OF(categories) ? categories[index].name : NULL;
}

static const struct category *find_category(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(categories); i++)
        if (strcmp(categories[i].name, name) == 0)
            return &categories[i];
    return NULL;
}

bool tracefs_is_category(const char *word)
{
    return find_category(word) != NULL;
}

struct error *tracefs_check(void)
{
    if (access(events_folder, R_OK | X_OK) == 0)
        return NULL;
    int number = errno;
    struct error *error = error_of_kind(
        ERROR_SYSTEM, "%s",
        number == EACCES ? "tracepoints need permission to read /sys/kernel/tracing; use sudo"
                         : "tracepoints need tracefs, which is not mounted; as root, run "
                           "`mount -t tracefs nodev /sys/kernel/tracing`");
    error->number = number;
    return error;
}

/* GROUP/NAME, or NULL if `name` has another shape. */
static char *relative_path(const char *name)
{
    size_t group = strcspn(name, ":/");
    if (group == 0 || !name[group] || !name[group + 1] || strpbrk(name + group + 1, ":/") ||
        strchr(name, '.'))
        return NULL;
    return string_format("%.*s/%s", (int)group, name, name + group + 1);
}

static struct error *unknown_tracepoint(const char *name)
{
    return error_of_kind(ERROR_NOT_FOUND,
                         "this kernel has no tracepoint `%s`; /sys/kernel/tracing/available_events "
                         "lists those that it has",
                         name);
}

struct error *tracefs_read(const char *name, const char *file, struct buffer *content)
{
    TRY(error_prefix(tracefs_check(), "cannot use %s", name));
    AUTO_FREE char *relative = relative_path(name);
    if (!relative)
        return unknown_tracepoint(name);
    AUTO_FREE char *path = string_format("%s/%s/%s", events_folder, relative, file);
    if (access(path, F_OK) != 0 && errno != EACCES)
        return unknown_tracepoint(name);
    return file_read(path, MEGABYTE, content);
}

struct error *tracefs_event_id(const char *name, uint64_t *id)
{
    AUTO_BUFFER struct buffer text = {0};
    TRY(tracefs_read(name, "id", &text));
    *id = strtoull(buffer_string(&text), NULL, 10);
    return NULL;
}

/* `path` is GROUP/NAME/id. */
static void add_name(const char *path, string_array *names)
{
    AUTO_FREE char *name = string_copy_part(path, strlen(path) - strlen("/id"));
    name[strcspn(name, "/")] = ':';
    if (text_starts_with(name, "ftrace:")) /* the tracer's own record types */
        return;
    ARRAY_FOREACH(known, names)
        if (strcmp(*known, name) == 0)
            return;
    ARRAY_PUSH(names, TAKE(name));
}

static struct error *unknown_word(const char *word)
{
    AUTO_BUFFER struct buffer list = {0};
    for (size_t i = 0; i < COUNT_OF(categories); i++)
        buffer_format(&list, "%s%s", i ? ", " : "", categories[i].name);
    return error_of_kind(ERROR_NOT_FOUND,
                         "`%s` names no kernel event; give GROUP/NAME, GROUP/* or one of %s", word,
                         list.bytes);
}

struct error *tracefs_expand(const char *pattern, string_array *names)
{
    const struct category *category = find_category(pattern);
    /* As in Perfetto, a bare name is looked for in every group. */
    bool is_bare = !category && !strpbrk(pattern, ":/");
    AUTO_FREE char *full = string_format("%s%s", is_bare ? "*/" : "", pattern);
    AUTO_FREE char *relative = category ? string_copy(category->pattern) : relative_path(full);
    if (!relative)
        return unknown_word(pattern);
    TRY(error_prefix(tracefs_check(), "cannot use %s", pattern));
    AUTO_FREE char *wanted = string_format("%s/%s/id", events_folder, relative);
    CLEANUP(globfree) glob_t matches = {0};
    if (glob(wanted, category ? GLOB_BRACE : 0, NULL, &matches) != 0)
        return is_bare ? unknown_word(pattern) : unknown_tracepoint(pattern);
    for (size_t i = 0; i < matches.gl_pathc; i++)
        add_name(matches.gl_pathv[i] + strlen(events_folder) + 1, names);
    return NULL;
}
