#include "common/file.h"
#include "testsuite/fuzz/fuzz.h"

#include <err.h>
#include <fcntl.h>

static const struct fuzz_harness *chosen;

void fuzz_require(struct error *error)
{
    if (error) {
        warnx("%s", error->message);
        abort();
    }
}

void fuzz_write_file(const char *path, const uint8_t *bytes, size_t size)
{
    AUTO_CLOSE int file = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    fuzz_require(file_write_all(file, bytes, size, path));
}

int LLVMFuzzerInitialize(UNUSED int *argc, UNUSED char ***argv)
{
    const char *name = getenv("FUZZ");
    REGISTRY_FOREACH(harness, fuzz_harnesses)
        if (name && strcmp(name, (*harness)->name) == 0)
            chosen = *harness;
    if (!chosen)
        errx(EXIT_FAILURE, "set FUZZ to the name of a harness in testsuite/fuzz");
    if (chosen->is_confined)
        fuzz_confine();
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    if (chosen->is_confined)
        fuzz_enter_scratch();
    chosen->run(bytes, size);
    return 0;
}
