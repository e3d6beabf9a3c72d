/* The files that people write beside scripts: cdbx-trace's configuration, as text and in binary,
 * the configuration of all the programs, and groups. */
#include "collector/trace/config.h"
#include "commands/print/interpreter.h"
#include "commands/shell/options.h"
#include "common/file.h"
#include "testsuite/fuzz/fuzz.h"

static void read_trace_configuration(const char *path, bool is_text)
{
    trace_config *config = NULL;
    AUTO_ERROR struct error *refusal = trace_config_read(path, is_text, NULL, &config);
    if (refusal)
        return;
    AUTO_BUFFER struct buffer packed = {0};
    trace_message_pack(config, &packed);
    trace_config_destroy(config);
}

static void run(const uint8_t *bytes, size_t size)
{
    fuzz_write_file("input.erg", bytes, size);
    read_trace_configuration("input.erg", true);
    read_trace_configuration("input.erg", false);

    CLEANUP(view_deinit) struct view view;
    view_init(&view, "cache");
    struct print_interpreter *interpreter = print_interpreter_create(&view);
    error_destroy(view_add_experiment(&view, "input.erg"));
    error_destroy(print_interpreter_destroy(interpreter));

    struct options options = {.program = "fuzz"};
    fuzz_require(folder_create(".config/cdbx", 0700));
    fuzz_write_file(".config/cdbx/config", bytes, size);
    error_destroy(options_init(&options));
    options_deinit(&options);
}

FUZZ_CONFINED_HARNESS("configuration", run);
