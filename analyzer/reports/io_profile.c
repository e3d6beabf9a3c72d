#include "analyzer/reports/io_profile.h"

#include "analyzer/model/whole_number.h"

struct thread_surplus {
    double calls[IO_NEITHER], bytes[IO_NEITHER];
    uint64_t largest_call_bytes;
    bool has_readings, starts_exactly, ends_exactly;
};

struct io_summing {
    struct io_profile *profile;
    struct numbering cells, indirect, failures;
    ARRAY(struct thread_surplus) threads;
};

static struct io_cell *cell_for(struct io_summing *summing, const struct event *event,
                                bool is_source)
{
    const struct io_event *io = io_event_of(event);
    struct io_file file = is_source ? io->source : io->file;
    struct key key = {(uintptr_t)file.name, (uint64_t)event->stack << 32 | io->call,
                      is_source | (unsigned)io->is_by_path << 1};
    struct io_cell cell = {file, io->call, event->stack, is_source, .is_by_path = io->is_by_path};
    struct io_profile *profile = summing->profile;
    if (!io_family_is_counted(io_call_row(io->call)->family)) {
        uint32_t number = numbering_get(&summing->indirect, key);
        return number < profile->indirect.count ? &profile->indirect.items[number]
                                                : ARRAY_PUSH(&profile->indirect, cell);
    }
    uint32_t number = numbering_get(&summing->cells, key);
    return number < profile->cells.count ? &profile->cells.items[number]
                                         : ARRAY_PUSH(&profile->cells, cell);
}

static void add_failure(struct io_summing *summing, const struct event *event)
{
    const struct io_event *io = io_event_of(event);
    struct key key = {(uintptr_t)io->file.name, io->error, io->call};
    struct io_failure *failure = ARRAY_EXTEND_TO(&summing->profile->failures,
                                                 (size_t)numbering_get(&summing->failures, key));
    *failure = (struct io_failure){io->error, io->call, io->file.name, failure->count + 1,
                                   event_occurrence(event)};
}

static void add_share(struct io_sums *sums, const struct io_event *io, enum io_direction direction,
                      struct io_share share)
{
    sums->shares[direction].count++;
    sums->shares[direction].bytes += share.bytes;
    sums->shares[direction].time_ns += share.time_ns;
    if (direction != IO_NEITHER && !io->error && !io->is_unfinished && !io->is_abandoned)
        distribution_add(&sums->sizes, io->bytes);
}

static void add_call(struct io_summing *summing, const struct event *event)
{
    const struct io_event *io = io_event_of(event);
    enum io_family family = io_call_row(io->call)->family;
    struct io_share share = {.time_ns = io_event_time_ns(event),
                             .bytes = MAX(event_charge_of(event, METRIC_IO_READ_BYTES),
                                          event_charge_of(event, METRIC_IO_WRITE_BYTES))};
    if (!io_family_is_counted(family)) {
        if (!io->error)
            add_share(&cell_for(summing, event, false)->sums, io, IO_READING,
                      (struct io_share){.bytes = (double)io->bytes});
        return;
    }
    if (family == IO_FAMILY_COPY)
        add_share(&cell_for(summing, event, true)->sums, io, IO_READING,
                  (struct io_share){.bytes = share.bytes});
    struct io_sums *sums = &cell_for(summing, event, false)->sums;
    add_share(sums, io,
              io_family_reads(family)                                ? IO_READING
              : io_family_writes(family) || family == IO_FAMILY_COPY ? IO_WRITING
                                                                     : IO_NEITHER,
              share);
    sums->waited_ns += MIN((double)io->waited_ns, share.time_ns);
    occurrence_keep_longer(&sums->longest, event_occurrence(event));
    sums->error_count += io->error != 0;
    sums->unfinished_count += io->is_unfinished;
    sums->abandoned_count += io->is_abandoned;
    if (!io->is_abandoned)
        distribution_add(&sums->latencies, whole_number(share.time_ns));
    if (io->error)
        add_failure(summing, event);
}

static void add_surplus(struct io_summing *summing, const struct event *event)
{
    const struct io_surplus *surplus = io_surplus_of(event);
    struct thread_surplus *thread = ARRAY_EXTEND_TO(&summing->threads, event->thread);
    struct io_unseen *unseen = &summing->profile->unseen;
    unseen->is_known = true;
    unseen->storage_read_bytes += (double)surplus->storage_read_bytes;
    unseen->storage_write_bytes += (double)surplus->storage_write_bytes;
    thread->calls[IO_READING] += (double)surplus->read_calls;
    thread->calls[IO_WRITING] += (double)surplus->write_calls;
    thread->bytes[IO_READING] += (double)surplus->read_bytes;
    thread->bytes[IO_WRITING] += (double)surplus->write_bytes;
    thread->largest_call_bytes = surplus->largest_call_bytes;
    if (!thread->has_readings)
        thread->starts_exactly = surplus->starts_exactly;
    thread->has_readings = true;
    thread->ends_exactly = !surplus->record.io_totals.is_from_outside;
}

