/* Finds a function's entry in .eh_frame (Linux Standard Base Core, "Exception Frames"). */
#pragma once

#include "common/unwind/encoding.h"

/* A frame description entry, with what it inherits from its common information entry. */
struct unwind_function {
    const struct unwind_memory *tables;
    uint64_t start, size;
    uint64_t code_alignment;
    int64_t data_alignment;
    uint64_t return_column;
    struct cursor common_program;
    struct cursor program;
    uint8_t pointer_encoding;
    bool has_augmentation_data;
    bool is_signal_frame;
};

/* False if no sound entry covers `address`. `function` points into `object`. */
bool unwind_find_function(const struct unwind_object *object, uint64_t address,
                          struct unwind_function *function);

/* The address of .eh_frame according to .eh_frame_hdr, or 0. */
uint64_t unwind_index_frames_address(const struct unwind_memory *index);
