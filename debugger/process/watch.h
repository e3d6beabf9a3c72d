/* Hardware watchpoints. Every thread has the same ones. */
#ifndef DEBUGGER_PROCESS_WATCH_H
#define DEBUGGER_PROCESS_WATCH_H

#include "debugger/process/thread.h"

enum { WATCH_SLOTS = 4, WATCH_SLOT_BYTES = 8 };

struct watches {
    struct watch_slot {
        uint64_t address;
        unsigned size; /* 0 when the slot is free */
        bool reads;    /* as well as writes; the processor cannot watch reads alone */
    } slots[WATCH_SLOTS];
    unsigned generation;
};

/* Covers a range with free slots and returns their mask. All threads must be stopped. */
struct error *watch_acquire(struct process *process, uint64_t address, uint64_t size, bool reads,
                            unsigned *mask);

/* Running threads keep the slots until their next stop. */
void watch_release(struct process *process, unsigned mask);

/* Brings the debug registers of a stopped thread up to date. False if the kernel refuses. */
bool watch_load(struct thread *thread);

/* Turns them off until the next watch_load(). */
void watch_unload(struct thread *thread);

/* After a debug trap: the mask of slots that were hit. */
unsigned watch_hits(struct thread *thread);

#endif
