#include "debugger/values/value.h"

#include "debugger/values/decimal.h"
#include "debugger/values/declaration.h"
#include "debugger/values/machine.h"
#include "debugger/values/member_pointer.h"
#include "debugger/values/strides.h"

#include <inttypes.h>

/* The bits of one piece that a range of a value covers. */
struct overlap {
    const struct piece *piece;
    uint64_t piece_bit; /* from the start of the piece's storage */
    uint64_t range_bit;
    uint64_t bit_count;
};

void value_context_deinit(struct value_context *context)
{
    if (context->cache)
        context->cache->destroy(context->cache);
    context->cache = NULL;
    type_pool_deinit(&context->scratch);
}

struct value value_at(struct value_context *context, struct type *type, uint64_t address)
{
    return (struct value){.context = context, .type = type, .offset = address};
}

static const struct location *whole_register(struct arena *arena, const struct piece *low)
{
    struct piece parts[MACHINE_MOST_PARTS];
    for (unsigned i = 0; i < MACHINE_MOST_PARTS; i++) {
        parts[i] = i > 0 ? machine_register_part(low, i) : *low;
        parts[i].bit_size = PIECE_BYTES * 8;
    }
    return location_of_pieces(arena, &(piece_array){parts, MACHINE_MOST_PARTS, 0});
}

struct value value_in(struct value_context *context, struct type *type,
                      const struct location *location)
{
    const struct piece *first = location->pieces;
    if (first->kind == PIECE_MEMORY && first->bit_size == UINT64_MAX)
        return value_at(context, type, first->address);
    if (first->kind == PIECE_REGISTER && first->bit_size == UINT64_MAX &&
        type_size(type) > PIECE_BYTES)
        location = whole_register(&context->scratch.memory, first);
    return (struct value){
        .context = context, .type = type, .place = VALUE_IN_PIECES, .location = location};
}

struct value value_of_integer(struct value_context *context, struct type *type, __int128 integer)
{
    struct value value = {.context = context, .type = type, .place = VALUE_COMPUTED};
    memcpy(value.bytes, &integer, sizeof integer);
    return value;
}

struct value value_of_real(struct value_context *context, struct type *type, long double real)
{
    return value_of_quad(context, type, real);
}

struct value value_of_quad(struct value_context *context, struct type *type, machine_quad real)
{
    struct value value = {.context = context, .type = type, .place = VALUE_COMPUTED};
    if (type_bare(type)->is_decimal)
        decimal_store(value.bytes, type_size(type), decimal_of_quad(real, type_size(type)));
    else
        number_store_quad(value.bytes, type_number_format(type), real);
    return value;
}

struct value value_missing(struct value_context *context, struct type *type, const char *problem)
{
    struct piece piece = {.kind = PIECE_MISSING, .problem = problem};
    return value_in(context, type, location_of_piece(&context->scratch.memory, &piece));
}

const char *value_problem(const struct value *value)
{
    if (value->place != VALUE_IN_PIECES || value->location->strides)
        return NULL;
    const struct piece *piece = value->location->pieces;
    return piece->kind == PIECE_MISSING && piece->bit_size == UINT64_MAX
               ? piece->problem ?: "optimized out"
               : NULL;
}

struct value value_of_bytes(struct value_context *context, struct type *type, const void *bytes,
                            size_t size)
{
    struct arena *arena = &context->scratch.memory;
    struct piece piece = {.kind = PIECE_CONSTANT, .block = {size, arena_copy(arena, bytes, size)}};
    return value_in(context, type, location_of_piece(arena, &piece));
}

struct value value_part(const struct value *whole, struct type *type, uint64_t offset)
{
    struct value part = *whole;
    part.type = type;
    part.offset += offset;
    part.is_base = part.is_literal = part.is_fresh = part.needs_copy = false;
    part.view = NULL;
    return part;
}

uint64_t value_size(const struct value *value)
{
    return value->bit_size ? (value->bit_offset + value->bit_size + 7) / 8 : type_size(value->type);
}

uint64_t value_target_size(const struct value *value)
{
    struct type *type = type_bare(value->type);
    return type->kind == TYPE_POINTER || type->kind == TYPE_ARRAY ? type_size(type->target) : 0;
}

static bool find_overlap(const struct value *value, uint64_t first_bit, uint64_t bit_count,
                         uint64_t done, struct overlap *result);

