/* What a descriptor of another process stands for. */
#pragma once

#include <sys/types.h>

/* A path, or a peer as socket_address_describe() gives it. NULL if the descriptor is not open. The
 * caller frees it. */
char *descriptor_name_read(pid_t pid, pid_t tid, int descriptor);
