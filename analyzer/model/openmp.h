/* Shows an OpenMP program's stacks as its source reads. A worker thread's stack goes under that of
 * the thread that opened the region, the runtime's frames are left out, and a wait in the runtime
 * becomes one frame with a name such as <OpenMP barrier>.
 *
 * openmp_paths.c changes paths; openmp_regions.c knows which region a thread works for. */
#pragma once

#include "analyzer/model/analysis.h"
#include "common/table.h"

#define OPENMP_PREFIX "<OpenMP " /* of the frames that stand for the runtime */

struct model;
struct pass;
struct record;

/* Whether a compiler made the function from the body of a region or a task. */
static inline bool openmp_is_body(const char *function)
{
    return strstr(function, "._omp_fn.") || strstr(function, ".omp_outlined") ||
           strstr(function, ".omp_task_entry") || strstr(function, "..omp_par");
}

/* What a recorded path has to do with the runtime. */
struct openmp_shape {
    /* The path up to the innermost call that opens a region, or ROOT_PATH. */
    uint32_t opener;
    /* The name of the innermost body of a region or task, or NULL. */
    const char *body;
    bool is_runtime;  /* its last frame is the runtime's */
    bool has_runtime; /* any frame is */
    bool has_program; /* any frame is more than the start of a thread or the runtime's */
    bool is_worker;   /* the runtime started the thread */
};

/* Part of the model. Zeroed is empty. */
struct openmp_paths {
    bool is_used;                      /* some object holds a runtime */
    ARRAY(uint8_t) holders;            /* by object: whether and how it holds one */
    ARRAY(struct openmp_shape) shapes; /* by path, as far as they have been needed */
    struct numbering placings;         /* by recorded path, region and kind of event */
    ARRAY(uint32_t) placed;            /* by number in `placings` */
    struct table recorded;             /* from a placed path */
    struct numbering opener_keys;      /* by process and shown path */
    openmp_opener_array openers;       /* by number in `opener_keys`; with no stacks */
    ARRAY(uint32_t) frames;            /* room for placing one path */
};

void openmp_paths_deinit(struct openmp_paths *paths);

/* To be called for the object of each new frame. */
void openmp_note_object(struct model *model, uint32_t object);

struct openmp_shape openmp_shape_of(struct model *model, uint32_t path);

/* The path to show for a recorded one. For a worker's path, `region` is the path shown for the call
 * that opened its region, or ROOT_PATH if it is in none. `is_time` tells a sample or a wait from an
 * event such as an allocation. */
uint32_t openmp_place(struct model *model, uint32_t path, uint32_t region, bool is_time);

/* The reverse. Any other path is returned as it is. */
uint32_t openmp_recorded_path(const struct openmp_paths *paths, uint32_t path);

enum { OPENMP_REMEMBERED_REGIONS = 4 };

/* The latest regions that one thread has opened at one depth. */
struct openmp_level {
    struct openmp_opening {
        uint32_t path;
        uint64_t open_ns, close_ns;
    } latest[OPENMP_REMEMBERED_REGIONS];
    uint64_t count, team_size;
};

struct openmp_member {
    ARRAY(struct openmp_level) levels;
    bool has_joined;
    uint32_t opener; /* a thread */
    uint64_t depth, number;
};

/* Part of a pass. Zeroed is empty. */
struct openmp_regions {
    ARRAY(struct openmp_member) threads;
    /* For regions with no records: where other threads' events last showed one to be opened. */
    struct table sampled_openers; /* by process and body, and by process alone */
};

void openmp_regions_deinit(struct openmp_regions *regions);

/* Whether the record stands for time that a thread spent at its stack. */
bool openmp_is_time(const struct record *record);

/* Takes note of a REGION record, whose path has been placed. False for any other record. */
bool openmp_take_record(struct pass *pass, const struct event *event);

/* The path to show for an event of the pass's current thread that began at `start_ns`. If
 * `until_ns` is not NULL, it gets the time after which a wait would be shown differently. */
uint32_t openmp_shown_path(struct pass *pass, uint32_t path, bool is_time, uint64_t start_ns,
                           uint64_t *until_ns);
