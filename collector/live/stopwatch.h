/* Times threads of the target, leaving out what they spend in the debugger. */
#pragma once

#include "common/macros.h"
#include "common/table.h"
#include "debugger/control/debugger.h"

/* A reading for one thread. Each figure only has a meaning beside another reading. */
struct moment {
    uint64_t time_ns;
    uint64_t cpu_ns; /* 0 if the thread is gone */
    uint64_t in_debugger_ns;
};

struct stopwatch {
    struct debugger *debugger;
    struct moment resumed; /* when the user last let the target run */
    uint64_t stopped_ns;   /* when the debugger stopped all of it, or 0 while it runs */
    uint64_t idle_ns;      /* the sum of the stops that are over */
    struct table held_ns;  /* by thread ID: the time that callbacks kept it waiting */
};

/* The stopwatch must stay at one address. */
void stopwatch_init(struct stopwatch *stopwatch, struct debugger *debugger);
void stopwatch_deinit(struct stopwatch *stopwatch);

/* At a stop, the moment at which the target stopped. */
struct moment stopwatch_read(const struct stopwatch *stopwatch, pid_t pid, pid_t tid);

/* How long the target has run since the user last resumed it. */
uint64_t stopwatch_stretch_ns(const struct stopwatch *stopwatch);

/* Says that the debugger has kept a thread waiting from `since_ns` until now. */
void stopwatch_excuse(struct stopwatch *stopwatch, pid_t tid, uint64_t since_ns);

static inline uint64_t moment_wall_ns(const struct moment *from, const struct moment *to)
{
    uint64_t elapsed_ns = to->time_ns - MIN(from->time_ns, to->time_ns);

    return elapsed_ns - MIN(to->in_debugger_ns - from->in_debugger_ns, elapsed_ns);
}

static inline uint64_t moment_cpu_ns(const struct moment *from, const struct moment *to)
{
    return to->cpu_ns - MIN(from->cpu_ns, to->cpu_ns);
}
