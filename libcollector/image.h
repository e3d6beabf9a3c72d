/* Reads and patches the dynamic linking tables of an object that is loaded in this process.
 * Nothing here calls libc, so it works before the library's own imports can be trusted. */
#ifndef LIBCOLLECTOR_IMAGE_H
#define LIBCOLLECTOR_IMAGE_H

#include <link.h>
#include <stdbool.h>
#include <stddef.h>

struct image {
    uintptr_t bias;
    Elf64_Sym *symbols;
    const char *strings;
    const char *soname; /* NULL if it has none */
    const uint32_t *gnu_hash, *sysv_hash;
    const Elf64_Half *versions;
    struct image_relocations {
        const Elf64_Rela *entries;
        size_t count;
    } relocations[2];
    /* Needed only for patching. */
    const Elf64_Phdr *segments;
    size_t segment_count;
};

void image_init(struct image *image, uintptr_t bias, const Elf64_Dyn *dynamic);
bool image_is_libc(const struct image *image);

/* The default version of a function that the object defines, or NULL. */
Elf64_Sym *image_find_function(const struct image *image, const char *name);

/* Where calls to that function go, or NULL. */
void *image_function_address(const struct image *image, const char *name);

/* Given the symbol of a relocation and the address now in its slot, returns what should be there.
 */
typedef void *image_rebinder(void *context, const char *name, void *current);

/* Both return 0 or an errno value. */
int image_rebind(const struct image *image, image_rebinder *choose, void *context);

/* Makes every later look-up of the object's `symbol` give `address`. */
int image_redirect(const struct image *image, Elf64_Sym *symbol, void *address);

#endif
