#include "collector/sources/kernel/counter_event.h"

#include "collector/sources/kernel/terms.h"
#include "collector/sources/kernel/tracefs.h"
#include "common/os/procfs.h"
#include "common/suggestion.h"
#include "common/text.h"

#include <errno.h>
#include <perfmon/pfmlib_perf_event.h>
#include <sys/syscall.h>
#include <unistd.h>

#define HARDWARE(name) PERF_TYPE_HARDWARE, PERF_COUNT_HW_##name
#define SOFTWARE(name) PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##name
#define CACHE(cache, operation, result)                                                            \
    PERF_TYPE_HW_CACHE, PERF_COUNT_HW_CACHE_##cache | PERF_COUNT_HW_CACHE_OP_##operation << 8 |    \
                            PERF_COUNT_HW_CACHE_RESULT_##result << 16

/* The names of perf(1). Aliases include those of dbx's manual. */
static const struct generic_event {
    const char *name;
    const char *alias;
    uint32_t type;
    uint64_t config;
} generic_events[] = {
    {"cycles", "cpu-cycles", HARDWARE(CPU_CYCLES)},
    {"instructions", "insts", HARDWARE(INSTRUCTIONS)},
    {"cache-references", NULL, HARDWARE(CACHE_REFERENCES)},
    {"cache-misses", NULL, HARDWARE(CACHE_MISSES)},
    {"branches", "branch-instructions", HARDWARE(BRANCH_INSTRUCTIONS)},
    {"branch-misses", "brm", HARDWARE(BRANCH_MISSES)},
    {"bus-cycles", NULL, HARDWARE(BUS_CYCLES)},
    {"ref-cycles", NULL, HARDWARE(REF_CPU_CYCLES)},
    {"stalled-cycles-frontend", NULL, HARDWARE(STALLED_CYCLES_FRONTEND)},
    {"stalled-cycles-backend", NULL, HARDWARE(STALLED_CYCLES_BACKEND)},
    {"L1-dcache-loads", NULL, CACHE(L1D, READ, ACCESS)},
    {"L1-dcache-load-misses", "dcm", CACHE(L1D, READ, MISS)},
    {"L1-dcache-stores", NULL, CACHE(L1D, WRITE, ACCESS)},
    {"L1-icache-load-misses", "icm", CACHE(L1I, READ, MISS)},
    {"LLC-loads", NULL, CACHE(LL, READ, ACCESS)},
    {"LLC-load-misses", "llm", CACHE(LL, READ, MISS)},
    {"LLC-stores", NULL, CACHE(LL, WRITE, ACCESS)},
    {"LLC-store-misses", NULL, CACHE(LL, WRITE, MISS)},
    {"dTLB-loads", NULL, CACHE(DTLB, READ, ACCESS)},
    {"dTLB-load-misses", "dtlbm", CACHE(DTLB, READ, MISS)},
    {"dTLB-store-misses", NULL, CACHE(DTLB, WRITE, MISS)},
    {"iTLB-load-misses", "itlbm", CACHE(ITLB, READ, MISS)},
    {"cpu-clock", NULL, SOFTWARE(CPU_CLOCK)},
    {"task-clock", NULL, SOFTWARE(TASK_CLOCK)},
    {"page-faults", "faults", SOFTWARE(PAGE_FAULTS)},
    {"minor-faults", NULL, SOFTWARE(PAGE_FAULTS_MIN)},
    {"major-faults", NULL, SOFTWARE(PAGE_FAULTS_MAJ)},
    {"context-switches", "cs", SOFTWARE(CONTEXT_SWITCHES)},
    {"cpu-migrations", "migrations", SOFTWARE(CPU_MIGRATIONS)},
    {"alignment-faults", NULL, SOFTWARE(ALIGNMENT_FAULTS)},
    {"emulation-faults", NULL, SOFTWARE(EMULATION_FAULTS)},
};

