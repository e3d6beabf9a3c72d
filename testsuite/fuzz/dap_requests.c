/* A session of `cdbx --dap` with the example's program loaded. Each line of the input is a
 * request's name, a space, and its arguments. */
#include "commands/dap/adapter.h"
#include "common/file.h"
#include "testsuite/fuzz/fuzz.h"

#include <fcntl.h>
#include <unistd.h>

static void append_requests(struct buffer *out, const char *lines)
{
    AUTO_FREE char *copy = string_copy(lines);
    for (char *rest = copy; rest;) {
        char *arguments = strsep(&rest, "\n");
        const char *name = strsep(&arguments, " ");
        AUTO_FREE char *body =
            string_format("{\"seq\":%zu,\"type\":\"request\",\"command\":\"%s\",\"arguments\":%s}",
                          out->size + 1, name, arguments ?: "{}");
        buffer_format(out, "Content-Length: %zu\r\n\r\n%s", strlen(body), body);
    }
}

static struct error *start_nothing(UNUSED struct dbx *dbx, UNUSED const void *context)
{
    return NULL;
}

static void connect_to(const char *path, int flags, int descriptor)
{
    AUTO_CLOSE int file = open(path, flags);
    if (dup2(file, descriptor) < 0)
        abort();
}

static void run(const uint8_t *bytes, size_t size)
{
    AUTO_FREE char *text = fuzz_text(bytes, size);
    AUTO_BUFFER struct buffer input = {0};
    append_requests(&input, "initialize {\"supportsMemoryReferences\":true}\n"
                            "launch {\"program\":\"" FUZZ_EXAMPLE "program\"}");
    append_requests(&input, text);
    fuzz_write_file("input", (const uint8_t *)input.bytes, input.size);
    connect_to("input", O_RDONLY, STDIN_FILENO);
    connect_to("/dev/null", O_WRONLY, STDOUT_FILENO);
    fuzz_require(adapter_serve(&(struct options){.program = "fuzz"}, start_nothing, NULL));
}

FUZZ_CONFINED_HARNESS("dap_requests", run);
