/* What the planner and the generator of probes need to know of instructions. The machine's folder
 * of common/arch/ defines these functions. */
#pragma once

#include "common/probes/probe_code.h"

/* How far a probe's code may lie from any byte of the file's image, on every machine. */
#define PROBE_REACH (UINT64_C(1) << 30)

struct probe_jumps {
    uint8_t size;        /* of a jump to the probe's code */
    uint8_t short_size;  /* of a jump to a relay; 0 if the machine has no shorter one */
    uint8_t short_reach; /* in either direction, from the end of the short jump */
};

extern const struct probe_jumps probe_machine_jumps;

enum probe_flow {
    FLOW_NEXT,
    FLOW_PADDING, /* does nothing, or only traps */
    FLOW_CALL,
    FLOW_BRANCH, /* conditional */
    FLOW_JUMP,
    FLOW_RETURN,
    FLOW_HALT,
};

struct probe_instruction {
    uint64_t address;
    uint64_t target;    /* of a direct call, jump or branch; or 0 */
    uint64_t reference; /* an address that it computes, or the table that it indexes; or 0 */
    uint64_t constant;  /* one that it holds, which is an address only in code at a fixed place */
    uint8_t size;
    uint8_t flow; /* enum probe_flow */
    /* The register that it writes, or that a jump goes through, in the machine's own numbering; or
     * 0. */
    uint16_t operand;
    bool is_movable;
    bool is_sum;        /* it adds two registers */
    bool is_fixed_jump; /* through a slot whose address is known */
};

bool probe_machine_decode(const uint8_t *bytes, size_t available, uint64_t address,
                          struct probe_instruction *result);

/* Visits every address that the code may branch to with a long branch (`is_branch`), or compute.
 * It decodes nothing, for speed, and so also finds some that are only parts of other instructions.
 * With `is_absolute`, constants can be addresses too. */
typedef void probe_reference_visitor(void *context, uint64_t address, bool is_branch);
void probe_machine_scan(const uint8_t *bytes, size_t size, uint64_t address, bool is_absolute,
                        probe_reference_visitor *visit, void *context);

/* Writes a jump of `size` bytes, one of the two in `probe_machine_jumps`, that lies at `from`.
 * This function and those below return false if an address is out of reach. */
bool probe_machine_write_jump(uint8_t *bytes, size_t size, uint64_t from, uint64_t to);

void probe_machine_add_gate(struct probe_code *code);

/* Pads the code to where a window's code should start. */
void probe_machine_align(struct probe_code *code);

/* Appends a copy of a movable instruction that is no direct jump or branch. `bytes` are at
 * `code->origin`. */
bool probe_machine_move(struct probe_code *code, const uint8_t *bytes, size_t size);

/* Appends the conditional branch in `bytes` with no target. probe_machine_aim() gives it one, and
 * `end` is the size of the code just after the branch. */
void probe_machine_add_branch(struct probe_code *code, const uint8_t *bytes, size_t size);
bool probe_machine_aim(struct probe_code *code, size_t end, uint64_t to);

/* For the machine's code: starts a row at `code->origin`. */
void probe_code_add_row(struct probe_code *code, enum probe_row_kind kind, unsigned stack_bytes);
