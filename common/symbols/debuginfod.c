/*
 * Debug files from the servers in DEBUGINFOD_URLS. The client library brings in an HTTP stack, so
 * it is loaded only for those who ask for it.
 */
#include <dlfcn.h>
#include <errno.h>
#include <unistd.h>

#include "common/log.h"
#include "common/symbols/internal.h"

/* Returns a descriptor, or a negative errno value. */
static int find_debug_file(const struct symbols_build_id *id, char **path)
{
    void *library = dlopen("libdebuginfod.so.1", RTLD_LAZY);
    if (!library)
        return -ELIBACC;
    void *(*begin)(void) = dlsym(library, "debuginfod_begin");
    int (*find)(void *, const uint8_t *, int, char **) =
        dlsym(library, "debuginfod_find_debuginfo");
    void (*end)(void *) = dlsym(library, "debuginfod_end");
    void *client = begin && find && end ? begin() : NULL;
    if (!client)
        return -ELIBBAD;
    int outcome = find(client, id->bytes, (int)id->size, path);
    end(client);
    return outcome;
}

char *debuginfod_fetch(const struct symbols_build_id *id, const char *object_name)
{
    /* An unreachable server costs a timeout for each of a program's dozens of libraries, so after
     * the first timeout no more are asked for. */
    static _Atomic bool has_timed_out;
    const char *servers = getenv("DEBUGINFOD_URLS");
    if (!servers || !*servers || id->size == 0 || has_timed_out)
        return NULL;
    char *path = NULL;
    int outcome = find_debug_file(id, &path);
    if (outcome == -ETIME)
        has_timed_out = true;
    log_message(LOG_VERBOSE, 1, "debuginfod, for %s: %s", object_name,
                outcome < 0 ? strerror(-outcome) : path);
    if (outcome >= 0)
        close(outcome);
    return path;
}
