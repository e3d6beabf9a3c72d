/* Runs Python code in a new thread, with a state that another thread has made. */
#include <pthread.h>

void PyEval_RestoreThread(void *state);
void *PyEval_SaveThread(void);
int PyRun_SimpleString(const char *code);

static const char *wanted;

static void *run(void *state)
{
    PyEval_RestoreThread(state);
    PyRun_SimpleString(wanted);
    return PyEval_SaveThread();
}

void run_in(void *state, const char *code)
{
    pthread_t thread;
    wanted = code;
    pthread_create(&thread, NULL, run, state);
    pthread_join(thread, NULL);
}
