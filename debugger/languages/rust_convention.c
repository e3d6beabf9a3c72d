/* How rustc passes values. It has no stable convention, so this follows what its releases do: one
 * or two scalars go as so many arguments of C's, anything else of up to a word goes as an integer,
 * and the rest by address. A type whose treatment the debug information does not tell is refused.
 * An `extern "C"` function takes its values as C does.
 */
#include "debugger/languages/rust_evaluate.h"

#include "common/symbols/die.h"
#include "common/text.h"
#include "debugger/values/convention.h"
#include "debugger/values/declaration.h"
#include "debugger/values/locals.h"
#include "debugger/values/type_identity.h"

enum { WORD = sizeof(uint64_t), MOST_LEVELS = 16 };

/* Between these releases, variants whose fields differ only in sign or in being pointers became a
 * pair of scalars. */
enum { LAST_STRICT_RELEASE = 76, FIRST_LENIENT_RELEASE = 79 };

struct passing {
    enum { PASSED_AS_SCALARS, PASSED_WHOLE, PASSED_AS_IN_C, PASSED_UNKNOWN } kind;
    unsigned count;
    struct {
        struct type *type;
        uint64_t offset;
        bool is_flag; /* a byte that is 0 or 1, of which a callee sets only the lowest bit */
    } scalars[2];
};

static struct passing classify(struct type *type, unsigned depth);

/* Whether the type, or its tag, is a byte that is 0 or 1. */
static bool is_flag(struct type *type)
{
    AUTO_RUST_VARIANTS struct rust_variants variants = rust_variants_of(type);
    const struct rust_variant *list = variants.list.items;
    return type->kind == TYPE_BOOL ||
           (variants.tag && variants.tag->size == 1 && variants.list.count == 2 && !list[0].code &&
            list[1].code == 1);
}

static struct passing checked_size(struct passing passing, struct type *type)
{
    uint64_t largest = 0;
    for (unsigned i = 0; i < passing.count; i++)
        largest = MAX(largest, type_size(passing.scalars[i].type));
    uint64_t alignment = type->symbols ? die_constant(&type->die, DW_AT_alignment, 0) : 0;
    bool is_realigned = alignment && largest <= WORD && alignment != largest;
    if (passing.kind == PASSED_AS_SCALARS &&
        (largest * passing.count != type_size(type) || is_realigned))
        passing.kind = PASSED_WHOLE;
    else if (passing.kind == PASSED_AS_SCALARS && passing.count == 2 && largest > WORD)
        passing.kind = PASSED_UNKNOWN;
    return passing;
}

static struct passing classify_fields(struct type *type, unsigned depth)
{
    struct passing passing = {0};
    bool is_unknown = false;
    ARRAY_FOREACH(member, type_members(type)) {
        struct passing own = classify(member->type, depth + 1);
        is_unknown |= own.kind == PASSED_UNKNOWN;
        if (own.kind == PASSED_WHOLE || passing.count + own.count > COUNT_OF(passing.scalars))
            return (struct passing){.kind = PASSED_WHOLE};
        for (unsigned i = 0; i < own.count; i++) {
            own.scalars[i].offset += member->bit_offset / 8;
            passing.scalars[passing.count++] = own.scalars[i];
        }
    }
    if (passing.count == 2 && passing.scalars[0].offset > passing.scalars[1].offset)
        passing = (struct passing){.count = 2, .scalars = {passing.scalars[1], passing.scalars[0]}};
    return is_unknown ? (struct passing){.kind = PASSED_UNKNOWN} : passing;
}

/* A tag and one scalar, if each variant that has data has the same scalar at the same place. */
static struct passing classify_tagged(struct type *type, const struct rust_variants *variants,
                                      unsigned depth)
{
    struct passing passing = {.count = 1,
                              .scalars = {{variants->tag, variants->tag_offset, is_flag(type)}}};
    long release = rust_release_of(type);
    ARRAY_FOREACH(variant, &variants->list) {
        struct passing own = classify_fields(variant->type, depth);
        if (own.kind != PASSED_AS_SCALARS || own.count > 1)
            return (struct passing){.kind = own.kind ?: PASSED_WHOLE};
        if (own.count == 0)
            continue;
        if (passing.count == 1)
            passing.scalars[passing.count++] = own.scalars[0];
        passing.scalars[1].is_flag &= own.scalars[0].is_flag;
        struct type *one = passing.scalars[1].type, *other = own.scalars[0].type;
        bool is_alike = (one->kind == TYPE_POINTER) == (other->kind == TYPE_POINTER) &&
                        one->is_signed == other->is_signed;
        if (passing.scalars[1].offset != own.scalars[0].offset || one->size != other->size ||
            (one->kind == TYPE_FLOAT) != (other->kind == TYPE_FLOAT) ||
            (!is_alike && release && release <= LAST_STRICT_RELEASE))
            return (struct passing){.kind = PASSED_WHOLE};
        if (!is_alike && release < FIRST_LENIENT_RELEASE)
            return (struct passing){.kind = PASSED_UNKNOWN};
    }
    return passing;
}

