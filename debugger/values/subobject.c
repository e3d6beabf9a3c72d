#include "debugger/values/subobject.h"

#include "common/buffer.h"
#include "common/symbols/die.h"
#include "debugger/values/declaration.h"
#include "debugger/values/object.h"
#include "debugger/values/type_identity.h"

/* Damaged debug information can make a class its own base. */
enum { MAX_VISITS = 1 << 16 };

struct visited_base {
    struct type *type;
    bool is_public;
};

struct subobject_walk {
    bool (*is_wanted)(struct type *class, void *context);
    void *context;
    subobject_array *found;
    struct subobject place;
    ARRAY(struct visited_base) virtual_bases;
    unsigned visits;
};

struct type *subobject_virtual_base(const struct subobject *place)
{
    for (size_t i = place->length; i-- > 0;)
        if (place->steps[i]->is_virtual)
            return place->steps[i]->type;
    return NULL;
}

uint64_t subobject_offset(const struct subobject *place)
{
    uint64_t offset = 0;
    for (size_t i = 0; i < place->length; i++)
        offset = place->steps[i]->is_virtual ? 0 : offset + place->steps[i]->bit_offset / 8;
    return offset;
}

static bool is_public_base(struct type *class, const struct member *base)
{
    Dwarf_Die die = base->die;
    bool is_private = dwarf_tag(&type_complete(class)->die) == DW_TAG_class_type;
    return die_constant(&die, DW_AT_accessibility,
                        is_private ? DW_ACCESS_private : DW_ACCESS_public) == DW_ACCESS_public;
}

static void record(struct subobject_walk *walk)
{
    struct type *root = subobject_virtual_base(&walk->place);
    ARRAY_FOREACH(known, walk->found) {
        struct type *other = subobject_virtual_base(known);
        if (root && other && type_equal(root, other) && type_equal(known->type, walk->place.type) &&
            subobject_offset(known) == subobject_offset(&walk->place)) {
            *known = walk->place;
            return;
        }
    }
    ARRAY_PUSH(walk->found, walk->place);
}

/* A virtual base is entered a second time only if the new way to it is the first public one. */
static bool enters_virtual_base(struct subobject_walk *walk, struct type *base)
{
    ARRAY_FOREACH(known, &walk->virtual_bases)
        if (type_equal(known->type, base) && (known->is_public || walk->place.is_private))
            return false;
    ARRAY_PUSH(&walk->virtual_bases, (struct visited_base){base, !walk->place.is_private});
    return true;
}

static void visit(struct subobject_walk *walk, struct type *class, size_t depth)
{
    struct subobject *place = &walk->place;
    place->type = class = type_complete(class);
    place->length = depth;
    if (walk->is_wanted(class, walk->context)) {
        record(walk);
        return;
    }
    bool was_private = place->is_private;
    ARRAY_FOREACH(member, type_members(class)) {
        if (!member->is_base || depth == SUBOBJECT_MAX_DEPTH || ++walk->visits > MAX_VISITS)
            continue;
        place->steps[depth] = member;
        place->is_private = was_private || !is_public_base(class, member);
        if (!member->is_virtual || enters_virtual_base(walk, member->type))
            visit(walk, member->type, depth + 1);
    }
}

void subobject_search(struct type *class, bool (*is_wanted)(struct type *class, void *context),
                      void *context, subobject_array *found)
{
    struct subobject_walk walk = {.is_wanted = is_wanted, .context = context, .found = found};
    visit(&walk, class, 0);
    ARRAY_DEINIT(&walk.virtual_bases);
}

static bool is_the_class(struct type *class, void *wanted)
{
    return type_same(class, wanted);
}

void subobject_list(struct type *class, struct type *base, subobject_array *found)
{
    subobject_search(class, is_the_class, base, found);
}

bool subobject_is_base(struct type *class, struct type *base)
{
    AUTO_ARRAY subobject_array found = {0};
    if (type_bare(class)->kind != TYPE_STRUCT || type_bare(base)->kind != TYPE_STRUCT)
        return false;
    subobject_list(class, base, &found);
    return found.count > 0 && found.items->length > 0;
}

bool subobject_extend(struct subobject *place, const struct subobject *inner)
{
    if (place->length + inner->length > SUBOBJECT_MAX_DEPTH)
        return false;
    for (size_t i = 0; i < inner->length; i++)
        place->steps[place->length++] = inner->steps[i];
    place->type = inner->type;
    place->is_private |= inner->is_private;
    return true;
}

