/* What reader.c asks of the reader of each file: `events` or `records`. Private to this folder. */
#pragma once

#include "common/format/coding.h"
#include "common/format/heap_records.h"

#define DAMAGE_CUT "the file is cut short"
#define DAMAGE_INVALID "the file holds invalid data"

struct file_reader {
    /* NULL at the end. */
    struct record *(*next)(struct file_reader *file);
    bool (*refresh)(struct file_reader *file, uint64_t horizon_ns); /* NULL if the file is closed */
    struct file_reader *(*replay)(struct file_reader *file);
    void (*destroy)(struct file_reader *file);
    int descriptor; /* not owned */
    struct reader_status status;
    /* May be called straight after `next` has given a heap record. Reads heap records that follow
     * it in the same thread, and returns how many. It may stop early. */
    size_t (*next_heap_records)(struct file_reader *file, struct heap_record *records,
                                size_t limit);
};

struct file_reader *events_reader_create(int descriptor);
struct file_reader *columns_reader_create(int descriptor);

/* Reads as much of `size` as there is, and notes the damage if that is less. */
size_t file_reader_read(struct file_reader *file, void *bytes, size_t size, uint64_t offset);

/* Fills the fields of `record`, whose kind and time are set. Field N comes from in[N * step]. One
 * that an older writer did not know is 0 or "". Returns false on invalid data. */
CODING_INLINE bool file_reader_decode(const char *codings, struct record *record, struct cursor *in,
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
