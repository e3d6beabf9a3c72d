/* The C++ exception that a thread is about to throw. */
#pragma once

#include "debugger/process/process.h"

/* Whether the thread is at the first instruction of __cxa_throw, as the other two require. */
bool thrown_is_known(struct thread *thread);

uint64_t thrown_address(struct thread *thread);

/* The caller frees it. */
char *thrown_type(struct thread *thread);
