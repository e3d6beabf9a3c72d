#pragma once

#include "common/error.h"

/* Shows a file with the first command of $BROWSER that works or, without that, with xdg-open. The
 * browser may outlive this program. */
MUST_USE struct error *browser_open(const char *path);
