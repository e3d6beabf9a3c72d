/* Work on the target's memory as a whole: watching it, searching it and saving it. */
#pragma once

#include "common/buffer.h"
#include "debugger/events/sanitizer_events.h"
#include "debugger/process/watch.h"
#include "engine/session.h"

/* Both hold from the next resumption on. */
void session_watch_with_registers(struct session *session, bool uses_registers);
void session_watch_syscalls(struct session *session, enum watch_syscalls setting);

/* How a handler watches memory, such as "page protection", or NULL if it does not now. */
const char *session_watch_means(const struct session *session, int id, bool *is_slow);

void session_set_sanitizer_stops(struct session *session, enum sanitizer_stops stops);

/* Appends the bytes of an expression's value; or with a `size`, that many of it as an integer. A
 * string has its NUL. */
MUST_USE struct error *session_append_pattern(struct session *session, const char *text,
                                              size_t size, struct buffer *pattern);

/* Calls `found` for each match from `first` to `last`, until it returns false. Gives the number of
 * bytes in the range that can be read. The user can interrupt it. */
MUST_USE struct error *session_find_memory(struct session *session, uint64_t first, uint64_t last,
                                           const struct buffer *pattern,
                                           bool (*found)(void *data, uint64_t address), void *data,
                                           uint64_t *readable_bytes);

/* The user can interrupt it. After an error `path` is as it was. */
MUST_USE struct error *session_write_core(struct session *session, const char *path);
