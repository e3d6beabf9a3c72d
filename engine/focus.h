/* What the user is looking at: the current thread, frame, scope of names, and source position.
 * Choosing one resets those later in that list, and each stop chooses all of them anew. */
#pragma once

#include "engine/frames.h"

/* The number of the current thread, or 0 if there is none. */
int session_current_thread(const struct session *session);
MUST_USE struct error *session_select_thread(struct session *session, int number);

/* An ERROR_STATE without a stopped thread. */
MUST_USE struct error *session_current_frame(struct session *session, struct frame_info *result);

/* Makes the frame's thread current too. */
MUST_USE struct error *session_select_frame(struct session *session, struct frame_handle frame);

/* The native frame of the current thread that has `number` in its `struct frame_info`. */
MUST_USE struct error *session_frame_numbered(struct session *session, size_t number,
                                              struct frame_handle *result);

/* The frame `distance` further out than the current one (further in, if negative), or the last
 * frame in that direction. It is an ERROR_NOT_FOUND if that is the current frame itself.
 * From a native frame only native ones count, and from one of Python's only Python's.
 * `with_hidden` is as for a backtrace. */
MUST_USE struct error *session_frame_beyond(struct session *session, int64_t distance,
                                            bool with_hidden, struct frame_handle *result);

/* The same among Python's frames, from a frame of any kind. */
MUST_USE struct error *session_python_frame_beyond(struct session *session, int64_t distance,
                                                   struct frame_handle *result);
MUST_USE struct error *session_python_frame_numbered(struct session *session, size_t number,
                                                     struct frame_handle *result);

/* The innermost Python frame with source that can be read, if one is near the top of the stack. */
bool session_python_caller(struct session *session, struct frame_info *result);

/* The innermost frame of the function `name`, or with NULL of the function of the current scope. */
MUST_USE struct error *session_frame_of_function(struct session *session, const char *name,
                                                 struct frame_handle *result);

/* Make a function or a file the scope. An active function's innermost frame becomes current. */
MUST_USE struct error *session_select_function(struct session *session, const char *name);
MUST_USE struct error *session_select_file(struct session *session, const char *name);

/* The function in which names are looked up, or NULL for a file or the whole program. */
const char *session_scope_function(struct session *session);

/* If the innermost frame has no readable source, moves the scope and the source position, but not
 * the current frame, to the nearest caller that has. Does nothing after a step, or at a handler's
 * stop in code with debug information. The session calls this at each stop. */
void session_focus_on_source(struct session *session);

struct source_position {
    const char *file; /* NULL if there is no source */
    int line;
};

/* If session_focus_on_source() has moved to a caller, its name; else NULL. */
const char *session_focused_caller(struct session *session);

/* Before a run, and in code without source, it is the start of `main`. */
struct source_position session_source_position(struct session *session);

/* Moves the source position alone. `file` must be one that the session has given. */
void session_set_source_position(struct session *session, const char *file, int line);

/* Changes whenever the source position is chosen anew. */
unsigned session_focus_number(struct session *session);

/* Where a function starts, and the whole path of the source file whose path ends in `name`. */
MUST_USE struct error *session_find_function(struct session *session, const char *name,
                                             struct source_position *result);
MUST_USE struct error *session_find_file(struct session *session, const char *name,
                                         const char **path);

/* The session's source files and path maps; see common/symbols/source_file.h. */
struct source_files *session_sources(const struct session *session);

/* The text of a source file; NULL if `path` is NULL or cannot be read. */
const struct source_file *session_source_file(struct session *session, const char *path);

/* Sends a warning, once for each file, if the frame's source is newer than its code. */
void session_check_source_age(struct session *session, const struct frame_info *frame);

/* Whether stacks have Python's frames, as they do at first. A change makes the innermost frame
 * current. */
void session_show_python_frames(struct session *session, bool shows);