char *subobject_name(const struct subobject *place)
{
    struct buffer name = {0};
    for (size_t i = 0; i < place->length; i++)
        if (place->steps[i]->is_base)
            buffer_format(&name, "%s%s", name.size ? "::" : "",
                          declaration_name(type_bare(place->steps[i]->type)));
    return buffer_take(&name);
}

struct error *subobject_narrow(struct subobject *place, struct type *base)
{
    AUTO_ARRAY subobject_array found = {0};
    subobject_list(place->type, base, &found);
    if (found.count > 1) {
        AUTO_FREE char *one = subobject_name(&found.items[0]);
        AUTO_FREE char *other = subobject_name(&found.items[1]);
        return error_format("%s is an ambiguous base of %s: it is both %s and %s; go through a "
                            "class between them",
                            declaration_name(type_bare(base)),
                            declaration_name(type_bare(place->type)), one, other);
    }
    if (found.count == 0 || !subobject_extend(place, found.items))
        return error_format("%s is not a base of %s", declaration_name(type_bare(base)),
                            declaration_name(type_bare(place->type)));
    return NULL;
}

struct error *subobject_select(struct value *object, const struct subobject *place)
{
    bool is_const = object->is_const || (type_qualifiers(object->type) & QUALIFIER_CONST);
    bool is_rvalue = object->is_rvalue;
    for (size_t i = 0; i < place->length; i++) {
        struct value whole = *object;
        TRY(object_member(&whole, place->steps[i], object));
    }
    object->is_const = is_const;
    object->is_rvalue = is_rvalue;
    return NULL;
}

struct error *subobject_convert(struct value *object, struct type *base)
{
    struct subobject place = {.type = object->type};
    return subobject_narrow(&place, base) ?: subobject_select(object, &place);
}

/* Whether `inner` is within `outer`, by a public way. */
static struct error *contains(const struct value *outer, const struct value *inner, bool *result)
{
    AUTO_ARRAY subobject_array places = {0};
    subobject_list(outer->type, inner->type, &places);
    *result = false;
    ARRAY_FOREACH(place, &places) {
        struct value part = *outer;
        TRY(subobject_select(&part, place));
        *result |= part.offset == inner->offset && !place->is_private;
    }
    return NULL;
}

struct error *subobject_cast_dynamically(const struct value *object, struct type *class,
                                         uint64_t *address)
{
    AUTO_ARRAY subobject_array places = {0};
    struct value whole, part;
    bool is_inside;
    size_t holder_count = 0;
    *address = 0;
    if (object->context->types_only)
        return NULL;
    if (!object_find_whole(object, &whole))
        return error_of_kind(ERROR_UNAVAILABLE,
                             "cannot tell the class of the whole object: its virtual table is "
                             "unreadable, or no debug information defines the class");
    if (type_bare(class)->kind == TYPE_VOID) {
        *address = whole.offset;
        return NULL;
    }
    subobject_list(whole.type, class, &places);
    ARRAY_FOREACH(place, &places) {
        part = whole;
        TRY(subobject_select(&part, place));
        TRY(contains(&part, object, &is_inside));
        holder_count += is_inside;
        *address = is_inside ? part.offset : *address;
    }
    if (holder_count == 1)
        return NULL;
    TRY(contains(&whole, object, &is_inside));
    *address = is_inside && places.count == 1 && !places.items->is_private ? part.offset : 0;
    return NULL;
}

struct error *subobject_adjust(const struct value *pointer, struct type *class, uint64_t *address)
{
    AUTO_ARRAY subobject_array places = {0};
    struct type *own = type_bare(type_bare(pointer->type)->target);
    struct value object = value_at(pointer->context, own, *address);
    if (own->kind != TYPE_STRUCT || type_bare(class)->kind != TYPE_STRUCT || type_same(own, class))
        return NULL;
    if (subobject_is_base(own, class)) {
        struct subobject place = {.type = own};
        TRY(subobject_narrow(&place, class));
        TRY(*address ? subobject_select(&object, &place) : NULL);
        *address = object.offset;
        return NULL;
    }
    subobject_list(class, own, &places);
    if (*address == 0 || places.count == 0)
        return NULL;
    if (places.count == 1 && !subobject_virtual_base(places.items)) {
        *address -= subobject_offset(places.items);
        return NULL;
    }
    /* C++ has no such static cast, so only the object can tell. */
    TRY(subobject_cast_dynamically(&object, class, address));
    return *address || pointer->context->types_only
               ? NULL
               : error_format("the object is not part of a %s", declaration_name(class));
}
