/* Runs a command with one system call refused when one of its arguments has a given value, as a
 * sandbox or an emulator may do.
 *
 * usage: refusing madvise|rt_sigaction|timer_settime INDEX VALUE COMMAND [ARGUMENT...]
 */
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    if (argc < 5)
        return 2;
    unsigned number = strcmp(argv[1], "madvise") == 0        ? SYS_madvise
                      : strcmp(argv[1], "rt_sigaction") == 0 ? SYS_rt_sigaction
                                                             : SYS_timer_settime;
    unsigned argument = offsetof(struct seccomp_data, args) + 8 * strtoul(argv[2], NULL, 10);
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 3),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, argument),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, strtoul(argv[3], NULL, 10), 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EINVAL),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog filter = {sizeof rules / sizeof *rules, rules};
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0)
        execvp(argv[4], argv + 4);
    perror("refusing");
    return 127;
}
