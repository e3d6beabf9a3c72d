#include "common/symbols/demangle.h"

#include <ctype.h>
#include <libiberty/demangle.h>
#include <stdlib.h>
#include <string.h>

#include "common/memory.h"

static const char *const clone_words[] = {"cold",     "isra",       "part", "constprop",
                                          "lto_priv", "localalias", "llvm", "specialized",
                                          "__uniq",   "__part",     NULL};
/* Other languages have dots in ordinary names, so these count only in mangled ones. */
static const char *const coroutine_words[] = {"actor", "resume", "destroy", "cleanup", NULL};

bool demangle_is_mangled(const char *linked_name)
{
    return linked_name[0] == '_' && (linked_name[1] == 'Z' || linked_name[1] == 'R');
}

static bool is_one_of(const char *const *words, const char *text, size_t length)
{
    for (; *words; words++)
        if (strlen(*words) == length && memcmp(*words, text, length) == 0)
            return true;
    return false;
}

/* The length of the first `length` bytes of `name` without a final ".WORD" or ".WORD.NUMBER". */
static size_t without_suffix(const char *name, size_t length)
{
    size_t end = length;
    while (end > 0 && isdigit((unsigned char)name[end - 1]))
        end--;
    end = end < length && end > 1 && name[end - 1] == '.' ? end - 1 : length;
    const char *dot = memrchr(name, '.', end);
    if (!dot)
        return end; /* A bare number, as on a nested function or a static local variable. */
    size_t word_length = (size_t)(name + end - dot) - 1;
    bool is_suffix =
        is_one_of(clone_words, dot + 1, word_length) ||
        (demangle_is_mangled(name) && is_one_of(coroutine_words, dot + 1, word_length));
    return is_suffix && dot > name ? (size_t)(dot - name) : length;
}

static size_t stem_length(const char *name)
{
    size_t length = strlen(name);
    for (size_t shorter; (shorter = without_suffix(name, length)) < length;)
        length = shorter;
    return length;
}

char *demangle(const char *linked_name, bool with_parameters)
{
    char *stem = string_copy_part(linked_name, stem_length(linked_name));
    int options = DMGL_AUTO | DMGL_ANSI | (with_parameters ? DMGL_PARAMS | DMGL_RET_DROP : 0);
    char *name = demangle_is_mangled(stem) ? cplus_demangle(stem, options) : NULL;
    if (!name)
        return stem;
    free(stem);
    return name;
}

bool demangle_is_fragment(const char *linked_name)
{
    const char *suffixes = linked_name + stem_length(linked_name);
    return strstr(suffixes, ".cold") || strstr(suffixes, "part.");
}

bool demangle_is_specialized(const char *linked_name)
{
    const char *suffixes = linked_name + stem_length(linked_name);
    return demangle_is_fragment(linked_name) || strstr(suffixes, ".isra") ||
           strstr(suffixes, ".constprop") || strstr(suffixes, ".specialized");
}

enum demangle_variant demangle_variant(const char *linked_name)
{
    AUTO_FREE char *stem = string_copy_part(linked_name, stem_length(linked_name));
    const char *suffixes = linked_name + strlen(stem);
    if (demangle_is_fragment(linked_name) || strstr(suffixes, ".isra") ||
        strstr(suffixes, ".constprop") || strstr(suffixes, ".specialized"))
        return VARIANT_OTHER;
    enum gnu_v3_ctor_kinds constructor = is_gnu_v3_mangled_ctor(stem);
    enum gnu_v3_dtor_kinds destructor = is_gnu_v3_mangled_dtor(stem);
    if (constructor == gnu_v3_base_object_ctor || destructor == gnu_v3_base_object_dtor)
        return VARIANT_BASE;
    return constructor > gnu_v3_complete_object_ctor ||
                   (destructor && destructor != gnu_v3_complete_object_dtor)
               ? VARIANT_OTHER
               : VARIANT_WHOLE;
}
