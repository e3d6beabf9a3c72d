#include "debugger/values/kept_value.h"

#include "debugger/values/value_view.h"

/* A partly readable value is tried byte by byte up to this size, and in halves above it. */
enum { MOST_BYTES_TRIED_SINGLY = 4096 };

/* Of elements that are too many to keep, so that a large container prints as fast as a small one.
 */
enum { FIRST_CONTENTS_BYTES = 1 << 15 };

struct kept_value {
    struct type *type;
    uint64_t address;   /* 0 if it has none */
    uint8_t *bytes;     /* NULL for a function or an array of unknown length */
    size_t size;        /* of `bytes` */
    piece_array pieces; /* each is missing, or a constant that starts at its `bit_offset` */
    char *problem;      /* why the first piece that cannot be read is missing */
    struct kept_value *contents;
};

static void copy_members(struct type_pool *pool, struct type *copy, const struct type *type)
{
    ARRAY_FOREACH(member, &type->members) {
        struct member own = *member;
        own.name = arena_adopt(&pool->memory, string_copy(member->name));
        own.type = kept_value_copy_type(pool, member->type);
        ARRAY_PUSH(&copy->members, own);
    }
    arena_adopt(&pool->memory, copy->members.items);
}

/* A type that its pool has cached is found in the same way in `pool`, so a loop makes no copies. */
struct type *kept_value_copy_type(struct type_pool *pool, struct type *type)
{
    if (!type || type->pool == pool)
        return type;
    for (enum type_builtin which = 0; which < BUILTIN_COUNT; which++)
        if (type->pool->builtins[which] == type)
            return type_builtin(pool, which);
    const uint64_t *read =
        type->symbols ? table_find(&type->pool->by_die, (uintptr_t)type->die.addr) : NULL;
    if (read && *read == (uintptr_t)type)
        return type_from_die(pool, type->symbols, &type->die);
    if (type->target && type->target->pointer == type)
        return type_pointer_to(kept_value_copy_type(pool, type->target));
    struct type *copy = type_create(pool, type);
    copy->name = type->name ? arena_adopt(&pool->memory, string_copy(type->name)) : NULL;
    copy->target = kept_value_copy_type(pool, type->target);
    copy->holder = kept_value_copy_type(pool, type->holder);
    copy->signature = NULL;
    copy->definition = NULL;
    copy->members = (member_array){0};
    copy_members(pool, copy, type);
    return copy;
}

static void add_run(struct kept_value *kept, size_t offset, size_t size, struct error *error)
{
    enum piece_kind kind = error ? PIECE_MISSING : PIECE_CONSTANT;
    if (!kept->pieces.count || ARRAY_LAST(&kept->pieces)->kind != kind)
        ARRAY_PUSH(&kept->pieces, (struct piece){.kind = kind, .bit_offset = offset * 8});
    ARRAY_LAST(&kept->pieces)->bit_size += size * 8;
    if (error && !kept->problem)
        kept->problem = string_copy(error->message);
    error_destroy(error);
}

static void read_range(struct kept_value *kept, const struct value *value, size_t offset,
                       size_t size)
{
    struct value part = value_part(value, value->type, offset);
    struct error *error = value_read(&part, kept->bytes + offset, size);
    size_t least = kept->size > MOST_BYTES_TRIED_SINGLY ? MOST_BYTES_TRIED_SINGLY : 1;
    if (!error || size <= least || type_is_scalar(value->type)) {
        add_run(kept, offset, size, error);
        return;
    }
    error_destroy(error);
    read_range(kept, value, offset, size / 2);
    read_range(kept, value, offset + size / 2, size - size / 2);
}

static bool is_only_an_address(const struct value *value)
{
    struct type *type = type_bare(value->type);
    return value->place == VALUE_IN_MEMORY &&
           (type->kind == TYPE_FUNCTION || type->kind == TYPE_UNKNOWN ||
            (type->kind == TYPE_ARRAY && type->count == 0));
}

struct kept_value *kept_value_create(const struct value *value, struct type_pool *types,
                                     size_t most_bytes, bool has_address)
{
    struct kept_value *kept = memory_allocate(sizeof *kept);
    struct viewed viewed;
    kept->type = kept_value_copy_type(types, value->type);
    if (value->place == VALUE_IN_MEMORY && !value->bit_size)
        kept->address = has_address || is_only_an_address(value) ? value->offset : 0;
    else if (has_address && !value->bit_size &&
             error_occurred(value_address(value, &kept->address)))
        kept->address = 0;
    if (is_only_an_address(value))
        return kept;
    kept->size = MIN(type_size(value->type), most_bytes);
    kept->bytes = memory_allocate(kept->size + 1);
    if (kept->size == 0 && value_problem(value))
        kept->problem = string_copy(value_problem(value));
    else
        read_range(kept, value, 0, kept->size);
    if (value_view_open(&viewed, value, VALUE_VIEW_SEQUENCE) && !viewed.problem &&
        (viewed.view->summary || viewed.is_text) &&
        type_bare(viewed.summary.type)->kind == TYPE_ARRAY)
        kept->contents = kept_value_create(&viewed.summary, types,
                                           type_size(viewed.summary.type) > most_bytes
                                               ? MIN(most_bytes, FIRST_CONTENTS_BYTES)
                                               : most_bytes,
                                           has_address);
    return kept;
}

void kept_value_destroy(struct kept_value *kept)
{
    if (!kept)
        return;
    kept_value_destroy(kept->contents);
    ARRAY_DEINIT(&kept->pieces);
    free(kept->bytes);
    free(kept->problem);
    free(kept);
}

size_t kept_value_size(const struct kept_value *kept)
{
    return sizeof *kept + kept->size + kept->pieces.capacity * sizeof(struct piece) +
           (kept->contents ? kept_value_size(kept->contents) : 0);
}

struct value kept_value_get(const struct kept_value *kept, struct value_context *context,
                            bool as_contents)
{
    if (as_contents && kept->contents)
        kept = kept->contents;
    if (!kept->bytes)
        return value_at(context, kept->type, kept->address);
    struct arena *arena = &context->scratch.memory;
    Dwarf_Block block = {kept->size, arena_copy(arena, kept->bytes, kept->size + 1)};
    const char *problem = kept->problem ? arena_adopt(arena, string_copy(kept->problem)) : NULL;
    AUTO_ARRAY piece_array pieces = {0};
    ARRAY_FOREACH(each, &kept->pieces) {
        struct piece *piece = ARRAY_PUSH(&pieces, *each);
        piece->block = block;
        piece->problem = problem;
        piece->origin = kept->address;
    }
    ARRAY_PUSH(&pieces, (struct piece){.kind = PIECE_MISSING,
                                       .bit_size = UINT64_MAX,
                                       .problem = kept->pieces.count ? "too large to have been kept"
                                                                     : problem});
    return value_in(context, kept->type, location_of_pieces(arena, &pieces));
}
