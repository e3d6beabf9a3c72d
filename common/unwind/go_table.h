/* Reads the table of functions that every Go program carries for its own stack traces, stripped or
 * not: `pclntab` in the source of Go's runtime. Four layouts are known, from Go 1.2, 1.16, 1.18 and
 * 1.20 on. Every read is bounded, and nothing allocates, so it may run in a signal handler. */
#pragma once

#include "common/unwind/encoding.h"

enum go_version { GO_1_2, GO_1_16, GO_1_18, GO_1_20 };

struct go_table {
    struct unwind_image image;
    struct unwind_memory bytes; /* from the table's header to the end of its segment */
    enum go_version version;
    uint64_t module; /* the address of the runtime's `moduledata` */
    uint64_t function_count;
    uint64_t text, function_data; /* the addresses that offsets count from, since 1.18 */
    uint32_t names, units, files, values, functions; /* offsets in `bytes` */
    uint8_t instruction_unit;
};

/* Whether the object has the note that Go's linker writes. That is quick to tell. */
bool go_table_is_announced(const struct unwind_image *image);

/* Searches the object's data for the runtime's description of the table. `hint` is tried first: the
 * `module` of an earlier result, or anything else. */
bool go_table_find(struct go_table *table, const struct unwind_image *image, uint64_t hint);

/* The tables that give a number for each instruction of a function. */
enum go_values { GO_FRAME_SIZE, GO_FILE, GO_LINE, GO_INLINED_CALL, GO_VALUES_COUNT };

struct go_function {
    uint64_t start, end;
    const char *name;
    uint32_t values[GO_VALUES_COUNT]; /* where each starts; 0 if there is none */
    uint32_t unit;
    int line;              /* of its declaration; 0 before Go 1.20 */
    uint64_t inlined_tree; /* an address, or 0 */
    bool is_outermost;     /* it has no caller, or has left its caller's stack for good */
    bool switches_stacks;  /* so GO_FRAME_SIZE does not lead to its caller */
    bool is_callback;      /* from C; GO_FRAME_SIZE leads to the Go function that called C */
};

/* Functions are numbered in order of address. Both return false if the table has no such one. */
bool go_table_function(const struct go_table *table, uint64_t index, struct go_function *function);
bool go_table_function_at(const struct go_table *table, uint64_t address,
                          struct go_function *function);

/* Negative if there is none for that address. */
int32_t go_table_value(const struct go_table *table, const struct go_function *function,
                       enum go_values which, uint64_t address);

/* The path of the source at `address`, or "". */
const char *go_table_file(const struct go_table *table, const struct go_function *function,
                          uint64_t address);

struct go_inlined_call {
    const char *name;
    int line;              /* of the callee's declaration; 0 before Go 1.20 */
    uint64_t call_address; /* an instruction whose place in the source is the call */
};

/* The innermost inlined call at `address`; false if there is none. */
bool go_table_inlined_call(const struct go_table *table, const struct go_function *function,
                           uint64_t address, struct go_inlined_call *call);
