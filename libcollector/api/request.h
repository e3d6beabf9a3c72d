/* How libcollectorAPI passes a call to libcollector.so. Programs outlive versions of cdbx, so kinds
 * and members are only ever added, at the end. */
#pragma once

#include "libcollector/api/collectorAPI.h"

struct api_request {
    enum api_request_kind {
        API_SAMPLE,
        API_PAUSE,
        API_RESUME,
        API_TERMINATE,
        API_LOAD_FUNCTION,
        API_UNLOAD_FUNCTION,
        API_BEGIN_SPAN,
        API_END_SPAN,
        API_COUNTER,
    } kind;
    const char *name, *category, *file;
    void *address;
    long long number; /* a counter's value or a function's size */
    int line_count;
    const Lineno *lines;
};
