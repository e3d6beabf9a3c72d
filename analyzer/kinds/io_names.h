/* Names the files and peers of I/O calls. */
#pragma once

#include "analyzer/model/io_event.h"
#include "common/name_pool.h"

/* For a call that has no file, or whose descriptor is not open. */
struct io_file io_names_nothing(struct name_pool *names, bool has_descriptor);

struct io_file io_names_descriptor(struct name_pool *names,
                                   const struct record_io_descriptor *record);

/* What a call works on if it has that argument, and its descriptor stands for `file`. */
struct io_file io_names_argument(struct name_pool *names, const struct record_io_argument *record,
                                 struct io_file file, enum io_file_type type);
