/* A command file of the debugger, with every command and the example's program loaded. */
#include "commands/dbx/dbx.h"
#include "commands/shell/shell_state.h"
#include "testsuite/fuzz/fuzz.h"

/* Quoting must give text that splits into the same words again. */
static void check_quoting(const struct shell *shell, const char *text)
{
    AUTO_WORDS struct words words = {0};
    AUTO_WORDS struct words again = {0};
    words_split(&words, shell, text, 0);
    AUTO_FREE char *quoted = words_quote(words.count, words.items);
    words_split(&again, shell, quoted, 0);
    if (again.count != words.count)
        abort();
    for (int i = 0; i < words.count; i++)
        if (strcmp(again.items[i], words.items[i]) != 0)
            abort();
}

/* A loop may be endless, so the script is interrupted after so many commands. */
enum { MOST_COMMANDS = 2000 };
static unsigned command_count;

static bool has_run_enough(UNUSED void *context)
{
    return ++command_count > MOST_COMMANDS;
}

static void run(const uint8_t *bytes, size_t size)
{
    struct options options = {.program = "fuzz"};
    struct dbx *dbx;
    fuzz_write_file("input", bytes, size);
    fuzz_require(dbx_create(&options, &dbx));
    command_count = 0;
    dbx->shell->hooks.is_interrupted = has_run_enough;
    fuzz_require(shell_run_text(dbx->shell,
                                "debug " FUZZ_EXAMPLE "program; "
                                "pathmap / " FUZZ_EXAMPLE "closed.er/archives/sources"));
    shell_set_keep_going(dbx->shell, true);
    error_destroy(shell_run_file(dbx->shell, "input"));

    AUTO_FREE char *text = fuzz_text(bytes, size);
    AUTO_WORDS struct words candidates = {0};
    const char *last_line = strrchr(text, '\n');
    completion_for_line(dbx->shell, last_line ? last_line + 1 : text, &candidates);
    check_quoting(dbx->shell, text);
    dbx_destroy(dbx);
}

FUZZ_CONFINED_HARNESS("commands", run);
