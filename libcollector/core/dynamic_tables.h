/* Reads and patches the dynamic linking tables of an object that is loaded in this process.
 * Only the two functions that take a dl_phdr_info call libc, so the others work before the
 * library's own imports can be trusted. */
#pragma once

#include "common/unwind/elf_headers.h"

#include <link.h>
#include <stdbool.h>
#include <stddef.h>

struct dynamic_tables {
    uintptr_t bias;
    Elf64_Sym *symbols;
    const char *strings;
    const char *soname; /* NULL if it has none */
    const uint32_t *gnu_hash, *sysv_hash;
    const Elf64_Half *versions;
    struct dynamic_tables_relocations {
        const Elf64_Rela *entries;
        size_t count;
    } relocations[2];
    struct elf_headers headers; /* the caller fills these in before patching */
};

void dynamic_tables_init(struct dynamic_tables *tables, uintptr_t bias, const Elf64_Dyn *dynamic);
void dynamic_tables_from_info(struct dynamic_tables *tables, const struct dl_phdr_info *info);
/* The same, but false for this library and for an object that is not yet ready to be patched. */
bool dynamic_tables_of_loaded(struct dynamic_tables *tables, const struct dl_phdr_info *info);
bool dynamic_tables_is_libc(const struct dynamic_tables *tables);

/* The default version of a function that the object defines, or NULL. */
Elf64_Sym *dynamic_tables_find_function(const struct dynamic_tables *tables, const char *name);

/* Where calls to that function go, or NULL. */
void *dynamic_tables_function_address(const struct dynamic_tables *tables, const char *name);

/* A variable that the object defines, or NULL. */
void *dynamic_tables_variable_address(const struct dynamic_tables *tables, const char *name);

/* Given the symbol of a relocation and the address in its slot, returns the address to store. */
typedef void *dynamic_tables_rebinder(void *context, const char *name, void *current);

/* Offers `choose` each relocation that stores an address. This and the next function return 0 or
 * an errno value. */
int dynamic_tables_rebind(const struct dynamic_tables *tables, dynamic_tables_rebinder *choose,
                          void *context);

/* Makes every later look-up of the object's `symbol` give `address`. */
int dynamic_tables_redirect(const struct dynamic_tables *tables, Elf64_Sym *symbol, void *address);
