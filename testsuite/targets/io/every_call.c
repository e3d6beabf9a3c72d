/* Makes each traced call, through each way that the C library has. With an argument it has a second
 * thread first, which takes the cancellable ways. */
#include "../awkward/awkward.h"
#include <arpa/inet.h>
#include <dirent.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <pwd.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>

static char bytes[4096];
static struct iovec pieces[] = {{bytes, 10}, {bytes, 20}};

KEEP static void use_files(void)
{
    struct stat status;
    struct statx extended;
    int file = open("data", O_RDWR | O_CREAT, 0600), copy = creat("copy", 0600), channel[2];
    CHECK(write(file, bytes, 1000) == 1000 && pwrite(file, bytes, 7, 0) == 7);
    CHECK(writev(file, pieces, 2) == 30 && pwritev(file, pieces, 1, 0) == 10);
    CHECK(pwritev2(file, pieces, 2, 0, 0) == 30 && lseek(file, 0, SEEK_SET) == 0);
    CHECK(read(file, bytes, 11) == 11 && pread(file, bytes, 12, 0) == 12);
    CHECK(readv(file, pieces, 2) == 30 && preadv(file, pieces, 1, 0) == 10);
    CHECK(preadv2(file, pieces, 2, 0, 0) == 30 && syscall(SYS_read, file, bytes, 13) == 13);
    CHECK(fsync(file) == 0 && fdatasync(file) == 0 && sync_file_range(file, 0, 0, 0) == 0);
    CHECK(sendfile(copy, file, NULL, 100) == 100);
    CHECK(copy_file_range(file, NULL, copy, NULL, 200, 0) == 200);
    CHECK(pipe(channel) == 0 && splice(file, NULL, channel[1], NULL, 50, 0) == 50);
    CHECK(splice(channel[0], NULL, copy, NULL, 50, 0) == 50);
    CHECK(fstat(file, &status) == 0 && stat("data", &status) == 0 && lstat("./copy", &status) == 0);
    CHECK(statx(AT_FDCWD, "data", 0, STATX_SIZE, &extended) == 0 && access("missing", F_OK) == -1);
    CHECK(msync(mmap(NULL, 100, PROT_READ, MAP_SHARED, file, 0), 100, MS_SYNC) == 0);
    CHECK(close(file) == 0 && close(copy) == 0 && close_range(channel[0], channel[1], 0) == 0);
}

KEEP static void use_library(void)
{
    FILE *stream = fopen("text", "w+c"); /* `c` asks for the calls that cannot be cancelled */
    for (int line = 0; line < 2000; line++)
        fprintf(stream, "line %d\n", line);
    rewind(stream);
    while (fgets(bytes, sizeof bytes, stream))
        continue;
    CHECK(fclose(stream) == 0);
    DIR *folder = opendir("/usr");
    while (readdir(folder))
        continue;
    CHECK(closedir(folder) == 0 && getpwuid(0) && dlopen("libm.so.6", RTLD_NOW));
    localtime(&(time_t){0});
}

static int bound_socket(int type, struct sockaddr_in *address)
{
    int bound = socket(AF_INET, type, 0);
    *address = (struct sockaddr_in){AF_INET, 0, {htonl(INADDR_LOOPBACK)}, {0}};
    CHECK(bind(bound, (struct sockaddr *)address, sizeof *address) == 0);
    CHECK(getsockname(bound, (struct sockaddr *)address, &(socklen_t){sizeof *address}) == 0);
    return bound;
}

KEEP static void use_sockets(void)
{
    struct sockaddr_in server, receiver, sender, from;
    int listener = bound_socket(SOCK_STREAM, &server), client = socket(AF_INET, SOCK_STREAM, 0);
    CHECK(listen(listener, 1) == 0);
    CHECK(connect(client, (struct sockaddr *)&server, sizeof server) == 0);
    int accepted = accept4(listener, NULL, NULL, 0);
    struct msghdr message = {.msg_iov = pieces, .msg_iovlen = 2};
    CHECK(send(client, bytes, 40, 0) == 40 && recv(accepted, bytes, 40, MSG_WAITALL) == 40);
    CHECK(sendmsg(client, &message, 0) == 30 && recvmsg(accepted, &message, MSG_WAITALL) == 30);

    int in = bound_socket(SOCK_DGRAM, &receiver), out = bound_socket(SOCK_DGRAM, &sender);
    CHECK(sendto(out, bytes, 5, 0, (struct sockaddr *)&receiver, sizeof receiver) == 5);
    CHECK(recvfrom(in, bytes, 9, 0, (struct sockaddr *)&from, &(socklen_t){sizeof from}) == 5);
    message.msg_name = &receiver;
    message.msg_namelen = sizeof receiver;
    struct mmsghdr messages[] = {{message, 0}, {message, 0}};
    CHECK(sendmmsg(out, messages, 2, 0) == 2);
    messages[0].msg_hdr.msg_name = messages[1].msg_hdr.msg_name = &from;
    CHECK(recvmmsg(in, messages, 2, 0, NULL) == 2);
    printf("truth server %05d\ntruth receiver %05d\ntruth sender %05d\n", ntohs(server.sin_port),
           ntohs(receiver.sin_port), ntohs(sender.sin_port));
}

static void *do_nothing(void *unused)
{
    return unused;
}

int main(int count, char **arguments)
{
    (void)arguments;
    if (count > 1)
        pthread_join(start(do_nothing), NULL);
    use_files();
    use_library();
    use_sockets();
    return 0;
}
