/* Classes that hold one of several things, or nothing: optional, expected, variant, any, function.
 */
#include "debugger/library/std.h"

#include "common/symbols/die.h"
#include "common/symbols/names.h"
#include "common/text.h"
#include "debugger/values/arithmetic.h"
#include "debugger/values/declaration.h"
#include "debugger/values/object.h"

#include <inttypes.h>

enum { MOST_ALTERNATIVES = 1024 };

static bool read_flag(struct viewed *viewed, const char *paths)
{
    uint64_t flag = std_number(viewed, paths);
    std_require(viewed, flag <= 1);
    return flag;
}

static void write_target(struct viewed *viewed, const struct value_writer *writer)
{
    struct value held;
    if (error_occurred(value_follow(&viewed->summary, &held)))
        return;
    bool is_nested = std_is(held.type, "optional expected");
    buffer_append_string(writer->out, is_nested ? "{" : "");
    writer->write(writer, &held);
    buffer_append_string(writer->out, is_nested ? "}" : "");
}

static bool summarize_optional(struct viewed *viewed, struct value *result)
{
    struct value held = std_member(viewed, "_M_payload._M_payload._M_value|__val_");
    if (!read_flag(viewed, "_M_payload._M_engaged|__engaged_"))
        viewed->no_target = "the optional has no value";
    *result = value_view_pointer_to(&held);
    return true;
}

static void write_optional(struct viewed *viewed, const struct value_writer *writer)
{
    if (viewed->no_target)
        buffer_append_string(writer->out, "nullopt");
    else
        write_target(viewed, writer);
}

static struct error *optional_method(struct viewed *viewed, struct view_call *call)
{
    bool is_empty = viewed->no_target && !viewed->object.context->types_only;
    struct type *held = type_bare(viewed->summary.type)->target;
    if (view_call_is(call, "has_value", 0))
        return view_call_answer_bool(call, viewed, !viewed->no_target);
    if (view_call_is_comparison(call) && std_is(call->arguments->type, "nullopt_t"))
        return view_call_answer_order(call, viewed, !viewed->no_target);
    if (view_call_is(call, "value_or", 1) && is_empty) {
        TRY(view_call_answer(call, *call->arguments));
        return type_is_scalar(held) ? arithmetic_convert(&call->result, held) : NULL;
    }
    if (!view_call_is(call, "value", 0) && !view_call_is(call, "value_or", 1))
        return NULL;
    call->is_answered = true;
    return is_empty ? error_format("%s", viewed->no_target)
                    : value_follow(&viewed->summary, &call->result);
}

/* libc++ has moved the parts of an expected twice, to reuse their padding. */
static const char expected_flag[] = "_M_has_value|__has_val_|__repr_.__v.__has_val_";
static const char expected_value[] = "_M_val|__union_.__val_|__repr_.__v.__union_.__v.__val_";
static const char expected_error[] = "_M_unex|__union_.__unex_|__repr_.__v.__union_.__v.__unex_";

static bool summarize_expected(struct viewed *viewed, struct value *result)
{
    struct value held =
        value_part(&viewed->object, type_builtin(viewed->object.context->types, BUILTIN_VOID), 0);
    std_find(&viewed->object, expected_value, &held);
    std_member(viewed, expected_error);
    if (!read_flag(viewed, expected_flag))
        viewed->no_target = "the expected holds an error; error() gives it";
    *result = value_view_pointer_to(&held);
    return true;
}

static void write_expected(struct viewed *viewed, const struct value_writer *writer)
{
    struct value error = std_member(viewed, expected_error);
    if (!viewed->no_target) {
        write_target(viewed, writer);
        return;
    }
    buffer_append_string(writer->out, "unexpected(");
    writer->write(writer, &error);
    buffer_append_char(writer->out, ')');
}

static struct error *expected_method(struct viewed *viewed, struct view_call *call)
{
    if (!view_call_is(call, "error", 0))
        return optional_method(viewed, call);
    if (!viewed->no_target && !viewed->object.context->types_only)
        return error_format("the expected holds a value, and no error");
    return view_call_answer(call, std_member(viewed, expected_error));
}

