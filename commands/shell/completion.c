/* Finds the candidates for tab completion, by asking the command being typed. */
#include <dirent.h>
#include <sys/stat.h>

#include "commands/shell/shell_state.h"
#include "common/text.h"

static bool has_control_character(const char *text)
{
    for (; *text; text++)
        if ((unsigned char)*text < ' ' || *text == '\x7f')
            return true;
    return false;
}

void completion_offer(struct completion *completion, const char *candidate)
{
    if (*candidate && text_starts_with(candidate, completion->prefix) &&
        !has_control_character(candidate))
        words_add(completion->matches, candidate);
}

void completion_offer_words(struct completion *completion, const char *words)
{
    AUTO_FREE char *copy = string_copy(words);

    for (char *rest = copy; rest;)
        completion_offer(completion, strsep(&rest, " |"));
}

/* `name` with a backslash before each character that is special in the command language. */
static char *escape_file_name(const char *name)
{
    char *escaped = memory_allocate(2 * strlen(name) + 1);

    for (char *out = escaped; *name; *out++ = *name++)
        if (strchr(" ;#'\"\\$<>{}*?[", *name))
            *out++ = '\\';
    return escaped;
}

void completion_files(struct shell *shell, struct completion *completion)
{
    const char *slash = strrchr(completion->prefix, '/');
    const char *base = slash ? slash + 1 : completion->prefix;
    AUTO_FREE char *typed_folder = string_copy_part(completion->prefix, base - completion->prefix);
    AUTO_WORDS struct words path = {0};

    words_split(&path, shell, typed_folder, 0);

    DIR *folder = opendir(path.count > 0 ? path.items[0] : ".");
    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        struct stat status;

        if (entry->d_name[0] == '.' && base[0] != '.')
            continue;

        bool is_folder =
            fstatat(dirfd(folder), entry->d_name, &status, 0) == 0 && S_ISDIR(status.st_mode);
        AUTO_FREE char *name = escape_file_name(entry->d_name);
        AUTO_FREE char *candidate =
            string_format("%s%s%s", typed_folder, name, is_folder ? "/" : "");
        completion_offer(completion, candidate);
    }
    if (folder)
        closedir(folder);
}

void shell_complete_names(struct shell *shell, struct completion *completion)
{
    for (const struct command_name *entry = shell->names; entry; entry = entry->hh.next)
        completion_offer(completion, entry->name);
    for (const struct shell_definition *alias = shell->aliases; alias; alias = alias->hh.next)
        completion_offer(completion, alias->name);
    for (const struct user_function *own = shell->functions; own; own = own->hh.next)
        completion_offer(completion, own->name);
}

void shell_complete(struct shell *shell, const struct completion *completion, int first)
{
    struct completion inner = *completion;
    const struct command *command;

    inner.argc -= first;
    inner.argv += first;
    if (inner.argc <= 0) {
        shell_complete_names(shell, &inner);
        return;
    }
    error_destroy(shell_find_command(shell, inner.argv[0], &command));
    if (command && command->complete)
        command->complete(shell, &inner);
}

/* The start of the text that follows the last unescaped character of `separators`. */
static const char *after_last(const char *text, const char *separators)
{
    const char *start = text;

    for (; *text; text++) {
        if (text[0] == '\\' && text[1])
            text++;
        else if (strchr(separators, *text))
            start = text + 1;
    }
    return start;
}

static void add_distinct(struct words *result, struct words *words)
{
    if (words->count > 1)
        qsort(words->items, words->count, sizeof *words->items, text_compare_items);
    for (int i = 0; i < words->count; i++)
        if (i == 0 || strcmp(words->items[i - 1], words->items[i]) != 0)
            words_add(result, words->items[i]);
}

size_t completion_for_line(struct shell *shell, const char *line, struct words *candidates)
{
    const char *start = after_last(line, ";{");
    start += strspn(start, " \t");

    struct slice name = {start, syntax_name_length(start)};
    bool is_expression = shell_flags_of(shell, name) & COMMAND_RAW;
    const char *prefix = after_last(start, is_expression ? " \t\"(*&+,=!<[" : " \t<>");

    AUTO_FREE char *typed_name = string_copy_part(name.start, name.length);
    const char *alias = prefix > start ? definition_get(shell->aliases, typed_name) : NULL;
    const char *arguments = alias ? start + name.length : start;
    AUTO_FREE char *before = string_format(
        "%s%.*s", alias ?: "", (int)(prefix > arguments ? prefix - arguments : 0), arguments);
    AUTO_WORDS struct words matches = {0};
    AUTO_WORDS struct words words = {0};

    words_split(&words, shell, before, 0);

    struct completion completion = {words.count, words.items, prefix, &matches};
    if (words.count == 0)
        shell_complete_names(shell, &completion);
    else
        shell_complete(shell, &completion, 0);
    add_distinct(candidates, &matches);
    return strlen(prefix);
}
