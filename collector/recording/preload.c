#include "collector/recording/preload.h"

#include <errno.h>
#include <unistd.h>

#include "common/file.h"
#include "common/os/launch.h"

/* The way from the installed programs' folder to the libraries'. */
static char *installed_folder(const char *program_folder)
{
    const char *from = CDBX_BINDIR "/", *to = CDBX_PKGLIBDIR "/";
    size_t shared = 0;
    for (size_t i = 0; from[i] && from[i] == to[i]; i++)
        if (from[i] == '/')
            shared = i + 1;
    struct buffer way = {0};
    buffer_format(&way, "%s/", program_folder);
    for (const char *rest = from + shared; *rest; rest++)
        if (*rest == '/' && rest[-1] != '/')
            buffer_append_string(&way, "../");
    buffer_append_string(&way, to + shared);
    return buffer_take(&way);
}

struct error *library_find(const char *name, char **path)
{
    AUTO_FREE char *program = realpath("/proc/self/exe", NULL);
    if (!program)
        return error_system(errno, "cannot find %s, as /proc/self/exe cannot be read", name);
    AUTO_FREE char *folder = path_folder(program);
    AUTO_FREE char *built = string_format("%s/.libs/%s", folder, name);
    AUTO_FREE char *libraries = installed_folder(folder);
    AUTO_FREE char *installed = string_format("%s%s", libraries, name);
    AUTO_FREE char *found = realpath(access(built, F_OK) == 0 ? built : installed, NULL);
    if (!found || access(found, R_OK) != 0)
        return error_format("cannot read %s: %s; install cdbx again", found ? found : installed,
                            strerror(errno));
    if (strpbrk(found, ":;"))
        return error_format("the loader cannot preload %s, as its path holds a colon or semicolon; "
                            "install cdbx elsewhere",
                            found);
    *path = TAKE(found);
    return NULL;
}

void library_append_variable(struct launch *launch, const char *name, const char *item)
{
    const char *old = launch_variable(launch, name);
    AUTO_FREE char *value = old && *old ? string_format("%s:%s", old, item) : string_copy(item);
    launch_set_variable(launch, name, value);
}

void library_preload(struct launch *launch, const char *path)
{
    /* LD_PRELOAD is split at blanks and has no quoting; the search path is not. */
    if (strchr(path, ' ')) {
        AUTO_FREE char *folder = path_folder(path);
        library_append_variable(launch, "LD_LIBRARY_PATH", folder);
        path = basename(path);
    }
    const char *old = launch_variable(launch, "LD_PRELOAD");
    AUTO_FREE char *value = old && *old ? string_format("%s:%s", path, old) : string_copy(path);
    launch_set_variable(launch, "LD_PRELOAD", value);
}
