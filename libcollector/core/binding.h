/* Puts the wrappers between the target and the functions that they stand in for. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct binding_range {
    uintptr_t start, end;
};

static inline bool binding_range_holds(const struct binding_range *range, uintptr_t address)
{
    return address >= range->start && address < range->end;
}

struct library_binding {
    const char *path; /* of this library, as it was loaded */
    bool preloaded;   /* it comes before libc, so the loader has bound the target to its exports */
    bool installed;
    bool has_deep_binding; /* a plug-in has been opened with RTLD_DEEPBIND */
    /* An executable without libraries, as Go builds them, takes over every signal and the thread
     * pointer, so it cannot be recorded from inside. */
    bool executable_has_libraries;
    bool executable_has_malloc;
    struct binding_range own;
    struct binding_range allocator; /* the object that defines malloc, unless that is libc */
};

/* Fills library.real and library.binding, and points the library's own imports straight at libc,
 * past its own wrappers and any sanitizer's. It takes no lock and allocates nothing. */
void binding_resolve(void);

/* Offers `choose` each of the library's own imports: see dynamic_tables_rebind. */
void binding_rebind_own(void *(*choose)(void *context, const char *name, void *current),
                        void *context);

/* Sends to the wrappers those calls that preloading has not. It is never undone. Takes the loader's
 * locks. Returns 0 or an errno value. */
int binding_install(void);