/* The kernel counts a call again when it restarts it, so only bytes prove that calls were missed.
 * A reading from outside may be off by the one call that was under way. */
static void conclude_surplus(struct io_unseen *unseen, const struct thread_surplus *thread)
{
    unsigned doubtful_calls = !thread->starts_exactly + !thread->ends_exactly;
    for (int direction = IO_READING; direction < IO_NEITHER; direction++) {
        if (thread->calls[direction] <= doubtful_calls ||
            thread->bytes[direction] <= doubtful_calls * (double)thread->largest_call_bytes)
            continue;
        unseen->raw[direction].count += whole_number(thread->calls[direction]);
        unseen->raw[direction].bytes += thread->bytes[direction];
    }
}

static struct error *add_event(void *summing, const struct event *event)
{
    if (io_event_of(event))
        add_call(summing, event);
    else if (io_surplus_of(event))
        add_surplus(summing, event);
    return NULL;
}

struct error *io_profile_read(const struct view *view, struct io_profile *profile)
{
    struct io_summing summing = {.profile = profile};
    struct error *error = view_replay(view, 0, add_event, &summing);
    ARRAY_FOREACH(thread, &summing.threads)
        conclude_surplus(&profile->unseen, thread);
    numbering_deinit(&summing.cells);
    numbering_deinit(&summing.indirect);
    numbering_deinit(&summing.failures);
    ARRAY_DEINIT(&summing.threads);
    return error;
}

static void deinit_sums(struct io_sums *sums)
{
    distribution_deinit(&sums->latencies);
    distribution_deinit(&sums->sizes);
}

void io_profile_deinit(struct io_profile *profile)
{
    ARRAY_FOREACH(cell, &profile->cells)
        deinit_sums(&cell->sums);
    ARRAY_FOREACH(cell, &profile->indirect)
        deinit_sums(&cell->sums);
    ARRAY_DEINIT(&profile->cells);
    ARRAY_DEINIT(&profile->indirect);
    ARRAY_DEINIT(&profile->failures);
}

struct io_share io_sums_total(const struct io_sums *sums)
{
    struct io_share total = {0};
    for (int direction = 0; direction < IO_DIRECTIONS; direction++) {
        total.count += sums->shares[direction].count;
        total.bytes += sums->shares[direction].bytes;
        total.time_ns += sums->shares[direction].time_ns;
    }
    return total;
}

static void merge_sums(struct io_sums *sums, const struct io_sums *other)
{
    for (int direction = 0; direction < IO_DIRECTIONS; direction++) {
        sums->shares[direction].count += other->shares[direction].count;
        sums->shares[direction].bytes += other->shares[direction].bytes;
        sums->shares[direction].time_ns += other->shares[direction].time_ns;
    }
    sums->error_count += other->error_count;
    sums->unfinished_count += other->unfinished_count;
    sums->abandoned_count += other->abandoned_count;
    sums->waited_ns += other->waited_ns;
    occurrence_keep_longer(&sums->longest, other->longest);
    distribution_merge(&sums->latencies, &other->latencies);
    distribution_merge(&sums->sizes, &other->sizes);
}

/* The most time first, then the most bytes, then the most calls. */
static int compare_sums(const struct io_sums *left, const struct io_sums *right)
{
    struct io_share a = io_sums_total(left), b = io_sums_total(right);
    return COMPARE(b.time_ns, a.time_ns) ?: COMPARE(b.bytes, a.bytes) ?: COMPARE(b.count, a.count);
}

static int compare_groups(const void *left, const void *right)
{
    const struct io_group *a = left, *b = right;
    return compare_sums(&a->sums, &b->sums) ?: strcmp(a->largest.file.name, b->largest.file.name);
}

/* A path alone does not tell a pipe or a device from a file, but a descriptor does. */
static void join_group(struct io_group *group, const struct io_cell *cell)
{
    struct io_file file = group->largest.file;
    bool is_same_file = file.name == cell->file.name;
    if (group->file_count < 2)
        group->file_count += !is_same_file;
    if (!file.name || compare_sums(&cell->sums, &group->largest.sums) < 0)
        group->largest = *cell;
    if (is_same_file)
        group->largest.file = file.medium == IO_MEDIUM_DISK ? cell->file : file;
    merge_sums(&group->sums, &cell->sums);
}

void io_profile_group(const struct io_cell *cells, size_t count, io_classifier *classify,
                      const void *context, io_group_array *groups)
{
    AUTO_NUMBERING struct numbering keys = {0};
    for (size_t i = 0; i < count; i++) {
        struct key key = {0};
        if (classify(context, &cells[i], &key))
            join_group(ARRAY_EXTEND_TO(groups, (size_t)numbering_get(&keys, key)), &cells[i]);
    }
    ARRAY_SORT(groups, compare_groups);
}

void io_groups_deinit(io_group_array *groups)
{
    ARRAY_FOREACH(group, groups)
        deinit_sums(&group->sums);
    ARRAY_DEINIT(groups);
}

bool io_classify_by_file(UNUSED const void *context, const struct io_cell *cell, struct key *key)
{
    key->first = (uintptr_t)cell->file.name;
    return true;
}
