/*
 * One ELF file and its debug information.
 *
 * Every address in common/symbols/ is a link-time address of that file: subtract the load bias
 * first. Opening reads only the headers; symbol tables, debug files and DWARF units are read when a
 * question first needs them. Strings and structures that are handed out as `const` live until
 * symbols_close(). A `struct symbols` is for one thread at a time.
 *
 *   addresses.h  address to function, line, inlined calls and variable
 *   names.h      name or file:line to addresses; globals, types and completion
 *   cache.h      the build-ID cache, and finding the file that an experiment ran
 *   source_file.h  source text and path maps
 *   disassemble.h, demangle.h
 */
#pragma once

#include <elfutils/libdw.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct error;
struct symbols;

enum {
    SYMBOLS_BUILD_ID_CAPACITY = 64,
    SYMBOLS_BUILD_ID_TEXT_SIZE = 2 * SYMBOLS_BUILD_ID_CAPACITY + 1,
};

struct symbols_build_id {
    size_t size; /* 0 when the file has none. */
    uint8_t bytes[SYMBOLS_BUILD_ID_CAPACITY];
};

/* The addresses from `start` up to, but not including, `end`. */
struct symbols_range {
    uint64_t start;
    uint64_t end;
};

struct symbols_facts {
    const char *interpreter; /* The dynamic loader; NULL in a static program and most libraries. */
    const char *soname;      /* Or NULL. */
    const char *const *needed; /* DT_NEEDED, in order. */
    size_t needed_count;
    bool is_static; /* A program that no dynamic loader starts; static PIE included. */
    uint64_t entry;
    struct symbols_range image; /* All loadable segments; `start` is rounded down to a page. */
};

enum symbols_symbol_kind {
    SYMBOLS_CODE,
    SYMBOLS_INDIRECT_CODE, /* STT_GNU_IFUNC: the address is the resolver's. */
    SYMBOLS_DATA,
    SYMBOLS_THREAD_DATA, /* The address is an offset in the file's TLS block. */
};

/* A defined ELF symbol. */
struct symbols_symbol {
    const char *name; /* As linked: mangled, but without a version. */
    uint64_t address;
    uint64_t size;
    enum symbols_symbol_kind kind;
    bool is_global; /* Global or weak. */
};

/*
 * Opens a program or shared library for this machine. The error tells a missing file from a folder,
 * a script, a core file and a file for another machine.
 */
struct error *symbols_open(const char *path, struct symbols **result);

/*
 * Opens `path`, which is a copy or alias (/proc/PID/exe, say) of `original_path`. The latter gives
 * the object its name and is where debug links are followed from.
 */
struct error *symbols_open_as(const char *path, const char *original_path, struct symbols **result);

/* Opens an image in memory, such as the vDSO. The bytes are copied. */
struct error *symbols_open_memory(const char *name, const void *image, size_t size,
                                  struct symbols **result);

/* Opens the vDSO of this process, which is that of every process on the running kernel. */
struct error *symbols_open_vdso(const char *name, struct symbols **result);

/* Accepts NULL. */
void symbols_close(struct symbols *symbols);

/* For callers that share one file between threads: each holds the lock around every question. */
void symbols_lock(struct symbols *symbols);
void symbols_unlock(struct symbols *symbols);

const char *symbols_path(const struct symbols *symbols); /* The original path. */
const char *symbols_name(const struct symbols *symbols); /* Its last component. */
const struct symbols_facts *symbols_facts(const struct symbols *symbols);
const struct symbols_build_id *symbols_build_id(const struct symbols *symbols);

/* The build ID or, for a file that has none, a digest of its contents. Never empty. */
const struct symbols_build_id *symbols_identity(struct symbols *symbols);

bool symbols_build_id_equal(const struct symbols_build_id *a, const struct symbols_build_id *b);
void symbols_build_id_text(const struct symbols_build_id *id,
                           char text[SYMBOLS_BUILD_ID_TEXT_SIZE]);
/* The reverse. False if `text` is no build ID; `id` then has the bytes before the fault. */
bool symbols_build_id_parse(const char *text, struct symbols_build_id *id);

/*
 * The load bias of this file, given an executable mapping of it at `start` with file offset
 * `offset`, as in /proc/PID/maps. Right also where segments share a page of the file (lld, mold).
 * A mapping of offset 0 with `executable` false works too. False if no segment fits.
 */
bool symbols_load_bias(const struct symbols *symbols, uint64_t start, uint64_t offset,
                       bool executable, uint64_t *bias);

/* The file's bytes at `address` and how many follow in that segment, or NULL. */
const uint8_t *symbols_bytes(const struct symbols *symbols, uint64_t address, size_t *available);

/* Gives a copy of the file's `size` bytes at `address` the pointers that the loader would store,
 * with no load bias. Returns how many come before the first that depends on another file. */
size_t symbols_relocate(struct symbols *symbols, uint64_t address, uint8_t *bytes, size_t size);

/* Finds a symbol in the dynamic symbol table alone, which is quick. Prefers the default version. */
bool symbols_find_export(struct symbols *symbols, const char *name, struct symbols_symbol *result);

/* Whether the file leaves `name` for the loader to find in another. */
bool symbols_imports(struct symbols *symbols, const char *name);

/* Whether the file holds code of the language Go. */
bool symbols_is_go(struct symbols *symbols);

/* Finds a symbol by its linked name in any table, the debug file's included. Globals win. */
bool symbols_find_symbol(struct symbols *symbols, const char *name, struct symbols_symbol *result);

/* Raw handles, owned by `symbols`. All but the first are NULL when the file has no such data. */
Elf *symbols_elf(const struct symbols *symbols);
Dwarf *symbols_dwarf(struct symbols *symbols);        /* From the file or its debug file. */
Dwarf_CFI *symbols_eh_frame(struct symbols *symbols); /* Cheap: opens no debug information. */
Dwarf_CFI *symbols_debug_frame(struct symbols *symbols);
