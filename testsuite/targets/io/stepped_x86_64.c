/* Gets a signal at every instruction of a write. Wherever an asynchronous signal could come, the
 * handler must be able to unwind to the caller, as cancellation does, and to jump out. */
#include "../awkward/awkward.h"
#include <fcntl.h>
#include <setjmp.h>
#include <ucontext.h>
#include <unwind.h>

static sigjmp_buf place;
static volatile int steps, jump_step;
static void *volatile caller;
static int null;

static _Unwind_Reason_Code find_caller(struct _Unwind_Context *context, void *is_found)
{
    *(int *)is_found |= (void *)_Unwind_GetIP(context) == caller;
    return _URC_NO_REASON;
}

static void step(int number, siginfo_t *about, void *context)
{
    int is_found = 0;
    (void)about;
    if (sigismember(&((ucontext_t *)context)->uc_sigmask, SIGALRM))
        return;
    if (++steps == jump_step)
        siglongjmp(place, number);
    if (jump_step == 0) {
        _Unwind_Backtrace(find_caller, &is_found);
        CHECK(is_found);
    }
}

KEEP static void change_flags(long set, long keep)
{
    __asm__ volatile("pushf\n\t.cfi_adjust_cfa_offset 8\n\t"
                     "or %0, (%%rsp)\n\tand %1, (%%rsp)\n\t"
                     "popf\n\t.cfi_adjust_cfa_offset -8"
                     :
                     : "r"(set), "r"(keep)
                     : "memory", "cc");
}

KEEP static void write_stepwise(long trap_flag)
{
    caller = __builtin_return_address(0);
    steps = 0;
    change_flags(trap_flag, -1);
    CHECK(write(null, "x", 1) == 1);
    change_flags(0, ~trap_flag);
    NO_TAIL_CALL();
}

KEEP static void afterwards(void)
{
    CHECK(write(null, "12", 2) == 2);
    NO_TAIL_CALL();
}

static void *do_nothing(void *unused)
{
    return unused;
}

int main(void)
{
    enum { WARMING_ROUNDS = 3, MOST_STEPS = 1200 };
    static volatile int round;
    null = open("/dev/null", O_WRONLY);
    pthread_join(start(do_nothing), NULL);
    _Unwind_Backtrace(find_caller, &(int){0});
    sigaction(SIGTRAP, &(struct sigaction){.sa_sigaction = step, .sa_flags = SA_SIGINFO}, NULL);
    for (round = -WARMING_ROUNDS; round < MOST_STEPS; round++) {
        jump_step = round;
        if (sigsetjmp(place, 1) == 0)
            write_stepwise(round < 0 ? 0 : 0x100);
        if (round == 0)
            dprintf(1, "truth steps %d\n", steps);
        afterwards();
    }
    dprintf(1, "truth bytes %d\n", 2 * (WARMING_ROUNDS + MOST_STEPS));
    return 0;
}
