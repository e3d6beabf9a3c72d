/* Embeds Python, and runs its arguments as `python3` would. With LOADS it loads that library. */
#include <dlfcn.h>
#include <stdlib.h>

int Py_BytesMain(int count, char **arguments);

__attribute__((noinline)) static int host_calls_python(int count, char **arguments)
{
#ifdef LOADS
    __typeof__(Py_BytesMain) *start = dlsym(dlopen(LOADS, RTLD_NOW | RTLD_GLOBAL), "Py_BytesMain");
#else
    __typeof__(Py_BytesMain) *start = Py_BytesMain;
    extern char PyCode_Type[];
    char *volatile copied = PyCode_Type; /* the linker moves the variable into this program */
    (void)copied;
#endif
    exit(start(count, arguments));
}

int main(int count, char **arguments)
{
    return host_calls_python(count, arguments);
}
