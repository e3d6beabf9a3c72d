/* Recognises an interpreter, and finds its threads and its GIL. */
#include "common/macros.h"
#include "common/python/python_reader.h"

#include <pthread.h>

enum {
    FIRST_MINOR = 10,
    FIRST_PUBLISHING_MINOR = 13,
    LAST_MINOR = 15,
    RELEASE_CANDIDATE = 0xc, /* the level in Py_Version from which a version's layout is fixed */
    LARGEST_OFFSET = 1 << 24,
    /* These bound the walks of lists that may be changing. */
    MOST_INTERPRETERS = 1 << 10,
    MOST_THREADS = 1 << 15,
};

/* The start of _PyRuntime from 3.13 on. */
struct python_published {
    char cookie[8];
    uint64_t version, is_free_threaded;
};

/* From the member `last_holder` of the GIL on. */
struct python_gil_state {
    uint64_t last_holder;
    int32_t is_locked;
    uint64_t switch_count;
    pthread_cond_t condition;
    pthread_mutex_t mutex;
    pthread_cond_t switch_condition;
    pthread_mutex_t switch_mutex;
};

static bool fill_layout(struct python_interpreter *python, const struct python_reader *reader)
{
    static const struct python_layout_row {
        uint32_t member, numbers[LAST_MINOR - FIRST_MINOR + 1];
    } rows[] = {
#define PYTHON_OFFSET(name, ...) {offsetof(struct python_layout, name), {__VA_ARGS__}},
#include "common/python/python_layout.def"
#undef PYTHON_OFFSET
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        uint64_t offset = rows[i].numbers[python->minor - FIRST_MINOR];
        if (python->minor >= FIRST_PUBLISHING_MINOR && offset != 0 &&
            !python_read(reader, python->runtime + offset * sizeof offset, &offset, sizeof offset))
            return false;
        if (offset > LARGEST_OFFSET)
            return false;
        *(uint32_t *)((char *)&python->layout + rows[i].member) = (uint32_t)offset;
    }
    return true;
}

const char *python_identify(struct python_interpreter *python, const struct python_reader *reader,
                            python_symbol_finder *find_symbol, void *context)
{
    /* Py_Version came with 3.11, and Py_Is with 3.10. */
    uint64_t version_address = find_symbol(context, "Py_Version");
    uint64_t version = version_address                 ? python_word(reader, version_address)
                       : find_symbol(context, "Py_Is") ? 0x030a00f0
                                                       : 0;
    *python = (struct python_interpreter){.major = version >> 24 & 0xff,
                                          .minor = version >> 16 & 0xff,
                                          .runtime = find_symbol(context, "_PyRuntime"),
                                          .code_type = find_symbol(context, "PyCode_Type")};
    if (python->major != 3 || python->minor < FIRST_MINOR || python->minor > LAST_MINOR)
        return "not one of the versions 3.10 to 3.15";
    if ((version >> 4 & 0xf) < RELEASE_CANDIDATE)
        return "an alpha or beta release";
    if (!python->runtime || !python->code_type)
        return "built to hide its symbols";
    if (python->minor < FIRST_PUBLISHING_MINOR && find_symbol(context, "_Py_ForgetReference"))
        return "built with Py_TRACE_REFS";
    struct python_published published = {{'x', 'd', 'e', 'b', 'u', 'g', 'p', 'y'}, version, false};
    if ((python->minor >= FIRST_PUBLISHING_MINOR &&
         !python_read(reader, python->runtime, &published, sizeof published)) ||
        memcmp(published.cookie, "xdebugpy", sizeof published.cookie) != 0 ||
        published.version != version || !fill_layout(python, reader))
        return "not laid out as that version is";
    python->is_free_threaded = published.is_free_threaded;
    return NULL;
}

static char *put_number(char *version, unsigned number)
{
    for (unsigned unit = 100; unit > 0; unit /= 10)
        if (number >= unit || unit == 1)
            *version++ = (char)('0' + number / unit % 10);
    *version = '\0';
    return version;
}

void python_describe_version(const struct python_interpreter *interpreter,
                             char version[PYTHON_VERSION_SIZE])
{
    *version = '\0';
    if (interpreter->major)
        stpcpy(put_number(stpcpy(put_number(version, interpreter->major), "."), interpreter->minor),
               interpreter->is_free_threaded ? "t" : "");
}

/* The anchor of the thread's innermost frame, or 0. */
static uint64_t innermost_anchor(const struct python_reader *reader, uint64_t thread)
{
    const struct python_layout *layout = &reader->interpreter->layout;
    if (layout->thread_loop)
        return python_word(reader, thread + layout->thread_loop);
    uint64_t frame = python_word(reader, thread + layout->thread_frame);
    for (size_t i = 0; frame && i < PYTHON_MOST_FRAMES; i++) {
        uint8_t owner;
        if (!python_read(reader, frame + layout->frame_owner, &owner, sizeof owner))
            break;
        if (owner >= PYTHON_ENTRY_OWNER)
            return frame;
        frame = python_word(reader, frame + layout->frame_previous);
    }
    return 0;
}

#define FOREACH_INTERPRETER(each, reader)                                                          \
    for (uint64_t                                                                                  \
             each##_count = 0,                                                                     \
             each = python_word(reader, (reader)->interpreter->runtime +                           \
                                            (reader)->interpreter->layout.runtime_interpreters);   \
         each && each##_count++ < MOST_INTERPRETERS;                                               \
         each = python_word(reader, each + (reader)->interpreter->layout.interpreter_next))

uint64_t python_find_thread(const struct python_reader *reader, uint64_t low, uint64_t high)
{
    const struct python_layout *layout = &reader->interpreter->layout;
    uint64_t found = 0;
    size_t count = 0;
    FOREACH_INTERPRETER(interpreter, reader)
    {
        for (uint64_t thread = python_word(reader, interpreter + layout->interpreter_threads);
             thread && count++ < MOST_THREADS;
             thread = python_word(reader, thread + layout->thread_next)) {
            uint64_t anchor = innermost_anchor(reader, thread);
            if (anchor >= low && anchor < high) {
                found = thread;
                high = anchor;
                break;
            }
        }
    }
    return found;
}

static bool read_gil_at(const struct python_reader *reader, uint64_t start, uint64_t address,
                        struct python_gil *gil)
{
    struct python_gil_state state;
    if (address < start + offsetof(struct python_gil_state, condition) ||
        address >= start + sizeof state ||
        !python_read(reader, start, &state, offsetof(struct python_gil_state, switch_count)))
        return false;
    *gil = (struct python_gil){
        .mutex = start + offsetof(struct python_gil_state, mutex),
        .is_handover = address >= start + offsetof(struct python_gil_state, switch_condition)};
    if (state.is_locked > 0 && state.last_holder)
        gil->holder =
            python_word(reader, state.last_holder + reader->interpreter->layout.thread_handle);
    return true;
}

bool python_find_gil(const struct python_reader *reader, uint64_t address, struct python_gil *gil)
{
    const struct python_interpreter *python = reader->interpreter;
    if (python->minor <= 11)
        return read_gil_at(reader, python->runtime + python->layout.gil_holder, address, gil);
    FOREACH_INTERPRETER(interpreter, reader)
    {
        if (read_gil_at(reader, interpreter + python->layout.gil_holder, address, gil))
            return true;
    }
    return false;
}
