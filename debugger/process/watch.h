/* Hardware watchpoints. Every thread has the same ones. */
#pragma once

#include "debugger/process/thread.h"

/* Whether watches look for changes after system calls. If not, those are noticed only at the next
 * hit or stop. WATCH_SYSCALLS_AUTO spares the stops that this takes to an attached process, and
 * to one that makes very many calls. */
enum watch_syscalls { WATCH_SYSCALLS_AUTO, WATCH_SYSCALLS_ON, WATCH_SYSCALLS_OFF };

struct watch_options {
    bool avoids_registers;
    enum watch_syscalls syscalls;
};

struct watches {
    struct watch_slot {
        uint64_t address;
        unsigned size; /* 0 when the slot is free */
        bool reads;    /* reads are watched as well as writes */
    } slots[WATCH_SLOTS];
    unsigned generation; /* counts the changes to `slots` */
};

/* Covers a range with free slots and returns their mask. All threads must be stopped. */
struct error *watch_acquire(struct process *process, uint64_t address, uint64_t size, bool reads,
                            unsigned *mask);

/* Running threads keep the slots until their next stop. */
void watch_release(struct process *process, unsigned mask);

/* Brings the debug registers of a stopped thread up to date. */
void watch_load(struct thread *thread);

/* Turns a stopped thread's watchpoints off until the next watch_load(). */
void watch_unload(struct thread *thread);

/* The functions below are the machine's. */

/* Sets a stopped thread's debug registers. Returns false, with errno, if the kernel refuses. */
bool watch_write_registers(pid_t tid, const struct watch_slot slots[WATCH_SLOTS]);

/* After a debug trap: returns the mask of the slots that were hit, and clears it. */
unsigned watch_take_hits(struct thread *thread);
