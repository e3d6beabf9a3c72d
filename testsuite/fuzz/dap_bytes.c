/* The bytes of an editor, as the reader of `cdbx --dap` cuts them into messages. */
#include "commands/dap/framing.h"
#include "testsuite/fuzz/fuzz.h"

/* The sound messages, and a null for each fault. */
static json_t *read_in_pieces(const uint8_t *bytes, size_t size, size_t piece)
{
    CLEANUP(framing_deinit) struct framing framing = {0};
    struct client_message message;
    json_t *messages = json_array();
    for (size_t at = 0; at < size; at += piece) {
        framing_add(&framing, bytes + at, MIN(piece, size - at));
        while (framing_take(&framing, &message)) {
            if (!json_is_object(message.content) || json_array_size(messages) > size)
                abort();
            json_array_append(messages, message.problem ? json_null() : message.content);
            client_message_deinit(&message);
        }
    }
    return messages;
}

/* How the bytes arrive must make no difference. */
static void run(const uint8_t *bytes, size_t size)
{
    json_auto_t *at_once = read_in_pieces(bytes, size, size);
    json_auto_t *bit_by_bit = read_in_pieces(bytes, size, 1 + size % 7);
    if (!json_equal(at_once, bit_by_bit))
        abort();
}

FUZZ_HARNESS("dap_bytes", run);
