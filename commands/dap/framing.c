#include "commands/dap/framing.h"

#include "common/text.h"
#include "common/units.h"

#include <ctype.h>
#include <string.h>

#define LENGTH_FIELD "Content-Length:"

/* How much of each end of a bad message is searched for its `seq` and `command`. */
enum { SALVAGE_BYTES = 256 };

struct message_header {
    size_t size; /* with the empty line; 0 if it is not whole yet */
    uint64_t body_size;
    bool has_length;
};

void framing_add(struct framing *framing, const void *bytes, size_t size)
{
    struct buffer *kept = &framing->bytes;
    if (framing->start) {
        memmove(kept->bytes, kept->bytes + framing->start, kept->size - framing->start);
        buffer_truncate(kept, kept->size - framing->start);
        framing->start = 0;
    }
    buffer_append(kept, bytes, size);
}

static struct error *read_field(char *line, struct message_header *header)
{
    if (!strchr(line, ':') || !isalpha((unsigned char)*line))
        return error_format("a message must start with a header such as \"Content-Length: 42\"");
    if (strncasecmp(line, LENGTH_FIELD, strlen(LENGTH_FIELD)) != 0)
        return NULL;
    if (header->has_length)
        return error_format("the header has Content-Length twice");
    header->has_length = true;
    return error_prefix(units_parse_count(text_trim(line + strlen(LENGTH_FIELD)), 0, UINT64_MAX,
                                          &header->body_size),
                        "Content-Length");
}

static struct error *read_header(const char *bytes, size_t size, struct message_header *header)
{
    const char *limit = bytes + MIN(size, FRAMING_MOST_HEADER_BYTES);
    for (const char *at = bytes, *end; (end = memchr(at, '\n', limit - at)); at = end + 1) {
        size_t length = end - at - (end > at && end[-1] == '\r');
        if (length == 0) {
            header->size = end + 1 - bytes;
            return header->has_length ? NULL : error_format("the header has no Content-Length");
        }
        AUTO_FREE char *line = string_copy_part(at, length);
        TRY(read_field(line, header));
    }
    return size < FRAMING_MOST_HEADER_BYTES
               ? NULL
               : error_format("the header is longer than %d bytes", FRAMING_MOST_HEADER_BYTES);
}

/* What follows the key and its colon in text that is not valid JSON, or NULL. */
static const char *find_value(const char *text, const char *key)
{
    const char *at = strstr(text, key);
    return at ? at + strlen(key) + strspn(at + strlen(key), " \t\r\n:") : NULL;
}

static void salvage_part(const char *bytes, size_t size, json_t *content)
{
    AUTO_FREE char *text = string_copy_part(bytes, size);
    const char *number = find_value(text, "\"seq\""), *name = find_value(text, "\"command\"");
    if (number && isdigit((unsigned char)*number))
        json_object_set_new(content, "seq", json_integer(strtoll(number, NULL, 10)));
    if (name && *name++ == '"')
        json_object_set_new(content, "command", json_stringn(name, strcspn(name, "\"")));
}

static json_t *salvage(const char *body, size_t size)
{
    json_t *content = json_object();
    const char *next = memmem(body, size, LENGTH_FIELD, strlen(LENGTH_FIELD));
    size = next ? (size_t)(next - body) : size;
    size_t part = MIN(size, SALVAGE_BYTES);
    salvage_part(body + size - part, part, content);
    salvage_part(body, part, content);
    return content;
}

static struct error *read_body(const char *body, size_t size, json_t **result)
{
    json_error_t fault;
    json_t *content = json_loadb(body, size, JSON_ALLOW_NUL | JSON_DECODE_ANY, &fault);
    if (!content)
        return error_format("the message is not valid JSON: %s, at byte %d", fault.text,
                            fault.position);
    if (json_is_object(content)) {
        *result = content;
        return NULL;
    }
    json_decref(content);
    return error_format("the message is not a JSON object");
}

/* Moves to the start of a header, and returns whether any of it has come. */
static bool find_start(struct framing *framing)
{
    const struct buffer *kept = &framing->bytes;
    while (framing->start < kept->size && isspace((unsigned char)kept->bytes[framing->start]))
        framing->start++;
    size_t left = kept->size - framing->start;
    if (!framing->is_seeking || !left)
        return left > 0;
    const char *found =
        memmem(kept->bytes + framing->start, left, LENGTH_FIELD, strlen(LENGTH_FIELD));
    framing->start =
        found ? (size_t)(found - kept->bytes) : kept->size - MIN(left, strlen(LENGTH_FIELD) - 1);
    framing->is_seeking = !found;
    return found != NULL;
}

bool framing_take(struct framing *framing, struct client_message *result)
{
    struct message_header header = {0};
    if (!find_start(framing))
        return false;
    const char *bytes = framing->bytes.bytes + framing->start;
    size_t size = framing->bytes.size - framing->start;
    *result = (struct client_message){.problem = read_header(bytes, size, &header)};
    if (result->problem) {
        result->content = json_object();
        framing->start++;
        return framing->is_seeking = true;
    }
    bool is_too_long = header.body_size > FRAMING_MOST_BODY_BYTES;
    if (!header.size || (!is_too_long && size - header.size < header.body_size))
        return false;
    const char *body = bytes + header.size;
    size_t body_size = MIN(header.body_size, size - header.size);
    result->problem = is_too_long ? error_format("the message is longer than %s",
                                                 units_format_size(FRAMING_MOST_BODY_BYTES).text)
                                  : read_body(body, body_size, &result->content);
    /* If the length was wrong, the next header may lie inside what was taken for the body. */
    framing->is_seeking = result->problem != NULL;
    result->size = result->problem ? 0 : body_size;
    framing->start += header.size + result->size;
    if (result->problem)
        result->content = salvage(body, body_size);
    return true;
}

void framing_deinit(struct framing *framing)
{
    buffer_deinit(&framing->bytes);
}

void client_message_deinit(struct client_message *message)
{
    json_decref(TAKE(message->content));
    error_destroy(TAKE(message->problem));
}