struct kernel_event kernel_event_software(const char *name, uint64_t config)
{
    return (struct kernel_event){
        .name = name,
        .kind = KERNEL_EVENT_SOFTWARE,
        .type = PERF_TYPE_SOFTWARE,
        .config = config,
        .counts_time = config == PERF_COUNT_SW_CPU_CLOCK || config == PERF_COUNT_SW_TASK_CLOCK,
        .needs_kernel =
            config == PERF_COUNT_SW_CONTEXT_SWITCHES || config == PERF_COUNT_SW_CPU_MIGRATIONS,
    };
}

struct kernel_event kernel_event_dummy(const char *name)
{
    struct kernel_event event = kernel_event_software(name, PERF_COUNT_SW_DUMMY);
    event.exclude_kernel = true;
    return event;
}

static bool resolve_generic(const char *name, struct kernel_event *event)
{
    for (size_t i = 0; i < COUNT_OF(generic_events); i++) {
        const struct generic_event *known = &generic_events[i];
        if (strcasecmp(name, known->name) != 0 &&
            (!known->alias || strcasecmp(name, known->alias) != 0))
            continue;
        if (known->type == PERF_TYPE_SOFTWARE)
            *event = kernel_event_software(NULL, known->config);
        else
            *event = (struct kernel_event){.type = known->type, .config = known->config};
        return true;
    }
    return false;
}

static bool resolve_raw(const char *name, struct kernel_event *event)
{
    if (name[0] != 'r')
        return false;
    const char *digits = name + (text_starts_with(name, "r0x") ? 3 : 1);
    size_t length = strspn(digits, "0123456789abcdefABCDEF");
    *event = (struct kernel_event){.type = PERF_TYPE_RAW, .config = strtoull(digits, NULL, 16)};
    return length > 0 && length <= 16 && !digits[length];
}

static bool resolve_native(const char *name, struct kernel_event *event)
{
    struct perf_event_attr attr = {.size = sizeof attr};
    pfm_perf_encode_arg_t encoding = {.attr = &attr, .size = sizeof encoding};
    if (pfm_initialize() != PFM_SUCCESS ||
        pfm_get_os_event_encoding(name, PFM_PLM0 | PFM_PLM3, PFM_OS_PERF_EVENT, &encoding) !=
            PFM_SUCCESS ||
        attr.type == PERF_TYPE_TRACEPOINT || attr.type == PERF_TYPE_SOFTWARE)
        return false;
    *event = (struct kernel_event){.type = attr.type,
                                   .config = attr.config,
                                   .config1 = attr.config1,
                                   .config2 = attr.config2,
                                   .exclude_user = attr.exclude_user,
                                   .exclude_kernel = attr.exclude_kernel};
    return true;
}

/* A generic or raw event is opened on each kind of core. A native one belongs to its own unit,
 * which is one kind of core or none. */
static void find_core_types(struct kernel_event *event, bool is_native)
{
    size_t count = cpus_core_types(CPUS_UNITS_FOLDER, event->core_types);
    bool is_on_each =
        !is_native || event->type == PERF_TYPE_HARDWARE || event->type == PERF_TYPE_HW_CACHE;
    for (size_t i = 0; i < count; i++)
        if (is_on_each || event->core_types[i].unit == event->type)
            event->core_types[event->core_type_count++] = event->core_types[i];
}

static struct error *unknown_event(const char *name)
{
    struct suggestion suggestion = {.typed = name};
    for (size_t i = 0; i < COUNT_OF(generic_events); i++)
        suggestion_consider(&suggestion, generic_events[i].name);
    if (suggestion.best)
        return error_format("unknown counter `%s`; did you mean %s?", name, suggestion.best);
    return error_format("unknown counter `%s`; `collector hwprofile list` shows what works here",
                        name);
}

/* Appends the names that a native event has with each of its unit masks. */
static void list_masks(const pfm_event_info_t *info, const char *prefix, string_array *names)
{
    for (int i = 0; i < info->nattrs; i++) {
        pfm_event_attr_info_t mask = {.size = sizeof mask};
        if (pfm_get_event_attr_info(info->idx, i, PFM_OS_NONE, &mask) == PFM_SUCCESS &&
            mask.type == PFM_ATTR_UMASK)
            ARRAY_PUSH(names, string_format("%s%s:%s", prefix, info->name, mask.name));
    }
}

