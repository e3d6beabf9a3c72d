/* Cuts a client's bytes into messages: each is a header with Content-Length, an empty line, and so
 * many bytes of JSON. After a fault it goes on at the next Content-Length. */
#pragma once

#include "common/buffer.h"

#include <jansson.h>

enum { FRAMING_MOST_HEADER_BYTES = 8 << 10, FRAMING_MOST_BODY_BYTES = 32 << 20 };

/* Zeroed is empty. */
struct framing {
    struct buffer bytes;
    size_t start;    /* of what has not been taken */
    bool is_seeking; /* for the next header */
};

struct client_message {
    /* Always an object. With a `problem` it has only the `seq` and `command` that could be made
     * out, so that the client can tell which request has failed. */
    json_t *content;
    struct error *problem;
    size_t size;
};

void framing_add(struct framing *framing, const void *bytes, size_t size);

/* False if more bytes are needed. */
bool framing_take(struct framing *framing, struct client_message *result);

void framing_deinit(struct framing *framing);
void client_message_deinit(struct client_message *message);
