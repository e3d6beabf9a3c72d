/* Lets a program control cdbx's collector and annotate its timeline. Link with -lcollectorAPI.
 *
 * Every call does nothing when no experiment is open, is safe in any thread, and keeps errno.
 * Strings are copied. See collectorAPI(3). */
#ifndef COLLECTORAPI_H
#define COLLECTORAPI_H

#ifdef __cplusplus
extern "C" {
#endif

/* From `offset` bytes into a function, its code belongs to line `lineno`. */
typedef struct Lineno {
    unsigned int offset;
    unsigned int lineno;
} Lineno;

/* Takes a sample point. `name` labels it, and may be NULL. */
void collector_sample(const char *name);

/* Stop and restart the recording of events. A call that changes nothing is ignored. */
void collector_pause(void);
void collector_resume(void);

/* Closes the experiment. The program goes on. */
void collector_terminate_expt(void);

/* Names `size` bytes of generated code at `vaddr`. `alias` is used if `name` is NULL; `sourcename`
 * and the table of `lntsize` lines may be NULL too. */
void collector_func_load(const char *name, const char *alias, const char *sourcename, void *vaddr,
                         int size, int lntsize, const Lineno *lntable);
void collector_func_unload(void *vaddr);

/* A named span of the calling thread's timeline. Spans of one category nest. */
void collector_span_begin(const char *category, const char *name);
void collector_span_end(const char *category);

/* The value of a named counter from now on. */
void collector_counter(const char *category, const char *name, long long value);

#ifdef __cplusplus
}
#endif

#endif
