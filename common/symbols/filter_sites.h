/* Finds code that installs a seccomp filter without the C library. It is defined in the machine's
 * folder of common/arch/. */
#pragma once

#include <stdbool.h>

struct symbols;

/* Whether the file's code loads the number of seccomp, or of prctl beside PR_SET_SECCOMP, and soon
 * reaches a system-call instruction, by itself or through a few direct calls. A number that is
 * computed or read from data is missed, and the code that is found may never run. */
bool filter_sites_exist(const struct symbols *symbols);
