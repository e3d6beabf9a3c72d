/* A thread that works beside the event loop. */
#pragma once

#include <pthread.h>
#include <stdbool.h>

/* The thread leaves every signal to the loop, except the SIGBUS of its own store to a full disk. A
 * `stack_bytes` of 0 gives the default size. Returns whether it has started. */
bool service_thread_start(pthread_t *thread, size_t stack_bytes, void *(*run)(void *),
                          void *context);
