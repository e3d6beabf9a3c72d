#include "common/os/descriptor_name.h"

#include "common/file.h"
#include "common/os/procfs.h"
#include "common/socket_address.h"
#include "common/text.h"

#include <limits.h>
#include <netinet/in.h>
#include <stdio.h>
#include <sys/pidfd.h>
#include <unistd.h>

enum { WORD_DIGITS = 8, LINE_FIELDS = 10, LOCAL_FIELD = 1, REMOTE_FIELD = 2, INODE_FIELD = 9 };

/* `text` is ADDRESS:PORT in hexadecimal, the address as 32-bit words in the machine's order. NULL
 * if the port is 0. */
static char *describe_listed_end(const char *text, bool is_stream)
{
    size_t word_count = MIN(strcspn(text, ":") / WORD_DIGITS, 4);
    uint32_t words[4] = {0};
    for (size_t i = 0; i < word_count; i++) {
        AUTO_FREE char *word = string_copy_part(text + i * WORD_DIGITS, WORD_DIGITS);
        words[i] = (uint32_t)strtoul(word, NULL, 16);
    }
    const char *colon = strchr(text, ':');
    in_port_t port = htons(colon ? (in_port_t)strtoul(colon + 1, NULL, 16) : 0);
    struct sockaddr_in inet = {AF_INET, port, {words[0]}, {0}};
    struct sockaddr_in6 inet6 = {.sin6_family = AF_INET6, .sin6_port = port};
    memcpy(&inet6.sin6_addr, words, sizeof words);
    if (!port)
        return NULL;
    return word_count == 1 ? socket_address_describe(&inet, sizeof inet, is_stream)
                           : socket_address_describe(&inet6, sizeof inet6, is_stream);
}

static char *find_in_list(pid_t tid, const char *list, unsigned long inode)
{
    AUTO_BUFFER struct buffer text = {0};
    char *lines = procfs_read_text(&text, "/proc/%d/net/%s", tid, list) ? text.bytes : NULL;
    for (char *line; (line = strsep(&lines, "\n"));) {
        char *fields[LINE_FIELDS], *rest = NULL;
        size_t count = 0;
        while (count < LINE_FIELDS && (fields[count] = strtok_r(count ? NULL : line, " ", &rest)))
            count++;
        if (count < LINE_FIELDS || strtoul(fields[INODE_FIELD], NULL, 10) != inode)
            continue;
        char *peer = describe_listed_end(fields[REMOTE_FIELD], *list == 't');
        AUTO_FREE char *own = peer ? NULL : describe_listed_end(fields[LOCAL_FIELD], *list == 't');
        return own ? string_format("%s (local)", own) : peer;
    }
    return NULL;
}

/* No list has the peer of a Unix socket. A container may refuse this way. */
static char *ask_socket(pid_t pid, int descriptor)
{
    AUTO_CLOSE int process = pidfd_open(pid, 0);
    AUTO_CLOSE int copy = process < 0 ? -1 : pidfd_getfd(process, descriptor, 0);
    struct sockaddr_storage address;
    socklen_t size = sizeof address;
    char *peer = getpeername(copy, (struct sockaddr *)&address, &size) == 0
                     ? socket_address_describe(&address, size, true)
                     : NULL;
    size = sizeof address;
    if (peer || getsockname(copy, (struct sockaddr *)&address, &size) != 0)
        return peer;
    AUTO_FREE char *own = socket_address_describe(&address, size, true);
    return own ? string_format("%s (local)", own) : NULL;
}

char *descriptor_name_read(pid_t pid, pid_t tid, int descriptor)
{
    static const char *const lists[] = {"tcp", "tcp6", "udp", "udp6"};
    static const char socket_prefix[] = "socket:[";
    AUTO_FREE char *link = string_format("/proc/%d/fd/%d", tid, descriptor);
    char target[PATH_MAX] = "";
    if (readlink(link, target, sizeof target - 1) <= 0)
        return NULL;
    if (!text_starts_with(target, socket_prefix))
        return string_copy(target);
    char *name = NULL;
    for (size_t i = 0; !name && i < COUNT_OF(lists); i++)
        name = find_in_list(tid, lists[i], strtoul(target + strlen(socket_prefix), NULL, 10));
    return name ?: ask_socket(pid, descriptor) ?: string_copy(target);
}
