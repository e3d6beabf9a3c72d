/* The energy that the CPU packages use, from the kernel's power capping framework. */
#include "collector/recording/recording.h"
#include "common/clock.h"
#include "common/file.h"
#include "common/os/procfs.h"
#include "common/text.h"

#include <glob.h>

/* Names another folder than /sys/class/powercap, as where a container has it mounted elsewhere. */
#define FOLDER_VARIABLE "CDBX_POWERCAP"

struct package {
    char *folder;
    uint64_t last_microjoules, range_microjoules;
};

struct energy {
    struct recording *recording;
    ARRAY(struct package) packages;
    uint64_t microjoules;
    bool is_excluded; /* paused or stopped */
};

static void update(void *state)
{
    struct energy *energy = state;
    ARRAY_FOREACH(package, &energy->packages) {
        uint64_t now;
        if (!procfs_read_number(&now, "%s/energy_uj", package->folder))
            continue;
        uint64_t last = package->last_microjoules;
        uint64_t used =
            now >= last ? now - last : MAX(package->range_microjoules, last) - last + now;
        if (!energy->is_excluded)
            energy->microjoules += used;
        package->last_microjoules = now;
    }
}

/* A package's cores and memory are zones too, and intel-rapl-mmio repeats the package. */
static void add_if_package(struct energy *energy, const char *folder)
{
    AUTO_BUFFER struct buffer name = {0};
    struct package package = {0};
    if (!procfs_read_text(&name, "%s/name", folder) || !text_starts_with(name.bytes, "package") ||
        !procfs_read_number(&package.last_microjoules, "%s/energy_uj", folder))
        return;
    procfs_read_number(&package.range_microjoules, "%s/max_energy_range_uj", folder);
    package.folder = string_copy(folder);
    ARRAY_PUSH(&energy->packages, package);
}

static struct error *start(struct data_source *source)
{
    AUTO_FREE char *pattern =
        path_join(getenv(FOLDER_VARIABLE) ?: "/sys/class/powercap", "*-rapl:*");
    CLEANUP(globfree) glob_t zones = {0};
    glob(pattern, 0, NULL, &zones);
    struct energy *energy = source->state;
    energy->recording = source->recording;
    for (size_t i = 0; i < zones.gl_pathc; i++)
        add_if_package(energy, zones.gl_pathv[i]);
    source->is_idle = energy->packages.count == 0;
    /* A counter can wrap within minutes, and sample points may be further apart than that. */
    if (!source->is_idle)
        loop_add_timer(source->recording->loop, 10 * NS_PER_S, update, energy);
    return NULL;
}

static void set_state(void *state, bool paused, bool stopped)
{
    update(state);
    ((struct energy *)state)->is_excluded = paused || stopped;
}

static void write_totals(void *state, uint64_t time_ns)
{
    struct energy *energy = state;
    update(energy);
    STREAM_WRITE(recording_stream(energy->recording), energy, time_ns,
                 .microjoules = energy->microjoules);
}

static void stop(void *state)
{
    struct energy *energy = state;
    ARRAY_FOREACH(package, &energy->packages)
        free(package->folder);
    ARRAY_DEINIT(&energy->packages);
}

static const struct data_source_type energy_source = {.state_size = sizeof(struct energy),
                                                      .start = start,
                                                      .set_state = set_state,
                                                      .write_totals = write_totals,
                                                      .stop = stop};
REGISTRY_ADD(recording_sources, energy_source);
