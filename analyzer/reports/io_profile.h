/* The selected I/O calls, summed by file, call and stack, for the `io` report and for advice. */
#pragma once

#include "analyzer/model/io_event.h"
#include "analyzer/model/numbering.h"
#include "analyzer/reports/distribution.h"
#include "analyzer/reports/view.h"

enum io_direction { IO_READING, IO_WRITING, IO_NEITHER, IO_DIRECTIONS };

struct io_sums {
    struct io_share {
        uint64_t count;
        double bytes, time_ns;
    } shares[IO_DIRECTIONS];
    uint64_t error_count, unfinished_count, abandoned_count;
    double waited_ns;
    struct occurrence longest;
    struct distribution latencies, sizes; /* sizes are of reads and writes that succeeded */
};

/* The calls of one kind on one file from one stack. A copy is in two cells. */
struct io_cell {
    struct io_file file;
    unsigned call;
    uint32_t stack;
    bool is_source; /* the side that a copy reads, which has no time of its own */
    bool is_by_path;
    struct io_sums sums;
};

struct io_failure {
    unsigned error, call;
    const char *file;
    uint64_t count;
    struct occurrence last;
};

/* What the kernel counted and no record holds. */
struct io_unseen {
    bool is_known; /* the kernel's counts were recorded */
    struct io_share raw[IO_NEITHER];
    double storage_read_bytes, storage_write_bytes;
};

struct io_profile {
    ARRAY(struct io_cell) cells;    /* of the calls that count as I/O */
    ARRAY(struct io_cell) indirect; /* of those that map a file or make a queue */
    ARRAY(struct io_failure) failures;
    struct io_unseen unseen;
};

/* `profile` must be zeroed. */
MUST_USE struct error *io_profile_read(const struct view *view, struct io_profile *profile);
void io_profile_deinit(struct io_profile *profile);
#define AUTO_IO_PROFILE CLEANUP(io_profile_deinit)

/* Some cells, and their sums. */
struct io_group {
    struct io_cell largest; /* the one with the most time; its `sums` are borrowed */
    uint32_t file_count;    /* 1, or 2 for any more */
    struct io_sums sums;
};

typedef ARRAY(struct io_group) io_group_array;

/* Says whether a cell is wanted and, if so, sets the key of its group. */
typedef bool io_classifier(const void *context, const struct io_cell *cell, struct key *key);

/* Fills the empty `groups`, which then have the most time first. */
void io_profile_group(const struct io_cell *cells, size_t count, io_classifier *classify,
                      const void *context, io_group_array *groups);
void io_groups_deinit(io_group_array *groups);
#define AUTO_IO_GROUPS CLEANUP(io_groups_deinit)

/* An io_classifier with no context. */
bool io_classify_by_file(const void *context, const struct io_cell *cell, struct key *key);

/* The sum over the directions. */
struct io_share io_sums_total(const struct io_sums *sums);
