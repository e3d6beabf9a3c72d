#include "collector/inject/probe_planting.h"

#include "collector/probes/probe_server.h"
#include "collector/recording/preload.h"
#include "common/format/probe_exchange.h"
#include "common/text.h"
#include "debugger/process/address_space.h"
#include "debugger/process/probe.h"

#include <errno.h>

/* The list is the target's, and may be damaged. */
enum { MOST_IMAGES = 1 << 20, LARGEST_IMAGE = 1 << 30 };

struct listed_image {
    uint64_t address;
    struct probe_image image;
};

typedef ARRAY(struct listed_image) image_array;

static void list_images(struct process *process, image_array *images)
{
    uint64_t next = 0;
    for (struct module *module = process->modules; module && !next; module = module->next) {
        struct symbols *symbols =
            text_starts_with(module->name, LIBRARY_NAME) ? module_symbols(module) : NULL;
        struct symbols_symbol symbol;
        if (symbols && symbols_find_export(symbols, PROBE_IMAGES_SYMBOL, &symbol))
            next = address_space_word(process, module->bias + symbol.address);
    }
    struct listed_image listed;
    for (size_t i = 0; next && i < MOST_IMAGES; i++, next = listed.image.next) {
        listed.address = next;
        if (!process_try_read(process, next, &listed.image, sizeof listed.image))
            break;
        if (listed.image.state != PROBE_IMAGE_FREE && listed.image.state != PROBE_IMAGE_RETIRED)
            ARRAY_PUSH(images, listed);
    }
}

bool probe_planting_has_images(struct process *process)
{
    AUTO_ARRAY image_array images = {0};
    list_images(process, &images);
    return images.count > 0;
}

static bool is_in_memory(struct process *process, const struct image_jump *jump)
{
    uint8_t bytes[PROBE_JUMP_CAPACITY];
    return address_space_read_raw(process, jump->address, bytes, jump->length) == jump->length &&
           memcmp(bytes, jump->replacement, jump->length) == 0;
}

/* The library may have removed some of the jumps of an image that is leaving. */
static struct error *adopt(struct process *process, const struct probe_image *image)
{
    const struct probe_layout *layout = &image->layout;
    CLEANUP(probe_code_deinit) struct probe_code code = {.base = image->base, .has_gates = true};
    AUTO_ARRAY ARRAY(struct image_jump) jumps = {0};
    if (probe_row_at(process, image->base, &(struct probe *){NULL}))
        return NULL;
    if (layout->size > LARGEST_IMAGE ||
        layout->row_count > layout->size / sizeof(struct probe_row) ||
        layout->jump_count > layout->size / sizeof(struct image_jump))
        return error_format("the library's list of probes is damaged");
    ARRAY_RESIZE(&code.rows, layout->row_count);
    ARRAY_RESIZE(&jumps, layout->jump_count);
    TRY(process_read(process, image->base + layout->rows_offset, code.rows.items,
                     code.rows.count * sizeof *code.rows.items));
    TRY(process_read(process, image->base + layout->jumps_offset, jumps.items,
                     jumps.count * sizeof *jumps.items));
    ARRAY_FOREACH(jump, &jumps) {
        if (jump->length > PROBE_JUMP_CAPACITY ||
            (image->state == PROBE_IMAGE_LEAVING && !is_in_memory(process, jump)))
            continue;
        struct probe_patch *patch =
            ARRAY_PUSH(&code.patches, (struct probe_patch){.address = jump->address,
                                                           .origin = jump->origin,
                                                           .length = jump->length});
        memcpy(patch->original, jump->original, sizeof patch->original);
        memcpy(patch->replacement, jump->replacement, sizeof patch->replacement);
    }
    code.bytes.size = layout->code_size;
    return probe_adopt(process, &code, image->state != PROBE_IMAGE_PREPARED);
}

static struct error *set_state(struct process *process, const struct listed_image *listed,
                               uint32_t state)
{
    uint64_t address = listed->address + offsetof(struct probe_image, state);
    return address_space_write_raw(process, address, &state, sizeof state)
               ? NULL
               : error_format("the library's list of probes cannot be written");
}

static struct error *withdraw(struct process *process, const struct listed_image *listed)
{
    if (listed->image.state != PROBE_IMAGE_PREPARED)
        TRY(adopt(process, &listed->image));
    probe_withdraw(process, listed->image.base);
    return set_state(process, listed, PROBE_IMAGE_RETIRED);
}

static struct error *plant(struct process *process, const struct listed_image *listed)
{
    AUTO_ERROR struct error *error = adopt(process, &listed->image);
    if (listed->image.state == PROBE_IMAGE_PREPARED)
        TRY(set_state(process, listed, error ? PROBE_IMAGE_RETIRED : PROBE_IMAGE_PLANTED));
    return TAKE(error);
}

struct error *probe_planting_follow(struct process *process)
{
    AUTO_ARRAY image_array images = {0};
    AUTO_ERROR struct error *first = NULL;
    list_images(process, &images);
    ARRAY_FOREACH(listed, &images)
        if (listed->image.state == PROBE_IMAGE_LEAVING)
            TRY(withdraw(process, listed));
    ARRAY_FOREACH(listed, &images) {
        AUTO_ERROR struct error *error =
            listed->image.state == PROBE_IMAGE_LEAVING ? NULL : plant(process, listed);
        if (!first)
            first = TAKE(error);
    }
    return TAKE(first);
}

struct error *probe_planting_remove(struct process *process)
{
    AUTO_ARRAY image_array images = {0};
    list_images(process, &images);
    ARRAY_FOREACH(listed, &images)
        TRY(withdraw(process, listed));
    return NULL;
}

struct error *probe_planting_renew(const struct remote *remote, const struct recording *recording)
{
    struct call call = {.function = remote_function(remote, LIBRARY_NAME, PROBE_PREPARE_SYMBOL)};
    uint64_t result;
    if (!probe_server_is_active(recording))
        return NULL;
    if (!call.function)
        return error_format("the " LIBRARY_NAME " in it is not this version's");
    TRY(remote_call(remote, &call, &result));
    if ((int)result == EAGAIN)
        return error_format("a thread is in the middle of loading a library");
    return probe_planting_follow(debugger_process(remote->debugger));
}
