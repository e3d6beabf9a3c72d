/* The connection to the client: the messages that have come and wait for their turn, and sending.
 */
#pragma once

#include "commands/dap/framing.h"
#include "common/array.h"

struct client_link {
    /* The owner sets these. `on_message` sees each message as it comes, which may be in the middle
     * of other work, and returns whether it is to be queued. `gives_up` is asked while the client
     * is not reading. */
    bool (*on_message)(void *context, struct client_message *message);
    bool (*gives_up)(void *context);
    void *context;

    int input, output;
    bool has_ended; /* no more will come */
    bool is_broken; /* no more can be sent */
    struct framing framing;
    ARRAY(struct client_message) queue;
    size_t first, queued_bytes; /* the messages before `first` have been taken */
    int64_t sent_count;
};

/* Takes over standard input and output. Descriptor 0 then leads to /dev/null, and descriptor 1 to
 * `stray_output`, so that nothing else in this program or its children can touch the stream. */
MUST_USE struct error *client_link_open(struct client_link *link, int stray_output);
void client_link_close(struct client_link *link);

/* Reads some of what has come, without waiting. */
void client_link_receive(struct client_link *link);

/* The oldest message that waits, or NULL; and taking that one out of the queue. */
const struct client_message *client_link_peek(const struct client_link *link);
struct client_message client_link_take(struct client_link *link);

/* The request that waits and has that `seq`, or NULL. */
struct client_message *client_link_find(const struct client_link *link, int64_t sequence);

/* A message of that type, for the caller to add members to and send. Sending takes it over, and
 * returns the `seq` that it got. */
json_t *client_link_begin(const char *type);
int64_t client_link_send(struct client_link *link, json_t *message);
