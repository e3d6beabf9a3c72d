/* What /proc says of this process. With no /proc, texts are empty and lists have no members.
 * Nothing here allocates or is a cancellation point. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

void proc_self_read_executable(char *path, size_t size);

/* The arguments, separated by spaces. */
void proc_self_read_command(char *command, size_t size);

/* The file that is mapped at `address`, by its absolute path. */
void proc_self_read_mapped_file(uintptr_t address, char *path, size_t size);

uint64_t proc_self_read_resident_bytes(void);

void proc_self_visit_threads(void (*visit)(pid_t tid));

/* The inode of this process's namespace of process IDs; `otherwise` if there is no /proc. */
uint32_t proc_self_read_pid_namespace(uint32_t otherwise);
