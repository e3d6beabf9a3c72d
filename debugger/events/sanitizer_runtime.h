/* What is known of the runtimes of GCC's and Clang's sanitizers. */
#pragma once

#include "debugger/values/frame.h"

/* It traces the process's own threads, for a leak check. */
#define SANITIZER_STOP_THE_WORLD                                                                   \
    "_ZN11__sanitizer12StopTheWorldEPFvRKNS_20SuspendedThreadsListEPvES3_"

/* Whether the module is a runtime, or a program with one linked in. It is quick for others. */
bool sanitizer_is_in_module(struct module *module);
bool sanitizer_is_in_program(struct symbols *program);

/* Whether the runtime checks for leaks, and lacks the symbol by which that is made to work. */
bool sanitizer_hides_leak_check(struct symbols *runtime);

/* The innermost frame of the program's own code, or NULL. */
const struct frame *sanitizer_user_frame(struct stack *stack);

enum { SANITIZER_NAME_SIZE = 64 };

struct sanitizer_fault {
    char tool[SANITIZER_NAME_SIZE]; /* "AddressSanitizer" */
    char kind[SANITIZER_NAME_SIZE]; /* "heap-buffer-overflow" */
};

/* Whether `text` is the heading of a report, or its summary. */
bool sanitizer_read_heading(const char *text, struct sanitizer_fault *fault);
bool sanitizer_read_summary(const char *text, struct sanitizer_fault *fault);

/* For a thread in __ubsan_on_report. */
void sanitizer_ask_undefined_behavior(struct thread *thread, struct sanitizer_fault *fault);
