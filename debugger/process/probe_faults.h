/* Keeps the program's handlers of SIGSEGV and SIGBUS. The kernel resets one if a filter follows a
 * stray pointer in a thread that blocks the signal, so the debugger reads them beforehand. */
#pragma once

#include "debugger/process/process.h"

/* For a site whose new filter can fault. All threads must be stopped. */
void probe_faults_expect(struct process *process, struct site *site);

/* For a thread that has stopped at a breakpoint: reads the handlers if that is due, and undoes what
 * a fault in a filter has done. The sites may change. */
void probe_faults_notice_hit(struct thread *thread);

/* For a signal that the program is about to get. */
void probe_faults_notice_signal(struct process *process, int number);
