#include "libcollector/stacks/python_chain.h"

#include "common/clock.h"
#include "common/format/python_address.h"
#include "common/format/system.h"
#include "libcollector/core/library_state.h"

#include <pthread.h>

struct python_chain *python_chain_create(void)
{
    return system_map(sizeof(struct python_chain));
}

void python_chain_destroy(struct python_chain *chain)
{
    if (!chain)
        return;
    region_release(&chain->links);
    region_release(&chain->fresh);
    region_release(&chain->sps);
    system_unmap(chain, sizeof *chain);
}

static uint64_t time_of(const struct python_request *request)
{
    return request->event_ns ?: clock_now_ns();
}

/* greenlet frees memory while the native stack is not the one that the interpreter points into. */
static bool can_read_unchecked(const struct python_request *request)
{
    const struct python_presence *python = request->python;
    return request->is_at_call &&
           !(python->swaps_stacks && (library.control.settings.features & CONTROL_RELEASE_STACKS));
}

/* In a full heap trace, compiling allocates, and so takes a stack that lacks the freed code. That
 * leaves copies of code objects, unless those allocate too. */
static enum python_check choose_check(const struct python_reader *reader,
                                      const struct python_request *request)
{
    const struct control_settings *settings = &library.control.settings;
    if (reader->read || !(settings->features & DATA_HEAP) || settings->heap_sample_bytes)
        return PYTHON_BY_FINGERPRINT;
    return request->python->uses_malloc ? PYTHON_BY_ADDRESS : PYTHON_BY_STAMP;
}

/* The thread that finalizes the interpreter frees the state of every other. */
static bool is_alive(const struct python_reader *reader, uint64_t thread)
{
    uint64_t finalizer = python_finalizing_thread(reader);
    return thread && (!finalizer || finalizer == thread);
}

/* Fills `fresh`, and returns how many frames it holds. Unless `high` is 0, they include those of
 * the calling interpreters below that address. */
static size_t read_frames(struct python_chain *chain, const struct python_reader *reader,
                          uint64_t thread, uint64_t high)
{
    enum python_walk status = PYTHON_TOO_DEEP;
    size_t count = 0;
    while (status == PYTHON_TOO_DEEP && count < PYTHON_MOST_FRAMES && is_alive(reader, thread) &&
           region_reserve(&chain->fresh, (count + 1) * sizeof(struct python_frame))) {
        size_t capacity = chain->fresh.size / sizeof(struct python_frame);
        status = python_read_frames(reader, thread, chain->fresh.base, capacity, &count);
        if (high && status == PYTHON_WHOLE)
            status = python_read_outer_frames(reader, high, chain->fresh.base, capacity, &count);
    }
    if (status == PYTHON_BROKEN)
        count = 0;
    chain->is_cut = status == PYTHON_TOO_DEEP && count > 0;
    return count;
}

/* The state that the interpreter has noted for this thread, or 0. In a program that makes states
 * by itself, that one may since have been deleted or given to another thread. */
static uint64_t noted_thread(const struct python_reader *reader,
                             const struct python_request *request)
{
    const struct python_layout *layout = &reader->interpreter->layout;
    uint64_t thread =
        request->python->thread_state ? (uintptr_t)request->python->thread_state() : 0;
    if (!is_alive(reader, thread) ||
        python_word(reader, thread + layout->thread_handle) != pthread_self())
        return 0;
    uint64_t loop =
        layout->thread_loop ? python_word(reader, thread + layout->thread_loop) : request->low;
    return loop >= request->low && loop < request->high ? thread : 0;
}

/* Also chooses the reader that the frames need. */
static size_t find_frames(struct python_chain *chain, struct python_reader *reader,
                          const struct python_request *request)
{
    *reader = can_read_unchecked(request)
                  ? (struct python_reader){.interpreter = &request->python->interpreter}
                  : python_presence_checked_reader(request->python, &chain->probe);
    bool may_nest = python_has_subinterpreters(reader);
    size_t count = may_nest ? 0 : read_frames(chain, reader, noted_thread(reader, request), 0);
    if (LIKELY(count > 0))
        return count;
    *reader = python_presence_checked_reader(request->python, &chain->probe);
    return read_frames(chain, reader, python_find_thread(reader, request->low, request->high),
                       request->high);
}

static const struct python_known_function *find_function(struct python_chain *chain,
                                                         const struct python_reader *reader,
                                                         const struct python_request *request,
                                                         const struct python_link *link)
{
    struct python_known_function *known =
        &chain->functions[(link->fingerprint >> 32) % PYTHON_CHAIN_FUNCTIONS];
    struct python_function *function = &chain->function;
    if (known->fingerprint == link->fingerprint)
        return known;
    *known = (struct python_known_function){.fingerprint = link->fingerprint};
    if (python_code_is_internal(reader, link->frame.code) ||
        !python_read_function(reader, link->frame.code, function))
        return known;
    known->first_line = function->first_line;
    uint64_t start = python_address_of(function->name, function->file, function->first_line);
    if (STREAM_WRITE(request->stream, python_function, time_of(request), .start = start,
                     .first_line = function->first_line, .name = function->name,
                     .file = function->file))
        known->start = start;
    return known;
}

