/* C++'s casts, functional casts, and the operators that ask about types. */
#include "debugger/values/class_expression.h"

#include "common/symbols/demangle.h"
#include "common/symbols/names.h"
#include "common/symbols/spelling.h"
#include "common/text.h"
#include "debugger/values/class_call.h"
#include "debugger/values/declaration.h"
#include "debugger/values/language.h"
#include "debugger/values/object.h"

#include "debugger/values/subobject.h"

#include "debugger/values/type_identity.h"
#include "debugger/values/value_view.h"

enum { LONGEST_TYPE_NAME = 1 << 16 };

static const char type_info[] = "std::type_info";

static bool are_related(struct type *a, struct type *b)
{
    return type_same(a, b) || subobject_is_base(a, b) || subobject_is_base(b, a);
}

static struct error *cast_dynamically(struct value *value, struct type *type)
{
    struct type *to = type_bare(type);
    struct value object = *value;
    uint64_t address;
    if (to->kind == TYPE_POINTER) {
        TRY(arithmetic_load(value));
        if (type_bare(value->type)->kind != TYPE_POINTER)
            return error_format("dynamic_cast to a pointer needs a pointer");
        TRY(value_follow(value, &object));
    }
    bool is_void = to->kind == TYPE_POINTER && type_bare(to->target)->kind == TYPE_VOID;
    if ((to->kind != TYPE_POINTER && to->kind != TYPE_REFERENCE) || !type_is_class(object.type) ||
        !(is_void || type_is_class(to->target)))
        return error_format("dynamic_cast converts pointers or references to classes");
    if (type_same(object.type, to->target) || subobject_is_base(object.type, to->target))
        return arithmetic_convert(value, type);
    if (!object_is_polymorphic(object.type))
        return error_format(
            "dynamic_cast cannot tell what a %s is part of: no virtual method of it is described",
            declaration_name(object.type));
    TRY(value_address(&object, &address));
    if (address)
        TRY(subobject_cast_dynamically(&object, to->target, &address));
    if (!address && to->kind == TYPE_REFERENCE && !value->context->types_only)
        return error_format("dynamic_cast fails: the object is not part of a %s",
                            declaration_name(to->target));
    *value = to->kind == TYPE_POINTER ? value_of_integer(value->context, type, address)
                                      : value_at(value->context, to->target, address);
    return NULL;
}

static struct error *reinterpret(struct value *value, struct type *type)
{
    uint64_t address;
    if (type_bare(type)->kind == TYPE_REFERENCE) {
        TRY(value_address(value, &address));
        *value = value_at(value->context, type_referred(type), address);
        return NULL;
    }
    /* A pointer that passes through `void *` is not moved to a base or derived class. */
    struct type *plain = type_pointer_to(type_builtin(value->context->types, BUILTIN_VOID));
    return arithmetic_convert(value, plain) ?: arithmetic_convert(value, type);
}

static struct error *cast_to_class(const struct evaluation *evaluation, struct viewpoint *view,
                                   struct value *value, struct type *class)
{
    struct value source = *value;
    struct overload_call call = {view, declaration_name(class), NULL, &source, .count = 1};
    if (!type_same(value->type, class) && !subobject_is_base(value->type, class))
        return class_call_construct(evaluation, &call, class, value);
    /* The object stands for its copy until a method needs one. */
    bool is_base = !type_same(value->type, class);
    TRY(subobject_convert(value, class));
    value->type = class;
    value->is_base = is_base;
    value->needs_copy = is_base;
    return NULL;
}

static struct error *cast_statically(const struct evaluation *evaluation, bool is_checked,
                                     struct type *type, struct value *value)
{
    struct type *from = type_bare(value->type), *to = type_referred(type);
    bool is_reference = to != type;
    if (is_checked && from->kind == TYPE_POINTER && type_bare(to)->kind == TYPE_POINTER &&
        type_is_class(from->target) && type_is_class(type_bare(to)->target) &&
        !are_related(from->target, type_bare(to)->target) &&
        !type_complete(from->target)->is_incomplete &&
        !type_complete(type_bare(to)->target)->is_incomplete)
        return error_format("static_cast cannot convert %s to %s; use dynamic_cast",
                            declaration_name(from), declaration_name(type));
    if (from->kind == TYPE_UNKNOWN || !(is_reference || type_is_class(from) || type_is_class(to)))
        return arithmetic_convert(value, type);
    struct viewpoint *view = viewpoint_home(evaluation->context->types);
    struct conversion conversion = conversion_find(view, value, type, ALLOW_EXPLICIT);
    const struct value_view *shown = value_view_of_type(from);
    if (conversion.rank == CONVERSION_USER && !(shown && type_bare(to)->kind == TYPE_BOOL))
        TRY(class_call_conversion(evaluation, &conversion, value));
    if (!is_reference)
        return type_is_class(to) ? cast_to_class(evaluation, view, value, to)
                                 : arithmetic_convert(value, to);
    /* Such a reference binds to a converted copy. */
    bool is_copy = conversion.rank <= CONVERSION_STANDARD && type_bare(to)->kind != TYPE_STRUCT &&
                   !type_same(from, to);
    return arithmetic_convert(value, is_copy || value->place != VALUE_IN_MEMORY ? to : type);
}

