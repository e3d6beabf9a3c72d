#include "analyzer/model/traffic.h"

#include "common/format/mpi.h"

void traffic_deinit(struct traffic *traffic)
{
    ARRAY_DEINIT(&traffic->sends);
    ARRAY_DEINIT(&traffic->receives);
    ARRAY_DEINIT(&traffic->collectives);
    table_deinit(&traffic->probe_starts);
}

static uint64_t thread_key(const struct traffic_side *side)
{
    return (uint64_t)side->experiment << 32 | side->tid;
}

static void add_message(struct traffic *traffic, struct traffic_side side, bool is_received,
                        uint64_t peer, uint64_t tag, uint64_t bytes)
{
    side.tag_or_sequence = tag;
    side.bytes = bytes;
    side.from = is_received ? (uint32_t)peer : side.rank;
    side.to = is_received ? side.rank : (uint32_t)peer;
    if (is_received)
        table_remove(&traffic->probe_starts, thread_key(&side), &side.start_ns);
    ARRAY_PUSH(is_received ? &traffic->receives : &traffic->sends, side);
}

static void add_call(struct traffic *traffic, struct traffic_side side,
                     const struct record_mpi_call *call)
{
    enum mpi_role role = mpi_function_role(call->function);
    if (call->destination)
        add_message(traffic, side, false, call->destination - 1, call->send_tag, call->bytes_sent);
    if (call->source)
        add_message(traffic, side, true, call->source - 1, call->receive_tag, call->bytes_received);
    /* The wait for a message that was probed for is in the probe. */
    if (role == ROLE_PROBE)
        *table_insert(&traffic->probe_starts, thread_key(&side)) = side.start_ns;
    else
        table_remove(&traffic->probe_starts, thread_key(&side), NULL);
    if (call->sequence && (role == ROLE_COLLECTIVE || role == ROLE_MEETING)) {
        side.tag_or_sequence = call->sequence;
        /* With no data to move, a library may return at once. */
        side.is_meeting =
            role == ROLE_MEETING && (call->bytes_received || call->function == FUNCTION_Barrier);
        ARRAY_PUSH(&traffic->collectives, side);
    }
}

void traffic_add(struct traffic *traffic, const struct traffic_source *source,
                 const struct record *record)
{
    struct traffic_side side = {.end_ns = record->time_ns + source->clock_offset_ns,
                                .experiment = source->experiment,
                                .rank = source->rank,
                                .tid = record->tid,
                                .is_selected = source->is_selected};
    if (record->kind == RECORD_MPI_CALL) {
        side.communicator = record->mpi_call.communicator;
        side.start_ns = record->mpi_call.start_ns + source->clock_offset_ns;
        add_call(traffic, side, &record->mpi_call);
    } else if (record->kind == RECORD_MPI_MESSAGE) {
        const struct record_mpi_message *message = &record->mpi_message;
        side.communicator = message->communicator;
        side.start_ns = message->start_ns + source->clock_offset_ns;
        add_message(traffic, side, message->is_received, message->peer, message->tag,
                    message->bytes);
    }
}

static int compare_channels(const struct traffic_side *a, const struct traffic_side *b)
{
    if (a->communicator != b->communicator)
        return COMPARE(a->communicator, b->communicator);
    if (a->tag_or_sequence != b->tag_or_sequence)
        return COMPARE(a->tag_or_sequence, b->tag_or_sequence);
    return a->from != b->from ? COMPARE(a->from, b->from) : COMPARE(a->to, b->to);
}

/* Sends go by their start and receives by their end: in that order the Nth receive cannot have
 * ended before the Nth send began, even if several threads share the channel. */
static int by_channel_and_start(const void *left, const void *right)
{
    const struct traffic_side *a = left, *b = right;
    int order = compare_channels(a, b);
    return order ? order : COMPARE(a->start_ns, b->start_ns);
}

static int by_channel_and_end(const void *left, const void *right)
{
    const struct traffic_side *a = left, *b = right;
    int order = compare_channels(a, b);
    return order ? order : COMPARE(a->end_ns, b->end_ns);
}

/* How many sides from `start` on share a channel with `like`. */
static size_t run_length(const traffic_side_array *sides, size_t start,
                         const struct traffic_side *like)
{
    size_t end = start;
    while (end < sides->count && compare_channels(&sides->items[end], like) == 0)
        end++;
    return end - start;
}

static size_t match_messages(struct traffic *traffic, const struct traffic_visitor *visitor)
{
    traffic_side_array *sends = &traffic->sends, *receives = &traffic->receives;
    ARRAY_SORT(sends, by_channel_and_start);
    ARRAY_SORT(receives, by_channel_and_end);
    size_t matched = 0;
    for (size_t send = 0, receive = 0, count; receive < receives->count; receive += count) {
        const struct traffic_side *channel = &receives->items[receive];
        count = run_length(receives, receive, channel);
        while (send < sends->count && compare_channels(&sends->items[send], channel) < 0)
            send++;
        /* With sends missing, there is no telling which. */
        if (run_length(sends, send, channel) < count)
            continue;
        for (size_t i = 0; i < count; i++)
            visitor->message(visitor->context, &sends->items[send + i], &channel[i]);
        matched += count;
    }
    return sends->count + receives->count - 2 * matched;
}

size_t traffic_match(struct traffic *traffic, const struct traffic_visitor *visitor)
{
    traffic_side_array *collectives = &traffic->collectives;
    ARRAY_SORT(collectives, by_channel_and_start);
    for (size_t start = 0, count; start < collectives->count; start += count) {
        const struct traffic_side *sides = &collectives->items[start];
        count = run_length(collectives, start, sides);
        visitor->collective(visitor->context, sides, count, &sides[count - 1]);
    }
    return match_messages(traffic, visitor);
}