/* For the views below, `summary` is what the object holds, and is its one field if it has any. */
static struct error *held_field(struct viewed *viewed, UNUSED uint64_t index, const char **name,
                                struct value *result)
{
    *name = viewed->view->data;
    *result = viewed->summary;
    return NULL;
}

enum { VARIANT_INDEX };

typedef ARRAY(struct type *) alternative_array;

/* The alternatives form a list of nested unions, and all start where those do. */
static struct value list_alternatives(struct viewed *viewed, alternative_array *types)
{
    struct value storage = std_member(viewed, "_M_u|__impl.__data"), rest = storage, head, held;
    while (types->count < MOST_ALTERNATIVES && std_find(&rest, "_M_first|__head", &head)) {
        struct type *type = std_find(&head, "_M_storage|__value", &held) ? held.type : NULL;
        if (!type || std_is(type, "__gnu_cxx::__aligned_membuf"))
            type = template_argument_type(head.type, std_is(head.type, "__variant_detail::__alt"));
        if (!type)
            break;
        ARRAY_PUSH(types, type);
        if (!std_find(&rest, "_M_rest|__tail", &rest))
            break;
    }
    viewed->is_unknown |=
        !types->count || template_argument_text(viewed->object.type, types->count);
    return storage;
}

static bool count_variant(struct viewed *viewed)
{
    AUTO_ARRAY alternative_array types = {0};
    struct value storage = list_alternatives(viewed, &types);
    struct value member = std_member(viewed, "_M_index|__impl.__index");
    uint64_t index = std_read(viewed, &member);
    bool is_valueless = number_extend(index, MAX(type_size(member.type), 1) * 8, true) == -1;
    viewed->state[VARIANT_INDEX] = is_valueless ? UINT64_MAX : index;
    if (!is_valueless && std_require(viewed, index < types.count)) {
        viewed->summary = value_part(&storage, types.items[index], 0);
        viewed->field_count = 1;
    }
    return true;
}

static void write_variant(struct viewed *viewed, const struct value_writer *writer)
{
    if (!viewed->field_count) {
        buffer_append_string(writer->out, "valueless");
        return;
    }
    if (std_is(viewed->summary.type, "monostate"))
        buffer_append_string(writer->out, "monostate");
    else
        writer->write(writer, &viewed->summary);
    buffer_format(writer->out, " <index %" PRIu64 ">", viewed->state[VARIANT_INDEX]);
}

static struct error *variant_method(struct viewed *viewed, struct view_call *call)
{
    uint64_t own = viewed->state[VARIANT_INDEX], wanted = 0;
    if (view_call_is(call, "index", 0))
        return view_call_answer_size(call, viewed, own);
    if (view_call_is(call, "valueless_by_exception", 0))
        return view_call_answer_bool(call, viewed, own == UINT64_MAX);
    if (!view_call_is(call, "std::get std::holds_alternative", 1))
        return NULL;
    AUTO_ARRAY alternative_array types = {0};
    struct value storage = list_alternatives(viewed, &types);
    if (types.count == 0)
        return NULL;
    TRY(std_choose(call->arguments, types.items, types.count, &wanted));
    if (!view_call_is(call, "std::get", 1))
        return view_call_answer_bool(call, viewed, wanted == own);
    if (wanted != own && !viewed->object.context->types_only)
        return error_of_kind(ERROR_NOT_FOUND, "the variant does not hold alternative %" PRIu64,
                             wanted);
    return view_call_answer(call, value_part(&storage, types.items[wanted], 0));
}

/* any and function erase the type of what they hold. It is a template argument of the class that
 * one of their function pointers leads into. */
enum { ERASED_CODE };

static struct type *class_of_code(struct viewed *viewed, uint64_t address)
{
    struct value_context *context = viewed->object.context;
    struct module *module = address ? process_module_at(context->process, address) : NULL;
    struct symbols *symbols = module_symbols(module);
    struct symbols_frame levels[SYMBOLS_MAX_FRAMES];
    Dwarf_Die class;
    viewed->state[ERASED_CODE] = address;
    if (!address || !std_require(viewed, module) || !symbols)
        return NULL;
    struct symbols_frame *function =
        &levels[symbols_resolve(symbols, address - module->bias, levels) - 1];
    if (!function->has_die)
        return NULL;
    Dwarf_Die declaration = die_origin(&function->die, true);
    if (!symbols_die_parent(&declaration, &class) ||
        !std_require(viewed, die_is_class(dwarf_tag(&class))))
        return NULL;
    return type_from_die(context->types, symbols, &class);
}

