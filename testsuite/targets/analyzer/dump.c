/* Prints every record of an experiment as the reader gives it, one to a line.
 *
 * usage: dump FOLDER
 * A line is kind, process, thread, time and fields, with tabs between; text is in hexadecimal. An
 * MPI function is given by its name. */
#include "common/format/data_kinds.h"
#include "common/format/mpi.h"
#include "common/format/reader.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

/* The last value that format 1.0 has of each kind. Later ones must be added after it. */
_Static_assert(DATA_COUNTERS == 256 && STATE_CLOSED == 4 && ORIGIN_SPAWN == 3 &&
                   SAMPLE_RESUME == 6 && WAIT_JOIN == 6 && OFFCPU_RUNNABLE == 4 &&
                   HALT_NO_MEMORY == 3 && FUNCTION_Cart_sub == 77,
               "a released number has changed its meaning");

static void print_bytes(const unsigned char *bytes, size_t size)
{
    while (size--)
        printf("%02x", *bytes++);
}

static void print_record(const struct record *record)
{
    printf("%d\t%u\t%u\t%" PRIu64, record->kind, record->process, record->tid, record->time_ns);
    const union record_field *field = record->fields;
    for (const char *coding = record_layouts[record->kind].codings; *coding; coding++, field++) {
        putchar('\t');
        if (*coding == FIELD_TEXT)
            print_bytes(field->pointer, strlen(field->pointer));
        else if (*coding == FIELD_BYTES)
            print_bytes(field->pointer, field[1].number);
        else if (record->kind == RECORD_MPI_CALL && &field->number == &record->mpi_call.function)
            fputs(mpi_function_name(field->number), stdout);
        else
            printf("%" PRIu64, field->number);
    }
    putchar('\n');
}

int main(int argc, char **argv)
{
    AUTO_READER struct reader *reader = NULL;
    if (argc != 2 || reader_open(argv[1], &reader))
        return 2;
    for (const struct record *record; (record = reader_next(reader));)
        print_record(record);
    return reader_status(reader)->damage != NULL;
}
