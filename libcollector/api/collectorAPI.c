#include "libcollector/api/request.h"

#include <stddef.h>
#include <string.h>

enum { FORTRAN_NAME_LIMIT = 255 };

/* NULL until libcollector.so is there: the loader binds it if that is preloaded, and the library
 * itself if it comes later. */
__attribute__((weak)) void cdbx_collector_api(const struct api_request *request);

static void send(struct api_request request)
{
    if (cdbx_collector_api)
        cdbx_collector_api(&request);
}

void collector_sample(const char *name)
{
    send((struct api_request){API_SAMPLE, .name = name});
}

void collector_pause(void)
{
    send((struct api_request){.kind = API_PAUSE});
}

void collector_resume(void)
{
    send((struct api_request){.kind = API_RESUME});
}

void collector_terminate_expt(void)
{
    send((struct api_request){.kind = API_TERMINATE});
}

void collector_func_load(const char *name, const char *alias, const char *sourcename, void *vaddr,
                         int size, int lntsize, const Lineno *lntable)
{
    send((struct api_request){API_LOAD_FUNCTION, .name = name ? name : alias, .file = sourcename,
                              .address = vaddr, .number = size, .line_count = lntsize,
                              .lines = lntable});
}

void collector_func_unload(void *vaddr)
{
    send((struct api_request){API_UNLOAD_FUNCTION, .address = vaddr});
}

void collector_span_begin(const char *category, const char *name)
{
    send((struct api_request){API_BEGIN_SPAN, .name = name, .category = category});
}

void collector_span_end(const char *category)
{
    send((struct api_request){API_END_SPAN, .category = category});
}

void collector_counter(const char *category, const char *name, long long value)
{
    send((struct api_request){API_COUNTER, .name = name, .category = category, .number = value});
}

/* Fortran passes a string padded with spaces, and its length after the other arguments. */
void collector_sample_(const char *name, size_t length)
{
    char label[FORTRAN_NAME_LIMIT + 1] = "";
    while (length > 0 && name[length - 1] == ' ')
        length--;
    memcpy(label, name, length < FORTRAN_NAME_LIMIT ? length : FORTRAN_NAME_LIMIT);
    collector_sample(label);
}

void collector_pause_(void) __attribute__((alias("collector_pause")));
void collector_resume_(void) __attribute__((alias("collector_resume")));
void collector_terminate_expt_(void) __attribute__((alias("collector_terminate_expt")));