/* Where the tag is a niche or is absent, an enumeration is passed as its one variant with data. */
static struct passing classify_variants(struct type *type, unsigned depth)
{
    AUTO_RUST_VARIANTS struct rust_variants variants = rust_variants_of(type);
    struct passing passing = {0};
    bool has_own_tag = variants.tag;
    ARRAY_FOREACH(variant, &variants.list)
        has_own_tag &= variant->has_code;
    if (has_own_tag)
        return classify_tagged(type, &variants, depth);
    ARRAY_FOREACH(variant, &variants.list) {
        struct passing own = classify_fields(variant->type, depth);
        if (own.kind == PASSED_AS_SCALARS && own.count == 0)
            continue;
        if (own.kind == PASSED_WHOLE && !variant->has_code)
            return own;
        passing = passing.kind || passing.count ? (struct passing){.kind = PASSED_UNKNOWN} : own;
    }
    for (unsigned i = 0; variants.tag && i < passing.count; i++)
        passing.scalars[i].is_flag &= passing.scalars[i].offset != variants.tag_offset;
    return passing;
}

static struct passing classify(struct type *type, unsigned depth)
{
    type = type_bare(type);
    if (type_size(type) == 0)
        return (struct passing){0};
    if (type_is_scalar(type))
        return (struct passing){.count = 1, .scalars = {{type, 0, is_flag(type)}}};
    if (type->kind == TYPE_ARRAY || type_size(type) > 4 * WORD)
        return (struct passing){.kind = PASSED_WHOLE};
    if (type->kind != TYPE_STRUCT || depth == MOST_LEVELS ||
        (type->symbols && dwarf_tag(&type->die) == DW_TAG_union_type))
        return (struct passing){.kind = type_size(type) > 2 * WORD ? PASSED_WHOLE : PASSED_UNKNOWN};
    return checked_size(rust_has_variant_part(type) ? classify_variants(type, depth)
                                                    : classify_fields(type, depth),
                        type);
}

/* A #[repr(C)] structure of one scalar does not count as a scalar, so a type that holds one is
 * passed whole. `type` is one that classify() has divided into scalars. */
static enum rust_abi abi_of_wrappers(struct type *type, bool is_variant)
{
    type = type_bare(type);
    if (type->kind != TYPE_STRUCT || type_size(type) == 0)
        return RUST_ABI_RUST;
    AUTO_RUST_VARIANTS struct rust_variants variants = rust_variants_of(type);
    bool is_declared = type->symbols && !is_variant && variants.list.count == 0 &&
                       !strchr("({", *(dwarf_diename(&type->die) ?: ""));
    enum rust_abi abi =
        is_declared && classify(type, 0).count == 1 ? rust_abi_of_structure(type) : RUST_ABI_RUST;
    ARRAY_FOREACH(variant, &variants.list)
        abi = abi ?: abi_of_wrappers(variant->type, true);
    ARRAY_FOREACH(member, type_members(type))
        abi = abi ?: variants.list.count ? RUST_ABI_RUST : abi_of_wrappers(member->type, false);
    return abi;
}

/* Whether C's rules can be applied to the type's members. */
static bool is_plain(struct type *type, unsigned depth)
{
    type = type_bare(type);
    if (type->kind == TYPE_ARRAY && depth < MOST_LEVELS)
        return is_plain(type->target, depth + 1);
    if (type->kind != TYPE_STRUCT)
        return type_is_scalar(type);
    bool holds = depth < MOST_LEVELS && !rust_has_variant_part(type) &&
                 !text_starts_with(rust_full_name(type), "core::core_arch::");
    ARRAY_FOREACH(member, type_members(type))
        holds = holds && is_plain(member->type, depth + 1);
    return holds;
}

