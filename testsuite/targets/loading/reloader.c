/* Loads first.so and then second.so under one name, and works as long in each. The argument says
 * how: through a `memfd`, or as a file that is `unlinked` at once or `replaced` by the next. */
#include "../awkward/awkward.h"
#include <dlfcn.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/sendfile.h>

static void run_copy(const char *how, const char *library, const char *function)
{
    char path[64] = "./copy.so";
    unlink(path);
    int copy = strcmp(how, "memfd") ? creat(path, 0755) : memfd_create("copy", 0);
    CHECK(sendfile(copy, open(library, O_RDONLY), NULL, 1 << 24) > 0);
    if (!strcmp(how, "memfd"))
        snprintf(path, sizeof path, "/proc/self/fd/%d", copy);
    void *plugin = dlopen(path, RTLD_NOW);
    CHECK(plugin);
    close(copy);
    if (!strcmp(how, "unlinked"))
        unlink(path);
    ((void (*)(double))dlsym(plugin, function))(0.4);
    dlclose(plugin);
}

int main(int count, char **arguments)
{
    CHECK(count == 2);
    run_copy(arguments[1], "first.so", "work_1");
    run_copy(arguments[1], "second.so", "work_2");
    return ok();
}
