#include "analyzer/model/race_caveat.h"

#include "common/buffer.h"
#include "common/symbols/disassemble.h"
#include "common/symbols/symbols.h"
#include "common/text.h"

#include <gelf.h>

#define FENCE_FUNCTION "__tsan_atomic_thread_fence"

enum { MOST_NAMED_LIBRARIES = 4 };

/* The sanitizer intercepts the calls by which these synchronise, or they belong to a tool. */
static bool is_understood(const char *name)
{
    static const char *const prefixes[] = {
        "libc.so",   "libm.so",    "libmvec.so",   "libdl.so",    "librt.so",     "libpthread.so",
        "ld-linux",  "libresolv.", "libutil.so",   "libgcc_s.",   "libstdc++.",   "libc++",
        "libunwind", "libtsan.",   "libclang_rt.", "libarcher",   "libcollector", "libquadmath.",
        "[vdso]",    "linux-vdso", "libnss_",      "libgfortran."};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (text_starts_with(name, prefixes[i]))
            return true;
    return false;
}

static bool defines(struct symbols *binary, const char *name)
{
    return symbols_find_symbol(binary, name, &(struct symbols_symbol){0});
}

static bool is_instrumented(struct symbols *binary)
{
    return symbols_imports(binary, "__tsan_init") || defines(binary, "__tsan_init");
}

static bool calls_address(struct symbols *binary, uint64_t address)
{
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(symbols_elf(binary), section));) {
        if (!gelf_getshdr(section, &header) || !(header.sh_flags & SHF_EXECINSTR))
            continue;
        struct instruction each = {.size = 1};
        for (uint64_t at = header.sh_addr; at < header.sh_addr + header.sh_size; at += each.size)
            if (symbols_decode(binary, at, &each) && each.target == address)
                return true;
    }
    return false;
}

/* Clang links the sanitizer into the program, which then has the function whether or not it is
 * called. */
static bool uses_fences(struct symbols *binary)
{
    struct symbols_symbol fence;
    return symbols_imports(binary, FENCE_FUNCTION) ||
           (symbols_find_symbol(binary, FENCE_FUNCTION, &fence) &&
            calls_address(binary, fence.address));
}

struct blind_spots {
    const char *openmp, *fences; /* the names of files, or NULL */
    bool has_archer;
    struct buffer libraries;
    size_t library_count;
};

static void examine(struct symbols *binary, struct blind_spots *spots)
{
    const char *name = symbols_name(binary);
    spots->has_archer |= text_starts_with(name, "libarcher");
    if (is_understood(name))
        return;
    bool is_seen = is_instrumented(binary);
    /* A runtime in an instrumented program has been linked in statically. */
    if ((!is_seen || symbols_facts(binary)->interpreter) &&
        (defines(binary, "GOMP_parallel") || defines(binary, "__kmpc_fork_call")))
        spots->openmp = name;
    else if (!is_seen && spots->library_count++ < MOST_NAMED_LIBRARIES)
        buffer_format(&spots->libraries, "%s%s", spots->libraries.size ? ", " : "", name);
    if (is_seen && !spots->fences && uses_fences(binary))
        spots->fences = name;
}

char *race_caveat_describe(const binary_array *binaries)
{
    struct blind_spots spots = {0};
    ARRAY_FOREACH(binary, binaries)
        examine(*binary, &spots);
    AUTO_BUFFER struct buffer reasons = {0};
    if (spots.openmp && !spots.has_archer)
        buffer_format(&reasons,
                      "; ThreadSanitizer does not see the barriers and locks of the OpenMP runtime "
                      "in %s (it does with Clang's libomp and Archer)",
                      spots.openmp);
    if (spots.fences)
        buffer_format(
            &reasons,
            "; ThreadSanitizer does not model atomic_thread_fence, which %s uses (give the "
            "atomic operations acquire and release order instead)",
            spots.fences);
    if (spots.library_count)
        buffer_format(&reasons,
                      "; ThreadSanitizer does not see atomic operations in %s%s (if such a library "
                      "orders the accesses, build it with -fsanitize=thread)",
                      spots.libraries.bytes,
                      spots.library_count > MOST_NAMED_LIBRARIES ? " and others" : "");
    buffer_deinit(&spots.libraries);
    return reasons.size ? string_format("This may be a false report:%s.", reasons.bytes + 1) : NULL;
}
