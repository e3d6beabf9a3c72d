#include "analyzer/model/mpi_matching.h"

#include "common/format/mpi.h"

void mpi_matching_deinit(struct mpi_matching *matching)
{
    spool_deinit(&matching->sends);
    spool_deinit(&matching->receives);
    spool_deinit(&matching->collectives);
    table_deinit(&matching->probe_starts);
}

static uint64_t thread_key(const struct mpi_side *side)
{
    return (uint64_t)side->experiment << 32 | side->tid;
}

static void add_message(struct mpi_matching *matching, struct mpi_side side, bool is_received,
                        uint64_t peer, uint64_t tag, uint64_t bytes)
{
    side.tag_or_sequence = tag;
    side.bytes = bytes;
    side.from = is_received ? (uint32_t)peer : side.rank;
    side.to = is_received ? side.rank : (uint32_t)peer;
    if (is_received)
        table_remove(&matching->probe_starts, thread_key(&side), &side.start_ns);
    spool_add(is_received ? &matching->receives : &matching->sends, &side);
}

static bool may_block(uint64_t function)
{
    return function == FUNCTION_Send || function == FUNCTION_Ssend ||
           function == FUNCTION_Sendrecv || function == FUNCTION_Sendrecv_replace;
}

static void add_call(struct mpi_matching *matching, struct mpi_side side,
                     const struct record_mpi_call *call)
{
    enum mpi_role role = mpi_function_role(call->function);
    if (call->destination)
        add_message(matching, side, false, call->destination - 1, call->send_tag, call->bytes_sent);
    if (call->source)
        add_message(matching, side, true, call->source - 1, call->receive_tag,
                    call->bytes_received);
    /* If a probe came before the receive, the wait for the message began with the probe. */
    if (role == ROLE_PROBE)
        *table_insert(&matching->probe_starts, thread_key(&side)) = side.start_ns;
    else
        table_remove(&matching->probe_starts, thread_key(&side), NULL);
    if (call->sequence && (role == ROLE_COLLECTIVE || role == ROLE_MEETING)) {
        side.tag_or_sequence = call->sequence;
        /* With no data to move, a library may return at once. */
        side.is_meeting =
            role == ROLE_MEETING && (call->bytes_received || call->function == FUNCTION_Barrier);
        spool_add(&matching->collectives, &side);
    }
}

void mpi_matching_add(struct mpi_matching *matching, const struct mpi_origin *origin,
                      const struct record *record)
{
    struct mpi_side side = {.end_ns = record->time_ns + origin->clock_offset_ns,
                            .experiment = origin->experiment,
                            .rank = origin->rank,
                            .thread = origin->thread,
                            .tid = record->tid,
                            .is_selected = origin->is_selected};
    if (record->kind == RECORD_MPI_CALL) {
        side.communicator = record->mpi_call.communicator;
        side.start_ns = record->mpi_call.start_ns + origin->clock_offset_ns;
        side.may_block = may_block(record->mpi_call.function);
        add_call(matching, side, &record->mpi_call);
    } else if (record->kind == RECORD_MPI_MESSAGE) {
        const struct record_mpi_message *message = &record->mpi_message;
        side.communicator = message->communicator;
        side.start_ns = message->start_ns + origin->clock_offset_ns;
        add_message(matching, side, message->is_received, message->peer, message->tag,
                    message->bytes);
    }
}

struct mpi_reading {
    struct mpi_matching *matching;
    const struct catalog *catalog;
    const struct selection *selection;
};

static struct error *add_event(void *context, const struct event *event)
{
    const struct mpi_reading *reading = context;
    const struct catalog_experiment *experiment =
        &reading->catalog->experiments.items[event->experiment];
    enum record_kind kind = event->record->kind;
    if ((kind != RECORD_MPI_CALL && kind != RECORD_MPI_MESSAGE) || experiment->rank == NO_RANK ||
        experiment->rank >= MPI_MOST_RANKS)
        return NULL;
    struct mpi_origin origin = {
        event->experiment, experiment->rank, event->thread, experiment->clock_offset_ns,
        selection_takes(reading->selection, event->process, event->thread, event->time_ns)};
    mpi_matching_add(reading->matching, &origin, event->record);
    return NULL;
}

