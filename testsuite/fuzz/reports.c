/* cdbx-print's commands on the example's experiments: as a script or, after a dash, as arguments.
 */
#include "commands/print/print.h"
#include "commands/shell/words.h"
#include "testsuite/fuzz/fuzz.h"

static struct error *run_arguments(struct print_session *session, const char *text)
{
    AUTO_WORDS struct words words = {0};
    words_split(&words, print_session_shell(session), text, 0);
    TRY(print_session_plan(session, words.count, words.items));
    TRY(print_session_run_words(session, words.count, words.items));
    return print_session_conclude(session);
}

static void run(const uint8_t *bytes, size_t size)
{
    AUTO_FREE char *text = fuzz_text(bytes, size);
    struct print_session *session = print_session_create("cache");
    fuzz_require(print_session_add(session, FUZZ_EXAMPLE "closed.er"));
    fuzz_require(print_session_add(session, FUZZ_EXAMPLE "open.er"));
    shell_set_keep_going(print_session_shell(session), true);
    error_destroy(*text == '-' ? run_arguments(session, text)
                               : shell_run_script(print_session_shell(session), text));
    error_destroy(print_session_destroy(session));
}

FUZZ_CONFINED_HARNESS("reports", run);
