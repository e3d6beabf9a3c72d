/* Advice about habits that make I/O slow. Each rule counts calls, since a fast disk in a test hides
 * what a slow one would cost. */
#include "analyzer/model/whole_number.h"
#include "analyzer/reports/advice/advisor.h"
#include "analyzer/reports/advice/waiting.h"
#include "analyzer/reports/own_place.h"
#include "common/units.h"

#include <inttypes.h>

enum {
    MOST_FINDINGS = 3, /* of each rule */
    FEWEST_TINY_CALLS = 1000,
    TINY_BYTES = 128,
    TINY_BYTES_FOR_PEER = 16, /* a request and its answer are often short for good reason */
    FEWEST_SYNCS = 20,
    MOST_WRITES_PER_SYNC = 8,
    MOST_BYTES_PER_SYNC = 256 << 10,
    FEWEST_LOOKUPS = 100,
};

static void group_cells(const struct advisor *advisor, io_classifier *classify,
                        io_group_array *groups)
{
    io_profile_group(advisor->io.cells.items, advisor->io.cells.count, classify, advisor, groups);
}

static const struct code_frame *place_of(const struct advisor *advisor, const struct io_cell *cell)
{
    uint32_t stack = own_place_stack(advisor->view, cell->stack);
    return stacks_frame(advisor->stacks, advisor_own_stack(advisor, stack));
}

static double run_share(const struct advisor *advisor, double time_ns)
{
    return MIN(time_ns / (double)MAX(waiting_run_ns(advisor), 1), 1);
}

static bool classify_transfer(const void *advisor, const struct io_cell *cell, struct key *key)
{
    *key = (struct key){place_of(advisor, cell)->function, cell->call, cell->file.medium};
    return cell->sums.sizes.count > 0 && !cell->is_source && strcmp(cell->file.kind, "event") != 0;
}

static struct error *find_tiny_calls(struct advisor *advisor)
{
    AUTO_IO_GROUPS io_group_array groups = {0};
    unsigned found = 0;
    group_cells(advisor, classify_transfer, &groups);
    ARRAY_FOREACH(group, &groups) {
        const struct io_cell *cell = &group->largest;
        struct io_share total = io_sums_total(&group->sums);
        uint64_t count = group->sums.sizes.count;
        double mean_bytes = total.bytes / (double)count;
        if (count < FEWEST_TINY_CALLS ||
            mean_bytes >= (strcmp(cell->file.kind, "socket") ? TINY_BYTES : TINY_BYTES_FOR_PEER) ||
            found++ >= MOST_FINDINGS)
            continue;
        advisor_add(advisor, place_of(advisor, cell), run_share(advisor, total.time_ns),
                    "%" PRIu64 " calls of %s on %s%s moved %.1f bytes each, and took %s in all.",
                    count, io_call_row(cell->call)->name, cell->file.name,
                    group->file_count > 1 ? " and others" : "", mean_bytes,
                    units_format_time(whole_number(total.time_ns)).text);
    }
    return NULL;
}

static const struct advice_rule tiny_rule = {
    .name = "tiny-io",
    .title = "Many reads or writes are tiny",
    .remedy = "Move more in each call: use a buffer of some kilobytes, as stdio and C++ streams "
              "do, and do not flush it after each line. `io` shows the stacks.",
    .apply = find_tiny_calls,
};
REGISTRY_ADD(advice_rules, tiny_rule);

static bool classify_sync(const void *context, const struct io_cell *cell, struct key *key)
{
    return io_call_row(cell->call)->family == IO_FAMILY_SYNC &&
           io_classify_by_file(context, cell, key);
}

/* `sync` itself has no file, and covers them all. */
static struct io_share writes_before(const struct advisor *advisor, const struct io_cell *sync)
{
    struct io_share writes = {0};
    ARRAY_FOREACH(cell, &advisor->io.cells) {
        if (cell->file.name == sync->file.name ||
            (sync->call == IO_CALL_sync && cell->file.medium == IO_MEDIUM_DISK)) {
            writes.count += cell->sums.shares[IO_WRITING].count;
            writes.bytes += cell->sums.shares[IO_WRITING].bytes;
        }
    }
    return writes;
}

static struct error *find_frequent_syncs(struct advisor *advisor)
{
    AUTO_IO_GROUPS io_group_array groups = {0};
    unsigned found = 0;
    group_cells(advisor, classify_sync, &groups);
    ARRAY_FOREACH(group, &groups) {
        const struct io_cell *cell = &group->largest;
        struct io_share syncs = io_sums_total(&group->sums);
        if (syncs.count < FEWEST_SYNCS || found == MOST_FINDINGS)
            continue;
        struct io_share writes = writes_before(advisor, cell);
        if (writes.count == 0 || writes.count > MOST_WRITES_PER_SYNC * syncs.count ||
            writes.bytes > MOST_BYTES_PER_SYNC * (double)syncs.count)
            continue;
        found++;
        advisor_add(advisor, place_of(advisor, cell), run_share(advisor, syncs.time_ns),
                    "%" PRIu64 " calls of %s on %s, for %" PRIu64 " writes of %s in all, took %s "
                    "of a run of %s.",
                    syncs.count, io_call_row(cell->call)->name, cell->file.name, writes.count,
                    units_format_size(whole_number(writes.bytes)).text,
                    units_format_time(whole_number(syncs.time_ns)).text,
                    units_format_time(waiting_run_ns(advisor)).text);
    }
    return NULL;
}

static const struct advice_rule sync_rule = {
    .name = "sync-per-write",
    .title = "A file is synced after each write",
    .remedy = "Write many records and then sync once. In a database, put many rows in one "
              "transaction.",
    .apply = find_frequent_syncs,
};
REGISTRY_ADD(advice_rules, sync_rule);

static bool classify_lookup(const void *context, const struct io_cell *cell, struct key *key)
{
    key->second = io_call_row(cell->call)->family;
    return cell->is_by_path && io_classify_by_file(context, cell, key);
}

static struct error *find_repeated_lookups(struct advisor *advisor)
{
    AUTO_IO_GROUPS io_group_array groups = {0};
    unsigned found = 0;
    group_cells(advisor, classify_lookup, &groups);
    ARRAY_FOREACH(group, &groups) {
        const struct io_cell *cell = &group->largest;
        struct io_share total = io_sums_total(&group->sums);
        if (total.count < FEWEST_LOOKUPS || found++ >= MOST_FINDINGS)
            continue;
        bool is_opened = io_call_row(cell->call)->family == IO_FAMILY_OPEN &&
                         group->sums.error_count < total.count;
        AUTO_FREE char *failures = string_format(", %" PRIu64 " in vain", group->sums.error_count);
        advisor_add(advisor, place_of(advisor, cell), run_share(advisor, total.time_ns),
                    "%s was %s %" PRIu64 " times%s, which took %s.", cell->file.name,
                    is_opened ? "opened" : "searched for", total.count,
                    group->sums.error_count ? failures : "",
                    units_format_time(whole_number(total.time_ns)).text);
    }
    return NULL;
}

static const struct advice_rule lookup_rule = {
    .name = "repeated-open",
    .title = "One file is opened or searched for again and again",
    .remedy = "Keep the file open, or remember its contents or that it is missing. For "
              "/etc/localtime, set TZ in the environment.",
    .apply = find_repeated_lookups,
};
REGISTRY_ADD(advice_rules, lookup_rule);
