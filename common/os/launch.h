/* The arguments, environment, folder and redirections with which to start a program. */
#pragma once

#include "common/array.h"
#include "common/os/child.h"

/* Opens `path` as `descriptor`; without a path, copies descriptor `source`. */
struct redirection {
    int descriptor;
    char *path;
    int flags;
    int source;
};

enum launch_group {
    LAUNCH_IN_OUR_GROUP,
    LAUNCH_IN_NEW_GROUP,
    LAUNCH_IN_NEW_SESSION, /* whose controlling terminal is `streams[0]` */
};

/* Owns all its strings. */
struct launch {
    char **arguments;   /* after the program's name; ends in NULL */
    char **environment; /* NAME=VALUE; ends in NULL */
    char *directory;    /* NULL for our own */
    /* Descriptors of ours that become the program's 0, 1 and 2 before the redirections apply. Where
     * there is a 0, it inherits ours. The caller owns them. */
    int streams[3];
    ARRAY(struct redirection) redirections;
    enum launch_group group;
    bool randomize; /* keep address space randomization on */
};

/* Starts with no arguments and a copy of our own environment. */
void launch_init(struct launch *launch);
void launch_init_copy(struct launch *launch, const struct launch *original);
void launch_deinit(struct launch *launch);

/* Also clears the redirections. */
void launch_clear_arguments(struct launch *launch);
void launch_add_argument(struct launch *launch, const char *argument);
void launch_add_redirection(struct launch *launch, const struct redirection *redirection);

/* A NULL value stands for a variable that is not set. */
const char *launch_variable(const struct launch *launch, const char *name);
void launch_set_variable(struct launch *launch, const char *name, const char *value);

/* Finds `program` as a file, or else in PATH. The result is absolute; the caller frees it. */
struct error *launch_find_program(const char *program, char **result);

/* As child_fork(), for a child that will run `program` as `launch` describes. */
struct error *launch_fork(const struct launch *launch, const char *program, const struct loop *loop,
                          struct child *child);
