/* What /proc says of this process. With no /proc, texts are empty and lists have no members.
 * Nothing here allocates or is a cancellation point. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

void proc_self_read_executable(char *path, size_t size);

/* The arguments, separated by spaces. */
void proc_self_read_command(char *command, size_t size);

/* The file that is mapped at `address`, by its absolute path. */
void proc_self_read_mapped_file(uintptr_t address, char *path, size_t size);

/* The columns of statm. PROC_SELF_DATA includes the main thread's stack. */
enum proc_self_size { PROC_SELF_MAPPED = 0, PROC_SELF_RESIDENT = 1, PROC_SELF_DATA = 5 };

/* In bytes. */
uint64_t proc_self_read_size(enum proc_self_size column);

/* Reads the number after `key`, such as "SigQ:", in the thread's status. Leaves `*number` as it is
 * if there is none. */
void proc_self_read_status(const char *key, uint64_t *number);

/* An executable mapping of a file. */
struct proc_self_code {
    uintptr_t start, end;
    uint64_t offset, device, inode;
};

typedef void proc_self_code_visitor(const struct proc_self_code *code, void *context);
void proc_self_visit_code(proc_self_code_visitor *visit, void *context);

size_t proc_self_count_mappings(void);

/* vm.max_map_count, or its default. */
uint64_t proc_self_read_mapping_limit(void);

void proc_self_visit_threads(void (*visit)(pid_t tid));

/* The inode of this process's namespace of the `kind` "pid" or "time"; 0 if there is no /proc. */
uint32_t proc_self_read_namespace(const char *kind);

/* The path of an open file, or what stands for it, such as "pipe:[7]". */
void proc_self_read_descriptor(int descriptor, char *path, size_t size);

/* A file of thread `tid`, or of the caller if that is 0. Returns its length. */
size_t proc_self_read_thread_file(pid_t tid, const char *file, char *text, size_t size);

/* False if it cannot be read. `size` has room for a newline too. */
bool proc_self_read_thread_name(pid_t tid, char *name, size_t size);
