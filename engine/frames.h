/* The call stacks of stopped threads. */
#pragma once

#include "debugger/values/frame.h"
#include "engine/session.h"

/* Names a frame until the target next runs. After that, a call with it gives an ERROR_NOT_FOUND. */
struct frame_handle {
    unsigned stop_number;
    int thread;
    size_t index; /* 0 is the innermost, and hidden frames count */
};

/* Its texts last until the target next runs. */
struct frame_info {
    struct frame_handle handle;
    size_t number; /* see frame_number() */
    enum frame_kind kind;
    const char *function;
    const char *module, *module_path; /* NULL in generated code and in Python */
    const char *file;                 /* NULL if it has no line */
    const char *file_label; /* its last part, with folders if another file has that name */
    int line;
    uint64_t pc;
    uint64_t cfa;    /* 0 if unknown */
    char *arguments; /* "a = 1, b = 2", only in a backtrace that asks for it */
};

/* Its numbers are of native frames. Python's that lie among those come with them. */
struct backtrace_request {
    int thread;
    size_t first;           /* the number of the frame to start at; 0 for the innermost */
    size_t count;           /* of frames from there on; 0 for all */
    size_t outermost;       /* how many frames of the stack's far end to add after those */
    size_t last_count;      /* if it is not 0, `first` is where that many frames remain */
    bool with_hidden;       /* the collector's frames, and the start-up code beyond main */
    bool ends_before_start; /* leave that code out also where `main` has no frame */
    bool with_arguments;
    size_t most_python; /* the rest of Python's frames are left out; 0 for no limit */
    bool only_python;   /* then `first`, `count` and `last_count` are of Python's frames */
};

struct backtrace {
    ARRAY(struct frame_info) frames;
    /* Of the stack's `total` native frames, `left_out` are missing before frames[gap_index]. */
    size_t left_out, gap_index, total;
    size_t python_count, python_left_out;
    char *problem; /* why the stack ends early, or NULL */
};

/* The current frame is included even if it is hidden. A very deep stack is walked in bounded
 * memory. Call backtrace_deinit() whether or not it fails. */
MUST_USE struct error *session_backtrace(struct session *session,
                                         const struct backtrace_request *request,
                                         struct backtrace *result);
void backtrace_deinit(struct backtrace *backtrace);

/* `like` is the lowest-numbered thread that is at the same place in each of its frames. */
struct thread_likeness {
    int thread, like;
};

typedef ARRAY(struct thread_likeness) thread_likeness_array;

/* Appends an entry for each stopped thread, in the order of their numbers. */
void session_compare_stacks(struct session *session, thread_likeness_array *result);

/* The frame's arguments, as in `struct frame_info`, or NULL for a stale handle. The caller frees
 * the text. */
char *session_frame_arguments(struct session *session, struct frame_handle frame);

struct saved_register {
    const char *name;
    uint64_t address;
};

struct frame_linkage {
    uint64_t return_address, caller_cfa; /* 0 if unknown */
    ARRAY(struct saved_register) saved;  /* of the caller, by this frame; free the items */
};

/* An inlined frame has the linkage of the frame that holds it. */
MUST_USE struct error *session_frame_linkage(struct session *session, struct frame_handle frame,
                                             struct frame_linkage *result);

/* A handle for the same frame that is not stale. It is for a caller that has made handles stale by
 * selecting another process, and knows that the target has not run. */
struct frame_handle session_renew_frame(const struct session *session, struct frame_handle frame);

MUST_USE struct error *session_describe_frame(struct session *session, struct frame_handle frame,
                                              struct frame_info *result);
