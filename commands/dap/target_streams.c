/* The standard streams of a launched target. In the client's console its output is a
 * pseudo-terminal, so that the C library writes each line at once, and its errors and input are
 * pipes. In the client's terminal all three are the pseudo-terminal of terminal_relay.c. */
#include "commands/dap/adapter_state.h"

#include "commands/dap/terminal_relay.h"
#include "commands/shell/terminal.h"
#include "common/clock.h"
#include "common/file.h"
#include "common/utf8.h"
#include "engine/running.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#define TERMINAL_WAIT_NS (60 * NS_PER_S)

enum { TERMINAL_POLL_MS = 100 };

static void send_stream(struct output_stream *stream, bool is_final)
{
    struct buffer *unsent = &stream->unsent;
    child_pipe_read(&stream->channel, unsent);
    size_t kept = is_final ? 0 : utf8_unfinished_size(unsent->bytes, unsent->size);
    if (unsent->size == kept)
        return;
    adapter_send_output(stream->adapter, stream->category, unsent->bytes, unsent->size - kept);
    memmove(unsent->bytes, unsent->bytes + unsent->size - kept, kept);
    buffer_truncate(unsent, kept);
}

static void on_output(void *stream)
{
    send_stream(stream, false);
}

void target_streams_flush(struct adapter *adapter)
{
    for (size_t index = 0; index < COUNT_OF(adapter->streams.outputs); index++)
        send_stream(&adapter->streams.outputs[index], !session_pid(adapter->session));
}

struct error *target_streams_open(struct adapter *adapter)
{
    static const char *const categories[] = {"stdout", "stderr"};
    for (size_t index = 0; index < COUNT_OF(categories); index++) {
        struct output_stream *stream = &adapter->streams.outputs[index];
        TRY((index == 0 ? child_pipe_open_terminal : child_pipe_open)(&stream->channel));
        stream->adapter = adapter;
        stream->category = categories[index];
        loop_add_descriptor(session_loop(adapter->session), stream->channel.reader, on_output,
                            stream);
    }
    return NULL;
}

static void close_input(struct child_pipe *input)
{
    if (input->reader) {
        descriptor_cleanup(&input->reader);
        descriptor_cleanup(&input->writer);
    }
    *input = (struct child_pipe){0};
}

void target_streams_close(struct adapter *adapter)
{
    struct target_streams *streams = &adapter->streams;
    close_input(&streams->input);
    if (streams->terminal)
        close(streams->terminal);
    for (size_t index = 0; index < COUNT_OF(streams->outputs); index++) {
        if (streams->outputs[index].adapter)
            child_pipe_close(&streams->outputs[index].channel);
        buffer_deinit(&streams->outputs[index].unsent);
    }
    free(streams->terminal_failure);
}

struct error *target_streams_write(struct adapter *adapter, const char *line)
{
    struct child_pipe *input = &adapter->streams.input;
    if (adapter->configuration.is_attach || adapter->streams.terminal)
        return error_format("the program reads from its own terminal, and not from this console");
    if (input->writer < 0)
        return error_format("the program's input has been ended");
    if (!line) {
        close(input->writer);
        input->writer = -1;
        return NULL;
    }
    AUTO_FREE char *text = string_format("%s\n", line);
    ssize_t written = write(input->writer, text, strlen(text));
    return written == (ssize_t)strlen(text)
               ? NULL
               : error_format("the program has not read its earlier input, so only %zd of %zu "
                              "bytes were passed on",
                              MAX(written, 0), strlen(text));
}

void target_streams_take_response(struct adapter *adapter, const json_t *response)
{
    struct target_streams *streams = &adapter->streams;
    if (field_number(response, "request_seq") == streams->terminal_request &&
        !field_flag(response, "success") && !streams->terminal_failure)
        streams->terminal_failure = string_copy(field_text(response, "message") ?: "it has failed");
}

static struct error *request_terminal(struct adapter *adapter, const char *kind, const char *fifo)
{
    AUTO_FREE char *program = realpath("/proc/self/exe", NULL);
    AUTO_FREE char *folder = getcwd(NULL, 0);
    json_t *words = json_pack("[sss]", program, TERMINAL_RELAY_OPTION, fifo);
    if (!words)
        return error_format("cannot name the program of cdbx for the client's terminal");
    json_t *request = client_link_begin("request");
    field_put_text(request, "command", "runInTerminal");
    json_t *arguments = field_put(request, "arguments", json_object());
    field_put_text(arguments, "kind", kind);
    field_put_text(arguments, "title", basename(session_program(adapter->session)));
    field_put_text(arguments, "cwd", folder ?: "/");
    field_put(arguments, "args", words);
    free(TAKE(adapter->streams.terminal_failure));
    adapter->streams.terminal_request = adapter->link.sent_count + 1;
    client_link_send(&adapter->link, request);
    return NULL;
}