static __attribute__((noinline)) uint64_t locate(struct python_chain *chain,
                                                 const struct python_reader *reader,
                                                 const struct python_request *request,
                                                 const struct python_link *link, int64_t offset)
{
    int saved_errno = errno;
    const struct python_known_function *function = find_function(chain, reader, request, link);
    errno = saved_errno;
    return function->start
               ? python_address_of_line(function->start, function->first_line,
                                        python_code_line(reader, link->frame.code, offset))
               : 0;
}

static uint64_t address_of(struct python_chain *chain, const struct python_reader *reader,
                           const struct python_request *request, const struct python_link *link)
{
    if (!link->fingerprint)
        return 0;
    int64_t offset = python_frame_offset(reader, &link->frame);
    uint64_t key = link->fingerprint + (uint64_t)offset * UINT64_C(0x9e3779b97f4a7c15);
    struct python_known_place *place = &chain->places[(key >> 32) % PYTHON_CHAIN_PLACES];
    if (UNLIKELY(place->key != key))
        *place = (struct python_known_place){key, locate(chain, reader, request, link, offset)};
    return place->address;
}

static bool is_same_frame(const struct python_frame *one, const struct python_frame *other)
{
    return ((one->code ^ other->code) | (one->instruction ^ other->instruction) |
            (one->anchor ^ other->anchor)) == 0;
}

static bool has_same_code(const struct python_chain *chain, const struct python_reader *reader,
                          const struct python_link *link, uint64_t code)
{
    return link->frame.code == code &&
           (chain->check == PYTHON_BY_ADDRESS ||
            python_code_has_stamp(&reader->interpreter->layout, code, &link->stamp));
}

static void link_frame(struct python_chain *chain, const struct python_reader *reader,
                       const struct python_request *request, size_t index,
                       const struct python_frame *frame, bool is_trusted)
{
    struct python_link *link = (struct python_link *)chain->links.base + index;
    if (index > 0 && frame->code == link[-1].frame.code) {
        link->fingerprint = link[-1].fingerprint;
        link->stamp = link[-1].stamp;
    } else if (!is_trusted || !has_same_code(chain, reader, link, frame->code)) {
        link->fingerprint = python_code_fingerprint(reader, frame->code);
        if (chain->check == PYTHON_BY_STAMP)
            python_code_stamp(reader->interpreter, frame->code, &link->stamp);
    }
    link->frame = *frame;
    link->address = address_of(chain, reader, request, link);
}

/* Fills the links from the `count` frames in `fresh`. */
static void link_frames(struct python_chain *chain, const struct python_reader *reader,
                        const struct python_request *request, size_t count)
{
    const struct python_frame *fresh = chain->fresh.base;
    const struct python_link *links = chain->links.base;
    size_t common = MIN(chain->count, count), i = 0;
    enum python_check check = choose_check(reader, request);
    bool goes_on = check == chain->check && library.control.resumed_ns == chain->resumed_ns;
    size_t trusted = goes_on && check != PYTHON_BY_FINGERPRINT ? common : 0;
    chain->check = check;
    chain->resumed_ns = library.control.resumed_ns;
    while (i < trusted && is_same_frame(&links[i].frame, &fresh[count - 1 - i]) &&
           has_same_code(chain, reader, &links[i], links[i].frame.code))
        i++;
    chain->same = common;
    chain->changed_anchor = chain->count > count   ? links[count].frame.anchor
                            : chain->count < count ? fresh[count - 1 - common].anchor
                                                   : 0;
    for (; i < count; i++) {
        uint64_t address = links[i].address, anchor = links[i].frame.anchor;
        link_frame(chain, reader, request, i, &fresh[count - 1 - i], i < trusted);
        if (i < chain->same && (links[i].address != address || links[i].frame.anchor != anchor)) {
            chain->same = i;
            chain->changed_anchor = MAX(anchor, links[i].frame.anchor);
        }
    }
    chain->count = count;
}

void python_chain_update(struct python_chain *chain, const struct python_request *request)
{
    struct python_presence *python = request->python;
    struct python_reader reader = {0};
    size_t count = python->obstacle ? 0 : find_frames(chain, &reader, request);
    if (UNLIKELY(!python->is_introduced)) {
        int saved_errno = errno;
        python_presence_introduce(python, request->stream, time_of(request), count > 0);
        errno = saved_errno;
    }
    link_frames(chain, &reader, request,
                region_reserve(&chain->links, count * sizeof(struct python_link)) ? count : 0);
}

size_t python_chain_splice(struct python_chain *chain, struct region *addresses, size_t count)
{
    struct python_frame *frames = chain->fresh.base;
    const struct python_link *links = chain->links.base;
    if (chain->count == 0 || !region_reserve(addresses, (count + chain->count) * sizeof(uint64_t)))
        return count;
    for (size_t i = 0; i < chain->count; i++)
        frames[i].address = links[chain->count - 1 - i].address;
    return python_splice(addresses->base, chain->sps.base, count, frames, chain->count);
}
