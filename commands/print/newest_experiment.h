#pragma once

/* The name of the experiment in the current folder that changed last, or NULL. For a rank of
 * an MPI job, or if there is no experiment, it is that of a group. The caller frees it. */
char *newest_experiment_find(void);
