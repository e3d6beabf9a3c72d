/* Decoding a whole program would delay its start, so its bytes are searched for the numbers. An
 * immediate operand ends its instruction, so decoding can begin right after it. */
#include "common/symbols/filter_sites.h"

#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "common/symbols/disassemble.h"
#include "common/symbols/internal.h"

enum {
    MOST_INSTRUCTIONS = 48, /* in each function on the way to the system call */
    MOST_CALLS = 4,
    OPTION_DISTANCE = 48,   /* in bytes, between the number of prctl and PR_SET_SECCOMP */
    LONGEST_OPCODE = 7,     /* of a move, up to its immediate */
    MOVE_TO_EAX = 0xb8,     /* the number of a system call, and the first argument in Go */
    MOVE_TO_EDI = 0xbf,     /* the first argument in C */
    MOVE_TO_OPERAND = 0xc7, /* followed by a ModRM byte */
};

/* With `follows_all`, a call that leads to no system call is passed over. Otherwise it ends the
 * search, since it has overwritten the number. */
static bool reaches_system_call(const struct symbols *symbols, uint64_t address, unsigned calls,
                                bool follows_all)
{
    struct instruction each;
    for (unsigned i = 0; i < MOST_INSTRUCTIONS && symbols_decode(symbols, address, &each); i++) {
        if (strcmp(each.text, "syscall") == 0)
            return true;
        if (each.kind == INSTRUCTION_CALL && each.target && calls > 0 &&
            reaches_system_call(symbols, each.target, calls - 1, true))
            return true;
        if (each.kind == INSTRUCTION_RETURN || (each.kind == INSTRUCTION_CALL && !follows_all) ||
            (each.kind == INSTRUCTION_JUMP && !each.target))
            return false;
        address = each.kind == INSTRUCTION_JUMP ? each.target : address + each.size;
    }
    return false;
}

/* Code that is not optimised first stores the number in its frame. */
static bool is_moved_as_number(const uint8_t *immediate)
{
    static const uint8_t to_rax[] = {MOVE_TO_OPERAND, 0xc0}, to_rdi[] = {MOVE_TO_OPERAND, 0xc7},
                         to_near_local[] = {MOVE_TO_OPERAND, 0x45},
                         to_far_local[] = {MOVE_TO_OPERAND, 0x85};
    return immediate[-1] == MOVE_TO_EAX || immediate[-1] == MOVE_TO_EDI ||
           !memcmp(immediate - 2, to_rax, 2) || !memcmp(immediate - 2, to_rdi, 2) ||
           !memcmp(immediate - 3, to_near_local, 2) || !memcmp(immediate - 6, to_far_local, 2);
}

static bool has_option_near(const uint8_t *code, size_t size, size_t offset)
{
    uint32_t option = PR_SET_SECCOMP;
    size_t start = offset - MIN(offset, OPTION_DISTANCE), end = MIN(size, offset + OPTION_DISTANCE);
    return memmem(code + start, end - start, &option, sizeof option);
}

static bool makes_call(const struct symbols *symbols, uint64_t address, uint32_t number)
{
    size_t size = 0;
    const uint8_t *code = symbols_bytes(symbols, address, &size);
    for (size_t offset = LONGEST_OPCODE; offset + sizeof number < size; offset++) {
        const uint8_t *found =
            memchr(code + offset, (uint8_t)number, size - sizeof number - offset);
        if (!found)
            return false;
        offset = (size_t)(found - code);
        if (!memcmp(found, &number, sizeof number) && is_moved_as_number(found) &&
            (number != SYS_prctl || has_option_near(code, size, offset)) &&
            reaches_system_call(symbols, address + offset + sizeof number, MOST_CALLS, false))
            return true;
    }
    return false;
}

bool filter_sites_exist(const struct symbols *symbols)
{
    ARRAY_FOREACH(segment, &symbols->segments)
        if ((segment->p_flags & PF_X) && (makes_call(symbols, segment->p_vaddr, SYS_seccomp) ||
                                          makes_call(symbols, segment->p_vaddr, SYS_prctl)))
            return true;
    return false;
}