/* `storage` has the object itself, or a pointer to it. */
static void hold(struct viewed *viewed, struct type *type, const struct value *storage,
                 bool is_local)
{
    if (!type || viewed->is_unknown)
        return;
    struct value pointer = value_part(storage, type_pointer_to(type), 0);
    viewed->summary = is_local ? value_part(storage, type, 0)
                               : value_at(storage->context, type, std_read(viewed, &pointer));
    viewed->field_count = 1;
}

/* Returns false if it has written that the object is empty, or of a type that is not known. */
static bool check_erased(struct viewed *viewed, const struct value_writer *writer)
{
    if (!viewed->field_count)
        buffer_append_string(writer->out,
                             viewed->state[ERASED_CODE]
                                 ? "<no debug information gives the type that it holds>"
                                 : "empty");
    return viewed->field_count;
}

static bool count_any(struct viewed *viewed)
{
    struct value storage = std_member(viewed, "_M_storage|__s");
    struct type *manager = class_of_code(viewed, std_number(viewed, "_M_manager|__h"));
    bool is_local = manager && std_is(manager, "any::_Manager_internal __any_imp::_SmallHandler");
    if (manager && std_require(viewed, is_local || std_is(manager, "any::_Manager_external "
                                                                   "__any_imp::_LargeHandler")))
        hold(viewed, template_argument_type(manager, 0), &storage, is_local);
    return true;
}

static void write_typed(const struct value *value, const struct value_writer *writer)
{
    const char *name = declaration_name(type_bare(value->type));
    const char *character = std_is(value->type, "basic_string") ? strchr(name, '<') : NULL;
    buffer_append_char(writer->out, '(');
    text_append_safe(writer->out,
                     character && text_starts_with(character, "<char,") ? "std::string" : name);
    buffer_append_string(writer->out, ") ");
    writer->write(writer, value);
}

static void write_any(struct viewed *viewed, const struct value_writer *writer)
{
    if (check_erased(viewed, writer))
        write_typed(&viewed->summary, writer);
}

static struct error *any_method(struct viewed *viewed, struct view_call *call)
{
    if (view_call_is(call, "has_value", 0))
        return view_call_answer_bool(call, viewed, viewed->state[ERASED_CODE]);
    if (!view_call_is(call, "std::any_cast", 1) ||
        type_bare(call->arguments->type)->kind != TYPE_POINTER)
        return NULL;
    struct type *wanted = type_bare(type_bare(call->arguments->type)->target);
    wanted = wanted->kind == TYPE_REFERENCE ? wanted->target : wanted;
    if (viewed->object.context->types_only)
        return view_call_answer(call, value_at(viewed->object.context, wanted, 0));
    if (!viewed->field_count && viewed->state[ERASED_CODE])
        return error_of_kind(ERROR_UNAVAILABLE,
                             "no debug information gives the type that it holds");
    if (!viewed->field_count || !type_equal(viewed->summary.type, wanted))
        return error_of_kind(ERROR_NOT_FOUND, "the any holds %s",
                             viewed->field_count ? declaration_name(viewed->summary.type)
                                                 : "nothing");
    return view_call_answer(call, viewed->summary);
}

/* libstdc++ keeps a small target in the object if it can be copied as bytes. */
static bool is_stored_locally(struct type *handler, struct type *target,
                              const struct value *storage)
{
    ARRAY_FOREACH(base, type_members(handler))
        ARRAY_FOREACH(member, type_members(base->type))
            if (member->name && strcmp(member->name, "__stored_locally") == 0 &&
                dwarf_hasattr((Dwarf_Die *)&member->die, DW_AT_const_value))
                return die_constant((Dwarf_Die *)&member->die, DW_AT_const_value, 0);
    return type_size(target) <= type_size(storage->type) &&
           type_alignment(target) <= type_alignment(storage->type) && !object_is_nontrivial(target);
}

