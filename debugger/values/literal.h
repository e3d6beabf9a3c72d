/* Numbers, characters and strings written as C would read them. */
#pragma once

#include "common/buffer.h"
#include "debugger/values/value.h"

/* Other bases than ten show the bits of a `size`-byte number, with C's prefix. */
void literal_append_integer(struct buffer *out, __int128 number, size_t size, bool is_signed,
                            unsigned base);

/* With the fewest digits that give the same number back. */
void literal_append_real(struct buffer *out, long double number, size_t size);
void literal_append_quad(struct buffer *out, machine_quad number);

/* Appends `count` characters of `width` bytes each, between quotes unless `quote` is 0. */
void literal_append_text(struct buffer *out, const void *characters, size_t count, size_t width,
                         char quote);

/* Appends the string at `address`, and "..." if it goes on past `limit` characters. Returns how
 * many bytes it took, with its NUL; 0 if it is unreadable. */
size_t literal_append_string_at(struct buffer *out, struct process *process, uint64_t address,
                                size_t width, size_t limit, char quote);
