/* Calls `work` from a shared mapping of its own code, where no debugger can set a breakpoint. */
#include <fcntl.h>
#include <stddef.h>
#include <sys/mman.h>
#include <sys/stat.h>

extern const char
    __executable_start[]; /* NOLINT(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

typedef int relay_function(int (*)(void));

static int work(void)
{
    volatile int local = 1;
    local++; /* changes */
    return local - 2;
}

static int relay(int (*function)(void))
{
    return function() + function();
}

int main(void)
{
    struct stat status;
    int file = open("/proc/self/exe", O_RDONLY);
    if (file < 0 || fstat(file, &status) != 0)
        return 1;
    char *copy = mmap(NULL, status.st_size, PROT_READ | PROT_EXEC, MAP_SHARED, file, 0);
    return copy == MAP_FAILED
               ? 1
               : ((relay_function *)(copy + ((char *)relay - __executable_start)))(work);
}
