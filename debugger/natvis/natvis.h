/* Views of types that the user loads from Visual Studio's Natvis files. */
#pragma once

#include "common/array.h"
#include "common/table.h"

struct natvis_file;

/* The loaded files. A zeroed one is empty. A process finds it through its host. */
struct natvis_library {
    ARRAY(struct natvis_file *) files; /* in the order of loading */

    /* Private. */
    ARRAY(struct natvis_file *) retired; /* unloaded, but values may still point into them */
    uint64_t version;                    /* changes with `files` */
    struct table warned;                 /* by element: 1 + the generation of its last warning */
};

void natvis_library_deinit(struct natvis_library *library);

struct natvis_summary {
    const char *path;
    const string_array *names;    /* the type pattern of each entry that is in use */
    const string_array *problems; /* "FILE:LINE: cause" for each entry that is left out */
};

/* Loads a file in place of any earlier copy. An error leaves the library as it was. */
MUST_USE struct error *natvis_load(struct natvis_library *library, const char *path,
                                   struct natvis_summary *summary);
MUST_USE struct error *natvis_unload(struct natvis_library *library, const char *path);

/* It lasts as long as the library. */
struct natvis_summary natvis_summarize(const struct natvis_file *file);
