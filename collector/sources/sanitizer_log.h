/* Reads the warnings in a log of ThreadSanitizer, one line at a time. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* The options that give the log the form that is read here. */
#define SANITIZER_LOG_OPTIONS                                                                      \
    "stack_trace_format='#%n %p':symbolize_inline_frames=0:color=never:log_exe_name=0:log_suffix="

enum { SANITIZER_STACK_LIMIT = 256, SANITIZER_TEXT_SIZE = 128 };

struct sanitizer_stack {
    uint64_t addresses[SANITIZER_STACK_LIMIT]; /* return addresses, innermost first */
    unsigned count;
};

struct sanitizer_access {
    char what[SANITIZER_TEXT_SIZE]; /* "write", "atomic read" */
    uint64_t address, size;
    unsigned thread; /* the sanitizer's number; 0 is the main thread */
    unsigned tid;    /* 0 for the main thread, and if the warning does not say */
    struct sanitizer_stack stack;
};

struct sanitizer_warning {
    char kind[SANITIZER_TEXT_SIZE]; /* "data race", "thread leak" */
    unsigned access_count;          /* 2 for a race: the later access, then the earlier */
    struct sanitizer_access accesses[2];
    char location[SANITIZER_TEXT_SIZE]; /* "heap block of size 8"; "" for a variable, or unknown */
    struct sanitizer_stack location_stack;
};

/* Starts zeroed. */
struct sanitizer_log {
    struct sanitizer_warning warning;
    struct sanitizer_stack *stack; /* the one that frames now belong to, or NULL */
    bool is_in_warning;
};

/* Takes the next line, without its end. True if that completes `log->warning`. */
bool sanitizer_log_take_line(struct sanitizer_log *log, const char *line);
