/* Numbers the binaries that experiments name, and finds for each the very build that ran. */
#pragma once

#include "analyzer/model/stack_builder.h"
#include "common/format/records.h"

struct object_origin {
    const char *identity; /* in hexadecimal; "" if only the next three can tell the build */
    uint64_t file_size, file_modified_ns, fingerprint;
    bool was_sought, is_borrowed;
};

struct object_finder {
    struct stack_builder *builder;
    string_array stores;  /* the build-ID cache and the experiments' archives; ends with NULL */
    symbols_lender *lend; /* may be NULL */
    void *lender_context;
    struct numbering objects;
    ARRAY(struct object_origin) origins; /* by object */
    string_array problems;               /* a sentence for each object that was not found */
};

void object_finder_init(struct object_finder *finder, struct stack_builder *builder);
void object_finder_deinit(struct object_finder *finder);
void object_finder_add_store(struct object_finder *finder, const char *folder);

/* `identity` is what the file was archived under, if it has no build ID; it may be NULL. */
uint32_t object_finder_add(struct object_finder *finder, const struct record_object_load *load,
                           const char *identity);
/* An object that stands for code with no file, such as the kernel's. */
uint32_t object_finder_add_fileless(struct object_finder *finder, const char *name,
                                    bool is_external);

/* An object that stands for a file of Python source. */
uint32_t object_finder_add_python(struct object_finder *finder, const char *path);

/* Opens the object on first use. NULL if it is gone or has been rebuilt. */
struct symbols *object_finder_symbols(struct object_finder *finder, uint32_t object);
