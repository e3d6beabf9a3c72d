/* What the library needs to know of the processor and of its system-call convention. */
#pragma once

#include <elf.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <ucontext.h>

/* The kernel's page size. It must not call libc. */
static inline size_t machine_page_size(void)
{
    return 4096;
}

/* A system call that needs no symbol, leaves errno alone and is no cancellation point. Returns
 * minus the error number on failure. It ignores seccomp filters: use sandbox_call. */
static inline long machine_call(long number, long first, long second, long third, long fourth)
{
    register long r10 __asm__("r10") = fourth;
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(first), "S"(second), "d"(third), "r"(r10)
                     : "rcx", "r11", "memory");
    return number;
}

/* Defines `symbol` as a stand-in for syscall(). It jumps to `special` for four numbers of calls,
 * or while the pointer `usual` is NULL, and otherwise to `usual`. A tail call in C
 * would store the last argument again, over a word of the caller's stack. If the caller passed
 * fewer arguments, that word may be a futex. The stand-in is declared without parameters, as a
 * variadic function would save registers. */
#define MACHINE_DEFINE_SYSCALL_WRAPPER(symbol, one, two, three, four, usual, special)              \
    void machine_syscall_wrapper(void) __asm__(symbol);                                            \
    __attribute__((naked)) void machine_syscall_wrapper(void)                                      \
    {                                                                                              \
        __asm__("cmp %0, %%edi\n\tje %P3\n\t"                                                      \
                "cmp %1, %%edi\n\tje %P3\n\t"                                                      \
                "cmp %4, %%edi\n\tje %P3\n\t"                                                      \
                "cmp %5, %%edi\n\tje %P3\n\t"                                                      \
                "cmpq $0, %2\n\tje %P3\n\t"                                                        \
                "jmp *%2"                                                                          \
                :                                                                                  \
                : "i"(one), "i"(two), "m"(usual), "X"(special), "i"(three), "i"(four));            \
    }

/* Defines `symbol`, which passes its first argument to `observe` and then jumps to the pointer
 * `usual` with all its integer arguments, however many there are. */
#define MACHINE_DEFINE_OBSERVER(symbol, observe, usual)                                            \
    void machine_observer(void) __asm__(symbol);                                                   \
    __attribute__((naked)) void machine_observer(void)                                             \
    {                                                                                              \
        __asm__(".irp each, rdi, rsi, rdx, rcx, r8, r9, rax\n\t"                                   \
                "push %%\\each\n\t.cfi_adjust_cfa_offset 8\n\t.endr\n\t"                           \
                "call %P0\n\t"                                                                     \
                ".irp each, rax, r9, r8, rcx, rdx, rsi, rdi\n\t"                                   \
                "pop %%\\each\n\t.cfi_adjust_cfa_offset -8\n\t.endr\n\t"                           \
                "jmp *%1"                                                                          \
                :                                                                                  \
                : "X"(observe), "m"(usual));                                                       \
    }

/* Defines `name`, which calls `function(context)` on the stack that ends at `top`. */
#define MACHINE_DEFINE_CALL_ON_STACK(name)                                                         \
    static __attribute__((naked, noinline)) void name(                                             \
        __attribute__((unused)) void *context, __attribute__((unused)) void (*function)(void *),   \
        __attribute__((unused)) void *top)                                                         \
    {                                                                                              \
        __asm__("push %rbp\n\t.cfi_adjust_cfa_offset 8\n\t.cfi_offset %rbp, -16\n\t"               \
                "mov %rsp, %rbp\n\t.cfi_def_cfa_register %rbp\n\t"                                 \
                "and $-16, %rdx\n\tmov %rdx, %rsp\n\t"                                             \
                "call *%rsi\n\t"                                                                   \
                "leave\n\t.cfi_def_cfa %rsp, 8\n\t.cfi_restore %rbp\n\t"                           \
                "ret");                                                                            \
    }

/* A disposition as rt_sigaction takes it. */
struct machine_action {
    void (*handler)(int);
    uint64_t flags;
    void (*restorer)(void);
    uint64_t mask;
};

enum { MACHINE_TICKS_PER_US = 3000 }; /* within a factor of three */

/* A counter that is cheaper to read than a clock, as it does not wait for earlier instructions. */
static inline uint64_t machine_ticks(void)
{
    return __builtin_ia32_rdtsc();
}

/* A number below 64 that is the same for all values between two powers of two. A processor without
 * lzcnt runs it as bsr, whose result serves as well. bsr is not used directly because it is slow on
 * some processors. */
static inline uint64_t machine_magnitude(uint64_t value)
{
    value |= 1;
    __asm__("lzcnt %0, %0" : "+r"(value) : : "cc");
    return value;
}

/* What a wrapper knows of its caller. Here it is the record that its frame pointer points to. */
struct machine_frame {
    uint64_t caller_fp;
    uint64_t return_address;
};

/* The current function's frame. It ends with the function, so it is no argument for a tail call. */
#define MACHINE_FRAME() ((const struct machine_frame *)__builtin_frame_address(0))

/* Put after a call that takes MACHINE_FRAME(), if nothing else follows it. */
#define MACHINE_KEEP_FRAME() __asm__ volatile("" ::: "memory")

/* Where a return address is kept, and the stack pointer after that return. On this machine the
 * second follows from the first. */
struct machine_return {
    const uint64_t *word;
};

static inline struct machine_return machine_return_at(const uint64_t *word, uintptr_t sp)
{
    (void)sp;
    return (struct machine_return){word};
}

static inline uintptr_t machine_return_sp(struct machine_return place)
{
    return (uintptr_t)(place.word + 1);
}

static inline struct machine_return machine_frame_return(const struct machine_frame *frame)
{
    return (struct machine_return){&frame->return_address};
}

/* The arguments and place of a signal handler, if `context` is at its first instruction. */
struct machine_handler_entry {
    int number;
    const ucontext_t *interrupted; /* NULL if the registers are not as at a handler's entry */
    uintptr_t pc;
};

static inline struct machine_handler_entry machine_handler_entry(const ucontext_t *context)
{
    const greg_t *registers = context->uc_mcontext.gregs;
    bool is_plausible = registers[REG_RDX] == registers[REG_RSP] + 8 && registers[REG_RAX] == 0;
    return (struct machine_handler_entry){
        (int)registers[REG_RDI], is_plausible ? (const ucontext_t *)registers[REG_RDX] : NULL,
        (uintptr_t)registers[REG_RIP]};
}

/* Whether the signal came as a system call returned, or interrupted one. The instruction leaves its
 * return address in rcx and the flags in r11; a restart moves the pc back. */
static inline bool machine_was_in_system_call(const ucontext_t *context)
{
    const greg_t *registers = context->uc_mcontext.gregs;
    greg_t ahead = registers[REG_RCX] - registers[REG_RIP];
    return (ahead == 0 || ahead == 2) && registers[REG_R11] == registers[REG_EFL];
}

/* Calls the resolver of an indirect function as the loader does, and returns its result. */
static inline void *machine_call_resolver(void *resolver)
{
    return ((void *(*)(void))resolver)();
}

/* Whether a relocation stores the address of its symbol. */
static inline bool machine_relocation_is_address(const Elf64_Rela *relocation)
{
    uint32_t type = ELF64_R_TYPE(relocation->r_info);
    return type == R_X86_64_JUMP_SLOT || type == R_X86_64_GLOB_DAT || type == R_X86_64_64;
}
