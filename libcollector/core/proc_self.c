#include "libcollector/core/proc_self.h"

#include "common/macros.h"
#include "libcollector/arch/arch.h"
#include "libcollector/core/library_thread.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

/* Once the main thread has ended, /proc/self shows no executable, command or mappings. */
#define OWN "/proc/thread-self/"
#define DELETED " (deleted)"

static long open_file(const char *path)
{
    return sandbox_call(SYS_openat, AT_FDCWD, (long)path, O_RDONLY | O_CLOEXEC, 0);
}

static void close_file(const long *descriptor)
{
    if (*descriptor >= 0)
        sandbox_call(SYS_close, *descriptor, 0, 0, 0);
}

static long read_file(long descriptor, char *bytes, size_t size)
{
    long got = sandbox_call(SYS_read, descriptor, (long)bytes, (long)size, 0);
    if (got >= 0 && library_thread) {
        library_thread->slot->own_reads.count++;
        library_thread->slot->own_reads.bytes += (uint64_t)got;
    }
    return got;
}

/* Returns the end of the text. */
static char *append_number(char *text, int number)
{
    char digits[12] = "", *first = digits + sizeof digits - 1;
    do
        *--first = (char)('0' + number % 10);
    while (number /= 10);
    return stpcpy(text, first);
}

static size_t terminate(char *text, long length)
{
    text[MAX(length, 0)] = '\0';
    return (size_t)MAX(length, 0);
}

static size_t read_text(const char *path, char *text, size_t size)
{
    CLEANUP(close_file) long descriptor = open_file(path);
    return terminate(text, read_file(descriptor, text, size - 1));
}

static void strip_deleted(char *path, size_t length)
{
    if (length > strlen(DELETED) && strcmp(path + length - strlen(DELETED), DELETED) == 0)
        path[length - strlen(DELETED)] = '\0';
}

static void read_link(const char *link, char *path, size_t size)
{
    long length = sandbox_call(SYS_readlinkat, AT_FDCWD, (long)link, (long)path, (long)size - 1);
    strip_deleted(path, terminate(path, length));
}

void proc_self_read_executable(char *path, size_t size)
{
    read_link(OWN "exe", path, size);
}

void proc_self_read_descriptor(int descriptor, char *path, size_t size)
{
    char link[48];
    append_number(stpcpy(link, OWN "fd/"), descriptor);
    read_link(link, path, size);
}

void proc_self_read_command(char *command, size_t size)
{
    size_t length = read_text(OWN "cmdline", command, size);
    for (size_t i = 0; i + 1 < length; i++)
        if (command[i] == '\0')
            command[i] = ' ';
}

static bool line_covers(const char *line, uintptr_t address)
{
    char *end;
    return address >= strtoul(line, &end, 16) && *end == '-' &&
           address < strtoul(end + 1, NULL, 16);
}

/* `path` holds each line in turn. */
void proc_self_read_mapped_file(uintptr_t address, char *path, size_t size)
{
    CLEANUP(close_file) long descriptor = open_file(OWN "maps");
    size_t filled = 0;
    for (long got; (got = read_file(descriptor, path + filled, size - 1 - filled)) > 0;) {
        char *line = path, *end;
        filled = terminate(path, (long)filled + got);
        for (; (end = strchr(line, '\n')); line = end + 1) {
            *end = '\0';
            const char *name = strpbrk(line, "/[");
            if (name && line_covers(line, address)) {
                memmove(path, name, (size_t)(end - name) + 1);
                strip_deleted(path, (size_t)(end - name));
                return;
            }
        }
        filled -= (size_t)(line - path);
        memmove(path, line, filled);
    }
    *path = '\0';
}

uint64_t proc_self_read_size(enum proc_self_size column)
{
    char text[128], *next = text;
    read_text(OWN "statm", text, sizeof text);
    for (unsigned skipped = 0; skipped < column; skipped++)
        strtoul(next, &next, 10);
    return strtoul(next, NULL, 10) * machine_page_size();
}

