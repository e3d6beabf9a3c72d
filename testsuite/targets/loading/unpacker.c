/* Copies plugin.so, loads the copy and works in it. The argument says what becomes of the copy:
 * `unlink` at once, `atexit`, `memfd`, `closed` (a memfd that is closed), `child` (as atexit, in a
 * child), or `waits` (nothing, and the work goes on until the process is killed). */
#include "../awkward/awkward.h"
#include <dlfcn.h>
#include <fcntl.h>
#include <stdbool.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/sendfile.h>

int main(int count, char **arguments)
{
    const char *how = count > 1 ? arguments[1] : "";
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    pid_t child = strcmp(how, "child") ? 0 : fork();
    if (child) {
        reap(child);
        return ok();
    }
    char path[64] = "./unpacked.so";
    bool is_in_memory = !strcmp(how, "memfd") || !strcmp(how, "closed");
    int copy = is_in_memory ? memfd_create("unpacked", 0) : creat(path, 0755);
    CHECK(sendfile(copy, open("plugin.so", O_RDONLY), NULL, 1 << 24) > 0);
    if (is_in_memory)
        snprintf(path, sizeof path, "/proc/self/fd/%d", copy);
    void *plugin = dlopen(path, RTLD_NOW);
    CHECK(plugin);
    if (strcmp(how, "memfd") != 0)
        close(copy);
    if (!strcmp(how, "unlink"))
        unlink(path);
    ok();
    void (*work)(double) = (void (*)(double))dlsym(plugin, "exported_work");
    work(strcmp(how, "waits") ? 0.6 : 100);
    unlink(path);
    return 0;
}
