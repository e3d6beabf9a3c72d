#include "libcollector/environment.h"

#include "libcollector/library.h"

#include <string.h>

#define PRELOAD "LD_PRELOAD"

static const char *value_of(const char *variable, const char *name)
{
    size_t length = strlen(name);
    return strncmp(variable, name, length) == 0 && variable[length] == '=' ? variable + length + 1
                                                                           : NULL;
}

const char *environment_get(char *const *variables, const char *name)
{
    const char *value = NULL;
    for (; variables && *variables && !value; variables++)
        value = value_of(*variables, name);
    return value;
}

/* Where this library stands in a list of libraries to preload, or NULL. */
static const char *find_library(const char *list)
{
    const char *path = library.binding.path;
    while (list && *list) {
        size_t length = strcspn(list, ": ");
        if (length == strlen(path) && strncmp(list, path, length) == 0)
            return list;
        list += length + (list[length] != '\0');
    }
    return NULL;
}

static bool same_path(const char *one, const char *other)
{
    return one && other && strcmp(one, other) == 0;
}

size_t environment_space(char *const *variables, const char *events_path)
{
    const char *preload = environment_get(variables, PRELOAD);
    const char *named = environment_get(variables, CONTROL_EVENTS_VARIABLE);
    bool listed = find_library(preload);
    bool of_another_collector =
        named && !same_path(named, events_path) && !same_path(named, library.inherited_path);
    if (of_another_collector || (events_path ? listed && same_path(named, events_path) : !listed))
        return 0;
    size_t count = 0;
    while (variables && variables[count])
        count++;
    return (count + 3) * sizeof *variables + sizeof(PRELOAD "=:" CONTROL_EVENTS_VARIABLE "=") + 1 +
           strlen(library.binding.path) + (preload ? strlen(preload) : 0) +
           (events_path ? strlen(events_path) : 0);
}

/* Writes the list with the library added or removed, and returns its end. */
static char *write_preload(char *text, const char *list, bool wanted)
{
    const char *path = library.binding.path, *found = find_library(list);
    if (wanted && !found)
        text = stpcpy(stpcpy(text, path), *list ? ":" : "");
    if (wanted || !found)
        return stpcpy(text, list);
    const char *rest = found + strlen(path);
    size_t before = (size_t)(found - list);
    if (*rest)
        rest++;
    else if (before)
        before--;
    return stpcpy(mempcpy(text, list, before), rest);
}

char **environment_adapt(char *const *variables, const char *events_path, void *space)
{
    const char *preload = environment_get(variables, PRELOAD);
    char **adapted = space, **next = adapted;
    for (; variables && *variables; variables++)
        if (!value_of(*variables, PRELOAD) && !value_of(*variables, CONTROL_EVENTS_VARIABLE))
            *next++ = *variables;
    char *text = (char *)(next + 3), *list = stpcpy(text, PRELOAD "=");
    char *end = write_preload(list, preload ? preload : "", events_path);
    if (end != list)
        *next++ = text;
    if (events_path) {
        *next++ = end + 1;
        stpcpy(stpcpy(end + 1, CONTROL_EVENTS_VARIABLE "="), events_path);
    }
    *next = NULL;
    return adapted;
}
