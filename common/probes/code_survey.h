/* What one quick pass over a file tells about its code: how it divides into parts, and every byte
 * that can be entered from afar. code_part.h adds the branches within a part. */
#pragma once

#include "common/array.h"
#include "common/symbols/intervals.h"

/* Code between two boundaries of symbols or unwind entries, with the gap that follows it. */
struct code_part {
    uint64_t start, code_end, end;
    const uint8_t *bytes;
    struct part_details *details; /* NULL until code_part_decode() */
};

enum code_mark {
    MARK_ENTERED,       /* perhaps, by anything but a direct branch of the same part */
    MARK_ADDRESS_TAKEN, /* its address is in data or in a register */
    MARK_CERTAIN,       /* a symbol, or the target of a branch that has been decoded */
    MARK_KINDS,
};

struct code_survey {
    struct symbols *symbols;
    struct symbols_range code;
    bool is_absolute;              /* the file is loaded where it was linked for */
    ARRAY(struct code_part) parts; /* by address */
    ARRAY(uint64_t) tables;        /* data that code points to, which may be a jump table */
    struct intervals managed;      /* code whose pc matters to a runtime or to the kernel */
    uint8_t *marks[MARK_KINDS];    /* a bit for each byte of `code` */
};

void code_survey_init(struct code_survey *survey, struct symbols *symbols);
void code_survey_deinit(struct code_survey *survey);

/* NULL if `address` is in none. */
struct code_part *code_survey_part_at(const struct code_survey *survey, uint64_t address);

/* Both accept any address. */
void code_survey_mark(struct code_survey *survey, enum code_mark mark, uint64_t address);
bool code_survey_has(const struct code_survey *survey, enum code_mark mark, uint64_t address);

/* Entry `index` of the jump table at `table`, which holds offsets from its start or, if the code
 * does not point to it, addresses. 0 if the entry is past the end or leads to no code. */
uint64_t code_survey_table_entry(const struct code_survey *survey, uint64_t table, size_t index);
