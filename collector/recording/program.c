#include "collector/recording/program.h"

#include <fcntl.h>
#include <gelf.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "common/file.h"
#include "common/os/namespaces.h"
#include "common/os/procfs.h"
#include "common/python/python_reader.h"
#include "common/symbols/filter_sites.h"
#include "common/symbols/symbols.h"
#include "common/text.h"

/* The kernel's own bounds on `#!`. */
enum { SCRIPT_LINE_BYTES = 256, SCRIPT_DEPTH = 5 };

/* NULL unless `path` is a script. */
static char *read_interpreter(const char *path)
{
    char line[SCRIPT_LINE_BYTES + 1] = "";
    AUTO_CLOSE int file = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (file < 0 || read(file, line, SCRIPT_LINE_BYTES) < 2 || !text_starts_with(line, "#!"))
        return NULL;
    const char *name = line + 2 + strspn(line + 2, " \t");
    return string_copy_part(name, strcspn(name, " \t\n"));
}

/* The loader ignores LD_PRELOAD when exec raises the privileges of the process. */
static const char *privilege_obstacle(const char *path)
{
    struct stat status;
    struct statvfs mount;
    if (stat(path, &status) != 0 || (statvfs(path, &mount) == 0 && mount.f_flag & ST_NOSUID))
        return NULL;
    if (status.st_mode & S_ISUID && status.st_uid != getuid())
        return "it is set-user-ID";
    if (status.st_mode & S_ISGID && status.st_mode & S_IXGRP && status.st_gid != getgid())
        return "it is set-group-ID";
    if (getuid() != 0 && getxattr(path, "security.capability", NULL, 0) > 0)
        return "it has file capabilities";
    return NULL;
}

char *program_filter_obstacle(struct filter_verdict filters, unsigned uses)
{
    call_set forbidden = filters.forbidden & calls_used_for(uses);
    if (filters.forbidden == CALLS_ALL)
        return string_copy("its seccomp filter may kill it for the library's system calls (only "
                           "root, outside any filter, can read a filter)");
    return forbidden ? string_format("its seccomp filter forbids %s", calls_first_name(forbidden))
                     : NULL;
}

static void examine(struct program *program)
{
    const struct symbols_facts *facts = symbols_facts(program->symbols);
    /* The loader, run as a program, has no interpreter either. */
    if (facts->is_static && !facts->soname)
        program->obstacle = "it is statically linked";
    else if (facts->interpreter && strstr(facts->interpreter, "ld-musl"))
        program->obstacle = "it is linked to musl, not glibc";
    else if (facts->interpreter && !facts->needed_count)
        program->obstacle = "it does not use the C library";
    struct symbols_symbol symbol;
    program->has_own_allocator = symbols_find_export(program->symbols, "malloc", &symbol);
    program->is_python = symbols_find_export(program->symbols, "Py_BytesMain", &symbol) ||
                         symbols_imports(program->symbols, "Py_BytesMain");
}

struct error *program_inspect(const char *path, struct program *program)
{
    *program = (struct program){0};
    AUTO_FREE char *executable = string_copy(path);
    char *interpreter;
    for (int depth = 0; depth < SCRIPT_DEPTH && (interpreter = read_interpreter(executable));
         depth++) {
        free(executable);
        executable = interpreter;
    }
    struct error *error = symbols_open(executable, &program->symbols);
    if (error)
        return strcmp(executable, path) ? error_prefix(error, "the interpreter of %s", path)
                                        : error;
    program->is_script = strcmp(executable, path) != 0;
    program->obstacle = privilege_obstacle(executable);
    examine(program);
    program->installs_unseen_filter = !program->obstacle && filter_sites_exist(program->symbols);
    return NULL;
}

struct error *program_inspect_process(int pid, struct program *program)
{
    *program = (struct program){0};
    AUTO_FREE char *link = string_format("/proc/%d/exe", pid);
    AUTO_FREE char *original =
        namespace_has_other_files(pid) ? procfs_executable(pid) : realpath(link, NULL);
    TRY(symbols_open_as(link, original ? original : link, &program->symbols));
    examine(program);
    return NULL;
}

void program_deinit(struct program *program)
{
    symbols_close(program->symbols);
    *program = (struct program){0};
}

bool program_hides_python(struct symbols *file)
{
    Elf *elf = symbols_elf(file);
    struct symbols_symbol symbol;
    size_t names;
    GElf_Shdr header;
    if (elf_getshdrstrndx(elf, &names) != 0)
        return false;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        const char *name =
            gelf_getshdr(section, &header) ? elf_strptr(elf, names, header.sh_name) : NULL;
        if (name && strcmp(name, ".PyRuntime") == 0)
            return !symbols_find_export(file, PYTHON_INTERPRETER_SYMBOL, &symbol);
    }
    return false;
}

bool program_needs(const struct symbols *executable, const char *prefix)
{
    const struct symbols_facts *facts = symbols_facts(executable);
    for (size_t i = 0; i < facts->needed_count; i++)
        if (text_starts_with(facts->needed[i], prefix))
            return true;
    return false;
}
