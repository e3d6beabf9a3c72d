/* A sequence of packets that refer to the model's stacks, each defined before its first use. */
#pragma once

#include "analyzer/export/perfetto/writer.h"
#include "analyzer/export/support.h"

struct perfetto_sequence {
    struct perfetto_writer *writer;
    const struct stacks *stacks;
    uint32_t id;
    number_array known_stacks, known_frames, known_functions, known_objects;
};

/* `timebase` names what the sequence's samples count; NULL if it has none. */
void perfetto_sequence_init(struct perfetto_sequence *sequence, struct perfetto_writer *writer,
                            const struct stacks *stacks, const char *timebase);
void perfetto_sequence_deinit(struct perfetto_sequence *sequence);

/* The number by which the sequence's packets name the stack. */
uint64_t perfetto_sequence_stack(struct perfetto_sequence *sequence, uint32_t stack);

void perfetto_sequence_write(struct perfetto_sequence *sequence, Perfetto__TracePacket *packet);
