#include "common/socket_address.h"

#include "common/memory.h"

#include <arpa/inet.h>
#include <string.h>
#include <sys/un.h>

union any_address {
    sa_family_t family;
    struct sockaddr_in inet;
    struct sockaddr_in6 inet6;
    struct sockaddr_un local;
};

static char *describe_inet(const char *protocol, const void *host, in_port_t port)
{
    char text[INET_ADDRSTRLEN];
    return string_format("%s %s:%u", protocol, inet_ntop(AF_INET, host, text, sizeof text),
                         ntohs(port));
}

static char *describe_inet6(const char *protocol, const struct sockaddr_in6 *address)
{
    char text[INET6_ADDRSTRLEN];
    if (IN6_IS_ADDR_V4MAPPED(&address->sin6_addr))
        return describe_inet(protocol, &address->sin6_addr.s6_addr32[3], address->sin6_port);
    return string_format("%s [%s]:%u", protocol,
                         inet_ntop(AF_INET6, &address->sin6_addr, text, sizeof text),
                         ntohs(address->sin6_port));
}

/* An abstract name starts with a NUL, and may hold more. The usual spelling of each is @. */
static char *describe_local(const struct sockaddr_un *address, size_t size)
{
    int length = (int)size - (int)offsetof(struct sockaddr_un, sun_path);
    if (length <= 0)
        return NULL;
    if (address->sun_path[0])
        return string_format("unix %.*s", length, address->sun_path);
    char name[sizeof address->sun_path];
    while (length > 1 && !address->sun_path[length - 1]) /* many programs pad the name */
        length--;
    for (int i = 0; i < length; i++)
        name[i] = address->sun_path[i] ?: '@';
    return string_format("unix %.*s", length, name);
}

char *socket_address_describe(const void *address, size_t size, bool is_stream)
{
    union any_address any;
    const char *protocol = is_stream ? "tcp" : "udp";
    if (size < sizeof any.family)
        return NULL;
    size = MIN(size, sizeof any.local);
    memset(&any, 0, sizeof any);
    memcpy(&any, address, size);
    switch (any.family) {
    case AF_UNSPEC:
        return NULL;
    case AF_INET:
        return describe_inet(protocol, &any.inet.sin_addr, any.inet.sin_port);
    case AF_INET6:
        return describe_inet6(protocol, &any.inet6);
    case AF_UNIX:
        return describe_local(&any.local, size);
    case AF_NETLINK:
        return string_copy("netlink");
    default:
        return string_format("socket of family %u", any.family);
    }
}
