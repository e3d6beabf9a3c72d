/* The code may be the C library's, so nothing here calls that while a jump is half written. */
#include "libcollector/probes/probe_jumps.h"

#include "libcollector/core/library_state.h"

#include <linux/membarrier.h>
#include <sys/mman.h>

#define JUMPS_FOREACH(jump, image)                                                                 \
    for (const struct image_jump *jump = (const void *)(image->base + image->layout.jumps_offset), \
                                 *jump##_end = jump + image->layout.jump_count;                    \
         jump < jump##_end; jump++)

static bool holds(const struct image_jump *jump, const uint8_t *bytes)
{
    for (size_t i = 0; i < jump->length; i++)
        if (((const volatile uint8_t *)jump->address)[i] != bytes[i])
            return false;
    return true;
}

static void store(const struct image_jump *jump, const uint8_t *bytes, size_t first)
{
    for (size_t i = first; i < jump->length; i++)
        ((volatile uint8_t *)jump->address)[i] = bytes[i];
}

/* Jumps are in the order of their addresses. Each run of pages that have some is changed at once.
 * The pages stay executable, as other code shares them. */
static bool set_writable(const struct probe_image *image, bool is_writable)
{
    uintptr_t page = machine_page_size(), start = 0, end = 0;
    long protection = PROT_READ | PROT_EXEC | (is_writable ? PROT_WRITE : 0);
    bool is_done = true;
    JUMPS_FOREACH(jump, image)
    {
        start = start ?: jump->address & -page;
        end = (jump->address + jump->length + page - 1) & -page;
        if (jump + 1 < jump_end && (jump[1].address & -page) <= end)
            continue;
        is_done &= sandbox_call(SYS_mprotect, (long)start, (long)(end - start), protection, 0) == 0;
        start = 0;
    }
    return is_done;
}

static bool open_code(const struct probe_image *image)
{
    if (set_writable(image, true))
        return true;
    set_writable(image, false);
    return false;
}

bool probe_jumps_write(const struct probe_image *image)
{
    JUMPS_FOREACH(jump, image)
    {
        if (!holds(jump, jump->original)) {
            library.control.probes.failures[PROBE_FAILURE_CHANGED_CODE]++;
            return false;
        }
    }
    if (!open_code(image)) {
        library.control.probes.failures[PROBE_FAILURE_PROTECTED]++;
        return false;
    }
    JUMPS_FOREACH(jump, image)
    store(jump, jump->replacement, 0);
    set_writable(image, false);
    return true;
}

static bool is_in_one_line(uintptr_t address, size_t size)
{
    return address % MACHINE_CODE_LINE + size <= MACHINE_CODE_LINE;
}

static bool barrier(int command)
{
    return sandbox_call(SYS_membarrier, command, 0, 0, 0) == 0;
}

/* A jump that no single store can replace first becomes a loop, in which arriving threads wait. */
static bool remove_jump(const struct image_jump *jump)
{
    if (is_in_one_line(jump->address, jump->length)) {
        machine_write_code(jump->address, jump->original, jump->length);
        return true;
    }
    if (!is_in_one_line(jump->address, MACHINE_SPIN_SIZE) ||
        !barrier(MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED_SYNC_CORE))
        return false;
    machine_write_spin(jump->address);
    barrier(MEMBARRIER_CMD_PRIVATE_EXPEDITED_SYNC_CORE);
    store(jump, jump->original, MACHINE_SPIN_SIZE);
    barrier(MEMBARRIER_CMD_PRIVATE_EXPEDITED_SYNC_CORE);
    machine_write_code(jump->address, jump->original, MACHINE_SPIN_SIZE);
    return true;
}

bool probe_jumps_remove(const struct probe_image *image)
{
    bool is_whole = true;
    if (!open_code(image))
        return false;
    JUMPS_FOREACH(jump, image)
    if (holds(jump, jump->replacement))
        is_whole &= !jump->is_relay && remove_jump(jump);
    set_writable(image, false);
    return is_whole;
}
