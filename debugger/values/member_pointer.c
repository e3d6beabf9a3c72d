#include "debugger/values/member_pointer.h"

#include "common/symbols/die.h"
#include "debugger/values/class_lookup.h"
#include "debugger/values/convention.h"
#include "debugger/values/declaration.h"
#include "debugger/values/format.h"
#include "debugger/values/function_code.h"
#include "debugger/values/implicit_conversion.h"
#include "debugger/values/object.h"
#include "debugger/values/type_identity.h"

#include <inttypes.h>

/* A pointer to a data member is its offset, and this if it is null. */
enum { NO_OFFSET = -1 };

/* Either kind, taken apart. A data member has only its `adjustment`. */
struct decoded_member {
    bool is_null;
    struct convention_method method;
};

static bool is_to_method(struct type *pointer)
{
    return type_bare(type_bare(pointer)->target)->kind == TYPE_FUNCTION;
}

struct type *member_pointer_type(struct type *class, struct type *member)
{
    bool is_method = type_bare(member)->kind == TYPE_FUNCTION;
    return type_create(class->pool, &(struct type){.kind = TYPE_MEMBER_POINTER,
                                                   .size = (is_method ? 2 : 1) * sizeof(uint64_t),
                                                   .target = member,
                                                   .holder = class});
}

static struct error *decode(const struct value *pointer, struct decoded_member *result)
{
    uint64_t words[2] = {0};
    TRY(value_read(pointer, words, type_size(pointer->type)));
    *result =
        (struct decoded_member){(int64_t)*words == NO_OFFSET, {.adjustment = (int64_t)*words}};
    if (is_to_method(pointer->type)) {
        result->method = convention_decode_method(words);
        result->is_null = !result->method.is_virtual && !result->method.target;
    }
    return NULL;
}

static struct value encode(struct value_context *context, struct type *type,
                           struct decoded_member member)
{
    uint64_t words[2] = {(uint64_t)(member.is_null ? NO_OFFSET : member.method.adjustment), 0};
    struct value result = value_of_integer(context, type, 0);
    if (is_to_method(type))
        convention_encode_method(member.is_null ? (struct convention_method){0} : member.method,
                                 words);
    memcpy(result.bytes, words, sizeof words);
    return result;
}

struct error *member_pointer_make(const struct evaluation *evaluation, const struct binding *member,
                                  struct value *result)
{
    struct value_context *context = evaluation->context;
    struct viewpoint *view = viewpoint_home(context->types);
    struct decoded_member decoded = {0};
    struct type *class = member->holder, *type = NULL;
    Dwarf_Die die = member->die;
    if (member->kind == BINDING_FIELD) {
        const struct class_finding *found = class_find(view, class, dwarf_diename(&die));
        if (!found || !found->member || found->member->bit_size)
            return error_format("a bit-field has no address");
        type = found->member->type;
        decoded.method.adjustment =
            (int64_t)(subobject_offset(&found->place) + found->member->bit_offset / 8);
    } else if (function_table_slot(member, &decoded.method.target)) {
        type = conversion_function_type(view, member);
        decoded.method.is_virtual = true;
        decoded.method.target *= sizeof(uint64_t);
    } else {
        TRY(function_value(evaluation, member, result));
        type = result->type;
        decoded.method.target = result->offset;
    }
    const void **known = viewpoint_memo(view, die.addr, "<pointer>");
    *known = *known ?: member_pointer_type(class, type);
    *result = encode(context, (struct type *)*known, decoded);
    return NULL;
}

static struct error *move_to_class(struct decoded_member *member, struct type *from,
                                   struct type *to)
{
    bool is_down = subobject_is_base(to, from);
    struct subobject place = {.type = is_down ? to : from};
    TRY(subobject_narrow(&place, is_down ? from : to));
    if (subobject_virtual_base(&place))
        return error_format("a pointer to a member cannot be converted across a virtual base");
    member->method.adjustment += (is_down ? 1 : -1) * (int64_t)subobject_offset(&place);
    return NULL;
}

struct error *member_pointer_convert(struct value *value, struct type *type)
{
    struct type *from = type_bare(value->type), *to = type_bare(type);
    struct decoded_member member = {.is_null = true};
    if (from->kind == TYPE_MEMBER_POINTER)
        TRY(decode(value, &member));
    if (to->kind != TYPE_MEMBER_POINTER && (type_is_integral(to) || to->kind == TYPE_POINTER)) {
        if (member.method.is_virtual && to->kind != TYPE_BOOL)
            return error_format("a pointer to a virtual method holds no address");
        __int128 number =
            is_to_method(from) ? member.method.target : (__int128)member.method.adjustment;
        *value = value_of_integer(value->context, type,
                                  to->kind == TYPE_BOOL ? !member.is_null : number);
        return NULL;
    }
    if (from->kind == to->kind ? is_to_method(from) != is_to_method(to)
                               : !conversion_is_null(value))
        return error_format("cannot convert %s to %s", declaration_name(from),
                            declaration_name(type));
    if (from->kind == to->kind)
        TRY(move_to_class(&member, from->holder, to->holder));
    *value = encode(value->context, type, member);
    return NULL;
}

