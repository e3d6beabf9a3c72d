#include "common/format/store_fault.h"

#include "common/format/events.h"
#include "common/macros.h"

#include <errno.h>
#include <sys/mman.h>

static struct {
    bool is_installed;
    struct sigaction replaced;
    volatile sig_atomic_t count;
} store_faults;

static bool is_readable(char *page)
{
    return madvise(page, EVENTS_PAGE, MADV_POPULATE_READ) == 0;
}

static struct chunk_header *find_chunk(char *page)
{
    for (size_t back = 0; back < CHUNK_SIZE_LIMIT && is_readable(page - back);
         back += EVENTS_PAGE) {
        struct chunk_header *chunk = (struct chunk_header *)(page - back);
        uint64_t offset = chunk->mark - CHUNK_MAGIC;
        if (offset % EVENTS_PAGE == 0 && offset < INT64_MAX >> 16)
            return back < chunk->size ? chunk : NULL;
    }
    return NULL;
}

/* A page that can be read has refused a store, and we store to no file but an experiment. A chunk
 * is taken whole, so that its header on disk never claims records that the disk lacks. */
bool store_fault_recover(const siginfo_t *signal)
{
    int saved_errno = errno;
    char *page = (char *)signal->si_addr - (uintptr_t)signal->si_addr % EVENTS_PAGE;
    bool is_store =
        signal->si_signo == SIGBUS && signal->si_code == BUS_ADRERR && is_readable(page);
    struct chunk_header *chunk = is_store ? find_chunk(page) : NULL;
    bool has_recovered = is_store && events_make_private(chunk ? (char *)chunk : page,
                                                         chunk ? chunk->size : EVENTS_PAGE);
    store_faults.count += has_recovered;
    errno = saved_errno;
    return has_recovered;
}

static void handle_bus_error(int number, siginfo_t *signal, UNUSED void *context)
{
    if (store_fault_recover(signal))
        return;
    sigaction(number, &store_faults.replaced, NULL);
    raise(number);
}

void store_fault_install(void)
{
    struct sigaction action = {.sa_sigaction = handle_bus_error, .sa_flags = SA_SIGINFO};
    if (!store_faults.is_installed)
        store_faults.is_installed = sigaction(SIGBUS, &action, &store_faults.replaced) == 0;
}

unsigned store_fault_count(void)
{
    return (unsigned)store_faults.count;
}
