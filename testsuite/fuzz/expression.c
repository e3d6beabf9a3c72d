/* Expressions: parsed, typed, evaluated and formatted in the frames of a stopped program, which is
 * made of a C and a C++ target of the scenario tests. Casts reach its memory as every other type.
 */
#include "debugger/values/expression.h"
#include "common/file.h"
#include "debugger/call.h"
#include "debugger/events/handler.h"
#include "debugger/values/declaration.h"
#include "debugger/values/format.h"
#include "testsuite/fuzz/fuzz.h"

/* A byte beyond ASCII stands for one of these, so that mutations make names that exist. */
/* clang-format off */
static const char *const words[] = {
    "first", "second", "primes", "grid", "zeros", "color", "access_mode", "greeting", "wide", "byte",
    "tenth", "extended", "root", "per_thread", "errno", "operation", "sample", "GREEN", "add(",
    "many(", "scale(", "fill(", "total(", "halve(", "strlen(", ".name", ".at", ".delta", ".real",
    "->next", ".cells", "inner`calls", "`data.c`", "this", "tricks", "pal", "more", "zoo::", "Animal::",
    "born", "eyes", "noise()", "weigh(", "learn(", "title()", "dog", "animal", "cage", "name", "ages",
    "pet", "odd", "legs", "halves", "queue", "none", "line", "hen", "last", ".size()", ".empty()",
    ".first", ".second", "._M_t", "._M_impl", "struct record", "struct large", "point_t",
    "enum access", "zoo::Dog", "zoo::Pet", "zoo::Cage<long>", "std::string", "Table", "Line", "Queue",
    "char", "unsigned ", "long ", "double", "float", "bool", "void", "__int128", "wchar_t",
    "(int)", "(char *)", "(*)", "[0]", "[1..2]", "[..]", "[0x7fffffff]", "sizeof ", "static_cast<",
    "reinterpret_cast<", "$rax", "$sp", "$pc", "$xmm0", ".f64", "$st0", "$eflags", "\"hen\"", "NULL",
    "0x8000000000000000", "1e308", " == ", " += ", " = ", " << ", " && ", " ? 1 : ",
};
/* clang-format on */

static bool is_frozen;

/* The linker sends these two here. A random call could do anything to this machine, and a write
 * would make an input's outcome depend on those before it. */
/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
typeof(debugger_call) __wrap_debugger_call;
typeof(process_write) __wrap_process_write, __real_process_write __attribute__((weak));

struct error *__wrap_debugger_call(UNUSED struct debugger *debugger, UNUSED struct thread *thread,
                                   UNUSED struct call *call)
{
    return NULL;
}

struct error *__wrap_process_write(struct process *process, uint64_t address, const void *bytes,
                                   size_t size)
{
    return is_frozen ? NULL : __real_process_write(process, address, bytes, size);
}
static bool is_cut_off(void)
{
    return __real_process_write != NULL;
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

/* This program is in a build folder at the top of the source tree. */
static struct error *build_target(void)
{
    AUTO_FREE char *self = realpath("/proc/self/exe", NULL);
    AUTO_FREE char *folder = path_folder(self);
    AUTO_FREE char *sources = path_join(folder, "../../testsuite/targets/values");
    setenv("SOURCES", sources, 1);
    if (system("gcc -g -c -Dmain=data_main \"$SOURCES/data.c\" && g++ -g \"$SOURCES/classes.cc\" "
               "data.o -o target") != 0)
        return error_format("cannot compile the targets in %s", sources);
    return NULL;
}

static struct error *start_target(struct debugger **debugger)
{
    struct handler *handler;
    if (!is_cut_off())
        return error_format("link with --wrap=debugger_call and --wrap=process_write");
    TRY(build_target());
    TRY(debugger_create(debugger));
    TRY(debugger_load(*debugger, "./target"));
    struct handler_origin origin = {.scope = scope_global(debugger_process(*debugger))};
    TRY(handler_create(*debugger, HANDLER_STOP, "in Dog::learn", NULL, &origin, &handler));
    TRY(debugger_run(*debugger));
    is_frozen = true;
    return debugger_is_live(*debugger) ? NULL : error_format("the target did not stop");
}

static struct error *evaluate(struct expression *expression, struct debugger *debugger,
                              const struct frame *frame)
{
    static const struct format_options formats[] = {
        {.multiline = true, .dynamic_types = true, .max_elements = 4},
        {.raw_classes = true, .omits_bases = true, .ordinals = true, .base = 2, .max_elements = 4},
        {.brief = true, .bare_strings = true, .max_string = 3},
        {.pattern = "%s", .max_elements = 2},
        {.pattern = "%#x", .max_elements = 2},
    };
    struct type *type;
    struct value *value;
    TRY(expression_type(expression, frame, &type));
    free(declaration_in_full(type));
    TRY(expression_evaluate(expression, debugger, frame, &value));
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        free(format_value(value, &formats[i]));
    return NULL;
}

static void try_in(const char *text, struct scope scope, struct debugger *debugger,
                   const struct frame *frame)
{
    struct expression *expression;
    error_destroy(expression_compile(&scope, text, &expression)
                      ?: evaluate(expression, debugger, frame));
    expression_destroy(expression);
}

static void run(const uint8_t *bytes, size_t size)
{
    static struct debugger *debugger;
    if (!debugger)
        fuzz_require(start_target(&debugger));
    AUTO_BUFFER struct buffer input = {0};
    for (size_t i = 0; i < size; i++)
        if (bytes[i] >= 0x80 && bytes[i] - 0x80U < COUNT_OF(words))
            buffer_append_string(&input, words[bytes[i] - 0x80]);
        else
            buffer_append_char(&input, (char)bytes[i]);
    const char *text = buffer_string(&input);
    AUTO_ERROR struct error *bad_syntax = expression_check_syntax(text);
    try_in(text, scope_global(NULL), debugger, NULL);
    /* A search of every library for a name is slow, and is of no use before a syntax error. */
    if (bad_syntax && !strchr(text, '<'))
        return;
    struct stack *stack = stack_create(debugger_thread(debugger), 0);
    for (size_t index = 0; index < 2; index++) {
        const struct frame *frame = stack_frame(stack, index);
        try_in(text, scope_of_frame(frame), debugger, frame);
    }
    stack_destroy(stack);
}

FUZZ_HARNESS("expression", run);
