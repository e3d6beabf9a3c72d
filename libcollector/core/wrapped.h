/* Declares the wrappers. The function NAME is wrapped by wrap_NAME, which forwards to
 * library.real.NAME. The names are listed in common/format/wrapped.def. */
#pragma once

#include "common/format/wrapped.def"
#include "libcollector/arch/arch.h"

#include <dlfcn.h>
#include <malloc.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <threads.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

/* glibc still exports this, but no longer declares it. */
sighandler_t bsd_signal(int number, sighandler_t handler);

/* Each of WRAPPED_EXTRAS takes at most three arguments, all in integer registers, which are passed
 * along. */
#define WRAPPED_DECLARE_NEW(name) void *name(size_t size, size_t second, size_t third);
#define WRAPPED_DECLARE_DELETE(name) void name(void *block, size_t second, size_t third);
WRAPPED_NEW(WRAPPED_DECLARE_NEW)
WRAPPED_DELETE(WRAPPED_DECLARE_DELETE)
void *rallocx(void *block, size_t size, int flags);

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

#define WRAPPED_DECLARE(name) __attribute__((visibility("hidden"))) __typeof__(name) wrap_##name;
WRAPPED_EXPORTS(WRAPPED_DECLARE)
WRAPPED_EXTRAS(WRAPPED_DECLARE)

/* The definitions that the target would use without this library. Those of WRAPPED_EXTRAS may be
 * NULL. */
struct wrapped_functions {
#define WRAPPED_MEMBER(name) __typeof__(name) *name;
    WRAPPED_EXPORTS(WRAPPED_MEMBER)
    WRAPPED_EXTRAS(WRAPPED_MEMBER)
    size_t (*malloc_usable_size)(void *block);
    int (*sem_trywait)(sem_t *semaphore);
};

#pragma GCC diagnostic pop

/* Exports wrap_NAME as NAME, from the file that defines it. */
#define WRAPPED_EXPORT(name) MACHINE_EXPORT_ALIAS(#name, "wrap_" #name);

/* Exported as cdbx_collector_api. A library that is loaded late binds that name itself. */
struct api_request;
void api_serve(const struct api_request *request);
