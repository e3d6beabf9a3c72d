#include "collector/recording/notifier.h"

#include "common/memory.h"

void notifier_send(const struct notifier *notifier, enum notice_kind kind, const char *format, ...)
{
    if (!notifier)
        return;
    AUTO_FREE char *text = STRING_FORMAT_ARGUMENTS(format);
    notifier->deliver(notifier->context, kind, text);
}

void notifier_warn(const struct notifier *notifier, struct error *error)
{
    if (error)
        notifier_send(notifier, NOTICE_WARNING, "%s", error->message);
    error_destroy(error);
}
