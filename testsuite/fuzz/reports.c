/* cdbx-print's commands on the example's experiments: as a script or, after a dash, as arguments.
 */
#include "commands/print/print.h"
#include "commands/shell/words.h"
#include "common/symbols/symbols.h"
#include "testsuite/fuzz/fuzz.h"

#include <dlfcn.h>
#include <gnu/libc-version.h>

/* Reading the C library's debug information anew would take most of each run. */
static struct symbols *lend_libc(UNUSED void *context, const struct symbols_build_id *id)
{
    static struct symbols *libc;
    Dl_info found;
    if (!libc && dladdr(gnu_get_libc_version, &found))
        fuzz_require(symbols_open(found.dli_fname, &libc));
    return libc && symbols_build_id_equal(symbols_build_id(libc), id) ? libc : NULL;
}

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
    analysis_borrow_symbols(print_session_view(session)->analysis, lend_libc, NULL);
    fuzz_require(print_session_add(session, FUZZ_EXAMPLE "closed.er"));
    fuzz_require(print_session_add(session, FUZZ_EXAMPLE "open.er"));
    shell_set_keep_going(print_session_shell(session), true);
    error_destroy(*text == '-' ? run_arguments(session, text)
                               : shell_run_script(print_session_shell(session), text));
    error_destroy(print_session_destroy(session));
}

FUZZ_CONFINED_HARNESS("reports", run);
