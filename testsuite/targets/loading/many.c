/* Loads COUNT libraries, lib0.so and so on, and says how many files it may open. */
#include "../awkward/awkward.h"
#include <dlfcn.h>
#include <sys/resource.h>

int main(int count, char **arguments)
{
    struct rlimit limit;
    CHECK(count == 2 && getrlimit(RLIMIT_NOFILE, &limit) == 0);
    for (int i = 0; i < atoi(arguments[1]); i++) {
        char path[32];
        snprintf(path, sizeof path, "./lib%d.so", i);
        ((void (*)(double))dlsym(dlopen(path, RTLD_NOW), "exported_work"))(0);
    }
    printf("limit %d\n", (int)limit.rlim_cur);
    return 0;
}