static void open_gnu_function(struct viewed *viewed)
{
    struct value storage = std_member(viewed, "_M_functor");
    uint64_t invoker = std_number(viewed, "_M_manager") ? std_number(viewed, "_M_invoker") : 0;
    struct type *handler = class_of_code(viewed, invoker);
    if (!handler || !std_require(viewed, std_is(handler, "_Function_handler")))
        return;
    struct type *target = template_argument_type(handler, 1);
    if (target && type_size(target))
        hold(viewed, target, &storage, is_stored_locally(handler, target, &storage));
}

/* libc++ points to an object that has a virtual table, and then the target. */
static void open_llvm_function(struct viewed *viewed)
{
    enum { CALL_SLOT = 6 }; /* of operator(), which no two types of target can share */
    uint64_t address = std_number(viewed, "__f_.__f_");
    if (!address)
        return;
    uint64_t table = std_fetch(viewed, address, sizeof table);
    struct type *holder =
        class_of_code(viewed, std_fetch(viewed, table + CALL_SLOT * sizeof table, sizeof table));
    if (!std_require(viewed, viewed->state[ERASED_CODE]) || !holder ||
        !std_require(viewed, std_is(holder, "__function::__func")))
        return;
    struct type *target = template_argument_type(holder, 0);
    if (!target)
        return;
    struct value storage = value_at(viewed->object.context, target,
                                    address + roundup(sizeof table, type_alignment(target)));
    hold(viewed, target, &storage, true);
}

static bool count_function(struct viewed *viewed)
{
    if (std_find(&viewed->object, "_M_invoker", &(struct value){0}))
        open_gnu_function(viewed);
    else
        open_llvm_function(viewed);
    return true;
}

/* A lambda's class has no name. Clang says where it is, and GCC at most where a capture is. */
static void write_lambda(const struct value *closure, const struct value_writer *writer)
{
    Dwarf_Die place = type_bare(closure->type)->die;
    DIE_FOREACH_CHILD(child, &type_bare(closure->type)->die)
        if (!dwarf_hasattr(&place, DW_AT_decl_line))
            place = child;
    const char *file = die_file_name(&place, DW_AT_decl_file);
    buffer_append_string(writer->out, file ? "lambda at " : "lambda");
    if (file) {
        text_append_safe(writer->out, strrchr(file, '/') ? strrchr(file, '/') + 1 : file);
        buffer_format(writer->out, ":%d", die_number(&place, DW_AT_decl_line));
    }
    if (type_members(closure->type)->count > 0) {
        buffer_append_char(writer->out, ' ');
        writer->write(writer, closure);
    }
}

static void write_function(struct viewed *viewed, const struct value_writer *writer)
{
    struct type *target = type_bare(viewed->summary.type);
    if (!check_erased(viewed, writer))
        return;
    if (target->kind != TYPE_STRUCT)
        writer->write(writer, &viewed->summary);
    else if (target->symbols &&
             (!target->name || text_starts_with(dwarf_diename(&target->die) ?: "", "<lambda")))
        write_lambda(&viewed->summary, writer);
    else
        write_typed(&viewed->summary, writer);
}

static struct error *function_method(struct viewed *viewed, struct view_call *call)
{
    bool is_set = viewed->state[ERASED_CODE];
    if (view_call_is(call, "operator bool", 0))
        return view_call_answer_bool(call, viewed, is_set);
    if (view_call_is(call, "operator== operator!=", 1) && type_is_scalar(call->arguments->type))
        return view_call_answer_order(call, viewed, is_set);
    return NULL;
}

#define HOLDER(field, open, write, answer)                                                         \
    VALUE_VIEW_RECORD, field, .child_count = open, .field_at = held_field, .text = write,          \
                              .method = answer

static const struct std_class classes[] = {
    {"optional", .view = {VALUE_VIEW_OPTIONAL, .summary = summarize_optional,
                          .text = write_optional, .method = optional_method}},
    {"expected", .view = {VALUE_VIEW_OPTIONAL, .summary = summarize_expected,
                          .text = write_expected, .method = expected_method}},
    {"variant", .view = {HOLDER("value", count_variant, write_variant, variant_method)}},
    {"any", .view = {HOLDER("value", count_any, write_any, any_method)}},
    {"function", .view = {HOLDER("target", count_function, write_function, function_method)}},
};
STD_CLASSES(classes);
