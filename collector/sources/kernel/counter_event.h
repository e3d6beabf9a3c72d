/* What the kernel can count: the names of events, and what this user may open on this machine. */
#pragma once

#include "collector/sources/kernel/cpus.h"
#include "common/array.h"
#include "common/error.h"

#include <linux/perf_event.h>
#include <stdbool.h>
#include <sys/types.h>

enum kernel_event_kind { KERNEL_EVENT_HARDWARE, KERNEL_EVENT_SOFTWARE, KERNEL_EVENT_TRACEPOINT };

struct kernel_event {
    const char *name; /* borrowed from whoever resolved it */
    enum kernel_event_kind kind;
    uint32_t type;
    uint64_t config, config1, config2;
    bool exclude_user, exclude_kernel;
    unsigned precision; /* as perf's `precise_ip`: 0 lets a sample skid past its instruction */
    bool counts_time;   /* its unit is the nanosecond */
    bool needs_kernel;  /* it happens only inside the kernel, so it is useless without that */
    struct core_type core_types[CPUS_MOST_CORE_TYPES]; /* for a hardware event of a hybrid CPU */
    size_t core_type_count;
};

/*
 * Understands the generic names of perf(1), libpfm4's names, rNNNN, UNIT/TERMS/, and GROUP:NAME for
 * a tracepoint. A final `:u` or `:k` counts only the program's code or only the kernel's.
 */
MUST_USE struct error *kernel_event_resolve(const char *name, struct kernel_event *event);

struct kernel_event kernel_event_software(const char *name, uint64_t config);

/* An event that never occurs, and that any user may open. It carries a ring's other records. */
struct kernel_event kernel_event_dummy(const char *name);

/* True for hardware events and clocks, which occur millions of times a second. */
bool kernel_event_counts_quickly(const char *name);

/* The highest `precision` that is worth asking this CPU for; 0 if it has no precise samples. */
unsigned kernel_event_best_precision(void);

/* Sets the fields that name the event. False if `cpu` is a kind of core that does not have it. */
bool kernel_event_describe(const struct kernel_event *event, int cpu, struct perf_event_attr *attr);

bool kernel_event_is_on_every_cpu(const struct kernel_event *event);

/* perf_event_open(2), with a descriptor that closes on exec. */
int kernel_event_open(struct perf_event_attr *attr, pid_t tid, int cpu);

/*
 * Finds out whether the event can be sampled. If this user may not watch the kernel's code and the
 * event has meaning without it, sets `exclude_kernel`. Leaves out the kinds of core that lack it.
 */
MUST_USE struct error *kernel_event_probe(struct kernel_event *event);

/* Resolves and probes the event called `name`. */
MUST_USE struct error *kernel_event_check(const char *name);

/* Says why perf_event_open gave `number`, and what to do about it. The error carries `number`. */
MUST_USE struct error *kernel_event_explain(const struct kernel_event *event, int number);

/* Appends the names of the events of one kind that open here; says why if there is none. */
MUST_USE struct error *kernel_event_list(enum kernel_event_kind kind, string_array *names);