static struct error *await_terminal(struct adapter *adapter, int fifo)
{
    struct target_streams *streams = &adapter->streams;
    char name[PATH_MAX] = "";
    for (uint64_t start_ns = clock_now_ns(); read(fifo, name, sizeof name - 1) <= 0;) {
        struct pollfd waits[] = {{fifo, POLLIN, 0}, {adapter->link.input, POLLIN, 0}};
        poll(waits, COUNT_OF(waits), TERMINAL_POLL_MS);
        session_poll(adapter->session, 0);
        TRY(adapter_check_cancelled(adapter));
        if (streams->terminal_failure)
            return error_format("the client cannot open a terminal: %s", streams->terminal_failure);
        if (adapter->link.has_ended || session_termination_signal(adapter->session) ||
            clock_now_ns() - start_ns > TERMINAL_WAIT_NS)
            return error_format("the client's terminal has not started; use \"console\": "
                                "\"internalConsole\"");
    }
    int terminal = open(name, O_RDWR | O_NOCTTY | O_CLOEXEC);
    streams->terminal = MAX(terminal, 0);
    return terminal < 0 ? error_system(errno, "cannot open the terminal %s", name) : NULL;
}

/* The relay names its pseudo-terminal through a FIFO in a private folder. */
static struct error *open_terminal(struct adapter *adapter, const char *kind)
{
    AUTO_FREE char *folder = path_join(path_temporary_folder(), "cdbx-terminal-XXXXXX");
    if (!mkdtemp(folder))
        return error_system(errno, "cannot make the folder %s", folder);
    AUTO_FREE char *path = path_join(folder, "name");
    AUTO_CLOSE int fifo = mkfifo(path, 0600) ? -1 : open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    struct error *error = fifo < 0 ? error_system(errno, "cannot make the FIFO %s", path)
                                   : request_terminal(adapter, kind, path)
                                         ?: await_terminal(adapter, fifo);
    error_destroy(folder_remove(folder));
    return error;
}

/* The kind of terminal for runInTerminal, or NULL for the console. */
static struct error *choose_terminal(const struct adapter *adapter, const char *console,
                                     const char **kind)
{
    *kind = NULL;
    if (!console || strcmp(console, "internalConsole") == 0)
        return NULL;
    bool is_external = strcmp(console, "externalTerminal") == 0;
    if (!is_external && strcmp(console, "integratedTerminal") != 0)
        return error_of_kind(ERROR_USAGE, "\"console\" must be \"internalConsole\", "
                                          "\"integratedTerminal\" or \"externalTerminal\"");
    if (adapter->client.has_terminal)
        *kind = is_external ? "external" : "integrated";
    else
        terminal_note("the client has no terminal, so the program uses the debug console");
    return NULL;
}

struct error *target_streams_connect(struct adapter *adapter, const char *console)
{
    struct target_streams *streams = &adapter->streams;
    struct launch *launch = session_launch(adapter->session);
    struct child_pipe input;
    const char *kind;
    TRY(choose_terminal(adapter, console, &kind));
    TRY(child_pipe_open(&input));
    fcntl(input.writer, F_SETFL, O_NONBLOCK);
    close_input(&streams->input);
    streams->input = input;
    /* The user may have closed the terminal of an earlier run. */
    if (streams->terminal && (!kind || !isatty(streams->terminal))) {
        close(streams->terminal);
        streams->terminal = 0;
    }
    struct error *error = kind && !streams->terminal ? open_terminal(adapter, kind) : NULL;
    /* A signal that the program sends to its group must not reach cdbx and the editor. */
    launch->group = streams->terminal ? LAUNCH_IN_NEW_SESSION : LAUNCH_IN_NEW_GROUP;
    launch->streams[STDIN_FILENO] = streams->terminal ?: input.reader;
    launch->streams[STDOUT_FILENO] = streams->terminal ?: streams->outputs[0].channel.writer;
    launch->streams[STDERR_FILENO] = streams->terminal ?: streams->outputs[1].channel.writer;
    return error;
}
