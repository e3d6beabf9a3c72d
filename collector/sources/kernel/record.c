/* The layouts are those of perf_event_open(2). */
#include "collector/sources/kernel/record.h"

#include "collector/arch/arch.h"

/* A sample starts with id, pid and tid, time. Other records end with pid and tid, time, id. */
enum { COMMON_WORDS = 3 };

static const uint64_t *common_words(const struct perf_event_header *header)
{
    const uint64_t *words = (const uint64_t *)header;
    return header->type == PERF_RECORD_SAMPLE ? words + 1 : words + header->size / 8 - COMMON_WORDS;
}

uint64_t ring_record_id(const struct perf_event_header *header)
{
    return common_words(header)[header->type == PERF_RECORD_SAMPLE ? 0 : 2];
}

uint64_t ring_record_time(const struct perf_event_header *header)
{
    return common_words(header)[header->type == PERF_RECORD_SAMPLE ? 2 : 1];
}

static void read_thread(struct cursor *in, struct ring_record *record)
{
    record->pid = (pid_t)cursor_fixed(in, 4);
    record->tid = (pid_t)cursor_fixed(in, 4);
}

/* The kernel's part and the program's each start with a marker and then the interrupted address. */
static void read_call_chain(struct cursor *in, struct ring_sample *sample)
{
    uint64_t count = cursor_fixed(in, 8), user = 0;
    const uint64_t *frames = (const uint64_t *)cursor_bytes(in, count * 8);
    if (!frames)
        return;
    while (user < count && frames[user] != (uint64_t)PERF_CONTEXT_USER)
        user++;
    if (user > 1 && frames[0] == (uint64_t)PERF_CONTEXT_KERNEL) {
        sample->kernel_frames = frames + 1;
        sample->kernel_frame_count = user - 1;
    }
    if (count > user + 2) {
        sample->user_returns = frames + user + 2;
        sample->user_return_count = count - user - 2;
    }
}

static void read_user_state(struct cursor *in, struct ring_sample *sample)
{
    uint64_t abi = cursor_fixed(in, 8);
    if (abi != PERF_SAMPLE_REGS_ABI_NONE)
        kernel_read_sampled_registers(in, &sample->registers);
    sample->has_registers = abi == PERF_SAMPLE_REGS_ABI_64;
    uint64_t room = cursor_fixed(in, 8);
    if (room == 0)
        return;
    sample->stack.address = sample->registers.values[UNWIND_SP];
    sample->stack.data = cursor_bytes(in, room);
    uint64_t copied = cursor_fixed(in, 8);
    sample->stack.size = MIN(copied, room);
}

static void read_sample(struct cursor *in, const struct perf_event_attr *attr,
                        struct ring_record *record)
{
    struct ring_sample *sample = &record->sample;
    cursor_bytes(in, 8);
    read_thread(in, record);
    cursor_bytes(in, 8);
    sample->period =
        attr->sample_type & PERF_SAMPLE_PERIOD ? cursor_fixed(in, 8) : attr->sample_period;
    if (attr->sample_type & PERF_SAMPLE_CALLCHAIN)
        read_call_chain(in, sample);
    if (attr->sample_type & PERF_SAMPLE_RAW) {
        sample->raw_size = cursor_fixed(in, 4);
        sample->raw = cursor_bytes(in, sample->raw_size);
    }
    if (attr->sample_type & PERF_SAMPLE_STACK_USER)
        read_user_state(in, sample);
}

static void read_task(struct cursor *in, struct ring_record *record)
{
    record->pid = (pid_t)cursor_fixed(in, 4);
    record->parent.pid = (pid_t)cursor_fixed(in, 4);
    record->tid = (pid_t)cursor_fixed(in, 4);
    record->parent.tid = (pid_t)cursor_fixed(in, 4);
}

static void read_mapping(struct cursor *in, struct ring_record *record)
{
    read_thread(in, record);
    record->mapping.start = cursor_fixed(in, 8);
    record->mapping.size = cursor_fixed(in, 8);
    record->mapping.offset = cursor_fixed(in, 8);
    cursor_bytes(in, 8); /* the device */
    record->mapping.inode = cursor_fixed(in, 8);
    record->mapping.generation = cursor_fixed(in, 8);
    cursor_bytes(in, 8); /* protection and flags */
    record->mapping.path = cursor_string(in);
}

bool ring_record_decode(const struct perf_event_header *header, const struct perf_event_attr *attr,
                        struct ring_record *record)
{
    struct cursor in = cursor_over(header + 1, header->size - sizeof *header);
    *record = (struct ring_record){.time_ns = ring_record_time(header)};
    switch (header->type) {
    case PERF_RECORD_SAMPLE:
        record->kind = RING_SAMPLE;
        read_sample(&in, attr, record);
        record->sample.in_kernel =
            (header->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL;
        break;
    case PERF_RECORD_SWITCH:
        record->kind =
            header->misc & PERF_RECORD_MISC_SWITCH_OUT ? RING_SWITCH_OUT : RING_SWITCH_IN;
        record->preempted = header->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT;
        read_thread(&in, record);
        break;
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT:
        record->kind = header->type == PERF_RECORD_FORK ? RING_FORK : RING_EXIT;
        read_task(&in, record);
        break;
    case PERF_RECORD_COMM:
        record->kind = header->misc & PERF_RECORD_MISC_COMM_EXEC ? RING_EXEC : RING_RENAME;
        read_thread(&in, record);
        record->name = cursor_string(&in);
        break;
    case PERF_RECORD_MMAP2:
        record->kind = RING_MAP;
        read_mapping(&in, record);
        break;
    default:
        return false;
    }
    return !in.failed;
}
