#include "debugger/values/convention.h"

#include "common/buffer.h"
#include "common/os/procfs.h"
#include "common/symbols/die.h"
#include "common/symbols/disassemble.h"
#include "common/text.h"
#include "debugger/process/call.h"
#include "debugger/values/declaration.h"
#include "debugger/values/object.h"

enum { WORD = 8, MAX_COPY_BYTES = 1 << 16 };

enum class { CLASS_NONE, CLASS_SSE, CLASS_SSE_UPPER, CLASS_INTEGER, CLASS_X87, CLASS_MEMORY };

/* The classes of a value's two eightbytes. */
struct classes {
    enum class of[2];
    uint64_t alignment;
};

static void merge(struct classes *classes, uint64_t offset, enum class class)
{
    if (offset >= 2 * WORD)
        return;
    enum class *known = &classes->of[offset / WORD];
    if (*known == CLASS_NONE || *known == class)
        *known = class;
    else if (*known == CLASS_INTEGER || class == CLASS_INTEGER)
        *known = *known == CLASS_MEMORY || class == CLASS_MEMORY ? CLASS_MEMORY : CLASS_INTEGER;
    else
        *known = *known >= CLASS_X87 || class >= CLASS_X87 ? CLASS_MEMORY : CLASS_SSE;
}

static void classify_scalar(struct classes *classes, struct type *type, uint64_t offset)
{
    uint64_t size = type_size(type);
    bool is_sse = type->kind == TYPE_FLOAT || type->is_vector;
    bool is_x87 = type->kind == TYPE_FLOAT && size > WORD && !type->is_quad && !type->is_decimal;

    if (size == 0)
        return;
    if (offset % type_alignment(type) != 0)
        merge(classes, 0, CLASS_MEMORY);
    merge(classes, offset, is_x87 ? CLASS_X87 : is_sse ? CLASS_SSE : CLASS_INTEGER);
    if (size > WORD)
        merge(classes, offset + WORD,
              is_x87   ? CLASS_X87
              : is_sse ? CLASS_SSE_UPPER
                       : CLASS_INTEGER);
}

static void classify_part(struct classes *classes, struct type *type, uint64_t offset,
                          unsigned depth)
{
    type = type_complete(type);
    if (depth == DIE_MAX_DEPTH)
        return;
    if ((type->kind == TYPE_ARRAY && !type->is_vector) || type->kind == TYPE_COMPLEX) {
        uint64_t count = type->kind == TYPE_COMPLEX ? 2 : MIN(type->count, 2 * WORD);
        for (uint64_t i = 0; i < count; i++)
            classify_part(classes, type->target, offset + i * type_size(type->target), depth + 1);
    } else if (type->kind == TYPE_STRUCT) {
        ARRAY_FOREACH(member, type_members(type)) {
            uint64_t start = offset + member->bit_offset / 8;
            if (member->bit_size)
                merge(classes, start, CLASS_INTEGER);
            else if (!member->is_static)
                classify_part(classes, member->type, start, depth + 1);
        }
    } else {
        classify_scalar(classes, type, offset);
    }
}

static struct classes classify(struct type *type)
{
    struct classes classes = {.alignment = type_alignment(type)};
    classify_part(&classes, type, 0, 0);
    bool is_half_x87 = (classes.of[0] == CLASS_X87) != (classes.of[1] == CLASS_X87);
    if (type_size(type) > 2 * WORD || classes.of[1] == CLASS_MEMORY || is_half_x87 ||
        object_is_nontrivial(type))
        classes.of[0] = CLASS_MEMORY;
    return classes;
}

static bool is_complex_x87(struct type *type)
{
    type = type_bare(type);
    return type->kind == TYPE_COMPLEX && type->size > 2 * WORD && !type->is_quad;
}

static bool is_returned_in_memory(struct type *type)
{
    return classify(type).of[0] == CLASS_MEMORY && !is_complex_x87(type);
}

struct error *convention_result(struct value_context *context, struct type *type,
                                const struct registers *registers,
                                const struct float_registers *float_registers, struct value *result)
{
    struct classes classes = classify(type);
    if (type_bare(type)->is_vector && type_size(type) > 2 * WORD)
        return error_format("vectors wider than 16 bytes are not supported");
    if (is_returned_in_memory(type)) {
        *result = value_at(context, type, registers->value[REGISTER_RAX]);
        return NULL;
    }
    if (classes.of[0] == CLASS_X87 || is_complex_x87(type)) {
        *result = value_of_bytes(context, type, float_registers->area.st_space, type_size(type));
        return NULL;
    }
    uint64_t words[2] = {0};
    const char *vectors = (const char *)float_registers->area.xmm_space;
    for (size_t i = 0, integers = 0, used_vectors = 0; i < COUNT_OF(words); i++) {
        if (classes.of[i] == CLASS_INTEGER)
            words[i] = registers->value[integers++ ? REGISTER_RDX : REGISTER_RAX];
        else if (classes.of[i] == CLASS_SSE)
            memcpy(&words[i], vectors + 16 * used_vectors++, WORD);
        else if (classes.of[i] == CLASS_SSE_UPPER)
            memcpy(&words[i], vectors + WORD, WORD);
    }
    *result = value_of_bytes(context, type, words, sizeof words);
    return NULL;
}

