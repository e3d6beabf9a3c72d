#include "commands/shell/options.h"

#include "commands/shell/terminal.h"
#include "common/file.h"
#include "common/log.h"
#include "common/os/child.h"
#include "common/text.h"

#include <ctype.h>
#include <locale.h>
#include <unistd.h>

enum { LARGEST_CONFIG = 1 << 20 };

static struct error *set_buildid_dir(struct options *options, const char *folder)
{
    const char *home = getenv("HOME");

    if (*folder == '\0')
        return error_format("the build-ID cache needs a folder, but the name is empty");
    free(options->buildid_dir);
    if (home && text_starts_with(folder, "~/"))
        options->buildid_dir = path_join(home, folder + 2);
    else
        options->buildid_dir = string_copy(folder);
    return NULL;
}

/* Removes the quotes around a value, or the comment after it. */
static struct error *clean_value(char **value)
{
    char *text = *value;

    if (*text == '"' || *text == '\'') {
        char *end = strchr(text + 1, *text);

        if (!end)
            return error_of_kind(ERROR_USAGE, "unmatched %c; add the closing one", *text);
        *end = '\0';
        *value = text + 1;
        return NULL;
    }
    for (char *at = text; *at; at++)
        if (isspace((unsigned char)at[0]) && (at[1] == '#' || at[1] == ';'))
            at[1] = '\0';
    *value = text_trim(text);
    return NULL;
}

/* The file is written as perf's and git's are: `section.name = value`, or
 * `name = value` under `[section]`. */
static struct error *read_config_line(struct options *options, char *line, const char **section)
{
    line = text_trim(line);
    if (*line == '\0' || *line == '#' || *line == ';')
        return NULL;
    if (*line == '[' && strchr(line, ']')) {
        *strchr(line, ']') = '\0';
        *section = text_trim(line + 1);
        return NULL;
    }

    char *value = line;
    const char *name = text_trim(strsep(&value, "="));
    if (!value)
        return error_of_kind(ERROR_USAGE,
                             "expected NAME = VALUE, as in buildid.dir = /var/cache/cdbx");
    value = text_trim(value);
    TRY(clean_value(&value));

    AUTO_FREE char *key = *section ? string_format("%s.%s", *section, name) : string_copy(name);
    if (strcasecmp(key, "buildid.dir") == 0)
        return set_buildid_dir(options, value);
    terminal_warning("the configuration file sets \"%s\", but the only setting is buildid.dir",
                     key);
    return NULL;
}

struct error *options_init(struct options *options)
{
    AUTO_FREE char *folder = path_xdg("XDG_CONFIG_HOME", ".config");
    AUTO_FREE char *path = folder ? path_join(folder, "config") : NULL;
    CLEANUP(string_array_deinit) string_array lines = {0};
    const char *section = NULL;

    setlocale(LC_CTYPE, "");
    child_raise_own_descriptor_limit();
    if (!path || access(path, F_OK) != 0)
        return NULL;
    TRY(file_read_lines(path, LARGEST_CONFIG, &lines));
    for (size_t i = 0; i < lines.count; i++)
        TRY(error_prefix(read_config_line(options, lines.items[i], &section), "%s:%zu", path,
                         i + 1));
    return NULL;
}

void options_deinit(struct options *options)
{
    free(TAKE(options->buildid_dir));
}

static _Noreturn void show_help(const struct options *options)
{
    printf("%s%s\nOptions of every cdbx program:\n"
           "  --buildid-dir DIR     keep and find copies of programs in DIR\n"
           "  --debug NAME[=0..10]  log verbose, ordered-events or data-convert\n"
           "  -v, --version         print the version\n"
           "  %-21s print this help; \"man %s\" has more\n",
           options->usage, text_ends_with(options->usage, "\n") ? "" : "\n",
           options->owns_short_h ? "--help" : "-h, --help", options->program);
    exit(terminal_finish(EXIT_SUCCESS));
}

static _Noreturn void show_version(const struct options *options)
{
    printf("%s %s\n", options->program, PACKAGE_VERSION);
    exit(terminal_finish(EXIT_SUCCESS));
}

/* Whether `argument` is `name` or `name=VALUE`. */
static bool is_option(const char *argument, const char *name)
{
    return text_starts_with(argument, name) && strchr("=", argument[strlen(name)]);
}

static struct error *take_value(int argc, char *const *argv, int *index, const char **value)
{
    const char *option = argv[(*index)++];
    const char *equals = strchr(option, '=');

    if (!equals && *index == argc)
        return error_of_kind(ERROR_USAGE, "%s needs a value; --help describes it", option);
    *value = equals ? equals + 1 : argv[(*index)++];
    return NULL;
}

struct error *options_take(struct options *options, int argc, char *const *argv, int *index)
{
    while (*index < argc) {
        const char *argument = argv[*index];
        const char *value = "";

        if (strcmp(argument, "--help") == 0 ||
            (!options->owns_short_h && strcmp(argument, "-h") == 0))
            show_help(options);
        if (strcmp(argument, "--version") == 0 || strcmp(argument, "-v") == 0)
            show_version(options);
        if (is_option(argument, "--buildid-dir")) {
            TRY(take_value(argc, argv, index, &value));
            TRY(set_buildid_dir(options, value));
        } else if (is_option(argument, "--debug")) {
            TRY(take_value(argc, argv, index, &value));
            TRY(log_configure(value));
        } else {
            break;
        }
    }
    return NULL;
}
