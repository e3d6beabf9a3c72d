/* Does I/O badly, or in ways that no call shows, as its argument says. */
#include "../awkward/awkward.h"
#include <arpa/inet.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/syscall.h>

static char bytes[1 << 16];

KEEP static void read_bytewise(void)
{
    int zero = open("/dev/zero", O_RDONLY);
    for (int i = 0; i < 20000; i++)
        CHECK(read(zero, bytes, 1) == 1); /* one byte */
}

KEEP static void sync_each_row(void)
{
    int file = open("rows", O_WRONLY | O_CREAT, 0600);
    for (int i = 0; i < 25; i++)
        CHECK(write(file, bytes, 200) == 200 && fsync(file) == 0);
}

KEEP static void reopen(void)
{
    for (int i = 0; i < 150; i++)
        CHECK(close(open("/etc/passwd", O_RDONLY)) == 0 && access("no.conf", R_OK) == -1);
}

KEEP static void copy_well(void)
{
    int zero = open("/dev/zero", O_RDONLY), file = open("copy", O_WRONLY | O_CREAT, 0600);
    for (int i = 0; i < 30; i++)
        CHECK(read(zero, bytes, sizeof bytes) > 0 && write(file, bytes, sizeof bytes) > 0);
    CHECK(fsync(file) == 0);
}

/* A second copy of the C library's own routine, which has no probe. */
KEEP static void bypass(void)
{
    long (*raw)(long, ...) =
        mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
#if defined(__x86_64__)
    /* mov %rdi,%rax; mov %rsi,%rdi; mov %rdx,%rsi; mov %rcx,%rdx; syscall; ret */
    memcpy((void *)raw, "\x48\x89\xf8\x48\x89\xf7\x48\x89\xd6\x48\x89\xca\x0f\x05\xc3", 15);
#else
#error "write this machine's system call here"
#endif
    int zero = open("/dev/zero", O_RDWR), file = open("/etc/passwd", O_RDONLY);
    for (int i = 0; i < 70; i++)
        CHECK(raw(i < 50 ? SYS_read : SYS_write, zero, bytes, 100L) == 100);
    CHECK(mmap(NULL, 123, PROT_READ, MAP_PRIVATE, file, 0) != MAP_FAILED);
}

KEEP static void await_line(void)
{
    puts("ready");
    fflush(stdout);
    CHECK(read(0, bytes, 1) >= 0); /* blocks */
}

KEEP static void await_peer(void)
{
    struct sockaddr_in address = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}, {0}};
    int listener = socket(AF_INET, SOCK_STREAM, 0), client = socket(AF_INET, SOCK_STREAM, 0);
    CHECK(bind(listener, (struct sockaddr *)&address, sizeof address) == 0);
    CHECK(getsockname(listener, (struct sockaddr *)&address, &(socklen_t){sizeof address}) == 0);
    CHECK(listen(listener, 1) == 0);
    CHECK(connect(client, (struct sockaddr *)&address, sizeof address) == 0);
    dprintf(1, "truth port %d\n", ntohs(address.sin_port));
    CHECK(recv(client, bytes, 1, 0) >= 0); /* for ever */
}

/* Writes to a file that it opened before anything was traced. */
KEEP static void serve(void)
{
    int log = open("log", O_WRONLY | O_CREAT, 0600);
    for (await_line(); *bytes != 'q'; await_line())
        CHECK(write(log, bytes, 10) == 10);
}

int main(int count, char **arguments)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } habits[] = {{"bytewise", read_bytewise}, {"sync", sync_each_row}, {"reopen", reopen},
                  {"well", copy_well},         {"bypass", bypass},      {"line", await_line},
                  {"peer", await_peer},        {"serve", serve}};
    for (int i = 1; i < count; i++)
        for (size_t each = 0; each < sizeof habits / sizeof *habits; each++)
            if (strcmp(arguments[i], habits[each].name) == 0)
                habits[each].run();
    return 0;
}
