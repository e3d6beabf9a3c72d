/* The files are described in the kernel's ABI/testing/sysfs-bus-event_source-devices-format. */
#include "collector/sources/kernel/terms.h"

#include "common/os/procfs.h"
#include "common/text.h"

/* `format` is like "config1:0-7,32-35": the bits that the value's own go to, lowest first. */
static bool scatter(char *format, uint64_t value, struct kernel_event *event)
{
    uint64_t *word = text_starts_with(format, "config1:")   ? &event->config1
                     : text_starts_with(format, "config2:") ? &event->config2
                                                            : &event->config;
    for (char *next = strchr(format, ':'); next && (*next == ':' || *next == ',');) {
        unsigned long first = strtoul(next + 1, &next, 10);
        unsigned long last = *next == '-' ? strtoul(next + 1, &next, 10) : first;
        for (unsigned long bit = first; bit <= last && bit < 64; bit++, value >>= 1)
            *word |= (value & 1) << bit;
    }
    return value == 0;
}

/* As in perf(1), every unit has these. */
static bool names_whole_word(const char *term)
{
    return strcmp(term, "config") == 0 || strcmp(term, "config1") == 0 ||
           strcmp(term, "config2") == 0;
}

static struct error *apply_terms(const char *unit, char *terms, bool may_name_event,
                                 struct kernel_event *event)
{
    AUTO_BUFFER struct buffer text = {0};
    for (char *rest; (rest = strsep(&terms, ","));) {
        const char *term = strsep(&rest, "=");
        if (!rest && may_name_event && procfs_read_text(&text, "%s/events/%s", unit, term)) {
            TRY(apply_terms(unit, text.bytes, false, event));
            continue;
        }
        if (names_whole_word(term)) {
            buffer_truncate(&text, 0);
            buffer_format(&text, "%s:0-63", term);
        } else if (!procfs_read_text(&text, "%s/format/%s", unit, term)) {
            return error_format("`%s` is in neither %s/format nor %s/events", term, unit, unit);
        }
        char *end = "";
        uint64_t value = rest ? strtoull(rest, &end, 0) : 1;
        if (*end || end == rest || !scatter(text.bytes, value, event))
            return error_format("%s cannot be `%s`; its bits are %s", term, rest, text.bytes);
    }
    return NULL;
}

struct error *kernel_event_from_terms(const char *folder, const char *name,
                                      struct kernel_event *event)
{
    AUTO_FREE char *copy = string_copy_part(name, strlen(name) - 1);
    char *terms = copy;
    AUTO_FREE char *unit = string_format("%s/%s", folder, strsep(&terms, "/"));
    uint64_t type;
    if (!procfs_read_number(&type, "%s/type", unit))
        return error_format("cannot use %s: this machine has no counting unit `%s`; "
                            "`collector hwprofile list` shows what works here",
                            name, copy);
    *event = (struct kernel_event){.kind = KERNEL_EVENT_HARDWARE, .type = (uint32_t)type};
    return error_prefix(apply_terms(unit, terms, true, event), "cannot use %s", name);
}
