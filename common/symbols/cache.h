/*
 * Stores of load objects, by identity (see symbols_identity()). The user's build-ID cache and the
 * archive inside an experiment are both stores:
 *
 *   STORE/IDENTITY/executable, debuginfo, supplement (dwz), and .dwo or .dwp files
 *   STORE/sources/ABSOLUTE/PATH
 *
 * Files appear under their final names only when whole, so several programs may share a store.
 */
#pragma once

#include "common/symbols/symbols.h"

#define SYMBOLS_CACHE_LIMIT_BYTES (UINT64_C(2) << 30)

/* $XDG_CACHE_HOME/cdbx/buildid or ~/.cache/cdbx/buildid, to be freed; NULL if neither is set. */
char *symbols_cache_default_folder(void);

enum symbols_store_depth {
    /* What a rebuild would replace: the object, and debug files outside the system's folder. */
    SYMBOLS_STORE_REBUILDABLE,
    /* Also the system's debug files, for use on another machine. */
    SYMBOLS_STORE_EVERYTHING,
};

/* Copies the object into `store`, creating that, or marks the copy already there as just used. */
struct error *symbols_cache_store(const char *store, struct symbols *symbols,
                                  enum symbols_store_depth depth);

/* Copies the source file at the absolute `path` into `store`; see source_files_add_store(). */
struct error *symbols_cache_store_source(const char *store, const char *path);

/* Where `store` keeps that source file, to be freed; NULL for a path that it cannot hold. */
char *symbols_cache_source_path(const char *store, const char *path);

/* Removes the least recently used objects until the store fits in `limit_bytes`. Objects used in
 * the last minute are never removed. */
void symbols_cache_trim(const char *store, uint64_t limit_bytes);

/*
 * Opens the object that was at `path` with identity `id`: from the first of `stores` (NULL-ended)
 * that has it, or else from `path` if that is still the same file. The error says whether the file
 * is gone or was rebuilt; it never opens a different build. An empty `id` accepts `path` unchecked.
 */
struct error *symbols_cache_open(const char *const *stores, const char *path,
                                 const struct symbols_build_id *id, struct symbols **result);
