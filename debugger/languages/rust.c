#include "common/symbols/die.h"
#include "debugger/languages/c.h"

/* An enumeration with data is a structure whose members depend on a tag, which is not decoded. */
static void adjust_type(struct type *type)
{
    if (type->kind != TYPE_STRUCT)
        return;
    DIE_FOREACH_CHILD(child, &type->die)
        if (dwarf_tag(&child) == DW_TAG_variant_part)
            type->kind = TYPE_OPAQUE;
}

static const struct language rust = {
    .codes = {DW_LANG_Rust},
    C_SYNTAX,
    .adjust_type = adjust_type,
};
REGISTRY_ADD(languages, rust);
