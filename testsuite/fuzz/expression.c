/* Expressions: parsed, typed, evaluated and formatted in the frames of a stopped program, which is
 * made of a C and a C++ target of the scenario tests. Casts reach its memory as every other type.
 */
#include "debugger/values/expression.h"
#include "debugger/control/debugger.h"
#include "debugger/process/call.h"
#include "debugger/values/declaration.h"
#include "debugger/values/format.h"
#include "testsuite/fuzz/fuzz.h"

/* Mutated text seldom gets past the parser, so an input that starts with an odd byte chooses among
 * these instead. E is an expression, V a value, T a type, M a member and O an operator. */
static const struct rule {
    char symbol;
    const char *choices; /* between semicolons; the first one ends the recursion */
} grammar[] = {
    {'E', "#V;#V;#V;#V;(#E #O #E);(#V #O #V);(#E ? #E : #E);(#E, "
          "#E);-#E;~#E;!#E;(*#E);(&#E);(++#E);(#E--);"
          "((#T)#E);(*(#T *)&#E);(*(#T *)#E);((#T &)#E);((#T)&#V);sizeof(#E);sizeof(#T);"
          "static_cast<#T>(#E);reinterpret_cast<#T>(#E);#E[#E];#V[#V];#E[#E..#E];#E[..];#E[1..];"
          "(#E@#E);#E.#M;#V.#M;#E->#M;#E();#E(#E);#E(#E, #E);#E.#M(#E, #E);add(#E, #E);halve(#E);"
          "scale(#E, #E);total(#E, #E);fill(#E, #E);zoo::weigh(#E);((#T (*)())add)(#E, #E)"},
    {'V', "1;0;2;(-1);64;0x7fffffff;0x8000000000000000;1e308;0.5f;'a';\"hen\";\"\";NULL;true;first;"
          "primes;grid;zeros;color;access_mode;greeting;wide;byte;tenth;extended;root;per_thread;"
          "operation;sample;GREEN;first.delta;first.ready;first.name;add;data_main;_end;dog;animal;"
          "cage;name;kind;ages;pet;odd;legs;halves;queue;none;line;farms;hen;half;last;title();"
          "flags;visits;(&flags)[1];zoo::Animal::eyes;$rax;$al;$sp;$pc;$xmm0;$st0;$eflags"},
    {'T',
     "int;char;unsigned char;long;unsigned __int128;float;long double;bool;void;wchar_t;#T *;"
     "#T[2];#T[];#T[0];#T[0x7fffffff];#T (*)[3];struct record;struct large;struct mixed;point_t;"
     "enum access;zoo::Dog;zoo::Pet;zoo::Animal;zoo::Cage<long>;std::string;Table;Line;Queue"},
    {'M', "first;second;name;at;x;delta;real;next;cells;tricks;tag;born;eyes;price;learn;noise();"
          "zoo::Animal::noise();size();empty();f64;_M_t;_M_impl;_M_node"},
    {'O', "+;-;*;/;%;<<;>>;&;^;==;<;&&;||;=;=;+=;/=;<<="},
};

static void expand(struct buffer *out, char symbol, struct cursor *in, unsigned depth)
{
    enum { MOST_LEVELS = 6 };
    const struct rule *rule = grammar;
    while (rule->symbol != symbol)
        rule++;
    const char *next = rule->choices;
    for (size_t skip = depth < MOST_LEVELS ? cursor_fixed(in, 1) : 0; skip > 0; skip--)
        next = strchr(next, ';') ? strchr(next, ';') + 1 : rule->choices;
    for (; *next && *next != ';'; next++) {
        if (*next == '#')
            expand(out, *++next, in, depth + 1);
        else
            buffer_append_char(out, *next);
    }
}

static bool is_frozen;

/* The linker sends these two here. A random call could do anything to this machine, and a write
 * would make an input's outcome depend on those before it. */
/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
typeof(thread_call) __wrap_thread_call;
typeof(process_write) __wrap_process_write, __real_process_write __attribute__((weak));

struct error *__wrap_thread_call(UNUSED struct thread *thread, UNUSED struct call *call)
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

static struct error *start_target(struct debugger **debugger)
{
    if (!is_cut_off())
        return error_format("link with --wrap=thread_call and --wrap=process_write");
    TRY(fuzz_start_target("gcc -g -c -Dmain=data_main \"$SOURCES/data.c\" && "
                          "g++ -g \"$SOURCES/classes.cc\" data.o -o target",
                          "./target", "Dog::learn", debugger));
    is_frozen = true;
    return NULL;
}

static struct error *evaluate(struct expression *expression, struct debugger *debugger,
                              const struct frame *frame)
{
    static const struct format_options formats[] = {
        {.multiline = true, .children.dynamic_types = true, .max_elements = 4},
        {.children.raw_classes = true,
         .children.omits_bases = true,
         .ordinals = true,
         .base = 2,
         .max_elements = 4},
        {.brief = true, .bare_strings = true, .max_string = 3},
        {.pattern = "%s", .max_elements = 2},
        {.pattern = "%#x", .max_elements = 2},
    };
    struct type *type;
    struct value *value;
    TRY(expression_type(expression, frame, &type));
    free(declaration_in_full(type));
    TRY(expression_evaluate(expression, debugger_process(debugger), frame, &value));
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
    struct cursor in = cursor_over(bytes, size);
    uint64_t choice = cursor_fixed(&in, 1);
    bool is_generated = choice % 2;
    AUTO_BUFFER struct buffer input = {0};
    if (is_generated)
        expand(&input, 'E', &in, 0);
    else
        buffer_append(&input, in.next, cursor_left(&in));
    const char *text = buffer_string(&input);
    error_destroy(expression_check_syntax(text));
    try_in(text, scope_global(NULL), debugger, NULL);
    /* Text that starts with "0" is in Dog::learn, and with "2" in main, as all that is generated.
     */
    struct stack *stack = stack_create(debugger_thread(debugger), 0);
    const struct frame *frame = stack_frame(stack, choice % 4 != 0);
    try_in(text, scope_of_frame(frame), debugger, frame);
    stack_destroy(stack);
}

FUZZ_HARNESS("expression", run);
