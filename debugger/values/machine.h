/* Registers, thread-local storage and unwinding. Each folder of debugger/arch/ implements these. */
#pragma once

#include "debugger/values/location.h"

enum machine_register_kind {
    MACHINE_INTEGER,
    MACHINE_CODE_ADDRESS,
    MACHINE_DATA_ADDRESS,
    MACHINE_FLAGS,
    MACHINE_VECTOR,
    MACHINE_EXTENDED_FLOAT,
};

struct machine_register {
    const char *name;
    unsigned number; /* DWARF's */
    unsigned size;
    enum machine_register_kind kind;
};

/* The whole registers, in the order in which to list them: the general ones, and from the first
 * MACHINE_VECTOR on the floating-point ones. */
size_t machine_registers(const struct machine_register **registers);

/* Also knows the names of parts of registers, and `pc`, `sp`, `fp`, `arg1`, `arg2` and so on. */
bool machine_find_register(const char *name, struct machine_register *result);

/* The register as `frame` sees it. One that a callee may have changed is missing, unless the
 * caller `trusts_scratch`. */
struct piece machine_register(const struct frame *frame, unsigned number, bool trusts_scratch);

/* A vector register has parts of PIECE_BYTES each. `low` is the first, as machine_register() gives
 * it. The parts of any other register are missing. */
enum { MACHINE_MOST_PARTS = 4 };
struct piece machine_register_part(const struct piece *low, unsigned part);

/* Stores the bytes of a PIECE_REGISTER back. */
struct error *machine_write_register(const struct piece *piece);

/* The names of the flags that are set, separated by spaces. The caller frees it. */
char *machine_flag_names(uint64_t flags);

/* The memory at `offset` in the thread's copy of the module's thread-local block. */
struct piece machine_thread_local(struct thread *thread, struct module *module, uint64_t offset);

/* How far that block is from the thread pointer. False unless that is the same in every thread. */
bool machine_thread_local_offset(struct module *module, int64_t *offset);

/* Whether a probe's program can read the register with DWARF's `number`. */
bool machine_probe_reads(uint64_t number);

/* The static chain that the code of `host` passes to its nested functions, or 0 if that is not
 * plain from its instructions. */
uint64_t machine_static_chain(const struct frame *host);

enum machine_caller { MACHINE_CALLER_FOUND, MACHINE_CALLER_NONE, MACHINE_CALLER_LOST };

/* Given the registers, pc and module of `frame`, sets its `cfa`, and its kind if it is a signal's,
 * and recovers the registers of its caller. */
enum machine_caller machine_unwind(struct frame *frame, struct frame_registers *caller);

/* Sets the CFA and kind as machine_unwind() does, but reads no saved register. Returns false if the
 * call-frame information does not tell them. */
bool machine_place(struct frame *frame);

/* The registers of a function that made a tail call at `pc`, from those of its own caller. */
struct frame_registers machine_tail_caller(const struct frame_registers *caller, uint64_t pc);
