#include "collector/recording/notifier.h"

#include "common/buffer.h"
#include "common/memory.h"

void notifier_send_lines(const struct notifier *notifier, enum notice_kind kind, const char *text)
{
    if (notifier)
        notifier->deliver(notifier->context, kind, text);
}

void notifier_send(const struct notifier *notifier, enum notice_kind kind, const char *format, ...)
{
    AUTO_FREE char *text = STRING_FORMAT_ARGUMENTS(format);
    AUTO_BUFFER struct buffer line = {0};
    for (const char *next = text; *next; next++)
        if (*next == '\n')
            buffer_append_string(&line, "\\x0a");
        else
            buffer_append_char(&line, *next);
    notifier_send_lines(notifier, kind, buffer_string(&line));
}

void notifier_warn(const struct notifier *notifier, struct error *error)
{
    if (error)
        notifier_send(notifier, NOTICE_WARNING, "%s", error->message);
    error_destroy(error);
}
