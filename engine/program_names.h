/* The names that the program defines: finding, completing and correcting them. */
#pragma once

#include "engine/session.h"

enum definition_kind {
    DEFINITION_VARIABLE,
    DEFINITION_FUNCTION,
    DEFINITION_ENUMERATOR,
    DEFINITION_TYPE,
    DEFINITION_NAMESPACE,
    DEFINITION_MEMBER, /* of the object that the current method belongs to */
};

/* Where a name is defined. Its texts last while the module stays loaded, except that `name` may be
 * the string that the caller passed. */
struct definition {
    enum definition_kind kind;
    const char *module;
    const char *file;     /* NULL without debug information */
    const char *function; /* NULL unless it is local */
    const char *name;
};

typedef ARRAY(struct definition) definition_array;

/* What `name` means in the current scope. False if it means nothing there. */
bool session_resolve_name(struct session *session, const char *name, struct definition *result);

/* Appends everything that has the name, in every module, each once. */
MUST_USE struct error *session_find_definitions(struct session *session, const char *name,
                                                definition_array *found);

enum name_class { NAMES_FUNCTIONS, NAMES_FILES, NAMES_EXPRESSIONS, NAMES_SYSCALLS };

/* Offers names that may complete `prefix`, each as the whole of what it would become. An
 * expression may end in a member access. Only the program and the current module are searched. */
void session_complete(struct session *session, enum name_class class, const char *prefix,
                      void (*offer)(const char *word, void *context), void *context);

/* The program's function or source file whose name is nearest to `typed`, or NULL if none is near.
 * The caller frees it. */
char *session_nearest_name(struct session *session, enum name_class class, const char *typed);
