/* Serves collectorAPI. */
#ifndef LIBCOLLECTOR_API_H
#define LIBCOLLECTOR_API_H

#include "libcollector/api/request.h"

/* Exported as cdbx_collector_api. */
void api_serve(const struct api_request *request);

#endif
