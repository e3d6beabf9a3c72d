#include "debugger/events/sanitizer_runtime.h"

#include "common/clock.h"
#include "common/symbols/symbols.h"
#include "common/text.h"
#include "debugger/process/call.h"

#include <ctype.h>
#include <stdio.h>

enum { FRAMES_SEARCHED = 64 };

static bool starts_with_any(const char *text, const char *const *prefixes)
{
    while (*prefixes && !text_starts_with(text, *prefixes))
        prefixes++;
    return *prefixes != NULL;
}

static bool is_shared_runtime(const struct module *module)
{
    static const char *const names[] = {"libasan.so",   "liblsan.so",   "libtsan.so", "libubsan.so",
                                        "libhwasan.so", "libclang_rt.", NULL};
    return module && starts_with_any(module->name, names);
}

/* Every runtime uses the variable, and few programs do, which spares them a search of all their
 * symbols. */
bool sanitizer_is_in_program(struct symbols *program)
{
    struct symbols_symbol symbol;
    return program &&
           (symbols_imports(program, "__libc_stack_end") ||
            symbols_find_export(program, "__libc_stack_end", &symbol)) &&
           symbols_find_symbol(program, "__sanitizer_set_report_path", &symbol);
}

bool sanitizer_is_in_module(struct module *module)
{
    return is_shared_runtime(module) ||
           (module == module->process->modules && sanitizer_is_in_program(module_symbols(module)));
}

bool sanitizer_hides_leak_check(struct symbols *runtime)
{
    struct symbols_symbol symbol;
    return symbols_find_symbol(runtime, "__lsan_do_leak_check", &symbol) &&
           !symbols_find_symbol(runtime, SANITIZER_STOP_THE_WORLD, &symbol);
}

static bool is_runtime_frame(const struct frame *frame)
{
    static const char *const names[] = {
        "__asan",   "__lsan",      "__msan",        "__tsan",         "__ubsan",
        "__hwasan", "__sanitizer", "__interceptor", "___interceptor", NULL};
    const char *file = frame->source.file ?: "";
    return is_shared_runtime(frame->module) || starts_with_any(frame_function_name(frame), names) ||
           strstr(file, "/libsanitizer/") || strstr(file, "/compiler-rt/");
}

/* Not every function of a static runtime can be told by its name, but the user's have source. */
const struct frame *sanitizer_user_frame(struct stack *stack)
{
    const struct frame *frame, *sourceless = NULL;
    for (size_t index = 0; index < FRAMES_SEARCHED && (frame = stack_frame(stack, index));
         index++) {
        if (is_runtime_frame(frame))
            sourceless = sourceless && frame_is_main(sourceless) ? sourceless : NULL;
        else if (!frame->module || frame_is_hidden(frame) ||
                 strcmp(frame_function_name(frame), "_start") == 0 ||
                 (frame->module != frame->module->process->modules &&
                  module_is_system(frame->module)))
            continue;
        else if (frame->source.has_die)
            return frame;
        else
            sourceless = sourceless ?: frame;
    }
    return sourceless;
}

/* Reads "LABEL NAMESanitizer: ", and returns what follows, or NULL. */
static const char *read_tool(const char *text, const char *label, struct sanitizer_fault *fault)
{
    const char *name = strstr(text, label);
    if (!name)
        return NULL;
    name += strlen(label);
    int length = (int)strcspn(name, ": ");
    snprintf(fault->tool, sizeof fault->tool, "%.*s", length, name);
    return text_ends_with(fault->tool, "Sanitizer") && text_starts_with(name + length, ": ")
               ? name + length + 2
               : NULL;
}

bool sanitizer_read_heading(const char *text, struct sanitizer_fault *fault)
{
    const char *kind = read_tool(text, "ERROR: ", fault) ?: read_tool(text, "WARNING: ", fault);
    if (!kind)
        return false;
    if (text_starts_with(kind, "detected memory leaks"))
        kind = "memory-leak";
    const char *end = kind + strcspn(kind, "(:\n"), *place = strstr(kind, " on ");
    if (place && place < end && !text_starts_with(kind, "data race"))
        end = place;
    while (end > kind && end[-1] == ' ')
        end--;
    snprintf(fault->kind, sizeof fault->kind, "%.*s", (int)(end - kind), kind);
    return true;
}

/* Only AddressSanitizer's summary has a better name for the fault than the heading. */
bool sanitizer_read_summary(const char *text, struct sanitizer_fault *fault)
{
    const char *kind = read_tool(text, "SUMMARY: ", fault);
    if (!kind || isdigit((unsigned char)*kind) || strcmp(fault->tool, "AddressSanitizer") != 0)
        return false;
    snprintf(fault->kind, sizeof fault->kind, "%.*s", (int)strcspn(kind, " :\n"), kind);
    return true;
}

void sanitizer_ask_undefined_behavior(struct thread *thread, struct sanitizer_fault *fault)
{
    uint64_t results[6] = {0}; /* the first is the address of the kind */
    struct call call = {
        .function = process_symbol_address(thread->process, "__ubsan_get_current_report_data"),
        .data = results,
        .data_size = sizeof results,
        .is_uninterruptible = true,
        .timeout_ns = 5 * NS_PER_S};
    for (size_t index = 0; index < COUNT_OF(results); index++)
        call.integers[index] = call_data_address(thread, sizeof results) + index * sizeof *results;
    *fault = (struct sanitizer_fault){"UndefinedBehaviorSanitizer", "undefined-behavior"};
    if (call.function && !error_occurred(thread_call(thread, &call)))
        process_read_some(thread->process, results[0], fault->kind, sizeof fault->kind - 1);
}
