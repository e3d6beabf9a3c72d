#include "analyzer/model/spool.h"

#include "common/file.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

enum { ITEMS_PER_READ = 64 }; /* it divides SPOOL_RUN_ITEMS */

struct spool_run {
    const char *next, *end; /* in `buffer`, or in the spool's last run */
    size_t unread_count;
    off_t offset;
    char buffer[];
};

static void fail(struct spool *spool, int number)
{
    if (!spool->error)
        spool->error = error_system(number,
                                    "cannot use a temporary file in %s (set TMPDIR to "
                                    "another folder)",
                                    path_temporary_folder());
}

static FILE *create_file(void)
{
    AUTO_FREE char *path = path_join(path_temporary_folder(), "cdbx-sort.XXXXXX");
    int descriptor = mkostemp(path, O_CLOEXEC);
    if (descriptor < 0)
        return NULL;
    unlink(path);
    return fdopen(descriptor, "w");
}

static void sort_last_run(struct spool *spool)
{
    if (!spool->is_sorted)
        qsort(spool->last_run.items, spool->last_run.count / spool->item_size, spool->item_size,
              spool->compare);
    spool->is_sorted = true;
}

static void spill(struct spool *spool)
{
    size_t size = spool->last_run.count;
    sort_last_run(spool);
    if (!spool->file)
        spool->file = create_file();
    if (!spool->file || fwrite(spool->last_run.items, 1, size, spool->file) != size ||
        fflush(spool->file))
        fail(spool, errno);
    spool->last_run.count = 0;
}

void spool_add(struct spool *spool, const void *item)
{
    if (spool->error)
        return;
    ARRAY_RESERVE(&spool->last_run, spool->last_run.count + spool->item_size);
    memcpy(spool->last_run.items + spool->last_run.count, item, spool->item_size);
    spool->last_run.count += spool->item_size;
    spool->is_sorted = false;
    if (++spool->count % SPOOL_RUN_ITEMS == 0)
        spill(spool);
}

struct error *spool_take_error(struct spool *spool)
{
    return TAKE(spool->error);
}

void spool_deinit(struct spool *spool)
{
    ARRAY_DEINIT(&spool->last_run);
    file_cleanup(&spool->file);
    error_destroy(spool->error);
}

/* Returns whether the run has an item left. */
static bool fill_run(struct spool *spool, struct spool_run *run)
{
    if (run->next != run->end || !run->unread_count)
        return run->next != run->end;
    size_t size = ITEMS_PER_READ * spool->item_size;
    ssize_t read_size = pread(fileno(spool->file), run->buffer, size, run->offset);
    if (read_size != (ssize_t)size) {
        fail(spool, read_size < 0 ? errno : EIO);
        return false;
    }
    run->next = run->buffer;
    run->end = run->buffer + size;
    run->offset += read_size;
    run->unread_count -= ITEMS_PER_READ;
    return true;
}

/* Puts the run where its next item belongs, or frees it. */
static void place_run(struct spool_cursor *cursor, struct spool_run *run)
{
    if (fill_run(cursor->spool, run)) {
        size_t place = cursor->runs.count++;
        struct spool_run **runs = ARRAY_RESERVE(&cursor->runs, place + 1);
        for (; place && cursor->spool->compare(runs[place - 1]->next, run->next) < 0; place--)
            runs[place] = runs[place - 1];
        runs[place] = run;
    } else {
        free(run);
    }
    cursor->item = cursor->runs.count ? (*ARRAY_LAST(&cursor->runs))->next : NULL;
}

struct spool_cursor spool_start(struct spool *spool)
{
    struct spool_cursor cursor = {.spool = spool};
    for (size_t i = 0; i < spool->count / SPOOL_RUN_ITEMS && !spool->error; i++) {
        struct spool_run *run = memory_allocate(sizeof *run + ITEMS_PER_READ * spool->item_size);
        run->unread_count = SPOOL_RUN_ITEMS;
        run->offset = (off_t)(i * SPOOL_RUN_ITEMS * spool->item_size);
        place_run(&cursor, run);
    }
    if (spool->last_run.count) {
        struct spool_run *run = memory_allocate(sizeof *run);
        sort_last_run(spool);
        run->next = spool->last_run.items;
        run->end = run->next + spool->last_run.count;
        place_run(&cursor, run);
    }
    return cursor;
}

void spool_advance(struct spool_cursor *cursor)
{
    if (!cursor->item)
        return;
    struct spool_run *run = cursor->runs.items[--cursor->runs.count];
    run->next += cursor->spool->item_size;
    place_run(cursor, run);
}

void spool_cursor_deinit(struct spool_cursor *cursor)
{
    ARRAY_FOREACH(run, &cursor->runs)
        free(*run);
    ARRAY_DEINIT(&cursor->runs);
}
