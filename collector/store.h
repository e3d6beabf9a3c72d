/* Where experiments go: their names and their groups. Nothing is ever overwritten, and programs
 * that start at the same moment, such as the ranks of an MPI job, get different names. */
#ifndef COLLECTOR_STORE_H
#define COLLECTOR_STORE_H

#include "collector/settings.h"

/* This process's place in a parallel job, as its launcher announced it. */
struct store_rank {
    int rank; /* -1 outside a job */
    int size;
};

struct store_rank store_find_rank(void);

/* Says what would stop store_claim(), and changes nothing. */
struct error *store_check(const struct settings *settings);

/* Creates the empty folder of a new experiment. The caller frees `*path`, which is spelled as the
 * user would. */
struct error *store_claim(const struct settings *settings, char **path);

/* Lists the experiment at the absolute `path` in the settings' group, if there is one. */
struct error *store_join_group(const struct settings *settings, const char *path);

#endif
