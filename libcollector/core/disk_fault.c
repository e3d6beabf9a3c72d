#include "libcollector/core/disk_fault.h"

#include "libcollector/core/library_thread.h"

static bool is_in_page(uintptr_t address, const void *page)
{
    return page && address - (uintptr_t)page < EVENTS_PAGE;
}

static bool is_in_tables(uintptr_t address, const struct connection *connection)
{
    for (size_t i = 0; connection && i < COUNT_OF(connection->slots.pages); i++)
        if (is_in_page(address, connection->slots.pages[i]))
            return true;
    return connection && is_in_page(address, connection->events);
}

static struct binding_range chunk_of(const struct stream *stream)
{
    uintptr_t start = (uintptr_t)stream->chunk;
    return (struct binding_range){start, start ? start + stream->chunk->size : 0};
}

/* The part of the experiment that holds `address`; empty if there is none. A chunk is taken whole,
 * so that its header on disk never claims records that the disk lacks. */
static struct binding_range find_window(uintptr_t address)
{
    const struct library_thread *thread = library_thread;
    if (thread) {
        const struct binding_range ranges[] = {
            chunk_of(&thread->stream), chunk_of(&thread->handler_stream), thread->last_mapping};
        for (size_t i = 0; i < COUNT_OF(ranges); i++)
            if (binding_range_holds(&ranges[i], address))
                return ranges[i];
    }
    uintptr_t page = address & -(uintptr_t)EVENTS_PAGE;
    bool is_ours = is_in_page(address, &library.control) ||
                   is_in_tables(address, library.connection) ||
                   (thread && is_in_tables(address, thread->connection));
    return (struct binding_range){page, is_ours ? page + EVENTS_PAGE : page};
}

void disk_fault_report(void)
{
    struct events_header *events = library.unreported_fault;
    if (events && events_reserve(events, EVENTS_PAGE) == 0 &&
        atomic_exchange(&library.unreported_fault, NULL)) {
        events_halt(events, HALT_DISK_FULL);
        events_unmap(events, EVENTS_PAGE);
    }
}

bool disk_fault_recover(void *address)
{
    struct binding_range window = find_window((uintptr_t)address);
    if (window.start == window.end)
        return false;
    /* A second mapping of the header stays shared, whatever becomes of the first. */
    struct connection *connection = library.connection;
    void *header;
    if (connection && connection_is_open() && !library.unreported_fault &&
        events_map_window(connection->events, 0, EVENTS_PAGE, &header) == 0)
        library.unreported_fault = header;
    if (!events_make_private((void *)window.start, window.end - window.start))
        return false;
    bool is_of_open_experiment =
        !library_thread || !library_thread->connection || library_thread->connection == connection;
    if (is_of_open_experiment && events_make_private(&library.control, EVENTS_PAGE))
        library.control.state |= CONTROL_CLOSED;
    disk_fault_report();
    return true;
}
