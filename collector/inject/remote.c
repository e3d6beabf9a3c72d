#include "collector/inject/remote.h"

#include <errno.h>
#include <sys/pidfd.h>
#include <sys/socket.h>

#include "common/clock.h"
#include "common/file.h"
#include "common/symbols/symbols.h"
#include "common/text.h"

/* A call that takes this long is waiting for a lock that another thread will not give up. */
static const uint64_t call_timeout_ns = 10 * NS_PER_S;
/* The library's start makes a few system calls for each thread, and the debugger may stop at each.
 */
static const uint64_t timeout_per_thread_ns = 50 * NS_PER_MS;

uint64_t remote_function(const struct remote *remote, const char *module, const char *name)
{
    for (struct module *each = debugger_process(remote->debugger)->modules; each;
         each = each->next) {
        struct symbols *symbols =
            text_starts_with(each->name, module) ? module_symbols(each) : NULL;
        struct symbols_symbol symbol;
        if (symbols && symbols_find_export(symbols, name, &symbol))
            return symbol.address + each->bias;
    }
    return 0;
}

static struct thread *remote_thread(const struct remote *remote)
{
    return debugger_is_live(remote->debugger)
               ? process_thread_by_tid(debugger_process(remote->debugger), remote->tid)
               : NULL;
}

uint64_t remote_data_address(const struct remote *remote, size_t size)
{
    struct thread *thread = remote_thread(remote);
    return thread ? call_data_address(thread, size) : 0;
}

struct call remote_call_with_text(const struct remote *remote, char *text, uint64_t second)
{
    size_t size = strlen(text) + 1;
    return (struct call){
        .integers = {remote_data_address(remote, size), second}, .data = text, .data_size = size};
}

struct error *remote_call(const struct remote *remote, struct call *call, uint64_t *result)
{
    struct thread *thread = remote_thread(remote);
    if (!thread)
        return error_of_kind(ERROR_STATE, "it has ended");
    call->timeout_ns = call_timeout_ns + thread->process->thread_count * timeout_per_thread_ns;
    /* A dlopen that is abandoned half way leaves the loader locked. */
    call->is_uninterruptible = true;
    TRY(thread_call(thread, call));
    *result = call->registers.value[REGISTER_RESULT];
    return NULL;
}

struct error *remote_call_libc(const struct remote *remote, const char *name, struct call *call,
                               uint64_t *result)
{
    call->function = remote_function(remote, "libc.so", name);
    if (!call->function)
        return error_format("its C library has no %s; glibc 2.35 or later is needed", name);
    return error_prefix(remote_call(remote, call, result), "calling %s", name);
}

/* A message that carries one descriptor. */
struct descriptor_message {
    struct msghdr message;
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
};

static struct error *send_descriptor(pid_t pid, int their_socket, int descriptor)
{
    AUTO_CLOSE int process = pidfd_open(pid, 0);
    AUTO_CLOSE int socket = process < 0 ? -1 : pidfd_getfd(process, their_socket, 0);
    struct descriptor_message packet = {
        .message = {.msg_control = packet.control, .msg_controllen = sizeof packet.control}};
    struct cmsghdr *header = (struct cmsghdr *)packet.control;
    *header = (struct cmsghdr){
        .cmsg_len = CMSG_LEN(sizeof descriptor), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    memcpy(CMSG_DATA(header), &descriptor, sizeof descriptor);
    if (socket < 0 || sendmsg(socket, &packet.message, 0) < 0)
        return error_system(errno, "it cannot open the experiment, nor be sent it");
    return NULL;
}

static struct error *receive_descriptor(const struct remote *remote, int socket, int *result)
{
    struct descriptor_message packet = {.message.msg_controllen = sizeof packet.control};
    uint64_t address = remote_data_address(remote, sizeof packet), received = 0;
    packet.message.msg_control = (void *)(address + offsetof(struct descriptor_message, control));
    struct call call = {.integers = {(uint64_t)socket, address, MSG_DONTWAIT | MSG_CMSG_CLOEXEC},
                        .data = &packet,
                        .data_size = sizeof packet};
    TRY(remote_call_libc(remote, "recvmsg", &call, &received));
    struct cmsghdr *header = (struct cmsghdr *)packet.control;
    if ((int64_t)received < 0 || header->cmsg_type != SCM_RIGHTS)
        return error_format("it cannot open the experiment, nor receive it");
    memcpy(result, CMSG_DATA(header), sizeof *result);
    return NULL;
}

struct error *remote_pass_descriptor(const struct remote *remote, int descriptor, int *result)
{
    int sockets[2];
    uint64_t outcome = 0;
    struct call call = {.integers = {AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0,
                                     remote_data_address(remote, sizeof sockets)},
                        .data = memset(sockets, 0, sizeof sockets),
                        .data_size = sizeof sockets};
    TRY(remote_call_libc(remote, "socketpair", &call, &outcome));
    if ((int)outcome != 0)
        return error_format("it cannot open the experiment, and has no descriptors to spare");
    struct error *error =
        send_descriptor(debugger_process(remote->debugger)->pid, sockets[0], descriptor);
    if (!error)
        error = receive_descriptor(remote, sockets[1], result);
    remote_close(remote, sockets[0]);
    remote_close(remote, sockets[1]);
    return error;
}

void remote_close(const struct remote *remote, int descriptor)
{
    if (!remote_thread(remote))
        return;
    struct call call = {.integers = {(uint64_t)descriptor}};
    uint64_t outcome;
    struct error *unclosed = remote_call_libc(remote, "close", &call, &outcome);
    process_warn(debugger_process(remote->debugger),
                 error_prefix(unclosed, "descriptor %d stays open in the target", descriptor));
}