static bool find_strided_overlap(const struct value *value, uint64_t first_bit, uint64_t bit_count,
                                 uint64_t done, struct overlap *result)
{
    static const struct piece all_memory = {.kind = PIECE_MEMORY};
    struct value part = value_part(value, value->type, (first_bit + done) / 8);
    uint64_t bit = (first_bit + done) % 8, adjacent = strides_resolve(&part);
    *result = (struct overlap){&all_memory, part.offset * 8 + bit, done,
                               MIN(adjacent * 8 - bit, bit_count - done)};
    if (adjacent == 0 || part.offset > UINT64_MAX / 16 ||
        (part.place != VALUE_IN_MEMORY && !find_overlap(&part, bit, result->bit_count, 0, result)))
        return false;
    result->range_bit = done;
    return true;
}

/* Finds the piece that holds bit `done` of a range. False if the pieces end before it. */
static bool find_overlap(const struct value *value, uint64_t first_bit, uint64_t bit_count,
                         uint64_t done, struct overlap *result)
{
    if (value->offset > UINT64_MAX / 16)
        return false;
    if (value->location->strides)
        return find_strided_overlap(value, first_bit, bit_count, done, result);
    uint64_t bit = value->offset * 8 + first_bit + done;
    const struct location *location = value->location;
    size_t i = 0;
    if (location->inner_bit_size && location->count > 1 && bit >= location->pieces[0].bit_size) {
        bit -= location->pieces[0].bit_size;
        i = 1 + MIN(bit / location->inner_bit_size, location->count - 2);
        bit -= (i - 1) * location->inner_bit_size;
    }
    for (; i < location->count; i++) {
        const struct piece *piece = &location->pieces[i];
        if (bit < piece->bit_size) {
            *result = (struct overlap){piece, piece->bit_offset + bit, done,
                                       MIN(piece->bit_size - bit, bit_count - done)};
            return true;
        }
        bit -= piece->bit_size;
    }
    return false;
}

static bool find_whole(const struct value *value, struct overlap *result)
{
    uint64_t bit_count = value->bit_size ?: type_size(value->type) * 8;
    return value->place == VALUE_IN_PIECES &&
           find_overlap(value, value->bit_offset, bit_count, 0, result) &&
           result->bit_count == bit_count;
}

const struct piece *value_piece(const struct value *value)
{
    struct overlap overlap;
    return find_whole(value, &overlap) ? overlap.piece : NULL;
}

static struct error *missing(const struct piece *piece)
{
    if (piece && piece->kind == PIECE_POINTER)
        return error_of_kind(ERROR_UNAVAILABLE, "synthetic pointer");
    return error_of_kind(ERROR_UNAVAILABLE, "%s",
                         piece && piece->problem ? piece->problem : "optimized out");
}

struct error *value_address(const struct value *value, uint64_t *address)
{
    struct overlap overlap;
    *address = value->offset;
    if (value->place == VALUE_IN_MEMORY || value->context->types_only)
        return NULL;
    const struct piece *piece = find_whole(value, &overlap) ? overlap.piece : NULL;
    if (piece && piece->kind == PIECE_MEMORY) {
        *address = piece->address + overlap.piece_bit / 8;
        return NULL;
    }
    if (piece && piece->origin) {
        *address = piece->origin + overlap.piece_bit / 8;
        return NULL;
    }
    if (piece && piece->kind == PIECE_MISSING)
        return missing(piece);
    if (!piece && value->place == VALUE_IN_PIECES && value->location->strides)
        return error_format("the elements lie apart, and so have no one address; choose one");
    return error_format(piece && piece->kind == PIECE_REGISTER
                            ? "the value is in a register, and so has no address"
                            : "the value is not in memory, and so has no address");
}

static void copy_bits(uint8_t *to, uint64_t to_bit, const uint8_t *from, uint64_t from_bit,
                      uint64_t count)
{
    if ((to_bit | from_bit | count) % 8 == 0) {
        memcpy(to + to_bit / 8, from + from_bit / 8, count / 8);
        return;
    }
    for (; count > 0; count--, to_bit++, from_bit++) {
        unsigned bit = from[from_bit / 8] >> from_bit % 8 & 1;
        to[to_bit / 8] = (to[to_bit / 8] & ~(1U << to_bit % 8)) | bit << to_bit % 8;
    }
}

