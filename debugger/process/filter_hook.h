/* The hook of a filter: it lets a thread pass a site if no handler there can fire, and otherwise
 * traps. The functions are the machine's. */
#pragma once

#include "common/format/probe_program.h"
#include "common/probes/probe_code.h"

struct process;
struct thread;

/* What one handler asks for. It is met if all of its parts are. */
struct filter_clause {
    const struct probe_step *steps; /* of a program that does not give zero; there may be none */
    size_t step_count;
    uint64_t thread_pointer; /* of the only thread that counts, or 0 */
    /* 0, or the address of a signed 64-bit number. If the clause is met, the hook subtracts one,
     * and traps only if that leaves it negative. Only the last clause may have one. */
    uint64_t budget;
};

struct site_filter {
    uint64_t address;
    const struct filter_clause *clauses;
    size_t count;
    /* 0, or the address of a robust futex. Once its owner has died, every thread passes. */
    uint64_t owner_word;
};

/* The hook also traps where a program gives up. `*trap` is the address of its trap, after which it
 * goes on as if the thread had passed. Returns false if the machine cannot run the programs. */
bool filter_hook_emit(struct probe_code *code, const struct site_filter *filter, uint64_t bias,
                      uint64_t *trap);

/* Gives a thread that has stopped in `row` of a hook the registers that it came with, but for the
 * pc. Returns whether the hook has counted it, so that it must not run the hook again. */
bool filter_hook_back_out(struct thread *thread, const struct probe_row *row);

/* Whether a hook can recognize the thread that has this thread pointer. */
bool filter_hook_knows_thread(struct process *process, uint64_t thread_pointer);

/* The bytes of a gate, and of the trap of a hook once that is undone. */
extern const uint8_t filter_hook_no_operation[];
