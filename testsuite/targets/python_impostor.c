/* Exports what an interpreter of version VERSION does, with nothing behind it. */
#include <stdlib.h>
#include <time.h>

#ifdef VERSION
const unsigned long Py_Version = VERSION;
#endif
char _PyRuntime[4096] = "something else", PyCode_Type[512] = {1};
void *volatile kept;

__attribute__((noinline)) void PyEval_EvalCode(void)
{
    kept = malloc(1);
    nanosleep(&(struct timespec){.tv_nsec = 1000}, NULL);
}

int main(void)
{
    PyEval_EvalCode();
    return kept == NULL;
}