static struct error *read_memory(struct process *process, uint64_t address, void *buffer,
                                 size_t size)
{
    if (!process || !process_try_read(process, address, buffer, size))
        return error_of_kind(ERROR_UNAVAILABLE, "cannot access address 0x%" PRIx64, address);
    return NULL;
}

static struct error *read_overlap(struct process *process, const struct overlap *overlap,
                                  void *buffer)
{
    const struct piece *piece = overlap->piece;
    uint64_t bit = overlap->piece_bit, end = (bit + overlap->bit_count + 7) / 8;
    const uint8_t *storage = piece->bytes;
    AUTO_FREE uint8_t *fetched = NULL;
    if (piece->kind == PIECE_MEMORY) {
        storage = fetched = memory_allocate(end - bit / 8);
        TRY(read_memory(process, piece->address + bit / 8, fetched, end - bit / 8));
        bit %= 8;
    } else if (piece->kind == PIECE_CONSTANT && end <= piece->block.length) {
        storage = piece->block.data;
    } else if ((piece->kind != PIECE_REGISTER && piece->kind != PIECE_COMPUTED) ||
               end > PIECE_BYTES) {
        return missing(piece);
    }
    copy_bits(buffer, overlap->range_bit, storage, bit, overlap->bit_count);
    return NULL;
}

static struct error *write_overlap(struct process *process, const struct overlap *overlap,
                                   void *bytes)
{
    struct piece piece = *overlap->piece;
    uint64_t bit = overlap->piece_bit, end = (bit + overlap->bit_count + 7) / 8;
    if (piece.kind == PIECE_REGISTER && end <= PIECE_BYTES) {
        copy_bits(piece.bytes, bit, bytes, overlap->range_bit, overlap->bit_count);
        return machine_write_register(&piece);
    }
    if (piece.kind != PIECE_MEMORY)
        return missing(&piece);
    size_t size = end - bit / 8;
    AUTO_FREE uint8_t *contents = memory_allocate(size);
    TRY(read_memory(process, piece.address + bit / 8, contents, size));
    copy_bits(contents, bit % 8, bytes, overlap->range_bit, overlap->bit_count);
    return process_write(process, piece.address + bit / 8, contents, size);
}

static struct error *
each_overlap(const struct value *value, uint64_t bit_count,
             struct error *(*use)(struct process *, const struct overlap *, void *), void *bytes)
{
    struct process *process = value->context->process;
    struct piece memory = {.kind = PIECE_MEMORY, .address = value->offset};
    struct overlap overlap = {&memory, value->bit_offset, 0, bit_count};
    if (value->place == VALUE_IN_MEMORY)
        return use(process, &overlap, bytes);
    for (uint64_t done = 0; done < bit_count; done += overlap.bit_count) {
        if (!find_overlap(value, value->bit_offset, bit_count, done, &overlap))
            return missing(NULL);
        TRY(use(process, &overlap, bytes));
    }
    return NULL;
}

struct error *value_read(const struct value *value, void *buffer, size_t size)
{
    memset(buffer, 0, size);
    if (value->place == VALUE_COMPUTED) {
        memcpy(buffer, value->bytes, MIN(size, sizeof value->bytes));
        return NULL;
    }
    if (value->context->types_only || size == 0)
        return NULL;
    if (!value->bit_size && value->place == VALUE_IN_PIECES && value->location->strides)
        return strides_read(value, buffer, size);
    if (!value->bit_size)
        return value->place == VALUE_IN_MEMORY
                   ? read_memory(value->context->process, value->offset, buffer, size)
                   : each_overlap(value, size * 8, read_overlap, buffer);
    __int128 field = 0;
    TRY(each_overlap(value, value->bit_size, read_overlap, &field));
    field = number_extend(field, value->bit_size, type_bare(value->type)->is_signed);
    memcpy(buffer, &field, MIN(size, sizeof field));
    return NULL;
}

static struct error *check_writable(UNUSED struct process *process, const struct overlap *overlap,
                                    UNUSED void *bytes)
{
    enum piece_kind kind = overlap->piece->kind;
    if (kind == PIECE_MEMORY || (kind == PIECE_REGISTER && overlap->piece->thread))
        return NULL;
    return kind == PIECE_MISSING ? missing(overlap->piece)
                                 : error_format("the value is worked out, and stored nowhere");
}