struct error *class_cast(const struct evaluation *evaluation, const struct syntax_node *node,
                         struct type *type, struct value *value)
{
    const char *keyword = node->text ?: "";
    TRY(class_call_select(evaluation, value, type));
    if (strcmp(keyword, "dynamic_cast") == 0)
        TRY(cast_dynamically(value, type));
    else if (strcmp(keyword, "reinterpret_cast") == 0)
        TRY(reinterpret(value, type));
    else
        TRY(cast_statically(evaluation, *keyword, type, value));
    value->is_rvalue |= type_is_rvalue_reference(type);
    return NULL;
}

struct error *class_evaluate_construction(const struct evaluation *evaluation,
                                          const struct syntax_node *node, struct value *result)
{
    struct value_context *context = evaluation->context;
    struct value arguments[OVERLOAD_MAX_ARGUMENTS];
    struct overload_call call = {viewpoint_home(context->types), declaration_name(node->type), NULL,
                                 .arguments = arguments};
    for (const struct syntax_node *one = node->operands[1]; one; one = one->next) {
        if (call.count == OVERLOAD_MAX_ARGUMENTS)
            return error_format("a call can pass at most %d arguments", OVERLOAD_MAX_ARGUMENTS);
        TRY(class_call_argument(evaluation, one, &arguments[call.count++]));
    }
    if (call.count == 1) {
        *result = *arguments;
        TRY(class_cast(evaluation, node, node->type, result));
        result->needs_copy = type_is_class(node->type) && !result->is_fresh;
        return NULL;
    }
    if (type_is_class(node->type))
        return class_call_construct(evaluation, &call, node->type, result);
    if (call.count > 1 || !type_is_scalar(node->type))
        return error_format("%s is made from one value", call.name);
    *result = value_of_integer(context, node->type, 0);
    return NULL;
}

struct error *class_evaluate_move(const struct evaluation *evaluation,
                                  const struct syntax_node *node, struct value *result)
{
    TRY(evaluate_node(evaluation, node->operands[0], result));
    result->is_rvalue = true;
    return NULL;
}

struct error *class_evaluate_alignof(const struct evaluation *evaluation,
                                     const struct syntax_node *node, struct value *result)
{
    struct value_context *context = evaluation->context;
    TRY(evaluate_type_only(evaluation, node->operands[0], result));
    struct type *type = type_complete(result->type);
    if (type->kind == TYPE_UNKNOWN || (type->kind == TYPE_STRUCT && type_lacks_size(type)))
        return error_of_kind(ERROR_UNAVAILABLE, "the alignment of %s is not known",
                             declaration_name(result->type));
    *result = value_of_integer(context, type_builtin(context->types, BUILTIN_UNSIGNED_LONG),
                               type_alignment(result->type));
    return NULL;
}

/* The library's own description is seldom in the program, and its layout is fixed by the ABI. */
static struct type *information_type(struct viewpoint *view)
{
    const void **known = viewpoint_memo(view, NULL, type_info);
    if (*known)
        return (struct type *)*known;
    struct type *text = type_qualified(type_builtin(view->types, BUILTIN_CHAR), QUALIFIER_CONST);
    struct type class = {.kind = TYPE_STRUCT,
                         .language = language_of_overloading(),
                         .name = type_info,
                         .size = 2 * sizeof(uint64_t)};
    ARRAY_PUSH(&class.members, (struct member){"__name", type_pointer_to(text), .bit_offset = 64});
    arena_adopt(&view->types->memory, class.members.items);
    return (struct type *)(*known = type_create(view->types, &class));
}

struct information_search {
    const char *type;
    uint64_t address;
};

static bool is_information(const struct symbols_symbol *symbol, void *context)
{
    static const char prefix[] = "typeinfo for ";
    struct information_search *search = context;
    if (!text_starts_with(symbol->name, "_ZTI"))
        return false;
    AUTO_FREE char *name = demangle(symbol->name, true);
    AUTO_FREE char *type =
        spelling_of_type(name + (text_starts_with(name, prefix) ? strlen(prefix) : 0), NULL, NULL);
    search->address = symbol->address;
    return strcmp(type, search->type) == 0;
}

