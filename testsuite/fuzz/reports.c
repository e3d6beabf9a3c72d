/* cdbx-print's commands on the example's experiments: as a script or, after a dash, as arguments.
 */
#include "commands/print/interpreter.h"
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

static struct error *run_arguments(struct print_interpreter *interpreter, const char *text)
{
    AUTO_WORDS struct words words = {0};
    words_split(&words, print_interpreter_shell(interpreter), text, 0);
    TRY(print_interpreter_plan(interpreter, words.count, words.items));
    TRY(print_interpreter_run_words(interpreter, words.count, words.items));
    return print_interpreter_conclude(interpreter);
}

static void run(const uint8_t *bytes, size_t size)
{
    AUTO_FREE char *text = fuzz_text(bytes, size);
    CLEANUP(view_deinit) struct view view;
    view_init(&view, "cache");
    struct print_interpreter *interpreter = print_interpreter_create(&view);
    analysis_borrow_symbols(view.analysis, lend_libc, NULL);
    fuzz_require(view_add_experiment(&view, FUZZ_EXAMPLE "closed.er"));
    fuzz_require(view_add_experiment(&view, FUZZ_EXAMPLE "open.er"));
    shell_set_keep_going(print_interpreter_shell(interpreter), true);
    error_destroy(*text == '-' ? run_arguments(interpreter, text)
                               : shell_run_script(print_interpreter_shell(interpreter), text));
    error_destroy(print_interpreter_destroy(interpreter));
}

FUZZ_CONFINED_HARNESS("reports", run);
