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
 * along. Their own names are not declared here, since a newer glibc declares some of them. */
typedef void *wrapped_new(size_t size, size_t second, size_t third);
typedef void wrapped_delete(void *block, size_t second, size_t third);
typedef void *wrapped_resize(void *block, size_t size, int flags);

#define WRAPPED_HIDDEN __attribute__((visibility("hidden")))
#define WRAPPED_DECLARE_NEW(name) WRAPPED_HIDDEN wrapped_new wrap_##name;
#define WRAPPED_DECLARE_DELETE(name) WRAPPED_HIDDEN wrapped_delete wrap_##name;
WRAPPED_NEW(WRAPPED_DECLARE_NEW)
WRAPPED_DELETE(WRAPPED_DECLARE_DELETE)
WRAPPED_HIDDEN wrapped_resize wrap_rallocx;

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

#define WRAPPED_DECLARE(name) WRAPPED_HIDDEN __typeof__(name) wrap_##name;
WRAPPED_EXPORTS(WRAPPED_DECLARE)

/* The definitions that the target would use without this library. Those of WRAPPED_EXTRAS may be
 * NULL. */
struct wrapped_functions {
#define WRAPPED_MEMBER(name) __typeof__(wrap_##name) *name;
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
