#include "debugger/arch/x86_64/shadow_stack.h"

#include "debugger/process/address_space.h"
#include "debugger/process/ptrace.h"

#include <errno.h>
#include <sys/uio.h>

/* NT_X86_SHSTK, which came with Linux 6.6. */
enum { SHADOW_STACK_REGISTER_SET = 0x204 };

static bool transfer(enum __ptrace_request request, const struct thread *thread, uint64_t *pointer)
{
    struct iovec area = {pointer, sizeof *pointer};
    return ptrace_call(request, thread->tid, SHADOW_STACK_REGISTER_SET, (uintptr_t)&area) == 0;
}

/* A kernel that lacks the register set answers EINVAL. One that has it answers ENODEV for a thread
 * with no shadow stack. */
uint64_t shadow_stack_pointer(const struct thread *thread)
{
    static bool kernel_lacks_it;
    uint64_t pointer = 0;
    if (!kernel_lacks_it && !transfer(PTRACE_GETREGSET, thread, &pointer))
        kernel_lacks_it = errno == EINVAL;
    return pointer;
}

bool shadow_stack_set_pointer(const struct thread *thread, uint64_t pointer)
{
    return transfer(PTRACE_SETREGSET, thread, &pointer);
}

bool shadow_stack_push(struct thread *thread, uint64_t return_address)
{
    uint64_t pointer = shadow_stack_pointer(thread), top = pointer - sizeof return_address;
    return !pointer ||
           (address_space_write_raw(thread->process, top, &return_address, sizeof return_address) &&
            shadow_stack_set_pointer(thread, top));
}
