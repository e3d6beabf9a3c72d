/* The title of this process, and the names that its threads are given. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

struct library_thread;
struct stream;

enum { NAMES_TITLE_SIZE = 512 };

/* A program sets its title by writing over its arguments, and past them over its environment. */
struct own_title {
    const char *arguments; /* as the kernel laid them out; NULL if they were not found */
    size_t size, room;     /* of the arguments; and of those and the environment */
    _Atomic bool is_in_use;
    char recorded[NAMES_TITLE_SIZE], latest[NAMES_TITLE_SIZE];
};

/* Takes what a constructor is given. */
void names_find_title(int count, char **arguments);

/* Records the title if it has changed. It makes no system call, so each clock sample can afford it.
 */
void names_record_title(struct stream *stream);

/* For the end of a program: records the title, and the new names of all its threads. */
void names_record_all(struct library_thread *writer);

/* For a thread that has just changed its own name. */
void names_note_renaming(void);