/* Whether the instruction may use %rax or a part of it. */
static bool uses_accumulator(const struct instruction *instruction)
{
    static const char *const signs[] = {"%rax", "%eax", "%ax",  "%al",  "%ah",
                                        "mul",  "div",  "cltq", "cqto", "cmpxchg"};
    for (size_t i = 0; i < COUNT_OF(signs); i++)
        if (strstr(instruction->text, signs[i]))
            return true;
    return instruction->kind == INSTRUCTION_CALL;
}

/* The sign is a value that is put into %rax, and has no use other than the return. A copy of %rdi
 * may also be read. */
static bool range_returns_address(const struct symbols *symbols, struct symbols_range range)
{
    bool is_set = false, is_copy = false;
    FOREACH_INSTRUCTION(instruction, symbols, range) {
        const char *text = instruction.text;
        bool is_move = text_starts_with(text, "mov") || text_starts_with(text, "lea");
        bool only_reads = is_move && !strstr(text, ", %eax") && !strstr(text, ", %a");
        if (instruction.kind == INSTRUCTION_RETURN && is_set)
            return true;
        if (instruction.kind == INSTRUCTION_FRAME && text_starts_with(text, "push"))
            continue;
        if (is_move && text_ends_with(text, ", %rax")) {
            is_set = true;
            is_copy = text_ends_with(text, " %rdi, %rax");
        } else if (uses_accumulator(&instruction)) {
            is_set = is_set && is_copy && only_reads;
        } else if (instruction.kind == INSTRUCTION_JUMP || instruction.kind == INSTRUCTION_BRANCH) {
            is_set = is_set && is_copy;
        }
    }
    return false;
}

bool convention_returns_address(const struct symbols *symbols, Dwarf_Die *function)
{
    Dwarf_Addr base, start, end;
    for (ptrdiff_t next = 0; (next = dwarf_ranges(function, next, &base, &start, &end)) > 0;)
        if (symbols && range_returns_address(symbols, (struct symbols_range){start, end}))
            return true;
    return false;
}

struct error *convention_set_result(struct thread *thread, const struct value *value)
{
    struct classes classes = classify(value->type);
    uint64_t words[2] = {0};
    __int128 extended;
    if (classes.of[0] >= CLASS_X87 || type_size(value->type) > sizeof words)
        return error_format("cannot return %s, which does not go in general or vector registers",
                            declaration_name(value->type));
    TRY(value_read(value, words, type_size(value->type)));
    if (type_is_integral(value->type) && !error_occurred(value_integer(value, &extended)))
        memcpy(words, &extended, sizeof words);
    struct float_registers float_registers;
    TRY(thread_float_registers(thread, &float_registers));
    char *vectors = (char *)float_registers.area.xmm_space;
    for (size_t i = 0, integers = 0, used_vectors = 0; i < COUNT_OF(words); i++) {
        if (classes.of[i] == CLASS_INTEGER)
            TRY(thread_set_register(thread, integers++ ? REGISTER_RDX : REGISTER_RAX, words[i]));
        else if (classes.of[i] == CLASS_SSE)
            memcpy(vectors + 16 * used_vectors++, &words[i], WORD);
        else if (classes.of[i] == CLASS_SSE_UPPER)
            memcpy(vectors + WORD, &words[i], WORD);
    }
    return thread_set_float_registers(thread, &float_registers);
}

struct error *convention_check_return(struct thread *thread)
{
    AUTO_FREE char *features = procfs_status_field(thread->tid, "x86_Thread_features");
    return features && strstr(features, "shstk")
               ? error_format("the thread has a shadow stack, which allows no frame to be removed")
               : NULL;
}

struct call_layout {
    struct call call;
    unsigned integer_count;
    struct buffer stack;
    uint64_t data_address;
    size_t data_used;
};

static void pad(struct buffer *stack, uint64_t alignment)
{
    while (stack->size % alignment != 0)
        buffer_append_char(stack, 0);
}

static void pass(struct call_layout *layout, struct classes classes, const char *bytes, size_t size)
{
    struct call *call = &layout->call;
    unsigned integers = (classes.of[0] == CLASS_INTEGER) + (classes.of[1] == CLASS_INTEGER);
    unsigned vectors = (classes.of[0] == CLASS_SSE) + (classes.of[1] == CLASS_SSE);
    if (classes.of[0] >= CLASS_X87 ||
        layout->integer_count + integers > REGISTER_INTEGER_ARGUMENTS ||
        call->vector_count + vectors > REGISTER_VECTOR_ARGUMENTS) {
        pad(&layout->stack, MIN(classes.alignment, 2 * WORD));
        buffer_append(&layout->stack, bytes, roundup(size, WORD));
        return;
    }
    for (size_t i = 0; i < COUNT_OF(classes.of); i++) {
        if (classes.of[i] == CLASS_INTEGER)
            memcpy(&call->integers[layout->integer_count++], bytes + i * WORD, WORD);
        else if (classes.of[i] == CLASS_SSE)
            memcpy(call->vectors[call->vector_count++], bytes + i * WORD, WORD);
        else if (classes.of[i] == CLASS_SSE_UPPER && call->vector_count > 0)
            memcpy(call->vectors[call->vector_count - 1] + WORD, bytes + i * WORD, WORD);
    }
}

