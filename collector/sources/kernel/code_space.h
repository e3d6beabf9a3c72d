/* The executable mappings of another process, with the tables that unwind its stacks. */
#pragma once

#include "collector/recording/probe_places.h"
#include "collector/sources/kernel/record.h"
#include "common/array.h"
#include "common/symbols/symbols.h"

struct code_file {
    char *path;
    uint64_t inode, generation;
    uint64_t size, modified_ns;
    struct symbols *symbols; /* NULL if it could not be opened */
    bool may_vanish;         /* it is not a system library that our own path leads to */
    enum { CODE_FILE_UNEXAMINED, CODE_FILE_PYTHON, CODE_FILE_OTHER } contents;
};

/* Whether it is Python's interpreter. */
bool code_file_is_python(struct code_file *file);

/* Opened once for all processes. Zeroed is empty. */
typedef ARRAY(struct code_file *) code_files;

void code_files_deinit(code_files *files);

struct code_mapping {
    uint64_t start, end, offset, bias;
    struct code_file *file;
    struct unwind_object tables;
    bool has_tables;
};

/* Zeroed is empty. */
struct code_space {
    ARRAY(struct code_mapping) mappings; /* in order of address */
    struct unwind_space space;
    struct probe_places *probes; /* or NULL */
    pid_t pid;
};

struct code_space_change {
    const struct code_mapping *added; /* NULL if it was known, or is no readable ELF file */
    bool replaced_code;
};

/* The file is looked for as process `pid` sees it. */
struct code_space_change code_space_add(struct code_space *code, code_files *files, pid_t pid,
                                        const struct ring_mapping *mapping);

/* `code` is empty. */
void code_space_inherit(struct code_space *code, const struct code_space *parent);

/* Leaves it empty. */
void code_space_deinit(struct code_space *code);

const struct unwind_space *code_space_unwinder(struct code_space *code);

/* `size` bytes of the file that is mapped at `address`, or NULL. */
const uint8_t *code_space_bytes(const struct code_space *code, uint64_t address, size_t size);
