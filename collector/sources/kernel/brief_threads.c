#include "collector/sources/kernel/brief_threads.h"

#include "common/macros.h"

enum {
    WINDOW_NS = 200 * NS_PER_MS,
    HOLD_NS = 1000 * NS_PER_MS, /* how long a decision lasts */
    FEWEST_THREADS = 4,
    TOLERATED_SHARE = 20, /* one part in */
};

void brief_threads_note_end(struct brief_threads *brief, uint64_t cpu_ns, uint64_t interval_ns)
{
    brief->window.ended++;
    brief->window.missed_ns += cpu_ns < interval_ns ? cpu_ns : interval_ns / 2;
}

bool brief_threads_need_fast_samples(struct brief_threads *brief, uint64_t time_ns, uint64_t lost)
{
    if (brief->window.ended >= FEWEST_THREADS &&
        TOLERATED_SHARE * brief->window.missed_ns > brief->window.cpu_ns)
        brief->fast_until_ns = time_ns + HOLD_NS;
    if (time_ns - brief->window.start_ns >= WINDOW_NS) {
        /* Fast samples that the reader cannot keep up with would cost the long threads theirs. */
        uint64_t lost_ns = (lost - brief->window.lost_before) * BRIEF_INTERVAL_NS;
        if (time_ns < brief->fast_until_ns && lost_ns > brief->window.missed_ns)
            brief->slow_until_ns = time_ns + HOLD_NS;
        brief->window = (typeof(brief->window)){.start_ns = time_ns, .lost_before = lost};
    }
    return time_ns < brief->fast_until_ns && time_ns >= brief->slow_until_ns;
}
