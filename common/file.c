#include "common/file.h"

#include "common/clock.h"
#include "common/text.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <libgen.h>
#include <limits.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

void descriptor_cleanup(const int *descriptor)
{
    if (*descriptor >= 0)
        close(*descriptor);
}

void file_cleanup(FILE **file)
{
    if (*file)
        fclose(*file);
}

struct error *file_read_descriptor(int descriptor, const char *path, size_t most_bytes,
                                   struct buffer *content)
{
    char block[16384];
    for (size_t total = 0;;) {
        ssize_t size = TEMP_FAILURE_RETRY(read(descriptor, block, sizeof block));
        if (size < 0)
            return error_system(errno, "cannot read %s", path);
        total += (size_t)size;
        if (total > most_bytes)
            return error_format("cannot read %s: it is larger than %zu bytes", path, most_bytes);
        buffer_append(content, block, (size_t)size);
        if (size == 0)
            return NULL;
    }
}

struct error *file_read(const char *path, size_t most_bytes, struct buffer *content)
{
    AUTO_CLOSE int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return error_system(errno, "cannot read %s", path);
    return file_read_descriptor(descriptor, path, most_bytes, content);
}

struct error *file_read_lines(const char *path, size_t most_bytes, string_array *lines)
{
    AUTO_BUFFER struct buffer content = {0};
    TRY(file_read(path, most_bytes, &content));
    const char *text = buffer_string(&content);
    if (strlen(text) != content.size)
        return error_format("cannot read %s: it holds NUL bytes; save it as UTF-8 text", path);
    for (text = text_skip_byte_order_mark(text); *text;) {
        const char *line = text;
        ARRAY_PUSH(lines, string_copy_part(line, text_take_line(&text)));
    }
    return NULL;
}

struct error *file_write_all(int descriptor, const void *bytes, size_t size, const char *path)
{
    for (size_t done = 0; done < size;) {
        ssize_t count =
            TEMP_FAILURE_RETRY(write(descriptor, (const char *)bytes + done, size - done));
        if (count < 0)
            return error_system(errno, "cannot write %s", path);
        done += (size_t)count;
    }
    return NULL;
}

struct error *file_close_written(FILE *file, const char *path)
{
    bool failed = ferror(file);
    if (fclose(file) != 0 || failed)
        return error_system(errno, "cannot write %s", path);
    return NULL;
}

struct error *file_copy(const char *from, const char *to)
{
    struct stat status;
    AUTO_CLOSE int source = open(from, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (source < 0 || fstat(source, &status) != 0)
        return error_system(errno, "cannot read %s", from);
    if (!S_ISREG(status.st_mode))
        return error_format("cannot copy %s: it is not a regular file", from);

    AUTO_FREE char *temporary = string_format("%s.%d.part", to, getpid());
    AUTO_CLOSE int copy = open(temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                               (status.st_mode & 0755) | S_IRUSR | S_IWUSR);
    if (copy < 0)
        return error_system(errno, "cannot write %s", to);
    ssize_t count;
    while ((count = TEMP_FAILURE_RETRY(sendfile(copy, source, NULL, INT_MAX / 2))) > 0)
        ;
    if (count == 0 && rename(temporary, to) == 0)
        return NULL;
    struct error *error = error_system(errno, "cannot copy %s to %s", from, to);
    unlink(temporary);
    return error;
}

uint64_t file_modified_ns(const struct stat *status)
{
    return clock_timespec_ns(status->st_mtim);
}

struct error *folder_create(const char *path, mode_t mode)
{
    if (mkdir(path, mode) == 0 || errno == EEXIST)
        return NULL;
    int cause = errno;
    AUTO_FREE char *parent = path_folder(path);
    if (cause != ENOENT || strcmp(parent, path) == 0)
        return error_system(cause, "cannot create %s", path);
    TRY(folder_create(parent, mode));
    if (mkdir(path, mode) == 0 || errno == EEXIST)
        return NULL;
    return error_system(errno, "cannot create %s", path);
}

static int remove_entry(const char *path, UNUSED const struct stat *status, UNUSED int type,
                        UNUSED struct FTW *position)
{
    return remove(path);
}

struct error *folder_remove(const char *path)
{
    if (nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS | FTW_MOUNT) != 0)
        return error_system(errno, "cannot remove %s", path);
    return NULL;
}

char *path_join(const char *folder, const char *name)
{
    if (name[0] == '/')
        return string_format("%s", name);
    return string_format("%s%s%s", folder, text_ends_with(folder, "/") ? "" : "/", name);
}

char *path_folder(const char *path)
{
    AUTO_FREE char *copy = string_copy(path);
    return string_format("%s", dirname(copy));
}

bool path_is_same_file(const char *one, const char *other)
{
    struct stat a, b;
    return stat(one, &a) == 0 && stat(other, &b) == 0 && a.st_dev == b.st_dev &&
           a.st_ino == b.st_ino;
}

bool path_is_among_system_libraries(const char *path)
{
    static const char *const folders[] = {"/lib/", "/lib64/", "/usr/lib/", "/usr/lib64/",
                                          "/usr/libexec/"};
    for (size_t i = 0; i < COUNT_OF(folders); i++)
        if (text_starts_with(path, folders[i]))
            return true;
    return false;
}

const char *path_temporary_folder(void)
{
    const char *folder = getenv("TMPDIR");
    return folder && *folder ? folder : "/tmp";
}

char *path_xdg(const char *variable, const char *under_home)
{
    const char *base = getenv(variable), *home = getenv("HOME");
    if (base && base[0] == '/')
        return string_format("%s/cdbx", base);
    return home && *home ? string_format("%s/%s/cdbx", home, under_home) : NULL;
}
