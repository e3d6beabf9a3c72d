/* The target as the processor sees it: memory, instructions and registers. Before a run, memory is
 * that of the program's file. The caller frees each text that is not `const`. */
#pragma once

#include "common/symbols/disassemble.h"
#include "engine/frames.h"

/* Changes whenever the target has run, or its memory or registers have been written. */
uint64_t session_generation(const struct session *session);

/* "main+0x1c" for an address in a function or variable, else NULL. */
char *session_address_name(struct session *session, uint64_t address);

/* The name of the program or library that holds `address`, or NULL. */
const char *session_module_at(struct session *session, uint64_t address);

/* The address just past the function that holds `address`, or 0 if that is unknown. */
uint64_t session_function_end(struct session *session, uint64_t address);

/* False if nothing can be read at `address`. */
bool session_disassemble(struct session *session, uint64_t address, struct instruction *result);

typedef ARRAY(uint64_t) address_array;

/* Appends the starts of the `count` instructions before `address`, the nearest first. There are
 * fewer if the memory before them cannot be read. */
void session_instructions_before(struct session *session, uint64_t address, size_t count,
                                 address_array *result);

/* Returns how many bytes could be read, from the first on. Breakpoints do not show. */
size_t session_read_memory(const struct session *session, uint64_t address, void *bytes,
                           size_t size);
/* Writes nothing unless all of the range is mapped. */
MUST_USE struct error *session_write_memory(struct session *session, uint64_t address,
                                            const void *bytes, size_t size);

struct memory_format {
    char shape; /* printf's d, u, o, x, c, f or s; `t` for binary; `a` for an address with its name
                 */
    unsigned size; /* 1 to 16 bytes, of the item or of a string's character */
};

/* Appends one item of memory as text, and returns its size in memory; 0 if it is unreadable. */
size_t session_format_memory(struct session *session, uint64_t address, struct memory_format format,
                             struct buffer *out);

/* The same for an item whose bits are given. */
void session_format_bits(struct session *session, __int128 bits, struct memory_format format,
                         struct buffer *out);

/* Whether `$name` is a register in expressions. */
bool session_is_register(const char *name);

/* Calls `visit` with the name and contents of each register, as the frame sees it. */
MUST_USE struct error *
session_each_register(struct session *session, struct frame_handle frame, bool with_vectors,
                      void (*visit)(void *context, const char *name, const char *contents),
                      void *context);

/* The contents of one register, as session_each_register() gives them. */
MUST_USE struct error *session_describe_register(struct session *session, struct frame_handle frame,
                                                 const char *name, char **result);
