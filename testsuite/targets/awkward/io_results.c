/* Calls return what they would alone: short counts, errors for bad addresses and descriptors, and
 * an errno that only a failure changes. No descriptor appears or is taken. */
#include "awkward.h"
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>

static char bytes[1 << 20];

KEEP static ssize_t write_partly(int descriptor)
{
    ssize_t written = write(descriptor, bytes, sizeof bytes);
    CHECK(written > 0 && written < (ssize_t)sizeof bytes);
    CHECK(write(descriptor, bytes, sizeof bytes) == -1 && errno == EAGAIN);
    return written;
}

/* `edge` is the first byte that cannot be read. */
KEEP static void pass_bad_addresses(char *edge, int socket)
{
    struct stat status;
    memset(edge - 8, 'x', 8);
    CHECK(open(edge, O_RDONLY) == -1 && errno == EFAULT);
    CHECK(stat(edge - 8, &status) == -1 && errno == EFAULT);
    CHECK(connect(socket, (struct sockaddr *)(edge - 2), 16) == -1 && errno == EFAULT);
    CHECK(sendmsg(socket, (struct msghdr *)edge, 0) == -1 && errno == EFAULT);
    CHECK(sendto(socket, "x", 1, 0, (struct sockaddr *)edge, 16) == -1 && errno == EFAULT);
    CHECK(read(-1, bytes, 1) == -1 && errno == EBADF);
    CHECK(close(1 << 30) == -1 && errno == EBADF);
}

KEEP static void keep_errno(void)
{
    for (int round = 0; round < 3; round++) {
        errno = EDOM;
        int zero = open("/dev/zero", O_RDONLY), next = dup(zero);
        CHECK(next == zero + 1 && read(next, bytes, 10) == 10);
        CHECK(close(zero) == 0 && close(next) == 0 && errno == EDOM);
    }
}

int main(void)
{
    int channel[2], pair[2];
    size_t page = (size_t)getpagesize();
    char *pages = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(mprotect(pages + page, page, PROT_NONE) == 0);
    CHECK(pipe2(channel, O_NONBLOCK) == 0 && socketpair(AF_UNIX, SOCK_DGRAM, 0, pair) == 0);
    expect("i.iowritebytes", "write_partly", (double)write_partly(channel[1]));
    expect("i.ioerrorcnt", "write_partly", 1);
    pass_bad_addresses(pages + page, pair[0]);
    expect("i.ioerrorcnt", "pass_bad_addresses", 7);
    keep_errno();
    expect("i.ioreadbytes", "keep_errno", 30);
    return ok();
}