/* The error for a counter's name with a suffix that it does not have. NULL if `name` does not start
 * with a counter's name, and so may be a tracepoint. */
static struct error *unknown_qualifier(const char *name)
{
    AUTO_FREE char *stem = string_copy_part(name, strcspn(name, ":."));
    struct kernel_event event;
    if (resolve_generic(stem, &event) || resolve_raw(stem, &event))
        return error_format("cannot use %s: only :u or :k may follow %s", name, stem);
    pfm_event_info_t info = {.size = sizeof info};
    if (pfm_get_event_info(pfm_find_event(stem), PFM_OS_NONE, &info) != PFM_SUCCESS ||
        info.pmu == PFM_PMU_PERF_EVENT)
        return NULL;
    CLEANUP(string_array_deinit) string_array names = {0};
    AUTO_BUFFER struct buffer list = {0};
    list_masks(&info, "", &names);
    ARRAY_FOREACH(each, &names)
        buffer_format(&list, "%s%s", list.size ? ", " : "", *each);
    return error_format("cannot use %s: this CPU has %s", name, list.size ? list.bytes : info.name);
}

static struct error *resolve_plain(const char *name, struct kernel_event *event)
{
    if (text_ends_with(name, "/") && strchr(name, '/') != strrchr(name, '/')) {
        TRY(kernel_event_from_terms(CPUS_UNITS_FOLDER, name, event));
        find_core_types(event, true);
        return NULL;
    }
    bool is_portable = resolve_generic(name, event) || resolve_raw(name, event);
    if (is_portable || resolve_native(name, event)) {
        if (event->kind == KERNEL_EVENT_HARDWARE)
            find_core_types(event, !is_portable);
        return NULL;
    }
    TRY(unknown_qualifier(name));
    if (!strpbrk(name, ":/") || strstr(name, "::"))
        return unknown_event(name);
    *event = (struct kernel_event){
        .kind = KERNEL_EVENT_TRACEPOINT,
        .type = PERF_TYPE_TRACEPOINT,
        .needs_kernel = !text_starts_with(name, "syscalls"), /* these report the caller's code */
    };
    return tracefs_event_id(name, &event->config);
}

struct error *kernel_event_resolve(const char *name, struct kernel_event *event)
{
    /* After terms, perf(1) writes the letter with no colon. */
    bool has_terms = strchr(name, '/') != strrchr(name, '/');
    bool user_only = text_ends_with(name, ":u") || (has_terms && text_ends_with(name, "/u"));
    bool kernel_only = text_ends_with(name, ":k") || (has_terms && text_ends_with(name, "/k"));
    AUTO_FREE char *plain = string_copy_part(name, strlen(name) - (user_only || kernel_only));
    if ((user_only || kernel_only) && text_ends_with(plain, ":"))
        plain[strlen(plain) - 1] = '\0';
    TRY(resolve_plain(plain, event));
    event->name = name;
    event->exclude_kernel |= user_only;
    event->exclude_user |= kernel_only;
    event->needs_kernel |= event->exclude_user;
    return NULL;
}

bool kernel_event_counts_quickly(const char *name)
{
    struct kernel_event event;
    return !error_occurred(kernel_event_resolve(name, &event)) &&
           (event.kind == KERNEL_EVENT_HARDWARE || event.counts_time);
}

/* Level 2 gives the exact instruction. Level 3 works on only one of the hardware's counters. */
unsigned kernel_event_best_precision(void)
{
    enum { NO_SKID = 2 };
    uint64_t most = 0;
    if (!procfs_read_number(&most, CPUS_UNITS_FOLDER "/cpu/caps/max_precise"))
        procfs_read_number(&most, CPUS_UNITS_FOLDER "/cpu_core/caps/max_precise");
    return (unsigned)MIN(most, NO_SKID);
}

