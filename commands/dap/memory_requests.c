/* Memory and instructions. */
#include "commands/dap/adapter_state.h"

#include "common/text.h"
#include "common/utf8.h"
#include "engine/code_places.h"
#include "engine/machine_state.h"
#include "engine/running.h"

#include <inttypes.h>
#include <netinet/in.h>
#include <resolv.h>
#include <unistd.h>

enum { MOST_READ_BYTES = 16 << 20, MOST_INSTRUCTIONS = 100000 };

/* How many of the `size` bytes at `address` come before one that can be read. */
static size_t count_unreadable(const struct session *session, uint64_t address, size_t size)
{
    size_t page = (size_t)getpagesize(), count = 0;
    uint8_t byte;
    while (count < size && !session_read_memory(session, address + count, &byte, 1))
        count += page - (address + count) % page;
    return MIN(count, size);
}

static struct error *read_memory(struct adapter *adapter, const json_t *arguments, json_t *body)
{
    size_t wanted = field_number(arguments, "count");
    uint64_t address;
    TRY(field_address(arguments, "memoryReference", &address));
    if (wanted > MOST_READ_BYTES)
        return error_of_kind(ERROR_USAGE, "a request may read at most %d bytes", MOST_READ_BYTES);
    wanted = MIN(wanted, UINT64_MAX - address);
    AUTO_FREE char *bytes = memory_allocate(wanted + 1);
    size_t size = wanted ? session_read_memory(adapter->session, address, bytes, wanted) : 0;
    AUTO_FREE char *data = utf8_base64(bytes, size);
    field_put_address(body, "address", address);
    field_put(body, "data", json_string(data));
    if (size < wanted)
        field_put_number(
            body, "unreadableBytes",
            (int64_t)count_unreadable(adapter->session, address + size, wanted - size));
    return NULL;
}

static struct error *write_memory(struct adapter *adapter, const json_t *arguments, json_t *body)
{
    const char *data = field_text(arguments, "data");
    AUTO_FREE uint8_t *bytes = memory_allocate(strlen(data) + 1);
    uint64_t address;
    TRY(field_address(arguments, "memoryReference", &address));
    int size = b64_pton(data, bytes, strlen(data) + 1);
    if (size < 0)
        return error_of_kind(ERROR_USAGE, "\"data\" is not base64");
    session_hold(adapter->session);
    if (field_flag(arguments, "allowPartial")) {
        AUTO_FREE uint8_t *old = memory_allocate(size + 1);
        size = (int)session_read_memory(adapter->session, address, old, size);
        field_put_number(body, "offset", 0);
    }
    if (size)
        TRY(session_write_memory(adapter->session, address, bytes, size));
    field_put_number(body, "bytesWritten", size);
    adapter_invalidate(adapter, "variables");
    return NULL;
}

struct instruction_listing {
    struct adapter *adapter;
    bool names_addresses;
    const char *last_file;
    json_t *list;
};

static void add_invalid(const struct instruction_listing *listing, uint64_t address)
{
    json_t *item = field_add_item(listing->list);
    field_put_address(item, "address", address);
    field_put_text(item, "instruction", "??");
    field_put_text(item, "presentationHint", "invalid");
}

static void put_bytes(struct session *session, const struct instruction *instruction, json_t *item)
{
    AUTO_BUFFER struct buffer text = {0};
    uint8_t bytes[INSTRUCTION_MAX_SIZE];
    size_t size = session_read_memory(session, instruction->address, bytes, instruction->size);
    for (size_t index = 0; index < size; index++)
        buffer_format(&text, index ? " %02x" : "%02x", bytes[index]);
    field_put_text(item, "instructionBytes", buffer_string(&text));
}

/* The source is given only where it changes, as the protocol allows. */
static void put_source(struct instruction_listing *listing, uint64_t address, json_t *item)
{
    struct source_position place = session_line_at(listing->adapter->session, address);
    if (place.file != listing->last_file)
        listing->last_file =
            field_put(item, "location", client_describe_source(listing->adapter, place.file))
                ? place.file
                : NULL;
    if (listing->last_file)
        client_put_line(listing->adapter, item, place.line);
}

/* Returns the size of the instruction. */
static size_t add_instruction(struct instruction_listing *listing, uint64_t address)
{
    struct session *session = listing->adapter->session;
    struct instruction instruction;
    if (!session_disassemble(session, address, &instruction)) {
        add_invalid(listing, address);
        listing->last_file = NULL;
        return 1;
    }
    uint64_t operand = listing->names_addresses ? instruction.target ?: instruction.reference : 0;
    AUTO_FREE char *operand_name = operand ? session_address_name(session, operand) : NULL;
    AUTO_FREE char *symbol = session_function_start(session, address) == address
                                 ? session_address_name(session, address)
                                 : NULL;
    json_t *item = field_add_item(listing->list);
    field_put_address(item, "address", address);
    field_put_format(item, "instruction", "%s%s%s%s", instruction.text, operand_name ? " <" : "",
                     operand_name ?: "", operand_name ? ">" : "");
    put_bytes(session, &instruction, item);
    field_put_text(item, "symbol", symbol);
    put_source(listing, address, item);
    return instruction.size;
}

/* What lies before `address` is decoded from a guess, and must not run past that address. */
static struct error *disassemble(struct adapter *adapter, const json_t *arguments, json_t *body)
{
    struct instruction_listing listing = {adapter,
                                          !json_is_false(field_value(arguments, "resolveSymbols")),
                                          .list = field_put(body, "instructions", json_array())};
    size_t count = field_number(arguments, "instructionCount");
    int64_t offset = field_number(arguments, "instructionOffset");
    AUTO_ARRAY address_array earlier = {0};
    uint64_t address;
    TRY(field_address(arguments, "memoryReference", &address));
    if (count > MOST_INSTRUCTIONS || offset > MOST_INSTRUCTIONS || offset < -MOST_INSTRUCTIONS)
        return error_of_kind(ERROR_USAGE, "a request may cover at most %d instructions",
                             MOST_INSTRUCTIONS);
    size_t back = offset < 0 ? (size_t)-offset : 0;
    session_instructions_before(adapter->session, address, back, &earlier);
    uint64_t lowest = earlier.count ? *ARRAY_LAST(&earlier) : address;
    for (; back > 0 && json_array_size(listing.list) < count; back--) {
        if (back > earlier.count)
            add_invalid(&listing, lowest - MIN(lowest, back - earlier.count));
        else
            add_instruction(&listing, earlier.items[back - 1]);
    }
    for (struct instruction skipped; offset > 0; offset--)
        address += session_disassemble(adapter->session, address, &skipped) ? skipped.size : 1;
    while (json_array_size(listing.list) < count)
        address += add_instruction(&listing, address);
    return NULL;
}

static const struct request_type requests[] = {
    {"readMemory", "memoryReference:text offset?integer count:count", .run = read_memory,
     .capabilities = "supportsReadMemoryRequest"},
    {"writeMemory", "memoryReference:text offset?integer allowPartial?flag data:data",
     .run = write_memory, .capabilities = "supportsWriteMemoryRequest"},
    {"disassemble",
     "memoryReference:text offset?integer instructionOffset?integer instructionCount:count "
     "resolveSymbols?flag",
     .run = disassemble, .capabilities = "supportsDisassembleRequest"},
    {0},
};
REQUEST_TABLE(requests);
