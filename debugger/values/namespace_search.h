/* The search for one component of a C++ name in namespaces. */
#pragma once

#include "debugger/values/viewpoint.h"

enum scoped_wanted {
    SCOPED_ANY,
    SCOPED_QUALIFIER, /* a namespace or a type, as in front of `::` */
    SCOPED_TAG,       /* a class or an enumeration */
    SCOPED_FUNCTION,  /* one that is not a member of a class */
};

enum scoped_reach {
    REACH_UNIT,   /* what the compiler can have seen: the unit's names, and external ones */
    REACH_MODULE, /* also what is private to the module's other units */
    REACH_EVERYWHERE,
};

struct found_entity {
    struct binding binding;
    bool is_in_unit;
    const char *linked_name; /* of an external function */
};

struct namespace_search {
    struct viewpoint *view;
    struct name_pattern pattern;
    enum scoped_wanted wanted;
    enum scoped_reach reach;
    bool is_qualified;

    /* Private. */
    ARRAY(struct found_entity) found;
    ARRAY(const char *) visited;
};

void namespace_search_deinit(struct namespace_search *search);

/* Adds what `die`, an entry of the unit, declares under the name. Returns whether it does. */
bool namespace_search_entry(struct namespace_search *search, Dwarf_Die *die);

/* Adds the members of the namespace `path`, and of the inline and anonymous ones in it. */
void namespace_search_members(struct namespace_search *search, const char *path);

/* The same; but if it has none, those of the namespaces that it uses. */
void namespace_search_qualified(struct namespace_search *search, const char *path);

/* What has been added, as one binding: a chain of overloads, or one with a `problem` if the name is
 * ambiguous. False if there is nothing. */
bool namespace_search_result(struct namespace_search *search, struct binding *result);
