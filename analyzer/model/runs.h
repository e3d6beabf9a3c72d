/* The runs of a program that an experiment or a group holds. */
#pragma once

#include "analyzer/model/catalog.h"

/* For each experiment, its run within its input, from 0. Each is a run of its own, except that the
 * ranks of an MPI job make one. The caller frees the result. */
uint32_t *runs_number(const struct catalog *catalog);

/* How the experiment's first process ended, after any execs; NULL if it has no process. The caller
 * frees it. */
char *runs_describe_outcome(const struct catalog *catalog, uint32_t experiment);
