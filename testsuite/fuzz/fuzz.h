/* Harnesses for libFuzzer, one for each parser. They share one program; FUZZ names the one to run.
 */
#pragma once

#include "common/cursor.h"
#include "common/memory.h"
#include "common/registry.h"

struct fuzz_harness {
    const char *name;
    /* Runs in a folder of its own, and fails by crashing. */
    void (*run)(const uint8_t *bytes, size_t size);
    /* It can write only in that folder and cannot start or trace a process. Each run has an empty
     * folder below it as its current one and its home. */
    bool is_confined;
};

REGISTRY_DECLARE(fuzz_harnesses, struct fuzz_harness);

#define FUZZ_DEFINE(name, run, is_confined)                                                        \
    static const struct fuzz_harness harness = {name, run, is_confined};                           \
    REGISTRY_ADD(fuzz_harnesses, harness)
#define FUZZ_HARNESS(name, run) FUZZ_DEFINE(name, run, false)
#define FUZZ_CONFINED_HARNESS(name, run) FUZZ_DEFINE(name, run, true)

/* The input as a string. The caller frees it. */
static inline char *fuzz_text(const uint8_t *bytes, size_t size)
{
    return string_copy_part(size ? (const char *)bytes : "", size);
}

/* Ends the run if the harness's own set-up has failed. */
void fuzz_require(struct error *error);

void fuzz_write_file(const char *path, const uint8_t *bytes, size_t size);

struct debugger;

/* Runs a shell command, in which $SOURCES is testsuite/targets/values, and then `program` until it
 * reaches `function`. */
struct error *fuzz_start_target(const char *command, const char *program, const char *function,
                                struct debugger **debugger);

/* Call it before there is a second thread, which LeakSanitizer could then not stop. */
void fuzz_confine(void);
void fuzz_enter_scratch(void);

/* From the scratch folder, the way to `closed.er`, `open.er` and their `program`. */
#define FUZZ_EXAMPLE "../../example/"
