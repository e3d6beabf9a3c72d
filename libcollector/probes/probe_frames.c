/* Lets the target's own unwinder pass a pc that a signal has interrupted in the code of a probe.
 * glibc up to 2.40 cancels a thread in that way around each system call, and must still run its
 * destructors. libgcc asks _dl_find_object for the tables of an address, and gets made-up ones. */
#include "libcollector/probes/probe_images.h"

#include <dwarf.h>

/* Tables are read for a few microseconds, so a small ring of them is enough. */
enum { TABLE_COUNT = 64 };

/* An .eh_frame_hdr with no index, and an .eh_frame that covers one byte. Its frame is marked as a
 * signal's, so that the caller's pc is taken as it is. */
struct __attribute__((packed)) probe_tables {
    uint8_t version, pointer_encoding, count_encoding, index_encoding;
    const void *frames;
    uint32_t alignment;
    struct __attribute__((packed)) probe_cie {
        uint32_t length, id;
        uint8_t version;
        char augmentation[3];
        uint8_t code_factor, data_factor, return_column, augmentation_size;
    } cie;
    struct __attribute__((packed)) probe_fde {
        uint32_t length, cie_distance;
        uint64_t start, size;
        uint8_t augmentation_size;
        uint8_t cfa_rule[5], return_rule[4];
        uint64_t origin;
        uint8_t padding[6];
    } fde;
    uint32_t end;
};

static const void *make_tables(uint64_t pc, uint64_t origin, unsigned stack_bytes)
{
    static struct {
        _Alignas(8) struct probe_tables tables;
    } ring[TABLE_COUNT];
    static _Atomic unsigned next;
    struct probe_tables *tables = &ring[next++ % TABLE_COUNT].tables;
    *tables = (struct probe_tables){
        .version = 1,
        .pointer_encoding = DW_EH_PE_absptr,
        .count_encoding = DW_EH_PE_omit,
        .index_encoding = DW_EH_PE_omit,
        .frames = &tables->cie,
        .cie = {sizeof tables->cie - sizeof(uint32_t), 0, 1, "zS", 1, 1, UNWIND_PC, 0},
        .fde = {.length = sizeof tables->fde - sizeof(uint32_t),
                .cie_distance = sizeof tables->cie + sizeof(uint32_t),
                .start = pc,
                .size = 1,
                .cfa_rule = {DW_CFA_def_cfa, UNWIND_SP, (uint8_t)(stack_bytes | 0x80),
                             (uint8_t)(stack_bytes >> 7 | 0x80), (uint8_t)(stack_bytes >> 14)},
                .return_rule = {DW_CFA_val_expression, UNWIND_PC, 1 + sizeof origin, DW_OP_const8u},
                .origin = origin}};
    return tables;
}

int wrap__dl_find_object(void *address, struct dl_find_object *found)
{
    uint64_t base;
    if (UNLIKELY(!library.real._dl_find_object))
        library_mode();
    if (LIKELY(library.real._dl_find_object(address, found) == 0))
        return 0;
    const struct probe_row *row = probes_find_row(NULL, (uintptr_t)address, &base);
    uint64_t origin = row ? base + (uint64_t)row->origin : 0;
    if (!row || library.real._dl_find_object((void *)origin, found) != 0)
        return -1;
    found->dlfo_map_start = address;
    found->dlfo_map_end = (char *)address + 1;
    found->dlfo_eh_frame = (void *)make_tables((uintptr_t)address, origin, row->stack_bytes);
    return 0;
}

WRAPPED_EXPORT(_dl_find_object)
