/* Where I/O tracing puts its probes: before and after each system call of the C library and the
 * loader that is, or may be, one of io_calls.def. That covers calls that the library makes for
 * itself, as stdio does, and those that the compiler has inlined. */
#include "collector/probes/provider.h"
#include "collector/sources/system_call_sites.h"
#include "common/format/io_calls.h"

#include <inttypes.h>

static bool is_wanted(const struct probe_object *object, const struct system_call_site *site)
{
    if (site->number == SYSTEM_CALL_UNKNOWN)
        return true;
    if (site->number == SYS_mmap)
        return !object->is_loader;
    return io_call_of_system_call((uint64_t)site->number) ||
           io_renaming_of_system_call((uint64_t)site->number);
}

static enum probe_refusal add_site(struct probe_object *object, const struct system_call_site *site)
{
    struct probe_hook hooks[SYSTEM_CALL_MOST_WAYS + 1];
    for (size_t i = 0; i < site->way_count; i++)
        hooks[i] = (struct probe_hook){site->ways[i], PROBE_ENTRY_IO_BEFORE, &site->is_routine,
                                       sizeof site->is_routine};
    hooks[site->way_count] = (struct probe_hook){site->after, .entry = PROBE_ENTRY_IO_AFTER};
    return site->way_count ? probe_object_add(object, hooks, site->way_count + 1) : PROBE_NO_ROOM;
}

/* Sites with a known number come first, so that the others cannot take their room. */
static void add_sites(struct probe_object *object, const system_call_site_array *sites,
                      bool are_known)
{
    ARRAY_FOREACH(site, sites) {
        if ((site->number != SYSTEM_CALL_UNKNOWN) != are_known || !is_wanted(object, site))
            continue;
        enum probe_refusal refusal = add_site(object, site);
        enum io_call_number call = io_call_of_system_call((uint64_t)site->number);
        if (refusal)
            probe_object_warn(object, "%s at %s+%#" PRIx64 " is not traced: %s",
                              call ? io_call_row(call)->name : "a system call",
                              symbols_name(object->symbols), site->address,
                              probe_refusal_text(refusal));
    }
}

static void plan_probes(struct probe_object *object)
{
    AUTO_ARRAY system_call_site_array sites = {0};
    if (!object->is_libc && !object->is_loader)
        return;
    system_call_sites_find(object->symbols, object->planner, &sites);
    add_sites(object, &sites, true);
    add_sites(object, &sites, false);
}

static const struct probe_provider io_provider = {.kinds = DATA_IO, .plan = plan_probes};
REGISTRY_ADD(probe_providers, io_provider);
