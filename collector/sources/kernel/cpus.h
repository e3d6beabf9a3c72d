/* The machine's CPUs, and the kinds of core that a hybrid one has. */
#pragma once

#include <sched.h>
#include <stddef.h>
#include <stdint.h>

enum { CPUS_MOST_CORE_TYPES = 4 };

#define CPUS_UNITS_FOLDER "/sys/bus/event_source/devices"

struct core_type {
    uint32_t unit; /* the perf event type of its performance monitoring unit */
    cpu_set_t cpus;
};

void cpus_online(cpu_set_t *cpus);

/* Reads the units in `folder`, normally CPUS_UNITS_FOLDER. Returns 0 if all cores are alike. */
size_t cpus_core_types(const char *folder, struct core_type types[CPUS_MOST_CORE_TYPES]);
