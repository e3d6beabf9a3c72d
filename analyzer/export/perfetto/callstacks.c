#include "analyzer/export/perfetto/callstacks.h"

#include "common/symbols/symbols.h"
#include "common/text.h"

/* Perfetto's SequenceFlags. */
enum { STATE_CLEARED = 1, NEEDS_STATE = 2 };

/* Interned numbers are the model's plus one, since 0 means none. */
#define INTERN(sequence, field, message)                                                           \
    perfetto_sequence_write(                                                                       \
        sequence, PERFETTO(TracePacket, trace_packet,                                              \
                           .interned_data = PERFETTO(InternedData, interned_data, .n_##field = 1,  \
                                                     .field = &(__typeof__(message)){message})))

#define INTERN_BYTES(sequence, field, number, bytes, size)                                         \
    INTERN(sequence, field,                                                                        \
           (PERFETTO(InternedString, interned_string, .iid = (number) + 1,                         \
                     .str = {(size), (uint8_t *)(bytes)})))

void perfetto_sequence_init(struct perfetto_sequence *sequence, struct perfetto_writer *writer,
                            const struct stacks *stacks, const char *timebase)
{
    *sequence =
        (struct perfetto_sequence){.writer = writer,
                                   .stacks = stacks,
                                   .id = PERFETTO_PLAIN_SEQUENCE + ++writer->sequence_count};
    AUTO_FREE char *name = text_safe(timebase ? timebase : "");
    Perfetto__TracePacketDefaults *defaults =
        PERFETTO(TracePacketDefaults, trace_packet_defaults,
                 .perf_sample_defaults =
                     PERFETTO(TracePacketDefaults__PerfSampleDefaults,
                              trace_packet_defaults__perf_sample_defaults,
                              .timebase = PERFETTO(TracePacketDefaults__Timebase,
                                                   trace_packet_defaults__timebase, .name = name)));
    PERFETTO_WRITE(writer, .trusted_packet_sequence_id = sequence->id, .has_sequence_flags = true,
                   .sequence_flags = STATE_CLEARED,
                   .trace_packet_defaults = timebase ? defaults : NULL);
}

void perfetto_sequence_deinit(struct perfetto_sequence *sequence)
{
    ARRAY_DEINIT(&sequence->known_stacks);
    ARRAY_DEINIT(&sequence->known_frames);
    ARRAY_DEINIT(&sequence->known_functions);
    ARRAY_DEINIT(&sequence->known_objects);
}

void perfetto_sequence_write(struct perfetto_sequence *sequence, Perfetto__TracePacket *packet)
{
    packet->trusted_packet_sequence_id = sequence->id;
    packet->has_sequence_flags = true;
    packet->sequence_flags = NEEDS_STATE;
    perfetto_write(sequence->writer, packet);
}

static void define_object(struct perfetto_sequence *sequence, uint32_t number)
{
    const struct load_object *object = &sequence->stacks->objects.items[number];
    struct symbols_build_id id;
    symbols_build_id_parse(object->build_id, &id);
    INTERN_BYTES(sequence, build_ids, number, id.bytes, id.size);
    /* The reader puts a slash before each component. */
    AUTO_FREE char *path = text_safe(object->path + (object->path[0] == '/'));
    INTERN_BYTES(sequence, mapping_paths, number, path, strlen(path));
    uint64_t iid = number + 1;
    INTERN(sequence, mappings,
           (PERFETTO(InternedData__Mapping, interned_data__mapping, .iid = iid, .build_id = iid,
                     .n_path_string_ids = 1, .path_string_ids = &iid)));
}

static void define_frame(struct perfetto_sequence *sequence, uint32_t number)
{
    const struct code_frame *frame = &sequence->stacks->frames.items[number];
    const struct function *function = &sequence->stacks->functions.items[frame->function];
    if (export_mark(&sequence->known_objects, function->object))
        define_object(sequence, function->object);
    if (export_mark(&sequence->known_functions, frame->function)) {
        AUTO_FREE char *name = text_safe(function->name);
        INTERN_BYTES(sequence, function_names, frame->function, name, strlen(name));
    }
    /* Perfetto merges frames that have the same name and address, and then rejects the heap totals
     * of the second stack. So a folded frame uses its set of modules as its address. */
    uint64_t address = frame->modules ?: frame->address;
    INTERN(sequence, frames,
           (PERFETTO(InternedData__Frame, interned_data__frame, .iid = number + 1,
                     .function_name_id = frame->function + 1, .mapping_id = function->object + 1,
                     .rel_pc = address)));
}

uint64_t perfetto_sequence_stack(struct perfetto_sequence *sequence, uint32_t stack)
{
    if (!export_mark(&sequence->known_stacks, stack))
        return stack + 1;
    AUTO_ARRAY number_array path = {0};
    AUTO_ARRAY ARRAY(uint64_t) frames = {0};
    export_stack_path(sequence->stacks, stack, &path);
    if (!path.count)
        ARRAY_PUSH(&path, ROOT_STACK); /* the reader refuses an empty stack */
    ARRAY_FOREACH(step, &path) {
        uint32_t frame = sequence->stacks->stacks.items[*step].frame;
        if (export_mark(&sequence->known_frames, frame))
            define_frame(sequence, frame);
        ARRAY_PUSH(&frames, frame + 1);
    }
    INTERN(sequence, callstacks,
           (PERFETTO(InternedData__Callstack, interned_data__callstack, .iid = stack + 1,
                     .n_frame_ids = frames.count, .frame_ids = frames.items)));
    return stack + 1;
}
