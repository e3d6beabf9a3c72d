#include "debugger/values/template_arguments.h"

#include "common/symbols/die.h"

#include <ctype.h>

size_t template_argument_length(const char *text)
{
    size_t length = 0;
    for (int depth = 0; text[length] && (depth > 0 || !strchr(",>", text[length])); length++)
        depth += (strchr("<([", text[length]) != NULL) - (strchr(">)]", text[length]) != NULL);
    return length;
}

const char *template_argument_text(struct type *class, size_t index)
{
    const char *text = strchr(type_bare(class)->name ?: "", '<');
    for (; text && index > 0; index--) {
        text += 1 + template_argument_length(text + 1);
        text = *text == ',' ? text : NULL;
    }
    return text ? text + 1 + strspn(text + 1, " ") : NULL;
}

/* The arguments of a parameter pack count one by one. */
static bool find_parameter(Dwarf_Die *parent, size_t *index, Dwarf_Die *result)
{
    DIE_FOREACH_CHILD(child, parent) {
        int tag = dwarf_tag(&child);
        *result = child;
        if (tag == DW_TAG_GNU_template_parameter_pack && dwarf_tag(parent) != tag &&
            find_parameter(&child, index, result))
            return true;
        if ((tag == DW_TAG_template_type_parameter || tag == DW_TAG_template_value_parameter ||
             tag == DW_TAG_GNU_template_template_param) &&
            (*index)-- == 0)
            return true;
    }
    return false;
}

bool template_argument_number(struct type *class, size_t index, uint64_t *result)
{
    const char *text = template_argument_text(class, index);
    Dwarf_Die parameter;
    if (text && isdigit((unsigned char)*text)) {
        *result = strtoull(text, NULL, 10);
        return true;
    }
    class = type_complete(class);
    if (!class->symbols || !find_parameter(&class->die, &index, &parameter))
        return false;
    *result = die_constant(&parameter, DW_AT_const_value, 0);
    return dwarf_hasattr(&parameter, DW_AT_const_value);
}

struct type *template_argument_type(struct type *class, size_t index)
{
    Dwarf_Die parameter;
    size_t left = index;
    class = type_bare(class);
    /* Clang gives the arguments of some classes that it only declares. */
    if (!class->symbols || !find_parameter(&class->die, &left, &parameter)) {
        if (type_complete(class) == class)
            return NULL;
        class = type_complete(class);
        if (!find_parameter(&class->die, &index, &parameter))
            return NULL;
    }
    return dwarf_tag(&parameter) == DW_TAG_template_type_parameter
               ? type_of_die(class->pool, class->symbols, &parameter)
               : NULL;
}
