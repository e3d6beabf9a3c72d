/* Whole files and paths. */
#pragma once

#include "common/array.h"
#include "common/buffer.h"

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/types.h>

void descriptor_cleanup(const int *descriptor);
void file_cleanup(FILE **file);

/* Close a descriptor, unless it is negative, or a stream, unless it is NULL, at the scope's end. */
#define AUTO_CLOSE CLEANUP(descriptor_cleanup)
#define AUTO_FCLOSE CLEANUP(file_cleanup)

/* Appends the file to `content`. Works on /proc and pipes. Refuses more than `most_bytes`. */
MUST_USE struct error *file_read(const char *path, size_t most_bytes, struct buffer *content);

/* The same for a file that is open. `path` is for the message. */
MUST_USE struct error *file_read_descriptor(int descriptor, const char *path, size_t most_bytes,
                                            struct buffer *content);

/* Appends the lines of a text file, without a byte-order mark or line ends (LF, CRLF or CR). */
MUST_USE struct error *file_read_lines(const char *path, size_t most_bytes, string_array *lines);

/* Writes all of it, across short writes and signals. `path` is for the message. */
MUST_USE struct error *file_write_all(int descriptor, const void *bytes, size_t size,
                                      const char *path);

/* Closes a stream that was written, and reports any write that failed. */
MUST_USE struct error *file_close_written(FILE *file, const char *path);

/* Copies through a temporary name, so that `to` is whole or absent. Replaces `to`. */
MUST_USE struct error *file_copy(const char *from, const char *to);

struct stat;
uint64_t file_modified_ns(const struct stat *status);

/* Creates the folder and its missing parents. */
MUST_USE struct error *folder_create(const char *path, mode_t mode);

/* Removes a folder and what is in it. Follows no link. */
MUST_USE struct error *folder_remove(const char *path);

/* `name` if it is absolute, otherwise `folder`/`name`. */
ALLOCATOR char *path_join(const char *folder, const char *name);
/* All but the last component; "." for a bare name. */
ALLOCATOR char *path_folder(const char *path);

/* Whether both exist and lead to one file or folder. */
bool path_is_same_file(const char *one, const char *other);
/* Whether it lies in a folder where the system keeps its libraries. */
bool path_is_among_system_libraries(const char *path);

/* $TMPDIR, or else /tmp. */
const char *path_temporary_folder(void);

/* cdbx's folder under an XDG base, as in path_xdg("XDG_CACHE_HOME", ".cache"). NULL with no home.
 */
MUST_USE char *path_xdg(const char *variable, const char *under_home);