static bool is_one_integer(const struct passing *passing)
{
    return passing->count == 1 && passing->scalars[0].type->kind != TYPE_FLOAT &&
           passing->scalars[0].type->size <= WORD;
}

static struct error *passing_of(struct type *type, enum rust_abi abi, bool is_result,
                                struct passing *passing)
{
    *passing = classify(type, 0);
    bool is_scalars = passing->kind == PASSED_AS_SCALARS;
    enum rust_abi layout = is_scalars && abi != RUST_ABI_C && !is_one_integer(passing)
                               ? abi_of_wrappers(type, false)
                               : RUST_ABI_RUST;
    if (layout == RUST_ABI_C)
        *passing = (struct passing){.kind = PASSED_WHOLE};
    bool is_as_in_c = passing->kind == PASSED_AS_SCALARS
                          ? passing->count < 2 || type_size(type) == 2 * WORD
                          : is_result && type_size(type) > 2 * WORD;
    if (abi == RUST_ABI_OTHER)
        return error_of_kind(ERROR_UNAVAILABLE, "its calling convention is not Rust's or C's");
    if (layout == RUST_ABI_UNKNOWN || (abi == RUST_ABI_UNKNOWN && !is_as_in_c))
        return error_of_kind(ERROR_UNAVAILABLE,
                             "how %s is passed depends on %s, and the source is not found, has "
                             "changed or does not show that",
                             declaration_name(type),
                             layout == RUST_ABI_UNKNOWN ? "#[repr(C)]" : "extern \"C\"");
    if (abi == RUST_ABI_C && (!is_scalars || passing->count == 2))
        passing->kind = type_size(type) > 2 * WORD || is_plain(type, 0) ? PASSED_AS_IN_C
                        : is_as_in_c                                    ? passing->kind
                                                                        : PASSED_UNKNOWN;
    if (passing->kind == PASSED_UNKNOWN || type_alignment(type) > 2 * WORD)
        return error_of_kind(ERROR_UNAVAILABLE,
                             "the debug information does not tell how %s is passed",
                             declaration_name(type));
    if (passing->kind == PASSED_WHOLE && type_size(type) <= WORD)
        *passing = (struct passing){.count = 1, .scalars = {{type, 0, false}}};
    return NULL;
}

/* A type that C returns in the same places. */
static struct type *carrier_of(struct type_pool *pool, struct type *type,
                               const struct passing *passing)
{
    if (passing->kind == PASSED_AS_IN_C)
        return type;
    struct type *carrier = rust_record_type(pool, "result");
    if (passing->kind == PASSED_WHOLE)
        rust_record_add(
            carrier, "",
            rust_array_type(pool, rust_primitive(pool, "u8"), MAX(type_size(type), 3 * WORD)));
    for (unsigned i = 0; passing->kind == PASSED_AS_SCALARS && i < passing->count; i++) {
        struct type *scalar = passing->scalars[i].type;
        rust_record_add(carrier, "",
                        scalar->size > WORD
                            ? scalar
                            : rust_primitive(pool, scalar->kind == TYPE_FLOAT ? "f64" : "u64"));
    }
    return carrier->size ? carrier : type_builtin(pool, BUILTIN_VOID);
}

static struct error *unpack(struct type *type, const struct passing *passing, struct value *result)
{
    uint8_t bytes[2 * WORD] = {0};
    if (passing->kind != PASSED_AS_SCALARS) {
        result->type = type;
        return NULL;
    }
    for (unsigned i = 0; i < passing->count; i++) {
        struct value part = value_part(result, passing->scalars[i].type, i * WORD);
        if (passing->scalars[i].offset + type_size(part.type) > sizeof bytes)
            return rust_unknown_layout(type);
        TRY(value_read(&part, bytes + passing->scalars[i].offset, type_size(part.type)));
        if (passing->scalars[i].is_flag)
            bytes[passing->scalars[i].offset] &= 1;
    }
    *result = value_of_bytes(result->context, type, bytes, sizeof bytes);
    return NULL;
}

