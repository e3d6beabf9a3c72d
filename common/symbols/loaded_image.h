/* The symbols of a library whose file cannot be opened any more, from the memory of a process. */
#pragma once

#include "common/os/mappings.h"
#include "common/symbols/symbols.h"

/* Rebuilds an ELF file from what the loader mapped of it: the code, the unwind tables, the build ID
 * and the exported symbols. The process's writable data is left out. `mapping` is any one of the
 * file's mappings in process `pid`. */
struct error *symbols_open_loaded(pid_t pid, const struct process_mapping *mapping,
                                  const char *name, struct symbols **result);

/* Whether these symbols, or the archived copy that they were read from, were rebuilt so, and no
 * separate debug file supplies the functions that are not exported. */
bool symbols_have_only_exports(struct symbols *symbols);

/* What to tell the user then. */
#define SYMBOLS_ONLY_EXPORTS                                                                       \
    "only its exported functions have names, as its file was deleted or replaced before it could " \
    "be read; root can read such a file"

/* What elf_headers_fingerprint() gives where this file is loaded; 0 if it has a build ID. */
uint64_t symbols_fingerprint(struct symbols *symbols);
