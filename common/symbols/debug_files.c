#include <elfutils/libdwelf.h>
#include <errno.h>
#include <zlib.h>

#include "common/file.h"
#include "common/log.h"
#include "common/symbols/internal.h"
#include "common/text.h"

/* What a debug file must match: a build ID or, lacking one, a debug link's checksum. */
struct wanted_file {
    struct symbols_build_id id;
    bool has_checksum;
    GElf_Word checksum;
};

static bool is_wanted(struct elf_file *file, const struct wanted_file *wanted)
{
    if (wanted->id.size > 0)
        return symbols_build_id_equal(&file->build_id, &wanted->id);
    size_t size = 0;
    const Bytef *bytes = (const Bytef *)elf_rawfile(file->elf, &size);
    return wanted->has_checksum && crc32_z(0, bytes, size) == wanted->checksum;
}

/* Opens `path`, which it frees, if that is the wanted file. */
static bool try_path(struct elf_file *file, const struct wanted_file *wanted, char *path)
{
    AUTO_ERROR struct error *error = path ? elf_file_open(file, path, path) : NULL;
    free(path);
    if (error && error->number != ENOENT)
        log_message(LOG_VERBOSE, 1, "a debug file is passed over: %s", error->message);
    if (file->elf && !is_wanted(file, wanted))
        elf_file_close(file);
    return file->elf != NULL;
}

static char *folder_of(const char *path)
{
    AUTO_FREE char *real = realpath(path, NULL);
    return path_folder(real ? real : path);
}

static char *path_beside(const char *path, const char *name)
{
    AUTO_FREE char *folder = folder_of(path);
    return path_join(folder, name);
}

static char *system_path(const struct symbols_build_id *id)
{
    char text[SYMBOLS_BUILD_ID_TEXT_SIZE];
    symbols_build_id_text(id, text);
    if (id->size == 0)
        return NULL;
    return string_format(SYMBOLS_SYSTEM_DEBUG_FOLDER "/.build-id/%.2s/%s.debug", text, text + 2);
}

static bool follow_link(struct symbols *symbols, const struct wanted_file *wanted, const char *link)
{
    struct elf_file *file = &symbols->debug.separate;
    AUTO_FREE char *folder = folder_of(symbols->original_path);
    /* A link may have the object's own name, and the object has the right build ID too. */
    return (strcmp(link, symbols_name(symbols)) != 0 &&
            try_path(file, wanted, string_format("%s/%s", folder, link))) ||
           try_path(file, wanted, string_format("%s/.debug/%s", folder, link)) ||
           try_path(file, wanted, string_format(SYMBOLS_SYSTEM_DEBUG_FOLDER "%s/%s", folder, link));
}

/* An object that was opened as /proc/PID/root/PATH has its debug files under that root too. */
static bool look_under_same_root(struct symbols *symbols, const struct wanted_file *wanted,
                                 const char *link)
{
    struct elf_file *file = &symbols->debug.separate;
    const char *path = symbols->file.path;
    const char *inner = text_starts_with(path, "/proc/") ? strstr(path, "/root/") : NULL;
    if (!inner)
        return false;
    inner += strlen("/root");
    AUTO_FREE char *root = string_copy_part(path, (size_t)(inner - path));
    AUTO_FREE char *by_id = system_path(&wanted->id);
    AUTO_FREE char *folder = path_folder(inner);
    if (by_id && try_path(file, wanted, string_format("%s%s", root, by_id)))
        return true;
    return link &&
           ((strcmp(link, basename(inner)) != 0 &&
             try_path(file, wanted, string_format("%s%s/%s", root, folder, link))) ||
            try_path(file, wanted, string_format("%s%s/.debug/%s", root, folder, link)) ||
            try_path(file, wanted,
                     string_format("%s" SYMBOLS_SYSTEM_DEBUG_FOLDER "%s/%s", root, folder, link)));
}

static bool find_separate_file(struct symbols *symbols)
{
    struct elf_file *file = &symbols->debug.separate;
    struct wanted_file wanted = {.id = symbols->file.build_id};
    const char *link = dwelf_elf_gnu_debuglink(symbols->file.elf, &wanted.checksum);
    wanted.has_checksum = link != NULL;
    return try_path(file, &wanted, path_beside(symbols->file.path, SYMBOLS_STORED_DEBUG_FILE)) ||
           try_path(file, &wanted, system_path(&wanted.id)) ||
           (link && follow_link(symbols, &wanted, link)) ||
           look_under_same_root(symbols, &wanted, link);
}

