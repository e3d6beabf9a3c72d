#include "commands/dbx/json_mode.h"

#include "commands/print/interpreter.h"
#include "commands/shell/child_pipe.h"
#include "commands/shell/results.h"
#include "common/utf8.h"
#include "engine/running.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

struct target_stream {
    const char *name; /* NULL until the pipe is open */
    struct child_pipe channel;
    struct buffer unsent; /* the start of a character */
};

struct json_mode {
    struct target_stream streams[2];
    int empty_input; /* or 0 */
    bool is_sending;
};

static const struct dbx_family family;

static void send_stream(struct target_stream *stream, bool is_final)
{
    struct buffer *unsent = &stream->unsent;
    child_pipe_read(&stream->channel, unsent);
    size_t kept = is_final ? 0 : utf8_unfinished_size(unsent->bytes, unsent->size);
    if (unsent->size == kept)
        return;
    RESULT_EVENT("output");
    result_text("stream", stream->name);
    result_bytes("text", unsent->bytes, unsent->size - kept);
    memmove(unsent->bytes, unsent->bytes + unsent->size - kept, kept);
    buffer_truncate(unsent, kept);
}

/* An event of output must not make later output go before it. */
static void send_streams(struct json_mode *mode, bool is_final)
{
    if (mode->is_sending)
        return;
    mode->is_sending = true;
    for (size_t i = 0; i < COUNT_OF(mode->streams) && mode->streams[i].name; i++)
        send_stream(&mode->streams[i], is_final);
    mode->is_sending = false;
}

static void send_output(void *mode)
{
    send_streams(mode, false);
}

void json_mode_flush_output(struct dbx *dbx)
{
    send_streams(dbx_state(dbx, &family), true);
}

struct error *json_mode_start(struct dbx *dbx, bool keeps_input)
{
    static const char *const names[] = {"stdout", "stderr"};
    struct json_mode *mode = dbx_state(dbx, &family);
    struct launch *launch = session_launch(dbx->session);
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        struct target_stream *stream = &mode->streams[i];
        TRY((i == 0 ? child_pipe_open_terminal : child_pipe_open)(&stream->channel));
        stream->name = names[i];
        launch->streams[STDOUT_FILENO + i] = stream->channel.writer;
        loop_add_descriptor(session_loop(dbx->session), stream->channel.reader, send_output, mode);
    }
    results_set_prelude(send_output, mode);
    if (keeps_input && (mode->empty_input = open("/dev/null", O_RDONLY | O_CLOEXEC)) < 0)
        return error_system(errno, "cannot open /dev/null");
    launch->streams[STDIN_FILENO] = mode->empty_input;
    shell_set_system_input(dbx->shell, mode->empty_input);

    RESULT_COMMANDS(RESULT_UNSENT);
    return print_interpreter_run_words(dbx->printer, 2, (char *[]){"printmode", "json", NULL});
}

static void deinit(void *state)
{
    struct json_mode *mode = state;
    send_streams(mode, true);
    results_set_prelude(NULL, NULL);
    for (size_t i = 0; i < COUNT_OF(mode->streams) && mode->streams[i].name; i++) {
        child_pipe_close(&mode->streams[i].channel);
        buffer_deinit(&mode->streams[i].unsent);
    }
    if (mode->empty_input > 0)
        close(mode->empty_input);
}

static const struct dbx_family family = {.state_size = sizeof(struct json_mode), .deinit = deinit};
DBX_FAMILY(family);
