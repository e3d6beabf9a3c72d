/* The registry of formats for `export FORMAT FILE`:
 *
 *     static const struct exporter folded = {.name = "folded", ...};
 *     REGISTRY_ADD(exporters, folded);
 */
#pragma once

#include <stdio.h>

#include "analyzer/reports/view.h"
#include "common/registry.h"

/* Exactly one of the two functions is set. The analysis is up to date when they are called. */
struct exporter {
    const char *name;

    /* The caller opens `output`, checks it for write errors and closes it. A file that existed is
     * replaced only on success. */
    struct error *(*write)(const struct view *view, FILE *output);
    /* For a format that is a folder: fills the empty folder `path`, which the caller then renames.
     */
    struct error *(*write_folder)(const struct view *view, const char *path);
    const char *folder_suffix; /* how the name of that folder must end */
};

REGISTRY_DECLARE(exporters, struct exporter);