Elf *debug_files_local_elf(struct symbols *symbols)
{
    struct debug_files *debug = &symbols->debug;
    if (!debug->searched) {
        debug->searched = true;
        debug->asks_servers =
            !elf_file_has_dwarf(symbols->file.elf) && !find_separate_file(symbols);
    }
    return debug->separate.elf ? debug->separate.elf : symbols->file.elf;
}

static struct elf_file *file_with_dwarf(struct symbols *symbols)
{
    struct debug_files *debug = &symbols->debug;
    struct wanted_file wanted = {.id = symbols->file.build_id};
    debug_files_local_elf(symbols);
    if (debug->asks_servers)
        try_path(&debug->separate, &wanted, debuginfod_fetch(&wanted.id, symbols_name(symbols)));
    debug->asks_servers = false;
    return debug->separate.elf ? &debug->separate : &symbols->file;
}

Elf *debug_files_elf(struct symbols *symbols)
{
    return file_with_dwarf(symbols)->elf;
}

struct section_contents debug_files_contents(struct symbols *symbols, const char *section)
{
    return elf_file_contents(file_with_dwarf(symbols), section);
}

/* Attaches the file in which dwz put what several objects share. */
static void attach_supplement(struct symbols *symbols)
{
    struct debug_files *debug = &symbols->debug;
    const char *name = NULL;
    const void *id = NULL;
    ssize_t size = dwelf_dwarf_gnu_debugaltlink(debug->dwarf, &name, &id);
    if (size <= 0 || size > SYMBOLS_BUILD_ID_CAPACITY)
        return;
    struct wanted_file wanted = {.id.size = (size_t)size};
    memcpy(wanted.id.bytes, id, wanted.id.size);

    struct elf_file *file = &debug->supplement;
    const char *holder = file_with_dwarf(symbols)->path;
    if (try_path(file, &wanted, path_beside(symbols->file.path, SYMBOLS_STORED_SUPPLEMENT)) ||
        try_path(file, &wanted, path_beside(holder, name)) ||
        try_path(file, &wanted, system_path(&wanted.id)) ||
        try_path(file, &wanted, debuginfod_fetch(&wanted.id, name)))
        debug->supplement_dwarf = elf_file_begin_dwarf(file, debug->skips_locations);
    if (debug->supplement_dwarf)
        dwarf_setalt(debug->dwarf, debug->supplement_dwarf);
}

void symbols_skip_locations(struct symbols *symbols)
{
    symbols->debug.skips_locations = true;
}

Dwarf *symbols_dwarf(struct symbols *symbols)
{
    struct debug_files *debug = &symbols->debug;
    if (!debug->opened) {
        debug->opened = true;
        debug->dwarf = elf_file_begin_dwarf(file_with_dwarf(symbols), debug->skips_locations);
        if (debug->dwarf)
            attach_supplement(symbols);
        else if (elf_file_has_dwarf(debug_files_elf(symbols)))
            log_message(LOG_VERBOSE, 1, "the debug information of %s is unreadable: %s",
                        symbols_name(symbols), dwarf_errmsg(-1));
    }
    return debug->dwarf;
}

Dwarf_CFI *symbols_debug_frame(struct symbols *symbols)
{
    return dwarf_getcfi(symbols_dwarf(symbols));
}

static bool section_holds(struct symbols *symbols, const char *section, const char *text)
{
    struct section_contents contents = debug_files_contents(symbols, section);
    return contents.bytes && memmem(contents.bytes, contents.size, text, strlen(text));
}

bool debug_files_may_hold(struct symbols *symbols, const char *section, const char *other_section,
                          const char *text)
{
    /* Compilers put a string that is no longer than its offset in the entry itself. */
    if (strlen(text) < sizeof(uint32_t))
        return true;
    /* The test is worth making only for a compressed separate debug file, which is slow to open. It
     * is valid only if no names are in a dwz supplement or in .dwo files. */
    Elf *elf = debug_files_elf(symbols);
    GElf_Shdr header;
    if (symbols->debug.opened || !symbols->debug.separate.elf ||
        !elf_file_section(elf, ".debug_info", &header) || !(header.sh_flags & SHF_COMPRESSED) ||
        !elf_file_section(elf, section, NULL) || elf_file_section(elf, ".gnu_debugaltlink", NULL) ||
        elf_file_section(elf, ".debug_addr", NULL))
        return true;
    return section_holds(symbols, section, text) ||
           (other_section && section_holds(symbols, other_section, text));
}

void debug_files_deinit(struct debug_files *files)
{
    dwarf_end(files->dwarf);
    dwarf_end(files->supplement_dwarf);
    elf_file_close(&files->separate);
    elf_file_close(&files->supplement);
}
