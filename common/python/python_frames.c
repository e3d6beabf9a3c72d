/* Walks a thread's Python frames, and ties each to a frame of the native stack. */
#include "common/macros.h"
#include "common/python/python_reader.h"

/* Each walk is compiled twice, once for the caller's own memory. */
#define WALK static inline __attribute__((always_inline))

/* From 3.14, a frame's references have tags in their lowest bits. */
enum { REFERENCE_TAGS = 3 };

struct python_walker {
    struct python_reader reader;
    uint64_t thread;
    struct python_frame *frames;
    size_t count, capacity;
};

/* Appends the frame at `*address`, and moves that to its caller. */
WALK enum python_walk take_frame(struct python_walker *walk, uint64_t *address, uint64_t anchor)
{
    const struct python_reader *reader = &walk->reader;
    const struct python_layout *layout = &reader->interpreter->layout;
    if (walk->count == walk->capacity)
        return PYTHON_TOO_DEEP;
    struct python_frame frame = {
        .address = *address,
        .code = python_word(reader, *address + layout->frame_code) & ~(uint64_t)REFERENCE_TAGS,
        .instruction = python_word(reader, *address + layout->frame_instruction),
        .anchor = anchor};
    /* Unchecked memory is known to be sound, and the code's type would cost a cache miss. */
    if (!frame.code ||
        (reader->read &&
         python_word(reader, frame.code + layout->object_type) != reader->interpreter->code_type) ||
        !python_read(reader, *address + layout->frame_previous, address, sizeof *address))
        return PYTHON_BROKEN;
    walk->frames[walk->count++] = frame;
    return PYTHON_WHOLE;
}

/* The CFrame of the enclosing call of the loop. The last is part of the thread state, and in 3.10
 * its link is not initialised. */
WALK uint64_t next_loop(const struct python_walker *walk, uint64_t loop)
{
    enum { LARGEST_THREAD_STATE = 512 };
    return loop - walk->thread < LARGEST_THREAD_STATE
               ? 0
               : python_word(&walk->reader, loop + walk->reader.interpreter->layout.loop_previous);
}

/* In 3.10, each frame has a call of the evaluation loop to itself. The exceptions are a frame that
 * is starting or ending, and a generator that passes an exception on to another. */
static void pair_unevenly(struct python_walker *walk, uint64_t loop)
{
    const struct python_reader *reader = &walk->reader;
    size_t loop_count = 0;
    for (uint64_t each = loop; loop_count < PYTHON_MOST_FRAMES && (each = next_loop(walk, each));)
        loop_count++;
    for (; loop_count > walk->count; loop_count--)
        loop = next_loop(walk, loop);
    for (size_t i = 0; i < walk->count; i++) {
        int32_t depth = -1;
        python_read(reader, walk->frames[i].address + reader->interpreter->layout.frame_owner,
                    &depth, sizeof depth);
        walk->frames[i].anchor = loop_count ? loop : UINT64_MAX;
        if (loop_count > 0 && (depth < 0 || loop_count == walk->count - i)) {
            loop = next_loop(walk, loop);
            loop_count--;
        }
    }
}

WALK enum python_walk walk_frame_objects(struct python_walker *walk)
{
    const struct python_reader *reader = &walk->reader;
    const struct python_layout *layout = &reader->interpreter->layout;
    uint64_t first_loop = python_word(reader, walk->thread + layout->thread_loop),
             loop = first_loop;
    uint64_t frame = python_word(reader, walk->thread + layout->thread_frame);
    if (!loop)
        return PYTHON_BROKEN;
    while (frame) {
        enum python_walk status = take_frame(walk, &frame, loop);
        if (status != PYTHON_WHOLE)
            return status;
        loop = loop ? next_loop(walk, loop) : 0;
    }
    if (UNLIKELY(!loop || next_loop(walk, loop)))
        pair_unevenly(walk, first_loop);
    return PYTHON_WHOLE;
}

/* In 3.11, a call of the loop runs the frames from its own innermost up to its caller's. */
WALK enum python_walk walk_loops(struct python_walker *walk)
{
    const struct python_reader *reader = &walk->reader;
    const struct python_layout *layout = &reader->interpreter->layout;
    uint64_t loop = python_word(reader, walk->thread + layout->thread_loop);
    if (!loop)
        return PYTHON_BROKEN;
    uint64_t frame = python_word(reader, loop + layout->loop_frame);
    for (size_t i = 0; frame; i++) {
        uint64_t outer = next_loop(walk, loop);
        if (!outer || i == PYTHON_MOST_FRAMES)
            return PYTHON_BROKEN;
        for (uint64_t end = python_word(reader, outer + layout->loop_frame); frame != end;) {
            enum python_walk status = frame ? take_frame(walk, &frame, loop) : PYTHON_BROKEN;
            if (status != PYTHON_WHOLE)
                return status;
        }
        loop = outer;
    }
    return PYTHON_WHOLE;
}

