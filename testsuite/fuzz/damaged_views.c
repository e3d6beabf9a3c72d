/* The views of C++'s two standard libraries and of Rust's on corrupt memory. The input chooses an
 * object of a stopped program, and changes words in it and behind its pointers. */
#include "debugger/control/debugger.h"
#include "debugger/process/address_space.h"
#include "debugger/values/format.h"
#include "debugger/values/variable.h"
#include "debugger/values/view_call.h"
#include "testsuite/fuzz/fuzz.h"

enum { MOST_CHANGES = 8, MOST_OUTPUT_BYTES = 1 << 20 };

#define RUSTC "rustc -g --edition=2021 \"$SOURCES/../rust/values.rs\" "

struct fuzzed_library {
    struct debugger *debugger;
    struct type_pool types;
    struct value_context context;
    frame_variable_array objects;
};

struct changed_word {
    uint64_t address, old;
};

static const struct fuzzed_program {
    const char *command, *program, *function;
} programs[] = {
    {"g++ -std=c++20 -g \"$SOURCES/library.cc\" -o gnu", "./gnu", "damage"},
    {"clang++ -stdlib=libc++ -std=c++20 -g \"$SOURCES/library.cc\" -o llvm", "./llvm", "damage"},
    {RUSTC "--cfg without_plain -o containers", "./containers", "stop_here"},
    {RUSTC "--cfg without_plain --cfg without_containers -o wrappers", "./wrappers", "stop_here"},
};

static void start(struct fuzzed_library *library, const struct fuzzed_program *target)
{
    fuzz_require(
        fuzz_start_target(target->command, target->program, target->function, &library->debugger));
    library->types.process = library->context.process = debugger_process(library->debugger);
    library->context.types = &library->types;
    AUTO_STACK struct stack *stack = stack_create(debugger_thread(library->debugger), 0);
    for (size_t i = 1; !frame_is_main(stack_frame(stack, i)); i++)
        variable_list(&library->context, stack_frame(stack, i), VARIABLE_PARAMETERS_AND_LOCALS,
                      &library->objects);
    ARRAY_REMOVE_IF(each, &library->objects, each->value.place != VALUE_IN_MEMORY);
}

static uint64_t choose_word(struct process *process, const struct value *object, struct cursor *in)
{
    uint64_t address = object->offset + cursor_fixed(in, 1) * 8 % MAX(type_size(object->type), 1);
    for (uint64_t hops = cursor_fixed(in, 1) % 4; hops > 0; hops--) {
        uint64_t target = address_space_word(process, address) + cursor_fixed(in, 1) % 8 * 8;
        address = process_try_read(process, target, &(uint64_t){0}, 8) ? target : address;
    }
    return address;
}

static struct changed_word change(struct process *process, const struct value *object,
                                  struct cursor *in)
{
    uint64_t address = choose_word(process, object, in), old = address_space_word(process, address);
    uint64_t other = choose_word(process, object, in), small = cursor_fixed(in, 1);
    uint64_t words[] = {0,
                        small,
                        -small,
                        old + small,
                        old - small * 8,
                        old ^ UINT64_C(1) << small % 64,
                        other,
                        address_space_word(process, other),
                        cursor_fixed(in, 8)};
    address_space_write_raw(process, address, &words[cursor_fixed(in, 1) % COUNT_OF(words)], 8);
    return (struct changed_word){address, old};
}

static void show(const struct value *value)
{
    AUTO_FREE char *text =
        format_value(value, &(struct format_options){.width = 80, .max_elements = 12});
    if (strlen(text) > MOST_OUTPUT_BYTES)
        fuzz_require(error_format("the answer is not short"));
    free(format_summary(value, &(struct format_options){.max_elements = 12}));
}

static void look_at(const struct value *object)
{
    static const char *const names[] = {"size",  "empty",    "front",        "back",   "top",
                                        "data",  "begin",    "end",          "count",  "value",
                                        "index", "lock",     "use_count",    "native", "at",
                                        "find",  "std::get", "operator bool"};
    struct value one =
        value_of_integer(object->context, type_builtin(object->context->types, BUILTIN_INT), 1);
    struct value compared = *object;
    bool is_answered;
    show(object);
    for (size_t i = 0; i < 2 * COUNT_OF(names); i++) {
        struct view_call call = {.name = names[i / 2], .arguments = &one, .count = i % 2};
        if (!error_occurred(view_call_method(object, &call)) && call.is_answered)
            show(&call.result);
    }
    error_destroy(view_call_operator("==", &compared, object, &is_answered));
}

static void run(const uint8_t *bytes, size_t size)
{
    static struct fuzzed_library libraries[COUNT_OF(programs)];
    for (size_t i = 0; i < COUNT_OF(programs); i++)
        if (!libraries[i].debugger)
            start(&libraries[i], &programs[i]);
    struct cursor in = cursor_over(bytes, size);
    struct fuzzed_library *library = &libraries[cursor_fixed(&in, 1) % COUNT_OF(programs)];
    struct value_context context = {.process = library->context.process, .types = &library->types};
    struct value object =
        library->objects.items[cursor_fixed(&in, 1) % library->objects.count].value;
    struct changed_word changes[MOST_CHANGES];
    size_t count = 0;
    object.context = &context;
    while (count < MOST_CHANGES && cursor_left(&in) > 0)
        changes[count++] = change(context.process, &object, &in);
    look_at(&object);
    while (count-- > 0)
        address_space_write_raw(context.process, changes[count].address, &changes[count].old, 8);
    value_context_deinit(&context);
}

FUZZ_HARNESS("views", run);
