#include "debugger/languages/rust.h"

#include <dwarf.h>

const struct language rust_language = {
    .codes = {DW_LANG_Rust},
    .parse = rust_parse,
    .declare = rust_declare,
    .declare_in_full = rust_declare_in_full,
    .adjust_type = rust_adjust_type,
    .write_value = rust_write_value,
    .read_result = rust_read_result,
};
REGISTRY_ADD(languages, rust_language);
