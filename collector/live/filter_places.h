/* Tells a recording where the debugger's own probes lie, so that a sample from the kernel's rings
 * that falls in one is charged to the program's code. */
#pragma once

struct debugger;
struct process;
struct recording;

/* For a new recording, which has none of them. */
void filter_places_reset(struct debugger *debugger);

/* Adds the filters that `recording` does not have yet. */
void filter_places_update(struct recording *recording, struct process *process);
