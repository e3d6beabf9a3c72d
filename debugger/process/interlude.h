/* Lets go of a process for the time of one call, so that the process can trace its own threads. */
#pragma once

#include "debugger/process/process.h"

/* `thread` is stopped at the first instruction of a function. On return all threads are stopped,
 * and `thread` is at the return address, unless the process has ended. Nothing that the threads do
 * meanwhile is seen. */
MUST_USE struct error *interlude_run(struct thread *thread);

/* The machine's: code that sets the last byte of the return address just popped to
 * INTERLUDE_MARK, in an endless loop. */
enum { INTERLUDE_MARK = 0xff, INTERLUDE_CODE_SIZE = 7 };
extern const uint8_t interlude_code[INTERLUDE_CODE_SIZE];