struct error *value_write(const struct value *value, const void *bytes, size_t size)
{
    struct process *process = value->context->process;
    if (value->place == VALUE_COMPUTED)
        return error_format("only a variable, memory or a register can be assigned to");
    if (value->context->is_read_only)
        return error_format("a view or a hover may not change the program's data");
    if (value->context->types_only || size == 0)
        return NULL;
    if (!process || process->kind != PROCESS_LIVE)
        return error_of_kind(ERROR_STATE,
                             "cannot assign without a live process; use `run` or `attach` first");
    uint64_t bit_count = value->bit_size ?: size * 8;
    TRY(error_prefix(each_overlap(value, bit_count, check_writable, NULL), "cannot assign"));
    return each_overlap(value, bit_count, write_overlap, (void *)bytes);
}

static struct error *not_a_number(const struct value *value)
{
    if (type_bare(value->type)->kind == TYPE_UNKNOWN)
        return error_of_kind(ERROR_UNAVAILABLE,
                             "no debug information gives this a type; cast it, as in (int)name");
    return error_format("a number or pointer is needed, not a value of type %s",
                        declaration_name(value->type));
}

struct error *value_integer(const struct value *value, __int128 *result)
{
    if (type_bare(value->type)->is_object)
        return error_format("a Python object can only be printed; id() gives its address");
    struct type *type = type_bare(value->type);
    *result = 0;
    if (type->is_decimal) {
        TRY(value_read(value, result, type->size));
        *result = decimal_truncate(decimal_load(result, type->size));
        return NULL;
    }
    if (type->kind == TYPE_FLOAT) {
        machine_quad real;
        TRY(value_quad(value, &real));
        *result = number_truncate_quad(real);
        return NULL;
    }
    if (!type_is_scalar(type) && type->kind != TYPE_REFERENCE)
        return not_a_number(value);
    TRY(value_read(value, result, type->size));
    *result = number_extend(*result, type->size * 8, type->is_signed);
    return NULL;
}

struct error *value_quad(const struct value *value, machine_quad *result)
{
    struct type *type = type_bare(value->type);
    *result = 0;
    if (type->kind != TYPE_FLOAT) {
        __int128 integer = 0;
        TRY(value_integer(value, &integer));
        *result =
            type->is_signed ? (machine_quad)integer : (machine_quad)(unsigned __int128)integer;
        return NULL;
    }
    machine_quad bytes;
    TRY(value_read(value, &bytes, type->size));
    *result = type->is_decimal ? decimal_to_quad(decimal_load(&bytes, type->size))
                               : number_load_quad(&bytes, type_number_format(type));
    return NULL;
}

struct error *value_real(const struct value *value, long double *result)
{
    machine_quad quad;
    struct error *error = value_quad(value, &quad);
    *result = (long double)quad;
    return error;
}

struct error *value_as_integer(const struct value *value, uint64_t *result)
{
    enum type_kind kind = type_bare(value->type)->kind;
    if (kind == TYPE_ARRAY || kind == TYPE_FUNCTION)
        return value_address(value, result);
    struct value number = *value;
    __int128 integer = 0;
    if (kind == TYPE_MEMBER_POINTER)
        TRY(member_pointer_convert(&number, type_builtin(value->context->types, BUILTIN_LONG)));
    TRY(value_integer(&number, &integer));
    *result = (uint64_t)integer;
    return NULL;
}

struct error *value_follow(const struct value *pointer, struct value *result)
{
    struct type *target = type_bare(pointer->type)->target;
    const struct piece *piece = value_piece(pointer);
    if (piece && piece->kind == PIECE_POINTER) {
        *result = value_in(pointer->context, target, piece->target);
        result->offset += piece->address;
        return NULL;
    }
    __int128 address = 0;
    TRY(value_integer(pointer, &address));
    *result = value_at(pointer->context, target, (uint64_t)address);
    return NULL;
}

struct error *value_follow_reference(struct value *value)
{
    if (type_bare(value->type)->kind != TYPE_REFERENCE)
        return NULL;
    bool is_rvalue = value->is_rvalue && strcmp(type_bare(value->type)->name ?: "", "&&") == 0;
    TRY(value_follow(value, value));
    value->is_rvalue = is_rvalue;
    return NULL;
}
