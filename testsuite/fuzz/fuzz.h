/* Harnesses for libFuzzer, one for each parser. They share one program; FUZZ names the one to run.
 */
#ifndef TESTSUITE_FUZZ_H
#define TESTSUITE_FUZZ_H

#include "common/cursor.h"
#include "common/memory.h"
#include "common/registry.h"

struct fuzz_harness {
    const char *name;
    /* Runs in a folder of its own, and fails by crashing. */
    void (*run)(const uint8_t *bytes, size_t size);
};

REGISTRY_DECLARE(fuzz_harnesses, struct fuzz_harness);

#define FUZZ_HARNESS(name, run)                                                                    \
    static const struct fuzz_harness harness = {name, run};                                        \
    REGISTRY_ADD(fuzz_harnesses, harness)

/* The input as a string. The caller frees it. */
static inline char *fuzz_text(const uint8_t *bytes, size_t size)
{
    return string_copy_part(size ? (const char *)bytes : "", size);
}

/* Ends the run if the harness's own set-up has failed. */
void fuzz_require(struct error *error);

void fuzz_write_file(const char *path, const uint8_t *bytes, size_t size);

/* Makes an empty folder both current and home. From the first call on, nothing can be written
 * outside the harness's own folder, and no process can be started or traced. */
void fuzz_enter_scratch(void);

/* From that folder, the way to `closed.er`, `open.er` and their `program`. */
#define FUZZ_EXAMPLE "../../example/"

#endif
