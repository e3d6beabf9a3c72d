#include "collector/inject/mapped_events.h"

#include "common/file.h"
#include "common/format/events.h"
#include "common/os/mappings.h"

static bool is_events(const struct process_mapping *mapping)
{
    return mapping && mapping->shared && strstr(mapping->path, ".er/" EVENTS_FILE_NAME);
}

bool mapped_events_hold(pid_t tid, uint64_t address)
{
    CLEANUP(process_mappings_deinit) struct process_mappings mappings = {0};
    return !error_occurred(process_mappings_read(tid, &mappings)) &&
           is_events(process_mappings_find(&mappings, address));
}

char *mapped_events_folder(pid_t tid)
{
    CLEANUP(process_mappings_deinit) struct process_mappings mappings = {0};
    error_destroy(process_mappings_read(tid, &mappings));
    for (size_t i = 0; i < mappings.count; i++)
        if (is_events(&mappings.items[i]))
            return path_folder(mappings.items[i].path);
    return NULL;
}
