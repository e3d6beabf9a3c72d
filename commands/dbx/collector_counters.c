/* `collector hwprofile list`: the counters that this user can open on this machine. */
#include "commands/dbx/collector.h"
#include "commands/shell/terminal.h"

enum { LINE_WIDTH = 78 };

static void print_wrapped(const string_array *words)
{
    size_t column = 0;
    ARRAY_FOREACH(word, words) {
        if (column > 0 && column + strlen(*word) + 2 > LINE_WIDTH) {
            putchar('\n');
            column = 0;
        }
        terminal_print(stdout, "  %s", *word);
        column += strlen(*word) + 2;
    }
    putchar('\n');
}

static void print_family(const char *title, enum counter_family family)
{
    CLEANUP(string_array_deinit) string_array names = {0};
    AUTO_ERROR struct error *error = collection_list_counters(family, &names);
    if (error) {
        terminal_print(stdout, "%s: none: %s\n", title, error->message);
        return;
    }
    terminal_print(stdout, "%s:\n", title);
    print_wrapped(&names);
}

static struct error *run_list(struct collector_line *line)
{
    if (line->is_trial)
        return NULL;
    /* Thousands of names would push the rest off the screen, so tracepoints come first. */
    print_family("Tracepoints", COUNTERS_TRACEPOINTS);
    print_family("Hardware counters", COUNTERS_HARDWARE);
    print_family("Software counters", COUNTERS_SOFTWARE);
    return NULL;
}

static const struct collector_subcommand list = {.name = "hwprofile list", .run = run_list};
REGISTRY_ADD(collector_subcommands, list);
