/* Loads builds of regions.c privately, each with its own OpenMP runtime, and then runs each. */
#include <dlfcn.h>
#include <stdio.h>

int main(int count, char **arguments)
{
    void *plugins[count];
    for (int i = 2; i < count; i++)
        if (!(plugins[i] = dlopen(arguments[i], RTLD_NOW | RTLD_LOCAL)))
            return puts(dlerror());
    for (int i = 2; i < count; i++) {
        void (*run)(const char *) = (void (*)(const char *))dlsym(plugins[i], "run");
        if (run)
            run(arguments[1]);
    }
    return 0;
}