struct error *rust_read_result(struct value_context *context, struct thread *thread,
                               const struct symbols_frame *function, struct type *type,
                               struct value *result)
{
    const struct registers *registers;
    struct float_registers float_registers;
    struct passing passing;
    Dwarf_Die entry = function->die;
    TRY(passing_of(type, rust_abi_of_function(type, &entry), true, &passing));
    if (passing.kind == PASSED_WHOLE && !convention_returns_address(type->symbols, &entry))
        return error_of_kind(ERROR_UNAVAILABLE, "optimized out");
    TRY(thread_registers(thread, &registers) ?: thread_float_registers(thread, &float_registers));
    TRY(convention_result(context, carrier_of(&context->scratch, type, &passing), registers,
                          &float_registers, result));
    return unpack(type, &passing, result);
}

/* The optimizer changes the parameters of a function whose callers it all knows. */
static bool is_specialized(const struct rust_call *call, Dwarf_Die *function)
{
    AUTO_ARRAY die_array parameters = {0};
    locals_parameters(function, &parameters);
    for (size_t i = 0; die_has_code(function) && i < MIN(parameters.count, call->count); i++)
        if (type_size(call->arguments[i].type) > 0 &&
            (dwarf_hasattr(&parameters.items[i], DW_AT_const_value) ||
             !dwarf_hasattr(&parameters.items[i], DW_AT_location)))
            return true;
    return die_constant(function, DW_AT_calling_convention, 0) == DW_CC_nocall;
}

/* With `-C debuginfo=1`, as in the standard library, every function seems to take nothing. */
static bool has_types(Dwarf_Die *function)
{
    Dwarf_Die unit;
    if (dwarf_hasattr_integrate(function, DW_AT_type) || !dwarf_diecu(function, &unit, NULL, NULL))
        return true;
    DIE_FOREACH_CHILD(child, &unit)
        if (dwarf_tag(&child) == DW_TAG_base_type || dwarf_tag(&child) == DW_TAG_pointer_type)
            return true;
    return false;
}

typedef ARRAY(struct convention_argument) argument_array;

static struct error *pass(const struct rust_call *call, struct value value, struct type *type,
                          enum rust_abi abi, argument_array *passed)
{
    struct passing passing;
    TRY(passing_of(type, abi, false, &passing));
    TRY(rust_coerce(&(struct rust_coercion){.evaluation = call->evaluation}, &value, type));
    if (passing.kind != PASSED_AS_SCALARS)
        ARRAY_PUSH(passed, (struct convention_argument){value, passing.kind == PASSED_WHOLE});
    for (unsigned i = 0; passing.kind == PASSED_AS_SCALARS && i < passing.count; i++) {
        struct value part = value_part(&value, passing.scalars[i].type, passing.scalars[i].offset);
        uint64_t word = 0;
        if (!type_is_scalar(part.type)) {
            TRY(value_read(&part, &word, type_size(part.type)));
            part = rust_number(part.context, "u64", word);
        }
        ARRAY_PUSH(passed, (struct convention_argument){.value = part});
    }
    return NULL;
}

struct error *rust_call_code(const struct rust_call *call, const struct value *function,
                             Dwarf_Die *entry, struct value *result)
{
    struct type_pool *pool = &call->evaluation->context->scratch;
    const struct signature *signature = type_signature(function->type);
    struct type *type = type_bare(type_bare(function->type)->target);
    AUTO_ARRAY argument_array passed = {0};
    struct passing passing;
    if (entry && signature && signature->count == 0 && !has_types(entry))
        return error_of_kind(ERROR_UNAVAILABLE, "no debug information gives the parameters of %s",
                             call->name);
    if (!signature || signature->count != call->count)
        return error_format("%s takes %zu argument%s, not %zu", call->name,
                            signature ? signature->count : 0,
                            signature && signature->count == 1 ? "" : "s", call->count);
    if (entry && is_specialized(call, entry))
        return error_of_kind(ERROR_UNAVAILABLE,
                             "%s cannot be called: the optimizer has changed its parameters",
                             call->name);
    enum rust_abi abi = entry ? rust_abi_of_function(type_bare(function->type), entry) : call->abi;
    for (size_t i = 0; i < call->count; i++)
        TRY(error_prefix(pass(call, call->arguments[i], signature->parameters[i], abi, &passed),
                         "argument %zu of %s", i + 1, call->name));
    TRY(error_prefix(passing_of(type, abi, true, &passing), "the result of %s", call->name));
    TRY(evaluate_in_target(call->evaluation, function->offset, carrier_of(pool, type, &passing),
                           passed.items, passed.count, result));
    if (type->kind == TYPE_VOID)
        return NULL;
    return unpack(type, &passing, result);
}
