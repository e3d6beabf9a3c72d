/* cdbx-trace's configuration, as text and in binary. */
#include "collector/trace/config.h"
#include "common/file.h"
#include "testsuite/fuzz/fuzz.h"

#include <fcntl.h>

static void run(const uint8_t *bytes, size_t size)
{
    const char *path = "configuration";
    AUTO_CLOSE int file = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0600);
    fuzz_require(file_write_all(file, bytes, size, path));
    for (int is_text = 0; is_text < 2; is_text++) {
        trace_config *config = NULL;
        AUTO_ERROR struct error *refusal = trace_config_read(path, is_text, NULL, &config);
        if (!refusal)
            trace_config_destroy(config);
    }
}

FUZZ_HARNESS("configuration", run);
