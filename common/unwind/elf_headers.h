/* Reads the file header and the program headers of an ELF object without libelf. Every read is
 * bounded, and nothing allocates or locks, so it may run in a signal handler. */
#pragma once

#include <elf.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct dl_find_object;

/* Points into the bytes that it was read from. */
struct elf_headers {
    const Elf64_Phdr *segments;
    size_t segment_count;
    uint64_t bias;  /* what is added to the object's addresses where it is loaded */
    uint64_t entry; /* the entry point, with the bias; 0 if there is none */
};

/* The size of the program headers, which lie at `e_phoff`. 0 unless `header` is that of a 64-bit
 * program or shared library. For a caller that must fetch them from another process. */
size_t elf_headers_size(const Elf64_Ehdr *header);

/* Reads the first `size` bytes of an object, which must be aligned to 8. False unless they hold
 * its file header and all its program headers. */
bool elf_headers_read(struct elf_headers *headers, const void *bytes, size_t size, uint64_t bias);

/* The same for an object in the calling process. False, with no segments, for a library that has
 * been edited so that its program headers are not in its first page. */
bool elf_headers_of_loaded(struct elf_headers *headers, const struct dl_find_object *found);

/* The address at which the first segment of `type` is loaded; 0 if there is none. */
uint64_t elf_headers_address_of(const struct elf_headers *headers, uint32_t type);

/* Tells apart objects that have no build ID, and is the same for a file and for its loaded image.
 * It covers the layout of segments and functions and the exported names, but not the code, where a
 * debugger writes. `file` is all the file's bytes, or NULL for an object in the calling process.
 * 0 if there are no headers. */
uint64_t elf_headers_fingerprint(const struct elf_headers *headers, const void *file, size_t size);
