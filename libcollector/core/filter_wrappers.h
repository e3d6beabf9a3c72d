/* Sees each seccomp filter that the target installs through prctl or syscall, as libseccomp does,
 * and adapts the library to it first. */
#pragma once

#include <stdbool.h>

/* Whether the system call with these first arguments may install a filter. */
bool filter_is_installed_by(long number, long first);

/* Makes such a call for the target. Returns as syscall() does. */
long filter_install(long number, long first, long second, long third, long fourth, long fifth);
