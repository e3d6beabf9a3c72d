/* The command language, with commands of each syntax that touch nothing outside the process. */
#include "collector/settings.h"
#include "commands/shell/shell.h"
#include "commands/shell/words.h"
#include "testsuite/fuzz/fuzz.h"

/* Quoting must give text that splits into the same words again. */
static struct error *check_words(struct shell *shell, const struct invocation *call)
{
    AUTO_FREE char *quoted = words_quote(call->argc, call->argv);
    AUTO_WORDS struct words again = {0};
    words_split(&again, shell, quoted, 0);
    for (int i = 0; i < call->argc; i++)
        if (again.count != call->argc || strcmp(again.items[i], call->argv[i]) != 0)
            abort();
    return call->body ? shell_run_text(shell, call->body) : NULL;
}

static struct error *apply_settings(struct shell *shell, const struct invocation *call)
{
    struct settings_words words = {.words = call->argv, .count = (size_t)call->argc, .next = 1};
    while (words.next < words.count)
        TRY(settings_apply(shell_context(shell), &words, NULL));
    return NULL;
}

static const struct command commands[] = {
    {.name = "plain", .summary = "", .example = "", .run = check_words},
    {.name = "print", .summary = "", .example = "", .flags = COMMAND_RAW, .run = check_words},
    {.name = "when",
     .summary = "",
     .example = "",
     .flags = COMMAND_RAW | COMMAND_BODY,
     .run = check_words},
    {.name = "collector", .summary = "", .example = "", .run = apply_settings},
    {0},
};

static void run(const uint8_t *bytes, size_t size)
{
    static struct settings settings;
    settings_init(&settings);
    AUTO_FREE char *text = fuzz_text(bytes, size);
    struct shell *shell = shell_create("fuzz", SHELL_PREFIXES | SHELL_ALIASES, &settings);
    shell_add_commands(shell, "Commands", commands);
    error_destroy(shell_run_script(shell, text));
    shell_destroy(shell);
}

FUZZ_HARNESS("commands", run);