struct error *mpi_matching_read(struct mpi_matching *matching, struct analysis *analysis,
                                const struct selection *selection)
{
    struct mpi_reading reading = {matching, analysis_catalog(analysis), selection};
    return analysis_replay(analysis, &(struct selection){0}, 0, add_event, &reading);
}

static int compare_channels(const struct mpi_side *a, const struct mpi_side *b)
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
    const struct mpi_side *a = left, *b = right;
    return compare_channels(a, b) ?: COMPARE(a->start_ns, b->start_ns);
}

static int by_channel_and_end(const void *left, const void *right)
{
    const struct mpi_side *a = left, *b = right;
    return compare_channels(a, b) ?: COMPARE(a->end_ns, b->end_ns);
}

void mpi_matching_init(struct mpi_matching *matching)
{
    *matching = (struct mpi_matching){
        .sends = SPOOL_OF(struct mpi_side, by_channel_and_start),
        .receives = SPOOL_OF(struct mpi_side, by_channel_and_end),
        .collectives = SPOOL_OF(struct mpi_side, by_channel_and_start),
    };
}

static void skip_to_channel(struct spool_cursor *cursor, const struct mpi_side *channel)
{
    while (cursor->item && compare_channels(cursor->item, channel) < 0)
        spool_advance(cursor);
}

/* Moves the cursor past the sides of a channel, and counts them. */
static size_t count_channel(struct spool_cursor *cursor, const struct mpi_side *channel)
{
    size_t count = 0;
    skip_to_channel(cursor, channel);
    for (; cursor->item && compare_channels(cursor->item, channel) == 0; spool_advance(cursor))
        count++;
    return count;
}

static void match_messages(struct mpi_matching *matching, const struct mpi_match_visitor *visitor)
{
    AUTO_SPOOL_CURSOR struct spool_cursor send = spool_start(&matching->sends);
    AUTO_SPOOL_CURSOR struct spool_cursor receive = spool_start(&matching->receives);
    AUTO_SPOOL_CURSOR struct spool_cursor counted_send = spool_start(&matching->sends);
    AUTO_SPOOL_CURSOR struct spool_cursor counted_receive = spool_start(&matching->receives);
    matching->unmatched_count = matching->sends.count + matching->receives.count;
    while (counted_receive.item) {
        struct mpi_side channel = *(const struct mpi_side *)counted_receive.item;
        size_t count = count_channel(&counted_receive, &channel);
        /* If some sends were not recorded, the receives cannot be matched by position. */
        if (count_channel(&counted_send, &channel) < count)
            continue;
        skip_to_channel(&send, &channel);
        skip_to_channel(&receive, &channel);
        for (; count && send.item && receive.item; count--) {
            visitor->message(visitor->context, send.item, receive.item);
            matching->unmatched_count -= 2;
            spool_advance(&send);
            spool_advance(&receive);
        }
    }
}

static void match_collectives(struct mpi_matching *matching,
                              const struct mpi_match_visitor *visitor)
{
    AUTO_SPOOL_CURSOR struct spool_cursor cursor = spool_start(&matching->collectives);
    AUTO_ARRAY ARRAY(struct mpi_side) sides = {0};
    while (cursor.item) {
        ARRAY_PUSH(&sides, *(const struct mpi_side *)cursor.item);
        spool_advance(&cursor);
        if (!cursor.item || compare_channels(cursor.item, sides.items) != 0) {
            visitor->collective(visitor->context, sides.items, sides.count, ARRAY_LAST(&sides));
            sides.count = 0;
        }
    }
}

struct error *mpi_matching_run(struct mpi_matching *matching,
                               const struct mpi_match_visitor *visitor)
{
    if (visitor->collective)
        match_collectives(matching, visitor);
    match_messages(matching, visitor);
    return spool_take_error(&matching->sends) ?: spool_take_error(&matching->receives) ?: spool_take_error(&matching->collectives);
}
