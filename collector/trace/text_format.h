/* The text form of protocol buffers, read by the descriptors that protobuf-c generates. */
#pragma once

#include "common/buffer.h"

#include <protobuf-c/protobuf-c.h>

struct text_format_input {
    const char *name; /* for messages, which start with NAME:LINE:COLUMN */
    const char *text; /* with a NUL after its `size` bytes */
    size_t size;
    /* Told of each field or enum value that is unknown or deprecated, and is passed over. */
    void (*skipped)(void *context, const char *place, const char *what);
    void *context;
};

/* Appends the message in its binary form. Floating-point and fixed-size fields are not handled. */
MUST_USE struct error *text_format_parse(const struct text_format_input *input,
                                         const ProtobufCMessageDescriptor *type,
                                         struct buffer *binary);
