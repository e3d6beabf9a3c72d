/* Lets the library see that the collector lives, with no descriptor and no system call: a word of
 * the control block is a robust futex, which the kernel marks if the collector dies. */
#include "collector/recording/recording.h"

#include <sys/syscall.h>
#include <unistd.h>

/* A thread has one list of robust futexes. This one replaces the C library's while the recording
 * lasts, which is safe as cdbx has no robust mutex. */
struct presence {
    _Atomic uint32_t *word;
    struct robust_list_head list, *replaced;
    struct robust_list entry;
};

static void hold(struct presence *presence)
{
    presence->entry.next = &presence->list.list;
    presence->list = (struct robust_list_head){
        .list.next = &presence->entry,
        .futex_offset = (long)((uintptr_t)presence->word - (uintptr_t)&presence->entry)};
    size_t size;
    syscall(SYS_get_robust_list, 0, &presence->replaced, &size);
    if (syscall(SYS_set_robust_list, &presence->list, sizeof presence->list) == 0)
        *presence->word = (uint32_t)gettid();
}

static void release(void *state)
{
    struct presence *presence = state;
    if (!presence->word)
        return;
    *presence->word = 0;
    syscall(SYS_set_robust_list, presence->replaced, sizeof presence->list);
}

static struct error *start(struct data_source *source)
{
    struct presence *presence = source->state;
    struct control_block *control = source->recording->control;
    presence->word = source->recording->plan.is_running ? &control->owner : &control->launcher;
    hold(presence);
    return NULL;
}

static void change_process(void *state, bool has_arrived)
{
    if (has_arrived)
        hold(state);
    else
        release(state);
}

static const struct data_source_type presence_source = {.state_size = sizeof(struct presence),
                                                        .start = start,
                                                        .change_process = change_process,
                                                        .stop = release};
REGISTRY_ADD(recording_sources, presence_source);
