#include "commands/print/screen_text.h"

#include "common/symbols/abbreviate.h"
#include "common/text.h"

#include <string.h>
#include <unistd.h>

static const char ellipsis[] = "...";

/* The start of the last two components of the path, with their slash; or the path. */
static const char *path_tail(const char *path, size_t length)
{
    const char *last = memrchr(path, '/', length);
    const char *before = last ? memrchr(path, '/', last - path) : NULL;
    return before && (size_t)(before - path) > strlen(ellipsis) ? before : path;
}

static char *shorten_paths(const char *text, bool drops_folders)
{
    AUTO_FREE char *folder = getcwd(NULL, 0);
    AUTO_FREE char *prefix = string_format("%s/", folder ?: "/");
    struct buffer out = {0};
    while (*text) {
        if (text_starts_with(text, prefix))
            text += strlen(prefix);
        size_t length = strcspn(text, " ");
        /* A Go function's name holds slashes too, but does not start like a path. */
        const char *kept = drops_folders && strchr("/.", *text) ? path_tail(text, length) : text;
        if (kept != text)
            buffer_append_string(&out, ellipsis);
        text += length + (text[length] == ' ');
        buffer_append(&out, kept, text - kept);
    }
    return buffer_take(&out);
}

/* What follows a function's name: " at FILE:LINE", or " (OBJECT)" where names are shared. */
static const char *find_suffix(const char *text)
{
    const char *place = strstr(text, " at "), *bracket = strrchr(text, '(');
    if (place)
        return place;
    bool is_label = bracket && bracket > text && bracket[-1] == ' ' &&
                    strchr(bracket, ')') == text + strlen(text) - 1;
    return is_label ? bracket - 1 : text + strlen(text);
}

static char *shorten_name(const char *text)
{
    const char *suffix = find_suffix(text);
    AUTO_FREE char *name = string_copy_part(text, suffix - text);
    AUTO_FREE char *brief = abbreviate_name(name);
    return string_format("%s%s", brief, suffix);
}

static bool is_inside_character(const char *at)
{
    return (*at & 0xc0) == 0x80;
}

/* No character takes more columns than bytes. */
static char *cut_middle(const char *text, size_t width)
{
    size_t kept = width - MIN(width, strlen(ellipsis));
    const char *from = text + kept / 2, *to = text + strlen(text) - (kept - kept / 2);
    while (from > text && is_inside_character(from))
        from--;
    while (is_inside_character(to))
        to++;
    return string_format("%.*s%s%s", (int)(from - text), text, ellipsis, to);
}

char *screen_text_fit(const char *text, size_t width)
{
    AUTO_FREE char *relative = shorten_paths(text, false);
    if (text_width(relative) <= width)
        return TAKE(relative);
    AUTO_FREE char *tails = shorten_paths(relative, true);
    if (text_width(tails) <= width)
        return TAKE(tails);
    AUTO_FREE char *brief = shorten_name(tails);
    return text_width(brief) <= width ? TAKE(brief) : cut_middle(brief, width);
}