static struct error *find_information(struct viewpoint *view, struct type *type, uint64_t *address)
{
    AUTO_FREE char *spelled = viewpoint_spell(view, type);
    struct information_search search = {.type = spelled};
    struct process *process = view->types->process;
    for (struct module *module = process ? process->modules : NULL; module; module = module->next) {
        struct symbols *symbols = module_searchable_symbols(module);
        if (symbols && symbols_visit_symbols(symbols, is_information, &search)) {
            *address = search.address + module->bias;
            return NULL;
        }
    }
    return error_of_kind(ERROR_UNAVAILABLE, "the program holds no std::type_info for %s",
                         declaration_name(type));
}

/* In the Itanium ABI, the word in front of a virtual table's methods points to the information. */
struct error *class_evaluate_typeid(const struct evaluation *evaluation,
                                    const struct syntax_node *node, struct value *result)
{
    struct value_context *context = evaluation->context;
    struct viewpoint *view = viewpoint_home(context->types);
    const struct syntax_node *operand = node->operands[0];
    struct value object;
    TRY(evaluate_type_only(evaluation, operand, &object));
    *result = value_at(context, information_type(view), 0);
    if (context->types_only)
        return NULL;
    if (operand->kind != NODE_TYPE && type_complete(object.type)->is_incomplete &&
        type_is_class(object.type) && !type_size(object.type))
        return error_of_kind(ERROR_UNAVAILABLE, "no debug information defines %s",
                             declaration_name(object.type));
    if (operand->kind == NODE_TYPE || !object_is_polymorphic(object.type))
        return find_information(view, object.type, &result->offset);
    TRY(evaluate_node(evaluation, operand, &object));
    TRY(object_table_entry(&object, UINT64_MAX, result));
    return result->offset
               ? NULL
               : error_of_kind(ERROR_UNAVAILABLE, "the class was compiled with -fno-rtti");
}

static bool is_information_value(const struct value *value)
{
    return value && strcmp(type_bare(value->type)->name ?: "", type_info) == 0;
}

/* A star in front of the name marks a type that is private to its unit, and equals no other. */
static struct error *read_name(const struct value *information, struct value *name,
                               bool *is_private)
{
    struct value_context *context = information->context;
    struct type *text = type_members(information_type(viewpoint_home(context->types)))->items->type;
    struct value pointer = value_part(information, text, sizeof(uint64_t));
    char first;
    TRY(value_follow(&pointer, name));
    TRY(value_read(name, &first, 1));
    *is_private = first == '*';
    name->offset += *is_private;
    return NULL;
}

static struct error *have_same_text(struct value a, struct value b, bool *is_same)
{
    char one = 1, other = 1;
    for (size_t i = 0; i < LONGEST_TYPE_NAME && one && one == other; i++, a.offset++, b.offset++) {
        TRY(value_read(&a, &one, 1));
        TRY(value_read(&b, &other, 1));
    }
    *is_same = one == other;
    return NULL;
}

struct error *class_type_information(const char *name, const struct value *object,
                                     const struct value *other, bool *is_done, struct value *result)
{
    struct value_context *context = object->context;
    struct value own_name, other_name;
    bool is_equality = strcmp(name, "operator==") == 0, is_private, is_other_private, is_same;
    *is_done =
        is_information_value(object) &&
        (other ? is_information_value(other) && (is_equality || strcmp(name, "operator!=") == 0)
               : strcmp(name, "name") == 0);
    if (!*is_done)
        return NULL;
    TRY(read_name(object, &own_name, &is_private));
    if (!other) {
        *result = value_of_integer(context, type_pointer_to(own_name.type), own_name.offset);
        return NULL;
    }
    TRY(read_name(other, &other_name, &is_other_private));
    TRY(have_same_text(own_name, other_name, &is_same));
    is_same &= own_name.offset == other_name.offset || !(is_private || is_other_private);
    *result = value_of_integer(context, type_builtin(context->types, BUILTIN_BOOL),
                               is_same == is_equality);
    return NULL;
}

struct error *class_declared_type(struct type_pool *types, const struct syntax_node *node,
                                  bool is_in_parentheses, struct type **result)
{
    CLEANUP(value_context_deinit) struct value_context context = class_probing_context(types);
    struct value value;
    TRY(evaluate_as_declared(&(struct evaluation){.context = &context}, node, &value));
    if (value.type->pool != types)
        return error_format("the type of this expression cannot be named");
    bool is_declared =
        node->kind == NODE_CALL ||
        (!is_in_parentheses && (node->kind == NODE_NAME || node->kind == NODE_MEMBER));
    *result = is_declared || conversion_is_rvalue(&value) ? value.type
                                                          : type_reference_to(value.type, false);
    return NULL;
}
