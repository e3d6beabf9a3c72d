#include "commands/shell/standard_output.h"

#include "common/clock.h"
#include "common/file.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

enum { MOST_HELD_BYTES = 64 << 20 };

/* It is global because `stdout` is. */
static struct {
    FILE *stream, *original;
    int descriptor;
    bool screen_is_terminal;
    bool (*take)(const char *bytes, size_t size);
    int write_error; /* the errno of the last write that failed */
    bool holds;
    uint64_t held_since_ns;
    struct buffer held;
    int log; /* or -1 */
    bool only_logs;
    struct error *log_error;
} route = {.descriptor = STDOUT_FILENO, .log = -1};

void standard_output_append_plain(struct buffer *out, const char *text, size_t size)
{
    for (const char *end = text + size; text < end;) {
        const char *escape = memmem(text, end - text, "\033[", 2) ?: end;

        buffer_append(out, text, escape - text);
        for (text = MIN(escape + 2, end); text < end && (*text < '@' || *text > '~');)
            text++;
        text += text < end;
    }
}

static void write_log(const char *bytes, size_t size)
{
    AUTO_BUFFER struct buffer plain = {0};

    if (route.log < 0 || route.log_error)
        return;
    standard_output_append_plain(&plain, bytes, size);
    route.log_error = file_write_all(route.log, plain.bytes, plain.size, "the log");
}

static bool write_to(int descriptor, const char *bytes, size_t size)
{
    struct error *error = file_write_all(descriptor, bytes, size, "standard output");

    if (!error)
        return true;
    route.write_error = error->number;
    error_destroy(error);
    errno = route.write_error;
    return false;
}

static void write_held(void)
{
    write_to(STDOUT_FILENO, route.held.bytes, route.held.size);
    buffer_deinit(&route.held);
}

static ssize_t write_routed(UNUSED void *cookie, const char *bytes, size_t size)
{
    bool is_for_screen = route.descriptor == STDOUT_FILENO;

    if (is_for_screen)
        write_log(bytes, size);
    if (is_for_screen && (route.only_logs || (route.take && route.take(bytes, size))))
        return (ssize_t)size;
    if (!is_for_screen || !route.holds)
        return write_to(route.descriptor, bytes, size) ? (ssize_t)size : 0;
    buffer_append(&route.held, bytes, size);
    if (route.held.size > MOST_HELD_BYTES) {
        write_held();
        route.holds = false;
    }
    return (ssize_t)size;
}

void standard_output_install(void)
{
    fflush(stdout);
    if (!route.stream) {
        route.original = stdout;
        route.screen_is_terminal = isatty(STDOUT_FILENO);
        route.stream = fopencookie(NULL, "w", (cookie_io_functions_t){.write = write_routed});
        if (!route.stream)
            abort();
        /* The target writes to the same place, and the lines of both must stay in order. */
        setvbuf(route.stream, NULL, _IOLBF, 0);
    }
    stdout = route.stream;
}

void standard_output_intercept(bool (*take)(const char *bytes, size_t size))
{
    standard_output_install();
    route.take = take;
    route.screen_is_terminal = false;
}

FILE *standard_output_original(void)
{
    return route.original ?: stdout;
}

int standard_output_descriptor(FILE *stream)
{
    if (stream != route.stream)
        return fileno(stream);
    return route.descriptor == STDOUT_FILENO && route.only_logs ? route.log : route.descriptor;
}

bool standard_output_is_terminal(FILE *stream)
{
    int descriptor = standard_output_descriptor(stream);

    return stream == route.stream ? descriptor == STDOUT_FILENO && route.screen_is_terminal
                                  : isatty(descriptor);
}

struct diversion standard_output_divert(int descriptor)
{
    struct diversion earlier = {stdout, route.descriptor};

    standard_output_install();
    route.descriptor = descriptor;
    return earlier;
}

struct error *standard_output_restore(struct diversion earlier)
{
    struct error *error = fflush(stdout) != 0 || ferror(stdout)
                              ? error_system(route.write_error, "the output could not be written")
                              : NULL;

    clearerr(stdout);
    route.descriptor = earlier.descriptor;
    stdout = earlier.stream;
    return error;
}

void standard_output_hold(void)
{
    fflush(stdout);
    route.holds = true;
    route.held_since_ns = clock_now_ns();
}

void standard_output_take(struct buffer *held)
{
    fflush(stdout);
    *held = route.held;
    route.held = (struct buffer){0};
    route.holds = false;
}

void standard_output_flush(void)
{
    fflush(stdout);
    if (route.held.size)
        write_held();
}

void standard_output_release(void)
{
    if (route.holds)
        standard_output_flush();
    route.holds = false;
}

void standard_output_release_after(uint64_t held_ns)
{
    if (route.holds && clock_now_ns() - route.held_since_ns > held_ns)
        standard_output_release();
}

struct error *standard_output_log(const char *path, bool appends, bool is_only)
{
    int flags = O_WRONLY | O_CREAT | O_CLOEXEC | (appends ? O_APPEND : O_TRUNC);
    int file = path ? open(path, flags, 0666) : -1;

    if (path && file < 0)
        return error_system(errno, "cannot write to %s", path);
    fflush(stdout);
    descriptor_cleanup(&route.log);
    route.log = file;
    route.only_logs = path && is_only;
    return TAKE(route.log_error);
}

void standard_output_log_message(const char *text)
{
    write_log(text, strlen(text));
}
