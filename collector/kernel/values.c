#include "collector/kernel/values.h"

#include "common/file.h"
#include "common/text.h"
#include "common/units.h"

#include <dirent.h>

static PRINTF_LIKE(2, 0) bool read_text(struct buffer *text, const char *format, va_list arguments)
{
    AUTO_FREE char *path = string_vformat(format, arguments);
    buffer_truncate(text, 0);
    AUTO_ERROR struct error *error = file_read(path, 64 * MEGABYTE, text);
    if (text->size > 0 && text->bytes[text->size - 1] == '\n')
        buffer_truncate(text, text->size - 1);
    return !error && text->size > 0;
}

bool kernel_read_text(struct buffer *text, const char *path_format, ...)
{
    va_list arguments;
    va_start(arguments, path_format);
    bool found = read_text(text, path_format, arguments);
    va_end(arguments);
    return found;
}

bool kernel_read_number(uint64_t *number, const char *path_format, ...)
{
    AUTO_BUFFER struct buffer text = {0};
    va_list arguments;
    va_start(arguments, path_format);
    bool found = read_text(&text, path_format, arguments);
    va_end(arguments);
    return found && kernel_find_number(text.bytes, "", number);
}

bool kernel_find_number(const char *text, const char *key, uint64_t *number)
{
    while (!text_starts_with(text, key)) {
        text = strchr(text, '\n');
        if (!text)
            return false;
        text++;
    }
    char *end;
    *number = strtoull(text + strlen(key), &end, 10);
    return end != text + strlen(key);
}

static void list_numbers(const char *path, pid_array *ids)
{
    DIR *folder = opendir(path);
    if (!folder)
        return;
    for (struct dirent *entry; (entry = readdir(folder));) {
        long id = strtol(entry->d_name, NULL, 10);
        if (id > 0)
            ARRAY_PUSH(ids, (pid_t)id);
    }
    closedir(folder);
}

void kernel_list_processes(pid_array *ids)
{
    list_numbers("/proc", ids);
}

void kernel_list_threads(pid_t pid, pid_array *ids)
{
    AUTO_FREE char *path = string_format("/proc/%d/task", pid);
    list_numbers(path, ids);
}

void kernel_list_children(pid_t pid, pid_t tid, pid_array *ids)
{
    AUTO_BUFFER struct buffer text = {0};
    if (!kernel_read_text(&text, "/proc/%d/task/%d/children", pid, tid))
        return;
    char *next = text.bytes;
    for (long id; (id = strtol(next, &next, 10)) > 0;)
        ARRAY_PUSH(ids, (pid_t)id);
}
