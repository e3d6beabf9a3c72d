/* All that cdbx's commands and notices print goes to a file in memory, and from there to the
 * client. A pipe would fill, since its reader is this same thread. Descriptor 2 stays the client's,
 * for the report of a crash. */
#include "commands/dap/adapter_state.h"

#include "common/file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum { CHUNK_BYTES = 1 << 16, MOST_RESULT_BYTES = 1 << 20, MOST_SENT_BYTES = 64 << 20 };

struct error *console_text_open(struct console_text *console)
{
    AUTO_CLOSE int file = memfd_create("console", MFD_CLOEXEC);
    console->file = file < 0 ? -1 : fcntl(file, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    FILE *stream = console->file < 0 ? NULL : fdopen(console->file, "a");
    if (!stream)
        return error_system(errno, "cannot keep the console's text");
    setvbuf(stream, NULL, _IONBF, 0);
    console->own_errors = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    console->own_stream = stderr;
    stderr = stream;
    return NULL;
}

void console_text_close(struct console_text *console)
{
    fclose(stderr);
    stderr = console->own_stream;
    descriptor_cleanup(&console->own_errors);
}

static off_t waiting_bytes(const struct console_text *console)
{
    struct stat status;
    fflush(stdout);
    return fstat(console->file, &status) == 0 ? MAX(status.st_size - console->taken, 0) : 0;
}

void console_text_take(struct console_text *console, struct buffer *out)
{
    char chunk[CHUNK_BYTES];
    off_t end = console->taken + waiting_bytes(console);
    if (end == console->taken)
        return;
    for (ssize_t size; console->taken < end && out->size < MOST_SENT_BYTES;
         console->taken += size) {
        if ((size = pread(console->file, chunk, sizeof chunk, console->taken)) <= 0)
            break;
        buffer_append(out, chunk, (size_t)size);
    }
    if (console->taken < end)
        buffer_append_string(out, "\n(the rest is left out)\n");
    console->taken = MAX(console->taken, end);
    fallocate(console->file, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, console->taken);
}

void console_text_send(struct adapter *adapter)
{
    const struct active_request *request = adapter->request;
    AUTO_BUFFER struct buffer text = {0};
    if (!adapter->client.is_known || (request && request->takes_output && !request->is_answered &&
                                      waiting_bytes(&adapter->console) < MOST_RESULT_BYTES))
        return;
    console_text_take(&adapter->console, &text);
    adapter_send_output(adapter, "console", text.bytes, text.size);
}

struct error *console_text_run(struct adapter *adapter, const char *commands)
{
    dup2(adapter->console.file, STDERR_FILENO);
    struct error *error = shell_run_text(adapter->dbx->shell, commands);
    dup2(adapter->console.own_errors, STDERR_FILENO);
    client_forget_sources(adapter);
    adapter->has_new_threads = adapter->has_new_modules = true;
    return error;
}
