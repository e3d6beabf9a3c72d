#include "analyzer/model/kind_reader.h"

const struct kind_reader *kind_reader_of_record[RECORD_KIND_LIMIT];

__attribute__((constructor)) static void index_readers(void)
{
    static const struct kind_reader none;
    for (size_t record = 0; record < RECORD_KIND_LIMIT; record++)
        kind_reader_of_record[record] = &none;
    REGISTRY_FOREACH(reader, kind_readers) {
        const struct data_kind_row *row = data_kind_row((*reader)->kind);
        for (size_t record = row->first_record; record <= row->last_record; record++)
            kind_reader_of_record[record] = *reader;
    }
}
