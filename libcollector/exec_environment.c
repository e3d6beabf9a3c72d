#include "libcollector/exec_environment.h"

#include "libcollector/core/library_state.h"

#include <string.h>

#define PRELOAD "LD_PRELOAD"
#define SEARCH "LD_LIBRARY_PATH"

/* Four variables and the null pointer. */
enum { ADDED_SLOTS = 5 };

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

/* Where the first `length` bytes of `item` stand in a list, or NULL. */
static const char *find_item(const char *list, const char *separators, const char *item,
                             size_t length)
{
    while (list && *list) {
        size_t listed = strcspn(list, separators);
        if (listed == length && strncmp(list, item, length) == 0)
            return list;
        list += listed + (list[listed] != '\0');
    }
    return NULL;
}

/* The loader splits LD_PRELOAD at spaces. So if the path has one, only the file's name is listed
 * there, and its folder goes into LD_LIBRARY_PATH. */
static const char *preload_name(void)
{
    const char *path = library.binding.path;
    return strchr(path, ' ') ? strrchr(path, '/') + 1 : path;
}

static const char *find_library(const char *list)
{
    return find_item(list, ": ", preload_name(), strlen(preload_name()));
}

/* The length of the library's folder if the search path needs it and lacks it; otherwise 0. */
static size_t missing_folder_length(char *const *variables)
{
    const char *path = library.binding.path, *name = preload_name();
    if (name == path)
        return 0;
    size_t length = (size_t)(name - path) - 1;
    return find_item(environment_get(variables, SEARCH), ":;", path, length) ? 0 : length;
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
    char filters[SANDBOX_TEXT_SIZE];
    sandbox_describe(filters);
    bool is_ready = listed && same_path(named, events_path) && !missing_folder_length(variables) &&
                    same_path(environment_get(variables, CONTROL_FILTERS_VARIABLE) ?: "", filters);
    if (of_another_collector || (events_path ? is_ready : !listed))
        return 0;
    size_t count = 0;
    while (variables && variables[count])
        count++;
    return (count + ADDED_SLOTS) * sizeof *variables + sizeof(PRELOAD "=:") + sizeof(SEARCH "=:") +
           sizeof(CONTROL_EVENTS_VARIABLE "=") + sizeof(CONTROL_FILTERS_VARIABLE "=") +
           sizeof filters + strlen(library.binding.path) + strlen(preload ?: "") +
           strlen(environment_get(variables, SEARCH) ?: "") + strlen(events_path ?: "");
}

/* Writes the list with the library added or removed, and returns its end. */
static char *write_preload(char *text, const char *list, bool wanted)
{
    const char *path = preload_name(), *found = find_library(list);
    if (wanted && !found)
        text = stpcpy(stpcpy(text, path), *list ? ":" : "");
    if (wanted || !found)
        return stpcpy(text, list);
    const char *after = found + strlen(path);
    size_t before = (size_t)(found - list);
    if (*after)
        after++;
    else if (before)
        before--;
    return stpcpy(mempcpy(text, list, before), after);
}

/* Writes the search path with the library's folder last, and returns its end. */
static char *write_search(char *text, const char *list, size_t folder_length)
{
    text = stpcpy(stpcpy(stpcpy(text, SEARCH "="), list), *list ? ":" : "");
    return stpcpy(mempcpy(text, library.binding.path, folder_length), "");
}

char **environment_adapt(char *const *variables, const char *events_path, void *space)
{
    const char *preload = environment_get(variables, PRELOAD) ?: "";
    const char *search = environment_get(variables, SEARCH) ?: "";
    size_t folder_length = events_path ? missing_folder_length(variables) : 0;
    char **adapted = space, **next = adapted;
    for (; variables && *variables; variables++)
        if (!value_of(*variables, PRELOAD) && !value_of(*variables, CONTROL_EVENTS_VARIABLE) &&
            !value_of(*variables, CONTROL_FILTERS_VARIABLE) &&
            !(folder_length && value_of(*variables, SEARCH)))
            *next++ = *variables;
    char *text = (char *)(next + ADDED_SLOTS), *list = stpcpy(text, PRELOAD "=");
    char *end = write_preload(list, preload, events_path);
    if (end != list)
        *next++ = text;
    if (folder_length) {
        *next++ = end + 1;
        end = write_search(end + 1, search, folder_length);
    }
    if (events_path) {
        *next++ = end + 1;
        end = stpcpy(stpcpy(end + 1, CONTROL_EVENTS_VARIABLE "="), events_path);
    }
    if (events_path && library.sandbox.filter_count) {
        *next++ = end + 1;
        sandbox_describe(stpcpy(end + 1, CONTROL_FILTERS_VARIABLE "="));
    }
    *next = NULL;
    return adapted;
}
