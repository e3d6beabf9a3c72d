#include "engine/type_outline.h"

#include "debugger/values/declaration.h"
#include "engine/session_state.h"

#include <dwarf.h>

static void add_enumerators(struct type *enumeration, struct type_outline *outline)
{
    Dwarf_Die child;
    Dwarf_Attribute attribute;
    if (!enumeration->symbols || dwarf_child(&enumeration->die, &child) != 0)
        return;
    do {
        struct outlined_member member = {.name = dwarf_diename(&child)};
        if (dwarf_tag(&child) == DW_TAG_enumerator &&
            dwarf_attr(&child, DW_AT_const_value, &attribute) &&
            type_attribute_is_constant(&attribute, &member.number))
            ARRAY_PUSH(&outline->members, member);
    } while (dwarf_siblingof(&child, &child) == 0);
}

struct error *session_outline_type(struct session *session, const char *text, bool looks_through,
                                   struct type_outline *result)
{
    AUTO_EXPRESSION struct expression *expression = NULL;
    struct scope scope = focus_scope(session);
    struct type *type;
    scope.convenience = session->user.convenience;
    TRY(expression_compile(&scope, text, &expression));
    TRY(expression_type(expression, focus_frame(session), &type));
    while (looks_through && (type->kind == TYPE_POINTER || type->kind == TYPE_REFERENCE ||
                             type->kind == TYPE_ARRAY || type->kind == TYPE_QUALIFIED))
        type = type->target;
    struct type *bare = type_complete(type);
    *result = (struct type_outline){
        declaration_of(type, ""),
        .size = bare->kind == TYPE_FUNCTION || bare->kind == TYPE_VOID ? 0 : type_size(type)};
    if (bare->kind == TYPE_ENUM)
        add_enumerators(bare, result);
    ARRAY_FOREACH(member, type_members(type))
        if (!member->is_hidden)
            ARRAY_PUSH(&result->members,
                       (struct outlined_member){member->name, declaration_of(member->type, ""),
                                                .is_base = member->is_base,
                                                .is_static = member->is_static});
    return NULL;
}

void type_outline_deinit(struct type_outline *outline)
{
    ARRAY_FOREACH(member, &outline->members)
        free(member->type);
    ARRAY_DEINIT(&outline->members);
    free(outline->name);
}
