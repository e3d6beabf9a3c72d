/* Finds in /proc the processes that belong in a recording, and what keeps each out of it. */
#pragma once

#include "collector/recording/recording.h"
#include "common/os/procfs.h"

struct relative {
    pid_t pid;
    pid_t parent; /* 0 unless that is in the list too */
};

typedef ARRAY(struct relative) relative_array;

/* Lists the living `roots` and, if the recording follows descendants, all of those, each after its
 * parent. With `seeks_orphans`, it also takes for roots the processes that have the experiment
 * mapped, or its name in their environment. This process and its helpers are left out. */
void relatives_list(const struct recording *recording, const pid_array *roots, bool seeks_orphans,
                    relative_array *relatives);

/* The same before there is a recording, and so without orphans. */
void relatives_foresee(const struct settings *settings, const pid_array *roots,
                       relative_array *relatives);

enum relative_state {
    RELATIVE_RECORDING, /* The library is writing to this experiment. */
    RELATIVE_STARTING,  /* The library is in it, or the loader may yet bring it. */
    RELATIVE_HIDDEN,    /* Its memory map cannot be read. */
    RELATIVE_WITHOUT_LIBRARY,
};

enum relative_state relative_examine(const struct recording *recording, pid_t pid);

/* A number that changes when the process executes another program. */
uint64_t relative_program_identity(pid_t pid);

/* Why the library cannot be loaded into the program that `pid` runs, or NULL. */
const char *relative_obstacle(pid_t pid);

bool relative_descends_from(pid_t pid, pid_t ancestor);
