#include "commands/dap/client_link.h"

#include "commands/dap/message_fields.h"
#include "common/file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <unistd.h>

enum {
    READ_BYTES = 1 << 16,
    MOST_QUEUED = 1 << 16, /* reading waits while the queue is this long, or this large */
    MOST_QUEUED_BYTES = 64 << 20,
    PATIENCE_MS = 100, /* between two calls of `gives_up` */
    SHARE_DIGITS = 6,
};

struct error *client_link_open(struct client_link *link, int stray_output)
{
    link->input = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    link->output = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    AUTO_CLOSE int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
    if (link->input < 0 || link->output < 0 || nothing < 0 || dup2(nothing, STDIN_FILENO) < 0 ||
        dup2(stray_output, STDOUT_FILENO) < 0)
        return error_system(errno, "cannot take over standard input and output");
    return NULL;
}

void client_link_close(struct client_link *link)
{
    for (size_t index = link->first; index < link->queue.count; index++)
        client_message_deinit(&link->queue.items[index]);
    ARRAY_DEINIT(&link->queue);
    framing_deinit(&link->framing);
    descriptor_cleanup(&link->input);
    descriptor_cleanup(&link->output);
}

static bool may_read(const struct client_link *link)
{
    return !link->has_ended && link->queue.count - link->first < MOST_QUEUED &&
           link->queued_bytes < MOST_QUEUED_BYTES;
}

void client_link_receive(struct client_link *link)
{
    char bytes[READ_BYTES];
    struct client_message message;
    if (!may_read(link) || poll(&(struct pollfd){link->input, POLLIN, 0}, 1, 0) <= 0)
        return;
    ssize_t size = read(link->input, bytes, sizeof bytes);
    link->has_ended = size == 0 || (size < 0 && errno != EINTR && errno != EAGAIN);
    if (size > 0)
        framing_add(&link->framing, bytes, (size_t)size);
    while (framing_take(&link->framing, &message)) {
        if (link->on_message(link->context, &message))
            link->queued_bytes += ARRAY_PUSH(&link->queue, message)->size;
        else
            client_message_deinit(&message);
    }
}

const struct client_message *client_link_peek(const struct client_link *link)
{
    return link->first < link->queue.count ? &link->queue.items[link->first] : NULL;
}

struct client_message client_link_take(struct client_link *link)
{
    struct client_message message = link->queue.items[link->first++];
    link->queued_bytes -= message.size;
    if (link->first * 2 >= link->queue.count) {
        link->queue.count -= link->first;
        memmove(link->queue.items, link->queue.items + link->first,
                link->queue.count * sizeof message);
        link->first = 0;
    }
    return message;
}

struct client_message *client_link_find(const struct client_link *link, int64_t sequence)
{
    for (size_t index = link->first; index < link->queue.count; index++)
        if (field_number(link->queue.items[index].content, "seq") == sequence)
            return &link->queue.items[index];
    return NULL;
}

/* A client may not read until it has written all its requests, so they are read meanwhile. The
 * descriptor may be shared and so must stay blocking; once it is ready, PIPE_BUF bytes fit. */
static void write_all(struct client_link *link, const char *bytes, size_t size)
{
    while (size && !link->is_broken) {
        struct pollfd waits[] = {{link->output, POLLOUT, 0},
                                 {may_read(link) ? link->input : -1, POLLIN, 0}};
        int ready = poll(waits, COUNT_OF(waits), PATIENCE_MS);
        if (waits[0].revents) {
            ssize_t written = write(link->output, bytes, MIN(size, PIPE_BUF));
            link->is_broken = written < 0 && errno != EINTR && errno != EAGAIN;
            bytes += MAX(written, 0);
            size -= (size_t)MAX(written, 0);
        } else if (ready > 0) {
            client_link_receive(link);
        } else {
            link->is_broken = link->gives_up(link->context);
        }
    }
}

json_t *client_link_begin(const char *type)
{
    return json_pack("{siss}", "seq", 0, "type", type);
}

int64_t client_link_send(struct client_link *link, json_t *message)
{
    AUTO_BUFFER struct buffer whole = {0};
    field_put_number(message, "seq", ++link->sent_count);
    AUTO_FREE char *text = json_dumps(message, JSON_COMPACT | JSON_REAL_PRECISION(SHARE_DIGITS));
    json_decref(message);
    buffer_format(&whole, "Content-Length: %zu\r\n\r\n", strlen(text));
    buffer_append_string(&whole, text);
    write_all(link, whole.bytes, whole.size);
    return link->sent_count;
}
