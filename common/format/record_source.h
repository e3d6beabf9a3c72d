/* What reader.c asks of each form of an experiment. Private to this folder. */
#pragma once

#include "common/format/coding.h"
#include "common/format/heap_records.h"

#define DAMAGE_CUT "the file is cut short"
#define DAMAGE_INVALID "the file holds invalid data"

struct source {
    /* NULL at the end. */
    struct record *(*next)(struct source *source);
    bool (*refresh)(struct source *source, uint64_t horizon_ns);
    struct source *(*replay)(struct source *source);
    void (*destroy)(struct source *source);
    int descriptor; /* not owned */
    struct reader_status status;
    /* Straight after `next` has given a heap record: a shortcut to those that it would give next,
     * with the same process and thread. It may stop at any. */
    size_t (*next_heap_records)(struct source *source, struct heap_record *records, size_t limit);
};

struct source *events_source_create(int descriptor);
struct source *columns_source_create(int descriptor);

/* Reads as much of `size` as there is, and notes the damage if that is less. */
size_t source_read(struct source *source, void *bytes, size_t size, uint64_t offset);

/* Fills the fields of `record`, whose kind and time are set. Field N comes from in[N * step]. One
 * that an older writer did not know is 0 or "". Returns false on invalid data. */
CODING_INLINE bool source_decode(const char *codings, struct record *record, struct cursor *in,
                                 size_t step, struct coding_state *state)
{
    bool failed = false;
    union record_field *field = record->fields;
    size_t count = strlen(codings);
#pragma GCC unroll 3
    for (size_t i = 0; i < count; i++) {
        const char *coding = &codings[i];
        if (LIKELY(in->next != in->end))
            coding_get_field(in, *coding, field, record->time_ns, state);
        else if (*coding == FIELD_TEXT)
            field->pointer = "";
        else if (*coding == FIELD_BYTES)
            field[0].number = field[1].number = 0;
        else if (*coding != FIELD_DERIVED)
            field->number = 0;
        failed |= in->failed;
        in += step;
        field++;
    }
    return !failed;
}
