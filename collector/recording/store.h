/* Where experiments go: their names and their groups. Nothing is ever overwritten, and programs
 * that start at the same moment, such as the ranks of an MPI job, get different names. */
#pragma once

#include "collector/recording/settings.h"

/* This process's place in a parallel job, as its launcher announced it. */
struct store_rank {
    int rank; /* -1 outside a job */
    int size;
};

struct store_rank store_find_rank(void);

/* How many ranks of the job run on this machine; 1 outside a job. */
int store_count_local_ranks(void);

/* Says what would stop store_claim(), and changes nothing. */
struct error *store_check(const struct settings *settings);

/* The folder of a new experiment. Starts zeroed. */
struct store_claim {
    char *name;      /* as the user would spell it */
    char *path;      /* absolute */
    char *set_aside; /* where the experiment that it replaces waits until the commit, or NULL */
};

/* Creates the folder, empty. After an error, withdraw the claim. */
struct error *store_claim(const struct settings *settings, struct store_claim *claim);

/* Removes what the experiment replaces, and lists it in the settings' group. */
struct error *store_commit(const struct settings *settings, struct store_claim *claim);

/* Removes the folder, and brings back what it would have replaced. */
struct error *store_withdraw(const struct store_claim *claim);

void store_claim_deinit(struct store_claim *claim);
