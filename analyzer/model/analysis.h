/* A set of experiments, read as one. Memory follows distinct stacks and live blocks, never the
 * number of events: what needs events reads them again with analysis_replay(). */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "analyzer/model/catalog.h"
#include "analyzer/model/event.h"
#include "analyzer/model/profile.h"
#include "analyzer/model/selection.h"
#include "analyzer/model/stacks.h"

struct analysis;

struct analysis_options {
    char *buildid_directory; /* the build-ID cache; NULL for none */
    /* If set, called now and then during long work, and with 1 when that ends. */
    void (*progress)(void *context, double fraction);
    void *progress_context;
};

/* Borrows `options`, whose `progress` may be changed later. */
struct analysis *analysis_create(const struct analysis_options *options);
void analysis_destroy(struct analysis *analysis);

/* Avoids reading debug information twice: `lend` is asked first for each binary. */
void analysis_borrow_symbols(struct analysis *analysis, symbols_lender *lend, void *context);

/* Before any reading, promises that no profile's `heap` will be looked at and that no selection
 * will be prepared. Releases then cost much less. */
void analysis_skip_heap_profile(struct analysis *analysis);

/* Adds the experiment, or each experiment of the group, at `path`. Reads no events yet. */
struct error *analysis_add(struct analysis *analysis, const char *path);
/* Reads what the experiments have gained since the last call, and only that. */
struct error *analysis_update(struct analysis *analysis);

/* The results of these three stay at one address for the life of the analysis. */
const struct catalog *analysis_catalog(struct analysis *analysis);
/* First resolves every path read so far, as analysis_profile() and analysis_replay() also do. */
const struct stacks *analysis_stacks(struct analysis *analysis);
/* Resolves nothing: for looking at stacks whose numbers are already at hand. */
const struct stacks *analysis_known_stacks(const struct analysis *analysis);
/* The stack that `frames` shows for each of the first `count`. The caller frees the result. */
uint32_t *analysis_choose_frames(struct analysis *analysis, enum selection_frames frames,
                                 size_t count);

size_t analysis_path_count(const struct analysis *analysis);
/* Resolves one path, reading only the debug information that it needs. */
uint32_t analysis_path_stack(struct analysis *analysis, uint32_t path);

/* The sums of what analysis_update() has read and `selection` takes. The result belongs to the
 * analysis and lasts until the next update or the next call for another selection. The empty
 * selection, and the one named to analysis_prepare(), cost no reading. */
struct error *analysis_profile(struct analysis *analysis, const struct selection *selection,
                               const struct profile **result);
/* The same with neither `by_stack` nor the stacks of `locks`, and so with no names looked up. */
struct error *analysis_path_profile(struct analysis *analysis, const struct selection *selection,
                                    const struct profile **result);
/* Announces a selection that takes only events not read yet, such as a window from now on, so
 * that updates sum it as they go. Replaces the one announced before. */
void analysis_prepare(struct analysis *analysis, const struct selection *selection);

/* An error ends the replay, which returns it. */
typedef struct error *event_visitor(void *context, const struct event *event);

enum replay_flags {
    REPLAY_BLOCKS = 1 << 0, /* match each release with its allocation: event->released */
    /* Also make up a release, marked `is_abandoned`, for each block of a process that ends. */
    REPLAY_ABANDONED = 1 << 1,
};

/* Visits each record that `selection` takes, of every kind, up to where analysis_update() has
 * read: one experiment after another, each in time order. `focus` drops only records that have a
 * stack. A release is taken if its block's allocation was. Essential records, such as sample points
 * and threads, are always visited; FRAME records never are. */
struct error *analysis_replay(struct analysis *analysis, const struct selection *selection,
                              unsigned flags, event_visitor *visit, void *context);
/* The stack of a node number other than the event's own that its record holds, such as a lock's
 * releaser. For use inside a visitor. */
uint32_t analysis_event_stack(struct analysis *analysis, const struct event *event, uint32_t node);
/* The catalog's thread with that kernel ID in `process`, or ANY_THREAD. */
uint32_t analysis_find_thread(const struct analysis *analysis, uint32_t process, uint32_t tid);
/* The latest process with that ID, or ANY_PROCESS. */
uint32_t analysis_find_process(const struct analysis *analysis, uint32_t pid);
/* "name" or "name+8" if `address` lay in a variable of `process`, else NULL. The caller frees it.
 */
char *analysis_variable_name(struct analysis *analysis, uint32_t process, uint64_t address);

/* A stack from which a process has opened OpenMP regions. The totals ignore the selection, and are
 * 0 for regions whose start was not recorded. */
struct openmp_opener {
    uint32_t process, stack;
    uint64_t count, total_ns, team_size;
};

typedef ARRAY(struct openmp_opener) openmp_opener_array;

void analysis_openmp_openers(struct analysis *analysis, openmp_opener_array *openers);

/* race_caveat_describe() for what `process` had loaded last. */
char *analysis_race_caveat(struct analysis *analysis, uint32_t process);

/* Visits, in no order, what `process` had not released at the last update. `scale` is as in
 * struct event. */
typedef void block_visitor(void *context, const struct block *block, bool is_mapping, double scale);
void analysis_each_block(struct analysis *analysis, uint32_t process, block_visitor *visit,
                         void *context);

struct block_history {
    bool is_found, is_mapping, is_released;
    struct block block;
    uint64_t release_ns; /* these three if is_released */
    uint32_t release_stack, release_thread;
};

/* The live block that holds `address` or, by a replay, the last released one that did. */
struct error *analysis_find_block(struct analysis *analysis, uint32_t process, uint64_t address,
                                  struct block_history *result);
