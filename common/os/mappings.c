#include "common/os/mappings.h"

#include "common/file.h"
#include "common/text.h"
#include "common/units.h"

void process_mapping_take_path(struct process_mapping *mapping, char *path)
{
    static const char deleted[] = " (deleted)";
    mapping->path = path;
    if (text_ends_with(path, deleted)) {
        mapping->deleted = true;
        path[strlen(path) - strlen(deleted)] = '\0';
    }
}

void process_mappings_add(struct process_mappings *mappings, const struct process_mapping *mapping)
{
    process_mapping_take_path(ARRAY_PUSH(mappings, *mapping), string_copy(mapping->path));
}

/* START-END PERMISSIONS OFFSET DEVICE INODE PATH */
static void parse_line(char *line, struct process_mappings *mappings)
{
    struct process_mapping mapping = {0};
    mapping.start = strtoull(line, &line, 16);
    mapping.end = strtoull(line + 1, &line, 16);
    mapping.readable = line[1] == 'r';
    mapping.writable = line[2] == 'w';
    mapping.executable = line[3] == 'x';
    mapping.shared = line[4] == 's';
    mapping.offset = strtoull(line + 5, &line, 16);
    line += 1 + strcspn(line + 1, " ");
    mapping.inode = strtoull(line, &line, 10);
    mapping.path = line + strspn(line, " ");
    process_mappings_add(mappings, &mapping);
}

struct error *process_mappings_read(pid_t tid, struct process_mappings *result)
{
    *result = (struct process_mappings){0};
    AUTO_FREE char *path = string_format("/proc/%d/maps", tid);
    AUTO_BUFFER struct buffer text = {0};
    TRY(file_read(path, GIGABYTE, &text));
    char *rest = text.bytes;
    for (char *line; (line = strsep(&rest, "\n")) && rest;)
        parse_line(line, result);
    return NULL;
}

void process_mappings_deinit(struct process_mappings *mappings)
{
    ARRAY_FOREACH(mapping, mappings)
        free(mapping->path);
    ARRAY_DEINIT(mappings);
}

const struct process_mapping *process_mappings_find(const struct process_mappings *mappings,
                                                    uint64_t address)
{
    ARRAY_FOREACH(mapping, mappings)
        if (address >= mapping->start && address < mapping->end)
            return mapping;
    return NULL;
}
