#include "engine/machine_state.h"

#include "debugger/values/format.h"
#include "debugger/values/literal.h"
#include "debugger/values/machine.h"
#include "debugger/values/number.h"
#include "debugger/values/variable.h"
#include "engine/code_places.h"
#include "engine/session_state.h"

#include <inttypes.h>

enum { LONGEST_STRING = 4096 };

uint64_t session_generation(const struct session *session)
{
    const struct process *process = debugger_process(session->debugger);
    return process ? process->generation : 0;
}

static struct module *module_at(const struct session *session, uint64_t address)
{
    const struct process *process = debugger_process(session->debugger);
    return process ? process_module_at(process, address) : NULL;
}

char *session_address_name(struct session *session, uint64_t address)
{
    return format_address_name(debugger_process(session->debugger), address);
}

const char *session_module_at(struct session *session, uint64_t address)
{
    const struct module *module = module_at(session, address);
    return module ? module->name : NULL;
}

uint64_t session_function_end(struct session *session, uint64_t address)
{
    struct module *module = module_at(session, address);
    struct symbols_range range;
    if (!module || !module_symbols(module))
        return 0;
    symbols_code_at(module_symbols(module), address - module->bias, &range);
    return range.end + module->bias;
}

size_t session_read_memory(const struct session *session, uint64_t address, void *bytes,
                           size_t size)
{
    struct process *process = debugger_process(session->debugger);
    return process ? process_read_some(process, address, bytes, size) : 0;
}

bool session_disassemble(struct session *session, uint64_t address, struct instruction *result)
{
    uint8_t bytes[INSTRUCTION_MAX_SIZE];
    size_t available = session_read_memory(session, address, bytes, sizeof bytes);
    if (available)
        instruction_decode(bytes, available, address, result);
    return available > 0;
}

struct error *session_write_memory(struct session *session, uint64_t address, const void *bytes,
                                   size_t size)
{
    TRY(session_need_program(session));
    return process_write(debugger_process(session->debugger), address, bytes, size);
}

/* Where to start decoding so as to reach `address`: at the function before it, if there is one
 * near. From elsewhere, decoding falls into step with the true instructions after a few. */
static uint64_t find_decoding_start(struct session *session, uint64_t address)
{
    enum { LONGEST_FUNCTION = 1 << 20, BLIND_BYTES = 256 };
    uint64_t start = session_function_start(session, address - 1);
    if (!start || start >= address || address - start > LONGEST_FUNCTION)
        start = address - MIN(address, BLIND_BYTES);
    uint8_t byte;
    while (start < address && !session_read_memory(session, start, &byte, 1))
        start++;
    return start;
}

void session_instructions_before(struct session *session, uint64_t address, size_t count,
                                 address_array *result)
{
    while (count) {
        AUTO_ARRAY address_array starts = {0};
        uint64_t start = find_decoding_start(session, address);
        AUTO_FREE uint8_t *bytes = memory_allocate(address - start + 1);
        size_t size = session_read_memory(session, start, bytes, address - start);
        if (size == 0 || size < address - start)
            return;
        for (size_t at = 0; at < size; at += instruction_size(bytes + at, size - at) ?: 1)
            ARRAY_PUSH(&starts, start + at);
        for (; count && starts.count; count--)
            ARRAY_PUSH(result, starts.items[--starts.count]);
        address = start;
    }
}

void session_format_bits(struct session *session, __int128 bits, struct memory_format format,
                         struct buffer *out)
{
    int size = (int)format.size;
    uint64_t number = (uint64_t)bits;
    AUTO_FREE char *name = format.shape == 'a' ? session_address_name(session, number) : NULL;
    switch (format.shape) {
    case 'd':
        buffer_format(out, "%" PRId64, (int64_t)number_extend(bits, size * 8, true));
        break;
    case 'u':
        buffer_format(out, "%" PRIu64, number);
        break;
    case 'o':
        buffer_format(out, "0%0*" PRIo64, (size * 8 + 2) / 3, number);
        break;
    case 't':
        for (int bit = size * 8; bit-- > 0;)
            buffer_append_char(out, bits >> bit & 1 ? '1' : '0');
        break;
    case 'c':
        literal_append_text(out, &bits, 1, size, '\'');
        break;
    case 'f':
        literal_append_real(out, number_load_real(&bits, size), size);
        break;
    default:
        buffer_format(out, "0x%0*" PRIx64, size * 2, number);
        break;
    }
    if (name)
        buffer_format(out, " <%s>", name);
}

size_t session_format_memory(struct session *session, uint64_t address, struct memory_format format,
                             struct buffer *out)
{
    __int128 bits = 0;
    if (format.size == 0 || format.size > sizeof bits ||
        session_read_memory(session, address, &bits, format.size) != format.size)
        return 0;
    if (format.shape == 's')
        return literal_append_string_at(out, debugger_process(session->debugger), address,
                                        format.size, LONGEST_STRING, '"');
    session_format_bits(session, bits, format, out);
    return format.size;
}

bool session_is_register(const char *name)
{
    struct machine_register found;
    return machine_find_register(name, &found);
}

static char *describe_contents(const struct machine_register *description, struct value *value)
{
    if (description->kind == MACHINE_VECTOR || description->kind == MACHINE_EXTENDED_FLOAT)
        return format_value(value, &(struct format_options){0});
    uint64_t number = 0;
    AUTO_ERROR struct error *error = value_read(value, &number, description->size);
    if (error)
        return string_format("<%s>", error->message);
    AUTO_FREE char *note = description->kind == MACHINE_FLAGS
                               ? machine_flag_names(number)
                               : format_address_name(value->context->process, number);
    return string_format("0x%016" PRIx64 "%s%s", number, note ? "  " : "", note ?: "");
}

struct error *
session_each_register(struct session *session, struct frame_handle handle, bool with_vectors,
                      void (*visit)(void *context, const char *name, const char *contents),
                      void *context)
{
    const struct frame *frame;
    TRY(frames_find(session, handle, &frame));
    CLEANUP(type_pool_deinit) struct type_pool types = {0};
    CLEANUP(value_context_deinit)
    struct value_context values = {.process = frame->thread->process, .types = &types};
    const struct machine_register *all;
    for (size_t index = 0, count = machine_registers(&all); index < count; index++) {
        struct value value;
        if (all[index].kind == MACHINE_VECTOR && !with_vectors)
            break;
        TRY(variable_of_register(&values, frame, all[index].name, &value));
        AUTO_FREE char *contents = describe_contents(&all[index], &value);
        visit(context, all[index].name, contents);
    }
    return NULL;
}

struct error *session_describe_register(struct session *session, struct frame_handle handle,
                                        const char *name, char **result)
{
    const struct frame *frame;
    struct machine_register description;
    struct value value;
    TRY(frames_find(session, handle, &frame));
    if (!machine_find_register(name, &description))
        return error_of_kind(ERROR_NOT_FOUND, "there is no register %s; `regs -f` lists them",
                             name);
    CLEANUP(type_pool_deinit) struct type_pool types = {0};
    CLEANUP(value_context_deinit)
    struct value_context values = {.process = frame->thread->process, .types = &types};
    TRY(variable_of_register(&values, frame, name, &value));
    *result = describe_contents(&description, &value);
    return NULL;
}
