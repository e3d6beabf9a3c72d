/* The outside end of the control block; common/format/control_block.h gives the protocol. Nothing
 * here runs code in the target, so all of it works at any stop. */
#pragma once

#include "collector/recording/recording.h"
#include "common/format/control_block.h"
#include "common/format/stream.h"

/* Maps the control block and the thread table, and says which kinds of data to record. Each kind's
 * data source fills in its own parameters as it starts. */
struct error *library_control_open(struct events_header *events, const struct settings *settings,
                                   struct control_block **result);
void library_control_close(struct control_block *control);

/* The thread table, and how many of its slots have ever been used. A free one has a `tid` below 1.
 */
struct control_thread *library_control_slots(struct control_block *control);
size_t library_control_slot_count(const struct control_block *control);

#define LIBRARY_FOREACH_SLOT(slot, control)                                                        \
    for (struct control_thread *slot = library_control_slots(control),                             \
                               *slot##_end = slot + library_control_slot_count(control);           \
         slot < slot##_end; slot++)

/* The experiment's number for the program that the target runs now, which an exec changes. */
uint32_t library_control_current_image(const struct recording *recording, pid_t pid);

/* Takes the CPU time that each thread has used since its last clock sample, so that no sample's
 * weight reaches back past this moment. It is recorded on `stream`, or dropped if that is NULL. */
void library_control_flush_cpu(struct control_block *control, struct stream *stream);

/* Does that for one process, whose CPU time the library then no longer accounts for. */
void library_control_end_clock(struct control_block *control, uint32_t process,
                               struct stream *stream);

/* Records the end of each descendant that has ended without recording that, as a killed one does.
 */
void library_control_record_deaths(struct control_block *control, struct stream *stream);

/* Records the end of a founder that is not our child, if it has ended, with the exit code if
 * the library saw one. The founder is the stream's context. */
void library_control_record_founder_end(const struct control_block *control, struct stream *stream);

/* The number of processes that are still recording. */
size_t library_control_count_writers(struct control_block *control);

/* Whether a descendant has been started that is not recording yet, but may begin to. */
bool library_control_expects_writer(const struct control_block *control);
