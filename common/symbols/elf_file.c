#include <elfutils/libdwelf.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/arch/arch.h"
#include "common/symbols/internal.h"

enum { SHOWN_INTERPRETER_LENGTH = 80 };

/* A constructor, so that it runs before any second thread can call libelf. */
__attribute__((constructor)) static void start_libelf(void)
{
    elf_version(EV_CURRENT);
}

static struct error *explain_non_elf(Elf *elf, const char *path)
{
    size_t size = 0;
    const char *bytes = elf ? elf_rawfile(elf, &size) : NULL;
    if (bytes && size > 2 && memcmp(bytes, "#!", 2) == 0) {
        size_t length = 0;
        while (length + 2 < size && length < SHOWN_INTERPRETER_LENGTH && bytes[length + 2] >= ' ')
            length++;
        return error_format("%s is a script, not an ELF program; name its interpreter (%.*s) as "
                            "the program, and the script as an argument",
                            path, (int)length, bytes + 2);
    }
    return error_format("%s is not an ELF file; name a compiled program or library", path);
}

static struct error *check_header(Elf *elf, const char *path)
{
    GElf_Ehdr header;
    if (!elf || elf_kind(elf) != ELF_K_ELF || !gelf_getehdr(elf, &header))
        return explain_non_elf(elf, path);
    if (header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_machine != ARCH_ELF_MACHINE)
        return error_format("%s is not for " ARCH_LONG_NAME ", the only machine that is supported",
                            path);
    return NULL;
}

static struct error *adopt(struct elf_file *file, const char *shown_path)
{
    struct error *error = check_header(file->elf, shown_path);
    if (error) {
        elf_file_close(file);
        return error;
    }
    const void *bytes = NULL;
    ssize_t size = dwelf_elf_gnu_build_id(file->elf, &bytes);
    if (size > 0) {
        file->build_id.size = MIN(size, SYMBOLS_BUILD_ID_CAPACITY);
        memcpy(file->build_id.bytes, bytes, file->build_id.size);
    }
    return NULL;
}

struct error *elf_file_open(struct elf_file *file, const char *path, const char *shown_path)
{
    /* Without O_NONBLOCK, opening a FIFO would block until it had a writer. */
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0)
        return error_system(errno, "cannot open %s", shown_path);
    struct stat status = {0};
    if (fstat(descriptor, &status) != 0 || !S_ISREG(status.st_mode)) {
        close(descriptor);
        return error_format("%s is %s, not an ELF file; name a compiled program or library",
                            shown_path, S_ISDIR(status.st_mode) ? "a folder" : "a special file");
    }
    *file = (struct elf_file){
        .elf = elf_begin(descriptor, ELF_C_READ_MMAP, NULL),
        .path = string_copy(path),
        .descriptor = descriptor,
    };
    TRY(adopt(file, shown_path));
    if (!elf_file_has_dwarf(file->elf) && elf_cntl(file->elf, ELF_C_FDREAD) == 0) {
        close(descriptor);
        file->descriptor = -1;
    }
    return NULL;
}

struct error *elf_file_open_memory(struct elf_file *file, const char *name, void *image,
                                   size_t size)
{
    *file = (struct elf_file){
        .elf = elf_memory(image, size), .path = string_copy(name), .descriptor = -1};
    return adopt(file, name);
}

void elf_file_close(struct elf_file *file)
{
    if (!file->path)
        return;
    elf_end(file->elf);
    if (file->descriptor >= 0)
        close(file->descriptor);
    free(file->path);
    elf_end(file->plain.elf);
    free(file->plain.image);
    *file = (struct elf_file){0};
}

const char *elf_file_section_name(Elf *elf, const GElf_Shdr *header)
{
    size_t names = 0;
    const char *name =
        elf_getshdrstrndx(elf, &names) == 0 ? elf_strptr(elf, names, header->sh_name) : NULL;
    return name ? name : "";
}

Elf_Scn *elf_file_section(Elf *elf, const char *name, GElf_Shdr *header)
{
    header = header ?: &(GElf_Shdr){0};
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
        if (gelf_getshdr(section, header) && header->sh_type != SHT_NOBITS &&
            strcmp(elf_file_section_name(elf, header), name) == 0)
            return section;
    return NULL;
}

Elf_Scn *elf_file_section_of_type(Elf *elf, uint32_t type, GElf_Shdr *header)
{
    header = header ?: &(GElf_Shdr){0};
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
        if (gelf_getshdr(section, header) && header->sh_type == type)
            return section;
    return NULL;
}

bool elf_file_section_at(Elf *elf, uint64_t address, GElf_Shdr *header)
{
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
        if (gelf_getshdr(section, header) && (header->sh_flags & SHF_EXECINSTR) &&
            address - header->sh_addr < header->sh_size)
            return true;
    return false;
}

bool elf_file_has_dwarf(Elf *elf)
{
    return elf_file_section(elf, ".debug_info", NULL) ||
           elf_file_section(elf, ".zdebug_info", NULL);
}
