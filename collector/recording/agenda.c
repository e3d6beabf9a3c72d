#include "collector/recording/agenda.h"

#include <errno.h>
#include <sys/epoll.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "common/clock.h"

enum { EVENTS_AT_ONCE = 64 };

struct error *agenda_init(struct agenda *agenda)
{
    *agenda = (struct agenda){.descriptor = epoll_create1(EPOLL_CLOEXEC)};
    return agenda->descriptor < 0 ? error_system(errno, "cannot create an epoll descriptor") : NULL;
}

void agenda_deinit(struct agenda *agenda)
{
    ARRAY_FOREACH(item, &agenda->items)
        if (item->is_timer)
            close(item->descriptor);
    ARRAY_DEINIT(&agenda->items);
    if (agenda->descriptor >= 0)
        close(agenda->descriptor);
}

struct error *agenda_watch(struct agenda *agenda, int descriptor, void (*ready)(void *context),
                           void *context)
{
    struct epoll_event event = {.events = EPOLLIN, .data.fd = descriptor};
    if (epoll_ctl(agenda->descriptor, EPOLL_CTL_ADD, descriptor, &event) != 0)
        return error_system(errno, "cannot watch a descriptor");
    ARRAY_PUSH(&agenda->items,
               (struct agenda_item){.descriptor = descriptor, .ready = ready, .context = context});
    return NULL;
}

static struct agenda_item *find_item(struct agenda *agenda, int descriptor)
{
    ARRAY_FOREACH(item, &agenda->items)
        if (item->descriptor == descriptor)
            return item;
    return NULL;
}

void agenda_unwatch(struct agenda *agenda, int descriptor)
{
    const struct agenda_item *item = find_item(agenda, descriptor);
    if (!item)
        return;
    epoll_ctl(agenda->descriptor, EPOLL_CTL_DEL, descriptor, NULL);
    ARRAY_REMOVE(&agenda->items, (size_t)(item - agenda->items.items));
}

struct error *agenda_every(struct agenda *agenda, uint64_t period_ns, void (*tick)(void *context),
                           void *context)
{
    int timer = timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK | TFD_CLOEXEC);
    if (timer < 0)
        return error_system(errno, "cannot create a timer");
    struct error *error = agenda_watch(agenda, timer, tick, context);
    if (error) {
        close(timer);
        return error;
    }
    struct agenda_item *item = ARRAY_LAST(&agenda->items);
    item->is_timer = true;
    item->remaining = (struct itimerspec){clock_timespec(period_ns), clock_timespec(period_ns)};
    if (!agenda->are_timers_held)
        timerfd_settime(timer, 0, &item->remaining, NULL);
    return NULL;
}

void agenda_hold_timers(struct agenda *agenda, bool held)
{
    static const struct itimerspec disarmed;
    if (agenda->are_timers_held == held)
        return;
    agenda->are_timers_held = held;
    ARRAY_FOREACH(item, &agenda->items) {
        if (!item->is_timer)
            continue;
        if (held)
            timerfd_settime(item->descriptor, 0, &disarmed, &item->remaining);
        else
            timerfd_settime(item->descriptor, 0, &item->remaining, NULL);
        /* A timer that is held just as it falls due reads as zero, which would disarm it. */
        item->remaining.it_value.tv_nsec |= 1;
    }
}

void agenda_run(struct agenda *agenda)
{
    struct epoll_event events[EVENTS_AT_ONCE];
    int count = epoll_wait(agenda->descriptor, events, EVENTS_AT_ONCE, 0);
    for (int i = 0; i < count; i++) {
        const struct agenda_item *found = find_item(agenda, events[i].data.fd);
        uint64_t expirations;
        if (!found ||
            (found->is_timer && read(found->descriptor, &expirations, sizeof expirations) < 0))
            continue;
        struct agenda_item item = *found;
        if (events[i].events & (EPOLLHUP | EPOLLERR))
            agenda_unwatch(agenda, item.descriptor);
        item.ready(item.context);
    }
}