bool kernel_event_describe(const struct kernel_event *event, int cpu, struct perf_event_attr *attr)
{
    attr->size = sizeof *attr;
    attr->type = event->type;
    attr->config = event->config;
    attr->config1 = event->config1;
    attr->config2 = event->config2;
    attr->precise_ip = event->precision;
    attr->exclude_user = event->exclude_user;
    attr->exclude_kernel = event->exclude_kernel;
    attr->exclude_hv = event->exclude_kernel;
    for (size_t i = 0; i < event->core_type_count; i++) {
        const struct core_type *core = &event->core_types[i];
        if (!CPU_ISSET(cpu, &core->cpus))
            continue;
        if (event->type == PERF_TYPE_HARDWARE || event->type == PERF_TYPE_HW_CACHE)
            attr->config |= (uint64_t)core->unit << PERF_PMU_TYPE_SHIFT;
        else
            attr->type = core->unit;
        return true;
    }
    return event->core_type_count == 0;
}

int kernel_event_open(struct perf_event_attr *attr, pid_t tid, int cpu)
{
    return (int)syscall(SYS_perf_event_open, attr, tid, cpu, -1, PERF_FLAG_FD_CLOEXEC);
}

/* These return 0 or an errno value. */
static int try_on_cpu(const struct kernel_event *event, int cpu)
{
    struct perf_event_attr attr = {.disabled = true, .sample_period = 1000000};
    if (!kernel_event_describe(event, cpu, &attr))
        return ENODEV;
    int descriptor = kernel_event_open(&attr, 0, -1);
    return descriptor < 0 ? errno : close(descriptor);
}

/* Small cores lack some of the generic events. Those kinds are left out, if another has it. */
static int try_to_open(struct kernel_event *event)
{
    if (event->core_type_count == 0)
        return try_on_cpu(event, 0);
    struct kernel_event usable = *event;
    usable.core_type_count = 0;
    int number = ENODEV;
    for (size_t i = 0; i < event->core_type_count; i++) {
        int cpu = 0;
        while (cpu < CPU_SETSIZE - 1 && !CPU_ISSET(cpu, &event->core_types[i].cpus))
            cpu++;
        int failure = try_on_cpu(event, cpu);
        if (failure == 0)
            usable.core_types[usable.core_type_count++] = event->core_types[i];
        else if (number != EACCES)
            number = failure;
    }
    if (usable.core_type_count == 0)
        return number;
    *event = usable;
    return 0;
}

bool kernel_event_is_on_every_cpu(const struct kernel_event *event)
{
    cpu_set_t online;
    cpus_online(&online);
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
        if (CPU_ISSET(cpu, &online) &&
            !kernel_event_describe(event, cpu, &(struct perf_event_attr){0}))
            return false;
    return true;
}

static int try_with_fallback(struct kernel_event *event)
{
    int number = try_to_open(event);
    if (number != EACCES || event->needs_kernel || event->exclude_kernel)
        return number;
    event->exclude_kernel = true;
    return try_to_open(event);
}

struct error *kernel_event_probe(struct kernel_event *event)
{
    int number = try_with_fallback(event);
    return number ? kernel_event_explain(event, number) : NULL;
}

struct error *kernel_event_check(const char *name)
{
    struct kernel_event event;
    TRY(kernel_event_resolve(name, &event));
    return kernel_event_probe(&event);
}

static struct error *explain_refusal(const struct kernel_event *event, int number)
{
    uint64_t setting;
    if (!procfs_read_number(&setting, "/proc/sys/kernel/perf_event_paranoid"))
        return error_format("this kernel was built without perf events");
    struct kernel_event harmless = kernel_event_dummy(NULL);
    bool refuses_all = try_to_open(&harmless) != 0;
    int level = (int)setting;
    if (refuses_all && (number != EACCES || level <= 2))
        return error_format("perf_event_open is refused, as it is in most containers; give the "
                            "container CAP_PERFMON and a seccomp profile that allows the call");
    int needed = refuses_all ? 2 : 1;
    if (number == EPERM && event->kind == KERNEL_EVENT_TRACEPOINT)
        needed = -1;
    if (level <= needed || geteuid() == 0)
        return error_system(number, "the kernel does not allow it for this target");
    return error_format("kernel.perf_event_paranoid is %d; set it to %d with sysctl, or use sudo",
                        level, needed);
}