struct error *member_pointer_compare(enum operator_kind operation, struct value *left,
                                     struct value right)
{
    struct type *a = type_bare(left->type), *b = type_bare(right.type);
    struct type *common = a->kind != TYPE_MEMBER_POINTER ||
                                  (b->kind == a->kind && subobject_is_base(b->holder, a->holder))
                              ? b
                              : a;
    if (operation != OPERATOR_EQUAL && operation != OPERATOR_UNEQUAL)
        return error_format("only == and != apply to a pointer to a member");
    TRY(member_pointer_convert(left, common));
    TRY(member_pointer_convert(&right, common));
    bool is_equal = memcmp(left->bytes, right.bytes, common->size) == 0;
    *left = arithmetic_truth(left->context, is_equal == (operation == OPERATOR_EQUAL));
    return NULL;
}

struct error *member_pointer_apply(struct value *object, const struct value *pointer,
                                   struct value *result)
{
    struct type *type = type_bare(pointer->type);
    struct decoded_member member;
    if (type->kind != TYPE_MEMBER_POINTER)
        return error_format(".* and ->* need a pointer to a member, not a value of type %s",
                            declaration_name(pointer->type));
    TRY(decode(pointer, &member));
    if (member.is_null && !object->context->types_only)
        return error_format("the pointer to a member is null");
    TRY(subobject_convert(object, type->holder));
    *result = value_part(object, type->target, (uint64_t)member.method.adjustment);
    if (!is_to_method(type))
        return NULL;
    object->offset = result->offset;
    *result = value_at(object->context, type->target, member.method.target);
    return member.method.is_virtual
               ? object_table_entry(object, member.method.target / sizeof(uint64_t), result)
               : NULL;
}

struct member_naming {
    struct decoded_member member;
    struct type *type; /* of the member */
    const char *class, *name;
};

static bool name_method(struct member_naming *naming, struct type *class)
{
    uint64_t slot;
    DIE_FOREACH_CHILD(child, &class->die) {
        if (function_table_slot(&(struct binding){.die = child}, &slot) &&
            slot * sizeof(uint64_t) == naming->member.method.target) {
            naming->name = dwarf_diename(&child);
            return true;
        }
    }
    return false;
}

/* Finds the member that lies, or whose class lies, at `offset` in `class`. */
static bool name_member(struct member_naming *naming, struct type *class, int64_t offset,
                        unsigned depth)
{
    class = type_complete(class);
    const char *outer = naming->class;
    naming->class = class->name ?: outer;
    if (class->kind != TYPE_STRUCT || !class->symbols || depth == DIE_MAX_DEPTH)
        return false;
    if (naming->member.method.is_virtual && offset == 0 && name_method(naming, class))
        return true;
    ARRAY_FOREACH(member, type_members(class)) {
        int64_t inner = offset - (int64_t)(member->bit_offset / 8);
        if (member->is_static || member->is_virtual || inner < 0)
            continue;
        naming->class = class->name ?: outer;
        naming->name = member->name;
        if (member->name ? inner == 0 && type_same(member->type, naming->type)
                         : name_member(naming, member->type, inner, depth + 1))
            return true;
    }
    return false;
}

struct error *member_pointer_append(struct buffer *out, const struct value *pointer)
{
    struct type *type = type_bare(pointer->type);
    struct member_naming naming = {.type = type->target, .class = "?"};
    TRY(decode(pointer, &naming.member));
    struct convention_method method = naming.member.method;
    if (naming.member.is_null) {
        buffer_append_string(out, "(nil)");
    } else if (is_to_method(type) && !method.is_virtual) {
        AUTO_FREE char *name = format_address_name(pointer->context->process, method.target);
        buffer_format(out, name ? "0x%" PRIx64 " <%s>" : "0x%" PRIx64, method.target, name);
    } else if (name_member(&naming, type->holder, method.adjustment, 0)) {
        buffer_format(out, "&%s::%s", naming.class, naming.name ?: "?");
    } else if (method.is_virtual) {
        buffer_format(out, "<method at offset %" PRIu64 " of the virtual table>", method.target);
    } else {
        buffer_format(out, "<member at offset %" PRId64 ">", method.adjustment);
    }
    return NULL;
}
