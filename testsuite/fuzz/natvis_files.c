/* Natvis files: read, and then applied to each object of a stopped program. */
#include "debugger/control/debugger.h"
#include "debugger/natvis/natvis.h"
#include "debugger/values/expression.h"
#include "debugger/values/format.h"
#include "testsuite/fuzz/fuzz.h"

static void show(struct process *process, const char *text)
{
    static const struct format_options options = {
        .multiline = true, .max_elements = 4, .max_depth = 4, .children.dynamic_types = true};
    struct scope scope = scope_global(process);
    AUTO_EXPRESSION struct expression *expression = NULL;
    struct value *value;
    if (!error_occurred(expression_compile(&scope, text, &expression)
                            ?: expression_evaluate(expression, process, NULL, &value)))
        free(format_value(value, &options));
}

static void run(const uint8_t *bytes, size_t size)
{
    static const char *const texts[] = {
        "point",    "mark",     "small",   "pointing",     "word",         "formats", "grid",
        "ring",     "chain",    "tree",    "tangled",      "table",        "handle",  "*shape",
        "initials", "small[1]", "ring[1]", "ring.slot(1)", "word == \"a\""};
    static struct debugger *debugger;
    static struct natvis_library library;
    if (!debugger) {
        fuzz_require(fuzz_start_target("g++ -g \"$SOURCES/own_types.cc\" -o target", "./target",
                                       "reach_check", &debugger));
        debugger_set_natvis(debugger, &library);
    }
    struct process *process = debugger_process(debugger);
    uint64_t generation = process->generation;
    struct natvis_summary summary;
    fuzz_write_file("input.natvis", bytes, size);
    bool is_loaded = !error_occurred(natvis_load(&library, "input.natvis", &summary));
    for (size_t i = 0; is_loaded && i < COUNT_OF(texts); i++)
        show(process, texts[i]);
    natvis_library_deinit(&library);
    if (process->generation != generation)
        fuzz_require(error_format("a view has run or changed the target"));
}

FUZZ_HARNESS("natvis", run);
