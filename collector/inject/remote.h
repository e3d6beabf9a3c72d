/* The C library of a stopped target, called through the debugger. */
#pragma once

#include "debugger/control/debugger.h"
#include "debugger/process/call.h"

struct remote {
    struct debugger *debugger;
    pid_t tid;
};

/* The address of a function exported by an object whose name starts with `module`, or 0. */
uint64_t remote_function(const struct remote *remote, const char *module, const char *name);

/* Where the `data` of a call that has `size` bytes of it will lie. */
uint64_t remote_data_address(const struct remote *remote, size_t size);

/* A call that has `text`, put on the target's stack, as its first argument. */
struct call remote_call_with_text(const struct remote *remote, char *text, uint64_t second);

/* Makes `call`, for a bounded time, and gives its integer result. */
struct error *remote_call(const struct remote *remote, struct call *call, uint64_t *result);

/* The same, for the function `name` of the C library. */
struct error *remote_call_libc(const struct remote *remote, const char *name, struct call *call,
                               uint64_t *result);

/* Gives the target a copy of our `descriptor`, for a file that it has no right to open. */
struct error *remote_pass_descriptor(const struct remote *remote, int descriptor, int *result);

/* Closes a descriptor of the target's, or warns that it stays open. */
void remote_close(const struct remote *remote, int descriptor);
