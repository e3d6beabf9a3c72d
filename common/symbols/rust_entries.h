/* What is particular to Rust's names and debug information. */
#pragma once

#include "common/symbols/names.h"

/* Whether the demangled name `full` is what a path in Rust's syntax asks for. `Type::method`,
 * `Trait::method` and `<Type as Trait>::method` all find a trait's method, and `crate::` stands for
 * any crate outside the standard library. */
bool rust_path_matches(const char *full, const char *wanted);

/* Whether the demangled name or path belongs to the standard library or its runtime. */
bool rust_is_library_name(const char *name);

/* Visits the entries of Rust code whose own name starts with `identifier`, wherever they are
 * declared, until `visit` returns true. Closures have the empty identifier. */
bool rust_visit_entries(struct symbols *symbols, const char *identifier, unsigned kinds,
                        bool (*visit)(const struct symbols_entry *entry, void *context),
                        void *context);

enum rust_table_use { RUST_TABLE_UNKNOWN, RUST_TABLE_OF_ONE_TYPE, RUST_TABLE_SHARED };

/* The concrete type whose table of a trait's methods is at `address`. The optimizer may merge the
 * equal tables of several types. */
enum rust_table_use rust_type_of_table(struct symbols *symbols, uint64_t address,
                                       Dwarf_Die *result);