static struct error *explain_absence(void)
{
    struct kernel_event cycles;
    TRY(kernel_event_resolve("cycles", &cycles));
    if (try_with_fallback(&cycles) == 0)
        return error_format("this CPU cannot sample it; `collector hwprofile list` shows what "
                            "works here");
    return error_format("this machine has no hardware counters, as is usual in a virtual machine; "
                        "software events such as page-faults and cpu-clock work");
}

static struct error *explain(const struct kernel_event *event, int number)
{
    if (number == EACCES || number == EPERM || number == ENOSYS)
        return explain_refusal(event, number);
    if (number == EMFILE)
        return error_format("it takes a descriptor for each thread and CPU; raise `ulimit -n`");
    if (event->kind == KERNEL_EVENT_HARDWARE &&
        (number == ENOENT || number == EOPNOTSUPP || number == ENODEV || number == EINVAL))
        return explain_absence();
    return error_system(number, "perf_event_open");
}

struct error *kernel_event_explain(const struct kernel_event *event, int number)
{
    struct error *error = error_prefix(explain(event, number), "cannot use %s", event->name);
    error->kind = ERROR_SYSTEM;
    error->number = number;
    return error;
}

/* Appends `name` if it opens. Returns 0 or an errno value. */
static int list_if_usable(const char *name, struct kernel_event *event, string_array *names)
{
    AUTO_ERROR struct error *error = kernel_event_resolve(name, event);
    int number = error ? ENOENT : try_with_fallback(event);
    if (number == 0)
        ARRAY_PUSH(names, string_copy(name));
    return number;
}

static void list_native_event(const pfm_event_info_t *info, const char *prefix, string_array *names)
{
    CLEANUP(string_array_deinit) string_array candidates = {0};
    struct kernel_event event;
    list_masks(info, prefix, &candidates);
    if (candidates.count == 0)
        ARRAY_PUSH(&candidates, string_format("%s%s", prefix, info->name));
    ARRAY_FOREACH(name, &candidates)
        list_if_usable(*name, &event, names);
}

/* On a hybrid CPU a bare name would always mean the first kind of core. */
static void list_native_events(string_array *names)
{
    if (pfm_initialize() != PFM_SUCCESS)
        return;
    struct core_type types[CPUS_MOST_CORE_TYPES];
    bool is_hybrid = cpus_core_types(CPUS_UNITS_FOLDER, types) > 0;
    for (pfm_pmu_t unit = PFM_PMU_NONE; unit < PFM_PMU_MAX; unit++) {
        pfm_pmu_info_t about = {.size = sizeof about};
        if (pfm_get_pmu_info(unit, &about) != PFM_SUCCESS || !about.is_present ||
            about.type != PFM_PMU_TYPE_CORE)
            continue;
        AUTO_FREE char *prefix = string_format("%s::", about.name);
        for (int index = about.first_event; index != -1; index = pfm_get_event_next(index)) {
            pfm_event_info_t info = {.size = sizeof info};
            if (pfm_get_event_info(index, PFM_OS_NONE, &info) == PFM_SUCCESS)
                list_native_event(&info, is_hybrid ? prefix : "", names);
        }
    }
}

/* Only one tracepoint is tried, since closing one is slow and all need the same rights. */
static struct error *list_tracepoints(string_array *names)
{
    TRY(tracefs_check());
    struct kernel_event event;
    TRY(kernel_event_resolve("sched:sched_switch", &event));
    int number = try_to_open(&event);
    if (number != 0)
        return explain(&event, number);
    return tracefs_expand("*/*", names);
}

struct error *kernel_event_list(enum kernel_event_kind kind, string_array *names)
{
    if (kind == KERNEL_EVENT_TRACEPOINT)
        return list_tracepoints(names);
    struct kernel_event event = {0};
    int number = 0;
    for (size_t i = 0; i < COUNT_OF(generic_events); i++)
        if ((generic_events[i].type == PERF_TYPE_SOFTWARE) == (kind == KERNEL_EVENT_SOFTWARE))
            number = list_if_usable(generic_events[i].name, &event, names);
    if (names->count == 0)
        return explain(&event, number);
    if (kind == KERNEL_EVENT_HARDWARE)
        list_native_events(names);
    return NULL;
}
