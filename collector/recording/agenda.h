/* The descriptors and timers of one recording, behind a single descriptor for the event loop. */
#ifndef COLLECTOR_RECORDING_AGENDA_H
#define COLLECTOR_RECORDING_AGENDA_H

#include <stdbool.h>
#include <stdint.h>
#include <time.h>

#include "common/array.h"

struct agenda_item {
    int descriptor;
    bool is_timer;
    struct itimerspec remaining; /* of a timer, while timers are held */
    void (*ready)(void *context);
    void *context;
};

struct agenda {
    int descriptor; /* readable when agenda_run() has work */
    bool are_timers_held;
    ARRAY(struct agenda_item) items;
};

/* Call agenda_deinit() whether or not it fails. */
struct error *agenda_init(struct agenda *agenda);
void agenda_deinit(struct agenda *agenda);

struct error *agenda_watch(struct agenda *agenda, int descriptor, void (*ready)(void *context),
                           void *context);
void agenda_unwatch(struct agenda *agenda, int descriptor);
struct error *agenda_every(struct agenda *agenda, uint64_t period_ns, void (*tick)(void *context),
                           void *context);

/* Time does not pass for timers that are held. */
void agenda_hold_timers(struct agenda *agenda, bool held);

/* Runs what is due, without waiting. */
void agenda_run(struct agenda *agenda);

#endif
