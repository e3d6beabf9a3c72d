/* Writes an experiment with a million clock samples, as 8 threads give in two minutes at 1 ms.
 * Its stacks wander through the functions of a real program, whose addresses come on standard
 * input. usage: million FOLDER PROGRAM BUILD-ID */
#include "common/format/compaction.h"
#include "common/format/data_kinds.h"
#include "common/format/experiment.h"
#include "common/format/records.h"
#include "common/format/stack_table.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum {
    SAMPLE_COUNT = 1000000,
    THREAD_COUNT = 8,
    INTERVAL_NS = 1000000,
    JITTER_NS = 40000,
    MOST_FUNCTIONS = 4000,
    PATH_COUNT = 30000,
    DEEPEST = 64,
    PID = 100,
};

/* The call paths are a tree, in which each one extends an earlier one. */
static struct {
    uint64_t address;
    unsigned parent, depth;
} paths[PATH_COUNT];

static void grow_paths(const uint64_t *functions, size_t count)
{
    paths[0].address = functions[0];
    for (unsigned path = 1; path < PATH_COUNT; path++) {
        unsigned parent = path - 1 - (unsigned)(drand48() * drand48() * drand48() * path);
        while (paths[parent].depth + 2 >= DEEPEST)
            parent /= 2;
        paths[path].address = functions[lrand48() % count] + 8;
        paths[path].parent = parent;
        paths[path].depth = paths[parent].depth + 1;
    }
}

static size_t pick_stack(uint64_t addresses[DEEPEST])
{
    unsigned path = (unsigned)(drand48() * drand48() * drand48() * PATH_COUNT);
    size_t count = 0;
    for (; path > 0; path = paths[path].parent)
        addresses[count++] = paths[path].address;
    addresses[count++] = paths[0].address;
    addresses[0] += lrand48() % 16;
    return count;
}

static void write_samples(struct stream *stream, uint64_t now_ns)
{
    struct stack_table stacks = {0};
    for (unsigned sample = 0; sample < SAMPLE_COUNT; sample++) {
        uint64_t addresses[DEEPEST];
        size_t depth = pick_stack(addresses);
        now_ns += INTERVAL_NS / THREAD_COUNT - JITTER_NS / 2 + lrand48() % JITTER_NS;
        stream_set_context(stream, stream->process, PID + sample % THREAD_COUNT);
        uint32_t node = stack_table_intern(&stacks, stream, now_ns, addresses, depth, false);
        STREAM_WRITE(stream, clock, now_ns, .stack = node,
                     .cpu_ns = INTERVAL_NS - lrand48() % JITTER_NS);
    }
    STREAM_WRITE(stream, state, now_ns, .state = STATE_CLOSED);
}

int main(int argc, char **argv)
{
    static uint64_t functions[MOST_FUNCTIONS];
    size_t count = 0;
    while (count < MOST_FUNCTIONS && scanf("%" SCNx64, &functions[count]) == 1)
        count++;
    struct events_header *events = NULL;
    if (argc != 4 || count == 0 || experiment_create_events(argv[1], 0, &events))
        return EXIT_FAILURE;
    grow_paths(functions, count);

    uint64_t start_ns = 1;
    struct stream stream;
    stream_init(&stream, events);
    STREAM_WRITE(&stream, experiment, start_ns, .contents = DATA_CLOCK, .cpu_count = THREAD_COUNT,
                 .realtime_ns = time(NULL) * UINT64_C(1000000000), .clock_interval_ns = INTERVAL_NS,
                 .clock_engine = "signal", .host = "", .version = "", .folder = "", .settings = "");
    stream_set_context(&stream, events_new_process(events), 0);
    STREAM_WRITE(&stream, process_start, start_ns, .pid = PID, .path = argv[2], .command = argv[2]);
    STREAM_WRITE(&stream, object_load, start_ns, .end = UINT32_MAX, .path = argv[2],
                 .build_id = argv[3]);
    write_samples(&stream, start_ns);
    return compaction_finish(NULL, argv[1], (struct compaction_visitor){0}) ? EXIT_FAILURE
                                                                            : EXIT_SUCCESS;
}
