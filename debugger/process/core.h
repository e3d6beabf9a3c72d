/* Core files. */
#pragma once

#include "common/cursor.h"
#include "common/os/mappings.h"
#include "debugger/process/process.h"

/* Reads the threads and the signal of a core file; the first thread is the one that got it.
 * `program` is NULL, or stands in for the program's path as recorded. */
struct error *core_open(struct process_host *host, const char *path, const char *program,
                        struct process **result, siginfo_t *signal);
void core_destroy(struct core *core);

/* Finds the modules, and tells the host of them. */
void core_load_modules(struct process *process);

/* Appends what was mapped, by address. A mapping that has no segment in the file shows no access.
 */
void core_list_mappings(const struct process *process, struct process_mappings *result);

/* The path of the program, or NULL if the file does not say. */
const char *core_program(const struct process *process);

/* Memory that the kernel did not dump is read from the files that were mapped there. */
size_t core_read(struct process *process, uint64_t address, uint8_t *buffer, size_t size);

/* Appends the ranges that may be readable, and those that are zeros wherever the first are not.
 * They overlap, and are in no order. */
void core_list_memory(const struct process *process, memory_range_array *data,
                      memory_range_array *zeros);

/* The thread's EXTENDED_REGISTERS_NOTE; empty if the file has none. */
struct cursor core_extended_registers(const struct thread *thread);
struct error *core_float_registers(const struct thread *thread, struct float_registers *result);

/* Refuses a file that is not the build that was running. */
struct error *core_open_module(struct module *module, struct symbols **result);
