#include "collector/live/leak_registers.h"

#include "common/glibc.h"
#include "debugger/values/format.h"

enum { RED_ZONE = 128 };

/* What is known to be dead, and so must not hide a leak with a stale pointer. */
enum liveness {
    ALL_MAY_LIVE,
    ARGUMENTS_LIVE, /* a function is starting: nothing below the stack pointer, and no scratch */
    NO_ARGUMENTS,   /* and it takes none */
};

static enum liveness liveness_of(struct thread *thread)
{
    AUTO_STACK struct stack *stack = stack_create(thread, 0);
    const struct frame *innermost = stack_frame(stack, 0);
    const struct frame *frame = innermost ? innermost->host : NULL;
    if (!frame || !frame->symbols)
        return ALL_MAY_LIVE;

    uint64_t address = frame->pc - frame->module->bias, entry = frame->source.entry;
    bool is_at_entry = address == entry ||
                       (symbols_optimization_at(frame->symbols, address) == SYMBOLS_UNOPTIMIZED &&
                        address == symbols_skip_prologue(frame->symbols, entry));
    if (!is_at_entry)
        return ALL_MAY_LIVE;
    AUTO_FREE char *arguments = format_arguments(frame);
    return frame->source.has_die && !*arguments ? NO_ARGUMENTS : ARGUMENTS_LIVE;
}

static void add_scratch_registers(struct leak_search *search, struct thread *thread)
{
    struct float_registers vectors;
    uint64_t halves[sizeof vectors.area.xmm_space / sizeof(uint64_t)];
    AUTO_ERROR struct error *error = thread_float_registers(thread, &vectors);

    leak_search_add_word(search, thread_register(thread, REGISTER_RAX));
    leak_search_add_word(search, thread_register(thread, REGISTER_R10));
    leak_search_add_word(search, thread_register(thread, REGISTER_R11));
    if (error)
        return;
    memcpy(halves, vectors.area.xmm_space, sizeof halves);
    for (size_t i = 0; i < COUNT_OF(halves); i++)
        leak_search_add_word(search, halves[i]);
}

struct thread_memory leak_registers_add(struct leak_search *search, struct thread *thread)
{
    static const enum register_number preserved[] = {REGISTER_RBX, REGISTER_RBP, REGISTER_RSP,
                                                     REGISTER_R12, REGISTER_R13, REGISTER_R14,
                                                     REGISTER_R15};
    enum liveness liveness = liveness_of(thread);

    for (size_t i = 0; i < COUNT_OF(preserved); i++)
        leak_search_add_word(search, thread_register(thread, preserved[i]));
    for (unsigned i = 0; i < REGISTER_INTEGER_ARGUMENTS && liveness != NO_ARGUMENTS; i++)
        leak_search_add_word(search, thread_register(thread, registers_argument(i)));
    if (liveness == ALL_MAY_LIVE)
        add_scratch_registers(search, thread);
    return (struct thread_memory){
        .live_stack =
            thread_register(thread, REGISTER_SP) - (liveness == ALL_MAY_LIVE ? RED_ZONE : 0),
        .control_block = thread_register(thread, REGISTER_FS_BASE),
    };
}

/* The second word points one entry into the block, which would make it "possibly lost". */
uint64_t leak_registers_storage_table(struct process *process, uint64_t control_block)
{
    uint64_t table = 0;

    process_read_some(process, control_block + sizeof table, &table, sizeof table);
    return table - GLIBC_STORAGE_ENTRY_BYTES;
}
