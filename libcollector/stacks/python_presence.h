/* The Python interpreter in this process, if it has one. It is looked for in each load object as
 * that is announced, so it is known before any stack with a frame in it is recorded. */
#pragma once

#include "common/format/stream.h"
#include "common/python/python_reader.h"
#include "libcollector/core/binding.h"

#include <link.h>

struct python_presence {
    struct binding_range code; /* of the interpreter's object; empty if there is none */
    struct python_interpreter interpreter;
    const char *obstacle;        /* why its frames cannot be read, or NULL */
    void *(*thread_state)(void); /* NULL unless that is safe to call in a signal handler */
    const int *ignores_environment;
    bool swaps_stacks; /* greenlet is loaded */
    bool uses_malloc;  /* for every object; valid once it has been introduced */
    _Atomic bool is_introduced;
};

/* Memory that is checked, a page at a time, before it is read. All zeros knows of no page. */
struct python_probe {
    uintptr_t readable[32];
};

/* Both need the global lock. The first returns whether the object is the interpreter. */
bool python_presence_add(struct python_presence *python, const struct link_map *map,
                         struct binding_range code);
void python_presence_remove(struct python_presence *python, uintptr_t start);

struct python_reader python_presence_checked_reader(const struct python_presence *python,
                                                    struct python_probe *probe);

/* Tells the experiment, once, what it must know about an interpreter that has been seen to run.
 * `has_frames` says that it has got as far as running Python code. */
void python_presence_introduce(struct python_presence *python, struct stream *stream,
                               uint64_t time_ns, bool has_frames);
