#include "common/os/service_thread.h"

#include <signal.h>

bool service_thread_start(pthread_t *thread, size_t stack_bytes, void *(*run)(void *),
                          void *context)
{
    pthread_attr_t attributes;
    sigset_t signals;
    sigfillset(&signals);
    sigdelset(&signals, SIGBUS);
    pthread_attr_init(&attributes);
    pthread_attr_setsigmask_np(&attributes, &signals);
    if (stack_bytes)
        pthread_attr_setstacksize(&attributes, stack_bytes);
    bool has_started = pthread_create(thread, &attributes, run, context) == 0;
    pthread_attr_destroy(&attributes);
    return has_started;
}
