#include "debugger/process/context.h"

#include "debugger/arch/x86_64/shadow_stack.h"
#include "debugger/process/address_space.h"
#include "debugger/process/call.h"
#include "debugger/process/ptrace.h"

#include <elf.h>
#include <errno.h>
#include <sys/uio.h>

enum { RED_ZONE_BYTES = 128, STACK_ALIGNMENT = 16, DIRECTION_FLAG = 0x400 };

/* A set can be read in part but written only whole, so the buffer grows until the set fits. */
static bool read_register_set(const struct thread *thread, struct context *context, unsigned type)
{
    context->extended_type = type;
    for (size_t capacity = PAGE_SIZE;; capacity *= 2) {
        context->extended = memory_resize(context->extended, capacity, 1);
        struct iovec area = {context->extended, capacity};
        if (ptrace_call(PTRACE_GETREGSET, thread->tid, type, (uintptr_t)&area) < 0)
            return false;
        context->extended_size = area.iov_len;
        if (area.iov_len < capacity)
            return true;
    }
}

struct error *context_save(struct thread *thread, struct context *context)
{
    const struct registers *registers;
    TRY(thread_registers(thread, &registers));
    *context = (struct context){.registers = *registers,
                                .shadow_stack_pointer = shadow_stack_pointer(thread)};
    if (read_register_set(thread, context, NT_X86_XSTATE) ||
        read_register_set(thread, context, NT_PRFPREG))
        return NULL;
    return error_system(errno, "cannot save the registers of t@%d", thread->number);
}

void context_restore(struct thread *thread, struct context *context)
{
    if (thread_is_gone(thread))
        return;
    struct iovec area = {context->extended, context->extended_size};
    ptrace_or_warn(thread->process, PTRACE_SETREGSET, thread->tid, context->extended_type,
                   (uintptr_t)&area);
    if (context->shadow_stack_pointer &&
        !shadow_stack_set_pointer(thread, context->shadow_stack_pointer))
        thread_warn(thread, "restore the shadow stack of");
    thread->registers = context->registers;
    thread->registers_valid = thread->registers_changed = true;
    thread_flush_registers(thread);
}

uint64_t context_free_stack(struct thread *thread, size_t size)
{
    return (thread_register(thread, REGISTER_SP) - RED_ZONE_BYTES - size) &
           ~(uint64_t)(STACK_ALIGNMENT - 1);
}

static struct error *load_vectors(struct thread *thread, const struct call *call)
{
    struct float_registers registers;
    TRY(thread_float_registers(thread, &registers));
    if (call->vector_count)
        memcpy(registers.area.xmm_space, call->vectors, call->vector_count * sizeof *call->vectors);
    registers.area.swd = registers.area.ftw = 0; /* a function expects an empty x87 stack */
    return thread_set_float_registers(thread, &registers);
}

struct error *context_begin_call(struct thread *thread, const struct call *call,
                                 uint64_t return_address, uint64_t *stack_pointer)
{
    uint64_t data = call_data_address(thread, call->data_size);
    *stack_pointer = (data - call->stack_size) & ~(uint64_t)(STACK_ALIGNMENT - 1);
    uint64_t top = *stack_pointer - sizeof return_address;
    if (call->stack_size)
        TRY(process_write(thread->process, *stack_pointer, call->stack, call->stack_size));
    TRY(process_write(thread->process, top, &return_address, sizeof return_address));
    if (!shadow_stack_push(thread, return_address))
        return error_system(errno, "cannot write to the shadow stack of t@%d", thread->number);
    TRY(load_vectors(thread, call));
    uint64_t *value = thread->registers.value;
    for (unsigned index = 0; index < REGISTER_INTEGER_ARGUMENTS; index++)
        value[registers_argument(index)] = call->integers[index];
    value[REGISTER_RAX] = call->vector_count; /* for a variadic function */
    value[REGISTER_STATIC_CHAIN] = call->static_chain;
    value[REGISTER_SP] = top;
    value[REGISTER_PC] = call->function;
    value[REGISTER_EFLAGS] &= ~(uint64_t)DIRECTION_FLAG;
    value[REGISTER_ORIG_RAX] = UINT64_MAX;
    thread->registers_changed = true;
    return NULL;
}

void context_entry_return(struct thread *thread, uint64_t *address, uint64_t *stack_pointer)
{
    uint64_t top = thread_register(thread, REGISTER_SP);
    *address = address_space_word(thread->process, top);
    *stack_pointer = top + sizeof *address;
}

bool context_call_is_active(struct process *process, uint64_t address, uint64_t stack_pointer)
{
    return address_space_word(process, stack_pointer - sizeof address) == address;
}

/* glibc stores the pc and the stack pointer xored with the thread's pointer guard, and rotated
 * left. */
static uint64_t read_jump_buffer(struct thread *thread, uint64_t offset)
{
    enum { GUARD_OFFSET = 0x30, ROTATION = 17 };
    struct process *process = thread->process;
    uint64_t stored = address_space_word(process, thread_register(thread, REGISTER_RDI) + offset);
    uint64_t guard =
        address_space_word(process, thread_register(thread, REGISTER_FS_BASE) + GUARD_OFFSET);
    return (stored >> ROTATION | stored << (64 - ROTATION)) ^ guard;
}

void context_longjmp_target(struct thread *thread, uint64_t *address, uint64_t *stack_pointer)
{
    enum { SP_OFFSET = 48, PC_OFFSET = 56 };
    *address = read_jump_buffer(thread, PC_OFFSET);
    *stack_pointer = read_jump_buffer(thread, SP_OFFSET);
}

bool context_checks_returns(const struct thread *thread)
{
    return shadow_stack_pointer(thread) != 0;
}

/* In a `struct sigcontext`, rsp and rip are followed by the flags, and by a word that starts with
 * the code segment. */
size_t context_find_interrupted(const uint64_t *words, size_t count, uint64_t *pc,
                                uint64_t *stack_pointer)
{
    enum { USER_CODE_SEGMENT = 0x33, FIXED_FLAGS = 0x202, FLAG_BITS = 22 };
    for (size_t index = 1; index + 2 < count; index++) {
        uint64_t flags = words[index + 1];
        if ((uint16_t)words[index + 2] == USER_CODE_SEGMENT && !(flags >> FLAG_BITS) &&
            (flags & FIXED_FLAGS) == FIXED_FLAGS) {
            *pc = words[index];
            *stack_pointer = words[index - 1];
            return index;
        }
    }
    return SIZE_MAX;
}

uint64_t context_goroutine(struct thread *thread)
{
    return thread_register(thread, REGISTER_R14);
}
