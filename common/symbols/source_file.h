/*
 * Source text, found through path maps and archives and kept once read.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct error;
struct source_files;

struct source_file {
    const char *path;         /* Where it was found. */
    const char *const *lines; /* From line 1, unescaped; no line ends or byte-order mark. */
    int line_count;
    int64_t modified_s; /* Since the epoch, to warn of a source newer than its program. */
};

struct source_path_map {
    char *from;
    char *to;
};

struct source_files *source_files_create(void);
void source_files_destroy(struct source_files *files); /* Accepts NULL. */

/* Looks for paths under the folder `from` in `to`. Replaces an earlier map of `from`. */
void source_files_map(struct source_files *files, const char *from, const char *to);
/* Returns whether there was such a map. */
bool source_files_unmap(struct source_files *files, const char *from);
size_t source_files_maps(const struct source_files *files, const struct source_path_map **maps);

/* Looks in `folder`, before those added earlier, for a file that is not at its own path: under the
 * longest end of that path that exists there. */
void source_files_add_folder(struct source_files *files, const char *folder);
void source_files_forget_folders(struct source_files *files);
/* The folders in the order of the search; NULL past the last. */
const char *source_files_folder(const struct source_files *files, size_t index);

/* Also looks in a store written by symbols_cache_store_source(). */
void source_files_add_store(struct source_files *files, const char *store);

/* Where source_files_open() would look for `path`. The caller frees the result. */
char *source_files_locate(const struct source_files *files, const char *path);

/*
 * Reads the file that debug information calls `path`: through the maps, newest first, then from
 * the stores, then at `path`, then in the folders.
 * `*result` lives until `files` is destroyed.
 */
struct error *source_files_open(struct source_files *files, const char *path,
                                const struct source_file **result);
