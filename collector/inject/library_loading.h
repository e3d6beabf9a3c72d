/* Makes a stopped target load libcollector.so, even if no path leads it there. */
#pragma once

#include "collector/inject/remote.h"

MUST_USE struct error *library_load(const struct remote *remote, const char *library);
