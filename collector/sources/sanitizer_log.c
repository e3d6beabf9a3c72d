#include "collector/sources/sanitizer_log.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "common/text.h"

/* What follows `mark` in `line`, or NULL. */
static const char *after(const char *line, const char *mark)
{
    const char *place = strstr(line, mark);
    return place ? place + strlen(mark) : NULL;
}

/* Decimal, or hexadecimal after 0x. */
static uint64_t number_after(const char *line, const char *mark)
{
    const char *text = after(line, mark);
    return text ? strtoull(text, NULL, 0) : 0;
}

static void copy_until(char out[SANITIZER_TEXT_SIZE], const char *text, const char *mark)
{
    const char *end = strstr(text, mark);
    snprintf(out, SANITIZER_TEXT_SIZE, "%.*s", (int)(end ? (size_t)(end - text) : strlen(text)),
             text);
}

/* "Previous write of size 4 at 0x7b04 by thread T2 (mutexes: write M9):" */
static void take_access(struct sanitizer_log *log, const char *line)
{
    struct sanitizer_access *access = &log->warning.accesses[log->warning.access_count++];
    copy_until(access->what, text_starts_with(line, "Previous ") ? after(line, " ") : line,
               " of size ");
    access->what[0] = (char)tolower((unsigned char)access->what[0]);
    access->size = number_after(line, " of size ");
    access->address = number_after(line, " at ");
    access->thread = (unsigned)number_after(line, " by thread T");
    log->stack = &access->stack;
}

/* "Thread T2 'worker' (tid=812, running) created by main thread at:" */
static void take_thread(struct sanitizer_warning *warning, const char *line)
{
    for (unsigned i = 0; i < warning->access_count; i++)
        if (warning->accesses[i].thread == number_after(line, "Thread T"))
            warning->accesses[i].tid = (unsigned)number_after(line, "(tid=");
}

static void take_heading(struct sanitizer_log *log, const char *line)
{
    struct sanitizer_warning *warning = &log->warning;
    log->stack = NULL;
    if (text_starts_with(line, "Location is heap block")) {
        copy_until(warning->location, after(line, "Location is "), " at 0x");
        log->stack = &warning->location_stack;
    } else if (text_starts_with(line, "Location is ")) {
        if (!text_starts_with(line, "Location is global"))
            copy_until(warning->location, after(line, "Location is "), ".");
    } else if (text_starts_with(line, "Thread T")) {
        take_thread(warning, line);
    } else if (warning->access_count < 2 && strstr(line, " of size ") && strstr(line, " by ")) {
        take_access(log, line);
    }
}

bool sanitizer_log_take_line(struct sanitizer_log *log, const char *line)
{
    static const char opening[] = "WARNING: ThreadSanitizer: ";
    line += strspn(line, " ");
    if (text_starts_with(line, opening)) {
        *log = (struct sanitizer_log){.is_in_warning = true};
        copy_until(log->warning.kind, line + strlen(opening), " (pid=");
        return false;
    }
    if (!log->is_in_warning)
        return false;
    if (text_starts_with(line, "=====")) {
        log->is_in_warning = false;
        return true;
    }
    if (line[0] != '#')
        take_heading(log, line);
    else if (log->stack && log->stack->count < SANITIZER_STACK_LIMIT)
        log->stack->addresses[log->stack->count++] = number_after(line, " ");
    return false;
}
