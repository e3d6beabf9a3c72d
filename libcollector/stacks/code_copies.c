#include "libcollector/stacks/code_copies.h"

#include "libcollector/core/library_thread.h"
#include "libcollector/core/own_stack.h"
#include "libcollector/core/proc_self.h"
#include "libcollector/stacks/loaded_objects.h"

enum { MOST_SEARCHES = 64, MOST_COPIES = 16 };

struct copy_search {
    struct stream *stream;
    struct proc_self_code copies[MOST_COPIES];
    size_t count;
};

static void note_copy(const struct proc_self_code *code, void *context)
{
    struct copy_search *search = context;
    struct dl_find_object found;
    if (search->count < MOST_COPIES && _dl_find_object((void *)code->start, &found) != 0)
        search->copies[search->count++] = *code;
}

static void match_original(const struct proc_self_code *code, void *context)
{
    const struct copy_search *search = context;
    struct dl_find_object found;
    for (const struct proc_self_code *copy = search->copies; copy < search->copies + search->count;
         copy++) {
        uint64_t offset = copy->offset - code->offset;
        if (copy->inode == code->inode && copy->device == code->device &&
            offset < code->end - code->start && _dl_find_object((void *)code->start, &found) == 0)
            objects_announce_copy(search->stream, &found, code->start + offset,
                                  (struct binding_range){copy->start, copy->end});
    }
}

static void search_mappings(void *stream)
{
    struct copy_search search = {.stream = stream};
    proc_self_visit_code(note_copy, &search);
    if (search.count > 0)
        proc_self_visit_code(match_original, &search);
}

void code_copies_announce(void)
{
    library_mode();
    struct library_thread *thread = objects.copy_searches < MOST_SEARCHES ? thread_enter() : NULL;
    if (!thread)
        return;
    objects.copy_searches++;
    own_stack_run(search_mappings, &thread->stream);
    thread_leave(thread);
}
