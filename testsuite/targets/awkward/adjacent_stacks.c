/* A thread with no guard page runs code on two stacks that lie right below its own, and that end
 * as properly as a thread's. It unmaps the upper one, and goes on. */
#include "awkward.h"
#include <sys/mman.h>

enum { STACK_SIZE = 256 << 10 };

static void *volatile kept;

void call_on_stack(void (*function)(void), char *top);
__asm__(".text\n.type call_on_stack, @function\ncall_on_stack:\n"
        ".cfi_startproc\n.cfi_undefined rip\n"
        "push %rbx\nmov %rsp, %rbx\nmov %rsi, %rsp\ncall *%rdi\nmov %rbx, %rsp\npop %rbx\nret\n"
        ".cfi_endproc\n.size call_on_stack, . - call_on_stack");

KEEP static void allocate(void)
{
    kept = malloc(1);
    NO_TAIL_CALL();
}

static void *switch_stacks(void *memory)
{
    char *lower = memory, *upper = lower + STACK_SIZE;
    call_on_stack(allocate, lower + STACK_SIZE);
    call_on_stack(allocate, upper + STACK_SIZE);
    munmap(upper, STACK_SIZE);
    call_on_stack(allocate, lower + STACK_SIZE - 64);
    allocate();
    return NULL;
}

int main(void)
{
    char *memory =
        mmap(NULL, 3 * STACK_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    pthread_attr_setstack(&attributes, memory + 2 * STACK_SIZE, STACK_SIZE);
    pthread_create(&thread, &attributes, switch_stacks, memory);
    pthread_join(thread, NULL);
    expect("i.heapalloccnt", "allocate", 4);
    return ok();
}
