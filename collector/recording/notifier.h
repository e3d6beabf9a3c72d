/* How the collector tells its user something that is not a failure. Only commands/ prints. */
#pragma once

#include "common/error.h"

enum notice_kind {
    NOTICE_PROGRESS,    /* Routine: worth a line at a prompt, but not beside a target's output. */
    NOTICE_INFORMATION, /* The user would otherwise be misled. */
    NOTICE_WARNING,     /* Data is, or will be, missing. */
};

struct notifier {
    /* `text` has no final newline. It may hold names from the target, unescaped. */
    void (*deliver)(void *context, enum notice_kind kind, const char *text);
    void *context;
};

/* A null `notifier` drops the notice. It is one line: a newline, as in a path, becomes \x0a. */
void notifier_send(const struct notifier *notifier, enum notice_kind kind, const char *format, ...)
    PRINTF_LIKE(3, 4);

/* The same for a text of several lines. */
void notifier_send_lines(const struct notifier *notifier, enum notice_kind kind, const char *text);

/* Sends the message of `error` as a warning and frees it. Accepts NULL. */
void notifier_warn(const struct notifier *notifier, struct error *error);