/* From 3.12, each call of the loop begins with an entry frame, which is on the native stack. */
WALK enum python_walk walk_entries(struct python_walker *walk)
{
    const struct python_reader *reader = &walk->reader;
    const struct python_layout *layout = &reader->interpreter->layout;
    uint64_t holder = layout->thread_loop ? python_word(reader, walk->thread + layout->thread_loop)
                                          : walk->thread;
    if (!holder)
        return PYTHON_BROKEN;
    uint64_t frame = python_word(reader, holder + layout->thread_frame + layout->loop_frame);
    size_t anchored = 0;
    for (size_t entry_count = 0; frame;) {
        uint8_t owner;
        if (!python_read(reader, frame + layout->frame_owner, &owner, sizeof owner))
            return PYTHON_BROKEN;
        if (owner < PYTHON_ENTRY_OWNER) {
            enum python_walk status = take_frame(walk, &frame, UINT64_MAX);
            if (status != PYTHON_WHOLE)
                return status;
            continue;
        }
        for (; anchored < walk->count; anchored++)
            walk->frames[anchored].anchor = frame;
        if (owner > PYTHON_ENTRY_OWNER + 1 || entry_count++ == PYTHON_MOST_FRAMES ||
            !python_read(reader, frame + layout->frame_previous, &frame, sizeof frame))
            return PYTHON_BROKEN;
    }
    return anchored == walk->count ? PYTHON_WHOLE : PYTHON_BROKEN;
}

WALK enum python_walk walk_thread(struct python_walker walk, size_t *count)
{
    unsigned minor = walk.reader.interpreter->minor;
    enum python_walk status = minor == 10   ? walk_frame_objects(&walk)
                              : minor == 11 ? walk_loops(&walk)
                                            : walk_entries(&walk);
    *count = walk.count;
    return status;
}

enum python_walk python_read_frames(const struct python_reader *reader, uint64_t thread,
                                    struct python_frame *frames, size_t capacity, size_t *count)
{
    struct python_reader own = {.interpreter = reader->interpreter};
    if (reader->read)
        return walk_thread((struct python_walker){*reader, thread, frames, 0, capacity}, count);
    return walk_thread((struct python_walker){own, thread, frames, 0, capacity}, count);
}

enum python_walk python_read_outer_frames(const struct python_reader *reader, uint64_t high,
                                          struct python_frame *frames, size_t capacity,
                                          size_t *count)
{
    enum python_walk status = PYTHON_WHOLE;
    size_t added = python_has_subinterpreters(reader) ? *count : 0;
    for (; status == PYTHON_WHOLE && added > 0 && frames[*count - 1].anchor < high;
         *count += added) {
        uint64_t thread = python_find_thread(reader, frames[*count - 1].anchor + 1, high);
        if (!thread)
            break;
        status = python_read_frames(reader, thread, frames + *count, capacity - *count, &added);
    }
    return status;
}

size_t python_splice(uint64_t *addresses, const uint64_t *sps, size_t native_count,
                     const struct python_frame *frames, size_t python_count)
{
    const uint64_t *native =
        memmove(addresses + python_count, addresses, native_count * sizeof *addresses);
    size_t count = 0;
    for (size_t i = 0; i < native_count; i++) {
        addresses[count++] = native[i];
        size_t run = i + 1 < native_count
                         ? python_frames_run_by(frames, python_count, sps[i], sps[i + 1])
                         : python_count;
        for (python_count -= run; run > 0; run--, frames++)
            if (frames->address)
                addresses[count++] = frames->address;
    }
    return count;
}

int64_t python_frame_offset(const struct python_reader *reader, const struct python_frame *frame)
{
    enum { INSTRUCTION_BYTES = 2, COPIES_START = 8 };
    const struct python_interpreter *python = reader->interpreter;
    const struct python_layout *layout = &python->layout;
    if (python->minor == 10)
        return (int64_t)(int32_t)frame->instruction * INSTRUCTION_BYTES;
    uint64_t start = frame->code + layout->code_instructions;
    uint32_t copy = 0;
    if (python->is_free_threaded && layout->code_copies &&
        python_read(reader, frame->address + layout->frame_copy, &copy, sizeof copy) && copy > 0)
        start = python_word(reader, python_word(reader, frame->code + layout->code_copies) +
                                        COPIES_START + copy * sizeof start);
    return (int64_t)(frame->instruction - start);
}