static size_t data_room(struct type *type)
{
    return roundup(type_size(type), 2 * WORD);
}

/* Takes room for a value from the call's data, and passes its address. */
static void *pass_room(struct call_layout *layout, struct type *type)
{
    uint64_t address[2] = {layout->data_address + layout->data_used};
    char *room = (char *)layout->call.data + layout->data_used;
    pass(layout, (struct classes){.of = {CLASS_INTEGER}, .alignment = WORD}, (char *)address, WORD);
    layout->data_used += data_room(type);
    return room;
}

static struct error *pass_argument(struct call_layout *layout,
                                   const struct convention_argument *argument)
{
    const struct value *value = &argument->value;
    size_t size = type_size(value->type);
    if (object_is_nontrivial(value->type))
        return error_format("cannot pass %s by value: copying it takes its constructor",
                            declaration_name(value->type));
    if (argument->by_address)
        return value_read(value, pass_room(layout, value->type), size);
    AUTO_FREE char *bytes = memory_allocate(data_room(value->type) + 2 * WORD);
    if (type_is_integral(value->type)) {
        __int128 extended;
        TRY(value_integer(value, &extended));
        memcpy(bytes, &extended, sizeof extended);
    } else {
        TRY(value_read(value, bytes, size));
    }
    pass(layout, classify(value->type), bytes, size);
    return NULL;
}

static struct error *lay_out(struct call_layout *layout, const struct convention_call *request)
{
    struct call *call = &layout->call;
    bool has_result_room = is_returned_in_memory(request->result_type) && !request->result_address;
    if (type_complete(request->result_type)->is_incomplete && !type_size(request->result_type))
        return error_of_kind(ERROR_UNAVAILABLE, "no debug information defines the result type %s",
                             declaration_name(request->result_type));
    uint64_t total = call->data_size = has_result_room ? data_room(request->result_type) : 0;
    for (size_t i = 0; i < request->argument_count; i++) {
        size_t room = MIN(data_room(request->arguments[i].value.type), MAX_COPY_BYTES + 1);
        total += room;
        call->data_size += request->arguments[i].by_address ? room : 0;
    }
    call->data_size += request->block_size;
    if (total + request->block_size > MAX_COPY_BYTES)
        return error_format("the arguments and result take over %d bytes; pass pointers instead",
                            MAX_COPY_BYTES);
    call->data = memory_allocate(call->data_size + 1);
    layout->data_address = call_data_address(request->thread, call->data_size);
    if (has_result_room)
        pass_room(layout, request->result_type);
    else if (request->result_address)
        call->integers[layout->integer_count++] = request->result_address;
    for (size_t i = 0; i < request->argument_count; i++)
        TRY(pass_argument(layout, &request->arguments[i]));
    call->stack = layout->stack.bytes;
    call->stack_size = layout->stack.size;
    return NULL;
}

static void layout_deinit(struct call_layout *layout)
{
    buffer_deinit(&layout->stack);
    free(layout->call.data);
}

struct error *convention_call(struct value_context *context, const struct convention_call *request,
                              struct value *result)
{
    CLEANUP(layout_deinit) struct call_layout layout = {.call.function = request->function};
    struct type *type = request->result_type;
    TRY(lay_out(&layout, request));
    char *block = (char *)layout.call.data + layout.call.data_size - request->block_size;
    if (request->block_size && block)
        memcpy(block, request->block, request->block_size);
    layout.call.static_chain = request->static_chain;
    TRY(thread_call(request->thread, &layout.call));
    if (request->block_size && block)
        memcpy(request->block, block, request->block_size);
    /* An object may point into itself, so it is left where it was made. */
    if (!is_returned_in_memory(type) || object_is_nontrivial(type))
        return convention_result(context, type, &layout.call.registers,
                                 &layout.call.float_registers, result);
    *result = value_of_bytes(context, type, layout.call.data, type_size(type));
    return NULL;
}

/* The lowest bit marks a virtual method, since compilers align the code of methods. */
struct convention_method convention_decode_method(const uint64_t words[2])
{
    return (struct convention_method){words[0] & 1, words[0] & ~UINT64_C(1), (int64_t)words[1]};
}

void convention_encode_method(struct convention_method method, uint64_t words[2])
{
    words[0] = method.target | method.is_virtual;
    words[1] = (uint64_t)method.adjustment;
}
