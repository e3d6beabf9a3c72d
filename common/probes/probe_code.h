/* Generating the code of probes. Addresses here are those of the process. */
#pragma once

#include "common/buffer.h"
#include "common/probes/planner.h"
#include "common/unwind/probe_map.h"

enum { PROBE_PATCH_CAPACITY = 7 };

/* A jump to write over the program's code. */
struct probe_patch {
    uint64_t address;
    uint64_t origin; /* where a thread at `address` is in the program: differs only for a relay */
    uint8_t length;
    uint8_t original[PROBE_PATCH_CAPACITY], replacement[PROBE_PATCH_CAPACITY];
};

/* Code that will lie at `base`, within PROBE_REACH (common/probes/probe_machine.h) of the file's
 * image. Set the first two members and zero the others. Any number of plans may be added. */
struct probe_code {
    uint64_t base;
    bool has_gates; /* for a debugger: puts a PROBE_ROW_GATE before each moved instruction */
    struct buffer bytes;
    ARRAY(struct probe_row) rows;
    ARRAY(struct probe_patch) patches; /* they do not overlap */
    uint64_t origin;                   /* during a hook: where the program is */
};

/* Appends to `code->bytes` the hook for `plan->points.items[point]`. A hook ends by falling
 * through, with every register, the flags and the red zone as it found them. It starts with a row
 * of depth 0, and calls probe_code_mark() after each instruction that moves the stack pointer. */
typedef void probe_emitter(void *context, struct probe_code *code, size_t point);

/* Appends the plan's code, rows and patches. Hooks at one place run in the order of their points.
 * Returns false, having added nothing, if something is out of reach. */
bool probe_code_emit(struct probe_code *code, const struct probe_plan *plan, uint64_t bias,
                     probe_emitter *emit_hook, void *context);

/* Starts a row of the current hook at the end of the code. */
void probe_code_mark(struct probe_code *code, unsigned stack_bytes, uint8_t note);

static inline uint64_t probe_code_end(const struct probe_code *code)
{
    return code->base + code->bytes.size;
}

void probe_code_deinit(struct probe_code *code);