/* Reads a file in small pieces, and gives `visit` the start of each line. */
static void visit_lines(const char *path, void (*visit)(const char *start, void *context),
                        void *context)
{
    CLEANUP(close_file) long descriptor = open_file(path);
    char piece[1024], start[96];
    size_t length = 0;
    for (long got; (got = read_file(descriptor, piece, sizeof piece)) > 0;) {
        for (long i = 0; i < got; i++) {
            if (piece[i] == '\n') {
                terminate(start, (long)length);
                visit(start, context);
                length = 0;
            } else if (length < sizeof start - 1) {
                start[length++] = piece[i];
            }
        }
    }
}

struct status_search {
    const char *key;
    uint64_t *number;
};

static void match_status(const char *line, void *context)
{
    const struct status_search *search = context;
    if (line[0] == search->key[0] && strncmp(line, search->key, strlen(search->key)) == 0)
        *search->number = strtoul(line + strlen(search->key), NULL, 10);
}

void proc_self_read_status(const char *key, uint64_t *number)
{
    visit_lines(OWN "status", match_status, &(struct status_search){key, number});
}

struct code_visit {
    proc_self_code_visitor *visit;
    void *context;
};

/* A line is "START-END PERMISSIONS OFFSET MAJOR:MINOR INODE PATH". */
static void visit_if_code(const char *line, void *context)
{
    const struct code_visit *visit = context;
    const char *permissions = strchr(line, ' ');
    if (!permissions || strlen(permissions) < sizeof " r-xp " || permissions[3] != 'x')
        return;
    char *next;
    struct proc_self_code code = {.start = strtoul(line, &next, 16)};
    code.end = strtoul(next + 1, NULL, 16);
    code.offset = strtoul(permissions + strlen(" r-xp "), &next, 16);
    code.device = strtoul(next, &next, 16) << 32;
    code.device |= strtoul(next + (*next == ':'), &next, 16);
    code.inode = strtoul(next, NULL, 10);
    if (code.inode)
        visit->visit(&code, visit->context);
}

void proc_self_visit_code(proc_self_code_visitor *visit, void *context)
{
    visit_lines(OWN "maps", visit_if_code, &(struct code_visit){visit, context});
}

static void count_line(UNUSED const char *line, void *count)
{
    ++*(size_t *)count;
}

size_t proc_self_count_mappings(void)
{
    size_t count = 0;
    visit_lines(OWN "maps", count_line, &count);
    return count;
}

uint64_t proc_self_read_mapping_limit(void)
{
    enum { DEFAULT_LIMIT = 65530 };
    char text[24];
    read_text("/proc/sys/vm/max_map_count", text, sizeof text);
    return strtoul(text, NULL, 10) ?: DEFAULT_LIMIT;
}

void proc_self_visit_threads(void (*visit)(pid_t tid))
{
    CLEANUP(close_file) long descriptor = open_file("/proc/self/task");
    _Alignas(struct dirent64) char entries[512];
    for (long size;
         (size = sandbox_call(SYS_getdents64, descriptor, (long)entries, sizeof entries, 0)) > 0;) {
        for (long offset = 0; offset < size;) {
            const struct dirent64 *entry = (const struct dirent64 *)(entries + offset);
            if (entry->d_name[0] != '.')
                visit((pid_t)strtoul(entry->d_name, NULL, 10));
            offset += entry->d_reclen;
        }
    }
}

uint32_t proc_self_read_namespace(const char *kind)
{
    char path[32];
    struct stat status = {0};
    stpcpy(stpcpy(path, OWN "ns/"), kind);
    return sandbox_call(SYS_newfstatat, AT_FDCWD, (long)path, (long)&status, 0) == 0
               ? (uint32_t)status.st_ino
               : 0;
}

size_t proc_self_read_thread_file(pid_t tid, const char *file, char *text, size_t size)
{
    char path[48];
    char *end =
        tid ? stpcpy(append_number(stpcpy(path, "/proc/self/task/"), tid), "/") : stpcpy(path, OWN);
    stpcpy(end, file);
    return read_text(path, text, size);
}

bool proc_self_read_thread_name(pid_t tid, char *name, size_t size)
{
    size_t length = proc_self_read_thread_file(tid, "comm", name, size);
    if (length > 0)
        name[length - 1] = '\0'; /* the newline */
    return length > 1;
}
