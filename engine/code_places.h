/* Where an address of code is: in which function, and on which line. */
#pragma once

#include "engine/focus.h"

/* The line that the instruction came from; its `file` is NULL if that is unknown. */
struct source_position session_line_at(struct session *session, uint64_t address);

/* The address at which the code of the function around `address` starts, or 0. */
uint64_t session_function_start(struct session *session, uint64_t address);

/* Where the function `name` starts, of those that are defined in `file`. */
MUST_USE struct error *session_find_function_in(struct session *session, const char *file,
                                                const char *name, struct source_position *result);

/* The shortest end of `path` that names no other source file of the program or of its own
 * libraries. */
const char *session_shortest_file_name(struct session *session, const char *path);

/* The code of a line in one function, up to the first instruction of another line. */
struct line_code {
    struct source_position source;
    uint64_t start, end;
};

typedef ARRAY(struct line_code) line_code_array;

/* False if no line is known for the address. */
bool session_line_code_at(struct session *session, uint64_t address, struct line_code *result);

/* Appends the first code of the line in each function; if it has none, that of the next line. */
void session_find_line_code(struct session *session, struct source_position line,
                            line_code_array *result);

/* The compiler and options that made the code of a source file, or NULL. */
const char *session_file_producer(struct session *session, const char *path);

/* Appends the functions that the rest of the frame's line calls by name, each once, as a step into
 * one of them takes it. Only an innermost frame has any. */
MUST_USE struct error *session_calls_ahead(struct session *session, struct frame_handle frame,
                                           string_array *names);
