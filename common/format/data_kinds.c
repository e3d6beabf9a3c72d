#include "common/format/data_kinds.h"

#define RECORDS(FIRST, LAST) .first_record = RECORD_##FIRST, .last_record = RECORD_##LAST
#define FACTS(...) __VA_ARGS__
#define DATA_KIND(NAME, bit, records, facts, metrics) {.kind = DATA_##NAME, records, FACTS facts},

const struct data_kind_row data_kind_rows[DATA_KIND_COUNT] = {
#include "common/format/data_kinds.def"
};

const struct data_kind_row *data_kind_row(enum data_kind kind)
{
    const struct data_kind_row *row = data_kind_rows;
    while (row->kind != kind)
        row++;
    return row;
}
