/* Names for the ends of sockets. */
#pragma once

#include "common/macros.h"

#include <stdbool.h>
#include <stddef.h>

/* Such as "tcp 127.0.0.1:6379", "udp [::1]:53" or "unix /run/x.sock", for `size` bytes that should
 * be a struct sockaddr. NULL if they name nothing. The caller frees the result. */
char *socket_address_describe(const void *address, size_t size, bool is_stream);
