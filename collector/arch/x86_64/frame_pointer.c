#include "collector/sources/kernel/waits.h"

#include "common/units.h"
#include "common/unwind/frame_rules.h"

enum call_evidence { CALLS_NOTHING, CALLS_SOMETHING, CALLS_FUNCTION };

/* What the instruction before a supposed return address says. */
static enum call_evidence judge_call(const struct code_space *code, uint64_t address,
                                     uint64_t function)
{
    enum { LONGEST_CALL = 7, DIRECT = 0xe8, INDIRECT = 0xff, INDIRECT_CALL_FIELD = 2 };
    const uint8_t *bytes = code_space_bytes(code, address - LONGEST_CALL, LONGEST_CALL);
    if (!bytes)
        return CALLS_NOTHING;
    int32_t distance;
    memcpy(&distance, bytes + LONGEST_CALL - sizeof distance, sizeof distance);
    if (bytes[LONGEST_CALL - 1 - sizeof distance] == DIRECT)
        return address + (uint64_t)distance == function ? CALLS_FUNCTION : CALLS_SOMETHING;
    for (size_t i = 0; i + 1 < LONGEST_CALL; i++)
        if (bytes[i] == INDIRECT && (bytes[i + 1] >> 3 & 7) == INDIRECT_CALL_FIELD)
            return CALLS_SOMETHING;
    return CALLS_NOTHING;
}

static bool reaches_outermost(const struct unwind_cursor *frame, uint64_t fp)
{
    struct unwind_cursor cursor;
    enum unwind_status status;
    unwind_begin_at_return(&cursor, frame->space, &(struct unwind_memory){0}, frame->pc, frame->sp,
                           fp);
    while ((status = unwind_step(&cursor)) == UNWIND_STEPPED)
        continue;
    return status == UNWIND_COMPLETE && cursor.rule.kind == UNWIND_RULE_OUTERMOST;
}

/*
 * /proc gives no rbp. For the first frame that is based on it, this searches the stack for the
 * frame's return address. Unused locals may hold stale return addresses, so a direct call of this
 * very function is preferred, and the walk from there must reach the outermost frame.
 */
uint64_t arch_find_frame_pointer(const struct code_space *code, struct unwind_cursor *frame)
{
    enum { LARGEST_FRAME = 128 * KILOBYTE, LARGEST_DOUBT = 4 * KILOBYTE };
    struct unwind_object object;
    struct unwind_function function;
    if (!frame->space->find_object(frame->space->context, unwind_address(frame), &object) ||
        !unwind_find_function(&object, unwind_address(frame), &function))
        return 0;
    uint64_t found = 0, end = frame->sp + LARGEST_FRAME, address;
    frame->stack.size = 0;
    for (uint64_t fp = frame->sp; fp < end && unwind_read_stack(frame, fp + 8, &address); fp += 8) {
        enum call_evidence evidence = judge_call(code, address, function.start);
        if (evidence == CALLS_NOTHING || (found && evidence != CALLS_FUNCTION))
            continue;
        bool is_sound = reaches_outermost(frame, fp);
        frame->stack.size = 0; /* that walk has reused the buffer */
        if (is_sound && evidence == CALLS_FUNCTION)
            return fp;
        if (is_sound) {
            found = fp;
            end = fp + LARGEST_DOUBT;
        }
    }
    return found;
}
